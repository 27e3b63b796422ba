"""Moving between sets and their subsets, for families that were found some other way."""

import numpy as np

from tidemine.data.set_index import SetIndex
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.patterns.engine.clashes import clash_matrix
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Mask, Words, u64
from tidemine.runtime.kernels import kernel

_CHUNK = 1 << 18


def one_less(sets: Sets, droppable: Mask | None = None) -> tuple[Sets, Int64s]:
    """Each set without each of its (droppable) items in turn, and the row that each came from."""
    owners = np.repeat(np.arange(len(sets)), sets.lengths)
    dropped = sets.codes
    if droppable is not None:
        owners, dropped = owners[droppable[dropped]], dropped[droppable[dropped]]
    copies = sets.take(owners)
    kept = copies.codes != np.repeat(dropped, copies.lengths)
    offsets = copies.offsets - np.arange(len(copies) + 1)
    return Sets(offsets, copies.codes[kept], sets.labels), owners


def condense(family: Counted, kind: str) -> Mask:
    """Which sets of a downward-closed family are closed, or maximal."""
    index, keep = SetIndex(family.sets), np.ones(len(family.sets), bool)
    for start in range(0, len(keep), _CHUNK):
        rows = np.arange(start, min(start + _CHUNK, len(keep)))
        subsets, owners = one_less(family.sets.take(rows))
        found = index.find(subsets)
        beaten = found >= 0
        if kind == "closed":
            beaten &= family.counts[found] == family.counts[start + owners]
        keep[found[beaten]] = False
    return keep


def free_of_clashes(sets: Sets, apart: Sets) -> Mask:
    """Which sets hold at most one item of each group."""
    free = arrays.empty(len(sets), np.bool_)
    _check(sets.offsets, sets.codes, *clash_matrix(apart, sets.labels), free)
    return free


@kernel
def _check(offsets: Int64s, codes: Int32s, matrix: Words, words: int, free: Mask) -> None:
    for row in range(len(free)):
        items, clashes = codes[offsets[row] : offsets[row + 1]], u64(0)
        for a in items:
            for b in items:
                clashes |= matrix[a * words + (b >> 6)] >> u64(b & 63)
        free[row] = clashes & u64(1) == 0
