"""The search for closed and for maximal sets, which meets each once and compares none.

At each depth, the branches before the current one are items that this part of the search may no
longer add. A set is closed unless one of them is in all its baskets (as in LCM), and maximal
unless one of them is still frequent with it. Records are ``length, count`` and the items.
"""

from tidemine.data.set_kernels import sort_run
from tidemine.patterns.engine.layout import Layout
from tidemine.patterns.engine.roots import first_branches
from tidemine.patterns.engine.workspace import (
    COUNTED,
    FINISHED,
    ITEMS,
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
from tidemine.runtime.arrays import Int32s, Int64s, u64
from tidemine.runtime.intrinsics import intersect, overlap
from tidemine.runtime.kernels import inlined, kernel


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
    branches, path, least = work.branches, work.path, goal.min_count
    end, length, words = first_branches(
        layout, goal, work, root, layout.frequent, goal.max_length > 0
    )
    if end < 0:
        return NEEDS_BRANCHES
    for item in path[:length]:
        if item > root:
            return FINISHED
    depth, count, passed, first = 0, layout.counts[root], 0, _passed_first(work, end, root)
    while True:
        # The node is `path[:length]`. Branches from `passed` to `first` are barred to it, and
        # those from `first` to `end` are its children.
        if must_stop(goal, work, control):
            return STOPPED
        if not has_room(work, end, words):
            return NEEDS_BRANCHES
        found = True
        if length > goal.max_length or length + end - first < goal.min_length:
            found, first = False, end
        elif goal.maximal and first == end:
            found = passed == first
        elif goal.maximal:
            count = _look_ahead(work, first, end, words, least)
            found = count >= least
            if found:
                found = not _any_frequent(work, passed, first, end * words, words, least)
                for branch in branches[first:end]:
                    path[length] = work.items[entry_of(branch)]
                    length += 1
                first = end
        if found and goal.min_length <= length <= goal.max_length:
            if work.totals[USED] + 2 + length > len(work.records):
                return NEEDS_RECORDS
            _record(work, length, count)

        frame = work.frames[u64(4 * depth) :]
        frame[0], frame[1], frame[2], frame[3] = first, end, length, passed
        covered = True
        while covered:
            while frame[0] == frame[1]:
                depth -= 1
                if depth < 0:
                    return FINISHED
                frame = work.frames[u64(4 * depth) :]
            at, passed, length = frame[0], frame[1], frame[2] + 1
            frame[0] += 1
            if not has_room(work, 2 * passed - frame[3], words):
                return NEEDS_BRANCHES
            count, path[length - 1] = branches[at] >> 32, work.items[entry_of(branches[at])]
            first, known = extend(goal, work, at, frame[3], at, passed, length, words)
            covered = known > length
        end, length = extend(goal, work, at, at + 1, passed, first, length, words)
        sort_run(branches[first:end])
        depth += 1


@inlined
def _passed_first(work: Workspace, size: int, root: int) -> int:
    """Move the branches of items above the root to the front, and return their number."""
    first = size
    for at in range(size - 1, -1, -1):
        branch = work.branches[at]
        if work.items[entry_of(branch)] < root:
            first -= 1
            work.branches[at], work.branches[first] = work.branches[first], branch
    return first


@inlined
def _look_ahead(work: Workspace, first: int, end: int, words: int, least: int) -> int:
    """Max-Miner's shortcut: count the node with all its children at once, into entry `end`."""
    bitmaps, count = work.bitmaps, work.branches[first] >> 32
    source, out = entry_of(work.branches[first]) * words, end * words
    intersect(bitmaps, source, bitmaps, source, bitmaps, out, words)
    for branch in work.branches[first + 1 : end]:
        count = intersect(bitmaps, out, bitmaps, entry_of(branch) * words, bitmaps, out, words)
        if count < least:
            break
    work.totals[COUNTED] += 1
    return count


@inlined
def _any_frequent(
    work: Workspace, first: int, last: int, ours: int, words: int, least: int
) -> bool:
    for at in range(last - 1, first - 1, -1):
        work.totals[COUNTED] += 1
        theirs = entry_of(work.branches[at]) * words
        if overlap(work.bitmaps, ours, work.bitmaps, theirs, words) >= least:
            return True
    return False


@inlined
def _record(work: Workspace, length: int, count: int) -> None:
    record = work.records[work.totals[USED] :]
    record[0], record[1] = length, count
    for i in range(length):
        record[2 + i] = work.path[i]
    work.totals[USED] += 2 + length
    work.totals[SETS] += 1
    work.totals[ITEMS] += length


@kernel
def spell(
    records: Int32s, names: Int32s, base: int, ends: Int64s, codes: Int32s, counts: Int64s
) -> None:
    """Write out the recorded sets under the codes `names`, each ascending."""
    at = size = 0
    for row in range(len(ends)):
        length, counts[row] = records[at], records[at + 1]
        run = codes[size : size + length]
        for i in range(length):
            run[i] = names[records[at + 2 + i]]
        sort_run(run)
        at, size = at + 2 + length, size + length
        ends[row] = base + size
