"""What a caller asks of rules, checked once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data.source import Source
from tidemine.data.thresholds import Share, exact, share, whole
from tidemine.patterns.extending import Extended, named
from tidemine.patterns.finding import SetQuery
from tidemine.patterns.items import Items, Names, check_known, mask_of
from tidemine.patterns.rules.measures import measure_names
from tidemine.patterns.rules.splitting import LEFT, RIGHT
from tidemine.patterns.rules.table import RuleTable
from tidemine.runtime.arrays import Array, Mask
from tidemine.runtime.errors import TidemineError, suggest

SIDE_OPTIONS = ("antecedent", "consequent", "antecedent_contains", "consequent_contains")


@dataclass(frozen=True)
class RuleQuery:
    """The options are described at ``tidemine.rules``."""

    min_confidence: Fraction
    max_consequent: int | None
    antecedent: Names
    consequent: Names
    antecedent_contains: Names
    consequent_contains: Names
    min_lift: Fraction | None
    min_improvement: Fraction | None
    min_customers: int | None
    max_p: Fraction | None
    measures: Names
    given: Mapping[str, Any]
    """The options that were set, as plain values."""
    tests: tuple[Callable[[RuleTable], Mask], ...] = ()
    """Further conditions on each rule."""

    @classmethod
    def parse(
        cls,
        source: Source | None = None,
        /,
        *,
        min_confidence: Share = 0,
        max_consequent: int | None = None,
        antecedent: Items = None,
        consequent: Items = None,
        antecedent_contains: Items = None,
        consequent_contains: Items = None,
        min_lift: Share | None = None,
        min_improvement: Share | None = None,
        min_customers: int | None = None,
        max_p: Share | None = None,
        measures: Iterable[str] | str = (),
        across: str | None = None,
        **unknown: Any,
    ) -> Self:
        """With the `source` of the itemsets, names are put in its terms and must be its items."""
        for name in unknown:
            hint = suggest(name, cls.parse.__kwdefaults__ or ())
            raise TidemineError(f"`{name}` is not an option for making rules from itemsets.{hint}")
        sides = (antecedent, consequent, antecedent_contains, consequent_contains)
        values: dict[str, Any] = {
            "min_confidence": share("min_confidence", min_confidence),
            "max_consequent": _optional(whole, "max_consequent", max_consequent),
            **{name: _side(source, name, x) for name, x in zip(SIDE_OPTIONS, sides, strict=True)},
            "min_lift": _optional(exact, "min_lift", min_lift),
            "min_improvement": _optional(share, "min_improvement", min_improvement),
            "min_customers": _optional(whole, "min_customers", min_customers),
            "max_p": _optional(share, "max_p", max_p),
        }
        stated = values | {"across": across}
        given = {name: plain(value) for name, value in stated.items() if value not in (None, ())}
        tests = () if across is None else (_crossing(source, across),)
        return cls(**values, measures=measure_names(measures), given=given, tests=tests)

    def __post_init__(self) -> None:
        for side, other in (("antecedent", "consequent"), ("consequent", "antecedent")):
            for name in getattr(self, f"{side}_contains"):
                if getattr(self, side) and name not in getattr(self, side):
                    raise TidemineError(f"`{side}_contains` names {name!r}; add it to `{side}`.")
                if name in getattr(self, f"{other}_contains"):
                    raise TidemineError(f"{name!r} cannot be on both sides of a rule; choose one.")
        if len(self.consequent_contains) > (self.max_consequent or len(self.consequent_contains)):
            raise TidemineError("`consequent_contains` names more items than `max_consequent`.")

    @property
    def is_corrected(self) -> bool:
        """Whether the answer depends on the number of rules tested."""
        return self.max_p is not None or "adjusted_p" in self.measures

    def sides(self, labels: pa.Array) -> Array:
        """For each label, the sides on which it may stand, as LEFT and RIGHT bits."""
        sides = np.zeros(len(labels), np.uint8)
        for bit, allowed, barred in (
            (LEFT, self.antecedent, self.consequent_contains),
            (RIGHT, self.consequent, self.antecedent_contains),
        ):
            may = mask_of(allowed, labels) if allowed else np.ones(len(labels), bool)
            sides[may & ~mask_of(barred, labels)] |= bit
        return sides

    def narrow(self, sets: SetQuery) -> SetQuery:
        """Of the sets in `sets`, those that could split into such a rule."""
        for side in ("antecedent", "consequent"):
            if (names := getattr(self, side)) and set(names) <= set(sets.exclude):
                raise TidemineError(f"`exclude` bars all that `{side}` allows; choose one.")
        demanded = (*sets.include, *self.antecedent_contains, *self.consequent_contains)
        both = self.antecedent and self.consequent
        longest = self.antecedent and len(self.antecedent) + (self.max_consequent or 2**31)
        return replace(
            sets,
            include=tuple(dict.fromkeys(demanded)),
            one_of=min(filter(None, (self.consequent, self.antecedent)), key=len, default=()),
            only=(*self.antecedent, *self.consequent) if both else (),
        ).capped(longest or None)


def plain(value: Any) -> Any:
    """An option's value as JSON can hold it."""
    if isinstance(value, Fraction):
        return float(value)
    return list(value) if isinstance(value, tuple) else value


def _optional(parse: Callable[[str, Any], Any], option: str, value: Any) -> Any:
    return None if value is None else parse(option, value)


def _side(source: Source | None, option: str, items: Items) -> Names:
    demands = option.endswith("_contains")
    names = named(source, option, items, each=demands)
    if names == () and not demands:
        raise TidemineError(f"`{option}` is empty, which would allow no rule. Name an item.")
    if names and source is not None:
        check_known(option, names, source.catalogue())
    return names or ()


def _crossing(source: Source | None, level: str) -> Callable[[RuleTable], Mask]:
    test = source.extension.crossing(str(level)) if isinstance(source, Extended) else None
    if test is None:
        raise TidemineError("`across` needs a `taxonomy` and the baskets.")
    return test
