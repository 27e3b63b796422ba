"""BORDERS (Feldman, Aumann, Amir and Mannila; Thomas et al.): keep the negative border too.

The changed baskets then update every stored count. Old blocks are read only when a set of the
border turns frequent, which makes new candidates.

Every pair of frequent items is frequent or on the border. Only those that occur are stored, so
memory follows the data and not the square of the items.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tidemine.data.set_index import SetIndex
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.evolving.itemsets.ledger import Ledger
from tidemine.evolving.itemsets.upkeep import Step, Upkeep, reaching
from tidemine.patterns.candidates import negative_border, singles
from tidemine.patterns.counting import count_sets
from tidemine.patterns.pairs import frequent_pairs
from tidemine.runtime.arrays import Int64s, Mask
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.limits import MAX_RESULTS

_PIECE = 1 << 22
"""About the most pairs of new items that are listed at one time."""


@dataclass(frozen=True, eq=False)
class Borders(Upkeep):
    pairs: Int64s
    """``higher code << 32 | lower code``, ascending."""
    pair_counts: Int64s
    longer: Sets
    """The sets of three items or more that are frequent or on the border."""
    longer_counts: Int64s

    @classmethod
    def start(cls, step: Step) -> Self:
        ledger, least = step.after, step.min_count
        family = step.mine(least).sets.coded_as(ledger.labels)
        longer = _Longer(step)
        longer.add(family.take(family.lengths > 2))
        for piece in negative_border(family, min_length=3, max_length=step.goal.max_length):
            longer.add(piece)
        baskets, sets = ledger.coded(ledger.entries, least), Sets.concat(longer.parts)
        return cls(*_pairs_in(baskets, step), sets, count_sets(baskets, sets))

    def advance(self, step: Step) -> Self:
        ledger, least = step.after, step.min_count
        pairs, pair_counts = self._pairs_after(step)
        stored = SetIndex(ledger.own(self.longer))
        updated = self.longer_counts + step.difference(stored.sets)
        longer, longer_counts = _Longer(step), [np.empty(0, np.int64)]

        def count(candidates: Sets) -> Int64s:
            longer.add(candidates)
            rows = stored.find(candidates)
            counts, new = np.zeros(len(rows), np.int64), candidates.take(rows < 0)
            counts[rows >= 0] = updated[rows[rows >= 0]]
            counts[rows < 0] = count_sets(step.inserted, new) + self._count_kept(step, new)
            longer_counts.append(counts)
            return counts

        frequent = pair_counts >= least
        second = Sets.from_pair_keys(pairs[frequent], ledger.labels), pair_counts[frequent]
        step.level_wise(count, lambda *_: second)
        return replace(
            self,
            pairs=pairs,
            pair_counts=pair_counts,
            longer=Sets.concat(longer.parts),
            longer_counts=np.concatenate(longer_counts),
        )

    def frequent(self, ledger: Ledger, min_count: int) -> Counted:
        pairs, longer = self.pair_counts >= min_count, self.longer_counts >= min_count
        sets = [
            Sets.from_pair_keys(self.pairs[pairs], ledger.labels),
            ledger.own(self.longer).take(longer),
        ]
        counts = np.concatenate(
            [ledger.counts, self.pair_counts[pairs], self.longer_counts[longer]]
        )
        return reaching(Sets.concat([singles(ledger.labels), *sets]), counts, ledger, min_count)

    def _count_kept(self, step: Step, sets: Sets) -> Int64s:
        return step.count_kept(sets)

    def _pairs_after(self, step: Step) -> tuple[Int64s, Int64s]:
        """The pairs of frequent items that occur after the change, and their counts."""
        ledger = step.after
        now, before = ledger.counts >= step.min_count, np.zeros(len(ledger.counts), np.bool_)
        before[: len(step.before.counts)] = step.before.counts >= step.old_count
        keys, counts = self.pairs, self.pair_counts.copy()
        if step.removed:
            gone, fewer = _pairs_in(ledger.coded(step.removed, step.min_count), step)
            known = _within(gone, before)
            counts[np.searchsorted(keys, gone[known])] -= fewer[known]
        if step.removed or np.any(before & ~now):
            stay = _within(keys, now) & (counts > 0)
            keys, counts = keys[stay], counts[stay]
        keys, counts = _merged(
            keys, counts, *_pairs_in(ledger.coded(step.added, step.min_count), step)
        )
        promoted, partners = np.flatnonzero(now & ~before), np.flatnonzero(now)
        if not len(promoted) or not step.kept or step.goal.max_length == 1:
            return keys, counts
        for some in np.array_split(promoted, len(promoted) * len(partners) // _PIECE + 1):
            item, partner = np.broadcast_arrays(some[:, None], partners)
            once = before[partner] | (partner < item)
            new = np.sort((np.maximum(item, partner) << 32 | np.minimum(item, partner))[once])
            found = self._count_kept(step, Sets.from_pair_keys(new, ledger.labels))
            keys, counts = _merged(keys, counts, new[found > 0], found[found > 0])
        return keys, counts


class _Longer:
    """Collects the longer sets, and stops before a border that would exhaust memory."""

    def __init__(self, step: Step) -> None:
        self.parts = [Sets.none(step.after.labels)]
        self.room = 2 * max(step.goal.max_results, MAX_RESULTS)

    def add(self, sets: Sets) -> None:
        self.parts.append(sets)
        self.room -= len(sets)
        if self.room < 0:
            raise TooManyResults("The negative border is too large to store.")


def _pairs_in(baskets: Sets, step: Step) -> tuple[Int64s, Int64s]:
    if step.goal.max_length == 1 or not len(baskets):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    pairs, counts = frequent_pairs(lambda: [baskets], len(baskets), baskets.labels, 1, 2**62)
    return pairs.codes[1::2].astype(np.int64) << 32 | pairs.codes[::2], counts


def _within(keys: Int64s, items: Mask) -> Mask:
    return items[keys >> 32] & items[keys & 0xFFFFFFFF]


def _merged(keys: Int64s, counts: Int64s, more: Int64s, added: Int64s) -> tuple[Int64s, Int64s]:
    """Add the counts of further ascending keys. `counts` is written to."""
    at = np.searchsorted(keys, more)
    known = at < len(keys)
    known[known] = keys[at[known]] == more[known]
    counts[at[known]] += added[known]
    return np.insert(keys, at[~known], more[~known]), np.insert(counts, at[~known], added[~known])
