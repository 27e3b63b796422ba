"""Splitting itemsets into rules.

Consequents grow depth first, and stop growing once confidence fails, since moving an item to the
right can only lower it. The work is done twice: once to count, so that too large an answer is
refused before it takes any memory, and once to write each rule in its final place.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tidemine.data.set_index import KeyTable, row_of
from tidemine.patterns.rules.table import Family, RuleTable
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s, u32, u64
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.intrinsics import fetch_add, peek
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import DONE, FOUND, NEXT, STOP, cooperate

LEFT, RIGHT = 1, 2

_TASK = 256
"""Itemsets in a task."""

_MOST_TESTS = 2.0**62


class _Job(NamedTuple):
    offsets: Int64s
    codes: Int32s
    counts: Int64s
    table: KeyTable
    targets: Int64s
    ceilings: Int64s
    """For each target, the highest count of an antecedent that is confident enough."""
    sides: Array
    max_consequent: int
    limit: int
    places: Int64s
    """Each task's number of rules after the first pass, and its first row in the second."""
    tests: Array
    whole: Int32s
    left: Int32s
    right: Int32s


def split(
    family: Family,
    targets: Int64s,
    min_confidence: Fraction,
    max_consequent: int | None,
    sides: Array,
    limit: int,
) -> RuleTable:
    """The rules of some rows of `family`, which must hold both sides of every split allowed."""
    sets, none = family.sets, np.empty(0, np.int32)
    if not len(targets):
        return RuleTable(family, none, none, none)
    tasks, longest = -(-len(targets) // _TASK), int(sets.lengths.max())
    job = _Job(
        sets.offsets,
        sets.codes,
        family.counts,
        family.index.table,
        targets,
        _ceilings(family.counts.take(targets), min_confidence, family.total),
        sides,
        min(max_consequent or longest, longest),
        limit,
        places=np.zeros(tasks, np.int64),
        tests=np.zeros(tasks),
        whole=none,
        left=none,
        right=none,
    )

    def run(job: _Job) -> None:
        cooperate(
            lambda control: _run(job, np.empty((3, longest + 2), np.int64), control),
            tasks,
            "Making rules",
        )

    run(job)
    places = arrays.offsets_of(job.places)
    if places[-1] > limit:
        raise TooManyResults(f"There are more than {limit:,} rules.")
    whole, left, right = (arrays.empty(places[-1], np.int32) for _ in range(3))
    if len(whole):
        run(job._replace(places=places[:-1], whole=whole, left=left, right=right))
    return RuleTable(family, whole, left, right, int(min(job.tests.sum(), _MOST_TESTS)))


def _ceilings(counts: Int64s, confidence: Fraction, total: int) -> Int64s:
    """``floor(counts / confidence)`` exactly, perhaps in place. `total` stands for no limit."""
    if not confidence:
        return np.full(len(counts), total, np.int64)
    if confidence.denominator * total < 2**63:
        counts *= confidence.denominator
        counts //= confidence.numerator
        return counts
    distinct, back = np.unique(counts, return_inverse=True)
    return np.array([min(total, k // confidence) for k in distinct.tolist()], np.int64)[back]


@kernel
def _run(job: _Job, scratch: Int64s, control: Int64s) -> None:
    writing = len(job.whole) > 0
    task = fetch_add(control, NEXT, 1)
    while task < len(job.places) and not peek(control, STOP):
        row, tests = job.places[task], 0.0
        for target in range(task * _TASK, min((task + 1) * _TASK, len(job.targets))):
            row, allowed = _split_one(job, target, row, writing, scratch)
            tests += allowed
            if row > job.limit:
                break
        if not writing:
            job.places[task], job.tests[task] = row, tests
            if fetch_add(control, FOUND, row) + row > job.limit:
                control[STOP] = 1
        fetch_add(control, DONE, 1)
        task = fetch_add(control, NEXT, 1)


@inlined
def _split_one(
    job: _Job, target: int, row: int, writing: bool, scratch: Int64s
) -> tuple[int, float]:
    """Write or count a set's rules from `row`. Returns the next row, and the splits allowed."""
    whole, ceiling, index = job.targets[target], job.ceilings[target], job.table
    items = job.codes[job.offsets[whole] : job.offsets[whole + 1]]
    movable, keys, choices = scratch[0], scratch[1], scratch[2]
    key, size, free = u64(0), 0, 0
    for at in range(len(items) - 1, -1, -1):  # last first, so that antecedents come in order
        side, word = job.sides[items[at]], index.words[items[at]]
        if side == 0:
            return row, 0.0
        if side == RIGHT:
            key, size = key + u64(word), size + 1
        elif side != LEFT:
            movable[free] = word
            free += 1
    most, fixed = min(job.max_consequent, len(items) - 1), size
    if size > most:
        return row, 0.0
    allowed = 0.0 if writing else _choices(free, most - size) - (size == 0)

    option, all_items = 0, u64(index.keys[whole])
    while row <= job.limit:  # `key` is the consequent, of `size` items
        confident = True
        if size > 0:
            left = row_of(index, all_items - key)
            confident = job.counts[u32(left)] <= ceiling
            if confident and writing:
                at = u64(row)
                job.whole[at], job.left[at], job.right[at] = whole, left, row_of(index, key)
            row += confident
        if not confident or size == most:
            option = free
        while option == free and size > fixed:
            size -= 1
            key, option = u64(keys[u64(size)]), choices[u64(size)]
        if option == free:
            break
        keys[u64(size)], choices[u64(size)] = key, option + 1
        key, size, option = key + u64(movable[u64(option)]), size + 1, option + 1
    return row, allowed


@inlined
def _choices(items: int, most: int) -> float:
    """The ways to choose up to `most` of `items`."""
    ways = total = 1.0
    for size in range(min(items, most)):
        ways = ways * (items - size) / (size + 1)
        total += ways
    return total
