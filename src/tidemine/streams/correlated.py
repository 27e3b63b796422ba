"""`CorrelatedAggregate`: an aggregate over the rows that pass a threshold which keeps moving.

After Gehrke, Korn and Srivastava, the buckets are finest near the threshold. Each edge carries
bounds on the running totals up to it, and is dropped by the rule of GK, so the bounds always hold.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from tidemine.data.blocks import Block
from tidemine.data.columns import Column, joined, plain
from tidemine.data.thresholds import Share
from tidemine.runtime.arrays import Floats
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.streams import values
from tidemine.streams.answers import Estimate
from tidemine.streams.ranks import thinned
from tidemine.streams.summary import Summary, error_of, is_finite, is_table, percent, tables

_FINEST = 1 / 50
"""The width of the buckets at the threshold, as a share of the widest."""

_SLOPE = 1 / 20
"""A bucket's width, as a share of its distance from the threshold or from the nearer end."""

_ROOM = 2000
"""Enough edges for the narrow buckets."""


class _Totals(NamedTuple):
    """Running totals of the rows up to each edge: their count, gains in y, and losses in y."""

    edges: Floats
    low: Floats
    guess: Floats
    high: Floats

    def at(self, points: Floats) -> "_Totals":
        below = np.maximum(np.searchsorted(self.edges, points, "right") - 1, 0)
        above = np.minimum(np.searchsorted(self.edges, points), len(self.edges) - 1)
        low, high = self.low[:, below], self.high[:, above]
        guess = np.array([np.interp(points, self.edges, row) for row in self.guess])
        return _Totals(points, low, np.clip(guess, low, high), high)


class CorrelatedAggregate(Summary):
    """The count, sum or average of y over the rows where ``x op factor * threshold(x)``.

    The threshold is that of all the rows so far, not the one that held when a row came.

    Args:
        aggregate: ``"count"``, ``"sum"`` or ``"avg"``.
        op: ``">"``, ``">="``, ``"<"`` or ``"<="``.
        threshold: The ``"avg"``, ``"min"`` or ``"max"`` of x.
        factor: What the threshold is multiplied by.
        error: The greatest share of the rows that may be in doubt.
    """

    _stored = ("sum", "least", "most", "totals")
    _noun = "row"

    def __init__(
        self,
        aggregate: str = "count",
        op: str = ">",
        threshold: str = "avg",
        factor: float = 1.0,
        *,
        error: Share = 0.01,
    ) -> None:
        super().__init__()
        check_choice("aggregate", aggregate, ("count", "sum", "avg"))
        check_choice("op", op, (">", ">=", "<", "<="))
        check_choice("threshold", threshold, ("avg", "min", "max"))
        if not is_finite(factor):
            raise TidemineError(f"`factor` must be a number, such as 1.1; got {factor!r:.60}.")
        self.aggregate, self.op, self.threshold = aggregate, op, threshold
        self.factor, self.error = float(factor), error_of(error, 1e-4)
        self._sign = -1 if ">" in op else 1
        """Edges are on x times this, so that the rows that pass always come first."""
        self._sum = 0.0
        self._least, self._most = np.full(2, np.inf), np.full(2, -np.inf)
        """Of x and of y."""
        self._totals: Any = None

    @property
    def guarantee(self) -> str:
        return f"The bounds always hold. At most {percent(self.error)} of the rows are in doubt."

    @property
    def cutoff(self) -> float:
        """What x is compared with now, exactly."""
        if not self.count:
            return math.nan
        least, most = float(self._least[0]), float(self._most[0])
        mean = min(max(self._sum / self.count, least), most)
        return self.factor * {"avg": mean, "min": least, "max": most}[self.threshold]

    def update(
        self, block: Any, y: Any = None, *, column: str | None = None, target: str | None = None
    ) -> None:
        """Take in x, and y if it is not x itself; or a table, with the `column` x and `target` y.

        A row that lacks either is left out.
        """
        if column is None and target is None:
            row = values.few_plain([block, block if y is None else y], takes_text=False)
            if row:
                self._defer(row)
                return
        draft = self.copy()
        if not is_table(block):
            if column is not None or target is not None:
                raise TidemineError("`column` and `target` pick from a table; pass y after x.")
            draft._take(values.as_column(block), None if y is None else values.as_column(y))
        elif y is not None or (column is None and target is not None):
            raise TidemineError("For a table, name x with `column` and y with `target`.")
        else:
            names = None if column is None else list(dict.fromkeys([column, target or column]))
            is_pair = bool(target or (isinstance(block, Block) and block.binding.features))
            for table in tables(block, names):
                if table.num_columns > 1 + is_pair:
                    raise TidemineError(
                        "Name x with `column` and y with `target`. A window or a warehouse takes "
                        "`column` alone, or else x as `features` and y as `target`."
                    )
                draft._take(table.column(0), table.columns[-1] if is_pair else None)
        self._become(draft)

    def result(self) -> Estimate:
        """The aggregate: a float, with `low` and `high`. The average of no rows is NaN."""
        low = guess = high = np.zeros(3)
        if self.count:
            totals = _Totals(*self._totals).at(np.array([self._last()]))
            low, guess, high = (each[:, 0] for each in totals[1:])
        if self.aggregate == "count":
            return Estimate(round(guess[0]), low[0], high[0], self.guarantee)
        value, least, most = guess[1] - guess[2], low[1] - high[2], high[1] - low[2]
        if self.aggregate == "avg":
            if not high[0]:
                return Estimate(math.nan, math.nan, math.nan, self.guarantee)
            ratios = np.divide.outer([least, most], [max(low[0], 1), high[0]])
            least, most = np.clip([ratios.min(), ratios.max()], self._least[1], self._most[1])
            value = min(max(value / (guess[0] or 1), least), most)
        return Estimate(value, least, most, self.guarantee)

    def _last(self) -> float:
        """The greatest edge that would pass."""
        edge = self._sign * self.cutoff
        return edge if "=" in self.op else math.nextafter(edge, -math.inf)

    def _update(self, block: Block) -> None:
        self.update(block)

    def _catch_up(self, backlog: list[Any]) -> None:
        self._take(values.as_column(backlog[::2]), values.as_column(backlog[1::2]))

    def _take(self, xs: Column, ys: Column | None) -> None:
        if ys is not None and len(ys) != len(xs):
            raise TidemineError(f"x has {len(xs):,} values and y has {len(ys):,}; they must match.")
        for first in range(0, len(xs), values.SLICE):
            both = [
                values.as_numbers(joined(plain(each[first : first + values.SLICE])))
                for each in ([xs] if ys is None else [xs, ys])
            ]
            if (gaps := np.isnan(both[0]) | np.isnan(both[-1])).any():
                both = [each[~gaps] for each in both]
                self.missing += int(gaps.sum())
            if len(both[0]):
                self._add(both[0], both[-1])

    def _add(self, x: Floats, y: Floats) -> None:
        size = len(x)
        least, most = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
        values.check_summable(np.append(least, most))
        self.count += size
        self._include(float(x.sum()), least, most)
        if y is x or self.aggregate == "count":
            x = np.sort(x * self._sign)
            y = x * self._sign
        else:
            order = np.argsort(x * self._sign)
            x, y = x[order] * self._sign, y[order]
        steps = np.arange(0, size, max(1, int(size * self.error * _FINEST / 4)))
        ends = np.exp(np.arange(0, math.log(size), _SLOPE / 4)).astype(np.int64)
        picked = x[np.concatenate([steps, ends, size - ends, [size - 1]])]
        # An edge just below each value leaves no doubt about ties.
        edges = np.unique(np.concatenate([picked, np.nextafter(picked, -np.inf), [self._last()]]))
        reached = np.searchsorted(x, edges, "right")
        totals = np.zeros((3, len(edges)))
        totals[0] = reached
        if self.aggregate != "count":
            totals[1:] = [np.append(0, np.maximum(side, 0).cumsum())[reached] for side in (y, -y)]
        self._combine(_Totals(edges, totals, totals, totals))

    def _merge(self, other: Self) -> None:
        if other.count:
            self._include(other._sum, other._least, other._most)
            self._combine(_Totals(*other._totals))

    def _include(self, total: float, least: Floats, most: Floats) -> None:
        self._sum += total
        self._least, self._most = np.minimum(self._least, least), np.maximum(self._most, most)

    def _combine(self, totals: _Totals) -> None:
        if self._totals is not None:
            ours = _Totals(*self._totals)
            edges = np.union1d(ours.edges, totals.edges)
            totals = _Totals(edges, *map(np.add, ours.at(edges)[1:], totals.at(edges)[1:]))
        ranks = totals.guess[0]
        away = np.abs(ranks - np.interp(self._last(), totals.edges, ranks))
        widest = self.error * self.count
        widths = np.clip(away * _SLOPE, widest * _FINEST, widest)
        widths = np.minimum(widths, np.minimum(ranks, self.count - ranks) * _SLOPE)
        widths[totals.edges == self._last()] = -1
        low, high = totals.low[0], totals.high[0]
        kept = thinned(low, high, widths)
        if np.count_nonzero(kept) > _ROOM + 10 / self.error:
            # The threshold has moved in among wide buckets, whose doubt no new edge can undo.
            kept = thinned(low, high, np.minimum(widths + high - low, widest))
        self._totals = [each[..., kept] for each in totals]
