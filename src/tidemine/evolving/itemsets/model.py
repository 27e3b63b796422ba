"""`ItemsetModel`: the frequent itemsets of some blocks, kept exact as blocks come and go."""

import functools
from collections.abc import Sequence

import numpy as np

from tidemine.data.blocks import Block
from tidemine.data.model import State
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.data.thresholds import Share
from tidemine.evolving.changes import Changes
from tidemine.evolving.digest import Digest, Snapshot
from tidemine.evolving.goal import Goal
from tidemine.evolving.itemsets.borders import Borders
from tidemine.evolving.itemsets.ceilings import Ceilings
from tidemine.evolving.itemsets.ecut import Ecut, EcutPlus
from tidemine.evolving.itemsets.fup import Fup
from tidemine.evolving.itemsets.ledger import Entry, Ledger
from tidemine.evolving.itemsets.prelarge import PreLarge
from tidemine.evolving.itemsets.upkeep import Step, Upkeep
from tidemine.evolving.pattern_model import PatternModel
from tidemine.patterns.itemsets import Itemsets
from tidemine.runtime.errors import TidemineError, TooManyResults, check_choice
from tidemine.runtime.limits import MAX_RESULTS

METHODS: dict[str, type[Upkeep]] = {
    "auto": Ceilings,
    "fup": Fup,
    "borders": Borders,
    "ecut": Ecut,
    "ecut+": EcutPlus,
    "prelarge": PreLarge,
}

_IDLE_ITEMS = 10_000
"""Once more items than this are in no basket, and they are the majority, the model starts over."""


class ItemsetModel(PatternModel):
    """The frequent itemsets of the blocks added so far, with their exact counts.

    Args:
        min_support: The least share of the baskets, such as ``0.01`` or ``"1%"``.
        min_count: The least number of baskets.
        method: ``"auto"``, ``"fup"``, ``"borders"``, ``"ecut"``, ``"ecut+"`` or ``"prelarge"``. It
            changes the cost, never the answer.
        max_length: The most items in a set.
        lower_support: For ``"prelarge"``, the support down to which sets are kept.
        block_size: For ``"prelarge"``, the baskets to absorb between rescans, from which the lower
            support is derived. By default, as many as in the last block.
        max_results: The most frequent sets that the model may hold.
    """

    reads = "baskets"
    noun = "itemset"
    unit = "basket"

    def __init__(
        self,
        min_support: Share | None = None,
        *,
        min_count: int | None = None,
        method: str = "auto",
        max_length: int | None = None,
        lower_support: Share | None = None,
        block_size: int | None = None,
        max_results: int = MAX_RESULTS,
    ) -> None:
        check_choice("method", method, METHODS)
        if method != "prelarge" and (lower_support is not None or block_size is not None):
            raise TidemineError('`lower_support` and `block_size` are for `method="prelarge"`.')
        super().__init__(
            Goal.parse(min_support, min_count, max_length, max_results, lower_support, block_size)
        )
        self.min_support, self.min_count, self.method = min_support, min_count, method
        self.max_length, self.max_results = max_length, max_results
        self.lower_support, self.block_size = lower_support, block_size
        self._ledger = Ledger.empty()
        self._upkeep: Upkeep | None = None
        self._digest = Digest()

    @property
    def blocks(self) -> list[Block]:
        return self._ledger.blocks

    @property
    def _total(self) -> int:
        return self._ledger.total

    @property
    def _is_known(self) -> bool:
        return self._upkeep is not None

    def result(self, min_support: Share | None = None, *, min_count: int | None = None) -> Itemsets:
        """The frequent sets, at the model's threshold or a higher one. Their rules need no scan.

        The provenance gives the work and the time of the last change.
        """
        asked = self._asked(min_support, min_count)
        found = _frequent(self._upkeep, self._ledger, asked.of(self._total))
        notes = [] if len(found.sets) else ["No item reaches the threshold."]
        provenance = self._provenance(asked, notes, kind="all", min_length=1)
        return Itemsets(found.sets, found.counts, provenance, complete=True)

    def digest(self) -> Changes:
        """The sets that the last change moved across the threshold, if by more than chance."""
        return self._digest.changes

    def snapshot(self) -> Snapshot | None:
        """The model as it is now, for a digest; None if it has no sets to give."""
        if self._upkeep is None:
            return None
        least = self._goal.threshold.of(self._total)
        sets = functools.partial(_frequent, self._upkeep, self._ledger, least)
        return Snapshot(sets, self._total, least, self.blocks)

    def _advance(self, added: Sequence[Block], removed: Sequence[int]) -> None:
        before, known, was = self._ledger, self._upkeep, self.snapshot()
        gone = [before.entries[at] for at in removed]
        after = before.changed(added, gone)
        idle = int(np.count_nonzero(after.counts == 0)) if gone else 0
        if idle > max(_IDLE_ITEMS, len(after.counts) - idle) or (gone and not after.total):
            after, known = Ledger.empty().changed(after.blocks, ()), None
        new = after.entries[len(after.entries) - len(added) :]
        step = Step(self._goal, before, after, new, gone)
        self._ledger, self._upkeep = after, None
        if after.total:
            try:
                self._upkeep = known.advance(step) if known else METHODS[self.method].start(step)
            except TooManyResults:
                self._upkeep = None
        self._work, self._digest = step.work, Digest(was, self.snapshot())

    def _state(self) -> State:
        ledger = self._ledger
        return {
            "blocks": self.blocks,
            "labels": ledger.labels,
            "counts": ledger.counts,
            "total": ledger.total,
            "upkeep": self._upkeep and self._upkeep.state(),
            "work": self._work,
            "digest": self._digest.state(),
        }

    def _restore(self, state: State, version: int) -> None:
        entries = tuple(map(Entry, state["blocks"]))
        self._ledger = Ledger(entries, state["labels"], state["counts"], state["total"])
        self._upkeep = state["upkeep"] and METHODS[self.method].restored(state["upkeep"])
        self._work, self._digest = state["work"], Digest.restored(state["digest"])


def _frequent(upkeep: Upkeep | None, ledger: Ledger, min_count: int) -> Counted:
    if upkeep is None:
        return Counted(Sets.none(ledger.labels[:0]), np.empty(0, np.int64))
    return upkeep.frequent(ledger, min_count)
