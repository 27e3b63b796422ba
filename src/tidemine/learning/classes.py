"""Class labels, and their codes: positions in the sorted labels."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.utils.validation import column_or_1d

from tidemine.data.columns import Column, is_text, joined, plain
from tidemine.data.readers.values import arrow_column, library
from tidemine.learning.errors import BadInput, as_bad_input
from tidemine.runtime.arrays import Array, Int32s, to_numpy

Target = Array | Column
"""One label for each row."""

_SMALL = 1 << 16


def as_target(y: Any) -> Target:
    """The labels that a user passed, in one dimension."""
    if isinstance(y, pa.Array | pa.ChunkedArray) or (isinstance(y, np.ndarray) and y.ndim == 1):
        return y
    if library(y) and len(getattr(y, "shape", ())) == 1:
        return arrow_column(y)
    with as_bad_input():
        return column_or_1d(y, warn=True)


def classes_of(target: Target) -> tuple[Array, Int32s]:
    """The distinct labels in order, and each row's code. Gaps and fractions are refused."""
    if isinstance(target, np.ndarray) and target.dtype != object:
        return _of_array(target)
    try:
        column = pa.array(target, from_pandas=True) if isinstance(target, np.ndarray) else target
        column = joined(plain(column))
        _refuse_missing(column.null_count)
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return _of_array(to_numpy(column, column.type.to_pandas_dtype()))
        found = pc.dictionary_encode(column)
        order = to_numpy(pc.array_sort_indices(found.dictionary), np.int64)
    except pa.ArrowException:
        raise BadInput("Unknown label type: classes must be all text or all numbers.") from None
    if is_text(column.type):
        labels = np.array(found.dictionary.to_pylist(), object)
    elif pa.types.is_decimal(column.type):
        return _of_array(to_numpy(column.cast(pa.float64()), np.float64))
    else:
        labels = found.dictionary.to_numpy(zero_copy_only=False)
    return labels[order], np.argsort(order).astype(np.int32)[to_numpy(found.indices, np.int32)]


def _of_array(target: Array) -> tuple[Array, Int32s]:
    if target.dtype.kind in "iu" and len(target) and target.min() >= 0 and target.max() < _SMALL:
        seen = np.bincount(target.astype(np.intp, copy=False)) > 0
        codes = (np.cumsum(seen, dtype=np.int32) - np.int32(1))[target]
        return np.flatnonzero(seen).astype(target.dtype), codes
    labels = np.unique(target)
    if target.dtype.kind == "c":
        raise BadInput("Complex data not supported: classes must be text or whole numbers.")
    if target.dtype.kind == "f":
        _refuse_missing(int(np.isnan(target).sum()))
        if np.isinf(labels).any():
            raise BadInput("Input y contains infinity, which is not a class.")
        if np.any(labels != np.rint(labels)):
            raise BadInput(
                "Unknown label type: continuous. The target holds fractions, and a classifier "
                "predicts classes; cut it into ranges first."
            )
    return labels, np.searchsorted(labels, target).astype(np.int32)


def _refuse_missing(count: int) -> None:
    if count:
        raise BadInput(
            f"The target is missing (null or NaN) in {count:,} of the rows. Leave those out, as "
            "in records.where('label IS NOT NULL')."
        )


def positions(labels: Array, classes: Array) -> Int32s:
    """Where each of a few `labels` is in `classes`, or -1. The number 7 matches ``"7"``."""
    mixed = (labels.dtype.kind in "OU") != (classes.dtype.kind in "OU")
    key = str if mixed else lambda label: label
    known = {key(label): code for code, label in enumerate(classes.tolist())}
    return np.array([known.get(key(label), -1) for label in labels.tolist()], np.int32)


def codes_in(target: Target, classes: Array) -> Int32s:
    """Each row's position in `classes`, or -1 if its label is not one of them."""
    labels, codes = classes_of(target)
    return positions(labels, classes)[codes]


def united(classes: Array | None, labels: Array) -> Array:
    """The sorted union of two sorted sets of labels. Text and numbers do not mix."""
    if classes is None or not len(classes):
        return labels
    new = labels[positions(labels, classes) < 0]
    if not len(new):
        return classes
    if (labels.dtype.kind in "OU") != (classes.dtype.kind in "OU"):
        raise BadInput(
            f"The classes so far are like {classes.tolist()[0]!r}, and these like "
            f"{new.tolist()[0]!r}. Give them all as text or all as numbers."
        )
    return np.unique(np.concatenate([classes, new]))


def stored(classes: Array) -> Array | list[Any]:
    """Labels in a form that a model's state may hold."""
    return classes.tolist() if classes.dtype == object else classes


def restored(classes: Array | list[Any]) -> Array:
    return np.array(classes, object) if isinstance(classes, list) else classes
