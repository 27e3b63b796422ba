"""Expectation maximisation on weighted features, for Gaussians without correlations."""

import math
from typing import NamedTuple

import numpy as np

from tidemine.clusters.compression import Guide
from tidemine.clusters.features import Features, add, finish, parts
from tidemine.clusters.lanes import LANES, fused, if_less, least, load, splat, store
from tidemine.clusters.nearest import Centres, costs_at
from tidemine.runtime.arrays import Floats
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel

NEGLIGIBLE = 60.0
"""A cost this much above the least is a share below 1e-13, which a density leaves out."""

SLIGHT = 1e-7
"""A component takes no share of an entry below this."""


class Mixture(NamedTuple):
    shares: Floats
    means: Floats
    variances: Floats

    def guide(self) -> Guide:
        """A row's cost at a component is -2 times the log of its share times its density."""
        offsets = np.log(2 * np.pi * self.variances).sum(axis=1) - 2 * np.log(self.shares)
        clusters = Features(self.shares, self.means, self.variances * self.shares[:, None])
        return Guide(clusters, 1 / self.variances, offsets)


class Fit(NamedTuple):
    mixture: Mixture
    likelihood: float
    """A floor under the mean log-likelihood of the rows, which is exact for plain rows."""
    steps: int
    converged: bool


class Shape(NamedTuple):
    """What the variances may be."""

    spherical: bool
    floor: float

    def fitted(self, clusters: Features) -> Mixture:
        clusters = clusters.filled()
        variances = clusters.variances + self.floor
        if self.spherical:
            variances[:] = variances.mean(axis=1, keepdims=True)
        return Mixture(clusters.weights / clusters.weights.sum(), clusters.means, variances)


def climb(entries: Features, mixture: Mixture, shape: Shape, max_iter: int, tol: float) -> Fit:
    """EM steps, until one adds less than `tol` to the mean log-likelihood.

    An entry moves whole: its responsibilities come from the mean log density of its rows.
    """
    likelihood, total = -np.inf, entries.weights.sum()
    for step in range(1, max_iter + 1):
        clusters, summed = _step(entries, mixture.guide().centres(), len(mixture.shares))
        before, likelihood, mixture = likelihood, summed / total, shape.fitted(clusters)
        if likelihood - before < tol:
            return Fit(mixture, float(likelihood), step, True)
    return Fit(mixture, float(likelihood), max_iter, False)


def densities(rows: Floats, centres: Centres, count: int = 0) -> tuple[Floats, Floats]:
    """Each row's log density, and its responsibilities if their `count` is given."""
    logs, shares = np.empty(len(rows)), np.empty((len(rows), count))

    def one(cut: slice) -> None:
        _densities(rows[cut], *centres, np.empty(len(centres.offsets)), logs[cut], shares[cut])

    parallel(one, parts(len(rows), 2 * centres.work))
    return logs, shares


def _step(entries: Features, centres: Centres, count: int) -> tuple[Features, float]:
    def one(cut: slice) -> tuple[Features, float]:
        made = Features.zeros(count, entries.means.shape[1])
        scratch = np.zeros(made.means.shape), np.empty(len(centres.offsets))
        return made, _expect(*entries.take(cut), *centres, *made, *scratch)

    clusters, sums = zip(*parallel(one, parts(entries.size, 4 * centres.work)), strict=True)
    return Features.pooled(clusters), sum(sums)


@inlined
def _softened(costs: Floats, cheapest: float, cutoff: float) -> tuple[float, float]:
    """Turn costs into weights. Return their sum, and the log density that the costs add up to."""
    total = 0.0
    for at in range(len(costs)):
        excess = costs[at] - cheapest
        costs[at] = 1.0 if excess == 0 else math.exp(-0.5 * excess) if excess < cutoff else 0.0
        total += costs[at]
    return total, (0.0 if total == 1 else math.log(total)) - 0.5 * cheapest


@kernel
def _densities(
    rows: Floats,
    places: Floats,
    scales: Floats,
    offsets: Floats,
    costs: Floats,
    logs: Floats,
    shares: Floats,
) -> None:
    for row in range(len(rows)):
        best = splat(np.inf)
        for block in range(len(places)):
            own = costs_at(rows, row, places, scales, offsets, block)
            store(costs, block * LANES, own)
            best = if_less(own, best, own, best)
        total, logs[row] = _softened(costs, least(best), 1500.0 if shares.shape[1] else NEGLIGIBLE)
        for component in range(shares.shape[1]):
            shares[row, component] = costs[component] / total


@kernel
def _expect(
    weights: Floats,
    means: Floats,
    scatter: Floats,
    places: Floats,
    scales: Floats,
    offsets: Floats,
    totals: Floats,
    pivots: Floats,
    squares: Floats,
    sums: Floats,
    costs: Floats,
) -> float:
    """Share the entries among the components, and return their weighted log-likelihood."""
    likelihood, width = 0.0, means.shape[1]
    for line in range(len(weights)):
        best, weight = splat(np.inf), weights[line]
        for block in range(len(places)):
            within = splat(0.0)
            for column in range(scatter.shape[1]):
                scale = load(scales, (block * width + column) * LANES)
                within = fused(splat(scatter[line, column]), scale, within)
            own = costs_at(means, line, places, scales, offsets, block) + within / splat(weight)
            store(costs, block * LANES, own)
            best = if_less(own, best, own, best)
        total, density = _softened(costs[: len(totals)], least(best), NEGLIGIBLE)
        likelihood += weight * density
        for group in range(len(totals)):
            if costs[group] > SLIGHT:
                share = costs[group] / total
                add(means, scatter, line, weight, share, totals, pivots, squares, sums, group)
    finish(totals, pivots, squares, sums)
    return likelihood
