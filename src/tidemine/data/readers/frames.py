"""Tables in memory: pandas, Polars, Arrow, dictionaries of columns and lists of dictionaries."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import MemoryTable, unique_names
from tidemine.data.readers.values import arrow_column, library
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.errors import TidemineError


def is_frame(data: Any) -> bool:
    if library(data):
        return hasattr(type(data), "columns")
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], Mapping)
    is_stream = hasattr(data, "__arrow_c_stream__") and not isinstance(data, pa.ChunkedArray)
    return is_stream or isinstance(data, Mapping)


class FrameTable(MemoryTable):
    """A frame's columns, each converted when it is first used."""

    def __init__(self, data: Any, needs: Sequence[str], reading: Reading) -> None:
        levels = 0
        if library(data) == "pandas":
            named = any(name is not None and name not in data.columns for name in data.index.names)
            levels = data.index.nlevels if named else 0
            data = data.reset_index(allow_duplicates=True) if named else data.copy(deep=False)
        names, values = _columns(data)
        if len(lengths := {len(column) for column in values}) > 1:
            raise TidemineError(
                f"The columns differ in length, from {min(lengths):,} to {max(lengths):,}. For a "
                "dictionary of baskets, pass its values."
            )
        names = unique_names([str(name).strip() for name in names], needs)
        self._given = dict(zip(names, values, strict=True))
        makers = {name: functools.partial(arrow_column, self._given[name]) for name in names}
        super().__init__(makers, max(lengths, default=0))
        self.reading, self.index = reading, self.columns[:levels]

    def sparse_ones(self, name: str) -> Int64s | None:
        values: Any = getattr(self._given[name], "array", None)
        if not hasattr(values, "sp_values") or values.sp_values.dtype.kind not in "biuf":
            return None
        fill, stored = np.nan_to_num(values.fill_value), np.nan_to_num(values.sp_values)
        if np.any(fill) or np.any((stored != 0) & (stored != 1)):
            return None
        return values.sp_index.to_int_index().indices[stored != 0]


def _columns(data: Any) -> tuple[list[Any], list[Any]]:
    if library(data) == "pandas":
        return list(data.columns), [series for _, series in data.items()]
    if library(data) == "polars":
        data = data.collect() if hasattr(type(data), "collect") else data.clone()
        return data.columns, data.get_columns()
    if isinstance(data, Mapping):
        return list(data), [_copied(name, column) for name, column in data.items()]
    if isinstance(data, list | tuple):
        if not all(isinstance(row, Mapping) for row in data):
            raise TidemineError("The first row is a dictionary, so every row must be one.")
        names = list({name: None for row in data for name in row})
        return names, [[row.get(name) for row in data] for name in names]
    if not isinstance(data, pa.Table):
        data = pa.RecordBatchReader.from_stream(data).read_all()
    return data.column_names, data.columns


def _copied(name: object, column: Any) -> Any:
    if isinstance(column, str | bytes) or not hasattr(column, "__len__"):
        raise TidemineError(f"Column {name!r} must be a list of values; got {column!r:.60}.")
    return column.copy() if hasattr(column, "copy") else column
