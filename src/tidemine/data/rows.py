"""A table's rows in coded form, and the baskets that they make."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data import coding_kernels
from tidemine.data.coding import Coded
from tidemine.data.columns import Column, pick, plain
from tidemine.data.grouping import Groups
from tidemine.data.readers.table import MemoryTable, Table
from tidemine.data.report import Report
from tidemine.data.sets import Sets, gather
from tidemine.runtime.arrays import Array, Floats, Int32s, Int64s, Mask, empty, offsets_of, to_arrow
from tidemine.runtime.intrinsics import SPAN
from tidemine.runtime.threads import parallel, spans

_ROUNDING = 1e-12
"""A net quantity this small beside its terms is zero: 0.1 + 0.2 - 0.3 leaves nothing."""


@dataclass(frozen=True)
class Roles:
    """The columns that say what a row means, as the data spells them."""

    basket: tuple[str, ...] = ()
    item: str | None = None
    customer: str | None = None
    time: str | None = None
    quantity: str | None = None

    @property
    def columns(self) -> list[str]:
        """All that are named."""
        names = (*self.basket, self.item, self.customer, self.time, self.quantity)
        return [name for name in names if name is not None]


LONG = Roles(("basket",), "item")
"""The roles in the table that `long_rows` makes."""


@dataclass(frozen=True, eq=False)
class Rows:
    """The group, items and quantity of each row of `table`."""

    table: Table
    groups: Groups
    items: Coded
    """An entry for each row, unless `item_offsets` says where each row's entries start."""
    item_offsets: Int64s | None = None
    quantities: Floats | None = None

    def take(self, rows: Int64s) -> Self:
        if self.item_offsets is None:
            offsets, items = None, self.items.take(rows)
        else:
            offsets, codes = gather(self.item_offsets, self.items.codes, rows)
            items = Coded(codes, self.items.labels)
        quantities = None if self.quantities is None else self.quantities[rows]
        return type(self)(self.table.take(rows), self.groups.take(rows), items, offsets, quantities)

    def per_entry(self, values: Array) -> Array:
        """A value for each row, repeated for each of its entries."""
        return (
            values if self.item_offsets is None else np.repeat(values, np.diff(self.item_offsets))
        )


def long_rows(
    offsets: Int64s, items: Coded, extra: dict[str, Column] | None = None, path: Path | None = None
) -> Rows:
    """Runs of items as a table of `basket` and `item`, with any `extra` value for each basket.

    An empty basket gets a row with no item, so that it still counts.
    """
    lengths = np.diff(offsets)
    if not lengths.all():
        items = Coded(np.insert(items.codes, offsets[:-1][lengths == 0], -1), items.labels)
        offsets = offsets_of(np.maximum(lengths, 1))
    groups = Groups.from_offsets(offsets)
    columns: dict[str, Callable[[], Column]] = {
        "basket": functools.partial(_per_row, None, groups),
        "item": items.decode,
    }
    for name, column in (extra or {}).items():
        columns[name] = functools.partial(_per_row, column, groups)
    return Rows(MemoryTable(columns, len(items.codes), path), groups, items)


def _per_row(column: Column | None, groups: Groups) -> Column:
    """Each row's share of a value for each group; by default the group's number, from 1."""
    return to_arrow(groups.ids + np.int64(1)) if column is None else pick(plain(column), groups.ids)


@dataclass(frozen=True, eq=False)
class Assembly:
    """The baskets that some rows make."""

    baskets: Sets
    report: Report
    bought: Int32s
    """The code of each entry under the rows' own labels; -1 if missing, returned or netted out."""
    kept: Mask | None
    """The groups that are baskets, if returns have emptied any."""


def assemble(rows: Rows) -> Assembly:
    """Gather the rows into baskets, with returns netted and items coded commonest first."""
    groups = rows.groups if rows.item_offsets is None else rows.groups.expand(rows.item_offsets)
    bought, labels = rows.items.codes, rows.items.labels
    missing, returns = _gaps(bought), 0
    if rows.quantities is not None and np.any(rows.quantities <= 0):
        returns = int(np.count_nonzero(rows.quantities < 0))
        bought = _net(groups, rows.items, rows.per_entry(rows.quantities))
    offsets, codes = groups.collect(bought)
    baskets, counts = _ranked(offsets, codes, labels)
    skipped = _gaps(codes) if missing or bought is not rows.items.codes else 0
    repeated = len(codes) - skipped - len(baskets.codes)

    kept = None
    if bought is not rows.items.codes:
        netted = np.zeros(groups.count + 1, np.bool_)
        netted[groups.ids[bought != rows.items.codes]] = True
        emptied = netted[:-1] & (baskets.lengths == 0)
        if emptied.any():
            kept = ~emptied
            baskets = Sets(baskets.offsets[np.append(kept, True)], baskets.codes, baskets.labels)

    in_place = rows.groups.offsets is not None
    report = Report(
        baskets=len(baskets),
        items=len(baskets.labels),
        rows=len(rows.table),
        repeated_rows=repeated,
        missing_cells=missing,
        rows_without_basket=0 if in_place else _gaps(rows.groups.ids),
        returns=returns,
        emptied_baskets=groups.count - len(baskets),
    )
    return Assembly(baskets.with_item_counts(counts), report, bought, kept)


def _gaps(codes: Int32s) -> int:
    return int(np.count_nonzero(codes < 0)) if codes.min(initial=0) < 0 else 0


def _ranked(offsets: Int64s, codes: Int32s, labels: pa.Array) -> tuple[Sets, Int64s]:
    """Runs of codes as sets, coded from the commonest item down, and the count of each item."""
    parts, starts = spans(offsets), empty(len(offsets), np.int64)
    starts[0], lengths = 0, starts[1:]

    def unseen() -> Int32s:
        return np.full(len(labels) + 1, -1, np.int32)

    def measure(part: tuple[int, int]) -> Int32s:
        counts = np.zeros(len(labels) + 1, np.int32)
        coding_kernels.size_baskets(*part, offsets, codes, unseen(), counts, lengths)
        return counts[:-1]

    counts: Int64s = np.sum(parallel(measure, parts), axis=0).astype(np.int64)
    order = np.flatnonzero(counts)
    order = np.sort((len(offsets) - counts[order]) << 32 | order) & 0xFFFFFFFF
    ranks = unseen()
    ranks[order] = np.arange(len(order))
    too_long = np.flatnonzero(lengths > coding_kernels.LONGEST_RANKED)
    np.cumsum(lengths, out=lengths)
    out = empty(starts[-1], np.int32)

    def fill(part: tuple[int, int]) -> None:
        held = np.empty(len(labels) + SPAN, np.int32)
        coding_kernels.fill_baskets(*part, offsets, codes, ranks, unseen(), held, starts, out)

    parallel(fill, parts)
    for long in too_long:
        out[starts[long] : starts[long + 1]].sort()
    return Sets(starts, out, pick(labels, order)), counts[order]


def _net(groups: Groups, items: Coded, quantities: Floats) -> Int32s:
    """The entries' codes, with -1 for returns and for the purchases that they cancel."""
    affected = np.zeros(groups.count + 1, np.bool_)
    affected[groups.ids[quantities < 0]] = True
    entries = np.flatnonzero(affected[groups.ids] & (items.codes >= 0))
    pairs = groups.ids[entries].astype(np.int64) * len(items.labels) + items.codes[entries]
    pair = np.unique(pairs, return_inverse=True)[1]
    net = np.bincount(pair, quantities[entries])
    cancelled = net <= _ROUNDING * np.bincount(pair, np.abs(quantities[entries]))
    bought = np.where(quantities > 0, items.codes, np.int32(-1))
    bought[entries[cancelled[pair]]] = -1
    return bought
