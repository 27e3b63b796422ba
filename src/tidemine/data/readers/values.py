"""Python values as Arrow columns."""

import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data.columns import Column
from tidemine.data.labels import text_array
from tidemine.runtime.arrays import to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable


def library(data: object) -> str:
    """The frame library that an object comes from, found without importing any."""
    homes = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((home for home in homes if home in ("pandas", "polars", "scipy")), "")


def arrow_column(values: Any) -> Column:
    """A series, array or list as an Arrow column. Values of mixed types meet as text."""
    try:
        return _convert(values)
    except (pa.ArrowException, UnicodeError) as error:
        cause = printable(str(error))
        raise TidemineError(f"Values must be text, numbers, dates or lists: {cause}") from None


def _convert(values: Any) -> Column:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if (home := library(values)) == "polars":
        return values.to_arrow()
    if home == "pandas" and isinstance(values.dtype, np.dtype) and values.dtype.kind in "iub":
        values = values.to_numpy()
    elif hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "iub":
        return to_arrow(values)
    try:
        if isinstance(values, list):
            kinds = set(map(type, values))
            if kinds <= {str}:  # these two spare the import of pandas
                return text_array(values)
            if kinds == {int}:
                return to_arrow(np.array(values, np.int64))
            if {datetime.date, datetime.datetime} <= kinds:  # Arrow would drop the times
                values = [_at_midnight(value) for value in values]
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        cells = [cell_text(value) for value in values]
    if any(isinstance(cell, list) for cell in cells):
        cells = [[cell] if isinstance(cell, str) else cell for cell in cells]
    return pa.array(cells)


def _at_midnight(value: Any) -> Any:
    is_date = type(value) is datetime.date
    return datetime.datetime.combine(value, datetime.time()) if is_date else value


def cell_text(value: Any) -> Any:
    """A value's text, a list of texts for a collection, or None for what is missing."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return [cell_text(part) for part in value]
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
