"""Pre-large upkeep of sequential patterns (Wang, Hong and Tseng).

Patterns are kept down to a floor below the threshold. A block changes the histories of just the
customers in it, so their histories before and after give the change in every count. Any other
pattern gains at most one for each of them. Until that could lift it to the threshold, nobody
else's history is looked at.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data.blocks import Block
from tidemine.data.columns import pick
from tidemine.data.model import State
from tidemine.data.thresholds import Share
from tidemine.evolving.changes import Changes, Side
from tidemine.evolving.digest import Digest
from tidemine.evolving.goal import Goal
from tidemine.evolving.pattern_model import PatternModel
from tidemine.evolving.sequence_digest import SequenceSnapshot
from tidemine.patterns.sequences.counting import count
from tidemine.patterns.sequences.engine import Constraints, Found, mine
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.patterns import Patterns
from tidemine.patterns.sequences.reading import from_transactions
from tidemine.patterns.sequences.result import Sequences
from tidemine.patterns.sequences.timing import Gap, Timing
from tidemine.runtime.arrays import Int32s, Int64s, Mask
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.runtime.messages import log


@dataclass(frozen=True, eq=False)
class _Entry:
    """A block, and the model's code for each of its customers."""

    block: Block
    customers: Int32s

    @cached_property
    def histories(self) -> Histories:
        return from_transactions(self.block.transactions())[0]


@dataclass(frozen=True, eq=False)
class _Kept:
    patterns: Patterns
    counts: Int64s
    ceiling: int
    """The highest count that any other pattern can have."""


def _counts(patterns: Patterns, entries: Sequence[_Entry], touched: Mask, timing: Timing) -> Int64s:
    """The counts among the `touched` customers, from the blocks that hold any of them."""
    masks = [(entry, touched[entry.customers]) for entry in entries if len(patterns)]
    parts = [entry.histories.take(mask) for entry, mask in masks if mask.any()]
    if not parts:
        return np.zeros(len(patterns), np.int64)
    return count(Histories.merge(parts), patterns, timing)


class SequenceModel(PatternModel):
    """The sequential patterns of the blocks added so far, for new and returning customers alike.

    Args:
        min_support: The least share of the customers, such as ``0.02`` or ``"2%"``.
        min_count: The least number of customers.
        max_length: The most items in a pattern.
        min_gap: As in ``tm.sequences``; so are `max_gap` and `window`.
        lower_support: The support down to which patterns are kept.
        block_size: The customers to absorb between rescans, from which the lower support is
            derived. By default, as many as in the last block.
        max_results: The most frequent patterns that the model may hold.
    """

    reads = "transactions"
    noun = "sequence"
    unit = "customer"
    method = "prelarge"
    state_version = 2

    def __init__(
        self,
        min_support: Share | None = None,
        *,
        min_count: int | None = None,
        max_length: int | None = None,
        min_gap: Gap | None = None,
        max_gap: Gap | None = None,
        window: Gap | None = None,
        lower_support: Share | None = None,
        block_size: int | None = None,
        max_results: int = MAX_RESULTS,
    ) -> None:
        super().__init__(
            Goal.parse(min_support, min_count, max_length, max_results, lower_support, block_size)
        )
        self._timing = Timing.parse(min_gap, max_gap, window)
        self.min_support, self.min_count = min_support, min_count
        self.max_length, self.max_results = max_length, max_results
        self.lower_support, self.block_size = lower_support, block_size
        self.min_gap, self.max_gap, self.window = (
            str(span) if isinstance(given, timedelta | np.timedelta64) else given
            for given, span in zip(
                (min_gap, max_gap, window), vars(self._timing).values(), strict=True
            )
        )
        self._entries: Sequence[_Entry] = ()
        self._customers: pa.Array = naming.text_array([])
        self._visits: Int64s = np.zeros(0, np.int64)
        """The number of blocks that each customer is in."""
        self._kept: _Kept | None = None
        self._digest = Digest()

    @property
    def blocks(self) -> list[Block]:
        return [entry.block for entry in self._entries]

    @property
    def _total(self) -> int:
        return int(np.count_nonzero(self._visits))

    @property
    def _is_known(self) -> bool:
        return self._kept is not None

    def result(
        self, min_support: Share | None = None, *, min_count: int | None = None
    ) -> Sequences:
        """The frequent patterns, at the model's threshold or a higher one."""
        asked = self._asked(min_support, min_count)
        kept = self._kept or _Kept(Patterns.from_lists([]), np.empty(0, np.int64), 0)
        passing = kept.counts >= asked.of(self._total)
        notes = [] if passing.any() else ["No item reaches the threshold."]
        provenance = self._provenance(asked, notes, **self._timing.options)
        return Sequences(
            kept.patterns.take(passing), kept.counts[passing], provenance, timing=self._timing
        )

    def digest(self) -> Changes:
        """The patterns that the last change moved across the threshold, if by more than chance."""
        return self._digest.changes

    def snapshot(self) -> SequenceSnapshot | None:
        """The model as it is now, for a digest; None if it has no patterns to give."""
        kept, entries, labels, timing = self._kept, self._entries, self._customers, self._timing
        if kept is None:
            return None
        least, is_held = self._goal.threshold.of(self._total), self._visits > 0

        def frequent() -> tuple[Patterns, Int64s]:
            return kept.patterns.take(kept.counts >= least), kept.counts[kept.counts >= least]

        def customers_of(position: int) -> pa.Array:
            return pick(labels, entries[position].customers)

        def among(customers: pa.Array, patterns: Patterns) -> Side:
            touched = (naming.match(labels, customers) >= 0) & is_held
            return Side(_counts(patterns, entries, touched, timing), int(touched.sum()))

        return SequenceSnapshot(frequent, self._total, least, self.blocks, customers_of, among)

    def _advance(self, added: Sequence[Block], removed: Sequence[int]) -> None:
        before = self.snapshot()
        self._keep_up(added, removed)
        self._digest = Digest(before, self.snapshot())

    def _keep_up(self, added: Sequence[Block], removed: Sequence[int]) -> None:
        old, visits = self._entries, self._visits
        gone, new = [old[at] for at in removed], [self._enter(block) for block in added]
        self._entries = [entry for entry in old if entry not in gone] + new
        self._visits = np.append(visits, np.zeros(len(self._customers) - len(visits), np.int64))
        touched = np.zeros(len(self._visits), np.bool_)
        for entry in (*gone, *new):
            touched[entry.customers] = True
            self._visits[entry.customers] += -1 if entry in gone else 1
        # Taking purchases away never gives a customer a pattern, so only arrivals can add to one.
        arrivals = np.unique(np.concatenate([np.empty(0, np.int32), *(e.customers for e in new)]))
        self._work = work = Counter(scans=0, blocks_read=0, histories_read=0)

        kept, least = self._kept, self._goal.threshold.of(self._total)
        self._kept = None
        if not self._total:
            return
        retyped = kept is not None and not self._same_labels(kept, new)
        try:
            if kept is None or retyped or kept.ceiling + len(arrivals) >= least:
                returning = int(np.count_nonzero(visits[arrivals[arrivals < len(visits)]]))
                kept = self._rescan(len(arrivals), returning)
                stayed = len(self._entries) - len(new)
                work.update(scans=min(1, stayed), blocks_read=stayed, histories_read=self._total)
            else:
                before, after = (
                    _counts(kept.patterns, each, touched, self._timing)
                    for each in (old, self._entries)
                )
                kept = _Kept(
                    kept.patterns, kept.counts + after - before, kept.ceiling + len(arrivals)
                )
                read = sum(bool(touched[e.customers].any()) for e in old if e not in gone)
                work.update(blocks_read=read, histories_read=int(touched.sum()))
            self._goal.check_size(int(np.count_nonzero(kept.counts >= least)))
        except TooManyResults:
            return
        self._kept = kept

    def _enter(self, block: Block) -> _Entry:
        histories, notes = from_transactions(block.transactions())
        for note in notes:
            log.warning("%s", note)
        self._customers, codes = naming.extend(self._customers, histories.customers)
        entry = _Entry(block, codes)
        vars(entry)["histories"] = histories
        return entry

    @staticmethod
    def _same_labels(kept: _Kept, new: Sequence[_Entry]) -> bool:
        """Items that turn from numbers into text change their order within a step."""
        kinds = {entry.histories.steps.labels.type for entry in new if len(entry.customers)}
        return kinds <= {kept.patterns.labels.type} or kept.patterns.labels.type == pa.string()

    def _rescan(self, arrived: int, returning: int) -> _Kept:
        histories = Histories.merge([e.histories for e in self._entries if len(e.customers)])
        wanted = Constraints(self._timing, max_length=self._goal.max_length)

        def search(min_count: int) -> Found:
            return mine(histories, min_count, wanted, self._goal.max_results)

        floor, found = self._goal.rescan(self._total, arrived, search, returning)
        return _Kept(found.patterns, found.counts, floor - 1)

    def _state(self) -> State:
        kept = self._kept
        return {
            "blocks": self.blocks,
            "members": [entry.customers for entry in self._entries],
            "customers": self._customers,
            "visits": self._visits,
            "kept": kept and vars(kept) | {"patterns": vars(kept.patterns)},
            "work": self._work,
            "digest": self._digest.state(),
        }

    def _restore(self, state: State, version: int) -> None:
        self._entries = list(map(_Entry, state["blocks"], state["members"]))
        self._customers, self._visits = state["customers"], state["visits"]
        kept = state["kept"]
        self._kept = kept and _Kept(**kept | {"patterns": Patterns(**kept["patterns"])})
        self._work = state["work"]
        self._digest = Digest.restored(state["digest"]) if version > 1 else Digest()
