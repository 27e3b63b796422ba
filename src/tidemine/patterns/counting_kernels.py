"""The scan behind `counting`: baskets, a chunk at a time, against a prefix tree of sets.

Items are ranked from the commonest to the rarest, so a branch of the tree holds the sets with one
rarest item. A branch is counted over just the baskets that hold that item: its other items become
bitmaps over those baskets, and each node is one AND with its parent. The branches of the commonest
items, where that would save little, share one set of bitmaps over all baskets.
"""

from typing import NamedTuple

import numpy as np

from tidemine.data.set_kernels import words_for
from tidemine.patterns.trie import Trie
from tidemine.runtime.arrays import Int32s, Int64s, Words
from tidemine.runtime.intrinsics import (
    LANES,
    fetch_add,
    intersect,
    lowest_bit,
    overlap,
    peek,
    prefetch,
)
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import DONE, STOP

COUNT, GROUPS, LIST = range(3)
"""What to do with a node's baskets: count them, count their groups, or write them out."""

SKIP = -2
"""In `Tally.marks`, a node whose baskets are not wanted."""

_WIDEST = 31 * LANES
"""The most words in a bitmap. An odd number of cache lines spreads bitmaps over the cache."""

_AHEAD = 8


class Job(NamedTuple):
    """What all threads read."""

    offsets: Int64s
    codes: Int32s
    ranks: Int32s
    """The rank of each code, or -1 for an item in no set."""
    shared: int
    """The number of branches that are counted over all baskets."""
    height: int
    """The depth of the deepest node."""


class Tally(NamedTuple):
    """What one thread writes."""

    mode: int
    totals: Int64s
    """For each node, its count so far; under LIST, its next position in `values`."""
    marks: Int32s
    """For each node, the group of the last basket seen, or SKIP. Unused under COUNT."""
    values: Int32s
    """Under GROUPS, each basket's group, in runs; under LIST, the output."""


class Scratch(NamedTuple):
    """One thread's view of a chunk. Baskets are numbered from the chunk's first."""

    items: Int32s
    owners: Int32s
    lists: Int32s
    list_ends: Int32s
    starts: Int32s
    ends: Int32s
    everyone: Int32s
    slots: Int32s
    partners: Int32s
    bits: Words


@kernel
def scan(cuts: Int64s, job: Job, trie: Trie, work: Scratch, tally: Tally, control: Int64s) -> None:
    """Tally the baskets of the chunks between `cuts`."""
    for chunk in range(len(cuts) - 1):
        first, last = cuts[chunk], cuts[chunk + 1]
        _invert(job.offsets[first : last + 1], job.codes, job.ranks, work)
        begin = 0
        # Baskets regain their items in rank order, so each holds just what the next branch needs.
        for rank in range(len(trie.branches)):
            if peek(control, STOP):
                return
            holders = work.lists[begin : work.list_ends[rank]]
            begin += len(holders)
            for whole in range(rank == job.shared, -1, -1):
                if whole:
                    head, end, baskets = 0, trie.branches[rank], work.everyone[: last - first]
                elif job.shared <= rank < len(trie.branches) - 1:
                    head, end, baskets = trie.branches[rank], trie.branches[rank + 1], holders
                else:
                    continue
                if head < end and len(baskets):
                    _branch(head, end, baskets, first, job.height, trie, work, tally, control)
            for basket in holders:
                at = work.ends[np.uint32(basket)]
                work.items[np.uint32(at)] = rank
                work.ends[np.uint32(basket)] = at + 1
        fetch_add(control, DONE, 1)


@inlined
def _invert(offsets: Int64s, codes: Int32s, ranks: Int32s, work: Scratch) -> None:
    """List the baskets of each ranked item, and leave every basket empty, with room for its items.

    No loop here runs over one basket: guessing where each ends would cost more than the work.
    """
    items, owners, lists, ends = work.items, work.owners, work.lists, work.list_ends
    chunk = codes[offsets[0] : offsets[-1]]
    kept_before, kept = lists, np.uint64(0)
    for i in range(len(chunk)):
        kept_before[i] = kept
        items[kept] = rank = ranks[np.uint32(chunk[i])]
        kept += np.uint64(rank >= 0)
    kept_before[len(chunk)] = kept
    for rank in range(len(ends)):
        ends[rank] = 0
    for i in range(np.int64(kept)):
        owners[i] = 0
        ends[np.uint32(items[i] + 1)] += 1
    for rank in range(1, len(ends)):
        ends[rank] += ends[rank - 1]
    for basket in range(len(offsets) - 1):
        start = kept_before[np.uint64(offsets[basket] - offsets[0])]
        work.starts[basket] = work.ends[basket] = start
        owners[np.uint32(start)] = basket
    owner = np.int32(0)
    for i in range(np.int64(kept)):
        owner = max(owner, owners[i])
        item = np.uint32(items[i])
        lists[np.uint32(ends[item])] = owner
        ends[item] += 1


@inlined
def _branch(
    head: int,
    end: int,
    baskets: Int32s,
    first: int,
    height: int,
    trie: Trie,
    work: Scratch,
    tally: Tally,
    control: Int64s,
) -> None:
    """Tally nodes `head` to `end`, given the baskets that hold the set at `head`.

    `bits` has a bitmap for each depth, then one for each partner. That of depth 0, which is written
    last, also takes the bits of the items that are no partners.
    """
    slots, bits, depths = work.slots, work.bits, trie.depths
    rows = height + 1
    for item in trie.items[head + 1 : end]:
        if slots[np.uint32(item)] == 0:
            slots[np.uint32(item)], work.partners[rows] = rows, item
            rows += 1
    widest = min(_WIDEST, len(bits) // (rows * LANES) * LANES)
    for start in range(0, len(baskets), 64 * widest):
        tile = baskets[start : start + 64 * widest]
        width = words_for(len(tile))
        if head + 1 < end:
            _set_bits(tile, width, (height + 1) * width, rows * width, work)
        for word in range(width):
            filled = min(max(len(tile) - 64 * word, 0), 64)
            bits[word] = ~np.uint64(0) >> np.uint64(64 - filled) if filled else np.uint64(0)
        node, top = head, depths[head]
        while node < end and not peek(control, STOP):
            at = np.uint64(node)
            depth, is_parent = depths[at], depths[node + 1] > depths[at]
            own, partner = (depth - top) * width, slots[np.uint32(trie.items[at])] * width
            if node == head:
                count = len(tile)
            elif is_parent or tally.mode != COUNT:
                count = intersect(bits, own - width, bits, partner, bits, own, width)
            else:
                count = overlap(bits, own - width, bits, partner, width)
            if tally.mode == COUNT:
                tally.totals[at] += count
            elif tally.marks[at] != SKIP:
                _visit(bits[own : own + width], tile, first, node, tally)
            node += 1
            while is_parent and count == 0 and depths[np.uint64(node)] > depth:
                node += 1
    for item in work.partners[height + 1 : rows]:
        slots[np.uint32(item)] = 0


@inlined
def _set_bits(tile: Int32s, width: int, start: int, stop: int, work: Scratch) -> None:
    bits, items, slots = work.bits, work.items, work.slots
    fresh = bits[start:stop]
    for word in range(len(fresh)):
        fresh[word] = 0
    for i in range(len(tile)):
        prefetch(items, work.starts[np.uint32(tile[min(i + _AHEAD, len(tile) - 1)])])
        basket, bit = np.uint32(tile[i]), np.uint64(1) << np.uint64(i & 63)
        for at in range(work.starts[basket], work.ends[basket]):
            bits[np.uint64(slots[np.uint32(items[np.uint64(at)])] * width + (i >> 6))] |= bit


@inlined
def _visit(bitmap: Words, tile: Int32s, first: int, node: int, tally: Tally) -> None:
    total, last = tally.totals[node], tally.marks[node]
    for i in range(len(bitmap)):
        word = bitmap[i]
        while word:
            basket = first + tile[np.uint64(64 * i + lowest_bit(word))]
            word &= word - np.uint64(1)
            if tally.mode == LIST:
                tally.values[total] = basket
                total += 1
            else:
                group = tally.values[np.uint64(basket)]
                total += (group != last) | (group < 0)
                last = group
    tally.totals[node], tally.marks[node] = total, last
