"""Sets of items as flat arrays: the shape of baskets, candidates and answers alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data import set_kernels
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s, Mask
from tidemine.runtime.threads import over_spans, parallel, spans


@dataclass(frozen=True, eq=False)
class Sets:
    """Set ``i`` is ``codes[offsets[i]:offsets[i + 1]]``, and code ``c`` stands for ``labels[c]``.

    Within a set, codes ascend and do not repeat. Labels are distinct and in any order.
    """

    offsets: Int64s
    codes: Int32s
    labels: pa.Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "offsets", arrays.for_kernel(self.offsets, np.int64))
        object.__setattr__(self, "codes", arrays.for_kernel(self.codes, np.int32))

    @classmethod
    def none(cls, labels: pa.Array) -> Self:
        return cls(np.zeros(1, np.int64), np.empty(0, np.int32), labels)

    @classmethod
    def from_codes(cls, offsets: Array, codes: Array, labels: pa.Array) -> Self:
        """Sets from runs of codes in any order. Repeats and negative codes are dropped."""
        return cls(offsets, codes, labels).recode(np.arange(len(labels)), labels)

    @classmethod
    def from_lists(cls, lists: Iterable[Iterable[Any]]) -> Self:
        """A few sets, from their labels. To read data, use ``transactions``."""
        lists = [list(labels) for labels in lists]
        coded = pa.array([label for labels in lists for label in labels] or pa.array([], "string"))
        coded = coded.dictionary_encode()
        offsets = arrays.offsets_of(np.array([len(labels) for labels in lists], np.int64))
        return cls.from_codes(offsets, arrays.to_numpy(coded.indices, np.int32), coded.dictionary)

    @classmethod
    def from_matrix(cls, codes: Array, labels: pa.Array) -> Self:
        """Sets of one length, from ascending rows of codes."""
        return cls(np.arange(len(codes) + 1) * codes.shape[1], codes.ravel(), labels)

    @classmethod
    def from_pair_keys(cls, keys: Int64s, labels: pa.Array) -> Self:
        """Pairs, each given as ``higher code << 32 | lower code``."""
        return cls.from_matrix(np.stack([keys & 0xFFFFFFFF, keys >> 32], axis=1), labels)

    @classmethod
    def concat(cls, parts: Sequence["Sets"]) -> Self:
        """The sets of all parts in turn. Labels meet by their text; the first part's keep codes."""
        labels, aligned = parts[0].labels, []
        for part in parts:
            if part.labels is not labels:
                labels, mapping = naming.extend(labels, part.labels)
                part = part.recode(mapping, labels)
            aligned.append(part)
        offsets = arrays.offsets_of(np.concatenate([part.lengths for part in aligned]))
        return cls(offsets, np.concatenate([part.codes for part in aligned]), labels)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Int64s:
        return np.diff(self.offsets)

    @cached_property
    def item_counts(self) -> Int64s:
        """The number of sets that hold each code."""
        parts = spans(len(self.codes))
        counts = np.zeros((len(parts), len(self.labels)), np.int64)
        parallel(lambda i: set_kernels.tally(*parts[i], self.codes, counts[i]), range(len(parts)))
        return counts.sum(axis=0)

    def with_item_counts(self, counts: Int64s) -> Self:
        """These same sets, spared the counting of their items."""
        vars(self)["item_counts"] = counts
        return self

    def take(self, rows: Array) -> Self:
        """The sets at these positions, or where a mask is true."""
        return type(self)(*gather(self.offsets, self.codes, rows), self.labels)

    def holding(self, items: Mask) -> tuple[Int64s, Int64s]:
        """The rows that hold any code in a mask, and how many of them each holds."""
        rows, held = arrays.empty(len(self), np.int64), arrays.empty(len(self), np.int64)
        size = set_kernels.holding(self.offsets, self.codes, items, rows, held)
        return rows[:size], held[:size]

    def number_of(self, items: Mask) -> Int64s:
        """How many codes in a mask each set holds."""
        rows, held = self.holding(items)
        numbers = np.zeros(len(self), np.int64)
        numbers[rows] = held
        return numbers

    def recode(self, mapping: Array, labels: pa.Array) -> Self:
        """Replace code ``c`` by ``mapping[c]``: -1 drops an item, and equal codes merge."""
        mapping = arrays.for_kernel(mapping, np.int32)
        codes, lengths = arrays.empty(len(self.codes), np.int32), arrays.empty(len(self), np.int64)
        sizes = over_spans(
            set_kernels.recode, self.offsets, self.offsets, self.codes, mapping, codes, lengths
        )
        offsets = arrays.offsets_of(lengths)
        for (first, _), size in zip(spans(self.offsets), sizes, strict=True):
            source, target = self.offsets[first], offsets[first]
            if source != target:  # close the gap that dropped items left between two spans
                codes[target : target + size] = codes[source : source + size]
        return type(self)(offsets, codes[: offsets[-1]], labels)

    def keep(self, codes: Array) -> Self:
        """Only these items, coded by their position in `codes`. Emptied sets stay."""
        mapping = np.full(len(self.labels), -1, np.int32)
        mapping[codes] = np.arange(len(codes))
        return self.recode(mapping, self.labels.take(arrays.to_arrow(codes)))

    def coded_as(self, labels: pa.Array) -> Self:
        """The same sets under another dictionary, without the items that it lacks."""
        if labels is self.labels:
            return self
        return self.recode(naming.match(self.labels, labels), labels)

    def ranked(self, min_count: int = 1) -> Self:
        """Coded from the commonest item to the rarest, which is what the engine reads.

        Items below `min_count` may be dropped. Sets that are ranked already come back as they are.
        """
        counts = self.item_counts
        if np.all(counts[:-1] >= counts[1:]):
            return self
        order = np.flatnonzero(counts >= min_count)
        order = order[np.argsort(-counts[order], kind="stable")]
        ranked = self.keep(order)
        is_whole = len(ranked.codes) == counts[order].sum()
        return ranked.with_item_counts(counts[order]) if is_whole else ranked

    def alphabetical(self) -> Self:
        """Coded in the order of the labels, so that comparing codes compares items."""
        order = naming.label_order(self.labels)
        return self if np.all(order[:-1] < order[1:]) else self.keep(order)

    def to_lists(self) -> list[list[Any]]:
        labels, codes = self.labels.to_pylist(), self.codes.tolist()
        bounds = self.offsets.tolist()
        return [[labels[c] for c in codes[bounds[i] : bounds[i + 1]]] for i in range(len(self))]


def ranges(starts: Int64s, offsets: Int64s) -> Int64s:
    """Runs of rising positions, back to back: run ``i`` counts up from ``starts[i]``."""
    positions = np.repeat(starts - offsets[:-1], np.diff(offsets))
    positions += np.arange(offsets[-1])
    return positions


def gather(offsets: Int64s, values: Int32s, rows: Array) -> tuple[Int64s, Int32s]:
    """The offsets and values of some rows of a ragged array, by position or by a mask."""
    rows = arrays.for_kernel(np.flatnonzero(rows) if rows.dtype == bool else rows, np.int64)
    taken = arrays.empty(len(rows) + 1, np.int64)
    set_kernels.offsets_of_rows(offsets, rows, taken)
    out = arrays.empty(taken[-1], np.int32)
    over_spans(set_kernels.gather, taken, offsets, values, rows, taken, out)
    return taken, out
