"""Rules as a network: each is a dot, with lines from its left side and arrows to its right."""

from typing import Any

import numpy as np

from tidemine.results.plots import parts, placing, scatter
from tidemine.results.plots.parts import GREY, TEAL, Figure
from tidemine.results.result import Result
from tidemine.results.views import pattern_text
from tidemine.runtime.arrays import Floats, Mask
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted

MOST = 200

_LINK, _ROW = 0.6, 62
"""A link's length and a unit's height in pixels, where the width of a name is the unit."""


def rules(result: Result, n: int = 20, columns: int = 9) -> Figure:
    """Up to `n` rules: the highlights, if there are more. About `columns` names fit across."""
    if n > MOST:
        raise TidemineError(f"A network of more than {MOST} rules cannot be read; lower `n`.")
    shown, title = result, counted(len(result), "rule")
    if len(result) > n:
        shown = result.highlights(n)  # type: ignore[attr-defined]
        title = f"{counted(len(shown), 'highlight')} of {title}"
        if not len(shown):
            shown = result.head(n)
            title = parts.first_of(shown, result)
    sides = [shown.column(side).to_pylist() for side in ("antecedent", "consequent")]
    ends = [
        (item, rule, bool(right))
        for rule in range(len(shown))
        for right, side in enumerate(sides)
        for item in side[rule]
    ]
    nodes = {item: node for node, item in enumerate(dict.fromkeys(item for item, _, _ in ends))}
    links = [(nodes[item], len(nodes) + rule, _LINK) for item, rule, _ in ends]
    places = placing.place(len(nodes) + len(shown), links, columns)
    items, dots = places[: len(nodes)], places[len(nodes) :]

    names = [pattern_text(item) for item in nodes]
    lower = _labelled_below(nodes, ends, items, dots)
    supports, lifts = parts.numbers(shown, "support"), scatter.log_lifts(shown)
    sizes = 9 + 9 * np.sqrt(supports / supports.max())
    data = [
        _links([(items[nodes[item]], dots[rule]) for item, rule, right in ends if not right], 0),
        _links([(dots[rule], items[nodes[item]]) for item, rule, right in ends if right], 9),
        _marks(dots, {"size": sizes.tolist(), "color": lifts, "coloraxis": "coloraxis"})
        | {"customdata": list(range(len(shown))), **parts.tooltips(shown)},
        _marks(items, {"size": 7, "color": TEAL, "symbol": "square"})
        | {
            "mode": "markers+text",
            "text": [parts.wrapped(name, 15, 2) for name in names],
            "textposition": np.where(lower, "bottom center", "top center").tolist(),
            "textfont": {"size": 11},
            "cliponaxis": False,
            "hovertext": [parts.wrapped(name, 44, 6) for name in names],
            "hoverinfo": "text",
        },
    ]
    (left, top), (right, bottom) = places.min(axis=0) - 0.6, places.max(axis=0) + 0.6
    spare = max(0, min(columns, 4) - (right - left)) / 2
    return parts.framed(
        title,
        data,
        xaxis={"visible": False, "range": [float(left - spare), float(right + spare)]},
        yaxis={"visible": False, "range": [float(bottom), float(top)]},
        coloraxis=scatter.lift_scale(np.array(lifts)),
        height=int(np.clip(56 + _ROW * (bottom - top), 300, 1400)),
    )


def _labelled_below(nodes: dict[Any, int], ends: list[Any], items: Floats, dots: Floats) -> Mask:
    """A name goes on the side of its item that has fewer lines."""
    pull = np.zeros(len(nodes))
    for item, rule, _ in ends:
        pull[nodes[item]] += items[nodes[item], 1] - dots[rule, 1]
    return pull > 0


def _marks(places: Floats, marker: dict[str, Any]) -> dict[str, Any]:
    x, y = places.T.tolist()
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker | {"opacity": 1}}


def _links(pairs: list[tuple[Floats, Floats]], arrow: int) -> dict[str, Any]:
    x, y = (
        [value for start, end in pairs for value in (float(start[i]), float(end[i]), None)]
        for i in (0, 1)
    )
    heads = {"symbol": "arrow", "angleref": "previous", "standoff": 5, "line": {"width": 0}}
    return {
        "type": "scatter",
        "mode": "lines+markers" if arrow else "lines",
        "x": x,
        "y": y,
        "line": {"color": GREY, "width": 1.2},
        "marker": heads | {"size": [0, arrow, 0] * len(pairs), "color": GREY, "opacity": 1},
        "hoverinfo": "skip",
    }
