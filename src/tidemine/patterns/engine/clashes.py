"""Pairs of items that may not share a set, such as a product and its own category."""

import numpy as np
import pyarrow as pa

from tidemine.data.sets import Sets
from tidemine.runtime.arrays import Int32s, Int64s, Words, u64
from tidemine.runtime.kernels import kernel


def clash_matrix(apart: Sets | None, labels: pa.Array) -> tuple[Words, int]:
    """A bit for each pair of `labels` that lie in one group, and the words in a row."""
    if apart is None:
        return np.empty(0, np.uint64), 0
    groups, words = apart.coded_as(labels), len(labels) // 64 + 1
    matrix = np.zeros(len(labels) * words, np.uint64)
    _mark(groups.offsets, groups.codes, matrix, words)
    return matrix, words


@kernel
def _mark(offsets: Int64s, codes: Int32s, matrix: Words, words: int) -> None:
    for row in range(len(offsets) - 1):
        group = codes[offsets[row] : offsets[row + 1]]
        for a in group:
            for b in group:
                matrix[a * words + (b >> 6)] |= u64(a != b) << u64(b & 63)
