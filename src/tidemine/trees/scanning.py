"""Growing a tree a level at a time, by scanning rows that need not fit in memory.

RainForest and CLOUDS differ only in how they split a level. Both leave small nodes to the end,
when their rows are collected and their subtrees grown in memory.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from tidemine.runtime.arrays import Int64s, Mask
from tidemine.runtime.threads import parallel
from tidemine.trees.growing import grow
from tidemine.trees.layout import MAX_ROWS
from tidemine.trees.nodes import Branch
from tidemine.trees.rows import Rows
from tidemine.trees.scoring import Growth, Search
from tidemine.trees.tallies import Avc, Tally

T = TypeVar("T")

_DEEP = 24
"""Below this depth a node is not worth a scan of its own, if it fits in memory."""


def rows_that_fit(memory: int, features: int) -> int:
    """How many rows can be grown in memory with so many bytes."""
    return max(1, min(MAX_ROWS, memory // (18 * features + 48)))


@dataclass
class Scanner:
    """The rows of a fit, and the tree that has been grown from them so far."""

    read: Callable[[], Iterable[Rows]]
    sample: Rows
    root: Branch
    growth: Growth
    memory: int
    work: Counter[str]

    def batches(self) -> Iterable[Rows]:
        self.work["scans"] += 1
        return self.read()

    def scan(self, wanted: Collection[Branch]) -> Iterator[tuple[Branch, Rows, Int64s]]:
        """One pass: for each batch and wanted node, the rows of the batch that reach the node."""
        for rows in self.batches():
            for branch, ids in self.route(rows, wanted):
                if len(ids):
                    yield branch, rows, ids

    def route(self, rows: Rows, wanted: Collection[Branch]) -> Iterator[tuple[Branch, Int64s]]:
        branches, needed = [self.root], set(wanted)
        for branch in branches:
            branches += branch.children
        for branch in reversed(branches):
            if not needed.isdisjoint(branch.children):
                needed.add(branch)
        stack = [(self.root, rows.ids)]
        while stack:
            branch, ids = stack.pop()
            if branch.split is None:
                yield branch, ids
            else:
                sides = zip(branch.children, branch.split.divide(rows, ids), strict=True)
                stack += [(child, part) for child, part in sides if child in needed]

    def grow(self, frontier: Sequence[Branch], split: "Splitter", small: int | None = None) -> None:
        """Finish the tree below the `frontier`. Nodes of at most `small` rows are not scanned."""
        fitting = rows_that_fit(self.memory // 2, len(self.growth.sizes))
        left: list[Branch] = []
        while frontier:
            level: list[Branch] = []
            for branch in frontier:
                most = fitting if small is None or branch.depth >= _DEEP else min(small, fitting)
                if self.growth.splits(branch.counts, branch.depth):
                    (left if branch.size <= most else level).append(branch)
            self.work["levels"] += bool(level)
            frontier = []
            for branch, search in split(self, level).items() if level else ():
                if best := search.split():
                    frontier += branch.divide(best, search.sides())
        row_bytes = 8 * len(self.growth.sizes) + 4
        for group in _groups(left, lambda branch: branch.size * row_bytes, self.memory // 2):
            self._finish(group)

    def _finish(self, group: Sequence[Branch]) -> None:
        width = len(self.growth.sizes)
        cells = {branch: np.empty((width, branch.size), np.int64) for branch in group}
        classes = {branch: np.empty(branch.size, np.int32) for branch in group}
        filled = dict.fromkeys(group, 0)
        for branch, rows, ids in self.scan(group):
            part, taken = slice(filled[branch], filled[branch] + len(ids)), rows.take(ids)
            cells[branch][:, part], classes[branch][part] = taken.matrix.T, taken.classes
            filled[branch] = part.stop
        for branch in group:
            rows = Rows.of(cells.pop(branch).T, self.sample.kinds, classes.pop(branch))
            branch.subtree = grow(rows, self.growth, self.work, branch.depth)

    def values(
        self,
        wanted: dict[tuple[Branch, int], int],
        keep: Callable[[Branch, int, Rows, Int64s], Int64s] = lambda _, __, ___, ids: ids,
    ) -> Iterator[tuple[Branch, int, Avc]]:
        """The AVC set of each wanted node and feature, of the rows that `keep` picks.

        `wanted` says how many values each may have. As many as fit share a scan.
        """
        entry_bytes = 4 * 8 * (self.growth.classes + 1)  # a merge holds several copies
        for group in _groups(list(wanted), lambda pair: wanted[pair] * entry_bytes, self.memory):
            parts: dict[Branch, dict[int, list[Avc]]] = defaultdict(dict)
            for branch, feature in group:
                parts[branch][feature] = []

            def collect(task: tuple[Branch, int, Rows, Int64s, list[Avc]]) -> None:
                branch, feature, rows, ids, found = task
                ids = keep(branch, feature, rows, ids)
                found.append(
                    Avc.of(rows.keys(feature, ids), rows.classes[ids], self.growth.classes)
                )
                if sum(len(part.keys) for part in found) > 2 * len(found[0].keys):
                    found[:] = [Avc.merged(found)]

            for branch, rows, ids in self.scan(parts):
                parallel(collect, [(branch, f, rows, ids, to) for f, to in parts[branch].items()])
            for branch, feature in group:
                found = Avc.merged(parts[branch].pop(feature))
                self.work["values_held"] += len(found.keys)
                yield branch, feature, found


Splitter = Callable[[Scanner, Sequence[Branch]], dict[Branch, Search]]


def _groups(items: Sequence[T], size: Callable[[T], int], room: int) -> list[list[T]]:
    """Pack items into few groups of at most `room`. One that is larger gets its own."""
    groups: list[list[T]] = []
    free: list[int] = []
    for item in sorted(items, key=size, reverse=True):
        at = next((at for at, left in enumerate(free) if left >= size(item)), len(free))
        if at == len(free):
            groups.append([])
            free.append(room)
        groups[at].append(item)
        free[at] -= size(item)
    return groups


def rainforest(scanner: Scanner, level: Sequence[Branch]) -> dict[Branch, Search]:
    """Split each node from its AVC sets: one scan for the level, if they fit."""
    growth, sample = scanner.growth, scanner.sample
    searches = {branch: growth.search(branch.counts) for branch in level}
    wanted = {}
    for feature, size in enumerate(growth.sizes.tolist()):
        # Values that the sample holds just once stand for those that it missed (Good-Turing).
        _, seen = np.unique(sample.keys(feature, sample.ids), return_counts=True)
        unseen = (np.count_nonzero(seen == 1) + 1) / (sample.size + 1)
        for branch in level:
            most = size or len(seen) + int(unseen * branch.size)
            wanted[branch, feature] = min(branch.size, most)
    for branch, feature, found in scanner.values(wanted):
        found.offer(searches[branch], feature, int(growth.sizes[feature]))
    return searches


def clouds(scanner: Scanner, level: Sequence[Branch]) -> dict[Branch, Search]:
    """Split each node from counts in bins, and the exact values of the bins that might win."""
    tallies = {
        branch: Tally(scanner.growth, scanner.sample, ids)
        for branch, ids in scanner.route(scanner.sample, level)
    }
    for branch, rows, ids in scanner.scan(level):
        tallies[branch].add(rows, ids)
    searches = {}
    wanted: dict[tuple[Branch, int], int] = {}
    gaps: dict[Branch, Mask] = {}
    for branch, tally in tallies.items():
        searches[branch], behind = tally.survey()
        gaps[branch] = behind <= 0
        sizes = tally.sizes(gaps[branch])
        wanted |= {(branch, int(at)): int(sizes[at]) for at in np.flatnonzero(sizes)}

    def surviving(branch: Branch, feature: int, rows: Rows, ids: Int64s) -> Int64s:
        return tallies[branch].inside(gaps[branch], feature, rows, ids)[0]

    for branch, feature, found in scanner.values(wanted, surviving):
        tallies[branch].offer(searches[branch], feature, gaps[branch], found)
    return searches
