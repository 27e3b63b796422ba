import random
from itertools import combinations

import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tidemine.runtime import threads

KINDS = {"all": oracle.frequent, "closed": oracle.closed, "maximal": oracle.maximal}


def rows(sets):
    return [(tuple(row["items"]), row["count"]) for row in sets]


@pytest.mark.parametrize("method", ["auto", "apriori"])
@pytest.mark.parametrize("kind", KINDS)
def test_conditions_select_from_the_full_answer_in_order(kind, method):
    for seed in range(50 if method == "auto" else 12):
        rng, baskets = random.Random(seed), oracle.random_baskets(seed, 30, 7)
        items = sorted({item for basket in baskets for item in basket})
        named = rng.sample(items, min(len(items), rng.randint(0, 3)))
        cut = rng.randint(0, len(named))
        include, exclude = named[:cut], named[cut:]
        shortest, longest = rng.choice([(1, 9), (1, 9), (1, 1), (2, 2), (1, 3), (3, 9)])
        expected = {
            s: n
            for s, n in KINDS[kind](baskets, 3).items()
            if set(include) <= set(s)
            and not set(exclude) & set(s)
            and shortest <= len(s) <= longest
        }
        options = {"min_length": shortest, "max_length": longest, "kind": kind, "method": method}
        found = tm.itemsets(baskets, min_count=3, include=include, exclude=exclude, **options)
        assert rows(found) == oracle.ordered(expected), seed
        assert all(row["support"] == row["count"] / len(baskets) for row in found)


def test_support_is_converted_through_its_decimal_text():
    baskets = [["nib"]] * 7 + [["pad"]] * 93
    for support in (0.07, "7%", "0.07"):
        assert rows(tm.itemsets(baskets, support)) == [(("pad",), 93), (("nib",), 7)]
    assert len(tm.itemsets(baskets, 0.0701)) == 1


def test_a_support_of_one_is_every_basket_however_it_is_typed():
    baskets = [["bag", "nib"], ["bag"]]
    assert rows(tm.itemsets(baskets, 1)) == rows(tm.itemsets(baskets, 1.0)) == [(("bag",), 2)]


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_top_is_the_start_of_the_full_answer(kind):
    for seed in range(25):
        baskets, top = oracle.random_baskets(seed, 20, 7), 1 + seed * seed
        expected = oracle.ordered(KINDS[kind](baskets, 1))
        assert rows(tm.itemsets(baskets, top=top, kind=kind)) == expected[:top]
        floored = [row for row in expected if row[1] >= 6][:top]
        assert rows(tm.itemsets(baskets, top=top, min_count=6, kind=kind)) == floored


def test_top_cuts_through_a_tie_too_large_to_list():
    baskets = [list(range(45))] * 2 + [[42, 43, 44]]
    above = oracle.ordered(oracle.frequent([[42, 43, 44]] * 3, 3))
    tied = [((item,), 2) for item in range(42)] + [(pair, 2) for pair in combinations(range(45), 2)]
    assert rows(tm.itemsets(baskets, top=60)) == (above + tied)[:60]


def test_rows_depend_on_neither_input_order_nor_threads(monkeypatch):
    monkeypatch.setattr(threads, "GRAIN", 16)
    baskets = oracle.random_baskets(7, 100, 12, density=0.6)
    expected = oracle.ordered(oracle.frequent(baskets, 2))
    for count in (1, 2, 5):
        monkeypatch.setenv("TIDEMINE_THREADS", str(count))
        shuffled = [basket[::-1] for basket in random.Random(count).sample(baskets, len(baskets))]
        assert rows(tm.itemsets(shuffled, min_count=2)) == expected


def test_without_a_threshold_one_is_chosen_and_named():
    baskets = tm.synthetic.quest(3000, seed=1)
    found = tm.itemsets(baskets)
    assert 20 < len(found) <= 1000
    support = found.provenance.notes[0].split(" is ")[1].split()[0]
    assert rows(found) == rows(tm.itemsets(baskets, support))


def test_an_explosion_is_refused_with_a_threshold_that_fits():
    baskets = [list(range(45))] * 2 + [[0, 1]] * 5
    with pytest.raises(tm.TooManyResults, match=r"`min_count=3` gives 3.*max_length.*closed"):
        tm.itemsets(baskets, min_count=2)


def test_an_empty_answer_keeps_its_types_and_says_why():
    found = tm.itemsets([["a"], ["b"], ["c"], ["d"]], 0.5)
    assert found.to_arrow().schema == tm.itemsets([["a"]], 0.5).to_arrow().schema
    assert (len(found), len(found.rules())) == (0, 0)
    assert "the best item is in 1 of 4 baskets" in found.provenance.notes[0]


def test_labels_keep_their_type_and_are_named_by_their_text():
    baskets = [[10, 9, 4_000_000_000]] * 2
    assert rows(tm.itemsets(baskets, top=1, include=["9", 10])) == [((9, 10), 2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 0}, "min_count"),
        ({"min_support": 2}, "min_count"),
        ({"min_support": "1e999999999"}, "must be a number"),
        ({"min_support": float("nan")}, "must be a number"),
        ({"min_count": 0.5}, "min_support"),
        ({"min_count": True}, "whole number"),
        ({"min_count": 1, "min_support": 0.5}, "not both"),
        ({"top": 0}, "whole number"),
        ({"kind": "open"}, "all, closed, maximal"),
        ({"method": "magic"}, "auto, apriori"),
        ({"min_length": 3, "max_length": 2}, "3 or more"),
        ({"top": 5, "kind": "maximal"}, "needs `min_support`"),
        ({"exclude": ["Tea"]}, "Did you mean 'tea'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.itemsets([["tea", "jam"]], **options)


def test_an_item_outside_the_slice_is_no_mistake():
    sales = tm.transactions([["tea", "jam"], ["oat"]]).where("basket = 1")
    assert len(tm.itemsets(sales, min_count=1, exclude=["oat"])) == 3
    assert len(tm.itemsets(sales, min_count=1, include=["oat"])) == 0
