"""The answer to the current view: a page of its rows, and its pictures."""

import time
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any

import pyarrow as pa

from tidemine.data import thresholds
from tidemine.data.columns import is_list
from tidemine.explorer import statements
from tidemine.explorer.session import MAX_RESULTS, Session
from tidemine.explorer.state import State
from tidemine.language import spelling
from tidemine.patterns.thresholds import percent
from tidemine.results import plots, views
from tidemine.results.plots.parts import Figure
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.messages import counted, printable
from tidemine.verbs.compare import round_support
from tidemine.verbs.estimate import estimate

_IN_NETWORK = 25
_NAME_WIDTH, _MARGINS = 104, 100
"""In pixels, what a name takes in a network, and what is not there for names."""


class TooLow(TidemineError):
    """A support that gives too much, and in percent one that does not."""

    def __init__(self, message: str, support: str) -> None:
        super().__init__(message)
        self.support = support


def result(session: Session, state: State, shaped: bool = True) -> Result:
    if state.text("view") == "estimates":
        return _estimates(session, state, shaped)
    _, plan = session.plan(statements.of_view(session, state, shaped))
    try:
        return session.run(plan)
    except TooManyResults as refusal:
        if refusal.min_count is None or state.text("view") == "query":
            raise
        total = _population(session, state)
        problem = f"At this support there are more than {MAX_RESULTS:,} patterns"
        if refusal.min_count > total:
            few = f"{problem}, as the slice is small and alike. Widen it, or allow fewer items."
            raise TidemineError(few) from None
        usable = Context(2, ROUND_CEILING).divide(Decimal(100 * refusal.min_count), Decimal(total))
        raise TooLow(f"{problem}. Raise it, or allow fewer items.", f"{usable:f}") from None


def _estimates(session: Session, state: State, shaped: bool) -> Result:
    if (shop := session.warehouse) is None:
        raise TidemineError("Only a warehouse keeps a sample to estimate from.")
    aggregates, by = state.text("aggregates") or "count(*)", state.text("group") or None
    where, exact = statements.slice_of(session, state), state.text("show") == "exact"

    def ask() -> Result:
        rows = shop.where(where) if where else shop
        return estimate(rows, aggregates, by=by, exact=exact, learn=False)

    found: Result = session.remembered((aggregates, by, where, exact), ask)
    return found.sort(*order) if shaped and (order := _order(state)) else found


def _order(state: State) -> tuple[str, bool] | None:
    column = state.text("sort")
    return (column, state.choice("order", "DESC", "ASC") == "DESC") if column else None


def table(session: Session, state: State) -> dict[str, Any]:
    started = time.perf_counter()
    text, order = None, _order(state)
    if state.text("view") != "estimates":  # which the language cannot ask for
        statement, plan = session.plan(text := statements.of_view(session, state))
        if statement.explain:
            return {"statement": text, "plan": repr(plan)}
        order = statement.order[0] if statement.order else None
    found, whole = result(session, state), result(session, state, shaped=False)
    page, first = page_of(found, state)
    made, notes = found.provenance, found.provenance.notes
    facts = [counted(made.baskets, found.unit)]
    if made.min_count:
        facts.append(f"minimum count {made.min_count:,}")
    return {
        "statement": text,
        "kind": found.kind,
        "title": counted(len(whole), found.noun),
        "facts": facts,
        "notes": [printable(spelling.respell(note)) for note in notes],
        "support": _support(found),
        "order": order,
        "total": len(found),
        "first": first,
        **cells(page),
        "milliseconds": round(1000 * (time.perf_counter() - started)),
    }


def figures(session: Session, state: State) -> list[Figure]:
    """Pictures of the whole answer, or of the rows on the page where they draw each row."""
    found, whole = result(session, state), result(session, state, shaped=False)
    page, options = page_of(found, state)[0], found.provenance.options
    if found.kind == "estimates":
        is_a_series = len(options["by"]) == len(options["aggregates"]) == 1
        return [plots.figure(whole, measure="estimate")] if is_a_series else []
    if found.kind != "rules":
        return [
            plots.figure(whole, kind) if kind == "scatter" else _of_page(page, kind)
            for kind in plots.kinds(found)
        ]
    scatter = plots.figure(whole, "scatter", ringed=page)
    width = state.whole("width", 600, 320, 2000)
    scatter["layout"]["title"]["text"] += "; rings: the rows above" * (width > 480)
    columns = (width - _MARGINS) // _NAME_WIDTH
    network = _of_page(page, "network", columns=columns)
    for figure, rows in ((scatter, [whole, page]), (network, [page])):
        marked = [trace for trace in figure["data"] if "customdata" in trace]
        for trace, source in zip(marked, rows, strict=False):
            trace["customdata"] = _patterns(source.take(trace["customdata"]))
    return [scatter, network]


def cells(page: Result) -> dict[str, Any]:
    """Rows for the page's table: text, or for a pattern its steps, each a list of names."""
    columns = [column for column in views.screen_columns(page) if column.name]
    names = [name for name in page.columns if name not in page.detail]
    described, values = [], []
    for name, column in zip(names, columns, strict=True):
        raw = page.column(name)
        kind = "pattern" if is_list(raw.type) else "text" if column.wraps else "number"
        if len(page) and not any(column.cells):
            continue
        described.append({"name": name, "kind": kind})
        values.append(list(map(_steps, raw.to_pylist())) if kind == "pattern" else column.cells)
    rows = list(zip(*values, strict=True))
    return {"columns": described, "rows": rows, "patterns": _patterns(page)}


def _of_page(page: Result, kind: str, **options: Any) -> Figure:
    figure = plots.figure(page.head(_IN_NETWORK), kind, _IN_NETWORK, **options)
    title = "The rows above" if len(page) <= _IN_NETWORK else f"The first {_IN_NETWORK} rows above"
    figure["layout"]["title"]["text"] = title
    return figure


def page_of(found: Result, state: State) -> tuple[Result, int]:
    size = statements.page_size(state)
    first = size * min(state.whole("page", 1, 1) - 1, max(0, len(found) - 1) // size)
    return found[first : first + size], first


def _steps(pattern: list[Any] | None) -> list[list[str]]:
    steps = pattern if pattern and isinstance(pattern[0], list) else [pattern or []]
    return [list(map(views.pattern_text, step)) for step in steps]


def _patterns(rows: Result) -> list[dict[str, list[str]]] | None:
    """The parameters that open each row, for the kinds whose rows open."""
    sides = {"rules": ("antecedent", "consequent"), "changes": ("items",)}.get(rows.kind)
    if sides is None:
        return None
    labels = [rows.column(side).cast(pa.list_(pa.string())).to_pylist() for side in sides]
    return [dict(zip(("if", "then"), row, strict=False)) for row in zip(*labels, strict=True)]


def _support(found: Result) -> str:
    """In percent: the support that was asked for, or else chosen by the library."""
    made = found.provenance
    share = made.options.get("min_support")
    if share is None and made.baskets and made.min_count:
        share = round_support(made.min_count, made.baskets)
        if thresholds.min_count(share, made.baskets) < made.min_count:
            share = float(f"{made.min_count / made.baskets:.2g}")
    return percent(share).removesuffix("%") if share else ""


def _population(session: Session, state: State) -> int:
    """What support is a share of; of two sides, the smaller."""
    view = state.text("view")
    sides = ("a.", "b.") if view == "compare" else ("",)
    slices = [session.narrowed(statements.slice_of(session, state, side)) for side in sides]
    if view == "sequences":
        return len(slices[0].load().customer_labels or ())
    return min(map(len, slices))
