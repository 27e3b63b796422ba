"""Sequential patterns as flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import labels as naming
from tidemine.data.order import pattern_order
from tidemine.data.sets import Sets, gather, ranges
from tidemine.results.columns import chunked, coded_lists, label_lists
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s, offsets_of, to_arrow, to_numpy


@dataclass(frozen=True, eq=False)
class Patterns:
    """Pattern ``i`` is ``tokens[offsets[i]:offsets[i + 1]]``.

    The token ``2 * c`` opens a step with the item ``labels[c]``, and ``2 * c + 1`` adds that item
    to the step. Labels are in order, and so are the items of a step.
    """

    offsets: Int64s
    tokens: Int32s
    labels: pa.Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "offsets", arrays.for_kernel(self.offsets, np.int64))
        object.__setattr__(self, "tokens", arrays.for_kernel(self.tokens, np.int32))

    @classmethod
    def from_steps(cls, bounds: Int64s, steps: Sets) -> Self:
        """Pattern ``i`` is made of the steps from ``bounds[i]`` to ``bounds[i + 1]``."""
        steps = steps.alphabetical()
        tokens = 2 * steps.codes + 1
        tokens[steps.offsets[:-1]] -= 1
        return cls(steps.offsets[bounds], tokens, steps.labels)

    @classmethod
    def from_lists(cls, patterns: Sequence[Sequence[Iterable[Any]]]) -> Self:
        """A few patterns, each a list of steps."""
        bounds = offsets_of(np.array([len(steps) for steps in patterns], np.int64))
        return cls.from_steps(bounds, Sets.from_lists(step for each in patterns for step in each))

    @classmethod
    def from_arrow(cls, lists: pa.Array | pa.ChunkedArray) -> Self:
        """The inverse of `to_arrow`."""
        bounds = offsets_of(to_numpy(pc.list_value_length(lists), np.int64))
        return cls.from_steps(bounds, coded_lists(pc.list_flatten(lists)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Int64s:
        """The number of items in each pattern."""
        return np.diff(self.offsets)

    def take(self, rows: Array) -> Self:
        """The patterns at these positions, or where a mask is true."""
        return type(self)(*gather(self.offsets, self.tokens, rows), self.labels)

    def cuts(self, rows: Int64s) -> tuple[Int64s, Int64s]:
        """Each place between two steps of these patterns: its row, and its position in `tokens`."""
        inner = self.lengths[rows] - 1
        places = ranges(self.offsets[rows] + 1, offsets_of(inner))
        opens = self.tokens[places] & 1 == 0
        return np.repeat(rows, inner)[opens], places[opens]

    def pieces(self, starts: Int64s, ends: Int64s) -> Self:
        """The patterns that these ranges of `tokens` spell. Each must start at a step."""
        offsets = offsets_of(ends - starts)
        return type(self)(offsets, self.tokens[ranges(starts, offsets)], self.labels)

    def keys(self) -> pa.Array:
        """Each pattern as bytes, to be hashed. Sorting them brings shared prefixes together."""
        buffers = [None, pa.py_buffer(4 * self.offsets), pa.py_buffer(self.tokens)]
        return pa.Array.from_buffers(pa.large_binary(), len(self), buffers)

    def find(self, wanted: "Patterns") -> Int32s:
        """The row of each of `wanted`, which has the same labels, or -1."""
        return naming.match(wanted.keys(), self.keys())

    def order(self, counts: Int64s) -> Int64s:
        """The rows by falling count, then length, then as lists of lists of items compare."""
        ranks = (self.tokens >> 1) + (self.tokens & 1) * np.int32(len(self.labels))
        return pattern_order(self.offsets, ranks, counts)

    def to_arrow(self) -> pa.Array | pa.ChunkedArray:
        """A list of steps for each pattern, each step a list of labels."""
        opens = self.tokens & 1 == 0
        if opens.all():
            starts, bounds = np.arange(len(opens) + 1), self.offsets
        else:
            starts, bounds = np.flatnonzero(np.append(opens, True)), offsets_of(opens)[self.offsets]
        steps = label_lists(starts, self.tokens >> 1, self.labels)
        if isinstance(steps, pa.ChunkedArray):  # too much text for one array
            halves = np.array_split(np.arange(len(self)), 2)
            return chunked([self.take(half).to_arrow() for half in halves])
        return pa.ListArray.from_arrays(to_arrow(bounds.astype(np.int32)), steps)
