"""The search where every step is one item and time sets no limits: PrefixSpan.

Each node copies out what its customers did afterwards, back to back with an end mark after each.
Counting, dropping the infrequent items and noting where the children start are then flat loops
without a branch, over data that shrinks at every level.
"""

from typing import NamedTuple

import numpy as np

from tidemine.patterns.sequences.answer import Answer
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.workspace import (
    COUNT,
    COUNTED,
    DATA,
    FINISHED,
    FREE,
    HEIGHT,
    LENGTH,
    LONGEST,
    NEEDS_ROOM,
    PATTERNS,
    READY,
    SIBLINGS,
    SIZE,
    STAMP,
    TOKEN,
    USED,
    Goal,
    Workspace,
    enter,
    has_node,
    hopeless,
    push,
)
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.intrinsics import SPAN, copy_span
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import cooperate


class Layout(NamedTuple):
    roots: Int64s
    """A node for each frequent item."""
    data: Int32s
    """The arena that the roots point into."""


def search(histories: Histories, answer: Answer) -> tuple[Int64s, int]:
    """Add every pattern to `answer`. Returns the frequent items and the number of candidates."""
    layout = _lay_out(histories, answer.goal)

    def run(control: Int64s) -> int:
        work = Workspace.create(len(histories.steps.labels))
        while True:
            status = _search(layout, answer.goal, work, control)
            if status == NEEDS_ROOM:
                answer.check_length(work.stack[work.state[HEIGHT] - 1, LENGTH])
                work = work.with_room()
                continue
            if patterns := int(work.state[PATTERNS]):
                longest = work.records[work.state[LONGEST] + 1 :]
                answer.consider(longest[1 : 1 + longest[0]].tolist())
                answer.add(work.records[: work.state[USED]], patterns)
            if status == FINISHED:
                return int(work.state[COUNTED])
            work = work.with_new_records()

    return layout.roots[:, TOKEN] >> 1, sum(cooperate(run, len(layout.roots), "Mining"))


def _lay_out(histories: Histories, goal: Goal) -> Layout:
    codes, items = histories.steps.codes, len(histories.steps.labels)
    size = len(codes) + len(histories)
    work = Workspace.create(items, arena=2 * (size + items + SPAN))
    _seed(histories.bounds, codes, np.arange(items, dtype=np.int32), goal, work)
    return Layout(np.roll(work.stack[: work.state[HEIGHT]], 1, axis=0), work.arena)


@kernel
def _seed(bounds: Int64s, codes: Int32s, items: Int32s, goal: Goal, work: Workspace) -> None:
    end = 0
    for customer in range(len(bounds) - 1):
        for code in codes[bounds[customer] : bounds[customer + 1]]:
            work.arena[end] = code
            end += 1
        work.arena[end] = len(items)
        end += 1
    _branch(0, end, items, 0, goal, work)


@kernel
def _search(layout: Layout, goal: Goal, work: Workspace, control: Int64s) -> int:
    arena, mark = work.arena, len(work.counts) - 1
    while has_node(layout.roots, work, control):
        node = work.stack[work.state[HEIGHT] - 1]
        status = enter(goal, work, 2 * (node[SIZE] + mark + SPAN))
        if status != READY:
            return status
        if node[LENGTH] < goal.max_length:
            source = layout.data if node[LENGTH] == 1 else arena
            end = node[FREE]
            for start in source[node[DATA] : node[DATA] + node[COUNT]]:
                at, copied = np.int64(start), SPAN
                while copied == SPAN:
                    copied = copy_span(source, at, arena, end, mark)
                    at, end = at + SPAN, end + copied
                end += 1
            listed = node[SIBLINGS]
            siblings = source[listed + 1 : listed + 1 + source[listed]]
            _branch(node[FREE], end, siblings, node[LENGTH], goal, work)
    return FINISHED


@inlined
def _branch(start: int, end: int, items: Int32s, length: int, goal: Goal, work: Workspace) -> None:
    """Push a child for each of `items` that is frequent in ``arena[start:end]``."""
    arena, state, counts, marks = work.arena, work.state, work.counts, work.marks
    frequent, slots, kept = work.scratch[0], work.scratch[1], work.scratch[2]
    mark, stamp = np.uint32(len(counts) - 1), state[STAMP] + 1
    copy = arena[start:end]
    marks[mark] = stamp
    for code in copy:
        item = np.uint32(code)
        counts[item] += marks[item] != stamp
        stamp += item == mark
        marks[item] = stamp
    state[STAMP] = stamp

    children = seen = 0
    for code in items if len(items) < len(copy) else copy:
        item = np.uint32(code)
        frequent[children], slots[children] = item, counts[item]
        children += counts[item] >= goal.min_count
        seen += counts[item] > 0
        counts[item] = 0
    state[COUNTED] += seen
    if not children:
        return

    first = state[HEIGHT]
    for i in range(children):
        push(work, 2 * frequent[i], length + 1, slots[i])
    if length and hopeless(goal, work, length, first):
        state[HEIGHT] = first
    elif length + 1 < goal.max_length:
        kept[mark] = 1
        for code in frequent[:children]:
            kept[code] = 1
        size = np.uint64(0)
        for code in copy:
            copy[size] = code
            size += np.uint64(kept[np.uint32(code)])
        _deliver(start, start + np.int64(size), first, work)  # type: ignore[arg-type]


@inlined
def _deliver(start: int, end: int, first: int, work: Workspace) -> None:
    """Tell each node from `first` up where its customers go on in ``arena[start:end]``."""
    arena, marks, slots, kept = work.arena, work.marks, work.scratch[1], work.scratch[2]
    children = work.stack[first : work.state[HEIGHT]]
    mark, stamp = np.uint32(len(marks) - 1), work.state[STAMP]
    arena[end] = len(children)
    free = end + 1 + len(children)
    for i in range(len(children)):
        item = arena[end + 1 + i] = children[i, TOKEN] >> 1
        children[i, DATA] = slots[item] = free
        free += children[i, COUNT] + 1  # a spare slot takes the writes that do not count
        kept[item] = 0
    for i in range(len(children)):
        children[i, FREE], children[i, SIZE], children[i, SIBLINGS] = free, end - start, end
    slots[mark] = free
    for at in range(start, end):
        item = np.uint32(arena[np.uint64(at)])
        slot = slots[item]
        arena[np.uint32(slot)] = at + 1
        slots[item] = slot + (marks[item] != stamp)
        stamp += item == mark
        marks[item] = stamp
    work.state[STAMP] = stamp

    # Visit first the child that promises the longest pattern, which may prove an explosion.
    best = len(children) - 1
    for i in range(len(children) - 1):
        lead = children[i, COUNT] - children[best, COUNT]
        sooner = arena[children[i, DATA]] < arena[children[best, DATA]]
        best = i if lead > 0 or (lead == 0 and sooner) else best
    for field in (TOKEN, COUNT, DATA):
        children[best, field], children[-1, field] = children[-1, field], children[best, field]
