"""A condition sees baskets and customers as they are counted: trimmed."""

import pyarrow as pa
import pyarrow.parquet as pq

import tidemine as tm

ROLES = {"basket": "tid", "item": "item", "customer": "who"}
ROWS = pa.table(
    {"tid": ["a ", "b", "c", "d"], "item": list("wxyz"), "who": ["ann ", "ann", "bob", ""]}
)


def test_every_source_agrees(place, tmp_path):
    place.fill("sales", ROWS)
    pq.write_table(ROWS, tmp_path / "sales.parquet")
    shop = tm.Warehouse.create(tmp_path / "shop.tm", **ROLES)
    shop.append(ROWS)
    for source in (
        shop,
        tm.transactions(ROWS, **ROLES),
        tm.partitions([tmp_path / "sales.parquet"], **ROLES),
        tm.database(place.url, "sales", **ROLES),
    ):
        found = [len(source.where(each)) for each in ("who = 'ann'", "who IS NULL", "tid = 'a'")]
        assert found == [2, 1, 1], source
