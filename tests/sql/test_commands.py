"""Databases on the command line."""

import pyarrow as pa

ROWS = pa.table({"tid": [1, 1, 2, 2, 3], "item": ["a", "b", "a", "b", "a"]})
ASK = "--table sales --basket tid --item item --min-count 2"


def test_mine_explain_and_store(cli, place):
    place.fill("sales", ROWS)
    assert len(cli(f"itemsets {ASK} --where 'tid < 3'", place.url).out.splitlines()) == 4
    assert "-- Pass 2" in cli(f"itemsets {ASK} --in-database --explain", place.url).out
    assert "Wrote 2 rules" in cli(f"rules {ASK} --into found", place.url).err
    assert "--replace" in cli(f"rules {ASK} --into found", place.url).err
    assert not cli(f"itemsets {ASK} --into found --replace -o", place.url, place.url).status
    assert "is the source" in cli(f"rules {ASK} --into sales --replace", place.url).err
    assert place.run("SELECT count(*) FROM found") == [(3,)]


def test_a_method_in_sql_reads_no_rows(cli, place, monkeypatch):
    place.fill("sales", ROWS)
    monkeypatch.setattr("tidemine.sql.relation.Relation.read", None)
    assert not cli(f"itemsets {ASK} --method kway", place.url).status


def test_misplaced_options_are_refused(cli):
    assert "--table needs a database" in cli(f"itemsets sales.csv {ASK}").err
    assert "--into needs a database" in cli("itemsets sales.csv --into found").err
    assert "secret" not in cli(f"itemsets mysql://me:secret@nowhere.invalid/shop {ASK}").err
