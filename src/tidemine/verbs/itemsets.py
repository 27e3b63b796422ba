"""The ``itemsets`` verb."""

from collections.abc import Iterable, Mapping
from typing import Any

from tidemine.data.thresholds import Share
from tidemine.patterns.finding import SetQuery, find_sets
from tidemine.patterns.items import Items
from tidemine.patterns.itemsets import Itemsets
from tidemine.patterns.ranges import RangeQuery
from tidemine.patterns.taxonomy import Taxonomy
from tidemine.patterns.thresholds import Search, Size
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.verbs.asking import Question, extended, opened

READABLE = 1_000


def itemsets(
    source: Any,
    min_support: Share | None = None,
    *,
    min_count: int | None = None,
    top: int | None = None,
    kind: str = "all",
    min_length: int = 1,
    max_length: int | None = None,
    include: Items = None,
    exclude: Items = None,
    taxonomy: Taxonomy | None = None,
    level: Items = None,
    intervals: int | None = None,
    completeness: Share | None = None,
    max_range: Share | None = None,
    cuts: Mapping[str, Iterable[Any]] | None = None,
    categorical: Items | bool = None,
    method: str = "auto",
    max_results: int = MAX_RESULTS,
) -> Itemsets:
    """The sets of items that are often in one basket.

    Args:
        source: Any source, or data that ``transactions`` reads without options.
        min_support: The least share of the baskets, such as ``0.01`` or ``"1%"``.
        min_count: The least number of baskets. With no threshold and no `top`, a round support
            is chosen, and the provenance says which.
        top: Keep the first so many, by count, then length, then items.
        kind: ``"all"``; ``"closed"``, which no superset equals in count; or ``"maximal"``, which
            have no frequent superset.
        min_length: The fewest items in a set.
        max_length: The most items in a set.
        include: Items that every set must hold.
        exclude: Items that no set may hold.
        taxonomy: Mine the items and their categories together. Constraints then take its names.
        level: Only this level of the taxonomy, or these.
        intervals: With ``layout="records"``, about how many to cut a column of numbers or dates
            into. The default is 8.
        completeness: Or else the partial completeness to reach, which is above 1.
        max_range: Adjacent intervals merge up to this share of the rows. The default is 30%.
        cuts: Your own bounds for some columns, such as ``{"age": [30, 40, 65]}``.
        categorical: Columns whose numbers are only codes; True for all of them.
        method: How to find them. It changes the cost, never the answer.
        max_results: Past this many, raise TooManyResults.
    """
    size = Size.parse(min_support, min_count, top, max_results)
    sets = SetQuery(kind, min_length, max_length, method=method)
    ranges = RangeQuery(intervals, completeness, max_range, cuts, categorical)
    with opened(source) as pinned:
        source = extended(pinned, size, max_length, taxonomy, level, ranges, method)
        question = Question.of(source, size, sets, include, exclude)

        def attempt(count: int, cap: int | None, limit: int) -> Itemsets:
            found = find_sets(question.source, count, question.sets.capped(cap), limit)
            return Itemsets(
                found.sets,
                found.counts,
                question.provenance(found, count, {}),
                source=question.source,
                complete=question.sets.is_downward_closed,
            )

        remedies = "set `max_length`" + (' or `kind="closed"`' if kind == "all" else "")
        search = Search(attempt, len(question.source), "itemset", READABLE, remedies)
        return question.answer(search)
