"""docs/limits.md states the code's own numbers, and input past the readers' limits is refused."""

import csv
import gzip
import pkgutil
import re
from pathlib import Path

import pytest

import tidemine as tm
from tidemine.data.readers import files
from tidemine.runtime import limits

PAGE = Path(__file__).parent.parent / "docs" / "limits.md"

STATED = {
    "Rows in one load": "data.coding:MAX_ROWS",
    "Different items in a basket": "runtime.limits:MAX_BASKET",
    "Bytes in an item": "runtime.limits:MAX_ITEM_BYTES",
    "Characters in a line": "runtime.limits:MAX_LINE",
    "Characters in a cell": [csv.field_size_limit()],
    "Columns of a text file": "runtime.limits:MAX_COLUMNS",
    "Lines searched": "data.readers.header:HEAD_ROWS",
    "Lines of a title": "data.readers.margins:_TITLE_LINES",
    "Text from a compressed": "runtime.limits:MAX_UNPACKED runtime.limits:MAX_PACKING",
    "Cells in a sheet": [100_000_000],  # calamine's, which a test below meets
    "Pairs of a node": "patterns.taxonomy.hierarchy:MAX_LINKS",
    "Characters in a condition": "data.conditions:MAX_LENGTH",
    "Nested brackets in a condition": "data.conditions:MAX_DEPTH",
    "`AND`": "data.conditions:MAX_TERMS",
    "`nullif`": "data.conditions:MAX_COPIED",
    "Characters in a MINE": "language.parsing:MAX_LENGTH",
    "Nested brackets in a MINE": "language.parsing:MAX_DEPTH",
    "Characters of a number": "language.building:_LONGEST_NUMBER",
    "Characters of a threshold": "data.thresholds:_LONGEST_NUMBER",
    "Rows of an answer,": "runtime.limits:MAX_RESULTS",
    "Items in an answer": "runtime.limits:ITEMS_PER_RESULT",
    "Items in a frequent": "patterns.sequences.workspace:LONGEST_UNASKED",
    "Rows of an answer in": "explorer.session:MAX_RESULTS",
    "Values of a column": "explorer.outline:MOST_VALUES",
    "Ranges": "patterns.ranges.ranges:MOST_RANGES patterns.ranges.ranges:MOST_ENTRIES",
    "Suggestions": "patterns.voting:MOST_PLACES",
    "Resamples": "evolving.changes.focus:MAX_RESAMPLES",
    "Rules in a network": "results.plots.network:MOST",
    "Rows in an HTML": "results.plots.report:ROWS",
    "Classes of a tree": "trees.schema:MAX_CLASSES",
    "Categories of a tree": "trees.schema:MAX_CATEGORIES",
    "Classes of an SVM": "svm.classifier:MAX_CLASSES",
    "Categories of an SVM": "svm.coding:MAX_CATEGORIES",
    "Features of a linear SVM": "svm.newton:MAX_WIDTH",
    "Rows of DBSCAN": "clusters.dbscan.estimator:_MAX_ROWS",
    "`intervals`": "clusters.clique.estimator:_MAX_INTERVALS",
    "Bytes in a line": "streams.pipes:_LONGEST_LINE",
    "Buckets": "streams.histogram:_MOST_BUCKETS",
    "Characters in the name": "warehouse.changes:_LONGEST_NAME",
    "Seconds to wait": "warehouse.catalog:_PATIENCE",
    "Bytes in the name": "sql.storing:_LONGEST_NAME",
    "Frequent items for `gather-count`": "sql.strategies:MOST_ITEMS/udf",
    "Frequent items for `procedure`": "sql.strategies:MOST_ITEMS/procedure",
    "Local `workers`": "distributed.cluster:MAX_WORKERS",
}
"""From the start of each row to the constants behind its numbers."""


def constant(name):
    name, _, key = name.partition("/")
    value = pkgutil.resolve_name(f"tidemine.{name}")
    return value[key] if key else value


def test_the_page_states_the_constants():
    rows = re.findall(r"(?m)^\| (.*?) \| (\d.*?) \|", PAGE.read_text(encoding="utf-8"))
    assert len(rows) == len(STATED)
    for start, names in STATED.items():
        [limit] = [limit for what, limit in rows if what.startswith(start)]
        stated = [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", limit)]
        assert stated == (list(map(constant, names.split())) if isinstance(names, str) else names)


def read(name, text, **options):
    Path(name).write_text(text)
    return tm.transactions(name, **options)


def where(condition):
    return tm.transactions([[1]]).where(condition)


LINE = "a," * (limits.MAX_LINE // 2) + "a\n"

PAST = {
    "basket": (lambda: tm.transactions([range(100_001)]), "limit is 100,000"),
    "item": (lambda: tm.transactions([["a" * 100_001]]), "over 100,000 bytes"),
    "first line": (lambda: read("a.csv", LINE, layout="onehot"), "over 10,000,000 characters"),
    "later line": (lambda: read("a.basket", "a\n" * 200 + LINE), "over 10,000,000 characters"),
    "cell": (lambda: read("a.basket", f'"{"a" * 131_073}"\n'), "over 131,072 characters"),
    "columns": (lambda: read("a.csv", "a," * 100_000 + "a\n", layout="onehot"), "limit is 100,000"),
    "header": (lambda: read("a.csv", "\n" * 99 + "x\nb,i\n", basket="b", item="i"), "no column"),
    "links": (lambda: tm.Taxonomy({n: n + 1 for n in range(3200)}), "over 5,000,000 pairs"),
    "condition": (lambda: where("true" + " " * 999_997), "at most 1,000,000 characters"),
    "brackets": (lambda: where("(" * 501 + "true" + ")" * 501), "at most 500 deep"),
    "functions": (lambda: where("abs(" * 300 + "item" + ")" * 300 + " > 0"), "nest too deep"),
    "terms": (lambda: where("true" + " OR item = 1" * 20_001), "at most 20,000 times"),
    "nullif": (lambda: where("nullif(" * 7 + "item" + ", 2)" * 7 + " > 0"), "at most 6 deep"),
    "case": (lambda: where("CASE " * 7 + "true" + " WHEN true THEN true END" * 7), "at most 6"),
    "statement": (lambda: tm.query(" " * 100_001), "at most 100,000 characters"),
    "statement's brackets": (lambda: tm.query("(" * 33), "at most 32 deep"),
    "statement's number": (lambda: tm.query("MINE RULES FROM a LIMIT " + "1" * 31), "ordinary"),
    "threshold": (lambda: tm.itemsets([[1]], "0." + "1" * 99), "must be a number"),
}


@pytest.mark.parametrize(("ask", "message"), PAST.values(), ids=PAST)
def test_input_past_a_limit_is_refused(folder, ask, message):
    with pytest.raises(tm.TidemineError, match=message):
        ask()


def test_input_at_a_limit_is_read():
    assert len(tm.transactions([range(100_000), ["a" * 100_000]])) == 2
    assert len(where("nullif(" * 6 + "item" + ", 2)" * 6 + " > 0")) == 1
    assert len(where("abs(" * 60 + "item" + ")" * 60 + " > 0")) == 1
    assert len(where(" AND ".join(["nullif(item, 2) = 1"] * 20))) == 1


def test_unpacking_stops_at_the_limit(folder, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED", 1000)
    Path("a.dat.gz").write_bytes(gzip.compress(b"1 2\n" * 100_000))
    with pytest.raises(tm.TidemineError, match="unpack it first"):
        tm.transactions("a.dat.gz")
    Path("b.dat.gz").write_bytes(gzip.compress("\n".join(map(str, range(1000))).encode()))
    assert len(tm.transactions("b.dat.gz")) == 1000


def test_a_sheet_with_a_far_cell_is_refused(folder):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["CW1000000"] = "x"
    book.save("a.xlsx")
    with pytest.raises(tm.TidemineError, match="max 100000000"):
        tm.records("a.xlsx")
