"""The grid. An interval of a column is an item, so a row is a basket and a cell is an itemset."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data.sets import Sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int32s, Mask
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import over_spans


@dataclass(frozen=True, eq=False)
class Grid:
    """Interval `i` of a column is item ``column * stride + i``, and lies from edge `i` to below
    the next. The last item of each column stands for a value outside the grid."""

    edges: Floats
    """A row for each column. One with fewer intervals repeats its last edge."""
    whole: Mask
    """The columns of whole numbers."""

    @classmethod
    def over(cls, rows: Floats, intervals: int) -> Self:
        def measure(first: int, last: int) -> Floats:
            found = np.array([rows[first], rows[first], np.zeros(rows.shape[1])])
            _measure(rows[first:last], found)
            return found

        found = np.array(over_spans(measure, len(rows)))
        low, high = found[:, 0].min(axis=0), found[:, 1].max(axis=0)
        sizes = np.maximum(-low, high)
        whole = ~found[:, 2].any(axis=0) & (sizes < 2**52)
        ends = zip(low.tolist(), high.tolist(), whole, strict=True)
        return cls(np.array([_edges(*each, intervals) for each in ends], np.float64), whole)

    @property
    def stride(self) -> int:
        return self.edges.shape[1]

    @cached_property
    def labels(self) -> pa.Array:
        return arrays.to_arrow(np.arange(self.edges.size))

    @cached_property
    def shares(self) -> Floats:
        """The part of its column's range that each item covers."""
        widths = np.diff(self.edges, append=self.edges[:, -1:])
        spans = widths.sum(axis=1, keepdims=True)
        return (widths / np.where(spans > 0, spans, 1)).ravel()

    def baskets(self, rows: Floats) -> Sets:
        codes = arrays.empty(rows.size, np.int32).reshape(rows.shape)
        with np.errstate(all="ignore"):
            scales = np.count_nonzero(np.diff(self.edges), axis=1) / np.ptp(self.edges, axis=1)
        scales[~np.isfinite(scales)] = 0
        over_spans(_code, len(rows), rows, self.edges, scales, codes)
        return Sets.from_matrix(codes, self.labels)

    def subspaces(self, cells: Sets) -> Sets:
        """The columns of each cell."""
        return Sets(cells.offsets, cells.codes // self.stride, self.labels)

    def bounds(self, column: int, first: int, last: int) -> tuple[float, float]:
        """The lowest value in a run of intervals, and the lowest above them."""
        return float(self.edges[column, first]), float(self.edges[column, last + 1])

    def condition(self, name: str, column: int, first: int, last: int) -> str:
        """A run of intervals in words, exactly."""
        low, high = self.bounds(column, first, last)
        if self.whole[column]:
            low, high = int(low), int(high) - 1
            return f"{name} = {low}" if low == high else f"{low} <= {name} <= {high}"
        closed = high == self.edges[column, -1]
        high = math.nextafter(high, -math.inf) if closed else high
        left, right = (repr(each + 0.0).removesuffix(".0") for each in (low, high))
        return f"{left} <= {name} {'<=' if closed else '<'} {right}"


def _edges(low: float, high: float, whole: bool, intervals: int) -> list[float]:
    """Equal steps, rounded to the third digit of a step so that descriptions are short and exact.

    Whole numbers are never parted from their own interval, and a constant column has none.
    """
    step = (high - low) / intervals
    if step < 1e-300:
        return [low] * (intervals + 1)
    if whole:
        values = int(high - low) + 1
        parts = min(values, intervals)
        return [low + min(values, -(-values * at // parts)) for at in range(intervals + 1)]
    places = 2 - math.floor(math.log10(step))
    edges = [round(low + step * at, places) for at in range(intervals + 1)]
    if edges[0] > low:
        edges[0] = min(low, round(edges[0] - 10.0**-places, places))
    if edges[-1] < high:
        edges[-1] = max(high, round(edges[-1] + 10.0**-places, places))
    edges[-1] = math.nextafter(edges[-1], math.inf)  # the maximum belongs in the last interval
    return edges


@kernel
def _measure(rows: Floats, found: Floats) -> None:
    """Each column's lowest and highest value, and its largest fractional part."""
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            found[0, column] = min(found[0, column], value)
            found[1, column] = max(found[1, column], value)
            found[2, column] = max(found[2, column], value - np.floor(value))


@kernel
def _code(first: int, last: int, rows: Floats, edges: Floats, scales: Floats, out: Int32s) -> None:
    """Arithmetic guesses the interval, and the edges decide."""
    outside = edges.shape[1] - 1
    for row in range(first, last):
        for column in range(rows.shape[1]):
            value, at = rows[row, column], outside
            if edges[column, 0] <= value < edges[column, outside]:
                at = min(int((value - edges[column, 0]) * scales[column]), outside - 1)
                while value < edges[column, np.uint32(at)]:
                    at -= 1
                while value >= edges[column, np.uint32(at + 1)]:
                    at += 1
            out[row, column] = column * edges.shape[1] + at
