import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tidemine as tm
from tests.oracle import trees as oracle
from tidemine.trees import growing, scoring, upkeep
from tidemine.trees.fitting import METHODS


def messy(seed, size=120):
    random = np.random.default_rng(seed)
    real = random.normal(size=size).round(seed % 3 + 1)
    real[:3] = np.inf, -np.inf, -0.0
    whole = random.integers(-3, 4, size)
    few, many = (random.integers(top, size=size) for top in (4, 14))
    noise = random.integers(4, size=size) * (random.random(size) < 0.3)
    columns = {
        "real": pa.array(real, mask=random.random(size) < 0.1),
        "whole": whole,
        "twin": whole * 2,
        "same": np.ones(size),
        "few": pa.array([f"f{each}" for each in few], mask=few == 3),
        "many": [f"m{each}" for each in many],
        "y": ((real > 0.3) + (whole > 0) + many % 3 + noise) % (2, 3, 12)[seed % 3],
    }
    return pa.table(columns)


def wide(size, seed=0, classes=2):
    random = np.random.default_rng(seed)
    X = random.random((size, 4))
    score = 2 * (X[:, 0] > 0.4) + (X[:, 1] > 0.7) + 0.4 * X[:, 2] + random.normal(0, 0.5, size)
    return X, np.digitize(score, np.linspace(0, 3.4, classes + 1)[1:-1])


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(6))
def test_every_builder_grows_the_oracles_tree(seed, criterion, monkeypatch):
    monkeypatch.setattr(upkeep, "SMALL", 10)
    monkeypatch.setattr(growing, "WORK_BUDGET", 1 if seed % 2 else 1000)
    table = messy(seed)
    limits = [{}, {"max_depth": 3}, {"min_samples_leaf": 4}, {"min_samples_split": 15}][seed % 4]
    rows = [list(row.values()) for row in table.drop_columns("y").to_pylist()]
    expected = oracle.grow(rows, table["y"].to_pylist(), criterion, **limits)
    leaves = {id: node for node, (_, f, _, ids) in enumerate(expected) if f < 0 for id in ids}
    trees = []
    for method in METHODS:
        model = tm.TreeClassifier(method, criterion=criterion, **limits).fit(table, "y")
        assert model.tree_.nodes.table[:, 0].tolist() == [node[1] for node in expected], method
        assert model.tree_.nodes.counts.tolist() == [node[2] for node in expected], method
        assert dict(enumerate(model.apply(table))) == leaves, method
        trees.append(model.tree_)
    assert all(tree == trees[0] for tree in trees)


@pytest.mark.parametrize(("classes", "criterion"), [(2, "gini"), (4, "entropy"), (14, "gini")])
def test_builders_agree_where_bins_hold_many_values(classes, criterion):
    X, y = wide(20_000, classes=classes)
    X[::7, 3], X[:, 2] = np.nan, X[:, 2].round(2)
    trees = [tm.TreeClassifier(m, criterion=criterion, max_depth=7).fit(X, y) for m in METHODS]
    assert all(each.tree_ == trees[0].tree_ for each in trees)


def test_values_that_differ_only_in_their_last_bits_are_sorted():
    steps = np.random.default_rng(0).permutation(3000)
    X = np.append(1 + steps * 2.0**-52, -1e300)[:, None]
    model = tm.TreeClassifier().fit(X, np.append(steps > 1234, False))
    assert model.get_n_leaves() == 2
    assert model.tree_.nodes.counts[1].tolist() == [1236, 0]


def test_gini_is_compared_exactly_where_floats_tie():
    growth = scoring.Growth(2, np.zeros(1, np.int64), False, 1, 2, 1)
    total, random = np.array([10**8, 10**8 + 1]), np.random.default_rng(0)
    for _ in range(50):
        lefts = total // 2 + random.integers(-3, 4, (6, 2))
        search = growth.search(total)
        for feature, left in enumerate(lefts):
            counts, filled = np.array([left, total - left]), np.ones(2, np.uint8)
            scoring.offer_values(search, feature, np.arange(2), counts, filled, 0, 2)
        costs = [
            sum(oracle.impurity(side.tolist(), "gini") for side in (left, total - left))
            for left in lefts
        ]
        assert search.split().feature == costs.index(min(costs))


@pytest.mark.parametrize("method", ["auto", "rainforest", "clouds", "boat"])
def test_files_larger_than_memory_give_the_same_tree(method, tmp_path):
    X, y = wide(12_000)
    table = pa.table(
        {"a": X[:, 0], "b": X[:, 1], "c": (X[:, 2] * 5).astype(int).astype(str), "y": y}
    )
    table = table.sort_by("c")  # so that later files bring new categories
    for part in range(3):
        pq.write_table(table[part * 4000 : part * 4000 + 4000], tmp_path / f"{part}.parquet")
    model = tm.TreeClassifier(method, max_depth=6, memory_mb=0.25)
    model.fit(tm.records(tmp_path / "*.parquet"), "y")
    assert model.work_["scans"] > 1
    assert model.tree_ == tm.TreeClassifier(max_depth=6).fit(table, "y").tree_
    with pytest.raises(tm.TidemineError, match="memory_mb"):
        model.set_params(method="sprint").fit(tmp_path / "*.parquet", "y")


def test_rainforest_scans_once_a_level():
    work = tm.TreeClassifier("rainforest", max_depth=2).fit(*wide(5000)).work_
    assert (work["scans"], work["sorts"]) == (2, 0)


def test_sprint_sorts_each_number_once():
    X, y = wide(5000)
    X[:, 3] = X[:, 3] > 0.5
    model = tm.TreeClassifier("sprint").fit(X, y)
    assert model.get_depth() > 10
    assert model.work_ == {"sorts": 4}
    assert tm.TreeClassifier().fit(X, y).work_ == {"sorts": 3}


def test_clouds_holds_only_the_values_of_surviving_bins():
    X, y = wide(30_000)
    held = {m: tm.TreeClassifier(m, max_depth=2).fit(X, y).work_ for m in ("clouds", "rainforest")}
    assert held["clouds"]["scans"] <= 4
    assert 0 < held["clouds"]["values_held"] < held["rainforest"]["values_held"] / 20


def test_boat_proves_several_levels_with_one_scan_whatever_the_seed():
    X, y = wide(60_000, classes=4)
    expected = tm.TreeClassifier(max_depth=2).fit(X, y).tree_
    for seed in range(3):
        model = tm.TreeClassifier("boat", max_depth=2, random_state=seed).fit(X, y)
        assert (model.work_["scans"], model.work_["verified"]) == (1, 3)
        assert model.tree_ == expected


@pytest.mark.parametrize("seed", range(4))
def test_boat_updates_give_the_tree_of_a_refit(seed, monkeypatch):
    monkeypatch.setattr(upkeep, "SMALL", 150)
    random, table = np.random.default_rng(seed), messy(seed, 6000)
    table = table.append_column("fine", pa.array(random.normal(table["y"].to_numpy() % 2, 1)))
    settings = {"max_depth": 5, "criterion": ("gini", "entropy")[seed % 2]}
    model, held = tm.TreeClassifier("boat", **settings).fit(table[:3000], "y"), np.arange(3000)
    for start in range(3000, 6000, 300):
        batch = np.arange(start, start + random.integers(1, 300))
        model.partial_fit(table.take(batch), "y")
        held = np.append(held, batch)
        gone = (batch, random.choice(held, 150, replace=False), batch[:0])[start // 300 % 3]
        assert model.tree_ == tm.TreeClassifier(**settings).fit(table.take(held), "y").tree_
        model.forget(table.take(gone), "y")
        held = np.setdiff1d(held, gone)
        assert model.tree_ == tm.TreeClassifier(**settings).fit(table.take(held), "y").tree_


def test_a_small_update_leaves_the_top_of_the_tree_alone():
    X, y = wide(50_500, classes=4)
    model = tm.TreeClassifier("boat", max_depth=2).fit(X[:50_000], y[:50_000])
    assert model.partial_fit(X[50_000:], y[50_000:]).work_ == {"verified": 3}


def test_boat_follows_classes_categories_and_types_that_come_and_go():
    first = {"n": [1, 2, 3, 4], "c": list("bbcc"), "y": list("xxyy")}
    second = {"n": [2.5, 3.5], "c": list("aa"), "y": list("zx")}
    model = tm.TreeClassifier("boat").fit(first, "y").partial_fit(second, "y")
    both = {name: first[name] + second[name] for name in first}
    assert model.tree_ == tm.TreeClassifier().fit(both, "y").tree_
    assert model.forget(second, "y").tree_ == tm.TreeClassifier().fit(first, "y").tree_
    with pytest.raises(tm.TidemineError, match="not fitted"):
        model.forget(first, "y").predict(first)


def test_forgetting_what_was_never_added_is_refused():
    X, y = wide(200)
    model = tm.TreeClassifier("boat").fit(X[:100], y[:100])
    before = model.tree_
    for rows, labels in ((X[99:101], y[99:101]), (X[:1], 1 - y[:1]), (X[[0, 0]], y[[0, 0]])):
        with pytest.raises(tm.TidemineError, match="never added"):
            model.forget(rows, labels)
    assert model.tree_ == before
