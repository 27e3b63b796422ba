"""A tree's tests in words and in SQL."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidemine.data.conditions import sql_name
from tidemine.trees.nodes import Split
from tidemine.trees.rows import CATEGORY, REAL, real_of
from tidemine.trees.schema import NANOSECONDS, Feature

_SHOWN = 8


@dataclass(frozen=True)
class Condition:
    """What one or more tests demand of a feature. A missing number is above every threshold."""

    feature: Feature
    above: int | None = None
    at_most: int | None = None
    among: frozenset[int] | None = None
    besides: frozenset[int] = frozenset()

    def narrowed(self, split: Split, passes: bool) -> "Condition":
        if not split.subset:
            return replace(self, at_most=split.key) if passes else replace(self, above=split.key)
        subset = frozenset(split.subset)
        if passes:
            return replace(self, among=subset)
        if self.among is not None:
            return replace(self, among=self.among - subset)
        return replace(self, besides=self.besides | subset)

    def met(self, other: "Condition") -> "Condition":
        """What both demand. `other` is of another tree, which may know other categories."""
        feature = self.feature.united(other.feature)
        if feature.kind != CATEGORY:
            above, at_most = (
                pick((key for key in keys if key is not None), default=None)
                for pick, keys in (
                    (max, (self.above, other.above)),
                    (min, (self.at_most, other.at_most)),
                )
            )
            return Condition(feature, above, at_most)
        codes = {value: code for code, value in enumerate(feature.categories.to_pylist())}
        among: frozenset[int] | None = None
        besides: frozenset[int] = frozenset()
        for each in (self, other):
            values, missing = each._values()
            listed = frozenset([*map(codes.__getitem__, values), *[len(codes)] * missing])
            if each.among is None:
                besides |= listed
            else:
                among = listed if among is None else among & listed
        return Condition(feature, among=among and among - besides, besides=besides)

    def text(self, brief: bool = False) -> str:
        """In words. If `brief`, a long list of categories is cut short."""
        name, low, high = self.feature.name, self.above, self.at_most
        if low is not None or high is not None:
            lower, upper = (k is not None and _spelt(self.feature, k) for k in (low, high))
            if lower and upper:
                return f"{lower} < {name} <= {upper}"
            return f"{name} > {lower}" if lower else f"{name} <= {upper}"
        values, missing = self._values()
        words, inside = [*map(str, values), *["(missing)"] * missing], self.among is not None
        if len(words) == 1:
            return f"{name} {'=' if inside else '!='} {words[0]}"
        if brief and len(words) > _SHOWN + 1:
            words[_SHOWN:] = [f"and {len(words) - _SHOWN:,} more"]
        return f"{name} {'in' if inside else 'not in'} {{{', '.join(words)}}}"

    def sql(self) -> str:
        """An expression that is true where the condition holds, and otherwise false or null."""
        name = sql_name(self.feature.name)
        if self.at_most is not None:
            lower = "" if self.above is None else f"{self._compared(name, '>', self.above)} AND "
            return lower + self._compared(name, "<=", self.at_most)
        if self.above is not None:
            return f"({self._compared(name, '>', self.above)} OR {name} IS NULL)"
        values, missing = self._values()
        inside, listed = self.among is not None, ", ".join(map(literal, values))
        if not values:
            return f"{name} IS NULL" if inside else f"{name} IS NOT NULL"
        test = f"{name} {'IN' if inside else 'NOT IN'} ({listed})"
        return f"({test} OR {name} IS NULL)" if missing == inside else test

    def _values(self) -> tuple[list[Any], bool]:
        categories = self.feature.categories
        codes = sorted(self.besides if self.among is None else self.among)
        values = [categories[code].as_py() for code in codes if code < len(categories)]
        return values, len(values) < len(codes)

    def _compared(self, name: str, sign: str, key: int) -> str:
        feature = self.feature
        if feature.holds == "durations":
            return f"{name} {sign} INTERVAL {literal(_spelt(feature, key))}"
        if feature.holds != "numbers":
            return f"{name} {sign} {literal(_spelt(feature, key))}"
        value = real_of(key) if feature.kind == REAL else key
        if value == np.inf:  # SQL has no portable way to write it
            return f"{name} IS NOT NULL" if sign == "<=" else "FALSE"
        if value == -np.inf:
            return f"{name} {'<' if sign == '<=' else '>='} {literal(-sys.float_info.max)}"
        return f"{name} {sign} {literal(value)}"


def _spelt(feature: Feature, key: int) -> str:
    if feature.holds == "numbers":
        return repr(real_of(key)).removesuffix(".0") if feature.kind == REAL else str(key)
    if feature.holds == "durations":
        seconds, rest = divmod(abs(key) * NANOSECONDS[feature.unit], 10**9)
        return f"{'-' * (key < 0)}{seconds}.{rest:09}".rstrip("0").rstrip(".") + " seconds"
    day, _, clock = str(np.datetime64(key, feature.unit)).partition("T")  # type: ignore[call-overload]
    clock, _, fraction = clock.partition(".")
    if fraction := fraction.rstrip("0"):  # six digits at least, to compare with times kept as text
        clock += f".{fraction:0<6}"
    if feature.holds == "times of day":
        return clock
    return f"{day} {clock}".strip() + "+00:00" * (feature.holds == "zoned times")


def literal(value: Any) -> str:
    """A value in SQL. A float gets an exponent, so that it is not read as a decimal."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        text = repr(value)
        return text.removesuffix(".0") if text.endswith(".0") or "e" in text else f"{text}e0"
    return "'" + str(value).replace("'", "''") + "'"


def all_of(conditions: Sequence[Condition]) -> str:
    return " AND ".join(condition.sql() for condition in conditions) or "TRUE"
