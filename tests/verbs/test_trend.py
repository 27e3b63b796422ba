"""A pattern over time, and across a column, on baskets in memory and in a warehouse."""

import datetime

import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tests.warehouse.sales import ROLES, baskets_of, passing, sales
from tidemine.verbs.trend import trend

ROWS = sales(0)


@pytest.fixture(scope="module", params=["memory", "warehouse"])
def source(request, tmp_path_factory):
    if request.param == "memory":
        return tm.transactions(ROWS, **ROLES)
    shop = tm.Warehouse.create(tmp_path_factory.mktemp("trend") / "x.tm", **ROLES, every="week")
    shop.append(ROWS)
    return shop


@pytest.mark.parametrize("chosen", ["true", "who < 20", "item <> 'i5'"])
@pytest.mark.parametrize(
    ("by", "sql"),
    [
        ("store", "store"),
        ("price", "price"),
        ("qty", "qty"),
        ("week", "date_trunc('week', moment)"),
    ],
)
def test_each_row_is_the_rule_in_that_slice(source, chosen, by, sql):
    found = list(trend(source.where(chosen), ["i0", "i1"], "i4", by=by))
    assert len(found) > (by != "qty")
    for row in found:
        value = "NULL" if row[by] is None else f"'{row[by]}'"
        baskets = baskets_of(passing(ROWS, f"{chosen} AND {sql} IS NOT DISTINCT FROM {value}"))
        both, left, right = (
            oracle.count(baskets, s) for s in (["i0", "i1", "i4"], ["i0", "i1"], ["i4"])
        )
        assert (row["baskets"], row["count"], row["antecedent_count"]) == (len(baskets), both, left)
        assert row["confidence"] == (both / left if left else None)
        assert row["lift"] == (pytest.approx(both * len(baskets) / left / right) if left else None)
    if by in ("store", "week"):
        assert sum(row["baskets"] for row in found) == len(source.where(chosen))


def test_it_takes_a_row_of_a_result_and_has_a_default_for_by(source):
    rule = tm.rules(source, top=1)[0]
    found = trend(source, rule)
    assert sum(found["count"].to_pylist()) == rule["count"]
    assert list(found) == list(trend(source, (rule["antecedent"], rule["consequent"])))
    first = "2025-01-06" if isinstance(source, tm.Warehouse) else datetime.date(2025, 1, 1)
    assert found[0][found.columns[0]] == first
    assert trend(source, "i0").columns[1:] == ["baskets", "count", "support"]


@pytest.mark.parametrize("by", [None, "store", "day"])
def test_an_empty_slice_has_no_rows(source, by):
    assert len(trend(source.where("store = 99"), "i0", by=by)) == 0


def test_mistakes_are_explained(source):
    for arguments, by, message in [
        (["i00"], None, "Did you mean"),
        ([[]], None, "at least one item"),
        (["i0", "i0"], None, "both sides"),
        (["i0"], "stor", "Did you mean 'store'"),
    ]:
        with pytest.raises(tm.TidemineError, match=message):
            trend(source, *arguments, by=by)
    with pytest.raises(tm.TidemineError, match="name it with `time`"):
        trend([["a"]], "a")


def test_a_period_can_be_told_from_a_column_of_its_name():
    rows = {
        "id": [1, 2],
        "item": ["tea", "tea"],
        "month": [7, 7],
        "at": ["2025-01-05", "2025-02-05"],
    }
    sales = tm.transactions(rows, basket="id", item="item", time="at")
    assert tm.trend(sales, "tea", by="month")["month"].to_pylist() == [7]
    for by in ("_month", None):
        assert [day.month for day in tm.trend(sales, "tea", by=by)["month"].to_pylist()] == [1, 2]
