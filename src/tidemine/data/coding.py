"""Columns as small whole numbers, with a dictionary of what they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data import coding_kernels
from tidemine.data.columns import Column, as_labels, filled, joined, pick, plain
from tidemine.data.labels import label_order
from tidemine.data.readers.table import Piece, pieces_of
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.threads import over_spans, parallel, spans

MAX_ROWS = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Coded:
    """Value ``i`` is ``labels[codes[i]]``, or missing if the code is -1. Labels are distinct."""

    codes: Int32s
    labels: pa.Array

    def take(self, rows: Array) -> Self:
        return type(self)(self.codes[rows], self.labels)

    def counts(self) -> Int64s:
        """How often each label occurs."""
        return count_codes(self.codes, len(self.labels))

    def keep(self, codes: Array) -> Self:
        """Only these labels, coded by their position in `codes`."""
        mapping = np.full(len(self.labels), -1, np.int32)
        mapping[codes] = np.arange(len(codes))
        return type(self)(translate(self.codes, mapping), pick(self.labels, codes))

    def alphabetical(self) -> Self:
        """Coded in the order of the labels, without those that do not occur."""
        order = label_order(self.labels)
        return self.keep(order[self.counts()[order] > 0])

    def relabel(self, labels: pa.Array) -> Self:
        """With each label replaced. Those that become equal merge; a null one goes missing."""
        merged = labels.dictionary_encode()
        mapping = filled(merged.indices, -1, np.int32)
        return type(self)(translate(self.codes, mapping), merged.dictionary)

    def decode(self) -> pa.Array:
        return pick(self.labels, self.codes)


def translate(codes: Int32s, mapping: Array, out: Int32s | None = None) -> Int32s:
    """``mapping[codes]``, in which -1 stays -1."""
    out = arrays.empty(len(codes), np.int32) if out is None else out
    mapping = np.append(mapping, -1).astype(np.int32)
    over_spans(coding_kernels.translate, len(codes), codes, mapping, out)
    return out


def count_spans(codes: Int32s, size: int) -> tuple[list[tuple[int, int]], Int32s]:
    """A range of `codes` for each thread, and in each the count of every code and, last, of -1."""
    parts = spans(len(codes))[: None if size < len(codes) else 0] or [(0, len(codes))]
    counts = np.zeros((len(parts), size + 1), np.int32)
    parallel(lambda i: coding_kernels.count_codes(*parts[i], codes, counts[i]), range(len(parts)))
    return parts, counts


def count_codes(codes: Int32s, size: int) -> Int64s:
    return count_spans(codes, size)[1].sum(axis=0, dtype=np.int64)[:-1]


class Coder:
    """Codes a column piece by piece, on any thread, and then merges the pieces' dictionaries."""

    def __init__(self, rows: int, name: str) -> None:
        if rows > MAX_ROWS:
            raise TidemineError(
                f"{rows:,} rows are too many to load at once; the limit is {MAX_ROWS:,}."
            )
        self._name = name
        self._codes = arrays.empty(rows, np.int32)
        self._parts: dict[tuple[int, int], pa.Array | range] = {}
        self._type = pa.string()

    def add(self, first: int, values: pa.Array) -> None:
        if not len(values):
            return
        out = self._codes[first : first + len(values)]
        self._type = values.type
        self._parts[first, first + len(values)] = self._code(values, out)

    def _code(self, values: pa.Array, out: Int32s) -> pa.Array | range:
        if pa.types.is_nested(values.type):
            raise TidemineError(f"Column {self._name!r} holds {values.type}, not single values.")
        if pa.types.is_signed_integer(values.type) or values.type in (
            pa.uint8(),
            pa.uint16(),
            pa.uint32(),
        ):
            if not values.null_count:
                numbers = np.from_dlpack(values)
                low, high = int(numbers.min()), int(numbers.max())
                if high - low < min(len(self._codes) + 1024, MAX_ROWS):
                    np.subtract(numbers, low, out=out, dtype=np.int64, casting="unsafe")
                    return range(low, high + 1)
        if not pa.types.is_dictionary(values.type):
            values = plain(values).dictionary_encode()
        out[:] = filled(values.indices, -1, np.int32)
        return plain(values.dictionary)

    def finish(self) -> Coded:
        bounds = sorted(self._parts)
        parts = [self._parts[bound] for bound in bounds]
        ranges = [part for part in parts if isinstance(part, range)]
        if ranges and len(ranges) == len(parts):
            low, high = min(part.start for part in ranges), max(part.stop for part in ranges)
            if high - low <= min(len(self._codes) + 1024, MAX_ROWS):
                for (first, last), part in zip(bounds, ranges, strict=True):
                    if part.start != low:
                        self._codes[first:last] += part.start - low
                return Coded(self._codes, self._numbers(range(low, high)))
        dictionaries = [self._used(*pair) for pair in zip(bounds, parts, strict=True)]
        merged = as_labels(joined(pa.chunked_array(dictionaries or [pa.nulls(0)])))
        merged = merged.dictionary_encode()
        mapping = filled(merged.indices, -1, np.int32)
        starts = arrays.offsets_of(np.array([len(part) for part in dictionaries], np.int64))

        def renumber(i: int) -> None:
            codes, part = self._codes[slice(*bounds[i])], mapping[starts[i] : starts[i + 1]]
            if not np.array_equal(part, np.arange(len(part))):
                translate(codes, part, codes)

        parallel(renumber, range(len(bounds)))
        return Coded(self._codes, merged.dictionary)

    def _numbers(self, span: range) -> pa.Array:
        return arrays.to_arrow(np.arange(len(span)) + span.start).cast(self._type)

    def _used(self, bound: tuple[int, int], part: pa.Array | range) -> pa.Array:
        """A piece's dictionary. A range of numbers is cut down to those that occur."""
        if not isinstance(part, range):
            return part
        codes = self._codes[slice(*bound)]
        used = count_codes(codes, len(part)) > 0
        translate(codes, np.cumsum(used) - 1, codes)
        return arrays.to_arrow(np.flatnonzero(used) + part.start).cast(self._type)


def code_pieces(pieces: Sequence[Piece], name: str) -> Coded:
    coder = Coder(pieces[-1].last, name)
    parallel(lambda piece: coder.add(piece.first, piece.read(name)), pieces)
    return coder.finish()


def code(column: Column, name: str = "item") -> Coded:
    """A column's values as labels: text is trimmed, and what is empty or NaN is missing."""
    return code_pieces(pieces_of({name: column}), name)
