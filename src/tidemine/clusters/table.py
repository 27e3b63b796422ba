"""Clusters in figures and in words."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tidemine.clusters.features import Features
from tidemine.data.readers.table import unique_names
from tidemine.data.regions import OUTSIDE
from tidemine.results import views
from tidemine.results.plain import PlainTable
from tidemine.runtime.arrays import Floats, to_arrow
from tidemine.runtime.messages import counted

_TELLING = 3
"""The most columns that a description names."""


def of(clusters: Features, names: Sequence[str], noise: float = 0) -> pa.Table:
    """A row for each cluster, and if there is noise a last one for that, without a centre."""
    count = len(clusters.weights)
    labels, sizes = np.arange(count), clusters.weights
    places = [to_arrow(each) for each in (clusters.radii, *clusters.means.T)]
    if noise:
        labels, sizes = np.append(labels, OUTSIDE), np.append(sizes, noise)
        places = [pa.concat_arrays([each, pa.nulls(1, each.type)]) for each in places]
    shares = sizes / (sizes.sum() or 1)
    if np.array_equal(sizes, sizes.round()) and sizes.sum() < 2**53:
        sizes = sizes.astype(np.int64)
    columns = [*map(to_arrow, (labels, sizes, shares)), *places]
    return pa.Table.from_arrays(
        columns, unique_names(["cluster", "rows", "share", "radius", *names])
    )


def as_text(table: pa.Table, rows: int = 20) -> str:
    """A heading and the first rows."""
    clusters = sum(label != OUTSIDE for label in table.column(0).to_pylist())
    _, *lines = views.as_text(PlainTable.from_arrow(table), rows).splitlines()
    return "\n".join([counted(clusters, "cluster"), *lines])


def separation(clusters: Features) -> Floats:
    """For each column, the share of its variance that lies between the clusters."""
    between = clusters.weights @ np.square(clusters.means - _centre(clusters))
    total = between + clusters.scatter.sum(axis=0)
    return between / np.where(total > 0, total, 1)


def whereabouts(clusters: Features, names: Sequence[str], cluster: int) -> list[str]:
    """Such as ``["age 31 ± 4.2"]``, for the columns in which a cluster is most unlike the rest."""
    gaps, spreads = np.square(clusters.means - _centre(clusters)), clusters.spreads[cluster]
    total = clusters.weights @ gaps + clusters.scatter.sum(axis=0)
    unlike = gaps[cluster] / np.where(total > 0, total, 1)
    telling = np.sort(np.argsort(-unlike, kind="stable")[:_TELLING])
    return [f"{names[c]} {_about(clusters.means[cluster, c], spreads[c])}" for c in telling]


def _centre(clusters: Features) -> Floats:
    return clusters.weights @ clusters.means / (clusters.weights.sum() or 1)


def _about(mean: float, spread: float) -> str:
    """To the second digit of the spread."""
    if spread <= abs(mean) * 1e-12:
        return f"= {mean:,.12g}"
    places = 1 - math.floor(math.log10(spread))
    return " ± ".join(f"{round(each, places) + 0:,.{max(places, 0)}f}" for each in (mean, spread))
