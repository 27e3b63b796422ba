"""Clusters: the dense cells of one subspace that are connected by faces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tidemine.clusters.clique.cells import Level, faces
from tidemine.clusters.clique.grid import Grid
from tidemine.clusters.clusterer import NOISE
from tidemine.clusters.unions import find, join
from tidemine.data.set_index import distinct
from tidemine.data.sets import Sets
from tidemine.patterns.counting import holders
from tidemine.runtime.arrays import Int32s, Int64s, Mask, i64, offsets_of
from tidemine.runtime.kernels import kernel

_BACKDROP = 3

_MEMBERSHIPS = 1 << 25
"""About the most pairs of a row and a cluster that are listed at one time."""


@dataclass(frozen=True, eq=False)
class Clusters:
    """Cells, cluster by cluster: first those with more columns, then those with more rows."""

    grid: Grid
    cells: Sets
    counts: Int64s
    starts: Int64s
    """Where each cluster's cells start, and where the last one's end."""

    @classmethod
    def of(cls, grid: Grid, levels: Sequence[Level]) -> Self:
        """The clusters that these cells form. No level is empty."""
        cells, counts, sizes = [Sets.none(grid.labels)], [], []
        for level in reversed(levels):
            groups = _connected(level)
            rows = np.bincount(groups, level.counts)[groups]
            order = np.lexsort((*level.items.T[::-1], _first_of(level, groups), -rows))
            cells.append(level.sets.take(order))
            counts.append(level.counts[order])
            sizes.append(np.diff(np.flatnonzero(np.diff(groups[order], prepend=-1, append=-1))))
        counts, sizes = ([np.empty(0, np.int64), *each] for each in (counts, sizes))
        starts = offsets_of(np.concatenate(sizes))
        return cls(grid, Sets.concat(cells), np.concatenate(counts), starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Int64s:
        """The rows in each cluster."""
        return np.diff(offsets_of(self.counts)[self.starts])

    def places(self, cluster: int) -> tuple[Int32s, Int32s, Int64s]:
        """A cluster's columns; and the intervals and the count of each of its cells."""
        first, last = self.starts[cluster : cluster + 2]
        items = self.cells.codes[self.cells.offsets[first] : self.cells.offsets[last]]
        columns, intervals = np.divmod(items.reshape(last - first, -1), self.grid.stride)
        return columns[0], intervals, self.counts[first:last]

    def labels(self, baskets: Sets) -> Int64s:
        """The first cluster that holds each row, or NOISE."""
        labels = np.full(len(baskets), len(self))
        owners = np.repeat(np.arange(len(self)), np.diff(self.starts))
        items = baskets.codes.reshape(len(baskets), len(self.grid.edges))
        step = max(256, _MEMBERSHIPS // max(1, len(self)))
        for first in range(0, len(baskets), step):
            part = baskets
            if step < len(baskets):
                part = Sets.from_matrix(items[first : first + step], baskets.labels)
            offsets, rows = holders(part, self.cells)
            np.minimum.at(labels[first:], rows, np.repeat(owners, np.diff(offsets)))
        labels[labels == len(self)] = NOISE
        return labels

    def members(self, baskets: Sets, cluster: int) -> Int32s:
        """The rows that a cluster holds, in no order."""
        return holders(baskets, self.cells.take(np.arange(*self.starts[cluster : cluster + 2])))[1]


def without_shadows(levels: Sequence[Level]) -> list[Level]:
    """The cells with an excess, less the clusters that only project those of more columns."""
    standing, kept = [level.take(level.excess > 0) for level in levels], []
    for own, above in zip(standing, [*standing[1:], None], strict=False):
        if own and above and above.items.shape[1] == own.items.shape[1] + 1:
            own = own.take(~_is_shadow(own, _connected(own), above))
        kept += [own] * bool(own)
    return kept


def with_peaks(grid: Grid, level: Level, peaks: Level) -> Level:
    """With the other dense parts of its subspaces, such as a blob in line with two others.

    A part with many more rows than all that `level` has in its subspace is only their backdrop.
    """
    if not len(peaks):
        return level
    both = Level.joined([level, peaks.take(level.find(peaks.items) < 0)])
    groups, own = _connected(both), np.arange(len(both)) < len(level)
    spaces = distinct(grid.subspaces(both.sets))[1]
    held = np.bincount(spaces, both.counts * own)[spaces]
    return both.take(own | (np.bincount(groups, both.counts)[groups] <= _BACKDROP * held))


def count_clusters(levels: Sequence[Level]) -> int:
    return sum(len(np.unique(_connected(each))) for each in levels)


def _connected(level: Level) -> Int32s:
    """For each cell, the first of those that it is connected to."""
    links = np.arange(len(level), dtype=np.int32)
    for step in np.eye(level.items.shape[1], dtype=np.int32):
        _join_all(level.find(level.items + step), links)
    return links


@kernel
def _join_all(partners: Int32s, links: Int32s) -> None:
    for cell in range(len(links)):
        if partners[cell] >= 0:
            join(links, cell, i64(partners[cell]))
    for cell in range(len(links)):
        links[cell] = find(links, cell)


def _first_of(level: Level, groups: Int32s) -> Int64s:
    """For each cell, the rank by items of the first cell of its group."""
    firsts = np.full(len(level), len(level))
    np.minimum.at(firsts, groups[np.lexsort(level.items.T[::-1])], np.arange(len(level)))
    return firsts[groups]


def _is_shadow(level: Level, groups: Int32s, above: Level) -> Mask:
    """Whether cells with one more column account for half of the excess of each cell's group."""
    found = (
        np.bincount(face + 1, above.counts, len(level) + 1)[1:] for face in faces(above, level)
    )
    explained = np.minimum(sum(found), level.excess)
    return (2 * np.bincount(groups, explained) >= np.bincount(groups, level.excess))[groups]
