"""The ``sequences`` verb."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.data.thresholds import Share
from tidemine.data.transactions import Transactions
from tidemine.patterns.extending import Extended, named
from tidemine.patterns.items import Items, Names, check_known
from tidemine.patterns.sequences import reading
from tidemine.patterns.sequences.engine import Constraints, Found, customer_counts, mine
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.result import Sequences
from tidemine.patterns.sequences.rules import SequenceRules
from tidemine.patterns.sequences.timing import Gap, Timing
from tidemine.patterns.taxonomy import Taxonomy
from tidemine.patterns.thresholds import Search, Size
from tidemine.results.provenance import Provenance
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.runtime.messages import counted, log
from tidemine.verbs.asking import one_level, opened, or_warehouse, why_nothing

READABLE = 1_000

_FEW = 20
_TRIAL = 5 * READABLE
"""The limit on an attempt that only looks for a threshold. In long histories each pattern costs a
pass over much of the data, so a bad guess must be given up early."""


def sequences(
    source: Any,
    min_support: Share | None = None,
    *,
    min_count: int | None = None,
    top: int | None = None,
    min_gap: Gap | None = None,
    max_gap: Gap | None = None,
    window: Gap | None = None,
    min_length: int = 1,
    max_length: int | None = None,
    include: Items = None,
    exclude: Items = None,
    taxonomy: Taxonomy | None = None,
    level: Items = None,
    max_results: int = MAX_RESULTS,
) -> Sequences:
    """What many customers buy, step after step. Other purchases may come in between.

    A step is a set of items, and purchases at one time make one step. The gaps and the window are
    inclusive. They are durations (a ``timedelta``, or text such as ``"14d"``) where the time
    column holds times, and numbers otherwise.

    Args:
        source: Any source with `customer` and `time`. Or lists: a list of steps for each customer,
            in which a step is a list of items or a single item, and its time is its position.
        min_support: The least share of the customers, such as ``0.01`` or ``"1%"``.
        min_count: The least number of customers. With no threshold and no `top`, one is chosen,
            and the provenance says which.
        top: Keep the first so many, by count, then length, then items.
        min_gap: The least time from the end of a step to the start of the next.
        max_gap: The most time from the start of a step to the end of the next.
        window: Purchases that lie within this much time can make one step.
        min_length: The fewest items in a sequence, over all its steps.
        max_length: The most items in a sequence.
        include: Items that every sequence must hold.
        exclude: Items that no sequence may hold.
        taxonomy: Show the names of the items, or mine their categories at one `level`.
        level: Needed if the taxonomy has several.
        max_results: Past this many, raise TooManyResults.
    """
    started = time.perf_counter()
    size = Size.parse(min_support, min_count, top, max_results)
    timing = Timing.parse(min_gap, max_gap, window)
    wanted, described = Constraints(timing, min_length, max_length), {}
    with _read(or_warehouse(source)) as (histories, source, notes):
        for note in notes:
            log.warning(note)
        if levels := one_level(source, taxonomy, level, "mine sequences"):
            source = Extended(source, levels)
            histories = replace(histories, steps=levels.extend(histories.steps))
            described, notes = dict(levels.describe(0)[0]), (*notes, *levels.notes)
        include, exclude = _known(source, "include", include), _known(source, "exclude", exclude)
        wanted = replace(wanted, include=include, exclude=exclude)

    found, count, chosen = _search(histories, wanted, size)
    top, support = size.top, size.threshold and size.threshold.support
    options = {
        "min_support": support and float(support),
        "top": top,
        "min_length": int(min_length),
        "max_length": max_length and int(max_length),
        "include": list(wanted.include),
        "exclude": list(wanted.exclude),
        **described,
    }
    provenance = Provenance(
        "auto",
        len(histories),
        count,
        source.condition,
        options={name: value for name, value in options.items() if value} | timing.options,
        inputs=source.inputs,
        work={"scans": 1, "candidates": found.candidates},
        notes=(
            *notes,
            *chosen * bool(len(histories)),
            *([] if len(found) else [_why_empty(histories, count)]),
        ),
    )
    result = Sequences(found.patterns, found.counts, provenance, histories, timing)
    if top and len(result) >= top:
        result = result.head(top)
        count = int(result[-1]["count"])
    result.provenance = replace(provenance, min_count=count, seconds=time.perf_counter() - started)
    return result


def readable_rules(source: Any, least: Mapping[str, Any], **options: Any) -> SequenceRules:
    """The rules that pass `least`. A threshold that is chosen for sequences may leave only single
    steps, and then the commonest rules are given instead."""
    rules = sequences(source, **options).rules(**least)
    if len(rules) or options.keys() & {"min_support", "min_count"}:
        return rules
    with contextlib.suppress(TooManyResults):
        limit = min(options.get("max_results", MAX_RESULTS), 100 * READABLE)
        if found := top_rules(source, min(_FEW, limit), least, **options | {"max_results": limit}):
            note = "No threshold was given, so these are the commonest rules."
            found.provenance = replace(found.provenance, notes=(*found.provenance.notes, note))
            return found
    return rules


def top_rules(source: Any, top: int, least: Mapping[str, Any], **options: Any) -> SequenceRules:
    """The first `top` rules that pass `least`, from as many of the top sequences as that takes."""
    limit = Size.parse(None, None, top, options.get("max_results", MAX_RESULTS)).max_results
    wanted = top
    with contextlib.suppress(TooManyResults):  # its message would name a `top` of our choosing
        while True:
            wanted = min(4 * wanted, limit)
            found = sequences(source, top=wanted, **options)
            rules = found.rules(**least).head(top)
            if len(rules) == top or len(found) < wanted:
                made = rules.provenance
                count = rules["count"][-1].as_py() if len(rules) == top else made.min_count
                asked = {**made.options, "top": top}
                rules.provenance = replace(made, min_count=count, options=asked)
                return rules
            if wanted == limit:
                break
    raise TooManyResults(
        f"The search for `top={top}` passes the limit of {counted(limit, 'sequence')}. Lower `top` "
        "or `min_confidence`, set `min_support` or `max_length`, or raise `max_results`."
    )


@contextlib.contextmanager
def _read(data: Any) -> Iterator[tuple[Histories, Source, tuple[str, ...]]]:
    """The histories, a source that knows their items, and notes."""
    if isinstance(data, Source):
        with opened(data) as source:
            histories, notes = reading.from_transactions(source.load())
            yield histories, source, notes
    elif isinstance(data, str | bytes | os.PathLike) or hasattr(data, "columns"):
        raise TidemineError(
            "Load a file or a table with tidemine.transactions first, naming its `customer`, "
            '`time` and `item` columns, or with `layout="spmf"`.'
        )
    elif isinstance(data, Iterable):
        histories = reading.from_lists(data)
        labels = histories.steps.labels
        each_once = Sets.from_matrix(np.arange(len(labels), dtype=np.int32)[:, None], labels)
        yield histories, Transactions.from_baskets(each_once), ()
    else:
        raise TidemineError(f"Sequences come from a source or from lists; got {data!r:.60}.")


def _known(source: Source, option: str, items: Items) -> Names:
    if names := named(source, option, items, each=option == "include"):
        check_known(option, names, source.catalogue())
    return names or ()


def _search(
    histories: Histories, wanted: Constraints, size: Size
) -> tuple[Found, int, tuple[str, ...]]:
    """The patterns, their minimum count, and notes."""
    trial = 4 * size.top + 200 if size.top else _TRIAL

    def attempt(count: int, cap: int | None, limit: int) -> Found:
        return mine(histories, count, wanted.capped(cap), limit)

    remedies = "set `max_length`" + ("" if wanted.timing.max_gap else " or `max_gap`")
    search = Search(attempt, len(histories), "sequence", READABLE, remedies, trial)
    return search.run(size)


def _why_empty(histories: Histories, min_count: int) -> str:
    if not len(histories):
        return "There are no customers."
    best = int(customer_counts(histories).max(initial=0))
    return why_nothing(min_count, best, len(histories), "customer")
