"""A depth-first search's memory: a stack of nodes, room for their data, and the answer's records.

A kernel cannot allocate. When it runs short it returns what it needs, and is called again.
"""

from typing import NamedTuple, Self

import numpy as np

from tidemine.data.set_kernels import sort_run
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.intrinsics import fetch_add, peek
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import DONE, NEXT, STOP

FINISHED, NEEDS_RECORDS, NEEDS_ROOM, READY = range(4)
"""Why a kernel returned, or that it may go on."""

TOKEN, LENGTH, COUNT, DATA, FREE, SIZE, SIBLINGS, FIELDS = range(8)
"""A node's fields: its last token, its length and count, where its data starts in the arena, where
the arena is free, the size of its parent's copy, and where that one's frequent items are listed."""

HEIGHT, BUSY, STAMP, WANTED, USED, PATTERNS, LONGEST, COUNTED = range(8)
"""The slots of `state`: nodes on the stack, whether a task is under way, the last mark given out,
the arena wanted, the size and number of records, where the longest starts, and candidates seen."""

UNBOUNDED = 2**62
"""A `Goal`'s `max_length`, if the caller set none."""

LONGEST_UNASKED = 1000
"""The most items in a frequent pattern then. Each further one would cost a pass over the data."""

_FEWEST_RECORDS, _MOST_RECORDS = 1 << 8, 1 << 18


class Goal(NamedTuple):
    min_count: int
    min_length: int
    max_length: int
    include: Int32s
    """The codes that a pattern must hold to be recorded."""


class Workspace(NamedTuple):
    """One thread's memory."""

    state: Int64s
    stack: Int64s
    path: Int32s
    """The tokens of the pattern in hand."""
    arena: Int32s
    records: Int32s
    """Each pattern's count, length and tokens."""
    counts: Int32s
    """For each item, the customers seen with it so far. Zero between nodes."""
    marks: Int64s
    """For each item, the last customer seen with it."""
    scratch: Int32s
    """Three rows, each with a slot for every item. The last is zero between nodes."""

    @classmethod
    def create(cls, items: int, arena: int = 0) -> Self:
        return cls(
            np.zeros(COUNTED + 1, np.int64),
            arrays.empty((2 * items + 4) * FIELDS, np.int64).reshape(-1, FIELDS),
            np.empty(LONGEST_UNASKED, np.int32),
            _arena(arena),
            np.empty(_FEWEST_RECORDS, np.int32),
            np.zeros(items + 1, np.int32),
            np.zeros(items + 1, np.int64),
            np.zeros((3, items + 1), np.int32),
        )

    def with_new_records(self) -> Self:
        """Buffers start small, so that a limit is noticed early even where patterns come slowly."""
        self.state[[USED, PATTERNS, LONGEST]] = 0
        size = max(min(2 * len(self.records), _MOST_RECORDS), len(self.path) + 2)
        return self._replace(records=arrays.empty(size, np.int32))

    def with_room(self) -> Self:
        """Large enough for the node on top of the stack."""
        height, wanted = self.state[HEIGHT], self.state[WANTED]
        node, arena = self.stack[height - 1], self.arena
        if wanted > len(arena):
            arena = _arena(wanted)
            arena[: node[FREE]] = self.arena[: node[FREE]]
        stack = _grown(self.stack, height + len(self.counts))
        return self._replace(arena=arena, stack=stack, path=_grown(self.path, node[LENGTH]))


def _arena(wanted: int) -> Int32s:
    if wanted >= 2**31:
        raise TidemineError(
            "These histories are too long to mine at once. Narrow them with `where`."
        )
    return arrays.empty(min(wanted + wanted // 2, 2**31 - 1), np.int32)


def _grown(array: Array, size: int) -> Array:
    return array if size <= len(array) else np.resize(array, (2 * size, *array.shape[1:]))


@inlined
def has_node(roots: Int64s, work: Workspace, control: Int64s) -> bool:
    """Whether there is a node to visit, after taking the next root if the stack is empty."""
    state = work.state
    if not state[HEIGHT]:
        fetch_add(control, DONE, state[BUSY])
        task = fetch_add(control, NEXT, 1)
        state[HEIGHT] = state[BUSY] = task < len(roots)
        if task >= len(roots):
            return False
        for field in range(FIELDS):
            work.stack[0, field] = roots[task, field]
        work.stack[0, FREE] = 0
    return not peek(control, STOP)


@inlined
def enter(goal: Goal, work: Workspace, arena: int) -> int:
    """Pop a node and record its pattern, unless there is no room for it or for `arena` values."""
    state, path, records = work.state, work.path, work.records
    node, used = work.stack[state[HEIGHT] - 1], state[USED]
    length, state[WANTED] = node[LENGTH], node[FREE] + arena
    height = state[HEIGHT] + len(work.counts)
    if state[WANTED] > len(work.arena) or length > len(path) or height > len(work.stack):
        return NEEDS_ROOM
    if used + length + 2 > len(records):
        return NEEDS_RECORDS
    state[HEIGHT] -= 1
    path[length - 1] = node[TOKEN]
    wanted = length >= goal.min_length
    for item in goal.include:
        wanted &= holds(path[:length], item)
    if wanted:
        records[used], records[used + 1] = node[COUNT], length
        for i in range(length):
            records[used + 2 + i] = path[i]
        if length > records[state[LONGEST] + 1]:
            state[LONGEST] = used
        state[USED] += length + 2
        state[PATTERNS] += 1
    return READY


@inlined
def holds(tokens: Int32s, item: int) -> bool:
    found = False
    for token in tokens:
        found |= token >> 1 == item
    return found


@inlined
def push(work: Workspace, token: int, length: int, count: int) -> None:
    node = work.stack[work.state[HEIGHT]]
    work.state[HEIGHT] += 1
    node[TOKEN], node[LENGTH], node[COUNT] = token, length, count
    node[DATA] = node[FREE] = node[SIZE] = 0


@inlined
def hopeless(goal: Goal, work: Workspace, length: int, first_child: int) -> bool:
    """Whether an item to include is neither in the pattern nor in one of its frequent children.

    No longer pattern can then hold it.
    """
    for item in goal.include:
        found = holds(work.path[:length], item)
        for child in range(first_child, work.state[HEIGHT]):
            found |= work.stack[child, TOKEN] >> 1 == item
        if not found:
            return True
    return False


@kernel
def spell(
    records: Int32s, names: Int32s, start: int, ends: Int64s, tokens: Int32s, counts: Int64s
) -> None:
    """Write records out with each item `c` coded as ``names[c]``, and each step in order."""
    at = end = 0
    for row in range(len(counts)):
        counts[row], length = records[at], records[at + 1]
        pattern, joins = tokens[end : end + length], 0
        for i in range(length):
            token = records[at + 2 + i]
            pattern[i] = 2 * names[np.uint32(token >> 1)] | token & 1
            joins |= token & 1
        first = 0
        for i in range(1, length * joins + 1):
            if i == length or not pattern[i] & 1:
                pattern[first] += 1
                sort_run(pattern[first:i])
                pattern[first] -= 1
                first = i
        at, end = at + length + 2, end + length
        ends[row] = start + end
