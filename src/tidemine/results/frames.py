"""Results as data frames. Neither pandas nor Polars is needed until one is asked for."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tidemine.data.columns import Column, is_list, joined, list_parts, truth
from tidemine.runtime.arrays import Array, offsets_of, to_numpy
from tidemine.runtime.errors import TidemineError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    """Lists become tuples, which pandas can compare, group by and merge on, unlike arrays."""
    pandas = _library("pandas")
    columns = {
        name: _objects(column) if is_list(column.type) else column.to_pandas()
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


def _objects(column: Column) -> Array:
    """The values as Python objects. Each distinct label is made once."""
    if not is_list(column.type):
        coded = joined(column).dictionary_encode(null_encoding="encode")
        labels = np.fromiter(coded.dictionary.to_pylist(), object, len(coded.dictionary))
        return labels.take(to_numpy(coded.indices, np.int32))
    lengths, flat = list_parts(column)
    values, starts = _objects(flat), offsets_of(lengths)
    tuples = np.empty(len(column), object)
    tuples.fill(())
    for length in np.flatnonzero(np.bincount(lengths)[1:]) + 1:
        rows = np.flatnonzero(lengths == length)
        places = (values.take(starts[rows] + at).tolist() for at in range(length))
        tuples[rows] = np.fromiter(zip(*places, strict=True), object, len(rows))
    tuples[truth(column.is_null())] = None
    return tuples
