"""Columns as small whole numbers, with a dictionary of what they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data import coding_kernels
from tidemine.data.columns import Column, as_labels, filled, is_text, joined, pick, plain
from tidemine.data.labels import label_order
from tidemine.data.readers.table import Piece, pieces_of
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.threads import over_spans, parallel, spans

MAX_ROWS = 2**31 - 1
"""Rows are numbered in 32 bits."""

_FIRST_ROOM = (1 << 16) - 1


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
    mapping = np.concatenate([mapping, [-1]], dtype=np.int32, casting="unsafe")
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


def text_buffers(text: pa.Array) -> tuple[Int32s, Array]:
    """The offsets and bytes of a column of type ``string``."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    content = np.frombuffer(data or b"", np.uint8)
    return arrays.for_kernel(bounds, np.int32), arrays.for_kernel(content, np.uint8)


def whole_numbers(values: pa.Array) -> Int64s | None:
    """The values as numbers, if all are whole ones or text that spells them in the usual way."""
    kind = values.type
    if values.null_count or not len(values):
        return None
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return arrays.to_numpy(values, np.int64)
    if kind == pa.large_string() and values.nbytes < 2**31 and values[0].as_py().isdecimal():
        values = values.cast(pa.string())
    if values.type == pa.string():
        numbers = arrays.empty(len(values), np.int64)
        if coding_kernels.parse_digits(*text_buffers(values), numbers):
            return numbers
    return None


def intern(numbers: Int64s, out: Int32s) -> Int64s:
    """The distinct numbers. `out` receives the position of each number among them."""
    room = min(len(numbers), _FIRST_ROOM)
    while True:
        slots, distinct = np.full(2 << room.bit_length(), -1, np.int32), np.empty(room, np.int64)
        if (count := coding_kernels.intern(numbers, slots, distinct, out)) >= 0:
            return distinct[:count]
        room = min(len(numbers), 8 * room + 7)


class Coder:
    """Codes a column piece by piece, on any thread, and then merges the pieces' dictionaries.

    A piece of whole numbers that lie close together needs no dictionary: it has a range.
    """

    def __init__(self, rows: int, name: str) -> None:
        self._name, self._type = name, pa.string()
        self._codes = arrays.empty(rows, np.int32)
        self._widest = min(rows + 1024, MAX_ROWS)
        self._parts: dict[tuple[int, int], pa.Array | Int64s | range] = {}

    def add(self, first: int, values: pa.Array) -> None:
        if len(values):
            last = first + len(values)
            self._parts[first, last] = self._code(values, self._codes[first:last])

    def _code(self, values: pa.Array, out: Int32s) -> pa.Array | Int64s | range:
        values = single_values(values, self._name)
        if (numbers := whole_numbers(values)) is not None:
            self._type = values.type
            low, high = int(numbers.min()), int(numbers.max())
            if high - low >= self._widest:
                return intern(numbers, out)
            np.subtract(numbers, low, out=out, casting="unsafe")
            return range(low, high + 1)
        if not pa.types.is_dictionary(values.type):
            values = plain(values).dictionary_encode()
        out[:] = filled(values.indices, -1, np.int32)
        return plain(values.dictionary)

    def finish(self) -> Coded:
        codes, labels = self._merge()
        if isinstance(labels, range):
            labels = (
                self._used(codes, labels)
                if len(labels) > _FIRST_ROOM
                else np.arange(len(labels)) + labels.start
            )
        labels = self._labels(labels)
        return Coded(codes, labels.cast(pa.string()) if is_text(labels.type) else labels)

    def finish_unlabelled(self) -> tuple[Int32s, int]:
        """The codes, and a number above them all."""
        codes, labels = self._merge()
        return codes, len(labels)

    def _merge(self) -> tuple[Int32s, pa.Array | Int64s | range]:
        bounds = sorted(self._parts)
        pieces = [(self._codes[slice(*bound)], self._parts[bound]) for bound in bounds]
        ranges = [part for _, part in pieces if isinstance(part, range)]
        if len(ranges) == len(pieces) > 0:
            whole = range(min(part.start for part in ranges), max(part.stop for part in ranges))
            if whole.stop - whole.start <= self._widest:
                for (codes, _), part in zip(pieces, ranges, strict=True):
                    if part.start != whole.start:
                        codes += part.start - whole.start
                return self._codes, whole
        parts = parallel(
            lambda p: self._used(p[0], p[1]) if isinstance(p[1], range) else p[1], pieces
        )
        starts = arrays.offsets_of(np.array([len(part) for part in parts], np.int64))
        if parts and all(isinstance(part, np.ndarray) for part in parts):
            mapping = np.empty(starts[-1], np.int32)
            labels = intern(np.concatenate(parts), mapping)
        else:
            chunks = [self._labels(part) for part in parts] or [pa.nulls(0)]
            merged = as_labels(joined(pa.chunked_array(chunks))).dictionary_encode()
            mapping, labels = filled(merged.indices, -1, np.int32), merged.dictionary

        def renumber(i: int) -> None:
            codes, part = pieces[i][0], mapping[starts[i] : starts[i + 1]]
            if not np.array_equal(part, np.arange(len(part))):
                translate(codes, part, codes)

        parallel(renumber, range(len(pieces)))
        return self._codes, labels

    def _labels(self, part: pa.Array | Int64s) -> pa.Array:
        return arrays.to_arrow(part).cast(self._type) if isinstance(part, np.ndarray) else part

    @staticmethod
    def _used(codes: Int32s, numbers: range) -> Int64s:
        """The numbers that occur. `codes` become positions among them."""
        used = count_codes(codes, len(numbers)) > 0
        translate(codes, np.cumsum(used, dtype=np.int32) - 1, codes)
        return np.flatnonzero(used) + numbers.start


def single_values(values: pa.Array, name: str) -> pa.Array:
    """What an extension type, such as a UUID or a pandas period, is stored as."""
    values = getattr(values, "storage", values)
    if pa.types.is_nested(values.type):
        raise TidemineError(f"Column {name!r} holds {values.type}, and not single values.")
    return values


def coder_of(pieces: Sequence[Piece], name: str) -> Coder:
    """A coder that has been given all of a column."""
    coder = Coder(pieces[-1].last, name)
    parallel(lambda piece: coder.add(piece.first, piece.read(name)), pieces)
    return coder


def code(column: Column, name: str = "item") -> Coded:
    """A column's values as labels: text is trimmed, and what is empty or NaN is missing."""
    return coder_of(pieces_of({name: column}), name).finish()
