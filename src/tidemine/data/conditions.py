"""One safe boolean SQL expression, evaluated by DuckDB over Arrow columns.

DuckDB is lenient in ways that select the wrong rows in silence: it takes a number for a truth
value, ``'04/01/17'`` for a day in the year 4, and ``'007'`` for 7. So the expression's syntax tree
is checked against the types of the columns before it runs.
"""

import contextlib
import functools
import itertools
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import Column, is_number, is_text, plain, truth
from tidemine.data.readers.table import find_column, no_such_column
from tidemine.runtime.arrays import Mask
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable

Node: TypeAlias = dict[str, Any]

MAX_LENGTH = 1_000_000
"""The most characters in a condition."""

MAX_DEPTH = 500
"""How deep its brackets may nest. Each ``where`` of a chain adds a level."""

MAX_TERMS = 20_000
"""The most times that it may say AND, OR or WHEN. DuckDB's time grows with their square."""

MAX_COPIED = 6
"""How deep ``nullif(x, ...)`` and ``CASE x`` may nest in their x, which DuckDB copies each time."""

_SKIPPED = r"""--[^\n]*|"[^"]*"|'[^']*'"""
_BRACKET = re.compile(_SKIPPED + r"|([(\[{])|([)\]}])")
_KEYWORD = re.compile(_SKIPPED + r"|\b(and|or|when|case|nullif)\b|(,)", re.IGNORECASE)
_REFUSED = {
    "SUBQUERY": "a subquery",
    "WINDOW": "a window function",
    "STAR": "a star",
    "PARAMETER": "a parameter",
    "POSITIONAL_REFERENCE": "a column's position",
}
_CLOCK_AND_SESSION = re.compile(
    r"(get_)?current_\w+|now|today|ago|localtime(stamp)?|transaction_timestamp|txid_current"
    r"|getvariable|pg_\w+"
)
_ISO_DATE = r"^\s*\d{4}[-/]\d\d?[-/]\d\d?([T ]|$)"
_SORTABLE_DATE = r"^\d{4}-\d\d-\d\d"
ANY_DATE = r"^(\d{1,4}[-/]\d\d?[-/]\d{1,4}|\d\d?\.\d\d?\.\d{4})([T ]|$)"
"""The pattern of text that starts with a date, in any order of day, month and year."""
_EQUALITIES = {
    f"COMPARE_{name}"
    for name in ("EQUAL", "NOTEQUAL", "IN", "NOT_IN", "DISTINCT_FROM", "NOT_DISTINCT_FROM")
}


def both(first: str | None, second: str) -> str:
    """The condition that holds where both do."""
    if first is None:
        return second
    return " AND ".join(f"({part}\n)" if "--" in part else f"({part})" for part in (first, second))


def too_deep(text: str, limit: int) -> int | None:
    """The position of the first bracket, outside quotes and comments, that nests past `limit`."""
    depth = 0
    for match in _BRACKET.finditer(text):
        depth += bool(match[1]) - bool(match[2])
        if depth > limit:
            return match.start()
    return None


def mentioned(condition: str, columns: Sequence[str]) -> list[str]:
    """The columns that a condition reads, spelt as in `columns`. It is refused if it is unsafe."""
    with explained(condition):
        return columns_of(parse(condition), columns)


def mask(
    condition: str, columns: Sequence[str], fetch: Callable[[str], Column], rows: int | None = None
) -> Mask:
    """Where the condition is true. `fetch` is called only for the columns that it mentions.

    A condition that mentions none needs the number of `rows`, or else fetches the first column.
    """
    with explained(condition), sandbox(os.getpid()).cursor() as cursor:
        tree = parse(condition)
        data = {name: without_nan(plain(fetch(name))) for name in columns_of(tree, columns)}
        if not data:
            data = {"row": pa.nulls(len(fetch(columns[0])) if rows is None else rows)}
        table = pa.Table.from_arrays(list(data.values()), names=list(data))
        return Evaluation(cursor, table).run(tree)


def without_nan(column: Column) -> Column:
    """NaN as a missing value. DuckDB would put it above every number."""
    if not pa.types.is_floating(column.type):
        return column
    return pc.if_else(pc.is_nan(column), pa.nulls(1, column.type)[0], column)


@contextlib.contextmanager
def explained(condition: str) -> Iterator[None]:
    import duckdb

    if not isinstance(condition, str) or not condition.strip():
        raise TidemineError(f'`where` takes SQL text, such as "store = 7"; got {condition!r:.60}.')
    _check_size(condition)
    try:
        yield
    except (duckdb.Error, RecursionError, UnicodeError, _Refused) as error:
        cause = printable(str(error).strip().split("\n")[0][:300])
        if re.search("convert string .* to DOUBLE", cause):
            cause += ". To pass over cells that are not numbers, write TRY_CAST(column AS DOUBLE)."
        if isinstance(error, RecursionError) or re.search("(expression|nesting) depth", cause):
            cause = "Its functions and operators nest too deep; write it with fewer."
        shown = printable(condition if len(condition) <= 200 else condition[:200] + "...")
        raise TidemineError(f'Cannot use the condition "{shown}". {cause}') from None


def _check_size(condition: str) -> None:
    """Refuse what would keep DuckDB busy for minutes before it read a row."""
    if len(condition) > MAX_LENGTH:
        raise TidemineError(f"A condition may have at most {MAX_LENGTH:,} characters.")
    if too_deep(condition, MAX_DEPTH) is not None:
        raise TidemineError(f"The brackets of a condition may nest at most {MAX_DEPTH} deep.")
    words = [
        (word or comma).lower() for word, comma in _KEYWORD.findall(condition) if word or comma
    ]
    if sum(word in ("and", "or", "when") for word in words) > MAX_TERMS:
        raise TidemineError(
            f"A condition may say AND, OR and WHEN at most {MAX_TERMS:,} times. List values with "
            "IN, as in store IN (3, 7)."
        )
    runs = itertools.groupby(words, lambda word: word in ("case", "nullif"))
    if any(copies and len(list(run)) > MAX_COPIED for copies, run in runs):
        raise TidemineError(
            f"In a condition, nullif and CASE may nest at most {MAX_COPIED} deep in their first "
            "value. Test for several values at once, with CASE WHEN x IN (...)."
        )


class _Refused(Exception):
    """The reason why a condition is not run."""


@functools.cache
def sandbox(process: int) -> Any:
    """One connection for each process: opening it takes longer than most conditions do."""
    return connect(enable_external_access=False)


def connect(**settings: Any) -> Any:
    """A new connection in UTC, which fetches no extension and sees no Python variable."""
    import duckdb

    off = "autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements"
    connection = duckdb.connect(config=dict.fromkeys(off, False) | settings)
    with contextlib.suppress(duckdb.Error):  # a build without time zones is in UTC already
        connection.execute("SET GLOBAL TimeZone = 'UTC'")
    return connection


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_text(text: str) -> str:
    # Passing a parameter instead would import pandas.
    return "'" + text.replace("'", "''") + "'"


def _ask(query: str) -> list[tuple[Any, ...]]:
    with sandbox(os.getpid()).cursor() as cursor:
        return cursor.execute(query).fetchall()


@functools.lru_cache(maxsize=64)
def _serialized(expression: str) -> str:
    import duckdb

    duckdb.SQLExpression(expression)  # refuses lists, clauses and further statements
    return _ask(f"SELECT json_serialize_sql({sql_text(f'SELECT {expression}')})")[0][0]


def _statement(expression: str) -> Node:
    parsed = json.loads(_serialized(expression))
    if parsed["error"]:
        raise _Refused(parsed["error_message"])
    return parsed


def parse(expression: str) -> Node:
    """The syntax tree of an expression that `mentioned` has accepted."""
    select = _statement(expression)["statements"][0]["node"]
    if alias := select["select_list"][0]["alias"]:
        raise _Refused(f"It has a stray word, {alias!r}.")
    return select["select_list"][0]


def sql_of(node: Node) -> str:
    """A syntax tree as SQL text."""
    statement = _statement("1")
    statement["statements"][0]["node"]["select_list"] = [node]
    text = _ask(f"SELECT json_deserialize_sql({sql_text(json.dumps(statement))})")[0][0]
    return text.removeprefix("SELECT ")


def walk(tree: Node) -> Iterator[tuple[Node, frozenset[str]]]:
    """Every expression, with the variables that lambdas around it have bound."""
    stack: list[tuple[Any, frozenset[str]]] = [(tree, frozenset())]
    while stack:
        node, bound = stack.pop()
        if isinstance(node, dict) and "class" in node:
            yield node, bound
            if node["class"] == "LAMBDA":
                variables = (n for n, _ in walk(node["lhs"]) if n["class"] == "COLUMN_REF")
                bound |= {variable["column_names"][0].lower() for variable in variables}
        children = node.values() if isinstance(node, dict) else node
        stack += [(child, bound) for child in children if isinstance(child, dict | list)][::-1]


def columns_of(tree: Node, columns: Sequence[str]) -> list[str]:
    """The columns that a syntax tree reads, spelt as in `columns`."""
    found: dict[str, None] = {}
    for node, bound in walk(tree):
        if node["class"] in _REFUSED:
            raise _Refused(f"It may use the row's own values only, not {_REFUSED[node['class']]}.")
        path = node.get("column_names", [])
        if node["class"] == "FUNCTION":
            _check_function(node)
            path = node["qualified_name"]["path"][:-1]  # the column of ``name.lower()``
            path = [] if path == ["main"] else path
        if path and path[0].lower() not in bound:
            if (column := find_column(path[0], columns)) is not None:
                found[column] = None
            elif _CLOCK_AND_SESSION.fullmatch(path[0].lower()):
                raise _Refused(f"{path[0]} changes from run to run; write the value out.")
            else:
                error = no_such_column(path[0], columns)
                raise TidemineError(f"{error} In a condition, text goes in 'single quotes'.")
    return list(found)


def _check_function(node: Node) -> None:
    name = node["function_name"].lower()
    if _CLOCK_AND_SESSION.fullmatch(name) or (name == "age" and len(node["arguments"]) == 1):
        raise _Refused(f"{name}() changes from run to run; write the value out.")
    if not node["is_operator"] and name in _unsafe_functions():
        raise _Refused(f"{name}() is volatile, or needs more than the row's own values.")


@functools.cache
def _unsafe_functions() -> frozenset[str]:
    """Those that are volatile or not scalar, and the macros that call one."""
    catalog = _ask(
        "SELECT DISTINCT function_name, function_type, stability = 'VOLATILE', macro_definition "
        "FROM duckdb_functions()"
    )
    scalar = {name for name, kind, _, _ in catalog if kind in ("scalar", "macro")}
    unsafe = {name for name, _, volatile, _ in catalog if volatile or name not in scalar}
    unsafe |= {"unnest", "unlist", "select"}
    for name, kind, _, definition in catalog:
        if kind == "macro" and unsafe & set(re.findall(r"\w+(?=\()|select", definition.lower())):
            unsafe.add(name)
    return frozenset(unsafe)


class _Stream:
    """A table that DuckDB reads through the C interface, and so without importing pandas."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__()


class Evaluation:
    """One run of a condition over the columns that it mentions."""

    def __init__(self, cursor: Any, table: pa.Table) -> None:
        import duckdb

        self._table, self._expression = table, duckdb.SQLExpression
        zones = {getattr(field.type, "tz", None) or "" for field in table.schema} - {""}
        if len(zones) == 1 and "/" in (zone := zones.pop()):
            cursor.execute(f"SET SESSION TimeZone = {sql_text(zone)}")
        self._rows = cursor.from_arrow(_Stream(table))

    def run(self, tree: Node) -> Mask:
        for node, bound in reversed(list(walk(tree))):
            if not bound:
                self._check(node)
        self._need_truth(tree)
        result = self._select(tree).to_arrow_table().column(0)
        return truth(result.cast(pa.bool_())) if len(result) else np.zeros(0, np.bool_)

    def _select(self, node: Node) -> Any:
        return self._rows.select(self._expression(sql_of(node)))

    def _column(self, node: Node) -> Column | None:
        if node["class"] != "COLUMN_REF" or len(node["column_names"]) > 1:
            return None
        return self._table[find_column(node["column_names"][0], self._table.column_names)]

    def _kind(self, node: Node) -> str:
        """DuckDB's name for an expression's type."""
        if node["class"] in ("COMPARISON", "CONJUNCTION", "BETWEEN"):
            return "BOOLEAN"
        column = self._column(node)
        if column is not None and (is_number(column.type) or is_text(column.type)):
            return "VARCHAR" if is_text(column.type) else "NUMBER"
        return str(self._select(node).types[0])

    def _need_truth(self, node: Node) -> None:
        if self._kind(node) != "BOOLEAN":
            raise _Refused(f"{sql_of(node)} is not true or false; compare it with a value.")

    def _check(self, node: Node) -> None:
        if node["class"] == "CONJUNCTION" or node["type"] == "OPERATOR_NOT":
            for child in node["children"]:
                self._need_truth(child)
        elif node["class"] == "CAST":
            if literal_of(node["child"], "STRING") is not None and _is_date(self._kind(node)):
                _need_iso(node["child"])
        elif node["type"].startswith("COMPARE_"):
            sides = ("left", "right", "input", "lower", "upper")
            operands = node.get("children") or [node[side] for side in sides if side in node]
            constants = [operand for operand in operands if operand["class"] == "CONSTANT"]
            subjects = [operand for operand in operands if operand["class"] != "CONSTANT"]
            if constants and subjects:
                self._compare(subjects[0], constants, node["type"])

    def _compare(self, subject: Node, constants: list[Node], comparison: str) -> None:
        kind = self._kind(subject)
        texts = [node for node in constants if literal_of(node, "STRING") is not None]
        numbers = [node for node in constants if literal_of(node, "INTEGER", "NUMERIC") is not None]
        if _is_date(kind):
            for node in texts + numbers:
                _need_iso(node)
        elif kind == "VARCHAR" and numbers:
            whole = all(literal_of(node, "INTEGER") for node in numbers)
            if whole and comparison in _EQUALITIES:
                for node in numbers:  # labels meet by their text: 7 is '7', and never '007'
                    node["literal"]["kind"] = "STRING"
            else:
                number = parse(f"nullif(CAST({sql_of(subject)} AS DOUBLE), 'nan')")
                subject.clear()
                subject.update(number)
        elif kind == "VARCHAR":
            dates = [
                text
                for node in texts
                if re.match(ANY_DATE, text := node["literal"].get("text", ""))
            ]
            if dates and (column := self._column(subject)) is not None:
                _check_text_dates(sql_of(subject), column, dates, comparison not in _EQUALITIES)


def _check_text_dates(name: str, column: Column, dates: list[str], ordered: bool) -> None:
    """Dates held as text compare properly only if all are spelt alike, and sort only as ISO's."""
    if not ordered:
        column = column.filter(pc.match_substring_regex(column, ANY_DATE))
    odd = column.filter(pc.invert(pc.match_substring_regex(column, _SORTABLE_DATE)))
    sortable = all(re.match(_SORTABLE_DATE, date) for date in dates)
    if len(odd) and (ordered or sortable):
        raise _Refused(
            f"{name} holds text, such as {odd[0].as_py()!r:.60}, and not dates. Name it as `time` "
            "to have it read as dates."
        )
    if len(column) and not len(odd) and not sortable:
        raise _Refused(f"{name} holds text. Write dates in full, as in '2017-04-01'.")


def literal_of(node: Node, *kinds: str) -> str | None:
    literal = node.get("literal") or {}
    return literal.get("text", "") if literal.get("kind") in kinds else None


def _is_date(kind: str) -> bool:
    return kind.startswith(("DATE", "TIMESTAMP"))


def _need_iso(constant: Node) -> None:
    text = constant["literal"].get("text", "")
    if not re.match(_ISO_DATE, text) and text.lstrip("-") != "infinity":
        raise _Refused(f"Write the date {text!r} as year-month-day in quotes, as in '2017-04-01'.")
