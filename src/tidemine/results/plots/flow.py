"""Sequential rules as bands from what came first to what followed."""

from tidemine.results.plots import parts
from tidemine.results.plots.parts import CORAL, TEAL, Figure
from tidemine.results.result import Result
from tidemine.results.views import pattern_text


def rules(result: Result, n: int = 12) -> Figure:
    """The first `n` rules, each as wide as its count of customers."""
    shown = result.head(n)
    ends = [
        [(side, pattern_text(steps)) for steps in shown.column(side).to_pylist()]
        for side in ("antecedent", "consequent")
    ]
    nodes = {end: node for node, end in enumerate(dict.fromkeys([*ends[0], *ends[1]]))}
    bands = {
        "type": "sankey",
        "arrangement": "fixed",
        "textfont": {"size": 12, "shadow": "none"},
        "node": {
            "label": [parts.plain(text, 30) for _, text in nodes],
            "color": [TEAL if side == "antecedent" else CORAL for side, _ in nodes],
            "line": {"width": 0},
            "thickness": 8,
            "pad": 14,
            "hoverinfo": "none",
        },
        "link": {
            "source": [nodes[end] for end in ends[0]],
            "target": [nodes[end] for end in ends[1]],
            "value": shown.column("count").to_pylist(),
            "color": "rgba(20, 156, 160, 0.18)",
            "customdata": parts.tooltips(shown)["hovertext"],
            "hovertemplate": "%{customdata}<extra></extra>",
        },
    }
    title = f"{parts.first_of(shown, result)}: left, then right"
    return parts.framed(title, [bands], height=120 + 30 * len(shown))
