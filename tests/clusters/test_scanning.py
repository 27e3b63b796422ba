"""Birch, KMeans and GaussianMixture, as users call them."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import cluster, datasets, mixture
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import tidemine as tm
from tests.oracle import clusters as oracle
from tidemine.clusters import compression
from tidemine.data.records import Records

KINDS = [tm.Birch, tm.KMeans, tm.GaussianMixture]
every_kind = pytest.mark.parametrize("kind", KINDS)
compressors = pytest.mark.parametrize("kind", KINDS[1:])


def centres(model):
    return model.means_ if isinstance(model, tm.GaussianMixture) else model.cluster_centers_


def as_table(x):
    return pa.table(list(x.T), list("abcdefgh"[: x.shape[1]]))


@every_kind
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_estimator(kind):
    check_estimator(kind(3))


@every_kind
@pytest.mark.parametrize("order", ["random", "by column", "by cluster"])
@pytest.mark.parametrize("shift", [0, 1e8])
def test_it_finds_a_grid_of_clusters_in_any_order_and_place(kind, order, shift):
    x, y = oracle.grid(0, 30_000, 7)
    rows = np.argsort({"random": np.arange(len(x)), "by column": x[:, 0], "by cluster": y}[order])
    model = kind(49) if kind is tm.Birch else kind(49, memory_mb=0.1)
    assert adjusted_rand_score(y[rows], model.fit(x[rows] + shift).labels_) > 0.92


@every_kind
def test_a_few_far_rows_among_many_get_their_cluster(kind):
    x, y = oracle.blobs(1, 100_000, 3)
    x[50_000:50_003], y[50_000:50_003] = x[:3] + 5000, 3
    assert adjusted_rand_score(y, kind(4).fit(x).labels_) > 0.999


@pytest.mark.parametrize("seed", range(3))
def test_k_means_errs_as_little_as_scikit_learn_on_sorted_rows_that_overlap(seed):
    x, _ = oracle.blobs(seed, 40_000, 12, 8, apart=2)
    x = x[np.argsort(x[:, 1])]
    ours = tm.KMeans(12, memory_mb=0.5, random_state=seed).fit(x)
    assert ours.inertia_ < 1.02 * cluster.KMeans(12, random_state=seed).fit(x).inertia_
    distances = oracle.squared_distances(x, ours.cluster_centers_)
    assert ours.labels_.tolist() == distances.argmin(axis=1).tolist()
    assert ours.inertia_ == pytest.approx(distances.min(axis=1).sum())
    assert ours.score(x) == pytest.approx(-ours.inertia_)
    np.testing.assert_allclose(ours.transform(x[:9]), distances[:9] ** 0.5)


@every_kind
def test_it_finds_faint_clusters_in_many_columns(kind):
    random = np.random.default_rng(0)
    y = random.integers(10, size=12_000)
    x = random.uniform(-0.5, 0.5, (10, 300))[y] + random.normal(size=(len(y), 300))
    assert adjusted_rand_score(y, kind(10).fit_predict(x)) > 0.95


@pytest.mark.parametrize("shape", ["diag", "spherical"])
def test_a_mixture_is_as_likely_as_scikit_learns(shape):
    x, y = oracle.blobs(0, 30_000, 4, apart=4)
    x *= 1 + y[:, None] / 4
    ours = tm.GaussianMixture(4, covariance_type=shape, memory_mb=0.2).fit(x)
    theirs = mixture.GaussianMixture(4, covariance_type=shape, random_state=0).fit(x)
    assert ours.score(x) > 1.002 * theirs.score(x)
    assert ours.lower_bound_ <= ours.score(x)
    theirs.weights_, theirs.means_ = ours.weights_, ours.means_
    theirs.precisions_cholesky_ = ours.precisions_**0.5
    for method in ("predict", "predict_proba", "score_samples", "bic", "aic"):
        np.testing.assert_allclose(getattr(ours, method)(x), getattr(theirs, method)(x), atol=1e-9)
    drawn, _ = ours.sample(30_000)
    np.testing.assert_allclose(drawn.std(axis=0), x.std(axis=0), rtol=0.1)


def test_a_mixture_tells_a_narrow_cluster_from_a_wide_one_around_it():
    random = np.random.default_rng(0)
    x = random.normal(size=(40_000, 3)) * np.where(random.random((40_000, 1)) < 0.3, 0.2, 3)
    model = tm.GaussianMixture(2).fit(x)
    np.testing.assert_allclose(model.weights_, [0.7, 0.3], atol=0.02)
    np.testing.assert_allclose(model.covariances_**0.5, [[3] * 3, [0.2] * 3], rtol=0.06)


@pytest.mark.parametrize("seed", range(4))
def test_a_mixture_does_not_chase_ties_in_rounded_measurements(seed):
    x, y = datasets.load_iris(return_X_y=True)
    assert adjusted_rand_score(y, tm.GaussianMixture(3, random_state=seed).fit_predict(x)) > 0.7


@compressors
def test_the_three_sets_hold_every_row_in_bounded_room(kind):
    x, _ = oracle.blobs(2, 60_000, 4, 8)
    model, seen = kind(4), 0
    for batch in np.split(x, [10, 3000, 9000, 9001, 30_000]):
        seen += len(batch)
        model.partial_fit(batch)
        assert sum(model.sets_.values()) == seen
        assert model._entries.size <= compression.capacity(4)
        assert (model.sets_["retained"] == seen) == (seen <= 3000)
    assert min(model.sets_.values()) > 0
    np.testing.assert_allclose(model._entries.total().variances[0], x.var(axis=0))


def test_the_memory_budget_sets_the_threshold():
    x, _ = oracle.grid(0, 20_000)
    small, large, ample = (tm.Birch(None, memory_mb=mb).fit(x) for mb in (0.02, 0.2, 20))
    assert small.threshold_ > large.threshold_ > ample.threshold_ == 0
    sizes = [len(model.subcluster_centers_) for model in (small, large, ample)]
    assert sizes[0] < sizes[1] < sizes[2] == len(x)
    assert small.subcluster_weights_.sum() == len(x)
    assert tm.Birch(threshold=3).fit(x).threshold_ == 3
    assert len(set(tm.Birch(100, memory_mb=20).fit(x).subcluster_labels_)) == 100


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_does_not_collapse_where_all_distances_are_alike(seed):
    random = np.random.default_rng(seed)
    x, weights = random.normal(size=(5000, 120)), np.exp(random.normal(size=5000) * 10)
    assert len(tm.Birch(40).fit(x, sample_weight=weights).cluster_centers_) == 40
    assert len(tm.Birch(40).fit(x).subcluster_centers_) > 250


@every_kind
def test_a_file_is_read_once_and_gives_the_model_of_the_array(kind, tmp_path, monkeypatch):
    x, _ = oracle.blobs(3, 300_000)
    pq.write_table(as_table(x), tmp_path / "x.parquet", row_group_size=70_001)
    scans, rows = [], Records.rows
    monkeypatch.setattr(Records, "rows", lambda *args: scans.append(1) or rows(*args))
    model = kind(5).fit(tmp_path / "x.parquet")
    assert len(scans) == 1
    with pytest.raises(tm.TidemineError, match="compute_labels=True"):
        _ = model.labels_
    in_memory = kind(5).fit(x)
    assert centres(model).tolist() == centres(in_memory).tolist()
    assert kind(5).fit_predict(tmp_path / "x.parquet").tolist() == in_memory.labels_.tolist()
    assert model.tabulate(x)["rows"].to_pylist() == np.bincount(in_memory.labels_).tolist()


@every_kind
def test_memory_does_not_grow_with_the_file(kind, tmp_path):
    pq.write_table(as_table(oracle.blobs(4, 300_000, width=2)[0]), tmp_path / "x.parquet")
    kind(5).fit(tmp_path / "x.parquet")
    peaks = []
    for copies in (3, 12):
        tracemalloc.start()
        kind(5).fit(tm.records([tmp_path / "x.parquet"] * copies))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@every_kind
def test_the_number_of_threads_changes_nothing(kind, monkeypatch):
    x, found = oracle.blobs(5, 100_000, 6, 8, apart=3)[0], []
    for threads in "13":
        monkeypatch.setenv("TIDEMINE_THREADS", threads)
        found.append(centres(kind(6).fit(x)).tolist())
    assert found[0] == found[1]


@every_kind
def test_a_stream_keeps_its_labels_while_sizes_change(kind):
    x, y = oracle.blobs(6, 20_000, 4)
    model = kind(4).partial_fit(x[:400])
    labels = model.predict(x)
    for blob in range(4):
        model.partial_fit(np.tile(x[y == blob], (blob + 1, 1)))
        assert (model.predict(x) == labels).mean() > 0.999


@every_kind
def test_weights_count_as_repeats(kind):
    x, _ = oracle.blobs(7, 20_000, 3)
    weights = np.where(x[:, 1] > np.median(x[:, 1]), 5, np.arange(len(x)) % 2)
    x[weights == 0] += 1000
    ours, repeated = kind(3).fit(x, sample_weight=weights), kind(3).fit(x.repeat(weights, axis=0))
    np.testing.assert_allclose(centres(ours), centres(repeated), atol=1e-6)
    assert ours.to_arrow()["rows"] == repeated.to_arrow()["rows"]
    assert len(ours.labels_) == len(x)


@every_kind
@pytest.mark.parametrize("copies", [4, 5000])
def test_duplicates_give_as_many_clusters_as_there_are_points(kind, copies):
    model = kind(5).fit(np.tile([[1.0, 2], [1, 2], [0.1, 7]], (copies, 1)))
    assert centres(model).tolist() == [[1, 2], [0.1, 7]]
    assert model.labels_.tolist() == [0, 0, 1] * copies
    assert "only 2 clusters" in model.notes_[0]
    assert centres(kind(5).fit(np.zeros((copies * 2, 1)))).tolist() == [[0]]


@every_kind
def test_a_stream_may_start_with_fewer_rows_than_clusters(kind):
    x, y = oracle.blobs(8, 300, 4)
    model = kind(4).partial_fit(x[:0]).partial_fit(x[:1]).partial_fit(x[1:3])
    assert len(centres(model)) == 3
    model.partial_fit(x[3:]).partial_fit(x[:0])
    assert adjusted_rand_score(y, model.predict(x)) == 1
    assert not model.notes_
    assert model.predict(x[:0]).tolist() == []


@every_kind
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (pd.DataFrame({"a": [1, 2, np.nan], "b": 1}), "'a' contains missing values"),
        (pd.DataFrame({"a": [1, 2, 3], "b": np.inf}), "'b' contains infinity"),
        (pd.DataFrame({"a": [1, 2, -1e200], "b": 1}), "'a' holds a number beyond"),
        (pd.DataFrame({"a": [1, 2, 3], "b": "x"}), "'b' holds .*string"),
    ],
)
def test_bad_cells_are_refused_and_nothing_is_lost(kind, bad, message):
    model = kind(2).fit(as_table(oracle.blobs(9, 50, 2, 2)[0]))
    before = model.to_arrow()
    for call in (model.fit, model.partial_fit, model.predict, model.score):
        with pytest.raises(tm.TidemineError, match=message):
            call(bad)
    assert model.to_arrow() == before


def test_a_frame_is_read_by_its_column_names():
    x, _ = oracle.blobs(9, 50)
    frame = pd.DataFrame(x, columns=list("abc"), index=pd.Index(range(50, 100), name="id"))
    model = tm.KMeans(5).fit(frame)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    for rows in (frame, frame[["c", "a", "b"]], frame.assign(d=1.0), x, as_table(x)):
        assert model.predict(rows).tolist() == model.labels_.tolist()


@every_kind
def test_bad_shapes_are_refused(kind):
    x, _ = oracle.blobs(9, 50)
    with pytest.raises(tm.TidemineError, match="not fitted"):
        kind().predict(x)
    with pytest.raises(tm.TidemineError, match="no rows"):
        kind().fit(x[:0])
    with pytest.raises(tm.TidemineError, match=r"fewer rows \(n_samples=3\) than clusters"):
        kind().fit(x[:3])
    with pytest.raises(tm.TidemineError, match=r"has 2 features, but .* expecting 3"):
        kind().fit(x).partial_fit(x[:, :2])
    with pytest.raises(tm.TidemineError, match="no column 'c'"):
        kind().fit(as_table(x)).partial_fit(as_table(x[:, :2]))
    with pytest.raises(tm.TidemineError, match="rescale"):
        kind().fit(x, sample_weight=np.full(50, 1e300))


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (tm.KMeans, "n_clusters", 0),
        (tm.KMeans, "n_clusters", None),
        (tm.KMeans, "tol", np.nan),
        (tm.KMeans, "compute_labels", "yes"),
        (tm.Birch, "n_clusters", 2.5),
        (tm.Birch, "memory_mb", 0.001),
        (tm.Birch, "branching_factor", 10**9),
        (tm.Birch, "threshold", -1),
        (tm.GaussianMixture, "covariance_type", "full"),
        (tm.GaussianMixture, "reg_covar", 0),
    ],
)
def test_a_bad_setting_is_named(kind, name, value):
    with pytest.raises(tm.TidemineError, match=f"`{name}`"):
        kind(**{name: value}).fit(oracle.blobs(0, 50)[0])


def test_the_table_gives_size_centre_and_spread():
    rows = pa.table({"age": [20, 22, 24, 60, 62], "rows": [1, 1, 1, 5, 5]})
    model = tm.KMeans(2).fit(rows)
    assert model.to_arrow().to_pydict() == {
        "cluster": [0, 1],
        "rows": [3, 2],
        "share": [0.6, 0.4],
        "radius": [pytest.approx((8 / 3) ** 0.5), 1],
        "age": [22, 61],
        "rows_6": [1, 5],
    }
    assert repr(model).splitlines()[:2] == ["KMeans(n_clusters=2)", "2 clusters"]
    assert model._repr_mimebundle_() == {"text/plain": repr(model)}
    assert model._describe(0) == ["age 22.0 ± 1.6", "rows = 1"]


@every_kind
def test_the_picture_shows_the_columns_that_part_the_clusters(kind):
    x, y = oracle.blobs(1, 9000, 2, 1)
    noise = np.random.default_rng(0).normal(size=(2, len(x)))
    rows = pa.table({"n": noise[0], "<b>": x[:, 0], "m": noise[1] + 9 * y})
    model = kind(2).fit(rows)
    for figure in (model.plot(), model.plot(rows), model.result().plot()):
        assert figure.layout.xaxis.title.text == "&lt;b&gt;"
        assert figure.layout.yaxis.title.text == "m"
        assert list(figure.data[-1].x) == centres(model)[:, 1].tolist()
    assert model.plot(y="n").layout.yaxis.title.text == "n"
    assert kind(2).fit(x).plot(x).layout.yaxis.title.text == "cluster"
    with pytest.raises(tm.TidemineError, match="no column 'z'"):
        model.plot(x="z")


@every_kind
def test_compare_finds_the_cluster_that_grew(kind):
    x, y = oracle.blobs(2, 1800, 3, 2)
    a, same = as_table(x[:600]), as_table(x[600:1200])
    grown = as_table(x[600:][(y[600:] == 2) | (np.arange(1200) < 400)])
    assert not len(tm.compare(a, same, model=kind(3), resamples=39))
    changes = tm.compare(a, grown, model=kind(3), resamples=39)
    assert changes.p_value < 0.05
    assert any(start in changes[0]["items"][0] for start in ("a 24.", "a 23."))


@every_kind
def test_a_warehouse_is_sliced_and_tracked(kind, tmp_path):
    x, y = oracle.blobs(3, 6000, 3, 2)
    rows = as_table(x).append_column("blob", pa.array(y))
    shop = tm.Warehouse.create(tmp_path / "rows.tm")
    shop.append(rows[:3000], name="first")
    shop.track("groups", kind(3), features=["a", "b"])
    shop.append(rows[3000:])
    sizes = tm.Warehouse(tmp_path / "rows.tm").model("groups").to_arrow()["rows"].to_pylist()
    assert sorted(sizes) == sorted(np.bincount(y))
    sliced = kind(2).fit(shop.where("blob < 2"))
    np.testing.assert_allclose(sorted(centres(sliced)[:, 2]), [0, 1], atol=1e-9)
    shop.drop("first")
    assert sum(shop.model("groups").to_arrow()["rows"].to_pylist()) == 3000


@pytest.mark.parametrize("name", ["birch", "kmeans", "mixture"])
def test_a_stored_model_still_predicts_and_learns(name):
    """These files stay as they are: every later release must read them."""
    model = tm.load(Path(__file__).parent / "stored" / f"{name}.model")
    new = pa.table({"b": [0.0, 0.0], "a": [1.0, 99.0]})
    assert model.predict(new).tolist() == [0, 1]
    assert model.partial_fit(new).to_arrow()["rows"].to_pylist() == [3001, 2001]


@pytest.mark.parametrize("rows", [600, 20_000])
def test_given_centres_keep_their_labels_and_their_local_optimum(rows, tmp_path):
    x = np.random.default_rng(0).normal(np.resize([0, 20, 40, 200], rows), 1)[:, None]
    start = np.array([[201.0], [20], [199]])
    model = tm.KMeans(3, init=start).fit(x)
    theirs = cluster.KMeans(3, init=start, tol=0).fit(x)
    assert model.cluster_centers_ == pytest.approx(theirs.cluster_centers_, abs=0.2)
    assert model.inertia_ > 2 * tm.KMeans(3).fit(x).inertia_
    model.save(tmp_path / "m.model")
    assert tm.load(tmp_path / "m.model").partial_fit(x).predict([[0]]) == 1


def test_a_warehouse_tracks_a_model_with_given_centres(tmp_path):
    shop = tm.Warehouse.create(tmp_path / "rows.tm")
    shop.append(pa.table({"a": [0.0, 1, 9]}))
    shop.track("groups", tm.KMeans(2, init=np.array([[9.0], [0]])))
    shop.append(pa.table({"a": [2.0]}))
    assert shop.model("groups").cluster_centers_.tolist() == [[9], [1]]


@pytest.mark.parametrize("init", ["random", [[0, 0]], [[0], [1]], [[0, 0], [1, np.nan]]])
def test_wrong_centres_are_refused(init):
    with pytest.raises(tm.TidemineError, match="`init`"):
        tm.KMeans(2, init=init).fit(np.eye(2))


def test_a_mixtures_likelihood_and_criteria_are_scikit_learns():
    from sklearn.mixture import GaussianMixture

    rows = np.random.default_rng(0).normal(size=(600, 3)) + np.repeat([[0], [6]], 300, axis=0)
    ours, theirs = tm.GaussianMixture(2).fit(rows), GaussianMixture(2, covariance_type="diag")
    theirs.fit(rows).weights_, theirs.means_ = ours.weights_, ours.means_
    theirs.precisions_cholesky_ = ours.covariances_**-0.5
    for name in ("score_samples", "aic", "bic"):
        assert getattr(ours, name)(rows) == pytest.approx(getattr(theirs, name)(rows))
