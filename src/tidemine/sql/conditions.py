"""A `where` condition in the database's own SQL, meaning what it would mean in memory.

The user's text is never sent. It is checked as for any source, parsed, and written out again from
the parts listed here; any other part is refused, unless the database is DuckDB itself.
"""

import datetime
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import sqlglot
from sqlglot import exp

from tidemine.data import conditions
from tidemine.data.columns import Column, is_text
from tidemine.data.expressions import Term
from tidemine.data.readers.table import find_column
from tidemine.patterns.tallies import needs_dates
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable
from tidemine.sql.dialects import literal, name

if TYPE_CHECKING:
    from tidemine.sql.relation import Relation

_EQUALITIES = {exp.EQ: "=", exp.NEQ: "<>", exp.NullSafeEQ: "IS NOT DISTINCT FROM"}
_EQUALITIES |= {exp.NullSafeNEQ: "IS DISTINCT FROM"}
_COMPARISONS = _EQUALITIES | {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
_PARTS = {exp.Year: "year", exp.Month: "month", exp.Day: "day", exp.Hour: "hour"}
_PARTS |= {exp.Minute: "minute", exp.DayOfWeek: "dow"}
_NUMBERS = ("whole", "decimal", "float", "single")
_DATE = re.compile(r"\s*(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](.+))?")
_ANY_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([T ]|$)")
_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


class _Term(NamedTuple):
    sql: str
    kind: str
    """One of _NUMBERS, or text, folded (text in one case), time, truth, null or other."""
    constant: str | None = None


class Untranslatable(Exception):
    """Why the database cannot be trusted with an expression."""


def translate(condition: str, relation: "Relation") -> str:
    translator = Expressions(conditions.mentioned(condition, relation.columns), relation)
    translator.evaluate(condition)
    try:
        return translator.parsed(condition).sql
    except Untranslatable as error:
        cause = str(error)
    raise TidemineError(
        printable(
            f'Cannot have {relation.dialect.name} run the condition "{condition[:200]}". {cause} '
            "Reword it, put it in a view, or call load() and narrow that."
        )
    )


def day_number(relation: "Relation") -> str:
    """The day of the `time` column as a number such as 20170401."""
    assert relation.roles.time is not None
    dialect, column = relation.dialect, relation.roles.time
    try:
        time = Expressions([column], relation)._column(column)
    except Untranslatable as error:
        raise TidemineError(
            f"Cannot have {dialect.name} find the days of {column!r}. {error} Name a view that "
            "converts it."
        ) from None
    if time.kind != "time":
        raise needs_dates()
    year, month, day = (
        dialect.part.format(time.sql, part=dialect.parts.get(part, part))
        for part in ("year", "month", "day")
    )
    return f"({year} * 10000 + {month} * 100 + {day})"


class Expressions:
    """Translates those that read only some `columns`."""

    def __init__(self, columns: Sequence[str], relation: "Relation") -> None:
        self.relation, self.dialect = relation, relation.dialect
        self.types = {column: self._type(column) for column in columns}

    def _type(self, column: str) -> pa.DataType:
        kind = self.relation.type_of(column)
        if column == self.relation.roles.time and is_text(kind):
            return pa.timestamp("us")
        return pa.float64() if pa.types.is_decimal256(kind) else kind

    def evaluate(self, condition: str) -> bool:
        """Run a condition in memory on a row of nulls, which refuses what any source would."""
        columns = self.relation.columns
        return bool(conditions.mask(condition, columns, lambda c: pa.nulls(1, self.types[c]), 1)[0])

    def in_memory(self, term: Term) -> Column:
        """Its value in a row of nulls."""
        return term.values(lambda column: pa.nulls(1, self.types[column]), 1)

    def of(self, term: Term) -> _Term:
        return self._column(term.text) if term.is_column else self.parsed(term.text)

    def parsed(self, text: str) -> _Term:
        try:
            return self.term(sqlglot.parse_one(text, read="duckdb"))
        except (sqlglot.errors.SqlglotError, RecursionError):
            raise Untranslatable("It is too intricate.") from None

    def term(self, node: Any) -> _Term:
        found = self._value(node) or self._test(node) or self._function(node)
        if found is None and not self.dialect.native:
            raise Untranslatable(f"{node.sql('duckdb')[:100]} might not mean the same there.")
        return found or self._native(node)

    def _value(self, node: Any) -> _Term | None:
        match node:
            case exp.Paren():
                return self.term(node.this)
            case exp.Column() if not node.table:
                return self._column(find_column(node.name, self.relation.columns) or node.name)
            case exp.Null():
                return _Term("NULL", "null")
            case exp.Boolean():
                return _Term("TRUE" if node.this else "FALSE", "truth")
            case exp.Literal() if node.is_string:
                return _Term(literal(node.this), "text", node.this)
            case exp.Literal() if re.fullmatch(r"\d*\.?\d*([eE][-+]?\d+)?", node.this):
                return _Term(node.this, "whole" if node.this.isdigit() else "decimal", node.this)
            case exp.Neg() if (inner := self.term(node.this)).kind in _NUMBERS:
                return _Term(
                    f"(- {inner.sql})", inner.kind, inner.constant and f"-{inner.constant}"
                )
        return None

    def _column(self, column: str) -> _Term:
        relation, kind = self.relation, self.types[column]
        if is_text(kind):
            is_id = column in (*relation.roles.basket, relation.roles.item, relation.roles.customer)
            return _Term(relation.label(column) if is_id else relation.text(column), "text")
        if column in relation.joined:
            self._need_sortable_dates(text := relation.text(column), " __:__")
            self._need_none(f"{text} LIKE '%M' OR {text} LIKE '%m'", "a time like 14:30")
            return _Term(self.dialect.timestamp.format(text), "time")
        if is_text(relation.type_of(column)):
            self._need_sortable_dates(relation.text(column))
            return _Term(self.dialect.timestamp.format(f"nullif({name(column)}, '')"), "time")
        kinds = {
            "whole": pa.types.is_integer(kind),
            "decimal": pa.types.is_decimal(kind),
            "single": kind == pa.float32(),
            "float": pa.types.is_floating(kind),
            "time": pa.types.is_date(kind) or pa.types.is_timestamp(kind),
            "truth": pa.types.is_boolean(kind),
        }
        value = (
            relation.label(column) if pa.types.is_floating(kind) else name(column)
        )  # NaN is null
        return _Term(value, next((k for k, fits in kinds.items() if fits), "other"))

    def _need_sortable_dates(self, text: str, clock: str = "") -> None:
        wanted = "a date like 2017-04-01" + " and a time like 09:30" * bool(clock)
        self._need_none(f"{text} <> '' AND {text} NOT LIKE '____-__-__{clock}%'", wanted)

    def _need_none(self, condition: str, wanted: str) -> None:
        rows = f"FROM {self.relation.table.sql} WHERE {condition}"
        if self.relation.session.run(f"SELECT 1 {rows} LIMIT 1"):
            raise Untranslatable(f"A column holds text that is not {wanted}.")

    def _test(self, node: Any) -> _Term | None:
        match node:
            case exp.And() | exp.Or():
                parts = (self.term(part).sql for part in node.flatten())
                sql = f" {node.key.upper()} ".join(parts)
            case exp.Not():
                sql = f"NOT {self.term(node.this).sql}"
            case exp.Is() if isinstance(node.expression, exp.Null | exp.Boolean):
                sql = f"{self.term(node.this).sql} IS {self.term(node.expression).sql}"
            case exp.In() if node.expressions:
                subject, *values = self._alike([node.this, *node.expressions], ordered=False)
                sql = f"{subject} IN ({', '.join(values)})"
            case exp.Between() if not node.args.get("symmetric"):
                sides = [node.this, node.args["low"], node.args["high"]]
                sql = "{} BETWEEN {} AND {}".format(*self._alike(sides, ordered=True))
            case _ if type(node) in _COMPARISONS:
                sides = self._alike([node.this, node.expression], type(node) not in _EQUALITIES)
                sql = f" {_COMPARISONS[type(node)]} ".join(sides)
            case exp.Like() | exp.ILike() | exp.StartsWith() | exp.Contains():
                if (found := self._search(node)) is None:
                    return None
                sql = found
            case _:
                return None
        return _Term(f"(NOT ({sql}))" if node.args.get("negate") else f"({sql})", "truth")

    def _search(self, node: Any) -> str | None:
        subject, sought = self.term(node.this), self.term(node.expression)
        text, pattern = subject.sql, sought.constant
        if self.dialect.native or subject.kind not in ("text", "folded") or sought.kind != "text":
            return None
        folded = subject.kind == "folded" or isinstance(node, exp.ILike)
        if pattern is None or (folded and not pattern.isascii()):
            return None
        if isinstance(node, exp.StartsWith | exp.Contains):
            place = self.dialect.position.format(text, sought.sql)
            return f"{place} {'= 1' if isinstance(node, exp.StartsWith) else '> 0'}"
        if isinstance(node, exp.ILike):
            text, pattern = f"lower({text})", pattern.lower()
        pattern = pattern.translate(_GLOB) if self.dialect.globs else pattern
        return self.dialect.like.format(text, literal(pattern))

    def _alike(self, nodes: Sequence[Any], ordered: bool) -> list[str]:
        """The operands of a comparison, with constants converted as they would be in memory."""
        terms = [self.term(node) for node in nodes]
        subject = next((term for term in terms if term.constant is None), terms[0])
        if subject.kind == "text" and any(term.kind == "time" for term in terms):
            subject = next(term for term in terms if term.kind == "time")
        return [self._as(term, subject, ordered) for term in terms]

    def _as(self, term: _Term, subject: _Term, ordered: bool) -> str:
        constant, kinds = term.constant, (subject.kind, term.kind)
        if term is subject or term.kind == "null" or subject.kind == "null":
            return term.sql
        if constant is not None:
            if kinds == ("time", "text"):
                return self._moment(constant)
            if kinds == ("text", "whole") and not ordered:
                return literal(str(int(constant)))  # labels meet by their text
            if kinds == ("text", "text") and ordered and _ANY_DATE.match(constant):
                self._need_sortable_dates(subject.sql)
                if not re.match(r"\d{4}-\d\d-\d\d", constant):
                    raise Untranslatable("Write dates in full, as in '2017-04-01'.")
            if kinds == ("folded", "text") and constant.isascii() and not ordered:
                return term.sql
            if kinds == ("whole", "text") and re.fullmatch(r"-?\d+", constant):
                return f"({constant})"
            if subject.kind == "single" and term.kind in _NUMBERS:
                return f"CAST({term.sql} AS REAL)"
        if all(kind in _NUMBERS for kind in kinds) or term.kind == subject.kind != "folded":
            return term.sql
        if self.dialect.native and not (subject.kind == "text" and term.kind in _NUMBERS):
            return term.sql
        kinds_named = (kind if kind not in _NUMBERS else "a number" for kind in kinds)
        raise Untranslatable("It compares {} with {}.".format(*kinds_named))

    def _moment(self, text: str) -> str:
        if self.dialect.native:
            return literal(text)
        try:
            if (parts := _DATE.fullmatch(text.strip())) is None:
                raise ValueError
            day = datetime.date(*map(int, parts.groups()[:3]))
            moment = datetime.datetime.fromisoformat(f"{day}T{parts[4] or '00:00'}")
        except ValueError:
            raise Untranslatable(f"Write {text!r} as in '2017-04-01 09:30:00'.") from None
        if moment.tzinfo is not None:
            moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
        return self.dialect.timestamp.format(literal(moment.isoformat(" ")))

    def _function(self, node: Any) -> _Term | None:
        if self.dialect.native:
            return None
        if type(node) in _ARITHMETIC:
            return self._arithmetic(node)
        is_extract = isinstance(node, exp.Extract)
        part = node.name.lower() if is_extract else _PARTS.get(type(node), "")
        if part in _PARTS.values():
            time = self.term(node.expression if is_extract else node.this)
            sql = self.dialect.part.format(time.sql, part=self.dialect.parts.get(part, part))
            return _Term(sql, "whole") if time.kind == "time" else None
        if not isinstance(node, exp.Cast | exp.Lower | exp.Upper | exp.Length | exp.Abs):
            return None
        inner = self.term(node.this)
        match node, inner.kind:
            case exp.Cast(), "time" | "text" if node.to.is_type(
                "date", "timestampntz", "timestamp"
            ):
                if inner.constant is not None:
                    inner = _Term(self._moment(inner.constant), "time")
                elif inner.kind == "text":
                    self._need_sortable_dates(inner.sql)
                cast = self.dialect.date if node.to.is_type("date") else self.dialect.timestamp
                return _Term(cast.format(inner.sql), "time")
            case exp.Lower() | exp.Upper(), "text":
                return _Term(f"{node.key}({inner.sql})", "folded")
            case exp.Length(), "text":
                return _Term(f"length({inner.sql})", "whole")
            case exp.Abs(), kind if kind in _NUMBERS:
                return _Term(f"abs({inner.sql})", kind)
        return None

    def _arithmetic(self, node: Any) -> _Term | None:
        left, right = self.term(node.this), self.term(node.expression)
        kinds, sign = {left.kind, right.kind}, _ARITHMETIC[type(node)]
        if not kinds <= {"whole", "decimal", "float"} or (sign == "%" and kinds != {"whole"}):
            return None
        if sign in "/%" and not float(right.constant or 0):  # engines differ on dividing by zero
            return None
        if sign == "/":
            return _Term(f"(CAST({left.sql} AS DOUBLE PRECISION) / {right.sql})", "float")
        return _Term(f"({left.sql} {sign} {right.sql})", max(kinds, key=_NUMBERS.index))

    def _native(self, node: Any) -> _Term:
        """Any other expression as it stands, but for its columns, which lose their collations."""
        written, kind = node.sql("duckdb"), "other"
        for each, types in (("text", "= 'VARCHAR'"), ("time", "SIMILAR TO '(DATE|TIMESTAMP).*'")):
            if self.evaluate(f"typeof({written}) {types}"):
                kind = each

        def plain(part: Any) -> Any:
            column = isinstance(part, exp.Column) and not part.table
            found = find_column(part.name, self.relation.columns) if column else None
            return exp.Var(this=self._column(found).sql) if found in self.types else part

        return _Term(f"({node.transform(plain).sql('duckdb', comments=False)})", kind)
