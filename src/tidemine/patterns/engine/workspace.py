"""What a search is asked, the memory that one thread does it in, and how it reports back."""

from typing import NamedTuple

import numpy as np

from tidemine.patterns.engine.clashes import clashing
from tidemine.patterns.engine.layout import Layout
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Words, u32, u64
from tidemine.runtime.intrinsics import SPAN, fetch_add, intersect, peek
from tidemine.runtime.kernels import inlined
from tidemine.runtime.threads import DONE, FOUND, NEXT, STOP

FINISHED, STOPPED, NEEDS_BRANCHES, NEEDS_RECORDS = range(4)
"""Why a kernel returned. After the last two, it is called again with more room."""

TASK, USED, SETS, ITEMS, COUNTED, LONGEST, TOLD_SETS, TOLD_ITEMS = range(8)
"""The slots of `Workspace.totals`: the task in hand; the records written, and the sets and items
that they stand for; the candidates counted; the longest set; and what other threads were told."""

_TELL_EVERY = 1 << 14


class Goal(NamedTuple):
    min_count: int
    min_length: int
    max_length: int
    max_sets: int
    max_items: int
    maximal: bool
    roots: Int32s
    """One task each: find the sets whose highest code is this."""
    clashes: Words
    """The `clash_matrix` of the codes that may not share a set; empty if nothing clashes."""


class Workspace(NamedTuple):
    """A branch is a way to grow the current set: ``count << 32 | entry``, for the item
    ``items[entry]`` and the bitmap at ``entry * words``. Deeper branches come later."""

    branches: Int64s
    items: Int32s
    bitmaps: Words
    frames: Int64s
    path: Int32s
    rows: Int32s
    tallies: Int32s
    slots: Int32s
    records: Int32s
    totals: Int64s

    @classmethod
    def for_layout(cls, layout: Layout) -> "Workspace":
        size = layout.frequent + 2
        holders = int(layout.counts[layout.common : layout.frequent].max(initial=0))
        totals = np.zeros(16, np.int64)
        totals[TASK] = -1
        return cls(
            branches=arrays.empty(size + 4096, np.int64),
            items=arrays.empty(size + 4096, np.int32),
            bitmaps=arrays.empty(max(1 << 20, 4 * layout.common * layout.words), np.uint64),
            frames=arrays.empty(5 * size, np.int64),
            path=arrays.empty(size, np.int32),
            rows=arrays.empty(min(len(layout.codes), holders * size) + holders + SPAN, np.int32),
            tallies=np.zeros(size, np.int32),
            slots=np.full(size, -1, np.int32),
            records=arrays.empty(1 << 21, np.int32),
            totals=totals,
        )

    def with_more_branches(self) -> "Workspace":
        return self._replace(
            branches=arrays.empty(2 * len(self.branches), np.int64),
            items=arrays.empty(2 * len(self.items), np.int32),
            bitmaps=arrays.empty(2 * len(self.bitmaps), np.uint64),
        )

    def with_new_records(self) -> "Workspace":
        """From NumPy, which unlike Arrow's pool returns large arrays as soon as they are freed."""
        totals = np.zeros_like(self.totals)
        totals[TASK] = self.totals[TASK]
        return self._replace(records=np.empty(3 * len(self.records), np.int32), totals=totals)


@inlined
def entry_of(branch: int) -> int:
    return u32(branch)


@inlined
def has_room(work: Workspace, branches: int, words: int) -> bool:
    return branches < len(work.branches) and (branches + 1) * words <= len(work.bitmaps)


@inlined
def clash(goal: Goal, a: int, b: int) -> bool:
    return len(goal.clashes) > 0 and clashing(goal.clashes, a, b)


@inlined
def implying(goal: Goal, count: int) -> int:
    """The count at which an item is implied by a set. Items that may clash never are."""
    return count + (len(goal.clashes) > 0)


@inlined
def extend(
    goal: Goal, work: Workspace, at: int, first: int, last: int, end: int, known: int, words: int
) -> tuple[int, int]:
    """Intersect branch `at` with branches `first` to `last`.

    Frequent results become branches from `end`. An item that loses no basket joins the path at
    `known` instead, as it need never be counted again below here. Returns both new ends.
    """
    count, entry = implying(goal, work.branches[at] >> 32), entry_of(work.branches[at])
    item, ours, counted = work.items[entry], entry * words, 0
    for branch in work.branches[first:last]:
        entry = entry_of(branch)
        if clash(goal, item, work.items[entry]):
            continue
        counted += 1
        shared = intersect(
            work.bitmaps, ours, work.bitmaps, entry * words, work.bitmaps, end * words, words
        )
        work.items[u64(end)] = work.path[u64(known)] = work.items[entry]
        work.branches[u64(end)] = shared << 32 | end
        end += (shared >= goal.min_count) & (shared < count)
        known += shared == count
    work.totals[COUNTED] += counted
    return end, known


@inlined
def next_root(goal: Goal, work: Workspace, control: Int64s) -> int:
    """The root of the task in hand or of a new one; -1 if none is left."""
    if work.totals[TASK] < 0:
        work.totals[TASK] = fetch_add(control, NEXT, 1)
    for slot in range(8):
        work.totals[8 + slot] = work.totals[slot]
    task = work.totals[TASK]
    return goal.roots[task] if task < len(goal.roots) else -1


@inlined
def must_stop(goal: Goal, work: Workspace, control: Int64s) -> bool:
    """Tell the other threads of our finds now and then, and stop them all past the limit."""
    totals = work.totals
    if totals[SETS] - totals[TOLD_SETS] > min(_TELL_EVERY, goal.max_sets):
        sets, items = totals[SETS] - totals[TOLD_SETS], totals[ITEMS] - totals[TOLD_ITEMS]
        totals[TOLD_SETS], totals[TOLD_ITEMS] = totals[SETS], totals[ITEMS]
        sets += fetch_add(control, FOUND, sets)
        items += fetch_add(control, FOUND + 1, items)
        if sets > goal.max_sets or items > goal.max_items:
            control[STOP] = 1
    return peek(control, STOP) != 0


@inlined
def settle(work: Workspace, control: Int64s, status: int) -> None:
    """Mark the task as done, or else undo it so that it can be run again."""
    totals = work.totals
    if status == FINISHED:
        totals[TASK] = -1
        fetch_add(control, DONE, 1)
    elif status != STOPPED:
        fetch_add(control, FOUND, totals[8 + TOLD_SETS] - totals[TOLD_SETS])
        fetch_add(control, FOUND + 1, totals[8 + TOLD_ITEMS] - totals[TOLD_ITEMS])
        for slot in range(8):
            totals[slot] = totals[8 + slot]
