"""Inputs that are easy to misread."""

import datetime as dt
import uuid

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm

TILL = """\
Date,Time,Who,Item
30/10/2016,9:58 PM,1,jam
30/10/2016,09:58:11,1,tea
31/10/2016,,2,tea
Total,,,
"""


def written(path, text):
    path.write_text(text)
    return path


def baskets(*data, **options):
    return [sorted(basket) for basket in tm.transactions(*data, **options).baskets.to_lists()]


@pytest.mark.parametrize("time", ["date+time", ["Date", "Time"]])
def test_a_date_and_a_clock_make_one_time(tmp_path, time):
    sales = tm.transactions(
        written(tmp_path / "t.csv", TILL), customer="Who", time=time, item="Item"
    )
    times = [dt.datetime(2016, 10, 30, 21, 58), dt.datetime(2016, 10, 30, 9, 58, 11), None]
    assert sales.to_arrow()["Date+Time"].to_pylist() == times
    assert len(sales) == 3
    assert tm.sequences(sales, min_count=1, min_length=2)[0]["sequence"] == [["tea"], ["jam"]]


def test_typed_dates_and_clocks_join_and_are_no_items():
    table = pa.table({"d": [dt.date(2020, 1, 2)], "t": [dt.time(3, 4)], "tea": [True]})
    sales = tm.transactions(table.to_reader(), time="d+t", layout="onehot")
    assert sales.times.to_pylist() == [dt.datetime(2020, 1, 2, 3, 4)]
    assert sales.baskets.to_lists() == [["tea"]]
    assert len(sales.where("d = '2020-01-02' AND t < '04:00'")) == 1
    named_so = tm.transactions({"a+b": [7], "items": [["tea"]]}, item="items", time="a+b")
    assert named_so.times.to_pylist() == [7]


def test_a_clock_alone_asks_for_its_date(tmp_path):
    path = written(tmp_path / "t.csv", TILL.removesuffix("Total,,,\n"))
    with pytest.raises(tm.TidemineError, match=r'time="DATE\+Time"'):
        tm.transactions(path, basket="Who", item="Item", time="Time")
    with pytest.raises(tm.TidemineError, match=r"'1' .* is not a time of day"):
        tm.transactions(path, basket="Who", item="Item", time="Date+Who")


@pytest.mark.parametrize(
    ("name", "text", "last"),
    [
        ("tabs.dat", "1 2 3\n2 3\t4\n", ["2", "3", "4"]),
        ("comma.dat", "a b\n" * 20 + "c,d e\n", ["c,d", "e"]),
        ("commas.dat", "rye bread\nrye bread,tea\n", ["rye bread", "tea"]),
        ("by_size.basket", "tea\n" * 200 + "jam;tea\n", ["jam", "tea"]),
        ("numbers.basket", "1\n" * 200 + "1,2\n", ["1", "2"]),
        ("numbers.dat", "1\n" * 200 + "1 2\n", ["1", "2"]),
    ],
)
def test_the_separator_of_basket_lines(tmp_path, name, text, last):
    assert baskets(written(tmp_path / name, text))[-1] == last


def test_lines_that_were_not_split_are_pointed_out(tmp_path):
    path = written(tmp_path / "words.txt", "tea jam\n" * 10)
    assert '`separator=" "`' in tm.transactions(path, layout="lines").report.notes[0]
    assert baskets(path, layout="lines", separator=" ")[0] == ["jam", "tea"]


def test_rows_of_one_cell_are_split():
    assert baskets(np.array([["tea,jam"], ["tea"]]), separator=",") == [["jam", "tea"], ["tea"]]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ([["tea"]], {"sheet": "May"}),
        ({"tea": [True], "jam": [False]}, {"separator": ","}),
        ({"plan": ["a,b"]}, {"layout": "records", "separator": ","}),
        ({"items": [["a,b"]]}, {"item": "items", "separator": ","}),
        (np.eye(2, dtype=bool), {"separator": ","}),
    ],
)
def test_an_option_that_cannot_apply_is_refused(data, options):
    with pytest.raises(tm.TidemineError, match=f"`{list(options)[-1]}` does not apply"):
        tm.transactions(data, **options)


def test_loaded_baskets_take_no_other_layout():
    with pytest.raises(tm.TidemineError, match="`layout` cannot change them"):
        tm.transactions(tm.transactions([["tea"]]), layout="records")


def test_bytes_and_uuids_become_text_that_files_can_hold(tmp_path):
    code = uuid.UUID(int=2**127)
    table = pa.table({"b": [1], "i": pa.array([code.bytes], pa.uuid())})
    assert baskets(table, basket="b", item="i") == baskets([[code]]) == [[str(code)]]
    assert len(tm.itemsets([[code]], include=code)) == 1
    tm.itemsets([[b"\xff", b"tea"]], min_length=2).write(tmp_path / "sets.csv")
    assert tm.read(tmp_path / "sets.csv")[0]["items"] == ["\\xff", "tea"]


def test_a_word_among_numbers_names_the_remedy(tmp_path):
    path = written(tmp_path / "s.csv", "b,i,price\n1,tea,free\n2,jam,3\n")
    sales = tm.transactions(path, basket="b", item="i")
    with pytest.raises(tm.TidemineError, match="TRY_CAST"):
        sales.where("price > 2")
    assert sales.where("TRY_CAST(price AS DOUBLE) > 2").baskets.to_lists() == [["jam"]]


def test_na_is_missing_among_numbers_and_a_name_among_items(tmp_path):
    text = "b,i,price,day\n1,NA,NA,NA\n2,7,10.5,2017-04-01\n3,7,inf,2017-04-01\n4,7,4,2017-04-01\n"
    sales = tm.transactions(written(tmp_path / "s.csv", text), basket="b", item="i", time="day")
    assert sales.where("price > 5").keys["b"].to_pylist() == [2, 3]
    assert sales.where("price IS NULL AND day IS NULL").baskets.to_lists() == [["NA"]]


def test_a_file_with_only_na_takes_the_type_of_the_others(tmp_path):
    written(tmp_path / "1.csv", "id,x\n1,NA\n")
    written(tmp_path / "2.csv", "id,x\n2,1.5\n")
    assert tm.records(tmp_path / "*.csv").to_arrow()["x"].to_pylist() == [None, 1.5]


def test_items_from_a_column_of_floats_meet_the_whole_numbers(tmp_path):
    roles = {"basket": "b", "item": "i"}
    floats = written(tmp_path / "1.csv", "b,i\n1,7.0\n1,8.0\n2,\n")
    written(tmp_path / "2.csv", "b,i\n3,7\n")
    assert baskets(floats, **roles) == [["7", "8"], []]
    both = tm.itemsets(tm.partitions(str(tmp_path / "?.csv"), **roles), min_count=2)
    assert [(row["items"], row["count"]) for row in both] == [(["7"], 2)]
    assert baskets(written(tmp_path / "a.basket", "7,8.0\n8,7.0\n")) == [["7", "8"]] * 2
    assert baskets(written(tmp_path / "b.basket", "250,250.0,250.1\n")) == [
        ["250", "250.0", "250.1"]
    ]
    shelves = tm.Taxonomy(floats, item="i", levels="b")
    assert shelves.ancestors(7) == ["b:1"]


def test_items_that_only_look_alike_are_pointed_out():
    [note] = tm.transactions([["rye bread"], ["rye\xa0bread"]]).report.notes
    assert r"'rye bread' and 'rye\xa0bread'" in note


@pytest.mark.parametrize("row", ["5.00011E+12,tea", '1,"1,407"'])
def test_ids_that_a_spreadsheet_reformatted_are_pointed_out(tmp_path, row):
    sales = tm.transactions(written(tmp_path / "s.csv", f"b,i\n{row}\n"), basket="b", item="i")
    assert "export the column as text" in sales.report.notes[0]
