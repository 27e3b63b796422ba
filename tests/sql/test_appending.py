"""A warehouse takes a table as it does a file."""

import pyarrow as pa
import pytest

import tidemine as tm

ROWS = pa.table({"tid": [1, 1, 2], "item": ["a", "b", "a"], "store": [3, 3, 7]})


def test_on_the_command_line(cli, folder, place):
    place.fill("sales", ROWS)
    shop = tm.Warehouse.create(folder / "shop.tm", basket="tid", item="item")
    assert "2 baskets" in cli("append shop.tm --table sales", place.url).err
    assert "Nothing changed" in cli("replace shop.tm 1 --table sales", place.url).err
    assert len(shop.where("store = 7")) == 1


def test_as_plain_records(tmp_path, place):
    place.fill("sales", ROWS)
    records = tm.Warehouse.create(tmp_path / "records.tm")
    assert records.append(tm.database(place.url, "sales").where("store = 3")).rows == 2
    with pytest.raises(tm.TidemineError, match="in_database"):
        records.append(tm.database(place.url, "sales", in_database=True))
