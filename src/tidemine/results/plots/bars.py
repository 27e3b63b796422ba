"""Pictures with a line for each pattern."""

from typing import Any

from tidemine.results.plots import parts
from tidemine.results.plots.parts import CORAL, GREY, PERCENT, TEAL, Figure
from tidemine.results.result import Result


def supports(result: Result, n: int = 20) -> Figure:
    """A bar for the support of each of the first `n` patterns."""
    shown = result.head(n)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": parts.listed(parts.numbers(shown, "support")),
        "y": list(range(len(shown))),
        "marker": {"color": TEAL, "cornerradius": 3},
        "width": 0.62,
    }
    return parts.framed(
        parts.first_of(shown, result),
        [bars | parts.tooltips(shown)],
        xaxis=parts.axis(f"share of {result.unit}s", **PERCENT),
        **parts.row_axis(parts.patterns(shown)),
    )


def shifts(result: Result, n: int = 15) -> Figure:
    """For each of the first `n` changes, an arrow from its support on side a to that on side b."""
    shown = result.head(n)
    before, after = (parts.numbers(shown, f"support_{side}").tolist() for side in "ab")
    rows, tips = list(range(len(shown))), parts.tooltips(shown)
    data: list[dict[str, Any]] = []
    for name, colour, symbol, rose in (
        ("higher in b", TEAL, "triangle-right", True),
        ("lower in b", CORAL, "triangle-left", False),
    ):
        own = [row for row in rows if (after[row] >= before[row]) == rose]
        shafts = {
            "x": [x for row in own for x in (before[row], after[row], None)],
            "y": [y for row in own for y in (row, row, None)],
            "line": {"color": colour, "width": 2.5},
        }
        heads = {
            "x": [after[row] for row in own],
            "y": own,
            "marker": {"color": colour, "size": 12, "symbol": symbol},
            "hovertext": [tips["hovertext"][row] for row in own],
        }
        data.insert(0, {"mode": "lines", "hoverinfo": "skip", "showlegend": False, **shafts})
        data.append({"mode": "markers", "name": name, **tips, **heads})
    dots = {"x": before, "y": rows, "marker": {"color": GREY, "size": 8}}
    data.insert(2, {"mode": "markers", "name": "a", **dots, **tips})
    return parts.framed(
        parts.first_of(shown, result),
        [{"type": "scatter", **trace} for trace in data],
        xaxis=parts.axis(f"share of {result.unit}s", rangemode="tozero", **PERCENT),
        showlegend=True,
        margin={"l": 12, "r": 16, "t": 64, "b": 12},
        **parts.row_axis(parts.patterns(shown)),
    )
