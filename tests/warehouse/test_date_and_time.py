"""A time that comes as a column of dates and one of times of day."""

import pytest

import tidemine as tm

LATE = """"Date+Time" >= '2025-01-31 12:00'"""


@pytest.mark.parametrize("time", ["Date+Time", ["Date", "Time"]])
@pytest.mark.parametrize("key", ["basket", "customer"])
def test_they_are_joined_in_each_append(tmp_path, time, key):
    file = tmp_path / "sales.csv"
    shop = tm.Warehouse.create(
        tmp_path / "shop.tm", item="Item", time=time, every="month", **{key: "Id"}
    )
    file.write_text("Date,Time,Id,Item\n2025-01-31,09:58:11,1,tea\n2025-01-31,14:05:00,2,jam\n")
    shop.append(file)
    file.write_text("item;id;time;date\ntea;3;2:05 PM;13/02/2025\njam;3;2:05 PM;13/02/2025\n")
    shop.append(file)
    assert shop.blocks()["block"].to_pylist() == ["2025-01", "2025-02"]
    assert (len(shop), len(shop.where(LATE))) == (3, 2)
    assert not shop.append(file)
