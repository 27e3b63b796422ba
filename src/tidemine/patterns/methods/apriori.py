"""Apriori (Agrawal and Srikant): join, prune, and count each level in a hash tree.

Depth ``j`` of the tree hashes a candidate's ``j``-th item, rarest first, and full leaves split. A
basket descends into each child that one of its items hashes to, and is tested against the
candidates of the leaves that it reaches. Baskets descend hundreds at a time, one bit each, so no
basket meets a leaf twice.
"""

import itertools
from typing import NamedTuple

import numpy as np

from tidemine.data.set_kernels import words_for
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, Source
from tidemine.patterns.counting import holders
from tidemine.patterns.methods.scans import Scans
from tidemine.patterns.trie import path_order
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Words
from tidemine.runtime.intrinsics import LANES, fetch_add, intersect, overlap, peek
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import DONE, NEXT, STOP, cooperate, thread_count

_BUCKETS = 4096
"""The hash of an item is its code modulo this power of two."""

_LEAF = 2
"""The most candidates in a leaf that can still split."""


class _HashTree(NamedTuple):
    """Nodes in depth-first order, without the root."""

    buckets: Int32s
    depths: Int32s
    after: Int32s
    """The first node that is not below this one."""
    firsts: Int32s
    """A leaf holds `candidates` from its entry here up to the next node's."""
    candidates: Int32s


def apriori(source: Source, min_count: int, *, max_length: int | None, max_results: int) -> Counted:
    scans, work = Scans(source, min_count), {"subset_tests": 0}

    def count(candidates: Sets) -> Int64s:
        tree, order = _hash_tree(candidates)
        counts = np.zeros(len(candidates), np.int64)
        for batch in scans:
            for part, tests in _count_batch(batch, tree):
                counts += part
                work["subset_tests"] += tests
        if order is not None:
            counts[order] = counts.copy()
        return counts

    return scans.mine("apriori", count, work, max_length, max_results)


def _hash_tree(candidates: Sets) -> tuple[_HashTree, Int32s | None]:
    """The tree, and the order in which it holds the candidates unless that is their own."""
    rows = hashes = candidates.codes.reshape(len(candidates), -1)
    order = None
    if len(candidates.labels) > _BUCKETS:
        hashes = rows & (_BUCKETS - 1)
        order = path_order(Sets(candidates.offsets, hashes.ravel(), candidates.labels))
        rows, hashes = rows.take(order, axis=0), hashes.take(order, axis=0)
    buckets, depths, after, firsts = (arrays.empty(rows.size + 1, np.int32) for _ in range(4))
    size = _split(hashes, buckets, depths, after, firsts, np.empty(rows.shape[1], np.int32))
    return _HashTree(buckets[:size], depths, after, firsts, rows), order


def _count_batch(baskets: Sets, tree: _HashTree) -> list[tuple[Int64s, int]]:
    """Each thread's counts and number of subset tests."""
    items, (size, length) = len(baskets.labels), tree.candidates.shape
    buckets = _BUCKETS if items > _BUCKETS else 0
    rows, tiles, width = _tiles(baskets, tree)

    def work(control: Int64s) -> tuple[Int64s, int]:
        bits = arrays.empty((items + buckets + length + 2) * width, np.uint64)
        counts = arrays.empty(size, np.int64)
        bits.fill(0)
        counts.fill(0)
        data, shape = (baskets.offsets, baskets.codes, rows, tiles), (items, buckets, width)
        return counts, _descend(*data, tree, *shape, bits, counts, control)

    return list(cooperate(work, len(tiles), f"Sets of {length}"))


def _tiles(baskets: Sets, tree: _HashTree) -> tuple[Int32s, Int64s, int]:
    """The baskets that descend together, and the words in their bitmaps.

    A tile is a range of the returned rows and a range of nodes.
    """
    lengths, nodes = baskets.lengths, len(tree.buckets)
    rows = np.flatnonzero(lengths >= tree.candidates.shape[1]).astype(np.int32)
    if not _should_queue(lengths.take(rows), nodes, len(baskets.labels)):
        # Few items mean dense baskets, which reach most nodes anyway: send more of them together.
        most, threads = 64 * LANES * (15 if len(baskets.labels) < 512 else 1), thread_count()
        parts = threads * (len(rows) // (threads * most) + 1)
        width = words_for(len(rows) // parts + 1)
        tiles = [(at, at + 64 * width, 0, nodes) for at in range(0, len(rows), 64 * width)]
        return rows, np.array(tiles, np.int64).reshape(-1, 4), width
    hashed = baskets.take(rows)
    if len(baskets.labels) > _BUCKETS:
        hashed = hashed.recode(np.arange(len(baskets.labels)) % _BUCKETS, baskets.labels)
    children = np.flatnonzero(tree.depths[:nodes] == 1).tolist()
    bounds, queues = holders(hashed, Sets.from_matrix(tree.buckets[children, None], hashed.labels))
    tiles = [
        (at, min(at + 64 * LANES, stop), child, tree.after[child])
        for child, (start, stop) in zip(children, itertools.pairwise(bounds.tolist()), strict=True)
        for at in range(start, stop, 64 * LANES)
    ]
    return rows.take(queues), np.array(tiles, np.int64).reshape(-1, 4), LANES


def _should_queue(lengths: Int64s, nodes: int, items: int) -> bool:
    """Whether baskets should wait at the root's children until a tile of them has gathered.

    In a large tree over sparse data that spares visits by nearly empty tiles, at the price of
    setting a basket's bits once for each of its items.
    """
    total = int(lengths.sum())
    sparse = 8 * total < items * len(lengths)
    return sparse and nodes * len(lengths) / (64 * LANES) > 4 * int((lengths * lengths).sum())


@inlined
def _agree(hashes: Int32s, a: int, b: int) -> int:
    """The depth down to which two candidates hash alike."""
    length, depth = hashes.shape[1], 0
    if a >= 0 and b < len(hashes):
        while depth < length and hashes[a, length - 1 - depth] == hashes[b, length - 1 - depth]:
            depth += 1
    return depth


@kernel
def _split(
    hashes: Int32s, buckets: Int32s, depths: Int32s, after: Int32s, firsts: Int32s, path: Int32s
) -> int:
    """Lay out the tree of candidates that are sorted by their hashes."""
    length = hashes.shape[1]
    size = row = shared = 0
    while row < len(hashes):
        leaf_depth = min(length, max(shared, _agree(hashes, row, row + _LEAF)) + 1)
        for depth in range(shared, leaf_depth):
            buckets[size], depths[size] = hashes[row, length - 1 - depth], depth + 1
            firsts[size], path[depth] = row, size
            size += 1
        shared = length
        while shared >= leaf_depth:
            row += 1
            shared = _agree(hashes, row - 1, row)
        for depth in range(shared, leaf_depth):
            after[path[depth]] = size
    firsts[size] = row
    return size


@kernel
def _descend(
    offsets: Int64s,
    codes: Int32s,
    rows: Int32s,
    tiles: Int64s,
    tree: _HashTree,
    items: int,
    buckets: int,
    width: int,
    bits: Words,
    counts: Int64s,
    control: Int64s,
) -> int:
    """`bits` has a bitmap for each item, bucket and depth, and a spare one.

    `buckets` is 0 where no two items hash alike. An item's bitmap is then its bucket's, and a
    basket that reaches a leaf is known to hold the items hashed on the way.
    """
    length, tests = tree.candidates.shape[1], 0
    hashed, root = items * width if buckets else 0, (items + buckets) * width
    spare = root + (length + 1) * width
    for word in range(width):
        bits[root + word] = ~np.uint64(0)
    while True:
        task = fetch_add(control, NEXT, 1)
        if task >= len(tiles):
            return tests
        tile, size = rows[tiles[task, 0] : tiles[task, 1]], 0
        for i in range(len(tile)):
            bit = np.uint64(1) << np.uint64(i & 63)
            basket = codes[offsets[tile[i]] : offsets[tile[i] + 1]]
            size += len(basket)
            for code in basket:
                bits[np.uint64(code * width + (i >> 6))] |= bit
            if buckets:
                for code in basket:
                    bits[np.uint64(hashed + (code & buckets - 1) * width + (i >> 6))] |= bit
        node, end = np.uint32(tiles[task, 2]), tiles[task, 3]
        while node < end:
            depth = tree.depths[node]
            here, bucket = root + depth * width, hashed + tree.buckets[node] * width
            reached = intersect(bits, here - width, bits, bucket, bits, here, width)
            if not reached:
                node = np.uint32(tree.after[node])
                continue
            if peek(control, STOP):
                return tests
            unproved = length if buckets else length - depth
            for row in range(tree.firsts[node], tree.firsts[node + 1]):
                wanted, left, count = tree.candidates[np.uint32(row)], here, reached
                for at in range(unproved - 1, 0, -1):
                    intersect(bits, left, bits, wanted[at] * width, bits, spare, width)
                    left = spare
                if unproved:
                    count = overlap(bits, left, bits, wanted[0] * width, width)
                counts[np.uint32(row)] += count
                tests += reached
            node = np.uint32(node + 1)
        few = 8 * size < items * width  # then it is quicker to clear just the words that were set
        for i in range(len(tile) * few):
            for code in codes[offsets[tile[i]] : offsets[tile[i] + 1]]:
                bits[np.uint64(code * width + (i >> 6))] = 0
        rest = bits[items * width * few : root]
        for word in range(len(rest)):
            rest[word] = 0
        fetch_add(control, DONE, 1)
