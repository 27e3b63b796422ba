"""k-means on weighted features in memory."""

from typing import NamedTuple

import numpy as np

from tidemine.clusters.features import Features, merge_into, parts
from tidemine.clusters.lanes import LANES, if_less, load, store, summed
from tidemine.clusters.nearest import (
    Centres,
    blocked,
    distances,
    label_nearest,
    padded,
    put_in_blocks,
)
from tidemine.clusters.ward import agglomerate
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.kernels import inlined, kernel

_ROUNDS = 12
_WORTH_A_ROUND = 1e-3
"""The share of the error that a round must save for the search to go on."""


class Partition(NamedTuple):
    clusters: Features
    """None is empty."""
    error: float
    steps: int


def lloyd(entries: Features, centres: Floats, max_iter: int, tol: float = 0.0) -> Partition:
    """Lloyd's steps, until one saves no more than `tol` of the error."""
    error, steps = np.inf, 0
    while True:
        blocks = Centres.of(centres)
        if len(parts(entries.size, blocks.work)) == 1:
            made = Features.zeros(*centres.shape)
            scratch = (
                np.empty(centres.shape),
                np.empty(entries.size, np.int64),
                np.empty(entries.size),
            )
            error, more = _steps(
                *entries, *blocks, *made, *scratch, error, int(max_iter) - steps, float(tol)
            )
            return Partition(made.filled(), error, steps + more)
        clusters = blocks.gather(entries, len(centres))[1].filled()
        before, error, centres = error, float(clusters.scatter.sum()), clusters.means
        steps += 1
        if steps == max_iter or before - error <= tol * error:
            return Partition(clusters, error, steps)


@kernel
def _steps(
    weights: Floats,
    means: Floats,
    scatter: Floats,
    places: Floats,
    scales: Floats,
    offsets: Floats,
    totals: Floats,
    centres: Floats,
    squares: Floats,
    sums: Floats,
    labels: Int64s,
    costs: Floats,
    error: float,
    max_iter: int,
    tol: float,
) -> tuple[float, int]:
    """The same steps for too few entries to share out, where Python would take half of the time."""
    for step in range(1, max_iter + 1):
        label_nearest(means, places, scales, offsets, labels, costs)
        totals[:], squares[:], sums[:] = 0, 0, 0
        merge_into(weights, means, scatter, labels, totals, centres, squares, sums)
        before, error = error, squares.sum()
        if before - error <= tol * error:
            return error, step
        put_in_blocks(centres, places)
        for cluster in range(len(totals)):
            offsets[cluster] = 0 if totals[cluster] else np.inf
    return error, max_iter


def search(
    entries: Features,
    count: int,
    random: np.random.Generator,
    start: Floats | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
    patience: int = 1,
) -> Partition:
    """A good partition into `count` clusters, or fewer if there are fewer distinct means.

    Lloyd's steps cannot move a centre from a crowded place to a bare one. So each round adds
    centres as k-means++ does, lets them settle, and merges the cheapest until `count` are left.
    The search ends when `patience` rounds have saved little.
    """
    cold = start is None or len(start) > count
    best = lloyd(entries, entries.means[:1] if start is None or cold else start, max_iter, tol)
    for _ in range(_ROUNDS if count > 1 else 0):
        centres = best.clusters.means
        more = 2 * (count - len(centres)) + count // 2 + 2
        added = seeds(entries, Centres.of(centres).nearest(entries.means)[1], more, random)
        if not len(added):
            break
        # In many columns any mean is nearer than any row, so the old centres get a handicap.
        places = np.concatenate([centres, entries.means[added]])
        handicaps = np.append(best.clusters.radii**2, np.zeros(len(added)))
        first = Centres.of(places, None, handicaps).gather(entries, len(places))[1]
        grown = lloyd(entries, first.filled().means, 3)
        found = lloyd(entries, agglomerate(grown.clusters, count).means, max_iter, tol)
        saved, fuller = best.error - found.error, found.clusters.size > len(centres)
        if fuller or saved > tol * best.error:
            best = found
        patience -= not fuller and saved <= _WORTH_A_ROUND * best.error
        if patience <= 0 and best.clusters.size == count:
            break
    return best


def seeds(entries: Features, closest: Floats, count: int, random: np.random.Generator) -> Int64s:
    """Up to `count` entries, each drawn by its weight times its squared distance from the others.

    `closest` is each entry's squared distance from the centres that there are already.
    """
    weights, near = np.zeros((2, padded(entries.size)))
    weights[: entries.size], near[: entries.size] = entries.weights, closest
    chosen, places = np.empty(count, np.int64), blocked(entries.means)
    draws, sums = random.random(count), np.empty(len(places) + LANES)
    return chosen[: _seed(entries.means, places, weights, near, draws, sums, chosen)]


@kernel
def _seed(
    means: Floats,
    places: Floats,
    weights: Floats,
    closest: Floats,
    draws: Floats,
    sums: Floats,
    chosen: Int64s,
) -> int:
    for made in range(len(chosen)):
        total = 0.0
        for block in range(len(places)):
            near = load(closest, block * LANES)
            if made:
                new = distances(means, chosen[made - 1], places, block)
                near = if_less(new, near, new, near)
                store(closest, block * LANES, near)
            sums[block] = summed(near * load(weights, block * LANES))
            total += sums[block]
        if not total > 0:
            return made
        drawn, left = _drawn(sums[: len(places)], draws[made] * total)
        at = drawn * LANES
        store(sums, 0, load(closest, at) * load(weights, at))
        chosen[made] = at + _drawn(sums[:LANES], left)[0]
    return len(chosen)


@inlined
def _drawn(masses: Floats, left: float) -> tuple[int, float]:
    """The mass in which the running total passes `left`, and how far into it that is."""
    last = 0
    for at in range(len(masses)):
        if masses[at] > 0:
            if left < masses[at]:
                return at, left
            last, left = at, left - masses[at]
    return last, np.inf
