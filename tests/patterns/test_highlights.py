import random

import numpy as np
import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tests.oracle import measures as naive
from tidemine.data.sets import Sets


@pytest.fixture(scope="module")
def orders():
    sales = tm.synthetic.shop()
    return tm.transactions(sales, basket="order_id", item="product", customer="customer")


def itemsets_of(rules):
    return [frozenset(rule["antecedent"] + rule["consequent"]) for rule in rules]


def test_the_planted_rules_lead_and_no_habit_or_best_seller_shows(orders):
    found = tm.rules(orders, 0.001, 0.3)
    habits = {item for items in tm.synthetic.HABITS.values() for item in items}
    assert itemsets_of(found.where("len(consequent) = 1").sort("lift"))[0] <= habits
    shown = itemsets_of(found.highlights())
    for rule in tm.synthetic.PLANTED_RULES:
        assert {*rule.antecedent, rule.consequent} in shown[:8]
    assert not set().union(*shown[:8]) & {*habits, *tm.synthetic.BEST_SELLERS}


def test_highlights_say_what_they_stand_for(orders):
    found = tm.rules(orders, 0.01)
    shown = found.highlights(3)
    covered = sum(shown["stands_for"].to_pylist())
    assert len(shown) == 3 < covered < len(found)
    assert f"{covered:,} of {len(found):,} rules" in shown.provenance.notes[-1]
    assert "stands_for" not in found.columns


def test_without_the_baskets_lift_is_bounded_and_the_note_says_so(orders):
    found = tm.rules(orders, 0.01, 0.5)
    shown = tm.Rules.from_arrow(found.to_arrow(), found.provenance).highlights()
    assert "lower bound on lift" in shown.provenance.notes[-1]
    assert {"gin", "tonic water"} in itemsets_of(shown)


@pytest.mark.parametrize("options", [{}, {"consequent": "i1"}, {"kind": "closed"}])
def test_no_highlight_is_redundant(options):
    for seed in range(10):
        baskets = oracle.random_baskets(seed, 80, 6, density=0.6)
        for rule in tm.rules(baskets, min_count=2, **options).highlights():
            sides = tuple(rule["antecedent"]), tuple(rule["consequent"])
            assert naive.improvement(baskets, *sides) > 0


def test_flavours_of_one_product_take_one_line():
    rng = random.Random(0)
    baskets = [rng.sample("abcdef", 3) for _ in range(400)] + [["nib", "ink"]] * 100
    baskets += [[f"x{rng.randrange(500)}" for _ in range(size)] for size in (2, 3) * 2000]
    shown = itemsets_of(tm.rules(baskets, min_count=20).highlights())
    assert len(shown) == 2
    assert {"nib", "ink"} in shown


def test_nothing_to_highlight():
    assert len(tm.rules([["a"], ["b"]], min_count=1).highlights()) == 0
    shown = tm.rules([["a", "b"]], min_count=1).highlights()
    assert (len(shown), "more general" in shown.provenance.notes[-1]) == (0, True)


def test_items_dealt_at_random_have_an_adjusted_lift_near_one(orders):
    real = orders.baskets
    dealt = np.random.default_rng(0).permutation(real.codes)
    shuffled = tm.Transactions.from_baskets(Sets.from_codes(real.offsets, dealt, real.labels))
    found = tm.rules(shuffled, 0.005, measures=["adjusted_lift"])
    assert np.median(found["lift"]) > 1.5
    assert np.median(found["adjusted_lift"]) == pytest.approx(1, abs=0.05)
