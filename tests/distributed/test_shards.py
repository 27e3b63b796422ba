"""Questions that need whole baskets with their columns, on a slice that is past the budget."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import tidemine as tm
from tests.grid.places import ROLES, SALES, SMALL, TAXONOMY

MEMORY = tm.transactions(SALES, **ROLES)


def same_trends(big, memory=MEMORY, columns=("week", "store", "till")):
    assert not big.loadable
    for by in columns:
        assert list(tm.trend(big, "scone", "jam", by=by)) == list(
            tm.trend(memory, "scone", "jam", by=by)
        )


def test_shuffled_text_files_with_a_date_and_a_clock(export, folder):
    when = SALES["bought_at"]
    table = SALES.append_column("Date", pc.strftime(when, "%Y-%m-%d"))
    table = table.append_column("Time", pc.strftime(when, "%H:%M")).drop_columns("bought_at")
    files = export(table, folder, 3, ".csv", shuffled=True)
    big = tm.partitions(files, **ROLES | {"time": "Date+Time"}, memory=SMALL)
    same_trends(big)
    assert not len(tm.trend(big.where("store = 9"), "jam", by="till"))
    assert not len(tm.trend(big.where("store = 9"), "jam"))


def test_columns_of_folders(folder):
    pq.write_to_dataset(SALES, "sales", partition_cols=["store"])
    big = tm.partitions("sales", **ROLES, memory=SMALL)
    same_trends(big)
    rows = tm.partitions("sales", memory=SMALL).where("store > 1").rows(["store", "price"])
    assert sorted(rows.read_all().to_pylist(), key=str) == sorted(
        SALES.filter(pc.field("store") > 1).select(["store", "price"]).to_pylist(), key=str
    )


def test_a_dask_dataframe():
    frame = pytest.importorskip("dask.dataframe").from_pandas(SALES.to_pandas(), 3)
    same_trends(tm.partitions(frame, **ROLES, memory=SMALL), columns=["month", "store"])
    assert tm.partitions(frame).where("store = 1").to_arrow("price").num_rows == len(
        SALES.filter(pc.field("store") == 1)
    )


def test_basket_lines_have_no_key(folder):
    lines = [" ".join(basket) + "\n" for basket in MEMORY.baskets.to_lists() if basket]
    for name, own in (("a", lines), ("b", lines[::2] * 2)):
        (folder / f"{name}.dat").write_text("".join(own))
    a, b = (tm.partitions(f"{name}.dat", memory="10kB") for name in "ab")
    assert not a.loadable
    found, wanted = tm.compare(a, b, 0.1, fdr=1), tm.compare("a.dat", "b.dat", 0.1, fdr=1)
    assert list(found) == list(wanted)
    assert list(tm.rules(a, 0.3, taxonomy=TAXONOMY)) == list(
        tm.rules("a.dat", 0.3, taxonomy=TAXONOMY)
    )


def test_customers_fall_in_the_same_lots_as_in_a_database(export, folder):
    import duckdb

    with duckdb.connect("shop.duckdb") as connection:
        connection.from_arrow(SALES).create("sales")
    sources = (
        tm.partitions(export(SALES, folder, 3, shuffled=True), **ROLES, memory="10kB"),
        tm.database("duckdb:///shop.duckdb", "sales", **ROLES, in_database=True),
    )
    named = [source.where("customer IS NOT NULL") for source in sources]
    ours, theirs = (
        tm.compare(each.where("store < 2"), each.where("store > 1"), 0.1, fdr=1) for each in named
    )
    assert list(ours) == list(theirs)


def test_a_learner_gets_one_type_for_a_column_of_text_files(folder):
    (folder / "a.csv").write_text("age,code\n1,7\n2,8\n")
    (folder / "b.csv").write_text("age,code\n2.5,x\n")
    rows = tm.partitions("*.csv").to_arrow()
    assert rows == pa.table({"age": [1, 2, 2.5], "code": ["7", "8", "x"]})


def test_a_warehouse_takes_the_rows(export, folder):
    shop = tm.Warehouse.create("shop.tm", **ROLES)
    shop.append(tm.partitions(export(SALES, folder / "sales", 3), **ROLES))
    assert list(tm.itemsets(shop, 0.1)) == list(tm.itemsets(MEMORY, 0.1))


def test_records_past_the_budget_are_mined_if_nothing_is_to_be_cut(export, folder):
    table = SALES.select(["item", "store"])
    big = tm.partitions(export(table, folder, 2), layout="records", memory=SMALL)
    whole = tm.transactions(table, layout="records")
    with pytest.raises(tm.TidemineError, match="do not fit"):
        tm.itemsets(big, 0.02)
    for codes in (True, "store"):
        assert list(tm.itemsets(big, 0.02, categorical=codes)) == list(
            tm.itemsets(whole, 0.02, categorical=codes)
        )
