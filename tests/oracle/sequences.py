"""Sequential patterns by brute force, from GSP's definition. Nothing here comes from tidemine.

Rows are (customer, time, item). A pattern is a tuple of steps, each a sorted tuple of items.
"""

import math
import random
import statistics
from collections import defaultdict
from fractions import Fraction


def random_rows(seed, customers=9, items=4, single=False):
    """Shuffled rows with repeats and, unless each step is a `single` item, ties."""
    rng = random.Random(seed)
    names = [f"i{i}" for i in range(items)]
    weights = [rng.uniform(0.2, 1) for _ in names]
    rows = []
    for customer in range(customers):
        size = rng.randint(1, 7)
        times = rng.sample(range(12), size) if single else rng.choices(range(8), k=size)
        rows += [(f"c{customer}", time, rng.choices(names, weights)[0]) for time in times]
    rng.shuffle(rows)
    return rows


def random_timing(seed):
    rng = random.Random(f"timing {seed}")
    choices = {"min_gap": (1, 2), "max_gap": (2, 3, 5), "window": (1, 2, 3)}
    return {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.5}


def histories(rows):
    """{customer: {time: set of items}}"""
    found = defaultdict(lambda: defaultdict(set))
    for customer, time, item in rows:
        found[customer][time].add(item)
    return found


def occurrences(history, pattern, min_gap=0, max_gap=math.inf, window=0):
    """Every way to give each step of the pattern a (first time, last time)."""
    bought = {
        (first, last): set().union(*(history[t] for t in history if first <= t <= last))
        for first in history
        for last in history
        if 0 <= last - first <= window
    }

    def follows(before, span):
        pause = span[0] - before[1]
        return pause > 0 and pause >= min_gap and span[1] - before[0] <= max_gap

    ways = [()]
    for step in pattern:
        spans = [span for span, items in bought.items() if items >= set(step)]
        ways = [(*way, s) for way in ways for s in spans if not way or follows(way[-1], s)]
    return ways


def count(rows, pattern, **timing):
    return sum(bool(occurrences(each, pattern, **timing)) for each in histories(rows).values())


def frequent(rows, least, **timing):
    """{pattern: customers}. Dropping a pattern's last item never loses a customer."""
    items = sorted({item for _, _, item in rows})
    found, pending = {}, [((), list(histories(rows).values()))]
    while pending:
        prefix, holders = pending.pop()
        longer = [(*prefix, (item,)) for item in items]
        longer += [(*prefix[:-1], (*prefix[-1], x)) for x in items if prefix and x > prefix[-1][-1]]
        for pattern in longer:
            still = [each for each in holders if occurrences(each, pattern, **timing)]
            if len(still) >= least:
                found[pattern] = len(still)
                pending.append((pattern, still))
    return found


def length(pattern):
    return sum(map(len, pattern))


def ordered(patterns):
    """[(pattern, count)] by falling count, then length, then items."""
    return sorted(patterns.items(), key=lambda pair: (-pair[1], length(pair[0]), pair[0]))


def median_gap(rows, pattern, cut, **timing):
    """The median pause before step `cut`, in the tightest of the ways that end first."""
    pauses = []
    for history in histories(rows).values():
        if ways := occurrences(history, pattern, **timing):
            way = min(ways, key=lambda w: (w[-1][1], [(-a, b) for a, b in reversed(w)]))
            pauses.append(way[cut][0] - way[cut - 1][1])
    return statistics.median(pauses)


def rules(rows, least, min_confidence=0, **timing):
    """{(antecedent, consequent): (count, confidence, lift, median gap)}"""
    total, found = len(histories(rows)), {}
    for pattern, n in frequent(rows, least, **timing).items():
        for cut in range(1, len(pattern)):
            before, after = pattern[:cut], pattern[cut:]
            confidence = Fraction(n, count(rows, before, **timing))
            if confidence >= Fraction(str(min_confidence)):
                lift = confidence / Fraction(count(rows, after, **timing), total)
                found[before, after] = n, confidence, lift, median_gap(rows, pattern, cut, **timing)
    return found
