"""What one change did to the frequent sequences.

Only the customers in the blocks that came or went have another history, so only theirs are read,
and only for the patterns that crossed the threshold.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data.blocks import Block
from tidemine.data.sets import Sets
from tidemine.evolving.changes.result import FDR, Changes
from tidemine.evolving.changes.significance import Side, p_values, q_values
from tidemine.evolving.digest import described, only_in
from tidemine.patterns.sequences.patterns import Patterns
from tidemine.results.provenance import Provenance
from tidemine.runtime.arrays import Int64s, offsets_of, to_arrow


@dataclass(frozen=True, eq=False)
class SequenceSnapshot:
    """A model of sequences at one moment."""

    frequent: Callable[[], tuple[Patterns, Int64s]]
    total: int
    min_count: int
    blocks: Sequence[Block]
    customers_of: Callable[[int], pa.Array]
    """Those in the block at a position."""
    among: Callable[[pa.Array, Patterns], Side]
    """The counts of patterns among those of some customers that the model holds."""

    def since(self, before: "SequenceSnapshot") -> Changes:
        (old, old_counts), (new, new_counts) = before.frequent(), self.frequent()
        both = _joined(old, new)
        old, new = both.take(np.arange(len(old))), both.take(np.arange(len(old), len(both)))
        left, entered = new.find(old) < 0, old.find(new) < 0
        crossed = both.take(np.append(left, entered))
        moves = np.repeat([-1, 1], [left.sum(), entered.sum()])
        known = np.append(old_counts[left], new_counts[entered])

        gone, come = only_in(before.blocks, self.blocks), only_in(self.blocks, before.blocks)
        touched = naming.text_array([])
        for customers in (*map(before.customers_of, gone), *map(self.customers_of, come)):
            touched = naming.extend(touched, customers)[0]
        a, b = before.among(touched, crossed), self.among(touched, crossed)
        was = np.where(moves < 0, known, known - b.counts + a.counts)
        sides = "the customers concerned as they were, and b as they are"
        if not gone:
            a = Side(was, before.total)
            sides = "all customers as they were, and b those of the new blocks as they are"
        elif not come:
            b = Side(was - a.counts + b.counts, self.total)
            sides = "the customers of the blocks that left as they were, and b all as they are"

        q = q_values(p_values(a, b), len(old) + int(entered.sum()))
        rows = crossed.order(a.counts + b.counts)
        rows = rows[((q <= FDR) & (moves == np.sign(b.supports - a.supports)))[rows]]
        rows = rows[np.argsort(q[rows], kind="stable")]
        provenance = Provenance("digest", self.total, self.min_count, options={"unit": "customer"})
        changes = Changes.of(lambda rows: _in_words(crossed.take(rows)), a, b, q, rows, provenance)
        return described(changes, "sequence", moves, sides)


def _in_words(patterns: Patterns) -> pa.Array:
    """An entry for each step, as in ``["pasta", "then basil + oil"]``."""
    lists = patterns.to_arrow().to_pylist()
    steps = naming.text_array(
        "then " * bool(at) + " + ".join(map(str, step))
        for each in lists
        for at, step in enumerate(each)
    )
    offsets = offsets_of(np.array([len(each) for each in lists], np.int64)).astype(np.int32)
    return pa.ListArray.from_arrays(to_arrow(offsets), steps)


def _joined(*parts: Patterns) -> Patterns:
    """The patterns of all the parts in turn, under one dictionary."""
    steps, lengths = [], []
    for part in parts:
        opens = part.tokens & 1 == 0
        steps.append(Sets(np.flatnonzero(np.append(opens, True)), part.tokens >> 1, part.labels))
        lengths.append(np.diff(offsets_of(opens)[part.offsets]))
    return Patterns.from_steps(offsets_of(np.concatenate(lengths)), Sets.concat(steps))
