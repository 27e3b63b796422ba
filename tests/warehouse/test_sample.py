"""The sample: tuning it, following the rows, forgetting, and faults."""

import os
import shutil
import sqlite3
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm
from tests.warehouse.sales import passing, sales
from tests.warehouse.visits import by_group, sample_of, visits
from tidemine.warehouse import store, tracking
from tidemine.warehouse.sample import intervals, plan, questions, upkeep

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def shop(make):
    shop = make(roles={"time": "day"}, every="week", sample="10%")
    shop.append(visits(0), "a")
    return shop


def focus(shop, chosen="store = 7", times=30):
    for hour in range(times):
        tm.estimate(shop.where(f"{chosen} AND hour <> {hour % 24}"))


def share_of(shop, store=7):
    return np.mean(sample_of(shop).column("store").to_numpy() == store)


def logged(shop):
    return [asked.condition for asked in questions.recent(shop.path)]


def on_disk(shop):
    return {path: path.read_bytes() for path in shop.path.rglob("*") if path.is_file()}


def test_tuning_cuts_the_error_and_intervals_hold_everywhere(make):
    shop, rows = make(roles={}), visits(0, 100_000)
    shop.append(rows)
    places = ["store = 7", "store <> 7", "(store = 7 OR id < 500)"]
    asked = [f"{place} AND hour >= {2 * n}" for place in places for n in range(4)]
    measures = ["count(*)", "sum(price)", "avg(price)"]
    slices = [shop.where(text) for text in asked]
    right = np.array([tm.estimate(tm.records(rows).where(t), measures)["estimate"] for t in asked])

    def trials(seeds, slices):
        for seed in range(seeds):
            shop.tune(random_state=seed)
            found = [tm.estimate(each, measures, learn=False) for each in slices]
            names = ("estimate", "low", "high", "exact")
            yield [[each[name].to_numpy() for each in found] for name in names]

    uniform, _, _, was_exact = np.moveaxis(np.array(list(trials(25, slices[:4]))), 1, 0)
    focus(shop, times=50)
    tuned, low, high, is_exact = np.moveaxis(np.array(list(trials(25, slices))), 1, 0)
    assert not is_exact[:, :8].any()
    before = np.abs(uniform / right[:4] - 1).mean(where=was_exact == 0)
    assert np.abs(tuned / right - 1)[:, :4].mean() < before / 3
    held = ((low <= right) & (right <= high)).reshape(25, 3, -1)
    assert held.mean(axis=(0, 2), where=is_exact.reshape(held.shape) == 0).min() >= 0.92


def test_an_interval_allows_for_thinly_sampled_rows_that_were_missed(shop):
    focus(shop)
    edge, held = shop.where("store = 7 OR id < 60"), []
    [right] = tm.estimate(edge, "avg(store)", exact=True, learn=False)["estimate"].to_pylist()
    count = edge.row_count
    for seed in range(30):
        shop.tune(random_state=seed)
        for row, truth in zip(
            tm.estimate(edge, "avg(store), count(*)", learn=False), (right, count), strict=True
        ):
            held.append(row["low"] <= truth <= row["high"])
    assert np.mean(held) >= 0.92
    sample = sample_of(shop)
    [census] = sample.censuses(())
    assert census.marked(shop.where("store = 7 AND hour > 3")._selection) <= 1_000
    assert census.marked(edge._selection) >= 60


def test_every_matching_row_is_fed_and_repeats_are_kept(shop):
    before = set(sample_of(shop).column("id").to_pylist())
    focus(shop)
    assert repr(shop.tune()).endswith("2,000 of 20,000 rows, and is tuned to 30 questions.")
    sample = sample_of(shop)
    ids, stores = (sample.column(name).to_numpy() for name in ("id", "store"))
    assert len(set(ids[stores == 7]) - before) > 400
    assert max(Counter(ids).values()) > 1
    frequencies = sample._rows["frequency"].to_numpy()
    assert set(frequencies[stores != 7]) == {plan.BASE}
    assert frequencies[stores == 7].min() > 20 * plan.BASE
    assert np.mean(stores != 7) > 0.22
    assert "is uniform" in repr(shop.tune(forget=True))
    assert share_of(shop) < 0.08


def test_asking_writes_only_the_log_and_an_append_tunes(shop):
    before = on_disk(shop)
    tm.estimate(shop.where("store = 7"), learn=False)
    assert on_disk(shop) == before
    focus(shop)
    assert {p.name for p, data in on_disk(shop).items() if before.get(p) != data} == {
        questions.NAME
    }
    shop.append(visits(1, 100))
    assert share_of(shop) > 0.6


def test_a_large_warehouse_tunes_only_once_it_has_grown(shop, monkeypatch):
    monkeypatch.setattr(upkeep, "SMALL", 0)
    focus(shop)
    old = set(shop.path.glob("derived/*"))
    shop.append(visits(1, 1_000))
    assert share_of(shop) < 0.08
    assert old < set(shop.path.glob("derived/*"))  # and the stored sample was not rewritten
    shop.append(visits(2, 2_000))
    assert share_of(shop) > 0.6


@pytest.mark.parametrize("is_tuned", [False, True])
def test_the_sample_follows_every_change(shop, is_tuned):
    focus(shop, times=30 * is_tuned)
    changes = [
        *(lambda n=n: shop.append(visits(n, 3_000, 7 * n), str(n)) for n in range(1, 9)),
        lambda: shop.drop("3"),
        lambda: shop.replace("4", visits(20, 5_000).drop_columns("till")),
        lambda: shop.delete("id % 7 = 0 AND id < 1000000"),
        lambda: shop.append(visits(21, 900).set_column(4, "hour", pa.array([0.5] * 900))),
        lambda: shop.drop("a"),
    ]
    for change in changes:
        change()
        sample, rows = sample_of(shop), shop.to_arrow(["id", "hour", "_append"])
        stored = set(zip(*rows.to_pydict().values(), strict=True))
        columns = (sample.column(name).to_pylist() for name in rows.column_names)
        assert stored.issuperset(zip(*columns, strict=True))
        assert 0.079 < sample.size / len(rows) < 0.126
        assert len(list(shop.path.glob("derived/*"))) <= 4
        found, right = (
            tm.estimate(shop, by="_append", confidence=0.9999, exact=e, learn=False)
            for e in (False, True)
        )
        assert all(a["low"] <= b["low"] <= a["high"] for a, b in zip(found, right, strict=True))
    assert shop.check().repaired == ()


@pytest.mark.parametrize("is_tuned", [False, True])
@pytest.mark.parametrize(
    "remove",
    [
        lambda shop: shop.delete("hour = 987654321"),
        lambda shop: shop.drop("b"),
        lambda shop: shop.replace("b", visits(2, 50)),
    ],
)
def test_no_file_keeps_a_removed_value(shop, remove, is_tuned):
    secret = visits(1, 500).set_column(3, "region", pa.array(["zz-secret"] * 500))
    shop.append(secret.set_column(4, "hour", pa.array([987654321] * 500)), "b")
    harmless = ["store = 7", "(day >= '2025-01-01') AND (region IN ('east', 'west'))"]
    telling = ["region = 'zz-secret'", "hour IN (3, 987654321)", "region <> 'zz-secret'"]
    telling += ["region LIKE 'zz-secret%'", "hour >= 987654321", "store = 1 -- zz-secret"]
    for text in harmless + telling:
        tm.estimate(shop.where(text), by="till")
    tm.estimate(shop, by="region = 'zz-secret'")
    earlier = shop.where("region = 'zz-secret'").pinned()
    if is_tuned:
        shop.tune()
    traces = (
        b"zz-secret",
        b"987654321",
        np.int64(987654321).tobytes(),
        np.float64(987654321).tobytes(),
    )
    assert all(any(trace in data for data in on_disk(shop).values()) for trace in traces)
    remove(shop)
    assert tm.estimate(earlier)[0]["estimate"] > 0
    assert [path for path, data in on_disk(shop).items() if any(t in data for t in traces)] == []
    assert logged(shop) == harmless


def test_the_log_is_bounded_and_may_be_spoilt(shop, monkeypatch):
    monkeypatch.setattr(questions, "_FULL", 12_000)
    focus(shop, times=400)
    tm.estimate(shop.where(f"store IN ({', '.join(map(str, range(1000)))})"))
    path = shop.path / questions.NAME
    assert path.stat().st_size <= 12_000
    assert len(logged(shop)) == questions.KEPT
    path.write_bytes(b'\xff\n[]\n{"condition": "no = 1", "by": ["no"], "share": 1}\n{"cond')
    focus(shop)
    shop.tune()
    assert share_of(shop) > 0.6


def test_a_logged_question_that_fails_on_new_rows_stops_no_append(make):
    shop = make(roles={}, sample=100)
    shop.append(pa.table({"code": [str(n % 5) for n in range(1000)]}))
    tm.estimate(shop.where("CAST(code AS INTEGER) > 2"), by="CAST(code AS INTEGER)")
    shop.tune()
    assert shop.append(pa.table({"code": ["none"] * 100}))
    assert len(tm.estimate(shop, by="code")) == 6


def test_the_size_can_be_set(make):
    shop = make(roles={})
    shop.append(visits(0, 300_000))
    assert sample_of(shop).size == 3_000
    assert [shop.tune(size).size for size in ("0.1%", 500, None, 0.05)] == [2000, 500, 500, 15_000]
    assert "no sample" in repr(shop.tune(0))
    shop.append(visits(1, 10))
    assert not list(shop.path.glob("derived/*"))
    assert tm.estimate(shop, "avg(price)")[0]["exact"]
    for bad in (1, -5, 1.5, "much", True):
        with pytest.raises(tm.TidemineError, match="`sample` is a share"):
            shop.tune(bad)


@pytest.mark.parametrize("harm", [os.unlink, lambda path: path.write_bytes(b"ruined")])
@pytest.mark.parametrize("mend", [lambda shop: shop.check(), lambda shop: shop.delete("id < 9")])
def test_a_damaged_sample_is_not_used_and_is_drawn_again(shop, harm, mend):
    harm(victim := next(shop.path.glob("derived/*.sample.arrow")))
    opened = tm.Warehouse(shop.path)
    found = tm.estimate(opened, "avg(price)")
    assert found[0]["exact"]
    assert victim.name in found.provenance.notes[0]
    mend(opened)
    assert not tm.estimate(opened, "avg(price)")[0]["exact"]
    assert opened.check().repaired == ()


def test_a_sample_that_an_older_release_left_behind_is_not_used(shop, monkeypatch):
    focus(shop)
    with monkeypatch.context() as patch:
        patch.setattr(store, "KEEPERS", [tracking.keep_up])
        shop.delete("store = 7")
    assert tm.estimate(shop.where("store = 7"))[0]["estimate"] == 0
    assert shop.check().repaired == ("the sample",)
    assert (share_of(shop), logged(shop)) == (0, [])


@pytest.mark.parametrize("grow", [lambda shop: shop.tune(), lambda shop: shop.append(sales(4, 20))])
def test_a_warehouse_from_before_samples_answers_and_gains_one(tmp_path, grow):
    shop = tm.Warehouse(shutil.copytree(STORED / "format-1.tm", tmp_path / "old.tm"))
    found = tm.estimate(shop.where("store = 2"), "sum(qty)")
    assert found[0]["estimate"] == sum(passing(shop.to_arrow(), "store = 2")["qty"].to_pylist())
    assert "no sample yet" in repr(found)
    grow(shop)
    assert sample_of(shop).size == shop.row_count
    assert shop.tune(300).questions == 1
    assert not tm.estimate(shop, "avg(who)")[0]["exact"]


def fill(path):
    """Made ``stored/sample-1.tm`` and, asking for ``sum(hour)``, ``stored/sample-2.tm``."""
    shop = tm.Warehouse.create(path, sample=300)
    shop.append(visits(0, 1_200).drop_columns(["id", "price"]))
    for _ in range(10):
        tm.estimate(shop.where("region = 'west'"), by="till")
    shop.tune()


def test_stored_sums_are_still_used(tmp_path, monkeypatch):
    monkeypatch.setattr(intervals, "FEWEST", 1_000)
    shop = tm.Warehouse(shutil.copytree(STORED / "sample-2.tm", tmp_path / "old.tm"))
    west = shop.where("region = 'east' AND till = 1")
    found, right = (tm.estimate(west, "sum(hour)", by="till", exact=e) for e in (False, True))
    assert (list(found), found.provenance.work["rows_read"]) == (list(right), 0)


@pytest.mark.parametrize("name", ["sample-1.tm", "sample-2.tm"])
def test_a_stored_sample_is_still_used(tmp_path, name):
    shop = tm.Warehouse(shutil.copytree(STORED / name, tmp_path / "old.tm"))
    west = shop.where("region = 'west'")
    found, right = (tm.estimate(west, "avg(hour)", by="till", exact=e) for e in (False, True))
    assert found.provenance.work["censuses_taken"] == found.provenance.work["rows_read"] == 0
    assert by_group(found) == pytest.approx(by_group(right), rel=0.25)
    assert (shop.check().repaired, shop.tune().questions) == ((), 12)


def test_a_read_only_warehouse_answers(shop, monkeypatch):
    right, connect = list(tm.estimate(shop, "sum(price)", by="store", learn=False)), sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda at, *a, **k: connect(at.replace("=rw", "=ro"), *a, **k)
    )
    (shop.path / questions.NAME).mkdir()  # so that not even root can write it
    assert list(tm.estimate(tm.Warehouse(shop.path), "sum(price)", by="store")) == right


def test_askers_and_writers_at_once(shop):
    done, failures = threading.Event(), []

    def ask(reader):
        try:
            while not done.is_set():
                found = tm.estimate(reader().where("store < 5"), by="store", confidence=0.99999)
                assert len(found) == 5
                assert all(row["low"] < 1_600 and row["high"] > 900 for row in found)
        except Exception as error:
            failures.append(error)

    readers = (lambda: shop, lambda: shop, lambda: tm.Warehouse(shop.path))
    threads = [threading.Thread(target=ask, args=(each,)) for each in readers]
    for thread in threads:
        thread.start()
    try:
        for seed in range(3):
            shop.append(visits(1, 10_000), "b")
            shop.tune(random_state=seed)
            shop.drop("b")
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert (failures, shop.check().repaired) == ([], ())
