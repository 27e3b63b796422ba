"""Database projection (Agarwal, Aggarwal and Prasad): count each group in its own small database.

A level's candidates form a prefix tree, rarest item first. Each node gets the rows of its parent
that hold its item, stripped of that item and of all that no candidate below it needs; rows that
have become alike merge. A group of candidates that differ only in their last item is then counted
by tallying single items.
"""

from typing import NamedTuple

import numpy as np

from tidemine.data.sets import Sets
from tidemine.data.source import Counted, Source
from tidemine.patterns.methods.scans import Scans
from tidemine.patterns.trie import Trie, trie_of
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.intrinsics import fetch_add, peek
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import DONE, NEXT, STOP, cooperate, thread_count

_CHUNK = 1 << 19
"""About the most items in the baskets that are projected together."""

_RECENT = 1 << 14
"""Slots in the table that finds equal rows. It may forget a row, which costs only time."""


class _Databases(NamedTuple):
    """The projected rows of each node on the current path, one after another."""

    items: Int32s
    starts: Int32s
    """For each position, where its row starts."""
    links: Int32s
    """For each position, the previous one in its database with the same item, or -1."""
    weights: Int32s
    """At a row's start, the number of baskets that it stands for."""
    bounds: Int64s
    """Where the database of each depth starts."""
    heads: Int32s
    """For each depth and item, its last position."""
    needed_by: Int64s
    recent: Int32s
    tally: Int64s


def projection(
    source: Source, min_count: int, *, max_length: int | None, max_results: int
) -> Counted:
    scans, work = Scans(source, min_count), {"projected_baskets": 0}

    def count(candidates: Sets) -> Int64s:
        trie, ends = trie_of(candidates)
        counts = np.zeros(len(trie.items), np.int64)
        for batch in scans:
            for part, projected in _count_batch(batch, trie, int(candidates.offsets[1])):
                counts += part
                work["projected_baskets"] += projected
        return counts.take(ends)

    return scans.mine("projection", count, work, max_length, max_results)


def _count_batch(baskets: Sets, trie: Trie, length: int) -> list[tuple[Int64s, int]]:
    """Each thread's counts by node, and the number of baskets that its groups were counted in."""
    size, items = len(baskets.codes), len(baskets.labels)
    chunks = thread_count() * (size // (thread_count() * _CHUNK) + 1)
    cuts = np.searchsorted(baskets.offsets, np.arange(chunks + 1) * size // chunks)
    room = (length - 1) * np.diff(baskets.offsets[cuts]).max() + 1

    def work(control: Int64s) -> tuple[Int64s, int]:
        rows = _Databases(
            items=arrays.empty(room, np.int32),
            starts=arrays.empty(room, np.int32),
            links=arrays.empty(room, np.int32),
            weights=arrays.empty(room, np.int32),
            bounds=np.zeros(length, np.int64),
            heads=np.empty((length - 1, items), np.int32),
            needed_by=np.zeros(items, np.int64),
            recent=np.zeros(_RECENT, np.int32),
            tally=np.zeros(items, np.int64),
        )
        counts = np.zeros(len(trie.items), np.int64)
        return counts, _project(baskets.offsets, baskets.codes, cuts, trie, rows, counts, control)

    return list(cooperate(work, chunks, f"Sets of {length}"))


@kernel
def _project(
    offsets: Int64s,
    codes: Int32s,
    cuts: Int64s,
    trie: Trie,
    rows: _Databases,
    counts: Int64s,
    control: Int64s,
) -> int:
    length, projected, stamp = len(rows.bounds), 0, 0
    while True:
        chunk, node = fetch_add(control, NEXT, 1), 0
        if chunk >= len(cuts) - 1:
            return projected
        while node < len(trie.items) and not peek(control, STOP):
            depth, end = trie.depths[node], node + 1
            while trie.depths[end] > depth:
                end += 1
            below = trie.items[node + 1 : end]
            at = rows.heads[depth - 1, trie.items[node]] if depth else 0
            if at >= 0 and depth == length - 1:
                projected += _count_group(at, below, rows, counts[node + 1 : end])
            if at < 0 or depth == length - 1:
                node = end
                continue
            stamp += 1
            for item in below:
                rows.needed_by[np.uint32(item)], rows.heads[depth, np.uint32(item)] = stamp, -1
            rows.bounds[depth + 1] = rows.bounds[depth]
            if depth == 0:
                for basket in range(cuts[chunk], cuts[chunk + 1]):
                    _add_row(codes[offsets[basket] : offsets[basket + 1]], 1, 0, stamp, rows)
            while depth and at >= 0:
                start = rows.starts[at]
                _add_row(rows.items[start:at], rows.weights[start], depth, stamp, rows)
                at = rows.links[at]
            node += 1
        fetch_add(control, DONE, 1)


@inlined
def _add_row(row: Int32s, weight: int, depth: int, stamp: int, rows: _Databases) -> None:
    """Add the needed items of `row` to the database of `depth`, if there are enough of them."""
    items, start = rows.items, rows.bounds[depth + 1]
    end, key = start, np.uint64(0)
    for item in row:
        items[np.uint64(end)] = item
        end += rows.needed_by[np.uint32(item)] == stamp
    if end - start < len(rows.bounds) - depth:
        return
    for item in items[start:end]:
        key = (key + np.uint64(item + 1)) * np.uint64(0x9E3779B97F4A7C15)
    slot = key >> np.uint64(40) & np.uint64(len(rows.recent) - 1)
    twin, size = rows.recent[slot], end - start
    if (
        rows.bounds[depth] <= twin <= start - size
        and rows.starts[twin + size - 1] == twin
        and (twin + size == start or rows.starts[twin + size] != twin)
    ):
        differences = 0
        for i in range(size):
            differences |= items[np.uint64(twin + i)] ^ items[np.uint64(start + i)]
        if not differences:
            rows.weights[twin] += weight
            return
    rows.recent[slot], rows.weights[start], rows.bounds[depth + 1] = start, weight, end
    heads = rows.heads[depth]
    for i in range(size):
        at = np.uint64(start + i)
        item = np.uint32(items[at])
        rows.starts[at], rows.links[at], heads[item] = start, heads[item], at


@inlined
def _count_group(at: int, last_items: Int32s, rows: _Databases, counts: Int64s) -> int:
    """Tally the rows linked from `at`, and return the number of baskets that they stand for."""
    tally, baskets = rows.tally, 0
    for item in last_items:
        tally[np.uint32(item)] = 0
    while at >= 0:
        start = rows.starts[at]
        weight = rows.weights[start]
        for item in rows.items[start:at]:
            tally[np.uint32(item)] += weight
        baskets += weight
        at = rows.links[at]
    for i in range(len(last_items)):
        counts[i] += tally[np.uint32(last_items[i])]
    return baskets
