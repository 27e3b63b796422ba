import math

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tidemine.data.sets import Sets

ROLES = {"basket": "order_id", "item": "product", "customer": "customer", "time": "bought_at"}
BEFORE, AFTER = "bought_at < '2025-07-01'", "bought_at >= '2025-07-01'"
A, B = ([list(basket) for basket in side.split()] for side in ("AB AB A C", "AB BC BC C"))


@pytest.fixture(scope="module")
def halves(shop_sales):
    sales = tm.transactions(shop_sales, **ROLES)
    return sales.where(BEFORE), sales.where(AFTER)


def test_a_set_that_one_side_lacks_is_counted_there():
    assert tm.compare(A, B, 0.5, resamples=0).deviation == 2


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("aggregate", "scaled"), [(sum, False), (max, False), (sum, True), (max, True)]
)
def test_counts_and_deviation_match_the_oracle(seed, aggregate, scaled):
    a, b = oracle.random_baskets(seed), oracle.random_baskets(seed + 50, 45, 11)
    longest = [None, 2][seed % 2]
    union = {
        items: (oracle.count(a, items), oracle.count(b, items))
        for side in (a, b)
        for items in oracle.frequent(side, oracle.min_count(0.2, len(side)), longest)
    }
    shares = [(x / len(a), y / len(b)) for x, y in union.values()]
    expected = aggregate(abs(x - y) / ((x + y) / 2 if scaled else 1) for x, y in shares)
    options = {"aggregate": aggregate.__name__, "scaled": scaled, "max_length": longest}
    found = tm.compare(a, b, 0.2, fdr=1, resamples=0, **options)
    assert {tuple(row["items"]): (row["count_a"], row["count_b"]) for row in found} == union
    assert found.deviation == pytest.approx(expected)
    assert found.p_value is None
    assert tm.compare(b, a, 0.2, resamples=0, **options).deviation == found.deviation


def test_equal_data_has_not_changed():
    found = tm.compare(A, A, min_count=1)
    assert (found.deviation, found.p_value, len(found)) == (0, 1, 0)


def test_labels_meet_by_their_text():
    found = tm.compare([[7]] * 30, [["7", "007"]] * 30, 0.5, resamples=0)
    assert [row["items"] for row in found] == [["007"], ["007", "7"]]
    assert found[0]["ratio"] == math.inf


def test_it_finds_the_planted_change(halves):
    found = tm.compare(*halves)
    planted = tm.synthetic.PLANTED_CHANGE
    new = [row["items"] for row in found.unexplained()]
    assert sorted([*planted.antecedent, planted.consequent]) in new[:5]
    assert [items for items in new if len(items) > 1] == [["guacamole", "tortilla chips"]]
    assert found.p_value <= 0.05
    assert "`min_support` is 2%" in repr(found)


def test_the_answer_depends_on_the_seed_and_not_on_row_order_or_threads(shop_sales, monkeypatch):
    def notes(rows, seed=0):
        sales = tm.transactions(rows, **ROLES)
        found = tm.compare(
            sales.where("store = 1"), sales.where("store > 1"), 0.05, seed=seed, resamples=9, fdr=1
        )
        return found.provenance.notes, list(found)

    rows = shop_sales[:20_000]
    first = notes(rows)
    assert notes(rows, seed=1)[0] != first[0]
    monkeypatch.setenv("TIDEMINE_THREADS", "1")
    assert notes(rows.take(np.random.default_rng(0).permutation(len(rows)))) == first


def habitual(random, shared):
    """Two sides of customers with strong tastes, which drift; on both sides if `shared`."""
    tastes, sides = random.random((60, 6)) ** 3, []
    for side in range(2):
        fresh = random.random((60, 6)) ** 3
        own = (tastes + fresh) / 2 if shared else fresh
        who = np.repeat(np.arange(60), random.integers(1, 40, 60))
        held = random.random((len(who), 6)) < own[who]
        sets = Sets(np.append(0, held.sum(axis=1).cumsum()), held.nonzero()[1], pa.array(range(6)))
        sides.append((sets, who if shared else who + 60 * side))
    return sides


@pytest.mark.parametrize("shared", [False, True])
def test_customers_habits_raise_no_false_alarms_once_they_are_named(shared):
    alarms = np.zeros((2, 2))
    for seed in range(40):
        sides = habitual(np.random.default_rng(seed), shared)
        for named in range(2):
            a, b = (tm.Transactions.from_baskets(*side[: 1 + named]) for side in sides)
            found = tm.compare(a, b, 0.05, resamples=19, seed=seed)
            alarms[named] += found.p_value <= 0.05, len(found) > 0
    assert alarms[0].min() >= 15
    assert alarms[1].max() <= 4


def test_a_resample_that_explodes_counts_as_larger():
    baskets = [[f"x{i}" for i in range(40)], *[["a"]] * 9]
    found = tm.compare(baskets, [["a"]] * 10, min_count=2, resamples=19)
    assert "too many itemsets and counted as larger" in repr(found)
    assert found.p_value > 0.05


def test_when_nothing_is_frequent_it_says_so():
    found = tm.compare(A, B, min_count=9)
    assert (found.deviation, len(found)) == (0, 0)
    assert "Nothing is frequent" in repr(found)
    assert tm.compare([[]], [[]]).p_value == 1


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("rows", [None, 0, 2])
def test_changes_are_read_back(halves, folder, suffix, rows):
    found = tm.compare(*halves, 0.03, resamples=3)[:rows]
    found.write(f"changes.{suffix}")
    back = tm.read(f"changes.{suffix}", kind="changes" if rows == 0 else None)
    assert isinstance(back, tm.Changes)
    assert list(back) == list(found)
    assert list(back.unexplained()) == list(found.unexplained())
    kept = (found.deviation, found.p_value) if suffix == "parquet" else (None, None)
    assert (back.deviation, back.p_value) == kept


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 5}, "use `min_count`"),
        ({"aggregate": "mean"}, "one of sum, max"),
        ({"resampling": "jackknife"}, "one of bootstrap, permutation"),
        ({"scaled": "yes"}, "True or False"),
        ({"resamples": -1}, "`resamples` must be a whole number"),
        ({"resamples": 10**9}, "at most 1,000,000"),
        ({"seed": None}, "`seed` must be a whole number"),
        ({"fdr": 5}, "`fdr` must be from 0 to 1"),
        ({"max_length": 0}, "`max_length` must be a whole number"),
        ({"target": "left"}, "`target` needs a `model`"),
        ({"customer": "who"}, "name it where they are read"),
        ({"min_count": 1, "max_results": 3}, "`min_count=2` gives 3"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.compare(A, B, **options)


def test_an_empty_side_is_refused(halves):
    with pytest.raises(tm.TidemineError, match=r"Side b has no baskets where .*store = 99"):
        tm.compare(halves[0], halves[1].where("store = 99"))
