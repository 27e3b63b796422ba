"""COUNT, SUM and AVG by groups: reading the question, and adding rows up exactly."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import Column, filled, is_number, joined, pick, truth
from tidemine.data.expressions import Fetch, Term
from tidemine.data.readers.table import find_column
from tidemine.runtime.arrays import Array, Floats, Int64s, Mask, to_arrow, to_numpy
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable

_CALL = re.compile(r'(\w+)\s*\((.*)\)(?:\s+AS\s+(\w+|"[^"]+"))?', re.IGNORECASE | re.DOTALL)
_MARK = re.compile(r"""'[^']*'|"[^"]*"|[()\[\]{},]""")
_FUNCTIONS = {"count": "count", "sum": "sum", "avg": "avg", "mean": "avg"}


class Aggregate(NamedTuple):
    name: str
    """What the answer calls it."""
    function: str
    term: Term | None
    """None for ``count(*)``."""

    @classmethod
    def parse(cls, text: str, columns: Sequence[str]) -> Self:
        call = _CALL.fullmatch("count(*)" if text.lower() == "count" else text)
        function = call and _FUNCTIONS.get(call[1].lower())
        inner = call[2].strip() if call else ""
        if not call or not function or any(depth < 0 for _, depth in _marks(inner)):
            raise TidemineError(
                f"Cannot estimate {text!r:.200}. Ask for one count, sum or avg of a column or an "
                'expression, such as "count(*)" or "sum(price * quantity)", or a list of them.'
            )
        if re.match(r"distinct\b", inner, re.IGNORECASE) and not find_column(inner, columns):
            raise TidemineError(
                f"Cannot estimate {text!r:.200}: a sample does not tell how many values are "
                "distinct. Use the summary tm.streams.Distinct."
            )
        name = call[3].strip('"') if call[3] else f"{call[1].lower()}({inner or '*'})"
        if inner not in ("", "*"):
            return cls(name, function, Term.parse(inner, columns))
        if function != "count":
            raise TidemineError(f'{text!r:.200} needs a column, as in "{function}(price)".')
        return cls(name, function, None)

    def numbers(self, fetch: Fetch, rows: int) -> tuple[Floats, Mask | None]:
        """What each row adds, and which rows have a value; None if all do."""
        if self.term is None:
            return np.ones(rows), None
        values = self.term.values(fetch, rows)
        present = truth(values.is_valid()) if values.null_count else None
        if self.function == "count":
            return np.ones(rows) if present is None else present.astype(np.float64), present
        if not is_number(values.type) and values.type not in (pa.bool_(), pa.null()):
            raise TidemineError(
                f"{printable(self.name):.200} needs numbers, and these are {values.type}. To pass "
                "over cells that are not numbers, write TRY_CAST(column AS DOUBLE)."
            )
        return filled(values.cast(pa.float64(), safe=False), 0.0, np.float64), present


@dataclass(frozen=True)
class Question:
    aggregates: tuple[Aggregate, ...]
    by: tuple[Term, ...]

    @classmethod
    def parse(cls, aggregates: object, by: object, columns: Sequence[str]) -> Self:
        asked = [Aggregate.parse(text, columns) for text in _listed("aggregates", aggregates, ())]
        if not asked:
            raise TidemineError('Say what to estimate, such as "count(*)" or "sum(price)".')
        keys = [Term.parse(text, columns) for text in _listed("by", by, columns)]
        return cls(tuple(dict.fromkeys(asked)), tuple(dict.fromkeys(keys)))

    @property
    def columns(self) -> list[str]:
        terms = (*self.by, *(each.term for each in self.aggregates if each.term))
        return list(dict.fromkeys(name for term in terms for name in term.columns))


def _marks(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each bracket, comma and quotation, with the depth after it."""
    depth = 0
    for mark in _MARK.finditer(text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        yield mark, depth


def _listed(option: str, given: object, names: Sequence[str]) -> Iterator[str]:
    """A list of texts, in each of which commas may part several that are not `names`."""
    for text in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if not isinstance(text, str) or not text.strip():
            raise TidemineError(f"`{option}` takes text, or a list of texts; got {text!r:.60}.")
        cuts = [mark.start() for mark, depth in _marks(text) if mark[0] == "," and not depth]
        ends = [-1, *(() if find_column(text, names) else cuts), len(text)]
        pieces = (text[ends[at] + 1 : ends[at + 1]].strip() for at in range(len(ends) - 1))
        yield from filter(None, pieces)


class Groups(NamedTuple):
    """Rows with equal keys. Null is a key like any other; without keys there is one group."""

    codes: Array
    """The group of each row."""
    keys: list[pa.Array]
    size: int

    @classmethod
    def of(cls, keys: Sequence[Column], rows: int) -> Self:
        if not keys:
            return cls(np.zeros(rows, np.intp), [], 1)
        codes, found = _encoded(keys[0])
        labels = [found]
        for key in keys[1:]:
            own, found = _encoded(key)
            codes, pairs = _encoded(to_arrow(codes * len(found) + own))
            earlier, latest = np.divmod(to_numpy(pairs, np.int64), max(1, len(found)))
            labels = [each.take(to_arrow(earlier)) for each in labels]
            labels.append(found.take(to_arrow(latest)))
        return cls(codes, labels, len(labels[0]))

    def at(self, rows: Array | slice) -> Self:
        """The same groups, with only some of the rows."""
        return self._replace(codes=self.codes[rows])

    def sums(self, values: Array | None = None) -> Floats:
        """The total of each group, or its number of rows."""
        if not self.keys:
            return np.array([len(self.codes) if values is None else values.sum()], np.float64)
        return np.bincount(self.codes, values, self.size).astype(np.float64)


def _encoded(key: Column) -> tuple[Int64s, pa.Array]:
    key = joined(key)
    if key.type == pa.null():
        return np.zeros(len(key), np.int64), key[:1]
    if pa.types.is_dictionary(key.type):
        labels, codes = key.dictionary, filled(key.indices, len(key.dictionary), np.int64)
        is_used = np.bincount(codes, minlength=len(labels) + 1) > 0
        found = pick(labels, np.append(np.arange(len(labels)), -1)[is_used])
        return codes if is_used[:-1].all() else (np.cumsum(is_used) - 1)[codes], found
    if pa.types.is_nested(key.type):
        raise TidemineError(f"`by` needs single values, and these are {key.type}.")
    if pa.types.is_floating(key.type):  # -0.0 would be a group of its own
        key = pc.add(key, to_arrow(np.zeros(1)).cast(key.type)[0])
    coded = key.dictionary_encode("encode")
    return to_numpy(coded.indices, np.int64), coded.dictionary


def stacked(pieces: Iterable[Sequence[pa.Array]]) -> list[pa.Array]:
    """Several lists of the same columns, end to end."""
    return [joined(pa.chunked_array(chunks)) for chunks in zip(*pieces, strict=True)]


class Answer(NamedTuple):
    """Each array has a row for each group and a column for each aggregate. NaN is null."""

    keys: list[pa.Array]
    estimate: Floats
    low: Floats
    high: Floats
    sampled: Int64s
    """The sampled rows behind an estimate, and 0 where it is exact."""

    def take(self, groups: Int64s) -> "Answer":
        keys = [key.take(to_arrow(groups)) for key in self.keys]
        arrays: list[Array] = [array[groups] for array in self[1:]]
        return Answer(keys, *arrays)

    def then(self, other: "Answer") -> "Answer":
        arrays = (np.concatenate(pair) for pair in zip(self[1:], other[1:], strict=True))
        return Answer(stacked([self.keys, other.keys]), *arrays)


class Totals(NamedTuple):
    """What some rows add up to, in each group."""

    keys: list[pa.Array]
    sums: Floats
    """A row for each aggregate's sum, one for the values in each, and one for the rows."""

    @classmethod
    def of(cls, question: Question, fetch: Fetch, rows: int, is_coded: bool = False) -> Self:
        """With `is_coded`, text comes as dictionaries of distinct labels, none of them null."""
        keys = [
            fetch(term.text)
            if is_coded and term.is_column and pa.types.is_dictionary(fetch(term.text).type)
            else term.values(fetch, rows)
            for term in question.by
        ]
        groups = Groups.of(keys, rows)
        sizes, sums, counts = groups.sums(), [], []
        for aggregate in question.aggregates:
            values, present = aggregate.numbers(fetch, rows) if aggregate.term else (None, None)
            with np.errstate(invalid="ignore", over="ignore"):
                sums.append(sizes if values is None else groups.sums(values))
            lacking = 0 if present is None else groups.at(np.flatnonzero(~present)).sums()
            counts.append(sizes - lacking)
        return cls(groups.keys, np.array([*sums, *counts, sizes]))

    @classmethod
    def merged(cls, pieces: Sequence["Totals"]) -> Self:
        sums = np.concatenate([piece.sums for piece in pieces], axis=1)
        groups = Groups.of(stacked(piece.keys for piece in pieces), sums.shape[1])
        with np.errstate(invalid="ignore", over="ignore"):
            return cls(groups.keys, np.array([groups.sums(row) for row in sums]))

    @property
    def rows(self) -> int:
        return int(self.sums[-1].sum())

    def answer(self, question: Question) -> Answer:
        """As in SQL, a sum or an average of no values is null."""
        sums, counts = (each.T for each in np.split(self.sums[:-1], 2))
        functions = np.array([each.function for each in question.aggregates])
        values = np.where(functions == "avg", sums / np.maximum(counts, 1), sums)
        values[(counts == 0) & (functions != "count")] = np.nan
        return Answer(self.keys, values, values, values, np.zeros(values.shape, np.int64))


def add_up(question: Question, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Totals:
    """The totals of a stream, in memory that grows only with the groups."""
    pieces = [Totals.of(question, lambda name: pa.nulls(0, schema.field(name).type), 0)]
    for batch in batches:
        pieces.append(Totals.of(question, batch.column, len(batch)))
        if sum(piece.sums.size for piece in pieces[1:]) > max(1 << 20, pieces[0].sums.size):
            pieces = [Totals.merged(pieces)]
    return Totals.merged(pieces)
