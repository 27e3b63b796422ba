"""The ``trend`` verb."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.columns import blanked, joined, pick
from tidemine.data.labels import text_array
from tidemine.data.readers.table import find_column
from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.data.stacking import stacked
from tidemine.patterns.extending import Extended, named
from tidemine.patterns.items import Items, Names, check_known, names_of
from tidemine.patterns.remote import RemoteSource
from tidemine.patterns.tallies import Tally, by_column, by_value, days_of
from tidemine.patterns.taxonomy.taxonomy import Levels, Taxonomy
from tidemine.results.plain import PlainTable
from tidemine.results.provenance import Provenance
from tidemine.runtime.arrays import offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.verbs.asking import levels_of, opened

PERIODS = ("day", "week", "month", "quarter", "year")


def trend(
    source: Any,
    items: Items | Mapping[str, Any],
    consequent: Items = None,
    *,
    by: str | None = None,
    taxonomy: Taxonomy | None = None,
    level: Items = None,
) -> PlainTable:
    """The support of an itemset, or the confidence of a rule, in each part of the data.

    There is a row for each value of `by` that has baskets, in order, with the columns ``baskets``,
    ``count`` and ``support``; for a rule also ``antecedent_count``, ``confidence`` and ``lift``.

    Args:
        source: Any source, or data that ``transactions`` reads without options.
        items: The itemset, a rule's antecedent, a pair of a rule's sides, or a result's row.
        consequent: The right side of a rule.
        by: A column, or "day", "week", "month", "quarter" or "year" of each basket's earliest
            time. By default a warehouse's ``_block``, and elsewhere the month. A column that is
            named like a period comes first, and ``"_week"`` is then the period.
        taxonomy: Lets the items be categories, as for ``itemsets``; so does `level`.
    """
    left, right = _sides(items, consequent)
    with opened(source) as pinned:
        levels = levels_of(pinned, taxonomy, level)
        return _trend(pinned, levels, left, right, by)


def _trend(
    source: Source, levels: Levels | None, left: Names, right: Names, by: str | None
) -> PlainTable:
    started = time.perf_counter()
    seen = source if levels is None else Extended(source, levels)
    left = named(seen, "items", left, each=True) or ()
    right = named(seen, "consequent", right, each=True) or ()
    if both := set(left) & set(right):
        raise TidemineError(f"{min(both)!r} cannot be on both sides of a rule.")
    check_known("items", left, seen.catalogue())
    check_known("consequent", right, seen.catalogue())
    wanted = _as_sets([left + right, left, right] if right else [left])
    name, pieces = _tallies(source, by, wanted, levels)
    nothing = Tally(pa.nulls(0, pa.string()), np.zeros((0, len(wanted) + 1), np.int64))
    pieces = pieces or [nothing]
    merged = coding.code(joined(stacked([values for values, _ in pieces])), name).alphabetical()
    totals = np.zeros((len(merged.labels) + 1, len(wanted) + 1), np.int64)
    np.add.at(totals, merged.codes, np.concatenate([counts for _, counts in pieces]))
    rows = np.flatnonzero(totals[:, 0])
    baskets, count, *sides = totals[rows].T
    columns = {"baskets": to_arrow(baskets), "count": to_arrow(count)}
    columns["support"] = _ratio(count, baskets)
    if sides:
        columns |= {"antecedent_count": to_arrow(sides[0]), "confidence": _ratio(count, sides[0])}
        columns["lift"] = _ratio(count * baskets.astype(float), sides[0] * sides[1].astype(float))
    labels = pick(merged.labels, np.where(rows < len(merged.labels), rows, -1))
    name = f"by_{name}" if name in columns else name
    provenance = Provenance(
        "auto",
        int(baskets.sum()),
        0,
        source.condition,
        time.perf_counter() - started,
        {"items": list(left), "consequent": list(right), "by": name},
        {"scans": 1},
        inputs=seen.inputs,
    )
    table = pa.Table.from_arrays([labels, *columns.values()], [name, *columns])
    return PlainTable.from_arrow(table, provenance)


def _sides(items: Any, consequent: Items) -> tuple[Names, Names]:
    if isinstance(items, Mapping):
        items, consequent = items.get("antecedent", items.get("items")), items.get("consequent")
    elif isinstance(items, tuple) and len(items) == 2 and isinstance(items[0], list | tuple | set):
        items, consequent = items
    left, right = names_of(items), names_of(consequent)
    if not left:
        raise TidemineError("Name at least one item to follow with `items`.")
    return left, right


def _as_sets(sides: list[Names]) -> Sets:
    names = sides[0]
    codes = np.array([names.index(name) for side in sides for name in side])
    return Sets(offsets_of(np.array(list(map(len, sides)))), codes, text_array(names))


def _tallies(
    source: Source, by: str | None, wanted: Sets, levels: Levels | None
) -> tuple[str, Sequence[Tally]]:
    """The name for `by`, and tallies that add up to that of each of its values."""
    is_stored = hasattr(source, "batches_with")
    described: Any = source if is_stored or not source.loadable else source.load()
    by = by if by is not None else "_block" if is_stored else "_month"
    period = None if find_column(by, described.columns) else by.removeprefix("_")
    period = period if period in PERIODS else None
    if period and described.roles.time is None:
        raise TidemineError(
            f"`by={period!r}` needs the column that says when: name it with `time`, or set `by` to "
            "another column."
        )
    column, pieces = None if period else by, None
    if isinstance(described, RemoteSource):
        pieces = described.by_column(column, wanted, levels)
    elif is_stored and len(source):
        batches = described.batches_with(column or described.roles.time)
        pieces = batches and [
            by_value(baskets, days_of(values) if period else values, wanted, levels)
            for baskets, values in batches
        ]
    if pieces is None:
        loaded = described.load(virtual=True) if is_stored else described
        pieces = [by_column(loaded, column, wanted, levels)]
    if period is None:
        return find_column(by, described.columns) or by, pieces
    # Weeks start on Monday.
    return period, [Tally(pc.floor_temporal(days, unit=period), counts) for days, counts in pieces]


def _ratio(above: Any, below: Any) -> pa.Array:
    return blanked(to_arrow(above / np.maximum(below, 1)), below > 0)
