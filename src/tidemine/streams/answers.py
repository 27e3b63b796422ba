"""What summaries answer with: a number with its bounds, or a table."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from tidemine.results.plain import PlainTable
from tidemine.results.plots import parts
from tidemine.runtime.arrays import to_arrow

if TYPE_CHECKING:
    from plotly import graph_objects


class Estimate(float):
    """A number that also knows the `low` and `high` between which the truth lies."""

    low: float
    high: float
    guarantee: str

    def __new__(cls, value: float, low: float = 0, high: float = 0, guarantee: str = "") -> Self:
        made = super().__new__(cls, value)
        made.low, made.high, made.guarantee = float(low), float(high), guarantee
        return made

    def __repr__(self) -> str:
        return f"<Estimate {self:,.12g}, from {self.low:,.12g} to {self.high:,.12g}>"

    def __str__(self) -> str:
        return float.__repr__(self)

    def to_arrow(self) -> pa.Table:
        """One row: ``estimate``, ``low`` and ``high``; whole numbers if all three are."""
        row = np.array([self, self.low, self.high])
        if np.all((np.abs(row) < 2**53) & (row == np.rint(row))):
            row = row.astype(np.int64)
        return arrow_table({"estimate": row[:1], "low": row[1:2], "high": row[2:]})


class Steps(PlainTable):
    """Consecutive ranges from ``start`` to ``end``, each with a ``mean`` or a ``count``."""

    noun = "bucket"

    def figure(self) -> parts.Figure:
        """A bar over each range. A count is its area."""
        if not len(self):
            return parts.empty("No values")
        start, end = parts.numbers(self, "start"), parts.numbers(self, "end")
        with np.errstate(invalid="ignore", divide="ignore"):
            widths = end - start
            if "mean" in self.columns:
                along, up, heights = "position", "mean", parts.numbers(self, "mean")
            else:
                along, up, heights = "value", "density", parts.numbers(self, "count") / widths
        trace = {"type": "bar", "x": parts.listed(start), "y": parts.listed(heights), "offset": 0}
        trace |= {"width": np.nan_to_num(widths).tolist(), "marker": {"color": parts.TEAL}}
        axes = {"xaxis": parts.axis(along), "yaxis": parts.axis(up)}
        return parts.framed(f"{up.capitalize()} by {along}", [trace | parts.tooltips(self)], **axes)

    def plot(self, kind: str | None = None, n: int | None = None) -> "graph_objects.Figure":
        from plotly import graph_objects

        if kind is not None:
            return super().plot(kind, n)
        drawn = (self if n is None else self.head(n)).figure()
        return graph_objects.Figure(drawn["data"], drawn["layout"] | {"template": "plotly_white"})


def arrow_table(columns: Mapping[str, Any]) -> pa.Table:
    made = [each if isinstance(each, pa.Array) else to_arrow(each) for each in columns.values()]
    return pa.Table.from_arrays(made, list(columns))
