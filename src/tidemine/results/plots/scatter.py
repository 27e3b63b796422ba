"""Pictures with a point for each pattern."""

from typing import Any

import numpy as np

from tidemine.results.plots import parts
from tidemine.results.plots.parts import CORAL, GREY, HEAT, PERCENT, TEAL, Figure
from tidemine.results.result import Result
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.messages import counted

POINTS = 1_500
"""More than this only hide each other, and slow the page."""


def rules(result: Result, n: int = POINTS, ringed: Result | None = None) -> Figure:
    """Confidence against support, coloured by lift. The rules in `ringed` stand out."""
    rows, title = _spread(result, n, "lift")
    rows = rows[np.argsort(parts.numbers(result.take(rows), "lift"), kind="stable")]
    shown = result.take(rows)
    layers = [_points(shown, size=7, opacity=0.75) | {"customdata": rows.tolist()}]
    if ringed is not None and len(ringed):
        ring = {"color": GREY, "width": 2}
        layers[0]["marker"] |= {"size": 6, "opacity": 0.45}
        layers.append(_points(ringed, size=13, line=ring))
        layers[1]["customdata"] = list(range(len(ringed)))
    lifts = np.concatenate([layer["marker"]["color"] for layer in layers])
    return parts.framed(
        title,
        layers,
        xaxis=_share_axis("support", parts.numbers(shown, "support")),
        yaxis=parts.axis("confidence", **PERCENT),
        coloraxis=lift_scale(lifts),
    )


def changes(result: Result, n: int = POINTS) -> Figure:
    """Support on side b against that on side a. A support of 0 is drawn at the edge."""
    rows, title = _spread(result, n, "ratio")
    shown = result.take(rows)
    a, b = (parts.numbers(shown, f"support_{side}") for side in "ab")
    both = np.concatenate([a, b])
    low, high = both[both > 0].min(initial=1) / 1.5, both.max()
    points = {
        "x": a.clip(low).tolist(),
        "y": b.clip(low).tolist(),
        "marker": {"color": np.where(b >= a, TEAL, CORAL).tolist(), "size": 7, "opacity": 0.75},
    }
    diagonal = {"x": [low, high], "y": [low, high], "line": {"color": GREY, "width": 1}}
    return parts.framed(
        title,
        [
            {"type": "scatter", "mode": "lines", "hoverinfo": "skip", **diagonal},
            {"type": "scatter", "mode": "markers", **points, **parts.tooltips(shown)},
        ],
        xaxis=_share_axis("support in a", both.clip(low)),
        yaxis=_share_axis("support in b", both.clip(low)),
    )


def lift_scale(logs: Floats) -> dict[str, Any]:
    """A colour axis for the logarithms of some lifts, marked with the lifts themselves."""
    low, high = float(logs.min()), float(max(logs.max(), logs.min() + 0.05))
    ticks = np.linspace(low, high, 4)
    labels = [f"{lift:,.0f}" if lift >= 10 else f"{lift:.2g}" for lift in 10**ticks]
    bar = {
        "title": {"text": "lift", "font": {"size": 12}},
        "thickness": 10,
        "len": 220,
        "lenmode": "pixels",
    }
    bar |= {"outlinewidth": 0, "tickvals": ticks.tolist(), "ticktext": labels}
    return {"colorscale": HEAT, "cmin": low, "cmax": high, "colorbar": bar}


def log_lifts(result: Result) -> list[float]:
    return np.log10(np.nan_to_num(parts.numbers(result, "lift"), nan=1).clip(1e-9, 1e18)).tolist()


def _points(shown: Result, **marker: Any) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": parts.listed(parts.numbers(shown, "support")),
        "y": parts.listed(parts.numbers(shown, "confidence")),
        "marker": {"color": log_lifts(shown), "coloraxis": "coloraxis", **marker},
        **parts.tooltips(shown),
    }


def _spread(result: Result, n: int, measure: str) -> tuple[Int64s, str]:
    """Up to `n` rows, and what to call them. Most lie at even steps, to show the shape of the
    whole. A tenth are the highest by `measure`, which a sample would miss."""
    total = counted(len(result), result.noun)
    if len(result) <= n:
        return np.arange(len(result)), total
    highest = np.argpartition(-parts.numbers(result, measure), n // 10)[: n // 10]
    others = np.delete(np.arange(len(result)), highest)
    steps = np.linspace(0, len(others) - 1, n - len(highest)).astype(np.int64)
    return np.concatenate([others[steps], highest]), f"A sample: {n:,} of {total}"


def _share_axis(title: str, shares: Floats) -> dict[str, Any]:
    """Logarithmic, unless the shares lie close together."""
    if shares.min() <= 0 or shares.max() < 5 * shares.min():
        return parts.axis(title, **PERCENT)
    ticks = [digit * 10.0**power for power in range(-9, 1) for digit in (1, 2, 5)]
    return parts.axis(title, type="log", tickvals=ticks, **PERCENT)
