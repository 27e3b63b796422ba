"""Running a search on every core, and giving up early on an answer that is too large."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.workspace import (
    COUNTED,
    FINISHED,
    LONGEST,
    NEEDS_ROOM,
    PATTERNS,
    USED,
    Goal,
    Workspace,
)
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.limits import ITEMS_PER_RESULT, MAX_RESULTS
from tidemine.runtime.threads import DONE, cooperate

_OMINOUS = 30_000
"""So many patterns before any first item is finished suggest an explosion."""


class Part(NamedTuple):
    records: Int32s
    patterns: int


class _Ominous(Exception):
    pass


@dataclass(frozen=True)
class Job:
    """A search kernel and the data that it reads."""

    search: Callable[[Any, Goal, Workspace, Int64s], int]
    layout: Any
    histories: Histories
    max_results: int
    has_max_gap: bool

    def run(self, goal: Goal, wary: bool = False, keep: bool = True) -> tuple[list[Part], int]:
        """The records, or without `keep` only their numbers, and the number of candidates."""
        parts: list[Part] = []

        def work(control: Int64s) -> int:
            space = Workspace.create(len(self.histories.steps.labels), len(self.histories))
            while True:
                status = self.search(self.layout, goal, space, control)
                if status == NEEDS_ROOM:
                    space = space.with_room()
                    continue
                if patterns := int(space.state[PATTERNS]):
                    records = space.records[: space.state[USED]]
                    parts.append(Part(records if keep else records[:0].copy(), patterns))
                    found = self._check(parts, records[space.state[LONGEST] + 1 :], goal)
                    if wary and found > _OMINOUS and not control[DONE]:
                        raise _Ominous
                if status == FINISHED:
                    return int(space.state[COUNTED])
                space = space.with_new_records()

        return parts, sum(cooperate(work, len(self.layout.roots), "Mining"))

    def run_warily(self, goal: Goal) -> tuple[list[Part], int]:
        """`run`, for a search in which every node is costly.

        Under a cap on length, the longest patterns need no node. So where their number grows fast
        with the cap, capped searches pass the limit hundreds of times sooner than the whole one.
        """
        cap, before = max(goal.min_length, len(goal.include)) + 1, 0
        try:
            return self.run(goal, wary=goal.max_length > cap + 2)
        except _Ominous:
            pass
        while cap < goal.max_length:
            parts, _ = self.run(goal._replace(max_length=cap), keep=False)
            if (found := sum(part.patterns for part in parts)) <= 4 * before:
                break
            cap, before = cap + 1, found
        return self.run(goal)

    def _check(self, parts: list[Part], longest: Int32s, goal: Goal) -> int:
        """The number of patterns so far. Raises if the answer must be past the limit."""
        patterns = sum(part.patterns for part in parts)
        items = sum(len(part.records) for part in parts) - 2 * patterns
        implied = self._implied(longest[1 : 1 + longest[0]].tolist(), goal)
        most_items = ITEMS_PER_RESULT * max(self.max_results, MAX_RESULTS)
        if max(patterns, implied) > self.max_results or items > most_items:
            raise TooManyResults(f"There are more than {self.max_results:,} sequences.")
        return patterns

    def _implied(self, tokens: list[int], goal: Goal) -> int:
        """A number of results that there must be, given that this pattern is one."""
        if 2 ** len(tokens) <= self.max_results:
            return 0
        steps: list[list[int]] = []
        for token in tokens:
            if not token & 1:
                steps.append([])
            steps[-1].append(token >> 1)
        # Any step may lose all its items but one, and must keep those that are to be included.
        needed = set(goal.include.tolist())
        shorter = math.prod(
            2 ** len(set(step) - needed) - needed.isdisjoint(step) for step in steps
        )
        if not self.has_max_gap:  # and whole steps may go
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
