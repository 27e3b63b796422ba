"""Itemsets and rules by brute force. Nothing here comes from tidemine."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations


def random_baskets(seed, baskets=60, items=9, density=None):
    """Skewed baskets with repeats, empty ones and items that always go together."""
    rng = random.Random(seed)
    density = rng.uniform(0.15, 0.9) if density is None else density
    chance = {f"i{i}": min(1, density * rng.uniform(0.2, 1.6)) for i in range(items)}
    made = [[item for item, p in chance.items() if rng.random() < p] for _ in range(baskets)]
    made = [[*basket, "twin"] if "i0" in basket else basket for basket in made]
    return made + rng.choices(made, k=baskets // 5)


def min_count(support, total):
    return max(1, math.ceil(Fraction(str(support)) * total))


def count(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def frequent(baskets, least, max_length=None):
    """{sorted tuple of items: count}"""
    counts = Counter()
    for basket in baskets:
        items = sorted(set(basket))
        for size in range(1, min(len(items), max_length or len(items)) + 1):
            counts.update(combinations(items, size))
    return {items: n for items, n in counts.items() if n >= least}


def closed(baskets, least):
    sets = frequent(baskets, least)
    return {a: n for a, n in sets.items() if all(sets[b] < n for b in _extensions(a, sets))}


def maximal(baskets, least):
    sets = frequent(baskets, least)
    return {a: n for a, n in sets.items() if not _extensions(a, sets)}


def _extensions(items, sets):
    singles = [other for other in sets if len(other) == 1 and other[0] not in items]
    return [larger for single in singles if (larger := tuple(sorted(items + single))) in sets]


def ordered(sets):
    """[(items, count)] by falling count, then length, then items."""
    return sorted(sets.items(), key=lambda pair: (-pair[1], len(pair[0]), pair[0]))


def rules(baskets, least, min_confidence=0, max_consequent=None):
    """{(antecedent, consequent): (count, antecedent count, consequent count)}"""
    sets, found = frequent(baskets, least), {}
    for items, n in sets.items():
        for size in range(1, min(len(items) - 1, max_consequent or len(items)) + 1):
            for right in combinations(items, size):
                left = tuple(item for item in items if item not in right)
                if Fraction(n, sets[left]) >= Fraction(str(min_confidence)):
                    found[left, right] = (n, sets[left], sets[right])
    return found
