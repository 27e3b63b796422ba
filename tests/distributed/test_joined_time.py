"""A condition on the column that ``time="Date+Time"`` makes."""

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

import tidemine as tm

ROWS = pa.table(
    {
        "Date": ["2025-01-31", "2025-01-31", "2025-02-01"],
        "Time": ["09:58:11", "14:05:00", "08:00:00"],
        "Id": [1, 2, 3],
        "Item": ["tea", "jam", "jam"],
    }
)


@pytest.mark.parametrize("name", ["sales.csv", "sales.parquet"])
def test_it_can_be_asked_about(tmp_path, name):
    write = pyarrow.csv.write_csv if name.endswith("csv") else pyarrow.parquet.write_table
    write(ROWS, tmp_path / name)
    files = tm.partitions([tmp_path / name], basket="Id", item="Item", time="Date+Time")
    late = files.where(""" "Date+Time" >= '2025-01-31 12:00' """)
    assert len(late) == 2
    assert late.load().baskets.to_lists() == [["jam"], ["jam"]]
    assert len(files.load().where(""" "Date+Time" < '2025-02-01' """)) == 2
