"""Keeping the sample in step with the rows, and tuning it. All of it happens inside a commit."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted
from tidemine.warehouse import values
from tidemine.warehouse.catalog import Draft
from tidemine.warehouse.files import Damaged
from tidemine.warehouse.filters import Filter
from tidemine.warehouse.sample import questions, segments
from tidemine.warehouse.sample.census import Subject
from tidemine.warehouse.sample.drawing import Drawing
from tidemine.warehouse.sample.plan import Plan
from tidemine.warehouse.version import Version

SMALL = 1_000_000
"""Up to this many rows, every append tunes the sample to any new questions."""

_GROWTH = 0.1
"""Tuning reads every row, so a larger warehouse waits until this share of its rows is new."""

_SLACK = 1.25
"""How far the sample's size may stray from its target before it is drawn anew."""

CELLS = 20_000
"""A census may have about this many cells, or as many as the sample has rows."""


@dataclass(frozen=True)
class Tuned:
    """The sample after ``tune``."""

    size: int
    """The rows in the sample, repeats included."""
    rows: int
    """The rows in the warehouse."""
    questions: int
    """The logged questions that it is tuned to."""

    def __repr__(self) -> str:
        if not self.size:
            return "There is no sample, so every answer is exact."
        tuning = f"tuned to {counted(self.questions, 'question')}" if self.questions else "uniform"
        return f"The sample holds {self.size:,} of {counted(self.rows, 'row')}, and is {tuning}."


def tune(draft: Draft, size: str | int | None, seed: int | None, forget: bool) -> Tuned:
    before = Plan.of(draft.version) or Plan()
    if forget or _has_lost_rows(draft):
        questions.rewrite(draft.folder, [])
    asked = questions.recent(draft.folder)
    plan = replace(
        before.tuned(asked, draft.version),
        size=before.size if size is None else size,
        seed=before.seed if seed is None else seed,
    )
    if plan != before or plan.appended or not is_current(draft.version):
        redraw(draft, plan)
    return Tuned(segments.total(draft.version, "size"), _rows(draft.version), len(asked))


def is_current(version: Version) -> bool:
    """Whether the sample is of just these parts. A release that knew none has not kept it up."""
    plan = Plan.of(version)
    wanted = version.of_kind("part").keys() if plan and plan.size else set()
    return plan is not None and segments.covered(version) == wanted


def keep_up(draft: Draft) -> None:
    """Follow a draft in which parts have come or gone."""
    plan = Plan.of(draft.version) or Plan()
    try:
        try:
            _follow(draft, plan)
        except Damaged:  # a segment, perhaps
            redraw(draft, _forgotten(draft, plan) if _has_lost_rows(draft) else plan)
    except Damaged:  # rows, which must not stop their append from being dropped
        draft.clear(segments.KIND)
        _forgotten(draft, plan).store(draft)


def repair(draft: Draft) -> None:
    """Draw the sample anew, if the warehouse has one."""
    if (plan := Plan.of(draft.version)) is not None:
        redraw(draft, _forgotten(draft, plan) if _has_lost_rows(draft) else plan)


def redraw(draft: Draft, plan: Plan) -> None:
    draft.clear(segments.KIND)
    version, censuses = draft.version, []
    if size := plan.target(_rows(version)):
        for by, beside in plan.groupings:
            with contextlib.suppress(TidemineError):
                subject = Subject.parse(by, beside, version).affordable(version, max(CELLS, size))
                censuses.append([by, list(subject.beside)])
    plan = replace(plan, censuses=censuses, appended=0)
    if size:
        segments.add(draft, Drawing(version, plan, version.parts, draft.at_hand).draw(size))
    plan.store(draft)


def _follow(draft: Draft, plan: Plan) -> None:
    if Plan.of(draft.version) is None:
        draft.clear(segments.KIND)
    has_lost_rows = _has_lost_rows(draft)
    segments.keep_only(draft, draft.version.parts)
    version, rows = draft.version, _rows(draft.version)
    covered, target = segments.covered(version), plan.target(rows)
    new = [part for part in version.parts if part.name not in covered]
    wanted = plan = replace(plan, appended=plan.appended + sum(part.rows for part in new))
    if has_lost_rows:
        may_stay = _vetting(version)
        kept = [
            one._replace(summed=_without_values(one.summed, version))
            for one in questions.recent(draft.folder)
            if may_stay(one.condition, one.by)
        ]
        questions.rewrite(draft.folder, kept)
        tuned_to = [
            *((text, ()) for text in plan.boosts),
            *((None, by) for by, _ in plan.groupings),
        ]
        is_clean = list(_without_values(plan.summed, version)) == plan.summed
        if not is_clean or not all(may_stay(*each) for each in tuned_to):
            wanted = plan.tuned(kept, version)
    if new and (rows <= SMALL or plan.appended >= _GROWTH * rows):
        wanted = plan.tuned(questions.recent(draft.folder), version)
    size, population = (segments.total(version, name) for name in ("size", "population"))
    is_retyped = any(version.fields.get(old.name, old) != old for old in draft.base.schema)
    if wanted != plan or is_retyped or not size:
        return redraw(draft, wanted)
    drawing = Drawing(version, plan, new, draft.at_hand) if new else None
    more = drawing.population * size / population if drawing else 0
    if not target / _SLACK <= size + more <= target * _SLACK:
        return redraw(draft, plan)
    if drawing:
        segments.add(draft, drawing.draw(more))
    return plan.store(draft)


def _rows(version: Version) -> int:
    return sum(part.rows for part in version.parts)


def _has_lost_rows(draft: Draft) -> bool:
    known = draft.base.of_kind("part").keys() | segments.covered(draft.base)
    return not known <= draft.version.of_kind("part").keys()


def _forgotten(draft: Draft, plan: Plan) -> Plan:
    questions.rewrite(draft.folder, [])
    return Plan(plan.size, plan.seed)


def _is_day(ticks: pa.Array, kind: pa.DataType) -> bool:
    if not pa.types.is_timestamp(kind):
        return kind == pa.date32()
    moments = values.from_ticks(ticks, kind)
    return bool(pc.floor_temporal(moments, unit="day").equals(moments))


def _without_values(terms: Sequence[str], version: Version) -> tuple[str, ...]:
    """Those that are a column, or arithmetic on columns alone."""
    known = version.fields.keys()
    return tuple(t for t in terms if t in known or set(re.findall(r"[^\s()*/+-]+", t)) <= known)


def _vetting(version: Version) -> Callable[..., bool]:
    """Whether a question surely names no value that has left the warehouse.

    Each of its values must be seen in what remains of the sample, or be a day that bounds the
    time.
    """
    pieces = [segments.read(entry)["rows"] for entry in version.of_kind(segments.KIND).values()]

    def remain(column: str, ticks: pa.Array) -> bool:
        name, seen = segments.key(column), set()
        for rows in pieces:
            if name in rows.column_names:
                found = pc.is_in(ticks, value_set=values.to_ticks(rows[name]))
                seen.update(ticks.filter(found).to_pylist())
        return seen.issuperset(ticks.to_pylist())

    def may_stay(condition: str | None, by: tuple[str, ...]) -> bool:
        if not version.parts or not all(name in version.fields for name in by):
            return False
        if condition is None:
            return True
        try:
            named = Filter(condition, version.fields).literals()
        except TidemineError:
            return False
        time = version.settings.roles.time
        return named is not None and all(
            (is_bound and column == time and _is_day(ticks, version.fields[time].type))
            or remain(column, ticks)
            for column, ticks, is_bound in named
        )

    return may_stay
