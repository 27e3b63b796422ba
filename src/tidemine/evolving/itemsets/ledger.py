"""The blocks that a model holds, under one growing dictionary of items."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data.blocks import Block
from tidemine.data.sets import Sets
from tidemine.evolving.itemsets.merging import merge
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Mask


@dataclass(eq=False)
class Entry:
    """A block, and how its own codes translate. The translation is worked out when first needed."""

    block: Block
    labels: pa.Array | None = None
    codes: Int32s = field(default_factory=lambda: np.empty(0, np.int32))
    """The ledger's code of each of `labels`."""


@dataclass(frozen=True, eq=False)
class Ledger:
    """An item keeps its code for as long as the ledger lasts."""

    entries: tuple[Entry, ...]
    labels: pa.Array
    counts: Int64s
    """The number of baskets that hold each item."""
    total: int

    @classmethod
    def empty(cls) -> Self:
        return cls((), naming.text_array([]), np.zeros(0, np.int64), 0)

    @property
    def blocks(self) -> list[Block]:
        return [entry.block for entry in self.entries]

    def changed(self, added: Sequence[Block], removed: Sequence[Entry]) -> Self:
        """Without some of its entries, and with new ones at the end."""
        labels, counts, total = self.labels, self.counts.copy(), self.total
        for baskets, codes in self.read(removed):
            np.subtract.at(counts, codes, baskets.item_counts)
            total -= len(baskets)
        entries = [entry for entry in self.entries if entry not in removed]
        for block in added:
            baskets = block.baskets()
            labels, codes = naming.extend(labels, baskets.labels)
            counts = np.append(counts, np.zeros(len(labels) - len(counts), np.int64))
            counts[codes] += baskets.item_counts
            total += len(baskets)
            entries.append(Entry(block, baskets.labels, codes))
        return type(self)(tuple(entries), labels, counts, total)

    def read(self, entries: Sequence[Entry]) -> list[tuple[Sets, Int32s]]:
        """The baskets of each entry as its block codes them, and the ledger's code for each."""
        parts = [entry.block.baskets() for entry in entries]
        unknown = [
            (entry, part.labels)
            for entry, part in zip(entries, parts, strict=True)
            if part.labels is not entry.labels
            and (entry.labels is None or not part.labels.equals(entry.labels))
        ]
        for kind in {labels.type for _, labels in unknown}:  # one hash table serves them all
            alike = [(entry, labels) for entry, labels in unknown if labels.type == kind]
            codes = naming.match(pa.concat_arrays([labels for _, labels in alike]), self.labels)
            for entry, labels in alike:
                entry.codes, entry.labels, codes = (
                    codes[: len(labels)],
                    labels,
                    codes[len(labels) :],
                )
        return [(part, entry.codes) for entry, part in zip(entries, parts, strict=True)]

    def gather(
        self, entries: Sequence[Entry], names: Int32s, labels: pa.Array, roots: Mask | None = None
    ) -> Sets:
        """The baskets of some entries, with the ledger's code ``c`` as ``names[c]``, or -1 to drop.

        With `roots`, a mask over the new codes, each basket ends at its last root. Baskets with
        nothing left may be left out.
        """
        return merge(self.read(entries), names, labels, roots)

    def coded(self, entries: Sequence[Entry], min_count: int = 0) -> Sets:
        """The baskets of some entries under the ledger's codes, without items below `min_count`."""
        codes = np.arange(len(self.labels), dtype=np.int32)
        return self.gather(entries, np.where(self.counts >= min_count, codes, -1), self.labels)

    def ranking(self, min_count: int = 0) -> Int64s:
        """The codes of the items that reach `min_count`, from the commonest to the rarest."""
        codes = np.flatnonzero(self.counts >= min_count)
        return codes[np.argsort(-self.counts[codes], kind="stable")]

    def alphabet(self, min_count: int) -> Int64s:
        """The codes of the items that reach `min_count`, in the order of their labels."""
        codes = np.flatnonzero(self.counts >= min_count)
        return codes[naming.label_order(self.labels.take(arrays.to_arrow(codes)))]

    def names(self, codes: Int64s) -> Int32s:
        """For each item, its position in `codes`, or -1."""
        names = np.full(len(self.labels), -1, np.int32)
        names[codes] = np.arange(len(codes))
        return names

    def own(self, sets: Sets) -> Sets:
        """Sets that were coded under an earlier state of this ledger, under its labels now."""
        return Sets(sets.offsets, sets.codes, self.labels)
