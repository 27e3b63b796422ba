"""What every verb owes its source."""

import pyarrow as pa
import pytest

import tidemine as tm

VERBS = {
    "itemsets": lambda source: tm.itemsets(source, min_count=1),
    "rules": lambda source: tm.rules(source, min_count=1),
    "highlights": lambda source: tm.rules(source, min_count=1).highlights(),
    "later rules": lambda source: tm.itemsets(source, min_count=1).rules(),
    "sequences": lambda source: tm.sequences(source, min_count=1),
    "compare": lambda source: tm.compare(source, source, min_count=1, resamples=0),
}


@pytest.mark.parametrize("verb", VERBS)
def test_a_result_is_never_written_over_its_input(verb, tmp_path):
    path, text = tmp_path / "sales.csv", "who,day,item\na,1,tea\na,1,jam\na,2,oat\n"
    path.write_text(text)
    sales = tm.transactions(path, customer="who", time="day", item="item").where("day > 0")
    with pytest.raises(tm.TidemineError, match=path.name):
        VERBS[verb](sales).write(path)
    assert path.read_text() == text


def test_a_result_is_never_written_over_its_taxonomy(tmp_path):
    path = tmp_path / "products.csv"
    path.write_text("item,kind\ntea,drink\n")
    taxonomy = tm.Taxonomy(path, item="item", levels=["kind"])
    with pytest.raises(tm.TidemineError, match=path.name):
        tm.itemsets([["tea"]], min_count=1, taxonomy=taxonomy).write(path)


def test_a_source_is_released_after_a_refusal(monkeypatch):
    source, releases = tm.transactions([["tea", "jam"]]), []
    monkeypatch.setattr(source, "release", lambda: releases.append(source))
    with pytest.raises(tm.TidemineError, match="needs customers"):
        tm.rules(source, min_count=1, min_customers=1)
    assert len(releases) == 1


def test_a_measure_that_is_nan_passes_no_comparison():
    found = tm.rules([["nib", "ink", "bag"], ["bag"]], min_count=1, measures=["conviction"])
    assert ["bag"] not in found.where("conviction > 2")["consequent"].to_pylist()
    assert len(found.where("conviction IS NULL")) == 3


def test_on_a_table_adjusted_lift_is_lift_and_one_range_stands_for_its_kin():
    ages = list(range(20, 70)) * 20
    table = pa.table({"age": ages, "plan": ["youth" if age < 30 else "full" for age in ages]})
    rows = tm.transactions(table, layout="records")
    found = tm.rules(rows, 0.02, consequent="plan=youth", measures=["adjusted_lift"])
    assert found["adjusted_lift"] == found["lift"]
    assert len(found.highlights()) == 1 < len(found)


@pytest.mark.parametrize("verb", VERBS)
def test_a_warehouse_can_be_named_by_its_path(verb, tmp_path):
    shop = tm.Warehouse.create(tmp_path / "shop", customer="who", time="day", item="item")
    shop.append(pa.table({"who": [1, 1, 1], "day": [1, 1, 2], "item": ["tea", "jam", "oat"]}))
    assert list(VERBS[verb](tmp_path / "shop")) == list(VERBS[verb](shop))


def test_no_threshold_is_announced_for_no_baskets():
    assert tm.rules([]).provenance.notes == ("There are no baskets.",)
