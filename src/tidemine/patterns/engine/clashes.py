"""Pairs of items that may not share a set, such as a product and its own category."""

import numpy as np
import pyarrow as pa

from tidemine.data.sets import Sets
from tidemine.runtime.arrays import Int32s, Int64s, Mask, Words, u64
from tidemine.runtime.kernels import inlined, kernel


def clash_matrix(apart: Sets | None, labels: pa.Array) -> Words:
    """What `clashing` reads: where each label's row starts, and then rows with a bit for each.

    A pair needs a bit in only one of its two rows. So the member of each group that is in the
    fewest groups needs no row, and a taxonomy's products all share one that is blank.
    """
    if apart is None:
        return np.empty(0, np.uint64)
    groups, size, words = apart.coded_as(labels), len(labels), len(labels) // 64 + 1
    groups = groups.take(groups.lengths > 1)
    ranks = groups.item_counts.take(groups.codes) * size + groups.codes
    least = np.minimum.reduceat(ranks, groups.offsets[:-1])
    has_row = np.zeros(size, bool)
    has_row[groups.codes[ranks > np.repeat(least, groups.lengths)]] = True
    matrix = np.zeros(size + words * (1 + np.count_nonzero(has_row)), np.uint64)
    matrix[:size] = size + words * np.cumsum(has_row) * has_row
    _mark(groups.offsets, groups.codes, has_row, matrix)
    return matrix


@inlined
def clashing(matrix: Words, a: int, b: int) -> bool:
    """Whether two codes lie in one group."""
    of_a = matrix[matrix[a] + u64(b >> 6)] >> u64(b & 63)
    of_b = matrix[matrix[b] + u64(a >> 6)] >> u64(a & 63)
    return (of_a | of_b) & u64(1) != 0


@kernel
def _mark(offsets: Int64s, codes: Int32s, has_row: Mask, matrix: Words) -> None:
    for row in range(len(offsets) - 1):
        group = codes[offsets[row] : offsets[row + 1]]
        for a in group:
            if has_row[a]:
                for b in group:
                    matrix[matrix[a] + u64(b >> 6)] |= u64(a != b) << u64(b & 63)
