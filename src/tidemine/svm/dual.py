"""The dual problem solved exactly, by SMO alone or on one chunk of rows after another.

Both set aside the rows that violate nothing, and end only when a pass over every row agrees.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tidemine.runtime.arrays import Array, Floats
from tidemine.svm.similarity import Similarity
from tidemine.svm.smo import Dual, Smo

CHUNK = 512
"""The rows in a working set."""

_BURST = 1 << 24
"""SMO returns to Python after about this many rows times steps."""


@dataclass
class DualSolver:
    """Solves one problem. `steps` limits the SMO steps, and `cache` the similarities held."""

    similarity: Similarity
    tolerance: float
    steps: int
    cache: int
    chunk: int | None = CHUNK
    work: Counter[str] = field(default_factory=Counter)

    def solve(self, left: Floats, signs: Floats, penalties: Floats) -> tuple[Dual, bool]:
        """The solution, and whether it is within the tolerance."""
        bound, rows = signs * penalties, min(len(signs), self.chunk or len(signs))
        dual = Dual(
            left, np.minimum(bound, 0), np.maximum(bound, 0), np.zeros(len(signs)), signs.copy()
        )
        self._space = np.empty(min(rows * rows, max(self.cache, 2 * rows)))
        return dual, self._descend(dual, self.tolerance)

    def _descend(self, dual: Dual, tolerance: float) -> bool:
        smo, chosen = None, np.empty(0, np.int64)
        while True:
            rising, falling = dual.pulls()
            highest, lowest = rising.max(), falling.min()
            if (gap := highest - lowest) <= tolerance:
                return True
            if (steps := self.steps - self.work["steps"]) <= 0:
                return False
            rough = max(tolerance, gap / 10)
            in_play = (rising >= lowest) | (falling <= highest)
            if len(dual) > CHUNK and 2 * np.count_nonzero(in_play) < len(dual):
                self._descend_on(dual, np.flatnonzero(in_play), rough)
                smo = None  # its cache was lent
            elif self.chunk and len(dual) > self.chunk:
                chosen = _working_set(dual, rising, falling, chosen, self.chunk)
                self._descend_on(dual, chosen, rough)
            else:
                smo = smo or Smo(dual, self.similarity, self._space)
                self.work["steps"] += smo.run(tolerance, min(steps, max(100, _BURST // len(dual))))
                self.work["working_set"] = max(self.work["working_set"], len(dual))

    def _descend_on(self, dual: Dual, rows: Array, tolerance: float) -> None:
        """Optimise some rows, then bring every slope up to date."""
        part = dual.take(rows)
        self._descend(part, tolerance)
        change = part.b - dual.b[rows]
        moved = np.flatnonzero(change)
        right = self.similarity.right(part.left[moved])
        dual.slope -= self.similarity.sums(dual.left, right, change[moved])
        dual.b[rows], dual.slope[rows] = part.b, part.slope
        self.work["passes"] += 1
        self.work["pairs"] += len(dual) * len(moved)


def _working_set(dual: Dual, rising: Floats, falling: Floats, last: Array, size: int) -> Array:
    """The worst violators on each side, and the free rows of the last set, which stop zigzags."""
    b = dual.b[last]
    free = last[(dual.floor[last] < b) & (b < dual.ceiling[last])]
    kept = np.random.default_rng(len(free)).permutation(free)[: size // 2]
    side = (size - len(kept)) // 2
    worst = (np.argpartition(pull, side)[:side] for pull in (-rising, falling))
    return np.unique(np.concatenate([kept, *worst]))
