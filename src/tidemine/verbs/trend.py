"""The ``trend`` verb."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.columns import blanked, joined, pick
from tidemine.data.grouping import Groups
from tidemine.data.labels import text_array
from tidemine.data.readers.table import find_column
from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.data.transactions import Transactions
from tidemine.patterns.counting import holders
from tidemine.patterns.items import Items, Names, check_known, names_of
from tidemine.results.plain import PlainTable
from tidemine.results.provenance import Provenance
from tidemine.runtime.arrays import Int64s, offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.verbs.asking import opened

PERIODS = ("day", "week", "month", "quarter", "year")


def trend(
    source: Any,
    items: Items | Mapping[str, Any],
    consequent: Items = None,
    *,
    by: str | None = None,
) -> PlainTable:
    """The support of an itemset, or the confidence of a rule, in each part of the data.

    There is a row for each value of `by` that has baskets, in order, with the columns ``baskets``,
    ``count`` and ``support``; for a rule also ``antecedent_count``, ``confidence`` and ``lift``.

    Args:
        source: Any source, or data that ``transactions`` reads without options.
        items: The itemset, a rule's antecedent, a pair of a rule's sides, or a result's row.
        consequent: The right side of a rule.
        by: A column, or "day", "week", "month", "quarter" or "year" of each basket's earliest
            time. By default a warehouse's ``_block``, and elsewhere the month.
    """
    left, right = _sides(items, consequent)
    with opened(source) as pinned:
        return _trend(pinned, left, right, by)


def _trend(source: Source, left: Names, right: Names, by: str | None) -> PlainTable:
    started = time.perf_counter()
    check_known("items", left, source.catalogue())
    check_known("consequent", right, source.catalogue())
    name, batches = _batches(source, by)
    wanted = _as_sets([left + right, left, right] if right else [left])
    pieces = [_tally(baskets, values, wanted) for baskets, values in batches]
    values = [values for values, _ in pieces]
    merged = coding.code(joined(pa.chunked_array(values)), name).alphabetical()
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
        inputs=source.inputs,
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
    if both := set(left) & set(right):
        raise TidemineError(f"{min(both)!r} cannot be on both sides of a rule.")
    return left, right


def _as_sets(sides: list[Names]) -> Sets:
    names = sides[0]
    codes = np.array([names.index(name) for side in sides for name in side])
    return Sets(offsets_of(np.array(list(map(len, sides)))), codes, text_array(names))


def _batches(source: Source, by: str | None) -> tuple[str, Iterable[tuple[Sets, pa.Array]]]:
    """The name for `by`, and the baskets with each one's value of it."""
    is_stored = hasattr(source, "batches_with")
    described: Any = source if is_stored else source.load()
    by = by if by is not None else "_block" if is_stored else "month"
    period = by if by in PERIODS and not find_column(by, described.columns) else None
    if (column := described.roles.time if period else by) is None:
        raise TidemineError(
            f"`by={by!r}` needs the column that says when: name it with `time`, or set `by` to "
            "another column."
        )
    batches = described.batches_with(column) if is_stored and len(source) else None
    if batches is None:
        loaded = described.load(virtual=True) if is_stored else described
        batches = [(loaded.baskets, loaded.times) if period else _split(loaded, column)]
    if period is None:
        return find_column(by, described.columns) or by, batches
    return period, ((baskets, _starts(times, period)) for baskets, times in batches)


def _split(loaded: Transactions, column: str) -> tuple[Sets, pa.Array]:
    """The baskets that ``where(column = value)`` gives for each value in turn."""
    coded, groups = coding.code(loaded.column(column), column), loaded.rows.groups
    numbers, everywhere = coded.codes + 1, np.ones(len(coded.codes), bool)
    least, most = (
        groups.reduce(f, numbers, e) for f, e in ((np.minimum, 2**31 - 1), (np.maximum, 0))
    )
    if np.any(least != most):
        pairs = groups.ids.astype(np.int64) * (len(coded.labels) + 1) + numbers
        finer = coding.code(blanked(to_arrow(pairs), groups.ids >= 0))
        rows = replace(loaded.rows, groups=Groups.from_ids(finer.codes, len(finer.labels)))
        loaded = Transactions(rows, loaded.roles)
    return loaded.baskets, pick(coded.labels, loaded.extreme(np.minimum, numbers, everywhere) - 1)


def _starts(times: pa.Array, period: str) -> pa.Array:
    """The first day of each time's period. Weeks start on Monday."""
    if not pa.types.is_temporal(times.type) and len(times):
        raise TidemineError(f"`by={period!r}` needs dates, but the times are numbers.")
    times = pc.local_timestamp(times) if getattr(times.type, "tz", None) else times
    days = coding.code(times.cast(pa.date32(), safe=False) if len(times) else pa.nulls(0, "date32"))
    return pick(pc.floor_temporal(days.labels.cast(pa.date32()), unit=period), days.codes)


def _tally(baskets: Sets, values: pa.Array, wanted: Sets) -> tuple[pa.Array, Int64s]:
    """Each value, with null last, and for each its baskets and those that hold each set."""
    coded = coding.code(values)
    size = len(coded.labels) + 1
    groups = coded.codes % size
    offsets, numbers = holders(baskets, wanted)
    counts = [groups, *np.split(groups[numbers], offsets[1:-1])]
    labels = pick(coded.labels, np.append(np.arange(size - 1), -1))
    return labels.cast(values.type), np.stack(
        [np.bincount(each, minlength=size) for each in counts], 1
    )


def _ratio(above: Any, below: Any) -> pa.Array:
    return blanked(to_arrow(above / np.maximum(below, 1)), below > 0)
