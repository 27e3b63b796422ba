"""Clusters as a Plotly figure: two columns, a ring for each cluster, and some of the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from tidemine.clusters import table
from tidemine.clusters.features import Features
from tidemine.data.readers.table import find_column, no_such_column
from tidemine.results.plots import parts
from tidemine.runtime.arrays import Array, Floats
from tidemine.runtime.messages import counted, printable

POINTS = 4_000
"""More than this only hide each other, and slow the page."""

_RINGS = 500
_COLOURS = (parts.TEAL, parts.CORAL, *qualitative.Plotly[:1], *qualitative.Plotly[3:])
_CIRCLE = np.append(np.exp(1j * np.linspace(0, 2 * np.pi, 41)), np.nan)


def figure(
    clusters: Features,
    names: Sequence[str],
    points: tuple[Floats, Array] | None,
    x: str | None,
    y: str | None,
) -> Any:
    """Each ring lies two standard deviations from its centre. One column is drawn by cluster."""
    across, up = _axes(clusters, names, x, y)
    shown = np.sort(np.argsort(-clusters.weights, kind="stable")[:_RINGS])
    title = counted(len(clusters.weights), "cluster")
    if len(shown) < len(clusters.weights):
        title = f"The largest {_RINGS} of {title}"

    def places(rows: Floats, labels: Array) -> Array:
        return rows[:, across] + 1j * (labels if up is None else rows[:, up])

    layers = []
    if points is not None:
        rows, labels = (each[:: max(1, len(each) // POINTS)] for each in points)
        for colour, own in _by_colour(labels):
            dots = {"color": colour, "size": 4, "opacity": 0.5}
            layers.append(_layer(places(rows[own], labels[own]), "markers", marker=dots))
    centres = places(clusters.means[shown], shown)
    reach = 2 * places(clusters.spreads[shown], np.full(len(shown), 0.15))
    shares = clusters.weights / (clusters.weights.sum() or 1)
    for colour, own in _by_colour(shown):
        rings = np.outer(reach[own].real, _CIRCLE.real) + 1j * np.outer(
            reach[own].imag, _CIRCLE.imag
        )
        line = {"color": colour, "width": 1.5}
        layers.append(_layer((centres[own, None] + rings).ravel(), "lines", line=line))
    hovers = [
        "<br>".join(
            [
                f"<b>Cluster {cluster}</b>: {shares[cluster]:.1%} of the rows",
                *(_safe(text) for text in table.whereabouts(clusters, names, cluster)),
            ]
        )
        for cluster in shown.tolist()
    ]
    marker = {
        "color": [_COLOURS[cluster % len(_COLOURS)] for cluster in shown],
        "size": (7 + 17 * np.sqrt(shares[shown])).tolist(),
        "opacity": 1,
        "line": {"color": "white", "width": 1},
    }
    named = {"text": list(map(str, shown)), "textposition": "top right"} if len(shown) <= 30 else {}
    layers.append(
        _layer(centres, "markers+text", marker=marker, hoverinfo="text", hovertext=hovers, **named)
    )
    drawn = parts.framed(
        f"{title}; rings at two standard deviations",
        layers,
        xaxis=parts.axis(printable(names[across])),
        yaxis=parts.axis("cluster" if up is None else printable(names[up])),
        template="plotly_white",
    )
    return go.Figure(drawn["data"], drawn["layout"])


def _axes(
    clusters: Features, names: Sequence[str], x: str | None, y: str | None
) -> tuple[int, int | None]:
    asked = [None if name is None else _position(name, names) for name in (x, y)]
    ranked = np.argsort(-table.separation(clusters), kind="stable").tolist()
    best = iter(sorted([each for each in ranked if each not in asked][: asked.count(None)]))
    across, up = (next(best, None) if each is None else each for each in asked)
    return across or 0, up


def _position(name: str, names: Sequence[str]) -> int:
    if (found := find_column(name, names)) is None:
        raise no_such_column(name, names)
    return names.index(found)


def _by_colour(labels: Array) -> list[tuple[str, Array]]:
    """Noise is grey, and comes first so that it lies beneath."""
    codes = np.where(labels < 0, -1, labels % len(_COLOURS))
    return [(parts.GREY if c < 0 else _COLOURS[c], codes == c) for c in np.unique(codes)]


def _layer(places: Array, mode: str, **style: Any) -> dict[str, Any]:
    at = {"x": parts.listed(places.real), "y": parts.listed(places.imag)}
    return {"type": "scatter", "mode": mode, "hoverinfo": "skip", **at, **style}


def _safe(text: str) -> str:
    return parts.plain(printable(text))
