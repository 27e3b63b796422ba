"""Every value survives every format, whatever kind of result holds it."""

import csv
import datetime
import io
import json
import math

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidemine as tm
from tidemine.data.readers.files import File
from tidemine.results import files
from tidemine.results.plain import PlainTable
from tidemine.runtime.messages import printable

NAMES = [
    *("salt, fine", "rye bread", "crème", "寿司", "a|b", 'a "b"', "007", "NA", "NaN", "2024-01-01"),
    *("a + b", "a > b", "+", ">", "a +", "> a", "c++", "back\\slash", "\\", "\\n", "\\&", "", " "),
    *("=1+1", "+1", "-1", "@SUM(A1)", "'=1", "''+", "'tis", " =1", "a;=1+1", "a;\t=1", ";\n-"),
    *(
        "two\nlines",
        "\r",
        "\t",
        "\x1b[31mred",
        "\x9b2J",
        "\u202eevil",
        "\x00",
        '":"NaN"',
        "P1DT0H0M0S",
    ),
]
SET, SEQUENCE = pa.list_(pa.string()), pa.list_(pa.list_(pa.string()))


def text_of(table, name):
    stream = io.BytesIO()
    files.format_named(name).write(PlainTable.from_arrow(table), stream)
    return stream.getvalue().decode()


def round_trip(table, path):
    PlainTable.from_arrow(table).write(path)
    return files.format_of(path).read(File(path), lambda names, steps: table.schema)


@pytest.fixture(params=files.FORMATS, scope="module")
def path(request, tmp_path_factory):
    return tmp_path_factory.mktemp("formats") / f"result.{request.param}"


def test_awkward_names_survive_beside_each_other(path):
    pairs = [[a, b] for a in NAMES for b in NAMES] + [[name] for name in NAMES] + [[]]
    table = pa.table({"items": pa.array(pairs, SET), "count": range(len(pairs))})
    assert round_trip(table, path).to_pylist() == table.to_pylist()


name = st.text("ab +>\\'=;,\"\n&x1-\x1b", max_size=5) | st.text(
    st.characters(codec="utf-8"), max_size=3
)


@settings(max_examples=40)
@given(st.lists(st.lists(st.lists(name, min_size=1), min_size=1), min_size=1, max_size=5))
def test_any_sequence_survives(path, sequences):
    table = pa.table({"sequence": pa.array(sequences, SEQUENCE), "count": range(len(sequences))})
    assert round_trip(table, path).to_pylist() == table.to_pylist()


def test_numbers_survive_exactly(path):
    floats = [
        1.0,
        0.1 + 0.2,
        -0.0,
        1e-300,
        9999999999.0,
        1e10,
        1e22,
        math.inf,
        -math.inf,
        math.nan,
        None,
    ]
    table = pa.table({"x": floats, "whole": [1.0] * 11, "n": [2**62, None, *range(9)]})
    back = round_trip(table, path)
    assert back.schema.types == table.schema.types
    assert repr(back.to_pylist()) == repr(table.to_pylist())


def test_durations_survive(path):
    waits = [datetime.timedelta(days=14), datetime.timedelta(0), None]
    waits += [datetime.timedelta(hours=27, microseconds=1), -datetime.timedelta(seconds=90.5)]
    table = pa.table({"wait": waits, "fine": pa.array([1, 2, 3, 4, 5], pa.duration("ns"))})
    assert round_trip(table, path).equals(table)


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize("labels", [pa.array([-5, 2**53 + 1]), pa.array([1, 2**64 - 1], "uint64")])
def test_numeric_labels_stay_numbers(tmp_path, suffix, labels):
    table = pa.table({"items": pa.ListArray.from_arrays([0, 1, 2], labels)})
    assert round_trip(table, tmp_path / f"a.{suffix}").to_pylist() == table.to_pylist()


def test_many_rows_keep_their_order(path):
    rows = 300_000
    items = pa.ListArray.from_arrays(range(rows + 1), pa.array(["a,b", "c", "d"] * (rows // 3)))
    table = pa.table({"items": items, "count": range(rows)})
    back = round_trip(table, path)
    assert back["count"].equals(table["count"])
    assert back["items"].cast(SET).equals(table["items"])


def test_csv_is_plain_where_it_can_be():
    table = pa.table(
        {"sequence": [[["a", "b"], ["c"]], [["x, y"]]], "n": [3, 1], "share": [1.0, 0.25]}
    )
    assert text_of(table, "csv") == 'sequence,n,share\na + b > c,3,1.0\n"x, y",1,0.25\n'


@pytest.mark.parametrize("separator", [",", ";"])
def test_no_csv_cell_is_a_formula(separator):
    table = pa.table({"items": [[a, b] for a in NAMES for b in NAMES], "=name": NAMES * len(NAMES)})
    for row in csv.reader(io.StringIO(text_of(table, "csv")), delimiter=separator):
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


@pytest.mark.parametrize("name", ["csv", "jsonl"])
def test_text_formats_cannot_drive_a_terminal(name):
    lines = text_of(pa.table({"items": [[name] for name in NAMES]}), name).split("\n")
    assert len(lines) == len(NAMES) + 1 + (name == "csv")
    assert all(printable(line) == line for line in lines)


def test_json_is_strict():
    table = pa.table({"items": [["=1", "é"]] * 3, "x": [math.inf, math.nan, 1.5]})
    lines = text_of(table, "jsonl").splitlines()
    rows = [json.loads(line, parse_constant=pytest.fail) for line in lines]
    assert rows == [{"items": ["=1", "é"], "x": x} for x in ("Infinity", "NaN", 1.5)]


@pytest.mark.parametrize(
    ("suffix", "edit", "refusal"),
    [
        ("csv", lambda text: text + "  \n,,\n", None),
        ("csv", lambda text: text.replace("items,", "items ,"), None),
        ("csv", lambda text: "Report,,\n\n" + text, "Remove what is above the header"),
        ("csv", lambda text: text.replace(",", ", "), "a space after each comma"),
        ("jsonl", lambda text: "\ufeff" + text.replace("\n", "\r"), None),
    ],
)
def test_a_result_that_was_edited_by_hand(tmp_path, suffix, edit, refusal):
    found, path = tm.itemsets([["tea", "jam"], ["tea"]], 0.5), tmp_path / f"sets.{suffix}"
    found.write(path)
    path.write_text(edit(path.read_text()), "utf-8")
    if refusal is None:
        assert list(tm.read(path)) == list(found)
    else:
        with pytest.raises(tm.TidemineError, match=refusal):
            tm.read(path)


def test_sides_of_two_types_are_refused(tmp_path):
    path = tmp_path / "rules.jsonl"
    tm.rules([[1, 2]], min_count=1).head(1).write(path)
    path.write_text(path.read_text().replace("[2]", '["2"]'))
    with pytest.raises(tm.TidemineError, match="items of different types"):
        tm.read(path)
