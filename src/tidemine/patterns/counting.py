"""Which baskets hold given sets, and how many do."""

import itertools
from collections.abc import Sequence

import numpy as np

from tidemine.data import labels as naming
from tidemine.data.sets import Sets, gather
from tidemine.data.source import MiningSource, Source
from tidemine.patterns import counting_kernels as kernels
from tidemine.patterns.trie import trie_of
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.runtime.intrinsics import LANES
from tidemine.runtime.threads import GRAIN, cooperate, thread_count

_CHUNK = 1 << 16
"""The items in a chunk of baskets, which then stays in the cache. Large trees take more."""

_BITMAP_WORDS = 1 << 16

_NONE = np.empty(0, np.int32)


def count_sets(baskets: Sets, wanted: Sets) -> Int64s:
    """The number of baskets that hold each set. Labels meet by their text."""
    if not len(baskets) or not len(wanted):
        return np.zeros(len(wanted), np.int64)
    scan = _Scan(baskets, wanted)
    return scan.count().sum(axis=0).take(scan.ends)


def count_in(source: Source, wanted: Sets) -> Int64s:
    """The number of a source's baskets that hold each set, in at most one scan."""
    counts = np.zeros(len(wanted), np.int64)
    if not len(wanted):
        return counts
    if isinstance(source, MiningSource):
        return source.count(wanted)
    for batch in source.batches():
        counts += count_sets(batch, wanted)
    return counts


def holders(baskets: Sets, wanted: Sets) -> tuple[Int64s, Int32s]:
    """The baskets that hold each set: for set ``i``, ``numbers[offsets[i]:offsets[i + 1]]``.

    Returns `offsets` and `numbers`. Each set's numbers ascend.
    """
    if not len(baskets) or not len(wanted):
        return np.zeros(len(wanted) + 1, np.int64), _NONE
    scan = _Scan(baskets, wanted)
    marks = scan.marks()
    counts = scan.count() * (marks != kernels.SKIP)
    offsets = arrays.offsets_of(counts.sum(axis=0))
    numbers = arrays.empty(offsets[-1], np.int32)
    cursors = offsets[:-1] + counts.cumsum(axis=0) - counts
    scan.run(
        [kernels.Tally(kernels.LIST, *own, numbers) for own in zip(cursors, marks, strict=True)]
    )
    return gather(offsets, numbers, scan.ends)


def count_groups(baskets: Sets, wanted: Sets, groups: Array) -> Int64s:
    """The number of distinct groups among the baskets that hold each set.

    `groups` has a number for each basket. A basket with a negative one is a group of its own.
    """
    if not len(baskets) or not len(wanted):
        return np.zeros(len(wanted), np.int64)
    groups = arrays.for_kernel(np.maximum(groups, -1), np.int32)
    if np.any(groups[1:] < groups[:-1]):  # side by side, groups are counted as changes of group
        order = np.sort(groups.astype(np.int64) << 32 | np.arange(len(groups))) & 0xFFFFFFFF
        baskets, groups = baskets.take(order), groups.take(order)
    scan = _Scan(baskets, wanted, groups)
    totals = scan.zeros()
    scan.run(
        [
            kernels.Tally(kernels.GROUPS, *own, groups)
            for own in zip(totals, scan.marks(), strict=True)
        ]
    )
    return totals.sum(axis=0).take(scan.ends)


class _Scan:
    """A planned pass over baskets. Each thread takes one run of chunks, its lane."""

    def __init__(self, baskets: Sets, wanted: Sets, groups: Int32s | None = None) -> None:
        ranked, ranks, counts = _rank(baskets, wanted)
        self.trie, self.ends = trie_of(ranked)
        shared = _shared_branches(counts, np.diff(self.trie.branches), len(baskets))
        height = int(self.trie.depths.max())
        self.job = kernels.Job(baskets.offsets, baskets.codes, ranks, shared, height)
        self.lanes = _lanes(baskets, len(self.trie.items), groups)

    def zeros(self) -> Int64s:
        """A total for each lane and node."""
        totals = arrays.empty(len(self.lanes) * len(self.trie.items), np.int64)
        totals.fill(0)
        return totals.reshape(len(self.lanes), -1)

    def marks(self) -> Int32s:
        """For each lane, marks that skip the nodes where no set ends."""
        marks = np.full((len(self.lanes), len(self.trie.items)), kernels.SKIP, np.int32)
        marks[:, self.ends] = -1
        return marks

    def count(self) -> Int64s:
        """The count of each node in each lane."""
        totals = self.zeros()
        self.run([kernels.Tally(kernels.COUNT, own, _NONE, _NONE) for own in totals])
        return totals

    def run(self, tallies: Sequence[kernels.Tally]) -> None:
        waiting = iter(list(zip(self.lanes, tallies, strict=True)))

        def work(control: Int64s) -> None:
            for cuts, tally in waiting:
                kernels.scan(cuts, self.job, self.trie, self._scratch(cuts), tally, control)

        cooperate(work, sum(len(cuts) - 1 for cuts in self.lanes), "Counting")

    def _scratch(self, cuts: Int64s) -> kernels.Scratch:
        baskets, size = np.diff(cuts).max(), np.diff(self.job.offsets[cuts]).max() + 1
        ranks = len(self.trie.branches)
        rows = ranks + self.job.height + 1
        return kernels.Scratch(
            items=arrays.empty(size, np.int32),
            owners=arrays.empty(size, np.int32),
            lists=arrays.empty(size, np.int32),
            list_ends=arrays.empty(ranks, np.int32),
            starts=arrays.empty(baskets, np.int32),
            ends=arrays.empty(baskets, np.int32),
            everyone=np.arange(baskets, dtype=np.int32),
            slots=np.zeros(ranks, np.int32),
            partners=arrays.empty(rows, np.int32),
            bits=arrays.empty(max(_BITMAP_WORDS, rows * LANES), np.uint64),
        )


def _rank(baskets: Sets, wanted: Sets) -> tuple[Sets, Int32s, Int64s]:
    """`wanted` coded from its commonest item in `baskets` to its rarest, the rank of each of the
    baskets' codes, and the count of each rank. An item that the baskets lack ranks last."""
    used = np.flatnonzero(wanted.item_counts > 0)
    codes: Array = used
    if wanted.labels is not baskets.labels:
        codes = naming.match(wanted.labels.take(arrays.to_arrow(used)), baskets.labels)
    counts = np.zeros(len(used), np.int64)
    counts[codes >= 0] = baskets.item_counts[codes[codes >= 0]]
    order = np.argsort(-counts, kind="stable")
    ranks = np.full(len(baskets.labels) + 1, -1, np.int32)  # the extra one is for code -1
    ranks[codes[order]] = np.arange(len(order))
    return wanted.keep(used[order]), ranks, counts[order]


def _shared_branches(counts: Int64s, nodes: Int64s, baskets: int) -> int:
    """How many of the first branches are cheapest to count over all baskets.

    Costs are in rough nanoseconds: 6 to reach a basket, 1 to set a bit, 1 to AND 512 baskets.
    """
    commoner = (np.cumsum(counts) - counts) / baskets
    alone = (nodes > 1) * counts * (6 + commoner) + nodes * counts / 512
    saved = np.cumsum(alone - counts - nodes * (baskets / 512))
    return int(saved.argmax()) + 1 if len(saved) and saved.max() > 6 * baskets else 0


def _lanes(baskets: Sets, nodes: int, groups: Int32s | None) -> list[Int64s]:
    """For each thread, the baskets at which its chunks meet. No group lies in two lanes."""
    size = len(baskets.codes)
    lanes = max(1, min(thread_count(), (size + nodes * len(baskets) // 2048) // GRAIN))
    each = max(1, -(-size // (lanes * max(_CHUNK, 2 * nodes))))
    cuts = np.searchsorted(baskets.offsets, np.arange(lanes * each + 1) * size // (lanes * each))
    cuts[-1] = len(baskets)
    if groups is not None:
        inner = cuts[(cuts < len(baskets)) & (groups.take(cuts, mode="clip") >= 0)]
        cuts[np.isin(cuts, inner)] = np.searchsorted(groups, groups[inner])
    return [cuts[a : b + 1] for a, b in itertools.pairwise(range(0, len(cuts), each))]
