"""Rows as the builders see them: each value is a 64-bit key that sorts as the value does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tidemine.runtime.arrays import Array, Int32s, Int64s, for_kernel, u64
from tidemine.runtime.kernels import inlined, kernel

REAL, WHOLE, CATEGORY = 0, 1, 2
"""What a cell holds: the bits of a float, an integer or a time, or a category's code."""

MISSING = 2**63 - 1
"""The key of a missing number. It is the greatest, so that it fails every test."""

_INFINITY = 0x7FF << 52


class Rows(NamedTuple):
    """A matrix of cells in either order, so that a user's array needs no copy."""

    cells: Int64s
    row_step: int
    feature_step: int
    kinds: Int64s
    classes: Int32s

    @classmethod
    def of(cls, matrix: Array, kinds: Int64s, classes: Int32s) -> "Rows":
        rows, features = matrix.shape
        down, across = (1, rows) if matrix.flags.f_contiguous else (features, 1)
        cells = matrix.ravel("F" if matrix.flags.f_contiguous else "C").view(np.int64)
        return cls(for_kernel(cells, np.int64), down, across, kinds, for_kernel(classes, np.int32))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        matrix = np.concatenate([part.matrix for part in parts])
        return cls.of(matrix, parts[0].kinds, np.concatenate([part.classes for part in parts]))

    @property
    def size(self) -> int:
        return len(self.classes)

    @property
    def ids(self) -> Int64s:
        return np.arange(self.size)

    @property
    def matrix(self) -> Int64s:
        order = "F" if self.row_step == 1 else "C"
        return self.cells.reshape((self.size, len(self.kinds)), order=order)  # type: ignore[call-overload]

    def take(self, ids: Int64s) -> "Rows":
        matrix = self.matrix
        taken = matrix.T.take(ids, 1).T if self.row_step == 1 else matrix.take(ids, 0)
        return Rows.of(taken, self.kinds, self.classes[ids])

    def keys(self, feature: int, ids: Int64s) -> Int64s:
        out = np.empty(len(ids), np.int64)
        _keys(self, feature, ids, out)
        return out


@inlined
def key_at(rows: Rows, row: int, feature: int) -> int:
    bits = rows.cells[u64(row * rows.row_step + feature * rows.feature_step)]
    if rows.kinds[feature] != REAL:
        return bits
    size, sign = bits & MISSING, bits >> 63
    return MISSING if size > _INFINITY else (size ^ sign) - sign


@kernel
def _keys(rows: Rows, feature: int, ids: Int64s, out: Int64s) -> None:
    for at in range(len(ids)):
        out[at] = key_at(rows, ids[at], feature)


def real_of(key: int) -> float:
    """The float that has this key."""
    size = float(np.int64(abs(key)).view(np.float64))
    return -size if key < 0 else size


def key_of(real: float) -> int:
    size = int(np.float64(abs(real)).view(np.int64))
    return -size if real < 0 else size
