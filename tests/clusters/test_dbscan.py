import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from sklearn import cluster, datasets

import tidemine as tm
from tests.oracle import density as oracle
from tidemine.clusters.dbscan import neighbours, splits


def outcome(model):
    return model.core_sample_indices_.tolist(), model.labels_.tolist()


def assert_cores_as_scikit_learn(model, points):
    peer = cluster.DBSCAN(model.eps, min_samples=model.min_samples, algorithm="kd_tree").fit(points)
    cores = peer.core_sample_indices_
    assert np.array_equal(model.core_sample_indices_, cores)
    assert np.array_equal(model.labels_[cores], peer.labels_[cores])
    assert np.array_equal(model.labels_ < 0, peer.labels_ < 0)
    assert np.array_equal(model.components_, peer.components_)


def without(points, gone):
    """Less the earliest copy of each row that is gone."""
    rows = points.tolist()
    for row in gone.tolist():
        rows.remove(row)
    return np.array(rows).reshape(-1, points.shape[1])


@pytest.mark.parametrize("seed", range(48))
def test_every_update_equals_the_definition(seed, monkeypatch):
    random = np.random.default_rng(seed)
    columns, size = random.choice([1, 2, 2, 3, 9, 14]), random.choice([40, 350])
    side = max(2, int((size / 1.5) ** (1 / columns)))
    eps, min_samples = random.choice([0.7, 1, 1.5, 2]), random.integers(1, 7)
    monkeypatch.setattr(splits, "ROUNDS", random.choice([0, 2, 100]))
    monkeypatch.setattr(neighbours, "_RUN", random.choice([1, 256]))

    def draw(rows):  # on a lattice there are duplicates, ties and points at exactly eps
        points = random.random((rows, columns)) * side
        return np.floor(points) if seed % 2 else points

    points = draw(size)
    model = tm.DBSCAN(eps, min_samples).fit(points)
    for _ in range(10):
        assert outcome(model) == oracle.dbscan(points, eps, min_samples)
        some = random.choice([1, 5, size // 4, size * 2 // 3])
        if random.random() < 0.45:
            model.partial_fit(new := draw(some))
            points = np.vstack([points, new])
        else:
            model.forget(gone := random.permutation(points)[:some])
            points = without(points, gone)
    asked = draw(100) + 0.5
    assert model.predict(asked).tolist() == oracle.dbscan(points, eps, min_samples, asked)[1]


@pytest.mark.parametrize(
    ("rows", "columns", "eps"),
    [(20_000, 2, 0.08), (9000, 3, 0.45), (3000, 8, 2.1), (2000, 16, 3.8), (1500, 50, 8.2)],
)
def test_cores_and_their_clusters_are_those_of_scikit_learn(rows, columns, eps):
    points = datasets.make_blobs(rows, columns, centers=6, random_state=0)[0]
    cut = rows // 20
    model = tm.DBSCAN(eps, 6).fit(points[:-cut])
    assert 0.02 < np.mean(model.labels_ < 0) < 0.9
    assert_cores_as_scikit_learn(model, points[:-cut])
    assert_cores_as_scikit_learn(model.partial_fit(points[-cut:]), points)
    assert_cores_as_scikit_learn(model.forget(points[:cut]), points[cut:])


@pytest.mark.parametrize("eps", [1, 2**0.5, 5, 0.1, 0.3])
def test_points_at_exactly_eps_count_as_in_scikit_learn(eps):
    points = np.random.default_rng(0).integers(40, size=(900, 2)) * (0.1 if eps < 1 else 1)
    least = max(2, round((eps * (10 if eps < 1 else 1)) ** 2 * 1.7))
    assert_cores_as_scikit_learn(tm.DBSCAN(eps, least).fit(points), points)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e8, 1), (0, 2.0**-400), (0, 2.0**400)])
def test_single_precision_never_drops_a_neighbour(shift, scale):
    random = np.random.default_rng(0)
    far = random.integers(-9000, 9000, (150, 20)).astype(float)
    far[:2] *= 1e25
    beside = far + 3 * np.eye(20)[random.integers(20, size=150)]
    points = (np.vstack([far, beside]) + shift) * scale
    model = tm.DBSCAN(3 * scale, 2).fit(points)
    assert model.labels_.tolist() == [*range(150)] * 2
    assert tm.DBSCAN(2.999999 * scale, 2).fit(points).labels_.max() == 1


def test_a_border_row_takes_its_nearest_core_and_of_equals_the_earliest():
    left, right = [[-1], [-1.5], [-1.6], [-1.7]], [[1], [1.5], [1.6], [1.7]]
    assert tm.DBSCAN(1, 4).fit([*right, *left, [0]]).labels_[-1] == 0
    assert tm.DBSCAN(1, 4).fit([*left, *right, [0]]).labels_[-1] == 0
    model = tm.DBSCAN(1.2, 4).fit([*left, *right, [0.1]])
    assert model.labels_[-1] == 1
    assert model.predict([[-0.1], [0], [2.8], [3]]).tolist() == [0, 0, 1, -1]


def test_an_insertion_asks_only_about_points_within_twice_eps():
    random = np.random.default_rng(0)
    points, new = random.random((30_000, 2)), random.random((5, 2))
    model = tm.DBSCAN(0.008, 7).fit(points)
    fit = model.work_
    model.partial_fit(new)
    close = np.sum(oracle.squared_distances(new, points).min(axis=0) <= 0.016**2) + len(new)
    assert 5 <= model.work_["queries"] <= 3 * close  # to count, to link and to reach borders
    assert model.work_["distances"] < fit["distances"] / 100


def test_a_deletion_that_splits_nothing_stays_near():
    points = np.random.default_rng(0).random((30_000, 2))
    model = tm.DBSCAN(0.015, 5).fit(points).forget(points[:5])
    assert model.labels_.max() == 0
    assert model.work_["queries"] < 500


def test_a_ring_falls_apart_only_at_its_second_cut():
    angles = np.arange(2000) * 2 * np.pi / 2000
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    model = tm.DBSCAN(0.004, 2).fit(ring)
    assert set(model.forget(ring[[100]]).labels_) == {0}
    assert np.bincount(model.forget(ring[[900]]).labels_).tolist() == [1199, 799]
    assert set(model.partial_fit(ring[[100]]).labels_) == {0}


@pytest.mark.parametrize("spread", [0, 1])
def test_time_and_memory_stay_linear_when_all_rows_are_neighbours(spread):
    points = np.random.default_rng(0).random((60_000, 2)) * spread
    tm.DBSCAN().fit(points[:100]).forget(points[:1]).predict(points[:1])  # loads the kernels
    tracemalloc.start()
    model = tm.DBSCAN(10, 5).fit(points)
    assert model.work_["distances"] < 100 * len(points)
    assert not model.forget(points[:600]).labels_.any()
    assert model.work_["distances"] < 100 * len(points)
    assert not model.predict(points + 1).any()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(points)


def test_a_sliding_window_keeps_its_index_small():
    points = np.random.default_rng(0).random((6000, 2))
    model = tm.DBSCAN(0.05, 4).fit(points[:500])
    for first in range(0, 5500, 50):
        model.partial_fit(points[first + 500 : first + 550]).forget(points[first : first + 50])
        assert len(model._clustering.rows) < 1200
        assert len(model._clustering.forest.roots) <= 5
    assert outcome(model) == oracle.dbscan(points[5500:], 0.05, 4)


def test_forgetting_takes_one_copy_each_and_refuses_what_is_not_there():
    model = tm.DBSCAN(1, 2).fit([[0.0], [5], [0], [5], [0]])
    assert model.forget([[-0.0]]).labels_.tolist() == [0, 1, 0, 1]
    for rows in ([[0], [0], [0]], [[5], [1e-300]]):
        with pytest.raises(tm.TidemineError, match=r"Cannot forget 1 row.*Nothing was changed"):
            model.forget(rows)
    assert model.forget([[5], [0], [0], [5]]).labels_.tolist() == []
    assert model.predict([[0]]).tolist() == [-1]
    assert model.to_arrow().num_rows == 0
    with pytest.raises(tm.TidemineError, match="Cannot forget"):
        model.forget([[0]])
    assert model.partial_fit([[1], [2]]).labels_.tolist() == [0, 0]


def test_batches_and_blocks_mix(tmp_path):
    a, b, c = (pa.table(oracle.table_rows(seed)) for seed in range(3))
    model = tm.DBSCAN(0.3).fit(a)
    model.update(b)
    model.update(c)
    model.forget(c[:10]).forget(a[:10]).save(tmp_path / "model")
    model = tm.load(tmp_path / "model")
    with pytest.raises(tm.TidemineError, match="not in the model"):
        model.remove(c)
    model.remove(b)
    assert outcome(model) == outcome(tm.DBSCAN(0.3).fit(pa.concat_tables([a[10:], c[10:]])))


def test_new_settings_hold_from_the_next_update():
    points = np.random.default_rng(0).random((300, 2))
    model = tm.DBSCAN(0.02).fit(points[:200]).set_params(eps=0.07).partial_fit(points[200:])
    assert outcome(model) == oracle.dbscan(points, 0.07, 5)


def test_all_noise_comes_with_an_eps_that_would_do():
    points = np.random.default_rng(0).random((2000, 3)) * 1000
    eps = float(tm.DBSCAN().fit(points).to_text().split("eps=")[1].rstrip("`."))
    assert 600 < len(tm.DBSCAN(eps).fit(points).core_sample_indices_) < 1400
    assert "fewer rows" in tm.DBSCAN().fit(points[:3]).to_text()
