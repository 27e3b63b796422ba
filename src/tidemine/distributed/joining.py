"""Making each basket whole, while moving as few rows as possible.

Three checks, from the cheapest, decide which baskets must move:

1. Pieces whose ranges of keys do not meet share no basket. Ranges that only touch share one.
2. If a sample of the keys shows that many baskets are split, all of them move.
3. Otherwise the workers exchange just the keys' fingerprints, and those that occur twice move.

Baskets that move go to a bucket chosen by their fingerprint, and are joined there by their keys.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tidemine.data import labels as naming
from tidemine.data.fingerprints import mixed
from tidemine.data.report import Report
from tidemine.distributed import keys as keying
from tidemine.distributed.fragments import Fragments
from tidemine.distributed.packing import ItemCounts, Packed
from tidemine.distributed.runner import Ref, Runner
from tidemine.runtime.arrays import Array, Int64s

_SAMPLE = 256
_MANY = 0.3
"""The share of split baskets from which finding them costs more than moving the others too."""


@dataclass(frozen=True, eq=False)
class Outline:
    """What the client knows of some fragments."""

    baskets: int
    entries: int
    span: tuple[int, int] | None = None
    """The least and the greatest fingerprint, if there are any."""
    sample: Array | None = None
    """The lowest hashes of the fingerprints. Every piece thus samples the same baskets."""

    @classmethod
    def of(cls, fragments: Fragments) -> Self:
        if not fragments.keys or not len(fragments):
            return cls(len(fragments), len(fragments.codes))
        prints = fragments.fingerprints()
        hashes, size = mixed(prints), min(_SAMPLE, len(prints))
        hashes.partition(size - 1)
        span = int(prints.min()), int(prints.max())
        return cls(len(fragments), len(fragments.codes), span, np.sort(hashes[:size]))


@dataclass(frozen=True, eq=False)
class Part:
    """Whole baskets, which the runner holds as `Packed`."""

    ref: Ref
    entries: int
    report: Report

    @property
    def baskets(self) -> int:
        return self.report.baskets


def join(
    runner: Runner, pieces: list[tuple[Outline, Ref]]
) -> tuple[list[Part], list[Ref], dict[str, int]]:
    """The parts, their `ItemCounts`, and counters. `pieces` is emptied, to free what it holds."""
    outlines, refs = [outline for outline, _ in pieces], [ref for _, ref in pieces]
    pieces.clear()
    leaving, sizes, exchanged = _leaving(runner, outlines, refs)
    entries = sum(
        n * each.entries // max(1, each.baskets) for n, each in zip(sizes, outlines, strict=True)
    )
    buckets = _buckets(runner, entries)
    tasks = [(ref, own, buckets) for ref, own in zip(refs, leaving, strict=True)]
    del refs, leaving
    made = list(itertools.chain(*runner.produce(_sort_out, tasks, "Coding")))
    del tasks

    inboxes, shuffled = defaultdict(list), 0
    for (kind, *note), ref in made:
        if kind == "mail":
            inboxes[note[0]].append(ref)
            shuffled += note[1]
    made = [pair for pair in made if pair[0][0] != "mail"]
    made += itertools.chain(
        *runner.produce(_merge, [(box,) for box in inboxes.values()], "Joining")
    )
    parts = [Part(ref, *note[1:]) for note, ref in made if note[0] == "part"]
    counts = [ref for note, ref in made if note[0] == "counts"]
    return parts, counts, {"keys_exchanged": exchanged, "rows_shuffled": shuffled}


def _buckets(runner: Runner, size: int) -> int:
    """Enough for each to fit in memory, and to keep all workers busy if there is much to do."""
    fitting = -(-size // runner.reading_budget.part_rows)
    return max(1, fitting, min(runner.seats, size // 10_000))


def _leaving(
    runner: Runner, outlines: Sequence[Outline], refs: Sequence[Ref]
) -> tuple[list[list[Ref] | None], list[int], int]:
    """For each piece, arrays of the fingerprints that must move, or None for all, and how many.

    Also the number of fingerprints that were exchanged to find out.
    """
    lows, highs = _overlaps([each.span for each in outlines if each.span])
    within = [
        slice(np.searchsorted(highs, each.span[0]), np.searchsorted(lows, each.span[1], "right"))
        if each.span
        else slice(0)
        for each in outlines
    ]
    if np.array_equal(lows, highs):
        return [[lows[own]] for own in within], [len(lows[own]) for own in within], 0
    if _split_share(outlines) >= _MANY:
        return [None if each.span else [] for each in outlines], [e.baskets for e in outlines], 0

    suspects = [at for at, own in enumerate(within) if len(lows[own])]
    buckets = _buckets(runner, sum(outlines[at].baskets for at in suspects))
    tasks = [(refs[at], lows[within[at]], highs[within[at]], buckets) for at in suspects]
    inboxes: dict[int, tuple[list[int], list[Ref]]] = defaultdict(lambda: ([], []))
    exchanged = 0
    for at, pairs in zip(suspects, runner.produce(_post, tasks, "Checking keys"), strict=True):
        for (bucket, size), ref in pairs:
            inboxes[bucket][0].append(at)
            inboxes[bucket][1].append(ref)
            exchanged += size
    leaving: list[list[Ref]] = [[] for _ in outlines]
    sizes = [0] * len(outlines)
    for pairs in runner.produce(_repeated, list(inboxes.values()), "Checking keys"):
        for (at, size), ref in pairs:
            leaving[at].append(ref)
            sizes[at] += size
    return [*leaving], sizes, exchanged


def _overlaps(spans: Sequence[tuple[int, int]]) -> tuple[Int64s, Int64s]:
    """The stretches, in order and ends included, that two or more spans cover."""
    found: list[list[int]] = []
    reach = None
    for low, high in sorted(spans):
        if reach is not None and low <= reach:
            if found and low <= found[-1][1]:
                found[-1][1] = max(found[-1][1], min(high, reach))
            else:
                found.append([low, min(high, reach)])
        reach = high if reach is None else max(reach, high)
    lows, highs = np.array(found, np.int64).reshape(-1, 2).T
    return lows.copy(), highs.copy()


def _split_share(outlines: Sequence[Outline]) -> float:
    """About what share of the fragments have another with their key."""
    samples = [each.sample for each in outlines if each.sample is not None]
    hashes = np.concatenate(samples)
    if ends := [sample[-1] for sample in samples if len(sample) == _SAMPLE]:
        hashes = hashes[hashes <= min(ends)]
    return 1 - np.count_nonzero(np.unique(hashes, return_counts=True)[1] == 1) / len(hashes)


def by_bucket(prints: Int64s, buckets: int) -> dict[int, Int64s]:
    """The positions of the fingerprints that fall in each bucket."""
    owners = keying.bucket_of(prints, buckets)
    order = np.argsort(owners.astype(np.min_scalar_type(buckets)), kind="stable")
    runs = np.split(order, np.cumsum(np.bincount(owners))[:-1])
    return {bucket: run for bucket, run in enumerate(runs) if len(run)}


def _post(
    fragments: Fragments, lows: Int64s, highs: Int64s, buckets: int
) -> Iterator[tuple[tuple[int, int], Int64s]]:
    """The fingerprints that lie where ranges overlap, by bucket."""
    prints = fragments.fingerprints()
    stretch = np.searchsorted(lows, prints, "right") - 1
    prints = prints[(stretch >= 0) & (prints <= highs[stretch])]
    for bucket, positions in by_bucket(prints, buckets).items():
        yield (bucket, len(positions)), prints[positions]


def _repeated(senders: list[int], prints: list[Int64s]) -> Iterator[tuple[tuple[int, int], Int64s]]:
    """For each sender, those of its fingerprints that occur more than once."""
    every = np.concatenate(prints)
    every.sort()
    twice = every[1:][every[1:] == every[:-1]]
    for sender, own in zip(senders, prints, strict=True):
        if len(found := own[_among(own, twice)]):
            yield (sender, len(found)), found


def _among(values: Int64s, ascending: Int64s) -> Array:
    if not len(ascending):
        return np.zeros(len(values), bool)
    return ascending.take(np.searchsorted(ascending, values), mode="clip") == values


def _sort_out(
    fragments: Fragments, leaving: list[Int64s] | None, buckets: int
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Mail the baskets that must move, and finish the others."""
    labels = fragments.labels
    if leaving is None or any(map(len, leaving)):
        prints = fragments.fingerprints()
        moves = np.ones(len(prints), bool)
        if leaving is not None:
            moves = _among(prints, np.sort(np.concatenate(leaving)))
        movers = np.flatnonzero(moves)
        boxes = by_bucket(prints[movers], buckets)
        fragments, *mail = fragments.split(
            [np.flatnonzero(~moves), *(movers[box] for box in boxes.values())]
        )
        for bucket, piece in zip(boxes, mail, strict=True):
            yield ("mail", bucket, len(piece.codes)), piece
    yield from _finish(fragments, labels)


def _merge(mail: list[Fragments]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    whole = Fragments.join(mail)
    yield from _finish(whole, whole.labels)


def _finish(fragments: Fragments, labels: Any) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The part, and the counts of `labels`, among which are the items outside the slice."""
    counts = np.zeros(len(labels), np.int64)
    if len(fragments):
        assembly = fragments.assemble()
        baskets = assembly.baskets
        counts[naming.match(baskets.labels, labels)] = baskets.item_counts
        yield ("part", len(baskets.codes), assembly.report), Packed.of(baskets)
    yield ("counts",), ItemCounts(labels, counts)
