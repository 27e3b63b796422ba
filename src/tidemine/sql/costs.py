"""What a pass would cost by each strategy: three terms, weighed by the dialect's constants.

``python -m benchmarks DATA databases --only calibrate`` fits the constants. Where it finds a
strategy's main work to be free, for want of a case that shows it, the dialect has a rough value.
"""

import math
from dataclasses import dataclass

import numpy as np

from tidemine.runtime.arrays import Int64s
from tidemine.sql import strategies
from tidemine.sql.strategies import BATCH, Pass

_CALL = 0.01
"""The seconds that defining and calling a function take, however little there is to count."""

_MOST_CELLS = 50_000_000
"""The most that gather-count should hand to its function at once."""


@dataclass(frozen=True)
class Shape:
    """What is known before a pass."""

    sizes: Int64s
    """The number of baskets of each length. Long ones decide the cost, so a mean would not do."""
    frequent: int
    """Frequent items."""
    candidates: int = 0
    prefixes: float = 0
    """Distinct candidates, when their last item is left off."""
    reach: float = 0
    """The sum over candidates of the count of their rarest item."""
    prefix_reach: float = 0
    """The sum over candidates of the count of their prefix."""
    live_items: int = 0
    """The items that are in some frequent set of the last pass."""
    live_rows: int = 0

    def combinations(self, length: int) -> float:
        sizes = np.flatnonzero(self.sizes).tolist()
        return float(min(sum(math.comb(s, length) * int(self.sizes[s]) for s in sizes), 10**30))


def terms(strategy: str, step: Pass, shape: Shape) -> tuple[float, float, float]:
    """The rows read, the main work of the strategy, and its side work."""
    length, rows, pairs = step.length, shape.combinations(1), shape.combinations(2)
    batches = math.ceil(step.baskets / BATCH)
    if strategy == "vertical":
        build = strategies.BITMAPS not in step.scratch
        share = build * (1.0 if length == 2 else 0.5)  # later passes are likely to use it too
        meets = shape.candidates + shape.prefixes * (length - 2)
        return (
            share * shape.live_rows,
            meets * step.baskets,
            share * shape.live_items * step.baskets,
        )
    if strategy == "horizontal":
        return rows, sum(shape.combinations(j) * j for j in range(2, length + 1)), 0
    if length == 2:
        if strategy == "kway":
            return rows, pairs, min(pairs, shape.candidates)
        if strategy == "gather-count":
            return rows, pairs, shape.frequent**2
        return rows, pairs, min(pairs, batches * shape.candidates)
    if strategy == "kway":
        return rows * length, shape.reach, shape.prefix_reach
    if strategy == "subquery":
        spread = shape.reach * shape.prefixes / max(1, shape.candidates)
        return rows * length, spread, shape.prefix_reach
    return rows, shape.prefix_reach, batches * shape.candidates * length


def key(strategy: str, length: int) -> str:
    """The name of a strategy's constants. Pass 2 is another query than the later ones."""
    return f"{strategy} 2" if length == 2 and strategy != "vertical" else strategy


def choices(length: int) -> tuple[str, ...]:
    """The strategies that differ in a pass. Gathering for every pass never beats gathering once."""
    own = ("gather-count",) if length == 2 else ("subquery", "gather-prune")
    return ("kway", "horizontal", "vertical", *own)


def estimates(step: Pass, shape: Shape, more: tuple[str, ...] = ()) -> dict[str, float]:
    """Seconds for each strategy that can run here."""
    seconds = {}
    for strategy in (*choices(step.length), *more):
        if strategy in strategies.NEED_FUNCTIONS and not step.scratch.session.can_store:
            continue
        if step.length == 2 and step.items > strategies.MOST_ITEMS.get(strategy, step.items):
            continue
        if strategy == "gather-count" and shape.combinations(1) > _MOST_CELLS:
            continue
        weights = step.dialect.costs[key(strategy, step.length)]
        seconds[strategy] = float(np.dot(weights, terms(strategy, step, shape))) / 1e9
        seconds[strategy] += _CALL * (strategy in strategies.NEED_FUNCTIONS)
    return seconds
