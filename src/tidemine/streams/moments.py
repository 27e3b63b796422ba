"""`Moments`: frequency moments and join sizes, after Alon, Matias and Szegedy.

A value adds its sign to one counter of each row, which has the variance of averaging a whole row of
their estimators. The signs come from a seeded mixer, not from a provably four-wise independent
family; a test checks the variance on keys as regular as real ids.
"""

import itertools
import math
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data.blocks import Block
from tidemine.data.labels import match
from tidemine.data.thresholds import Share
from tidemine.runtime.arrays import Floats, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.streams import counters, hashing
from tidemine.streams.answers import Estimate
from tidemine.streams.summary import (
    ValueSummary,
    confidence_of,
    error_of,
    is_finite,
    percent,
    seed_of,
)


class Moments(ValueSummary):
    """The sum of each value's count to a power, and the size of the join of two streams.

    Args:
        error: How far the second moment may be from the truth, as a share of it.
        order: The power that `result` reports. At any but 2, positions are sampled as well, and
            the summary can neither merge nor remove.
        confidence: The chance that an answer keeps to its bounds.
        seed: Of the hashes and the sampling.
    """

    _stored = ("grid", "sampled", "later")
    _hashes_values = True

    def __init__(
        self, error: Share = 0.05, *, order: float = 2, confidence: Share = 0.99, seed: int = 0
    ) -> None:
        super().__init__()
        self.error, self.order = error_of(error, 0.003), _order(order)
        self.confidence, self.seed = confidence_of(confidence), seed_of(seed)
        self.can_remove = order == 2
        width = math.ceil(16 / self.error**2)
        self._grid = np.zeros((_depth(1 - self.confidence), 2 * width), np.int64)
        """Each signed sum is kept as two counts, so that most wrong removals show."""
        self._sampled = np.zeros(0 if order == 2 else width, np.uint64)
        self._later = np.zeros(len(self._sampled), np.int64)
        """How often each sampled value has come, from its position on."""

    @property
    def guarantee(self) -> str:
        return self.result().guarantee

    def result(self) -> Estimate:
        """The moment of the summary's `order`: a float, with `low` and `high`."""
        return self.moment(self.order)

    def moment(self, order: float) -> Estimate:
        """The sum, over the different values, of their counts to the power `order`."""
        if _order(order) == 1 or not self.count:
            return Estimate(self.count, self.count, self.count, "The moment is exact.")
        chance = f"with a chance of {percent(self.confidence)}"
        least, most = sorted((float(self.count), float(self.count) ** order))
        if order == 2:
            value = self._product(self)
            low, high = value / (1 + self.error), value / (1 - self.error)
            told = f"The second moment is within {percent(self.error)} of the truth, {chance}."
        elif not len(self._later):
            raise TidemineError(
                f"Moments other than the first and second need `order={order}` from the start."
            )
        else:
            value, margin = self._sampled_moment(order)
            low, high = value - margin, value + margin
            told = f"The bounds hold {chance}, from {len(self._later):,} sampled positions."
            # Values that share a cell count as one there, which errs to a known side.
            pooled = (self._grid.astype(np.float64) ** order).sum(axis=1)
            least, most = (least, pooled.min()) if order > 1 else (pooled.max(), most)
            least, most = np.floor(least), np.ceil(most)
        value, low, high = np.clip([round(value), np.floor(low), np.ceil(high)], least, most)
        return Estimate(value, low, high, told)

    def join_size(self, other: Self) -> Estimate:
        """The pairs of equal values, one from each stream: the rows of their join."""
        self._check_alike(other, "join")
        value = self._product(other)
        margin = math.ceil(self.error * math.sqrt(self.moment(2).high * other.moment(2).high))
        told = (
            f"The size is off by at most {percent(self.error)} of the geometric mean of the two "
            f"second moments, with a chance of {percent(self.confidence)}."
        )
        most = self.count * other.count
        value, low, high = (min(max(value + side * margin, 0), most) for side in (0, -1, 1))
        return Estimate(value, low, high, told)

    def remove(self, block: Any, *, column: str | None = None) -> None:
        """Take out any values that were added, as if they had never come."""
        if not self.can_remove:
            super().remove(block)
        gone = self.fresh()
        gone.update(block, column=column)
        grid = self._grid - gone._grid
        if grid.min() < 0 or gone.missing > self.missing:
            raise TidemineError(
                "Some of these values were never added, or have been removed. Nothing was changed."
            )
        self._grid = grid
        self.count, self.missing = self.count - gone.count, self.missing - gone.missing

    def _remove(self, block: Block) -> None:
        self.remove(block)

    def _sampled_moment(self, order: float) -> tuple[float, float]:
        """The estimate and its margin, by Maurer and Pontil's empirical Bernstein bound.

        The sample's spread alone would not do: one value that it missed can outweigh the rest.
        No value came more often than a row's fullest cell says, which limits how far.
        """
        fullest = self._grid.max(axis=1).min()
        later = np.append(self._later, fullest).astype(np.float64)
        steps = later**order - (later - 1) ** order
        guesses, reach = steps[:-1], abs(steps[-1] - 1)
        doubt = math.log(4 / (1 - self.confidence)) / (len(guesses) - 1)
        margin = math.sqrt(2 * guesses.var(ddof=1) * doubt) + 7 / 3 * reach * doubt
        return self.count * guesses.mean(), self.count * margin

    def _product(self, other: Self) -> float:
        return float(np.median((self._signed() * other._signed()).sum(axis=1)))

    def _signed(self) -> Floats:
        return (self._grid[:, ::2] - self._grid[:, 1::2]).astype(np.float64)

    def _add(self, present: pa.Array) -> None:
        tallies, _ = counters.tallied(present, self.seed, lambda tally: tally)
        self._grid = counters.with_counts(self._grid, tallies)
        if len(self._sampled):
            self._sample(present)

    def _sample(self, present: pa.Array) -> None:
        """Each sample draws a position in the whole stream, and moves there if that is new."""
        hashes, size = hashing.hashes(present, self.seed), len(present)
        words = hashing.random_words(hashing.scrambled(self.seed, self.count), len(self._sampled))
        starts = (words % np.uint64(self.count)).view(np.int64)
        moves = starts < size
        starts *= moves
        sampled = np.where(moves, hashes[starts], self._sampled)
        known, codes = np.unique(sampled, return_inverse=True)
        found = match(to_arrow(hashes), to_arrow(known)).astype(np.int64)
        places = np.sort(found * size + np.arange(size))  # by value, then position
        first, last = np.searchsorted(places, [codes * size + starts, (codes + 1) * size])
        self._sampled, self._later = sampled, self._later * ~moves + last - first

    def _merge(self, other: Self) -> None:
        if len(self._sampled):
            super()._merge(other)
        self._grid = self._grid + other._grid


def _order(order: Any) -> Any:
    if not is_finite(order) or not 0 < order <= 8:
        raise TidemineError(
            f"`order` must be above 0 and at most 8; got {order!r:.60}. Distinct gives order 0."
        )
    return int(order) if float(order).is_integer() else float(order)


def _depth(risk: float) -> int:
    """The rows whose median is this unlikely to be wrong, when each is wrong one time in eight."""

    def chance(rows: int) -> float:
        wrong = range(rows // 2 + 1, rows + 1)
        return sum(math.comb(rows, k) * 7 ** (rows - k) for k in wrong) / 8**rows

    return next(rows for rows in itertools.count(1, 2) if chance(rows) <= risk)
