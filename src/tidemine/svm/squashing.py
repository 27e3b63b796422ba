"""Likelihood squashing: rows that all plausible models treat alike are replaced by their mean.

Means alone are far too easy to separate once there are many features. Inside the margin, a
cluster's squared loss is its mean's plus w'Sw, where S is its scatter; so that is kept too, summed.
"""

from functools import partial

import numpy as np

from tidemine.clusters.features import Features
from tidemine.clusters.lloyd import seeds
from tidemine.runtime.arrays import Floats, Int64s, Mask
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import parallel
from tidemine.svm.batches import Batch, Scan, shares

DRAWS = 64
"""The models near the pilot, and so the length of a profile."""

REACH = 0.5
"""How far a draw moves a typical row's score, where the margin is at 1."""


def pilot_size(size: int) -> int:
    """The rows that the pilot is fitted on, and that the clusters' centres are chosen from."""
    return max(10_000, 2 * size)


class Squasher:
    """Clusters the rows on each side of one machine by their log-likelihoods under the draws."""

    def __init__(
        self, positive: int, pilot: Floats, sample: Batch, size: int, random: np.random.Generator
    ) -> None:
        self._positive, spread = positive, sample.x.std(axis=0)
        spread[spread <= 1e-12 * np.abs(sample.x[0])] = np.inf
        moves = random.normal(0, REACH, (len(spread), DRAWS)) / spread[:, None] / len(spread) ** 0.5
        self._origin = sample.x.mean(axis=0)
        self._w, self._b = pilot[:-1, None] + moves, pilot[-1] - self._origin @ moves
        self._centres: dict[int, Floats] = {}
        self._is_inside: dict[int, Mask] = {}
        count = size // 2
        for rows, side in sorted(self._sides(sample), key=lambda each: len(each[0].x)):
            pool = rows if len(rows.x) else sample.take(slice(1))
            profiles = self.profiles(pool, side)
            chosen = _scattered(profiles, count, random)
            self._centres[side], count = profiles[chosen], size - len(chosen)
            self._is_inside[side] = (pool.x[chosen] @ pilot[:-1] + pilot[-1]) * (2 * side - 1) < 1

    def profiles(self, rows: Batch, side: int) -> Floats:
        """Each row's logistic log-likelihood under each draw."""
        margins = (rows.x @ self._w + self._b) * (2 * side - 1)
        return np.minimum(margins, 0) - np.log1p(np.exp(-np.abs(margins)))

    def squash(self, scan: Scan) -> tuple[Batch, Floats]:
        """One scan: the clusters, with code 1 on the positive side, and the scatter within them."""
        first, width = len(self._centres[0]), len(self._w)
        count = first + len(self._centres[1])
        totals, squares = np.zeros((count, width + 1)), np.zeros((width, width))
        for batch in scan():
            for part in parallel(partial(self._sums, batch), shares(len(batch.x), count, 1024)):
                totals, squares = totals + part[0], squares + part[1]
        used = np.flatnonzero(totals[:, -1])
        weights = totals[used, -1]
        means = totals[used, :-1] / weights[:, None]
        is_inside = np.concatenate([self._is_inside[0], self._is_inside[1]])[used]
        scatter = squares - (means.T * (weights * is_inside)) @ means
        return Batch(means + self._origin, (used >= first).astype(np.int32), weights), scatter

    def _sums(self, batch: Batch, tiles: list[slice]) -> tuple[Floats, Floats]:
        width = len(self._w)
        totals = [np.zeros((len(self._centres[side]), width + 1)) for side in (0, 1)]
        squares = np.zeros((width, width))
        for tile in tiles:
            for rows, side in self._sides(batch.take(tile)):
                centres, x = self._centres[side], rows.x - self._origin
                closeness = self.profiles(rows, side) @ centres.T
                closeness -= np.vecdot(centres, centres) / 2
                clusters = closeness.argmax(axis=1)
                _add_rows(x, rows.weights, clusters, totals[side])
                inside = self._is_inside[side][clusters]
                x = x[inside] * np.sqrt(rows.weights[inside, None])
                squares += x.T @ x
        return np.concatenate(totals), squares

    def _sides(self, batch: Batch) -> list[tuple[Batch, int]]:
        return [(batch.take((batch.codes == self._positive) == side), side) for side in (0, 1)]


def _scattered(profiles: Floats, count: int, random: np.random.Generator) -> Int64s:
    """Up to `count` centres, each likelier the farther it is from those before it (k-means++)."""
    first = random.integers(len(profiles))
    gaps, rows = profiles - profiles[first], Features.rows(profiles)
    return np.append(first, seeds(rows, np.vecdot(gaps, gaps), max(count - 1, 0), random))


@kernel
def _add_rows(x: Floats, weights: Floats, clusters: Int64s, totals: Floats) -> None:
    for row in range(len(x)):
        total = totals[clusters[row]]
        for column in range(x.shape[1]):
            total[column] += weights[row] * x[row, column]
        total[-1] += weights[row]
