"""Finding the nearest of many centres, LANES of them at a time.

Distances come from differences, never from dot products, so they hold far from the origin.
"""

import math
from typing import NamedTuple

import numpy as np

from tidemine.clusters.features import Features, parts
from tidemine.clusters.lanes import LANES, fused, if_less, load, lowest, positions, splat
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel

UNSCALED = np.empty((0, 0, LANES))


class Centres(NamedTuple):
    """Centres in blocks of LANES. A row's cost at one is ``offset + sum(scales * gaps**2)``."""

    places: Floats
    """By block, column and lane."""
    scales: Floats
    """Likewise, or UNSCALED."""
    offsets: Floats
    """Infinite in the lanes that hold no centre."""

    @classmethod
    def of(
        cls, means: Floats, scales: Floats | None = None, offsets: Floats | float = 0.0
    ) -> "Centres":
        every = np.full(padded(len(means)), np.inf)
        every[: len(means)] = offsets
        return cls(blocked(means), UNSCALED if scales is None else blocked(scales), every)

    @property
    def work(self) -> int:
        """About the time that one row takes, in multiplications."""
        return self.places.size // 4 + 32

    def nearest(self, rows: Floats) -> tuple[Int64s, Floats]:
        """The centre at which each row costs least, and that cost."""
        labels, costs = np.empty(len(rows), np.int64), np.empty(len(rows))
        parallel(
            lambda cut: label_nearest(rows[cut], *self, labels[cut], costs[cut]),
            parts(len(rows), self.work),
        )
        return labels, costs

    def gather(self, entries: Features, count: int) -> tuple[Int64s, Features]:
        """The nearest of `count` centres to each entry, and the entries of each as one feature."""
        labels = np.empty(entries.size, np.int64)

        def one(cut: slice) -> Features:
            own = entries.take(cut)
            label_nearest(own.means, *self, labels[cut], np.empty(own.size))
            return own._merged(labels[cut], count)

        return labels, Features.pooled(parallel(one, parts(entries.size, self.work)))


def padded(count: int) -> int:
    """Rounded up to whole blocks."""
    return -(-count // LANES) * LANES


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    made = arrays.empty(math.prod(shape), np.float64).reshape(shape)
    made.fill(0)
    return made


def blocked(means: Floats) -> Floats:
    """Lines of numbers by block, column and lane."""
    made = aligned(padded(len(means)) // LANES, means.shape[1], LANES)
    put_in_blocks(arrays.for_kernel(means, np.float64), made)
    return made


@kernel
def put_in_blocks(means: Floats, places: Floats) -> None:
    for line in range(len(means)):
        for column in range(means.shape[1]):
            places[line // LANES, column, line % LANES] = means[line, column]


@inlined
def distances(rows: Floats, row: int, places: Floats, block: int) -> Floats:
    """The squared distance from a row to each centre of a block."""
    width = rows.shape[1]
    at, even, odd = block * width * LANES, splat(0.0), splat(0.0)
    for column in range(0, width - 1, 2):
        gaps = splat(rows[row, column]) - load(places, at + column * LANES)
        even = fused(gaps, gaps, even)
        gaps = splat(rows[row, column + 1]) - load(places, at + (column + 1) * LANES)
        odd = fused(gaps, gaps, odd)
    if width % 2:
        gaps = splat(rows[row, width - 1]) - load(places, at + (width - 1) * LANES)
        even = fused(gaps, gaps, even)
    return even + odd


@inlined
def costs_at(
    rows: Floats, row: int, places: Floats, scales: Floats, offsets: Floats, block: int
) -> Floats:
    """A row's cost at each centre of a block."""
    costs = load(offsets, block * LANES)
    if not len(scales):
        return costs + distances(rows, row, places, block)
    for column in range(rows.shape[1]):
        at = (block * rows.shape[1] + column) * LANES
        gaps = splat(rows[row, column]) - load(places, at)
        costs = fused(gaps * gaps, load(scales, at), costs)
    return costs


@inlined
def nearest(
    rows: Floats, row: int, places: Floats, scales: Floats, offsets: Floats, first: int, last: int
) -> tuple[int, float]:
    """The cheapest centre for a row in some blocks, the first among equals, and its cost."""
    best, where = splat(np.inf), splat(first * LANES)
    for block in range(first, last):
        costs = costs_at(rows, row, places, scales, offsets, block)
        where = if_less(costs, best, splat(block * LANES), where)
        best = if_less(costs, best, costs, best)
    return lowest(best, where + positions())


@kernel
def label_nearest(
    rows: Floats, places: Floats, scales: Floats, offsets: Floats, labels: Int64s, costs: Floats
) -> None:
    for row in range(len(rows)):
        labels[row], costs[row] = nearest(rows, row, places, scales, offsets, 0, len(places))
