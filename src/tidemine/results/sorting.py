"""A total, stable order for any columns of a result.

Each column becomes dense ranks, so that NumPy's vectorised sort of integers does all the work.
"""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import Column, filled, is_list, is_number, joined, list_parts, truth
from tidemine.runtime.arrays import Array, Int64s, offsets_of, to_numpy
from tidemine.runtime.errors import TidemineError

_KEYS = 2**63


def is_p_value(name: str) -> bool:
    """Whether a column's name, such as ``q_value`` or ``fisher_p``, makes it a probability."""
    return re.search(r"(^|_)[pq](_|$)", name) is not None


def sort_order(columns: Mapping[str, Column], descending: bool | None = None) -> Int64s:
    """The positions of the rows in order. Ties keep their order; NaN and nulls come last.

    Unless `descending` says otherwise, numbers fall, while p-values, times and items rise.
    """
    if not columns:
        raise TidemineError("Name at least one column to sort by.")
    size = len(next(iter(columns.values())))
    if size < 2:
        return np.arange(size)
    combined = None
    for name, column in columns.items():
        ranks = _ranks(column)
        falls = is_number(column.type) and not is_p_value(name)
        if falls if descending is None else descending:
            ranks = ranks.max() - ranks
        ranks[truth(pc.is_null(column, nan_is_null=True))] = ranks.max() + 1
        combined = ranks if combined is None else _dense(combined * (ranks.max() + 1) + ranks)
    assert combined is not None
    keys = combined << size.bit_length() | np.arange(size)
    keys.sort()
    return keys & (1 << size.bit_length()) - 1


def _dense(values: Array) -> Int64s:
    return np.unique(values, return_inverse=True)[1]


def _ranks(column: Column) -> Int64s:
    """Small numbers from 0 up that compare as the values do."""
    if is_list(column.type):
        lengths, values = list_parts(column)
        return _list_ranks(lengths, _ranks(values))
    if pa.types.is_floating(column.type):
        return _dense(filled(column, 0, np.float64))
    coded = joined(column).dictionary_encode(null_encoding="encode")
    places = to_numpy(pc.rank(coded.dictionary), np.int64) - 1
    return places.take(to_numpy(coded.indices, np.int32))


def _list_ranks(lengths: Int64s, values: Int64s) -> Int64s:
    """Dictionary order, in which a list comes before those that extend it."""
    starts, base = offsets_of(lengths), int(values.max(initial=0)) + 2
    keys, bound = np.zeros(len(lengths), np.int64), 1
    rows = np.arange(len(lengths))
    for depth in range(lengths.max(initial=0)):
        if bound * base >= _KEYS:
            keys, bound = _dense(keys), len(keys)
        rows = rows[lengths[rows] > depth]
        keys *= base
        keys[rows] += values[starts[rows] + depth] + 1
        bound *= base
    return _dense(keys)
