"""Which values occur together in each part: what a sample cannot show.

A census has a cell for each combination of some columns that a part holds. A condition judges the
cells as it judges parts, and so tells without reading a row where a group that the sample lacks
may be, or how many thinly sampled rows may pass. A stored one also has each cell's sums of what the
logged questions add up, which give exact answers wherever a condition cuts no cell.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from tidemine.data.aggregates import Groups, Question, Totals
from tidemine.data.columns import filled, joined, truth
from tidemine.data.expressions import Term
from tidemine.runtime.arrays import Floats, Int64s, Mask, to_arrow, to_numpy
from tidemine.runtime.errors import TidemineError
from tidemine.warehouse import values
from tidemine.warehouse.files import Damaged
from tidemine.warehouse.filters import Ranges, Verdict
from tidemine.warehouse.parts import Part
from tidemine.warehouse.sample import segments
from tidemine.warehouse.selection import Selection
from tidemine.warehouse.version import Version

_TRIAL = 1 << 16


class Subject(NamedTuple):
    """What a census lists."""

    by: tuple[Term, ...]
    beside: tuple[str, ...]
    """Columns that conditions test."""

    @classmethod
    def parse(cls, by: Sequence[str], beside: Sequence[str], version: Version) -> Self:
        terms = tuple(Term.parse(text, list(version.fields)) for text in by)
        return cls(terms, tuple(version.chosen(beside).names))

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys([*self.by, *(Term(name, (name,)) for name in self.beside)]))

    def schema(self, version: Version) -> pa.Schema:
        return version.chosen([name for term in self.terms for name in term.columns])

    def affordable(self, version: Version, cells: int) -> Self:
        """With those of its further columns that fit in about so many cells, earlier ones first."""
        part = max(version.parts, key=lambda part: part.rows)
        rows = next(part.stream(self.schema(version), _TRIAL))
        size, stored = min(part.rows, _TRIAL), sum(part.rows for part in version.parts)
        groups = Groups.of([term.values(rows.column, size) for term in self.by], size)
        room, kept = max(groups.size, min(size // 16, cells * part.rows // stored)), list[str]()
        for name in self.beside:
            if values.is_ordered(version.fields[name].type):
                finer = Groups.of([to_arrow(groups.codes), rows[name]], size)
                if finer.size <= room:
                    groups, kept = finer, [*kept, name]
        return self._replace(beside=tuple(kept))


def take(
    subject: Subject,
    parts: Sequence[Part],
    rows: pa.Table,
    marked: Mask | None = None,
    summed: Mapping[str, tuple[Floats, Mask | None]] | None = None,
) -> pa.Table | None:
    """The cells of some parts, each with its `marked` rows. None if they are too many to help.

    `summed` has what `Aggregate.numbers` gives for some terms.
    """
    sizes = [part.rows for part in parts]
    try:
        keys = [term.values(rows.column, sum(sizes)) for term in subject.terms]
        groups = Groups.of([to_arrow(np.repeat(segments.ids(parts), sizes)), *keys], sum(sizes))
    except Damaged:
        raise
    except TidemineError:  # an expression that fails in some row
        return None
    if groups.size > max(10_000, sum(sizes) // 8):
        return None
    names = ["part", *(segments.key(term.text) for term in subject.terms)]
    figures = {"marked": groups.sums(marked).astype(np.int64), "rows": groups.sums()}
    for text, (numbers, present) in (summed or {}).items():
        with np.errstate(invalid="ignore", over="ignore"):
            figures |= {f"sum:{text}": groups.sums(numbers), f"count:{text}": groups.sums(present)}
    columns = [*groups.keys, *map(to_arrow, figures.values())]
    return pa.Table.from_arrays(columns, [*names, *figures])


class Census:
    def __init__(self, subject: Subject, cells: pa.Table | None, version: Version) -> None:
        self.subject, self._cells, self._version = subject, cells, version
        empty = np.zeros(0, np.int64)
        self._parts = empty if cells is None else segments.positions(cells, version.parts)
        self._marked = empty if cells is None else to_numpy(cells["marked"], np.int64)
        self._unlisted = np.bincount(self._parts, minlength=len(version.parts)) == 0
        self._ranges: dict[str, Ranges] = {}
        self._groups: Groups | None = None

    def marked(self, selection: Selection) -> int:
        """At least the marked rows that pass."""
        unlisted = self._chosen(self._unlisted, selection)
        return int(self._marked[self._possible(selection)].sum()) + sum(p.rows for p in unlisted)

    def parts_beyond(self, selection: Selection, known: list[pa.Array]) -> list[Part]:
        """The parts in which a row may pass whose group is not among those `known`."""
        wanted = self._unlisted.copy()
        if self._cells is not None:
            if self._groups is None:
                keys = [
                    self._column(term.text, key.type)
                    for term, key in zip(self.subject.by, known, strict=True)
                ]
                self._groups = Groups.of(keys, len(self._parts))
            is_other = ~among(self._groups.keys, known)
            if is_other.any():
                wanted[self._parts[is_other[self._groups.codes] & self._possible(selection)]] = True
        return self._chosen(wanted, selection)

    def _chosen(self, wanted: Mask, selection: Selection) -> list[Part]:
        parts = [self._version.parts[at] for at in np.flatnonzero(wanted).tolist()]
        return list(filter(set(selection.parts).__contains__, parts)) if parts else []

    def unsettled(self, selection: Selection, parts: list[Part], question: Question) -> list[Part]:
        """Those of some parts for which `totals` has no answer."""
        names = set(_figures(question))
        if self._cells is None or not names <= set(self._cells.column_names):
            return parts
        if not set(question.by) <= set(self.subject.terms):
            return parts
        surely, possibly = self._judged(selection)
        is_open = possibly & ~surely
        for name in names:
            is_open |= possibly & truth(self._cells[name].is_null())
        wanted = self._unlisted.copy()
        wanted[self._parts[is_open]] = True
        return list(filter(set(self._chosen(wanted, selection)).__contains__, parts))

    def totals(
        self,
        selection: Selection,
        parts: list[Part],
        question: Question,
        kinds: Sequence[pa.DataType],
    ) -> Totals:
        """What the rows of some parts that pass add up to, with keys of these `kinds`."""
        assert self._cells is not None
        is_wanted = np.array(list(map(set(parts).__contains__, self._version.parts)))
        at = np.flatnonzero(self._judged(selection).surely & is_wanted[self._parts])
        pairs = zip(question.by, kinds, strict=True)
        keys = [self._column(term.text, kind).take(to_arrow(at)) for term, kind in pairs]
        sums = [filled(self._cells[name], 0, np.float64)[at] for name in _figures(question)]
        return Totals(keys, np.array(sums))

    def _possible(self, selection: Selection) -> Mask:
        return self._judged(selection).possibly

    def _judged(self, selection: Selection) -> Verdict:
        if selection.filter is None or self._cells is None:
            return Verdict(every := np.ones(len(self._parts), bool), every)

        def ranges(name: str) -> Ranges:
            if name not in self._ranges:
                self._ranges[name] = self._ranges_of(name, selection)
            return self._ranges[name]

        return selection.filter.judge(ranges, len(self._parts))

    def _ranges_of(self, name: str, selection: Selection) -> Ranges:
        kind = self._version.fields[name].type
        if Term(name, (name,)) not in self.subject.terms or not values.is_ordered(kind):
            return _taken(selection.ranges(name), self._parts)
        ticks, every = values.to_ticks(self._column(name, kind)), np.ones(len(self._parts), bool)
        return Ranges(ticks, ticks, truth(ticks.is_valid()), ~every, every)

    def _column(self, name: str, kind: pa.DataType) -> pa.Array:
        assert self._cells is not None
        if segments.key(name) not in self._cells.column_names:
            return pa.nulls(len(self._cells), kind)
        return joined(self._cells[segments.key(name)]).cast(kind)


def _figures(question: Question) -> list[str]:
    """The column of the cells for each row of `Totals.sums`."""
    counts = [f"count:{each.term.text}" if each.term else "rows" for each in question.aggregates]
    sums = [
        count if each.function == "count" else count.replace("count", "sum", 1)
        for each, count in zip(question.aggregates, counts, strict=True)
    ]
    return [*sums, *counts, "rows"]


def among(keys: list[pa.Array], known: list[pa.Array]) -> Mask:
    """Which of some groups are among others."""
    both = [pa.chunked_array(pair) for pair in zip(known, keys, strict=True)]
    codes, size = Groups.of(both, len(both[0])).codes, len(known[0])
    return np.isin(codes[size:], codes[:size])


def _taken(ranges: Ranges, at: Int64s) -> Ranges:
    low, high = (end.take(to_arrow(at)) for end in (ranges.low, ranges.high))
    return Ranges(low, high, ranges.complete[at], ranges.unknown[at], ranges.constant[at])
