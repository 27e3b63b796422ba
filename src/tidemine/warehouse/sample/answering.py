"""Answering a question: from the sample where that is sound, and from the rows for the rest."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tidemine.data.aggregates import Aggregate, Answer, Groups, Question, Totals
from tidemine.runtime.arrays import Mask, to_arrow
from tidemine.runtime.messages import counted
from tidemine.warehouse import scanning
from tidemine.warehouse.files import Damaged
from tidemine.warehouse.parts import Part
from tidemine.warehouse.sample import census, intervals
from tidemine.warehouse.sample.intervals import Design
from tidemine.warehouse.sample.plan import BASE, Plan
from tidemine.warehouse.sample.reading import Sample
from tidemine.warehouse.selection import Selection

_WORTH_A_CENSUS = 0.2
"""A census reads every part, so a slice that touches a smaller share of the rows is just read."""


class Outcome(NamedTuple):
    answer: Answer
    stored: int
    """The rows in the warehouse."""
    work: Mapping[str, int]
    notes: tuple[str, ...] = ()
    passing: float = 0
    """About how many rows passed."""
    plan: str | None = None


def answer(selection: Selection, question: Question, confidence: float | None) -> Outcome:
    """Without a `confidence`, exactly."""
    if confidence is None:
        return _exactly(selection, question)
    try:
        sample = Sample.of(selection.version)
    except Damaged as error:
        return _exactly(selection, question, str(error))
    if sample is None:
        lacks_one = selection.version.parts and (Plan.of(selection.version) or Plan()).size
        reason = "the warehouse has no sample yet. The next tune or append draws one."
        return _exactly(selection, question, reason if lacks_one else None)
    if not question.by and all(_listed(selection, one) is not None for one in question.aggregates):
        counts = np.array([[_listed(selection, one) for one in question.aggregates]], np.float64)
        found = Answer([], counts, counts, counts, np.zeros(counts.shape, np.int64))
        work = {"rows_read": 0, "blocks_read": 0}
        return Outcome(found, _rows(selection.version.parts), work, (), _rows(selection.parts))
    if _rows(selection.parts) <= sample.size:
        reason = "the slice is no larger than the sample."
        return _exactly(selection, question, reason if selection.parts else None)
    return _from_sample(selection, question, sample, confidence)


def _from_sample(
    selection: Selection, question: Question, sample: Sample, confidence: float
) -> Outcome:
    found, is_sound, passing = _estimates(selection, question, sample, confidence)
    if not is_sound.any():
        reason = "too few sampled rows match" + " in each group" * bool(question.by)
        if found.sampled.size and found.sampled.max(axis=1).min() >= intervals.FEWEST:
            reason += " for values or weights as uneven as these"
        return _exactly(selection, question, f"{reason}.", sample)
    found, stored = found.take(np.flatnonzero(is_sound)), _rows(selection.version.parts)
    work = {"sample_rows": sample.size, "rows_read": 0, "blocks_read": 0, "censuses_taken": 0}
    notes = [
        f"Estimated from a sample of {counted(sample.size, 'row')}, with "
        f"{confidence * 100:g}% intervals."
    ]
    parts = selection.parts if question.by else []
    for known in sample.censuses(question.by) if parts else ():
        parts = _common(parts, known.parts_beyond(selection, found.keys))
    # A thin group in the sample proves that rows must be read, and a census would only add to that.
    if parts and is_sound.all() and _rows(selection.parts) > stored * _WORTH_A_CENSUS:
        tested = selection.filter.schema.names if selection.filter else []
        if all(part.hold() for part in selection.version.parts) and (
            taken := sample.take_census(question.by, tested)
        ):
            parts = _common(parts, taken.parts_beyond(selection, found.keys))
            work["censuses_taken"] = 1
            notes.append("Read the rows to list the groups; after a tune, that list is stored.")
    if 2 * _rows(parts) > _rows(selection.parts):
        reason = "a group has too few sampled rows, or may be missing from the sample."
        return _exactly(selection, question, reason, sample)
    if parts:
        totals, read = _totals(selection, parts, question, sample)
        rest = totals.answer(question)
        rest = rest.take(np.flatnonzero(~census.among(rest.keys, found.keys)))
        found = found.then(rest)
        work |= {"rows_read": _rows(read), "blocks_read": len(read)}
        if size := len(rest.estimate):
            notes.append(f"Answered {counted(size, 'group')} exactly: too few sampled rows match.")
    return Outcome(found, stored, work, tuple(notes), passing)


def _estimates(
    selection: Selection, question: Question, sample: Sample, confidence: float
) -> tuple[Answer, Mask, float]:
    """The groups that the sample holds, which of them are sound, and the rows that pass."""
    test = selection.filter
    at = np.flatnonzero(test.passes(sample.column, sample.size)) if test else np.arange(sample.size)

    def fetch(name: str) -> pa.Array:
        return sample.column(name).take(to_arrow(at)) if test else sample.column(name)

    groups = Groups.of([term.values(fetch, len(at)) for term in question.by], len(at))
    design, weights = Design(sample.size, sample.population, confidence), sample.weights[at]
    if sample.plan.boosts:
        unseen = min((each.marked(selection) for each in sample.censuses(())), default=math.inf)
        design = design._replace(unseen=unseen, heaviest=sample.population / sample.size / BASE)
    columns = []
    for aggregate in question.aggregates:
        if not question.by and (count := _listed(selection, aggregate)) is not None:
            known = np.array([count], np.float64)
            columns.append(intervals.Estimated(known, known, known, np.zeros(1), np.ones(1, bool)))
            continue
        values, present, shape = sample.numbers(aggregate, at)
        kept = slice(None) if present is None else np.flatnonzero(present)
        own = groups.at(kept)
        columns.append(
            intervals.estimated(aggregate.function, own, values[kept], weights[kept], design, shape)
        )
    estimate, low, high, sampled, is_sound = (
        np.array(each).T for each in zip(*columns, strict=True)
    )
    found = Answer(groups.keys, estimate, low, high, sampled.astype(np.int64))
    return found, np.asarray(is_sound.all(axis=1)), float(weights.sum())


def _listed(selection: Selection, aggregate: Aggregate) -> int | None:
    """A count that the catalog gives. It does not know which floats are NaN."""
    if aggregate.function != "count" or not selection.is_whole:
        return None
    if (term := aggregate.term) is None:
        return _rows(selection.parts)
    if not term.is_column or pa.types.is_floating(selection.version.fields[term.text].type):
        return None
    return sum(part.rows - part.range_of(term.text).nulls for part in selection.parts)


def _exactly(
    selection: Selection,
    question: Question,
    reason: str | None = None,
    sample: Sample | None = None,
) -> Outcome:
    totals, read = _totals(selection, selection.parts, question, sample)
    return Outcome(
        totals.answer(question),
        _rows(selection.version.parts),
        {"rows_read": _rows(read), "blocks_read": len(read)},
        (f"Answered exactly: {reason}",) if reason else (),
        totals.rows,
    )


def _totals(
    selection: Selection, parts: list[Part], question: Question, sample: Sample | None
) -> tuple[Totals, list[Part]]:
    """What some parts add up to, and those that had to be read for want of stored sums."""
    if not question.columns and all(map(selection.is_sure_of, parts)):
        return scanning.totals(selection, parts, question), []
    best, unread = None, parts
    for known in sample.stored_censuses if sample else ():
        if unread and _rows(lacking := known.unsettled(selection, parts, question)) < _rows(unread):
            best, unread = known, lacking
    found = scanning.totals(selection, unread, question)
    if best is not None:
        settled = list(set(parts).difference(unread))
        kinds = [key.type for key in found.keys]
        found = Totals.merged([found, best.totals(selection, settled, question, kinds)])
    return found, unread


def _rows(parts: Sequence[Part]) -> int:
    return sum(part.rows for part in parts)


def _common(parts: list[Part], others: list[Part]) -> list[Part]:
    return list(filter(set(others).__contains__, parts))
