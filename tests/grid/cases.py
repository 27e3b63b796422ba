"""Questions that between them set every option of every verb, each to some effect."""

from dataclasses import dataclass

import tidemine as tm
from tests.grid.places import TAXONOMY

VERBS = ("itemsets", "rules", "sequences", "compare", "trend", "evaluate", "estimate")

ELSEWHERE = {"method": "test_methods.py runs each one", "max_results": "it has a test of its own"}
"""Options that never change an answer."""

OF_A_SAMPLE = {"confidence", "exact", "learn"}
"""Options that change nothing where, as here, a warehouse's sample holds every row."""

RANGES = {"intervals", "completeness", "max_range", "cuts", "categorical"}


@dataclass(frozen=True, eq=False)
class Case:
    verb: str
    options: dict

    def __str__(self):
        return "-".join([self.verb, *self.options])

    @property
    def words(self):
        """Those by which docs/sources.md may refuse it."""
        pairs = (f"{option} in {self.verb}" for option in self.options)
        return {self.verb, *self.options, *self.options.get("measures", ()), *pairs}

    @property
    def of_records(self):
        return bool(RANGES & self.options.keys())

    def without(self, option):
        return Case(self.verb, {k: value for k, value in self.options.items() if k != option})

    def ask(self, source):
        sides = [source]
        if self.verb == "compare":
            sides = [source.where("store = 0"), source.where("store > 0")]
        return getattr(tm, self.verb)(*sides, **self.options)


def case(verb, **options):
    return Case(verb, options)


def _of_sets(verb):
    """The options that itemsets and rules share."""
    return [
        case(verb, min_count=14, min_length=3, max_length=3, include="jam", exclude="rice"),
        case(verb, min_support=0.08, kind="maximal"),
        case(verb, top=7),
        case(verb, min_count=50, taxonomy=TAXONOMY),
        case(verb, min_support=0.45, taxonomy=TAXONOMY, level="aisle"),
        case(verb, min_count=20, intervals=4, max_range=0.6, categorical="store"),
        case(verb, min_count=60, completeness=9, cuts={"store": [2]}),
    ]


CASES = [
    case("itemsets", max_length=1),
    case("itemsets", min_count=40, kind="closed", taxonomy=TAXONOMY),
    *_of_sets("itemsets"),
    *_of_sets("rules"),
    case("rules", min_count=9, min_confidence=0.4, max_consequent=1, min_lift=1.1),
    case("rules", min_count=9, min_improvement=0.05, max_p=0.5, measures=["conviction"]),
    case("rules", min_count=20, antecedent=["scone", "milk"], consequent=["jam", "oats"]),
    case("rules", min_count=9, antecedent_contains="milk", consequent_contains="jam"),
    case("rules", min_count=35, taxonomy=TAXONOMY, across="aisle", consequent="jam"),
    case("rules", min_count=30, min_customers=15),
    case("rules", min_count=20, measures=["adjusted_lift"]),
    case("rules", min_count=20, measures=["customers"], taxonomy=TAXONOMY),
    case("sequences", min_support=0.3, min_gap="2d", max_gap="20d", window="3d", max_length=3),
    case("sequences", min_count=14, min_length=2, include="jam", exclude="milk"),
    case("sequences", top=9),
    case("sequences", min_count=22, max_length=2, max_gap="9d", taxonomy=TAXONOMY, level="aisle"),
    case("compare", min_support=0.1, fdr=1, resamples=9, taxonomy=TAXONOMY, level="aisle"),
    case("compare", min_support=0.1, max_length=2, fdr=1, resamples=9),
    case(
        "compare",
        min_count=25,
        aggregate="max",
        scaled=True,
        resampling="permutation",
        resamples=9,
        seed=1,
    ),
    case(
        "compare",
        model=tm.TreeClassifier(max_depth=1),
        target="quantity",
        features=["price", "till"],
        customer="order_id",
        resamples=3,
        fdr=1,
    ),
    case("trend", items="scone", consequent="jam", by="week"),
    case("trend", items=["milk", "oats"], by="till"),
    case(
        "trend", items="drinks", consequent="larder", by="store", taxonomy=TAXONOMY, level="aisle"
    ),
    case("evaluate", n=2, holdout=0.3, seed=3, by="lift", fill=True, min_confidence=0.6),
    case("evaluate", n=1, taxonomy=TAXONOMY, level="aisle"),
    case("estimate", aggregates=["count(*)", "sum(quantity)"], by="till", exact=True),
    case("estimate", aggregates="avg(quantity)", confidence=0.9, learn=False),
]

STATEMENTS = {
    "itemsets": "MINE CLOSED ITEMSETS FROM shop {where} HAVING count >= 20 AND SIZE(items) > 1",
    "rules": "MINE RULES FROM shop {where} TAXONOMY tree AT aisle HAVING support >= 20%",
    "sequences": "MINE SEQUENTIAL RULES FROM shop {where} HAVING count >= 15",
    "compare": "MINE CHANGES FROM shop {where} COMPARE store = 0 AGAINST store > 0 "
    "HAVING support >= 10% USING fdr = 1, resamples = 3",
}
"""A statement for each verb that the language calls."""
