"""Thresholds that the caller did not give: for `top`, for no threshold at all, and as advice.

Each is found by trying. An attempt is cheap however bad the guess, since it stops at its limit.
"""

import math
from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, TypeVar

from tidemine.data import thresholds
from tidemine.data.thresholds import Share, Threshold, whole
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.messages import counted

R = TypeVar("R", bound=Sized)

_LONGEST_TRIED = 4


class TooLong(TooManyResults):
    """A pattern is past a limit on length. Any advice follows this message."""


def percent(fraction: Fraction | float) -> str:
    return f"{float(fraction * 100):.10f}".rstrip("0").rstrip(".") + "%"


def round_supports() -> Iterator[Fraction]:
    """50%, 20%, 10%, 5%, and so on."""
    scale = Fraction(1, 10)
    while True:
        yield from (5 * scale, 2 * scale, scale)
        scale /= 10


@dataclass(frozen=True)
class Size:
    """How much of an answer the caller asked for."""

    threshold: Threshold | None
    top: int | None
    max_results: int

    @classmethod
    def parse(
        cls, min_support: Share | None, min_count: int | None, top: int | None, max_results: int
    ) -> "Size":
        threshold = Threshold.parse(min_support, min_count)
        size = cls(
            threshold,
            None if top is None else whole("top", top),
            thresholds.result_limit(max_results),
        )
        if size.top and size.top > size.max_results:
            raise TidemineError(f"`top` is above `max_results` ({max_results:,}); raise that too.")
        return size


@dataclass(frozen=True)
class Search(Generic[R]):
    """One question, which can be put at any threshold."""

    attempt: Callable[[int, int | None, int], R]
    """Takes a minimum count, a further cap on length or None, and a limit. It returns the whole
    answer, or raises TooManyResults as soon as that is past the limit."""
    total: int
    """Baskets or customers."""
    noun: str
    readable: int
    """The most results that a threshold of our choosing should give."""
    remedies: str
    """What else would shrink the answer, as the end of a sentence."""
    trial: int = 1_000_000
    """The limit on an attempt that only looks for a threshold."""

    def run(self, size: Size) -> tuple[R, int, tuple[str, ...]]:
        """The answer, its minimum count, and notes. With `top`, the caller keeps the first rows."""
        floor = size.threshold.of(self.total) if size.threshold else 1
        if size.top:
            return (*self._reach(size.top, floor, size.max_results), ())
        if size.threshold is None:
            return self._choose(size.max_results)
        try:
            return self.attempt(floor, None, size.max_results), floor, ()
        except TooManyResults as refusal:  # its traceback keeps the attempt's memory: advise later
            cause = str(refusal) if isinstance(refusal, TooLong) else None
        raise self._refusal(floor, size.max_results, cause)

    def _try(self, min_count: int, max_length: int | None, limit: int) -> R | None:
        try:
            return self.attempt(min_count, max_length, limit)
        except TooManyResults:
            return None

    def _choose(self, max_results: int) -> tuple[R, int, tuple[str, ...]]:
        """The lowest round support whose answer is readable."""
        limit = min(max_results, self.trial)
        chosen: tuple[R, int, Fraction] | None = None
        for support in (Fraction(1), *_down_to_two(self.total)):
            count = thresholds.min_count(support, self.total)
            found = self._try(count, None, limit)
            if found is not None and len(found) <= self.readable:
                chosen = found, count, support
                continue
            if chosen and len(chosen[0]):
                break
            if between := self._between(count, chosen[1] if chosen else self.total + 1, limit):
                return between
            if found is not None:
                chosen = found, count, support
            break
        if chosen is None:
            raise self._refusal(self.total, limit)
        found, count, support = chosen
        return found, count, (_chosen(f"`min_support` is {percent(support)} (count {count:,})"),)

    def _between(self, low: int, high: int, limit: int) -> tuple[R, int, tuple[str, ...]] | None:
        """A readable answer, if there is one, where count `high` gives none and `low` too many.

        Dense baskets and long histories do go from the one to the other in a single round step.
        """
        best: tuple[R, int] | None = None
        while high - low > 1 and not (best and 10 * len(best[0]) >= self.readable):
            middle = (low + high) // 2
            found = self._try(middle, None, limit)
            if found is None or len(found) > self.readable:
                low = middle
            else:
                high, best = middle, (found, middle) if len(found) else best
        if best:
            return *best, (_chosen(f"`min_count` is {best[1]:,}"),)
        # All that the highest count gives is too much, so take the shortest of it.
        for length in range(1, _LONGEST_TRIED + 1):
            if (found := self._try(low, length, limit)) is None:
                break
            if len(found):
                note = f"`min_count` is {low:,}, and only the shortest patterns are listed"
                return found, low, (_chosen(note),)
        return None

    def _reach(self, top: int, floor: int, max_results: int) -> tuple[R, int]:
        """An answer that holds the first `top` results at or above `floor`."""
        too_high, above = self.total + 1, 0
        for limit in sorted({min(max_results, max(self.trial, 4 * top)), max_results}):
            too_low = floor - 1
            while too_low < floor or too_high - too_low > 1:
                halfway = too_high // 2 if too_low < floor else (too_high + too_low) // 2
                count = max(floor, halfway)
                found = self._try(count, None, limit)
                if found is None:
                    too_low = count
                elif len(found) >= top or count == floor:
                    return found, count
                else:
                    too_high, above = count, len(found)
            found = self._shortest_ties(top, too_low, above, limit)
            if found is not None:
                return found, too_low
        raise TooManyResults(
            f"The search for `top={top}` passes the limit of {counted(max_results, self.noun)} at "
            f"count {too_low:,}, with {above:,} found above it. Lower `top`, {self.remedies}, or "
            "raise `max_results`.",
            too_high,
        )

    def _shortest_ties(self, top: int, count: int, above: int, limit: int) -> R | None:
        """Too few results beat `count` and too many equal it: take only the shortest of those."""
        length = 1
        while (found := self._try(count, length, limit)) is not None:
            # Once the cap cuts off nothing above the tie, `found` starts with the true top.
            if len(found) >= top and len(self.attempt(count + 1, length, limit)) == above:
                break
            length += 1
        return found

    def _refusal(self, count: int, max_results: int, cause: str | None = None) -> TooManyResults:
        limit = min(max_results, self.trial)
        too_low, fits, size = count, self.total + 1, 0
        while fits - too_low > max(1, too_low // 10):
            middle = max(too_low + 1, math.isqrt(too_low * fits))
            found = self._try(middle, None, limit)
            if found is None:
                too_low = middle
            else:
                fits, size = middle, len(found)
        advice = (
            f"`min_count={fits}` gives {size:,}." if size else f"`min_count={fits}` leaves none."
        )
        if cause:
            return TooManyResults(f"{cause} {advice}", fits)
        return TooManyResults(
            f"Count {count:,} gives more than the limit of {counted(max_results, self.noun)}. "
            f"{advice} You can also {self.remedies}, or raise `max_results`.",
            fits,
        )


def _chosen(choice: str) -> str:
    return f"No threshold was given, so {choice}."


def _down_to_two(total: int) -> Iterator[Fraction]:
    """Round supports, while they ask for more than a single occurrence."""
    for support in round_supports():
        if thresholds.min_count(support, total) < 2:
            return
        yield support
