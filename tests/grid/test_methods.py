"""Every method in every table of methods, on every source."""

import functools

import pytest

import tidemine as tm
from tests.grid.places import PLACES, TAXONOMY, grid
from tests.grid.refusals import outcome
from tidemine.distributed import Partitions
from tidemine.patterns.methods import METHODS
from tidemine.sql.database import Database
from tidemine.warehouse import Slice

OWN = {"warehouse": Slice.methods, "database": Database.methods, "partitions": Partitions.methods}
EVERY = sorted(set(METHODS).union(*OWN.values()) - {"auto"})
FOREIGN, OWN_WITH_TAXONOMY = "another's method", "its own method with a taxonomy"
WORDS = {*EVERY, FOREIGN, OWN_WITH_TAXONOMY}


def own(place):
    return {name for trait, names in OWN.items() if trait in place.traits for name in names}


@functools.cache
def ask(source, condition, method):
    """Itemsets of the whole, and rules over a taxonomy in a slice."""
    if condition is None:
        return tm.itemsets(source, min_count=25, method=method).to_arrow()
    return tm.rules(source, min_count=60, taxonomy=TAXONOMY, method=method).to_arrow()


@pytest.mark.parametrize(
    ("place", "method", "condition"),
    [each for each in grid(EVERY) if each.values[1] in {*METHODS, *own(each.values[0])}],
)
def test_it_changes_no_answer(opener, place, method, condition):
    words = {method, OWN_WITH_TAXONOMY} if condition and method in own(place) else {method}
    wanted = ask(opener(PLACES[0], condition), condition, "auto")
    assert len(wanted) > 10
    with outcome(words, place):
        assert ask(opener(place, condition), condition, method) == wanted


def test_that_of_another_kind_of_source_is_refused(opener, place):
    for method in {names[-1] for names in OWN.values()} - own(place):
        with outcome({FOREIGN}, place):
            tm.itemsets(opener(place), min_count=25, method=method)
