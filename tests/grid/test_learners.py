"""Every learner that takes a table, fitted from every source."""

import pytest

import tidemine as tm
from tests.grid.places import PLACES, SALES, grid, narrowed
from tests.grid.refusals import outcome
from tidemine.learning.examples import Examples

LEARNERS = {
    "tree": lambda: tm.TreeClassifier(max_depth=3),
    "svm": lambda: tm.SVMClassifier(method="proximal"),
}


@pytest.mark.parametrize(("place", "learner", "condition"), grid(LEARNERS, PLACES[1:]))
def test_it_learns_what_it_would_from_the_table(opener, place, learner, condition):
    def predictions(rows):
        examples = Examples.of(rows).select(["price", "quantity", "store"])
        return LEARNERS[learner]().fit(examples, "store").predict(SALES).tolist()

    wanted = predictions(narrowed(tm.records(SALES), condition))
    assert len(set(wanted)) > 1
    with outcome({"fit"}, place):
        assert predictions(opener(place, condition)) == wanted
