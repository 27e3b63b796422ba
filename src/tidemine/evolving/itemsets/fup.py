"""FUP (Cheung, Han, Ng and Wong), and FUP2 (Cheung, Lee and Kao) for deletion.

Only the frequent sets are stored. Level by level, they are updated from the changed baskets. Any
other candidate was below the old threshold, so it is counted in the old blocks only if the change
alone could have closed the gap.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tidemine.data.set_index import SetIndex, distinct
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.evolving.itemsets.ledger import Ledger
from tidemine.evolving.itemsets.upkeep import Step, Upkeep, reaching
from tidemine.patterns.counting import count_sets
from tidemine.patterns.pairs import frequent_pairs
from tidemine.runtime.arrays import Int64s


@dataclass(frozen=True, eq=False)
class Fup(Upkeep):
    sets: Sets
    counts: Int64s

    @classmethod
    def start(cls, step: Step) -> Self:
        found = step.mine(step.min_count)
        return cls(found.sets.coded_as(step.after.labels), found.counts)

    def advance(self, step: Step) -> Self:
        ledger, least = step.after, step.min_count
        stored = SetIndex(ledger.own(self.sets))
        gap = least - (step.old_count - 1)

        def count(candidates: Sets) -> Int64s:
            rows = stored.find(candidates)
            inserted = count_sets(step.inserted, candidates)
            counts = inserted - count_sets(step.deleted, candidates)
            hopeful = (rows < 0) & (counts >= gap)
            counts[rows < 0] = 0
            counts[rows >= 0] += self.counts[rows[rows >= 0]]
            counts[hopeful] = inserted[hopeful] + step.count_kept(candidates.take(hopeful))
            return counts

        def pairs(items: Sets, limit: int) -> tuple[Sets, Int64s]:
            """Only the pairs that are stored, or common enough among the new baskets."""
            new = ledger.coded(step.added, least)
            rising, _ = frequent_pairs(lambda: [new], len(new), ledger.labels, gap, 2**62)
            known = stored.sets.take(stored.sets.lengths == 2)
            candidates, _ = distinct(Sets.concat([known, rising]))
            return candidates, count(candidates)

        found = step.level_wise(count, pairs if gap > 0 else None)
        return type(self)(found.sets, found.counts.astype(np.int64))

    def frequent(self, ledger: Ledger, min_count: int) -> Counted:
        return reaching(self.sets, self.counts, ledger, min_count)
