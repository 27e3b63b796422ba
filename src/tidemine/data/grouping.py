"""Which rows make one basket."""

import functools
import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding, coding_kernels
from tidemine.data.coding import Coder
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
        self._tally: tuple[list[tuple[int, int]], Int32s] | None = None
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
        parts, tallies = coding.count_spans(ids, size)
        used = tallies[:, :-1].max(axis=0) > 0
        count = int(np.count_nonzero(used))
        if not tallies[:, -1].any() and np.count_nonzero(_changes(ids[: 2 * count])) <= count:
            starts = np.append(np.flatnonzero(_changes(ids)), len(ids))
            if len(starts) == count + 1:
                return cls(count, starts if runs is None else runs[starts])
        if count < size:
            coding.translate(ids, np.cumsum(used, dtype=np.int32) - 1, ids)
            tallies = np.compress(np.append(used, True), tallies, axis=1)
        if runs is not None:
            return cls(count, None, np.repeat(ids, np.diff(runs)))
        groups = cls(count, None, ids)
        groups._tally = parts, tallies
        return groups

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
        parts, counts = self._tally or coding.count_spans(self.ids, self.count)
        self._tally = None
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


def group_by(pieces: Sequence[Piece], names: Sequence[str]) -> Groups:
    """The groups of rows with equal keys. A row with no part of a key is in none."""

    def read(piece: Piece) -> list[pa.Array]:
        keys = (coding.single_values(piece.read(name), name) for name in names)
        return [key if pa.types.is_dictionary(key.type) else plain(key) for key in keys]

    rows, first_keys = pieces[-1].last, read(pieces[0])

    def keys_of(piece: Piece) -> list[pa.Array]:
        return first_keys if piece is pieces[0] else read(piece)

    if np.count_nonzero(_key_changes([key[:_SAMPLE] for key in first_keys])) > 0.95 * _SAMPLE:
        coders = [Coder(rows, name) for name in names]
        parallel(lambda piece: _add(coders, piece.first, keys_of(piece)), pieces)
        return _from_coders(coders, None)

    # Rows come in runs of equal keys, so only the head of each run is coded.
    def find_runs(piece: Piece) -> tuple[Int64s, list[pa.Array]]:
        keys = keys_of(piece)
        starts = np.flatnonzero(_key_changes(keys))
        return starts + piece.first, [pick(key, starts) for key in keys]

    starts, heads = zip(*parallel(find_runs, pieces), strict=True)
    if len(names) == 1 and (cut := _cut_runs([keys[0] for keys in heads])) is not None:
        whole = [part[skip:] for part, skip in zip(starts, cut, strict=True)]
        return Groups.from_offsets(np.concatenate([*whole, [rows]]))
    firsts = arrays.offsets_of(np.array([len(part) for part in starts])).tolist()
    coders = [Coder(firsts[-1], name) for name in names]
    parallel(lambda i: _add(coders, firsts[i], heads[i]), range(len(pieces)))
    return _from_coders(coders, np.concatenate([*starts, [rows]]))


def _key_changes(keys: Sequence[pa.Array]) -> Mask:
    return functools.reduce(np.logical_or, map(_column_changes, keys))


def _add(coders: Sequence[Coder], first: int, keys: Sequence[pa.Array]) -> None:
    for coder, key in zip(coders, keys, strict=True):
        coder.add(first, key)


def _from_coders(coders: Sequence[Coder], runs: Int64s | None) -> Groups:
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


def _cut_runs(heads: list[pa.Array]) -> list[int] | None:
    """For each piece, 1 if its first run goes on from the piece before, and otherwise 0.

    That is all there is to find if the keys are in order. If they are not, the result is None.
    """
    sample = plain(heads[0][:_SAMPLE])
    if not len(sample) or pa.types.is_floating(sample.type) or not _ascends(as_labels(sample)):
        return None
    heads = parallel(as_labels, heads)
    cut = [0, *(int(a[-1] == b[0]) for a, b in itertools.pairwise(heads))]
    keys = pa.chunked_array([head[skip:] for head, skip in zip(heads, cut, strict=True)])
    return cut if _ascends(keys) else None
