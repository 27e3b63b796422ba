"""Thresholds that tidemine chooses, and those that follow from other options."""

import numpy as np
import pytest

import tidemine as tm


def dense(items=24, baskets=200):
    """No item is in every basket, and most sets of them are in half."""
    held = np.random.default_rng(0).random((baskets, items)) < 0.95
    return tm.transactions(held)


@pytest.mark.parametrize(("verb", "readable"), [(tm.itemsets, 1_000), (tm.rules, 20_000)])
def test_dense_baskets_get_a_readable_answer_between_round_supports(verb, readable):
    found = verb(dense())
    count = found.provenance.min_count
    assert 0 < len(found) <= readable
    assert found.provenance.notes == (f"No threshold was given, so `min_count` is {count}.",)
    assert list(found) == list(verb(dense(), min_count=count))


def test_where_every_count_gives_too_much_the_shortest_patterns_are_listed():
    baskets = [list(range(50))] * 3
    assert tm.itemsets(baskets)["items"].to_pylist() == [[item] for item in range(50)]
    assert len(found := tm.rules(baskets)) == 50 * 49
    assert "only the shortest" in found.provenance.notes[0]


@pytest.mark.parametrize("size", [{"top": 10}, {"min_count": 1}])
def test_min_customers_spares_the_search_one_customers_long_basket(size):
    sales = {
        "items": [["jam", "tea"]] * 3 + [[f"part {i}" for i in range(60)]],
        "who": ["ann", "bob", "cy", "ann"],
    }
    found = tm.rules(tm.transactions(sales, item="items", customer="who"), min_customers=2, **size)
    assert found["antecedent"].to_pylist() == [["jam"], ["tea"]]


def test_closed_sets_of_limited_length_need_only_the_next_length():
    baskets = [list(range(40))] * 2 + [[0, 1]]
    shelves = tm.Taxonomy(dict.fromkeys(range(40), "all"))
    asked = {"min_count": 2, "kind": "closed", "max_length": 2}
    assert tm.itemsets(baskets, method="apriori", **asked)["items"].to_pylist() == [[0, 1]]
    found = tm.itemsets(baskets, taxonomy=shelves, **asked)
    assert found["items"].to_pylist() == [["all"], ["0", "1"]]


def test_numpy_lengths_are_plain_numbers():
    found = tm.itemsets([[1, 2, 3]], min_count=1, min_length=np.int8(2), max_length=np.uint8(2))
    assert len(found) == 3
    assert {type(found.provenance.options[name]) for name in ("min_length", "max_length")} == {int}


def test_an_empty_slice_takes_any_gap():
    sales = tm.transactions(
        {"who": [1], "day": ["2024-01-31"], "item": ["tea"]},
        customer="who",
        time="day",
        item="item",
    )
    assert len(tm.sequences(sales.where("who = 2"), max_gap="14d").rules()) == 0
