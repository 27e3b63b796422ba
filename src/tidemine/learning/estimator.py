"""The bases of every learner: a scikit-learn estimator that is also a tidemine model."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from tidemine.data.model import Model, State
from tidemine.learning import classes
from tidemine.learning.errors import BadInput, NotFitted
from tidemine.learning.examples import Batch, Examples
from tidemine.runtime.arrays import Array


class Learner(BaseEstimator, Model):  # type: ignore[misc]
    """Remembers the features that it was fitted on, and finds them again in later input.

    A subclass calls `_remember` once a fit has succeeded, reads later input through `_known`, and
    extends `_state` and `_restore`.
    """

    n_features_in_: int
    feature_names_in_: Array
    _names: tuple[str, ...]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def result(self) -> Self:
        """The fitted learner as it is now, which later blocks do not change."""
        self._check_fitted()
        return self.copy()

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFitted(f"This {type(self).__name__} is not fitted yet: it has seen no rows.")

    def _remember(self, names: tuple[str, ...], named: bool) -> None:
        self._names, self.n_features_in_ = names, len(names)
        if named:
            self.feature_names_in_ = np.array(names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _known(self, X: Any, y: Any = None, sample_weight: Any = None) -> Examples:
        """Later input, with the fitted features in the fitted order.

        Where both have names, columns are found by name and any others are ignored.
        """
        self._check_fitted()
        examples = Examples.of(X, y, sample_weight, empty=True)
        if examples.named and hasattr(self, "feature_names_in_"):
            return examples if examples.names == self._names else examples.select(self._names)
        if len(examples.names) != self.n_features_in_:
            raise BadInput(
                f"X has {len(examples.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if isinstance(examples.data, np.ndarray) and examples.names != self._names:
            return replace(examples, names=self._names)
        return examples

    def _state(self) -> State:
        if not self.__sklearn_is_fitted__():
            return {}
        return {"names": list(self._names), "named": hasattr(self, "feature_names_in_")}

    def _restore(self, state: State, version: int) -> None:
        if "names" in state:
            self._remember(tuple(state["names"]), state["named"])


class Classifier(ClassifierMixin, Learner):  # type: ignore[misc]
    """A learner of classes. A subclass sets ``classes_`` and writes `_classify`."""

    classes_: Array

    @abstractmethod
    def _classify(self, batch: Batch) -> Array:
        """The position in ``classes_`` of each row's predicted class."""

    def predict(self, X: Any) -> Array:
        """The class of each row of X."""
        codes = [self._classify(batch) for batch in self._known(X).batches()]
        return self.classes_[np.concatenate(codes) if codes else slice(0)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that are predicted rightly. `y` may name a column of X."""
        right = total = 0.0
        for batch in self._known(X, self._required(y), sample_weight).batches():
            hits = self._classify(batch) == classes.codes_in(batch.target, self.classes_)
            right += hits.sum() if batch.weights is None else batch.weights @ hits
            total += len(hits) if batch.weights is None else batch.weights.sum()
        if not total:
            raise BadInput("There are no rows to score.")
        return float(right / total)

    def _labelled(self, X: Any, y: Any, sample_weight: Any = None) -> Examples:
        """The input of a fit."""
        return Examples.of(X, self._required(y), sample_weight)

    def _required(self, y: Any) -> Any:
        if y is None:
            raise BadInput(
                f"{type(self).__name__} requires y to be passed, but the target y is None. Give "
                "the labels, or the name of their column."
            )
        return y

    def _state(self) -> State:
        state = super()._state()
        return state and state | {"classes": classes.stored(self.classes_)}

    def _restore(self, state: State, version: int) -> None:
        super()._restore(state, version)
        if "classes" in state:
            self.classes_ = classes.restored(state["classes"])
