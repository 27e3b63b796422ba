"""Time: what a column's values stand for, and the gaps and window that a pattern must keep."""

import datetime
import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow as pa

from tidemine.data.columns import is_number
from tidemine.data.thresholds import exact
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import over_spans

Gap: TypeAlias = datetime.timedelta | np.timedelta64 | float | str
"""A duration, a number, or either as text: ``"14d"``, ``"1h30m"``, ``"3"``."""

_SECOND = 10**9
_DAY = 86_400 * _SECOND
_NANOSECONDS = {
    spelling: size
    for spellings, size in {
        "w week weeks": 7 * _DAY,
        "d D day days": _DAY,
        "h hour hours": 3600 * _SECOND,
        "m min minute minutes": 60 * _SECOND,
        "s second seconds": _SECOND,
        "ms": 10**6,
        "us": 10**3,
        "ns": 1,
    }.items()
    for spelling in spellings.split()
}
_TERM = re.compile(rf"(\d{{1,30}}(?:\.\d{{1,30}})?) *({'|'.join(_NANOSECONDS)})(?![a-zA-Z]) *")
_WIDEST = 2**64 - 1


@dataclass(frozen=True)
class Clock:
    """What the times of some histories stand for."""

    column: str | None = None
    """None where steps have only their positions."""
    tick: int | None = None
    """Nanoseconds in one unit; None for plain numbers."""

    @classmethod
    def of(cls, column: str, kind: pa.DataType) -> Self:
        if is_number(kind):
            return cls(column)
        if pa.types.is_date(kind):
            return cls(column, _DAY if kind == pa.date32() else _NANOSECONDS["ms"])
        if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            return cls(column, _NANOSECONDS[kind.unit])
        raise TidemineError(
            f"Column {column!r} holds {kind} values, which have no order in time. "
            "Name as `time` a column of dates, times or numbers."
        )


@dataclass(frozen=True)
class Span:
    """A length of time: nanoseconds if it is a `duration`, or else in the column's own unit."""

    amount: Fraction
    duration: bool

    @classmethod
    def parse(cls, option: str, value: Gap) -> Self:
        if isinstance(value, datetime.timedelta):
            span = cls(Fraction(value // datetime.timedelta(microseconds=1) * 1000), True)
        elif (text := str(value).strip()) and not _TERM.sub("", text):
            terms = _TERM.findall(text)
            span = cls(sum((Fraction(n) * _NANOSECONDS[u] for n, u in terms), Fraction()), True)
        else:
            try:
                span = cls(exact(option, text.replace("%", "?")), False)
            except TidemineError:
                span = cls(Fraction(-1), False)
        if span.amount < 0:
            raise TidemineError(
                f"`{option}` must be a number or a duration such as 14d, 6h or 1h30m (in w, d, h, "
                f"m, s, ms, us or ns), and not negative; got {value!r}."
            )
        return span

    def __str__(self) -> str:
        """Text that `parse` reads back."""
        if not self.duration:
            return str(self.amount if self.amount.denominator == 1 else float(self.amount))
        units = ("d", "h", "m", "s", "ms", "us")
        unit = next((unit for unit in units if not self.amount % _NANOSECONDS[unit]), "ns")
        return f"{self.amount // _NANOSECONDS[unit]}{unit}"

    def on(self, clock: Clock, option: str) -> Fraction:
        """The length in the clock's units."""
        if self.duration and clock.tick is None:
            cause = (
                f"column {clock.column!r} holds numbers, not times. Give a number in its unit"
                if clock.column
                else "these steps have positions, not times. Give a number of steps"
            )
            raise TidemineError(f"`{option}` is a duration ({self}), but {cause}.")
        if clock.tick and self.amount and not self.duration:
            raise TidemineError(
                f"Column {clock.column!r} holds times, so `{option}` needs a unit, "
                f"such as {self}d or {self}h."
            )
        return self.amount / (clock.tick or 1)


class Spacing(NamedTuple):
    """A `Timing` worked out for each step of some histories, as numbers of other steps."""

    after: Int32s
    """The first step that may follow this one. If none may, the next customer's first."""
    reach: Int32s
    """The last step within `max_gap` of this one."""
    opens: Int32s
    """The first step whose window holds this one."""
    closes: Int32s
    """The last step in this one's window."""
    owner: Int32s
    """The customer."""


@dataclass(frozen=True)
class Timing:
    """GSP's constraints, all inclusive.

    A step of a pattern is matched by a customer's purchases over a stretch of at most `window`.
    The next stretch starts later than this one ends, by at least `min_gap`, and it ends at most
    `max_gap` after this one starts.
    """

    min_gap: Span | None = None
    max_gap: Span | None = None
    window: Span | None = None

    @classmethod
    def parse(
        cls, min_gap: Gap | None = None, max_gap: Gap | None = None, window: Gap | None = None
    ) -> Self:
        given = {"min_gap": min_gap, "max_gap": max_gap, "window": window}
        low, high, width = (None if v is None else Span.parse(k, v) for k, v in given.items())
        if low and high and low.duration == high.duration and low.amount > high.amount:
            raise TidemineError(f"`min_gap` ({low}) is above `max_gap` ({high}); lower it.")
        return cls(low, high, width)

    @property
    def options(self) -> dict[str, str]:
        """The constraints that are set, as arguments for `parse`."""
        return {name: str(span) for name, span in vars(self).items() if span}

    def on(self, clock: Clock) -> dict[str, Fraction]:
        """The constraints that are set, in the clock's units. Refuses those that do not suit it."""
        return {name: span.on(clock, name) for name, span in vars(self).items() if span}

    def spacing(self, bounds: Int64s, times: Array, clock: Clock) -> Spacing:
        """For customers whose steps lie between `bounds`, at ascending `times`."""
        given = self.on(clock)
        low = given.get("min_gap", Fraction(0))
        highs = given.get("max_gap", Fraction(2**1023)), given.get("window", Fraction(0))
        if times.dtype.kind == "f":
            # 0.8 - 0.7 is above 0.1 in floats, so allow for the rounding of the times.
            slack = 2 * float(np.spacing(np.abs(times).max(initial=0)))
            gaps = np.array([float(low) - slack, *(gap and float(gap) + slack for gap in highs)])
            gaps = gaps.astype(np.float64)
        else:  # unsigned, so that no difference overflows
            whole = math.ceil(low), *map(math.floor, highs)
            gaps = np.array([min(gap, _WIDEST) for gap in whole], np.uint64)
            times = times.view(np.uint64)
        spacing = Spacing(*(arrays.empty(len(times), np.int32) for _ in Spacing._fields))
        over_spans(_space, bounds, bounds, times, gaps, spacing)
        return spacing


@kernel
def _space(first: int, last: int, bounds: Int64s, times: Array, gaps: Array, out: Spacing) -> None:
    min_gap, max_gap, window = gaps[0], gaps[1], gaps[2]
    for customer in range(first, last):
        after = reach = opens = closes = bounds[customer]
        end = bounds[customer + 1]
        for step in range(bounds[customer], end):
            now = times[step]
            while after < end and (after <= step or times[after] - now < min_gap):
                after += 1
            while reach < end and times[reach] - now <= max_gap:
                reach += 1
            while closes < end and times[closes] - now <= window:
                closes += 1
            while now - times[opens] > window:
                opens += 1
            out.after[step], out.reach[step] = after, reach - 1
            out.opens[step], out.closes[step], out.owner[step] = opens, closes - 1, customer
