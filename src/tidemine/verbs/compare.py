"""The ``compare`` verb."""

import itertools
import time
from collections.abc import Sequence, Sized
from dataclasses import replace
from fractions import Fraction
from typing import Any

from tidemine.data import thresholds
from tidemine.data.readers.opening import read_table
from tidemine.data.readers.table import Table
from tidemine.data.records import RowSource
from tidemine.data.regions import RegionModel
from tidemine.data.source import Source
from tidemine.data.thresholds import Share, Threshold
from tidemine.data.transactions import Transactions
from tidemine.evolving.changes.baskets import Fitting, compare_baskets, compare_counts
from tidemine.evolving.changes.focus import Focus
from tidemine.evolving.changes.regions import compare_regions
from tidemine.evolving.changes.result import FDR, Changes
from tidemine.patterns.extending import Extended
from tidemine.patterns.finding import SetQuery
from tidemine.patterns.items import Items
from tidemine.patterns.remote import RemoteSource
from tidemine.patterns.taxonomy import Taxonomy
from tidemine.patterns.thresholds import Size, percent, round_supports
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.runtime.messages import counted
from tidemine.verbs.asking import one_level, opened, or_warehouse
from tidemine.verbs.itemsets import itemsets


def compare(
    a: Any,
    b: Any,
    min_support: Share | None = None,
    *,
    min_count: int | None = None,
    max_length: int | None = None,
    taxonomy: Taxonomy | None = None,
    level: Items = None,
    model: RegionModel | None = None,
    target: str | None = None,
    features: str | Sequence[str] | None = None,
    customer: str | None = None,
    aggregate: str = "sum",
    scaled: bool = False,
    resamples: int = 99,
    resampling: str | None = None,
    seed: int = 0,
    fdr: Share = FDR,
    max_results: int = MAX_RESULTS,
) -> Changes:
    """What changed from `a` to `b`: a `deviation`, its `p_value`, and a row for each change.

    Args:
        a: Any source, or data that ``transactions`` reads without options. With `model`, any
            source or table.
        b: The same. Where sources name their customers, the statistics allow for them.
        min_support: Compare the itemsets with this support on either side. With no threshold, a
            round support is chosen, and the provenance says which.
        min_count: The same, as a number of baskets.
        max_length: The most items in a set.
        taxonomy: Compare by the names of the items, or by their categories at one `level`.
        level: Needed if the taxonomy has several.
        model: Compare tables through the regions of this model instead: the leaves of a tree, or
            clusters such as those of ``KMeans``, which need no `target`.
        target: With `model`, the column of classes. Each region is compared class by class.
        features: With `model`, the columns that it may use; by default all others.
        customer: With `model`, a column that says which rows belong together. By default, the
            customer that both sources name.
        aggregate: Whether the deviation is the ``"sum"`` or the ``"max"`` of the differences.
        scaled: Divide each difference by the mean of its two supports.
        resamples: How many times both models are fitted again for the p-value; 0 for none.
        resampling: ``"bootstrap"`` draws with replacement, and ``"permutation"`` without. The first
            is the default for itemsets. A `model` gets the second, since one that memorises its
            rows would do too well on two samples that share some.
        seed: The same seed gives the same p-value.
        fdr: The false discovery rate: the highest q-value that is listed. 1 lists every pattern.
        max_results: Past this many itemsets on a side, raise TooManyResults.
    """
    started = time.perf_counter()
    rate = float(thresholds.share("fdr", fdr))
    if resampling is None:
        resampling = "bootstrap" if model is None else "permutation"
    focus = Focus(aggregate, scaled, resamples, resampling, seed, rate)
    if model is None:
        _refuse("needs a `model`", target=target, features=features)
        _refuse("needs a `model`; for baskets, name it where they are read", customer=customer)
        size = Size.parse(min_support, min_count, None, max_results)
        with opened(a, fetching=True) as side_a, opened(b, fetching=True) as side_b:
            _check_filled("basket", side_a, side_b)
            sides = _at_level(side_a, side_b, taxonomy, level)
            found = _of_baskets(*sides, size, SetQuery(max_length=max_length), focus)
    else:
        if isinstance(model, type) or not isinstance(model, RegionModel):
            raise TidemineError(
                "`model` must be a learner that has regions, such as TreeClassifier() with a "
                "`target`, or KMeans(n_clusters=8) without one; "
                f"got {model!r:.60}."
            )
        for_sets: dict[str, Any]
        for_sets = {"min_support": min_support, "min_count": min_count, "max_length": max_length}
        for_sets |= {"taxonomy": taxonomy, "level": level}
        _refuse("is for itemsets, and cannot go with a `model`", **for_sets)
        a, b = or_warehouse(a), or_warehouse(b)
        features = [features] if isinstance(features, str) else features
        customer = customer or _customer_of(a, b)
        needs = [name for name in (*(features or ()), target, customer) if name]
        inputs = tuple(path for side in (a, b) for path in getattr(side, "inputs", ()))
        a, b = (_as_table(side, needs, whole=features is None) for side in (a, b))
        _check_filled("row", a, b)
        found = compare_regions(a, b, model, focus, features, target, customer)
        found.provenance = replace(found.provenance, inputs=(*inputs, *_paths(a, b)))
    notes = (*found.provenance.notes, _summary(found, "itemset" if model is None else "region"))
    found.provenance = replace(found.provenance, notes=notes, seconds=time.perf_counter() - started)
    return found


def _customer_of(a: Any, b: Any) -> str | None:
    ours, theirs = (getattr(getattr(side, "roles", None), "customer", None) for side in (a, b))
    return ours if ours == theirs else None


def _as_table(side: Any, needs: Sequence[str], whole: bool) -> Table:
    """The rows of a side: the columns that it `needs`, or the `whole` of it."""
    if isinstance(side, Transactions):
        side = side.table if side.roles.item is None else _typed(side, needs, whole)
    elif isinstance(side, Source) and isinstance(side, RowSource):
        if isinstance(side, RemoteSource):
            side.check_rows_fit()
        side = side.to_arrow(None if whole else list(dict.fromkeys(needs)))
    return read_table(side, needs)


def _typed(side: Transactions, needs: Sequence[str], whole: bool) -> dict[str, Any]:
    return {name: side.column(name) for name in (side.columns if whole else needs)}


def _at_level(
    a: Source, b: Source, taxonomy: Taxonomy | None, level: Items
) -> tuple[Source, Source]:
    levels = one_level(a, taxonomy, level, "compare")
    if levels is None:
        return a, b
    for side in (a, b):
        if not side.loadable:
            side.load()  # which says why not
    if not b.catalogue().equals(a.catalogue()):
        earlier = levels.notes
        levels.check(b)
        levels.notes = tuple(dict.fromkeys((*earlier, *levels.notes)))
    return Extended(a, levels), Extended(b, levels)


def _of_baskets(a: Source, b: Source, size: Size, query: SetQuery, focus: Focus) -> Changes:
    sources = a, b
    if a.loadable and b.loadable:
        a, b = a.load(), b.load()
    threshold, notes = size.threshold, []
    if threshold is None:
        support = max(_readable_support(side, query) for side in (a, b))
        threshold = Threshold(support)
        notes.append(f"No threshold was given, so `min_support` is {percent(support)}.")
    fitting = Fitting(threshold, query.max_length, size.max_results)
    try:
        if isinstance(a, Transactions) and isinstance(b, Transactions):
            found = compare_baskets(a, b, fitting, focus)
        else:
            found = compare_counts(a, b, fitting, focus)
    except TooManyResults:
        for side in (a, b):  # one of these fails too, with advice
            count = threshold.of(len(side))
            itemsets(
                side, min_count=count, max_length=query.max_length, max_results=size.max_results
            )
        raise

    asked = {
        "min_support": threshold.support and float(threshold.support),
        "max_length": query.max_length,
        "slice_a": sources[0].condition,
        "slice_b": sources[1].condition,
    }
    if isinstance(sources[0], Extended):
        described, remarks = sources[0].extension.describe(0)
        asked, notes = asked | dict(described), [*remarks, *notes]
    sides = [
        f"{name} is {counted(len(source), 'basket')}{_where(source)}"
        for name, source in zip("ab", sources, strict=True)
    ]
    made = found.provenance
    found.provenance = replace(
        made,
        options={name: each for name, each in asked.items() if each is not None} | {**made.options},
        notes=(f"Side {'; side '.join(sides)}.", *notes, *made.notes),
        inputs=(*sources[0].inputs, *sources[1].inputs),
    )
    return found


def _readable_support(side: Source, query: SetQuery) -> Fraction:
    """The support that ``itemsets`` would choose."""
    count = itemsets(side, max_length=query.max_length).provenance.min_count
    return round_support(count, len(side))


def round_support(count: int, total: int) -> Fraction:
    """The highest round support that asks for no more than `count` of `total`."""
    supports = itertools.chain([Fraction(1)], round_supports())
    return next(each for each in supports if thresholds.min_count(each, total) <= count)


def _summary(found: Changes, noun: str) -> str:
    tested, fdr = found.provenance.work["tested"], found.provenance.options["fdr"]
    if not tested:
        return "Nothing is frequent on either side. Lower `min_support` or `min_count`."
    if fdr == 1:
        return f"Every one of {counted(tested, noun)} is listed, changed or not."
    text = f"{len(found):,} of {counted(tested, noun)} changed, at a false discovery rate of "
    if echoes := len(found) - len(found.unexplained()):
        return f"{text}{percent(fdr)}. Smaller changes or basket size explain {echoes:,} of them."
    return f"{text}{percent(fdr)}."


def _refuse(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise TidemineError(f"`{name}` {reason}.")


def _check_filled(unit: str, *sides: Sized) -> None:
    for name, side in zip("ab", sides, strict=True):
        if not len(side):
            raise TidemineError(
                f"Side {name} has no {unit}s{_where(side)}, so there is nothing to compare."
            )


def _where(side: object) -> str:
    return f" where {condition}" if (condition := getattr(side, "condition", None)) else ""


def _paths(*sides: Any) -> tuple[str, ...]:
    return tuple(str(side.path) for side in sides if side.path)
