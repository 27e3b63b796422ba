"""Emptying a buffer of rows into a bounded summary: discard, compress and retain.

The method is that of Bradley, Fayyad and Reina (1998). A model of the rows so far guides it, so no
feature straddles a border between that model's clusters.
"""

from typing import NamedTuple

import numpy as np

from tidemine.clusters.features import Features, parts
from tidemine.clusters.lanes import LANES
from tidemine.clusters.lloyd import seeds
from tidemine.clusters.nearest import Centres, nearest, padded
from tidemine.runtime.arrays import Array, Floats, Int64s, offsets_of
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import parallel

SETS = ("discarded", "compressed", "retained")
DISCARDED, COMPRESSED, RETAINED = range(3)

_RETAINED = 256
"""The most rows that a buffer leaves as they are."""


class Summary(NamedTuple):
    """Stands for every row that has been read."""

    entries: Features
    sets: Array
    """The position in SETS of each entry's set."""

    def retaining(self, rows: Features) -> "Summary":
        sets = np.append(self.sets, np.full(rows.size, RETAINED, np.int8))
        return Summary(Features.joined([self.entries, rows]), sets)


class Guide(NamedTuple):
    """The clusters of a model, and its costs as `Centres` takes them."""

    clusters: Features
    scales: Floats | None = None
    offsets: Floats | float = 0.0

    def centres(self) -> Centres:
        return Centres.of(self.clusters.means, self.scales, self.offsets)


def capacity(count: int) -> int:
    """The most entries in a summary for `count` clusters."""
    return max(4096, 4 * count * LANES)


def _groups(count: int, width: int) -> int:
    """How many compressed groups each cluster gets: more while they fit in the fastest cache."""
    return padded(max(1, min(1024 // count, 128, max(32, 512 // width))))


def preview(summary: Summary, rows: Features, size: int, random: np.random.Generator) -> Features:
    """The summary, and a weighted sample that stands for the buffer: what a guide is fitted on."""
    if rows.size > size:
        marks, total = (np.arange(size) + random.random(size)) / size, rows.weights.sum()
        if rows.weights.min() == rows.weights.max():
            drawn = (marks * rows.size).astype(np.int64)
        else:
            drawn = np.searchsorted(np.cumsum(rows.weights), marks * total)
        rows = Features.rows(rows.means.take(drawn, 0, mode="clip"), np.full(size, total / size))
    return Features.joined([summary.entries, rows]) if summary.entries.size else rows


def compress(
    summary: Summary, rows: Features, seen: Features, guide: Guide, random: np.random.Generator
) -> Summary:
    """A summary of the old summary and the buffer. `seen` is their `preview`.

    Each row or old entry goes to its cluster. There it is discarded into the cluster's own feature,
    if it lies within the mean Mahalanobis radius and no group is nearer; or else compressed into
    the nearest of the cluster's groups. Those that this would move furthest are retained instead.
    """
    clusters, centres = guide.clusters, guide.centres()
    count, each = clusters.size, _groups(*clusters.means.shape)
    groups, variances = _seeded(seen, guide, centres, each, random), clusters.variances
    varying = variances > 0
    shapes = varying / np.where(varying, variances * varying.sum(axis=1, keepdims=True), 1)

    def sort(entries: Features, room: int) -> tuple[Features, Int64s]:
        """The cells of the entries, and the entries that stay out of them."""
        cells, moves = np.empty(entries.size, np.int64), np.empty(entries.size)

        def place(cut: slice) -> None:
            own = entries.weights[cut], entries.means[cut]
            _place(*own, *centres, *groups, clusters.means, shapes, cells[cut], moves[cut])

        parallel(place, parts(entries.size, centres.work + groups.work // count))
        far = _largest(moves, room)
        cells[far] = -1
        return entries.merged(cells, count * (each + 1)), far

    (old, kept), (new, far) = sort(summary.entries, capacity(count) // 8), sort(rows, _RETAINED)
    cells = Features.pooled([old, new])
    filled = np.flatnonzero(cells.weights)
    sets = np.where(filled < count * each, COMPRESSED, DISCARDED).astype(np.int8)
    entries = Features.joined([cells.take(filled), summary.entries.take(kept)])
    return Summary(entries, np.append(sets, summary.sets[kept])).retaining(rows.take(far))


def _largest(values: Floats, count: int) -> Int64s:
    """Where the values above 0 and above all but `count` others are."""
    rest = len(values) - count - 1
    return np.flatnonzero(values > (np.partition(values, rest)[rest] if rest >= 0 else 0))


def _seeded(
    seen: Features, guide: Guide, centres: Centres, each: int, random: np.random.Generator
) -> Centres:
    """The places of `each` groups for each cluster, spread over its members as k-means++ does."""
    means, labels = guide.clusters.means, centres.nearest(seen.means)[0]
    order = np.argsort(labels, kind="stable")
    bounds = offsets_of(np.bincount(labels, minlength=len(means))).tolist()
    gaps = seen.means.take(order, 0) - means.take(labels[order], 0)
    if guide.scales is not None:
        gaps *= np.sqrt(guide.scales)[labels[order]]
    members, closest = Features.rows(gaps, seen.weights[order]), np.einsum("ij,ij->i", gaps, gaps)
    chosen = np.full((len(means), each), -1)
    for cluster, own in enumerate(map(slice, bounds, bounds[1:])):
        drawn = seeds(members.take(own), closest[own], each, random)
        chosen[cluster, : len(drawn)] = order[own][drawn]
    scales = None if guide.scales is None else guide.scales.repeat(each, axis=0)
    return Centres.of(seen.means[chosen.ravel()], scales, np.where(chosen.ravel() < 0, np.inf, 0))


@kernel
def _place(
    weights: Floats,
    rows: Floats,
    places: Floats,
    scales: Floats,
    offsets: Floats,
    group_places: Floats,
    group_scales: Floats,
    group_offsets: Floats,
    means: Floats,
    shapes: Floats,
    cells: Int64s,
    moves: Floats,
) -> None:
    """Each row's cell, and the cost of moving it there. The clusters' own cells come last."""
    blocks = len(group_places) // len(means)
    for row in range(len(rows)):
        cells[row], cost = nearest(rows, row, places, scales, offsets, 0, len(places))
        moves[row] = cost - offsets[cells[row]]
    for row in range(len(rows)):
        cluster = cells[row]
        first = cluster * blocks
        cell, move = nearest(
            rows, row, group_places, group_scales, group_offsets, first, first + blocks
        )
        if moves[row] <= move:
            radius = 0.0
            for column in range(rows.shape[1]):
                gap = rows[row, column] - means[cluster, column]
                radius += gap * gap * shapes[cluster, column]
            if radius <= 1 or move == np.inf:
                cell, move = len(group_places) * LANES + cluster, moves[row]
        cells[row], moves[row] = cell, move * weights[row]
