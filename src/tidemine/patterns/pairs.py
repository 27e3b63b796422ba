"""Counts of all pairs of items, in memory that grows with the pairs that occur."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from tidemine.data.set_kernels import sort_run
from tidemine.data.sets import Sets
from tidemine.patterns.candidates import singles
from tidemine.patterns.counting import holders
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.intrinsics import prefetch
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import GRAIN, parallel, thread_count

_HELD = 1 << 24
"""About the most pairs whose counts are carried through one scan."""

_TASK = 1 << 22
"""About the most steps, and so the most pairs found, in one task."""

_AHEAD = 8


def frequent_pairs(
    scan: Callable[[], Iterable[Sets]], total: int, labels: pa.Array, min_count: int, limit: int
) -> tuple[Sets, Int64s]:
    """The pairs that reach `min_count`, with their counts; it may stop once past `limit` of them.

    `scan` yields `total` baskets in batches coded under `labels`. It is called once, unless too
    many distinct pairs occur: each scan then takes those whose higher code lies in one range.
    """
    found = [(np.empty(0, np.int64), np.empty(0, np.int64))]
    first = 0
    while first < len(labels) and sum(len(keys) for keys, _ in found) <= limit:
        last, held = len(labels), found[0]
        for batch in scan():
            parts, size = [held], 0
            least, most = (min_count, limit) if len(batch) == total else (1, _HELD)
            for stop, part in _pairs_of(batch, first, last, least):
                parts.append(part)
                if (size := size + len(part[0])) > min(most, _HELD):
                    last = stop
                    break
            keys, counts = _sum(parts)
            if len(keys) > _HELD:
                last = max(first + 1, min(last, int(keys[_HELD] >> 32)))
            end = np.searchsorted(keys, last << 32)
            held = keys[:end], counts[:end]
        frequent = held[1] >= min_count
        found.append((held[0][frequent], held[1][frequent]))
        first = last
    keys, counts = _sum(found)
    return Sets.from_pair_keys(keys, labels), counts


def _sum(parts: list[tuple[Int64s, Int64s]]) -> tuple[Int64s, Int64s]:
    """Sorted runs of keys and counts as one, with the counts of equal keys added."""
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    if np.all(keys[:-1] < keys[1:]):
        return keys, counts
    order = np.argsort(keys, kind="stable")
    keys = keys.take(order)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys.take(starts), np.add.reduceat(counts.take(order), starts)


def _pairs_of(
    baskets: Sets, first: int, last: int, least: int
) -> Iterator[tuple[int, tuple[Int64s, Int64s]]]:
    """For one range of higher codes after another: its end, and its pairs' keys and counts."""
    list_offsets, lists = holders(baskets, singles(baskets.labels))
    steps = np.zeros(len(baskets.labels), np.int64)
    _count_steps(baskets.offsets, baskets.codes, steps)
    most = np.minimum(steps // least, np.arange(len(steps)))
    done = arrays.offsets_of(steps[first:last])
    task = min(_TASK, max(GRAIN, done[-1] // thread_count() + 1))
    cuts = first + np.searchsorted(done, np.arange(0, done[-1], task))
    ranges = list(itertools.pairwise(dict.fromkeys([*cuts.tolist(), last])))
    count = functools.partial(_count_pairs, baskets.offsets, baskets.codes, list_offsets, lists)

    def run(span: tuple[int, int]) -> tuple[int, tuple[Int64s, Int64s]]:
        keys, counts = (arrays.empty(most[slice(*span)].sum(), np.int64) for _ in range(2))
        tally, partners = np.zeros(span[1], np.int64), arrays.empty(span[1], np.int32)
        size = count(*span, least, tally, partners, keys, counts)
        return span[1], (keys[:size].copy(), counts[:size].copy())

    wave = 2 * thread_count()
    for start in range(0, len(ranges), wave):
        yield from parallel(run, ranges[start : start + wave])


@kernel
def _count_steps(offsets: Int64s, codes: Int32s, steps: Int64s) -> None:
    for basket in range(len(offsets) - 1):
        for before, code in enumerate(codes[offsets[basket] : offsets[basket + 1]]):
            steps[np.uint32(code)] += before


@kernel
def _count_pairs(
    offsets: Int64s,
    codes: Int32s,
    list_offsets: Int64s,
    lists: Int32s,
    first: int,
    last: int,
    least: int,
    tally: Int64s,
    partners: Int32s,
    keys: Int64s,
    counts: Int64s,
) -> int:
    """`tally` is never cleared: each item counts up from a floor above all that went before."""
    size = 0
    for item in range(first, last):
        floor, found = list_offsets[item], 0
        for i in range(floor, list_offsets[item + 1]):
            prefetch(offsets, lists[min(i + 2 * _AHEAD, len(lists) - 1)])
            prefetch(codes, offsets[np.uint32(lists[min(i + _AHEAD, len(lists) - 1)])])
            at = np.uint64(offsets[np.uint32(lists[i])])
            while codes[at] != item:
                partner = np.uint32(codes[at])
                tally[partner] = count = max(tally[partner], floor) + 1
                if count == floor + least:
                    partners[found] = partner
                    found += 1
                at += np.uint64(1)
        sort_run(partners[:found])
        for partner in partners[:found]:
            keys[size], counts[size] = item << 32 | partner, tally[partner] - floor
            size += 1
    return size
