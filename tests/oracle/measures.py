"""Rule measures straight from their definitions, in exact arithmetic."""

import math
from fractions import Fraction
from itertools import combinations

from tests.oracle.itemsets import count


def fisher(n, a, c, k):
    tail = sum(math.comb(c, i) * math.comb(n - c, a - i) for i in range(k, min(a, c) + 1))
    return Fraction(tail, math.comb(n, a))


def conviction(n, a, c, k):
    if c == n:
        return math.nan
    return math.inf if k == a else (1 - Fraction(c, n)) / (1 - Fraction(k, a))


def zhang(n, a, c, k):
    if a == n:
        return 0
    with_left, without = Fraction(k, a), Fraction(c - k, n - a)
    return (with_left - without) / max(with_left, without)


def confidence_low(n, a, c, k):
    """The lowest share that a one-sided score test at 5% would not reject."""
    low, high = 0.0, k / a
    for _ in range(60):
        p = (low + high) / 2
        rejected = k / a - p > 1.6448536 * math.sqrt(p * (1 - p) / a)
        low, high = (p, high) if rejected else (low, p)
    return low


FORMULAS = {
    "support": lambda n, a, c, k: Fraction(k, n),
    "confidence": lambda n, a, c, k: Fraction(k, a),
    "lift": lambda n, a, c, k: Fraction(k, a) / Fraction(c, n),
    "leverage": lambda n, a, c, k: Fraction(k, n) - Fraction(a, n) * Fraction(c, n),
    "conviction": conviction,
    "zhang": zhang,
    "jaccard": lambda n, a, c, k: Fraction(k, a + c - k),
    "certainty": lambda n, a, c, k: (k / a - c / n) / (1 - c / n) if c < n else 0,
    "kulczynski": lambda n, a, c, k: (k / a + k / c) / 2,
    "cosine": lambda n, a, c, k: math.sqrt(k / a * k / c),
    "fisher_p": fisher,
    "confidence_low": confidence_low,
    "lift_low": lambda n, a, c, k: confidence_low(n, a, c, k) / (c / n),
}


def improvement(baskets, left, right):
    def confidence(items):
        return Fraction(count(baskets, items + right), count(baskets, items))

    general = (items for size in range(len(left)) for items in combinations(left, size))
    return confidence(left) - max(map(confidence, general))


def adjusted_lift(baskets, left, right):
    expected = 0
    for z in {len(set(basket)) for basket in baskets}:
        if z >= len(left) + len(right):
            alike = [basket for basket in baskets if len(set(basket)) == z]
            n, u = len(alike), sum(count(alike, [item]) for item in left)
            scale = math.prod(
                Fraction(z - len(left) - j, z - j) * Fraction(z * n, z * n - u)
                for j in range(len(right))
            )
            expected += count(alike, left) * min(1, Fraction(count(alike, right), n) * scale)
    return count(baskets, left + right) / expected
