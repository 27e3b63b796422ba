"""The first branches of a search: the frequent partners of its root item, with their bitmaps.

The bitmaps of a rare root cover only the baskets that hold it and two or more of its frequent
partners. That keeps them a few words long however many baskets there are.
"""

from tidemine.data.set_kernels import sort_run, words_for
from tidemine.patterns.engine.layout import Layout
from tidemine.patterns.engine.workspace import (
    COUNTED,
    Goal,
    Workspace,
    clash,
    entry_of,
    has_room,
    implying,
)
from tidemine.runtime.arrays import Int32s, Words, i64, u32, u64
from tidemine.runtime.intrinsics import SPAN, copy_span, intersect, prefetch
from tidemine.runtime.kernels import inlined, shared

_AHEAD = 12


@shared
def first_branches(
    layout: Layout, goal: Goal, work: Workspace, root: int, bound: int, deep: bool
) -> tuple[int, int, int]:
    """Branch on the partners with codes below `bound`, rarest first; with bitmaps only if `deep`.

    Partners in all of the root's baskets go to the path instead. Returns the number of branches
    (-1 if they do not fit), the length of the path, and the words in a bitmap.
    """
    if root < layout.common:
        size, known, words = _intersected(layout, goal, work, root, bound)
    else:
        size, known, words = _projected(layout, goal, work, root, bound, deep)
    sort_run(work.branches[: max(0, size)])
    return size, known, words


@inlined
def _intersected(
    layout: Layout, goal: Goal, work: Workspace, root: int, bound: int
) -> tuple[int, int, int]:
    size, known, words, bitmaps = 0, 0, layout.words, layout.bitmaps
    every = implying(goal, layout.counts[root])
    for item in range(bound):
        if clash(goal, root, item):
            continue
        work.totals[COUNTED] += 1
        count = intersect(
            bitmaps, root * words, bitmaps, item * words, work.bitmaps, size * words, words
        )
        work.items[size] = work.path[known] = item
        work.branches[size] = count << 32 | size
        size += goal.min_count <= count < every
        known += count == every
    return size, known, words


@inlined
def _projected(
    layout: Layout, goal: Goal, work: Workspace, root: int, bound: int, deep: bool
) -> tuple[int, int, int]:
    tallies, slots, end_of_row, least = work.tallies, work.slots, layout.frequent, goal.min_count
    rows = work.rows[: _copy_rows(layout, work.rows, root, bound)]

    tallies[end_of_row], partners = least, 0  # so that it never rises to `least`
    for signed in rows:
        code = u32(signed)
        tallies[code] = count = tallies[code] + 1
        work.items[u64(partners)] = signed
        partners += count == least

    size = known = 0
    for item in work.items[:partners]:
        if clash(goal, root, item):
            continue
        if tallies[item] == implying(goal, layout.counts[root]):
            work.path[known] = item
            known += 1
        else:
            work.items[size], slots[item] = item, size
            work.branches[size] = i64(tallies[item]) << 32 | size
            size += 1
    work.totals[COUNTED] += size + known

    slots[end_of_row], kept = size, 0
    for signed in rows:
        code = u32(signed)
        tallies[code] = 0
        rows[u64(kept)] = slot = slots[code]
        kept += slot >= 0
    for branch in work.branches[:size]:
        slots[work.items[entry_of(branch)]] = -1
    if size < 2 or not deep:
        return size, known, 0

    kept, height = _drop_short_rows(rows[:kept], size)
    words = words_for(height + 1)
    if not has_room(work, size, words):
        return -1, 0, 0
    _set_bits(rows[:kept], size, work.bitmaps[: (size + 1) * words], words)
    return size, known, words


@inlined
def _copy_rows(layout: Layout, rows: Int32s, root: int, bound: int) -> int:
    """The root's baskets back to back, each cut at `bound` and ended by ``layout.frequent``."""
    offsets, codes = layout.offsets, layout.codes
    holders = layout.holders[layout.starts[root] : layout.starts[root + 1]]
    size, last = 0, len(holders) - 1
    for i in range(len(holders)):
        prefetch(offsets, holders[u64(min(i + 2 * _AHEAD, last))])
        ahead = offsets[u32(holders[u64(min(i + _AHEAD, last))])]
        prefetch(codes, ahead)
        prefetch(codes, ahead + SPAN - 1)
        basket = u32(holders[i])
        at, end, copied = offsets[basket], offsets[basket + u32(1)], SPAN
        while copied == SPAN and at + SPAN <= len(codes):
            copied = min(copy_span(codes, at, rows, size, bound), end - at)
            at, size = at + copied, size + copied
        while copied == SPAN and at < end and codes[at] < bound:
            rows[size] = codes[at]
            at, size = at + 1, size + 1
        rows[u64(size)] = layout.frequent
        size += 1
    return size


@inlined
def _drop_short_rows(rows: Int32s, end_of_row: int) -> tuple[int, int]:
    """Keep the rows of two or more entries. Returns their total length and their number."""
    kept = height = length = 0
    for slot in rows:
        rows[u64(kept)] = slot
        length += 1
        ends = i64(slot == end_of_row)
        short = ends & (length < 3)
        kept += 1 - (length & -short)
        height += ends - short
        length &= ends - 1
    return kept, height


@inlined
def _set_bits(rows: Int32s, end_of_row: int, bitmaps: Words, words: int) -> None:
    for word in range(len(bitmaps)):
        bitmaps[word] = 0
    row = 0
    for slot in rows:
        bitmaps[u64(slot * words + (row >> 6))] |= u64(1) << u64(row & 63)
        row += slot == end_of_row
