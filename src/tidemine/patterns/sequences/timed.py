"""The search for any histories and any timing: steps that are sets, gaps and a window.

Each node lists its pattern's matches, and counts the items that lie within their reach.
"""

from typing import NamedTuple

import numpy as np

from tidemine.patterns.sequences.common import union
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.matches import (
    FIRST,
    LAST,
    LIMIT,
    WIDTH,
    Index,
    extend,
    index,
    room,
)
from tidemine.patterns.sequences.timing import Timing
from tidemine.patterns.sequences.workspace import (
    COUNT,
    COUNTED,
    DATA,
    FIELDS,
    FINISHED,
    FREE,
    HEIGHT,
    LENGTH,
    READY,
    STAMP,
    TOKEN,
    Goal,
    Workspace,
    enter,
    has_node,
    hopeless,
    push,
)
from tidemine.runtime.arrays import Int32s, Int64s, offsets_of
from tidemine.runtime.intrinsics import lowest_bit
from tidemine.runtime.kernels import inlined, kernel


class Layout(NamedTuple):
    roots: Int64s
    """A node for each item."""
    by_item: Index
    offsets: Int64s
    codes: Int32s
    """With `offsets`, the items of each step that are not common."""
    has_max_gap: bool


def lay_out(histories: Histories, counts: Int64s, timing: Timing) -> Layout:
    """For histories of frequent items alone, which have these falling `counts`."""
    roots = np.zeros((len(counts), FIELDS), np.int64)
    roots[:, TOKEN], roots[:, LENGTH], roots[:, COUNT] = 2 * np.arange(len(counts)), 1, counts
    steps, by_item = histories.steps, index(histories, timing)
    offsets, codes = steps.offsets, steps.codes[:0]
    if (rare := steps.codes >= 64 * len(by_item.common.here)).any():
        offsets, codes = offsets_of(rare)[offsets], steps.codes[rare]
    return Layout(roots, by_item, offsets, codes, bool(timing.max_gap))


@kernel
def search(layout: Layout, goal: Goal, work: Workspace, control: Int64s) -> int:
    arena, state = work.arena, work.state
    while has_node(layout.roots, work, control):
        status = enter(goal, work, room(layout.by_item))
        if status != READY:
            return status
        first = state[HEIGHT]
        node = work.stack[first]
        token, length, start = node[TOKEN], node[LENGTH], node[FREE]
        if length < goal.max_length:
            parent = arena[node[DATA] : start]
            end = start + extend(layout.by_item, parent, length - 1, token, arena[start:])
            # Going first for pairs, step after step, soonest finds a pattern with so many parts
            # that it proves an explosion.
            for joins in (token & 1, 1 - (token & 1)):
                _branch(layout, start, end, length, joins, goal, work)
            if not layout.has_max_gap and hopeless(goal, work, length, first):
                state[HEIGHT] = first
    return FINISHED


@inlined
def _branch(
    layout: Layout, start: int, end: int, length: int, joins: int, goal: Goal, work: Workspace
) -> None:
    """Push the frequent children that join the last step, or else follow it: the best on top."""
    matches, stack, state = work.arena[start:end], work.stack, work.state
    least = (work.path[length - 1] >> 1) + 1 if joins else 0
    seen = _tally_common(layout, matches, joins, least, work)
    if len(layout.codes):
        seen = _tally_rare(layout, matches, joins, seen, work)
    state[COUNTED] += seen
    first = state[HEIGHT]
    for item in work.scratch[0, :seen]:
        count, work.counts[item] = work.counts[item], 0
        if count >= goal.min_count and item >= least:
            push(work, 2 * item + joins, length + 1, count, start, end)
            best, top = stack[max(first, state[HEIGHT] - 2)], stack[state[HEIGHT] - 1]
            if best[COUNT] >= count:
                for field in (TOKEN, COUNT):
                    best[field], top[field] = top[field], best[field]


@inlined
def _tally_common(layout: Layout, matches: Int32s, joins: int, least: int, work: Workspace) -> int:
    """Count the common items from `least` on that could join the last step, or else follow it.

    Lists them in `scratch`, and returns their number.
    """
    spacing, offered, seen = layout.by_item.spacing, work.words, 0
    for word in range(least >> 6, len(layout.by_item.common.here)):
        here = layout.by_item.common.here[word]
        ready = here if joins else layout.by_item.common.ahead[word]
        bits = anywhere = customers = np.uint64(0)
        customer = spacing.owner[matches[0]]
        for match in range(len(matches) // WIDTH):
            i = np.uint64(match * WIDTH)
            first, limit = np.uint32(matches[i]), np.uint32(matches[i + np.uint64(LIMIT)])
            if first == limit:
                new = ready[first]
            elif joins:
                new = union(here, first, limit)
            elif layout.has_max_gap:
                last = matches[i + np.uint64(LAST)]
                new = union(here, spacing.after[last], spacing.reach[first])
            else:
                new = ready[matches[i + np.uint64(LAST)]]
            is_next = np.uint64(spacing.owner[first] != customer)
            customer, customers = spacing.owner[first], customers + is_next
            bits = offered[customers] = bits & (is_next - np.uint64(1)) | new
            anywhere |= new
        while anywhere:
            bit = np.uint64(lowest_bit(anywhere))
            anywhere &= anywhere - np.uint64(1)
            count = np.uint64(0)
            for i in range(customers + np.uint64(1)):
                count += offered[i] >> bit & np.uint64(1)
            item = work.scratch[0, seen] = 64 * word + np.int64(bit)
            work.counts[item] = count
            seen += 1
    return seen


@inlined
def _tally_rare(layout: Layout, matches: Int32s, joins: int, seen: int, work: Workspace) -> int:
    """The same for the other items, after the `seen` that are listed already."""
    spacing, counts, marks = layout.by_item.spacing, work.counts, work.marks
    base, listed, done = work.state[STAMP] + 1, work.scratch[0], 0
    for i in range(0, len(matches), WIDTH):
        first = matches[i + FIRST] if joins else spacing.after[matches[i + LAST]]
        last = matches[i + LIMIT] if joins else spacing.reach[matches[i + FIRST]]
        stamp = base + spacing.owner[matches[i]]
        for code in layout.codes[layout.offsets[max(first, done)] : layout.offsets[last + 1]]:
            item = np.uint32(code)
            listed[np.uint64(seen)] = item
            seen += counts[item] == 0
            counts[item] += marks[item] != stamp
            marks[item] = stamp
        done = last + 1 if first <= last else done
    work.state[STAMP] = base + spacing.owner[-1]
    return seen
