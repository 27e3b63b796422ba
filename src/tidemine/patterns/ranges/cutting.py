"""One column's values cut into intervals of about equal depth, and those merged into ranges."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data.columns import is_number
from tidemine.data.labels import as_text
from tidemine.runtime.arrays import Int64s, offsets_of

SLACK = 0.45
"""The share of its depth by which an interval may miss it, for the sake of a round bound."""


@dataclass(frozen=True, eq=False)
class Values:
    """A column's distinct values, rising, and the rows that hold each."""

    name: str
    values: pa.Array
    counts: Int64s

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, position: int) -> Any:
        """A number exactly as it is written; any other value as text."""
        text = as_text(self.values[position : position + 1])[0].as_py()
        return Decimal(text) if is_number(self.values.type) else text

    @cached_property
    def below(self) -> Int64s:
        """The rows below each value, and then all of them."""
        return offsets_of(self.counts)


@dataclass(frozen=True, eq=False)
class Intervals:
    """Interval ``i`` has the values from position ``starts[i]`` up to ``starts[i + 1]``."""

    column: Values
    starts: Int64s
    bounds: Sequence[Any]
    """The number, or failing that the value, at which each interval begins."""

    @classmethod
    def equal_depth(cls, column: Values, intervals: int, /) -> "Intervals":
        """About so many intervals. Equal values are never split."""
        depth = int(column.below[-1]) / intervals if len(column) > intervals else 0
        return cls._packed(column, (1 - SLACK) * depth, (1 + SLACK) * depth, (2 - SLACK) * depth)

    @classmethod
    def no_deeper(cls, column: Values, rows: int, /) -> "Intervals":
        """Intervals of at most so many rows, unless a single value has more."""
        return cls._packed(column, (1 - SLACK) * rows, rows, rows)

    @classmethod
    def at(cls, column: Values, cuts: Sequence[Decimal]) -> "Intervals":
        """Intervals that begin at these numbers, without any that would be empty."""
        bounds = {0: column[0]}
        for cut in sorted(cuts):
            whole = pa.types.is_integer(column.values.type)
            if 0 < (start := bisect.bisect_left(column, cut)) < len(column):
                bounds[start] = Decimal(math.ceil(cut)) if whole else cut
        return cls(column, np.array([*bounds, len(column)]), list(bounds.values()))

    @classmethod
    def _packed(cls, column: Values, least: float, most: float, last: float) -> "Intervals":
        below, starts, bounds = column.below, [0], [column[0]]
        while below[-1] - below[starts[-1]] > last:
            start = starts[-1]
            latest = int(np.searchsorted(below, int(below[start] + most), "right")) - 1
            latest = max(latest, start + 1)
            if latest == len(column):
                break
            earliest = int(np.searchsorted(below, math.ceil(below[start] + least)))
            earliest = max(start + 1, min(earliest, latest))
            bound = column[(earliest + latest) // 2]
            if isinstance(bound, Decimal):
                bound = _roundest(column[earliest - 1], column[latest], bound)
                starts.append(bisect.bisect_left(column, bound, earliest, latest))
            else:
                starts.append((earliest + latest) // 2)
            bounds.append(bound)
        return cls(column, np.array([*starts, len(column)]), bounds)

    def __len__(self) -> int:
        return len(self.bounds)

    @property
    def depths(self) -> Int64s:
        return np.diff(self.column.below[self.starts])

    @property
    def deepest(self) -> int:
        """The rows in the largest interval that has several values."""
        return int(self.depths[np.diff(self.starts) > 1].max(initial=0))

    def reach(self, least: int, most: Fraction) -> tuple[Int64s, Int64s]:
        """The ranges from interval ``i`` end before ``first[i]`` up to before ``last[i]``.

        They have from `least` to `most` rows, though an interval by itself may have more.
        """
        below, following = self.column.below[self.starts], np.arange(len(self)) + 1
        first = np.maximum(np.searchsorted(below, below[:-1] + least), following)
        last = np.searchsorted(below, below[:-1] + math.floor(most), "right") - 1
        return first, np.maximum(last, following)

    def label(self, first: int, end: int) -> str:
        """Such as ``age 30..39``, ``price 2.5..<4`` or ``cars=2``."""
        column, start, stop = self.column, int(self.starts[first]), int(self.starts[end])
        if stop - start == 1:
            return f"{column.name}={_text(column[start])}"
        high = _text(column[stop - 1])
        if end < len(self) and pa.types.is_integer(column.values.type):
            high = _text(self.bounds[end] - 1)
        elif end < len(self) and isinstance(self.bounds[end], Decimal):
            high = "<" + _text(self.bounds[end])
        return f"{column.name} {_text(self.bounds[first])}..{high}"


def _roundest(above: Decimal, up_to: Decimal, near: Decimal) -> Decimal:
    """The roundest number in a span that is open below, and of those the closest to `near`."""
    if above < 0 <= up_to:
        return Decimal(0)
    if above.is_finite() and up_to.is_finite():
        top = max(abs(above), abs(up_to)).adjusted()
        for power in range(top, min(top - 20, int(up_to.as_tuple().exponent)) - 1, -1):
            for step in (Decimal(5).scaleb(power), Decimal(1).scaleb(power)):
                low, high = math.floor(above / step) + 1, math.floor(up_to / step)
                if low <= high and above < low * step and high * step <= up_to:
                    return min(max(round(near / step), low), high) * step
    return near


def _text(value: Any) -> str:
    if not isinstance(value, Decimal):
        return str(value)
    return f"{value.normalize():f}" if -7 < value.adjusted() < 20 else f"{value.normalize():e}"
