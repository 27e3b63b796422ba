"""The ``estimate`` verb."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from tidemine.data import thresholds
from tidemine.data.aggregates import Question, Totals, add_up
from tidemine.data.records import records
from tidemine.data.source import Source
from tidemine.data.transactions import Transactions
from tidemine.results.estimates import Estimates
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.places import is_warehouse
from tidemine.warehouse import Slice, Warehouse
from tidemine.warehouse.sample.answering import Outcome


def estimate(
    source: Any,
    aggregates: str | Sequence[str] = "count(*)",
    *,
    by: str | Sequence[str] | None = None,
    confidence: thresholds.Share = 0.95,
    exact: bool = False,
    learn: bool = True,
) -> Estimates:
    """Counts, sums and averages of rows, with intervals, from the sample that a warehouse keeps.

    What the sample cannot tell is answered exactly, and the column ``exact`` says so. Every group
    that has a row is in the answer.

    Args:
        source: A warehouse or a slice. Any other source has no sample, and is answered exactly.
        aggregates: Such as ``"count(*)"`` or ``"sum(price * quantity)"``, or a list of them.
        by: The columns, or expressions, to group by.
        confidence: How often an interval is to hold the truth.
        exact: Read every row, and not the sample.
        learn: Log the question, for the warehouse to tune its sample to.
    """
    started = time.perf_counter()
    level = float(thresholds.exact("confidence", confidence))
    if not 0 < level < 1:
        raise TidemineError(
            f"`confidence` lies between 0 and 1, such as 0.95 or 95%; got {confidence}."
        )
    with _opened(source) as source:
        if isinstance(source, Slice):
            question, outcome = source._estimate(aggregates, by, None if exact else level, learn)
        else:
            question = Question.parse(aggregates, by, source.columns)
            totals, plan = _totals(source, question)
            outcome = Outcome(totals.answer(question), 0, {"rows_read": totals.rows}, plan=plan)
    options = {
        "aggregates": [each.name for each in question.aggregates],
        "by": [term.text for term in question.by],
        "confidence": level,
    }
    provenance = Provenance(
        "icicles" if outcome.answer.sampled.any() else "exact",
        outcome.stored,
        0,
        source.condition,
        time.perf_counter() - started,
        options,
        outcome.work,
        plan=outcome.plan,
        notes=outcome.notes,
        inputs=source.inputs if isinstance(source, Source) else _files(source),
    )
    return Estimates.of(question, outcome.answer, provenance)


@contextlib.contextmanager
def _opened(source: Any) -> Iterator[Any]:
    if isinstance(source, str | os.PathLike) and is_warehouse(os.fspath(source)):
        source = Warehouse(source)
    if not isinstance(source, Source):
        yield records(source.to_arrow() if isinstance(source, Result) else source)
        return
    pinned = source.pinned()
    try:
        yield pinned
    finally:
        pinned.release()


def _totals(source: Any, question: Question) -> tuple[Totals, str | None]:
    if hasattr(source, "totals"):
        return source.totals(question)
    if not isinstance(source, Transactions):
        reader: pa.RecordBatchReader = source.rows(question.columns or source.columns[:1])
        return add_up(question, reader.schema, reader), None
    if not source.columns:
        raise TidemineError("These baskets have no columns to add up; len counts them.")
    return Totals.of(question, source.column, len(source.table)), None


def _files(source: Any) -> tuple[str, ...]:
    return tuple(str(part.path) for part in source._parts if part.path)
