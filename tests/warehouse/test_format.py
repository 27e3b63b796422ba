"""What an earlier release stored still opens. Never rewrite the files in ``stored``: add to them.

``format-1.tm`` was made by `fill`.
"""

import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import tidemine as tm
from tests.warehouse.sales import ROLES, contents, expected, listed, passing, sales
from tidemine.warehouse import keys

STORED = Path(__file__).parent / "stored"


def fill(path):
    shop = tm.Warehouse.create(path, **ROLES, every="week", stored_support=0.04)
    shop.track("all", tm.ItemsetModel(0.1))
    shop.track("recent", tm.Window(tm.ItemsetModel(0.1), size=1))
    shop.append(sales(0, 260, (0, 14)), "first")
    shop.append(sales(2, 20, (0, 7)), "late")
    shop.delete("item = 's2'")


@pytest.mark.parametrize("name", ["format-1.tm"])
def test_a_stored_warehouse_opens_answers_and_grows(name, tmp_path, eager):
    shop = tm.Warehouse(shutil.copytree(STORED / name, tmp_path / name))
    rows = duckdb.read_parquet(str(shop.path / "rows" / "*.parquet")).to_arrow_table()
    assert (len(rows), len(shop)) == (670, 278)
    assert contents(shop.to_arrow()) == contents(rows)
    assert shop.check().repaired == ()
    found = tm.itemsets(shop, min_count=25)
    assert found.provenance.work["blocks_stored"] == 2
    assert listed(found) == expected(rows, 25)
    for chosen in ("store = 2", "who < 9", "region = 'west'", "price > 1"):
        right = expected(passing(rows, chosen), 3)
        assert listed(tm.itemsets(shop.where(chosen), min_count=3)) == right
    with pytest.raises(tm.TidemineError, match="is stored already"):
        shop.append(rows.slice(0, 9))
    shop.append(more := sales(4, 120, (14, 21)))
    everything = pa.concat_tables([rows, more.select(rows.column_names)])
    assert listed(tm.itemsets(shop, min_count=30)) == expected(everything, 30)
    assert listed(shop.model("all").result()) == listed(tm.itemsets(shop, 0.1))
    latest = tm.itemsets(shop.where("_append = 3"), 0.1)
    assert listed(shop.model("recent").result()) == listed(latest)


def test_fingerprints_are_those_that_were_stored():
    ids = ["007", "-5", "A12", "9" * 18, "1" + "0" * 18, None]
    assert keys.fingerprints(pa.table({"id": ids})).tolist() == [
        7,
        -3492256195756687722,
        -3538018793387019738,
        999999999999999999,
        -2270227375485660904,
        0,
    ]
    assert keys.fingerprints(pa.table({"a": [3, -5], "b": ["x", "8"]})).tolist() == [
        -3447556860075629108,
        6815109036404951063,
    ]
