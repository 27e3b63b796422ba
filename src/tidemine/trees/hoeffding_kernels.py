"""The loops of the Hoeffding tree. A row is floats: a value, NaN, or a category's code."""

import math

import numpy as np

from tidemine.runtime.arrays import Floats, Int32s, Int64s, i64
from tidemine.runtime.kernels import inlined, kernel, shared
from tidemine.trees.scoring import LEFT, ROWS, TOTAL, Search, cost_of

TESTED, CHILD, PAGE, DEPTH, WAIT, LEAD = range(6)
"""The columns of `links`: the feature, or -1; the left child, which the right one follows; and of
a leaf, its page of `stats`, depth, rows until the next attempt to split, and by how many rows
naive Bayes has beaten its majority class."""

COUNT, MEAN, SQUARES, LOW, HIGH = range(5)
"""The last axis of `stats`, which is indexed by page, slot and class. A number has one slot, and a
category has one for its COUNT. The last slot counts the rows that the leaf has seen."""

CUTS = 10
"""The thresholds that are tried, spread evenly over the range of a number."""

HUGE = 1e150
"""Squares of larger numbers overflow."""

Arrays = tuple[Int64s, Floats, Floats, Floats, Int64s, bool]
"""A tree as `guess` and `learn` take it: their first six arguments."""

_LEAST_SIDE = 0.01


@inlined
def _leaf(links: Int64s, cuts: Floats, starts: Int64s, row: Floats) -> int:
    node = i64(0)
    while links[node, TESTED] >= 0:
        feature = links[node, TESTED]
        is_number = starts[feature + 1] - starts[feature] == 1
        passes = row[feature] <= cuts[node] if is_number else row[feature] == cuts[node]
        node = links[node, CHILD] + 1 - passes
    return node


@inlined
def _first_greatest(values: Floats) -> int:
    best = 0
    for at in range(len(values)):
        best = at if values[at] > values[best] else best
    return best


@shared
def _bayes(page: Floats, prior: Floats, starts: Int64s, row: Floats, out: Floats) -> None:
    """Log odds of each class. A class's spread leans on that of all classes, as if by one row."""
    classes = len(prior)
    for label in range(classes):
        out[label] = math.log(prior[label]) if prior[label] else -np.inf
    for feature in range(len(row)):
        value, slot, slots = row[feature], starts[feature], starts[feature + 1] - starts[feature]
        if slots > 1:
            code, seen = int(value), 0.0
            for label in range(classes if code >= 0 else 0):
                seen += page[slot + code, label, COUNT]
            for label in range(classes if seen else 0):
                smoothed = page[slot + code, label, COUNT] + 0.5
                out[label] += math.log(smoothed / (page[-1, label, COUNT] + 1))
            continue
        own, rows, mean, spread = page[slot], 0.0, 0.0, 0.0
        for label in range(classes):
            rows, mean = rows + own[label, COUNT], mean + own[label, COUNT] * own[label, MEAN]
        mean /= rows
        for label in range(classes):
            spread += own[label, SQUARES] + own[label, COUNT] * (own[label, MEAN] - mean) ** 2
        spread /= rows
        if not (math.isfinite(value) and spread > 1e-24 * mean * mean):
            continue
        for label in range(classes):
            variance = (own[label, SQUARES] + spread) / max(own[label, COUNT], 1.0)
            gap = value - (own[label, MEAN] if own[label, COUNT] else mean)
            out[label] -= 0.5 * (math.log(variance) + min(gap * gap / variance, 1e300))


@kernel
def guess(
    links: Int64s,
    cuts: Floats,
    counts: Floats,
    stats: Floats,
    starts: Int64s,
    adaptive: bool,
    rows: Floats,
    out: Floats,
) -> int:
    """Write each row's weights for the classes. Returns the class of the last row."""
    best = 0
    for at in range(len(rows)):
        leaf, odds = _leaf(links, cuts, starts, rows[at]), out[at]
        if adaptive and links[leaf, LEAD] >= 0:
            _bayes(stats[links[leaf, PAGE]], counts[leaf], starts, rows[at], odds)
            best = _first_greatest(odds)
            most = odds[best]
            for label in range(len(odds)):
                odds[label] = math.exp(odds[label] - most)
        else:
            for label in range(len(odds)):
                odds[label] = counts[leaf, label]
            best = _first_greatest(odds)
    return best


@kernel
def learn(
    links: Int64s,
    cuts: Floats,
    counts: Floats,
    stats: Floats,
    starts: Int64s,
    adaptive: bool,
    rows: Floats,
    labels: Int32s,
    first: int,
    odds: Floats,
    guesses: Int32s,
) -> tuple[int, int]:
    """Guess and then learn rows, until a leaf is due. Returns the next row, and that leaf or -1."""
    for at in range(first, len(rows)):
        row, label = rows[at], labels[at]
        leaf = _leaf(links, cuts, starts, row)
        page, majority = stats[links[leaf, PAGE]], _first_greatest(counts[leaf])
        guesses[at] = majority
        if adaptive:
            _bayes(page, counts[leaf], starts, row, odds)
            likeliest = _first_greatest(odds)
            guesses[at] = likeliest if links[leaf, LEAD] >= 0 else majority
            links[leaf, LEAD] += int(likeliest == label) - int(majority == label)
        counts[leaf, label] += 1
        page[-1, label, COUNT] += 1
        for feature in range(len(row)):
            value, slot = row[feature], starts[feature]
            if starts[feature + 1] - slot > 1:
                page[slot + int(value), label, COUNT] += 1
            elif not math.isnan(value):
                own = page[slot, label]
                own[LOW] = min(own[LOW], value) if own[COUNT] else value
                own[HIGH] = max(own[HIGH], value) if own[COUNT] else value
                own[COUNT] += 1
                gap = value - own[MEAN]
                own[MEAN] += gap / own[COUNT]
                own[SQUARES] += gap * (value - own[MEAN])
        links[leaf, WAIT] -= 1
        if links[leaf, WAIT] <= 0:
            return at + 1, leaf
    return len(rows), -1


@kernel
def best_cuts(
    search: Search, page: Floats, starts: Int64s, costs: Floats, cuts: Floats, lefts: Int64s
) -> None:
    """Each feature's cheapest test, taking a number to be normal within each class."""
    left = search.classes[LEFT]
    for feature in range(len(costs)):
        slot, slots = starts[feature], starts[feature + 1] - starts[feature]
        low, high, costs[feature] = np.inf, -np.inf, np.inf
        for own in page[slot]:
            if own[COUNT]:
                low, high = min(low, own[LOW]), max(high, own[HIGH])
        for step in range(slots if slots > 1 else CUTS if low <= high else 0):
            cut = float(step) if slots > 1 else low + (high - low) * (step + 1) / (CUTS + 1)
            rows = 0
            for label in range(len(left)):
                own = page[slot + step if slots > 1 else slot, label]
                share = 1.0
                if slots == 1 and cut < own[HIGH]:
                    width = math.sqrt(2 * own[SQUARES] / max(own[COUNT] - 1, 1.0))
                    share = 0.0 if cut < own[LOW] else math.erfc((own[MEAN] - cut) / width) / 2
                left[label] = min(int(own[COUNT] * share + 0.5), search.classes[TOTAL, label])
                rows += left[label]
            smaller = min(rows, search.state[ROWS] - rows)
            if (
                smaller > _LEAST_SIDE * search.state[ROWS]
                and cost_of(search, rows) < costs[feature]
            ):
                costs[feature], cuts[feature] = cost_of(search, rows), cut
                for label in range(len(left)):
                    lefts[feature, label] = left[label]
