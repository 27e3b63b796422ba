"""What every answer can do: be counted, sorted, filtered, converted, shown and written."""

import copy
import itertools
import operator
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from tidemine.data.source import Sink
from tidemine.data.thresholds import whole
from tidemine.results.columns import Column, chunked
from tidemine.results.objects import dicts
from tidemine.results.provenance import Provenance
from tidemine.runtime.arrays import Array, Int64s
from tidemine.runtime.errors import TidemineError, suggest
from tidemine.runtime.messages import counted
from tidemine.runtime.threads import parallel

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from plotly import graph_objects

CHUNK = 1 << 15
"""Rows written out at a time: few enough to stay in the cache."""


class NoSuchRow(TidemineError, IndexError):
    """A position past either end of a result."""


class Result(ABC):
    """An immutable table of patterns. `sort`, `where` and `head` give views of the same rows."""

    kind: ClassVar[str]
    """The name under which files record this type, such as ``"rules"``."""

    noun: ClassVar[str]
    """What one row is called, such as ``"rule"``."""

    unit: ClassVar[str] = "basket"
    """What `provenance.baskets` counts."""

    detail: ClassVar[tuple[str, ...]] = ()
    """Columns that files and frames hold and that screens leave out."""

    def __init__(self, columns: Mapping[str, Column], size: int, provenance: Provenance) -> None:
        self._columns = dict(columns)
        self._size = size
        self.provenance = provenance

    @classmethod
    @abstractmethod
    def from_arrow(cls, table: pa.Table, provenance: Provenance) -> Self:
        """The result whose `to_arrow` is `table`, in that order."""

    def _first_order(self) -> Int64s:
        """The stored rows in the order in which users first see them."""
        return np.arange(self._size)

    @cached_property
    def _rows(self) -> Int64s:
        """The position in storage of each row. Put in order when first looked at."""
        return self._first_order()

    def _view(self, rows: Int64s) -> Self:
        view = copy.copy(self)
        view._rows, view._size = rows, len(rows)
        return view

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row as a dict."""
        return itertools.chain.from_iterable(map(dicts, self.batches(CHUNK)))

    def __getitem__(self, key: str | int | slice) -> Any:
        """A column by name, a row by position, or a slice of the rows."""
        if isinstance(key, str):
            return self.column(key)
        if isinstance(key, slice):
            return self._view(np.ascontiguousarray(self._rows[key]))
        row = self.take([operator.index(key)])._rows
        return {name: column(row)[0].as_py() for name, column in self._columns.items()}

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    def column(self, name: str) -> pa.ChunkedArray:
        if name not in self._columns:
            raise TidemineError(
                f"These {self.kind} have no column {name!r}.{suggest(name, self._columns)} "
                f"The columns are {', '.join(self._columns)}."
            )
        chunks = [self._rows[at : at + CHUNK] for at in range(0, max(1, len(self)), CHUNK)]
        return chunked(parallel(self._columns[name], chunks))

    def head(self, n: int = 10) -> Self:
        """The first `n` rows."""
        return self._view(self._rows[: whole("n", n, least=0)])

    def take(self, rows: Sequence[int] | Array) -> Self:
        """The rows at these positions, or where a mask is true."""
        positions = np.asarray(rows, None if len(rows) else np.int64)
        if positions.dtype == bool and positions.shape == (len(self),):
            positions = np.flatnonzero(positions)
        if positions.dtype.kind not in "iu" or positions.ndim != 1:
            raise TidemineError(
                f"`take` needs whole positions, or True or False for each of {len(self):,} rows."
            )
        try:
            return self._view(self._rows[positions])
        except IndexError:
            stray = positions[(positions < -len(self)) | (positions >= len(self))][0]
            raise NoSuchRow(
                f"There is no row {stray} among {counted(len(self), self.noun)}. "
                "Positions count from 0."
            ) from None

    def sort(self, by: str | Sequence[str], descending: bool | None = None) -> Self:
        """Sorted by one or more columns. Ties keep their order, and NaN comes last.

        Unless `descending` says otherwise, numbers fall, while p-values and items rise.
        """
        from tidemine.results.sorting import sort_order

        names = [by] if isinstance(by, str) else list(by)
        return self.take(sort_order({name: self.column(name) for name in names}, descending))

    def where(self, condition: str) -> Self:
        """The rows that pass an SQL expression, such as ``"lift > 2 AND count >= 50"``."""
        from tidemine.data.conditions import mask

        return self._view(self._rows[mask(condition, self.columns, self.column)])

    def batches(self, size: int = 8 * CHUNK) -> Iterator[pa.Table]:
        """The rows a table at a time; one empty table if there are none."""
        for start in range(0, max(1, len(self)), size):
            yield self[start : start + size].to_arrow()

    def to_arrow(self) -> pa.Table:
        return pa.Table.from_arrays([self.column(name) for name in self._columns], self.columns)

    def to_pandas(self) -> "pd.DataFrame":
        from tidemine.results.frames import to_pandas

        return to_pandas(self.to_arrow())

    def to_polars(self) -> "pl.DataFrame":
        from tidemine.results.frames import to_polars

        return to_polars(self.to_arrow())

    def plot(self, kind: str | None = None, n: int | None = None) -> "graph_objects.Figure":
        """A Plotly figure of at most `n` rows. A notebook shows it; elsewhere, call its ``show``.

        `kind` is "scatter" or "network" for rules, "shifts" or "scatter" for changes, and "flow"
        or "scatter" for sequential rules. The first is the default.
        """
        from tidemine.results.plots import plot

        return plot(self, kind, n)

    def write(
        self, target: str | os.PathLike[str] | Sink, table: str | None = None, replace: bool = False
    ) -> None:
        """Write every row to a .csv, .parquet or .jsonl file, which ``read`` brings back.

        An .html file is a report instead: one page with pictures, to send to a colleague.
        With a database as the target, store them as `table`, over an old one only if `replace`.
        """
        from tidemine.results.files import write

        if isinstance(target, Sink):
            if table is None:
                raise TidemineError("Name the `table` to write to.")
            target.store(self, table, replace)
        elif table is not None or replace:
            raise TidemineError("`table` and `replace` apply to a database, not to a file.")
        else:
            write(self, target)

    def __repr__(self) -> str:
        from tidemine.results.views import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from tidemine.results.views import as_html

        return as_html(self)
