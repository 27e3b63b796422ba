"""From itemsets to the rules that a query asks for, getting hold of any counts that they need."""

from dataclasses import replace

import numpy as np

from tidemine.data.set_index import distinct
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, Source
from tidemine.data.thresholds import item_limit, reaches
from tidemine.patterns import engine, lattice
from tidemine.patterns.finding import SetQuery, find_sets
from tidemine.patterns.rules import evidence, improvement, measures
from tidemine.patterns.rules.query import RuleQuery
from tidemine.patterns.rules.splitting import RIGHT, split
from tidemine.patterns.rules.table import Family, RuleTable
from tidemine.runtime.arrays import Array, Int64s, Mask
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.messages import counted


def mine_rules(
    source: Source, min_count: int, sets: SetQuery, query: RuleQuery, limit: int
) -> tuple[RuleTable, Counted]:
    """The rules of a source, and the itemsets that were mined for them."""
    wanted = query.narrow(sets)
    shorter_too = replace(wanted, min_length=1)
    complete = shorter_too.is_downward_closed
    mined = find_sets(source, min_count, shorter_too if complete else wanted, limit)
    family = Family(mined.sets, mined.counts, len(source), source, complete)
    rows = np.flatnonzero(mined.sets.lengths >= max(2, sets.min_length))
    return derive(family, rows, query, limit), mined


def derive(family: Family, rows: Int64s, query: RuleQuery, limit: int) -> RuleTable:
    """The rules that split some rows of a family."""
    sides, sifted = query.sides(family.sets.labels), False
    if query.min_customers is not None and not query.is_corrected:
        sifted, rows = True, rows[_bought_widely(family, rows, query.min_customers)]
    if not family.complete:
        movable = sides & RIGHT > 0
        most = min(query.max_consequent or len(sides), int(movable.sum()))
        family = family.extended(_sides_of(family.sets.take(rows), movable, most, limit))
    table = split(family, rows, query.min_confidence, query.max_consequent, sides, limit)
    if sifted:  # the sets that were dropped have been tested too, but their splits not counted
        table = replace(table, tested=0)
    elif query.min_customers is not None:
        table = table.take(_bought_widely(family, table.whole, query.min_customers))
    if query.min_lift is not None:
        n, a, c, k = table.counts()
        table = table.take(reaches(k * n, a * c, query.min_lift))
    for test in query.tests:
        table = table.take(test(table))
    if query.min_improvement is not None:
        table = table.take(improvement.improves(table, query.min_improvement))
    if query.max_p is not None:
        table = table.take(measures.adjusted_p(table) <= float(query.max_p))
    return table


def none_passes(tested: int, min_count: int) -> str:
    """The hint for an answer that the measures have emptied."""
    return (
        f"None of the {counted(tested, 'rule')} at count {min_count:,} passes. "
        "Lower `min_confidence`, relax the other conditions, or lower the threshold."
    )


def _bought_widely(family: Family, ids: Array, least: int) -> Mask:
    return evidence.customers(family, ids, "min_customers") >= least


def _sides_of(sets: Sets, movable: Mask, most: int, limit: int) -> Sets:
    """Both sides of every split that moves up to `most` movable items to the right, each once."""
    if movable.all() and most >= sets.lengths.max(initial=0) - 1:
        return engine.mine(sets, 1, max_results=limit).sets
    rights = engine.mine(sets.keep(np.flatnonzero(movable)), 1, max_length=most, max_results=limit)
    parts, lefts = [rights.sets.coded_as(sets.labels)], sets
    for _ in range(most):
        lefts = _shortened(lefts.take(lefts.lengths > 1), movable, limit)
        if not len(lefts):
            break
        parts.append(lefts)
        _check_sides(sum(map(len, parts)), sum(len(part.codes) for part in parts), limit)
    return distinct(Sets.concat(parts))[0]


def _shortened(sets: Sets, movable: Mask, limit: int) -> Sets:
    """The distinct sets with one movable item less, refused before they outgrow the limit."""
    _check_sides(0, int(np.max(sets.lengths * sets.number_of(movable), initial=0)), limit)
    parts = [Sets.none(sets.labels)]
    for rows in lattice.stretches(sets):
        parts.append(distinct(lattice.one_less(sets.take(rows), movable)[0])[0])
        if sum(map(len, parts[1:])) > len(parts[0]) // 2:
            parts = [distinct(Sets.concat(parts))[0] if len(parts[0]) else parts[-1]]
            _check_sides(len(parts[0]), len(parts[0].codes), limit)
    return distinct(Sets.concat(parts))[0] if len(parts) > 1 else parts[0]


def _check_sides(sides: int, items: int, limit: int) -> None:
    if sides > limit or items > item_limit(limit):
        raise TooManyResults(f"The sides of the rules pass the limit of {limit:,}.")
