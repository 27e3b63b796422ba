"""What the pictures share: colours, the frame, and names that stay text."""

import html
import re
from typing import Any, TypeAlias

import numpy as np

from tidemine.data.columns import filled
from tidemine.results import views
from tidemine.results.result import Result
from tidemine.runtime.arrays import Floats
from tidemine.runtime.messages import counted

Figure: TypeAlias = dict[str, Any]
"""``data`` and ``layout``, and if its marks stand for rows, their positions as ``customdata``."""

TEAL, CORAL, GREY = "#149ca0", "#e8643c", "#8d99a6"
"""Each can be seen on a light page and on a dark one."""

HEAT = [[0, "#5aa9d6"], [0.5, "#e5b03f"], [1, "#e2492f"]]
PERCENT = {"tickformat": ".3~%"}

_BAR = 26


def plain(text: str, width: int | None = None) -> str:
    """Text that Plotly, which reads a little HTML and any TeX, shows as it is."""
    if width is not None and len(text) > width:
        text = text[: width - 1].rstrip() + "…"
    return html.escape(text, quote=False).replace("$", "&#36;")


def wrapped(text: str, width: int, lines: int) -> str:
    """In lines that break after spaces and slashes. What does not fit is cut short."""
    parts = [""]
    for word in re.findall(r"[^ /]*[ /]?", text[: 2 * width * lines]):
        if parts[-1] and len(parts) < lines and len((parts[-1] + word).rstrip()) > width:
            parts.append("")
        parts[-1] += word
    return "<br>".join(plain(part.rstrip(), width) for part in parts)


def numbers(result: Result, name: str) -> Floats:
    return filled(result.column(name).cast("float64", safe=False), np.nan, np.float64)


def listed(values: Floats) -> list[float | None]:
    """Numbers as JSON can hold them."""
    return [value if np.isfinite(value) else None for value in values.tolist()]


def patterns(result: Result) -> list[str]:
    """Each row's pattern, or else its text, in one line."""
    shown = views.screen_columns(result)
    leading = [shown[0], *(shown[1:3] if shown[0].name == "antecedent" else ())]
    rows = zip(*(column.cells for column in leading), strict=True)
    return [" ".join("→" if cell == "=>" else cell for cell in row) for row in rows]


def tooltips(result: Result) -> dict[str, Any]:
    """The keys of a trace that show a whole row on hovering."""
    shown = views.screen_columns(result)
    rest = shown[3 if shown[0].name == "antecedent" else 1 :]
    texts = [
        "<br>".join(
            [f"<b>{wrapped(pattern, 44, 6)}</b>"]
            + [
                plain(f"{c.name.replace('_', ' ')}: {c.cells[row]}", 60)
                for c in rest
                if c.cells[row]
            ]
        )
        for row, pattern in enumerate(patterns(result))
    ]
    return {"hovertext": texts, "hoverinfo": "text"}


def first_of(shown: Result, result: Result) -> str:
    """Such as "The first 25 of 300 itemsets"."""
    total = counted(len(result), result.noun)
    return total if len(shown) == len(result) else f"The first {len(shown):,} of {total}"


def axis(title: str, **options: Any) -> dict[str, Any]:
    named = {"title": {"text": plain(title), "standoff": 10, "font": {"size": 12}}}
    return named | {"automargin": True, "zeroline": False, "ticklabelstandoff": 5} | options


def row_axis(labels: list[str]) -> dict[str, Any]:
    """The layout for a line to each label. Positions are numbers, as labels may look alike."""
    texts = [wrapped(label, 30, 2) for label in labels]
    ticks = {"tickvals": list(range(len(labels))), "ticktext": texts}
    tall = any("<br>" in text for text in texts)
    return {
        "yaxis": axis("", range=[len(labels) - 0.4, -0.6], showgrid=False)
        | {"fixedrange": True, "tickfont": {"size": 11}, **ticks},
        "height": 110 + max(len(labels), 3) * (_BAR + 6 * tall),
    }


def framed(title: str, data: list[dict[str, Any]], **layout: Any) -> Figure:
    frame = {
        "title": {"text": plain(title), "x": 0, "xref": "container", "y": 1, "yanchor": "top"}
        | {"pad": {"l": 12, "t": 16}, "font": {"size": 13}},
        "height": 440,
        "margin": {"l": 12, "r": 16, "t": 44, "b": 12},
        "showlegend": False,
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {"align": "left"},
    }
    return {"data": data, "layout": frame | layout}


def empty(message: str) -> Figure:
    hidden = {"visible": False}
    note = {"text": plain(message), "showarrow": False, "xref": "paper", "yref": "paper"}
    return framed("", [], xaxis=hidden, yaxis=hidden, annotations=[note], height=200)
