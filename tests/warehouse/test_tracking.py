"""Tracked models follow every change, in the same commit."""

import pyarrow as pa
import pytest

import tidemine as tm
from tests.warehouse.sales import contents, listed, sales
from tidemine.data.model import Model
from tidemine.data.model_names import MODEL_HOMES


def test_models_follow_appends_drops_replacements_and_deletions(make):
    shop = make(every="week", split_by="region")
    shop.track("all", tm.ItemsetModel(0.05))
    shop.append(sales(0, 200, (0, 21)), "a")
    shop.track("fup", tm.ItemsetModel(0.05, method="fup"))
    shop.track("recent", tm.Window(tm.ItemsetModel(0.05), size=2, method="gemm"))
    shop.track("habits", tm.SequenceModel(0.5, max_length=2))
    for change, since in [
        (lambda: shop.append(sales(2, 200, (7, 28), taste=1), "b"), "2025-01-20"),
        (lambda: shop.append(sales(4, 50, (35, 42)), "c"), "2025-02-03"),  # after an empty week
        (lambda: shop.replace("b", sales(6, 100, (21, 35))), "2025-02-03"),
        (lambda: shop.delete("who < 10"), "2025-02-03"),
        (lambda: shop.drop("c"), "2025-01-27"),
    ]:
        change()
        opened = tm.Warehouse(shop.path)
        for name in ("all", "fup"):
            assert listed(opened.model(name).result()) == listed(tm.itemsets(shop, 0.05))
        recent = tm.itemsets(shop.where(f"moment >= '{since}'"), 0.05)
        assert listed(opened.model("recent").result()) == listed(recent)
        habits = tm.sequences(shop, 0.5, max_length=2)
        assert list(opened.model("habits").result()) == list(habits)


def test_mondays_stay_mondays_across_days_without_data(make):
    shop = make(every="day")
    shop.track("mondays", tm.Window(tm.ItemsetModel(0.1), size=14, select="1000000"))
    for seed, days in ((0, (2, 9)), (2, (12, 16)), (4, (20, 24))):  # it starts on a Wednesday
        shop.append(sales(seed, 120, days))
    right = shop.where("dayofweek(moment) = 1 AND moment >= '2025-01-16'")
    assert len(right.blocks()) == 2
    assert listed(shop.model("mondays").result()) == listed(tm.itemsets(right, 0.1))


def test_without_periods_a_window_counts_appends(make):
    shop = make()
    shop.track("odd", tm.Window(tm.ItemsetModel(0.1), size=4, select="10"))
    for seed in range(5):
        shop.append(sales(seed, 40, taste=seed))
    right = tm.itemsets(shop.where("_block IN (3, 5)"), 0.1)
    assert listed(shop.model("odd").result()) == listed(right)


class Total(Model):
    """The sum of a column. It cannot remove a block."""

    total = 0

    def _update(self, block):
        self.total += sum(block.values().to_pylist())

    def result(self):
        return self.total

    def _state(self):
        return {"total": self.total}

    def _restore(self, state, version):
        self.total = state["total"]


def test_a_model_that_cannot_remove_is_rebuilt(make, monkeypatch):
    monkeypatch.setitem(MODEL_HOMES, "Total", "evolving")
    monkeypatch.setattr("tidemine.evolving.Total", Total, raising=False)
    shop = make(roles={})
    shop.append({"x": [1, 2], "y": [0, 0]}, "a")
    shop.track("sum", Total(), column="x")
    shop.append({"x": [10], "y": [0]}, "b")
    assert shop.model("sum").result() == 13
    shop.drop("a")
    assert shop.model("sum").result() == 10
    with pytest.raises(tm.TidemineError, match="no column 'z'"):
        shop.track("other", Total(), column="z")
    with pytest.raises(tm.TidemineError, match="plain records"):
        shop.track("sets", tm.ItemsetModel(0.1))


def test_a_model_that_fails_stops_the_whole_write(make):
    shop = make(roles={"item": "items"})
    shop.track("small", tm.ItemsetModel(0.1, max_results=100))
    shop.append([["a"], ["b"]])
    with pytest.raises(tm.TidemineError, match=r"'small' cannot follow.*untrack"):
        shop.append([list("abcdefghijklmnop")] * 3)
    assert contents(shop.to_arrow()) == contents(pa.table({"items": [["a"], ["b"]]}))
    with pytest.raises(tm.TidemineError, match="tracked already"):
        shop.track("small", tm.ItemsetModel(0.2))
    shop.untrack("small")
    assert not list(shop.path.glob("models/*"))
    with pytest.raises(tm.TidemineError, match="no model named"):
        shop.model("small")
