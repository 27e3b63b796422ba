"""`HeavyHitters`: the commonest values, by Misra-Gries or Count-Min."""

import math
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import thresholds
from tidemine.data.columns import pick
from tidemine.data.thresholds import Share
from tidemine.results.plain import PlainTable
from tidemine.runtime.arrays import Int64s, to_numpy
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.threads import parallel
from tidemine.streams import counters, hashing, values
from tidemine.streams.answers import Estimate, arrow_table
from tidemine.streams.counters import Tally
from tidemine.streams.summary import ValueSummary, confidence_of, error_of, percent, seed_of


class HeavyHitters(ValueSummary):
    """The commonest values. None whose share is above `error` is ever missed.

    Args:
        error: How far a count may be from the truth, as a share of all the values.
        method: ``"misra-gries"`` never counts too many, and always keeps to the error.
            ``"count-min"`` never counts too few, and can tell how often even a rare value came.
        confidence: The chance that a count of ``"count-min"`` keeps to the error.
        seed: Of the hashes.
    """

    _stored = ("hashes", "labels", "counts", "lost", "grid")
    _hashes_values = True

    def __init__(
        self,
        error: Share = 0.001,
        *,
        method: str = "misra-gries",
        confidence: Share = 0.99,
        seed: int = 0,
    ) -> None:
        super().__init__()
        check_choice("method", method, ("misra-gries", "count-min"))
        self.error, self.method = error_of(error, 1e-6), method
        self.confidence, self.seed = confidence_of(confidence), seed_of(seed)
        self._hashes, self._counts = np.empty(0, np.uint64), np.empty(0, np.int64)
        self._labels = values.NO_VALUES
        self._lost = 0
        """What Misra-Gries has taken from every counter."""
        self._grid: Int64s | None = None
        if method == "count-min":
            depth = math.ceil(-math.log(1 - self.confidence))
            self._grid = np.zeros((depth, math.ceil(math.e / self.error)), np.int64)

    @property
    def guarantee(self) -> str:
        if self._grid is not None:
            return (
                f"Counts are never too low, and with a chance of {percent(self.confidence)} are at "
                f"most {self._excess:,} too high."
            )
        if not self._lost:
            return "The counts are exact."
        return f"Counts are at most {self._lost:,} too low, and no value left out came more often."

    def estimate(self, value: Any) -> Estimate:
        """How often one value came: a float, with `low` and `high`."""
        column = values.present(next(values.slices(values.as_column([value]))))
        if not len(column):
            return Estimate(self.missing, self.missing, self.missing, "The count is exact.")
        hashes = hashing.hashes(column, self.seed)
        if self._grid is None:
            count = int(self._counts[self._hashes == hashes[0]].sum())
        else:
            count = int(counters.least_counts(self._grid, hashes)[0])
        return Estimate(count, max(0, count - self._excess), count + self._lost, self.guarantee)

    def result(self, min_support: Share | None = None, top: int | None = None) -> PlainTable:
        """Columns: ``value``, ``count``, and the ``low`` and ``high`` that the count may be.

        With `min_support`, only the values that may have that share; all that do are among them.
        """
        least = 0
        if min_support is not None:
            least = thresholds.min_count(thresholds.support(min_support), self.count)
            if least <= (self._lost if self._grid is None else self._excess):
                raise TidemineError(
                    f"At a `min_support` of {min_support}, values could be missed. Ask for more "
                    f"than the `error`, which is {self.error:g}."
                )
        found = arrow_table({"value": self._labels, "count": self._counts})
        order = pc.sort_indices(found, [("count", "descending"), ("value", "ascending")])
        rows = to_numpy(order, np.int64)[: np.count_nonzero(self._counts + self._lost >= least)]
        rows = rows if top is None else rows[: thresholds.whole("top", top)]
        counts = self._counts[rows]
        bounds = {"low": np.maximum(counts - self._excess, 1), "high": counts + self._lost}
        columns = {"value": pick(self._labels, rows), "count": counts, **bounds}
        return self._table(self.method, columns)

    @property
    def _excess(self) -> int:
        return 0 if self._grid is None else int(self.error * self.count)

    def _add(self, present: pa.Array) -> None:
        if self._grid is None:
            reduced, labels = counters.tallied(present, self.seed, self._reduced)
            self._lost += sum(lost for _, lost in reduced)
            self._keep([tally for tally, _ in reduced], labels)
        else:
            tallies, labels = counters.tallied(present, self.seed, lambda tally: tally)
            self._grid = counters.with_counts(self._grid, tallies)
            self._keep(parallel(self._heavy, tallies), labels)

    def _merge(self, other: Self) -> None:
        self._lost += other._lost
        if self._grid is not None and other._grid is not None:
            self._grid = self._grid + other._grid
        theirs = Tally(other._hashes, other._counts, np.arange(len(other._hashes)))
        self._keep([theirs], other._labels)

    def _keep(self, tallies: list[Tally], labels: pa.Array) -> None:
        """Choose among the values held and those of tallies, whose rows are in `labels`."""
        held = len(self._hashes)
        tally = counters.combined(
            [Tally(self._hashes, self._counts, np.arange(-held, 0)), *tallies]
        )
        if self._grid is None:
            tally, lost = self._reduced(tally)
            self._lost += lost
        else:
            tally = self._heavy(tally)
        tally = tally.take(np.argsort(tally.rows))
        old = np.count_nonzero(tally.rows < 0)
        sides = (self._labels, tally.rows[:old] + held), (labels, tally.rows[old:])
        self._labels = values.chained([pick(side, rows) for side, rows in sides if len(rows)])
        self._hashes, self._counts = tally.hashes, tally.counts

    def _reduced(self, tally: Tally) -> tuple[Tally, int]:
        """Decrement every counter until few enough are left, and say by how much."""
        room = math.ceil(1 / self.error)
        if len(tally.counts) <= room:
            return tally, 0
        repeated = tally.take(np.flatnonzero(tally.counts > 1))
        counts = repeated.counts
        lost = 1 if len(counts) <= room else int(np.partition(counts, -room - 1)[-room - 1])
        return repeated._replace(counts=counts - lost).take(np.flatnonzero(counts > lost)), lost

    def _heavy(self, tally: Tally) -> Tally:
        """The values that the grid puts above the error, with its counts."""
        assert self._grid is not None
        counts = counters.least_counts(self._grid, tally.hashes, self._excess + 1)
        return tally._replace(counts=counts).take(np.flatnonzero(counts > self._excess))
