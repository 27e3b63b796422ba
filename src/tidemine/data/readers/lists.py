"""Baskets in Python lists, series, arrays and sparse matrices."""

import array
import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data import coding
from tidemine.data.coding import Coded
from tidemine.data.columns import as_labels, is_list, joined, list_parts
from tidemine.data.readers.values import arrow_column, cell_text, library
from tidemine.runtime.arrays import Int64s, for_kernel, offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.threads import GRAIN


def code_lists(data: Any, separator: str | None) -> tuple[Int64s, Coded]:
    """The offsets and coded items of baskets that are collections or delimited strings."""
    if isinstance(data, pa.Array | pa.ChunkedArray) or library(data) == "polars":
        column = arrow_column(data)
        if is_list(column.type) and separator is None:
            lengths, values = list_parts(column)
            return offsets_of(lengths), coding.code(values)
        data = column.to_pylist()
    if isinstance(data, bytes | bytearray) or not isinstance(data, Iterable):
        raise TidemineError(
            f"Baskets must be a file's path, a data frame or a list of lists; got {data!r:.60}."
        )
    baskets = data.tolist() if isinstance(data, np.ndarray) else list(data)
    if separator and all(
        isinstance(basket, list | tuple) and len(basket) == 1 for basket in baskets
    ):
        baskets = [row[0] if isinstance(row[0], str) else row for row in baskets]  # one cell a row
    if not set(map(type, baskets)) <= {list, tuple, set, frozenset}:
        baskets = [_items(basket, at, separator) for at, basket in enumerate(baskets)]
    offsets = offsets_of(np.fromiter(map(len, baskets), np.int64, len(baskets)))
    if offsets[-1] >= GRAIN and (column := _in_bulk(baskets, int(offsets[-1]))) is not None:
        return offsets, coding.code(column)
    return offsets, _code_values(_flattened(baskets))


def _flattened(baskets: list[Any]) -> list[Any]:
    return functools.reduce(operator.iadd, baskets, [])


def _items(basket: Any, position: int, separator: str | None) -> Any:
    if isinstance(basket, str):
        if separator is None:
            raise TidemineError(
                f"Each basket is a string, such as {basket!r:.60}, and not a list of items. Set "
                '`separator=","`, or whatever stands between the items.'
            )
        return basket.split(None if separator == " " else separator)
    if isinstance(basket, np.ndarray) and basket.ndim:
        return basket.tolist()
    if isinstance(basket, Iterable) and not isinstance(basket, bytes | Mapping):
        return list(basket)
    if cell_text(basket) is None:
        return []
    raise TidemineError(f"Basket {position + 1:,} must be a list of items; got {basket!r:.60}.")


def _code_values(values: list[Any]) -> Coded:
    """Values of any types, which meet in a dictionary."""
    numbers: defaultdict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, values), np.int32, len(values))
    except TypeError:
        raise _not_items() from None
    labels = joined(arrow_column(list(numbers)))
    labels = getattr(labels, "storage", labels)  # of an extension type, such as a UUID
    if pa.types.is_nested(labels.type):
        raise _not_items()
    if labels.type == pa.bool_():
        raise TidemineError(
            "The items are all True or False. Pass one-hot rows as a data frame or a NumPy array."
        )
    return Coded(codes, labels).relabel(as_labels(labels))


def _in_bulk(baskets: list[Any], size: int) -> pa.Array | None:
    """The `size` items as a column if all are whole numbers or all are text."""
    try:
        if type(next(itertools.chain.from_iterable(baskets))) is int:
            return to_arrow(np.frombuffer(array.array("q", _flattened(baskets)), np.int64))
        # Joined basket by basket, each string is fetched from memory once.
        text = "\0".join(map("\0".join, filter(None, baskets))).encode()
    except (TypeError, OverflowError, UnicodeError):
        return None
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == 0)
    if len(ends) != size - 1 or len(text) >= 2**31:
        return None
    offsets = np.concatenate([[0], ends, [len(text)]], dtype=np.int32, casting="unsafe")
    offsets[1:] -= np.arange(size, dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text.translate(None, b"\0"))]
    return pa.Array.from_buffers(pa.string(), size, buffers)


def _not_items() -> TidemineError:
    return TidemineError("An item must be text, a number or a date, and not a collection of them.")


def is_matrix(data: Any, layout: str | None) -> bool:
    """Whether `data` is a one-hot matrix with no names for its columns."""
    if library(data) == "scipy":
        return True
    if layout == "onehot" or not isinstance(data, np.ndarray) or data.ndim != 2:
        return layout == "onehot"
    if layout is None and data.dtype.kind in "iuf" and data.size and np.isin(data, (0, 1)).all():
        raise TidemineError(
            'The array holds only 0 and 1. Set `layout="onehot"` if its columns are items, or '
            '`layout="lines"` if 0 and 1 are.'
        )
    return data.dtype == np.bool_


def code_matrix(data: Any) -> tuple[Int64s, Coded]:
    """The offsets and items of a matrix's rows. An item is the position of a column above zero."""
    if library(data) == "scipy" and data.ndim == 2:
        matrix = data.tocsr() > 0
        offsets, columns = matrix.indptr.astype(np.int64), matrix.indices
    else:
        try:
            matrix = np.asarray(data) > 0
            rows, columns = np.nonzero(matrix)
        except (TypeError, ValueError):
            raise TidemineError(
                "A one-hot matrix must have rows of numbers, all as long."
            ) from None
        offsets = np.searchsorted(rows, np.arange(len(matrix) + 1))
    return offsets, Coded(for_kernel(columns, np.int32), to_arrow(np.arange(matrix.shape[1])))
