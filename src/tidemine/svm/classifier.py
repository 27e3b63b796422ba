"""`SVMClassifier`: the estimator and model in front of the solvers."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from tidemine.data.blocks import Block, unseen
from tidemine.data.model import State
from tidemine.learning import classes as labels
from tidemine.learning.errors import BadInput, NotFitted, as_bad_input
from tidemine.learning.estimator import Classifier
from tidemine.learning.examples import Batch, Examples
from tidemine.learning.settings import check_flag, check_number
from tidemine.runtime.arrays import Array, Floats
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted
from tidemine.svm.batches import serial_blas
from tidemine.svm.coding import Coding
from tidemine.svm.holding import Held, without
from tidemine.svm.methods import Fit, Learned, planes, positives_of
from tidemine.svm.newton import MAX_WIDTH
from tidemine.svm.proximal import Sums
from tidemine.svm.similarity import Similarity
from tidemine.svm.training import Training

METHODS = ("auto", "smo", "chunking", "newton", "proximal", "squashing", "reduced", "greedy")
LINEAR_ONLY = ("newton", "proximal", "squashing")
MAX_CLASSES = 1000
_TINY, _HUGE = 1e-300, 1e100


class _WhileOpen:
    """A method that is absent after a `fit` that kept nothing, which is how scikit-learn asks."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, model: Any, kind: type | None = None) -> Callable[..., Any]:
        if model is not None and model._held is None:
            raise _Closed
        return self._method.__get__(model, kind)


class _Closed(BadInput, AttributeError):
    def __str__(self) -> str:
        return (
            "This SVM was made by fit, which keeps no rows, so none can be added or removed. Give "
            'every batch to the partial_fit of a fresh() model, or use `method="proximal"`.'
        )


class SVMClassifier(Classifier):
    """A support vector machine, with one machine against the rest for many classes.

    Args:
        kernel: ``"linear"`` or ``"rbf"``.
        C: The price of a margin error. A row's is C times its weight.
        method: ``"auto"`` is exact: it minimises LinearSVC's default objective, or for RBF solves
            SVC's problem. ``"smo"`` and ``"chunking"`` solve SVC's problem with either kernel.
            ``"newton"`` and ``"proximal"`` minimise their published linear objectives.
            ``"squashing"``, ``"reduced"`` and ``"greedy"`` are approximations.
        gamma: Of the RBF kernel: a number, ``"scale"`` or ``"auto"``, as in SVC.
        standardize: Whether to bring each numeric column to mean 0 and variance 1 first.
        basis_size: The most rows in a reduced or greedy basis, or clusters when squashing.
        tol: The violation of the optimality conditions at which SMO and chunking stop.
        max_iter: The most Newton or SMO steps for a machine. The default is ample.
        cache_size: Megabytes for kernel values, and for keeping a file's rows between scans.
        random_state: The seed of the approximations.
    """

    can_remove = True

    coef_: Floats
    intercept_: Floats
    support_vectors_: Floats
    dual_coef_: Floats
    gamma_: float
    converged_: bool
    work_: dict[str, int]
    _centre: Floats
    _coding: Coding
    _held: Sequence[Held] | None = ()
    """What it has taken in; None after a `fit` that kept nothing."""
    _declared: Array | None = None
    _learned: Sequence[str] = ()

    def __init__(
        self,
        kernel: str = "linear",
        C: float = 1.0,  # noqa: N803
        method: str = "auto",
        *,
        gamma: float | str = "scale",
        standardize: bool = False,
        basis_size: int = 500,
        tol: float = 1e-3,
        max_iter: int | None = None,
        cache_size: float = 200,
        random_state: Any = 0,
    ) -> None:
        self.kernel, self.C, self.method, self.gamma = kernel, C, method, gamma
        self.standardize, self.basis_size, self.tol = standardize, basis_size, tol
        self.max_iter, self.cache_size, self.random_state = max_iter, cache_size, random_state

    @serial_blas
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows alone. X may be a file or a warehouse, and y a column's name."""
        self._check_settings()
        examples = self._labelled(X, y, sample_weight)
        training = self._training(examples, examples.names)
        if len(training.classes) < 2:
            raise BadInput(_one_class(training.classes))
        if self.method == "proximal":
            self._take([Held.summed(Sums.of(training))], examples.names, examples.named, None)
            return self
        coding, learned = self._solve(training)
        if "support_" in learned and examples.weights is not None:
            learned["support_"] = np.flatnonzero(examples.weights)[learned["support_"]]
        self._assign(None, None, examples.named, coding, training.classes, learned)
        return self

    @_WhileOpen
    @serial_blas
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch, giving the model that `fit` would on all the batches.

        The proximal method keeps only the batch's sums. The others keep its rows, and refit.
        """
        self._check_settings()
        examples, declared = self._batch(X, y, sample_weight), self._declared
        if classes is not None:
            declared = labels.united(declared, labels.classes_of(labels.as_target(classes))[0])
        if len(examples):
            held = [*self._holdings(), self._hold(examples)]
            self._take(held, *self._features(examples), declared)
        return self

    @_WhileOpen
    @serial_blas
    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take out a batch that was added, giving the model that never saw it."""
        self._check_settings()
        if len(examples := self._batch(X, y, sample_weight)):
            held = without(self._holdings(), [self._hold(examples)])
            self._take(held, *self._features(examples), self._declared)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Each machine's score for each row. With two classes, one score: above 0 is the second."""
        parts = [self._scores(batch) for batch in self._known(X).batches()]
        scores = np.concatenate(parts) if parts else np.empty((0, len(self.intercept_)))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    @property
    def encoded_features_(self) -> list[str]:
        """The columns of ``coef_`` and ``support_vectors_``, such as ``"plan=basic"``."""
        self._check_fitted()
        return [name if level is None else f"{name}={level}" for name, level in self._coding.keys]

    def to_arrow(self) -> pa.Table:
        """Each machine's weight on each feature; for RBF, its size and its intercept."""
        self._check_separates()
        classes = pa.array(self.classes_[positives_of(self.classes_)])
        if not hasattr(self, "coef_"):
            sizes = np.count_nonzero(self.dual_coef_, axis=1)
            return pa.table({"class": classes, "vectors": sizes, "intercept": self.intercept_})
        features = [*self.encoded_features_, "(intercept)"]
        return pa.table(
            {
                "class": classes.take(np.repeat(np.arange(len(classes)), len(features))),
                "feature": features * len(classes),
                "weight": np.column_stack([self.coef_, self.intercept_]).ravel(),
            }
        )

    def _check_separates(self) -> None:
        self._check_fitted()
        if len(self.classes_) < 2:
            raise NotFitted(_one_class(self.classes_))

    def _classify(self, batch: Batch) -> Array:
        scores = self._scores(batch)
        return (scores[:, 0] > 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)

    @serial_blas
    def _scores(self, batch: Batch) -> Floats:
        self._check_separates()
        pieces = map(self._coding.matrix, self._coding.pieces(batch))
        if hasattr(self, "coef_"):
            return np.concatenate([x @ self.coef_.T for x in pieces]) + self.intercept_
        rbf, b = Similarity(self.gamma_, self._centre), self.dual_coef_.T.copy()
        right = rbf.right(rbf.left(self.support_vectors_.copy()))
        return np.concatenate([rbf.sums(rbf.left(x), right, b) for x in pieces]) + self.intercept_

    @serial_blas
    def _change(self, added: Sequence[Block], removed: Sequence[Block]) -> None:
        self._check_settings()
        held, first = self._holdings(), None
        for block in removed:
            if len(examples := self._batch(Examples.of_block(block))):
                held, first = without(held, [self._hold(examples, block)]), first or examples
        for block in unseen([each.block for each in held], added):
            if len(examples := self._batch(Examples.of_block(block))):
                first = first or examples
                held.append(self._hold(_aligned(examples, *self._features(first)), block))
        if first is not None:
            self._take(held, *self._features(first), self._declared)

    def _holdings(self) -> list[Held]:
        if self._held is None:
            raise _Closed
        if any((each.sums is None) == (self.method == "proximal") for each in self._held):
            raise BadInput("`method` has changed since the earlier batches; start a fresh() model.")
        return list(self._held)

    def _batch(self, X: Any, y: Any = None, sample_weight: Any = None) -> Examples:
        """Rows to add or to take out, with the features that the model already has."""
        y = y if isinstance(X, Examples) else self._required(y)
        if self.__sklearn_is_fitted__():
            return self._known(X, y, sample_weight)
        return Examples.of(X, y, sample_weight, empty=isinstance(X, Examples))

    def _features(self, first: Examples) -> tuple[tuple[str, ...], bool]:
        """Their names, and whether those are the user's: the model's, or its `first` batch's."""
        if self.__sklearn_is_fitted__():
            return self._names, hasattr(self, "feature_names_in_")
        return first.names, first.named

    def _hold(self, examples: Examples, block: Block | None = None) -> Held:
        if self.method == "proximal":
            sums = Sums.of(self._training(examples, self._features(examples)[0]))
            return Held.summed(sums, "" if block is None else block.id)
        if block is not None:
            return Held(block)
        return Held.copied(examples, self._coding if self.__sklearn_is_fitted__() else None)

    def _take(
        self, held: list[Held], names: tuple[str, ...], named: bool, declared: Array | None
    ) -> None:
        """Become the model of `held`, with these features."""
        if not held:
            self._clear()
            return
        learned: Learned = {"intercept_": np.empty(0)}
        if self.method == "proximal":
            sums = Sums.pooled([each.sums for each in held if each.sums], declared)
            classes = _checked(sums.classes)
            coding, z = sums.solve(positives_of(classes), self.C, self.standardize)
            learned = planes(z) | {"converged_": True, "n_iter_": 1, "work_": {"blocks": len(held)}}
        else:
            training = Training(
                lambda: (_aligned(each.examples(), names, named) for each in held),
                names,
                self._room,
                declared,
            )
            classes, coding = _checked(training.classes), training.coding
            if len(classes) > 1:
                coding, learned = self._solve(training)
                learned.pop("support_", None)
            else:
                for _ in training.scan():  # bad cells must be refused now, not with a later block
                    pass
        self._assign(held, declared, named, coding, classes, learned)

    @property
    def _room(self) -> int:
        return int(self.cache_size * 2**20) // 8

    def _training(self, examples: Examples, names: tuple[str, ...]) -> Training:
        training = Training(
            lambda: [examples], names, self._room if examples.streamed else math.inf
        )
        _checked(training.classes)
        return training

    def _solve(self, training: Training) -> tuple[Coding, Learned]:
        if not training.coding.width:
            raise BadInput("Every column is empty, so there is nothing to learn from.")
        if self.standardize:
            training.standardise()
        with as_bad_input():
            random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        settings = (float(self.C), float(self.tol), self.max_iter, self.basis_size, self._room)
        fit = Fit(training, self.gamma if self.kernel == "rbf" else None, *settings, random)
        learned: Learned = getattr(fit, self.method)()
        work = fit.work + Counter(scans=training.scans)
        steps = work["steps"] or work["iterations"]
        if not fit.converged:
            warnings.warn(
                f"The SVM has not converged after {counted(steps, 'step')}. Set "
                "`standardize=True`, lower `C` or raise `max_iter`.",
                ConvergenceWarning,
                stacklevel=4,
            )
        report = {"converged_": bool(fit.converged), "n_iter_": steps, "work_": dict(work)}
        return training.coding, learned | report

    def _clear(self) -> None:
        fitted = ("n_features_in_", "feature_names_in_", "classes_", "_names", "_coding")
        for name in (*self._learned, *fitted, "_held", "_declared", "_learned"):
            self.__dict__.pop(name, None)

    def _assign(
        self,
        held: list[Held] | None,
        declared: Array | None,
        named: bool,
        coding: Coding,
        classes: Array,
        learned: Learned,
    ) -> None:
        self._clear()
        self._remember(coding.names, named)
        self._held, self._declared, self._coding, self.classes_ = held, declared, coding, classes
        self.__dict__.update(learned, _learned=list(learned))

    def _state(self) -> State:
        if not (state := super()._state()):
            return state
        return state | {
            "coding": self._coding.state(),
            "learned": {name: getattr(self, name) for name in self._learned},
            "held": None if self._held is None else [each.state() for each in self._held],
            "declared": None if self._declared is None else labels.stored(self._declared),
        }

    def _restore(self, state: State, version: int) -> None:
        if state:
            held = state["held"] and list(map(Held.restored, state["held"]))
            declared = None if state["declared"] is None else labels.restored(state["declared"])
            coding, classes = Coding.restored(state["coding"]), labels.restored(state["classes"])
            self._assign(held, declared, state["named"], coding, classes, state["learned"])

    def _check_settings(self) -> None:
        try:
            check_choice("kernel", self.kernel, ("linear", "rbf"))
            check_choice("method", self.method, METHODS)
        except TidemineError as error:
            raise BadInput(str(error)) from None
        if self.kernel == "rbf" and self.method in LINEAR_ONLY:
            raise BadInput(
                f'`method="{self.method}"` is for the linear kernel. With `kernel="rbf"`, choose '
                "from auto, smo, chunking, reduced and greedy."
            )
        for name in ("C", "tol", "cache_size"):
            check_number(name, getattr(self, name), _TINY, most=_HUGE)
        if isinstance(self.gamma, str) and self.gamma not in ("scale", "auto"):
            raise BadInput(f"`gamma` must be scale, auto or a number; got {self.gamma!r}.")
        if not isinstance(self.gamma, str):
            check_number("gamma", self.gamma, _TINY, most=_HUGE)
        if self.max_iter is not None:
            check_number("max_iter", self.max_iter, 1, whole=True)
        check_number("basis_size", self.basis_size, 1, whole=True, most=MAX_WIDTH)
        check_flag("standardize", self.standardize)


def _aligned(examples: Examples, names: tuple[str, ...], named: bool) -> Examples:
    """A block's features in the model's order: by name if the model has names of the user's."""
    return examples.select(names) if named else examples


def _checked(classes: Array) -> Array:
    if len(classes) > MAX_CLASSES:
        raise BadInput(
            f"The target has {len(classes):,} different values, and the limit is {MAX_CLASSES:,} "
            "classes. Check that it is not an id or a measurement."
        )
    return classes


def _one_class(classes: Array) -> str:
    return (
        f"The rows have only one class, {classes.tolist()[0]!r}, and an SVM needs two to separate. "
        "Add rows of another class."
    )
