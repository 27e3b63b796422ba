"""Rules as a network: each is a dot, with lines from its left side and arrows to its right."""

from typing import Any

import numpy as np

from tidemine.results.plots import parts, placing, scatter
from tidemine.results.plots.parts import GREY, TEAL, Figure
from tidemine.results.result import Result
from tidemine.results.views import pattern_text
from tidemine.runtime.arrays import Floats
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted

MOST = 100

_LETTERS = 14
_ROW = 84
"""The pixels from one row of names to the next."""


def rules(result: Result, n: int = 20, columns: int = 7) -> Figure:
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
    return _drawn(shown, title, columns)


def _drawn(shown: Result, title: str, columns: int) -> Figure:
    nodes: dict[Any, int] = {}
    lefts, rights = (
        [[nodes.setdefault(item, len(nodes)) for item in side] for side in column.to_pylist()]
        for column in (shown.column("antecedent"), shown.column("consequent"))
    )
    wholes = [left + right for left, right in zip(lefts, rights, strict=True)]
    items, dots = placing.place(wholes, len(nodes), columns)
    names = [pattern_text(item) for item in nodes]
    labels = [parts.wrapped(name, _LETTERS, 2) for name in names]

    def rim(item: int, rule: int) -> Floats:
        """Where the line from a rule's dot meets an item's box."""
        way, tall = dots[rule] - items[item], "<br>" in labels[item]
        half = np.array([0.5, (19 if tall else 12) / _ROW])
        return items[item] + way / max(np.abs(way / half))

    supports, lifts = parts.numbers(shown, "support"), scatter.log_lifts(shown)
    sizes = 8 + 8 * np.sqrt(supports / supports.max())
    marker = {"size": sizes.tolist(), "color": lifts, "coloraxis": "coloraxis", "opacity": 1}
    data = [
        _links([(rim(x, rule), dots[rule]) for rule, side in enumerate(lefts) for x in side], 0),
        _links([(dots[rule], rim(x, rule)) for rule, side in enumerate(rights) for x in side], 9),
        {"type": "scatter", "mode": "markers", "x": dots[:, 0].tolist(), "y": dots[:, 1].tolist()}
        | {"marker": marker, "customdata": list(range(len(shown))), **parts.tooltips(shown)},
    ]
    box = {"showarrow": False, "bordercolor": TEAL, "borderpad": 3, "font": {"size": 10.5}}
    boxes = [
        {"x": x, "y": y, "text": label, "hovertext": parts.wrapped(name, 44, 6), **box}
        for (x, y), label, name in zip(items.tolist(), labels, names, strict=True)
    ]
    places = np.concatenate([items, dots])
    (left, top), (right, bottom) = places.min(axis=0).tolist(), places.max(axis=0).tolist()
    spare = 0.5 + max(0, columns - 1 - (right - left)) / 4
    return parts.framed(
        title,
        data,
        annotations=boxes,
        xaxis={"visible": False, "range": [left - spare, right + spare]},
        yaxis={"visible": False, "range": [bottom + 0.35, top - 0.35]},
        coloraxis=scatter.lift_scale(np.array(lifts)),
        height=max(300, int(56 + _ROW * (bottom - top + 0.7))),
    )


def _links(pairs: list[tuple[Floats, Floats]], arrow: int) -> dict[str, Any]:
    x, y = (
        [value for start, end in pairs for value in (float(start[i]), float(end[i]), None)]
        for i in (0, 1)
    )
    heads = {"symbol": "arrow", "angleref": "previous", "line": {"width": 0}}
    return {
        "type": "scatter",
        "mode": "lines+markers" if arrow else "lines",
        "x": x,
        "y": y,
        "line": {"color": GREY, "width": 1.2},
        "marker": heads | {"size": [0, arrow, 0] * len(pairs), "color": GREY, "opacity": 1},
        "hoverinfo": "skip",
    }
