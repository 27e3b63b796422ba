"""BIRCH's balanced tree of cluster features, within a fixed number of leaf entries."""

from typing import NamedTuple

import numpy as np

from tidemine.clusters.features import Features
from tidemine.clusters.lanes import LANES, if_less, load, lowest, positions, splat, store
from tidemine.clusters.nearest import UNSCALED, aligned, distances, nearest, padded
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.kernels import inlined, kernel, shared

ROOT, NODES, ENTRIES, HEIGHT = range(4)
"""The slots of `Nodes.counters`."""

REACH = 3.0
"""In thresholds, the furthest that an entry absorbs. A heavy entry's radius hardly notices one far
row, so by the radius alone it would swallow the first rows of the next cluster."""

_HALVINGS = 5

_TOGETHER = 16
"""The rows that descend at once."""

_FREED = 0.4
"""The share of the entries that a higher threshold aims to merge."""


class Nodes(NamedTuple):
    """Each node has the same number of slots, in whole blocks, with one to spare for a split."""

    places: Floats
    offsets: Floats
    """The means, as `Centres` holds them."""
    weights: Floats
    scatter: Floats
    """Only in leaves, like the next two."""
    errors: Floats
    """The sum of the scatter."""
    needs: Floats
    """The squared threshold at which the entry would have been absorbed when it came."""
    children: Int64s
    """The node below, or -1."""
    sizes: Int64s
    counters: Int64s


class Tree:
    """Takes in rows or features. When it is full, it raises its threshold and is built again."""

    def __init__(self, width: int, capacity: int, branching: int, threshold: float) -> None:
        self.width, self.capacity, self.branching = width, capacity, branching
        self.threshold = threshold
        self._clear(min(capacity, 1 << 12))

    @staticmethod
    def entry_bytes(width: int, branching: int) -> float:
        """The memory for each leaf entry, when every node is as empty as it can be."""
        return 8 * (2 * width + 5) * padded(branching + 1) / (_fewest(branching) - 1)

    def add(self, entries: Features) -> None:
        done = 0
        while (done := self._insert(entries, done)) < entries.size:
            if self._room < self.capacity:
                self._rebuild(self.entries(), min(self.capacity, 4 * self._room))
            else:
                self.condense(int(self.capacity * (1 - _FREED / 2)))

    def condense(self, most: int) -> None:
        """Raise the threshold until there are no more than `most` entries."""
        while self.nodes.counters[ENTRIES] > most:
            needs = np.sort(self.nodes.needs[self._leaves()])[:-1]  # the first entry's is infinite
            entries, before = self.entries(), self.threshold
            step = max(0.02 * before, needs[int(_FREED * len(needs))] ** 0.5 - before)
            # In many columns all distances are alike, and one step can merge nearly everything.
            for halvings in range(_HALVINGS):
                self.threshold = before + step / 2**halvings
                self._rebuild(entries, self._room)
                if 3 * self.nodes.counters[ENTRIES] >= most:
                    break

    def entries(self) -> Features:
        nodes, slots = self.nodes, self._leaves()
        means = nodes.places[slots // LANES, :, slots % LANES]
        return Features(nodes.weights[slots], means, nodes.scatter[slots])

    def _leaves(self) -> Int64s:
        return np.flatnonzero((self.nodes.offsets == 0) & (self.nodes.children < 0))

    def _rebuild(self, entries: Features, room: int) -> None:
        self._clear(room)
        self._insert(entries, 0)

    def _clear(self, room: int) -> None:
        count = room // (_fewest(self.branching) - 1) + 4
        slots, self._room = count * padded(self.branching + 1), room
        self.nodes = Nodes(
            aligned(slots // LANES, self.width, LANES),
            np.full(slots, np.inf),
            np.zeros(slots),
            np.zeros((slots, self.width)),
            np.zeros(slots),
            np.zeros(slots),
            np.full(slots, -1),
            np.zeros(count, np.int64),
            np.array([0, 1, 0, 0]),
        )

    def _insert(self, entries: Features, first: int) -> int:
        limits = self.threshold**2, self.branching, _fewest(self.branching), self._room
        paths, pair = np.empty((_TOGETHER, 64), np.int64), np.empty((2, self.width))
        scratch = np.empty((2, padded(self.branching + 1)))
        weights, means, scatter = entries
        return _insert(
            weights, means, scatter, first, self.nodes, UNSCALED, *limits, paths, pair, scratch
        )


def _fewest(branching: int) -> int:
    """The fewest entries that a split leaves in a node."""
    return max(2, (branching + 1) // 3)


@kernel
def _insert(
    weights: Floats,
    means: Floats,
    scatter: Floats,
    first: int,
    nodes: Nodes,
    unscaled: Floats,
    limit: float,
    branching: int,
    fewest: int,
    room: int,
    paths: Int64s,
    pair: Floats,
    scratch: Floats,
) -> int:
    """Insert lines from `first` on, and return the first that there is no `room` for.

    A few lines descend together, level by level, so that the processor overlaps their searches.
    Inner entries only route: they move when an entry is added below them, not when one absorbs.
    """
    counters, span = nodes.counters, len(nodes.offsets) // len(nodes.sizes)
    start, routed = first, first
    for line in range(first, len(weights)):
        height = counters[HEIGHT]
        if line == routed:
            start, routed = line, min(line + len(paths), len(weights))
            for level in range(height):
                for ahead in range(start, routed):
                    path = paths[ahead - start]
                    node = nodes.children[path[level - 1]] if level else counters[ROOT]
                    path[level] = _nearest_in(nodes, unscaled, node, span, means, ahead)[0]
        weight, path = weights[line], paths[line - start]
        node = nodes.children[path[height - 1]] if height else counters[ROOT]
        slot, gap = _nearest_in(nodes, unscaled, node, span, means, line)
        own = 0.0
        for column in range(scatter.shape[1]):
            own += scatter[line, column]
        total = nodes.weights[slot] + weight
        error = nodes.errors[slot] + own + gap * (nodes.weights[slot] * (weight / total))
        need = max(error / total, gap * REACH**-2) if counters[ENTRIES] else np.inf
        if need > limit:
            if counters[ENTRIES] == room:
                return line
            counters[ENTRIES] += 1
            slot, error = _open(nodes, node, span), own
            nodes.needs[slot] = need
            for level in range(height):
                _absorb(nodes, path[level], means, line, weight, False)
        nodes.errors[slot] = error
        _absorb(nodes, slot, means, line, weight, True)
        for column in range(scatter.shape[1]):
            nodes.scatter[slot, column] += scatter[line, column]
        if nodes.sizes[node] > branching:
            _split_upwards(nodes, node, span, branching, fewest, path, pair, scratch)
            routed = line + 1
    return len(weights)


@inlined
def _nearest_in(
    nodes: Nodes, unscaled: Floats, node: int, span: int, means: Floats, line: int
) -> tuple[int, float]:
    # With few columns, reading an empty block costs less than a mistaken branch.
    slots = span if means.shape[1] < 8 else nodes.sizes[node] + LANES - 1
    first = node * span // LANES
    return nearest(
        means, line, nodes.places, unscaled, nodes.offsets, first, first + slots // LANES
    )


@inlined
def _open(nodes: Nodes, node: int, span: int) -> int:
    """The next slot of a node, which holds zeros."""
    slot = node * span + nodes.sizes[node]
    nodes.sizes[node] += 1
    nodes.offsets[slot] = 0
    return slot


@inlined
def _absorb(nodes: Nodes, slot: int, means: Floats, line: int, weight: float, leaf: bool) -> None:
    before = nodes.weights[slot]
    nodes.weights[slot] = before + weight
    share = weight / (before + weight)
    place, scatter, mean = nodes.places[slot // LANES], nodes.scatter[slot], means[line]
    lane = slot % LANES
    for column in range(len(mean)):
        gap = mean[column] - place[column, lane]
        place[column, lane] += gap * share
        if leaf:
            scatter[column] += gap * (before * share) * gap


@shared
def _split_upwards(
    nodes: Nodes,
    node: int,
    span: int,
    branching: int,
    fewest: int,
    path: Int64s,
    pair: Floats,
    scratch: Floats,
) -> None:
    """Split a leaf that is too full, and each node above that this fills."""
    counters = nodes.counters
    level = counters[HEIGHT]
    while nodes.sizes[node] > branching:
        sibling = counters[NODES]
        counters[NODES] += 1
        _split(nodes, node, sibling, span, fewest, pair, scratch[0], scratch[1])
        level -= 1
        if level < 0:
            counters[ROOT] = counters[NODES]
            counters[NODES] += 1
            counters[HEIGHT] += 1
        above = path[level] if level >= 0 else _open(nodes, counters[ROOT], span)
        _summarise(nodes, node, span, above)
        node = above // span
        _summarise(nodes, sibling, span, _open(nodes, node, span))


@shared
def _split(
    nodes: Nodes,
    node: int,
    sibling: int,
    span: int,
    fewest: int,
    pair: Floats,
    leanings: Floats,
    ranks: Floats,
) -> None:
    """Part a node's entries around its farthest pair, with at least `fewest` on each side."""
    start, size = node * span, nodes.sizes[node]
    places, first, last = nodes.places, start // LANES, (start + size + LANES - 1) // LANES
    widest, left, right = -1.0, start, start
    for slot in range(start, start + size):
        _copy_mean(places, slot, pair[0])
        best, where = splat(np.inf), splat(start)
        for block in range(first, last):
            nearness = load(nodes.offsets, block * LANES) - distances(pair, 0, places, block)
            where = if_less(nearness, best, splat(block * LANES), where)
            best = if_less(nearness, best, nearness, best)
        other, gap = lowest(best, where + positions())
        if -gap > widest:
            widest, left, right = -gap, slot, other
    _copy_mean(places, left, pair[0])
    _copy_mean(places, right, pair[1])
    for block in range(first, last):
        leaning = distances(pair, 0, places, block) - distances(pair, 1, places, block)
        store(leanings, (block - first) * LANES, leaning)
    staying = 0
    for at in range(size):
        staying += leanings[at] < 0
    for at in range(size):
        rank = 0
        for other in range(size):
            rank += (leanings[other] < leanings[at]) | (leanings[other] == leanings[at]) & (
                other < at
            )
        ranks[at] = rank
    staying = min(max(staying, fewest), size - fewest)
    nodes.sizes[node] = 0
    for at in range(size):
        nodes.offsets[start + at] = np.inf
        _move(nodes, start + at, _open(nodes, node if ranks[at] < staying else sibling, span))


@inlined
def _copy_mean(places: Floats, slot: int, out: Floats) -> None:
    for column in range(len(out)):
        out[column] = places[slot // LANES, column, slot % LANES]


@inlined
def _move(nodes: Nodes, a: int, b: int) -> None:
    """Exchange an entry with an empty slot."""
    places, scatter = nodes.places, nodes.scatter
    for values in (nodes.weights, nodes.errors, nodes.needs):
        values[a], values[b] = values[b], values[a]
    nodes.children[a], nodes.children[b] = nodes.children[b], nodes.children[a]
    for column in range(places.shape[1]):
        here, there = (a // LANES, column, a % LANES), (b // LANES, column, b % LANES)
        places[here], places[there] = places[there], places[here]
        scatter[a, column], scatter[b, column] = scatter[b, column], scatter[a, column]


@shared
def _summarise(nodes: Nodes, node: int, span: int, above: int) -> None:
    """Make a slot stand for all of a node."""
    places, total = nodes.places, 0.0
    for slot in range(node * span, node * span + nodes.sizes[node]):
        total += nodes.weights[slot]
        share = nodes.weights[slot] / total
        for column in range(places.shape[1]):
            at = above // LANES, column, above % LANES
            places[at] += share * (places[slot // LANES, column, slot % LANES] - places[at])
    nodes.weights[above], nodes.children[above] = total, node
