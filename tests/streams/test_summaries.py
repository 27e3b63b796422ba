"""What all summaries share: their input, missing values, merging, storage and views."""

import copy
import datetime
import decimal
import json
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tidemine as tm
from tests.contract.members.streams import MEMBERS
from tidemine import streams
from tidemine.data.blocks import Binding, as_block
from tidemine.explorer import holdings
from tidemine.streams import Distinct, HeavyHitters, Quantiles, Reservoir, hashing, values

STORED = Path(__file__).with_name("stored")
OF_VALUES = [member for member in MEMBERS if member.binding == {"column": "x"}]
ORDERED = ("Moments-3", "Histogram-v-optimal", "Wavelet")
each_of_values = pytest.mark.parametrize("member", OF_VALUES, ids=lambda member: member.name)


def of(summary, *batches):
    for batch in batches:
        summary.update(batch)
    return summary


def forms(numbers):
    yield from (numbers, tuple(numbers), iter(numbers), [float(n) for n in numbers])
    yield from (np.array(numbers, kind) for kind in ("i1", ">i4", "u8", "f2", "f4", "f8", "O"))
    yield np.repeat(numbers, 2)[::2]
    yield np.array(numbers)[:, None]
    yield pa.chunked_array([[0, *numbers[:2]], numbers[2:]])[1:]
    yield pa.array(numbers).dictionary_encode()
    yield pa.array(map(decimal.Decimal, numbers), pa.decimal128(9, 2))
    yield from (pd.Series(numbers, dtype=kind) for kind in ("Int16", "float32", "category"))
    yield from (pl.Series(numbers), pd.DataFrame({"x": numbers}), pl.DataFrame({"x": numbers}))


@each_of_values
def test_every_form_of_the_same_numbers_gives_one_answer(member):
    numbers = [7, 3, 7, 100, 0, 7]
    expected = member.view(of(member.make(), numbers))
    for form in forms(numbers):
        assert member.view(of(member.make(), form)) == expected, form


@each_of_values
def test_missing_values_are_left_out_and_counted(member):
    expected = member.view(of(member.make(), [1.5, 2.0]))
    for form in (
        [1.5, None, 2, float("nan")],
        np.array([1.5, np.nan, 2, np.nan]),
        np.ma.array([1.5, 8, 2, 9], mask=[0, 1, 0, 1]),
        pd.Series([1.5, pd.NA, 2, None], dtype="Float64"),
        pl.Series([1.5, None, 2, float("nan")]),
    ):
        summary = of(member.make(), [], form, np.empty(0), [None], pa.array([""]))
        assert (member.view(summary), summary.count, summary.missing) == (expected, 2, 4)


@pytest.mark.parametrize("member", MEMBERS, ids=lambda member: member.name)
def test_a_summary_of_nothing_answers(member):
    summary = member.make()
    assert len(summary.result().to_arrow()) <= 1
    assert summary.guarantee.endswith(".")


def test_every_form_of_text_gives_one_answer():
    words = ["tea", "crème brûlée", "a\0b", "tea", "a longer name than sixteen bytes"]
    expected = list(of(HeavyHitters(), words).result())
    assert len(expected) == 4
    for form in (
        np.array(words),
        pa.array(["x", *words], pa.large_string())[1:],
        pa.array([word.encode() for word in words]),
        pd.Series([*words, None], dtype="category"),
        pl.Series([*words, ""]),
    ):
        assert list(of(HeavyHitters(), form).result()) == expected


def test_values_are_equal_by_what_they_mean():
    day, large = datetime.date(2025, 1, 2), 2**63
    alike = [
        ([7], [7.0], ["7"], np.float16([7])),
        ([0], [-0.0], ["0"], [False]),
        ([-large], [-float(large)], [str(-large)]),
        (np.uint64([large]), [float(large)], [str(large)], [large]),
        (np.uint64([2**64 - 1]), [str(2**64 - 1)]),
        ([0.5], np.float32([0.5]), [decimal.Decimal("0.50")]),
        ([day], *(np.array([day], f"M8[{unit}]") for unit in ("s", "ns"))),
        *([[each]] for each in ("007", "-0", "+7", "7 ", "-", -1, 2**53, 2**53 + 1, str(2**64))),
    ]
    everything = Distinct()
    for group in alike:
        assert of(Distinct(), *group).result() == 1, group
        assert of(HeavyHitters(), *group).result()["count"].to_pylist() == [len(group)]
        of(everything, *group)
    assert everything.result() == len(alike)


def test_kept_values_meet_in_a_type_that_holds_them():
    def kept(*batches):
        return of(Reservoir(), *batches).result()["value"].to_pylist()

    assert kept([7], [7.5]) == [7, 7.5]
    assert kept([2**60 + 1], [7.0]) == [2**60 + 1, 7]
    assert kept([7], ["tea"]) == ["7", "tea"]


def test_text_hashes_alike_wherever_it_lies():
    words = [lead + "x" * size for lead in ("a", "-", "7", "é") for size in range(36)] + ["7"]
    alone = [hashing.hashes(pa.array([word]), 3)[0] for word in words]
    assert hashing.hashes(pa.array(words * 300), 3).tolist() == alone * 300
    assert len(set(alone)) == len(set(words))


def test_hashes_never_change():
    columns = map(values.as_column, ([7], [0.5], ["tea"], ["a name of over sixteen bytes"]))
    found = [int(hashing.hashes(values.present(column), 1)[0]) for column in columns]
    assert found == [0x5C4C569D291A39AE, 0x2CCCA20566A6ABF, 0x51189644CA447D93, 0xD9A17355402608C6]


@pytest.mark.parametrize(
    ("make", "bad", "message"),
    [
        (Quantiles, ["1", "tea"], "'tea' is not one"),
        (Quantiles, [datetime.date(2025, 1, 1)], "needs numbers"),
        (Distinct, np.zeros((3, 2)), "one column"),
        (Distinct, {"a": [1], "b": [2]}, "`column`: a, b"),
        (Distinct, [[1], [2]], "one to a row"),
        (streams.Wavelet, [1, np.inf], "infinity"),
        (streams.CorrelatedAggregate, [1, -np.inf], "infinity"),
        (lambda: streams.Histogram(method="v-optimal"), [np.inf], "infinity"),
    ],
)
def test_bad_values_are_named_and_change_nothing(make, bad, message):
    summary = of(make(), [1, 2])
    with pytest.raises(tm.TidemineError, match=message):
        summary.update(bad)
    assert summary.count == 2


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Quantiles, {"error": 0}),
        (Quantiles, {"method": "t-digest"}),
        (Distinct, {"error": 1e-9}),
        (Distinct, {"seed": -1}),
        (HeavyHitters, {"confidence": 1}),
        (streams.Moments, {"order": 0}),
        (streams.Histogram, {"buckets": 500, "method": "v-optimal"}),
        (streams.CorrelatedAggregate, {"factor": "two"}),
        (Reservoir, {"size": 0.5}),
    ],
)
def test_bad_settings_are_named(kind, settings):
    with pytest.raises(tm.TidemineError, match=f"`{next(iter(settings))}`"):
        kind(**settings)


@each_of_values
def test_only_like_summaries_merge(member):
    ours, theirs = of(member.make(), [1, 2]), of(member.make(), [3, None])
    with pytest.raises(tm.TidemineError, match="only another"):
        ours.merge(streams.LossyItemsets())
    for option, value in {"seed": 1, "error": 0.125, "size": 3, "buckets": 3}.items():
        if option in ours.settings():
            with pytest.raises(tm.TidemineError, match=f"differ in `{option}`"):
                ours.merge(type(ours)(**ours.settings() | {option: value}))
    if member.name in ORDERED:
        with pytest.raises(tm.TidemineError, match="order of its values"):
            ours.merge(theirs)
        assert ours.count == 2
    else:
        merged = ours.fresh().merge(ours).merge(ours.fresh()).merge(theirs)
        assert (merged.count, merged.missing, theirs.count) == (3, 1, 1)
        assert member.view(merged) == member.view(of(member.make(), [1, 2, 3]))


@each_of_values
def test_the_callers_array_is_neither_kept_nor_changed(member):
    numbers = np.random.default_rng(0).normal(size=3000)
    before, summary = numbers.copy(), of(member.make(), numbers)
    expected = member.view(summary)
    assert np.array_equal(numbers, before)
    numbers[:] = 0
    assert member.view(summary) == member.view(pickle.loads(pickle.dumps(summary))) == expected


def nearly(rows):
    return [{name: pytest.approx(cell) for name, cell in row.items()} for row in rows]


def stored_block(member, number):
    """Made by arithmetic alone, so that it is the same in every release of NumPy."""
    x = np.arange(1500 * number, 1500 * number + 1500) ** 2 % 1009 // 3
    if member.name == "LossyItemsets":
        return [[n % 2, 2 + n % 3, 5 + n % 7] for n in x.tolist()]
    table = pa.table({"x": np.where(x % 3, x, 5), "y": x % 11})
    return as_block(table, "table").bound(Binding.parse(**member.binding))


@pytest.mark.parametrize("member", MEMBERS, ids=lambda member: member.name)
def test_summaries_saved_in_format_1_open_and_carry_on(member):
    summary = tm.load(STORED / f"{member.name}.model")
    before, after = json.loads((STORED / "answers.json").read_text())[member.name]
    assert member.view(summary) == nearly(before)
    summary.update(stored_block(member, 2))
    assert member.view(summary) == nearly(after)


def test_a_warehouse_tracks_and_shows_them_all(cli):
    shop = tm.Warehouse.create("shop.tm", basket="order", item="x")
    for member in MEMBERS:
        shop.track(member.name, member.make(), **member.binding)
    session = SimpleNamespace(warehouse=shop, categories=None)
    for day in range(4):
        for member in MEMBERS * (day in (0, 3)):
            assert cli("show shop.tm", member.name).status == 0
            page = holdings.model(session, SimpleNamespace(text=lambda _, m=member: m.name))
            assert bool(day) <= bool(page["table"]["rows"])
            json.dumps(page, allow_nan=False)
        rows = {"order": np.arange(60) // 3 + 100 * day, "x": np.arange(60) % 7 + day}
        shop.append(rows | {"y": np.ones(60)}, name=str(day))
    shop.drop("0")
    assert cli("show shop.tm Distinct").out.splitlines() == ["estimate,low,high", "9,9,9"]
    direct = streams.Moments()
    direct.update(shop, column="x")
    assert shop.model("Moments").result() == direct.result()
    assert shop.model("Histogram-v-optimal").result().plot().data[0].type == "bar"


def test_no_learner_or_frame_library_is_imported():
    code = """
import sys, numpy as np, tidemine.streams as s
for kind in set(s.__all__) - {"Estimate", "Summary", "LossyItemsets"}:
    summary = getattr(s, kind)()
    for batch in (np.arange(5000.0), [1, 2], [0.5], ["3"]):
        summary.update(batch)
    summary.result().to_arrow()
sys.exit(" ".join({"pandas", "sklearn", "duckdb"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("form", [list, tuple, iter, partial(np.array, dtype="O"), pd.Series])
def test_a_value_is_the_same_whatever_its_neighbours(form):
    day = datetime.datetime(2025, 1, 2)
    mixed = [2.5, 2**53 + 1, 2**53, "tea", 2**64 - 1, day, True]
    for size in (3, 7):
        objects = mixed[:size] if form is not pd.Series else np.array(mixed[:size], "O")
        assert of(Distinct(), form(objects), *([each] for each in mixed[:size])).result() == size
    assert of(Distinct(), [day], np.array([day], "M8[h]")).result() == 1


def test_text_alone_is_taken_for_neither_a_value_nor_a_file():
    with pytest.raises(tm.TidemineError, match="Put a value in a list"):
        Distinct().update("visits.csv")


@each_of_values
def test_values_that_come_one_at_a_time_are_taken_in_together(member, monkeypatch):
    numbers = np.append(np.random.default_rng(0).zipf(1.5, 500), np.nan)
    whole, single, catch_ups = of(member.make(), numbers), member.make(), []
    catch_up = type(single)._catch_up
    monkeypatch.setattr(type(single), "_catch_up", lambda *args: catch_ups.append(catch_up(*args)))
    of(single, *numbers)
    with pytest.raises(tm.TidemineError):
        single.update([1, [2]])
    assert (member.view(single), single.count, single.missing) == (member.view(whole), 500, 1)
    assert len(catch_ups) == 1


@each_of_values
def test_waiting_values_are_in_every_copy_and_in_no_other(member, tmp_path):
    def saved(summary):
        summary.save(tmp_path / "saved.model")
        return tm.load(tmp_path / "saved.model")

    ways = [copy.copy, copy.deepcopy, streams.Summary.copy, saved]
    for way in ways + [lambda each: each.fresh().merge(each)] * (member.name not in ORDERED):
        summary = of(member.make(), 1, 2)
        twin = of(way(summary), 3)
        assert (of(summary, 4, 5).count, twin.count) == (4, 3)
    assert len(of(summary, *range(20_000))._backlog) < 10_000


def test_pairs_that_come_one_at_a_time():
    summary = streams.CorrelatedAggregate("sum")
    for x in range(1, 6):
        summary.update(x, 10 * x)
    assert summary.result() == 90


def test_a_quantile_can_be_a_percentage():
    summary = of(Quantiles(), range(1, 101))
    assert (summary.quantile("95%"), summary.quantile(["7%", 1]).tolist()) == (95, [7, 100])


def test_a_histogram_saved_in_format_2_opens_and_carries_on():
    summary = of(tm.load(STORED / "Histogram-v-optimal-2.model"), [5.25] * 1000)
    assert summary.result()["mean"].to_pylist() == pytest.approx([0, 1e9, 5, 5.25], abs=1e-6)
