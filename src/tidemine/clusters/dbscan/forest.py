"""The index: k-d trees whose leaves are packets, one tree for each run of arrivals.

Nodes lie in depth-first order, tree after tree, so a search needs no stack: it goes on to the next
node, or skips the subtree.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tidemine.clusters.dbscan.packets import WIDTH
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int32s, Int64s, i64, u32
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel, thread_count

_SAMPLE = 48
"""The most points that choose the column along which a node is split."""

_PARALLEL = 256
"""The fewest packets that are worth building on two threads."""


class Forest(NamedTuple):
    """Points by slot, and the nodes above them. It never changes."""

    packets: Floats
    boxes: Floats
    skips: Int32s
    """The node that follows each subtree. A leaf is followed by the next node."""
    firsts: Int32s
    """The first packet under each node."""
    homes: Int32s
    """The node of each packet."""

    @property
    def roots(self) -> list[int]:
        """The top node of each tree."""
        roots = [0]
        while roots[-1] < len(self.skips):
            roots.append(int(self.skips[roots[-1]]))
        return roots[:-1]

    def points(self, slots: Int64s) -> Floats:
        """The points in these slots, as rows."""
        return np.ascontiguousarray(self.packets[slots // WIDTH, :, slots % WIDTH])

    def grafted(self, packets: int, tree: "Forest") -> "Forest":
        """The trees that hold the first so many `packets`, and then another."""
        if not packets:
            return tree
        nodes = int(self.homes[packets - 1]) + 1
        moved = (*tree[:2], tree.skips + nodes, tree.firsts + packets, tree.homes + nodes)
        kept = (packets, nodes, nodes, nodes, packets)
        parts: Iterable[tuple[Any, ...]] = zip(self, kept, moved, strict=True)
        return Forest(*(_joined(*each) for each in parts))


def _joined(head: arrays.Array, size: int, tail: arrays.Array) -> arrays.Array:
    out = arrays.empty(head[:size].size + tail.size, tail.dtype).reshape(-1, *tail.shape[1:])
    return np.concatenate([head[:size], tail], out=out)


def plant(points: Floats) -> tuple[Forest, Int32s]:
    """One tree, and the row of `points` in each slot. The last packet is padded, with row -1.

    Where a subtree holds only copies of one point, its earlier packets hold the earlier rows.
    """
    size, columns = points.shape
    packets = -(-size // WIDTH)
    nodes = max(0, 2 * packets - 1)
    tree = Forest(
        arrays.empty(packets * columns * WIDTH, np.float64).reshape(packets, columns, WIDTH),
        arrays.empty(nodes * columns * 2, np.float64).reshape(nodes, columns, 2),
        np.full(nodes, nodes, np.int32),
        np.zeros(nodes, np.int32),
        np.empty(packets, np.int32),
    )
    keys, rows = np.arange(size), np.empty(packets * WIDTH, np.int32)

    def split(first: int, last: int) -> None:
        _split(first, last, points, keys, tree, np.empty((2, columns)))

    def finish(top: int) -> None:
        split(top, int(tree.skips[top]))
        _fill(top, int(tree.skips[top]), points, keys, tree, rows)

    level, above = [0] * bool(size), []
    while level and len(level) < thread_count() and packets >= _PARALLEL * len(level):
        parallel(lambda node: split(node, node + 1), level)
        above += level
        level = [child for node in level for child in (node + 1, int(tree.skips[node + 1]))]
    parallel(finish, level)
    for node in reversed(above):
        _fill(node, node + 1, points, keys, tree, rows)
    return tree, rows


@kernel
def _split(first: int, last: int, points: Floats, keys: Int64s, tree: Forest, sums: Floats) -> None:
    """Halve these nodes in turn. A key is a rough coordinate above a row, so no two are equal."""
    skips, firsts = tree.skips, tree.firsts
    for node in range(first, last):
        packets = (skips[node] - node + 1) // 2
        if packets == 1:
            continue
        half = (packets + 1) // 2
        left, right = node + 1, node + 2 * half
        skips[left], skips[right] = right, skips[node]
        firsts[left], firsts[right] = firsts[node], firsts[node] + half
        start = WIDTH * i64(firsts[node])
        ours = keys[start : start + WIDTH * packets]
        column = _widest(points, ours, sums)
        origin = points[u32(ours[len(ours) // 2]), column]
        for at in range(len(ours)):
            row = u32(ours[at])
            bits = i64(np.float32(points[row, column] - origin).view(np.int32))
            ours[at] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | i64(row)
        _select(ours, WIDTH * half)


@inlined
def _widest(points: Floats, keys: Int64s, sums: Floats) -> int:
    """The column in which a sample lies farthest from its mean."""
    taken = min(_SAMPLE, 8 + len(keys) // 8)
    step, columns = len(keys) // taken, points.shape[1]
    for column in range(columns):
        sums[0, column] = sums[1, column] = 0
    for at in range(taken):
        for column in range(columns):
            sums[0, column] += points[u32(keys[at * step]), column]
    for at in range(taken):
        for column in range(columns):
            sums[1, column] += abs(taken * points[u32(keys[at * step]), column] - sums[0, column])
    best = 0
    for column in range(columns):
        if sums[1, column] > sums[1, best]:
            best = column
    return best


@inlined
def _select(keys: Int64s, wanted: int) -> None:
    """Bring the `wanted` lowest keys to the front: quickselect, with no branch on a key."""
    low, high, seed = 0, len(keys), len(keys)
    while low < wanted < high:
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
        size = high - low
        third = size // 3
        at = low + ((size - 2 * third) * seed >> 31)
        a, b, c = keys[at], keys[at + third], keys[at + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        below = low
        for at in range(low, high):
            key = keys[u32(at)]
            keys[u32(at)] = keys[u32(below)]
            keys[u32(below)] = key
            below += key <= pivot
        if below <= wanted:
            low = below
        else:
            high = below


@kernel
def _fill(first: int, last: int, points: Floats, keys: Int64s, tree: Forest, rows: Int32s) -> None:
    """Write the packets and the boxes of these nodes, from the bottom up."""
    packets, boxes = tree.packets, tree.boxes
    for node in range(last - 1, first - 1, -1):
        if tree.skips[node] > node + 1:
            right = tree.skips[node + 1]
            for column in range(points.shape[1]):
                boxes[node, column, 0] = min(boxes[node + 1, column, 0], boxes[right, column, 0])
                boxes[node, column, 1] = max(boxes[node + 1, column, 1], boxes[right, column, 1])
            continue
        packet = tree.firsts[node]
        tree.homes[packet] = node
        for lane in range(WIDTH):
            slot = packet * WIDTH + lane
            row = u32(keys[min(slot, len(keys) - 1)])
            rows[slot] = i64(row) if slot < len(keys) else -1
            for column in range(points.shape[1]):
                packets[packet, column, lane] = points[row, column]
        for column in range(points.shape[1]):
            low = high = packets[packet, column, 0]
            for lane in range(WIDTH):
                low = min(low, packets[packet, column, lane])
                high = max(high, packets[packet, column, lane])
            boxes[node, column, 0], boxes[node, column, 1] = low, high
