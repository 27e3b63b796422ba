"""BIRCH's balanced tree of cluster features, within a fixed number of leaf entries."""

from typing import NamedTuple

import numpy as np

from tidemine.clusters.features import Features
from tidemine.clusters.lanes import LANES
from tidemine.clusters.nearest import UNSCALED, aligned, nearest, padded
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.kernels import inlined, kernel, shared

ROOT, NODES, ENTRIES, HEIGHT = range(4)
"""The slots of `Nodes.counters`."""

REACH = 3.0
"""In thresholds, the furthest that an entry absorbs. A heavy entry's radius hardly notices one far
row, so by the radius alone it would swallow the first rows of the next cluster."""

_FREED = 0.3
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
        self.threshold, self.rebuilds = threshold, 0
        self._clear(min(capacity, 1 << 12))

    @staticmethod
    def entry_bytes(width: int, branching: int) -> float:
        """The memory for each leaf entry, when every node is as empty as it can be."""
        return 8 * (2 * width + 5) * padded(branching + 1) / (_fewest(branching) - 1)

    def add(self, entries: Features) -> None:
        done = 0
        while (done := self._insert(entries, done)) < entries.size:
            if self._room < self.capacity:
                self._rebuild(min(self.capacity, 4 * self._room))
            else:
                self.condense(int(self.capacity * (1 - _FREED / 2)))

    def condense(self, most: int) -> None:
        """Raise the threshold until there are no more than `most` entries."""
        while self.nodes.counters[ENTRIES] > most:
            needs = np.sort(self.nodes.needs[self._leaves()])[:-1]  # the first entry's is infinite
            self.threshold = max(1.02 * self.threshold, needs[int(_FREED * len(needs))] ** 0.5)
            self._rebuild(self._room)
            self.rebuilds += 1

    def entries(self) -> Features:
        nodes, slots = self.nodes, self._leaves()
        means = nodes.places[slots // LANES, :, slots % LANES]
        return Features(nodes.weights[slots], means, nodes.scatter[slots])

    def _leaves(self) -> Int64s:
        return np.flatnonzero((self.nodes.offsets == 0) & (self.nodes.children < 0))

    def _rebuild(self, room: int) -> None:
        entries = self.entries()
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
        scratch = np.empty(64, np.int64), np.empty((2, self.branching + 1))
        return _insert(*entries, first, self.nodes, UNSCALED, *limits, *scratch)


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
    path: Int64s,
    scratch: Floats,
) -> int:
    """Insert lines from `first` on, and return the first that there is no `room` for."""
    places, offsets, counters, sizes = nodes.places, nodes.offsets, nodes.counters, nodes.sizes
    span = len(offsets) // len(sizes)
    for line in range(first, len(weights)):
        weight, node, height = weights[line], counters[ROOT], counters[HEIGHT]
        slot, gap = 0, 0.0
        for level in range(height + 1):
            start = node * span // LANES
            stop = start + (sizes[node] + LANES - 1) // LANES
            slot, gap = nearest(means, line, places, unscaled, offsets, start, stop)
            path[level] = slot
            if level < height:
                node = nodes.children[slot]
        own = 0.0
        for column in range(scatter.shape[1]):
            own += scatter[line, column]
        total = nodes.weights[slot] + weight
        error = nodes.errors[slot] + own + gap * (nodes.weights[slot] * (weight / total))
        need = max(error / total, gap / REACH**2) if sizes[node] else np.inf
        if need > limit:
            if counters[ENTRIES] == room:
                return line
            counters[ENTRIES] += 1
            slot, error = _open(nodes, node, span), own
            nodes.needs[slot] = need
        nodes.errors[slot] = error
        _absorb(nodes, slot, means, line, weight, True)
        for column in range(scatter.shape[1]):
            nodes.scatter[slot, column] += scatter[line, column]
        for level in range(height):
            _absorb(nodes, path[level], means, line, weight, False)
        if sizes[node] > branching:
            _split_upwards(nodes, node, span, branching, fewest, path, scratch)
    return len(weights)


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
    nodes: Nodes, node: int, span: int, branching: int, fewest: int, path: Int64s, scratch: Floats
) -> None:
    """Split a leaf that is too full, and each node above that this fills."""
    counters = nodes.counters
    level = counters[HEIGHT]
    while nodes.sizes[node] > branching:
        sibling = counters[NODES]
        counters[NODES] += 1
        _split(nodes, node, sibling, span, fewest, scratch[0], scratch[1])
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
    nodes: Nodes, node: int, sibling: int, span: int, fewest: int, leanings: Floats, ranks: Floats
) -> None:
    """Part a node's entries around its farthest pair, with at least `fewest` on each side."""
    start, size = node * span, nodes.sizes[node]
    widest, left, right = -1.0, start, start
    for a in range(start, start + size):
        for b in range(start, a):
            gap = _between(nodes.places, a, b)
            if gap > widest:
                widest, left, right = gap, a, b
    staying = 0
    for at in range(size):
        slot = start + at
        leanings[at] = _between(nodes.places, slot, left) - _between(nodes.places, slot, right)
        staying += leanings[at] < 0
    for at in range(size):
        rank = 0
        for other in range(size):
            rank += (leanings[other] < leanings[at]) | (leanings[other] == leanings[at]) & (other < at)
        ranks[at] = rank
    staying = min(max(staying, fewest), size - fewest)
    nodes.sizes[node] = 0
    for at in range(size):
        nodes.offsets[start + at] = np.inf
        _move(nodes, start + at, _open(nodes, node if ranks[at] < staying else sibling, span))


@inlined
def _between(places: Floats, a: int, b: int) -> float:
    total = 0.0
    for column in range(places.shape[1]):
        gap = places[a // LANES, column, a % LANES] - places[b // LANES, column, b % LANES]
        total += gap * gap
    return total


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
