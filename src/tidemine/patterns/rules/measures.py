"""The measures of a rule X => Y. Of n baskets, a hold X, c hold Y and k hold both."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from tidemine.patterns.items import names_of
from tidemine.patterns.rules import evidence
from tidemine.patterns.rules.improvement import improvement
from tidemine.patterns.rules.significance import fisher_p
from tidemine.patterns.rules.table import Counts, RuleTable
from tidemine.runtime.arrays import Array, Floats, Int64s
from tidemine.runtime.errors import TidemineError, suggest

Formula: TypeAlias = Callable[[int, Int64s, Int64s, Int64s], Array]
"""A function of n, a, c and k. They are below 2**31, so the product of two is exact."""

Z = 1.6448536269514722
"""Lower bounds hold with 95% confidence."""


def _ratio(top: Array, bottom: Array) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return top / bottom


def _or_zero(top: Array, bottom: Array) -> Floats:
    return np.where(bottom == 0, 0.0, _ratio(top, bottom))


def wilson_low(share: Array, trials: Array, z: float = Z) -> Floats:
    """The lower end of Wilson's score interval."""
    spread = z * np.sqrt(share * (1 - share) / trials + (z / (2 * trials)) ** 2)
    return (share + z**2 / (2 * trials) - spread) / (1 + z**2 / trials)


def adjusted_p(table: RuleTable) -> Floats:
    """Bonferroni's correction for the number of rules tested."""
    if len(table) and not table.tested:
        raise TidemineError(
            "`adjusted_p` needs the number of rules tested, which these results lack. "
            "Name it in `measures` when making the rules."
        )
    return np.minimum(1.0, fisher_p(table.counts()) * table.tested)


FROM_COUNTS: dict[str, Formula] = {
    "count": lambda n, a, c, k: k,
    "support": lambda n, a, c, k: k / n,
    "confidence": lambda n, a, c, k: k / a,
    "lift": lambda n, a, c, k: k * n / (a * c),
    "antecedent_count": lambda n, a, c, k: a,
    "consequent_count": lambda n, a, c, k: c,
    "leverage": lambda n, a, c, k: (k * n - a * c) / (n * n),
    "conviction": lambda n, a, c, k: _ratio(a * (n - c), n * (a - k)),
    "zhang": lambda n, a, c, k: _or_zero(k * n - a * c, np.maximum(k * (n - a), a * (c - k))),
    "jaccard": lambda n, a, c, k: k / (a + c - k),
    "certainty": lambda n, a, c, k: _or_zero(k * n - a * c, a * (n - c)),
    "kulczynski": lambda n, a, c, k: (k / a + k / c) / 2,
    "cosine": lambda n, a, c, k: k / np.sqrt(a * c),
    "confidence_low": lambda n, a, c, k: wilson_low(k / a, a),
    "lift_low": lambda n, a, c, k: wilson_low(k / a, a) * n / c,
    "fisher_p": lambda n, a, c, k: fisher_p(Counts(n, a, c, k)),
}
"""Measures that need only a rule's own counts, and so can wait until a row is looked at."""

FROM_CONTEXT: dict[str, Callable[[RuleTable], Array]] = {
    "adjusted_p": adjusted_p,
    "improvement": improvement,
    "adjusted_lift": evidence.adjusted_lift,
    "customers": lambda table: evidence.customers(table.family, table.whole, "customers"),
}
"""Measures that need other rules or the baskets, and so may be refused."""

MEASURES = (*FROM_COUNTS, *FROM_CONTEXT)

STANDARD = ("count", "support", "confidence", "lift", "antecedent_count", "consequent_count")


def measure_names(measures: Iterable[str] | str | None) -> tuple[str, ...]:
    names = names_of(measures)
    for name in names:
        if name not in MEASURES:
            raise TidemineError(
                f"There is no measure {name!r}.{suggest(name, MEASURES)} `measures` takes "
                f"{', '.join(known for known in MEASURES if known not in STANDARD)}."
            )
    return names
