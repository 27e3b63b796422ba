"""A tree as arrays, and as the linked branches that builders work on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tidemine.runtime.arrays import Int64s, Mask, u64
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import over_spans
from tidemine.trees.rows import Rows, key_at

TESTED, CUT, LISTED, AMONG, YES, NO = range(6)
"""The columns of `Nodes.table`: the feature, or -1 at a leaf; the threshold's key, or where the
subset starts; the subset's size; the categories seen at the node; and the two children."""


class Split(NamedTuple):
    """A row goes left if its key is at most `key`, or its category is in a non-empty `subset`."""

    feature: int
    key: int
    subset: tuple[int, ...] = ()
    seen: int = 0

    def passes(self, rows: Rows, ids: Int64s) -> Mask:
        keys = rows.keys(self.feature, ids)
        return np.isin(keys, self.subset) if self.subset else keys <= self.key

    def divide(self, rows: Rows, ids: Int64s) -> tuple[Int64s, Int64s]:
        passes = self.passes(rows, ids)
        return ids.compress(passes), ids.compress(~passes)


class Nodes(NamedTuple):
    """The root is node 0. After `ordered`, equal trees have equal arrays."""

    table: Int64s
    counts: Int64s
    subsets: Int64s

    def split(self, node: int) -> Split | None:
        feature, cut, listed, among, _, _ = self.table[node].tolist()
        if feature < 0:
            return None
        subset = tuple(self.subsets[cut : cut + listed].tolist()) if listed else ()
        return Split(feature, 0 if listed else cut, subset, among)

    def ordered(self, collapsed: Mask | None = None) -> "Nodes":
        """The nodes depth first, left before right, and without those below `collapsed` ones."""
        table = self.table
        if collapsed is not None:
            table = np.where(collapsed[:, None], -1, table)
        order, stack = np.empty((2, len(table)), np.int64)
        out, subsets = np.empty_like(table), np.empty_like(self.subsets)
        nodes, listed = _depth_first(table, self.subsets, order, stack, out, subsets)
        return Nodes(out[:nodes].copy(), self.counts[order[:nodes]], subsets[:listed].copy())

    def locate(self, rows: Rows) -> Int64s:
        """The leaf of each row."""
        leaves = np.empty(rows.size, np.int64)
        over_spans(_descend, rows.size, rows, self.table, self.subsets, leaves)
        return leaves


@kernel
def _depth_first(
    table: Int64s, subsets: Int64s, order: Int64s, stack: Int64s, out: Int64s, kept: Int64s
) -> tuple[int, int]:
    """The stack holds the new nodes whose right child is still to be visited."""
    node = size = count = listed = 0
    while True:
        order[count] = node
        is_leaf = table[node, TESTED] < 0
        for column in range(table.shape[1]):
            out[count, column] = 0 if is_leaf else table[node, column]
        count += 1
        if is_leaf:
            out[count - 1, TESTED] = -1
            if not size:
                return count, listed
            size -= 1
            out[stack[size], NO], node = count, table[order[stack[size]], NO]
            continue
        if table[node, LISTED]:
            out[count - 1, CUT] = listed
        for at in range(table[node, LISTED]):
            kept[listed] = subsets[table[node, CUT] + at]
            listed += 1
        out[count - 1, YES], stack[size], node = count, count - 1, table[node, YES]
        size += 1


@inlined
def _is_listed(subsets: Int64s, first: int, size: int, code: int) -> bool:
    while size > 1:
        half = size >> 1
        first += half * (subsets[u64(first + half)] <= code)
        size -= half
    return subsets[u64(first)] == code


@kernel
def _descend(
    first: int, last: int, rows: Rows, table: Int64s, subsets: Int64s, leaves: Int64s
) -> None:
    for row in range(first, last):
        node = u64(0)
        while table[node, TESTED] >= 0:
            key, cut = key_at(rows, row, table[node, TESTED]), table[node, CUT]
            listed = table[node, LISTED]
            passes = _is_listed(subsets, cut, listed, key) if listed else key <= cut
            node = u64(table[node, NO - passes])
        leaves[row] = node


@dataclass(eq=False)
class Branch:
    """A node of a tree that is being built: a leaf, a split, or a finished subtree."""

    counts: Int64s
    depth: int = 0
    split: Split | None = None
    children: "tuple[Branch, ...]" = ()
    subtree: Nodes | None = None

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    def divide(self, split: Split, sides: tuple[Int64s, Int64s]) -> "tuple[Branch, ...]":
        self.split = split
        self.children = tuple(Branch(counts, self.depth + 1) for counts in sides)
        return self.children

    def nodes(self) -> Nodes:
        parts, count, listed = [], 0, 0
        stack: list[tuple[Branch, Int64s | None]] = [(self, None)]
        while stack:
            branch, link = stack.pop()
            part = branch.subtree or branch._alone()
            table = part.table.copy()
            table[:, YES:] += count
            table[:, CUT] += listed * (table[:, LISTED] > 0)
            if link is not None:
                link[0] = count
            stack += [(child, table[0, YES + side :]) for side, child in enumerate(branch.children)]
            parts.append((table, part.counts, part.subsets))
            count, listed = count + len(table), listed + len(part.subsets)
        return Nodes(*map(np.concatenate, zip(*parts, strict=True))).ordered()

    def _alone(self) -> Nodes:
        feature, key, subset, seen = self.split or Split(-1, 0)
        table = np.array([[feature, key, len(subset), seen, 0, 0]], np.int64)
        return Nodes(table, self.counts[None], np.array(subset, np.int64))
