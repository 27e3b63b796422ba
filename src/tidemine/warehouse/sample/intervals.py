"""The estimators of ICICLES, their intervals, and whether those can be trusted."""

import math
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from tidemine.data.aggregates import Groups
from tidemine.runtime.arrays import Floats, Mask

FEWEST = 30
"""No estimate rests on fewer sampled rows."""

_PER_SKEW = 10
"""An estimate needs this many rows for each unit of squared skewness: Cochran's rule, eased since
the intervals allow for skew."""

_OWN_TAIL = 3
"""A group has a tail of its own if its skewness is this much, and twice the column's, or more."""


class Design(NamedTuple):
    size: int
    """The copies in the sample."""
    population: int
    """The copies that it was drawn from: the frequencies of all the rows, added up."""
    confidence: float = 0.95
    unseen: float = 0
    """At most this many rows pass, and are sampled so thinly that all may have been missed."""
    heaviest: float = 0
    """The rows that a sampled one of those would stand for."""


class Shape(NamedTuple):
    """Values over the whole sample. A few matching rows would hide a long tail."""

    skew: float = 0
    reach: float = 0
    """How many deviations from the mean the furthest stored value lies, sampled or not."""
    mean: float = 0
    deviation: float = 0

    @classmethod
    def of(cls, values: Floats, weights: Floats, ends: Floats) -> Self:
        if not len(values):
            return cls(math.inf, math.inf)
        with np.errstate(all="ignore"):
            mean = np.average(values, weights=weights)
            squares = (apart := values - mean) * apart
            deviation = np.sqrt(np.average(squares, weights=weights))
            furthest = np.abs(ends - mean).max(initial=0)
            if values.min() == values.max() and np.isfinite(mean):
                return cls(0, math.inf if np.any(ends != values[0]) else 0, mean)
            skew = np.average(squares * apart, weights=weights) / deviation**3
            return cls(skew, furthest / deviation, mean, deviation)


@np.errstate(all="ignore")
def has_wild_tail(values: Floats, mean: float) -> bool:
    """Whether Hill's estimator, on the furthest of these, finds a tail without a variance."""
    if (top := math.isqrt(len(values))) < 2:
        return True
    furthest = np.partition(np.abs(values - mean), -top - 1)[-top - 1 :]
    return not np.log(furthest[1:] / furthest[0]).mean() <= 0.5


class Estimated(NamedTuple):
    """One aggregate, for each group."""

    estimate: Floats
    low: Floats
    high: Floats
    sampled: Floats
    is_sound: Mask


@np.errstate(all="ignore")  # whatever is not finite is not sound
def estimated(
    function: str, groups: Groups, values: Floats, weights: Floats, design: Design, shape: Shape
) -> Estimated:
    """From the sampled copies that pass and have a value. A weight is the rows that one stands for.

    The interval is Student's, widened on the side of any skew by the first Edgeworth term, and by
    the rows that a tuned sample may have missed altogether.
    """
    size, tail = design.size, (1 - design.confidence) / 2
    count, total, squared = map(groups.sums, (weights, weights * values, weights * weights))
    mean, effective = total / count, count * count / squared
    measured = values - mean[groups.codes] if function == "avg" else values
    shares = weights * measured
    first, second, third = map(groups.sums, (shares, shares * shares, shares * shares * shares))
    central = np.maximum(second - first**2 / size, 0)
    skew = np.nan_to_num(
        (third - 3 * first * second / size + 2 * first**3 / size**2) / central**1.5
    )
    error = np.sqrt((1 - size / design.population) * central * size / max(1, size - 1))
    z = -NormalDist().inv_cdf(tail)
    student = z + (z**3 + z) / (4 * effective)
    leans = np.array([skew, shape.skew / np.sqrt(effective), np.zeros_like(skew)])
    leans *= (2 * z * z + 1) / 6
    below, above = error * (student - leans.min(axis=0)), error * (student + leans.max(axis=0))
    if design.unseen:
        missed = min(design.unseen, -math.log(2 * tail) * design.heaviest)
        # They may be like the rows that were seen here, or like any others.
        usual = shape.mean - (mean if function == "avg" else 0)
        halves = []
        for half, sign in ((below, -1), (above, 1)):
            seen = np.sqrt(groups.sums(weights * np.maximum(sign * measured, 0) ** 2) / count)
            each = np.maximum(seen, sign * usual + shape.deviation)
            halves.append(np.hypot(half, missed * each))
        below, above = halves
    estimate, scale = (mean, count) if function == "avg" else (total, 1)
    low, high = estimate - below / scale, estimate + above / scale
    is_sound = np.isfinite(high - low) & (central > 1e-9 * second)
    is_sound &= high - low > 1e-12 * np.abs(estimate)
    skewness = np.maximum(abs(shape.skew), _own_skewness(groups, values, weights, mean, shape))
    is_sound &= effective >= np.maximum(FEWEST, _PER_SKEW * skewness**2) - 1e-6
    is_sound &= shape.reach <= np.sqrt(squared)  # else one row could outweigh the standard error
    if function == "sum":
        is_sound &= groups.sums(values != 0) >= FEWEST
    return Estimated(estimate, low, high, groups.sums(), is_sound)


def _own_skewness(
    groups: Groups, values: Floats, weights: Floats, mean: Floats, shape: Shape
) -> Floats:
    """That of each group with a tail which the column as a whole hides, and 0 for the others.

    Its sample understates it, so the column's furthest value is taken to be in the group.
    """
    squares = (apart := values - mean[groups.codes]) * apart
    count = groups.sums(weights)
    deviation = np.sqrt(groups.sums(weights * squares) / count)
    seen = np.abs(groups.sums(weights * squares * apart)) / count / deviation**3
    furthest = shape.reach * shape.deviation + np.abs(mean - shape.mean)
    is_own = seen > max(_OWN_TAIL, 2 * abs(shape.skew))
    return np.where(is_own, seen + (furthest / deviation) ** 3 / count, 0)
