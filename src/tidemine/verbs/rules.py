"""The ``rules`` verb."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tidemine.data.thresholds import Share
from tidemine.patterns.finding import SetQuery
from tidemine.patterns.items import Items
from tidemine.patterns.ranges import RangeQuery
from tidemine.patterns.rules import Rules
from tidemine.patterns.rules.deriving import mine_rules
from tidemine.patterns.rules.measures import measure_names
from tidemine.patterns.rules.query import RuleQuery
from tidemine.patterns.taxonomy import Taxonomy
from tidemine.patterns.thresholds import Search, Size
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.verbs.asking import Question, extended, opened

READABLE = 20_000

_FROM_BASKETS = frozenset({"adjusted_lift", "customers"})


def rules(
    source: Any,
    min_support: Share | None = None,
    min_confidence: Share = 0,
    *,
    min_count: int | None = None,
    top: int | None = None,
    kind: str = "all",
    min_length: int = 2,
    max_length: int | None = None,
    max_consequent: int | None = None,
    include: Items = None,
    exclude: Items = None,
    antecedent: Items = None,
    consequent: Items = None,
    antecedent_contains: Items = None,
    consequent_contains: Items = None,
    min_lift: Share | None = None,
    min_improvement: Share | None = None,
    min_customers: int | None = None,
    max_p: Share | None = None,
    measures: Iterable[str] | str = (),
    taxonomy: Taxonomy | None = None,
    level: Items = None,
    across: str | None = None,
    intervals: int | None = None,
    completeness: Share | None = None,
    max_range: Share | None = None,
    cuts: Mapping[str, Iterable[Any]] | None = None,
    categorical: Items | bool = None,
    method: str = "auto",
    max_results: int = MAX_RESULTS,
) -> Rules:
    """Association rules: every split of every frequent itemset that meets the conditions.

    Thresholds, `top`, `kind`, lengths, `include`, `exclude`, `method` and the options of taxonomies
    and ranges are as for ``itemsets``, and apply to a rule's two sides together.

    Args:
        min_confidence: The least share of the antecedent's baskets that hold the consequent.
        max_consequent: The most items on the right.
        antecedent: The only items allowed on the left.
        consequent: The only items allowed on the right.
        antecedent_contains: Items that must be on the left.
        consequent_contains: Items that must be on the right.
        min_lift: The least lift.
        min_improvement: The least gain in confidence over every more general rule. A rule that
            gains nothing is dropped even at 0.
        min_customers: The fewest distinct customers behind a rule.
        max_p: The highest Fisher p-value, once multiplied by the number of rules tested.
        measures: Further columns, such as ``["conviction", "adjusted_lift"]``.
        across: A level of the taxonomy, of which the two sides must share no category.
    """
    size = Size.parse(min_support, min_count, top, max_results)
    if max_length == 1:
        raise TidemineError("A rule has at least two items, so `max_length` must be 2 or more.")
    sets = SetQuery(kind, min_length, max_length, method=method)
    ranges = RangeQuery(intervals, completeness, max_range, cuts, categorical)
    measures = measure_names(measures)
    fetching = min_customers is not None or not _FROM_BASKETS.isdisjoint(measures)
    with opened(source, fetching) as pinned:
        if fetching and not pinned.loadable:
            pinned.load()  # which says why not
        source = extended(pinned, size, max_length, taxonomy, level, ranges, method)
        question = Question.of(source, size, sets, include, exclude)
        query = RuleQuery.parse(
            source,
            min_confidence=min_confidence,
            max_consequent=max_consequent,
            antecedent=antecedent,
            consequent=consequent,
            antecedent_contains=antecedent_contains,
            consequent_contains=consequent_contains,
            min_lift=min_lift,
            min_improvement=min_improvement,
            min_customers=min_customers,
            max_p=max_p,
            measures=measures,
            across=across,
        )
        # A rule has no more customers than baskets, so nothing is lost below this count.
        floor = 1 if query.is_corrected or kind == "maximal" else query.min_customers or 1

        def attempt(count: int, cap: int | None, limit: int) -> Rules:
            wanted = question.sets.capped(cap)
            table, mined = mine_rules(source, max(count, floor), wanted, query, limit)
            if size.top and len(table) and not query.is_corrected:
                table = replace(table, tested=0)  # it would tell where the search chanced to stop
            return Rules(table, question.provenance(mined, count, query.given, **table.work))

        remedies = "set `max_length` or `max_consequent=1`, raise `min_confidence`"
        search = Search(attempt, len(source), "result", READABLE, remedies)
        fixed = "a corrected p-value" if query.is_corrected else ""
        return question.answer(search, fixed).with_measures(query.measures)
