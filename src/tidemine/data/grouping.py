"""Which rows make one basket."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding, coding_kernels
from tidemine.data.columns import filled, plain
from tidemine.data.readers.table import Piece
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s, Mask
from tidemine.runtime.threads import parallel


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
        starts = np.flatnonzero(_changes(ids)) if _changes_within(ids, count) else None
        if starts is not None and len(starts) == count and counts.sum() == len(ids):
            starts = np.append(starts, len(ids))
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
        offsets = arrays.offsets_of(counts.sum(axis=0)[:-1])
        cursors = offsets + np.cumsum(counts, axis=0) - counts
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


def _changes_within(ids: Int32s, limit: int) -> bool:
    """Whether there may be no more than `limit` runs, judging by the first rows."""
    return bool(np.count_nonzero(_changes(ids[: 2 * limit])) <= limit)


def _column_changes(column: pa.Array) -> Mask:
    """Where a value may differ from the one before it."""
    column = column.indices if pa.types.is_dictionary(column.type) else plain(column)
    if pa.types.is_integer(column.type) and not column.null_count and len(column):
        return _changes(np.from_dlpack(column))
    changes = np.ones(len(column), np.bool_)
    if len(column) > 1 and not (pa.types.is_nested(column.type) or pa.types.is_null(column.type)):
        changes[1:] = filled(pc.not_equal(column[1:], column[:-1]), True, np.bool_)
    return changes


class Grouper:
    """Finds the groups of equal keys piece by piece, coding one row for each run of them."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._runs: dict[int, tuple[Int64s | range, list[pa.Array]]] = {}

    def add(self, piece: Piece) -> None:
        keys = [piece.read(name) for name in self._names]
        changes = _column_changes(keys[0])
        for key in keys[1:]:
            changes |= _column_changes(key)
        if np.count_nonzero(changes) > len(changes) * 0.9:
            self._runs[piece.first] = range(piece.first, piece.last), keys
        else:
            starts = np.flatnonzero(changes)
            heads = [
                plain(key).take(arrays.to_arrow(starts))
                if key.type == pa.string_view()
                else key.take(arrays.to_arrow(starts))
                for key in keys
            ]
            self._runs[piece.first] = starts + piece.first, heads

    def finish(self, rows: int) -> Groups:
        parts = [self._runs.pop(first) for first in sorted(self._runs)]
        firsts = arrays.offsets_of(np.array([len(starts) for starts, _ in parts], np.int64))
        runs = None
        if firsts[-1] < rows:
            starts = [np.arange(s.start, s.stop) if isinstance(s, range) else s for s, _ in parts]
            runs = np.concatenate([*starts, [rows]])
        coders = [coding.Coder(int(firsts[-1]), name) for name in self._names]

        def code_heads(i: int) -> None:
            heads = parts[i][1]
            for coder in coders:
                coder.add(int(firsts[i]), heads.pop(0))

        parallel(code_heads, range(len(parts)))
        keys = [coder.finish() for coder in coders]
        if len(keys) == 1:
            return Groups.from_ids(keys[0].codes, len(keys[0].labels), runs)
        missing = np.sum([key.codes < 0 for key in keys], axis=0)
        partly = (missing > 0) & (missing < len(keys))
        whole = keys[0]
        for key in keys[1:]:
            pairs = (whole.codes + np.int64(1)) * (len(key.labels) + 1) + key.codes
            whole = coding.code(arrays.to_arrow(pairs))
        whole.codes[missing == len(keys)] = -1
        groups = Groups.from_ids(whole.codes, len(whole.labels), runs)
        groups.partly_keyed = int((partly if runs is None else np.diff(runs)[partly]).sum())
        return groups
