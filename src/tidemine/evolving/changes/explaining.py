"""Telling new changes from the echoes of others.

When one item doubles, so does every set that holds it, and when baskets grow, everything rises.
Each such cause predicts a ratio of supports. A change is explained unless it goes significantly
beyond every prediction.
"""

import math
from typing import NamedTuple

import numpy as np

from tidemine.data.set_index import SetIndex
from tidemine.data.sets import Sets
from tidemine.evolving.changes.significance import Side, q_values, surprise
from tidemine.patterns.lattice import one_less
from tidemine.runtime.arrays import Floats, Int64s, Mask

NOTHING, BASKET_SIZE = -1, -2


class Explanation(NamedTuple):
    causes: Int64s
    """For each change, the row of a smaller changed set, or BASKET_SIZE, or NOTHING."""
    surprise: Floats
    """The chi-squared statistic of what is left unexplained."""


def explain(
    sets: Sets, a: Side, b: Side, inflation: Floats, changed: Int64s, fdr: float
) -> Explanation:
    """The causes of the changes at rows `changed`. Subsets that `sets` lacks explain nothing."""
    shifts = np.log((b.counts + 0.5) / (b.total + 1) * (a.total + 1) / (a.counts + 0.5))
    signs, lengths = np.sign(shifts[changed]), sets.lengths[changed]
    growth = size_shifts(a, b, int(lengths.max(initial=0)))

    index, ours = SetIndex(sets), sets.take(changed)
    smaller, owners = one_less(ours)
    rests = index.find(smaller)
    items = index.find(Sets.from_matrix(ours.codes[:, None], sets.labels))
    sign, length = signs[owners], lengths[owners]
    alone = np.where(items >= 0, sign * shifts[items], 0)
    added = np.maximum(np.maximum(alone, 0), sign * (growth[length] - growth[length - 1]))
    predicted = np.where(rests >= 0, sign * shifts[rests] + added, 0)

    by_size = np.maximum(signs * growth[lengths], 0)
    by_any = by_size.copy()
    np.maximum.at(by_any, owners, predicted)
    beyond_size, beyond_any = (
        surprise(a, b, changed, signs * reach, signs) / inflation[changed]
        for reach in (by_size, by_any)
    )

    # The culprit is the changed subset that moved furthest the same way, or else its own culprit.
    causes = np.full(len(sets) + 1, NOTHING)
    causes[changed[~_stands(beyond_size, len(sets), fdr) & (by_size > 0)]] = BASKET_SIZE
    is_changed = np.zeros(len(sets) + 1, bool)
    is_changed[changed] = True
    echoes = ~_stands(beyond_any, len(sets), fdr)
    suspects, owners = np.append(rests, items), np.tile(owners, 2)
    moved = np.tile(sign, 2) * shifts[suspects]
    able = is_changed[suspects] & (moved > 0) & echoes[owners] & (lengths[owners] > 1)
    order = np.flatnonzero(able)[np.argsort(moved[able], kind="stable")]
    for size in np.unique(lengths[owners[order]]):
        pairs = order[lengths[owners[order]] == size]
        roots = causes[suspects[pairs]]
        causes[changed[owners[pairs]]] = np.where(roots == NOTHING, suspects[pairs], roots)
    return Explanation(causes[changed], beyond_any)


def size_shifts(a: Side, b: Side, longest: int) -> Floats:
    """For each length, the log of the ratio of supports that basket sizes alone would bring.

    If items fell at random, a set's support would follow the number of sets of its length that
    the average basket holds.
    """
    shifts = np.zeros(longest + 1)
    if a.sizes is None or b.sizes is None:
        return shifts
    held = [a.sizes / max(a.total, 1), b.sizes / max(b.total, 1)]
    for length in range(1, longest + 1):
        held = [each * np.maximum(np.arange(len(each)) - length + 1, 0) for each in held]
        in_a, in_b = (each.sum() for each in held)
        if not in_a or not in_b:
            break
        shifts[length] = math.log(in_b / in_a)
        held = [each / in_a for each in held]
    return shifts


def _stands(statistics: Floats, tests: int, fdr: float) -> Mask:
    p = np.fromiter(map(math.erfc, np.sqrt(statistics / 2).tolist()), float, len(statistics))
    return q_values(p, tests) <= fdr
