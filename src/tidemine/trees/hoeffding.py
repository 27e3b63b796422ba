"""The Hoeffding tree: one pass over a stream, and no stored rows."""

import math
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from tidemine.data import labels
from tidemine.data.blocks import Block
from tidemine.data.model import State
from tidemine.learning.classes import as_target, classes_of, positions, united
from tidemine.learning.errors import BadInput, as_bad_input
from tidemine.learning.examples import Batch, Examples
from tidemine.runtime.arrays import Array, Floats, Int32s, Int64s, offsets_of
from tidemine.trees import hoeffding_kernels as kernels
from tidemine.trees import nodes
from tidemine.trees.hoeffding_kernels import CHILD, COUNT, DEPTH, LEAD, PAGE, TESTED, WAIT
from tidemine.trees.one_row import OneRow
from tidemine.trees.rows import CATEGORY, MISSING, REAL, WHOLE, key_of
from tidemine.trees.schema import NANOSECONDS, Schema, categorical_in
from tidemine.trees.scoring import Growth, impurity
from tidemine.trees.tree import Tree, TreeLearner

_ARRAYS = ("_links", "_cuts", "_counts", "_stats")

_EARLY = 10_000
"""Among the first rows of a stream, most values are new even in a column that is not an id."""


class HoeffdingTree(TreeLearner):
    """A tree that splits a leaf as soon as enough rows have shown which feature is best.

    The same rows in the same order give the same tree, however they are cut into batches.

    Args:
        criterion: ``"entropy"`` or ``"gini"``.
        grace_period: The rows that a leaf sees between two attempts to split.
        delta: The nominal chance that a split is not on the best feature.
        tie_threshold: Once the bound is below this, the best two features count as equally good.
        leaf_prediction: ``"majority"``, or ``"adaptive"``: naive Bayes in the leaves where it has
            been right at least as often.
        max_depth: The most tests between the root and a leaf.
        max_leaves: The tree stops growing here, which bounds its memory.
        categorical: Columns of numbers that are only codes, by name or position.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "criterion": [StrOptions({"gini", "entropy"})],
        "grace_period": [Interval(Integral, 1, 2**40, closed="left")],
        "delta": [Interval(Real, 0, 1, closed="neither")],
        "tie_threshold": [Interval(Real, 0, None, closed="left")],
        "leaf_prediction": [StrOptions({"adaptive", "majority"})],
        "max_depth": [Interval(Integral, 0, None, closed="left"), None],
        "max_leaves": [Interval(Integral, 1, None, closed="left")],
        "categorical": ["array-like", str, None],
    }

    _schema: Schema
    _links: Int64s
    _cuts: Floats
    _counts: Floats
    _stats: Floats
    _size: int
    _one: OneRow | None = None

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        grace_period: int = 200,
        delta: float = 1e-7,
        tie_threshold: float = 0.05,
        leaf_prediction: str = "adaptive",
        max_depth: int | None = None,
        max_leaves: int = 10_000,
        categorical: Any = None,
    ) -> None:
        self.criterion = criterion
        self.grace_period = grace_period
        self.delta = delta
        self.tie_threshold = tie_threshold
        self.leaf_prediction = leaf_prediction
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and learn these rows in order. `y` may name a column of X."""
        draft = self.fresh().partial_fit(X, y)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(draft))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more rows. `classes` may list classes ahead of their first row."""
        self._take(X, y, classes)
        return self

    def test_then_train(self, X: Any, y: Any) -> Array:
        """Predict each row and then learn it. The very first row gets the first class."""
        return np.concatenate(self._take(X, y, keep=True) or [self.classes_[:0]])

    def learn_one(self, x: Any, y: Any) -> None:
        """Learn one row: a dict by feature name, or a sequence. None is a missing value."""
        one = self._one
        if one is None or y not in one.classes or not one.read(x):
            self.partial_fit(self._table_of(x), [y])
            return
        one.label[0] = one.classes[y]
        _, leaf = kernels.learn(*one.tree, one.row, one.label, 0, one.scratch, one.guess)
        if leaf >= 0:
            self._attempt(leaf)

    def predict_one(self, x: Any) -> Any:
        """The class of one row, or None if nothing has been learned."""
        one = self._one
        if one is None:
            return None
        if one.read(x):
            return one.labels[kernels.guess(*one.tree, one.row, one.odds)]
        return self.predict(self._table_of(x)).tolist()[0]

    def predict_proba(self, X: Any) -> Floats:
        parts = [self._odds(batch) for batch in self._known(X).batches()]
        odds = np.concatenate([np.empty((0, len(self.classes_))), *parts])
        return odds / odds.sum(axis=1, keepdims=True)

    @property
    def tree_(self) -> Tree:
        """The tests so far. A node's counts are partly estimates, made when its parent split."""
        self._check_fitted()
        links, features = self._links[: self._size], self._schema.features
        table, counts = np.zeros((self._size, 6), np.int64), self._counts[: self._size].copy()
        table[:, nodes.TESTED] = links[:, TESTED]
        table[:, nodes.YES], table[:, nodes.NO] = links[:, CHILD], links[:, CHILD] + 1
        subsets: list[int] = []
        for node in np.flatnonzero(links[:, TESTED] >= 0)[::-1]:
            counts[node] = counts[table[node, nodes.YES :]].sum(axis=0)
            feature, cut = features[links[node, TESTED]], self._cuts[node]
            if feature.kind == CATEGORY:
                table[node, [nodes.CUT, nodes.LISTED]] = len(subsets), 1
                subsets.append(int(cut))
            else:
                ticks = cut // NANOSECONDS[feature.unit]
                table[node, nodes.CUT] = key_of(cut) if feature.kind == REAL else ticks
        found = nodes.Nodes(table, counts.astype(np.int64), np.array(subsets, np.int64))
        return Tree(self._schema, found.ordered())

    def _classify(self, batch: Batch) -> Array:
        return self._odds(batch).argmax(axis=1)

    def _odds(self, batch: Batch) -> Floats:
        odds = np.empty((len(batch), len(self.classes_)))
        kernels.guess(*self._arrays(), _values(self._schema, batch), odds)
        return odds

    def _update(self, block: Block) -> None:
        if len(block) and len(examples := Examples.of_block(block)):
            self._take(examples, examples.target)

    def _table_of(self, x: Any) -> Any:
        if not hasattr(x, "keys"):
            return np.array([list(x)], object)
        return {name: [x[name]] for name in x.keys()}  # noqa: SIM118

    def _take(self, X: Any, y: Any, listed: Any = None, keep: bool = False) -> list[Array]:
        with as_bad_input():
            self._validate_params()
        read = self._known if self.__sklearn_is_fitted__() else self._labelled
        examples, guesses = read(X, self._required(y)), []
        # One batch is checked before it is learned. Several are learned by a copy.
        draft, batches = self, (examples.batches() if examples.streamed else [examples.whole()])
        if examples.streamed:
            draft = self.copy()
        for batch in filter(len, batches):
            found, codes = classes_of(batch.target)
            every = found if listed is None else united(found, classes_of(as_target(listed))[0])
            values = draft._admit(examples, batch, every)
            guessed = draft._learn(values, positions(found, draft.classes_)[codes])
            guesses += [draft.classes_[guessed]] if keep else []
        self.__dict__.update(vars(draft))
        return guesses

    def _admit(self, examples: Examples, batch: Batch, found: Array) -> Floats:
        """Check a batch, make room for its new classes and categories, and return its values."""
        old = self._schema if self.__sklearn_is_fitted__() else None
        named = examples if old is None else replace(examples, names=self._names)
        chosen = categorical_in(named, self.categorical) | (old.categorical if old else set())
        own = Schema.of(batch, found, chosen)
        features = (replace(f, kind=REAL) if f.holds == "numbers" else f for f in own.features)
        schema = Schema(tuple(features), found)
        schema = schema if old is None else old.united(schema)
        if schema is not old:
            seen = len(batch) + (0 if old is None else int(self.tree_.nodes.counts[0].sum()))
            schema.check(max(seen, _EARLY))
        values = _values(schema, batch)
        if (huge := np.abs(values) > kernels.HUGE).any():
            raise BadInput(
                f"Column {batch.names[huge.any(axis=0).argmax()]!r} contains infinity, or a number "
                "whose square is. A Hoeffding tree keeps means and variances; clip it first."
            )
        if old is None:
            self._remember(examples.names, examples.named)
            self._links, self._size = np.array([[-1, 0, 0, 0, self.grace_period, 0]]), 1
            self._cuts, self._counts = np.zeros(1), np.zeros((1, len(found)))
            self._stats = np.zeros((1, _starts(schema)[-1] + 1, len(found), 5))
        elif schema is not old:
            self._widen(old, schema)
        if schema is not old:
            self._schema, self.classes_ = schema, schema.classes
            self._one = OneRow(self._schema, self._arrays())
        return values

    def _widen(self, old: Schema, new: Schema) -> None:
        starts, slots, seen = _starts(new), [], self._stats[:, -1]
        where = positions(old.classes, new.classes)
        stats = np.zeros((len(self._stats), starts[-1] + 1, len(new.classes), 5))
        for at, (before, after) in enumerate(zip(old.features, new.features, strict=True)):
            codes: Array = np.zeros(1, np.int64)
            if before.kind == CATEGORY:
                codes = labels.match(before.categories, after.categories)
                codes, tests = np.append(codes, len(after.categories)), self._links[:, TESTED] == at
                tests[self._size :] = False
                self._cuts[tests] = codes[self._cuts[tests].astype(np.int64)]
            elif after.kind == CATEGORY:  # it was missing in every row so far
                stats[:, starts[at + 1] - 1, where] = seen
            slots.append(starts[at] + codes)
        stats[:, np.concatenate([*slots, starts[-1:]])[:, None], where] += self._stats
        counts = np.zeros((len(self._counts), len(new.classes)))
        counts[:, where] = self._counts
        self._stats, self._counts = stats, counts

    def _arrays(self) -> kernels.Arrays:
        adaptive = self.leaf_prediction == "adaptive"
        return self._links, self._cuts, self._counts, self._stats, _starts(self._schema), adaptive

    def _learn(self, values: Floats, codes: Int32s) -> Int32s:
        guesses, odds, at = np.empty_like(codes), np.empty(len(self.classes_)), 0
        assert self._one is not None
        self._one.tree = self._arrays()
        while at < len(values):
            at, leaf = kernels.learn(*self._one.tree, values, codes, at, odds, guesses)
            if leaf >= 0:
                self._attempt(leaf)
        return guesses

    def _attempt(self, leaf: int) -> None:
        """Split a leaf if its best feature leads the runner-up by the Hoeffding bound."""
        assert self._one is not None
        self._links[leaf, WAIT] = self.grace_period
        page, width = self._stats[self._links[leaf, PAGE]], self.n_features_in_
        total, entropy = page[-1, :, COUNT].astype(np.int64), self.criterion == "entropy"
        present, rows = np.count_nonzero(total), int(total.sum())
        full = self._size + 1 >= 2 * self.max_leaves or self._links[leaf, DEPTH] == self.max_depth
        if full or present < 2:
            return
        search = Growth(len(total), np.zeros(1, np.int64), entropy, 0, 0, 1).search(total)
        (costs, cuts), lefts = np.empty((2, width)), np.empty((width, len(total)), np.int64)
        kernels.best_cuts(search, page, self._one.tree[4], costs, cuts, lefts)
        gains = np.maximum(impurity(total, entropy) - costs, 0) / rows
        runner_up, best = sorted([0.0, *gains.tolist()])[-2:]
        bound = (math.log2(present) if entropy else 1) * math.sqrt(-math.log(self.delta) / 2 / rows)
        if best > 1e-9 and (best - runner_up > bound or bound < self.tie_threshold):
            feature = int(gains.argmax())
            left = _scaled(lefts[feature], total, self._counts[leaf])
            self._split(leaf, feature, cuts[feature], left)

    def _split(self, leaf: int, feature: int, cut: float, left: Floats) -> None:
        assert self._one is not None
        child, page = self._size, (self._size + 1) // 2
        for name, needed in zip(_ARRAYS, (child + 2,) * 3 + (page + 1,), strict=True):
            if len(array := getattr(self, name)) < needed:
                more = np.zeros((needed // 2 + 2, *array.shape[1:]), array.dtype)
                setattr(self, name, np.concatenate([array, more]))
        links = self._links
        links[child : child + 2] = links[leaf]
        links[child : child + 2, DEPTH] += 1
        links[child : child + 2, LEAD], links[child + 1, PAGE] = 0, page
        links[leaf, TESTED], links[leaf, CHILD], self._cuts[leaf] = feature, child, cut
        self._stats[links[child, PAGE]] = 0
        self._counts[child], self._counts[child + 1] = left, self._counts[leaf] - left
        self._size += 2
        self._one.tree = self._arrays()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_one"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self.__dict__.update({name: np.array(state[name]) for name in _ARRAYS})
            self._one = OneRow(self._schema, self._arrays())

    def _state(self) -> State:
        state = super()._state()
        arrays = {name[1:]: getattr(self, name) for name in _ARRAYS if state}
        return state and state | arrays | {"size": self._size, "features": self._schema.state()}

    def _restore(self, state: State, version: int) -> None:
        super()._restore(state, version)
        if state:
            self.__dict__.update({name: state[name[1:]] for name in (*_ARRAYS, "_size")})
            self._schema = Schema.restored(state["features"], self.classes_)
            self._one = OneRow(self._schema, self._arrays())


def _scaled(left: Int64s, seen: Int64s, counts: Floats) -> Floats:
    """How many of a leaf's `counts` go left, if its inherited rows are like those `seen`."""
    shares = np.where(seen > 0, left / np.maximum(seen, 1), left.sum() / seen.sum())
    return np.rint(counts * shares)


def _starts(schema: Schema) -> Int64s:
    return offsets_of(np.maximum(schema.sizes, 1))


def _values(schema: Schema, batch: Batch) -> Floats:
    """Numbers as they are, times in nanoseconds, and categories as their codes."""
    cells = schema.rows(Batch(batch.names, batch.data)).matrix
    values = np.array(cells.view(np.float64), order="C")
    for at, feature in enumerate(schema.features):
        if feature.kind in (WHOLE, CATEGORY):
            scaled = cells[:, at] * float(NANOSECONDS[feature.unit])
            values[:, at] = np.where(cells[:, at] == MISSING, np.nan, scaled)
    return values
