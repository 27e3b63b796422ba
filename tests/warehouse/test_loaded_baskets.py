"""Appending baskets that are loaded already."""

import tidemine as tm


def test_a_basket_in_each_row_keeps_its_other_columns(tmp_path):
    rows = {"items": [["tea", "jam"], ["tea"]], "store": [1, 2]}
    first = tm.Warehouse.create(tmp_path / "first.tm", item="items")
    first.append(tm.transactions(rows, item="items"))
    assert first.to_arrow().to_pydict() == rows

    second = tm.Warehouse.create(tmp_path / "second.tm", item="items")
    second.append(first.where("store = 2"))
    assert second.to_arrow().to_pydict() == {"items": [["tea"]], "store": [2]}
