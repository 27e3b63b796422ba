"""What a model of patterns has been asked to keep."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Self, TypeVar

from tidemine.data import thresholds
from tidemine.data.thresholds import Share, Threshold, whole
from tidemine.runtime.errors import TidemineError, TooManyResults

R = TypeVar("R")


@dataclass(frozen=True)
class Goal:
    threshold: Threshold
    max_length: int | None
    max_results: int
    lower_support: Fraction | None
    block_size: int | None

    @classmethod
    def parse(
        cls,
        min_support: Share | None,
        min_count: int | None,
        max_length: int | None,
        max_results: int,
        lower_support: Share | None,
        block_size: int | None,
    ) -> Self:
        threshold = Threshold.parse(min_support, min_count)
        if threshold is None:
            raise TidemineError("Say what the model is to keep with `min_support` or `min_count`.")
        lower = None
        if lower_support is not None:
            lower = thresholds.support(lower_support, "lower_support")
            if block_size is not None:
                raise TidemineError("Give `lower_support` or `block_size`, not both.")
            if threshold.support is None or lower >= threshold.support:
                raise TidemineError("`lower_support` needs a `min_support` that is above it.")
        return cls(
            threshold,
            None if max_length is None else whole("max_length", max_length),
            thresholds.result_limit(max_results),
            lower,
            None if block_size is None else whole("block_size", block_size),
        )

    def check_size(self, size: int) -> None:
        if size > self.max_results:
            raise TooManyResults(f"There are more than {self.max_results:,} patterns.")

    def floor(self, total: int, arrived: int, returning: int = 0) -> int:
        """The pre-large count among `total`: as given, or low enough to absorb one more block.

        The block is expected to be like the last, in which so many `arrived`. Those of them who
        were `returning` do not add to the total.
        """
        if self.lower_support is not None:
            return thresholds.min_count(self.lower_support, total)
        expected, least = self.block_size or arrived, self.threshold.of(total)
        growth = expected * (arrived - returning) // arrived if arrived else expected
        return min(least, max(self.threshold.of(total + growth) - expected, (least + 1) // 2))

    def rescan(
        self, total: int, arrived: int, mine: Callable[[int], R], returning: int = 0
    ) -> tuple[int, R]:
        """Mine at the pre-large count, or at the threshold if that gives too much to keep."""
        floor, least = self.floor(total, arrived, returning), self.threshold.of(total)
        if floor < least:
            with contextlib.suppress(TooManyResults):
                return floor, mine(floor)
        return least, mine(least)
