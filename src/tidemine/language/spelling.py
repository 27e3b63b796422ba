"""Values as the language spells them, and the library's messages in the language's words."""

import ast
import re
from collections.abc import Mapping
from typing import Any

_CLAUSE_WORDS = frozenset({"against", "and", "compare", "highlights", "or", "taxonomy"})
_WORDS = {
    word.lower().replace(" ", "_"): word
    for word in (
        *("BASKET", "ITEM", "CUSTOMER", "TIME", "QUANTITY", "TABLE", "LAYOUT", "SEPARATOR"),
        *("ENCODING", "DECIMAL", "SHEET", "WHERE", "TAXONOMY", "LEVELS", "CHILD", "PARENT"),
        *("ACROSS", "REPLACE", "DAY FIRST", "IGNORE CASE", "IN DATABASE"),
    )
}
_TESTS = {
    "min_support": ("the support", "support >= {}"),
    "min_count": ("the count", "count >= {}"),
    "min_confidence": ("the confidence", "confidence >= {}"),
    "min_lift": ("the lift", "lift >= {}"),
    "max_length": ("SIZE(items) <= N", "SIZE(items) <= {}"),
    "max_consequent": ("SIZE(consequent) <= N", "SIZE(consequent) <= {}"),
    "include": ("items CONTAINS", ""),
    "exclude": ("items EXCLUDES", ""),
    "antecedent": ("antecedent IN", ""),
    "consequent": ("consequent IN", ""),
    "antecedent_contains": ("antecedent CONTAINS", ""),
    "consequent_contains": ("consequent CONTAINS", ""),
    "level": ("level (AT)", ""),
    "name": ("NAMED", ""),
}


def text(value: str) -> str:
    """A string, in the quotes of this language and of SQL."""
    return "'" + value.replace("'", "''") + "'"


def name(column: str, reserved: frozenset[str] = frozenset()) -> str:
    """A column's name, in quotes if it needs them."""
    plain = re.fullmatch(r"[A-Za-z_]\w*", column, re.ASCII)
    if plain and column.lower() not in _CLAUSE_WORDS | reserved:
        return column
    return '"' + column.replace('"', '""') + '"'


def reading(options: Mapping[str, Any]) -> str:
    """The options of a reader as the words that follow a source, where there are words."""

    def clause(option: str, value: Any) -> str:
        if isinstance(value, bool):
            return _WORDS[option] if value else "MONTH FIRST" if option == "day_first" else ""
        if option in ("separator", "encoding", "decimal", "sheet"):
            return f"{_WORDS[option]} {text(str(value))}"
        names = value if isinstance(value, list | tuple) else [value]
        return f"{_WORDS[option]} {', '.join('...' if n is ... else name(str(n)) for n in names)}"

    clauses = (clause(option, value) for option, value in options.items() if option in _WORDS)
    return " ".join(filter(None, clauses))


def respell(message: str) -> str:
    """A message with `min_count=9` and `layout="lines"` as a statement would have them."""

    def words(match: re.Match[str]) -> str:
        option, value = match.groups()
        if option in _TESTS:
            alone, with_value = _TESTS[option]
            return with_value.format(value) if value and with_value else alone
        if value is None:
            return _WORDS.get(option, option)
        try:
            given = ast.literal_eval(value)
        except (SyntaxError, ValueError):
            return match[0]
        if option in _WORDS:
            return reading({option: given})
        if option == "kind":
            return f"MINE {str(given).upper()}"
        return f"USING {option} = {text(given) if isinstance(given, str) else given}"

    return re.sub(r"`(\w+)(?:=([^`\n]+))?`", words, message)
