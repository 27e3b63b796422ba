"""Each method solves its own problem, in the way that earns its name."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

import tidemine as tm
from tests.oracle import svm as oracle
from tidemine.svm import basis, squashing
from tidemine.svm.batches import Batch
from tidemine.svm.dual import CHUNK
from tidemine.svm.similarity import Similarity


def plane(model, machine=0):
    return np.append(model.coef_[machine], model.intercept_[machine])


def weights_for(y):
    return np.random.default_rng(0).uniform(0.2, 3, len(y))


def multipliers(model, rows):
    b = np.zeros(rows)
    b[model.support_] = model.dual_coef_[0]
    return b


@pytest.mark.parametrize("shape", [(300, 4), (20_000, 21), (30, 200)])
@pytest.mark.parametrize(("method", "share"), [("auto", 1), ("newton", 0.5)])
def test_newton_ends_with_no_gradient(shape, method, share):
    x, y = oracle.blobs(1, *shape)
    weights = weights_for(y)
    model = tm.SVMClassifier(C=3, method=method).fit(x, y, weights)
    value, gradient = oracle.squared_hinge(plane(model), x, 2 * y - 1, 3 * share * weights)
    assert np.abs(gradient).max() < 1e-7 * max(value, 1)
    assert model.work_["system_size"] == min(shape) + 1


def test_linear_auto_is_linear_svc_for_many_classes():
    x, y = oracle.blobs(2, classes=4)
    ours, theirs = tm.SVMClassifier().fit(x, y), LinearSVC(tol=1e-10).fit(x, y)
    assert ours.decision_function(x) == pytest.approx(theirs.decision_function(x), abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_newton_searches_the_line_where_full_steps_overshoot(seed):
    random = np.random.default_rng(seed)
    x = random.standard_cauchy((300, 8)) * 10.0 ** random.integers(-2, 3, 8)
    signs = np.sign(x @ random.normal(size=8))
    model = tm.SVMClassifier(C=1e4).fit(x, signs)
    value = oracle.squared_hinge(plane(model), x, signs, 1e4)[0]
    inside = signs * model.decision_function(x) < 1
    best = oracle.proximal(x[inside], signs[inside], 2e4)
    assert value == pytest.approx(oracle.squared_hinge(best, x, signs, 1e4)[0], rel=1e-6)
    assert model.work_["line_searches"] > 0


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("method", ["smo", "chunking"])
def test_the_dual_is_optimal_over_every_row(kernel, method):
    x, y = oracle.blobs(3, 1500)
    weights = weights_for(y)
    settings = {"C": 0.5, "gamma": 0.3}
    model = tm.SVMClassifier(kernel, method=method, cache_size=0.1, **settings).fit(x, y, weights)
    gram = oracle.rbf(x, x, 0.3) if kernel == "rbf" else x @ x.T
    assert oracle.violation(multipliers(model, len(y)), gram, 2 * y - 1, 0.5 * weights) < 1.001e-3
    theirs = SVC(kernel=kernel, **settings).fit(x, y, weights)
    assert model.decision_function(x) == pytest.approx(theirs.decision_function(x), abs=0.02)
    assert (model.work_["working_set"] <= CHUNK) == (method == "chunking")


@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_rbf_auto_is_svc_even_far_from_the_origin(gamma):
    x, y = oracle.blobs(4)
    theirs = SVC(gamma=gamma, tol=1e-6).fit(2 * x, y).decision_function(2 * x)
    model = tm.SVMClassifier("rbf", gamma=gamma, tol=1e-6).fit(2 * x + 1e8, y)
    assert model.decision_function(2 * x + 1e8) == pytest.approx(theirs, abs=1e-4)


def test_an_smo_step_changes_two_multipliers():
    x, y = oracle.blobs(5)
    before = np.zeros(len(y))
    for steps in range(1, 8):
        with pytest.warns(ConvergenceWarning):
            model = tm.SVMClassifier("rbf", method="smo", max_iter=steps).fit(x, y)
        after = multipliers(model, len(y))
        assert np.count_nonzero(after != before) == 2
        before = after


def test_equal_rows_are_merged_and_their_order_is_of_no_account():
    x, y = oracle.blobs(6, 600, 2)
    x = x.round() + 0.0
    model = tm.SVMClassifier("rbf", tol=1e-6).fit(x, y)
    theirs = SVC(tol=1e-6).fit(x, y)
    assert model.decision_function(x) == pytest.approx(theirs.decision_function(x), abs=1e-4)
    assert len(model.support_) <= 2 * len(np.unique(x, axis=0)) < len(theirs.support_)
    backwards = tm.SVMClassifier("rbf", tol=1e-6).fit(x[::-1], y[::-1])
    assert backwards.decision_function(x) == pytest.approx(model.decision_function(x), abs=1e-12)


def test_proximal_on_a_worked_example():
    model = tm.SVMClassifier(method="proximal").fit([[0], [1], [3]], [-1, -1, 1])
    assert plane(model) == pytest.approx([3 / 7, -19 / 28])


def test_proximal_adds_and_removes_batches_without_their_rows(tmp_path):
    x, y = oracle.blobs(7, 60_000, classes=3)
    x, weights = x + 5, weights_for(y)
    model = tm.SVMClassifier(C=0.1, method="proximal").fit(x[:100], y[:100], weights[:100])
    model.partial_fit(x[:50] * 1e12, y[:50])
    model.partial_fit(x[100:], y[100:], sample_weight=weights[100:])
    model.forget(x[49::-1] * 1e12, y[49::-1])
    for machine in range(3):
        expected = oracle.proximal(x, np.where(y == machine, 1, -1), 0.1 * weights)
        assert plane(model, machine) == pytest.approx(expected, abs=1e-9)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < x.nbytes / 100


def test_squashing_to_single_rows_is_the_full_model():
    x, y = oracle.blobs(8, 200, classes=3)
    model = tm.SVMClassifier(method="squashing").fit(x, y)
    assert model.coef_ == pytest.approx(tm.SVMClassifier().fit(x, y).coef_, abs=1e-6)


def test_squashed_weights_add_up_to_the_classes_and_clusters_follow_likelihood():
    x, y = oracle.blobs(9, 3000, 2)
    x[:, 1] *= 1000  # clusters of raw rows would follow this column alone
    rows, random = Batch(x, y.astype(np.int32), weights_for(y)), np.random.default_rng(0)
    squasher = squashing.Squasher(1, np.array([3.0, 0, 0]), rows, 40, random)
    means, _ = squasher.squash(lambda: [rows])
    assert len(means.x) == 40
    assert np.bincount(means.codes, means.weights) == pytest.approx(np.bincount(y, rows.weights))
    assert np.cov(means.x[:, 0], aweights=means.weights, ddof=0) > 0.8 * x[:, 0].var()


def test_squashing_stays_close_with_many_features():
    x, y = oracle.blobs(10, 20_000, 60)
    model = tm.SVMClassifier(method="squashing", basis_size=100).fit(x, y)
    values = [
        oracle.squared_hinge(plane(each), x, 2 * y - 1, 1)[0]
        for each in (model, tm.SVMClassifier().fit(x, y))
    ]
    assert model.work_["clusters"] == 100
    assert values[1] < values[0] < 1.05 * values[1]


@pytest.mark.parametrize("method", ["reduced", "greedy"])
def test_a_basis_is_small_and_every_row_trains(method):
    x, y = oracle.blobs(11, 10_000)
    model = tm.SVMClassifier("rbf", 2, method, gamma=0.2, basis_size=25).fit(x, y)
    vectors = model.support_vectors_
    assert len(vectors) == 25
    root = np.linalg.cholesky(oracle.rbf(vectors, vectors, 0.2))
    features = np.linalg.solve(root, oracle.rbf(vectors, x, 0.2)).T
    expected = LinearSVC(C=2, tol=1e-10).fit(features, y).decision_function(features)
    assert model.decision_function(x) == pytest.approx(expected, abs=1e-4)


def test_each_greedy_row_takes_its_score_off_the_trace():
    x, _ = oracle.blobs(12, 200)
    gram, random = oracle.rbf(x, x, 0.5), np.random.default_rng(0)
    chosen, gains = basis.greedy_basis(Similarity(0.5, np.zeros(4)), x, 40, random)
    traces = [len(x), *(oracle.residual_trace(gram, chosen[:size]) for size in range(1, 41))]
    assert -np.diff(traces) == pytest.approx(gains)
    assert traces[-1] < 0.8 * oracle.residual_trace(gram, np.arange(40))


def test_a_greedy_basis_stops_at_the_rank():
    x, y = oracle.blobs(13)
    model = tm.SVMClassifier(method="greedy").fit(x, y)
    assert len(model.support_vectors_) == x.shape[1]
    assert model.coef_ == pytest.approx(tm.SVMClassifier().fit(x, y).coef_, abs=1e-3)
