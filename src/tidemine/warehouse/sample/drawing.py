"""Drawing from parts: the frequency of each row, and then a uniform sample of their copies."""

import contextlib
import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.aggregates import Aggregate
from tidemine.data.columns import is_number, joined
from tidemine.data.expressions import Term
from tidemine.runtime.arrays import Array, Int64s, offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.threads import parallel
from tidemine.warehouse.parts import Part
from tidemine.warehouse.sample import census, segments
from tidemine.warehouse.sample.census import Subject
from tidemine.warehouse.sample.plan import BASE, Plan
from tidemine.warehouse.sample.segments import Tables
from tidemine.warehouse.selection import Selection, runs
from tidemine.warehouse.version import Version

RUN = 1 << 19
"""About the rows that a thread works on at once."""


class Drawing:
    """Making one finds the frequencies and takes the censuses; `draw` then reads whole rows."""

    def __init__(
        self, version: Version, plan: Plan, parts: Sequence[Part], at_hand: Mapping[str, pa.Table]
    ) -> None:
        """`at_hand` has the rows of any parts that need not be read."""
        self._version, self._plan, self._parts, self._at_hand = version, plan, parts, at_hand
        self._ceiling = plan.ceiling(sum(part.rows for part in version.parts))
        self._boosts, self._subjects = list[tuple[Selection, int]](), dict[str, Subject]()
        for condition, boost in plan.boosts.items():
            with contextlib.suppress(TidemineError):  # the columns may have changed
                self._boosts.append((Selection(version, condition), boost))
        for at, (by, beside) in enumerate(plan.censuses):
            with contextlib.suppress(TidemineError):
                self._subjects[f"census{at}"] = Subject.parse(by, beside, version)
        self._summed = list[Term]()
        for text in plan.summed if self._subjects else ():
            with contextlib.suppress(TidemineError):
                self._summed.append(Term.parse(text, list(version.fields)))
        self._frequencies: dict[Part, Array] = {}
        self._cells = parallel(self._survey, runs(parts, lambda part: part.rows, RUN))
        self._copies = np.array([self._copies_of(part) for part in parts], np.int64)
        self.population = int(self._copies.sum())

    def _copies_of(self, part: Part) -> int:
        if part in self._frequencies:
            return int(self._frequencies[part].sum(dtype=np.int64))
        return part.rows * (BASE if self._plan.boosts else 1)

    def _read(self, part: Part, schema: pa.Schema) -> pa.Table:
        if (rows := self._at_hand.get(part.name)) is None:
            return part.read(schema)
        return part.completed(rows, schema, part.rows)

    def _survey(self, parts: list[Part]) -> Tables:
        boosts = [pair for pair in self._boosts if not set(parts).isdisjoint(pair[0].parts)]
        tests = [(chosen.filter, boost) for chosen, boost in boosts if chosen.filter]
        schemas = [test.schema for test, _ in tests]
        schemas += [subject.schema(self._version) for subject in self._subjects.values()]
        if not schemas:
            return {}
        names = [name for each in schemas for name in each.names]
        schema = self._version.chosen(names + [n for term in self._summed for n in term.columns])
        rows = pa.concat_tables([self._read(part, schema) for part in parts]).combine_chunks()
        starts = offsets_of(np.array([part.rows for part in parts]))
        frequencies = np.full(starts[-1], BASE, np.int32)
        for test, boost in tests:
            with contextlib.suppress(TidemineError):  # any frequencies give unbiased estimates
                frequencies += test.passes(rows.column, len(frequencies)) * np.int32(boost)
        if tests:
            capped = np.minimum(frequencies, self._ceiling).astype(np.uint16)
            self._frequencies.update(zip(parts, np.split(capped, starts[1:-1]), strict=True))
        summed = {}
        for term in self._summed:
            with contextlib.suppress(TidemineError):  # text, or it fails in some row
                aggregate = Aggregate(term.text, "sum", term)
                summed[term.text] = aggregate.numbers(rows.column, len(frequencies))
        found = {
            name: census.take(subject, parts, rows, frequencies <= self._plan.thin, summed)
            for name, subject in self._subjects.items()
        }
        return {name: cells for name, cells in found.items() if cells is not None}

    def draw(self, size: float) -> Tables:
        """A uniform sample of the copies, whose size is `size` on average. The same rows, appended
        in the same way, give the same sample."""
        appends = self._version.of_kind("append")
        names = " ".join(f"{appends[p.append].record['digest']} {p.block}" for p in self._parts)
        random = np.random.default_rng([self._plan.seed, zlib.crc32(names.encode())])
        size = min(self.population, int(size + random.random()))
        chosen = np.sort(random.choice(self.population, size, replace=False, shuffle=False))
        starts = offsets_of(self._copies)
        shares = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
        tasks = range(len(self._parts))
        drawn = parallel(lambda at: self._take(self._parts[at], shares[at] - starts[at]), tasks)
        parts: dict[str, Array] = {"part": segments.ids(self._parts), "population": self._copies}
        for name in drawn[0][1]:
            ends = np.array([each[name] for _, each in drawn], np.float64)
            parts |= {f"low:{name}": ends[:, 0], f"high:{name}": ends[:, 1]}
        listed = pa.Table.from_arrays(list(map(to_arrow, parts.values())), list(parts))
        rows = pa.concat_tables([rows for rows, _ in drawn])
        return segments.merged([{"rows": rows, "parts": listed}, *self._cells])

    def _take(self, part: Part, copies: Int64s) -> tuple[pa.Table, dict[str, list[float]]]:
        """The rows that these copies are of, and the ends of each column of numbers."""
        if (known := self._frequencies.get(part)) is None:
            each = self._copies_of(part) // part.rows
            at, frequencies = copies // each, np.full(len(copies), each, np.uint16)
        else:
            at = np.searchsorted(np.cumsum(known, dtype=np.int64), copies, side="right")
            frequencies = known[at]
        rows = self._read(part, self._version.schema)
        columns = [to_arrow(np.repeat(segments.ids([part]), len(at))), to_arrow(frequencies)]
        columns += map(joined, rows.take(to_arrow(at)).columns)
        names = ["part", "frequency", *map(segments.key, rows.column_names)]
        numeric = [field.name for field in rows.schema if is_number(field.type)]
        return pa.Table.from_arrays(columns, names), {n: _ends(part, rows, n) for n in numeric}


def _ends(part: Part, rows: pa.Table, name: str) -> list[float]:
    low, high, _ = part.range_of(name)
    ends = (low, high) if low is not None else pc.min_max(rows[name]).as_py().values()
    return [np.nan if end is None else float(end) for end in ends]
