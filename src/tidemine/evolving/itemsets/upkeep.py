"""What the methods share: one change to the data, and what a method must do with it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.evolving.goal import Goal
from tidemine.evolving.itemsets.ledger import Entry, Ledger
from tidemine.patterns import engine
from tidemine.patterns.candidates import level_wise
from tidemine.patterns.counting import count_sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int64s


@dataclass(frozen=True, eq=False)
class Step:
    """One change to the data. Methods read old blocks through it, so that it counts their work."""

    goal: Goal
    before: Ledger
    after: Ledger
    added: Sequence[Entry]
    removed: Sequence[Entry]
    work: Counter[str] = field(
        default_factory=lambda: Counter(scans=0, blocks_read=0, candidates=0)
    )

    @property
    def old_count(self) -> int:
        """The minimum count before the change."""
        return self.goal.threshold.of(self.before.total)

    @property
    def min_count(self) -> int:
        return self.goal.threshold.of(self.after.total)

    @property
    def kept(self) -> Sequence[Entry]:
        """The old blocks that stay."""
        return self.after.entries[: len(self.after.entries) - len(self.added)]

    @cached_property
    def inserted(self) -> Sets:
        return self.after.coded(self.added)

    @cached_property
    def deleted(self) -> Sets:
        return self.after.coded(self.removed)

    def difference(self, sets: Sets) -> Int64s:
        """What the change adds to the count of each set."""
        return count_sets(self.inserted, sets) - count_sets(self.deleted, sets)

    def count_kept(self, sets: Sets) -> Int64s:
        """The counts of sets of frequent items in the old blocks that stay, by one scan."""
        if not len(sets) or not self.kept:
            return np.zeros(len(sets), np.int64)
        self.note_scan(len(sets))
        return count_sets(self._unchanged, sets)

    @cached_property
    def _unchanged(self) -> Sets:
        return self.after.coded(self.kept, self.min_count)

    def note_scan(self, candidates: int = 0) -> None:
        """Record a pass over the old blocks."""
        if self.kept:
            self.work.update(scans=1, candidates=candidates)
            self.work["blocks_read"] = len(self.kept)

    def level_wise(
        self,
        count: Callable[[Sets], Int64s],
        pairs: Callable[[Sets, int], tuple[Sets, Int64s]] | None,
    ) -> Counted:
        """The frequent sets after the change, from a method's way of counting candidates."""
        return level_wise(
            self.after.labels,
            count,
            self.min_count,
            max_length=self.goal.max_length,
            max_results=self.goal.max_results,
            item_counts=self.after.counts,
            pairs=pairs,
        )

    def ranked(self, min_count: int) -> Sets:
        """All the baskets as the engine reads them. This is a scan."""
        ledger = self.after
        self.note_scan()
        if len(ledger.entries) == 1:
            return ledger.entries[0].block.baskets()
        codes = ledger.ranking(min_count)
        labels = ledger.labels.take(arrays.to_arrow(codes))
        baskets = ledger.gather(ledger.entries, ledger.names(codes), labels)
        return baskets.with_item_counts(ledger.counts[codes])

    def mine(self, min_count: int) -> Counted:
        """Every set that reaches `min_count`, found afresh."""
        goal, baskets = self.goal, self.ranked(min_count)
        found = engine.mine(
            baskets, min_count, max_length=goal.max_length, max_results=goal.max_results
        )
        if self.kept:
            self.work["candidates"] += found.work["candidates"]
        return found


@dataclass(frozen=True, eq=False)
class Upkeep(ABC):
    """What a method has learned. It never changes, and its fields are its stored state."""

    @classmethod
    @abstractmethod
    def start(cls, step: Step) -> Self:
        """From the data after `step`, knowing nothing."""

    @abstractmethod
    def advance(self, step: Step) -> Self:
        """From what is known of the data before `step`."""

    @abstractmethod
    def frequent(self, ledger: Ledger, min_count: int) -> Counted:
        """The sets that reach `min_count`, which is at least the model's own."""

    def state(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self) if part.compare}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


def reaching(sets: Sets, counts: Int64s, ledger: Ledger, min_count: int) -> Counted:
    """Those of some sets under the ledger's codes that reach `min_count`, coded as an answer is."""
    found = Counted(ledger.own(sets), counts).take(counts >= min_count)
    return Counted(found.sets.keep(ledger.alphabet(min_count)), found.counts)
