"""X and y, whatever form they came in, as checked columns that can be scanned again and again."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.utils.validation import check_array

from tidemine.data.blocks import Block
from tidemine.data.columns import Column, filled, is_number, plain
from tidemine.data.readers.frames import is_frame
from tidemine.data.readers.opening import read_table
from tidemine.data.readers.table import Table, find_column, no_such_column
from tidemine.data.readers.values import library
from tidemine.data.records import BATCH_ROWS, RowSource, records
from tidemine.data.source import Source
from tidemine.learning import classes
from tidemine.learning.classes import Target
from tidemine.learning.errors import BadInput, BadType, as_bad_input
from tidemine.runtime.arrays import Array, Floats


@dataclass(frozen=True)
class Batch:
    """Rows in memory."""

    names: tuple[str, ...]
    data: Array | list[Column]
    """A numeric array with a column for each feature, or else Arrow columns."""
    target: Target | None = None
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.data) if isinstance(self.data, np.ndarray) else len(self.data[0])

    def __getitem__(self, rows: slice) -> "Batch":
        data = self.data
        data = data[rows] if isinstance(data, np.ndarray) else [column[rows] for column in data]
        target, weights = (None if a is None else a[rows] for a in (self.target, self.weights))
        return Batch(self.names, data, target, weights)

    def column(self, feature: int) -> Array | Column:
        return self.data[:, feature] if isinstance(self.data, np.ndarray) else self.data[feature]

    def matrix(self, dtype: Any = np.float64, order: Any = "C", *, checked: bool = True) -> Array:
        """Every feature as a finite number. It may be the user's own array: do not write to it."""
        if isinstance(self.data, np.ndarray):
            matrix = np.asarray(self.data, dtype, order=order)
        else:
            matrix = np.empty((len(self), len(self.names)), dtype, order="F")
            for feature, column in enumerate(self.data):
                matrix[:, feature] = _numbers(self.names[feature], plain(column))
            matrix = np.asarray(matrix, order=order)
        with np.errstate(all="ignore"):
            suspect = checked and not np.isfinite(matrix.sum())
        if suspect and not (finite := np.isfinite(matrix).all(axis=0)).all():
            feature = int(np.argmin(finite))
            what = "missing values (NaN)" if np.isnan(matrix[:, feature]).any() else "infinity"
            raise BadInput(
                f"Column {self.names[feature]!r} contains {what}, which this learner cannot use. "
                "Fill those cells, or leave out their rows."
            )
        return matrix


def _numbers(name: str, column: Column) -> Array:
    kind = column.type
    if not (is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind)):
        raise BadInput(
            f"Column {name!r} holds {kind}, and this learner needs numbers. Encode it, or leave "
            "it out of the `features`."
        )
    return filled(column.cast(pa.float64(), safe=False), np.nan, np.float64)


@dataclass(frozen=True)
class Examples:
    """Rows to learn from or to predict: a batch in memory, or a source that is streamed."""

    names: tuple[str, ...]
    """The features. Those of an array are x0, x1 and so on."""
    named: bool
    """Whether the names are the user's own."""
    data: Any
    """A numeric array, a `Table` in memory, or a pinned `RowSource`."""
    target: Target | str | None = None
    """The labels, or the name of their column."""
    weights: Floats | None = None

    @classmethod
    def of(
        cls, X: Any, y: Any = None, sample_weight: Any = None, *, empty: bool = False
    ) -> "Examples":
        """Check what a user passed. No rows is an error, unless `empty` allows it.

        Args:
            X: An array, a data frame, an Arrow table, a file's path, records, a warehouse or a
                slice of one; or `Examples`, which keep their target unless `y` is given.
            y: The labels, or the name of the column of X that holds them.
            sample_weight: A weight for each row.
        """
        found = X if isinstance(X, Examples) else _opened(X)
        if isinstance(y, str):
            if not found.named:
                raise BadInput(f"X has no column names, so y cannot be {y!r}; pass the labels.")
            y = _resolved(y, found.names)
            found = replace(found, names=tuple(n for n in found.names if n != y), target=y)
        elif y is not None:
            found = replace(found, target=classes.as_target(y))
            found._check_length("y", found.target)
        if sample_weight is not None:
            found = replace(found, weights=_weights(sample_weight))
            found._check_length("sample_weight", found.weights)
        if not found.names:
            raise BadInput("There is no column to learn from, besides the target.")
        if not empty and not len(found):
            raise BadInput("Found 0 sample(s): there are no rows to use.")
        return found

    @classmethod
    def of_block(cls, block: Block, *, labelled: bool = True) -> "Examples":
        """The bound features of a block, and its target if it is to be `labelled`."""
        return cls.of(block.features(), block.target() if labelled else None, empty=True)

    def __len__(self) -> int:
        return self.data.row_count if self.streamed else len(self.data)

    @property
    def streamed(self) -> bool:
        """Whether the rows are read afresh for each scan, and so may be larger than memory."""
        return not isinstance(self.data, np.ndarray) and hasattr(self.data, "pinned")

    def select(self, names: Sequence[str]) -> "Examples":
        """Only these features of a table, in this order."""
        return replace(self, names=tuple(_resolved(name, self.names) for name in names))

    def whole(self) -> Batch:
        """Every row, in memory."""
        target = self.target
        if isinstance(self.data, np.ndarray):
            return Batch(self.names, self.data, target, self.weights)
        if self.streamed:
            columns = self.data.to_arrow(self._wanted).columns
        else:
            self.data.load(self._wanted)
            columns = [_column(self.data, name) for name in self._wanted]
        target = columns.pop() if isinstance(target, str) else target
        return Batch(self.names, columns, target, self.weights)

    def batches(self, size: int = BATCH_ROWS) -> Iterator[Batch]:
        """One scan, at most `size` rows at a time, in the same order each time."""
        if not self.streamed:
            whole = self.whole()
            yield from (whole[first : first + size] for first in range(0, len(whole), size))
            return
        first = 0
        for batch in filter(len, self.data.rows(self._wanted, size)):
            rows, columns, target = slice(first, first + len(batch)), batch.columns, self.target
            if target is not None:
                target = columns.pop() if isinstance(target, str) else target[rows]
            weights = None if self.weights is None else self.weights[rows]
            yield Batch(self.names, columns, target, weights)
            first = rows.stop

    @property
    def _wanted(self) -> list[str]:
        return [*self.names, self.target] if isinstance(self.target, str) else list(self.names)

    def _check_length(self, name: str, values: Any) -> None:
        if len(values) != len(self):
            raise BadInput(
                f"Found inconsistent numbers of samples: X has {len(self):,} rows, and {name} has "
                f"{len(values):,}."
            )


def _opened(X: Any) -> Examples:
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf" and X.shape[1]:
        return Examples(_numbered(X.shape[1]), False, X)
    if isinstance(X, str | os.PathLike):
        X = records(X)
    if isinstance(X, RowSource | Source):
        rows: Any = X.pinned()
        if not hasattr(rows, "row_count"):
            raise BadType(
                f"A learner takes a plain table, and a {type(X).__name__} object holds baskets. "
                "Give it a data frame, a file, tm.records(...) or a warehouse."
            )
        index = getattr(rows, "index", ())
        return Examples(tuple(name for name in rows.columns if name not in index), True, rows)
    if isinstance(X, Table) or (is_frame(X) and not hasattr(X, "tocsr")):
        table = read_table(X)
        named = library(X) != "pandas" or any(isinstance(name, str) for name in X.columns)
        return Examples(tuple(n for n in table.columns if n not in table.index), named, table)
    with as_bad_input():
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # or else the numbers beside the text become text too
        array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    names = _numbered(array.shape[1])
    if array.dtype.kind in "biuf":
        return Examples(names, False, array)
    try:
        table = pa.table([pa.array(column, from_pandas=True) for column in array.T], list(names))
    except pa.ArrowException:
        raise BadType(
            "In X, each argument must be a string or a number, and each column of one kind."
        ) from None
    return Examples(names, False, read_table(table))


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{feature}" for feature in range(count))


def _resolved(name: str, columns: Sequence[str]) -> str:
    if name in columns:
        return name
    if (found := find_column(name, columns)) is None:
        raise BadInput(str(no_such_column(name, columns)))
    return found


def _column(table: Table, name: str) -> Column:
    """A typed column. A frame's categories stay a dictionary, which tells them from numbers."""
    if table.path is None and pa.types.is_dictionary(table.stored_type(name)):
        return pa.chunked_array([piece.read(name) for piece in table.pieces([name])])
    return table.column(name)


def _weights(values: Any) -> Floats:
    with as_bad_input():
        weights = np.asarray(values, np.float64)
    if weights.ndim != 1 or not np.all(np.isfinite(weights) & (weights >= 0)):
        raise BadInput("`sample_weight` must be one finite number for each row, and not negative.")
    if not weights.any():
        raise BadInput("`sample_weight` must have at least one weight that is not zero.")
    return weights
