"""Tables in memory: pandas, Polars, Arrow, and dictionaries of columns."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from tidemine.data.columns import Column
from tidemine.data.readers.table import MemoryTable, Table, unique_names
from tidemine.runtime.errors import TidemineError


def library(data: object) -> str:
    """The frame library that an object comes from, found without importing any."""
    homes = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((home for home in homes if home in ("pandas", "polars", "scipy")), "")


def is_frame(data: Any) -> bool:
    if library(data):
        return hasattr(type(data), "columns")
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], Mapping)
    is_stream = hasattr(data, "__arrow_c_stream__") and not isinstance(data, pa.ChunkedArray)
    return is_stream or isinstance(data, Mapping)


def frame_table(data: Any, needs: Sequence[str]) -> Table:
    """A frame's columns, each converted when it is first used."""
    if library(data) == "pandas":
        indexed = any(name is not None and name not in data.columns for name in data.index.names)
        data = data.reset_index(allow_duplicates=True) if indexed else data.copy(deep=False)
        names, values = list(data.columns), [series for _, series in data.items()]
    elif library(data) == "polars":
        data = data.collect() if hasattr(data, "collect") else data.clone()
        names, values = data.columns, data.get_columns()
    elif isinstance(data, Mapping):
        names, values = list(data), [_copied(name, column) for name, column in data.items()]
    elif isinstance(data, list | tuple):
        if not all(isinstance(row, Mapping) for row in data):
            raise TidemineError("The first row is a dictionary, so every row must be one.")
        names = list({name: None for row in data for name in row})
        values = [[row.get(name) for row in data] for name in names]
    else:
        data = (
            data
            if isinstance(data, pa.Table)
            else pa.RecordBatchReader.from_stream(data).read_all()
        )
        names, values = data.column_names, data.columns
    if len(lengths := {len(column) for column in values}) > 1:
        raise TidemineError(
            f"The columns differ in length, from {min(lengths):,} to {max(lengths):,}. For a "
            "dictionary of baskets, pass its values."
        )
    names = unique_names([str(name).strip() for name in names], needs)
    makers = (functools.partial(arrow_column, column) for column in values)
    return MemoryTable(dict(zip(names, makers, strict=True)), max(lengths, default=0))


def _copied(name: object, column: Any) -> Any:
    if isinstance(column, str | bytes) or not hasattr(column, "__len__"):
        raise TidemineError(f"Column {name!r} must be a list of values; got {column!r:.60}.")
    return column.copy() if hasattr(column, "copy") else column


def arrow_column(values: Any) -> Column:
    """A series, array or list as an Arrow column. Values of mixed types meet as text."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if library(values) == "polars":
        return values.to_arrow()
    if hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        cells = [_as_text(value) for value in values]
    if any(isinstance(cell, list) for cell in cells):
        cells = [[cell] if isinstance(cell, str) else cell for cell in cells]
    try:
        return pa.array(cells)
    except (pa.ArrowException, UnicodeError) as error:
        raise TidemineError(
            f"Values must be text, numbers, dates or lists of them: {error}"
        ) from None


def _as_text(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if hasattr(value, "__len__") and not isinstance(value, bytes):
        return [_as_text(part) for part in value]
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
