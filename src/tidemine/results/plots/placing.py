"""Places for the items and rules of a small network, the same on every run.

Items take the cells of a brick wall, so that no two names overlap, and swap cells while that
shortens the links. A rule then stands between two rows, as near the middle of its items as it can.
"""

import numpy as np

from tidemine.runtime.arrays import Floats, Int64s

_STARTS = 12
_SAME_ROW = 2.5
"""The extra cost of a link along a row, where there is no room to draw it."""
_DOT_GAP = 0.22


def place(rules: list[list[int]], items: int, columns: int) -> tuple[Floats, Floats]:
    """The x and y of each item and each rule, in cells, on a wall at most `columns` wide."""
    cells = _wall(items + max(2, items // 8), min(columns, 2 + items // 2))
    across, down = (cells[:, None] - cells).T
    costs = (across**2 + down**2) ** 0.75 + _SAME_ROW * ((down == 0) & (across != 0))
    ties = np.zeros_like(costs)  # empty cells hold items that are tied to nothing
    for rule in rules:
        ties[np.ix_(rule, rule)] += 1 / (len(rule) - 1)
    np.fill_diagonal(ties, 0)
    random = np.random.default_rng(0)
    starts = [random.permutation(len(cells)) for _ in range(_STARTS if items < 80 else 1)]
    tried = [_improved(start, ties, costs) for start in starts]
    places = cells[min(tried, key=lambda at: (ties * costs[np.ix_(at, at)]).sum())[:items]]
    return places, _between(places, rules)


def _wall(size: int, columns: int) -> Floats:
    cells: list[tuple[float, int]] = []
    row = 0
    while len(cells) < size or row < 2:
        cells += [(x + row % 2 / 2, row) for x in range(columns - row % 2)]
        row += 1
    return np.array(cells)


def _improved(at: Int64s, ties: Floats, costs: Floats) -> Int64s:
    """Make the best swap of two cells until none helps."""
    while True:
        apart = costs[np.ix_(at, at)]
        moved = ties @ apart  # the cost of each item's links, were it in each item's cell
        own = np.diag(moved)
        change = moved + moved.T - own - own[:, None] + 2 * ties * apart
        a, b = np.unravel_index(change.argmin(), change.shape)
        if change[a, b] > -1e-9:
            return at
        at[[a, b]] = at[[b, a]]


def _between(places: Floats, rules: list[list[int]]) -> Floats:
    dots = np.array([places[rule].mean(axis=0) for rule in rules])
    dots[:, 1] = np.floor(dots[:, 1]).clip(max=max(0, places[:, 1].max() - 1)) + 0.5
    for gap in np.unique(dots[:, 1]):
        row = np.flatnonzero(dots[:, 1] == gap)
        row = row[np.argsort(dots[row, 0], kind="stable")]
        steps = _DOT_GAP * np.arange(len(row))
        wanted = dots[row, 0] - steps
        pushed = np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]
        dots[row, 0] = pushed / 2 + steps
    return dots
