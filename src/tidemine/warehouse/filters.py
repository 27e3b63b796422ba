"""A condition as a tree of tests, which can judge whole parts from their columns' ranges.

Comparisons of a column with plain literals are understood here, and are also run here, since that
takes a tenth of DuckDB's time. DuckDB runs everything else, and defines what a condition means.
"""

import datetime
import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import conditions
from tidemine.data.columns import Column, filled, joined, truth
from tidemine.data.conditions import Node
from tidemine.data.readers.table import find_column
from tidemine.runtime.arrays import Mask, to_arrow, to_numpy
from tidemine.warehouse import shorthand, values
from tidemine.warehouse.parts import Part
from tidemine.warehouse.shorthand import Comparison, Literal

Fetch: TypeAlias = Callable[[str], Column]

_ORDERS = {
    "COMPARE_LESSTHAN": "less",
    "COMPARE_LESSTHANOREQUALTO": "less_equal",
    "COMPARE_GREATERTHANOREQUALTO": "greater_equal",
    "COMPARE_GREATERTHAN": "greater",
}
_MIRRORED = dict(zip(_ORDERS, reversed(_ORDERS), strict=True))
_NEGATED = {"less": "greater_equal", "less_equal": "greater"}
_NEGATED |= {opposite: order for order, opposite in _NEGATED.items()}
_MEMBERSHIPS = {
    "COMPARE_EQUAL": True,
    "COMPARE_IN": True,
    "COMPARE_NOTEQUAL": False,
    "COMPARE_NOT_IN": False,
}
_TICKS = pa.int64()
_DATE, _CLOCK = r"\d{4}-\d\d-\d\d", r"([ T]\d\d:\d\d:\d\d)?"
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Ranges(NamedTuple):
    """One column of several parts."""

    low: pa.Array
    high: pa.Array
    complete: Mask
    """No value is null."""
    unknown: Mask
    """There are values, and nothing is known of them."""
    constant: Mask

    @classmethod
    def of(cls, parts: Sequence[Part], field: pa.Field) -> "Ranges":
        ranges = [part.range_of(field.name) for part in parts]
        low, high = (values.ticks_of([each[end] for each in ranges], field.type) for end in (0, 1))
        constant = np.array([part.is_constant(field.name) for part in parts], bool)
        complete = np.array([not each.nulls for each in ranges], bool)
        return cls(low, high, complete, ~constant & truth(low.is_null()), constant)


class Verdict(NamedTuple):
    """The parts in which every row passes, and those in which any may."""

    surely: Mask
    possibly: Mask


class _Test(ABC):
    is_plain = True
    """Whether `passes` works."""

    @abstractmethod
    def judge(self, ranges: Callable[[str], Ranges], parts: int) -> Verdict: ...

    def passes(self, fetch: Fetch) -> Mask:
        raise NotImplementedError


@dataclass
class _Order(_Test):
    column: str
    order: str
    value: pa.Scalar

    def _holds(self, ticks: Column) -> Mask:
        if ticks.type == _TICKS and not ticks.null_count:  # this spares packing the bits
            return getattr(np, self.order)(to_numpy(ticks, np.int64), self.value.as_py())
        return truth(pc.call_function(self.order, [ticks, self.value]))

    def passes(self, fetch: Fetch) -> Mask:
        return _by_label(self._holds, fetch(self.column))

    def judge(self, ranges: Callable[[str], Ranges], parts: int) -> Verdict:
        known = ranges(self.column)
        low, high = self._holds(known.low), self._holds(known.high)
        return Verdict(low & high & known.complete, low | high | known.unknown)


@dataclass
class _Membership(_Test):
    column: str
    members: pa.Array
    is_wanted: bool

    def passes(self, fetch: Fetch) -> Mask:
        return _by_label(self._holds, fetch(self.column))

    def _holds(self, ticks: Column) -> Mask:
        if len(self.members) == 1:
            return truth((pc.equal if self.is_wanted else pc.not_equal)(ticks, self.members[0]))
        among = _among(ticks, self.members)
        return among if self.is_wanted else ~among & truth(ticks.is_valid())

    def judge(self, ranges: Callable[[str], Ranges], parts: int) -> Verdict:
        known, ends = ranges(self.column), pc.min_max(self.members)
        single, passing = truth(pc.equal(known.low, known.high)), self._holds(known.low)
        apart = truth(pc.or_(pc.less(known.high, ends[0]), pc.greater(known.low, ends[1])))
        decided = single | apart
        undecided = known.unknown | (~decided & truth(known.low.is_valid()))
        return Verdict(decided & passing & known.complete, passing | undecided)


@dataclass
class _Junction(_Test):
    join: np.ufunc
    tests: list[_Test]

    def __post_init__(self) -> None:
        self.is_plain = all(test.is_plain for test in self.tests)

    def passes(self, fetch: Fetch) -> Mask:
        return functools.reduce(self.join, (test.passes(fetch) for test in self.tests))

    def judge(self, ranges: Callable[[str], Ranges], parts: int) -> Verdict:
        verdicts = zip(*(test.judge(ranges, parts) for test in self.tests), strict=True)
        return Verdict(*(functools.reduce(self.join, masks) for masks in verdicts))


@dataclass
class _Opaque(_Test):
    """Whatever only DuckDB understands. It judges the parts in which its columns are constant."""

    sql: str
    fields: list[pa.Field]
    is_plain = False

    def judge(self, ranges: Callable[[str], Ranges], parts: int) -> Verdict:
        decided, passing = np.ones(parts, bool), np.zeros(parts, bool)
        for field in self.fields:
            decided &= values.is_ordered(field.type) and ranges(field.name).constant
        if rows := int(decided.sum()):
            columns = {
                field.name: values.from_ticks(ranges(field.name).low, field.type).filter(
                    to_arrow(decided)
                )
                for field in self.fields
            }
            passing[decided] = conditions.mask(self.sql, list(columns), columns.__getitem__, rows)
        return Verdict(passing, passing | ~decided)


class Filter:
    """A condition, checked against the types of the columns."""

    def __init__(self, condition: str, fields: Mapping[str, pa.Field]) -> None:
        self.condition, self._fields, self._names = condition, fields, list(fields)
        comparisons = shorthand.parse(condition, fields) or []
        tests = [test for each in comparisons if (test := self._test_of(each, False))]
        self._test: _Test
        if tests and len(tests) == len(comparisons):
            names = list(dict.fromkeys(each.column for each in comparisons))
            self._test = _Junction(np.logical_and, tests)
        else:
            names = conditions.mentioned(condition, self._names)
            self._test = self._compile(conditions.parse(condition), False)
        self.schema = pa.schema([fields[name] for name in names])
        """The columns that it reads."""
        self.is_plain = self._test.is_plain
        """Whether it runs without DuckDB, and so takes ticks too, and fails on no row."""
        if not self.is_plain:  # refuse it now, even if no row will ever reach it
            self.passes(lambda name: pa.nulls(0, fields[name].type), 0)

    def judge(self, ranges: Callable[[str], Ranges], parts: int) -> Verdict:
        return self._test.judge(ranges, parts)

    def passes(self, fetch: Fetch, rows: int) -> Mask:
        """Which of some rows, or baskets, pass."""
        if self._test.is_plain:
            return self._test.passes(functools.cache(lambda name: values.to_ticks(fetch(name))))
        return conditions.mask(self.condition, self._names, fetch, rows)

    def literals(self) -> list[tuple[str, pa.Array, bool]] | None:
        """Each column with the ticks that it is compared to, and whether as a bound.

        None if the condition's text may hold any other value.
        """
        if not self._test.is_plain or re.search(r"--|/\*", self.condition):
            return None
        found, tests = [], [self._test]
        while tests:
            match tests.pop():
                case _Junction(_, inner):
                    tests += inner
                case _Order(column, _, value):
                    found.append((column, pa.repeat(value, 1), True))
                case _Membership(column, members, _):
                    found.append((column, members, False))
        return found

    def _compile(self, node: Node, negated: bool) -> _Test:
        """Negations are pushed down to the comparisons, where a null then simply fails."""
        if node["type"] == "OPERATOR_NOT":
            return self._compile(node["children"][0], not negated)
        if node["class"] == "CONJUNCTION":
            join = (
                np.logical_and if (node["type"] == "CONJUNCTION_AND") != negated else np.logical_or
            )
            tests = [self._compile(child, negated) for child in node["children"]]
            opaque = [test for test in tests if isinstance(test, _Opaque)]
            if len(opaque) < len(tests) or any(test.fields != opaque[0].fields for test in opaque):
                return _Junction(join, tests)
        elif (found := self._comparison(node)) and (test := self._test_of(found, negated)):
            return test
        sql = conditions.sql_of(node)
        fields = [self._fields[name] for name in conditions.columns_of(node, self._names)]
        return _Opaque(f"NOT ({sql})" if negated else sql, fields)

    def _comparison(self, node: Node) -> Comparison | None:
        kind = node["type"]
        if kind != "COMPARE_BETWEEN" and kind not in _ORDERS and kind not in _MEMBERSHIPS:
            return None
        sides = ("left", "right", "input", "lower", "upper")
        operands = node.get("children") or [node[side] for side in sides if side in node]
        if "left" in node and node["left"]["class"] != "COLUMN_REF":
            operands, kind = operands[::-1], _MIRRORED.get(kind, kind)
        if len(path := operands[0].get("column_names", ())) != 1:
            return None
        column = find_column(path[0], self._names) or ""
        return Comparison(column, kind, [_literal(operand) for operand in operands[1:]])

    def _test_of(self, comparison: Comparison, negated: bool) -> _Test | None:
        column, kind, literals = comparison
        stored = self._fields[column].type
        if None in (found := [_ticks(each, stored, kind in _MEMBERSHIPS) for each in literals]):
            return None
        ticks = values.ticks_of(found, stored)
        if kind in _MEMBERSHIPS:
            return _Membership(column, ticks, _MEMBERSHIPS[kind] != negated)
        orders = [_ORDERS[kind]] if kind in _ORDERS else ["greater_equal", "less_equal"]
        tests: list[_Test] = [
            _Order(column, _NEGATED[order] if negated else order, value)
            for order, value in zip(orders, ticks, strict=True)
        ]
        return _Junction(np.logical_or if negated else np.logical_and, tests)


def _by_label(holds: Callable[[Column], Mask], ticks: Column) -> Mask:
    """Coded text is tested once for each label."""
    if ticks.type != values.CODED_TEXT:
        return holds(ticks)
    coded = joined(ticks)
    return np.append(holds(coded.dictionary), False).take(filled(coded.indices, -1, np.int32))


def _among(ticks: Column, members: pa.Array) -> Mask:
    if ticks.type == _TICKS and not ticks.null_count:
        numbers = to_numpy(members, np.int64)
        below, above = int(numbers.min()) - 1, int(numbers.max()) + 1
        if above - below < len(ticks) and abs(below) < 2**62:  # a table beats a hash fivefold
            table = np.zeros(above - below + 1, bool)
            table[numbers - below] = True
            return table.take(to_numpy(ticks, np.int64) - below, mode="clip")
    return truth(pc.is_in(ticks, value_set=members))


def _literal(node: Node) -> Literal:
    cast = node["type_expr"].get("type_name", "?").upper() if "type_expr" in node else None
    literal = (node.get("child", {}) if cast else node).get("literal") or {}
    return Literal(literal.get("kind"), literal.get("text", ""), cast)


def _ticks(literal: Literal, kind: pa.DataType, is_member: bool) -> Any:
    """A literal as the ticks of a column's type, or None unless its meaning is beyond doubt."""
    spelt, text, cast = literal
    if spelt not in ("STRING", "INTEGER") or not values.is_ordered(kind):
        return None
    if kind == pa.string():
        # Against a date, DuckDB must first check that the column does not hold dates as text.
        is_text = spelt == "STRING" and not re.match(conditions.ANY_DATE, text)
        return text if not cast and (is_text or (is_member and spelt == "INTEGER")) else None
    if pa.types.is_integer(kind):
        return int(text) if not cast and re.fullmatch(r"-?[0-9]{1,18}", text) else None
    has_clock = pa.types.is_timestamp(kind) and cast != "DATE"
    if cast not in (None, "DATE", "TIMESTAMP") or getattr(kind, "tz", None) not in (None, "UTC"):
        return None
    if not re.fullmatch(_DATE + _CLOCK * has_clock, text):
        return None
    try:
        since = datetime.datetime.fromisoformat(text) - datetime.datetime(1970, 1, 1)
    except ValueError:
        return None
    if kind == pa.date32():
        return since.days
    ticks = int(since.total_seconds()) * _PER_SECOND[kind.unit]
    return ticks if abs(ticks) < 2**63 else None
