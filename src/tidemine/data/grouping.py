"""Which rows make one basket."""

import functools
import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding, coding_kernels
from tidemine.data.columns import Column, as_labels, filled, is_text, pick, plain, truth
from tidemine.data.readers.table import Piece, pieces_of
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s, Mask
from tidemine.runtime.threads import parallel

_SAMPLE = 4096


class Groups:
    """Rows in groups, none of them empty.

    Exports mostly list a basket's rows together. Then `offsets` says where each group starts, and
    nothing is kept or moved row by row. Otherwise it is None.
    """

    partly_keyed = 0
    """The rows that lack some of a composite key."""

    def __init__(self, count: int, offsets: Int64s | None, ids: Int32s | None = None) -> None:
        self.count, self.offsets = count, offsets
        if ids is not None:
            self.ids = ids

    @classmethod
    def from_offsets(cls, offsets: Int64s) -> Self:
        return cls(len(offsets) - 1, offsets)

    @classmethod
    def singles(cls, rows: int) -> Self:
        """A group for each row."""
        return cls.from_offsets(np.arange(rows + 1))

    @classmethod
    def from_ids(cls, ids: Int32s, size: int, runs: Int64s | None = None) -> Self:
        """Groups from a number below `size`, or -1, for each row or else for each of `runs`.

        `ids` is overwritten.
        """
        counts = coding.count_codes(ids, size)
        used = counts > 0
        count = int(np.count_nonzero(used))
        changes = _changes(ids)
        if np.count_nonzero(changes) == count and counts.sum() == len(ids):
            starts = np.append(np.flatnonzero(changes), len(ids))
            return cls(count, starts if runs is None else runs[starts])
        if count < size:
            coding.translate(ids, np.cumsum(used) - 1, ids)
        return cls(count, None, ids if runs is None else np.repeat(ids, np.diff(runs)))

    @cached_property
    def ids(self) -> Int32s:
        """The group of each row, or -1."""
        assert self.offsets is not None
        return np.repeat(np.arange(self.count, dtype=np.int32), np.diff(self.offsets))

    def take(self, rows: Int64s) -> "Groups":
        return Groups.from_ids(self.ids[rows], self.count)

    def expand(self, offsets: Int64s) -> "Groups":
        """The groups of the entries, where row ``i`` has those from ``offsets[i]`` on."""
        if self.offsets is not None:
            return Groups.from_offsets(offsets[self.offsets])
        return Groups(self.count, None, np.repeat(self.ids, np.diff(offsets)))

    def collect(self, values: Int32s) -> tuple[Int64s, Int32s]:
        """The offsets of the groups, and a value from each row in the order of the groups."""
        if self.offsets is not None:
            return self.offsets, values
        parts, counts = coding.count_spans(self.ids, self.count)
        offsets = arrays.offsets_of(counts.sum(axis=0, dtype=np.int32)[:-1])
        cursors, ends = counts, offsets.astype(np.int32)
        for cursor in cursors:
            ends += cursor
            np.subtract(ends, cursor, out=cursor)
        out = arrays.empty(offsets[-1], np.int32)
        parallel(
            lambda i: coding_kernels.scatter(*parts[i], self.ids, values, cursors[i], out),
            range(len(parts)),
        )
        return offsets, out

    def reduce(self, function: np.ufunc, values: Array, start: float) -> Array:
        """A minimum or maximum for each group. `start` must be neutral to it."""
        if self.offsets is not None and self.count:
            return function.reduceat(values, self.offsets[:-1])
        out = np.full(self.count + 1, start, values.dtype)
        function.at(out, self.ids, values)
        return out[:-1]

    def first_rows(self) -> Int64s:
        if self.offsets is not None:
            return self.offsets[:-1]
        return self.reduce(np.minimum, np.arange(len(self.ids)), len(self.ids))


def _changes(values: Array) -> Mask:
    changes = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes


def _column_changes(column: pa.Array) -> Mask:
    """Where a value may differ from the one before it."""
    column = column.indices if pa.types.is_dictionary(column.type) else column
    if pa.types.is_integer(column.type) and not column.null_count and len(column):
        return _changes(np.from_dlpack(column))
    changes = np.ones(len(column), np.bool_)
    if len(column) > 1 and not pa.types.is_null(column.type):
        changes[1:] = filled(pc.not_equal(column[1:], column[:-1]), True, np.bool_)
    return changes


def _ascends(keys: Column) -> bool:
    """Whether no key is missing and each is above the one before; text may also go by length."""
    if keys.null_count or len(keys) < 2:
        return not keys.null_count
    above = truth(pc.greater(keys[1:], keys[:-1]))
    if is_text(keys.type) and not above.all():
        growth = np.diff(filled(pc.binary_length(keys), 0, np.int32))
        return bool(np.all((growth > 0) | ((growth == 0) & above)))
    return bool(above.all())


class _Runs(NamedTuple):
    """The runs of equal keys in one piece, and each run's key."""

    starts: Int64s | range
    keys: list[pa.Array]


class Grouper:
    """Finds the groups of equal keys piece by piece, coding one row for each run of them."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._runs: dict[int, _Runs] = {}

    def add(self, piece: Piece) -> None:
        keys = [coding.single_values(piece.read(name), name) for name in self._names]
        keys = [key if pa.types.is_dictionary(key.type) else plain(key) for key in keys]
        sample = np.logical_or.reduce([_column_changes(key[:_SAMPLE]) for key in keys])
        if np.count_nonzero(sample) > 0.95 * _SAMPLE:
            self._runs[piece.first] = _Runs(range(piece.first, piece.last), keys)
        elif piece.last > piece.first:
            starts = np.flatnonzero(functools.reduce(np.logical_or, map(_column_changes, keys)))
            heads = [pick(key, starts) for key in keys]
            self._runs[piece.first] = _Runs(starts + piece.first, heads)

    def finish(self, rows: int) -> Groups:
        parts = [self._runs.pop(first) for first in sorted(self._runs)]
        firsts = arrays.offsets_of(np.array([len(part.starts) for part in parts], np.int64))
        runs = None
        if firsts[-1] < rows:
            starts = [np.arange(s.start, s.stop) if isinstance(s, range) else s for s, _ in parts]
            runs = np.concatenate([*starts, [rows]], out=arrays.empty(firsts[-1] + 1, np.int64))
            if len(self._names) == 1 and (cut := _cut_runs(parts, firsts)) is not None:
                return Groups.from_offsets(np.delete(runs, cut))
        coders = [coding.Coder(int(firsts[-1]), name) for name in self._names]

        def code_keys(i: int) -> None:
            for coder in coders:
                coder.add(int(firsts[i]), parts[i].keys.pop(0))

        parallel(code_keys, range(len(parts)))
        (ids, size), *others = keys = [coder.finish_unlabelled() for coder in coders]
        if not others:
            return Groups.from_ids(ids, size, runs)
        missing = sum((codes < 0).astype(np.int16) for codes, _ in keys)
        for codes, count in others:
            pairs = arrays.to_arrow((ids + np.int64(1)) * (count + 1) + codes)
            ids, size = coding.coder_of(pieces_of({"key": pairs}), "key").finish_unlabelled()
        ids[missing == len(keys)] = -1
        groups = Groups.from_ids(ids, size, runs)
        partly = (missing > 0) & (missing < len(keys))
        groups.partly_keyed = int(np.sum(partly if runs is None else np.diff(runs)[partly]))
        return groups


def _cut_runs(parts: Sequence[_Runs], firsts: Int64s) -> Int64s | None:
    """The runs that go on from the piece before, if the keys are in order and so need no coding."""
    heads = [part.keys[0] for part in parts]
    if any(isinstance(part.starts, range) for part in parts) or not _ascends(as_labels(heads[0])):
        return None
    if pa.types.is_floating(plain(heads[0][:1]).type):
        return None
    heads = parallel(as_labels, heads)
    cut = np.array([False, *(a[-1] == b[0] for a, b in itertools.pairwise(heads))])
    keys = pa.chunked_array([head[int(skip) :] for head, skip in zip(heads, cut, strict=True)])
    return firsts[:-1][cut] if _ascends(keys) else None
