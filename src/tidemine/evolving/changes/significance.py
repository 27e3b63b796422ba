"""Which differences between two columns of counts are more than chance."""

from dataclasses import dataclass

import numpy as np

from tidemine.patterns.rules.significance import fisher_p
from tidemine.patterns.rules.table import Counts
from tidemine.runtime.arrays import Array, Floats, Int64s


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two data sets, as counts. The two must not share baskets."""

    counts: Int64s
    """The exact count of each pattern, frequent here or not."""
    total: int
    min_count: int = 0
    """The count at which this side put a pattern on the list; 0 if it had no say."""
    sizes: Int64s | None = None
    """The number of baskets of each size, if known."""

    @property
    def supports(self) -> Floats:
        return self.counts / max(self.total, 1)


def p_values(a: Side, b: Side, inflation: Floats | float = 1.0) -> Floats:
    """Fisher's exact test of equal supports, as twice the smaller tail.

    `inflation` is how many times the variance exceeds that of independent baskets. The counts are
    divided by it and rounded towards each other.
    """
    common = 2 * (a.counts + b.counts) > a.total + b.total  # then absences are what is counted
    in_a, in_b = (np.where(common, side.total - side.counts, side.counts) for side in (a, b))
    rose = in_b / max(b.total, 1) > in_a / max(a.total, 1)
    more = np.floor(np.where(rose, in_b, in_a) / inflation)
    fewer = np.ceil(np.where(rose, in_a, in_b) / inflation)
    tails = _tails(a.total + b.total, more + fewer, np.where(rose, b.total, a.total), more)
    return np.minimum(1, 2 * tails)


def chance_of_listing(a: Side, b: Side, inflation: Floats | float = 1.0) -> Floats:
    """The chance that a pattern with this pooled count, unchanged, is frequent on either side.

    A pattern near the threshold is listed only when luck lifts it on one side, so its p-value is
    small by construction. Dividing by this chance undoes that.
    """
    sides = [side for side in (a, b) if side.min_count]
    pooled = np.floor((a.counts + b.counts) / inflation)
    if not sides:
        return np.ones(len(pooled))
    tails = [
        _tails(a.total + b.total, pooled, side.total, np.ceil(side.min_count / inflation))
        for side in sides
    ]
    return np.minimum(1, np.sum(tails, axis=0))


def q_values(p: Floats, tests: int | None = None) -> Floats:
    """Benjamini and Hochberg's adjustment, for these p-values among so many `tests`."""
    order = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * (tests or len(p)) / np.arange(len(p), 0, -1))
    return np.minimum(q, 1)


def surprise(a: Side, b: Side, rows: Int64s, shifts: Floats | float, signs: Floats) -> Floats:
    """The G statistic of counts against a predicted log ratio; 0 where they stop short of it."""
    in_a, in_b = a.counts[rows], b.counts[rows]
    pooled, odds = in_a + in_b, np.exp(shifts) * b.total / max(a.total, 1)
    due_a, due_b = pooled / (1 + odds), pooled * odds / (1 + odds)
    cells = [(in_a, due_a), (in_b, due_b)]
    terms = [seen * np.log(np.maximum(seen, 1) / np.maximum(due, 1e-300)) for seen, due in cells]
    absent = np.maximum(1 - pooled / max(a.total + b.total, 1), 1e-9)
    return np.where(signs * (in_b - due_b) > 0, 2 * np.maximum(sum(terms), 0) / absent, 0)


def _tails(total: int, pooled: Array, side: Array | int, least: Array | float) -> Floats:
    """The chance that a side of so many baskets gets at least `least` of `pooled` holders."""
    columns = (np.array(each, np.int64) for each in np.broadcast_arrays(pooled, side, least))
    return np.clip(fisher_p(Counts(total, *columns)), 0, 1)
