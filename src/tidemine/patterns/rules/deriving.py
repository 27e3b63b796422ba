"""From itemsets to the rules that a query asks for, getting hold of any counts that they need."""

from dataclasses import replace

import numpy as np

from tidemine.data.set_index import distinct
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, Source
from tidemine.patterns import engine, lattice
from tidemine.patterns.finding import SetQuery, find_sets
from tidemine.patterns.rules import evidence, improvement, measures
from tidemine.patterns.rules.query import RuleQuery
from tidemine.patterns.rules.splitting import RIGHT, split
from tidemine.patterns.rules.table import Family, RuleTable
from tidemine.runtime.arrays import Int64s, Mask
from tidemine.runtime.errors import TooManyResults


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
    sides = query.sides(family.sets.labels)
    if query.min_customers is not None:
        rows = rows[evidence.customers(family, rows, "min_customers") >= query.min_customers]
    if not family.complete:
        movable = sides & RIGHT > 0
        most = min(query.max_consequent or len(sides), int(movable.sum()))
        family = family.extended(_sides_of(family.sets.take(rows), movable, most, limit))
    table = split(family, rows, query.min_confidence, query.max_consequent, sides, limit)
    for test in query.tests:
        table = table.take(test(table))
    if query.min_improvement is not None:
        table = table.take(improvement.improves(table, query.min_improvement))
    if query.max_p is not None:
        table = table.take(measures.adjusted_p(table) <= float(query.max_p))
    return table


def _sides_of(sets: Sets, movable: Mask, most: int, limit: int) -> Sets:
    """Both sides of every split that moves up to `most` movable items to the right, each once."""
    if movable.all() and most >= sets.lengths.max(initial=0) - 1:
        return engine.mine(sets, 1, max_results=limit).sets
    rights = engine.mine(sets.keep(np.flatnonzero(movable)), 1, max_length=most, max_results=limit)
    parts, lefts = [rights.sets.coded_as(sets.labels)], sets
    for _ in range(most):
        lefts = distinct(lattice.one_less(lefts.take(lefts.lengths > 1), movable)[0])[0]
        if not len(lefts):
            break
        parts.append(lefts)
        if sum(map(len, parts)) > limit:
            raise TooManyResults(f"The rules have more than {limit:,} sides.")
    return distinct(Sets.concat(parts))[0]
