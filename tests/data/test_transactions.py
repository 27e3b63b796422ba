import pickle
from datetime import date, datetime

import numpy as np
import pytest

import tidemine as tm
from tests.oracle import baskets
from tidemine.data.sets import Sets
from tidemine.data.transactions import Roles

SALES = """receipt,who,bought,item,qty,store
1,bo,2017-04-01 10:00,pen,3,10
2,al,2017-04-02 09:00,pen,1,9
1,,2017-04-01 09:00,ink,2,10
2,al,2017-04-02 09:00,ink,0.3,9
2,al,2017-04-02 09:00,ink,-0.1,9
2,al,2017-04-02 09:00,ink,-0.2,9
3,cy,2017-04-03 09:00,pen,-1,9
,di,2017-04-04 09:00,pen,1,9
4,,,,1,10
1,bo,2017-04-01 10:00,pen,1,10
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "sales.csv").write_text(SALES)
    return tmp_path / "sales.csv"


@pytest.fixture
def sales(path):
    return tm.transactions(
        path, basket="Receipt", item="item", customer="who", time="bought", quantity="qty"
    )


def test_the_report_counts_what_was_met(sales):
    assert sales.report.summary() == (
        "3 baskets and 2 items from 10 rows; 1 repeated row counted once; 1 missing cell skipped; "
        "1 row without a basket left out; 3 returns netted; 1 emptied basket left out."
    )
    assert repr(sales) == "<Transactions: 3 baskets, 2 items from sales.csv>"
    assert sales.roles == Roles(("receipt",), "item", "who", "bought", "qty")


def test_each_basket_has_its_key_customer_and_earliest_time(sales):
    assert sales.baskets.to_lists() == [["pen", "ink"], ["pen"], []]
    assert sales.keys.to_pydict() == {"receipt": [1, 2, 4]}
    assert sales.basket_of_row.tolist() == [0, 1, 0, 1, 1, 1, -1, -1, 2, 0]
    assert (sales.customers.tolist(), sales.customer_labels.to_pylist()) == (
        [1, 0, -1],
        ["al", "bo"],
    )
    assert sales.times.to_pylist() == [datetime(2017, 4, 1, 9), datetime(2017, 4, 2, 9), None]


def test_events_are_the_purchases_left_after_returns(sales):
    events = sales.events()
    assert events.customers.tolist() == [1, 0, 1, 1]
    assert [moment.hour for moment in events.times.to_pylist()] == [10, 9, 9, 10]
    assert events.items.tolist() == [0, 0, 1, 0]


def test_returns_count_only_where_quantity_is_named(path, sales):
    every_row = tm.transactions(path, basket="receipt", item="item")
    assert baskets.of(every_row) == [[], ["ink", "pen"], ["ink", "pen"], ["pen"]]
    assert baskets.of(sales.where("qty > 0")) == [[], ["ink", "pen"], ["ink", "pen"]]


def test_where_compares_numbers_and_narrows_again(sales):
    narrowed = sales.where("store > 9").where("item = 'ink'")
    assert narrowed.baskets.to_lists() == [["ink"]]
    assert narrowed.condition == "(store > 9) AND (item = 'ink')"
    assert narrowed.to_arrow()["qty"].to_pylist() == [2]
    nothing = sales.where("false")
    assert len(nothing) == len(nothing.times) == len(nothing.customers) == len(nothing.keys) == 0


def test_take(sales):
    assert sales.take([1, 0, 1]).keys["receipt"].to_pylist() == [2, 1, 2]
    assert sales.take(np.array([False, True, True])).baskets.to_lists() == [["pen"], []]
    assert len(sales.take([])) == 0
    with pytest.raises(tm.TidemineError, match="3 baskets"):
        sales.take([3])


def test_the_rows_load_again_to_the_same_baskets(sales):
    assert baskets.of(tm.transactions(sales.to_arrow(), **vars(sales.roles))) == baskets.of(sales)
    lists = tm.transactions([["tea"], [], ["jam", "tea"]])
    assert lists.to_arrow().to_pydict() == {
        "basket": [1, 2, 3, 3],
        "item": ["tea", None, "jam", "tea"],
    }


def test_baskets_can_be_sent_to_another_process(sales):
    assert baskets.of(pickle.loads(pickle.dumps(sales)).where("store = 9")) == [["pen"]]
    lists = pickle.loads(pickle.dumps(tm.transactions([["tea"], ["jam"]])))
    assert baskets.of(lists.where("basket = 2")) == [["jam"]]


def test_customer_and_time_make_the_basket():
    rows = {"c": [1, 1, 1], "t": ["2017-04-21", "21 Apr 2017", "2017-04-09"], "i": ["a", "b", "c"]}
    loaded = tm.transactions(rows, customer="c", time="t", item="i")
    assert baskets.of(loaded) == [["a", "b"], ["c"]]
    assert sorted(loaded.times.to_pylist()) == [date(2017, 4, 9), date(2017, 4, 21)]


def test_a_list_column_has_an_event_for_each_item():
    rows = {"c": ["x", "y"], "t": [5, 6], "i": [["a", "b"], ["a"]]}
    loaded = tm.transactions(rows, customer="c", time="t", item="i")
    assert loaded.events().times.to_pylist() == [5, 5, 6]
    assert loaded.where("t = 5").column("i").to_pylist() == [["a", "b"]]


def test_reused_ids_are_noticed():
    rows = {"b": [1, 1], "c": ["x", "y"], "t": [date(2017, 4, 1), date(2017, 4, 2)], "i": [1, 2]}
    customers, days = tm.transactions(
        rows, basket="b", item="i", customer="c", time="t"
    ).report.notes
    assert '`basket=["b", "c"]`' in customers
    assert '`basket=["b", "t"]`' in days


def test_rows_that_lack_part_of_the_key_are_kept_and_noted():
    rows = {"s": ["n", None, None], "b": [1, 1, 1], "i": ["tea", "jam", "oat"]}
    loaded = tm.transactions(rows, basket=["s", "b"], item="i")
    assert baskets.of(loaded) == [["jam", "oat"], ["tea"]]
    assert "missing in 2 rows" in loaded.report.notes[0]


def test_from_baskets():
    sets = Sets.from_lists([["jam", "tea"], [], ["tea"]])
    loaded = tm.Transactions.from_baskets(sets, ["y", "x", "y"], np.array([3, 1, 2]))
    assert loaded.baskets.to_lists() == [["tea", "jam"], [], ["tea"]]
    assert (loaded.customers.tolist(), loaded.times.to_pylist()) == ([1, 0, 1], [3, 1, 2])
