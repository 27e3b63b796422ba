import datetime
import math
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import tidemine as tm
from tests.oracle import trees as oracle
from tests.trees.test_builders import messy, wide
from tidemine.trees import pruning


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [tm.TreeClassifier(), tm.TreeClassifier("boat"), tm.HoeffdingTree()]
)
def test_it_is_a_scikit_learn_estimator(model):
    results = check_estimator(model, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_it_works_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), tm.TreeClassifier())
    search = GridSearchCV(pipeline, {"treeclassifier__max_depth": [0, 2]}, cv=2).fit(*wide(400))
    assert search.best_params_ == {"treeclassifier__max_depth": 2}
    assert search.best_estimator_[-1].feature_importances_.argmax() == 0


def test_one_class_and_constant_columns_give_one_leaf():
    model = tm.TreeClassifier().fit([[1], [2]], ["a", "a"])
    assert (model.predict([[9]]).tolist(), model.to_sql()) == (["a"], "'a'")
    model = tm.TreeClassifier().fit({"n": [1, 1, 1], "c": ["x"] * 3, "z": [None] * 3}, [2, 1, 2])
    assert str(model) == "all rows: 2 (66.7% of 3 rows)"


def test_an_unseen_category_goes_with_the_many_and_columns_are_found_by_name():
    frame = pd.DataFrame({"plan": pd.Categorical([1, 3, 2, 1, 3]), "age": 1, "y": list("aabaa")})
    model = tm.TreeClassifier().fit(frame, "y")
    assert model.rules().to_arrow()["rule"].to_pylist() == ["plan != 2", "plan = 2"]
    later = {"other": [0, 0, 0], "age": [1, 1, 1], "plan": ["2", "7", None]}
    assert model.predict(later).tolist() == ["b", "a", "a"]
    with pytest.raises(tm.TidemineError, match="no column 'age'"):
        model.predict({"plan": [1]})
    with pytest.raises(tm.TidemineError, match="'age' holds categories here"):
        model.predict({"plan": [1], "age": ["old"]})


def test_consecutive_timestamps_and_large_integers_are_told_apart():
    ticks = 1_700_000_000_000_000_000 + np.arange(6)
    for column in (ticks, ticks.astype("datetime64[ns]")):
        model = tm.TreeClassifier().fit({"t": column}, [0, 0, 0, 1, 1, 1])
        assert model.predict({"t": column}).tolist() == [0, 0, 0, 1, 1, 1]
    assert "t <= 2023-11-14 22:13:20.000000002" in str(model)


def test_later_rows_may_be_finer_than_those_of_the_fit():
    model = tm.TreeClassifier().fit([[1], [2], [3]], [0, 0, 1])
    assert model.predict([[2.0], [2.1], [-np.inf], [np.inf], [np.nan]]).tolist() == [0, 1, 0, 1, 1]
    days = [datetime.date(2025, 1, day) for day in (1, 2)]
    moments = [datetime.datetime(2025, 1, 1, hour) for hour in (0, 1)]
    assert tm.TreeClassifier().fit({"d": days}, [0, 1]).predict({"d": moments}).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, {"id": [f"c{n}" for n in range(200)]}, "'id' looks like an id"),
        ({}, {"items": [[1]] * 200}, "'items' holds list"),
        ({"method": "cart"}, np.ones((200, 1)), "method"),
        ({"alpha": 0.1}, np.ones((200, 1)), "go together"),
        ({"categorical": [3]}, np.ones((200, 1)), "name or position"),
    ],
)
def test_mistakes_are_named(settings, X, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.TreeClassifier(**settings).fit(X, [0, 1] * 100)


def test_a_plain_fit_keeps_no_rows(tmp_path):
    X, y = wide(20_000)
    tm.TreeClassifier(max_depth=2).fit(X, y).save(tmp_path / "plain")
    tm.TreeClassifier("boat", max_depth=2).fit(X, y).result().save(tmp_path / "result")
    for name in ("plain", "result"):
        assert (tmp_path / name).stat().st_size < 10_000
        with pytest.raises(tm.TidemineError, match="did not keep its rows"):
            tm.load(tmp_path / name).update({"x0": [1]})


def test_a_saved_boat_tree_forgets_rows(tmp_path):
    X, y = wide(300)
    tm.TreeClassifier("boat").fit(X, y).save(tmp_path / "model")
    model = tm.load(tmp_path / "model").forget(X[:50], y[:50])
    assert model.tree_ == tm.TreeClassifier().fit(X[50:], y[50:]).tree_


@pytest.mark.parametrize("seed", range(3))
def test_sql_and_rules_predict_as_the_tree_does(seed):
    table = messy(seed, 600).rename_columns(['r"eal', "whole", "twin", "same", "few", "m", "y"])
    table = table.set_column(5, "m", pa.array([f"{each}'; --" for each in table["m"].to_pylist()]))
    stamps = np.random.default_rng(seed).integers(10**15, size=600).astype("datetime64[us]")
    table = table.append_column("at", pa.array(stamps))
    model = tm.TreeClassifier(max_depth=6).fit(table[:300], "y")
    found = duckdb.sql(f'SELECT {model.to_sql()} FROM "table"').fetchall()
    assert [row[0] for row in found] == model.predict(table).tolist()
    rules = model.rules().to_arrow().to_pylist()
    tests = ", ".join(f"coalesce({rule['sql']}, false)" for rule in rules)
    expected = model.apply(table)[:, None] == [rule["leaf"] for rule in rules]
    assert np.array_equal(duckdb.sql(f'SELECT {tests} FROM "table"').fetchall(), expected)
    with sqlite3.connect(":memory:") as db:
        table.to_pandas().to_sql("t", db)
        found = db.execute(f"SELECT {model.to_sql()} FROM t").fetchall()
    assert [row[0] for row in found] == model.predict(table).tolist()


def test_users_text_stays_text_in_a_plot_and_on_a_terminal():
    model = tm.TreeClassifier().fit({"<b>": ["\x1b[2J", "<a>", "<a>"]}, ["<i>", "n", "n"])
    assert "\x1b" not in str(model)
    traces = model.plot().data
    assert traces[1].text == ("&lt;b&gt; = \\x1b[2J", "&lt;b&gt; != \\x1b[2J")
    assert [trace.name for trace in traces[2:]] == ["&lt;i&gt;", "n"]


@pytest.fixture(scope="module")
def small():
    X, y = wide(150, seed=3, classes=3)
    nodes = oracle.grow(X.tolist(), y.tolist(), max_depth=4)
    return X, y, nodes, oracle.prunings(nodes)


def test_each_nested_subtree_minimises_errors_plus_alpha_a_leaf(small):
    X, y, nodes, subtrees = small
    leaves = [[nodes[node][2] for node, is_leaf in each if is_leaf] for each in subtrees]
    sizes = [(sum(sum(counts) - max(counts) for counts in each), len(each)) for each in leaves]
    path = tm.TreeClassifier(max_depth=4).fit(X, y).pruning_path().to_pylist()
    assert len(path) > 3
    assert path[-1]["leaves"] == 1
    for step, after in zip(path, [*path[1:], {"alpha": 1}], strict=True):
        for alpha in (step["alpha"], 0.01 * step["alpha"] + 0.99 * after["alpha"]):
            best = min(
                sizes, key=lambda size: (round(size[0] / 150 + alpha * size[1], 12), size[1])
            )
            model = tm.TreeClassifier(max_depth=4, pruning="cost-complexity", alpha=alpha).fit(X, y)
            assert ((model.predict(X) != y).sum(), model.get_n_leaves()) == best
            assert (round(step["error"] * 150), step["leaves"]) == best


def test_pruning_by_held_out_rows_keeps_the_best_subtree():
    model, held_out = tm.TreeClassifier().fit(*wide(2000)), wide(2000, seed=1)
    least, leaves = min(model.pruning_path(*held_out)["error"].to_pylist()), model.get_n_leaves()
    assert model.prune(*held_out).score(*held_out) == pytest.approx(1 - least)
    assert model.get_n_leaves() < leaves / 3
    assert model.copy().alpha_ == model.alpha_ > 0


def test_mdl_finds_the_shortest_description(small):
    X, y, nodes, subtrees = small
    assert pruning.leaf_bits(np.array([[3, 1]])) == pytest.approx(5.678, abs=1e-3)

    def bits(node, is_leaf):
        counts = nodes[node][2]
        if is_leaf:
            return pruning.leaf_bits(np.array([counts]))[0]
        return 1 + math.log2(4) + math.log2(sum(counts) - 1)

    best = min(subtrees, key=lambda subtree: sum(bits(*each) for each in subtree))
    model = tm.TreeClassifier(max_depth=4, pruning="mdl").fit(X, y)
    assert 1 < len(best) < len(nodes)
    assert model.tree_.nodes.counts.tolist() == [nodes[node][2] for node, _ in best]


def test_compare_names_the_region_that_moved():
    random = np.random.default_rng(0)

    def customers(moved):
        age, plan = random.integers(18, 70, 1500), random.choice(["a", "b"], 1500)
        return pa.table({"age": age, "plan": plan, "left": (age > 60) | (moved & (plan == "b"))})

    model = tm.TreeClassifier(max_depth=2)
    found = tm.compare(customers(False), customers(True), model=model, target="left")
    assert found.p_value < 0.05
    assert {"age <= 60", "plan = b"} <= set(found.to_arrow()["items"][0].as_py())


@pytest.mark.parametrize(("stray", "rows"), [("about 7", 30), ("none", 30)])
def test_a_stray_cell_does_not_turn_numbers_into_categories(stray, rows, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(f"size,y\n{stray},0\n" + "".join(f"{n}.5,{n % 2}\n" for n in range(rows)))
    with pytest.raises(tm.TidemineError, match=f"also text such as '{stray}'"):
        tm.TreeClassifier().fit(path, "y")
    assert tm.TreeClassifier(categorical="size").fit(path, "y").score(path, "y") == 1
    assert tm.TreeClassifier().fit({"doors": ["2", "3", "5+"]}, [0, 0, 1]).get_n_leaves() == 2


def test_the_leaves_of_two_trees_meet_in_one_condition_for_each_column():
    def grown(plans, age):
        rows = pd.DataFrame([(p, a) for p in plans for a in range(60)], columns=["plan", "age"])
        return (
            tm.TreeClassifier().fit(rows, rows["plan"].isin(plans[:2]) & (rows["age"] > age)).tree_
        )

    a, b = grown(["c", None, "d", "e", "f"], 30), grown(["a", "c", "b", "g", "h"], 40)
    rows = pa.table({"plan": ["c", "c", None, "z"], "age": [35, 50, 50, 50]})
    found = [
        sorted(a.describe_shared(ours, b, theirs))
        for ours, theirs in zip(a.locate(rows), b.locate(rows), strict=True)
    ]
    assert found == [
        ["30 < age <= 40", "plan in {c, (missing)}"],
        ["age > 40", "plan = c"],
        ["age > 40", "plan = (missing)"],
        ["age > 40", "plan not in {a, c, (missing)}"],
    ]


def test_a_setting_that_is_an_array_can_be_tracked(tmp_path):
    shop = tm.Warehouse.create(tmp_path / "shop.tm")
    shop.append({"a": [0, 1, 2] * 9, "b": [5] * 27, "y": [0, 1, 0] * 9})
    shop.track("tree", tm.TreeClassifier(categorical=np.array([0, 1])), target="y")
    assert shop.model("tree").categorical == [0, 1]
    assert shop.model("tree").predict({"a": [1, 2], "b": [5, 5]}).tolist() == [1, 0]


@pytest.mark.parametrize("kind", [int, float, str])
@pytest.mark.parametrize("model", [tm.TreeClassifier("boat"), tm.HoeffdingTree()])
def test_a_flag_is_the_same_as_a_boolean_a_number_or_a_word(model, kind):
    flags = pd.DataFrame({"member": np.arange(600) % 3 == 0})
    spelt, y = flags.astype(kind), flags["member"]
    assert model.fresh().fit(flags, y).score(spelt, y) == 1
    assert model.fresh().set_params(categorical=[0]).fit(spelt, y).score(flags, y) == 1
    mixed = model.fresh().fit(flags, y).partial_fit(spelt, y)
    assert mixed.tree_ == model.fresh().fit(flags, y).partial_fit(flags, y).tree_


def test_dollars_in_a_plot_are_not_read_as_tex():
    model = tm.TreeClassifier().fit({"band": ["$5 to $9", "b", "b"]}, [0, 1, 1])
    assert "band = &#36;5 to &#36;9" in model.plot().data[1].text
