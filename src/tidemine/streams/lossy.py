"""`LossyItemsets`: frequent itemsets in one pass, by Manku and Motwani's lossy counting."""

from typing import Any, Self

import numpy as np

from tidemine.data import thresholds
from tidemine.data.blocks import Block, as_block
from tidemine.data.set_index import SetIndex, distinct
from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.data.thresholds import Share
from tidemine.patterns import engine
from tidemine.patterns.counting import count_sets
from tidemine.patterns.itemsets import Itemsets
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.streams.summary import Summary
from tidemine.streams.values import NO_VALUES

_BUCKETS = 32
"""A batch holds at least this many times 1 / error baskets. In a smaller one, a set that came only
a few times would have to be admitted, and so would all its subsets."""


class LossyItemsets(Summary):
    """The frequent itemsets of a stream of baskets, which are not kept. None is ever missed.

    Args:
        min_support: The share of the baskets that makes a set frequent.
        error: How far too low a count may be, as a share of the baskets. By default a tenth of
            `min_support`. Every set with about this support is held, so a lower one costs memory.
        max_length: The most items in a set.
        max_results: The most sets to hold.
    """

    reads = "baskets"
    _stored = ("sets", "counts", "unseen", "lost", "waiting")
    _noun = "basket"

    def __init__(
        self,
        min_support: Share = 0.01,
        error: Share | None = None,
        *,
        max_length: int | None = None,
        max_results: int = MAX_RESULTS,
    ) -> None:
        super().__init__()
        support = thresholds.support(min_support)
        allowed = support / 10 if error is None else thresholds.exact("error", error)
        if not 0 < allowed < support:
            raise TidemineError(f"`error` must be above 0 and below `min_support`; got {error}.")
        self.min_support, self.error = float(support), float(allowed)
        self.max_length = None if max_length is None else thresholds.whole("max_length", max_length)
        self.max_results = thresholds.whole("max_results", max_results)
        self._sets = self._waiting = Sets.none(NO_VALUES)
        self._counts = self._unseen = np.empty(0, np.int64)
        """Of each set: its count since it was admitted, and the most it can have had before."""
        self._lost = 0
        """The most that a set which is not held can have had, before the waiting baskets."""

    @property
    def guarantee(self) -> str:
        if not self._lost:
            return "The counts are exact."
        return f"No frequent set is missed, and counts are at most {self._lost:,} too low."

    def update(self, block: Any) -> None:
        """Take in baskets: anything that ``tm.transactions`` reads, or any source."""
        draft = self.copy()
        if isinstance(block, Source):
            source = block.pinned()
            try:
                for baskets in source.batches():
                    draft._take(baskets)
            finally:
                source.release()
        else:
            draft._take(as_block(block, self.reads).baskets())
        self._become(draft)

    def result(self, min_support: Share | None = None) -> Itemsets:
        """Every set that may reach `min_support`, with the count that it is known to have."""
        support = thresholds.support(self.min_support if min_support is None else min_support)
        if support <= thresholds.exact("error", self.error):
            raise TidemineError(
                f"`min_support` must be above the `error`, which is {self.error:g}."
            )
        least = thresholds.min_count(support, self.count)
        sets, counts, _ = self._reaching(least)
        return Itemsets(sets, counts, self._provenance("lossy", self.count, least), complete=True)

    def _update(self, block: Block) -> None:
        self.update(block)

    def _take(self, baskets: Sets) -> None:
        self.count += len(baskets)
        self._queue(baskets)

    def _queue(self, baskets: Sets) -> None:
        if len(baskets):
            self._waiting = Sets.concat([self._waiting, baskets]) if len(self._waiting) else baskets
        if len(self._waiting) * self.error >= _BUCKETS:
            lost = int(thresholds.exact("error", self.error) * self.count)
            self._sets, self._counts, self._unseen = self._reaching(lost + 1)
            self._lost, self._waiting = lost, Sets.none(NO_VALUES)

    def _reaching(self, least: int) -> tuple[Sets, Int64s, Int64s]:
        """The sets that may have come `least` times, the waiting baskets included."""
        sets, counts, unseen = self._sets, self._counts, self._unseen
        if len(self._waiting):
            try:
                found = engine.mine(
                    self._waiting,
                    least - self._lost,
                    max_length=self.max_length,
                    max_results=self.max_results,
                )
            except TooManyResults:
                raise self._too_many() from None
            rows = SetIndex(found.sets).find(sets)
            gained = np.append(found.counts, 0)[rows]
            # A set that was not found gained too little to be admitted, but may still stay.
            unsure = np.flatnonzero(rows < 0)
            gained[unsure] = count_sets(self._waiting, sets.take(unsure))
            new = found.take(np.bincount(rows[rows >= 0], minlength=len(found.counts)) == 0)
            sets, counts = Sets.concat([sets, new.sets]), np.append(counts + gained, new.counts)
            unseen = np.append(unseen, np.full(len(new.counts), self._lost))
        kept = np.flatnonzero(counts + unseen >= least)
        if len(kept) > self.max_results:
            raise self._too_many()
        sets = sets.take(kept)
        return sets.keep(np.flatnonzero(sets.item_counts)), counts[kept], unseen[kept]

    def _too_many(self) -> TooManyResults:
        return TooManyResults(
            f"There are more than {self.max_results:,} itemsets to hold. Raise `error` and "
            "`min_support`, set `max_length`, or raise `max_results`."
        )

    def _merge(self, other: Self) -> None:
        """A side that does not hold a set may have seen it as often as that side has lost."""
        sets, rows = distinct(Sets.concat([self._sets, other._sets]))
        lost = self._lost + other._lost
        counts, unseen = np.zeros(len(sets), np.int64), np.full(len(sets), lost)
        np.add.at(counts, rows, np.append(self._counts, other._counts))
        np.add.at(unseen, rows, np.append(self._unseen - self._lost, other._unseen - other._lost))
        self._sets, self._counts, self._unseen, self._lost = sets, counts, unseen, lost
        self._queue(other._waiting)
