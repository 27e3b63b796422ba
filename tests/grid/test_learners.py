"""Learners of each kind, fitted from every source."""

import pytest
from sklearn.base import is_classifier

import tidemine as tm
from tests.grid.places import PLACES, SALES, grid, narrowed
from tests.grid.refusals import outcome
from tidemine.learning.examples import Examples

LEARNERS = {
    "tree": lambda: tm.TreeClassifier(max_depth=3),
    "svm": lambda: tm.SVMClassifier(method="proximal"),
    "kmeans": lambda: tm.KMeans(2, random_state=0),
}


@pytest.mark.parametrize(("place", "learner", "condition"), grid(LEARNERS, PLACES[1:]))
def test_it_learns_what_it_would_from_the_table(opener, place, learner, condition):
    def predictions(rows):
        model, examples = LEARNERS[learner](), Examples.of(rows)
        if is_classifier(model):
            model.fit(examples.select(["price", "quantity", "store"]), "store")
            return model.predict(SALES).tolist()
        # Clusters may depend on the order of the rows, unless they lie as far apart as these.
        labels = model.fit(examples.select(["quantity"])).predict(SALES).tolist()
        return [labels.index(label) for label in labels]

    wanted = predictions(narrowed(tm.records(SALES), condition))
    assert len(set(wanted)) > 1
    with outcome({"fit"}, place):
        assert predictions(opener(place, condition)) == wanted
