"""The search for any histories and any timing: steps that are sets, gaps and a window.

Each node lists its pattern's matches, and counts the items that lie within their reach.
"""

from typing import NamedTuple

import numpy as np

from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.matches import FIRST, LAST, LIMIT, WIDTH, Index, extend, index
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
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.kernels import inlined, kernel


class Layout(NamedTuple):
    roots: Int64s
    """A node for each item."""
    index: Index
    offsets: Int64s
    codes: Int32s
    has_max_gap: bool


def lay_out(histories: Histories, counts: Int64s, timing: Timing) -> Layout:
    """For histories of frequent items alone, which have these `counts`."""
    roots = np.zeros((len(counts), FIELDS), np.int64)
    roots[:, TOKEN], roots[:, LENGTH], roots[:, COUNT] = 2 * np.arange(len(counts)), 1, counts
    steps = histories.steps
    return Layout(roots, index(histories, timing), steps.offsets, steps.codes, bool(timing.max_gap))


@kernel
def search(layout: Layout, goal: Goal, work: Workspace, control: Int64s) -> int:
    arena, state = work.arena, work.state
    while has_node(layout.roots, work, control):
        status = enter(goal, work, WIDTH * len(layout.offsets))
        if status != READY:
            return status
        first = state[HEIGHT]
        node = work.stack[first]
        token, length, start = node[TOKEN], node[LENGTH], node[FREE]
        if length < goal.max_length:
            parent = arena[node[DATA] : start]
            end = start + extend(layout.index, parent, length - 1, token, arena[start:])
            for joins in range(2):
                seen = _tally(layout, arena[start:end], joins, work)
                for item in work.scratch[0, :seen][::-1]:  # the soonest on top: it goes deepest
                    count, work.counts[item] = work.counts[item], 0
                    if count >= goal.min_count and (item > token >> 1 or not joins):
                        push(work, 2 * item + joins, length + 1, count, start, end)
                state[COUNTED] += seen
            if not layout.has_max_gap and hopeless(goal, work, length, first):
                state[HEIGHT] = first
    return FINISHED


@inlined
def _tally(layout: Layout, matches: Int32s, joins: int, work: Workspace) -> int:
    """Count the items that could join the last step, or else follow it. Lists them in `scratch`."""
    spacing, counts, marks, listed = layout.index.spacing, work.counts, work.marks, work.scratch[0]
    base, seen, done = work.state[STAMP] + 1, 0, 0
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
