"""The cluster feature: a weight, a mean and the scatter about that mean.

Sums of squares about the origin lose every digit on data that lies far from it. These do not.
"""

from typing import NamedTuple

import numpy as np

from tidemine.runtime.arrays import Array, Floats, Int32s, for_kernel
from tidemine.runtime.kernels import kernel


class Features(NamedTuple):
    """Groups of rows, one to a line. A group without rows has zeros."""

    weights: Floats
    means: Floats
    scatter: Floats
    """For each column, the weighted sum of squared distances from the mean."""

    @classmethod
    def zeros(cls, count: int, width: int) -> "Features":
        return cls(np.zeros(count), np.zeros((count, width)), np.zeros((count, width)))

    @classmethod
    def of(cls, rows: Array, labels: Array, count: int, weights: Array | None = None) -> "Features":
        """The rows with each label below `count`. Those with a negative one are left out."""
        made = cls.zeros(count, rows.shape[1])
        weights = np.ones(len(rows)) if weights is None else weights
        given = (for_kernel(each, np.float64) for each in (weights, rows))
        _gather(for_kernel(labels, np.int32), *given, *made)
        return made

    @property
    def spreads(self) -> Floats:
        """The standard deviation of each column."""
        return np.sqrt(self.scatter / np.where(self.weights > 0, self.weights, 1)[:, None])

    @property
    def radii(self) -> Floats:
        """The root mean squared distance from the mean."""
        return np.sqrt(np.square(self.spreads).sum(axis=1))

    def take(self, lines: Array | slice) -> "Features":
        return Features(*(part[lines] for part in self))


@kernel
def _gather(
    labels: Int32s, weights: Floats, rows: Floats, total: Floats, means: Floats, scatter: Floats
) -> None:
    for row in range(len(rows)):
        group, weight = labels[row], weights[row]
        if group >= 0 and weight > 0:
            before = total[group]
            total[group] += weight
            share = weight / total[group]
            for column in range(rows.shape[1]):
                gap = rows[row, column] - means[group, column]
                means[group, column] += gap * share
                scatter[group, column] += gap * (before * share) * gap
