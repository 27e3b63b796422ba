"""What chance could have made of two sides whose baskets cannot be resampled.

Customers, or else baskets, are dealt into lots, and only each lot's counts are known. A customer is
in the same lot on both sides. Lots are independent, so their spread shows how much customers
inflate the variance, and swapping the two sides of some lots is a permutation test.
"""

from dataclasses import dataclass

import numpy as np

from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.evolving.changes.focus import Focus
from tidemine.evolving.changes.significance import Side
from tidemine.patterns import tallies
from tidemine.patterns.remote import RemoteSource
from tidemine.patterns.tallies import LOTS
from tidemine.runtime.arrays import Floats, Int64s

_SETS_AT_ONCE = 1 << 14
_CELLS = 1 << 22

_SHARED = 0.25
"""The correlation between the sides' lot sizes from which they are taken to share customers. It is
four standard errors above none."""


@dataclass(frozen=True)
class Chance:
    inflation: Floats | None
    deviations: Floats
    """That of the sides as they are, and then that of each permutation."""


def by_lots(a: Source, b: Source, sets: Sets, in_a: Side, in_b: Side, focus: Focus) -> Chance:
    has_customers = a.has_customers or b.has_customers
    deviations, inflation = np.zeros(1 + focus.resamples), np.ones(len(sets))
    swaps = np.random.default_rng(focus.seed).random((len(deviations), LOTS)) < 0.5
    swaps[0] = False
    # Only parts of one size can be swapped, so the larger side gives as much as the smaller has.
    shares = [min(in_a.total, in_b.total) / side.total for side in (in_a, in_b)]
    support = max(side.min_count / side.total for side in (in_a, in_b))
    for first in range(0, len(sets) if has_customers or focus.resamples else 0, _SETS_AT_ONCE):
        rows = np.arange(first, min(first + _SETS_AT_ONCE, len(sets)))
        lots_a, lots_b = (
            _by_lot(side, sets.take(rows), share).reshape(2, LOTS, -1)
            for side, share in zip((a, b), shares, strict=True)
        )
        own = _swapped(lots_a[0], lots_b[0], swaps, support, focus)
        deviations = focus.combined(np.column_stack([deviations, own]))
        if has_customers:
            inflation[rows] = _inflation(lots_a.sum(axis=0), lots_b.sum(axis=0))
    return Chance(inflation if has_customers else None, deviations)


def _by_lot(source: Source, wanted: Sets, share: float) -> Int64s:
    if isinstance(source, RemoteSource) and not source.loadable:
        return source.by_lot(wanted, share)
    loaded = source.load()
    return tallies.by_lot(loaded.baskets, tallies.customer_lots(loaded), wanted, share, seed=0)


def _swapped(a: Int64s, b: Int64s, swaps: np.ndarray, support: float, focus: Focus) -> Floats:
    """The deviation after each choice of lots to swap.

    It is over the sets that reach `support` on both sides together, which no swap changes. A set
    that one side alone lists may be there by luck, and a swap would have listed others.
    """
    both = a.sum(axis=0) + b.sum(axis=0)
    kept = both >= support * both[0] * (1 - 1e-12)
    a, b, both = a[:, kept], b[:, kept], both[kept]
    moved, deviations = (b - a).astype(float), []
    for some in np.array_split(swaps, 1 + len(swaps) * max(len(both), LOTS) // _CELLS):
        in_a = a.sum(axis=0) + some @ moved
        supports = (each[:, 1:] / np.maximum(each[:, :1], 1) for each in (in_a, both - in_a))
        deviations.append(focus.combined(focus.gaps(*supports)))
    return np.concatenate(deviations)


def _inflation(a: Int64s, b: Int64s) -> Floats:
    """As ``Pool.inflation``, with a lot in place of a customer."""
    total_a, total_b = int(a[:, 0].sum()), int(b[:, 0].sum())
    counts_a, counts_b = a[:, 1:].sum(axis=0), b[:, 1:].sum(axis=0)
    supports = (counts_a + counts_b) / (total_a + total_b)
    excess_a, excess_b = (each[:, 1:] - each[:, :1] * supports for each in (a, b))
    variance = np.square(excess_b / total_b - excess_a / total_a).sum(axis=0)
    if not _share_customers(a[:, 0], b[:, 0]):  # then any of them could have been on either side
        either = np.square(excess_a).sum(axis=0) + np.square(excess_b).sum(axis=0)
        variance = np.maximum(variance, either / (total_a * total_b))
    binomial = supports * (1 - supports) * (1 / total_a + 1 / total_b)
    alone = sum(
        (counts * (1 - 2 * supports) + total * supports**2) / total**2
        for counts, total in ((counts_a, total_a), (counts_b, total_b))
    )
    independent = np.where(binomial > 0, np.maximum(alone, binomial), np.inf)
    return np.round(np.maximum(variance / independent, 1), 6)


def _share_customers(a: Int64s, b: Int64s) -> bool:
    spread_a, spread_b = a - a.mean(), b - b.mean()
    return bool(spread_a @ spread_b > _SHARED * np.linalg.norm(spread_a) * np.linalg.norm(spread_b))
