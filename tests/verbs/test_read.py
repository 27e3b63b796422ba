"""What ``write`` stores, ``read`` brings back; and anything else is refused with the reason."""

import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tidemine as tm
from tidemine.evolving.changes.result import Changes
from tidemine.results.files import FORMATS
from tidemine.results.provenance import Provenance

NAMES = ["pepper, black", "oat cake", "pâté", "a|b", "=1+1", "007", "x + y", "2024-01-01"]
BASKETS = [NAMES[:4], NAMES[:3], NAMES[2:], NAMES[4:], NAMES[::2], NAMES[1:2]]
RULES = "antecedent,consequent,count,support,confidence,lift,antecedent_count,consequent_count\n"

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture(params=FORMATS)
def path(request):
    return f"found.{request.param}"


@pytest.mark.parametrize("verb", ["itemsets", "rules"])
def test_every_row_comes_back_in_its_order(verb, path):
    found = getattr(tm, verb)(BASKETS, min_count=1).sort("count", descending=False)
    found.write(path)
    back = tm.read(path)
    assert type(back) is type(found)
    assert list(back) == list(found)
    assert back.provenance.baskets == len(BASKETS)


def test_sequences_and_their_rules_come_back(path):
    year = tm.synthetic.shop(300)
    source = tm.transactions(year, item="department", customer="customer", time="bought_at")
    found = tm.sequences(source, min_support=0.9, max_length=3)
    for result in (found, found.rules(), found.rules().head(1), found.head(1)):
        result.write(path)
        back = tm.read(path)
        assert type(back) is type(result)
        assert list(back) == list(result)


@pytest.mark.parametrize("causes", [[None, None], [None, "007"]])
def test_changes_come_back(path, causes):
    counts = {
        "count_a": [0, 5],
        "count_b": [9, 1],
        "support_a": [0.0, 0.5],
        "support_b": [0.9, 0.1],
    }
    judged = {
        "ratio": [math.inf, 0.2],
        "q_value": [1e-9, 0.01],
        "explained_by": pa.array(causes, "string"),
    }
    table = pa.table({"items": [["tea"], ["007", "tea"]]} | counts | judged)
    Changes.from_arrow(table, Provenance("auto", 20, 1)).write(path)
    back = tm.read(path)
    assert type(back) is Changes
    assert back.to_arrow().equals(table)


def test_parquet_keeps_types_and_provenance():
    sales = pa.table({"order": [1, 1, 2, 2, 3], "sku": pa.array([7, 8, 7, 8, 7], pa.int16())})
    source = tm.transactions(sales, basket="order", item="sku").where("sku > 0")
    found = tm.rules(source, min_confidence=0.5)
    found.write("found.parquet")
    back = tm.read("found.parquet")
    assert back.provenance == found.provenance
    assert back.to_arrow().equals(found.to_arrow())


def test_itemsets_that_were_read_still_give_rules(path):
    tm.itemsets(BASKETS, min_count=2).write(path)
    assert list(tm.read(path).rules(0.5)) == list(tm.rules(BASKETS, None, 0.5, min_count=2))


def test_infinite_and_undefined_measures_come_back_and_sort(path):
    baskets = [["cup", "lid", "tray"], ["cup", "lid", "tray"], ["cup", "tray"], ["tray"]]
    tm.rules(baskets, min_count=1, max_length=2, measures=["conviction"]).write(path)
    back = tm.read(path).sort("conviction")
    conviction = {(*row["antecedent"], *row["consequent"]): row["conviction"] for row in back}
    assert next(iter(conviction.items())) == (("lid", "cup"), math.inf)
    assert conviction["cup", "lid"] == 1.5
    assert [pair[1] for pair, value in conviction.items() if math.isnan(value)] == ["tray"] * 2
    assert math.isnan(back[-1]["conviction"])


@pytest.mark.parametrize("verb", ["itemsets", "rules"])
def test_an_empty_result_comes_back_typed(verb, path):
    found = getattr(tm, verb)([["a"], ["b"], ["c"]], min_support=0.5)
    found.write(path)
    back = tm.read(path, kind=verb if path.endswith("jsonl") else None)
    assert type(back) is type(found)
    assert back.to_arrow().equals(found.to_arrow())


def test_a_csv_saved_again_by_a_spreadsheet(folder):
    text = "\ufeff" + RULES.replace("\n", "\r\n") + '"7","b, c",2,0.5,1,2,2,2\r\n\r\n'
    (folder / "found.csv").write_bytes(text.encode())
    (rule,) = tm.read("found.csv")
    assert (rule["antecedent"], rule["consequent"]) == (["7"], ["b, c"])
    assert isinstance(rule["lift"], float)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("sales.csv", "order,item\n1,tea\n", "not a result.*baskets"),
        ("a.csv", "items,count\ntea,1\n", "itemsets would also have the columns support"),
        ("a.csv", "items,count,support\ntea,many,0.5\n", "count of a.csv must hold numbers"),
        ("a.csv", "items,count,support\ntea,,0.5\n", "count of a.csv must hold numbers"),
        ("a.csv", "items,count,support\ntea,1,0\n", "do not fit together"),
        ("a.csv", "items,count,support\ntea,1\n", "Cannot read a.csv as CSV"),
        ("a.csv", "items,count,count,support\n", "two columns of one name"),
        ("a.csv", "items;count;support\ntea;1;1\n", "not separated by commas"),
        ("a.csv", RULES + "Total,,1,1,1,1,1,1\n", "consequent of a.csv must hold lists"),
        ("a.csv", "", "Cannot read a.csv as CSV"),
        ("a.jsonl", "[1, 2]\n", "not a JSON object"),
        ("a.jsonl", '{"items":"tea","count":1,"support":1}\n', "must hold lists of items"),
        ("a.jsonl", '{"items":[null],"count":1,"support":1}\n', "must hold lists of items"),
        ("a.jsonl", '{"items":["a"],"count":1,"support":1}\n{"items":["b', "as JSON Lines"),
        ("a.parquet", "PAR1", "Cannot read a.parquet as Parquet"),
        ("a.txt", "", "must end in"),
    ],
)
def test_other_files_are_refused(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(tm.TidemineError, match=message):
        tm.read(name)


def stored_with(**changes):
    """A file as format 1 defines it, written without tidemine."""
    provenance = {"method": "auto", "baskets": 4, "min_count": 2, "added_later": True}
    label = {"format": 1, "kind": "itemsets", "provenance": provenance} | changes
    table = pa.table({"items": [["tea"]], "count": [2], "support": [0.5]})
    pq.write_table(table.replace_schema_metadata({"tidemine": json.dumps(label)}), "a.parquet")
    return "a.parquet"


def test_format_1_opens():
    back = tm.read(stored_with())
    assert list(back) == [{"items": ["tea"], "count": 2, "support": 0.5}]
    assert back.provenance.min_count == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "result format 2.*Upgrade"),
        ({"kind": "os.system"}, "holds os.system.*Upgrade"),
        ({"provenance": None}, "damaged"),
    ],
)
def test_unknown_formats_are_refused(changes, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.read(stored_with(**changes))


def test_the_wrong_kind_is_refused():
    with pytest.raises(tm.TidemineError, match="holds itemsets, not rules"):
        tm.read(stored_with(), kind="rules")
