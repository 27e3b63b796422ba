"""What the source holds: its outline and items, and a warehouse's blocks and tracked models."""

import json
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tidemine.data.columns import truth
from tidemine.explorer.answers import cells, page_of
from tidemine.explorer.session import Session
from tidemine.explorer.state import State
from tidemine.explorer.statements import categories_of
from tidemine.results import plots, views
from tidemine.results.plain import PlainTable
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable
from tidemine.streams.answers import Estimate, Steps
from tidemine.verbs.naming import with_names
from tidemine.warehouse import Warehouse

_SUGGESTIONS = 20
_MODEL_ROWS = 12


def source(session: Session, state: State) -> dict[str, Any]:
    outline, categories = session.outline, session.categories
    roles = outline.roles
    offered = {
        "rules": roles.item,
        "compare": roles.item,
        "sequences": roles.item and roles.customer and roles.time and session.source.loadable,
        "estimates": session.warehouse is not None,
        "warehouse": session.warehouse is not None,
        "query": roles.item,
    }
    return {
        "name": printable(session.name),
        "origin": session.origin,
        "size": len(session.source),
        "item": roles.item,
        "items": len(outline.items),
        "taxonomy": categories and str(categories),
        "levels": categories.taxonomy.levels if categories else [],
        "level": categories.chosen if categories else [],
        "dates": outline.dates and list(map(str, outline.dates)),
        "facets": [{"name": name, "values": each.values} for name, each in outline.facets.items()],
        "views": [view for view, is_possible in offered.items() if is_possible],
    }


def items(session: Session, state: State) -> list[str]:
    """The labels that hold some text, in any case: first those that start with it."""
    labels, text = session.labels(categories_of(session, state)), state.text("text")[:200]
    starting, holding = (
        truth(test(labels, text, ignore_case=True)) for test in (pc.starts_with, pc.match_substring)
    )
    rows = np.concatenate([np.flatnonzero(starting), np.flatnonzero(holding & ~starting)])
    return [labels[row].as_py() for row in rows[:_SUGGESTIONS].tolist()]


def warehouse(session: Session, state: State) -> dict[str, Any]:
    shop = _warehouse(session)
    listed = shop.blocks()
    blocks = PlainTable.from_arrow(listed)
    unit = "baskets" if "baskets" in blocks.columns else "rows"
    sizes = listed.select(["block", unit])
    if shop.settings.every and not shop.settings.split_by and "first" in blocks.columns:
        sizes = sizes.set_column(0, shop.settings.every, listed["first"])
    return {
        "blocks": _paged(blocks, state),
        "figure": plots.figure(PlainTable.from_arrow(sizes)),
        "models": [
            {"name": row["name"], "about": printable(row["settings"])}
            for row in shop.models().to_pylist()
        ],
    }


def model(session: Session, state: State) -> dict[str, Any]:
    """Whatever a model's result is: its own picture if it has one, and its rows or its text."""
    learned = _warehouse(session).model(state.text("model")).result()
    if isinstance(learned, Estimate):
        return {"title": learned.guarantee, "table": _first_rows(learned)}
    if isinstance(learned, PlainTable):
        title = " ".join([f"{views.heading(learned)}.", *learned.provenance.notes])
        return {"title": title, "table": _first_rows(learned), "figure": _picture(learned)}
    if isinstance(learned, Result):
        learned = (
            with_names(learned, session.categories.taxonomy) if session.categories else learned
        )
        figure = plots.figure(learned, n=_MODEL_ROWS if learned.kind == "itemsets" else None)
        return {"title": views.heading(learned), "table": _first_rows(learned), "figure": figure}
    if not hasattr(learned, "plot"):
        return {"text": "\n".join(map(printable, str(learned).splitlines()))}
    drawn = json.loads(learned.plot().to_json())
    drawn["layout"].setdefault("height", 480)
    return {"figure": drawn}


def _first_rows(learned: Result | Estimate) -> dict[str, Any]:
    rows = learned if isinstance(learned, Result) else PlainTable.from_arrow(learned.to_arrow())
    return cells(rows.head(_MODEL_ROWS))


def _picture(table: PlainTable) -> dict[str, Any] | None:
    """A single column, such as a sample, has nothing to be drawn against."""
    if isinstance(table, Steps):
        return table.figure()
    return plots.figure(table, n=_MODEL_ROWS) if len(table.columns) > 1 else None


def _warehouse(session: Session) -> Warehouse:
    if session.warehouse is None:
        raise TidemineError("Only a warehouse has blocks and tracked models.")
    return session.warehouse


def _paged(rows: Result, state: State) -> dict[str, Any]:
    page, first = page_of(rows, state)
    return {"total": len(rows), "first": first, **cells(page)}
