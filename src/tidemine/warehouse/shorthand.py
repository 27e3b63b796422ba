"""The commonest conditions, read without DuckDB: columns against literals, joined by AND.

DuckDB takes a millisecond to parse one, which is a quarter of a small question, and a command takes
a hundred times that to load it.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

_LITERAL = r"(?:-?(?:0|[1-9][0-9]{0,17})\b(?!\.)|'[^'\\\x00\ud800-\udfff]*')"
_COMPARISON = re.compile(
    rf"""\s*(?P<column>[a-z_]\w*|"[^"]+")
    (?:\s*(?P<operator><=|>=|<>|<|>|=)\s*(?P<one>{_LITERAL})
      |\s+BETWEEN\s+(?P<two>{_LITERAL}\s+AND\s+{_LITERAL})
      |\s+IN\s*\(\s*(?P<many>{_LITERAL}(?:\s*,\s*{_LITERAL})*)\s*\)
    )(?:\s+AND\s+(?=\S)|\s*\Z)""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_TYPES = {
    "=": "COMPARE_EQUAL",
    "<>": "COMPARE_NOTEQUAL",
    "<": "COMPARE_LESSTHAN",
    "<=": "COMPARE_LESSTHANOREQUALTO",
    ">": "COMPARE_GREATERTHAN",
    ">=": "COMPARE_GREATERTHANOREQUALTO",
}
_LONGEST = 10_000


class Literal(NamedTuple):
    kind: str | None
    """As DuckDB's parser names it, such as STRING or INTEGER."""
    text: str
    cast: str | None = None


class Comparison(NamedTuple):
    column: str
    type: str
    """As DuckDB's parser names it, such as COMPARE_IN."""
    literals: list[Literal]


def parse(condition: object, columns: Collection[str]) -> list[Comparison] | None:
    """The comparisons that must all hold, or None if the condition is anything more."""
    if not isinstance(condition, str) or not 0 < len(condition) <= _LONGEST:
        return None
    found, at = [], 0
    while at < len(condition):
        match = _COMPARISON.match(condition, at)
        if match is None or match["column"].lower() in ("null", "true", "false"):
            return None
        if (column := match["column"].strip('"')) not in columns:
            return None
        words = re.findall(_LITERAL, match["one"] or match["two"] or match["many"])
        literals = [Literal("STRING" if w[0] == "'" else "INTEGER", w.strip("'")) for w in words]
        kind = _TYPES.get(match["operator"], "COMPARE_BETWEEN" if match["two"] else "COMPARE_IN")
        found.append(Comparison(column, kind, literals))
        at = match.end()
    return found
