"""The engine: a depth-first search over bitmaps, one task for each item, on every core."""

import numpy as np

from tidemine.data.labels import label_order
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.data.thresholds import item_limit
from tidemine.patterns.engine import condensed, every
from tidemine.patterns.engine.clashes import clash_matrix
from tidemine.patterns.engine.layout import Layout, lay_out
from tidemine.patterns.engine.workspace import (
    COUNTED,
    ITEMS,
    LONGEST,
    NEEDS_BRANCHES,
    NEEDS_RECORDS,
    SETS,
    USED,
    Goal,
    Workspace,
)
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Mask
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.intrinsics import SPAN
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.runtime.threads import cooperate, parallel

KINDS = ("all", "closed", "maximal")

_Part = tuple[Int32s, Int64s]
"""Some records, and the totals that describe them."""


def mine(
    baskets: Sets,
    min_count: int,
    *,
    kind: str = "all",
    min_length: int = 1,
    max_length: int | None = None,
    max_results: int = MAX_RESULTS,
    roots: Mask | None = None,
    apart: Sets | None = None,
) -> Counted:
    """The frequent sets of a kind, coded in the order of their labels.

    `roots` is a mask over the baskets' codes. With it, only the sets whose highest code is in the
    mask are found, and the caller's coding is used as it is: the nearer to ranked, the faster.

    `apart` lists groups of items of which a set may hold only one. It needs ``kind="all"``.

    Raises TooManyResults before spelling out an answer that is past `max_results`.
    """
    if roots is None:
        baskets = baskets.ranked(min_count)
    wanted = baskets.item_counts >= min_count
    tasks = np.flatnonzero(wanted if roots is None else wanted & roots).astype(np.int32)
    max_length = len(wanted) if max_length is None else min(max_length, len(wanted))
    if not len(tasks) or min_length > max_length:
        nothing = Sets.none(baskets.labels[:0])
        return Counted(nothing, np.empty(0, np.int64), work={"scans": 1, "candidates": len(wanted)})

    layout = lay_out(baskets, min_count, uniform=kind != "all")
    if layout.common == layout.frequent:  # on dense data the last roots have the largest searches
        tasks = tasks[::-1].copy()
    clashes = clash_matrix(apart, baskets.labels[: layout.frequent])
    max_items = item_limit(max_results)
    goal = Goal(
        min_count,
        min_length,
        max_length,
        max_results,
        max_items,
        kind == "maximal",
        tasks,
        clashes,
    )
    found = cooperate(lambda control: _search(kind, layout, goal, control), len(tasks), "Mining")
    parts = [part for parts in found for part in parts]
    totals = np.sum([totals for _, totals in parts], axis=0)
    if totals[SETS] > max_results or totals[ITEMS] > max_items:
        raise TooManyResults(f"There are more than {max_results:,} itemsets.")
    sets, counts = _spell(kind, parts, goal, baskets, np.flatnonzero(wanted))
    return Counted(
        sets, counts, work={"scans": 1, "candidates": len(wanted) + int(totals[COUNTED])}
    )


def _search(kind: str, layout: Layout, goal: Goal, control: Int64s) -> list[_Part]:
    search = every.search if kind == "all" else condensed.search
    work = Workspace.for_layout(layout)
    parts: list[_Part] = []
    while True:
        status = search(layout, goal, work, control)
        if status == NEEDS_BRANCHES:
            work = work.with_more_branches()
            continue
        if status != NEEDS_RECORDS:
            return [*parts, (work.records[: work.totals[USED]], work.totals)]
        parts.append((work.records[: work.totals[USED]].copy(), work.totals))
        work = work.with_new_records()


def _spell(
    kind: str, parts: list[_Part], goal: Goal, baskets: Sets, frequent: Int64s
) -> tuple[Sets, Int64s]:
    labels = baskets.labels.take(arrays.to_arrow(frequent))
    order = label_order(labels)
    names = np.empty(frequent[-1] + 1, np.int32)
    names[frequent[order]] = np.arange(len(order))

    rows = arrays.offsets_of(np.array([totals[SETS] for _, totals in parts]))
    starts = arrays.offsets_of(np.array([totals[ITEMS] for _, totals in parts]))
    offsets, counts = arrays.empty(rows[-1] + 1, np.int64), arrays.empty(rows[-1], np.int64)
    codes = arrays.empty(starts[-1], np.int32)
    offsets[0] = 0

    def spell(i: int) -> None:
        records, totals = parts[i]
        ours = slice(rows[i], rows[i + 1])
        out = int(starts[i]), offsets[1:][ours], codes[starts[i] : starts[i + 1]], counts[ours]
        if kind == "all":
            side = (totals[LONGEST] // SPAN + 1) * SPAN
            scratch = np.empty(3 * (len(names) + 1), np.int32)
            every.spell(records, goal, names, *out, arrays.empty(side**2, np.int32), scratch)
        else:
            condensed.spell(records, names, *out)

    parallel(spell, range(len(parts)))
    return Sets(offsets, codes, labels.take(arrays.to_arrow(order))), counts
