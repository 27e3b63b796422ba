"""Kernel machines on a few basis rows, chosen at random or greedily. Every row still trains."""

import numpy as np

from tidemine.runtime.arrays import Array, Floats
from tidemine.svm.similarity import Similarity

CANDIDATES = 59
"""The best of this many is among the best 5%, 19 times in 20."""

SMALLEST_PIVOT = 1e-5
"""A row with less than this share of itself left unexplained would add only rounding."""

JITTER = 1e-6
"""The share added to the diagonal of the basis's kernel matrix, which may be singular."""

_PENDING = 32


def pool_size(size: int) -> int:
    """How many rows a greedy basis is chosen from, and scored on."""
    return max(1500, 2 * size)


def greedy_basis(
    similarity: Similarity, x: Floats, size: int, random: np.random.Generator
) -> tuple[Array, Floats]:
    """Up to `size` rows that best explain the kernel matrix, and what each took off its trace.

    This is Cholesky's method with chosen pivots. The residual matrix is corrected once for several
    of them, and only the candidates' rows of it in between.
    """
    left = similarity.left(x)
    residual = similarity.between(left, similarity.right(left))
    pivots = np.diag(residual).copy()
    least = SMALLEST_PIVOT * pivots
    factor, gains = np.empty((_PENDING, len(x))), []
    chosen: list[int] = []
    while len(chosen) < size and len(usable := np.flatnonzero(pivots > least)):
        pending = factor[: len(chosen) % _PENDING]
        rows = random.choice(usable, min(CANDIDATES, len(usable)), replace=False)
        columns = residual[rows]
        columns -= pending[:, rows].T @ pending
        scores = np.vecdot(columns, columns) / pivots[rows]
        best = scores.argmax()
        factor[len(pending)] = columns[best] / np.sqrt(pivots[rows[best]])
        pivots -= factor[len(pending)] ** 2
        chosen.append(rows[best])
        gains.append(scores[best])
        if len(chosen) % _PENDING == 0:
            residual -= factor.T.copy() @ factor
    return np.array(chosen, np.int64), np.array(gains)
