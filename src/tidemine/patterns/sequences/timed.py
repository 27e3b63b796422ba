"""The search for any histories and any timing: steps that are sets, gaps and a window.

It lists each frequent pattern's matches, and counts the items within their reach. A pattern's
matches are spread over all the data, so many patterns of one length take it together, a block of
customers at a time, and the block stays in the cache.
"""

from typing import NamedTuple

import numpy as np

from tidemine.patterns.sequences.answer import Answer
from tidemine.patterns.sequences.common import union
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.matches import FIRST, LAST, LIMIT, WIDTH, Index, index, walk
from tidemine.patterns.sequences.timing import Timing
from tidemine.patterns.sequences.workspace import LONGEST_UNASKED
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s, Words, offsets_of
from tidemine.runtime.intrinsics import SPAN, fetch_add, lowest_bit, peek
from tidemine.runtime.kernels import kernel, shared
from tidemine.runtime.threads import DONE, STOP, cooperate, thread_count

BLOCK = 1 << 15
"""Steps in a block."""

_TABLE = 1 << 18
"""Counts that a thread fills at a time."""

_BREADTH = 4096
"""Patterns that are extended together where the search must go deep to find any result."""

_CONSIDERED = 100
"""A pattern with too few parts at this length only repeats itself."""


class Layout(NamedTuple):
    by_item: Index
    blocks: Int64s
    """The first step of each block, and then the number of steps."""
    offsets: Int64s
    codes: Int32s
    """With `offsets`, the items of each step that are not common."""
    items: int
    has_max_gap: bool


class _Scratch(NamedTuple):
    arena: Int32s
    levels: Int64s
    """With `arena`, the matches of the pattern in hand, as `walk` lists them."""
    offered: Words
    """For each customer, the common items that could come next."""
    marks: Int64s
    """For each other item, the last customer seen with it."""

    @classmethod
    def for_level(cls, layout: Layout, length: int) -> "_Scratch":
        steps = int(np.diff(layout.blocks).max())
        return cls(
            arrays.empty(length * (WIDTH * steps + SPAN), np.int32),
            np.zeros(length + 2, np.int64),
            arrays.empty(steps, np.uint64),
            np.empty(layout.items, np.int64),
        )


def search(histories: Histories, counts: Int64s, timing: Timing, answer: Answer) -> int:
    """Add every pattern to `answer`, and return the number of candidates.

    The histories hold frequent items alone, which have these falling `counts`. A level is a matrix
    with the tokens of a pattern in each row.
    """
    layout, goal = _lay_out(histories, timing), answer.goal
    roots = 2 * np.arange(len(counts), dtype=np.int32)[:, None]
    _record(roots, counts, answer)
    if len(roots):
        _dive(layout, answer)
    pending, candidates = [roots], 0
    while pending:
        level = pending.pop()
        if not len(level) or level.shape[1] >= goal.max_length:
            continue
        answer.check_length(level.shape[1])
        # Short patterns have the most children, so taking levels whole passes a limit soonest.
        if len(goal.include) or level.shape[1] + 1 < goal.min_length:
            pending.append(level[_BREADTH:])
            level = level[:_BREADTH]
        longer, counted = _next_level(layout, level, answer)
        pending.append(longer)
        candidates += counted
    return candidates


def dive(histories: Histories, timing: Timing, answer: Answer) -> None:
    """Only look for a quick proof that `answer` is past its limits."""
    _dive(_lay_out(histories, timing), answer)


def _lay_out(histories: Histories, timing: Timing) -> Layout:
    steps, by_item, bounds = histories.steps, index(histories, timing), histories.bounds
    cuts = bounds[np.searchsorted(bounds, np.arange(0, len(steps), BLOCK))]
    offsets, codes = steps.offsets, steps.codes[:0]
    if (rare := steps.codes >= 64 * len(by_item.common.here)).any():
        offsets, codes = offsets_of(rare)[offsets], steps.codes[rare]
    blocks = np.unique(np.append(cuts, len(steps)))
    return Layout(by_item, blocks, offsets, codes, len(steps.labels), bool(timing.max_gap))


def _record(level: Int32s, counts: Array, answer: Answer) -> None:
    if level.shape[1] < answer.goal.min_length:
        return
    for item in answer.goal.include:
        holds = (level >> 1 == item).any(axis=1)
        level, counts = level[holds], counts[holds]
    records = np.empty((len(level), level.shape[1] + 2), np.int32)
    records[:, 0], records[:, 1], records[:, 2:] = counts, level.shape[1], level
    answer.add(records.ravel(), len(level))


def _dive(layout: Layout, answer: Answer) -> None:
    """Follow one pattern down, in pairs if it can: its many parts may prove an explosion.

    Only its latest matches are kept, as those of a first token that the next one extends.
    """
    layout = layout._replace(blocks=layout.blocks[[0, -1]])
    goal, control = answer.goal, np.zeros(DONE + 1, np.int64)
    work, tokens = _Scratch.for_level(layout, 2), [0]
    while len(tokens) < min(goal.max_length, LONGEST_UNASKED + 1):
        level = np.array([tokens[-2:]], np.int32)
        counts = _table(layout, level, level.shape[1] - 1, work, control)[0]
        preferred = np.arange(len(counts)) & 1 != tokens[-1] & 1
        best = np.argmax((counts >= goal.min_count) * (counts + (preferred << 32)))
        if counts[best] < goal.min_count:
            return
        start, end = work.levels[level.shape[1] :][:2]
        work.arena[: end - start], work.levels[2] = work.arena[start:end], end - start
        tokens.append(int(best))
        answer.check_length(len(tokens))
        if len(tokens) <= _CONSIDERED:
            answer.consider(tokens)


def _next_level(layout: Layout, level: Int32s, answer: Answer) -> tuple[Int32s, int]:
    """Record the frequent patterns that are one item longer. Returns them, and the candidates."""
    goal, length = answer.goal, level.shape[1] + 1
    size = max(8, min(_TABLE // (2 * layout.items), len(level) // (4 * thread_count()) + 1))
    found = dict.fromkeys(range(0, len(level), size), np.empty((0, length), np.int32))
    waiting = iter(list(found))

    def run(control: Int64s) -> int:
        work, candidates = _Scratch.for_level(layout, length - 1), 0
        for start in waiting:
            if control[STOP]:
                break
            parents = level[start : start + size]
            table = _table(layout, parents, 0, work, control)
            candidates += int(np.count_nonzero(table))
            frequent = table >= goal.min_count
            # Without `max_gap`, an item that cannot come next can come nowhere later.
            for item in () if layout.has_max_gap else goal.include:
                may_come = frequent[:, 2 * item : 2 * item + 2].any(axis=1)
                frequent[~may_come & (parents >> 1 != item).all(axis=1)] = False
            rows, tokens = np.divmod(np.flatnonzero(frequent), table.shape[1])
            children = np.column_stack([parents[rows], tokens.astype(np.int32)])
            _record(children, table[rows, tokens], answer)
            if length < goal.max_length:
                found[start] = children
        return candidates

    candidates = sum(cooperate(run, len(found), f"Sequences of {length} items"))
    return np.concatenate(list(found.values())), candidates


def _table(layout: Layout, level: Int32s, known: int, work: _Scratch, control: Int64s) -> Int32s:
    """For each pattern and each token, the customers who show the one followed by the other.

    `work` holds the matches of the first `known` tokens of the first pattern.
    """
    table = arrays.empty(len(level) * 2 * layout.items, np.int32).reshape(len(level), -1)
    table.fill(0)
    work.marks.fill(0)
    _fill(layout, level, known, work, table, control)
    return table


@kernel
def _fill(
    layout: Layout, level: Int32s, known: int, work: _Scratch, table: Int32s, control: Int64s
) -> None:
    arena, levels, offered, marks = work
    length, stamp = level.shape[1], 1
    for block in range(len(layout.blocks) - 1):
        low, high = layout.blocks[block], layout.blocks[block + 1]
        for row in range(len(level)):
            if peek(control, STOP):
                return
            previous = level[max(0, row - 1)][: length if row else known]
            walk(layout.by_item, low, high, level[row], previous, arena, levels)
            matches = arena[levels[length] : levels[length + 1]]
            for joins in range(2 if len(matches) else 0):
                least = (level[row, length - 1] >> 1) + 1 if joins else 0
                _tally_common(layout, matches, joins, least, offered, table[row])
                if len(layout.codes):
                    stamp = _tally_rare(layout, matches, joins, least, stamp, marks, table[row])
    fetch_add(control, DONE, 1)


@shared
def _tally_common(
    layout: Layout, matches: Int32s, joins: int, least: int, offered: Words, counts: Int32s
) -> None:
    """Count the common items from `least` on that could join the last step, or else follow it."""
    spacing = layout.by_item.spacing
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
        anywhere &= ~np.uint64(0) << np.uint64(max(0, least - 64 * word))
        while anywhere:
            bit = np.uint64(lowest_bit(anywhere))
            anywhere &= anywhere - np.uint64(1)
            count = np.uint64(0)
            for each in range(customers + np.uint64(1)):
                count += offered[each] >> bit & np.uint64(1)
            counts[2 * (64 * word + np.int64(bit)) + joins] += np.int64(count)


@shared
def _tally_rare(
    layout: Layout, matches: Int32s, joins: int, least: int, base: int, marks: Int64s, out: Int32s
) -> int:
    """The same for the other items. Marks from `base` on are unused; returns the next such."""
    spacing, done = layout.by_item.spacing, 0
    for i in range(0, len(matches), WIDTH):
        first = matches[i + FIRST] if joins else spacing.after[matches[i + LAST]]
        last = matches[i + LIMIT] if joins else spacing.reach[matches[i + FIRST]]
        stamp = base + spacing.owner[matches[i]]
        for code in layout.codes[layout.offsets[max(first, done)] : layout.offsets[last + 1]]:
            item = np.uint32(code)
            out[np.uint64(2 * code + joins)] += (marks[item] != stamp) & (code >= least)
            marks[item] = stamp
        done = last + 1 if first <= last else done
    return base + spacing.owner[-1] + 1
