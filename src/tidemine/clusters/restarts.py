"""The search for a good mixture: EM, and moves that EM's own steps cannot make."""

import math

import numpy as np

from tidemine.clusters import lloyd
from tidemine.clusters.em import Fit, Mixture, Shape, climb
from tidemine.clusters.features import Features
from tidemine.clusters.nearest import Centres
from tidemine.runtime.arrays import Floats, Mask
from tidemine.runtime.kernels import inlined, kernel, shared

_ROUNDS = 8
_WORTH_A_ROUND = 0.01
"""What a round must add to the mean log-likelihood for the search to go on."""


def search(
    entries: Features,
    count: int,
    shape: Shape,
    random: np.random.Generator,
    start: Mixture | None,
    max_iter: int,
    tol: float,
    patience: int,
) -> Fit:
    """A mixture of `count` components, or fewer if there are fewer distinct means.

    It starts from k-means, or from an earlier mixture if that does clearly better. Each round
    splits the components, lets them settle, and merges those that lose least until `count` remain.
    """
    graded = _graded(entries)

    def better(found: Fit, best: Fit) -> float:
        windfall = _windfall(found.mixture, graded, shape) - _windfall(best.mixture, graded, shape)
        return found.likelihood - best.likelihood - max(windfall, 0)

    centres = None if start is None else start.means
    fresh = shape.fitted(lloyd.search(entries, count, random, centres, tol=1e-3).clusters)
    best = climb(entries, fresh, shape, max_iter, tol)
    if start is not None and len(start.shares) == len(fresh.shares):
        found = climb(entries, start, shape, max_iter, tol)
        if len(found.mixture.shares) == len(start.shares) and better(found, best) > _WORTH_A_ROUND:
            best = found
    for _ in range(_ROUNDS if count > 1 else 0):
        split = shape.fitted(_split(entries, best.mixture, count, random))
        grown = climb(entries, split, shape, 3, tol).mixture
        found = climb(entries, _merged(grown, count, shape), shape, max_iter, tol)
        gain = better(found, best) if len(found.mixture.shares) == count else 0
        if gain > tol:
            best = found
        patience -= gain <= _WORTH_A_ROUND
        if not patience:
            break
    return best


def _graded(entries: Features) -> Mask:
    """The columns with more than two values, whose variance is below the most that their range and
    mean allow."""
    total, columns = entries.total(), entries.means.T.copy()
    most = (columns.max(axis=1) - total.means[0]) * (total.means[0] - columns.min(axis=1))
    return total.variances[0] < 0.999 * most


def _windfall(mixture: Mixture, graded: Mask, shape: Shape) -> float:
    """The log-likelihood that comes of components that sit on one value of a graded column.

    Any rounded measurement offers such gains, and they say nothing about clusters.
    """
    shares, _, variances = mixture
    collapsed = (variances < 2 * shape.floor) & graded
    others, logs = shares[:, None] * ~collapsed, np.log(variances)
    usual = (others * logs).sum(axis=0) / np.maximum(others.sum(axis=0), 1e-300)
    return float(shares @ (collapsed * others.any(axis=0) * (usual - logs)).sum(axis=1)) / 2


def _split(
    entries: Features, mixture: Mixture, count: int, random: np.random.Generator
) -> Features:
    """The components' entries, parted among seeds that are drawn where the mixture fits worst."""
    guide = mixture.guide()
    labels, costs = guide.centres().nearest(entries.means)
    radii = np.maximum(costs - np.take(guide.offsets, labels), 0)
    mass = entries.weights * radii
    mass /= mass.sum() or 1
    more = min(count + 2, int(np.count_nonzero(mass)))
    drawn = random.choice(entries.size, more, False, mass) if more else labels[:0]
    parents = np.concatenate([np.arange(len(mixture.shares)), labels[drawn], labels[drawn]])
    step = (entries.means[drawn] - mixture.means[labels[drawn]]) * 0.1
    means = mixture.means[parents] + np.concatenate([np.zeros(mixture.means.shape), step, -step])
    centres = Centres.of(means, 1 / mixture.variances[parents], np.take(guide.offsets, parents))
    return centres.gather(entries, len(means))[1]


def _merged(mixture: Mixture, count: int, shape: Shape) -> Mixture:
    """At most `count` components, by always merging the pair whose rows then cost least more."""
    merged, size = Mixture(*(part.copy() for part in mixture)), len(mixture.shares)
    scratch = np.empty(size), np.empty((size, size)), np.empty(mixture.means.shape[1])
    _merge(*merged, shape.spherical, count, *scratch)
    return Mixture(*(part[merged.shares > 0] for part in merged))


@kernel
def _merge(
    shares: Floats,
    means: Floats,
    variances: Floats,
    spherical: bool,
    count: int,
    costs: Floats,
    losses: Floats,
    joint: Floats,
) -> None:
    """A component that is merged into another is left with no share."""
    size, kept = len(shares), -1
    for at in range(size):
        costs[at] = _cost(shares[at], variances[at])
    for _ in range(size - count):
        least, left, right = np.inf, 0, 0
        for a in range(size):
            for b in range(a + 1, size if shares[a] else 0):
                if shares[b]:
                    if kept < 0 or a == kept or b == kept:
                        cost = _join(shares, means, variances, spherical, a, b, joint)
                        losses[a, b] = cost - costs[a] - costs[b]
                    if losses[a, b] < least or not right:
                        least, left, right = losses[a, b], a, b
        costs[left], kept = _join(shares, means, variances, spherical, left, right, joint), left
        part = shares[right] / (shares[left] + shares[right])
        shares[left], shares[right] = shares[left] + shares[right], 0
        for column in range(len(joint)):
            means[left, column] += part * (means[right, column] - means[left, column])
            variances[left, column] = joint[column]


@shared
def _join(
    shares: Floats, means: Floats, variances: Floats, spherical: bool, a: int, b: int, out: Floats
) -> float:
    """The cost of two components as one, whose variances go to `out`."""
    part, total = shares[b] / (shares[a] + shares[b]), 0.0
    for column in range(len(out)):
        gap = means[b, column] - means[a, column]
        out[column] = (1 - part) * (variances[a, column] + part * gap * gap)
        out[column] += part * variances[b, column]
        total += out[column]
    for column in range(len(out) if spherical else 0):
        out[column] = total / len(out)
    return _cost(shares[a] + shares[b], out)


@inlined
def _cost(share: float, variances: Floats) -> float:
    logs = -2 * math.log(share)
    for variance in variances:
        logs += math.log(variance)
    return share * logs
