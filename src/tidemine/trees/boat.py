"""BOAT: guess the top of the tree from a sample, and prove the guess with one scan."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from tidemine.runtime.arrays import Int64s
from tidemine.trees.growing import grow
from tidemine.trees.nodes import NO, YES, Branch, Nodes, Split
from tidemine.trees.rows import Rows
from tidemine.trees.scanning import Scanner
from tidemine.trees.scoring import Growth, Search
from tidemine.trees.tallies import EDGES, Avc, Tally

RESAMPLES = 6
LEVELS = 6
"""The most levels that are guessed."""


@dataclass(eq=False)
class Guess:
    """A node on which the bootstrap trees agree.

    Rows that pass `low` go left, and those that fail `high` go right. Any others are held until
    the exact threshold is known.
    """

    low: Split
    high: Split
    tally: Tally
    children: "tuple[Guess | None, ...]" = ()
    held: list[Rows] = field(default_factory=list)

    def absorb(self, rows: Rows, ids: Int64s) -> None:
        self.tally.add(rows, ids)
        left, rest = self.low.divide(rows, ids)
        inside, right = self.high.divide(rows, rest)
        self.held.append(rows.take(inside))
        self._pass(rows, (left, right))

    def _pass(self, rows: Rows, sides: tuple[Int64s, Int64s]) -> None:
        for child, ids in zip(self.children, sides, strict=True):
            if child is not None:
                child.absorb(rows, ids)

    def verify(self) -> Search | None:
        """The node's exact split, if it is the guessed one. The held rows then go down."""
        tally, low, high = self.tally, self.low, self.high
        held, self.held = Rows.joined(self.held), []
        search, behind = tally.survey()
        gaps = behind <= 0
        if not low.subset:
            known = gaps & (tally.features == low.feature)
            known &= (tally.keys > low.key) & (tally.keys <= high.key)
            if np.array_equal(gaps, known) and known.any():
                ids, _ = tally.inside(known, low.feature, held, held.ids)
                values = Avc.of(
                    held.keys(low.feature, ids), held.classes[ids], tally.growth.classes
                )
                tally.offer(search, low.feature, known, values)
            gaps &= ~known
        split = search.split()
        if gaps.any() or split is None or split.feature != low.feature:
            return None
        if split.subset != low.subset or not low.key <= split.key <= high.key:
            return None
        self._pass(held, split.divide(held, held.ids))
        return search


def boat(scanner: Scanner, random: np.random.Generator) -> dict[Branch, Tally | None]:
    """Split the nodes that can be guessed and proved, all from one scan.

    Returns those nodes and their children, with a tally of the rows of each where there is one.
    """
    root, growth = scanner.root, scanner.growth
    guess = _guess(scanner, random) if growth.splits(root.counts, 0) else None
    if guess is not None:
        for rows in scanner.batches():
            guess.absorb(rows, rows.ids)
    reached: dict[Branch, Tally | None] = {}
    stack = [(root, guess)]
    while stack:
        branch, guess = stack.pop()
        reached[branch] = guess.tally if guess else None
        if guess is None or not growth.splits(branch.counts, branch.depth):
            continue
        search = guess.verify()
        scanner.work["verified" if search else "failed"] += 1
        if search and (split := search.split()):
            stack += zip(branch.divide(split, search.sides()), guess.children, strict=True)
    return reached


def _guess(scanner: Scanner, random: np.random.Generator) -> Guess | None:
    sample, growth = scanner.sample, scanner.growth
    if not sample.size:
        return None
    scale = sample.size / scanner.root.size
    rough = replace(
        growth,
        max_depth=min(growth.max_depth, LEVELS),
        min_leaf=max(1, int(growth.min_leaf * scale)),
        min_split=max(2, int(growth.min_split * scale)),
    )
    draws = (random.integers(sample.size, size=sample.size) for _ in range(RESAMPLES))
    trees = [grow(sample.take(draw), rough, Counter()) for draw in draws]
    # Each level may hold its share of the memory, and a node its share of the level's.
    most_held = scanner.memory / (2 * LEVELS * 8 * (len(growth.sizes) + 1)) / scanner.root.size
    return _agreed(trees, [0] * RESAMPLES, growth, sample, sample.ids, most_held)


def _agreed(
    trees: list[Nodes], at: list[int], growth: Growth, sample: Rows, ids: Int64s, most_held: float
) -> Guess | None:
    found = [tree.split(node) for tree, node in zip(trees, at, strict=True)]
    splits = sorted(filter(None, found))
    if len(splits) < len(trees) or len({(each.feature, each.subset) for each in splits}) > 1:
        return None
    low, high = splits[0], splits[-1]
    sides = splits[len(splits) // 2].divide(sample, ids)
    keys = np.sort(sample.keys(low.feature, ids))
    if not low.subset and len(np.unique(keys)) > EDGES:
        # The bound is loose next to the best cut, so the interval takes in the bins around it.
        first, last = keys.searchsorted([low.key, high.key])
        margin = (last - first) // 2 + 4 * len(keys) // EDGES
        low = low._replace(key=min(low.key, int(keys[max(first - margin, 0)])))
        high = high._replace(key=max(high.key, int(keys[min(last + margin, len(keys) - 1)])))
    if np.count_nonzero((keys > low.key) & (keys <= high.key)) > most_held * len(keys):
        return None
    below = [[tree.table[n, side] for tree, n in zip(trees, at, strict=True)] for side in (YES, NO)]
    children = tuple(
        _agreed(trees, nodes, growth, sample, part, most_held)
        for nodes, part in zip(below, sides, strict=True)
    )
    return Guess(
        low, high, Tally(growth, sample, ids, {low.feature: (low.key, high.key)}), children
    )
