"""Thresholds, converted once and exactly: 0.07 of 100 baskets is 7, where floats say 8."""

import math
import numbers
from dataclasses import dataclass
from fractions import Fraction
from typing import Self, TypeAlias

import numpy as np

from tidemine.runtime.arrays import Int64s, Mask
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.limits import ITEMS_PER_RESULT, MAX_RESULTS

Share: TypeAlias = float | str | Fraction
"""A fraction, as a number or as text such as ``"0.5%"``."""

_LONGEST_NUMBER = 100


def exact(option: str, value: Share) -> Fraction:
    """`value` as the fraction that its decimal text spells."""
    if isinstance(value, Fraction):
        return value
    text = str(value).strip()
    number = text.removesuffix("%")
    try:
        # Going through float first refuses the exponents that would take Fraction for ever.
        if len(text) > _LONGEST_NUMBER or not math.isfinite(float(number)):
            raise ValueError
        fraction = Fraction(number) if float(number) else Fraction(0)
    except ValueError:
        raise TidemineError(
            f"`{option}` must be a number such as 0.05 or 5%; got {value!r}."
        ) from None
    return fraction / 100 if text.endswith("%") else fraction


def share(option: str, value: Share) -> Fraction:
    """An exact fraction from 0 to 1."""
    fraction = exact(option, value)
    if not 0 <= fraction <= 1:
        raise TidemineError(f"`{option}` must be from 0 to 1, such as 0.5 or 50%; got {value}.")
    return fraction


def support(value: Share, option: str = "min_support") -> Fraction:
    """An exact fraction above 0 and up to 1."""
    fraction = exact(option, value)
    if not 0 < fraction <= 1:
        raise TidemineError(
            f"`{option}` is a fraction above 0 and up to 1, such as 0.01 or 1%; got {value}. "
            "For a whole number of occurrences, use `min_count`."
        )
    return fraction


def whole(option: str, value: object, least: int = 1) -> int:
    """`value`, which must be a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise TidemineError(f"`{option}` must be a whole number, {least} or more; got {value!r}.")
    return min(int(value), 2**62)


def result_limit(max_results: object) -> int:
    """`max_results`, up to the number of rows that 32 bits can tell apart."""
    return min(whole("max_results", max_results), 2**31 - 1)


def item_limit(max_results: int) -> int:
    """The most items in all the patterns of an answer."""
    return ITEMS_PER_RESULT * max(max_results, MAX_RESULTS)


def min_count(fraction: Fraction, total: int) -> int:
    """The lowest count that reaches `fraction` of `total`."""
    return max(1, -(-fraction.numerator * total // fraction.denominator))


def reaches(above: Int64s, below: Int64s, least: Fraction) -> Mask:
    """Whether each ratio reaches `least`, exactly: whole numbers decide the close calls."""
    ratios, bound = above / below, float(least)
    passes = ratios >= bound
    close = np.flatnonzero(np.abs(ratios - bound) <= 1e-12 * bound)
    left, right = above[close].astype(object), below[close].astype(object)
    passes[close] = left * least.denominator >= right * least.numerator
    return passes


@dataclass(frozen=True)
class Threshold:
    """A minimum support or a minimum count. It keeps its meaning when the data changes size."""

    support: Fraction | None = None
    count: int | None = None

    @classmethod
    def parse(cls, min_support: Share | None, min_count: int | None) -> Self | None:
        """The threshold that a caller gave, if any."""
        if min_support is not None and min_count is not None:
            raise TidemineError("Give `min_support` or `min_count`, not both.")
        if min_support is not None:
            return cls(support=support(min_support))
        if isinstance(min_count, float) and 0 < min_count < 1:
            raise TidemineError(
                f"`min_count` is a whole number. For {min_count}, use `min_support`."
            )
        return None if min_count is None else cls(count=whole("min_count", min_count))

    def of(self, total: int) -> int:
        """The minimum count among `total` baskets."""
        return self.count or min_count(self.support or Fraction(0), total)
