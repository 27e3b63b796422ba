"""A family of sets as a prefix tree, so that sets with items in common share the work."""

from typing import NamedTuple

import numpy as np

from tidemine.data.sets import Sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.intrinsics import prefetch
from tidemine.runtime.kernels import inlined, kernel

_SORTED_DEPTH = 32
"""Sets are sorted on this many items. Past it they may share less, which costs only time."""

_AHEAD = 8


class Trie(NamedTuple):
    """Nodes in depth-first order. A path spells a set from its highest code to its lowest.

    Node 0 is the empty set. `depths` has one more entry, a 0, after the last node.
    """

    items: Int32s
    depths: Int32s
    branches: Int64s
    """The sets whose highest code is ``c`` lie in nodes ``branches[c]`` to ``branches[c + 1]``."""


def path_order(sets: Sets) -> Int32s:
    """The rows, sorted by their last code, then the one before it, and so on."""
    order, spare, keys = (arrays.empty(len(sets), np.int32) for _ in range(3))
    buckets = arrays.empty(max(len(sets.labels), _SORTED_DEPTH) + 2, np.int64)
    up_to = arrays.empty(_SORTED_DEPTH + 1, np.int64)
    _sort(sets.offsets, sets.codes, order, spare, keys, buckets, up_to)
    return order


def trie_of(sets: Sets) -> tuple[Trie, Int64s]:
    """The prefix tree of `sets`, and the node at which each of them ends."""
    items, depths = (arrays.empty(len(sets.codes) + 2, np.int32) for _ in range(2))
    branches = arrays.empty(len(sets.labels) + 1, np.int64)
    ends = arrays.empty(len(sets), np.int64)
    size = _grow(sets.offsets, sets.codes, path_order(sets), items, depths, branches, ends)
    return Trie(items[:size], depths[: size + 1], branches), ends


@inlined
def _deal(rows: Int32s, keys: Int32s, buckets: Int64s, out: Int32s) -> None:
    """A stable counting sort of `rows`. Bucket ``k`` ends at ``buckets[k]``."""
    for key in range(len(buckets)):
        buckets[key] = 0
    for i in range(len(rows)):
        buckets[np.uint32(keys[i] + 1)] += 1
    for key in range(1, len(buckets)):
        buckets[key] += buckets[key - 1]
    for i in range(len(rows)):
        bucket = np.uint32(keys[i])
        out[np.uint64(buckets[bucket])] = rows[i]
        buckets[bucket] += 1


@kernel
def _sort(
    offsets: Int64s,
    codes: Int32s,
    order: Int32s,
    spare: Int32s,
    keys: Int32s,
    buckets: Int64s,
    up_to: Int64s,
) -> None:
    """Radix sort, deepest position first. Sets join in once the position lies within them."""
    for row in range(len(order)):
        spare[row] = row
        keys[row] = min(offsets[row + 1] - offsets[row], _SORTED_DEPTH)
    _deal(spare, keys, buckets[: _SORTED_DEPTH + 2], order)
    for length in range(len(up_to)):
        up_to[length] = buckets[length]
    for depth in range(_SORTED_DEPTH - 1, -1, -1):
        rows = order[up_to[depth] :]
        if len(rows):
            for i in range(len(rows)):
                spare[i] = rows[i]
                keys[i] = codes[np.uint64(offsets[np.uint32(rows[i] + 1)] - 1 - depth)]
            _deal(spare[: len(rows)], keys, buckets, rows)


@kernel
def _grow(
    offsets: Int64s,
    codes: Int32s,
    order: Int32s,
    items: Int32s,
    depths: Int32s,
    branches: Int64s,
    ends: Int64s,
) -> int:
    items[0] = depths[0] = 0
    size, branch, last_end, last_length = 1, 0, 0, 0
    for i in range(len(order)):
        prefetch(offsets, order[min(i + 2 * _AHEAD, len(order) - 1)])
        prefetch(codes, offsets[order[min(i + _AHEAD, len(order) - 1)]])
        row = order[i]
        end, length = offsets[row + 1], offsets[row + 1] - offsets[row]
        shared, both = 0, min(length, last_length)
        while shared < both and codes[end - 1 - shared] == codes[last_end - 1 - shared]:
            shared += 1
        if shared == length < last_length:  # only past the sorted depth: end on a node of its own
            shared -= 1
        while length and branch <= codes[end - 1]:
            branches[branch] = size
            branch += 1
        for depth in range(shared, length):
            items[size], depths[size] = codes[end - 1 - depth], depth + 1
            size += 1
        ends[row] = size - 1
        last_end, last_length = end, length
    depths[size] = 0
    for code in range(branch, len(branches)):
        branches[code] = size
    return size
