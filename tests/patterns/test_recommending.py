import random

import pyarrow as pa
import pyarrow.csv
import pytest

import tidemine as tm
from tests.oracle import extensions as oracle
from tests.oracle import itemsets as naive

BASKETS = [["tea", "jam"]] * 3 + [["tea", "oat"], ["egg"], ["egg"]]


@pytest.mark.parametrize("by", ["votes", "confidence", "lift"])
@pytest.mark.parametrize("seed", range(6))
def test_suggestions_equal_the_oracle(seed, by):
    baskets, carts = naive.random_baskets(seed, 50, 7), naive.random_baskets(seed + 99, 15, 8, 0.4)
    known, rules = naive.rules(baskets, 3, 0.3, 1), tm.rules(baskets, None, 0.3, min_count=3)
    batch = list(rules.recommend(carts, 3, by=by))
    for number, cart in enumerate(carts):
        scores, rows = (
            oracle.suggestions(known, len(baskets), cart, by),
            rules.recommend(cart, 3, by=by),
        )
        assert rows["score"].to_pylist() == pytest.approx(sorted(scores.values())[::-1][:3])
        assert rows.items == [row["item"] for row in batch if row["cart"] == number]
        for row in rows:
            k, a, _ = known[tuple(row["antecedent"]), (row["item"],)]
            assert set(row["antecedent"]) <= set(cart)
            assert (row["count"], row["confidence"]) == (k, k / a)
            assert row["score"] == pytest.approx(scores[row["item"]])


def test_views_files_filling_and_excluding(folder):
    rules = tm.rules(BASKETS, min_count=1)
    rules.write("rules.csv")
    assert list(tm.read("rules.csv").recommend("tea")) == list(rules.recommend(["tea"]))
    assert rules.where("count = 1").recommend("tea").items == ["oat"]
    assert rules.recommend("tea", exclude="jam").items == ["oat"]
    filled = rules.recommend("jam", 3, fill=True)
    assert [(row["item"], row["antecedent"]) for row in filled] == [
        ("tea", ["jam"]),
        ("egg", []),
        ("oat", []),
    ]
    assert "Did you mean 'tea'" in repr(rules.recommend(["tee"]))
    assert not tm.rules(BASKETS, min_count=9).recommend("tea", fill=True).items
    with pytest.raises(tm.TidemineError, match="Did you mean 'fill'"):
        rules.recommend("tea", fil=True)


def test_a_cart_meets_the_rules_of_its_categories(folder):
    taxonomy = tm.Taxonomy({"tea": "drink", "cola": "drink"})
    rules = tm.rules(BASKETS, min_count=2, taxonomy=taxonomy)
    assert [(row["item"], row["antecedent"]) for row in rules.recommend("cola")] == [
        ("jam", ["drink"])
    ]
    assert rules.recommend("jam", exclude=["tea", "cola"]).items == ["drink"]
    rules.write("rules.parquet")
    assert tm.read("rules.parquet").recommend("cola", taxonomy=taxonomy).items == ["jam"]
    with pytest.raises(tm.TidemineError, match="same `taxonomy`"):
        tm.read("rules.parquet").recommend("cola")


def timed(baskets, seed=0):
    rows = [{"b": i, "t": i, "item": item} for i, basket in enumerate(baskets) for item in basket]
    random.Random(seed).shuffle(rows)
    return tm.transactions(pa.Table.from_pylist(rows), basket="b", item="item", time="t")


def test_evaluation_learns_only_from_the_past():
    past = [["milk"]] * 60 + [["gin", "tonic"]] * 30
    same = tm.evaluate(timed(past + [["gin", "tonic"]] * 10), 1)
    assert (same[0]["carts"], same.hit_rate, same.baseline) == (10, 1, 0)
    second = tm.evaluate(timed(past + [["gin", "tonic"]] * 10), 2)
    assert (second.baseline, second[1]["mrr"]) == (1, 0.5)
    new = tm.evaluate(timed(past + [["cod", "dip"]] * 10), 50, fill=True)
    assert (new.hit_rate, new.baseline) == (0, 0)


def test_evaluation_ignores_the_order_of_rows():
    baskets = naive.random_baskets(3, 300, 12, 0.3)
    assert list(tm.evaluate(timed(baskets, 1), 2)) == list(tm.evaluate(timed(baskets, 2), 2))
    assert list(tm.evaluate(baskets, 2)) == list(tm.evaluate(baskets[::-1], 2))
    with pytest.raises(tm.TidemineError, match="`holdout` must leave"):
        tm.evaluate(baskets, holdout=1)


def test_command(cli, folder):
    pyarrow.csv.write_csv(timed(BASKETS * 10).to_arrow(), "sales.csv")
    sales = "sales.csv --basket b --item item"
    mined = cli(f"recommend {sales} --cart tea -n 1")
    assert mined.out.splitlines()[1].startswith("jam,")
    cli(f"rules {sales} --min-count 5 -o rules.csv")
    assert cli("recommend rules.csv --cart tea -n 1").out == mined.out
    (folder / "carts.basket").write_text("jam\noat\n")
    assert cli("recommend rules.csv --carts carts.basket").out.count(",tea,") == 2
    assert "best sellers" in cli(f"recommend {sales} --evaluate --holdout 50%").out
    for line, message in (
        (sales, "one of --cart, --carts and --evaluate"),
        (f"{sales} --cart tea --seed 0", "--seed needs --evaluate"),
        (f"{sales} --cart tea --levels c", "--levels needs --taxonomy"),
        ("rules.csv --cart tea --min-count 2", "--min-count needs sales"),
    ):
        assert message in cli(f"recommend {line}").err
