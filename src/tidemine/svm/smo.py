"""Sequential minimal optimisation: the dual problem, two multipliers at a time.

The variables are b = y * alpha, each between a floor and a ceiling of which one is 0. A row's
`slope` is y - K b: what the objective gains as its b rises.
"""

from dataclasses import dataclass

import numpy as np

from tidemine.runtime.arrays import Array, Floats, Int64s
from tidemine.runtime.kernels import kernel, shared
from tidemine.svm.similarity import Similarity, decay

FLATTEST = 1e-12
"""The curvature that is assumed between two equal rows, where there is none."""


@dataclass
class Dual:
    """The dual problem over some rows. The multipliers of any others are held fixed."""

    left: Floats
    floor: Floats
    ceiling: Floats
    b: Floats
    slope: Floats

    def __len__(self) -> int:
        return len(self.b)

    def take(self, rows: Array) -> "Dual":
        return Dual(*(part[rows] for part in vars(self).values()))

    def pulls(self) -> tuple[Floats, Floats]:
        """The slopes of the rows that can rise, and of those that can fall; elsewhere infinite.

        The solution is optimal when none of the first is above any of the second.
        """
        rising = np.where(self.b < self.ceiling, self.slope, -np.inf)
        return rising, np.where(self.b > self.floor, self.slope, np.inf)

    def bias(self) -> float:
        free = (self.floor < self.b) & (self.b < self.ceiling)
        if free.any():
            return float(self.slope[free].mean())
        rising, falling = self.pulls()
        ends = np.array([rising.max(), falling.min()])
        return float(ends[np.isfinite(ends)].mean())


class Smo:
    """Takes steps on one problem, with the latest rows of its kernel matrix kept in `space`."""

    def __init__(self, dual: Dual, similarity: Similarity, space: Floats) -> None:
        self._dual, self._is_rbf = dual, similarity.is_rbf
        rows = len(dual)
        slots = min(rows, len(space) // rows)
        self._right, self._columns = similarity.right(dual.left), dual.left.T.copy()
        self._own = np.ones(rows) if self._is_rbf else np.einsum("ij,ij->i", dual.left, dual.left)
        self._cache = space[: slots * rows].reshape(slots, rows)
        self._slot_of, self._row_in = np.full(rows, -1), np.full(slots + 1, -1)

    def run(self, tolerance: float, steps: int) -> int:
        """Step until no pair's slopes differ by more than `tolerance`. Returns the steps taken."""
        dual = self._dual
        cache = (self._right, self._columns, self._is_rbf, self._cache, self._slot_of, self._row_in)
        return _steps(
            dual.floor, dual.ceiling, dual.b, dual.slope, self._own, cache, tolerance, steps
        )


_Cache = tuple[Floats, Floats, bool, Floats, Int64s, Int64s]


@shared
def _load(cache: _Cache, row: int, keep: int) -> int:
    """The slot that holds a row of the kernel matrix. The oldest but `keep` makes room for it."""
    right, columns, is_rbf, held, slot_of, row_in = cache
    if slot_of[row] >= 0:
        return slot_of[row]
    slots = len(held)
    slot = (row_in[slots] + 1) % slots  # the last entry is the slot that was filled last
    if slot == keep:
        slot = (slot + 1) % slots
    if row_in[slot] >= 0:
        slot_of[row_in[slot]] = -1
    row_in[slots], row_in[slot], slot_of[row] = slot, row, slot
    out = held[slot]
    for at in range(len(out)):
        out[at] = 0.0
    for column in range(len(columns)):
        factor, values = right[row, column], columns[column]
        for at in range(len(out)):
            out[at] += factor * values[at]
    if is_rbf:
        for at in range(len(out)):
            out[at] = decay(out[at])
    return slot


@kernel
def _steps(
    floor: Floats,
    ceiling: Floats,
    b: Floats,
    slope: Floats,
    own: Floats,
    cache: _Cache,
    tolerance: float,
    steps: int,
) -> int:
    """The steepest row rises, and the one that gains most with it falls (Fan, Chen and Lin)."""
    held = cache[3]
    for step in range(steps):
        up, highest, lowest = -1, -np.inf, np.inf
        for row in range(len(b)):
            if (slope[row] > highest) & (b[row] < ceiling[row]):
                up, highest = row, slope[row]
            if (slope[row] < lowest) & (b[row] > floor[row]):
                lowest = slope[row]
        if highest - lowest <= tolerance:
            return step
        slot = _load(cache, up, -1)
        with_up = held[slot]
        down, gain, move = up, 0.0, 0.0
        for row in range(len(b)):
            gap = highest - slope[row]
            curvature = max(own[up] + own[row] - 2 * with_up[row], FLATTEST)
            if (gap * abs(gap) > gain * curvature) & (b[row] > floor[row]):
                down, gain, move = row, gap * gap / curvature, gap / curvature
        with_down = held[_load(cache, down, slot)]
        above, below = ceiling[up] - b[up], b[down] - floor[down]
        move = min(move, above, below)
        b[up] = ceiling[up] if move == above else b[up] + move
        b[down] = floor[down] if move == below else b[down] - move
        for row in range(len(b)):
            slope[row] -= move * (with_up[row] - with_down[row])
    return steps
