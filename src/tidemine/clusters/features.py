"""The cluster feature: a weight, a mean and the scatter about that mean.

Sums of squares about the origin lose every digit on data that lies far from it. A feature is
summed about its own first row instead, and features merge through the gaps between their means.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tidemine.clusters.lanes import LANES, fused, load, splat, store
from tidemine.runtime.arrays import Array, Floats, Int64s, for_kernel
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel

_PART = 1 << 20
"""The multiplications that repay the waking of a thread."""


class Features(NamedTuple):
    """Groups of rows, one to a line. A group without rows has zeros."""

    weights: Floats
    means: Floats
    scatter: Floats
    """For each column, the weighted sum of squared distances from the mean. Plain `rows` have no
    columns here."""

    @classmethod
    def zeros(cls, count: int, width: int) -> "Features":
        return cls(np.zeros(count), np.zeros((count, width)), np.zeros((count, width)))

    @classmethod
    def rows(cls, rows: Array, weights: Array | None = None) -> "Features":
        """Each row as a group of its own, without a copy."""
        weights = np.ones(len(rows)) if weights is None else for_kernel(weights, np.float64)
        return cls(weights, for_kernel(rows, np.float64), np.empty((len(rows), 0)))

    @classmethod
    def of(cls, rows: Array, labels: Array, count: int, weights: Array | None = None) -> "Features":
        """The rows with each label below `count`. Those with a negative one are left out."""
        return cls.rows(rows, weights).merged(labels, count)

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        """The groups of each part, end to end."""
        width = max(part.scatter.shape[1] for part in parts)
        even = (
            part if part.scatter.shape[1] == width else (*part[:2], np.zeros(part.means.shape))
            for part in parts
        )
        return cls(*map(np.concatenate, zip(*even, strict=True)))

    @classmethod
    def pooled(cls, parts: Sequence["Features"]) -> "Features":
        """The first groups of all parts as one, the second groups as one, and so on."""
        if len(parts) == 1:
            return parts[0]
        count = parts[0].size
        return cls.joined(parts)._merged(np.arange(count * len(parts)) % count, count)

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def variances(self) -> Floats:
        return self.scatter / np.where(self.weights > 0, self.weights, 1)[:, None]

    @property
    def spreads(self) -> Floats:
        """The standard deviation of each column."""
        return np.sqrt(self.variances)

    @property
    def radii(self) -> Floats:
        """The root mean squared distance from the mean."""
        return np.sqrt(self.variances.sum(axis=1))

    def take(self, lines: Array | slice) -> "Features":
        return Features(*(part[lines] for part in self))

    def filled(self) -> "Features":
        """Without the groups that weigh nothing."""
        return self if self.weights.all() else self.take(self.weights > 0)

    def merged(self, labels: Array, count: int) -> "Features":
        """One group for each label below `count`. Negative labels are left out."""
        labels, width = for_kernel(labels, np.int64), self.means.shape[1]
        cuts = parts(self.size, min(4 * width + 32, _PART // (32 * count + 1)))
        return self.pooled(parallel(lambda cut: self.take(cut)._merged(labels[cut], count), cuts))

    def total(self) -> "Features":
        """All the groups as one."""
        return self.merged(np.zeros(self.size, np.int64), 1)

    def distinct(self) -> "Features":
        """Groups with equal means as one, in an order that depends on the means alone."""
        bits = (self.means + 0.0).view(np.uint64)
        order = np.argsort((bits ^ bits >> np.uint64(32)) @ _multipliers(bits.shape[1]))
        bits, labels = bits.take(order, 0), np.zeros(self.size, np.int64)
        labels[order[1:]] = np.cumsum((bits[1:] != bits[:-1]).any(axis=1))
        return self.merged(labels, int(labels.max(initial=-1)) + 1)

    def about(self, centres: Floats) -> "Features":
        """With the scatter measured from other centres, which take the place of the means."""
        further = self.weights[:, None] * np.square(self.means - centres)
        return Features(self.weights, centres, self.scatter + further)

    def _merged(self, labels: Int64s, count: int) -> "Features":
        made = self.zeros(count, self.means.shape[1])
        merge_into(*self, labels, *made, np.zeros(made.means.shape))
        return made


@functools.cache
def _multipliers(width: int) -> Array:
    """Those of a hash of rows. To sort by it is ten times as quick as to sort the rows."""
    return np.random.default_rng(0).integers(2**64, size=width, dtype=np.uint64) | np.uint64(1)


def parts(rows: int, work: int) -> list[slice]:
    """Runs of rows for threads, at `work` multiplications a row.

    They do not depend on the number of threads, so neither do the last digits of their sums.
    """
    count = 1 << min(5, (rows * work // (2 * _PART)).bit_length())
    cuts = [rows * part // count for part in range(count + 1)]
    return list(itertools.starmap(slice, itertools.pairwise(cuts)))


@inlined
def add(
    means: Floats,
    scatter: Floats,
    line: int,
    weight: float,
    share: float,
    totals: Floats,
    pivots: Floats,
    squares: Floats,
    sums: Floats,
    group: int,
) -> None:
    """Add a `share` of one line of features to the sums about a group's pivot."""
    width = means.shape[1]
    if totals[group] == 0:
        for column in range(width):
            pivots[group, column] = means[line, column]
    weight *= share
    totals[group] += weight
    whole = width - width % LANES
    for column in range(0, whole, LANES):
        at = group * width + column
        gaps = load(means, line * width + column) - load(pivots, at)
        moments = gaps * splat(weight)
        store(sums, at, load(sums, at) + moments)
        store(squares, at, fused(moments, gaps, load(squares, at)))
    for column in range(whole, width):
        gap = means[line, column] - pivots[group, column]
        sums[group, column] += gap * weight
        squares[group, column] += gap * weight * gap
    for column in range(scatter.shape[1]):
        squares[group, column] += share * scatter[line, column]


@inlined
def finish(totals: Floats, pivots: Floats, squares: Floats, sums: Floats) -> None:
    """Turn the pivots into means, and the squares into scatter."""
    for group in range(len(totals)):
        if totals[group] > 0:
            for column in range(pivots.shape[1]):
                shift = sums[group, column] / totals[group]
                pivots[group, column] += shift
                squares[group, column] = max(
                    0, squares[group, column] - shift * sums[group, column]
                )


@kernel
def merge_into(
    weights: Floats,
    means: Floats,
    scatter: Floats,
    labels: Int64s,
    totals: Floats,
    pivots: Floats,
    squares: Floats,
    sums: Floats,
) -> None:
    """Make a feature of the lines with each label, in arrays of zeros."""
    for line in range(len(weights)):
        if labels[line] >= 0 and weights[line] > 0:
            add(
                means,
                scatter,
                line,
                weights[line],
                1.0,
                totals,
                pivots,
                squares,
                sums,
                labels[line],
            )
    finish(totals, pivots, squares, sums)
