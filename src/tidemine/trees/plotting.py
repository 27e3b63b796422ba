"""A tree as a Plotly figure: tests on the branches, and nodes coloured by their class."""

import textwrap
from typing import Any

import plotly.graph_objects as go
from plotly.colors import qualitative

from tidemine.results.plots.parts import plain
from tidemine.runtime.messages import printable
from tidemine.trees.nodes import YES
from tidemine.trees.tree import Tree


def figure(tree: Tree, max_depth: int | None) -> Any:
    """The root is on the left and each end has a line of its own, so that tests have room."""
    visits = list(tree.walk(max_depth))
    ends = [v.node for v in visits if tree.is_leaf(v.node) or v.depth == max_depth]
    height = {node: float(line) for line, node in enumerate(ends)}
    drawn, sizes = go.Figure(), tree.nodes.counts.sum(axis=1)
    xs: list[float | None] = []
    ys: list[float | None] = []
    for node, depth, _, _ in reversed(visits):
        if node not in height:
            yes, no = (height[child] for child in tree.nodes.table[node, YES:].tolist())
            height[node] = (yes + no) / 2
            xs += [depth + 1, depth, depth, depth + 1, None]
            ys += [yes, yes, no, no, None]
    line = {"color": "#9aa5b1", "width": 1}
    drawn.add_scatter(x=xs, y=ys, mode="lines", line=line, hoverinfo="skip", showlegend=False)
    tests = [(visit, visit.test.text(brief=True)) for visit in visits if visit.test]
    drawn.add_scatter(
        x=[visit.depth - 0.96 for visit, _ in tests],
        y=[height[visit.node] for visit, _ in tests],
        text=[_safe(text, 30) for _, text in tests],
        mode="text",
        textposition="top right",
        textfont={"size": 11},
        hoverinfo="skip",
        showlegend=False,
    )
    is_end = set(ends)
    for label in sorted({int(tree.majority[visit.node]) for visit in visits}):
        own = [visit for visit in visits if tree.majority[visit.node] == label]
        hovers = [[*(c.text(True) for c in v.path.values()), tree.verdict(v.node)] for v in own]
        drawn.add_scatter(
            x=[visit.depth for visit in own],
            y=[height[visit.node] for visit in own],
            name=_safe(str(tree.schema.classes[label])),
            mode="markers+text",
            text=[_safe(tree.verdict(v.node)) if v.node in is_end else "" for v in own],
            textposition="middle right",
            hovertext=[
                "<br>".join(_safe(part) for line in lines for part in textwrap.wrap(line, 70))
                for lines in hovers
            ],
            hoverinfo="text",
            marker={
                "size": [7 + 19 * (sizes[v.node] / max(sizes[0], 1)) ** 0.5 for v in own],
                "color": qualitative.Dark24[label % len(qualitative.Dark24)],
                "opacity": 1,
            },
        )
    deepest = max(visit.depth for visit in visits)
    return drawn.update_layout(
        template="plotly_white",
        height=max(240, 100 + 36 * len(ends)),
        margin={"l": 10, "r": 10, "t": 40, "b": 10},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        xaxis={"visible": False, "range": [-0.15, deepest + 1.2]},
        yaxis={"visible": False, "range": [len(ends) - 0.5, -0.8]},
    )


def _safe(text: str, width: int | None = None) -> str:
    return plain(printable(text), width)
