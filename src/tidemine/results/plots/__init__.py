"""Pictures of results. A figure is a plain dict in Plotly's schema, so that the explorer and the
report can send it to a page without importing Plotly."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tidemine.data.thresholds import whole
from tidemine.results.plots import bars, flow, network, scatter, series
from tidemine.results.plots.parts import Figure, empty
from tidemine.results.result import Result
from tidemine.runtime.errors import check_choice

if TYPE_CHECKING:
    from plotly import graph_objects

_PICTURES: dict[str, dict[str, Callable[..., Figure]]] = {
    "itemsets": {"bars": bars.supports},
    "rules": {"scatter": scatter.rules, "network": network.rules},
    "sequences": {"bars": bars.supports},
    "sequence_rules": {"flow": flow.rules, "scatter": scatter.rules},
    "changes": {"shifts": bars.shifts, "scatter": scatter.changes},
}
_OF_ANY_TABLE: dict[str, Callable[..., Figure]] = {"series": series.table}


def kinds(result: Result) -> list[str]:
    """The pictures that a result has, the default first."""
    return list(_PICTURES.get(result.kind, _OF_ANY_TABLE))


def figure(result: Result, kind: str | None = None, n: int | None = None, **options: Any) -> Figure:
    """One picture, of at most `n` rows. Its title says so if those are not all."""
    pictures = _PICTURES.get(result.kind, _OF_ANY_TABLE)
    kind = next(iter(pictures)) if kind is None else kind
    check_choice("kind", kind, pictures)
    if n is not None:
        options["n"] = whole("n", n)
    return pictures[kind](result, **options) if len(result) else empty(f"No {result.noun}s")


def plot(result: Result, kind: str | None, n: int | None) -> "graph_objects.Figure":
    from plotly import graph_objects

    drawn = figure(result, kind, n)
    made = graph_objects.Figure(drawn["data"], drawn["layout"] | {"template": "plotly_white"})
    return made.update_annotations(bgcolor="white")
