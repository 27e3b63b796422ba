"""Basket keys in one form for all files. They meet by their text, as labels do."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tidemine.data import coding
from tidemine.data.columns import Column, as_labels, filled, joined
from tidemine.data.fingerprints import combined, mixed, of_text
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int64s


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
    return combined(map(_of_column, keys))


def bucket_of(prints: Int64s, buckets: int) -> Array:
    return ((mixed(prints) >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)).astype(np.int32)


def _of_column(column: pa.Array) -> Int64s:
    if column.type == pa.int64():
        return filled(column, 0, np.int64)
    return of_text(column, any_number=True)
