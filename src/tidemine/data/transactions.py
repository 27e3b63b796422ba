"""Baskets in memory, with the rows that they came from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from tidemine.data import coding, conditions
from tidemine.data.coding import Coded
from tidemine.data.columns import Column, filled, joined, pick, truth
from tidemine.data.grouping import Groups
from tidemine.data.labels import match
from tidemine.data.readers.table import Table
from tidemine.data.readers.values import arrow_column
from tidemine.data.report import Report
from tidemine.data.rows import Roles, Rows, assemble, long_rows
from tidemine.data.sets import Sets, gather
from tidemine.data.source import Source
from tidemine.runtime.arrays import Array, Int32s, Int64s, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, printable

__all__ = ["Events", "Roles", "Transactions"]


class Events(NamedTuple):
    """Who bought what and when: an entry for each item of each row, once returns are netted."""

    customers: Int32s
    """Codes into ``customer_labels``, or -1."""
    times: pa.Array
    """The row's own time, or null."""
    items: Int32s
    """Codes into ``baskets.labels``."""


class Transactions(Source):
    """Baskets in memory. Make them with ``tidemine.transactions``."""

    baskets: Sets
    """The items of each basket, coded from the commonest to the rarest."""
    roles: Roles
    report: Report

    def __init__(self, rows: Rows, roles: Roles, condition: str | None = None) -> None:
        self.rows = rows
        """The coded rows that the baskets are assembled from."""
        self.roles, self.condition = roles, condition
        self._assembly = assemble(rows)
        self.baskets, self.report = self._assembly.baskets, self._assembly.report

    @classmethod
    def from_baskets(cls, sets: Sets, customers: Any = None, times: Any = None) -> Self:
        """Baskets that are coded already, with a customer and a time for each if given."""
        given = {"customer": customers, "time": times}
        extra = {name: arrow_column(each) for name, each in given.items() if each is not None}
        for name, column in extra.items():
            if len(column) != len(sets):
                raise TidemineError(f"There must be one {name} for each of {len(sets):,} baskets.")
        roles = Roles(("basket",), "item", *(name if name in extra else None for name in given))
        return cls(long_rows(sets.offsets, Coded(sets.codes, sets.labels), extra), roles)

    def __len__(self) -> int:
        return len(self.baskets)

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'basket')}, {counted(len(self.baskets.labels), 'item')}"
        origin = f" from {self.path.name}" if self.path else ""
        condition = f" where {self.condition}" if self.condition else ""
        return printable(f"<Transactions: {size}{origin}{condition}>")

    def load(self) -> Self:
        return self

    def catalogue(self) -> pa.Array:
        return self.rows.items.labels

    def where(self, condition: str) -> Self:
        """The rows that pass one SQL expression. The baskets are those with a row left."""
        names = conditions.mentioned(condition, self.columns)
        columns = dict(zip(names, self._typed(names), strict=True))
        passing = conditions.mask(condition, self.columns, columns.__getitem__, len(self.table))
        narrowed = conditions.both(self.condition, condition)
        return self._narrowed(np.flatnonzero(passing), narrowed)

    def take(self, baskets: Array | Sequence[int]) -> Self:
        """The baskets at these positions, or where a mask is true, with all their rows."""
        positions = np.asarray(baskets, None if len(baskets) else np.int64)
        try:
            positions = np.arange(len(self))[positions]
        except IndexError as error:
            raise TidemineError(f"Cannot take those of {len(self):,} baskets: {error}") from None
        groups = self.rows.groups
        offsets, rows = groups.collect(np.arange(len(self.table), dtype=np.int32))
        offsets, rows = gather(offsets, rows, self._groups_of_baskets[positions])
        taken = replace(self.rows.take(rows.astype(np.int64)), groups=Groups.from_offsets(offsets))
        return type(self)(taken, self.roles, self.condition)

    def _narrowed(self, rows: Int64s, condition: str) -> Self:
        return type(self)(self.rows.take(rows), self.roles, condition)

    @property
    def table(self) -> Table:
        """The rows, with columns that are read when they are first asked for."""
        return self.rows.table

    @property
    def path(self) -> Path | None:
        """The file that was read, if any."""
        return self.table.path

    @property
    def columns(self) -> tuple[str, ...]:
        return self.table.columns

    def column(self, name: str) -> pa.Array:
        """A column with a value for each row. Items are as labelled; other text is typed."""
        return joined(self._typed([self.table.resolve(name)])[0])

    def to_arrow(self) -> pa.Table:
        """Every row and column, typed. Lists and basket lines become a long table."""
        return pa.Table.from_arrays(self._typed(self.columns), names=list(self.columns))

    def _typed(self, names: Sequence[str]) -> list[Column]:
        others = [name for name in names if name != self.roles.item]
        typed = dict(zip(others, self.table.typed(others), strict=True))
        return [typed[name] if name in typed else self._item_column() for name in names]

    def _item_column(self) -> pa.Array:
        items, offsets = self.rows.items.decode(), self.rows.item_offsets
        return items if offsets is None else pa.LargeListArray.from_arrays(to_arrow(offsets), items)

    @cached_property
    def _groups_of_baskets(self) -> Int64s:
        kept = self._assembly.kept
        return np.arange(len(self)) if kept is None else np.flatnonzero(kept)

    @cached_property
    def basket_of_row(self) -> Int32s:
        """The position in `baskets` of each row's basket, or -1."""
        ids, kept = self.rows.groups.ids, self._assembly.kept
        return ids if kept is None else coding.translate(ids, np.where(kept, kept.cumsum() - 1, -1))

    @cached_property
    def keys(self) -> pa.Table | None:
        """The key columns of each basket; None where every row is a basket."""
        if not self.roles.basket:
            return None
        rows = self.rows.groups.first_rows()[self._groups_of_baskets]
        keys = [pick(column, rows) for column in self._typed(self.roles.basket)]
        return pa.Table.from_arrays(keys, names=list(self.roles.basket))

    def extreme(self, function: np.ufunc, values: Array, present: Array) -> Array:
        """The least or greatest of each basket's values that are present."""
        limits = np.finfo(values.dtype) if values.dtype.kind == "f" else np.iinfo(values.dtype)
        neutral = limits.max if function is np.minimum else limits.min
        values = np.where(present, values, values.dtype.type(neutral))
        return self.rows.groups.reduce(function, values, neutral)[self._groups_of_baskets]

    @cached_property
    def row_customers(self) -> Coded | None:
        """Each row's own customer, under `customer_labels`."""
        if self.roles.customer is None:
            return None
        coded = coding.code(self.table.raw(self.roles.customer), self.roles.customer)
        if self.report.rows_without_basket or self.report.emptied_baskets:
            coded.codes[self.basket_of_row < 0] = -1
        return coded.alphabetical()

    @cached_property
    def customers(self) -> Int32s | None:
        """Each basket's customer as a code into `customer_labels`, or -1 if it has none."""
        if (rows := self.row_customers) is None:
            return None
        first = self.extreme(np.minimum, rows.codes, rows.codes >= 0)
        return np.where(first < len(rows.labels), first, np.int32(-1))

    @property
    def customer_labels(self) -> pa.Array | None:
        return None if self.row_customers is None else self.row_customers.labels

    @cached_property
    def times(self) -> pa.Array | None:
        """Each basket's earliest time, or null if it has none."""
        if self.roles.time is None:
            return None
        column = self.column(self.roles.time)
        values, present = ticks(column), truth(column.is_valid())
        earliest = np.append(self.extreme(np.minimum, values, present), 0)
        rows = np.flatnonzero(present & (values == earliest[self.basket_of_row]))
        row_of_basket = np.full(len(self) + 1, -1)
        row_of_basket[self.basket_of_row[rows]] = rows
        return pick(column, row_of_basket[:-1])

    def events(self) -> Events:
        """The purchases one by one, for mining sequences. Needs `customer` and `time`."""
        if self.row_customers is None or self.customers is None or self.roles.time is None:
            raise TidemineError("Name the `customer` and `time` columns when loading the data.")
        customers, baskets = self.row_customers.codes, self.basket_of_row
        if np.any(customers < 0):
            customers = np.where(
                customers < 0, coding.translate(baskets, self.customers), customers
            )
        mapping = match(self.rows.items.labels, self.baskets.labels)
        items = coding.translate(self._assembly.bought, mapping)
        times = self.column(self.roles.time)
        bought = (items >= 0) & (self.rows.per_entry(baskets) >= 0)
        if self.rows.item_offsets is None and bought.all():
            return Events(customers, times, items)
        rows = self.rows.per_entry(np.arange(len(baskets)))[bought]
        return Events(customers[rows], pick(times, rows), items[bought])


def ticks(times: pa.Array) -> Array:
    """Times as numbers that sort as they do, with 0 for a missing one."""
    kind = times.type
    if pa.types.is_temporal(kind):
        times = times.view(pa.int64() if kind.bit_width == 64 else pa.int32())
    elif not pa.types.is_integer(kind):
        return filled(times.cast(pa.float64()), 0, np.float64)
    return filled(times, 0, np.int64)
