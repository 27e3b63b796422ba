"""`Histogram`: buckets of equal counts over the values, or of least error along a series."""

from typing import Self

import numpy as np

from tidemine.data.model import State
from tidemine.data.thresholds import Share, whole
from tidemine.runtime.arrays import Floats
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.streams import splits, values
from tidemine.streams.answers import Steps
from tidemine.streams.quantiles import Quantiles
from tidemine.streams.series import NO_FIT, Fit, SeriesSummary
from tidemine.streams.summary import error_of, percent

_EXACT = 2048
"""The values that may wait. A series no longer than this gets the very best buckets."""

_BLOCK = 1 << 17
_MOST_BUCKETS = 1_000_000
_MOST_WORK = 3e7
"""The greatest buckets**3 / error**2, to which a V-optimal histogram's time is proportional."""


class Histogram(SeriesSummary):
    """A few buckets that stand for a stream of numbers.

    Args:
        buckets: The most buckets. Ties can leave fewer.
        method: ``"equi-depth"`` cuts the range of the values into buckets of equal counts.
            ``"v-optimal"`` cuts the series, in its order, into runs that their means fit best.
        error: For equi-depth, how far a boundary's rank may be off, as a share of the values; by
            default 0.001. For V-optimal, how far the squared error may be above the least
            possible, as a share of that; by default 0.1.
    """

    _stored = ("quantiles", "origin", "waiting", "levels")
    state_version = 2

    def __init__(
        self, buckets: int = 10, *, method: str = "equi-depth", error: Share | None = None
    ) -> None:
        super().__init__()
        check_choice("method", method, ("equi-depth", "v-optimal"))
        self.buckets, self.method = whole("buckets", buckets), method
        is_series = method == "v-optimal"
        self.error = error_of((0.1 if is_series else 0.001) if error is None else error, 1e-6)
        most = int((_MOST_WORK * self.error**2) ** (1 / 3)) if is_series else _MOST_BUCKETS
        if self.buckets > most:
            remedy = " at this `error`. Raise that, or use a Wavelet" if is_series else ""
            raise TidemineError(f"`buckets` can be at most {most:,}{remedy}.")
        self._quantiles = None if is_series else Quantiles(self.error, method="gk")
        self._origin: float | None = None
        """The first value. Taking it from the others keeps the sums of squares accurate."""
        self._waiting = np.empty(0)
        self._levels: list[Floats] = []

    @property
    def guarantee(self) -> str:
        if self._quantiles is not None:
            return f"Counts are off by at most {percent(2 * self.error)} of the values, always."
        nearly = f"at most {percent(self.error)} above " if self._levels else ""
        return f"The squared error is {self.squared_error:,.6g}, {nearly}the least possible."

    def result(self) -> Steps:
        """The buckets.

        Equi-depth has the columns ``start``, ``end``, ``count``, ``low`` and ``high``. A bucket
        holds the values above its start and up to its end; the first holds its start too.
        V-optimal has ``start``, ``end`` and ``mean``, for the positions from start to before end.
        """
        if self._quantiles is None:
            return self._steps(self.method)
        cuts = self._quantiles.quantile(np.arange(self.buckets + 1) / self.buckets)
        cuts = np.append(cuts[0], np.unique(cuts[1:]))[: None if self.count else 1]
        reached = np.rint(self._quantiles.rank(cuts[1:]) * self.count).astype(np.int64)
        counts, margin = np.diff(reached, prepend=0), int(2 * self.error * self.count)
        columns = {"start": cuts[:-1], "end": cuts[1:], "count": counts}
        columns["low"] = np.maximum(counts - margin, 1)
        columns["high"] = np.minimum(counts + margin, self.count)
        return self._table(self.method, columns, Steps)

    def _add(self, present: Floats) -> None:
        if self._quantiles is not None:
            self._quantiles = self._quantiles.copy()
            self._quantiles.update(present)
            return
        values.check_summable(present)
        self._origin = float(present[0]) if self._origin is None else self._origin
        waiting = np.concatenate([self._waiting, present - self._origin])
        if len(waiting) > _EXACT:
            for first in range(0, len(waiting), _BLOCK):
                self._levels = self._extended(waiting[first : first + _BLOCK], self.error)
            waiting = np.empty(0)
        self._waiting = waiting

    def _extended(self, numbers: Floats, error: float) -> list[Floats]:
        growth = (1 + error) ** (1 / max(self.buckets - 1, 1))
        return splits.extended(self._levels, numbers, self.buckets, growth)

    def _merge(self, other: Self) -> None:
        if self._quantiles is None or other._quantiles is None:
            super()._merge(other)
        else:
            self._quantiles = self._quantiles.copy().merge(other._quantiles)

    def _fit(self) -> Fit:
        if self._quantiles is not None:
            raise TidemineError('This question is about a series; it needs `method="v-optimal"`.')
        if self._origin is None:
            return NO_FIT
        levels = self._levels
        if len(self._waiting):
            levels = self._extended(self._waiting, self.error if levels else 0)
        cuts, means, error = splits.best(levels)
        return Fit(cuts, means + self._origin, error)

    def _restore(self, state: State, version: int) -> None:
        super()._restore(state, version)
        if version == 1:  # its sums had no remainders
            self._levels = [np.pad(level, [(0, 0), (0, 2)]) for level in self._levels]
