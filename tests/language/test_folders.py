"""A folder is a warehouse, or else partitioned files."""

import tidemine as tm


def test_a_folder_of_files(tmp_path):
    (tmp_path / "a.csv").write_text("id,item\n1,tea\n")
    (tmp_path / "b.csv").write_text("id,item\n2,tea\n")
    found = tm.query(f"MINE ITEMSETS FROM '{tmp_path}' BASKET id ITEM item HAVING count >= 1")
    assert found.to_arrow()["count"].to_pylist() == [2]


def test_a_warehouse_of_any_name(tmp_path):
    tm.Warehouse.create(tmp_path / "shop", item="item").append([["tea"]])
    assert len(tm.query(f"MINE ITEMSETS FROM '{tmp_path}/shop' HAVING count >= 1")) == 1
