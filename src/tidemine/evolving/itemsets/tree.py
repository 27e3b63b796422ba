"""A prefix tree of counted sets that also measures what lies just outside it.

A path spells a set from its highest rank, the root, to its lowest. An untracked set extends some
node by an item that is not among that node's children, and no basket holds the set without holding
that step. So the commonest such step in a block bounds what the block adds to any untracked set.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tidemine.data.set_kernels import words_for
from tidemine.data.sets import Sets, ranges
from tidemine.data.source import Counted
from tidemine.patterns.trie import path_order
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Mask, Words
from tidemine.runtime.intrinsics import LANES, fetch_add, intersect, overlap, peek, prefetch
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import DONE, GRAIN, NEXT, STOP, cooperate

_WIDEST = 32 * LANES
"""The most words in a bitmap. A root with more baskets than that takes them a tile at a time."""

_TASKS = 128
_AHEAD = 8


class Tree(NamedTuple):
    """The sets of two or more items, depth first and with siblings in ascending order.

    With a set, the tree holds every subset that has the same root.
    """

    items: Int32s
    lengths: Int32s
    counts: Int64s
    branches: Int64s
    """The sets with root ``r`` lie from ``branches[r]`` to ``branches[r + 1]``."""


def plant(sets: Sets, counts: Int64s, roots: int) -> Tree:
    """The tree of sets whose labels are ascending ranks."""
    ranks, order = arrays.to_numpy(sets.labels, np.int32), path_order(sets)
    starts, ends = sets.offsets[:-1].take(order), sets.offsets[1:].take(order)
    sizes = np.bincount(ranks.take(sets.codes.take(ends - 1)), minlength=roots)
    items, lengths = ranks.take(sets.codes.take(starts)), (ends - starts).astype(np.int32)
    return Tree(items, lengths, counts.take(order), arrays.offsets_of(sizes))


def widened(tree: Tree, roots: int) -> Tree:
    """With empty groups for further roots."""
    more = np.full(roots + 1 - len(tree.branches), len(tree.items))
    return tree._replace(branches=np.append(tree.branches, more))


def grafted(tree: Tree, other: Tree, roots: Mask) -> Tree:
    """With the groups of `other` for these roots."""
    sizes = np.where(roots, np.diff(other.branches), np.diff(tree.branches))
    branches = arrays.offsets_of(sizes)
    starts = np.where(roots, other.branches[:-1] + len(tree.items), tree.branches[:-1])
    nodes = ranges(starts, branches)
    return Tree._make([*(np.append(tree[i], other[i]).take(nodes) for i in range(3)), branches])


def pruned(tree: Tree, dead: Mask, ceilings: Int64s) -> Tree:
    """Without the nodes below some count. `ceilings` are raised to cover them."""
    roots = np.repeat(np.arange(len(ceilings)), np.diff(tree.branches))
    np.maximum.at(ceilings, roots[dead], tree.counts[dead])
    branches = arrays.offsets_of(~dead)[tree.branches]
    return Tree(tree.items[~dead], tree.lengths[~dead], tree.counts[~dead], branches)


class _Block(NamedTuple):
    """Baskets by item. Each holder is a basket's part before that item, as a range of `codes`."""

    codes: Int32s
    holders: Int64s
    """The holders of rank ``r`` lie from ``holders[r]`` to ``holders[r + 1]``."""
    starts: Int64s
    sizes: Int32s


class _Scratch(NamedTuple):
    tallies: Int64s
    slots: Int32s
    """The bitmap of each partner of the root in hand; 0 for an item that is not tracked with it."""
    bits: Words
    seen: Int64s
    """The children met so far of each node on the path, as ``count << 32 | slot``."""
    firsts: Int64s
    """Where in `seen` the nodes of each length start."""


def count(
    tree: Tree, baskets: Sets, sign: int, max_length: int, ceilings: Int64s, floor: int
) -> None:
    """Add or subtract ranked baskets, in place. Adding raises the ceilings.

    An empty group whose ceiling stays below `floor` either way is not worth a closer look.
    """
    ranks, size = len(ceilings), len(baskets.codes)
    starts, sizes = arrays.empty(size, np.int64), arrays.empty(size, np.int32)
    block = _Block(baskets.codes, np.zeros(ranks + 2, np.int64), starts, sizes)
    _invert(baskets.offsets, block)
    height = int(tree.lengths.max(initial=1)) + 2
    widest = min(ranks, int(np.diff(tree.branches).max(initial=0))) + 1
    words = min(_WIDEST, words_for(len(baskets)))

    def work(control: Int64s) -> None:
        scratch = _Scratch(
            np.zeros(ranks, np.int64),
            np.zeros(ranks, np.int32),
            arrays.empty((widest + height) * words, np.uint64),
            arrays.empty(widest * height, np.int64),
            arrays.empty(height + 1, np.int64),
        )
        _count(tree, block, sign, max_length, ceilings, floor, scratch, control)

    if size < GRAIN // 4:
        work(np.zeros(DONE + 1, np.int64))
    else:
        cooperate(work, _TASKS, "Counting")


@kernel
def _invert(offsets: Int64s, block: _Block) -> None:
    codes, holders = block.codes, block.holders
    for code in codes:
        holders[np.uint32(code + 2)] += 1
    for rank in range(2, len(holders)):
        holders[rank] += holders[rank - 1]
    for basket in range(len(offsets) - 1):
        start = offsets[basket]
        for at in range(start, offsets[basket + 1]):
            cursor = np.uint32(codes[np.uint64(at)] + 1)
            place = np.uint64(holders[cursor])
            block.starts[place], block.sizes[place] = start, at - start
            holders[cursor] += 1


@kernel
def _count(
    tree: Tree,
    block: _Block,
    sign: int,
    max_length: int,
    ceilings: Int64s,
    floor: int,
    work: _Scratch,
    control: Int64s,
) -> None:
    stride = len(ceilings) // _TASKS + 1
    while not peek(control, STOP):
        first = fetch_add(control, NEXT, 1)
        if first >= _TASKS:
            return
        for root in range(first * stride, min(first * stride + stride, len(ceilings))):
            start, stop = block.holders[root], block.holders[root + 1]
            head, end, partners = tree.branches[root], tree.branches[root + 1], 0
            if start == stop or (
                head == end and (sign < 0 or ceilings[root] + stop - start < floor)
            ):
                ceilings[root] += (stop - start) * (sign > 0)
                continue
            for node in range(head, end):
                if tree.lengths[node] == 2:
                    partners += 1
                    work.slots[tree.items[node]] = partners
            for at in range(start, stop, 64 * _WIDEST):
                last = min(stop, at + 64 * _WIDEST)
                words = words_for(last - at)
                most = _tally(block, at, last, partners, words, work)
                most = most if sign > 0 else last - at  # nothing can beat this, so nothing is tried
                most = _walk(tree, head, end, sign, max_length, most, partners, words, work)
                ceilings[root] += most * (sign > 0)
            for node in range(head, end):
                work.slots[tree.items[node]] = 0
        fetch_add(control, DONE, 1)


@inlined
def _tally(block: _Block, first: int, last: int, partners: int, words: int, work: _Scratch) -> int:
    """Set the partners' bitmaps over some holders, and count the commonest untracked partner.

    Tallies are never cleared: each tile counts up from its own first holder, above all before it.
    """
    bits, most = work.bits[: (partners + 1) * words], 0
    for word in range(len(bits)):
        bits[word] = 0
    for holder in range(first, last):
        prefetch(block.codes, block.starts[np.uint64(min(holder + _AHEAD, len(block.starts) - 1))])
        start, row = block.starts[np.uint64(holder)], holder - first
        bit = np.uint64(1) << np.uint64(row & 63)
        for signed in block.codes[start : start + block.sizes[np.uint64(holder)]]:
            code = np.uint32(signed)
            slot = work.slots[code]
            bits[np.uint64(slot * words + (row >> 6))] |= bit
            work.tallies[code] = tally = max(work.tallies[code], first) + 1
            most = max(most, (tally - first) * (slot == 0))
    return most


@inlined
def _walk(
    tree: Tree,
    node: int,
    end: int,
    sign: int,
    max_length: int,
    most: int,
    partners: int,
    words: int,
    work: _Scratch,
) -> int:
    """Count a group's nodes, and return the count of its commonest untracked step, if over `most`.

    A node need be tried only with its earlier siblings: any other step holds an untracked step of
    its parent. Nor need it be tried if either of the two is no commoner than `most`. After the
    partners' bitmaps comes one for the node of each length on the path.
    """
    bits, seen, firsts = work.bits, work.seen, work.firsts
    size, depth, firsts[2] = 0, 1, 0
    while True:
        length = tree.lengths[np.uint64(node)] if node < end else 2
        while depth >= length:  # leave the node at `depth`, whose children are all seen
            own = firsts[depth + 1] - 1
            child, place = own + 1, (partners + depth) * words
            if seen[own] >> 32 > most and depth < max_length:
                for sibling in seen[firsts[depth] : own]:
                    slot = sibling & 0xFFFFFFFF
                    while child < size and seen[child] & 0xFFFFFFFF < slot:
                        child += 1
                    if sibling >> 32 > most and (child == size or seen[child] & 0xFFFFFFFF != slot):
                        most = max(most, overlap(bits, place, bits, slot * words, words))
            size = own + (seen[own] >> 32 > most)
            depth -= 1
        if node == end:
            return most
        slot = np.int64(work.slots[np.uint32(tree.items[np.uint64(node)])])
        out = (partners + length) * words
        above = slot * words if length == 2 else out - words
        held = intersect(bits, above, bits, slot * words, bits, out, words)
        tree.counts[np.uint64(node)] += sign * held
        seen[size] = held << 32 | slot
        size, depth, node = size + 1, depth + 1, node + 1
        firsts[depth + 1] = size
        while held == 0 and node < end and tree.lengths[np.uint64(node)] > depth:
            node += 1


def spell(tree: Tree, singles: Int64s, min_count: int, names: Int32s, labels: pa.Array) -> Counted:
    """The items and sets that reach `min_count`, with rank ``r`` coded as ``names[r]``."""
    lengths = tree.lengths[tree.counts >= min_count]
    size = len(lengths) + len(labels)
    offsets, counts = arrays.empty(size + 1, np.int64), arrays.empty(size, np.int64)
    codes = arrays.empty(int(lengths.sum(dtype=np.int64)) + len(labels), np.int32)
    path = arrays.empty(int(lengths.max(initial=1)) + 1, np.int64)
    _spell(tree, singles, min_count, names, path, offsets, codes, counts)
    return Counted(Sets(offsets, codes, labels), counts)


@kernel
def _spell(
    tree: Tree,
    singles: Int64s,
    min_count: int,
    names: Int32s,
    path: Int64s,
    offsets: Int64s,
    codes: Int32s,
    counts: Int64s,
) -> None:
    """Each set is its parent, which was written already, with one code inserted."""
    row = size = offsets[0] = 0
    for root in range(len(names)):
        if singles[root] < min_count:
            continue
        path[1], codes[size], counts[row] = size, names[root], singles[root]
        size, row = size + 1, row + 1
        offsets[row] = size
        for node in range(tree.branches[root], tree.branches[root + 1]):
            if tree.counts[node] < min_count:
                continue
            length, code, below = tree.lengths[node], names[tree.items[node]], np.int32(0)
            path[length], counts[row] = size, tree.counts[node]
            for above in codes[path[length - 1] : path[length - 1] + length - 1]:
                codes[np.uint64(size)] = max(below, min(above, code))
                size, below = size + 1, above
            codes[size] = max(below, code)
            size, row = size + 1, row + 1
            offsets[row] = size
