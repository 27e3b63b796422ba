"""A fitted tree, and the ways to look at it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tidemine.learning.estimator import Classifier
from tidemine.learning.examples import Batch, Examples
from tidemine.results.plain import PlainTable
from tidemine.runtime.arrays import Array, Floats, Int64s
from tidemine.runtime.messages import counted, printable
from tidemine.trees.nodes import NO, TESTED, YES, Nodes
from tidemine.trees.schema import Schema
from tidemine.trees.scoring import impurity
from tidemine.trees.wording import Condition, all_of, literal


class Visit(NamedTuple):
    node: int
    depth: int
    test: Condition | None
    """The last test on the way to the node."""
    path: dict[int, Condition]
    """All that the way demands, by feature."""


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in depth-first order, with the names of their features and classes."""

    schema: Schema
    nodes: Nodes

    def __eq__(self, other: object) -> bool:
        """Whether both make the same tests and count the same classes."""
        return isinstance(other, Tree) and self.to_dict() == other.to_dict()

    @cached_property
    def majority(self) -> Int64s:
        """The commonest class of each node; of several, the first."""
        return self.nodes.counts.argmax(axis=1)

    @property
    def leaves(self) -> int:
        return (len(self.nodes.table) + 1) // 2

    @cached_property
    def depth(self) -> int:
        table, level, depth = self.nodes.table, np.zeros(1, np.int64), 0
        while len(level := table[level[table[level, TESTED] >= 0], YES:].ravel()):
            depth += 1
        return depth

    def importances(self, entropy: bool) -> Floats:
        cost, inner = impurity(self.nodes.counts, entropy), self.nodes.table[:, TESTED] >= 0
        table = self.nodes.table[inner]
        gains = np.maximum(cost[inner] - cost[table[:, YES]] - cost[table[:, NO]], 0)
        totals = np.bincount(table[:, TESTED], gains, len(self.schema.features))
        return totals / (totals.sum() or 1)

    def leaf_of(self, batch: Batch) -> Int64s:
        return self.nodes.locate(self.schema.rows(Batch(batch.names, batch.data)))

    def locate(self, rows: pa.Table) -> Array:
        """The leaf of each row."""
        names = [feature.name for feature in self.schema.features]
        return self.leaf_of(Examples.of(rows, empty=True).select(names).whole())

    def describe(self, region: int) -> Sequence[str]:
        """The conditions that lead to a node."""
        return [condition.text() for condition in self._path(region).values()]

    def describe_shared(self, region: int, other: "Tree", others: int) -> Sequence[str]:
        """Where a node meets one of another tree of the same columns, a condition for each."""
        path = dict(self._path(region))
        for feature, condition in other._path(others).items():
            path[feature] = path[feature].met(condition) if feature in path else condition
        return [condition.text() for condition in path.values()]

    def _path(self, node: int) -> Mapping[int, Condition]:
        visit = Visit(0, 0, None, {})
        while visit.node != node:
            visit = self._child(visit, node < self.nodes.table[visit.node, NO])
        return visit.path

    def walk(self, max_depth: int | None = None) -> Iterator[Visit]:
        stack = [Visit(0, 0, None, {})]
        while stack:
            yield (visit := stack.pop())
            if not self.is_leaf(visit.node) and visit.depth != max_depth:
                stack += self._child(visit, False), self._child(visit, True)

    def is_leaf(self, node: int) -> bool:
        return bool(self.nodes.table[node, TESTED] < 0)

    def _child(self, visit: Visit, passes: bool) -> Visit:
        split = self.nodes.split(visit.node)
        assert split is not None
        anything = Condition(self.schema.features[split.feature])
        demand = visit.path.get(split.feature, anything).narrowed(split, passes)
        child = int(self.nodes.table[visit.node, YES if passes else NO])
        path = visit.path | {split.feature: demand}
        return Visit(child, visit.depth + 1, anything.narrowed(split, passes), path)

    def verdict(self, node: int) -> str:
        """A node's class, with its share of the node's rows."""
        counts, label = self.nodes.counts[node], self.majority[node]
        share = counts[label] / max(counts.sum(), 1)
        return f"{self.schema.classes[label]} ({share:.1%} of {counted(int(counts.sum()), 'row')})"

    def to_text(self, max_depth: int | None = None) -> str:
        """A line for each node, down to `max_depth`."""
        lines, hidden = [], False
        for node, depth, test, _ in self.walk(max_depth):
            cut = depth == max_depth and not self.is_leaf(node)
            condition = "all rows" if test is None else test.text(brief=True)
            lines.append(f"{'|  ' * depth}{condition}: {self.verdict(node)}{' ...' * cut}")
            hidden |= cut
        if hidden:
            lines.append(f"({self.leaves:,} leaves and {self.depth} levels in all)")
        return "\n".join(map(printable, lines))

    def to_dict(self) -> dict[str, list[Any]]:
        """The classes, and for each node its depth, the test that leads to it, and its counts."""
        visits = list(self.walk())
        return {
            "classes": self.schema.classes.tolist(),
            "depth": [visit.depth for visit in visits],
            "test": [visit.test and visit.test.text() for visit in visits],
            "counts": self.nodes.counts.tolist(),
        }

    def rules(self) -> PlainTable:
        """A rule for each leaf, the largest first."""
        sizes = self.nodes.counts.sum(axis=1)
        visits = [visit for visit in self.walk() if self.is_leaf(visit.node)]
        visits.sort(key=lambda visit: -sizes[visit.node])
        nodes = np.array([visit.node for visit in visits])
        paths = [list(visit.path.values()) for visit in visits]
        right = self.nodes.counts[nodes, self.majority[nodes]]
        columns = {
            "rule": [" and ".join(each.text() for each in path) or "all rows" for path in paths],
            "class": self.schema.classes[self.majority[nodes]],
            "rows": sizes[nodes],
            "confidence": right / np.maximum(sizes[nodes], 1),
            "leaf": nodes,
            "sql": [all_of(path) for path in paths],
        }
        return PlainTable.from_arrow(pa.table(columns))

    def to_sql(self) -> str:
        """One CASE expression that gives each row the class of its leaf."""
        labels = [literal(label) for label in self.schema.classes.tolist()]
        changes = np.cumsum(np.append(0, np.diff(self.majority) != 0))
        last = np.arange(len(changes))
        for node in np.flatnonzero(self.nodes.table[:, TESTED] >= 0)[::-1]:
            last[node] = last[self.nodes.table[node, NO]]
        lines: list[str] = []
        stack: list[tuple[Visit, int, str] | str] = [(Visit(0, 0, None, {}), 0, "")]
        while stack:
            if isinstance(entry := stack.pop(), str):
                lines.append(entry)
                continue
            visit, level, lead = entry
            indent = "  " * level
            if changes[last[visit.node]] == changes[visit.node]:  # one class all the way down
                lines.append(f"{indent}{lead}{labels[self.majority[visit.node]]}")
                continue
            if lead != "ELSE ":  # a CASE after ELSE just goes on with the next WHEN
                lines.append(f"{indent}{lead}CASE")
                stack.append(f"{indent}END")
                level += 1
            yes, no = self._child(visit, True), self._child(visit, False)
            assert yes.test is not None
            stack += (no, level, "ELSE "), (yes, level, f"WHEN {yes.test.sql()} THEN ")
        return "\n".join(lines)


class TreeLearner(Classifier):
    """A classifier whose ``tree_`` can be printed, drawn and read as rules."""

    PRINTED_DEPTH = 5

    @property
    def tree_(self) -> Tree:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.to_text(self.PRINTED_DEPTH) if self.__sklearn_is_fitted__() else repr(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def get_depth(self) -> int:
        """The most tests between the root and a leaf."""
        return self.tree_.depth

    def get_n_leaves(self) -> int:
        return self.tree_.leaves

    def apply(self, X: Any) -> Int64s:
        """The leaf of each row of X, as `rules` numbers them."""
        leaves = [self.tree_.leaf_of(batch) for batch in self._known(X).batches()]
        return np.concatenate([np.empty(0, np.int64), *leaves])

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree, a line for each node. Missing numbers go with ``>``."""
        return self.tree_.to_text(max_depth)

    def rules(self) -> PlainTable:
        """A row for each leaf: its rule in words and in SQL, class, rows and confidence."""
        return self.tree_.rules()

    def plot(self, max_depth: int | None = 4) -> Any:
        """The top of the tree, as a Plotly figure."""
        from tidemine.trees.plotting import figure

        return figure(self.tree_, max_depth)
