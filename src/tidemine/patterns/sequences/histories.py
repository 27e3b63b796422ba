"""Customers' histories in coded form: steps in order of time, each a set of items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data.sets import Sets, ranges
from tidemine.patterns.sequences.timing import Clock
from tidemine.runtime.arrays import Array, Int32s, Int64s, offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError


@dataclass(frozen=True, eq=False)
class Histories:
    """Customer ``c`` is ``customers[c]``, and took the steps from ``bounds[c]`` to ``bounds[c+1]``.

    A customer's times rise strictly. No step is empty, but a customer may have none.
    """

    bounds: Int64s
    times: Array
    """For each step, an int64 or a float64 that `clock` explains."""
    steps: Sets
    customers: pa.Array
    clock: Clock

    @classmethod
    def from_events(
        cls, who: Int32s, times: Array, items: Int32s, labels: pa.Array, customers: pa.Array,
        clock: Clock,
    ) -> Self:  # fmt: skip
        """From single purchases in any order. `who` and `items` are codes."""
        offsets = _run_offsets(who, times)
        if len(offsets) > len(items):
            return cls.from_steps(who, times, Sets(offsets, items, labels), customers, clock)
        steps = Sets.from_codes(offsets, items, labels)
        return cls.from_steps(who[offsets[:-1]], times[offsets[:-1]], steps, customers, clock)

    @classmethod
    def from_steps(
        cls, who: Int32s, times: Array, steps: Sets, customers: pa.Array, clock: Clock
    ) -> Self:
        """From sets of items in any order. Those of one customer at one time become one step."""
        rising = (who[1:] > who[:-1]) | ((who[1:] == who[:-1]) & (times[1:] > times[:-1]))
        if not rising.all():
            by_time = np.argsort(times, kind="stable")
            keys = who[by_time].astype(np.int64) << 32 | np.arange(len(who))
            order = by_time[np.sort(keys) & 0xFFFFFFFF]
            who, times, steps = who[order], times[order], steps.take(order)
            runs = _run_offsets(who, times)
            if len(runs) <= len(who):
                who, times = who[runs[:-1]], times[runs[:-1]]
                steps = Sets.from_codes(steps.offsets[runs], steps.codes, steps.labels)
        bounds = offsets_of(np.bincount(who, minlength=len(customers)))
        return cls(bounds, times, steps, customers, clock)

    @classmethod
    def merge(cls, parts: Sequence["Histories"]) -> Self:
        """One history for each customer of any part. The first part's customers keep their place.

        Customers, like items, meet by their text.
        """
        clocks = [part.clock for part in parts if len(part.times)] or [parts[0].clock]
        clock = min(clocks, key=lambda clock: clock.tick or 0)
        if clock.tick is None and any(other.tick for other in clocks):
            raise TidemineError(
                f"Column {clock.column!r} holds numbers in one block and times in another. "
                "Give it the same type in both."
            )
        customers, who, times = parts[0].customers, [], []
        for part in parts:
            customers, codes = naming.extend(customers, part.customers)
            who.append(np.repeat(codes, np.diff(part.bounds)))
            times.append(part.times * ((part.clock.tick or 1) // (clock.tick or 1)))
        steps = Sets.concat([part.steps for part in parts])
        known = np.concatenate([each for each in times if len(each)] or times)
        return cls.from_steps(np.concatenate(who), known, steps, customers, clock)

    def __len__(self) -> int:
        """The number of customers."""
        return len(self.customers)

    def take(self, rows: Array) -> Self:
        """The customers at these positions, or where a mask is true."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        lengths = self.bounds[rows + 1] - self.bounds[rows]
        bounds = offsets_of(lengths)
        steps = ranges(self.bounds[rows], bounds)
        customers = self.customers.take(to_arrow(rows))
        return type(self)(bounds, self.times[steps], self.steps.take(steps), customers, self.clock)

    def of(self, customers: pa.Array) -> Self:
        """The histories of those of these distinct customers who have one."""
        return self.take(naming.match(self.customers, customers) >= 0)

    def holding(self, item: int) -> Self:
        """The histories in which this code occurs."""
        entries = np.flatnonzero(self.steps.codes == item)
        holders = np.searchsorted(self.steps.offsets[self.bounds], entries, "right") - 1
        return self.take(np.unique(holders))

    def keep(self, codes: Array) -> Self:
        """Only these items, coded by their position in `codes`. Emptied steps go."""
        steps = self.steps.keep(codes)
        filled = steps.lengths > 0
        steps = Sets(steps.offsets[np.append(filled, True)], steps.codes, steps.labels)
        bounds = offsets_of(filled)[self.bounds]
        return replace(self, bounds=bounds, times=self.times[filled], steps=steps)


def _run_offsets(who: Int32s, times: Array) -> Int64s:
    """Where each run of one customer and one time starts, and where the last ends."""
    starts = np.ones(len(who) + 1, np.bool_)
    starts[1:-1] = (who[1:] != who[:-1]) | (times[1:] != times[:-1])
    return np.flatnonzero(starts)
