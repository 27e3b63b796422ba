"""One rule or itemset, opened: what it says in plain words, and how it varies."""

from typing import Any

import pyarrow as pa

from tidemine.explorer import statements
from tidemine.explorer.session import Session
from tidemine.explorer.state import State
from tidemine.results import plots, views
from tidemine.results.plots.parts import Figure, plain
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted, printable
from tidemine.verbs.trend import PERIODS
from tidemine.verbs.trend import trend as follow

_BARS = 12
_NO_EFFECT = 0.1
"""A lift this close to 1 is called no difference."""


def reading(session: Session, state: State) -> dict[str, Any]:
    found = _pattern(session, state)
    row, baskets = found[0], found.provenance.baskets
    shown = {c.name: c.cells[0] for c in views.screen_columns(found) if c.name and not c.wraps}
    if found.kind == "itemsets":
        sentences = [
            f"Of {counted(baskets, 'basket')}, {shown['count']} hold {_all(row['items'])}."
        ]
    else:
        sentences = _of_rule(row, shown, baskets)
    return {"sentences": sentences, "measures": shown}


def trend(session: Session, state: State) -> Figure:
    """Along time or a column, as the parameter ``by`` says."""
    by, outline = state.text("by"), session.outline
    period = None if by in outline.facets else by.removeprefix("_")
    check_choice("by", period or by, [*(PERIODS if outline.dates else ()), *outline.facets])
    overall = _pattern(session, state)[0]
    source = session.narrowed(statements.slice_of(session, state))
    categories = statements.categories_of(session, state)
    tree: Any = {"taxonomy": categories.taxonomy, "level": categories.level} if categories else {}
    found = follow(source, state.every("if"), state.every("then") or None, by=by, **tree)
    measure = "confidence" if state.every("then") else "support"
    title = f"{measure.capitalize()} by {period or by}"
    if period is None:
        if measure == "confidence":
            found = found.where("antecedent_count > 0")
        if len(found) > _BARS:
            title += f": the {_BARS} busiest of {len(found):,}"
            found = found.sort("antecedent_count" if measure == "confidence" else "baskets")
        found = found.head(_BARS).sort(measure)
    figure = plots.figure(found, measure=measure, level=overall[measure])
    figure["layout"]["title"]["text"] = plain(title)
    return figure


def _pattern(session: Session, state: State) -> Result:
    if not state.every("if"):
        raise TidemineError("No rule is chosen.")
    found: Result = session.run(session.plan(statements.of_pattern(session, state))[1])
    if not len(found):
        raise TidemineError("No basket in this slice holds all of these items.")
    return found


def _of_rule(row: dict[str, Any], shown: dict[str, str], baskets: int) -> list[str]:
    usual = views.speller("confidence", pa.float64())(row["consequent_count"] / baskets)
    sentences = [
        f"Of the {counted(row['antecedent_count'], 'basket')} with {_all(row['antecedent'])}, "
        f"{shown['confidence']} also hold {_all(row['consequent'])}, against {usual} of all "
        f"baskets: {_how_often(row['lift'])}."
    ]
    if (adjusted := row.get("adjusted_lift")) is not None:
        if row["lift"] > 1 + _NO_EFFECT and abs(adjusted - 1) <= _NO_EFFECT:
            sentences.append("Basket size explains that: big baskets hold more of everything.")
        else:
            sentences.append(f"Allowing for the size of the baskets, it is {_how_often(adjusted)}.")
    if (customers := row.get("customers")) is not None:
        habit = ", so this may be a habit rather than a rule" * (customers < 5)
        sentences.append(f"{counted(customers, 'customer')} bought them together{habit}.")
    return sentences


def _how_often(lift: float) -> str:
    if abs(lift - 1) <= _NO_EFFECT:
        return "about as often"
    return f"{lift:,.1f} times as often" if lift > 1 else f"only {lift:.2g} times as often"


def _all(items: list[Any]) -> str:
    *most, last = (printable(str(item)) for item in items)
    return f"{', '.join(most)} and {last}" if most else last
