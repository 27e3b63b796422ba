"""From Lark's tree to a `Statement`. Each method stands for the grammar's rule of its name."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from lark import Token, Transformer, v_args
from lark.tree import Meta

from tidemine.language.syntax import (
    Comparison,
    Into,
    Logic,
    Members,
    Origin,
    Place,
    Position,
    Size,
    Sql,
    Statement,
    Test,
)

HIGHLIGHTS = 20

_LONGEST_NUMBER = 30
_SIDES = {"body": "antecedent", "head": "consequent"}
_SWITCHES = {
    "day": ("day_first", True),
    "month": ("day_first", False),
    "ignore": ("ignore_case", True),
    "in": ("in_database", True),
}
_RENAMED = {"at": "level", "named": "name"}

Setting = tuple[Token, str, Any]
"""A keyword as it was typed, the option that it sets, and the value."""


class Mistake(Exception):
    """Something that the grammar lets through, at an offset in the text."""

    def __init__(self, token: Token, problem: str) -> None:
        super().__init__(problem)
        self.offset = token.start_pos or 0


def _unquoted(token: Token) -> str:
    quote = token[0]
    return token[1:-1].replace(2 * quote, quote) if quote in "'\"" else str(token)


def _at(token: Token) -> Position:
    return Position(token.line or 1, token.column or 1)


def _decimal(token: Token) -> Decimal:
    if len(token) > _LONGEST_NUMBER or abs(int(token.lower().partition("e")[2] or 0)) > 300:
        raise Mistake(token, "expected a number of ordinary size.")
    return Decimal(str(token))


def _whole(token: Token) -> int:
    if (value := _decimal(token)) != int(value):
        raise Mistake(token, f"expected a whole number, but found {token}.")
    return int(value)


def _once_each(settings: tuple[Setting, ...]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for token, option, value in settings:
        if option in options:
            raise Mistake(token, f"{token} is given twice; expected it once.")
        options[option] = value
    return options


@v_args(inline=True)
class Builder(Transformer[Token, list[Statement]]):
    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text

    def start(self, *statements: Statement) -> list[Statement]:
        return list(statements)

    def statement(self, explain: Any, asked: Statement, *tail: Any) -> Statement:
        highlights, order, limit, into = tail
        shaped = replace(asked, highlights=highlights, order=order or (), limit=limit)
        return replace(shaped, into=into, explain=explain is not None)

    def mine(self, target: tuple[str, str | None], origin: Origin, *clauses: Any) -> Statement:
        other, where, compare, taxonomy, having, using = clauses
        kind, adjective = target
        return Statement(
            kind, origin, False, adjective, other, where, compare, taxonomy, having, using or {}
        )

    def select(self, target: tuple[str, None], place: Place, having: Test | None) -> Statement:
        return Statement(target[0], Origin(place), stored=True, having=having)

    def target(self, *words: Token) -> tuple[str, str | None]:
        *adjective, kind = (word.lower() for word in words)
        if adjective == ["sequential"]:
            return "sequence_rules", None
        return kind, adjective[0] if adjective else None

    stored = target

    def origin(self, place: Place, *settings: Setting) -> Origin:
        return Origin(place, _once_each(settings))

    taxonomy = origin

    def place(self, token: Token) -> Place:
        return Place(_unquoted(token), is_name=token.type == "NAME")

    def reading(self, keyword: Token, value: Any) -> Setting:
        word = keyword.lower()
        option, setting = _SWITCHES.get(word, (_RENAMED.get(word, word), value))
        return keyword, option, setting

    def names(self, *names: str) -> str | tuple[str, ...]:
        return names if len(names) > 1 else names[0]

    def name(self, token: Token) -> str:
        return _unquoted(token)

    text = label = name

    def _only_child(self, child: Any) -> Any:
        return child

    other = where = having = column = table = sink = side = _only_child

    def _children(self, *children: Any) -> tuple[Any, ...]:
        return children

    compare = labels = values = order = _children

    @v_args(meta=True)
    def sql(self, meta: Meta, _: Any) -> Sql:
        return Sql(self._text[meta.start_pos : meta.end_pos], Position(meta.line, meta.column))

    def any(self, *tests: Test) -> Logic:
        return Logic("OR", tests)

    def all(self, *tests: Test) -> Logic:
        return Logic("AND", tests)

    def negation(self, test: Test) -> Logic:
        return Logic("NOT", (test,))

    def comparison(self, column: Token, operator: str, value: Decimal) -> Comparison:
        return Comparison(_unquoted(column).lower(), operator, value, _at(column))

    def between(self, column: Token, low: Decimal, high: Decimal) -> Logic:
        return self.all(self.comparison(column, ">=", low), self.comparison(column, "<=", high))

    def size(self, side: Token, operator: str, value: Token) -> Size:
        return Size(_SIDES.get(side.lower(), side.lower()), operator, _whole(value), _at(side))

    def members(self, side: Token, relation: str, labels: tuple[str, ...]) -> Members:
        distinct = tuple(dict.fromkeys(labels))
        return Members(_SIDES.get(side.lower(), side.lower()), relation, distinct, _at(side))

    def relation(self, word: Token) -> str:
        return word.lower()

    direction = comparator = relation

    def amount(self, *tokens: Token) -> Decimal:
        value = _decimal(next(token for token in tokens if token.type == "NUMBER"))
        return value * (-1 if tokens[0] == "-" else 1) / (100 if tokens[-1] == "%" else 1)

    def using(self, *settings: Setting) -> dict[str, Any]:
        return _once_each(settings)

    def option(self, name: Token, value: Any) -> Setting:
        return name, _unquoted(name).lower(), value

    def number(self, *tokens: Token) -> int | float:
        value = self.amount(*tokens)
        return int(value) if "".join(tokens).isdecimal() else float(value)

    def word(self, token: Token) -> str | bool:
        return {"true": True, "false": False}.get(token.lower(), str(token))

    def highlights(self, number: Token | None) -> int:
        return HIGHLIGHTS if number is None else _whole(number)

    def key(self, column: Token, direction: str | None) -> tuple[str, bool]:
        name = column.lower() if column.type == "NAME" else _unquoted(column)
        return _SIDES.get(name, name), direction == "desc"

    def limit(self, number: Token) -> int:
        return _whole(number)

    def into_file(self, place: Place) -> Into:
        return Into(place)

    def into_table(self, table: str, place: Place | None, overwrite: Any) -> Into:
        return Into(place, table, replace=overwrite is not None)
