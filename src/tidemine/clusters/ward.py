"""Ward's agglomeration of weighted features, by a chain of nearest neighbours."""

import numpy as np

from tidemine.clusters.features import Features
from tidemine.clusters.lanes import LANES, if_less, load, lowest, positions, splat
from tidemine.clusters.nearest import Centres, distances
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.kernels import kernel


def agglomerate(entries: Features, count: int) -> Features:
    """At most `count` groups, by always merging the two that add the least squared error."""
    entries = entries.filled()
    size = entries.size
    if size <= count:
        return entries
    places, _, offsets = Centres.of(entries.means)
    lightness = np.ones(len(offsets))
    lightness[:size] = 1 / entries.weights
    into, heights, chain = np.arange(size), np.full(size, np.inf), np.empty(size, np.int64)
    _chain(entries.means.copy(), places, offsets, lightness, chain, np.empty(size), into, heights)
    roots = np.sort(np.argsort(heights, kind="stable")[size - count :])
    into[roots] = roots
    for _ in range(size.bit_length()):
        into = into[into]
    return entries.merged(np.searchsorted(roots, into), count)


@kernel
def _chain(
    means: Floats,
    places: Floats,
    offsets: Floats,
    lightness: Floats,
    chain: Int64s,
    links: Floats,
    into: Int64s,
    heights: Floats,
) -> None:
    """Merge every entry but the first `into` an earlier one, and note the cost in `heights`.

    An infinite offset hides an entry that is merged or on the chain. `lightness` is 1 / weight.
    """
    depth, left = 0, len(means)
    while left > 1:
        if not depth:
            chain[0], links[0], offsets[0], depth = 0, np.inf, np.inf, 1
        tip = chain[depth - 1]
        best, where = splat(np.inf), splat(0.0)
        for block in range(len(places)):
            both = load(lightness, block * LANES) + splat(lightness[tip])
            costs = distances(means, tip, places, block) / both + load(offsets, block * LANES)
            where = if_less(costs, best, splat(block * LANES), where)
            best = if_less(costs, best, costs, best)
        other, cost = lowest(best, where + positions())
        if cost < links[depth - 1]:
            chain[depth], links[depth], offsets[other] = other, cost, np.inf
            depth += 1
            continue
        if depth == 1:  # only if a cost overflows
            return
        kept, gone = min(tip, chain[depth - 2]), max(tip, chain[depth - 2])
        into[gone], heights[gone], offsets[kept] = kept, links[depth - 1], 0
        share = lightness[kept] / (lightness[kept] + lightness[gone])
        lightness[kept] = share * lightness[gone]
        for column in range(means.shape[1]):
            means[kept, column] += share * (means[gone, column] - means[kept, column])
            places[kept // LANES, column, kept % LANES] = means[kept, column]
        depth -= 2
        left -= 1
