import itertools

import numpy as np
import pyarrow as pa
import pytest
from sklearn import datasets

import tidemine as tm
from tests.oracle import density as oracle

SUBSPACES = [(2, 11, 23), (5, 11, 17), (8, 20, 29)]


def columns_of(cluster):
    return tuple(int(name[1:]) for name in cluster.columns)


def cells_of(rectangle):
    sides = (range(int(low), int(high)) for low, high in rectangle.bounds.values())
    return frozenset(itertools.product(*sides))


@pytest.mark.parametrize("seed", range(12))
def test_without_a_lift_it_is_exact_and_covers_are_minimal(seed):
    random = np.random.default_rng(seed)
    rows = random.binomial(5, random.uniform(0.2, 0.8, (3, 4))[random.integers(3, size=100)])
    count = int(random.choice([2, 3, 7]))
    model = tm.Clique(6, count / 100, min_lift=None).fit(rows)
    found = []
    for cluster in model.clusters_:
        boxes = [cells_of(each) for each in cluster.rectangles]
        cells = frozenset().union(*boxes)
        found.append((columns_of(cluster), cells, cluster.rows))
        for box in boxes:
            assert box - frozenset().union(*(other for other in boxes if other is not box))
            for step in np.vstack([unit := np.eye(len(cluster.columns), dtype=int), -unit]):
                assert not {tuple(cell + step) for cell in box} <= cells
    assert len(found) == len(set(found))
    assert set(found) == oracle.clique(rows, count)
    assert found == sorted(found, key=lambda each: (-len(each[0]), -each[2]))
    inside = np.array([[tuple(row[list(c)]) in cells for c, cells, _ in found] for row in rows])
    assert np.array_equal(model.labels_, np.where(inside.any(axis=1), inside.argmax(axis=1), -1))
    assert np.array_equal(model.contains(rows, len(found) - 1), inside[:, -1])


@pytest.mark.parametrize(
    ("seed", "rows", "share"), [(0, 5000, 0.1), (1, 60_000, 0.03), (2, 20_000, 0.3)]
)
def test_the_defaults_name_the_planted_columns_among_noise(seed, rows, share):
    points, truth = oracle.planted(seed, rows, 30, SUBSPACES, share)
    model = tm.Clique().fit(points)
    found = [columns_of(cluster) for cluster in model.clusters_]
    assert sorted(found) == SUBSPACES
    for at, columns in enumerate(found):
        assert model.contains(points, at)[truth == SUBSPACES.index(columns)].mean() > 0.8
    assert np.mean(model.labels_[truth < 0] == -1) > 0.9
    assert np.array_equal(model.predict(points), model.labels_)


def test_work_does_not_grow_with_the_rows_and_few_triples_are_counted():
    for rows in (10_000, 80_000):
        work = tm.Clique().fit(oracle.planted(0, rows, 30, SUBSPACES)[0]).work_
        assert work["scans"] <= 10
        assert work["candidates"] < 300 + 43_500 + 2000  # of 4,060,000 triples


@pytest.mark.parametrize("rows", [1, 30, 1000, 50_000])
def test_noise_has_no_clusters(rows):
    model = tm.Clique().fit(np.random.default_rng(rows).random((rows, 12)))
    assert model.clusters_ == []
    assert set(model.labels_) == {-1}


def test_a_diagonal_is_found_though_each_column_is_uniform():
    points = np.random.default_rng(0).random((5000, 5))
    points[:, 3] = (points[:, 1] + 0.15 * points[:, 3]) % 1
    assert {columns_of(cluster) for cluster in tm.Clique().fit(points).clusters_} == {(1, 3)}


def test_one_column_clusters_count_when_alone_or_asked_for():
    def found(subspaces, **settings):
        points = oracle.planted(0, 20_000, 6, subspaces, 0.2)[0]
        return [columns_of(cluster) for cluster in tm.Clique(**settings).fit(points).clusters_]

    assert found([(4,)]) == [(4,)]
    assert found([(4,), (0, 1)]) == [(0, 1)]
    assert found([(4,), (0, 1)], min_columns=1) == [(0, 1), (4,)]
    assert sorted(found([(0, 1, 2)], max_columns=2)) == [(0, 1), (0, 2), (1, 2)]


@pytest.mark.parametrize("shift", [0, -1e8])
def test_descriptions_select_exactly_the_rows(shift):
    points = oracle.planted(3, 6000, 3, [(0, 2)], 0.4)[0]
    columns = {
        "income": (points[:, 0] * 3e4 + shift).round(1),
        "other": points[:, 1],
        "age": (points[:, 2] * 70).astype(int) + 18,
        "constant": np.ones(6000),
    }
    model = tm.Clique().fit(pa.table(columns))
    (cluster,) = model.clusters_
    assert cluster.columns == ("income", "age")
    rows = pa.table(columns).to_pylist()
    assert [eval(str(cluster), row) for row in rows] == (model.labels_ == 0).tolist()
    assert model.to_arrow().to_pylist()[0]["description"] == str(cluster)
    assert str(cluster.rectangles[0]) in model.to_text()


def test_the_maximum_is_in_the_last_interval_and_beyond_it_is_noise():
    model = tm.Clique(4, 0.5, min_lift=None).fit([[0.5], [2.2], [2.5], [2.5]])
    assert str(model.clusters_[0]) == "2 <= x0 <= 2.5"
    assert model.predict([[2.5], [2.5001], [2], [1.999], [-1e149]]).tolist() == [0, -1, 0, -1, -1]


def test_the_threshold_is_exact():
    rows = np.repeat([[0], [2]], [7, 93], axis=0)
    assert len(tm.Clique(3, 0.07, min_lift=None).fit(rows).clusters_) == 2
    assert len(tm.Clique(3, "7.1%", min_lift=None).fit(rows).clusters_) == 1


@pytest.mark.parametrize("settings", [{}, {"min_support": 0.01}, {"min_lift": None}])
def test_exploding_subspaces_are_refused(settings):
    points = datasets.make_blobs(3000, 30, random_state=0)[0]
    with pytest.raises(tm.TooManyResults, match=r"subspaces explode.*`max_columns`"):
        tm.Clique(max_cells=20_000, **settings).fit(points)


def test_the_support_rises_until_the_clusters_are_few():
    points = datasets.make_blobs(4000, 7, centers=12, random_state=0)[0]
    model = tm.Clique().fit(points)
    assert len(model.clusters_) <= 50 < len(tm.Clique(min_support=0.0001).fit(points).clusters_)
    assert model.clusters_ == tm.Clique(min_support=model.min_support_).fit(points).clusters_


def test_batches_and_row_order_change_nothing():
    points = oracle.planted(0, 4000, 6, [(0, 2), (1, 3, 5)], 0.2)[0]
    model = tm.Clique().partial_fit(points[:50]).partial_fit(points[50:])
    again = tm.Clique().fit(points[::-1])
    assert model.clusters_ == again.clusters_
    assert np.array_equal(model.labels_, again.labels_[::-1])


def test_a_blob_in_line_with_two_others_is_found():
    points, truth = datasets.make_blobs(3000, centers=[[0, 0], [9, 9], [9, 0]], random_state=0)
    labels = tm.Clique().fit_predict(points)
    assert np.mean(labels >= 0) > 2 / 3  # so some of each; thin tails are noise
    assert (
        len(set(zip(labels[labels >= 0], truth[labels >= 0], strict=True))) == labels.max() + 1 == 3
    )


def test_the_middle_of_bell_shaped_columns_is_no_cluster():
    points = np.random.default_rng(0).normal(size=(40_000, 10))
    points[:3000, [1, 4, 7]] = points[:3000, [1, 4, 7]] / 5 + [-3, 3, 2.8]
    model = tm.Clique().fit(points)
    assert [columns_of(cluster) for cluster in model.clusters_] == [(1, 4, 7)]
    assert np.mean((model.labels_ == 0) == (np.arange(40_000) < 3000)) > 0.99


@pytest.mark.parametrize(("rows", "share", "spread"), [(5000, 0.15, 0.03), (60_000, 0.04, 0.02)])
@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_at_the_peaks_of_bell_shaped_columns_is_found_whole(seed, rows, share, spread):
    random = np.random.default_rng(seed)
    x, size = random.normal(0.5, 0.15, (rows, 12)), int(rows * share)
    x[:size, [1, 4, 7]] = random.normal([0.25, 0.45, 0.55], spread, (size, 3))
    assert {columns_of(each) for each in tm.Clique().fit(x).clusters_} == {(1, 4, 7)}
