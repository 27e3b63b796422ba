"""Any slice, by any method, gives the answer of mining its rows afresh."""

import random
import sqlite3
import time
from collections import Counter

import pyarrow as pa
import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tests.warehouse.sales import (
    ROLES,
    baskets_of,
    condition,
    contents,
    expected,
    listed,
    passing,
    sales,
)
from tidemine.data.sets import Sets
from tidemine.warehouse import catalog

CUTS = [{"every": "week"}, {"every": "week", "split_by": "region"}, {"split_by": ["region"]}, {}]


@pytest.mark.parametrize("seed", range(len(CUTS)))
def test_every_method_is_exact_as_rows_come_and_go(make, eager, seed):
    rng, held, plans = random.Random(seed), {}, Counter()
    shop = make(**CUTS[seed], stored_support=0.03)
    steps = ["append"] * 3 + ["replace", "append", "drop", "delete", "append"]
    for number, step in enumerate(steps):
        name = f"n{number}" if step == "append" else rng.choice(sorted(held))
        if step == "drop":
            shop.drop(name)
            del held[name]
        elif step == "delete":
            gone = rng.choice(["who < 5", "item = 'i1'", "moment < '2025-01-15'"])
            shop.delete(gone)
            held = {n: passing(rows, f"({gone}) IS NOT TRUE") for n, rows in held.items()}
        else:
            held[name] = sales(number, rng.choice([40, 500, 700]), taste=rng.randrange(3))
            shop.append(held[name], name) if step == "append" else shop.replace(name, held[name])
        for chosen in (None, *(condition(rng) for _ in range(5))):
            rows = passing(pa.concat_tables(held.values()), chosen)
            part, baskets = shop if chosen is None else shop.where(chosen), baskets_of(rows)
            assert len(part) == len(baskets), chosen
            assert contents(part.to_arrow()) == contents(rows), chosen
            support, longest = rng.choice([0.005, 0.03, 0.06, 0.1, 0.2]), rng.choice([None, 2])
            right = expected(rows, oracle.min_count(support, len(baskets)), longest)
            for method in part.methods:
                found = tm.itemsets(part, support, max_length=longest, method=method)
                assert listed(found) == right, (chosen, method)
                plans.update(
                    word
                    for word in ("Summed", "filled", "cut")
                    if word in found.provenance.plan and method == "auto"
                )
            asked = [["i0"], ["i1", "i2"], ["i4", "i5", "i7"], ["i0", "unheard of"], ["s1", "i3"]]
            counts = part.count(Sets.from_lists(asked)).tolist()
            assert counts == [oracle.count(baskets, items) for items in asked]
    assert plans["Summed"] >= 5
    assert plans["filled"]


@pytest.fixture(scope="module")
def both(tmp_path_factory, shop_sales):
    """The synthetic shop's spring, in a warehouse and in memory."""
    roles = {"basket": "order_id", "item": "product", "customer": "customer", "time": "bought_at"}
    rows = shop_sales.slice(0, 60_000)
    shop = tm.Warehouse.create(tmp_path_factory.mktemp("both") / "shop.tm", **roles, every="month")
    shop.append(rows)
    return shop, tm.transactions(rows, **roles)


@pytest.mark.parametrize(
    "ask",
    [
        lambda s: tm.itemsets(s, top=30, min_length=2),
        lambda s: tm.itemsets(s, 0.01, kind="closed", exclude=["milk"]),
        lambda s: tm.itemsets(s, 0.02, method="apriori"),
        lambda s: tm.itemsets(
            s, 0.02, kind="maximal", method="nom" if hasattr(s, "blocks") else "auto"
        ),
        lambda s: tm.itemsets(s, 0.01, kind="closed").rules(0.5),
        lambda s: tm.rules(s, 0.01, 0.3, consequent=["pasta"], measures="adjusted_lift"),
        lambda s: tm.rules(s, 0.01, 0.3, min_customers=20, min_improvement=0.05),
        lambda s: tm.sequences(s, top=20),
        lambda s: tm.compare(s.where("store < 4"), s.where("store > 3"), 0.05, fdr=1, resamples=9),
    ],
)
def test_every_verb_works_on_a_slice(both, ask):
    stored, loaded = (ask(each.where("bought_at < '2025-03-20'")).to_arrow() for each in both)
    assert len(stored)
    assert stored.equals(loaded)


def test_whole_blocks_are_answered_without_reading_a_basket(make, eager):
    shop = make(every="week")
    shop.append(sales(0, 1500))
    made = tm.itemsets(shop.where("moment >= '2025-01-13'"), 0.1).provenance
    assert (made.work["blocks_stored"], made.work["baskets_read"]) == (3, 0)
    assert made.plan.startswith("Summed the stored counts")
    cut = tm.itemsets(shop.where("moment >= '2025-01-15'"), 0.1).provenance
    assert (cut.work["blocks_stored"], cut.work["blocks_read"]) == (2, 1)
    assert "below what is stored" in tm.itemsets(shop, min_count=2).provenance.plan
    assert "no whole block" in tm.itemsets(shop.where("store = 1"), 0.1).provenance.plan


def test_the_planner_mines_small_slices_and_looks_up_large_ones(make):
    shop = make(roles={"item": "items"})
    shop.append(tm.synthetic.quest(300, seed=1, pattern_seed=0), "small")
    shop.append(tm.synthetic.quest(40_000, seed=2, pattern_seed=0), "large")
    assert "costs less" in tm.itemsets(shop.where("_block = 'small'"), 0.05).provenance.plan
    assert "Summed" in tm.itemsets(shop.where("_block = 'large'"), 0.01).provenance.plan


def test_sets_retire_when_patterns_drift(make, eager):
    shop = make(roles={"item": "items"}, stored_support=0.05)
    for day in range(30):
        names = [f"{day // 2} {letter}" for letter in "abcdef"]
        shop.append([names[: 1 + n % 6] for n in range(60)][day % 2 :] + [["x"]] * 400)
    sizes = [part.counted for part in shop._version.parts]
    assert max(sizes) < 5 * sizes[0]
    direct = tm.itemsets(shop, min_count=30, method="direct")
    assert listed(tm.itemsets(shop, min_count=30)) == listed(direct)


def test_a_dense_block_raises_its_floor_and_does_not_explode(make):
    shop = make(roles={"item": "items"})
    shop.append([list(range(60))] * 5 + [[n % 7, 100] for n in range(200)])
    assert shop.blocks()["stored_support"][0].as_py() > 5 / 205
    for method in shop.methods:
        assert len(tm.itemsets(shop, min_count=20, method=method)) == 15
        with pytest.raises(tm.TooManyResults):
            tm.itemsets(shop, min_count=20, method=method, max_results=5)


def test_a_slice_follows_appends_and_a_pinned_one_does_not(make):
    shop, first = make(every="week"), sales(0)
    shop.append(first, "a")
    live = shop.where("store = 2")
    pinned, size = live.pinned(), len(live)
    tm.Warehouse(shop.path).append(sales(1), "b")
    assert len(live) > size
    tm.Warehouse(shop.path).drop("a")
    assert listed(tm.itemsets(pinned.where("price > 1"), min_count=3)) == expected(
        passing(first, "store = 2 AND price > 1"), 3
    )


def test_rows_stream_in_bounded_batches(make):
    shop, rows = make(every="week", split_by="region"), sales(1)
    shop.append(rows, "a")
    batches = list(shop.where("price > 1").rows(["ID", "price", "_append"], size=100))
    assert max(map(len, batches)) <= 100
    table = pa.Table.from_batches(batches)
    assert set(table["_append"].to_pylist()) == {"a"}
    right = passing(rows, "price > 1").select(["id", "price"])
    assert contents(table.drop_columns("_append")) == contents(right)


@pytest.mark.parametrize("chosen", ["true", "store > 3", "price > 1", "store = 99"])
def test_summaries(make, chosen):
    shop = make(every="week")
    shop.append(sales(0))
    part, rows = shop.where(chosen), passing(sales(0), chosen)
    for name in ("store", "region", "item", "price", "moment"):
        present = sorted(set(rows[name].drop_null().to_pylist()))
        assert part.distinct(name).to_pylist() == present
        assert part.range_of(name) == ((present[0], present[-1]) if present else (None, None))
    assert part.time_range() == part.range_of("moment")
    assert shop.distinct("who", limit=10) is None


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ("stor = 1", "Did you mean 'store'"),
        ("store", "not true or false"),
        ("moment > '01/02/2025' AND store = 99", "year-month-day"),
        ("store IN (SELECT 1)", "subquery"),
        ("true) OR (true", "Cannot use the condition"),
    ],
)
def test_a_bad_condition_is_refused_at_once(make, chosen, message):
    shop = make()
    shop.append(sales(0, 50))
    for act in (shop.where, shop.where("who > 3").where, shop.delete):
        with pytest.raises(tm.TidemineError, match=message):
            act(chosen)


def test_an_empty_warehouse_answers(make):
    shop = make()
    assert len(shop) == len(shop.load()) == len(shop.blocks()) == len(shop.to_arrow()) == 0
    for method in shop.methods:
        assert len(tm.rules(shop.where("who = 3"), 0.1, method=method)) == 0
    assert shop.time_range() == (None, None)
    assert ROLES["item"] in shop.columns


def test_a_catalog_at_rest_is_not_read_again_until_it_changes(make, monkeypatch):
    monkeypatch.setattr(catalog, "_TICK", 0.05)
    (writer := make()).append(sales(0))
    reader = tm.Warehouse(writer.path)
    time.sleep(0.06)
    before = len(reader)
    with monkeypatch.context() as patched:
        patched.setattr(sqlite3, "connect", None)
        assert len(reader) == before
    writer.append(sales(2))
    assert len(reader) == len(writer) > before


@pytest.mark.parametrize("gone", ["who = 3", "who = 3 AND qty < 0 OR id % 50 = 1 AND price > 1"])
def test_stored_counts_are_right_after_a_few_rows_are_deleted(make, eager, gone):
    (shop := make(every="week", stored_support=0.04)).append(sales(0, 600, (0, 14)))
    ledgers = {entry.text for entry in shop._version.of_kind("ledger").values()}
    assert shop.delete(gone)
    found = tm.itemsets(shop, min_count=50)
    assert found.provenance.work["blocks_stored"] == 2
    assert listed(found) == expected(shop.to_arrow(), 50)
    after = {entry.text for entry in shop._version.of_kind("ledger").values()}
    assert (after == ledgers) == (gone == "who = 3")  # whole baskets are only subtracted
