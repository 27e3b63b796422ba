"""The estimator: its input, its batches and its errors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import tidemine as tm
from tests.oracle.svm import blobs
from tidemine.svm import coding, training

SCANNING = [("linear", name) for name in ("auto", "newton", "proximal", "squashing")]
SCANNING += [("rbf", "reduced"), ("rbf", "greedy")]
every_method = pytest.mark.parametrize(
    ("kernel", "method"), [*SCANNING, ("rbf", "auto"), ("rbf", "smo"), ("linear", "chunking")]
)


def customers(seed=0, rows=300):
    x, y = blobs(seed, rows, 3)
    plan = np.where(x[:, 2] ** 2 > 1, "plus", np.where(x[:, 2] > 0, "basic", None))
    left = np.array(["no", "yes"])[y]
    return pd.DataFrame({"age": 40 + 9 * x[:, 0], "calls": x[:, 1], "plan": plan, "left": left})


def assert_same(model, other, rows, tolerance=1e-6):
    expected = other.decision_function(rows)
    assert model.decision_function(rows) == pytest.approx(expected, abs=tolerance)


@every_method
def test_it_is_a_scikit_learn_estimator(kernel, method):
    check_estimator(tm.SVMClassifier(kernel, method=method), on_skip=None)


@every_method
def test_standardize_is_a_scaler_and_constant_columns_do_no_harm(kernel, method):
    x, y = blobs(0, 100)
    x = np.column_stack([x * [1, 1e3, 1e-3, 1] + [0, 0, 0, 1e6], np.full(len(y), 0.1)])
    model = tm.SVMClassifier(kernel, method=method, tol=1e-7)
    piped = make_pipeline(StandardScaler(), model.fresh()).fit(x, y)
    assert_same(model.set_params(standardize=True).fit(x, y), piped, x, 1e-3)


@every_method
def test_rows_that_are_all_alike_give_the_larger_class(kernel, method):
    model = tm.SVMClassifier(kernel, method=method).fit(np.zeros((5, 2)), [0, 1, 1, 1, 0])
    assert model.predict(np.zeros((1, 2))).tolist() == [1]


@pytest.mark.parametrize(("kernel", "method"), SCANNING)
def test_a_file_is_scanned_in_pieces_to_the_same_model(kernel, method, tmp_path, monkeypatch):
    rows = customers(rows=9000).sort_values(["left", "plan"]).reset_index(drop=True)
    rows.to_parquet(tmp_path / "rows.parquet")
    model = tm.SVMClassifier(kernel, method=method, standardize=True, basis_size=20)
    whole = model.fresh().fit(rows, "left")
    monkeypatch.setattr(training, "PIECE", 3000)
    monkeypatch.setattr(coding, "PIECE", 3000)
    monkeypatch.setattr(type(tm.records(rows)), "to_arrow", None)
    model.set_params(cache_size=0.01).fit(tmp_path / "rows.parquet", "left")
    assert_same(model, whole, rows)
    assert method == "proximal" or model.work_["scans"] > whole.work_["scans"]


def test_text_becomes_indicators_and_unknown_text_sets_none():
    rows = customers()
    model = tm.SVMClassifier().fit(rows, "left")
    assert model.encoded_features_ == ["age", "calls", "plan=basic", "plan=plus"]
    dummies = pd.get_dummies(rows.drop(columns="left"))
    assert model.coef_ == pytest.approx(tm.SVMClassifier().fit(dummies, rows["left"]).coef_)
    unknown, missing = (model.decision_function(rows.assign(plan=plan)) for plan in ("new", None))
    assert unknown.tolist() == missing.tolist()
    assert model.predict(rows[rows.columns[::-1]]).tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize(("kernel", "method"), [*SCANNING[::2], ("rbf", "auto")])
def test_batches_come_and_go_with_their_classes_and_categories(kernel, method, tmp_path):
    rows, extra = customers(), customers(1).assign(plan="trial", left="paused")
    model = tm.SVMClassifier(kernel, method=method, standardize=True, tol=1e-9)
    model.partial_fit(rows[rows["left"] == "no"], "left")
    with pytest.raises(tm.TidemineError, match="one class"):
        model.predict(rows)
    model.partial_fit(extra, "left", sample_weight=np.full(len(extra), 2))
    model.partial_fit(rows[rows["left"] == "yes"][rows.columns[::-1]], "left")
    assert model.classes_.tolist() == ["no", "paused", "yes"]
    model.save(tmp_path / "model")
    model = tm.load(tmp_path / "model")
    for never_added in (extra, rows, rows[rows["left"] == "no"][1:]):
        with pytest.raises(tm.TidemineError, match="never added"):
            model.forget(never_added, "left")
    model.forget(extra, "left", np.full(len(extra), 2))
    assert_same(model, model.fresh().fit(rows, "left"), rows)


def test_a_batch_is_safe_from_a_reused_array():
    x, y = blobs(0, 200, 1)
    model, buffer = tm.SVMClassifier(), x[:100].copy()
    model.partial_fit(buffer, y[:100])
    buffer[:] = x[100:]
    assert_same(model.partial_fit(buffer, y[100:]), tm.SVMClassifier().fit(x, y), x)


@every_method
def test_declared_classes_need_not_have_come_yet(kernel, method):
    x, y = blobs(0, 60)
    model = tm.SVMClassifier(kernel, method=method).partial_fit(x, y, classes=[0, 1, 2])
    assert model.decision_function(x).shape == (60, 3)
    assert set(model.predict(x)) == {0, 1}


def test_fit_keeps_no_rows_and_says_so():
    model = tm.SVMClassifier().fit(customers(), "left")
    with pytest.raises(tm.TidemineError, match="keeps no rows"):
        model.update(customers())
    with pytest.raises(AttributeError, match="keeps no rows"):
        model.partial_fit(customers(), "left")


@pytest.mark.parametrize("method", ["auto", "proximal"])
def test_a_warehouse_trains_and_tracks_it(method, tmp_path):
    days = [customers(day).assign(id=np.arange(300) + 300 * day, item="tea") for day in range(3)]
    shop = tm.Warehouse.create(tmp_path / "shop.tm", basket="id", item="item")
    model, features = tm.SVMClassifier(method=method), ["age", "plan"]
    shop.append(days[0], name="0")
    shop.track("churn", model.fresh(), features=features, target="left")
    shop.append(days[1], name="1")
    shop.append(days[2], name="2")
    shop.drop("1")
    rows = pd.concat(days[::2], ignore_index=True)
    assert_same(shop.model("churn").result(), model.fit(rows[features], rows["left"]), rows)
    from_slice = model.fresh().fit(shop.where("age > 35"), "left")
    assert_same(from_slice, model.fit(rows[rows["age"] > 35], "left"), rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"left": "no"}, "only one class, 'no'"),
        ({"age": np.inf}, "'age' contains infinity"),
        ({"age": np.nan}, "'age' contains missing"),
        ({"age": 1e200}, "'age' holds numbers too large"),
        ({"who": [f"c{row}" for row in range(1100)]}, "'who' has over 1,000 .* like an id"),
        ({"age": ["?", *map(str, range(1099))]}, "'age' holds numbers, but also '\\?'"),
        ({"left": np.arange(1100)}, "1,100 different values"),
    ],
)
@pytest.mark.parametrize("method", ["auto", "proximal"])
def test_bad_rows_are_refused(change, message, method):
    with pytest.raises(tm.TidemineError, match=message):
        tm.SVMClassifier(method=method).fit(customers(rows=1100).assign(**change), "left")


@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": "poly"},
        {"method": "sgd"},
        {"method": "proximal", "kernel": "rbf"},
        {"C": 0},
        {"C": np.nan},
        {"gamma": "big"},
        {"basis_size": 0.5},
        {"max_iter": 0},
        {"standardize": "no"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(tm.TidemineError, match=f"`{next(iter(settings))}"):
        tm.SVMClassifier(**settings).fit(*blobs(0))


@pytest.mark.parametrize(("kernel", "method"), [("linear", "auto"), ("rbf", "auto"), SCANNING[-1]])
def test_a_solver_that_has_not_converged_says_so(kernel, method):
    with pytest.warns(ConvergenceWarning, match="not converged after 1 step"):
        model = tm.SVMClassifier(kernel, method=method, max_iter=1).fit(*blobs(0))
    assert not model.converged_
    assert model.score(*blobs(0)) >= 0.5


def test_the_command_fits_scores_and_predicts(cli):
    customers().to_csv("old.csv", index=False)
    customers(1).to_csv("new.csv", index=False)
    model = tm.SVMClassifier("rbf", 2, gamma=0.5, standardize=True).fit(customers(), "left")
    line = "svm old.csv --target left --kernel rbf -C 2 --gamma 0.5 --standardize"
    status, out, err = cli(f"{line} --test new.csv --save model.svm")
    assert (status, out.splitlines()[0]) == (0, "class,vectors,intercept")
    assert f"{model.score(customers(1), 'left'):.2%}" in err
    assert cli("svm new.csv --model model.svm -o out.csv").status == 0
    assert pd.read_csv("out.csv")["predicted"].tolist() == model.predict(customers(1)).tolist()
    status, out, err = cli("svm old.csv --target left --max-iter 1")
    assert "plan=plus" in out
    assert "has not converged" in err
    assert "--standardize" in err


def test_a_second_fit_forgets_whether_the_first_had_names():
    rows = customers()
    x, y = rows[["age", "calls"]], rows["left"]
    model = tm.SVMClassifier(method="proximal").fit(x.to_numpy(), y).fit(x, y)
    assert model.predict(x[["calls", "age"]]).tolist() == model.predict(x).tolist()
    assert not hasattr(model.fit(x.to_numpy(), y), "feature_names_in_")


@pytest.mark.parametrize("method", ["auto", "proximal"])
@pytest.mark.parametrize("named_first", [True, False])
def test_batches_with_and_without_names_meet_by_position(method, named_first):
    batches = [customers(seed) for seed in (0, 1)]
    model = tm.SVMClassifier(method=method)
    for rows, named in zip(batches, (named_first, not named_first), strict=True):
        x = rows.drop(columns="left")
        model.partial_fit(x := x if named else x.to_numpy(), rows["left"])
    assert hasattr(model, "feature_names_in_") == named_first
    assert_same(model, model.fresh().fit(pd.concat(batches), "left"), x)
    model.forget(x, rows["left"])
    assert_same(model, model.fresh().fit(batches[0], "left"), x)


@pytest.mark.parametrize("method", ["auto", "proximal"])
@pytest.mark.parametrize("kind", [int, float])
def test_categories_that_are_numbers_stay_categories(method, kind):
    codes = 10**12 * (1 + np.arange(90) % 3)
    rows, y = pd.DataFrame({"code": pd.Categorical(codes.astype(kind))}), codes == 2 * 10**12
    model = tm.SVMClassifier(method=method).partial_fit(rows, y).partial_fit(rows[:9], y[:9])
    assert_same(model.forget(rows[:9], y[:9]), model.fresh().fit(rows, y), rows)
    assert model.score({"code": codes}, y) == model.score({"code": codes.astype(float)}, y) == 1
