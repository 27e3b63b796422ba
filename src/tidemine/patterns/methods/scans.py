"""Repeated passes over a source, as the level-wise methods make them."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from tidemine.data import labels as naming
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, Source
from tidemine.patterns.candidates import level_wise
from tidemine.patterns.pairs import frequent_pairs
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int64s

_DENSE = 0.25


class Scans:
    """A source's baskets with only their frequent items, coded from commonest to rarest.

    Making it takes the first scan, which counts the items and shows each batch to `visit`. A source
    that comes in one batch is read only then; any other is read again for every scan.
    """

    def __init__(
        self, source: Source, min_count: int, visit: Callable[[Sets], None] | None = None
    ) -> None:
        self.source, self.min_count = source, min_count
        self.made, self.total = 1, 0
        labels, counts, only = naming.text_array([]), np.zeros(0, np.int64), None
        for number, batch in enumerate(source.batches()):
            labels, codes = naming.extend(labels, batch.labels)
            counts = np.pad(counts, (0, len(labels) - len(counts)))
            counts[codes] += batch.item_counts
            self.total += len(batch)
            only = None if number else batch
            if visit:
                visit(batch)
        self.items = int(np.count_nonzero(counts))
        order = np.flatnonzero(counts >= min_count)
        order = order[np.argsort(-counts[order], kind="stable")]
        self._only = None if only is None else only.keep(order)
        self.labels = (
            labels.take(arrays.to_arrow(order)) if self._only is None else self._only.labels
        )
        self.item_counts: Int64s = counts[order]

    def __iter__(self) -> Iterator[Sets]:
        self.made += 1
        if self._only is not None:
            return iter([self._only])
        return (batch.coded_as(self.labels) for batch in self.source.batches())

    def mine(
        self,
        method: str,
        count: Callable[[Sets], Int64s],
        work: Mapping[str, int],
        max_length: int | None,
        max_results: int,
        scan_pairs: Callable[[], Iterator[Sets]] | None = None,
    ) -> Counted:
        """The level-wise search, with `count` for sets of three or more. `work` is read last.

        Where baskets hold a good share of the items, `count` is the quicker for pairs as well.
        """
        scan = scan_pairs or self.__iter__
        dense = not scan_pairs and self.item_counts.sum() > _DENSE * self.total * len(self.labels)

        def pairs(_: Sets, limit: int) -> tuple[Sets, Int64s]:
            return frequent_pairs(scan, self.total, self.labels, self.min_count, limit)

        found = level_wise(
            self.labels,
            count,
            self.min_count,
            max_length=max_length,
            max_results=max_results,
            item_counts=self.item_counts,
            pairs=None if dense else pairs,
        )
        candidates = found.work["candidates"] + self.items - len(self.labels)
        counters = {"scans": self.made, "candidates": candidates, **work}
        return Counted(found.sets, found.counts, method, counters)
