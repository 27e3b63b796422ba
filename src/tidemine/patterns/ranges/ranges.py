"""The ranges of every numeric column of a table of records."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding, layouts
from tidemine.data.columns import Column, is_number, pick
from tidemine.data.labels import as_text, match, text_array
from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.data.thresholds import Share, exact, share, whole
from tidemine.data.transactions import Transactions
from tidemine.patterns.extending import Extension, from_pairs
from tidemine.patterns.items import Items, Names, names_of
from tidemine.patterns.ranges.cutting import Intervals, Values
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, printable
from tidemine.runtime.threads import parallel

INTERVALS = 8
MAX_RANGE = Fraction(3, 10)

MOST_RANGES = 20_000
MOST_ENTRIES = 500_000_000
"""The most ranges in all, and the most that all the rows together may lie in."""


@dataclass(frozen=True)
class RangeQuery:
    """The options are described at ``tidemine.itemsets``."""

    intervals: int | None = None
    completeness: Share | None = None
    max_range: Share | None = None
    cuts: Mapping[str, Iterable[Any]] | None = None
    categorical: Items | bool = None

    @property
    def given(self) -> list[str]:
        return [each.name for each in fields(self) if getattr(self, each.name) is not None]


def record_columns(source: Source) -> list[str]:
    """The columns of a source that was read with ``layout="records"``; none for any other."""
    if not isinstance(source, Transactions) or source.roles.item is not None:
        return []
    names = layouts.item_names(source.table, source.roles)
    starts = tuple(f"{name.lower()}=" for name in names)
    sample = source.baskets.labels[:100].to_pylist()
    return names if all(str(label).lower().startswith(starts) for label in sample) else []


class Ranges(Extension):
    """Each value of a numeric column stands for the ranges that hold it. Other items stay."""

    fixed_size = True

    def __init__(
        self, records: Transactions, query: RangeQuery, min_count: int | None, longest: int | None
    ) -> None:
        """`min_count` and `longest` are the threshold and `max_length`, if any is set."""
        self.columns, self.total = record_columns(records), len(records)
        self.max_range = (
            MAX_RANGE if query.max_range is None else share("max_range", query.max_range)
        )
        names = _quantitative(records, self.columns, query.categorical)
        columns = [(name, records.column(name), records.table.raw(name)) for name in names]
        found = list(filter(None, parallel(lambda column: _read(*column), columns)))
        if not found and (unused := [each for each in query.given if each != "categorical"]):
            raise TidemineError(f"There is no column of numbers or dates for `{unused[0]}` to cut.")
        self.attributes = min(len(found), longest or len(found))
        self.intervals = self._cut(records, [column for column, _, _ in found], query, min_count)
        self._merge(found, min_count or 1)

    def _cut(
        self, records: Transactions, columns: list[Values], query: RangeQuery, min_count: int | None
    ) -> list[Intervals]:
        cuts = _cuts(records, query.cuts, columns)
        if query.completeness is None:
            number = whole(
                "intervals", INTERVALS if query.intervals is None else query.intervals, 2
            )
            size, cut = min(number, MOST_RANGES), Intervals.equal_depth
        else:
            level = exact("completeness", query.completeness)
            if query.intervals is not None:
                raise TidemineError("Give `intervals` or `completeness`, not both.")
            if level <= 1:
                raise TidemineError(f"`completeness` must be above 1; got {query.completeness}.")
            if min_count is None:
                raise TidemineError("`completeness` needs `min_support` or `min_count`.")
            size, cut = (
                math.floor(min_count * (level - 1) / 2 / self.attributes),
                Intervals.no_deeper,
            )
            _check_size(sum(min(len(each), self.total // max(size, 1)) for each in columns), 0)
        return [
            Intervals.at(each, cuts[each.name]) if each.name in cuts else cut(each, size)
            for each in columns
        ]

    def _merge(self, found: list[tuple[Values, pa.Array, Int32s]], min_count: int) -> None:
        """Name every range that could be frequent, and list those that hold each interval."""
        labels: list[str] = []
        none = np.empty(0, np.int64)
        holders, held, items, places = [none], [none], [text_array([])], [none]
        ends, base, entries = [0], 0, 0
        for intervals, (_, spelt, positions) in zip(self.intervals, found, strict=True):
            shortest, longest = intervals.reach(min_count, self.max_range * self.total)
            _check_size(len(labels) + int(np.maximum(longest - shortest + 1, 0).sum()), 0)
            below = intervals.column.below[intervals.starts]
            for first in range(len(intervals)):
                for end in range(shortest[first], longest[first] + 1):
                    holders.append(np.full(end - first, len(labels)))
                    held.append(np.arange(base + first, base + end))
                    labels.append(intervals.label(first, end))
                    entries += int(below[end] - below[first])
                _check_size(0, entries)
            items.append(spelt)
            places.append(base + np.searchsorted(intervals.starts, positions, "right") - 1)
            base += len(intervals)
            ends.append(len(labels))
        self.labels = text_array(labels)
        self._ranges = from_pairs(np.concatenate(held), np.concatenate(holders), base, self.labels)
        self._items, self._places = pa.concat_arrays(items), np.concatenate(places)
        if labels:
            self.apart = Sets(np.array(ends), np.arange(len(labels), dtype=np.int32), self.labels)

    def images(self, labels: pa.Array) -> Sets:
        labels = as_text(labels)
        values = match(pc.utf8_lower(labels), self._items)
        others = np.flatnonzero(values < 0)
        rows = np.append(self._places, -1)[values]
        rows[others] = len(self._ranges) + np.arange(len(others))
        selves = Sets.from_matrix(np.arange(len(others))[:, None], pick(labels, others))
        return Sets.concat([self._ranges, selves]).take(rows)

    def resolve(self, option: str, name: str, known: pa.Array) -> Names:
        """The name of a column means all its values and ranges."""
        if name not in self.columns:
            return (name,)
        own = [each for each in self.intervals if each.column.name == name]
        if own and self.apart is not None:
            return tuple(self.apart.to_lists()[self.intervals.index(own[0])]) or (name,)
        chosen = pc.starts_with(known, f"{name}=", ignore_case=True)
        return tuple(known.filter(chosen).to_pylist()) or (name,)

    def describe(self, min_count: int) -> tuple[Mapping[str, Any], Names]:
        if not self.intervals:
            return {}, ()
        deepest = max(each.deepest for each in self.intervals)
        level = 1 + 2 * self.attributes * deepest / min_count
        sizes = {each.column.name: len(each) for each in self.intervals}
        shown = ", ".join(list(sizes)[:8]) + ", ..." * (len(sizes) > 8)
        note = (
            f"Cut {printable(shown)} into {counted(sum(sizes.values()), 'interval')}, merged into "
            f"ranges of up to {float(self.max_range):.0%} of the rows. Partial completeness is "
            f"{level:,.2f}" + ("; raise `intervals` to bring it nearer to 1." if deepest else ".")
        )
        options = {"intervals": sizes, "max_range": float(self.max_range), "completeness": level}
        return options, (note,)


def _quantitative(records: Transactions, names: list[str], categorical: Items | bool) -> list[str]:
    if isinstance(categorical, bool):
        return [] if categorical else names
    plain = {records.table.resolve(name) for name in names_of(categorical)}
    return [name for name in names if name not in plain]


def _read(name: str, typed: Column, given: Column) -> tuple[Values, pa.Array, Int32s] | None:
    """A column's values, if they have an order; its items in lower case; and each item's value."""
    if not (is_number(typed.type) or pa.types.is_temporal(typed.type)):
        return None
    if pa.types.is_floating(typed.type):  # -0.0 is 0
        typed = pc.add(typed, arrays.to_arrow(np.zeros(1)).cast(typed.type)[0])
    values, raw = coding.code(typed, name).alphabetical(), coding.code(given, name)
    if not len(values.labels):
        return None
    positions = np.full(len(raw.labels) + 1, -1, np.int32)
    positions[raw.codes] = values.codes
    used = np.flatnonzero(positions[:-1] >= 0)
    items = pc.binary_replace_slice(as_text(pick(raw.labels, used)), 0, 0, f"{name}=")
    return Values(name, values.labels, values.counts()), pc.utf8_lower(items), positions[used]


def _cuts(records: Transactions, cuts: Any, columns: list[Values]) -> dict[str, list[Decimal]]:
    if not isinstance(cuts, Mapping | None):
        raise TidemineError('`cuts` maps columns to numbers, such as {"age": [30, 40, 65]}.')
    numeric = [column.name for column in columns if is_number(column.values.type)]
    parsed = {}
    for given, numbers in (cuts or {}).items():
        if (name := records.table.resolve(given)) not in numeric:
            raise TidemineError(f"`cuts` names {name!r}, which is not read as a column of numbers.")
        listed = (
            numbers if isinstance(numbers, Iterable) and not isinstance(numbers, str) else [numbers]
        )
        fractions = [exact("cuts", number) for number in listed]
        parsed[name] = [Decimal(each.numerator) / each.denominator for each in fractions]
    return parsed


def _check_size(ranges: int, entries: int) -> None:
    if ranges > MOST_RANGES or entries > MOST_ENTRIES:
        raise TidemineError(
            f"That makes too many ranges: the limit is {MOST_RANGES:,}, which together may hold "
            f"{MOST_ENTRIES:,} rows. Lower `intervals` or `max_range`, raise `completeness`, or "
            "leave columns out."
        )
