"""Subspace clusters in words and as a table."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import pyarrow as pa

from tidemine.clusters.clique.covers import Box, Rectangle, SubspaceCluster, cover
from tidemine.clusters.clique.joining import Clusters
from tidemine.clusters.clusterer import NOISE
from tidemine.data.labels import text_array
from tidemine.runtime.arrays import offsets_of, to_arrow
from tidemine.runtime.messages import counted, printable

_RECTANGLES = 3
"""The most that a summary spells out for one cluster."""


def described(found: Clusters, names: Sequence[str], cluster: int) -> SubspaceCluster:
    columns, intervals, counts = found.places(cluster)
    boxes = cover(intervals, counts)
    rectangles = (_rectangle(found, names, columns.tolist(), *each) for each in boxes)
    named = tuple(names[column] for column in columns)
    return SubspaceCluster(named, int(counts.sum()), len(counts), tuple(rectangles))


def conditions(found: Clusters, names: Sequence[str], cluster: int) -> Sequence[str]:
    """The ranges that a cluster spans, and a word if it does not fill them."""
    columns, intervals, _ = found.places(cluster)
    box = list(zip(intervals.min(axis=0).tolist(), intervals.max(axis=0).tolist(), strict=True))
    spanned = _rectangle(found, names, columns.tolist(), box, 0).conditions
    filled = len(intervals) == np.prod(np.ptp(intervals, axis=0) + 1.0)
    return spanned if filled else [*spanned, "in a dense cell"]


def _rectangle(
    found: Clusters, names: Sequence[str], columns: list[int], box: Box, rows: int
) -> Rectangle:
    sides = [(names[column], column, *run) for column, run in zip(columns, box, strict=True)]
    bounds = {name: found.grid.bounds(*place) for name, *place in sides}
    return Rectangle(bounds, tuple(found.grid.condition(*side) for side in sides), rows)


def table(clusters: Sequence[SubspaceCluster], rows: int, noise: int) -> pa.Table:
    """If there is noise, a last row stands for it."""
    if noise:
        clusters = [*clusters, SubspaceCluster((), noise, 0, ())]
    labels = [at if each.cells else NOISE for at, each in enumerate(clusters)]
    sizes = np.array([each.rows for each in clusters], np.int64)
    offsets = offsets_of(np.array([len(each.columns) for each in clusters], np.int64))
    names = text_array(name for each in clusters for name in each.columns)
    columns = {
        "cluster": to_arrow(np.array(labels, np.int64)),
        "rows": to_arrow(sizes),
        "share": to_arrow(sizes / max(rows, 1)),
        "columns": pa.ListArray.from_arrays(to_arrow(offsets.astype(np.int32)), names),
        "description": text_array(str(each) or "noise" for each in clusters),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def text(found: Clusters, names: Sequence[str], rows: int, support: float, most: int) -> str:
    lines = [
        f"{counted(len(found), 'cluster')}, in cells with {percent(support)} of the rows or more"
    ]
    for at in range(min(most, len(found))):
        cluster = described(found, names, at)
        size = f"{counted(cluster.rows, 'row')} ({cluster.rows / rows:.1%})"
        lines.append(f"{at}: {size} in {', '.join(cluster.columns)}")
        for place, rectangle in enumerate(cluster.rectangles[:_RECTANGLES]):
            lines.append(f"  {'or' if place else '  '} {rectangle}")
        if (more := len(cluster.rectangles) - _RECTANGLES) > 0:
            lines.append(f"  or {counted(more, 'smaller rectangle')}")
    if len(found) > most:
        lines.append(f"and {len(found) - most:,} more")
    return "\n".join(map(printable, lines))


def percent(share: float | Fraction) -> str:
    return f"{float(share) * 100:g}%"
