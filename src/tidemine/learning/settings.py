"""Checks of a learner's settings."""

import math
import numbers
from typing import Any

import numpy as np

from tidemine.learning.errors import BadInput


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise BadInput(f"`{name}` must be True or False; got {value!r}.")


def check_number(
    name: str, value: Any, least: float = 0, *, whole: bool = False, most: float = math.inf
) -> None:
    """Refuse a setting that is not a finite number from `least` to `most`."""
    kind, noun = (numbers.Integral, "a whole number") if whole else (numbers.Real, "a number")
    number = float(value) if isinstance(value, kind) and not isinstance(value, bool) else math.nan
    if not (least <= number <= most and number < math.inf):
        span = f"{least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
        raise BadInput(f"`{name}` must be {noun}, {span}; got {value!r}.")
