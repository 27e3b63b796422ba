"""The staged parts, put together into pages that one task can hold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidemine.data.sets import Sets
from tidemine.distributed.joining import Part
from tidemine.distributed.packing import Packed
from tidemine.distributed.runner import Ref, Runner
from tidemine.patterns.counting import count_sets
from tidemine.runtime.arrays import Int64s


@dataclass(frozen=True, eq=False)
class Page:
    """Parts that lie with one worker."""

    parts: list[Ref]
    seat: int
    baskets: int
    entries: int


def pages_of(runner: Runner, parts: Sequence[Part], entries: int) -> list[Page]:
    """Pages of about equal size and up to about `entries`.

    Parts are dealt out in turn, so that each page has some of every season or store.
    """
    by_seat = defaultdict(list)
    for part, seat in zip(parts, runner.homes([part.ref for part in parts]), strict=True):
        by_seat[seat].append(part)
    pages = []
    for seat, own in sorted(by_seat.items()):
        count = max(runner.budget.threads, -(-sum(part.entries for part in own) // entries))
        own.sort(key=lambda part: -part.entries.bit_length())
        for dealt in filter(None, (own[first::count] for first in range(count))):
            baskets = sum(part.baskets for part in dealt)
            size = sum(part.entries for part in dealt)
            pages.append(Page([part.ref for part in dealt], seat, baskets, size))
    return pages


def count_everywhere(runner: Runner, pages: Sequence[Page], sets: Sets) -> Int64s:
    """The count of each set, in one scan for each batch of sets that a task can hold."""
    counts, step = np.zeros(len(sets), np.int64), runner.budget.candidates
    for start in range(0, len(sets) * bool(pages), step):
        rows = np.arange(start, min(start + step, len(sets)))
        wanted = runner.share(Packed.of(sets.take(rows)))
        each = [runner.submit(_count_parts, page.parts, wanted) for page in pages]
        counts[rows] = runner.fold(added, each, "Counting")
    return counts


def added(vectors: list[Int64s]) -> Int64s:
    return sum(vectors[1:], vectors[0])


def _count_parts(parts: list[Packed], wanted: Packed) -> Int64s:
    sets = wanted.unpack()
    return added([count_sets(part.unpack(), sets) for part in parts])


def basket_sizes(runner: Runner, parts: Sequence[Part]) -> Int64s:
    """The number of baskets of each size."""
    each = [runner.submit(_sizes, part.ref) for part in parts]
    return runner.fold(_padded_sum, each, "Counting") if each else np.zeros(0, np.int64)


def _sizes(part: Packed) -> Int64s:
    return np.bincount(part.lengths)


def _padded_sum(vectors: list[Int64s]) -> Int64s:
    longest = max(map(len, vectors))
    return added([np.pad(vector, (0, longest - len(vector))) for vector in vectors])
