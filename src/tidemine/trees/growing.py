"""Growing a tree from rows in memory, depth first, with subtrees shared among the threads."""

import heapq
import math
import threading
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int64s, u64
from tidemine.runtime.intrinsics import fetch_add
from tidemine.runtime.kernels import inlined, kernel, shared
from tidemine.runtime.threads import GRAIN, parallel, thread_count
from tidemine.trees.layout import (
    CLASS_MASK,
    FEW_VALUES,
    RANK_SHIFT,
    ROW_BITS,
    ROW_MASK,
    Layout,
    lay_out,
)
from tidemine.trees.nodes import AMONG, CUT, LISTED, NO, TESTED, YES, Nodes
from tidemine.trees.rows import CATEGORY, Rows, key_at
from tidemine.trees.scoring import (
    BEST,
    BEST_LEFT,
    CLASS,
    ENTROPY,
    EXACT,
    FEATURE,
    KEY,
    LEFT,
    LEFT_ROWS,
    PRESENT,
    SEEN,
    SLACK,
    SUBSET,
    SUBSET_SIZE,
    TOTAL,
    Growth,
    Search,
    begin,
    clear_left,
    may_split,
    offer,
    offer_subsets,
    offer_values,
)

WORK_BUDGET = 1 << 21
"""The entries that a kernel visits before it hands its unfinished nodes back."""

_NODES, _CODES = 0, 8
_STACK = 64

Task = list[int]
"""A node to split: its number, where its entries start and stop, and its depth."""


class _Scratch(NamedTuple):
    """What each thread has to itself."""

    stack: Int64s
    counts: Int64s
    filled: Array
    goes_left: Array
    spare: Int64s


def grow(
    rows: Rows, growth: Growth, work: Counter[str], depth: int = 0, few: int = FEW_VALUES
) -> Nodes:
    """The subtree of a node at `depth` that holds these rows."""
    size, total = rows.size, np.bincount(rows.classes, minlength=growth.classes)
    if not growth.splits(total, depth):
        return Nodes(np.array([[-1, 0, 0, 0, 0, 0]]), total[None], np.empty(0, np.int64))
    layout = lay_out(rows, growth.sizes, min(few, size // 8))
    work["sorts"] += len(layout.listed)
    most = min(2 * size, 2 << min(growth.max_depth - depth, 40))
    # A subset lists the smaller side, and a row is on that side at most log2(size) times.
    listed = min(most * int(growth.sizes.max()), size * size.bit_length())
    nodes = Nodes(
        np.empty((most, 6), np.int64),
        np.empty((most, growth.classes), np.int64),
        np.empty(listed, np.int64),
    )
    nodes.counts[0], used = total, np.zeros(16, np.int64)
    used[_NODES] = 1
    cost = size * (len(layout.entries) + layout.slots.shape[1])
    threads = thread_count() if cost > GRAIN else 1
    budget = min(WORK_BUDGET, cost // 2) if threads > 1 else WORK_BUDGET

    def worker() -> Callable[[Task], list[Task]]:
        slots = len(layout.keys) + layout.slots.shape[1]
        search = growth.search(total)
        scratch = _Scratch(
            np.empty((_STACK, 4), np.int64),
            np.zeros((slots, growth.classes), np.int64),
            np.zeros(slots, np.uint8),
            np.empty(size, np.uint8),
            arrays.empty(size, np.int64),
        )
        limits = growth.max_depth, growth.min_split, budget

        def step(task: Task) -> list[Task]:
            scratch.stack[0] = task
            left = _grow(rows, layout, search, scratch, nodes, used, *limits)
            return scratch.stack[:left].tolist()

        return step

    _share([0, 0, size, depth], worker, threads)
    count = used[_NODES]
    return Nodes(nodes.table[:count], nodes.counts[:count], nodes.subsets[: used[_CODES]]).ordered()


def _share(root: Task, worker: Callable[[], Callable[[Task], list[Task]]], threads: int) -> None:
    """Run tasks that beget tasks, the largest first, until none is left or one has failed."""
    waiting, changed = [(0, root)], threading.Condition()
    busy, failed = 0, False

    def work(_: int) -> None:
        nonlocal busy, failed
        try:
            step = worker()
            while True:
                with changed:
                    while busy and not waiting and not failed:
                        changed.wait()
                    if failed or not waiting:
                        return
                    task, busy = heapq.heappop(waiting)[1], busy + 1
                tasks = step(task)
                with changed:
                    for task in tasks:
                        heapq.heappush(waiting, (task[1] - task[2], task))
                    busy -= 1
                    changed.notify_all()
        except BaseException:
            with changed:
                failed = True
                changed.notify_all()
            raise

    parallel(work, range(threads))


@kernel
def _grow(
    rows: Rows,
    layout: Layout,
    search: Search,
    scratch: _Scratch,
    nodes: Nodes,
    used: Int64s,
    max_depth: int,
    min_split: int,
    budget: int,
) -> int:
    """Split the node on the stack, and its descendants. Returns how many are left on it."""
    stack, state, table, counts = scratch.stack, search.state, nodes.table, nodes.counts
    size = 1
    while size and budget > 0:
        size -= 1
        node, first, last, depth = stack[size, 0], stack[size, 1], stack[size, 2], stack[size, 3]
        budget -= (last - first) * (len(layout.entries) + layout.slots.shape[1])
        for label in range(counts.shape[1]):
            search.classes[TOTAL, label] = counts[node, label]
        begin(search)
        _offer_counted(rows.kinds, layout, search, scratch, first, last)
        for at in range(len(layout.listed)):
            _sweep(search, layout.listed[at], layout.entries[at, first:last])
        table[node, TESTED] = state[FEATURE]
        if state[FEATURE] < 0:
            continue

        left, middle = fetch_add(used, _NODES, 2), first + state[LEFT_ROWS]
        table[node, YES], table[node, NO] = left, left + 1
        table[left, TESTED] = table[left + 1, TESTED] = -1
        for label in range(counts.shape[1]):
            counts[left, label] = search.classes[BEST_LEFT, label] * (counts[node, label] > 0)
            counts[left + 1, label] = counts[node, label] - counts[left, label]
        own = _position(layout.listed, state[FEATURE])
        table[node, CUT], table[node, LISTED] = state[KEY], state[SUBSET_SIZE]
        table[node, AMONG] = state[SEEN]
        if own >= 0:
            row = layout.entries[own, middle - 1] & ROW_MASK
            table[node, CUT] = key_at(rows, row, state[FEATURE])
        elif state[SUBSET_SIZE]:
            table[node, CUT] = fetch_add(used, _CODES, state[SUBSET_SIZE])
            for at in range(state[SUBSET_SIZE]):
                nodes.subsets[table[node, CUT] + at] = search.categories[SUBSET, at]

        before = size
        for turn in range(2):  # the smaller child comes off first, which keeps the stack low
            side = turn ^ (2 * middle < first + last)
            if may_split(counts[left + side], depth + 1, max_depth, min_split):
                stack[size, 0], stack[size, 3] = left + side, depth + 1
                stack[size, 1], stack[size, 2] = (middle, last) if side else (first, middle)
                size += 1
        if size > before:
            _partition(layout, search, scratch, own, first, middle, last)
    return size


@inlined
def _position(features: Int64s, feature: int) -> int:
    for at in range(len(features)):
        if features[at] == feature:
            return at
    return -1


@shared
def _sweep(search: Search, feature: int, entries: Int64s) -> None:
    """Offer the cuts of a sorted list, by position, except those that cannot win.

    Moving one row changes the cost by a bounded amount. So after a cut that is far behind the
    best, the next rows need only be counted.
    """
    size, highest = len(entries), entries[len(entries) - 1] >> RANK_SHIFT
    if entries[0] >> RANK_SHIFT == highest:
        return
    reach = 1 / (math.log2(size) + 1.5) if search.state[ENTROPY] else 0.5
    left, at, stop = search.classes[LEFT], 0, 1
    clear_left(search)
    while stop < size and entries[u64(stop - 1)] >> RANK_SHIFT != highest:
        rank = entries[u64(stop - 1)] >> RANK_SHIFT
        while entries[u64(at)] >> RANK_SHIFT <= rank:
            left[u64(entries[u64(at)] >> ROW_BITS & CLASS_MASK)] += 1
            at += 1
        behind = offer(search, feature, at, at) - search.costs[BEST] - search.costs[SLACK]
        stop = at + 1 + int(max(behind * reach - 1e-6, 0.0))


@shared
def _offer_counted(
    kinds: Int64s, layout: Layout, search: Search, scratch: _Scratch, first: int, last: int
) -> None:
    counts, filled, slots, classes = scratch.counts, scratch.filled, layout.slots, search.classes
    if not len(layout.counted):
        return
    for entry in layout.entries[len(layout.listed), first:last]:
        row, label = u64(entry & ROW_MASK), u64(entry >> ROW_BITS)
        for at in range(slots.shape[1] - 1):
            counts[u64(slots[row, at]), label] += 1
            filled[u64(slots[row, at])] = EXACT
    present = classes[CLASS, : search.state[PRESENT]]
    for at in range(len(layout.counted)):
        feature, common = layout.counted[at], u64(layout.commonest[at])
        start, stop, varies = layout.starts[at], layout.starts[at + 1], 0
        for slot in range(start, stop):
            varies |= filled[u64(slot)]
        if not varies:
            continue
        for label in present:
            counts[common, u64(label)] = classes[TOTAL, u64(label)]
        for slot in range(start, stop):
            if filled[u64(slot)]:
                for label in present:
                    counts[common, u64(label)] -= counts[u64(slot), u64(label)]
        for label in present:
            filled[common] |= counts[common, u64(label)] > 0
        if kinds[feature] == CATEGORY:
            offer_subsets(search, feature, counts, filled, start, stop)
        else:
            offer_values(search, feature, layout.keys, counts, filled, start, stop)
        for slot in range(start, stop):
            if filled[u64(slot)]:
                filled[u64(slot)] = 0
                for label in present:
                    counts[u64(slot), u64(label)] = 0


@shared
def _partition(
    layout: Layout, search: Search, scratch: _Scratch, own: int, first: int, middle: int, last: int
) -> None:
    """Bring the rows that go left to the front of every list, keeping their order."""
    goes_left, spare, state = scratch.goes_left, scratch.spare, search.state
    if own >= 0:
        for at in range(first, last):
            goes_left[u64(layout.entries[own, u64(at)] & ROW_MASK)] = at < middle
    else:
        start = layout.starts[_position(layout.counted, state[FEATURE])]
        codes, slot_of, chosen = layout.codes[state[FEATURE]], layout.slot_of, scratch.filled
        for at in range(state[SUBSET_SIZE]):
            chosen[start + search.categories[SUBSET, at]] = 1
        for entry in layout.entries[len(layout.listed), first:last]:
            row = u64(entry & ROW_MASK)
            slot = u64(slot_of[u64(start + codes[row])])
            passes = chosen[slot] != 0 if state[SUBSET_SIZE] else layout.keys[slot] <= state[KEY]
            goes_left[row] = passes
        for at in range(state[SUBSET_SIZE]):
            chosen[start + search.categories[SUBSET, at]] = 0
    for at in range(len(layout.listed) + (len(layout.counted) > 0)):
        entries = layout.entries[at, first:last]
        constant = entries[0] >> RANK_SHIFT == entries[last - first - 1] >> RANK_SHIFT
        if at == own or (constant and at < len(layout.listed)):
            continue
        left = right = 0
        for entry in entries:
            passes = goes_left[u64(entry & ROW_MASK)]
            entries[u64(left)] = spare[u64(right)] = entry
            left, right = left + passes, right + 1 - passes
        rest = entries[left:]
        for moved in range(right):
            rest[moved] = spare[moved]
