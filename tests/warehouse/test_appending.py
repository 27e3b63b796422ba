"""Blocks, later files that differ, repeats, and taking data back."""

import datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tidemine as tm
from tests.warehouse.sales import contents, listed, passing, sales

KEYED = {"basket": "id", "item": "item"}


def blocks(shop):
    return {row["block"]: row["baskets"] for row in shop.blocks().to_pylist()}


def files(shop):
    return {path: path.read_bytes() for path in shop.path.rglob("*") if path.is_file()}


def csv(folder, text, name="in.csv"):
    (folder / name).write_text(text.replace(" ", "\n") + "\n")
    return folder / name


@pytest.mark.parametrize(
    ("every", "right"),
    [
        ("day", {"2025-08-31": 1, "2025-09-01": 2, "2025-09-07": 1}),
        ("week", {"2025-08-25": 1, "2025-09-01": 3}),
        ("month", {"2025-08": 1, "2025-09": 3}),
    ],
)
def test_a_basket_takes_its_earliest_time_and_late_ones_join_their_period(make, every, right):
    shop = make(roles=KEYED, time="t", every=every)
    times = ["2025-09-01 00:10", "2025-08-31 23:50", "2025-09-01 09:00", "2025-09-07 23:59", None]
    shop.append({"id": [1, 1, 2, 3, 4], "item": list("abccd"), "t": times})
    shop.append({"id": [5], "item": ["a"], "t": ["2025-09-01 08:00"]})
    assert blocks(shop) == right | {"undated": 1}
    assert shop.where(f"_block = '{next(iter(right))}'").coded().to_lists() in (
        [["a", "b"]],
        [["b", "a"]],
    )


def test_periods_follow_the_columns_time_zone(make):
    shop = make(roles=KEYED, time="t", every="day")
    moment = pa.array([datetime.datetime(2025, 3, 1, 23, 30)]).cast(
        pa.timestamp("us", "Asia/Tokyo")
    )
    shop.append(pa.table({"id": [1], "item": ["a"], "t": moment}))
    assert blocks(shop) == {"2025-03-02": 1}
    assert len(shop.where("t >= '2025-03-02'")) == 1


def test_context_and_split_by(make, tmp_path):
    shop = make(roles={"basket": ["branch", "id"], "item": "item"}, split_by="branch")
    path = csv(tmp_path, "id,item 1,tea 1,jam 2,tea")
    shop.append(path, "a", context={"branch": "../west"})
    shop.append(path, "b", context={"Branch": "east"})
    assert blocks(shop) == {"a/../west": 2, "b/east": 2}
    assert {path.parent.name for path in files(shop)} == {"shop.tm", "rows", "derived"}
    with pytest.raises(tm.TidemineError, match="cannot give 'item'"):
        shop.append(path, context={"branch": "north", "item": "x"})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            {"id": [7, 7], "item": ["a", "b"], "r": ["e", "w"]},
            "Basket '7' has rows with r 'e' and 'w'",
        ),
        (
            {"id": [9, 2, 1], "item": list("abc"), "r": ["e"] * 3},
            "Basket '2' is stored.*'first'.*replace",
        ),
        ({"id": ["2"], "item": ["a"], "r": ["e"]}, "Basket '2' is stored"),
        ({"item": ["a"], "r": ["e"]}, "no column 'id'.*`context`"),
        (
            {"id": [7, 8], "item": ["a", "b"], "r": ["e", "e"], "n": ["3", "n/a"]},
            "'n' is stored as int64.*'n/a'",
        ),
        (
            {"id": [7], "item": ["a"], "r": ["e"], "n": [datetime.date(2025, 1, 1)]},
            "stored as int64",
        ),
        ([["a", "b"]], "no columns"),
    ],
)
def test_refused_data_writes_nothing(make, data, message):
    shop = make(roles=KEYED, split_by="r")
    shop.append({"id": [1, 2], "item": ["a", "b"], "r": ["e", "w"], "n": [1, 2]}, "first")
    before = files(shop)
    with pytest.raises(tm.TidemineError, match=message):
        shop.append(data)
    assert files(shop) == before


def test_overlap_is_found_among_text_and_composite_keys(make):
    shop = make(roles={"basket": ["till", "id"], "item": "item"})
    shop.append({"till": ["A", "B", None], "id": ["x-1", "x-2", "007"], "item": list("abc")})
    shop.append({"till": ["B", "A", None], "id": ["x-1", "x-2", "7"], "item": list("abc")})
    for till, key in (("B", " x-2 "), (None, "007")):
        with pytest.raises(tm.TidemineError, match="is stored already"):
            shop.append({"till": ["C", till], "id": ["x-1", key], "item": ["a", "b"]})
    assert len(shop) == 6


@pytest.mark.parametrize("convert", [lambda rows: rows, pa.Table.to_pandas, pl.from_arrow])
def test_the_same_data_twice_changes_nothing_and_says_so(make, caplog, convert):
    shop = make(every="week")
    assert shop.append(convert(sales(0, 50)), "jan")
    before = files(shop)
    assert not shop.append(convert(sales(0, 50)))
    assert "stored already, as the append 'jan'" in caplog.text
    assert not shop.replace("jan", convert(sales(0, 50)))
    assert files(shop) == before
    with pytest.raises(tm.TidemineError, match="use replace"):
        shop.append(sales(1, 50), "jan")


def test_later_files_join_up(make, tmp_path):
    shop = make(roles=KEYED, customer="who")
    shop.append(pd.DataFrame({"id": [1, 1], "item": [7, 8], "who": [5.0, None], "price": [1, 2]}))
    shop.append(csv(tmp_path, "Price,WHO,code,item,id 3,5,1.10,7,2 4,6,x,8,2"))
    assert shop.schema.field("item").type == shop.schema.field("who").type == pa.int64()
    assert listed(tm.itemsets(shop, min_count=2)) == [((7,), 2), ((8,), 2), ((7, 8), 2)]
    receipt = shop.append(csv(tmp_path, "id,item,who,price,code A3,007,5,0.5,1.10 A3,7,5,1,2"))
    assert "'item' was stored as int64, and is now string" in str(receipt)
    assert listed(tm.itemsets(shop.where("who = 5"), min_count=3)) == [(("7",), 3)]
    assert shop.where("code = '1.10'").row_count == 2
    assert shop.where("code IS NULL AND price < 1.5").row_count == 1
    stored = {pq.read_schema(path).field("price").type for path in shop.path.glob("rows/*")}
    assert stored == {pa.float64()}
    with pytest.raises(tm.TidemineError, match="Basket '2' is stored"):
        shop.append({"id": [2], "item": [1], "who": [1]})


def test_dates_meet_timestamps_and_a_blank_column_takes_a_later_type(make, tmp_path):
    shop = make(roles=KEYED, time="t", every="day")
    shop.append(csv(tmp_path, "id,item,t,n 1,a,2025-01-01,"))
    shop.append(csv(tmp_path, "id,item,t,n 2,a,2025-01-01T12:00:00,4"))
    shop.append(csv(tmp_path, "id,item,t,n 3,a,02/01/2025,"), day_first=True)
    assert blocks(shop) == {"2025-01-01": 2, "2025-01-02": 1}
    assert len(shop.where("t > '2025-01-01 06:00:00'")) == 2
    assert shop.to_arrow("n")["n"].to_pylist() == [None, 4, None]


def test_bare_baskets_and_lists_in_cells(make, tmp_path):
    shop = make(roles={"item": "items"}, separator=";", ignore_case=True)
    shop.append([["tea", "Jam"], []])
    shop.append(csv(tmp_path, "tea;jam tea", "more.basket"))
    shop.append(csv(tmp_path, "items,store TEA;jam,3"))
    shop.append(tm.transactions([["jam"]]))
    assert len(shop) == 6
    assert listed(tm.itemsets(shop, min_count=1)) == [
        (("jam",), 4),
        (("tea",), 4),
        (("jam", "tea"), 3),
    ]
    assert len(shop.where("list_contains(items, 'tea') AND store IS NULL")) == 3


def test_plain_records(make, tmp_path):
    shop = make(roles={}, time="day", every="month", split_by="plan")
    shop.append(csv(tmp_path, "day,plan,age 2025-01-03,gold,30 2025-02-01,gold,41 2025-02-09,,52"))
    assert shop.blocks()["block"].to_pylist() == ["2025-01/gold", "2025-02/gold", "2025-02/null"]
    assert shop.where("age > 35").rows("age").read_all()["age"].to_pylist() == [41, 52]
    assert shop.delete("plan IS NULL").rows == 1
    assert len(shop) == 2
    with pytest.raises(tm.TidemineError, match="plain records"):
        tm.itemsets(shop, 0.5)


def test_drop_and_replace_touch_only_their_own_rows(make):
    shop = make(every="week")
    shop.append(sales(0), "kept")
    kept = {path for path in files(shop) if path.suffix == ".parquet"}
    shop.append(sales(1).append_column("extra", sales(1)["id"]), "wrong")
    shop.replace("wrong", sales(2))
    assert contents(shop.to_arrow()) == contents(pa.concat_tables([sales(0), sales(2)]))
    with pytest.raises(tm.TidemineError, match="is stored already"):
        shop.replace("wrong", sales(0))
    with pytest.raises(tm.TidemineError, match="no rows"):
        shop.replace("wrong", sales(2).slice(0, 0))
    with pytest.raises(tm.TidemineError, match="Did you mean 'wrong'"):
        shop.drop("wrung")
    shop.drop("wrong")
    assert {path for path in files(shop) if path.suffix == ".parquet"} == kept
    assert "s2" not in shop.catalogue().to_pylist()
    assert shop.appends()["name"].to_pylist() == ["kept"]


def test_deleted_rows_are_gone_from_every_file(make, eager):
    shop, rows = make(every="week"), sales(0).to_pylist()
    for row in rows:
        row["who"] = "zz-forget-me" if row["who"] == 7 else f"c{row['who']}"
        row["item"] = "zz-embarrassing" if row["who"] == "zz-forget-me" else row["item"]
    shop.track("all", tm.ItemsetModel(0.01))
    shop.track("recent", tm.Window(tm.ItemsetModel(0.01), size=2))
    shop.track("habits", tm.SequenceModel(0.9, max_length=1))
    shop.append(rows)

    def traces():
        plain = [path for path, data in files(shop).items() if b"zz-" in data]
        return plain + [
            p for p in shop.path.glob("rows/*") if "zz-" in str(pq.read_table(p).to_pylist())
        ]

    assert {path.parent.name for path in traces()} == {"shop.tm", "rows", "derived", "models"}
    shop.delete("who = 'zz-forget-me'")
    assert traces() == []
    assert not shop.append(rows)  # the old export does not bring them back
    left = passing(pa.Table.from_pylist(rows), "who <> 'zz-forget-me'")
    assert contents(shop.to_arrow()) == contents(left)
    assert shop.replace("1", rows).rows == len(rows)  # unless it is asked to


@pytest.mark.parametrize("name", ["../out", "/etc/x", "a\\b", "..", "", "a\nb", "x" * 300, 1.5])
def test_bad_names_are_refused(make, name):
    with pytest.raises(tm.TidemineError, match="cannot name an append"):
        make().append(sales(0, 5), name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basket": "id"}, "`item`"),
        (KEYED | {"every": "week"}, "`time`"),
        (KEYED | {"time": "t", "every": "fortnight"}, "day, week, month"),
        (KEYED | {"stored_support": 5}, "`stored_support`"),
        (KEYED | {"split_by": "_block"}, "cannot be the name"),
    ],
)
def test_bad_settings_are_refused(tmp_path, options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.Warehouse.create(tmp_path / "x.tm", **options)
    assert not list(tmp_path.iterdir())


def test_opening_never_creates_and_creating_never_overwrites(make, tmp_path):
    with pytest.raises(tm.TidemineError, match="does not exist"):
        tm.Warehouse(tmp_path / "shop.tm")
    with pytest.raises(tm.TidemineError, match="is not a warehouse"):
        tm.Warehouse(tmp_path)
    assert isinstance(make("odd #?% name").path, Path)
    with pytest.raises(tm.TidemineError, match="a warehouse already"):
        make("odd #?% name")
    with pytest.raises(tm.TidemineError, match="not an empty folder"):
        make(".")


def test_records_leave_out_a_closing_total(make, tmp_path):
    (path := tmp_path / "costs.csv").write_text("store,cost\n1,2\n2,3\n3,4\nTotal,9\n")
    shop = make(roles={})
    assert "is a total" in repr(shop.append(path, context={"year": 2025}))
    assert shop.to_arrow(["store", "cost"]) == tm.records(path).to_arrow()
