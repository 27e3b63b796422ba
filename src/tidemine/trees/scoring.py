"""The one scorer. Builders offer it splits, in any order, and it keeps the same best one.

A split costs the impurity of its two sides, each weighted by its rows. Costs that floats cannot
tell apart are compared as exact fractions for Gini, and count as equal for entropy. Ties go to
the lowest feature, and then to the lowest threshold or the first subset offered.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tidemine.runtime.arrays import Array, Floats, Int64s, u64
from tidemine.runtime.kernels import inlined, kernel, shared
from tidemine.trees.nodes import Split

ENTROPY, MIN_LEAF, ROWS, PRESENT, FEATURE, KEY, LEFT_ROWS, SUBSET_SIZE, SEEN = range(9)
"""The slots of `Search.state`: two settings, the node, and the best split so far."""
BEST, SLACK, SHARES = range(3)
"""The slots of `Search.costs`: the best cost, its rounding error, and room to sort categories."""
TOTAL, LEFT, BEST_LEFT, CLASS = range(4)
"""The rows of `Search.classes`. The last lists the classes that the node holds."""
CODE, ORDER, CHOSEN, SUBSET = range(4)
"""The rows of `Search.categories`."""

EXACT, LUMPED = 1, 2
"""What a row of counts covers: one value, or a range of values that is not to be cut."""

EVERY_SUBSET = 10
"""With more than two classes, every subset of up to so many categories is tried."""


class Search(NamedTuple):
    """The search for the best split of one node."""

    state: Int64s
    costs: Floats
    classes: Int64s
    categories: Int64s
    logs: Floats

    def split(self) -> Split | None:
        state = self.state.tolist()
        if state[FEATURE] < 0:
            return None
        subset = tuple(self.categories[SUBSET, : state[SUBSET_SIZE]].tolist())
        return Split(state[FEATURE], 0 if subset else state[KEY], subset, state[SEEN])

    def sides(self) -> tuple[Int64s, Int64s]:
        """The class counts on either side of the best split."""
        total = self.classes[TOTAL]
        left = np.where(total > 0, self.classes[BEST_LEFT], 0)
        return left, total - left


@dataclass(frozen=True, eq=False)
class Growth:
    """The rules that every builder grows by."""

    classes: int
    sizes: Int64s
    """The number of codes of each categorical feature; 0 for any other."""
    entropy: bool
    max_depth: int
    min_split: int
    min_leaf: int

    def search(self, counts: Int64s) -> Search:
        """A new search, at a node with these class counts."""
        most = int(self.sizes.max())
        search = Search(
            np.zeros(16, np.int64),
            np.zeros(SHARES + most + 8),
            np.zeros((4, self.classes), np.int64),
            np.zeros((4, most), np.int64),
            _logs(),
        )
        search.state[[ENTROPY, MIN_LEAF]] = self.entropy, self.min_leaf
        search.classes[TOTAL] = counts
        begin(search)
        return search

    def splits(self, counts: Int64s, depth: int) -> bool:
        """Whether a split is looked for at a node."""
        return may_split(counts, depth, self.max_depth, self.min_split)


def impurity(counts: Int64s, entropy: bool) -> Floats:
    """The cost of leaving nodes whole. Their classes are along the last axis."""
    rows = counts.sum(axis=-1, keepdims=True)
    each = np.log2(rows / np.maximum(counts, 1)) if entropy else 1 - counts / rows
    return (counts * each).sum(axis=-1)


@functools.cache
def _logs() -> Floats:
    counts = np.arange(1 << 16, dtype=np.float64)
    return counts * np.log2(np.maximum(counts, 1))


@kernel
def may_split(counts: Int64s, depth: int, max_depth: int, min_split: int) -> bool:
    rows = most = 0
    for count in counts:
        rows, most = rows + count, max(most, count)
    return depth < max_depth and rows >= min_split and most < rows


@kernel
def begin(search: Search) -> None:
    """Start on the node whose class counts are in ``classes[TOTAL]``."""
    state, classes = search.state, search.classes
    rows = present = 0
    for label in range(classes.shape[1]):
        classes[CLASS, present] = label
        present += classes[TOTAL, label] > 0
        rows += classes[TOTAL, label]
    state[ROWS], state[PRESENT], state[FEATURE] = rows, present, -1
    search.costs[BEST] = np.inf
    search.costs[SLACK] = 1e-14 * rows * (math.log2(rows + 2) if state[ENTROPY] else 1.0)


@inlined
def clear_left(search: Search) -> None:
    for at in range(search.state[PRESENT]):
        search.classes[LEFT, u64(search.classes[CLASS, at])] = 0


@inlined
def move_left(search: Search, counts: Int64s, row: int, sign: int) -> int:
    """Add a row of counts to the left side, or take it away. Returns the change in its size."""
    moved = 0
    for at in range(search.state[PRESENT]):
        label = u64(search.classes[CLASS, at])
        search.classes[LEFT, label] += sign * counts[u64(row), label]
        moved += counts[u64(row), label]
    return sign * moved


@inlined
def _n_log_n(logs: Floats, count: int) -> float:
    return logs[u64(count)] if count < len(logs) else count * math.log2(count)


@inlined
def _squares(classes: Int64s, present: int, side: int) -> tuple[int, int]:
    left = right = 0
    for at in range(present):
        label = u64(classes[CLASS, at])
        left += classes[side, label] ** 2
        right += (classes[TOTAL, label] - classes[side, label]) ** 2
    return left, right


@inlined
def cost_of(search: Search, left_rows: int) -> float:
    """The cost of sending ``classes[LEFT]`` left, and the rest right."""
    state, classes, logs = search.state, search.classes, search.logs
    right_rows = state[ROWS] - left_rows
    if not state[ENTROPY]:
        left, right = _squares(classes, state[PRESENT], LEFT)
        return state[ROWS] - left / max(left_rows, 1) - right / max(right_rows, 1)
    cost = _n_log_n(logs, left_rows) + _n_log_n(logs, right_rows)
    for at in range(state[PRESENT]):
        label = u64(classes[CLASS, at])
        count = classes[LEFT, label]
        cost -= _n_log_n(logs, count) + _n_log_n(logs, classes[TOTAL, label] - count)
    return cost


@inlined
def offer(search: Search, feature: int, key: int, left_rows: int) -> float:
    """Consider the split that sends ``classes[LEFT]`` left. Returns its cost."""
    cost = cost_of(search, left_rows)
    if cost <= search.costs[BEST] + search.costs[SLACK]:
        _challenge(search.state, search.costs, search.classes, feature, key, left_rows, cost)
    return cost


@shared
def _challenge(
    state: Int64s, costs: Floats, classes: Int64s, feature: int, key: int, rows: int, cost: float
) -> None:
    if min(rows, state[ROWS] - rows) < state[MIN_LEAF]:
        return
    if cost >= costs[BEST] - costs[SLACK]:
        lead = 0 if state[ENTROPY] else _gini_lead(state, classes, rows)
        later = feature > state[FEATURE] or (feature == state[FEATURE] and key >= state[KEY])
        if lead < 0 or (lead == 0 and later):
            return
    costs[BEST] = cost
    state[FEATURE], state[KEY], state[LEFT_ROWS] = feature, key, rows
    state[SUBSET_SIZE] = state[SEEN] = 0
    for at in range(state[PRESENT]):
        label = u64(classes[CLASS, at])
        classes[BEST_LEFT, label] = classes[LEFT, label]


@inlined
def _gini_lead(state: Int64s, classes: Int64s, rows: int) -> int:
    """Above 0 if the offered split is purer than the best, and 0 if it is exactly as pure."""
    total, best_rows = state[ROWS], state[LEFT_ROWS]
    left, right = _squares(classes, state[PRESENT], LEFT)
    best_left, best_right = _squares(classes, state[PRESENT], BEST_LEFT)
    others, best_others = total - rows, total - best_rows
    b, d = rows * others, best_rows * best_others
    if total < 1 << 12:
        return (left * others + right * rows) * d - (
            best_left * best_others + best_right * best_rows
        ) * b
    # The products would overflow, so compare a/b with c/d by their continued fractions.
    whole = left // rows + right // others - best_left // best_rows - best_right // best_others
    a = left % rows * others + right % others * rows + whole * b
    c = best_left % best_rows * best_others + best_right % best_others * best_rows
    while a // b == c // d:
        a, c = a % b, c % d
        if a == 0 or c == 0:
            return a - c
        a, b, c, d = d, c, b, a
    return a // b - c // d


@kernel
def offer_values(
    search: Search, feature: int, keys: Int64s, counts: Int64s, filled: Array, first: int, last: int
) -> None:
    """Offer a cut after each EXACT row of class counts. The rows are in the order of their keys."""
    clear_left(search)
    rows = 0
    for row in range(first, last):
        if filled[u64(row)]:
            rows += move_left(search, counts, row, 1)
            if rows == search.state[ROWS]:
                return
            if filled[u64(row)] == EXACT:
                offer(search, feature, keys[u64(row)], rows)


@kernel
def offer_subsets(
    search: Search, feature: int, counts: Int64s, filled: Array, first: int, last: int
) -> None:
    """Offer subsets of the categories that have these rows of class counts.

    With two classes, the best is among the cuts of the categories in the order of one class's
    share. With more, every subset is tried, or past EVERY_SUBSET those cuts for each class.
    """
    state, categories = search.state, search.categories
    seen = 0
    for row in range(first, last):
        if filled[u64(row)]:
            categories[CODE, seen] = row
            seen += 1
    if seen < 2:
        return
    every = state[PRESENT] > 2 and seen <= EVERY_SUBSET
    for turn in range(1 if every or state[PRESENT] == 2 else state[PRESENT]):
        clear_left(search)
        rows, base = 0, turn * seen
        if not every:
            _order_by_share(search, counts, seen, search.classes[CLASS, turn])
        for step in range(1, 1 << (seen - 1) if every else seen):
            at = 0
            while every and not step >> at & 1:  # count up in binary
                rows += move_left(search, counts, categories[CODE, at], -1)
                at += 1
            at = at if every else categories[ORDER, step - 1]
            rows += move_left(search, counts, categories[CODE, at], 1)
            offer(search, feature, base + step, rows)
        if state[FEATURE] == feature and state[KEY] > base:
            for at in range(seen):
                if every:
                    categories[CHOSEN, at] = state[KEY] >> at & 1
                else:
                    categories[CHOSEN, categories[ORDER, at]] = at < state[KEY] - base
    if state[FEATURE] == feature:
        _keep_smaller_side(search, seen, first)


@inlined
def _order_by_share(search: Search, counts: Int64s, seen: int, label: int) -> None:
    order, shares = search.categories[ORDER], search.costs[SHARES:]
    for at in range(seen):
        row, rows = search.categories[CODE, at], 0
        for each in range(search.state[PRESENT]):
            rows += counts[row, search.classes[CLASS, each]]
        order[at], shares[at] = at, counts[row, label] / rows
    gap = seen
    while gap > 1:  # Shell sort, which needs no memory
        gap = gap // 3 + 1 if gap > 2 else 1
        for at in range(gap, seen):
            item, to = order[at], at
            while to >= gap and (shares[order[to - gap]], order[to - gap]) > (shares[item], item):
                order[to] = order[to - gap]
                to -= gap
            order[to] = item


@inlined
def _keep_smaller_side(search: Search, seen: int, first: int) -> None:
    """List the side with fewer rows, so that a category never seen here goes with the many."""
    state, classes, categories = search.state, search.classes, search.categories
    excess = 2 * state[LEFT_ROWS] - state[ROWS]
    flip = excess > 0 or (excess == 0 and not categories[CHOSEN, 0])
    if flip:
        state[LEFT_ROWS] = state[ROWS] - state[LEFT_ROWS]
        for label in range(classes.shape[1]):
            classes[BEST_LEFT, label] = classes[TOTAL, label] - classes[BEST_LEFT, label]
    state[SEEN], size = seen, 0
    for at in range(seen):
        if (categories[CHOSEN, at] != 0) != flip:
            categories[SUBSET, size] = categories[CODE, at] - first
            size += 1
    state[SUBSET_SIZE] = size
