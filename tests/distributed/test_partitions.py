"""Partitions without a cluster give the answers of the same rows in memory."""

import gzip
import os
import random
import tempfile
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import tidemine as tm
from tests.oracle import baskets as row_oracle
from tests.oracle import itemsets as oracle
from tidemine.distributed.budget import parse_memory

ROLES = {"basket": "basket", "item": "item"}


def counts(found):
    table = found.to_arrow()
    items = (tuple(sorted(map(str, each))) for each in table["items"].to_pylist())
    return dict(zip(items, table["count"].to_pylist(), strict=True))


def baskets(source):
    return sorted(sorted(map(str, b)) for batch in source.batches() for b in batch.to_lists())


def texts(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return str(folder / "*.csv")


@pytest.mark.parametrize("memory", ["2GB", "100kB"])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_equals_in_memory(sales, in_memory, export, folder, suffix, shuffled, memory):
    big = tm.partitions(export(sales, folder, 5, suffix, shuffled), **ROLES, memory=memory)
    assert len(big) == 1500
    assert big.loadable == (memory == "2GB")
    for count in (4, 30, 400):
        assert counts(tm.itemsets(big, min_count=count, max_length=4)) == counts(
            tm.itemsets(in_memory, min_count=count, max_length=4)
        )


@pytest.mark.parametrize("seed", range(16))
def test_messy_rows_against_the_oracle(seed, folder):
    rng = random.Random(seed)
    spell = rng.choice([int, lambda n: f"r-{n}", lambda n: -n, lambda n: n << 50])
    rows = [
        ((spell(key) if rng.random() > 0.02 else None, key % 2 or None), item, amount)
        for key in range(rng.choice([8, 150]))
        for item in rng.choices([*"abcdefg", None], k=rng.randint(1, 6))
        for amount in [rng.choice([1, 1, 2, 0, -1])]
    ]
    for _ in range(rng.choice([0, 5, 1000])):
        rows.insert(rng.randrange(len(rows)), rows.pop(rng.randrange(len(rows))))
    cuts = sorted([0, len(rows), *rng.choices(range(len(rows)), k=4)])
    for at in range(5):
        part = [
            {"key": key[0], "till": key[1], "item": item, "n": amount}
            for key, item, amount in rows[cuts[at] : cuts[at + 1]]
        ]
        if rng.random() < 0.5:
            pq.write_table(pa.Table.from_pylist(part), f"{at}.parquet")
        else:
            cells = (("" if cell is None else str(cell) for cell in r.values()) for r in part)
            Path(f"{at}.csv").write_text("\n".join(["key,till,item,n", *map(",".join, cells)]))
    key = ["key", "till"][: 1 + seed % 2]
    big = tm.partitions("*", basket=key, item="item", quantity="n", memory="20kB")
    expected = row_oracle.of_rows([(k[: len(key)], item, n) for k, item, n in rows])
    assert baskets(big) == expected
    least = rng.choice([1, 3, 20])
    assert counts(tm.itemsets(big, min_count=least)) == oracle.frequent(expected, least)


def moved(pattern, **options):
    big = tm.partitions(pattern, **ROLES, memory="100kB", **options)
    work = tm.itemsets(big, min_count=300).provenance.work
    assert len(big) == 1500
    return work["keys_exchanged"], work["rows_shuffled"]


def test_only_baskets_on_a_cut_move(files, sales):
    keys, rows = moved(files)
    assert keys == 0
    assert 0 < rows < len(sales) / 20


def test_interleaved_ids_are_checked_and_stay(sales, folder):
    for store in range(16):
        own = sales.filter(pc.equal(pc.bit_wise_and(sales["basket"], 15), store))
        pq.write_table(own[:620], f"{store}.parquet")
    keys, rows = moved("*.parquet")
    assert keys > 1400
    assert rows == 0
    pq.write_table(sales.filter(pc.field("basket") == 700)[:1], "late.parquet")
    assert 1 < moved("*.parquet")[1] < 20


def test_scattered_baskets_all_move(sales, export, folder):
    assert moved(export(sales, folder, shuffled=True)) == (0, len(sales))


def test_bounds_spare_the_verifying_pass(export, folder):
    table = tm.synthetic.quest(30_000, items=20, length=4, patterns=10).to_arrow()
    found = tm.itemsets(tm.partitions(export(table, folder), **ROLES, memory="2MB"), 0.06)
    assert not found.provenance.plan.startswith("mined 1 page")
    assert (found.provenance.work["scans"], found.provenance.work["verified"]) == (2, 0)
    assert counts(found) == counts(tm.itemsets(tm.transactions(table, **ROLES), 0.06))


def test_a_skewed_partition_does_not_explode(sales, export, folder):
    """Alone, the last file has 2**40 frequent sets."""
    odd = [{"basket": -b, "item": item, "store": 0} for b in range(1, 41) for item in range(40)]
    table = pa.concat_tables([sales, pa.Table.from_pylist(odd, sales.schema)])
    big = tm.partitions(export(table, folder, 8), **ROLES, memory="100kB")
    for count in (70, 250):
        expected = tm.itemsets(tm.transactions(table, **ROLES), min_count=count)
        assert counts(tm.itemsets(big, min_count=count)) == counts(expected)


def test_each_route_of_auto_is_taken(files, in_memory):
    for memory, count, words in [
        ("200kB", 100, "pages"),
        ("200kB", 8, "ranges"),
        ("20kB", 20, "commonest"),
    ]:
        found = tm.itemsets(tm.partitions(files, **ROLES, memory=memory), min_count=count)
        assert words in found.provenance.plan
        assert counts(found) == counts(tm.itemsets(in_memory, min_count=count))


@pytest.mark.parametrize("memory", ["2GB", "200kB"])
def test_too_many_results(files, memory):
    with pytest.raises(tm.TooManyResults, match="min_count="):
        tm.itemsets(tm.partitions(files, **ROLES, memory=memory), min_count=60, max_results=50)


def test_hive_folders(sales, in_memory, folder):
    pq.write_to_dataset(sales, "lake", partition_cols=["store"])
    for junk in ("_SUCCESS", "store=1/.part.crc", "_temporary/0/x.parquet"):
        Path("lake", junk).parent.mkdir(parents=True, exist_ok=True)
        Path("lake", junk).write_text("junk")
    for pattern in ("lake", "lake/*/*.parquet", "lake/**/*.parquet", ["lake/store=1", "lake"]):
        big = tm.partitions(pattern, **ROLES)
        found = tm.itemsets(big.where("store >= 2 AND item <> 7"), min_count=20)
        assert found.provenance.work["files_skipped"] == 2
        expected = tm.itemsets(in_memory.where("store >= 2 AND item <> 7"), min_count=20)
        assert counts(found) == counts(expected)
    assert baskets(big.where("store = 1").load()) == baskets(in_memory.where("store = 1"))
    assert not len(tm.itemsets(big.where("store = 9"), min_count=1, exclude=[3]))


def test_paths_can_be_part_of_the_key(folder):
    for day in ("2025-01-01", "2025-01-02", "__HIVE_DEFAULT_PARTITION__"):
        (folder / f"day={day}").mkdir()
        texts(folder / f"day={day}", a="receipt,item\n1,tea\n1,jam\n")
    assert len(tm.partitions(".", basket="receipt", item="item")) == 1
    assert len(tm.partitions(".", basket=["receipt", "filename"], item="item")) == 3
    daily = tm.partitions(".", basket=["day", "receipt"], item="item", time="day")
    assert len(daily) == len(daily.load()) == 3
    assert len(daily.where("day IS NULL")) == 1
    assert daily.where("day > '2025-01-01'").load().times.to_pylist() == [date(2025, 1, 2)]


def test_a_column_has_one_type_in_all_files(folder):
    head = "basket,item,zip,promo\n"
    pattern = texts(folder, a=head + "1,7,1234,true\n", b=head + "2,007,01234,\n")
    big = tm.partitions(pattern, **ROLES, memory="10kB")
    assert baskets(big.where("zip = '01234'")) == [["007"]]
    assert baskets(big.where("zip LIKE '1%'")) == [["7"]]
    assert baskets(big.where("promo")) == [["7"]]
    with pytest.raises(tm.TidemineError, match="not true or false"):
        len(big.where("zip"))


def test_long_text_files_are_cut_between_rows(folder):
    rows = [f'{n // 3};"item\n{n % 7}, ""é"""\r\n' for n in range(9000)]
    text = "Sales report\r\n\r\nbasket;item\r\n" + "".join(rows)
    Path("a.csv").write_bytes(text.encode("utf-8-sig"))
    Path("b.csv.gz").write_bytes(gzip.compress(text.encode()))
    Path("c.txt").write_bytes(text.encode("utf-16"))
    expected = baskets(tm.transactions("a.csv", **ROLES))
    for name, encoding in [("a.csv", "utf-8"), ("b.csv.gz", "utf-8"), ("c.txt", "utf-16")]:
        assert baskets(tm.partitions(name, **ROLES, encoding=encoding, memory="500kB")) == expected


def test_other_layouts(folder):
    Path("a.dat").write_text("1 2\n2 3\n")
    Path("b.dat").write_text("2 1\n")
    assert baskets(tm.partitions("*.dat")) == [["1", "2"], ["1", "2"], ["2", "3"]]
    for name, ids in (("a", [1, 2]), ("b", [2, 3])):
        pq.write_table(pa.table({"id": ids, "items": [[name], ["tea"]]}), f"{name}.parquet")
    assert len(tm.partitions("*.parquet", item="items")) == 4
    joined = tm.partitions("*.parquet", basket="id", item="items")
    assert baskets(joined) == [["a"], ["b", "tea"], ["tea"]]
    hot = tm.partitions(texts(folder, a="tea,jam\n1,0\n", b="jam,tea\n1,1\n"), layout="onehot")
    assert baskets(hot) == baskets(hot.load()) == [["jam", "tea"], ["tea"]]


def test_loading_brings_customers_and_times(shop_sales, export, folder):
    roles = {"customer": "customer", "time": "bought_at", "item": "product"}
    table = shop_sales[:4000]
    big = tm.partitions(export(table, folder, 3, ".csv", shuffled=True), **roles)
    whole = tm.transactions(table, **roles)
    assert len(big) == len(whole)
    options = {"min_count": 10, "min_customers": 8}
    assert tm.rules(big, **options).to_arrow().equals(tm.rules(whole, **options).to_arrow())
    with pytest.raises(tm.TidemineError, match="do not fit in 20 kB"):
        tm.partitions("*.csv", **roles, memory="20kB").load()


def test_two_spellings_of_a_time_are_one_key(folder):
    head = "who,day,clock,item\n"
    pattern = texts(
        folder, a=head + "7,2025-01-13,9:30,tea\n", b=head + "7,13/01/2025,09:30:00,jam"
    )
    big = tm.partitions(pattern, customer="who", time=["day", "clock"], item="item")
    assert baskets(big) == [["jam", "tea"]]


def test_dask_dataframe(sales, in_memory):
    frames = pytest.importorskip("dask.dataframe")
    frame = frames.from_pandas(sales.to_pandas(), npartitions=3)
    found = tm.itemsets(tm.partitions(frame, **ROLES).where("store = 1"), min_count=10)
    assert counts(found) == counts(tm.itemsets(in_memory.where("store = 1"), min_count=10))


def test_empty_partitions(folder):
    pattern = texts(folder, a="", b="basket,item\n", c="\n")
    assert not len(tm.itemsets(tm.partitions(pattern, **ROLES), min_count=1))
    texts(folder, d="basket,item\n1,tea\n")
    pq.write_table(pa.table({}), "e.parquet")
    assert baskets(tm.partitions("*", **ROLES)) == [["tea"]]


def test_each_question_sees_the_files_of_its_time(folder):
    big = tm.partitions(texts(folder, a="basket,item\n1,tea\n"), **ROLES)
    kept, pinned = big.persist(), big.pinned()
    texts(folder, b="basket,item\n2,tea\n")
    assert (len(big), len(kept), len(pinned)) == (2, 1, 1)
    pinned.release()
    Path("a.csv").unlink()
    assert counts(tm.itemsets(kept, min_count=1)) == {("tea",): 1}
    with pytest.raises(tm.TidemineError, match=r"a\.csv has changed"):
        tm.itemsets(pinned, min_count=1)


def spill_files(folder):
    links = (os.path.realpath(each) for each in Path("/proc/self/fd").iterdir())
    return [link for link in links if link.startswith(str(folder))]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
def test_spill_files_have_no_name_and_are_closed(files, folder, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    big = tm.partitions(files, **ROLES, memory="50kB")
    kept = big.persist()
    assert spill_files(folder)
    assert not list(folder.iterdir())
    del kept
    found = tm.rules(big, min_count=100)
    assert len(found)
    assert not spill_files(folder)


def test_no_room_to_spill(files, folder, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "missing"))
    with pytest.raises(tm.TidemineError, match="Set TMPDIR"):
        len(tm.partitions(files, **ROLES, memory="50kB"))


def test_bad_files_are_named(sales, export, folder):
    pattern = export(sales, folder)
    good = Path("part-2.parquet").read_bytes()
    Path("part-2.parquet").write_bytes(good[:-100])
    with pytest.raises(tm.TidemineError, match=r"Cannot read .*part-2\.parquet"):
        tm.partitions(pattern, **ROLES)
    Path("part-2.parquet").write_bytes(good[:4] + bytes(400) + good[404:])
    with pytest.raises(tm.TidemineError, match=r"Cannot read .*part-2\.parquet"):
        len(tm.partitions(pattern, **ROLES))
    pq.write_table(sales.rename_columns(["basket", "sku", "shop"]), "part-2.parquet")
    with pytest.raises(tm.TidemineError, match=r"part-2\.parquet: There is no column 'item'"):
        tm.partitions(pattern, **ROLES)
    pq.write_table(sales.drop_columns("store"), "part-2.parquet")
    with pytest.raises(tm.TidemineError, match=r"part-2\.parquet: There is no column 'store'"):
        len(tm.partitions(pattern, **ROLES).where("store = 1"))


@pytest.mark.parametrize("bad", [b"7,tea,more\n", b"7,t\xe9a\n"])
def test_a_bad_line_has_its_number_in_the_whole_file(folder, bad):
    pattern = texts(folder, a=b"basket,item\n" + b"1234,tea\n" * 20_000 + bad + b"8,jam\n" * 9)
    with pytest.raises(tm.TidemineError, match=r"Line 20,002 of .*a\.csv"):
        len(tm.partitions(pattern, **ROLES, memory="1MB"))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("nothing/*.csv", {}, "No file matches nothing"),
        ("b.csv", {}, "There is no file .*b.csv"),
        ("s3://bucket/*.csv", {}, "not a path"),
        ([], {}, "Partitions are a glob"),
        ([["tea"]], {}, "Partitions are a glob"),
        ("a.csv", {"memory": "lots"}, "`memory` must be a size"),
        ("a.csv", {"memory": 2}, "`memory` must be a size"),
        ("a.csv", {"max_candidates": 0}, "`max_candidates`"),
        ("a.csv", {"item": "itme"}, "Did you mean 'item'"),
    ],
)
def test_refusals(folder, data, options, message):
    texts(folder, a="basket,item\n1,tea\n")
    with pytest.raises(tm.TidemineError, match=message):
        tm.partitions(data, **ROLES | options)


def test_memory_sizes():
    assert list(map(parse_memory, ["1.5GB", "2 MiB", "64k", 1e9])) == [15e8, 2**21, 64_000, 1e9]
