"""Sequential patterns under new, returning and withdrawn customers."""

import random
from datetime import timedelta

import pytest

import tidemine as tm
from tests.contract.members.evolving import purchases
from tests.oracle import sequences as oracle
from tests.oracle.itemsets import min_count


def table(result):
    return {tuple(map(tuple, row["sequence"])): row["count"] for row in result}


@pytest.mark.parametrize("seed", range(10))
def test_any_run_of_changes_equals_fresh_mining(seed, tmp_path):
    rng = random.Random(seed)
    timing = oracle.random_timing(seed) if seed % 2 else {}
    kept, held, spared = tm.SequenceModel(0.3, lower_support=0.05, **timing), [], 0
    for turn in range(12):
        people = rng.sample(range(40), rng.choice([1, 2]) if turn else 30)
        rows = [(who, rng.randrange(8), rng.choice("abc")) for who in people for _ in range(3)]
        action = rng.choice(["add", "add", "remove", "replace"]) if len(held) > 1 else "add"
        old = [] if action == "add" else [held.pop(rng.randrange(turn < 10, len(held)))]
        new = [] if action == "remove" else [rows]
        kept.change(map(purchases, new), map(purchases, old))
        held += new
        if turn == 5:
            kept.save(tmp_path / "model")
            kept = tm.load(tmp_path / "model")
        everything = [row for rows in held for row in rows]
        least = min_count(0.3, len(oracle.histories(everything)))
        found = kept.result()
        assert list(table(found).items()) == oracle.ordered(
            oracle.frequent(everything, least, **timing)
        )
        spared += turn and not found.provenance.work["scans"]
    assert spared >= 4


def test_a_pattern_spans_blocks_and_only_touched_histories_are_read():
    kept = tm.SequenceModel(0.5, lower_support=0.3)
    kept.update(purchases([(who, 1, "tea") for who in range(50)]))
    others = [(who, 1, "tea") for who in range(50, 100)]
    kept.update(purchases(others + [(who, 2, "jam") for who in range(50, 99)]))
    assert (("tea",), ("jam",)) not in table(kept.result())
    kept.update(purchases([(3, 5, "jam"), (4, 5, "jam"), (500, 5, "jam")]))
    found = kept.result()
    assert table(found)[("tea",), ("jam",)] == 51
    assert found.provenance.baskets == 101
    assert found.provenance.work == {"scans": 0, "blocks_read": 1, "histories_read": 3}


def test_the_shop_month_by_month(shop_sales, tmp_path):
    sales = tm.transactions(
        shop_sales, basket="order_id", item="category", customer="customer", time="bought_at"
    )
    options = {"max_gap": timedelta(days=7), "max_length": 3}
    kept = tm.SequenceModel(0.2, **options)
    for month in (1, 3, 2):
        kept.update(sales.where(f"month(bought_at) = {month}"))
        kept.save(tmp_path / "model")
        kept = tm.load(tmp_path / "model")
    afresh = tm.sequences(sales.where("month(bought_at) <= 3"), 0.2, **options)
    assert len(afresh)
    assert kept.result().to_arrow().equals(afresh.to_arrow())
    assert len(kept.result().rules(0.5)) == len(afresh.rules(0.5))


def test_a_lower_threshold_is_refused():
    kept = tm.SequenceModel(0.5, lower_support=0.1)
    kept.update(purchases([(who, 1, "tea") for who in range(10)]))
    with pytest.raises(tm.TidemineError, match=r"cannot answer for count 2.*tm\.sequences"):
        kept.result(0.2)
