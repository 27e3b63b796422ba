"""Every method gives the oracle's answer on every engine, and does what its name says."""

import re

import pyarrow as pa
import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tidemine.data.sets import Sets
from tidemine.sql import strategies
from tidemine.sql.address import Address
from tidemine.sql.database import Database
from tidemine.sql.engines import connect, session

SQL = ["kway", "subquery", "gather-join", "gather-count", "gather-prune", "horizontal", "vertical"]


def long(baskets):
    rows = [(tid, item) for tid, basket in enumerate(baskets) for item in basket or [None]]
    return pa.table({"tid": [row[0] for row in rows], "item": [row[1] for row in rows]})


def answer(result):
    return {tuple(row["items"]): row["count"] for row in result}


def opened(place, baskets, table="sales", **options):
    place.fill(table, long(baskets))
    return tm.database(place.url, table, basket="tid", item="item", **options)


def possible(place):
    return [m for m in Database.methods if m != "procedure" or place.engine == "postgresql"]


def passes(result):
    """The strategy and the SQL of each pass after the first."""
    parts = re.split(r"(?m)^-- Pass \d+: ([\w-]+)", result.provenance.plan)
    return dict(enumerate(zip(parts[1::2], parts[2::2], strict=True), 2))


@pytest.mark.parametrize("seed", [1, 2])
def test_every_method_matches_the_oracle(place, seed, monkeypatch):
    monkeypatch.setattr(strategies, "BATCH", 32)
    monkeypatch.setattr(session, "FETCH", 50)
    baskets = oracle.random_baskets(seed, baskets=120, items=7, density=0.25 * seed)
    db, expected = opened(place, baskets), oracle.frequent(baskets, 6)
    with connect(Address.parse(place.url)) as connected:
        monkeypatch.setitem(vars(connected.dialect), "bitmap_size", 64)
    assert max(map(len, expected)) >= 3
    for method in possible(place):
        found = tm.itemsets(db, min_count=6, method=method)
        assert answer(found) == expected, method
        assert found.provenance.baskets == len(baskets)


def test_nothing_frequent_and_no_rows(place):
    db = opened(place, [["a", "b"], ["c"], ["a", "c"]])
    for method in possible(place):
        assert not len(tm.itemsets(db, min_count=3, method=method))
        assert answer(tm.itemsets(db, min_count=2, method=method)) == {("a",): 2, ("c",): 2}
        assert not len(tm.itemsets(db.where("tid < 0"), min_count=1, method=method))


def test_no_transaction_moves(place, monkeypatch):
    baskets = oracle.random_baskets(3, items=6)
    db, memory = opened(place, baskets, in_database=True), tm.transactions(baskets)
    monkeypatch.setattr("tidemine.sql.relation.Relation.read", None)
    monkeypatch.setattr("tidemine.sql.cursor.Cursor.batches", None)
    found, wanted = (tm.itemsets(each, min_count=8, kind="closed") for each in (db, memory))
    assert found.provenance.work["rows_moved"] == 0
    assert list(found.rules(0.5)) == list(wanted.rules(0.5))
    assert len(tm.rules(db, min_count=8, taxonomy=tm.Taxonomy({"i1": "ones"})).highlights(3))
    assert tm.compare(db.where("tid < 20"), db.where("tid >= 20"), 0.3).p_value > 0
    assert len(tm.trend(db.where("tid < 3"), "i1", by="tid"))


def test_counts_of_given_sets(place):
    baskets = oracle.random_baskets(4, items=6)
    wanted = [[], ["i1"], ["i1", "i2"], ["i1", "i2"], ["i0", "twin", "i3"], ["i1", "unknown"]]
    counts = opened(place, baskets, in_database=True).count(Sets.from_lists(wanted))
    assert counts.tolist() == [oracle.count(baskets, items) for items in wanted]


def test_each_strategy_earns_its_name(place):
    baskets = [list("abcde"), list("abcd"), list("abcdf"), list("ef")]
    db = opened(place, baskets, in_database=True)
    found = {method: tm.itemsets(db, min_count=2, method=method) for method in [*SQL, "udf"]}
    plans = {method: passes(result) for method, result in found.items()}

    def reads(method, length):
        query = plans[method][length][1].partition(f"TABLE tidemine_f{length} AS")[2]
        return len(re.findall(r"\btidemine_t\b", query.partition(";")[0]))

    assert [reads("kway", length) for length in (2, 3, 4)] == [2, 3, 4]
    assert plans["subquery"][4][1].count("SELECT DISTINCT") == 4
    assert [reads("gather-join", length) for length in (2, 3, 4)] == [1, 1, 1]
    for method, table in (("horizontal", "lists"), ("vertical", "bitmaps")):
        assert [reads(method, length) for length in (2, 3, 4)] == [0, 0, 0]
        assert found[method].provenance.plan.count(f"TABLE tidemine_{table}") == 1
    assert "pairs(cells, 2," in plans["gather-count"][2][1]
    assert "HAVING" not in plans["gather-count"][2][1]
    assert "occurrences(" in plans["gather-prune"][3][1]
    assert "tally(" in plans["udf"][3][1]
    for method, result in found.items():
        assert "tidemine_c2" not in result.provenance.plan
        assert "TABLE tidemine_c3 AS" in plans[method][3][1]
        assert result.provenance.work["candidates"] == 6 + 15 + 4 + 1


def test_functions_emit_only_what_they_claim():
    import numpy as np

    from tidemine.sql import functions

    cells = np.array([0, 1, 2, 3, 4, 5, 6, 8, 9])  # {0,1,2,3}, {0,1,2} and {0,1}, of 4 items
    pairs = functions.pairs(cells, 3, 4, 2)
    assert [divmod(int(n), strategies.PACK) for n in pairs] == [(1, 3)]
    assert functions.occurrences(cells, np.array([0, 1, 3, 0, 1, 2]), 4, 3).tolist() == [1, 1, 2]


def test_couplings_move_what_they_claim(place):
    baskets = [list("abcd")] * 5 + [["e"]]
    db = opened(place, baskets)

    def work(method):
        return db.frequent(2, max_length=None, method=method, max_results=100).work

    assert work("cache")["rows_moved"] == 21
    assert work("cursor")["rows_moved"] == 21 * work("cursor")["scans"] == 21 * 4
    assert work("udf")["rows_moved"] == work("hybrid")["rows_moved"] == 0
    assert tm.itemsets(db, min_count=2).provenance.method == "cache"
    if place.engine == "postgresql":
        assert work("procedure")["rows_moved"] == 0
        assert tm.itemsets(db, min_count=2, method="procedure").provenance.plan.count("CALL") == 3
    else:
        with pytest.raises(tm.TidemineError, match="has no stored procedures"):
            work("procedure")


def test_hybrid_follows_the_data(postgres):
    short = [[f"i{(7 * tid + step * step) % 400}" for step in range(3)] for tid in range(4000)]
    db = opened(postgres, short, "short", in_database=True)
    assert passes(tm.itemsets(db, min_count=5, method="hybrid"))[2][0] != "vertical"
    dense = [[f"i{i}" for i in range(24) if (tid * i + tid // 7) % 5] for tid in range(2000)]
    db = opened(postgres, dense, "dense", in_database=True)
    chosen = passes(tm.itemsets(db, min_support=0.4, max_length=4, method="hybrid"))
    assert chosen[3][0] == chosen[4][0] == "vertical"


def test_an_explosion_is_refused_early(place):
    db = opened(place, [[f"i{i}" for i in range(40)]] * 2, in_database=True)
    with pytest.raises(tm.TooManyResults):
        tm.itemsets(db, min_count=2)
    assert len(tm.itemsets(db, min_count=2, max_length=2)) == 820
    with pytest.raises(tm.TooManyResults):
        tm.itemsets(db, min_count=2, max_length=2, max_results=819)
