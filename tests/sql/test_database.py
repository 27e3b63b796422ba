"""A table as a source: its values, slices, snapshots and failures."""

import datetime
import os
import signal
import threading
import time
import traceback

import pyarrow as pa
import pytest

import tidemine as tm
from tests.sql import server
from tidemine.runtime.passwords import without_passwords
from tidemine.sql.address import Address

ROWS = pa.table({"tid": [1, 1, 2, 2, 3], "item": ["a", "b", "a", "b", "a"]})
ROLES = {"basket": "tid", "item": "item"}
WAYS = ("cache", "cursor", "hybrid")


def mined(source, method="auto"):
    found = tm.itemsets(source, min_count=1, method=method)
    return found.provenance.baskets, list(found)


def test_odd_names_and_values_give_the_answer_in_memory(place):
    items = [
        "it's",
        'a "b"',
        "Tea",
        "tea",
        " tea ",
        "",
        None,
        "cre\u0301me",
        "crème",
        "\\",
        "%s\x1f",
    ]
    rows = pa.table(
        {
            "Order": ["x", "X", " x", "", None, "y"] * 11,
            'the "store"': [1, 1, 1, None, None, 2, None, 1, 2, 2, 1] * 6,
            "select %": items * 6,
            "qty": [1.0, 2.0, -1.0, None, 0.0, 1.0, -2.0] * 9 + [0.1, 0.2, -0.3],
        }
    )
    if place.engine == "postgresql":
        place.run(
            "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level1', "
            "deterministic = false)"
        )
    loose = dict.fromkeys(("Order", "select %"), "TEXT COLLATE nocase")
    place.fill('From "here"; --', rows, **loose)
    place.run('CREATE VIEW "A view" AS SELECT * FROM "From ""here""; --"')
    for table, more in (('From "here"; --', {}), ("a view", {"quantity": "qty"})):
        for basket in ("order", ["Order", 'the "store"']):
            roles = {"basket": basket, "item": "select %", **more}
            expected = mined(tm.transactions(rows, **roles))
            for method in WAYS:
                db = tm.database(place.url, table, **roles, in_database=method == "hybrid")
                assert mined(db, method) == expected, (table, basket, method)


@pytest.mark.parametrize("items", [[-(2**63), 7, None], [1.5, 2.0, None]])
def test_labels_keep_their_type(place, items):
    rows = pa.table({"tid": [2**40, 2**40, 5], "item": items})
    place.fill("sales", rows)
    for method in WAYS:
        db = tm.database(place.url, "sales", **ROLES)
        assert mined(db, method) == mined(tm.transactions(rows, **ROLES))


def shop(place):
    start = datetime.datetime(2017, 3, 30)
    rows = pa.table(
        {
            "tid": range(12),
            "item": ["7", "007", " tea", "Tea", "a*b", "a\\b"] * 2,
            "who": [1, 2, 3] * 4,
            "store": [1, 7, None, -3] * 3,
            "price": [0.1, 2.5, None] * 4,
            "at": [start + datetime.timedelta(hours=12 * i) for i in range(12)],
        }
    )
    place.fill("sales", rows)
    roles = {**ROLES, "customer": "who", "time": "at"}
    return tm.database(place.url, "sales", **roles), tm.transactions(rows, **roles)


def test_conditions_mean_what_they_mean_in_memory(place):
    db, memory = shop(place)
    for condition in [
        "store IN (1, 7) AND \"at\" <= '2017-04-01'",
        "store / 2 > 3 OR store % 2 = -1 -- a comment",
        "NOT (store = 7) AND price BETWEEN 0.1 AND 2",
        "store IS NULL OR store IS DISTINCT FROM 7",
        "store NOT IN (1, -3) OR - -store = 1",
        "item = 7 OR item = 'tea'",
        "item < 'a'",
        "item LIKE 't%' OR item LIKE 'a*_' OR item LIKE 'a\\b'",
        "item NOT ILIKE 'TE_'",
        "lower(item) = 'tea' OR contains(item, '*') OR length(item) = 1",
        'month("at") = 4 AND extract(hour FROM "at") = 12 OR dayofweek("at") = 4',
        "\"at\"::date = DATE '2017-04-01'",
        "item = 'x''; DROP TABLE sales; --' OR item = '\\' OR who = 2",
    ]:
        expected = memory.where(condition).column("tid").to_pylist()
        assert 0 < len(expected) < 12, condition
        assert db.where(condition).load().column("tid").to_pylist() == expected, condition
    assert len(db.where("store = 7").where("tid > 1")) == 2
    assert len(tm.itemsets(db.where("store = 7"), min_count=1, include=["7"])) == 0


def test_conditions_that_would_mislead_are_refused(place):
    db, memory = shop(place)
    for condition in [
        "store = 7; DROP TABLE sales",
        "store = 7) OR (1 = 1",
        "store IN (SELECT 1)",
        "random() < 0.5",
        "store",
        "\"at\" > '04/01/17'",
        "stor = 7",
        "item > 5",
    ]:
        with pytest.raises(tm.TidemineError):
            db.where(condition)
    condition = "regexp_matches(item, '^t')"
    if place.engine == "duckdb":
        assert len(db.where(condition)) == len(memory.where(condition))
    else:
        with pytest.raises(tm.TidemineError, match="might not mean the same"):
            db.where(condition)


def test_postgres_types_arrive_whole(postgres):
    postgres.run(
        "CREATE TABLE sales (tid uuid, item numeric, price numeric(6, 2), day date, "
        "seen timestamptz, paid boolean, tags text[], code char(4))",
        "INSERT INTO sales VALUES (gen_random_uuid(), 9007199254740993, 1.25, '1999-12-31', "
        "'2024-01-01 01:00+01', true, '{a}', 'ab'), (gen_random_uuid(), 2, 'NaN', 'infinity', "
        "NULL, NULL, NULL, NULL)",
    )
    db = tm.database(postgres.url, "sales", **ROLES)
    first, second = db.load().to_arrow().drop(["tid"]).to_pylist()
    assert [str(value) for value in first.values()] == [
        *(
            "9007199254740993",
            "1.25",
            "1999-12-31",
            "2024-01-01 00:00:00+00:00",
            "True",
            "{a}",
            "ab",
        )
    ]
    assert set(second.values()) == {2, None}
    assert mined(db, "hybrid") == mined(db)


def test_a_large_table_is_read_in_ranges_of_one_snapshot(postgres, monkeypatch):
    monkeypatch.setattr("tidemine.sql.engines.postgres.PAGES", 3)
    monkeypatch.setattr("tidemine.sql.engines.postgres._FEWEST_PAGES", 1)
    rows = pa.table(
        {"tid": range(5000), "item": [n % 9 if n != 4000 else None for n in range(5000)]}
    )
    postgres.fill("sales", rows)
    pinned = tm.database(postgres.url, "sales", **ROLES).pinned()
    assert len(pinned.catalogue()) == 9
    postgres.run("DELETE FROM sales WHERE tid % 2 = 0")
    assert pinned.load().to_arrow().equals(rows)
    pinned.release()


def test_a_run_sees_one_snapshot(place):
    place.fill("sales", ROWS)
    if place.engine == "sqlite":
        place.run("PRAGMA journal_mode = WAL")
    writer = place.connect()
    pinned = tm.database(place.url, "sales", **ROLES, in_database=True).pinned()
    assert len(pinned) == 3
    writer.execute("INSERT INTO sales VALUES (4, 'a')")
    assert pinned.frequent(1, max_length=1, method="kway", max_results=9).counts.max() == 3
    pinned.release()
    with pytest.raises(tm.TidemineError, match="has changed"):
        pinned.frequent(1, max_length=1, method="kway", max_results=9)
    writer.close()


@pytest.fixture
def reader(postgres):
    """The URL of a user who may only SELECT, with a password that was pasted unescaped."""
    name = postgres.url.rpartition("/")[2]
    postgres.fill("sales", pa.concat_tables([ROWS, pa.table({"tid": [1, 2], "item": ["c", "c"]})]))
    postgres.run(
        f"CREATE USER {name} PASSWORD 's3cr@t/x'",
        f"REVOKE TEMPORARY ON DATABASE {name} FROM PUBLIC",
        f"GRANT SELECT ON sales TO {name}",
    )
    return postgres.url.replace("owner", f"{name}:s3cr@t/x")


def test_a_user_who_may_only_select(reader):
    db, inside = (tm.database(reader, "sales", **ROLES, in_database=flag) for flag in (False, True))
    assert len(mined(db)[1]) == 7
    for method in ("auto", "kway", "subquery", "gather-join", "horizontal", "vertical"):
        assert mined(inside, method) == mined(db, "cursor") == mined(db)
    with pytest.raises(tm.TidemineError, match="needs temporary functions"):
        mined(inside, "udf")
    tree = tm.Taxonomy({"a": "letters", "c": "letters"})
    for ask in (
        lambda source: tm.itemsets(source, min_count=1, taxonomy=tree),
        lambda source: tm.trend(source, "letters", by="tid", taxonomy=tree),
        lambda source: tm.compare(source.where("tid = 1"), source.where("tid > 1"), 0.5, fdr=1),
    ):
        assert list(ask(inside)) == list(ask(db))


def test_a_password_appears_nowhere(reader, folder):
    db = tm.database(reader, "sales", **ROLES)
    found = tm.itemsets(db, min_count=1)
    found.write("found.jsonl")
    seen = [repr(db), repr(vars(db)), repr(found.provenance), (folder / "found.jsonl").read_text()]
    closed = f"127.0.0.1:{server.free_port()}"
    for url in (
        reader.replace("/x", "/wrong"),
        reader + "?no_such_option=1",
        reader.replace("postgresql", "mysql"),
        f"postgresql://me:s3cr%zz@{closed}/shop",
        f"postgresql://me@{closed}/shop?password=s3cr&sslmode=disable",
    ):
        with pytest.raises(tm.TidemineError) as caught:
            tm.database(url, "sales")
        seen += traceback.format_exception(caught.value)
        seen.append(without_passwords(f"MINE RULES FROM '{url}' WHERE a = 'b@c'"))
    assert "s3cr" not in "".join(seen)
    assert not Address.parse(f"postgresql://{closed}/shop?user=me@there").secrets


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_a_mistyped_path_creates_nothing(engine, folder):
    with pytest.raises(tm.TidemineError, match="no database file"):
        tm.database(f"{engine}:///shop.db", "sales", **ROLES)
    assert not list(folder.iterdir())
    (folder / "notes").write_text("not a database, but long enough to have a header\n" * 9)
    with pytest.raises(tm.TidemineError, match=r"not a (DuckDB )?database"):
        tm.database(f"{engine}:///notes", "sales", **ROLES)


def test_mistakes_name_their_remedy(place):
    place.fill("sales", ROWS)
    with pytest.raises(tm.TidemineError, match="Did you mean 'sales'"):
        tm.database(place.url, "sale", **ROLES)
    with pytest.raises(tm.TidemineError, match="Did you mean 'item'"):
        tm.database(place.url, "sales", basket="tid", item="itme")
    with pytest.raises(tm.TidemineError, match="Name the `basket` and `item`"):
        mined(tm.database(place.url, "sales"))
    with pytest.raises(tm.TidemineError, match=r"Name the `table`.*sales"):
        mined(tm.database(place.url))


def test_nothing_is_left_after_success_or_ctrl_c(place, tmp_path):
    pytest.importorskip("polars")  # its signal handler makes blocked threads go on waiting
    rows = [(tid, item) for tid in range(200) for item in range(150) if (tid + item) % 50]
    place.fill("sales", pa.table(list(zip(*rows, strict=True)), ["tid", "item"]))
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    db = tm.database(place.url, "sales", **ROLES, in_database=True)
    assert len(tm.itemsets(db, min_count=1, max_length=1, method="udf")) == 150
    pinned = db.pinned()
    pinned.frequent(196, max_length=2, method="udf", max_results=10**6)
    threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        pinned.frequent(196, max_length=None, method="gather-join", max_results=10**7)
    pinned.release()
    assert time.monotonic() - started < 10
    assert not [thread for thread in threading.enumerate() if "tidemine-sql" in thread.name]
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}
    if place.engine == "postgresql":
        assert not place.run(
            "SELECT relname FROM pg_class WHERE relname ~ 'tidemine' UNION ALL "
            "SELECT proname FROM pg_proc WHERE proname ~ 'tidemine' UNION ALL "
            "SELECT query FROM pg_stat_activity WHERE application_name = 'tidemine' "
            "AND state <> 'idle' AND datname = current_database()"
        )
