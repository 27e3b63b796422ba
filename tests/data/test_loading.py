import random
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from scipy import sparse

import tidemine as tm
from tests.oracle import baskets
from tidemine.data.loading import LayoutNeeded
from tidemine.data.readers import parquet, table

LISTS = [["tea", "jam"], ["tea"], ["oat", "jam"]]
ANSWER = [["jam", "oat"], ["jam", "tea"], ["tea"]]
LONG = {"b": [1, 1, 2, 3, 3], "i": ["tea", "jam", "tea", "oat", "jam"]}
FLAGS = {"tea": [1, 1, 0], "jam": [1, 0, 1], "oat": [0, 0, 1], "fig": [0, 0, 0]}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def in_form(form, columns, folder):
    arrow = pa.table(columns)
    if form == "parquet":
        pq.write_table(arrow, folder / "a.parquet", row_group_size=7)
        return folder / "a.parquet"
    if form == "feather":
        feather.write_feather(arrow, folder / "a.feather")
        return folder / "a.feather"
    if form == "csv":
        pl.from_arrow(arrow).write_csv(folder / "a.csv")
        return folder / "a.csv"
    if form == "xlsx":
        rows = zip(*columns.values(), strict=True)
        return workbook(
            folder / "a.xlsx", notes=[["Hello"]], sales=[["Title"], [], list(columns), *rows]
        )
    return {
        "arrow": lambda: pa.Table.from_batches(arrow.to_batches(5), arrow.schema),
        "pandas": arrow.to_pandas,
        "categories": lambda: arrow.to_pandas().astype("category"),
        "objects": lambda: arrow.to_pandas().astype(object),
        "polars": lambda: pl.from_arrow(arrow),
        "lazy": lambda: (
            pl.from_arrow(arrow).lazy().with_columns(pl.col(pl.String).cast(pl.Categorical))
        ),
        "dict": lambda: columns,
        "dicts": arrow.to_pylist,
    }[form]()


FORMS = ["parquet", "feather", "csv", "xlsx", "arrow", "pandas", "categories", "objects"]
FORMS += ["polars", "lazy", "dict", "dicts"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(12))
def test_long_tables_match_the_oracle(form, seed, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "PIECE_ROWS", 9)
    monkeypatch.setattr(parquet, "PIECE_ROWS", 9)
    rng = random.Random(seed)
    gaps = [None] * (seed % 2)
    ids = rng.choice(
        [[-3, 1, 2, 5, 9, 11], [1, 2, 4 * 10**12], ["a", "b", "a long id of an order", "7"]]
    )
    names = rng.choice([["tea", "jam", "oat", "é"], [5, 6, 9, 4 * 10**9], [2, 3, 4, 8]])
    rows = [
        (
            rng.choice([*ids, *gaps]),
            rng.choice(["n", "s", *gaps]),
            rng.choice([*names, *gaps]),
            rng.choice([1, 1, 2, 0, -1]),
        )
        for _ in range(60)
    ]
    if seed % 3:
        rows.sort(key=lambda row: str(row[:2]))
    data = in_form(
        form, dict(zip("bsiq", map(list, zip(*rows, strict=True)), strict=True)), tmp_path
    )
    label = (lambda item: item and str(item)) if form == "csv" else (lambda item: item)
    for key, quantity in (("b", None), ("b", "q"), (["b", "s"], "q")):
        loaded = tm.transactions(data, basket=key, item="i", quantity=quantity)
        plain = [(row[: len(key)], label(row[2]), row[3] if quantity else 1) for row in rows]
        assert baskets.of(loaded) == baskets.of_rows(plain)
        counts = np.bincount(loaded.baskets.codes, minlength=len(loaded.baskets.labels)).tolist()
        assert loaded.baskets.item_counts.tolist() == counts == sorted(counts, reverse=True)
        assert all(counts)
    kept = [row for row, given in zip(plain, rows, strict=True) if given[1] == "n"]
    assert baskets.of(loaded.where("s = 'n'")) == baskets.of_rows(kept)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("kind", [pa.int64(), pa.string()])
def test_many_distinct_items_on_all_threads(shuffled, kind):
    size = 60_000
    keys = np.repeat(np.arange(size) * 7919, 3)
    items = np.column_stack([np.arange(size) + 10**10, np.zeros(size, int), np.ones(size, int)])
    order = np.random.default_rng(0).permutation(3 * size) if shuffled else slice(None)
    frame = pa.table(
        {"b": pa.array(keys[order]).cast(kind), "i": pa.array(items.ravel()[order]).cast(kind)}
    )
    loaded = tm.transactions(frame, basket="b", item="i")
    assert loaded.baskets.item_counts.tolist() == [size, size] + [1] * size
    own = loaded.baskets.labels.take(loaded.baskets.codes[2::3]).cast(pa.int64()).to_numpy()
    assert ((own - 10**10) * 7919).tolist() == loaded.keys["b"].cast(pa.int64()).to_pylist()


@pytest.mark.parametrize(
    "data",
    [
        LISTS,
        [{"tea", "jam"}, ("tea", "tea ", "", None, float("nan"), pd.NA), np.array(["oat", "jam"])],
        pd.Series(LISTS),
        pl.Series(LISTS),
        pa.array(LISTS),
        pd.DataFrame({"items": LISTS}),
        pl.DataFrame({"items": LISTS}),
        pd.DataFrame(FLAGS).astype(bool),
        pd.DataFrame(FLAGS, pd.Index([7, 8, 9], name="id")).astype(pd.SparseDtype(bool, False)),
    ],
)
def test_shapes_that_need_no_options(data):
    assert baskets.of(tm.transactions(data)) == ANSWER


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (["tea,jam", "tea", "jam, oat"], {"separator": ","}),
        ({"n": [1, 2, 3], "i": ["tea|jam", "tea", "jam|oat|"]}, {"item": "i", "separator": "|"}),
        (
            {"b": [1, 2, 1, 3], "i": [["tea"], ["tea"], ["jam"], ["oat", "jam"]]},
            {"basket": "b", "item": "i"},
        ),
        (
            pd.DataFrame([*(row + [np.nan] * (3 - len(row)) for row in LISTS), [None] * 3]),
            {"layout": "lines"},
        ),
        (pd.DataFrame(LONG).set_index("b"), {"basket": "b", "item": "i"}),
        (FLAGS | {"id": [5, 6, 7]}, {"layout": "onehot", "basket": "id"}),
        (pd.DataFrame(FLAGS).replace(0, np.nan), {"layout": "onehot"}),
        (pd.DataFrame(FLAGS).astype(pd.SparseDtype(int, 1)), {"layout": "onehot"}),
    ],
)
def test_other_layouts(data, options):
    assert baskets.of(tm.transactions(data, **options)) == ANSWER


def test_one_hot_and_record_files(tmp_path):
    pd.DataFrame(FLAGS).astype(bool).to_csv(tmp_path / "a.csv")
    assert baskets.of(tm.transactions(tmp_path / "a.csv", layout="onehot")) == ANSWER
    (tmp_path / "b.csv").write_text("plan,age\nfree,30\n,\npaid,\n")
    loaded = tm.transactions(tmp_path / "b.csv", layout="records")
    assert baskets.of(loaded) == [["age=30", "plan=free"], ["plan=paid"]]
    assert baskets.of(loaded.where("age > 4")) == [["age=30", "plan=free"]]


def test_matrices():
    dense = np.array([[1, 0, 1], [0, 0, 0]])
    for data, layout in ((dense > 0, None), (sparse.coo_array(dense), None), (dense, "onehot")):
        assert baskets.of(tm.transactions(data, layout=layout)) == [[], [0, 2]]
    assert baskets.of(tm.transactions(np.array([[5, 6], [6, 7]]))) == [[5, 6], [6, 7]]


def test_labels_keep_their_type_or_meet_by_their_text():
    assert baskets.of(tm.transactions([[4_000_000_000, 5], [], [5]])) == [
        [],
        [5],
        [5, 4_000_000_000],
    ]
    assert baskets.of(tm.transactions([[7, "7", "007", 7.0, 2**70]])) == [["007", str(2**70), "7"]]
    assert baskets.of(tm.transactions([[1, 1.5], [2]])) == [[1, 1.5], [2]]
    assert baskets.of(tm.transactions([["a", 1], ["a\0b", "a,b"]])) == [["1", "a"], ["a\0b", "a,b"]]
    assert tm.transactions([[date(2017, 4, 1)]]).baskets.labels.type == pa.date32()
    gapped = pd.DataFrame({"b": [1, 1], "i": [7, None]})
    assert tm.transactions(gapped, basket="b", item="i").baskets.labels.type == pa.int64()


def test_spreadsheets(tmp_path):
    rows = [["b", "i", "t"], [1, 7, date(2017, 4, 1)], [1, "007", datetime(2017, 4, 1, 8)]]
    path = workbook(tmp_path / "a.xlsx", jan=rows, feb=rows[:2])
    with pytest.raises(tm.TidemineError, match=r"'jan', 'feb'.*`sheet`"):
        tm.transactions(path, basket="b", item="i")
    loaded = tm.transactions(path, basket="b", item="i", time="t", sheet="Jan")
    assert baskets.of(loaded) == [["007", "7"]]
    assert [moment.hour for moment in loaded.column("t").to_pylist()] == [0, 8]
    assert baskets.of(tm.transactions(workbook(path, a=LISTS), layout="lines")) == ANSWER


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.feather", "a.json"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    (tmp_path / name).write_text("b,i\n1,tea\n")
    with pytest.raises(tm.TidemineError, match=name):
        tm.transactions(tmp_path / name, basket="b", item="i")


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (["tea,jam", "tea"], {}, "is a string"),
        ([1, 2], {}, "must be a list"),
        ([[["tea"]]], {}, "not a collection"),
        ([[True, False]], {}, "one-hot"),
        (None, {}, "must be a file"),
        (np.eye(2), {}, "onehot"),
        (LISTS, {"item": "i"}, "no columns"),
        (LISTS, {"layout": "wide"}, "must be one of"),
        (LONG, {"basket": "b"}, "`item`.*b, i"),
        (LONG, {"item": "i"}, "`basket`"),
        (LONG, {"basket": "i", "item": "i"}, "both"),
        (LONG, {"layout": "onehot"}, "'b', 2 .* `basket`"),
        (LONG, {"basket": "b", "item": "i", "decimal": ";"}, "`decimal`"),
        (LONG, {"basket": "b", "item": "i", "encoding": "nope"}, "`encoding`"),
    ],
)
def test_mistakes(data, options, cause):
    with pytest.raises(tm.TidemineError, match=cause):
        tm.transactions(data, **options)


def test_a_frame_of_unknown_layout_is_shown():
    with pytest.raises(LayoutNeeded, match="b, i\n    1, tea"):
        tm.transactions(pd.DataFrame(LONG))


def test_case_is_kept_and_noted(caplog):
    data = [["Tea", "jam"], ["tea", "TEA"]]
    [note] = tm.transactions(data).report.notes
    assert "'TEA' and 'Tea' and 'tea'" in note
    assert "`ignore_case" in note
    assert note in caplog.text
    assert baskets.of(tm.transactions(data, ignore_case=True)) == [["jam", "tea"], ["tea"]]


def test_loaded_baskets_pass_through_but_cannot_be_reread():
    loaded = tm.transactions(LONG, basket="b", item="i")
    assert tm.transactions(loaded) is tm.transactions(loaded, basket=["B"], item="i") is loaded
    with pytest.raises(tm.TidemineError, match="`customer`"):
        tm.transactions(loaded, customer="b")


def test_files_and_lists_load_without_pandas(tmp_path):
    columns = LONG | {"t": ["21/04/2017"] * 5, "q": [1.5, 1, -1, 1, None]}
    paths = [str(in_form(form, columns, tmp_path)) for form in ("csv", "parquet")]
    script = f"""
import sys, tidemine as tm
tm.transactions([[1, 2]]), tm.transactions([["a", "b"]])
tm.transactions({paths[0]!r}, layout="lines")
for path in {paths!r}:
    tx = tm.transactions(path, basket="b", item="i", customer="b", time="t", quantity="q")
    tx.where("month(t) = 4").events(), tx.to_arrow(), tx.times
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("odd", [None, "", " 7 ", "007", "a\0b", 2.5, 2**70])
@pytest.mark.parametrize("kind", [int, str])
def test_long_lists_with_one_odd_item(kind, odd):
    rng = random.Random(0)
    sizes = [0, 1, 15, 16, 17, 255, 256, 257, 900] * 30
    data = [[kind(rng.randrange(2000)) for _ in range(size)] * 2 for size in sizes] + [[odd]]
    loaded = tm.transactions(data).baskets
    texts = loaded.labels.cast(pa.string())
    expected = [{str(item).strip() for item in basket} - {"None", ""} for basket in data]
    found = type(loaded)(loaded.offsets, loaded.codes, texts).to_lists()
    assert [sorted(basket) for basket in found] == [sorted(basket) for basket in expected]
    assert all(np.all(np.diff(codes) > 0) for codes in np.split(loaded.codes, loaded.offsets))


@pytest.mark.parametrize(
    "keys",
    [
        ["8", "9", "10", "10", "10", "11", "9"],
        ["b", "aa", "aa", "ab", "b", "c", "c"],
        ["1", "1 ", " 1", "2", "2", "3", "3"],
        [1, 1, 1, 1, 1, 2, 3],
    ],
)
def test_keys_that_are_nearly_in_order(keys, monkeypatch):
    monkeypatch.setattr(table, "PIECE_ROWS", 3)
    loaded = tm.transactions({"b": keys, "i": list(range(7))}, basket="b", item="i")
    rows = [((str(key).strip(),), item, 1) for item, key in enumerate(keys)]
    assert baskets.of(loaded) == baskets.of_rows(rows)


def test_an_id_merged_down_several_rows_belongs_to_each(tmp_path):
    path = workbook(tmp_path / "a.xlsx", a=[["b", "i"], [1, "tea"], [None, "jam"], [2, "tea"]])
    book = openpyxl.load_workbook(path)
    book["a"].merge_cells("A2:A3")
    book.save(path)
    assert baskets.of(tm.transactions(path, basket="b", item="i")) == [["jam", "tea"], ["tea"]]
