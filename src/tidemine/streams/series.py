"""What the summaries of a series share. Each stands for its values, in order, by a few steps."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from tidemine.data.thresholds import whole
from tidemine.runtime.arrays import Array, Floats, Int64s
from tidemine.runtime.errors import TidemineError
from tidemine.streams.answers import Steps
from tidemine.streams.summary import NumberSummary


class Fit(NamedTuple):
    """Step ``i`` has the height ``means[i]`` from position ``cuts[i]`` up to ``cuts[i + 1]``."""

    cuts: Int64s
    means: Floats
    squared_error: float


NO_FIT = Fit(np.zeros(1, np.int64), np.empty(0), 0.0)


class SeriesSummary(NumberSummary):
    """Positions count the values that were not missing, from 0."""

    @abstractmethod
    def _fit(self) -> Fit:
        """The steps, which end at `count`."""

    @property
    def squared_error(self) -> float:
        """The sum of the squared differences between the series and its steps."""
        return self._fit().squared_error

    def reconstruct(self, start: int = 0, end: int | None = None) -> Floats:
        """The estimates of the values from position `start` up to, but without, `end`."""
        return np.repeat(*self._clipped(start, end))

    def sum(self, start: int = 0, end: int | None = None) -> float:
        """The estimate of their sum. It is within sqrt((end - start) * squared_error)."""
        return float(np.dot(*self._clipped(start, end)))

    def _clipped(self, start: int, end: int | None) -> tuple[Floats, Array]:
        start, end = whole("start", start, 0), self.count if end is None else whole("end", end, 0)
        if not start <= end <= self.count:
            raise TidemineError(
                f"`start` and `end` must be in order, and at most {self.count:,}; got {start:,} "
                f"and {end:,}."
            )
        cuts, means, _ = self._fit()
        return means, np.diff(np.clip(cuts, start, end))

    def _steps(self, method: str) -> Steps:
        cuts, means, _ = self._fit()
        return self._table(method, {"start": cuts[:-1], "end": cuts[1:], "mean": means}, Steps)
