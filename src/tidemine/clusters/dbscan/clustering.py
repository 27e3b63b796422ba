"""The clusters of some rows, and the clusters that follow when rows come or go."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from tidemine.clusters.dbscan import splits
from tidemine.clusters.dbscan.forest import Forest, plant
from tidemine.clusters.dbscan.neighbours import Neighbours
from tidemine.clusters.dbscan.packets import WIDTH, Bits, bits_of, mask_of, size_of, slots_of
from tidemine.clusters.features import Features
from tidemine.clusters.unions import find
from tidemine.runtime.arrays import Floats, Int32s, Int64s, Mask
from tidemine.runtime.kernels import kernel


@dataclass(frozen=True, eq=False)
class Clustering:
    """It never changes, so an update that fails or is interrupted leaves nothing half done."""

    eps: float
    min_samples: int
    forest: Forest
    rows: Int32s
    """For each slot, the place of its point in the order of arrival; -1 if it is vacant."""
    cores: Bits
    links: Int32s
    """For the slot of a core, the root of its cluster; for another, its nearest core or -1."""
    work: Counter[str] = field(default_factory=Counter)
    """What the step that made it cost."""

    @classmethod
    def of(cls, eps: float, min_samples: int, points: Floats) -> Self:
        forest, rows = plant(points[:0])
        return cls(eps, min_samples, forest, rows, bits_of(rows >= 0), rows).inserted(points)

    @classmethod
    def restored(
        cls, eps: float, min_samples: int, points: Floats, cores: Mask, links: Int32s
    ) -> Self:
        """The clustering that gave these `points`, `is_core` and `linked_rows`."""
        forest, rows = plant(points)
        slots = np.full(len(points) + 1, -1, np.int32)
        slots[rows[: len(points)]] = np.arange(len(points))
        by_slot = bits_of(np.append(cores, False)[rows])
        return cls(eps, min_samples, forest, rows, by_slot, slots[np.append(links, -1)[rows]])

    @cached_property
    def held(self) -> Bits:
        return bits_of(self.rows >= 0)

    def __len__(self) -> int:
        return size_of(self.held)

    @cached_property
    def slots(self) -> Int64s:
        """The slot of each row."""
        slots = np.empty(len(self) + 1, np.int64)
        slots[self.rows] = np.arange(len(self.rows))
        return slots[:-1]

    @property
    def points(self) -> Floats:
        return self.forest.points(self.slots)

    @property
    def is_core(self) -> Mask:
        return mask_of(self.cores)[self.slots]

    @property
    def linked_rows(self) -> Int32s:
        return np.append(self.rows, np.int32(-1))[self.links[self.slots]]

    @cached_property
    def labels(self) -> Int64s:
        """The cluster of each row, or -1. Clusters are in the order of their first cores."""
        lowest = np.full(len(self.rows), len(self), np.int32)
        roots = np.empty(len(self.rows), np.int32)
        roots = roots[: _find_lowest(self.cores, self.links, self.rows, lowest, roots)]
        lowest[roots[np.argsort(lowest[roots])]] = np.arange(len(roots))
        labels = np.empty(len(self), np.int64)
        _spread(self.links, self.rows, lowest, labels)
        return labels

    @cached_property
    def features(self) -> Features:
        return Features.of(self.points, self.labels, int(self.labels.max(initial=-1)) + 1)

    def inserted(self, points: Floats) -> Self:
        """With more rows at the end. Only the points within twice `eps` of them are asked about."""
        if not len(points):
            return replace(self, work=Counter())
        grown = self._replanted(self._first_to_replant(len(points)), points)
        neighbours, held, links = grown._neighbours(), grown.held, grown.links
        new = bits_of(grown.rows >= len(self))
        thin = held & ~grown.cores & ~new
        asked = new | (neighbours.around(new, thin) if thin.any() else thin)
        promoted, alone = neighbours.crowded(asked, held, self.min_samples)
        cores, thin = grown.cores | promoted, thin & ~promoted
        slots = slots_of(promoted)
        links[slots] = slots
        neighbours.link(promoted, cores, links)
        _flatten(cores, links)
        nearer = neighbours.around(promoted, thin) if thin.any() else thin
        neighbours.nearest(nearer | (new & ~promoted & ~alone), cores, grown.rows, links)
        return replace(grown, cores=cores, work=neighbours.work)

    def deleted(self, gone: Mask) -> Self:
        """Without the rows of a mask."""
        if 2 * np.count_nonzero(gone) > len(self):
            return self.of(self.eps, self.min_samples, self.forest.points(self.slots[~gone]))
        places = np.append(np.cumsum(~gone, dtype=np.int32), np.int32(0)) - 1
        places[:-1][gone] = -1
        rows, links, neighbours = places[self.rows], self.links.copy(), self._neighbours()
        held = bits_of(rows >= 0)
        asked = neighbours.around(self.held & ~held, self.cores & held)
        cores = (self.cores & held & ~asked) | neighbours.crowded(asked, held, self.min_samples)[0]
        if (lost := self.cores & ~cores).any():
            adrift = bits_of(np.append(mask_of(lost), False)[links]) | lost
            splits.mend(neighbours, lost, cores, links)
            neighbours.nearest(adrift & held & ~cores, cores, rows, links)
        left = replace(self, rows=rows, cores=cores, links=links, work=neighbours.work)
        return left._replanted(0, self._no_points) if len(rows) > 2 * len(left) else left

    def rows_like(self, points: Floats) -> Int64s:
        """For each point the earliest equal row that no other has taken, or -1 if none is left."""
        tree, planted = plant(points)
        equal = Neighbours(self.forest, 0.0).around(bits_of(planted >= 0), self.held, tree.packets)
        slots = slots_of(equal)
        slots = slots[np.argsort(self.rows[slots])]
        both = np.concatenate([self.forest.points(slots), points])
        order = np.lexsort(both.T)  # among equals: the rows by age, and then the points
        both, asked = both[order], order >= len(slots)
        fresh = np.append(True, (both[1:] != both[:-1]).any(axis=1))
        kinds = np.cumsum(fresh) - 1
        starts, stock = np.flatnonzero(fresh), np.bincount(kinds, ~asked).astype(np.int64)
        at, kinds = np.flatnonzero(asked), kinds[asked]
        partners = at - stock[kinds]
        served = partners < starts[kinds] + stock[kinds]
        found = np.full(len(points), -1)
        found[order[at[served]] - len(slots)] = self.rows[slots[order[partners[served]]]]
        return found

    def predict(self, points: Floats) -> Int64s:
        """The cluster of each point's nearest core within `eps`, or -1."""
        tree, order = plant(points)
        found = np.full(len(order), -1, np.int32)
        self._neighbours().nearest(bits_of(order >= 0), self.cores, self.rows, found, tree.packets)
        labels, near = np.full(len(points), -1), found >= 0
        labels[order[near]] = self.labels[self.rows[found[near]]]
        return labels

    def typical_reach(self) -> float:
        """Roughly the `eps` at which half of the rows would be cores, if that is above this one."""
        sample = np.zeros(len(self.rows), np.bool_)
        sample[self.slots[:: max(1, len(self) // 100)]] = True
        boxes = self.forest.boxes[self.forest.roots]
        low, high = self.eps, math.hypot(*np.ptp(boxes, axis=(0, 2)), self.eps)
        while low * 1.02 < high < math.inf:
            middle = math.sqrt(low) * math.sqrt(high)
            neighbours = Neighbours(self.forest, middle * middle)
            cores = neighbours.crowded(bits_of(sample), self.held, self.min_samples)[0]
            enough = 2 * size_of(cores) >= sample.sum()
            low, high = (low, middle) if enough else (middle, high)
        return high

    @property
    def _no_points(self) -> Floats:
        return np.empty((0, self.forest.packets.shape[1]))

    def _neighbours(self) -> Neighbours:
        return Neighbours(self.forest, self.eps * self.eps)

    def _first_to_replant(self, arrivals: int) -> int:
        """Each tree is over twice the size of the next: there are few, and points seldom move."""
        first = len(self.rows)
        for root in reversed(self.forest.roots):
            start = WIDTH * int(self.forest.firsts[root])
            if first - start > 2 * (len(self.rows) - first + max(arrivals, WIDTH)):
                break
            first = start
        return first

    def _replanted(self, first: int, points: Floats) -> Self:
        """With one tree for the slots from `first` on and for more `points`, as noise so far."""
        moving = first + np.flatnonzero(self.rows[first:] >= 0)
        moving = moving[np.argsort(self.rows[moving])]
        arrivals = np.arange(len(self), len(self) + len(points), dtype=np.int32)
        if len(moving):
            points = np.concatenate([self.forest.points(moving), points])
        tree, order = plant(points)
        planted = np.concatenate([self.rows[moving], arrivals, [-1]], dtype=np.int32)[order]
        rows = np.concatenate([self.rows[:first], planted])
        links, cores = np.full(len(rows), -1, np.int32), np.zeros(len(rows), np.bool_)
        links[:first], cores[:first] = self.links[:first], mask_of(self.cores[: first // WIDTH])
        if len(moving):
            old = np.flatnonzero((order >= 0) & (order < len(moving)))
            sources, targets = moving[order[old]], first + old
            links[targets], cores[targets] = self.links[sources], mask_of(self.cores)[sources]
            moves = np.full(len(self.rows) - first, -1, np.int32)
            moves[sources - first] = targets
            moved = np.flatnonzero(links >= first)
            links[moved] = moves[links[moved] - first]
        forest = self.forest.grafted(first // WIDTH, tree)
        return replace(self, forest=forest, rows=rows, cores=bits_of(cores), links=links)


@kernel
def _flatten(cores: Bits, links: Int32s) -> None:
    for slot in range(len(links)):
        if cores[slot >> 5] >> (slot & 31) & 1:
            links[slot] = find(links, slot)


@kernel
def _find_lowest(cores: Bits, links: Int32s, rows: Int32s, lowest: Int32s, roots: Int32s) -> int:
    """List the roots, and give each the lowest row among its cores."""
    size = 0
    for slot in range(len(links)):
        if cores[slot >> 5] >> (slot & 31) & 1:
            root = links[slot]
            if rows[slot] < lowest[root]:
                lowest[root] = rows[slot]
            if root == slot:
                roots[size] = root
                size += 1
    return size


@kernel
def _spread(links: Int32s, rows: Int32s, numbers: Int32s, labels: Int64s) -> None:
    for slot in range(len(links)):
        if rows[slot] >= 0:
            labels[rows[slot]] = numbers[links[links[slot]]] if links[slot] >= 0 else -1
