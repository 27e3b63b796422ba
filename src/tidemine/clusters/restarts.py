"""The search for a good mixture: EM, and moves that EM's own steps cannot make."""

import numpy as np

from tidemine.clusters import lloyd
from tidemine.clusters.em import Fit, Mixture, Shape, climb
from tidemine.clusters.features import Features
from tidemine.clusters.nearest import Centres

_ROUNDS = 8
_WORTH_A_ROUND = 5e-3
"""For each column, what a round must add to the mean log-likelihood for the search to go on."""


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

    It starts from k-means, or from an earlier mixture. Each round splits the components, lets
    them settle, and merges the pairs that lose the least likelihood until `count` are left.
    """
    if start is None or len(start.shares) != count:
        start = shape.fitted(lloyd.search(entries, count, random, tol=1e-3).clusters)
    best = climb(entries, start, shape, max_iter, tol)
    for _ in range(_ROUNDS if count > 1 else 0):
        grown = climb(entries, shape.fitted(_split(entries, best.mixture, count, random)), shape, 3, tol)
        found = climb(entries, _merged(grown.mixture, count, shape), shape, max_iter, tol)
        gain = found.likelihood - best.likelihood
        if gain > tol:
            best = found
        patience -= gain <= _WORTH_A_ROUND * entries.means.shape[1]
        if not patience:
            break
    return best


def _split(entries: Features, mixture: Mixture, count: int, random: np.random.Generator) -> Features:
    """The components' entries, parted among seeds that are drawn where the mixture fits worst."""
    guide = mixture.guide()
    labels, costs = guide.centres().nearest(entries.means)
    radii = np.maximum(costs - np.take(guide.offsets, labels), 0)
    mass = entries.weights * radii
    more = min(count + 2, np.count_nonzero(mass))
    drawn = random.choice(entries.size, more, False, mass / mass.sum()) if more else labels[:0]
    parents = np.concatenate([np.arange(len(mixture.shares)), labels[drawn], labels[drawn]])
    step = (entries.means[drawn] - mixture.means[labels[drawn]]) * 0.1
    means = mixture.means[parents] + np.concatenate([np.zeros(mixture.means.shape), step, -step])
    centres = Centres.of(means, 1 / mixture.variances[parents], np.take(guide.offsets, parents))
    return centres.gather(entries, len(means))[1]


def _merged(mixture: Mixture, count: int, shape: Shape) -> Mixture:
    """At most `count` components, by Runnalls's (2007) bound on what a merge loses."""
    shares, means, variances = (part.copy() for part in mixture)
    own = shares * (np.log(variances).sum(axis=1) - 2 * np.log(shares))

    def joint(at: int, others: slice | int) -> tuple[np.ndarray, ...]:
        total = shares[at] + shares[others]
        part = np.asarray(shares[others] / total)[..., None]
        gaps = means[others] - means[at]
        spread = variances[at] + part * (variances[others] - variances[at] + (1 - part) * gaps**2)
        if shape.spherical:
            spread[:] = spread.mean(axis=-1, keepdims=True)
        return total, means[at] + part * gaps, spread

    def losses(at: int) -> np.ndarray:
        total, _, spread = joint(at, slice(None))
        lost = total * np.log(spread).sum(axis=1) - own - own[at]
        lost[at] = np.inf
        return np.where(alive, lost, np.inf)

    own = shares * np.log(variances).sum(axis=1)
    alive = np.ones(len(shares), bool)
    table = np.array([losses(at) for at in range(len(shares))])
    for _ in range(len(shares) - count):
        kept, gone = divmod(int(table.argmin()), len(shares))
        shares[kept], means[kept], variances[kept] = joint(kept, gone)
        own[kept], alive[gone] = shares[kept] * np.log(variances[kept]).sum(), False
        table[gone] = table[:, gone] = np.inf
        table[kept] = table[:, kept] = losses(kept)
    return Mixture(shares[alive], means[alive], variances[alive])
