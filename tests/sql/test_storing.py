"""Results as tables."""

import pyarrow as pa
import pytest

import tidemine as tm

ROWS = pa.table({"tid": [1, 1, 2, 2, 3], "item": ["it's", "b", "it's", "b", "it's"]})


@pytest.fixture
def db(place):
    place.fill("sales", ROWS)
    return tm.database(place.url, "sales", basket="tid", item="item")


def test_plain_sql_joins_rules_with_their_items(place, db):
    tm.rules(db, min_count=2, measures=["conviction"]).write(
        tm.database(place.url), table="My rules"
    )
    assert place.run(
        'SELECT r.consequent, r.confidence, count(*) FROM "My rules" r '
        "JOIN \"My rules_items\" i ON i.id = r.id AND i.part = 'antecedent' "
        "JOIN sales s ON s.item = i.item GROUP BY 1, 2 ORDER BY 2"
    ) == [("b", 2 / 3, 3), ("it's", 1, 2)]


def test_sequences_and_empty_results(place, db):
    steps = pa.table({"who": [1, 1, 1], "day": [1, 1, 2], "item": [7, 8, 9]})
    found = tm.sequences(
        tm.transactions(steps, customer="who", time="day", item="item"), min_count=1
    )
    found.write(db, table="paths")
    assert place.run(
        "SELECT step, item FROM paths JOIN paths_items USING (id) WHERE sequence = '7, 8 > 9' "
        "ORDER BY item"
    ) == [(1, 7), (1, 8), (2, 9)]
    tm.itemsets(db, min_count=9).write(db, table="none")
    assert place.run('SELECT * FROM "none" JOIN none_items USING (id)') == []


def test_a_table_is_replaced_only_when_told_and_whole(place, db, monkeypatch):
    found = tm.itemsets(db, min_count=1)
    found.write(db, table="sets")
    with pytest.raises(tm.TidemineError, match="replace=True"):
        found.head(1).write(db, table="SETS")
    with monkeypatch.context() as patch:
        patch.setattr("tidemine.sql.storing._spelt", None)
        with pytest.raises(TypeError):
            found.head(1).write(db, table="sets", replace=True)
    assert place.run("SELECT count(*) FROM sets JOIN sets_items USING (id)") == [(4,)]
    found.head(1).write(db, table="sets", replace=True)
    assert place.run("SELECT count(*) FROM sets JOIN sets_items USING (id)") == [(1,)]


def test_other_data_is_never_replaced(place, db):
    place.fill("order_items", ROWS)
    found = tm.itemsets(db, min_count=1)
    with pytest.raises(tm.TidemineError, match="is the source"):
        found.write(db, table="Sales", replace=True)
    with pytest.raises(tm.TidemineError, match="holds other data"):
        found.write(db, table="order", replace=True)
    assert place.run("SELECT count(*) FROM sales, order_items") == [(25,)]
