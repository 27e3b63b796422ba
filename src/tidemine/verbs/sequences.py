"""The ``sequences`` verb."""

import contextlib
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tidemine.data.source import Source
from tidemine.data.thresholds import Share
from tidemine.patterns.items import Items, check_known, names_of
from tidemine.patterns.sequences import reading
from tidemine.patterns.sequences.engine import Constraints, Found, customer_counts, mine
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.result import Sequences
from tidemine.patterns.sequences.rules import SequenceRules
from tidemine.patterns.sequences.timing import Gap, Timing
from tidemine.patterns.thresholds import Search, Size
from tidemine.results.provenance import Provenance
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.runtime.messages import counted, log
from tidemine.verbs.asking import opened

READABLE = 1_000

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
        max_results: Past this many, raise TooManyResults.
    """
    started = time.perf_counter()
    size = Size.parse(min_support, min_count, top, max_results)
    timing = Timing.parse(min_gap, max_gap, window)
    wanted = Constraints(timing, min_length, max_length, names_of(include), names_of(exclude))
    histories, notes = _histories(source, wanted)
    for note in notes:
        log.warning(note)

    found, count, chosen = _search(histories, wanted, size)
    top, support = size.top, size.threshold and size.threshold.support
    options = {
        "min_support": support and float(support),
        "top": top,
        "min_length": int(min_length),
        "max_length": max_length and int(max_length),
        "include": list(wanted.include),
        "exclude": list(wanted.exclude),
    }
    provenance = Provenance(
        "auto",
        len(histories),
        count,
        source.condition if isinstance(source, Source) else None,
        options={name: value for name, value in options.items() if value} | timing.options,
        inputs=source.inputs if isinstance(source, Source) else (),
        work={"scans": 1, "candidates": found.candidates},
        notes=(*notes, *chosen, *([] if len(found) else [_why_empty(histories, count)])),
    )
    result = Sequences(found.patterns, found.counts, provenance, histories, timing)
    if top and len(result) >= top:
        result = result.head(top)
        count = int(result[-1]["count"])
    result.provenance = replace(provenance, min_count=count, seconds=time.perf_counter() - started)
    return result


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


def _histories(data: Any, wanted: Constraints) -> tuple[Histories, tuple[str, ...]]:
    if isinstance(data, Source):
        with opened(data) as source:
            histories, notes = reading.from_transactions(source.load())
            known = source.catalogue() if wanted.include or wanted.exclude else None
    elif isinstance(data, str | bytes | os.PathLike) or hasattr(data, "columns"):
        raise TidemineError(
            "Load a file or a table with tidemine.transactions first, naming its `customer`, "
            '`time` and `item` columns, or with `layout="spmf"`.'
        )
    elif isinstance(data, Iterable):
        histories, notes = reading.from_lists(data), ()
        known = histories.steps.labels
    else:
        raise TidemineError(f"Sequences come from a source or from lists; got {data!r:.60}.")
    for option, names in (("include", wanted.include), ("exclude", wanted.exclude)):
        if names:
            check_known(option, names, known)
    return histories, notes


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
    if best < min_count:
        return (
            f"Nothing reaches count {min_count:,}: the best item is bought by {best:,} of "
            f"{counted(len(histories), 'customer')}. Lower `min_support` or `min_count`."
        )
    return (
        f"No sequence at count {min_count:,} meets every condition. "
        "Lower `min_support` or `min_count`, or relax the others."
    )
