"""Columns whose values can be ordered and written in the catalog: as whole numbers, or as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data.columns import Column, blanked
from tidemine.data.labels import text_array
from tidemine.runtime.arrays import to_arrow

CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
"""Text as Parquet holds it, which is several times quicker to read, test and group."""


def is_ticked(kind: pa.DataType) -> bool:
    """Whether values of this type are whole numbers underneath."""
    whole = pa.types.is_integer(kind) and kind != pa.uint64()
    return whole or kind == pa.date32() or pa.types.is_timestamp(kind)


def is_ordered(kind: pa.DataType) -> bool:
    return is_ticked(kind) or kind == pa.string()


def to_ticks(column: Column) -> Column:
    """An ordered column as 64-bit numbers, unless it is text."""
    if column.type in (pa.string(), pa.int64(), CODED_TEXT):
        return column
    return (column.cast(pa.int32()) if column.type == pa.date32() else column).cast(pa.int64())


def from_ticks(ticks: Column, kind: pa.DataType) -> Column:
    if ticks.type == kind:
        return ticks
    return (ticks.cast(pa.int32()) if kind == pa.date32() else ticks).cast(kind)


def ticks_of(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Python's numbers or text, in the form of `to_ticks`. None is null."""
    if kind == pa.string():
        ticks = text_array(value or "" for value in values)
    else:
        ticks = to_arrow(np.array([value or 0 for value in values], np.int64))
    if None not in values:
        return ticks
    return blanked(ticks, np.array([value is not None for value in values]))
