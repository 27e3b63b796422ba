"""The sample in memory. It is put together a column at a time, and kept with its version."""

import contextlib
from collections.abc import Sequence
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa

from tidemine.data.aggregates import Aggregate
from tidemine.data.columns import filled, is_number, joined
from tidemine.data.expressions import Term
from tidemine.data.labels import text_array
from tidemine.runtime.arrays import Floats, Int64s, Mask, to_arrow, to_numpy
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.threads import parallel
from tidemine.warehouse.parts import Part
from tidemine.warehouse.sample import census, segments
from tidemine.warehouse.sample.census import Census, Subject
from tidemine.warehouse.sample.drawing import RUN
from tidemine.warehouse.sample.intervals import Shape, has_wild_tail
from tidemine.warehouse.sample.plan import Plan
from tidemine.warehouse.sample.upkeep import CELLS, is_current
from tidemine.warehouse.selection import runs
from tidemine.warehouse.settings import VIRTUAL
from tidemine.warehouse.version import Version

K = TypeVar("K")
V = TypeVar("V")

_REMEMBERED = 32

Numbers = tuple[Floats, Mask | None, Shape]


class Sample:
    def __init__(self, version: Version, plan: Plan) -> None:
        self.version, self.plan = version, plan
        entries = version.of_kind(segments.KIND).values()
        ordered = sorted(entries, key=lambda entry: entry.record["bulk"], reverse=True)
        self._tables = segments.merged([segments.read(entry) for entry in ordered])
        self._rows = self._tables["rows"]
        self.size, self.population = len(self._rows), segments.total(version, "population")
        frequencies = to_numpy(self._rows["frequency"], np.float64)
        self.weights = self.population / self.size / frequencies
        """The rows that each sampled copy stands for."""
        self._columns: dict[str, pa.Array] = {}
        self._numbers: dict[tuple[bool, Term | None], Numbers] = {}
        self._censuses: dict[Subject, Census] = {}
        self._affordable: dict[Subject, Subject] = {}

    @classmethod
    def of(cls, version: Version) -> Self | None:
        if cls not in version.cache:
            plan = Plan.of(version)
            is_there = is_current(version) and segments.total(version, "size")
            version.cache[cls] = cls(version, plan) if plan and is_there else None
        return version.cache[cls]

    def column(self, name: str) -> pa.Array:
        if name not in self._columns:
            kind, parts = self.version.fields[name].type, self.version.parts
            if name in VIRTUAL:
                names = text_array(part.range_of(name).low for part in parts)
                found = names.take(to_arrow(segments.positions(self._rows, parts)))
            elif segments.key(name) in self._rows.column_names:
                found = joined(self._rows[segments.key(name)]).cast(kind)
            else:
                found = pa.nulls(self.size, kind)
            self._columns[name] = found
        return self._columns[name]

    def numbers(self, aggregate: Aggregate, at: Int64s) -> Numbers:
        """What some of the copies add, which have a value, and the shape of such values."""
        key = aggregate.function == "count", aggregate.term
        if (found := self._numbers.get(key)) is None:
            try:
                found = self._measured(aggregate, None)
            except TidemineError:  # the condition may be what keeps the expression from failing
                return self._measured(aggregate, at)
            _remember(self._numbers, key, found)
        values, present, shape = found
        return values[at], None if present is None else present[at], shape

    def _measured(self, aggregate: Aggregate, at: Int64s | None) -> Numbers:
        def fetch(name: str) -> pa.Array:
            return self.column(name) if at is None else self.column(name).take(to_arrow(at))

        weights = self.weights if at is None else self.weights[at]
        values, present = aggregate.numbers(fetch, len(weights))
        if aggregate.term is None or aggregate.function == "count":
            return values, present, Shape()
        kept = slice(None) if present is None else present
        shape = Shape.of(values[kept], weights[kept], np.zeros(0))
        reach = np.float64(max(map(self._reach, aggregate.term.columns), default=0))
        with np.errstate(all="ignore"):  # a sample understates the skew that the furthest row adds
            skew = shape.skew + np.copysign(reach**3 / self.weights.sum(), shape.skew)
        if not aggregate.term.is_column and has_wild_tail(values[kept], shape.mean):
            skew = np.inf  # no stored range tells how far an expression can reach
        return values, present, shape._replace(skew=skew, reach=reach)

    def _reach(self, name: str) -> float:
        parts = self._tables["parts"]
        if not is_number(self.version.fields[name].type) or f"low:{name}" not in parts.column_names:
            return 0
        ends = np.concatenate(
            [filled(parts[f"{end}:{name}"], np.nan, np.float64) for end in ("low", "high")]
        )
        values, present = Aggregate(name, "sum", Term(name, (name,))).numbers(
            self.column, self.size
        )
        kept = slice(None) if present is None else present
        return Shape.of(values[kept], self.weights[kept], ends[~np.isnan(ends)]).reach

    @cached_property
    def stored_censuses(self) -> list[Census]:
        found = []
        for at, (by, beside) in enumerate(self.plan.censuses):
            with contextlib.suppress(TidemineError):  # its columns may have gone
                subject = Subject.parse(by, beside, self.version)
                found.append(Census(subject, self._tables.get(f"census{at}"), self.version))
        return found

    def censuses(self, by: tuple[Term, ...]) -> list[Census]:
        """Those of a grouping that are stored, or that this process has taken."""
        known = (*self.stored_censuses, *self._censuses.values())
        return [each for each in known if each.subject.by == by]

    def take_census(self, by: tuple[Term, ...], beside: Sequence[str]) -> Census | None:
        """Read some columns of every part; None if that would show nothing new."""
        wanted, version = Subject(by, tuple(beside)), self.version
        if wanted not in self._affordable:
            with contextlib.suppress(TidemineError):
                _remember(
                    self._affordable, wanted, wanted.affordable(version, max(CELLS, self.size))
                )
        subject = self._affordable.get(wanted)
        if subject is None or any(
            set(subject.terms) <= set(each.subject.terms) for each in self.censuses(by)
        ):
            return None
        schema = subject.schema(version)

        def take(parts: list[Part]) -> pa.Table | None:
            rows = pa.concat_tables([part.read(schema) for part in parts])
            return census.take(subject, parts, rows)

        pieces = parallel(take, runs(version.parts, lambda part: part.rows, RUN))
        listed = [piece for piece in pieces if piece is not None]
        taken = Census(subject, pa.concat_tables(listed) if listed else None, version)
        _remember(self._censuses, subject, taken)
        return taken


def _remember(known: dict[K, V], key: K, value: V) -> None:
    if len(known) >= _REMEMBERED:
        known.clear()
    known[key] = value
