"""Conditions on rules mean the same when mining and when splitting itemsets."""

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.data.sets import Sets
from tidemine.patterns import lattice
from tidemine.patterns.engine.clashes import clash_matrix

BASKETS = [["jam", "tea"], ["jam", "tea"], ["oat", "tea"], ["jam"], ["oat"], ["oat", "rye"]]


@pytest.fixture(scope="module")
def sales(shop_sales):
    return tm.transactions(shop_sales, basket="order_id", item="product", customer="customer")


def test_min_lift_is_inclusive_and_exact():
    assert tm.rules(BASKETS, min_count=1, min_lift=2)["lift"].to_pylist() == [2, 2]
    assert len(tm.rules(BASKETS, min_count=1, min_lift="2.00000000000000001")) == 0
    assert len(tm.itemsets(BASKETS, min_count=1).rules(min_lift=1.3)) == 4
    assert tm.rules(BASKETS, top=1, min_lift=2)[0]["antecedent"] == ["oat"]


def test_min_customers_leaves_the_corrected_p_value_as_it_is(sales):
    every = tm.rules(sales, 0.01, measures=["adjusted_p", "customers"])
    some = tm.rules(sales, 0.01, measures=["adjusted_p", "customers"], min_customers=300)
    assert 0 < len(some) < len(every)
    assert list(some) == list(every.where("customers >= 300"))


@pytest.mark.parametrize("options", [{"top": 5}, {"min_support": 0.01, "min_customers": 300}])
def test_no_p_value_is_corrected_for_only_some_of_the_tests(sales, options):
    with pytest.raises(tm.TidemineError, match="Name it in `measures`"):
        tm.rules(sales, **options).with_measures("adjusted_p")


@pytest.mark.parametrize("options", [{"consequent": "fruit"}, {"across": "category"}])
def test_itemsets_split_in_the_terms_of_their_taxonomy(sales, options):
    shelves = tm.Taxonomy(tm.synthetic.products(), item="product", levels=["category"])
    asked = {"max_length": 2, "taxonomy": shelves}
    found = tm.itemsets(sales, 0.02, **asked).rules(**options)
    assert len(found)
    assert list(found) == list(tm.rules(sales, 0.02, **asked, **options))


def test_itemsets_that_give_no_rules_say_why(tmp_path):
    sets = tm.itemsets(BASKETS, min_count=2)
    assert "None of the 2 rules" in sets.rules(0.9).provenance.notes[0]
    assert "two or more items" in sets.head(1).rules().provenance.notes[0]
    sets.write(tmp_path / "sets.csv")
    notes = tm.read(tmp_path / "sets.csv").rules(consequent="teas").provenance.notes
    assert "Did you mean 'tea'?" in notes[0]


def test_a_view_with_repeated_rows_splits_only_its_own():
    sets = tm.itemsets(BASKETS, min_count=2)
    assert len(sets.take([0] * len(sets)).rules()) == 0


def test_questions_that_cannot_be_answered_are_refused():
    with pytest.raises(tm.TidemineError, match="`exclude` bars all that `consequent` allows"):
        tm.rules(BASKETS, consequent="tea", exclude="tea")
    with pytest.raises(tm.TidemineError, match="Call their `rules` method"):
        tm.rules(tm.itemsets(BASKETS))
    with pytest.raises(tm.TidemineError, match="no measure '5'"):
        tm.rules(BASKETS, measures=5)
    with pytest.raises(tm.TidemineError, match="`measures` takes"):
        tm.rules(BASKETS, measures=True)
    assert tm.rules(BASKETS, measures=np.array(["zhang", "cosine"])).columns[-1] == "cosine"


def test_rules_from_a_very_long_set_are_refused_before_they_are_spelt_out():
    sets = tm.itemsets([list(range(20_000))], min_count=1, kind="closed")
    with pytest.raises(tm.TooManyResults):
        sets.rules(max_consequent=1)


def test_sides_found_in_stretches_are_the_same(sales, monkeypatch):
    asked = {"min_support": 0.01, "kind": "maximal", "max_consequent": 2}
    whole = list(tm.rules(sales, **asked))
    monkeypatch.setattr(lattice, "_CHUNK", 50)
    assert list(tm.rules(sales, **asked)) == whole
    assert list(tm.rules(sales, method="apriori", **asked)) == whole


def test_a_misspelt_exclusion_from_suggestions_is_pointed_out():
    found = tm.rules(BASKETS, min_count=1).recommend(["jam", None, np.nan], exclude="teas")
    assert found.provenance.notes == (
        "No rule mentions 1 item of `exclude`: 'teas'. Did you mean 'tea'?",
    )


def test_clashes_take_a_row_for_each_category_and_none_for_a_product():
    products, categories = 50_000, 20
    labels = pa.array(np.arange(categories + products))
    links = np.column_stack([np.arange(products) % categories, categories + np.arange(products)])
    apart = Sets.from_matrix(links, labels)
    assert clash_matrix(apart, labels).nbytes < 1_000_000
    pairs = Sets.from_matrix(np.array([[3, 23], [4, 23], [23, 43], [3, 4], [19, 50_019]]), labels)
    assert lattice.free_of_clashes(pairs, apart).tolist() == [False, True, True, True, False]
