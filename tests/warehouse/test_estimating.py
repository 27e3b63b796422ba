"""Estimates: the estimators, their intervals, the exact answers, and the result."""

import itertools
import random
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tidemine as tm
from tests.oracle import aggregates as oracle
from tests.warehouse.sales import condition, passing, sales
from tests.warehouse.visits import by_group, sample_of, visits
from tidemine.data.aggregates import Groups
from tidemine.results.estimates import Estimates
from tidemine.warehouse import scanning
from tidemine.warehouse.sample import intervals

ROWS = visits(0, 40_000)


@pytest.fixture
def shop(make):
    shop = make(roles={"time": "day"}, every="week")
    shop.append(ROWS)
    return shop


def test_the_worked_example():
    copies, found = [(10, 1), (20, 1), *[(30, 3)] * 3, *[(40, 3)] * 3], []
    for chosen in itertools.combinations(copies, 3):
        y, frequencies = np.array(chosen, float).T
        rest = 8 / 3 / frequencies, intervals.Design(3, 8), intervals.Shape()
        asked = (("sum", y), ("count", np.ones(3)), ("avg", y))
        found.append([intervals.estimated(f, Groups.of([], 3), v, *rest)[0][0] for f, v in asked])
    assert len(found) == 56
    assert np.mean(found, axis=0) == pytest.approx([100, 4, 26.73], abs=0.005)


def test_an_estimate_is_the_textbook_one_of_the_stored_sample(shop):
    for _ in range(20):
        tm.estimate(shop.where("store = 1"))
    shop.tune()
    sample = sample_of(shop)
    columns = [sample.column(name).to_pylist() for name in ("store", "hour")]
    frequencies = sample._rows["frequency"].to_pylist()
    copies = [(h * (s < 9), f) for s, h, f in zip(*columns, frequencies, strict=True)]
    right, error = oracle.icicle_sum(copies, sample.population)
    [row] = tm.estimate(shop.where("store < 9"), "sum(hour)")
    assert row["estimate"] == pytest.approx(right)
    for half in (right - row["low"], row["high"] - right):
        assert 1.96 * error <= half < 1.15 * 1.96 * error
    [wider] = tm.estimate(shop.where("store < 9"), "sum(hour)", confidence="99%")
    assert wider["low"] < row["low"] < row["high"] < wider["high"]


def test_exact_answers_match_the_oracle_on_every_kind_of_source(make):
    rows, rng, shop = sales(1), random.Random(0), make(every="week", sample=100)
    shop.append(rows)
    loaded = tm.transactions(rows, basket="id", item="item")
    values = {
        "*": lambda row: 1,
        "store": lambda row: row["store"],
        "price * qty": lambda row: row["price"] and row["price"] * row["qty"],
    }
    for _ in range(15):
        chosen, by = condition(rng), rng.sample(["store", "region", "price"], rng.randrange(3))
        inner = rng.choice(list(values))
        function = "count" if inner == "*" else rng.choice(["count", "sum", "avg"])
        kept = passing(rows, chosen).to_pylist()
        right = oracle.grouped(kept, function, values[inner], lambda r, by=by: (*map(r.get, by),))
        right = right or ({} if by else {(): 0 if function == "count" else None})
        for source in (shop, tm.records(rows), loaded):
            found = tm.estimate(source.where(chosen), f"{function}({inner})", by=by, exact=True)
            assert by_group(found) == by_group(found, "low") == pytest.approx(right)
            assert all(found["exact"].to_pylist())
        assert by_group(tm.estimate(shop.where(chosen), by=by)).keys() == right.keys()


def test_an_estimate_reads_no_rows_and_the_catalog_gives_what_it_knows(shop):
    found = tm.estimate(shop, "count(*), count(till), count(price), AVG(price) AS usual")
    assert found["aggregate"].to_pylist() == ["count(*)", "count(till)", "count(price)", "usual"]
    assert found["exact"].to_pylist() == [True, True, False, False]
    assert found["estimate"].to_pylist()[:2] == [len(ROWS), len(ROWS["till"].drop_null())]
    assert (found.provenance.method, found.provenance.work["rows_read"]) == ("icicles", 0)


def test_too_few_matches_are_answered_exactly_and_it_says_so(shop):
    found = tm.estimate(shop.where("store = 3 AND hour = 3"), "sum(price)")
    kept = passing(ROWS, "store = 3 AND hour = 3").to_pylist()
    assert by_group(found) == pytest.approx(oracle.grouped(kept, "sum", lambda row: row["price"]))
    assert found[0]["exact"]
    assert "Answered exactly: too few sampled rows" in repr(found)


def test_a_group_that_the_sample_lacks_is_found_by_reading_only_its_part(shop):
    def ask(opened):
        return tm.estimate(opened.where("region = 'west'"), "sum(hour)", by="store")

    first = ask(shop)
    assert by_group(first, "exact") == {(store,): False for store in range(5)}
    assert (first.provenance.work["censuses_taken"], first.provenance.work["rows_read"]) == (1, 0)
    shop.tune()
    late = {"day": ROWS["day"][:3], "store": [77, None, 78], "hour": [5, 6, 7]}
    shop.append(pa.table(late | {"region": ["west", "west", "east"]}))
    assert 77 not in sample_of(shop).column("store").to_pylist()
    found = ask(tm.Warehouse(shop.path))
    assert [(row["store"], row["estimate"]) for row in found.where("exact")] == [(77, 5), (None, 6)]
    assert len(found) == 7
    assert found.provenance.work["censuses_taken"] == 0
    assert found.provenance.work["rows_read"] <= 3


@pytest.mark.parametrize(
    "by", ["store", "store, till", "store % 3", "_block", "id // 39999", "region, _append"]
)
def test_no_group_is_ever_absent(shop, by):
    shop.append(visits(1, 4).set_column(2, "store", pa.array([50, 51, None, 3])))
    shop.append(visits(2, 3).set_column(3, "region", pa.array([None, "north", "east"])))
    for _ in range(2):
        for chosen in ("true", "region = 'east'", "price > 2 AND store <> 50", "store IS NULL"):
            found, right = (tm.estimate(shop.where(chosen), by=by, exact=e) for e in (False, True))
            assert list(by_group(found)) == list(by_group(right))
            rows = tm.records(shop.to_arrow([*shop.columns, "_block", "_append"]))
            assert by_group(right) == by_group(tm.estimate(rows.where(chosen), by=by))
            assert by_group(found.where("exact")).items() <= by_group(right).items()
        shop.tune()


def test_what_the_sample_cannot_see_is_not_estimated(make):
    rng, rows = np.random.default_rng(0), 100_000
    columns = {"giant": rng.random(rows), "rare": np.zeros(rows), "same": np.ones(rows)}
    columns |= {"endless": rng.random(rows), "wild": rng.pareto(1.1, rows)}
    for name, value in (("giant", 1e6), ("rare", 1), ("same", 2), ("endless", np.inf)):
        columns[name][7] = value
    shop = make(roles={})
    shop.append(pa.table(columns))
    for (name, values), function in itertools.product(columns.items(), ("sum", "avg")):
        [row] = tm.estimate(shop, f"{function}({name})")
        assert row["exact"], name
        assert row["estimate"] == pytest.approx(
            values.sum() if function == "sum" else values.mean()
        )


def test_an_expression_need_only_work_where_the_condition_holds(make):
    shop = make(roles={})
    shop.append(pa.table({"code": [str(n % 9) if n % 2 else "none" for n in range(20_000)]}))
    [row] = tm.estimate(shop.where("code <> 'none'"), "avg(CAST(code AS INTEGER))")
    assert (row["exact"], row["estimate"]) == (False, pytest.approx(4, abs=0.4))


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_estimates_are_written_and_read_back(shop, tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    for rows, by in ((shop, "region, till"), (shop.where("store = 99"), None)):
        found = tm.estimate(rows, ["avg(price)", "count(*)"], by=by)
        found.write(path)
        assert isinstance(back := tm.read(path), Estimates)
        assert list(back) == list(found)
        assert back["estimate"].type == pa.float64()
    tm.estimate(shop, "sum(price)", by="region").write(tmp_path / "report.html")


def test_files_frames_and_empty_warehouses(make, tmp_path):
    pq.write_table(table := pa.table({"low": [1, 1, None], "a b": [1.0, 2, 4]}), tmp_path / "t.pq")
    for source in (table, table.to_pandas(), (tmp_path / "t.pq").rename(tmp_path / "t.parquet")):
        found = tm.estimate(source, 'sum("a b")', by="low")
        assert (found.columns[0], by_group(found)) == ("by_low", {(1,): 3, (None,): 4})
    with pytest.raises(tm.TidemineError, match="is the input"):
        found.write(tmp_path / "t.parquet")
    assert by_group(tm.estimate(make().path)) == {(): 0}
    found = tm.estimate(tm.partitions(str(tmp_path / "*.parquet")), 'sum("a b")', by="low")
    assert by_group(found) == {(1,): 3, (None,): 4}


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"aggregates": "max(price)"}, "count, sum or avg"),
        ({"aggregates": "sum(price) / sum(hour)"}, "count, sum or avg"),
        ({"aggregates": "count(DISTINCT store)"}, "Distinct"),
        ({"aggregates": "sum(prise)"}, "Did you mean 'price'"),
        ({"aggregates": "sum(region)"}, "needs numbers"),
        ({"aggregates": "sum(*)"}, "needs a column"),
        ({"aggregates": "sum(random())"}, "the expression.*volatile"),
        ({"aggregates": "sum((SELECT 1))"}, "subquery"),
        ({"aggregates": []}, "Say what"),
        ({"by": 3}, "`by` takes text"),
        ({"by": "[store]"}, "single values"),
        ({"confidence": 95}, "between 0 and 1"),
    ],
)
def test_a_bad_question_is_explained(shop, question, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.estimate(shop, **question)


def test_the_commands(shop):
    program = """if True:
        import sys
        from tidemine.cli import main
        ask = ["estimate", sys.argv[1], "sum(price * 2)", "--where", "store < 2", "--by", "store"]
        for words in (ask, ["tune", sys.argv[1], "--sample", "10%"]):
            try:
                sys.argv[1:], folder = words, sys.argv[1]
                main()
            except SystemExit as stop:
                assert not stop.code
        assert "pandas" not in sys.modules
    """
    done = subprocess.run(
        [sys.executable, "-c", program, shop.path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    header, *rows, tuned = done.stdout.splitlines()
    assert header == "store,aggregate,estimate,low,high,exact,sampled_rows"
    assert [row.split(",")[:2] for row in rows] == [[store, "sum(price * 2)"] for store in "01"]
    assert tuned == "The sample holds 4,000 of 40,000 rows, and is tuned to 1 question."


EXACT = [
    ("count(*), avg(price), count(till)", "store >= 0", "store"),
    ("sum(price * hour), avg(hour)", "region = 'west' AND store IN (1, 2)", "region, till"),
    ("avg(price), count(price)", "day >= '2025-01-09' AND NOT store = 3", "hour > 11"),
    ("sum(price / (hour % 2)), count(price / (hour % 2))", "price > 2.5 OR till IS NULL", None),
    ("sum(extra), count(*)", "code = 7 OR code IS NULL", "month(day), extra"),
    ("sum(hour)", "store = 3 AND hour = 3", "_append"),
]


def check_exact(shop, **options):
    rows, answers = tm.records(shop.to_arrow([*shop.columns, "_append"])), []
    for aggregates, chosen, by in EXACT:
        found = tm.estimate(shop.where(chosen), aggregates, by=by, **options)
        right = tm.estimate(rows.where(chosen), aggregates, by=by)
        assert found.to_arrow().schema == right.to_arrow().schema
        for ours, theirs in zip(found, right, strict=True):
            assert not ours["exact"] or ours == {
                name: pytest.approx(value, nan_ok=True) if isinstance(value, float) else value
                for name, value in theirs.items()
            }
        answers.append(found)
    return answers


def with_extras(rows):
    extra = np.resize([0.0, -0.0, np.nan, 2.5], len(rows))
    codes = np.resize(["7", "007", "x"], len(rows))
    return rows.append_column("extra", [extra]).append_column("code", [codes])


def test_duckdb_scans_many_rows_to_the_same_answer(shop, monkeypatch):
    shop.append(with_extras(visits(1, 900)))
    scans, scanned = [], scanning._scanned
    monkeypatch.setattr(scanning, "MANY", 1)
    monkeypatch.setattr(scanning, "_scanned", lambda *a: scans.append(scanned(*a)) or scans[-1])
    check_exact(shop, exact=True)
    assert [scan is not None for scan in scans] == [True] * 5
    pinned, right = shop.pinned(), list(tm.estimate(shop, "sum(hour)", exact=True))
    shop.delete("hour > 5")
    assert list(tm.estimate(pinned, "sum(hour)", exact=True)) == right
    next(shop.path.glob("rows/*")).write_bytes(b"PAR1")
    with pytest.raises(tm.TidemineError, match="is damaged"):
        tm.estimate(shop, "sum(hour)", exact=True)


def test_after_a_tune_stored_sums_answer_what_the_sample_cannot(shop, monkeypatch):
    monkeypatch.setattr(intervals, "FEWEST", 10**9)
    shop.append(with_extras(visits(1, 900)), "extras")
    assert all(found.provenance.work["rows_read"] for found in check_exact(shop))
    shop.tune()
    read = [found.provenance.work["rows_read"] for found in check_exact(shop, learn=False)]
    assert read[0] == read[1] == 0
    assert read[2] < len(ROWS) / 2
    for change in (
        lambda: shop.append(visits(2, 500)),
        lambda: shop.delete("id = 5"),
        lambda: shop.replace("extras", with_extras(visits(3, 700))),
    ):
        change()
        assert check_exact(shop, learn=False)[0].provenance.work["rows_read"] == 0


def test_a_value_in_an_expression_goes_with_its_rows(shop):
    shop.append(pa.table({"day": ROWS["day"][:1], "region": ["Xanadu"]}))
    tm.estimate(shop, "avg(region = 'Xanadu'), sum(price * hour)", by="store")
    shop.tune()
    shop.delete("region = 'Xanadu'")
    assert not any(b"Xanadu" in f.read_bytes() for f in shop.path.rglob("*") if f.is_file())
    assert sample_of(shop).plan.summed == ["price * hour"]


def test_a_tail_that_the_column_hides_or_an_expression_makes_is_not_estimated(make):
    rng, rows = np.random.default_rng(0), 100_000
    kind = rng.integers(0, 5, rows)
    cost = np.where(kind == 0, rng.lognormal(0, 2, rows), rng.normal(3000, 1000, rows))
    shop = make(roles={})
    shop.append(pa.table({"kind": kind, "cost": cost, "share": rng.random(rows)}))
    for seed in range(10):
        shop.tune(random_state=seed)
        assert tm.estimate(shop.where("kind = 0"), "avg(cost)", learn=False)[0]["exact"]
        assert not tm.estimate(shop.where("kind = 1"), "avg(cost)", learn=False)[0]["exact"]
        assert tm.estimate(shop, "avg(1 / share)", learn=False)[0]["exact"]
        assert not tm.estimate(shop, "avg(cost * share)", learn=False)[0]["exact"]
