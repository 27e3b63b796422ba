"""The generators are repeatable, and hold what they say they hold."""

import collections
import datetime
import itertools

import numpy as np
import pytest

import tidemine as tm
from tidemine.data import synthetic

Order = collections.namedtuple("Order", "customer time products")


def common_pairs(transactions):
    baskets = transactions.baskets.to_lists()
    pairs = (pair for basket in baskets for pair in itertools.combinations(sorted(basket), 2))
    return {pair for pair, _ in collections.Counter(pairs).most_common(100)}


def test_quest_has_the_shape_of_t10i4():
    baskets = synthetic.quest(100_000).baskets
    assert len(baskets) == 100_000
    assert baskets.lengths.min() >= 1
    assert baskets.lengths.mean() == pytest.approx(10, abs=0.3)
    assert baskets.lengths.std() == pytest.approx(3.7, abs=0.3)
    assert 300 < (baskets.item_counts >= 1000).sum() < 450
    assert set(baskets.labels.to_pylist()) <= set(range(1000))


def test_quest_does_not_depend_on_threads(monkeypatch):
    first = synthetic.quest(70_000, seed=3).baskets
    monkeypatch.setenv("TIDEMINE_THREADS", "1")
    second = synthetic.quest(70_000, seed=3).baskets
    assert np.array_equal(first.codes, second.codes)
    assert first.labels == second.labels


def test_pattern_seed_fixes_the_distribution():
    base, more, drifted = (
        synthetic.quest(5000, patterns=100, seed=seed, pattern_seed=pattern_seed)
        for seed, pattern_seed in [(0, 0), (1, 0), (0, 1)]
    )
    assert base.baskets.to_lists() != more.baskets.to_lists()
    assert len(common_pairs(base) & common_pairs(more)) > 60
    assert len(common_pairs(base) & common_pairs(drifted)) < 10


@pytest.mark.parametrize("baskets", [0, 1, 50])
def test_quest_at_its_smallest(baskets):
    made = synthetic.quest(baskets, items=2, length=2, pattern_length=2, patterns=1, corruption=1)
    assert len(made) == baskets


@pytest.mark.parametrize(
    ("make", "option"),
    [
        (lambda: synthetic.quest(-1), "baskets"),
        (lambda: synthetic.quest(5, items=5), "length"),
        (lambda: synthetic.quest(5, corruption=2), "corruption"),
        (lambda: synthetic.shop(0), "orders"),
        (lambda: synthetic.shop(start="01/02/2025"), "start"),
    ],
)
def test_bad_options_are_named(make, option):
    with pytest.raises(tm.TidemineError, match=f"`{option}`"):
        make()


@pytest.fixture(scope="module")
def orders(shop_sales):
    found = {}
    names = ["order_id", "customer", "bought_at", "product"]
    for order, customer, time, product in zip(
        *shop_sales.select(names).to_pydict().values(), strict=True
    ):
        found.setdefault(order, Order(customer, time, set())).products.add(product)
    return list(found.values())


def confidence(orders, antecedent, consequent):
    return np.mean([consequent in o.products for o in orders if o.products >= set(antecedent)])


def test_shop_is_seeded_and_labelled(shop_sales, orders):
    assert len(orders) == 30_000
    assert [order.time for order in orders] == sorted(order.time for order in orders)
    assert b"synthetic" in shop_sales.schema.metadata
    assert set(shop_sales["product"].to_pylist()) == set(
        synthetic.products()["product"].to_pylist()
    )
    assert synthetic.shop(100).equals(synthetic.shop(100))
    assert not synthetic.shop(100).equals(synthetic.shop(100, seed=1))


def test_shop_can_make_any_period():
    week = synthetic.shop(500, start="2026-01-05", days=7, customers=2)
    days = {time.date() for time in week["bought_at"].to_pylist()}
    assert days == {datetime.date(2026, 1, day) for day in range(5, 12)}
    assert set(week["customer"].to_pylist()) == {1, 2}


@pytest.mark.parametrize("rule", synthetic.PLANTED_RULES, ids=lambda rule: rule.consequent)
def test_planted_rules(orders, rule):
    assert confidence(orders, *rule[:2]) == pytest.approx(rule.chance, abs=0.06)
    assert confidence(orders, (), rule.consequent) < rule.chance / 5


def test_planted_change(orders):
    rule = synthetic.PLANTED_CHANGE
    before = [order for order in orders if order.time.date() < synthetic.CHANGE_DATE]
    assert confidence(before, *rule[:2]) < 0.05
    assert confidence(orders[len(before) :], *rule[:2]) == pytest.approx(rule.chance, abs=0.06)


@pytest.mark.parametrize("rule", synthetic.PLANTED_SEQUENCES, ids=lambda rule: rule.consequent)
def test_planted_sequences_run_one_way(orders, rule):
    visits = sorted(orders, key=lambda order: order.customer)
    steps = [
        (a.products, b.products)
        for a, b in itertools.pairwise(visits)
        if a.customer == b.customer and (b.time - a.time).days < synthetic.SEQUENCE_DAYS
    ]
    (first,) = rule.antecedent
    assert np.mean([rule.consequent in b for a, b in steps if first in a]) > rule.chance - 0.1
    assert np.mean([first in b for a, b in steps if rule.consequent in a]) < 0.1


def test_habits_belong_to_one_customer(orders):
    for customer, products in synthetic.HABITS.items():
        buyers = collections.Counter(o.customer for o in orders if o.products >= set(products))
        assert buyers[customer] > max(60, 0.95 * buyers.total())


def test_best_sellers_and_seasons(orders):
    sales = collections.Counter(product for order in orders for product in order.products)
    assert {product for product, _ in sales.most_common(4)} == set(synthetic.BEST_SELLERS)
    for product, peak in synthetic.SEASONS.items():
        months = collections.Counter(o.time.month for o in orders if product in o.products)
        assert months[peak] > 5 * months[(peak + 5) % 12 + 1]
