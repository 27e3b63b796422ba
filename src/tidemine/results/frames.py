"""Results as data frames. Neither pandas nor Polars is needed until one is asked for."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

import pyarrow as pa

from tidemine.data.columns import is_list
from tidemine.results.objects import tuples
from tidemine.runtime.errors import TidemineError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    """Lists become tuples, which pandas can compare, group by and merge on, unlike arrays."""
    pandas = _library("pandas")
    columns = {
        name: tuples(column) if is_list(column.type) else column.to_pandas()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return pandas.DataFrame(columns)


def to_polars(table: pa.Table) -> "pl.DataFrame":
    return _library("polars").from_arrow(table, rechunk=False)


def _library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise TidemineError(f"to_{name}() needs {name}. Install it: pip install {name}") from None
