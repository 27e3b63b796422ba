"""The statement for a state of the page. What the page shows is what was run."""

import datetime
import functools
import re
from collections.abc import Iterable
from dataclasses import replace

from tidemine.data import conditions
from tidemine.explorer.categories import Categories
from tidemine.explorer.session import Session
from tidemine.explorer.state import State
from tidemine.language import spelling
from tidemine.language.parsing import on_one_line
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.warehouse.settings import VIRTUAL

VIEWS = ("rules", "compare", "sequences", "query")
ROWS, MOST_ROWS = 12, 100

_SEQUENCE_SUPPORTS = ("50%", "20%", "10%", "5%", "2%", "1%", "0.5%")
_ENOUGH_SEQUENCES = 100
_SIDES = {"either": "items", "left": "antecedent", "right": "consequent"}


def of_view(session: Session, state: State, shaped: bool = True) -> str:
    """If not `shaped`, the statement stops before it picks out or sorts any rows."""
    view = state.choice("view", *VIEWS)
    if view == "query":
        return state.text("statement")
    writer = {"rules": _rules, "compare": _changes, "sequences": _sequences}[view]
    lines = writer(session, state)
    if shaped and view == "rules" and state.choice("show", "highlights", "all") == "highlights":
        lines.append(f"HIGHLIGHTS {page_size(state)}")
    column = state.text("sort") or ("lift" if view == "sequences" and _of_rules(state) else "")
    if shaped and column:
        lines.append(f"ORDER BY {spelling.name(column)} {state.choice('order', 'DESC', 'ASC')}")
    return "\n".join(filter(None, lines))


def of_pattern(session: Session, state: State) -> str:
    """The one rule or itemset that is open, however rare."""
    left, right = (_labels(state.every(side)) for side in ("if", "then"))
    where = _clause("WHERE", [slice_of(session, state)])
    where = f"{where} {_taxonomy(session, state)}"
    if not state.every("then"):
        tests = f"items CONTAINS {left} AND SIZE(items) <= {len(state.every('if'))}"
        return f"MINE ITEMSETS FROM {session.origin} {where} HAVING count >= 1 AND {tests}"
    measures = ["adjusted_lift", *["customers"] * bool(session.outline.roles.customer)]
    using = f"USING measures = ({', '.join(measures)})" if session.source.loadable else ""
    tests = f"antecedent IS {left} AND consequent IS {right}"
    return f"MINE RULES FROM {session.origin} {where} HAVING count >= 1 AND {tests} {using}"


def page_size(state: State) -> int:
    return state.whole("rows", ROWS, 1, MOST_ROWS)


def slice_of(session: Session, state: State, side: str = "") -> str:
    """The condition for the dates, values and SQL that are chosen; on a `side` of a comparison,
    whose parameters start ``a.`` or ``b.``, or else for the other views."""
    if not side and state.text("view") == "compare":
        return ""
    outline, parts = session.outline, []
    first, last = state.date(f"{side}from"), state.date(f"{side}to")
    if (first or last) and outline.dates is None:
        raise TidemineError("This source has no dates to choose from.")
    if first and last and first > last:
        raise TidemineError(f"The dates run backwards, from {first} to {last}. Swap them.")
    time = _column(outline.roles.time or "")
    if first:
        parts.append(f"{time} >= '{first}'")
    if last and last < datetime.date.max:
        parts.append(f"{time} < '{last + datetime.timedelta(days=1)}'")
    for name in state.starting(f"{side}in."):
        is_number = name in outline.facets and outline.facets[name].is_number
        values = [
            value if is_number and re.fullmatch("-?[0-9]+", value) else spelling.text(value)
            for value in state.every(f"{side}in.{name}")
        ]
        chosen = f"IN ({', '.join(values)})" if len(values) > 1 else f"= {values[0]}"
        parts.append(f"{_column(name)} {chosen}")
    if typed := on_one_line(state.text(f"{side}where")):
        if outline.columns:  # so that a mistake is told of the condition alone
            conditions.mentioned(typed, [*outline.columns, *VIRTUAL])
        parts.append(f"({typed})" if parts else typed)
    return " AND ".join(parts)


def _rules(session: Session, state: State) -> list[str]:
    side = _SIDES[state.choice("side", *_SIDES)]
    tests = [
        _at_least("support", state.percent("support")),
        _at_least("confidence", state.percent("confidence", "10")),
        _holding(side, state),
        _at_most(state.whole("size", 0)),
    ]
    where = _clause("WHERE", [slice_of(session, state)])
    return [
        f"MINE RULES FROM {session.origin}",
        where,
        _taxonomy(session, state),
        _clause("HAVING", tests),
    ]


def categories_of(session: Session, state: State) -> Categories | None:
    """Those that the patterns of the current view are made of."""
    view, categories = state.choice("view", *VIEWS), session.categories
    if categories is None:
        return None
    if view == "query":
        own = (text := state.text("statement")) and session.plan(text)[0].taxonomy
        return replace(categories, level=own.options.get("level")) if own else None
    if state.text("level"):
        categories = replace(categories, level=state.choice("level", *categories.taxonomy.levels))
    if view == "rules":
        return categories
    return categories.finest() if session.source.loadable else None


def _taxonomy(session: Session, state: State) -> str:
    return str(categories_of(session, state) or "")


def _changes(session: Session, state: State) -> list[str]:
    a, b = (slice_of(session, state, side) or "true" for side in ("a.", "b."))
    if a == b:
        raise TidemineError("The two sides are the same. Give each its own dates or values.")
    tests = [
        _at_least("support", state.percent("change_support")),
        _holding("items", state),
        _at_most(state.whole("size", 0)),
    ]
    which = "UNEXPLAINED " * (state.choice("show", "unexplained", "all") == "unexplained")
    head = f"MINE {which}CHANGES FROM {session.origin}"
    # The p-value costs a hundred minings, and the rows do not depend on it.
    using = "USING resamples = 0" if state.choice("test", "rows", "whole") == "rows" else ""
    sides = f"COMPARE {a}", f"AGAINST {b}"
    return [head, *sides, _taxonomy(session, state), _clause("HAVING", tests), using]


def _sequences(session: Session, state: State) -> list[str]:
    """Unless one is set, at the first support that gives enough. The library's own choice counts
    sequences of a single step too, and may leave no others."""
    if support := state.percent("sequence_support"):
        return _sequences_at(support, session, state)
    lines: list[str] = []
    for support in _SEQUENCE_SUPPORTS:
        lower = _sequences_at(support, session, state)
        try:
            if len(session.run(session.plan(" ".join(lower))[1])) >= _ENOUGH_SEQUENCES:
                return lower
        except TooManyResults:
            return lines or lower
        lines = lower
    return lines


def _sequences_at(support: str, session: Session, state: State) -> list[str]:
    of_rules = _of_rules(state)
    tests = [
        _at_least("support", support),
        _at_least("confidence", state.percent("confidence", "10") if of_rules else ""),
        _holding("items", state),
        f"SIZE(items) = {state.whole('length', 2, 2, 5)}",
    ]
    days = state.whole("gap", 14) if session.outline.dates else 0
    return [
        f"MINE {'SEQUENTIAL RULES' if of_rules else 'SEQUENCES'} FROM {session.origin}",
        _clause("WHERE", [slice_of(session, state)]),
        _taxonomy(session, state),
        _clause("HAVING", tests),
        f"USING max_gap = '{days}d'" if days else "",
    ]


def _of_rules(state: State) -> bool:
    return state.choice("show", "rules", "all") == "rules"


def _clause(keyword: str, tests: Iterable[str]) -> str:
    return f"{keyword} {joined}" if (joined := " AND ".join(filter(None, tests))) else ""


def _at_least(measure: str, share: str) -> str:
    return f"{measure} >= {share}" if share else ""


def _at_most(size: int) -> str:
    return f"SIZE(items) <= {size}" if size else ""


def _holding(side: str, state: State) -> str:
    return f"{side} CONTAINS {_labels(items)}" if (items := state.every("item")) else ""


def _labels(items: list[str]) -> str:
    listed = ", ".join(map(spelling.text, items))
    return listed if len(items) == 1 else f"({listed})"


def _column(name: str) -> str:
    return spelling.name(name, _reserved())


@functools.cache
def _reserved() -> frozenset[str]:
    import duckdb

    query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
    with duckdb.connect() as connection:
        return frozenset(word for (word,) in connection.execute(query).fetchall())
