"""The search for every frequent set.

An item found in all the baskets of a set is optional below it: with or without, the count is the
same. So the search writes one short record for each node, ``length, count, n, item`` and its n new
optional items, and knows the size of the answer before a single set is spelt out.
"""

import numpy as np

from tidemine.patterns.engine.layout import Layout
from tidemine.patterns.engine.roots import first_branches
from tidemine.patterns.engine.workspace import (
    FINISHED,
    ITEMS,
    LONGEST,
    NEEDS_BRANCHES,
    NEEDS_RECORDS,
    SETS,
    STOPPED,
    USED,
    Goal,
    Workspace,
    entry_of,
    extend,
    has_room,
    must_stop,
    next_root,
    settle,
)
from tidemine.runtime.arrays import Int32s, Int64s, i64, u32, u64
from tidemine.runtime.intrinsics import SPAN, copy_block, insert_span
from tidemine.runtime.kernels import inlined, kernel

_COUNTLESS = 2.0**40


@kernel
def search(layout: Layout, goal: Goal, work: Workspace, control: Int64s) -> int:
    status = FINISHED
    while status == FINISHED:
        root = next_root(goal, work, control)
        if root < 0:
            break
        status = _search_root(layout, goal, work, control, root)
        settle(work, control, status)
    return status


@inlined
def _search_root(layout: Layout, goal: Goal, work: Workspace, control: Int64s, root: int) -> int:
    frames, records, totals = work.frames, work.records, work.totals
    bound = root if goal.max_length > 1 else 0
    end, optional, words = first_branches(layout, goal, work, root, bound, goal.max_length > 2)
    if end < 0:
        return NEEDS_BRANCHES
    length, item, count, first, known = 1, np.int32(root), layout.counts[root], 0, 0
    while True:
        # Record the node. Its children are the branches from `first` to `end`.
        used, sets = totals[USED], totals[SETS]
        if used + 4 + optional - known > len(records):
            return NEEDS_RECORDS
        record = records[used:]
        record[0], record[1], record[2], record[3] = length, count, optional - known, item
        for i in range(optional - known):
            record[4 + i] = work.path[known + i]
        totals[USED] += 4 + optional - known
        _add_sizes(goal, totals, length, optional)
        if must_stop(goal, work, control):
            return STOPPED

        if length + optional + end - first < goal.min_length:
            first = end
        frame = frames[u64(5 * length) :]
        frame[0], frame[1], frame[2], frame[3], frame[4] = first, end, optional, used, sets
        while frame[0] == frame[1]:
            if totals[SETS] == frame[4]:  # nothing below was long enough
                totals[USED] = frame[3]
            length -= 1
            if length == 0:
                return FINISHED
            frame = frames[u64(5 * length) :]

        at, first, known = frame[0], frame[1], frame[2]
        frame[0] += 1
        length += 1
        branch = work.branches[u64(at)]
        item, count = work.items[entry_of(branch)], branch >> 32
        last = first if length < goal.max_length else at + 1
        if not has_room(work, first + last - at, words):
            return NEEDS_BRANCHES
        end, optional = extend(goal, work, at, at + 1, last, first, known, words)


@inlined
def _add_sizes(goal: Goal, totals: Int64s, length: int, optional: int) -> None:
    """Count the sets of an allowed length that a node stands for, and their items."""
    longest = min(length + optional, goal.max_length)
    totals[LONGEST] = max(totals[LONGEST], longest)
    if length >= goal.min_length and longest == length + optional and optional < 40:
        totals[SETS] += 1 << optional
        totals[ITEMS] += (2 * length + optional) << optional >> 1
        return
    for size in range(max(length, goal.min_length), longest + 1):
        ways = 1.0
        for i in range(min(size - length, length + optional - size)):
            ways = min(ways * (optional - i) / (i + 1), _COUNTLESS)
        totals[SETS] += int(ways)
        totals[ITEMS] += int(min(ways * size, _COUNTLESS))


@kernel
def spell(
    records: Int32s,
    goal: Goal,
    names: Int32s,
    base: int,
    ends: Int64s,
    codes: Int32s,
    counts: Int64s,
    stack: Int32s,
    scratch: Int32s,
) -> None:
    """Write out the sets that `records` stand for, under the codes `names`, each ascending.

    `stack` holds the current set at each length. `scratch` has three rows as long as `names`.
    """
    width = len(names) + 1
    optional, known, choice = scratch[:width], scratch[width : 2 * width], scratch[2 * width :]
    stride = int(np.sqrt(len(stack)))
    at = row = size = known[0] = 0
    while at < len(records):
        fixed, count, new = records[at], records[at + 1], records[at + 2]
        options = known[fixed] = known[fixed - 1] + new
        for i in range(new):
            optional[options - new + i] = names[records[at + 4 + i]]
        length, code, option = i64(fixed), names[records[at + 3]], np.int32(0)
        at += 4 + new
        while True:  # walk the subsets of the optional items, depth first
            top = length * stride
            _insert(stack, top - stride, length - 1, code, top)
            if length >= goal.min_length:
                if length <= SPAN and size + SPAN <= len(codes):
                    copy_block(stack, top, codes, size)
                else:
                    for i in range(length):
                        codes[size + i] = stack[top + i]
                size += length
                ends[u64(row)], counts[u64(row)] = base + size, count
                row += 1
            while length >= fixed and (
                option == options
                or length == goal.max_length
                or length + options - option < goal.min_length
            ):
                length -= 1
                option = choice[u64(length)]
            if length < fixed:
                break
            code = optional[u32(option)]
            option += np.int32(1)
            choice[u64(length)] = option
            length += 1


@inlined
def _insert(stack: Int32s, start: int, length: int, code: int, at: int) -> None:
    if length < SPAN:
        insert_span(stack, start, length, code, stack, at)
        return
    below = 0
    for i in range(length):
        stack[at + i] = max(below, min(stack[start + i], code))
        below = stack[start + i]
    stack[at + length] = max(below, code)
