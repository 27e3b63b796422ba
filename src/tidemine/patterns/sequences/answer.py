"""The answer as the searches gather it, and the limit on its size."""

import math
import threading
from dataclasses import dataclass, field
from typing import NamedTuple

from tidemine.data.thresholds import item_limit
from tidemine.patterns.sequences.workspace import LONGEST_UNASKED, UNBOUNDED, Goal
from tidemine.patterns.thresholds import TooLong
from tidemine.runtime.arrays import Int32s
from tidemine.runtime.errors import TooManyResults


class Part(NamedTuple):
    records: Int32s
    """Each pattern's count, length and tokens."""
    patterns: int


@dataclass
class Answer:
    """Threads may add to it at once. It raises TooManyResults as soon as it must be too large."""

    goal: Goal
    max_results: int
    has_max_gap: bool
    parts: list[Part] = field(default_factory=list)
    _patterns: int = 0
    _items: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, records: Int32s, patterns: int) -> None:
        with self._lock:
            self.parts.append(Part(records, patterns))
            self._patterns += patterns
            self._items += len(records) - 2 * patterns
        most_items = item_limit(self.max_results)
        self._refuse_if(self._patterns > self.max_results or self._items > most_items)

    def check_length(self, length: int) -> None:
        """Take note of the length of a frequent pattern."""
        if length > LONGEST_UNASKED and self.goal.max_length == UNBOUNDED:
            raise TooLong(
                f"A sequence of over {LONGEST_UNASKED:,} items reaches count "
                f"{self.goal.min_count:,}, as when histories repeat one item. Set `max_length` to "
                "the most items that you want in one."
            )

    def consider(self, tokens: list[int]) -> None:
        """Take note of a frequent pattern. A long one has more frequent parts than the limit."""
        if 2 ** len(tokens) > self.max_results:
            self._refuse_if(_implied(tokens, self.goal, self.has_max_gap) > self.max_results)

    def _refuse_if(self, too_many: bool) -> None:
        if too_many:
            raise TooManyResults(f"There are more than {self.max_results:,} sequences.")


def _implied(tokens: list[int], goal: Goal, has_max_gap: bool) -> int:
    """A number of results that there must be, given that this pattern is frequent."""
    steps: list[list[int]] = []
    for token in tokens:
        if not token & 1:
            steps.append([])
        steps[-1].append(token >> 1)
    needed = set(goal.include.tolist())
    if not needed <= {token >> 1 for token in tokens}:
        return 0
    # Any step may lose all its items but one, and must keep those that are to be included.
    shorter = math.prod(2 ** len(set(step) - needed) - needed.isdisjoint(step) for step in steps)
    if not has_max_gap:  # and whole steps may go
        shorter = max(shorter, 2 ** len({token >> 1 for token in tokens} - needed) - 1)
        if not needed:
            shorter = max(shorter, _subsequences([step[0] for step in steps]))
    return shorter - sum(math.comb(len(tokens), n) for n in range(1, goal.min_length))


def _subsequences(items: list[int]) -> int:
    """The number of distinct subsequences that are not empty."""
    total, before = 1, dict[int, int]()
    for item in items:
        total, before[item] = 2 * total - before.get(item, 0), total
    return total - 1
