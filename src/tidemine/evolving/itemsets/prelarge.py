"""Pre-large itemsets (Hong, Wang and Tao): keep the sets above a lower threshold as well.

Any other set was below that floor at the last rescan, and has gained at most one for each basket
inserted since. Until the two add up to the threshold, no old block is read. Deletion counts too, by
lowering the threshold. This is the published safety bound, in whole counts.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tidemine.data.set_index import distinct
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.evolving.itemsets.ledger import Ledger
from tidemine.evolving.itemsets.upkeep import Step, Upkeep, reaching
from tidemine.runtime.arrays import Int64s


@dataclass(frozen=True, eq=False)
class PreLarge(Upkeep):
    sets: Sets
    counts: Int64s
    ceiling: int
    """The highest count that a set which is not stored can have."""

    @classmethod
    def start(cls, step: Step) -> Self:
        arrived = sum(len(entry.block) for entry in step.added or step.removed)
        floor, found = step.goal.rescan(step.after.total, arrived, step.mine)
        return cls(found.sets.coded_as(step.after.labels), found.counts, floor - 1)

    def advance(self, step: Step) -> Self:
        ceiling = self.ceiling + _new_baskets(step)
        if ceiling >= step.min_count:
            return self.start(step)
        sets = step.after.own(self.sets)
        counts = self.counts + step.difference(sets)
        step.goal.check_size(int(np.count_nonzero(counts >= step.min_count)))
        return type(self)(sets, counts, ceiling)

    def frequent(self, ledger: Ledger, min_count: int) -> Counted:
        return reaching(self.sets, self.counts, ledger, min_count)


def _new_baskets(step: Step) -> int:
    """The baskets inserted or modified. One that a corrected block repeats is neither."""
    if not step.removed or not step.added:
        return sum(len(entry.block) for entry in step.added)
    kinds, rows = distinct(Sets.concat([step.inserted, step.deleted]))
    cut = len(step.inserted)
    gained, lost = (np.bincount(side, minlength=len(kinds)) for side in (rows[:cut], rows[cut:]))
    return int(np.maximum(gained - lost, 0).sum())
