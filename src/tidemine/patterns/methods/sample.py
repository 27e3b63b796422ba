"""Sampling (Toivonen): guess the answer from a sample, then check it against all the baskets.

The first scan draws the sample and counts the items. The sample is mined at a lowered threshold,
and the second scan counts its sets and their negative border. If no border set proves frequent,
nothing can have been missed. Otherwise the search goes on from those that did, with further scans.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator

import numpy as np

from tidemine.data.set_index import SetIndex
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, Source
from tidemine.patterns import engine
from tidemine.patterns.candidates import PIECE, negative_border
from tidemine.patterns.counting import count_sets
from tidemine.patterns.methods.scans import Scans
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.errors import TooManyResults

MISS = 1e-4
"""The most chance that the sample misses any one frequent set."""

_OCCURRENCES = 300
"""How often a set just at the threshold should occur in the sample."""

_FEWEST = 10_000


def sample(
    source: Source,
    min_count: int,
    *,
    max_length: int | None,
    max_results: int,
    size: int | None = None,
    seed: int = 0,
) -> Counted:
    """`size` and `seed` choose the sample. They change the cost, never the answer."""
    total = len(source)
    size = min(total, size or max(_FEWEST, _OCCURRENCES * total // min_count))
    chosen = np.sort(np.random.default_rng(seed).choice(total, size, replace=False))
    drawn: list[Sets] = []

    def draw(batch: Sets) -> None:
        nonlocal chosen
        inside = np.searchsorted(chosen, len(batch))
        drawn.append(batch.take(chosen[:inside]))
        chosen = chosen[inside:] - len(batch)

    scans = Scans(source, min_count, draw)
    lowered = lowered_count(min_count, total, size)
    guesses = Sets.none(scans.labels)
    # Too large a guess proves nothing about the answer, so the search goes on without one.
    with contextlib.suppress(TooManyResults):
        if len(scans.labels):
            baskets = Sets.concat([part.coded_as(scans.labels) for part in drawn])
            found = engine.mine(baskets, lowered, max_length=max_length, max_results=max_results)
            guesses = _with_border(found.sets.coded_as(scans.labels), max_length)
    drawn.clear()

    index, checked = SetIndex(guesses), np.zeros(len(guesses), np.int64)
    work = {"sampled_baskets": size, "sample_min_count": lowered, "unforeseen_candidates": 0}
    pair_scans = itertools.count()

    def check() -> Iterator[Sets]:
        """The scan that counts the pairs counts the guesses too."""
        is_first = next(pair_scans) == 0
        for batch in scans:
            if is_first:
                checked[:] += count_sets(batch, guesses)
            yield batch

    def count(candidates: Sets) -> Int64s:
        rows = index.find(candidates)
        counts = np.zeros(len(candidates), np.int64)
        counts[rows >= 0] = checked[rows[rows >= 0]]
        if len(unforeseen := candidates.take(rows < 0)):
            work["unforeseen_candidates"] += len(unforeseen)
            counts[rows < 0] = sum(count_sets(batch, unforeseen) for batch in scans)
        return counts

    found = scans.mine("sample", count, work, max_length, max_results, check)
    items = len(scans.labels)
    pairs = items * (items - 1) // 2 * (max_length != 1)
    counted = scans.items + pairs + len(guesses) + work["unforeseen_candidates"]
    return Counted(found.sets, found.counts, "sample", {**found.work, "candidates": counted})


def lowered_count(min_count: int, total: int, size: int) -> int:
    """The threshold in a sample of `size` that a frequent set misses with a chance below MISS.

    The margin is the smaller of two that suffice: Hoeffding's, in Serfling's form for draws without
    replacement, and Chernoff's, which stays above zero at low supports. A frequent set also cannot
    hide more occurrences than there are baskets left out.
    """
    expected, risk = min_count * size / max(total, 1), math.log(1 / MISS)
    variance = min(size * (1 - (size - 1) / max(total, 1)) / 4, expected)
    return max(1, math.floor(expected - math.sqrt(2 * variance * risk)), min_count - (total - size))


def _with_border(family: Sets, max_length: int | None) -> Sets:
    """The sets of three or more in `family` and in as much of its border as fits in memory."""
    parts, room = [family.take(family.lengths > 2)], 2 * PIECE
    for piece in negative_border(family, min_length=3, max_length=max_length):
        parts.append(piece)
        if (room := room - len(piece.codes)) < 0:
            break
    return Sets.concat(parts)
