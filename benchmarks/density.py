"""DBSCAN against scikit-learn's, and CLIQUE on planted clusters."""

from functools import partial

import numpy as np
import pyarrow.parquet as pq
from sklearn import cluster, datasets

import tidemine as tm
from benchmarks.datasets import Data
from benchmarks.harness import Timing, best_of, duration, markdown


def table(data: Data, name: str, rows: int | None = None) -> np.ndarray:
    read = pq.read_table(data.folder / "tabular" / f"{name}.parquet").drop_columns("label")
    points = np.column_stack([column.to_numpy() for column in read.columns]).astype(float)
    return points[np.random.default_rng(0).permutation(len(points))[:rows]]


def blobs(rows: int, columns: int) -> np.ndarray:
    return datasets.make_blobs(rows, columns, centers=20, random_state=0)[0]


def cases(data: Data):
    normal = np.random.default_rng(0).normal
    yield "birch1", table(data, "sipu_birch1"), 3000, 5
    yield "birch1", table(data, "sipu_birch1"), 6000, 20
    yield "birch1", table(data, "sipu_birch1"), 30_000, 400
    yield "uniform", np.random.default_rng(0).random((1_000_000, 2)), 0.0013, 5
    yield "skin", table(data, "skin", 100_000), 3, 10
    yield "blobs", blobs(100_000, 3), 0.3, 10
    yield "blobs", blobs(40_000, 8), 1.7, 10
    yield "letter", table(data, "letter"), 3, 5
    yield "blobs", blobs(30_000, 50), 7.7, 10
    yield "one Gaussian", normal(size=(20_000, 50)), 6.8, 10
    yield "covtype", table(data, "covtype", 30_000), 200, 5


def cores(model) -> int:
    """Equal for models with the same cores in the same clusters."""
    at = model.core_sample_indices_
    return hash((at.tobytes(), model.labels_[at].tobytes()))


def dbscan_row(name: str, points: np.ndarray, eps: float, min_samples: int) -> list[str]:
    peers = (cluster.DBSCAN(eps, min_samples=min_samples, n_jobs=jobs) for jobs in (None, -1))
    theirs = min((best_of(partial(peer.fit, points), cores) for peer in peers), key=seconds)
    whole, cut = tm.DBSCAN(eps, min_samples), len(points) // 100
    fit = best_of(partial(whole.fit, points), cores)
    most = tm.DBSCAN(eps, min_samples).fit(points[:-cut])
    insert = best_of(lambda: most.copy().partial_fit(points[-cut:]), cores)
    delete = best_of(lambda: whole.copy().forget(points[:cut]), cores)
    assert fit.answer == insert.answer == theirs.answer, name
    assert delete.answer == cores(whole.fresh().fit(points[cut:])), name
    shape = f"{name}, {len(points):,} x {points.shape[1]}"
    found = f"{whole.labels_.max() + 1:,}, {np.mean(whole.labels_ < 0):.0%}"
    ours = (
        f"{duration(each.seconds)} ({theirs.seconds / each.seconds:,.1f}x)"
        for each in (fit, insert, delete)
    )
    return [shape, f"{eps:,}, {min_samples}", found, duration(theirs.seconds), *ours]


def seconds(timing: Timing) -> float:
    return timing.seconds


def clique_row(rows: int) -> list[str]:
    random = np.random.default_rng(0)
    points, planted = random.random((rows, 30)), [(2, 11, 23), (5, 11, 17), (8, 20, 29)]
    truth = random.integers(10, size=rows)
    for number, columns in enumerate(planted):
        own = np.flatnonzero(truth == number)
        centre = random.uniform(0.15, 0.85, 3)
        points[np.ix_(own, columns)] = random.normal(centre, 0.03, (len(own), 3))
    model = tm.Clique()
    fit = best_of(partial(model.fit, points))
    found = [tuple(int(name[1:]) for name in each.columns) for each in model.clusters_]
    assert sorted(found) == planted, found
    hits = sum(np.sum(model.labels_[truth == planted.index(f)] == at) for at, f in enumerate(found))
    per_row = f"{fit.seconds / rows * 1e9:.0f} ns"
    return [f"{rows:,}", duration(fit.seconds), per_row, f"{hits / np.sum(truth < 3):.1%}"]


def run(data: Data) -> None:
    header = ["Data", "`eps`, `min_samples`", "Clusters, noise", "scikit-learn's fit", "Fit"]
    rows = [dbscan_row(*case) for case in cases(data) if data.wants(case[0])]
    print(f"\n### DBSCAN\n\n{markdown([*header, 'Insert 1%', 'Delete 1%'], rows)}", flush=True)
    rows = [clique_row(size) for size in (100_000, 1_000_000, 4_000_000) if data.wants("planted")]
    header = ["Rows", "Fit", "For each row", "Planted rows in their cluster"]
    print(f"\n### CLIQUE\n\n{markdown(header, rows)}", flush=True)
