"""The exact decision tree, as an estimator and as a model of blocks."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metaestimators import available_if

from tidemine.data import blocks
from tidemine.data.blocks import Binding, Block, MemoryBlock, as_block
from tidemine.data.columns import joined
from tidemine.data.model import State
from tidemine.data.readers.table import unique_names
from tidemine.learning import classes
from tidemine.learning.errors import BadInput, as_bad_input
from tidemine.learning.examples import Batch, Examples
from tidemine.runtime.arrays import Array, Floats, Int64s, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.trees import pruning
from tidemine.trees.fitting import METHODS, Grown, Plan, build
from tidemine.trees.nodes import Nodes
from tidemine.trees.rows import Rows
from tidemine.trees.scanning import rows_that_fit
from tidemine.trees.schema import Schema, categorical_in
from tidemine.trees.tree import Tree, TreeLearner
from tidemine.trees.upkeep import Upkeep

_ENDLESS = 2**62
_NONE = np.empty(0, np.int64)


def _is_boat(tree: "TreeClassifier") -> bool:
    if tree.method != "boat":
        raise AttributeError('partial_fit and forget need `method="boat"`, which keeps its rows.')
    return True


class TreeClassifier(TreeLearner):
    """An exact decision tree over numbers, times, categories and missing values.

    Args:
        method: How the tree is built; each gives the same one. ``"auto"``, ``"rainforest"``,
            ``"sprint"``, ``"clouds"``, or ``"boat"``, which offers `partial_fit` and `forget`.
        criterion: ``"gini"`` or ``"entropy"``.
        max_depth: The most tests between the root and a leaf.
        min_samples_split: A node with fewer rows is a leaf.
        min_samples_leaf: The fewest rows on either side of a split.
        pruning: None, ``"mdl"``, or ``"cost-complexity"``, which needs `alpha`.
        alpha: What a leaf must save, as a share of the rows that are classified wrongly.
        categorical: Columns of numbers that are only codes, by name or position.
        memory_mb: The memory for rows and counts, when fitting from files or a warehouse.
        random_state: Seeds the samples of CLOUDS and BOAT. It changes the cost, never the tree.

    Attributes:
        tree_: The fitted `Tree`. Two are equal if they make the same tests on the same counts.
        work_: What the last fit or update did, such as ``scans`` and ``sorts``.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "method": [StrOptions(set(METHODS))],
        "criterion": [StrOptions({"gini", "entropy"})],
        "max_depth": [Interval(Integral, 0, None, closed="left"), None],
        "min_samples_split": [Interval(Integral, 2, None, closed="left")],
        "min_samples_leaf": [Interval(Integral, 1, None, closed="left")],
        "pruning": [StrOptions({"mdl", "cost-complexity"}), None],
        "alpha": [Interval(Real, 0, None, closed="left"), None],
        "categorical": ["array-like", str, None],
        "memory_mb": [Interval(Real, 0, None, closed="neither")],
        "random_state": ["random_state"],
    }

    can_remove = True

    _blocks: list[Block] | None = []  # noqa: RUF012
    """The rows of the tree, or None if it did not keep them. Replaced, never changed."""
    _tree: Tree
    _upkeep: Upkeep | None = None
    _ids: Sequence[Int64s] = ()
    """The ids that the rows of each block have in `_upkeep`."""

    def __init__(
        self,
        method: str = "auto",
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        pruning: str | None = None,
        alpha: float | None = None,
        categorical: Any = None,
        memory_mb: float = 640,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.pruning = pruning
        self.alpha = alpha
        self.categorical = categorical
        self.memory_mb = memory_mb
        self.random_state = random_state

    @property
    def tree_(self) -> Tree:
        self._check_fitted()
        return self._tree

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the tree of X: an array, a frame, a file, records, a warehouse or a slice of one.

        `y` is the labels, or the name of their column in X.
        """
        examples = self._labelled(X, y)
        plan, size = self._plan(examples), len(examples)
        streamed = examples.streamed and size > rows_that_fit(plan.memory, len(examples.names))
        whole = None if streamed else examples.whole()
        grown = build(plan, lambda: [whole] if whole else examples.batches(), size, streamed)
        kept = [_block_of(whole)] if whole and grown.upkeep else None
        self._adopt(plan, grown, examples, kept, [size])
        return self

    @available_if(_is_boat)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add rows. The tree becomes the one that `fit` would grow from all of them.

        `classes` is not needed: the classes are those of the rows.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y)
        self.update(_block_of(self._known(X, self._required(y)).whole(), self._names))
        return self

    @available_if(_is_boat)  # type: ignore[untyped-decorator]
    def forget(self, X: Any, y: Any) -> Self:
        """Take out rows that were added: a whole batch, or any rows. Others are refused."""
        batch = self._known(X, self._required(y)).whole()
        block = _block_of(batch, self._names)
        if any(map(block.matches, self._held())):
            self.remove(block)
        elif len(batch):
            self._forget_rows(batch)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The share of each class among the training rows of each row's leaf."""
        leaves = self.apply(X)
        counts = self._tree.nodes.counts
        return (counts / counts.sum(axis=1, keepdims=True))[leaves]

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the impurity that the splits remove."""
        return self.tree_.importances(self.criterion == "entropy")

    def to_sql(self) -> str:
        """A CASE expression that predicts as the tree does."""
        return self.tree_.to_sql()

    def pruning_path(self, X: Any = None, y: Any = None) -> pa.Table:
        """The nested subtrees of cost-complexity pruning, with the `alpha` that gives each.

        Their ``error`` is on the held-out rows X, if there are any, and else on the training rows.
        """
        nodes, counts = self.tree_.nodes, None
        total = nodes.counts[0].sum()
        if X is not None:
            counts, total = np.zeros_like(nodes.counts), 0
            for batch in self._known(X, self._required(y)).batches():
                codes = classes.codes_in(batch.target, self.classes_)
                np.add.at(counts, (self._tree.leaf_of(batch)[codes >= 0], codes[codes >= 0]), 1)
                total += len(batch)
            if not total:
                raise BadInput("There are no held-out rows to judge the subtrees by.")
        alphas, leaves, errors = pruning.path(nodes, counts)
        unknown = 0 if counts is None else total - counts[0].sum()
        return pa.table({"alpha": alphas, "leaves": leaves, "error": (errors + unknown) / total})

    def prune(self, X: Any, y: Any) -> Self:
        """Keep the smallest of the nested subtrees that does best on these held-out rows."""
        path = self.pruning_path(X, self._required(y)).to_pylist()
        self.alpha_ = min(path, key=lambda step: (step["error"], step["leaves"]))["alpha"]
        self._tree = Tree(self._tree.schema, pruning.by_cost(self._tree.nodes, self.alpha_))
        return self

    def fit_regions(self, rows: pa.Table, target: str | None) -> Tree:
        """The leaves of a fresh tree of these rows, for ``compare``."""
        if target is None:
            raise TidemineError("A tree needs `target`, the column of classes.")
        return self.fresh().set_params(method="auto").fit(rows, target).tree_

    def result(self) -> Self:
        """The fitted tree as it is now, without the rows that it was grown from."""
        result = super().result()
        result._blocks = None
        return result

    def _classify(self, batch: Batch) -> Array:
        return self._tree.majority[self._tree.leaf_of(batch)]

    def _plan(self, examples: Examples) -> Plan:
        with as_bad_input():
            self._validate_params()
        if (self.alpha is None) == (self.pruning == "cost-complexity"):
            raise BadInput(
                '`alpha` and `pruning="cost-complexity"` go together. To choose alpha by held-out '
                "rows, leave out both and call prune(X, y) after the fit."
            )
        return Plan(
            method=self.method,
            entropy=self.criterion == "entropy",
            max_depth=_ENDLESS if self.max_depth is None else min(int(self.max_depth), _ENDLESS),
            min_split=min(int(self.min_samples_split), _ENDLESS),
            min_leaf=min(int(self.min_samples_leaf), _ENDLESS),
            memory=int(self.memory_mb * 2**20),
            categorical=categorical_in(examples, self.categorical),
            seed=self.random_state,
        )

    def _adopt(
        self,
        plan: Plan,
        grown: Grown,
        examples: Examples,
        kept: list[Block] | None,
        sizes: Sequence[int],
    ) -> None:
        self._remember(examples.names, examples.named)
        self._blocks, self._upkeep, self._planned = kept, grown.upkeep, plan
        ends = itertools.pairwise([0, *itertools.accumulate(sizes)])
        self._ids = [np.arange(*span) for span in ends] if grown.upkeep else ()
        self._publish(grown.schema, grown.nodes, grown.work)

    def _publish(self, schema: Schema, nodes: Nodes, work: Counter[str]) -> None:
        if self.pruning == "mdl":
            nodes = pruning.by_length(nodes, len(schema.features))
        elif self.alpha is not None:
            nodes = pruning.by_cost(nodes, self.alpha)
        self._tree, self.classes_, self.work_ = Tree(schema, nodes), schema.classes, work
        self.__dict__.pop("alpha_", None)

    def _held(self) -> list[Block]:
        if self._blocks is None:
            raise BadInput(
                'This tree did not keep its rows, so it cannot change. Fit it with `method="boat"` '
                "and enough `memory_mb` to hold them, or give all its blocks to update()."
            )
        return self._blocks

    def _examples(self, block: Block, first: Examples | None = None) -> Examples:
        examples = Examples.of_block(block)
        if self.__sklearn_is_fitted__():
            return self._known(examples)
        return examples if first is None else examples.select(first.names)

    def _change(self, added: Sequence[Block], removed: Sequence[Block]) -> None:
        held = self._held()
        gone = blocks.positions(held, removed)
        stay = [at for at in range(len(held)) if at not in gone]
        added = blocks.unseen([held[at] for at in stay], added)
        after = [*(held[at] for at in stay), *added]
        if self._upkeep is not None:
            new = [self._examples(block) if len(block) else None for block in added]
            lost = np.concatenate([_NONE, *(self._ids[at] for at in gone)])
            if (ids := self._maintain(new, lost)) is not None:
                self._blocks, self._ids = after, [*(self._ids[at] for at in stay), *ids]
                return
        self._regrow(after)

    def _maintain(self, new: Sequence[Examples | None], lost: Int64s) -> list[Int64s] | None:
        """Update the tree in place. Returns the new rows' ids, or None if it must be regrown."""
        upkeep, schema, parts = self._upkeep, self._tree.schema, []
        assert upkeep is not None
        for examples in new:
            rows = self._coded(examples.whole()) if examples else upkeep.rows.take(_NONE)
            if rows is None:
                return None
            parts.append(rows)
        labels = np.concatenate([_NONE, *(rows.classes for rows in parts)])
        counts = upkeep.root.counts + np.bincount(labels, minlength=len(schema.classes))
        counts -= np.bincount(upkeep.rows.classes[lost], minlength=len(counts))
        stale = self._plan(Examples(self._names, True, None)) != self._planned
        if stale or not counts.all() or upkeep.used > 2 * counts.sum():
            return None
        self._upkeep, work = None, Counter[str]()  # if this is interrupted, the next one regrows
        ids = [upkeep.store(rows) for rows in parts]
        upkeep.change(np.concatenate([_NONE, *ids]), lost, work)
        self._publish(schema, upkeep.nodes(), work)
        self._upkeep = upkeep
        return ids

    def _coded(self, batch: Batch) -> Rows | None:
        """A batch as keys, unless it brings a new class, category or type."""
        schema = self._tree.schema
        own = Schema.of(batch, classes.classes_of(batch.target)[0], schema.categorical)
        return schema.rows(batch) if schema.united(own) is schema else None

    def _regrow(self, after: list[Block]) -> None:
        filled = [block for block in after if len(block)]
        if not filled:
            self._become(self.fresh())
            self._blocks = after
            return
        first = self._examples(filled[0])
        if self.__sklearn_is_fitted__():
            first = replace(first, names=self._names, named=hasattr(self, "feature_names_in_"))
        plan, sizes = self._plan(first), dict.fromkeys(range(len(after)), 0)

        def read() -> Iterator[Batch]:
            for at, block in enumerate(after):
                if len(block):
                    yield (batch := self._examples(block, first).whole())
                    sizes[at] = len(batch)

        known = self._tree.schema.categorical if self.__sklearn_is_fitted__() else set()
        streamed = not all(isinstance(block, MemoryBlock) for block in filled)
        how = replace(plan, categorical={*plan.categorical, *known})
        grown = build(how, read, sum(map(len, filled)), streamed)
        self._adopt(plan, grown, first, after, list(sizes.values()))

    def _forget_rows(self, batch: Batch) -> None:
        held, rows = self._held(), self._coded(batch)
        if rows is not None and self._upkeep is None:
            self._regrow(held)
            rows = self._coded(batch)
        upkeep = self._upkeep
        lost = upkeep.find(rows, np.concatenate(self._ids)) if rows and upkeep else None
        if upkeep is None or lost is None:
            raise BadInput(
                "Some of these rows are not in the tree: they were never added, or have been "
                "forgotten already. Nothing was changed."
            )
        after, ids = [], []
        for block, own in zip(held, self._ids, strict=True):
            if not (kept := upkeep.absent(own, lost)).all():
                table = block.table(block.binding.columns).filter(to_arrow(kept))
                block = as_block(table, "table").bound(block.binding)
            after.append(block)
            ids.append(own.compress(kept))
        if self._maintain([], lost) is None:
            self._regrow(after)
        else:
            self._blocks, self._ids = after, ids

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), **({"_upkeep": None} if self._upkeep else {})}

    def _state(self) -> State:
        state = super()._state() | {"blocks": self._blocks}
        if self.__sklearn_is_fitted__():
            state |= {"features": self._tree.schema.state(), "work": dict(self.work_)}
            state |= {"nodes": self._tree.nodes._asdict(), "alpha": vars(self).get("alpha_")}
        return state

    def _restore(self, state: State, version: int) -> None:
        super()._restore(state, version)
        self._blocks = state["blocks"]
        if "nodes" in state:
            schema = Schema.restored(state["features"], self.classes_)
            self._tree, self.work_ = Tree(schema, Nodes(**state["nodes"])), Counter(state["work"])
        if state.get("alpha") is not None:
            self.alpha_ = state["alpha"]


def _block_of(batch: Batch, names: Sequence[str] | None = None) -> Block:
    """A batch as a block, which later changes to the user's own arrays do not reach."""
    *features, target = unique_names([*(names or batch.names), "class"])
    if isinstance(batch.data, np.ndarray):
        columns = [to_arrow(column) for column in np.array(batch.data.T, order="C")]
    else:
        columns = [pa.concat_arrays([joined(each)]) for each in batch.data]
    labels, codes = classes.classes_of(batch.target)
    table = pa.table([*columns, pa.array(labels).take(to_arrow(codes))], [*features, target])
    return as_block(table, "table").bound(Binding(tuple(features), target))
