"""`Quantiles`: medians, percentiles and ranks."""

import math
from typing import Any, Self

import numpy as np

from tidemine.data import thresholds
from tidemine.data.thresholds import Share
from tidemine.results.plain import PlainTable
from tidemine.runtime.arrays import Floats
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.streams.ranks import Brackets, Compactors
from tidemine.streams.summary import NumberSummary, error_of, percent, seed_of

_USUAL = (0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1)


class Quantiles(NumberSummary):
    """The quantiles of a stream of numbers. Each is a value of the stream, never a blend of two.

    Args:
        error: How far an answer's rank may be from the one asked for, as a share of the values.
        method: ``"kll"`` is faster, and keeps to the error 99 times in 100. ``"gk"`` always does.
        seed: Of the random choices of ``"kll"``.
    """

    _stored = ("ends", "parts")

    def __init__(self, error: Share = 0.01, *, method: str = "kll", seed: int = 0) -> None:
        super().__init__()
        check_choice("method", method, ("kll", "gk"))
        self.error, self.method, self.seed = error_of(error, 1e-6), method, seed_of(seed)
        self._ends = [math.inf, -math.inf]
        no_ranks = np.empty(0, np.int64)
        self._parts: Any = ([],) if method == "kll" else (np.empty(0), no_ranks, no_ranks)

    @property
    def guarantee(self) -> str:
        how_often = "99 times in 100" if self.method == "kll" else "always"
        return f"Ranks are off by at most {percent(self.error)} of the values, {how_often}."

    def quantile(self, q: Any) -> Any:
        """The least value that a share `q` of the values do not exceed; an array for several.

        0 and 1 give the exact extremes. Without any values, the answer is NaN.
        """
        shares = _shares(q)
        if not self.count:
            return _shaped(shares * np.nan)
        ranks = np.ceil(shares * self.count * (1 - 1e-15)).astype(np.int64)  # 0.07 * 100 > 7
        found = self._sketch.at(np.clip(ranks, 1, self.count))
        return _shaped(np.select([ranks <= 1, ranks >= self.count], self._ends, found))

    def rank(self, value: Any) -> Any:
        """The share of the values that are at most `value`; an array for several."""
        limits = _asked(value)
        if not self.count:
            return _shaped(np.full(limits.shape, np.nan))
        return _shaped(np.where(np.isnan(limits), np.nan, self._sketch.up_to(limits) / self.count))

    def result(self, quantiles: Any = _USUAL) -> PlainTable:
        """Columns: ``percentile``, its ``estimate``, and the ``low`` and ``high`` it may be."""
        shares = _shares(quantiles).ravel()[: None if self.count else 0]
        is_exact = self.count * self.error <= self._sketch.exact_up_to()
        margin = (self.error + 1 / max(self.count, 1)) * (not is_exact) * (shares % 1 > 0)
        columns = {"percentile": np.round(100 * shares, 10), "estimate": self.quantile(shares)}
        columns["low"] = self.quantile(np.maximum(shares - margin, 0))
        columns["high"] = self.quantile(np.minimum(shares + margin, 1))
        return self._table(self.method, columns)

    @property
    def _sketch(self) -> Any:
        return (Compactors if self.method == "kll" else Brackets)(*self._parts)

    def _add(self, present: Floats) -> None:
        self._widen(float(present.min()), float(present.max()))
        self._parts = self._sketch.added(present, self.count, self.error, self.seed)

    def _merge(self, other: Self) -> None:
        self._widen(*other._ends)
        self._parts = self._sketch.merged(other._sketch, self.count, self.error, self.seed)

    def _widen(self, least: float, most: float) -> None:
        self._ends = [min(self._ends[0], least), max(self._ends[1], most)]


def _asked(numbers: Any) -> Floats:
    try:
        return np.asarray(numbers, np.float64)
    except (TypeError, ValueError):
        raise TidemineError(f"Ask with a number, or several; got {numbers!r:.60}.") from None


def _shares(q: Any) -> Floats:
    def number(each: Any) -> Any:
        return float(thresholds.exact("quantiles", each)) if isinstance(each, str) else each

    shares = _asked([*map(number, q)] if isinstance(q, list | tuple) else number(q))
    if not np.all((shares >= 0) & (shares <= 1)):
        raise TidemineError(f"A quantile is from 0 to 1, such as 0.95 or 95%; got {q!r:.60}.")
    return shares


def _shaped(answers: Floats) -> Any:
    return answers if answers.ndim else float(answers)
