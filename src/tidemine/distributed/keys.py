"""Basket keys in one form for all files, and a 64-bit fingerprint of each.

Keys meet by their text, as labels do. The fingerprint of a whole number, or of text that spells
one, is the number: so files of rising ids are told apart by their ranges alone. Equal fingerprints
only bring baskets together; whether they are one is decided by their keys.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tidemine.data import coding
from tidemine.data.columns import Column, as_labels, filled, joined
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int64s, i64
from tidemine.runtime.kernels import kernel

_MIX = 0x9E3779B97F4A7C15


def canonical(column: Column, name: str, is_time: bool) -> pa.Array:
    """One part of a key as 64-bit numbers, or else as the bytes of its text."""
    values = as_labels(coding.single_values(joined(column), name))
    kind = values.type
    if pa.types.is_timestamp(kind) or (is_time and pa.types.is_date(kind)):
        values = values if pa.types.is_timestamp(kind) else values.cast(pa.timestamp("s"))
        return values.cast(pa.timestamp("ns", values.type.tz), safe=False).view(pa.int64())
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return values.cast(pa.int64())
    if (numbers := coding.whole_numbers(values)) is not None:
        return arrays.to_arrow(numbers)
    return _bytes(values)


def _bytes(values: pa.Array) -> pa.Array:
    is_binary = "binary" in str(values.type)
    return (values if is_binary else values.cast(pa.string())).cast(pa.large_binary())


def concatenated(parts: Sequence[pa.Array]) -> pa.Array:
    mixed = len({part.type for part in parts}) > 1
    return pa.concat_arrays([_bytes(part) for part in parts] if mixed else list(parts))


def fingerprints(keys: Sequence[pa.Array]) -> Int64s:
    prints = _of_column(keys[0])
    for column in keys[1:]:
        prints = mixed(prints).view(np.int64) + _of_column(column)
    return prints


def mixed(prints: Int64s) -> Array:
    """Fingerprints spread evenly over the unsigned numbers."""
    words = prints.view(np.uint64) * np.uint64(_MIX)
    words ^= words >> np.uint64(29)
    words *= np.uint64(_MIX)
    return words


def bucket_of(prints: Int64s, buckets: int) -> Array:
    return ((mixed(prints) >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)).astype(np.int32)


def _of_column(column: pa.Array) -> Int64s:
    if column.type == pa.int64():
        return filled(column, 0, np.int64)
    _, ends, letters = column.buffers()
    offsets = np.frombuffer(ends, np.int64, len(column) + 1, 8 * column.offset)
    text = arrays.for_kernel(np.frombuffer(letters or b"", np.uint8), np.uint8)
    prints = np.empty(len(column), np.int64)
    _hash(np.array(offsets), text, prints)
    return prints


@kernel
def _hash(offsets: Int64s, text: Array, prints: Int64s) -> None:
    for row in range(len(prints)):
        cell = text[offsets[row] : offsets[row + 1]]
        negative = len(cell) > 0 and cell[0] == 45
        state, number, is_number = np.uint64(1), 0, len(cell) <= 20
        for letter in cell[int(negative) :]:
            state = (state ^ np.uint64(letter)) * np.uint64(_MIX)
            state ^= state >> np.uint64(32)
            is_number &= 48 <= letter <= 57
            number = number * 10 + (i64(letter) - 48)
        prints[row] = (-number if negative else number) if is_number else np.int64(state)
