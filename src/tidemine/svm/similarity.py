"""The kernel function, called a similarity here because a kernel is a compiled function.

Both kinds are a matrix product, for RBF followed by an exponential:
-gamma |a - b|^2 = [a, |a|^2, 1] . [2 gamma b, -gamma, -gamma |b|^2].
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidemine.runtime.arrays import Floats
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel
from tidemine.svm.batches import Scan, shares, spread

LOWEST_EXPONENT = -100.0
"""Anything lower counts as this, so that products of similarities never become subnormal."""

_ROUNDER = 1.5 * 2.0**52
_LOG2, _TAYLOR = math.log(2), tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_COLUMNS = 512


@dataclass(frozen=True)
class Similarity:
    """The RBF kernel, or the linear one if there is no `gamma`."""

    gamma: float | None = None
    centre: Floats | None = None
    """A point amid the rows. Distances are taken from it, or large values would cancel."""

    @classmethod
    def of(cls, gamma: float | str | None, scan: Scan) -> "Similarity":
        """The kernel for these rows. `gamma` may be "scale" or "auto", as in scikit-learn."""
        if gamma is None:
            return cls()
        mean, variance = spread(scan)
        if not isinstance(gamma, str):
            return cls(float(gamma), mean)
        overall = float(variance.mean() + mean.var()) if gamma == "scale" else 1.0
        return cls(1 / (len(mean) * overall) if overall else 1.0, mean)

    @property
    def is_rbf(self) -> bool:
        return self.gamma is not None

    def left(self, x: Floats) -> Floats:
        """Rows in the form that `between` and `sums` take first."""
        if self.gamma is None or self.centre is None:
            return x
        out = np.empty((len(x), x.shape[1] + 2))
        _extend(x, self.centre, out)
        return out

    def right(self, left: Floats) -> Floats:
        """Rows in the form that they take second, from the first form."""
        if self.gamma is None:
            return left
        out = left * (2 * self.gamma)
        out[:, -2], out[:, -1] = -self.gamma, -self.gamma * left[:, -2]
        return out

    def between(self, left: Floats, right: Floats) -> Floats:
        """The kernel matrix."""
        out = left @ right.T
        if self.is_rbf:
            _exponentiate(out.reshape(-1))
        return out

    def sums(self, left: Floats, right: Floats, coefficients: Floats) -> Floats:
        """``between(left, right) @ coefficients`` on all cores, without holding the matrix."""
        if not self.is_rbf:
            return left @ (right.T @ coefficients)
        out = np.zeros((len(left), *coefficients.shape[1:]))

        def add(tiles: list[slice]) -> None:
            for rows in tiles:
                for first in range(0, len(right), _COLUMNS):
                    some = slice(first, first + _COLUMNS)
                    out[rows] += self.between(left[rows], right[some]) @ coefficients[some]

        parallel(add, shares(len(left), min(len(right), _COLUMNS)))
        return out


@kernel
def _extend(x: Floats, centre: Floats, out: Floats) -> None:
    width = x.shape[1]
    for row in range(len(x)):
        norm = 0.0
        for column in range(width):
            value = x[row, column] - centre[column]
            out[row, column] = value
            norm += value * value
        out[row, width], out[row, width + 1] = norm, 1.0


@inlined
def decay(exponent: Any) -> Any:
    """exp of a number that is at most 0, to 13 digits. Unlike the C library's, it vectorises."""
    exponent = exponent if exponent > LOWEST_EXPONENT else LOWEST_EXPONENT
    exponent = exponent if exponent < 0.0 else 0.0
    rounded = np.float64(exponent * (1 / _LOG2) + _ROUNDER)  # the power of 2 is in its low bits
    rest = exponent - (rounded - _ROUNDER) * _LOG2
    series = 0.0
    for term in _TAYLOR:
        series = series * rest + term
    return series * np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)


@kernel
def _exponentiate(values: Floats) -> None:
    for at in range(len(values)):
        values[at] = decay(values[at])
