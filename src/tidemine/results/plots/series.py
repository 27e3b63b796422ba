"""A picture of any table: one measure along its first column."""

from typing import Any

import pyarrow as pa

from tidemine.data.columns import is_number
from tidemine.results.plots import parts
from tidemine.results.plots.parts import GREY, PERCENT, TEAL, Figure
from tidemine.results.result import Result

_PREFERRED = ("confidence", "support", "estimate", "score", "baskets", "rows", "count")
_SHARES = ("confidence", "support")
_BARS = 25


def table(
    result: Result, n: int | None = None, measure: str | None = None, level: float | None = None
) -> Figure:
    """A line if the first column holds times, and otherwise bars. `level` is marked across it."""
    sample = result.head(1).to_arrow()
    numeric = [field.name for field in sample.schema if is_number(field.type)]
    candidates = [name for name in _PREFERRED if name in numeric] + numeric[::-1]
    if not candidates:
        return parts.empty("No numbers to draw")
    measure = measure or candidates[0]
    over_time = pa.types.is_temporal(sample.schema[0].type)
    shown = result.head(n or (5_000 if over_time else _BARS))
    values = parts.numbers(shown, measure)
    scale = parts.axis(measure.replace("_", " "), rangemode="tozero")
    scale |= PERCENT if measure in _SHARES else {}
    trace: dict[str, Any] = parts.tooltips(shown)
    if measure == "estimate" and {"low", "high"} <= set(numeric):
        up, down = parts.numbers(shown, "high") - values, values - parts.numbers(shown, "low")
        bounds = {"array": parts.listed(up), "arrayminus": parts.listed(down), "color": GREY}
        trace["error_y" if over_time else "error_x"] = bounds
    if over_time:
        cells = shown.column(shown.columns[0]).to_pylist()
        times = [None if time is None else str(time) for time in cells]
        trace |= {"type": "scatter", "mode": "lines+markers", "x": times, "y": parts.listed(values)}
        trace |= {"line": {"color": TEAL, "width": 2}, "marker": {"size": 5}, "cliponaxis": False}
        layout = {"xaxis": parts.axis("", showgrid=False), "yaxis": scale, "height": 300}
    else:
        trace |= {"type": "bar", "orientation": "h", "x": parts.listed(values), "width": 0.62}
        trace |= {"y": list(range(len(shown))), "marker": {"color": TEAL, "cornerradius": 3}}
        layout = {"xaxis": scale, **parts.row_axis(parts.patterns(shown))}
    if level is not None:
        along, across = "xy" if over_time else "yx"
        line = {f"{along}ref": "paper", f"{along}0": 0, f"{along}1": 1}
        line |= {f"{across}0": level, f"{across}1": level}
        dashed = {"color": GREY, "width": 1.5, "dash": "dot"}
        layout["shapes"] = [{"type": "line", "line": dashed, **line}]
    title = f"{measure} by {shown.columns[0]}".replace("_", " ").capitalize()
    if len(shown) < len(result):
        title += f": the first {len(shown):,} of {len(result):,}"
    return parts.framed(title, [trace], **layout)
