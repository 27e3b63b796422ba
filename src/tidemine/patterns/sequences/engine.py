"""Mining histories: a depth-first search with one task for each first item, on every core."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from tidemine.data.labels import label_order
from tidemine.data.thresholds import whole
from tidemine.patterns.items import Names, mask_of
from tidemine.patterns.sequences import plain, timed
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.patterns import Patterns
from tidemine.patterns.sequences.timing import Timing
from tidemine.patterns.sequences.workspace import (
    COUNTED,
    FINISHED,
    LONGEST,
    NEEDS_ROOM,
    PATTERNS,
    TOKEN,
    USED,
    Goal,
    Workspace,
    spell,
)
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.kernels import kernel
from tidemine.runtime.limits import ITEMS_PER_RESULT, MAX_RESULTS
from tidemine.runtime.threads import cooperate, parallel


@dataclass(frozen=True)
class Constraints:
    """What a pattern must be like, besides frequent. Lengths are in items."""

    timing: Timing = field(default_factory=Timing)
    min_length: int = 1
    max_length: int | None = None
    include: Names = ()
    """Items that a pattern must hold, all of them."""
    exclude: Names = ()

    def __post_init__(self) -> None:
        whole("min_length", self.min_length)
        if self.max_length is not None:
            whole("max_length", self.max_length, least=self.min_length)
        if both := [name for name in self.include if name in self.exclude]:
            raise TidemineError(f"{both[0]!r} is in both `include` and `exclude`; choose one.")

    def capped(self, length: int | None) -> Self:
        """With a further limit on length."""
        if length is None:
            return self
        longest = min(length, self.max_length or length)
        return replace(self, max_length=max(longest, self.min_length))


@dataclass(frozen=True, eq=False)
class Found:
    """Patterns with their exact counts, in no particular order."""

    patterns: Patterns
    counts: Int64s
    candidates: int = 0
    """The patterns that were counted. Each occurs in the data."""

    def __len__(self) -> int:
        return len(self.counts)


class _Part(NamedTuple):
    records: Int32s
    patterns: int


def mine(
    histories: Histories,
    min_count: int,
    constraints: Constraints | None = None,
    max_results: int = MAX_RESULTS,
) -> Found:
    """Every pattern that at least `min_count` customers show.

    Raises TooManyResults, without advice, as soon as there must be more than `max_results`.
    """
    constraints = constraints or Constraints()
    timing = constraints.timing
    is_timed = bool(timing.max_gap) | any(timing.on(histories.clock).values())
    histories = _narrowed(histories, constraints)
    layout: plain.Layout | timed.Layout
    if is_timed or len(histories.steps.codes) > len(histories.steps):
        counts = customer_counts(histories)
        frequent = np.flatnonzero(counts >= min_count)
        frequent = frequent[np.argsort(-counts[frequent], kind="stable")]
        histories = histories.keep(frequent)
    labels = histories.steps.labels
    include = np.flatnonzero(mask_of(constraints.include, labels)).astype(np.int32)
    bounds = min_count, constraints.min_length, constraints.max_length or 2**62
    least, shortest, longest = (min(int(bound), 2**62) for bound in bounds)
    goal = Goal(least, shortest, longest, include)
    if len(include) < len(constraints.include):
        return _spell([], labels, frequent=np.empty(0, np.int64), candidates=0)

    search: Callable[..., int]
    if is_timed or len(histories.steps.codes) > len(histories.steps):
        search, layout = timed.search, timed.lay_out(histories, counts[frequent], timing)
    else:
        search, layout = plain.search, plain.lay_out(histories, goal)
    collector = _Collector(goal, max_results, bool(timing.max_gap))
    candidates = cooperate(
        lambda control: collector.run(search, layout, histories, control),
        len(layout.roots),
        "Mining",
    )
    return _spell(collector.parts, labels, layout.roots[:, TOKEN] >> 1, sum(candidates))


def _narrowed(histories: Histories, constraints: Constraints) -> Histories:
    """Without the items to exclude, and the customers who lack an item to include."""
    labels = histories.steps.labels
    for item in np.flatnonzero(mask_of(constraints.include, labels)):
        histories = histories.holding(int(item))
    if constraints.exclude:
        histories = histories.keep(np.flatnonzero(~mask_of(constraints.exclude, labels)))
    return histories


def customer_counts(histories: Histories) -> Int64s:
    """The number of customers who have each item."""
    steps = histories.steps
    counts, marks = np.zeros((2, len(steps.labels)), np.int64)
    _count_customers(steps.offsets[histories.bounds], steps.codes, marks, counts)
    return counts


@kernel
def _count_customers(bounds: Int64s, codes: Int32s, marks: Int64s, counts: Int64s) -> None:
    for customer in range(1, len(bounds)):
        for code in codes[bounds[customer - 1] : bounds[customer]]:
            counts[np.uint32(code)] += marks[np.uint32(code)] != customer
            marks[np.uint32(code)] = customer


class _Collector:
    """Gathers the threads' records, and stops them once the answer is too large."""

    def __init__(self, goal: Goal, max_results: int, has_max_gap: bool) -> None:
        self.parts: list[_Part] = []
        self._goal, self._max_results, self._has_max_gap = goal, max_results, has_max_gap

    def run(self, search: Callable[..., int], layout: Any, histories: Histories, control: Int64s) -> int:
        """Search on this thread, and return the number of candidates."""
        work = Workspace.create(len(histories.steps.labels), len(histories))
        while True:
            status = search(layout, self._goal, work, control)
            if status == NEEDS_ROOM:
                work = work.with_room()
                continue
            if work.state[PATTERNS]:
                self._add(work)
            if status == FINISHED:
                return int(work.state[COUNTED])
            work = work.with_new_records()

    def _add(self, work: Workspace) -> None:
        self.parts.append(_Part(work.records[: work.state[USED]], int(work.state[PATTERNS])))
        patterns = sum(part.patterns for part in self.parts)
        items = sum(len(part.records) for part in self.parts) - 2 * patterns
        longest = work.records[work.state[LONGEST] + 1 :]
        implied = self._implied(longest[1 : 1 + longest[0]].tolist())
        most_items = ITEMS_PER_RESULT * max(self._max_results, MAX_RESULTS)
        if max(patterns, implied) > self._max_results or items > most_items:
            raise TooManyResults(f"There are more than {self._max_results:,} sequences.")

    def _implied(self, tokens: list[int]) -> int:
        """A number of results that there must be, given that this pattern is one."""
        if 2 ** len(tokens) <= self._max_results:
            return 0
        steps: list[list[int]] = []
        for token in tokens:
            if not token & 1:
                steps.append([])
            steps[-1].append(token >> 1)
        # Any step may lose all its items but one, and must keep those that are to be included.
        needed = set(self._goal.include.tolist())
        shorter = math.prod(
            2 ** len(set(step) - needed) - needed.isdisjoint(step) for step in steps
        )
        if not self._has_max_gap:  # and whole steps may go
            shorter = max(shorter, 2 ** len({token >> 1 for token in tokens} - needed) - 1)
            if not needed:
                shorter = max(shorter, _subsequences([step[0] for step in steps]))
        return shorter - sum(math.comb(len(tokens), n) for n in range(1, self._goal.min_length))


def _subsequences(items: list[int]) -> int:
    """The number of distinct subsequences that are not empty."""
    total, before = 1, dict[int, int]()
    for item in items:
        total, before[item] = 2 * total - before.get(item, 0), total
    return total - 1


def _spell(parts: list[_Part], labels: pa.Array, frequent: Int64s, candidates: int) -> Found:
    names = np.empty(len(labels), np.int32)
    labels = labels.take(arrays.to_arrow(frequent))
    order = label_order(labels)
    names[frequent[order]] = np.arange(len(order))

    rows = arrays.offsets_of(np.array([part.patterns for part in parts], np.int64))
    starts = arrays.offsets_of(np.array([len(part.records) for part in parts], np.int64)) - 2 * rows
    offsets, counts = arrays.empty(rows[-1] + 1, np.int64), arrays.empty(rows[-1], np.int64)
    tokens = arrays.empty(starts[-1], np.int32)
    offsets[0] = 0

    def write(i: int) -> None:
        ours = slice(rows[i], rows[i + 1])
        out = offsets[1:][ours], tokens[starts[i] : starts[i + 1]], counts[ours]
        spell(parts[i].records, names, int(starts[i]), *out)

    parallel(write, range(len(parts)))
    return Found(Patterns(offsets, tokens, labels.take(arrays.to_arrow(order))), counts, candidates)
