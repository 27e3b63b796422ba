"""Comparing baskets through their frequent sets."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidemine.data import labels as naming
from tidemine.data.coding import Coded
from tidemine.data.set_index import SetIndex
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, Source
from tidemine.data.thresholds import Threshold
from tidemine.data.transactions import Transactions, ticks
from tidemine.evolving.changes.focus import Focus, p_value_of
from tidemine.evolving.changes.lots import by_lots
from tidemine.evolving.changes.pool import Pool
from tidemine.evolving.changes.result import Changes, changes_between
from tidemine.evolving.changes.significance import Side
from tidemine.patterns import engine
from tidemine.patterns.counting import count_in, count_sets, holders
from tidemine.patterns.finding import SetQuery, find_sets
from tidemine.patterns.remote import RemoteSource
from tidemine.patterns.tallies import LOTS
from tidemine.results.provenance import Provenance
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.messages import counted

_HOLDERS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Fitting:
    """How a side's model is made."""

    threshold: Threshold
    max_length: int | None
    max_results: int

    def fit(self, baskets: Sets | Source) -> Counted:
        count = self.threshold.of(len(baskets))
        if isinstance(baskets, Source):
            return find_sets(baskets, count, SetQuery(max_length=self.max_length), self.max_results)
        return engine.mine(baskets, count, max_length=self.max_length, max_results=self.max_results)

    def refine(self, a: Sets | Source, b: Sets | Source) -> tuple[Sets, Side, Side]:
        """The sets that are frequent on either side, with their exact counts on both."""
        found_a, found_b = self.fit(a), self.fit(b)
        sets = Sets.concat([found_a.sets, found_b.sets])
        ours, theirs = np.split(SetIndex(sets).first, [len(found_a.sets)])
        counts = np.full((2, len(sets)), -1)
        counts[0, ours], counts[1, theirs] = found_a.counts, found_b.counts
        once = counts.max(axis=0) >= 0
        sets, sides = sets.take(once), []
        for baskets, known in zip((a, b), counts.compress(once, axis=1), strict=True):
            count: Callable[..., Int64s] = count_in if isinstance(baskets, Source) else count_sets
            known[known < 0] = count(baskets, sets.take(known < 0))
            sides.append(Side(known, len(baskets), self.threshold.of(len(baskets))))
        return sets, sides[0], sides[1]


def compare_baskets(a: Transactions, b: Transactions, fitting: Fitting, focus: Focus) -> Changes:
    """Raises TooManyResults, without advice, if a side has too many frequent sets."""
    pool, baskets = _pooled(a, b)
    sets, in_a, in_b = fitting.refine(*map(baskets.take, pool.sides))
    in_a = replace(in_a, sizes=np.bincount(a.baskets.lengths))
    in_b = replace(in_b, sizes=np.bincount(b.baskets.lengths))
    inflation = _inflation(pool, baskets, sets, in_a.counts + in_b.counts)

    # A long basket that is drawn several times can make all its subsets frequent.
    limit = max(20 * len(sets), 100_000)
    refitting = replace(fitting, max_results=min(fitting.max_results, limit))

    def refit(rows_a: Int64s, rows_b: Int64s) -> float:
        try:
            return focus.deviation(
                *refitting.refine(baskets.take(rows_a), baskets.take(rows_b))[1:]
            )
        except TooManyResults:
            return math.inf

    by_chance = focus.resample(pool, refit)
    unit = "customer" if pool.has_customers else "basket"
    recorded, verdict = focus.verdict(focus.deviation(in_a, in_b), by_chance, unit)
    notes = [verdict]
    if lost := by_chance.count(math.inf):
        notes.append(
            f"{counted(lost, 'resample')} had too many itemsets and counted as larger, so the "
            "p-value may be too high. Raise the threshold, or set `max_length`."
        )
    provenance = _provenance(in_a, in_b, recorded, len(by_chance), notes)
    return changes_between(sets, in_a, in_b, provenance, fdr=focus.fdr, inflation=inflation)


def compare_counts(a: Source, b: Source, fitting: Fitting, focus: Focus) -> Changes:
    """For sources whose baskets cannot be loaded, and so are counted in lots."""
    sets, in_a, in_b = fitting.refine(a, b)
    in_a, in_b = replace(in_a, sizes=_sizes(a)), replace(in_b, sizes=_sizes(b))
    chance = by_lots(a, b, sets, in_a, in_b, focus)
    recorded, verdict = focus.verdict(focus.deviation(in_a, in_b), [], "basket")
    if focus.resamples:
        observed, *by_chance = chance.deviations.tolist()
        p_value = p_value_of(observed, by_chance)
        recorded |= {"p_value": p_value, "resampling": "permutation", "lots": LOTS}
        unit = "basket" if chance.inflation is None else "customer"
        verdict = (
            f"{verdict.rstrip('.')}: p = {p_value:.2g} from "
            f"{counted(focus.resamples, 'permutation')} of {LOTS} lots of {unit}s."
        )
    provenance = _provenance(in_a, in_b, recorded, focus.resamples, [verdict])
    return changes_between(sets, in_a, in_b, provenance, fdr=focus.fdr, inflation=chance.inflation)


def _sizes(source: Source) -> Int64s:
    """The number of baskets of each size."""
    if isinstance(source, RemoteSource) and not source.loadable:
        return source.basket_sizes()
    return np.bincount(source.coded().lengths)


def _provenance(
    a: Side, b: Side, recorded: dict[str, Any], resamples: int, notes: list[str]
) -> Provenance:
    options = recorded | {"min_count_a": a.min_count, "min_count_b": b.min_count}
    work = {"tested": len(a.counts), "resamples": resamples}
    return Provenance("focus", a.total + b.total, 0, options=options, work=work, notes=tuple(notes))


def _pooled(a: Transactions, b: Transactions) -> tuple[Pool, Sets]:
    """The pool and its baskets, in an order that owes nothing to that of the input."""
    baskets = Sets.concat([a.baskets, b.baskets])
    codes = naming.label_order(naming.as_text(baskets.labels))
    codes = codes[np.argsort(-baskets.item_counts[codes], kind="stable")]
    baskets = baskets.keep(codes)
    keys = [SetIndex(baskets).table.keys]
    customers = [
        None if side.customers is None else Coded(side.customers, side.customer_labels)
        for side in (a, b)
    ]
    if any(customers) and a.times is not None and b.times is not None:
        keys.append(np.concatenate([ticks(a.times), ticks(b.times)]))
    pool = Pool((len(a), len(b)), customers, keys)
    return pool, baskets.take(pool.order)


def _inflation(pool: Pool, baskets: Sets, sets: Sets, counts: Int64s) -> Floats | None:
    if not pool.has_customers or not len(sets):
        return None
    batches = np.cumsum(counts) // max(_HOLDERS_AT_ONCE, len(baskets.codes))
    cuts = [0, *np.flatnonzero(np.diff(batches)) + 1, len(sets)]
    parts = (sets.take(np.arange(*cut)) for cut in itertools.pairwise(cuts))
    return np.concatenate([pool.inflation(*holders(baskets, part)) for part in parts])
