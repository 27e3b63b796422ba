"""Fisher's exact test, one-sided, for many rules at once."""

import math

import numpy as np

from tidemine.patterns.rules.table import Counts
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel

_CHUNK = 8192


def fisher_p(counts: Counts) -> Floats:
    """The chance of an overlap of k or more, were the two sides independent."""
    n, a, c, k = counts
    p = arrays.empty(len(k), np.float64)
    chunks = (slice(start, start + _CHUNK) for start in range(0, len(k), _CHUNK))
    parallel(lambda rows: _upper_tails(n, a[rows], c[rows], k[rows], p[rows]), chunks)
    return p


@inlined
def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@inlined
def _tail(n: float, a: float, c: float, k: float) -> float:
    """P(overlap >= k), for a k past the mode: terms only shrink, and are summed as ratios."""
    if k > min(a, c):
        return 0.0
    first = _log_choose(c, k) + _log_choose(n - c, a - k) - _log_choose(n, a)
    term = total = 1.0
    while term > 1e-17 * total:
        term *= (a - k) * (c - k) / ((k + 1) * (n - a - c + k + 1))
        total += term
        k += 1
    return math.exp(first + math.log(total))


@kernel
def _upper_tails(total: int, lefts: Int64s, rights: Int64s, boths: Int64s, p: Floats) -> None:
    n = float(total)
    for i in range(len(p)):
        a, c, k = float(lefts[i]), float(rights[i]), float(boths[i])
        p[i] = _tail(n, a, c, k) if k * n > a * c else 1 - _tail(n, a, n - c, a - k + 1)
