"""Arrow columns as Python objects, several times sooner than ``to_pylist`` makes them."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data.columns import Column, is_list, is_text, joined, list_parts, truth
from tidemine.runtime.arrays import Array, offsets_of, to_numpy

_FEW = 32
"""Up to so many rows, Arrow's own way is the quicker."""


def dicts(table: pa.Table) -> Iterator[dict[str, Any]]:
    """Each row, with lists as lists."""
    if len(table) <= _FEW:
        return iter(table.to_pylist())
    rows = zip(*map(_values, table.columns), strict=True)
    return map(dict, map(zip, itertools.repeat(table.column_names), rows))


def _values(column: Column) -> Iterable[Any]:
    """Lists are made as they are asked for: made ahead, they would keep the collector busy."""
    kind = column.type
    if is_text(kind):
        return _labels(column).tolist()
    if column.null_count or not len(column):
        return column.to_pylist()
    if is_list(kind):
        lengths, flat = list_parts(column)
        bounds = offsets_of(lengths).tolist()
        return map(list(_values(flat)).__getitem__, map(slice, bounds, bounds[1:]))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.from_dlpack(joined(column)).tolist()
    return column.to_pylist()


def tuples(column: Column) -> Array:
    """The values in an array of objects, with lists as tuples."""
    if not is_list(column.type):
        return _labels(column)
    lengths, flat = list_parts(column)
    values, starts = tuples(flat), offsets_of(lengths)
    made = np.empty(len(column), object)
    made.fill(())
    for length in np.flatnonzero(np.bincount(lengths)[1:]) + 1:
        rows = np.flatnonzero(lengths == length)
        places = (values.take(starts[rows] + at).tolist() for at in range(length))
        made[rows] = np.fromiter(zip(*places, strict=True), object, len(rows))
    made[truth(column.is_null())] = None
    return made


def _labels(column: Column) -> Array:
    """Each distinct value is made once."""
    coded = joined(column).dictionary_encode(null_encoding="encode")
    labels = np.fromiter(coded.dictionary.to_pylist(), object, len(coded.dictionary))
    return labels.take(to_numpy(coded.indices, np.int32))
