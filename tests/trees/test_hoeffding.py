import math

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm
from tests.trees.test_builders import wide


def stream(size=3000):
    X, y = wide(size, classes=3)
    random = np.random.default_rng(1)
    colour = np.where(y == 2, "red", random.choice(["blue", "grey"], size))
    colour[:700] = "grey"
    colour[2500::9] = "ash"
    columns = {"a": pa.array(X[:, 0], mask=X[:, 3] < 0.05), "b": X[:, 1], "colour": colour}
    return pa.table(columns), np.where(np.arange(size) % 997 == 996, -1, y)


def test_rows_one_by_one_and_in_any_batches_give_one_tree():
    table, y = stream()
    whole, single, pieces = (tm.HoeffdingTree(grace_period=50, delta=0.01) for _ in range(3))
    expected, found = whole.test_then_train(table, y), []
    for row, label in zip(table.to_pylist(), y.tolist(), strict=True):
        found.append(single.predict_one(row))
        single.learn_one(row, label)
    for start in range(0, len(y), 333):
        pieces.partial_fit(table[start : start + 333], y[start : start + 333])
    assert found == [None, *expected[1:]]
    assert whole.tree_ == single.tree_ == pieces.tree_
    assert "colour = red" in whole.to_text()
    assert np.allclose(whole.predict_proba(table), pieces.predict_proba(table))


def test_a_leaf_splits_when_the_lead_passes_the_bound_and_a_tie_waits_longer():
    y = np.arange(4000) % 2
    clear, tied = np.column_stack([y, np.zeros(4000)]), np.column_stack([y, y])
    for X, bound in ((clear, 1), (tied, 0.05)):
        needed = 2 * math.ceil(math.log(1e7) / (2 * bound**2) / 2)
        model = tm.HoeffdingTree(grace_period=2).fit(X[: needed - 1], y[: needed - 1])
        assert model.get_n_leaves() == 1
        assert model.partial_fit(X[1:2], y[1:2]).get_n_leaves() == 2


def test_it_learns_without_keeping_rows(tmp_path):
    sizes = []
    for rows in (20_000, 200_000):
        model = tm.HoeffdingTree(max_leaves=4).fit(*wide(rows))
        model.save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
        assert model.get_n_leaves() == 4
    assert sizes[1] < 1.1 * sizes[0]
    exact = tm.TreeClassifier(max_depth=4).fit(*wide(20_000)).score(*wide(5000, 1))
    assert tm.HoeffdingTree().fit(*wide(20_000)).score(*wide(5000, 1)) > exact - 0.02


def test_a_bad_row_is_refused_and_changes_nothing():
    model = tm.HoeffdingTree().fit(*wide(500))
    before = model.tree_
    huge = [np.inf, 0, 0, 0], [np.inf, None, 0, 0], [1e200, np.nan, 0, 0]
    for row in (*huge, [1.0], ["a", 0, 0, 0], {"x0": 1}):
        with pytest.raises(tm.TidemineError):
            model.learn_one(row, 1)
    assert model.tree_ == before


def test_many_categories_early_in_a_stream_are_no_id_but_an_id_is_refused():
    model = tm.HoeffdingTree().fit({"town": [f"t{n}" for n in range(300)]}, [0, 1] * 150)
    assert model.predict_one({"town": "t7"}) == 1
    with pytest.raises(tm.TidemineError, match="looks like an id"):
        model.partial_fit({"town": [f"t{n}" for n in range(6000)]}, [0, 1] * 3000)


def test_the_leaves_hold_every_row_that_was_learned():
    X, y = wide(20_000, classes=3)
    model = tm.HoeffdingTree(grace_period=50, delta=0.01).fit(X, y)
    assert model.get_depth() > 2
    assert model.tree_.nodes.counts[0].tolist() == np.bincount(y).tolist()
    assert sum(model.rules().to_arrow()["rows"].to_pylist()) == len(y)
