"""Moving between sets and their subsets, for families that were found some other way."""

import numpy as np

from tidemine.data.set_index import SetIndex
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.patterns.engine.clashes import clash_matrix, clashing
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Mask, Words
from tidemine.runtime.kernels import kernel

_CHUNK = 1 << 22
"""The most items to copy at a time."""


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


def stretches(sets: Sets) -> list[Int64s]:
    """The rows in runs, each small enough for `one_less`."""
    runs = np.cumsum(sets.lengths**2) // _CHUNK
    return np.split(np.arange(len(sets)), np.flatnonzero(np.diff(runs)) + 1)


def condense(family: Counted, kind: str) -> Mask:
    """Which sets are closed, or maximal. The family holds their frequent immediate supersets."""
    index, keep = SetIndex(family.sets), np.ones(len(family.sets), bool)
    for rows in stretches(family.sets):
        subsets, owners = one_less(family.sets.take(rows))
        found = index.find(subsets)
        beaten = found >= 0
        if kind == "closed":
            beaten &= family.counts[found] == family.counts[rows[owners]]
        keep[found[beaten]] = False
    return keep


def free_of_clashes(sets: Sets, apart: Sets) -> Mask:
    """Which sets hold at most one item of each group."""
    free = arrays.empty(len(sets), np.bool_)
    _check(sets.offsets, sets.codes, clash_matrix(apart, sets.labels), free)
    return free


@kernel
def _check(offsets: Int64s, codes: Int32s, matrix: Words, free: Mask) -> None:
    for row in range(len(free)):
        items, clashes = codes[offsets[row] : offsets[row + 1]], False
        for at in range(len(items)):
            for other in items[:at]:
                clashes |= clashing(matrix, items[at], other)
        free[row] = not clashes
