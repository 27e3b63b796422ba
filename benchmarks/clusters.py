"""BIRCH, k-means and EM against scikit-learn and betulars, each with its defaults."""

import functools
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn import cluster, mixture
from sklearn.metrics import adjusted_rand_score

import tidemine as tm
from benchmarks.datasets import Data
from benchmarks.harness import Timing, best_of, contained, duration, markdown

SIPU = ("s1", "a3", "unbalance", "birch1", "birch2")
KINDS = (tm.Birch, tm.KMeans, tm.GaussianMixture)
SEEDS = range(3)
CASES = {
    "k-means": {"1M apart": 8, "1M overlapping": 32, "covtype": 7, "letter": 26, "s1": 15},
    "EM": {"1M apart": 8, "1M overlapping": 8, "covtype": 7, "letter": 26, "s1": 15},
}

FRESH = """
import re, sys, time, tidemine as tm
model, rows = getattr(tm, sys.argv[1])(8), tm.records(sys.argv[2:])
started = time.perf_counter()
model.fit(rows)
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - started, int(peak) * 1024 / 1e9)
"""


def blobs(count: int, box: float) -> tuple[np.ndarray, np.ndarray]:
    """A million rows from unit Gaussians in 16 columns, whose centres lie within ±`box`."""
    random = np.random.default_rng(0)
    centres, labels = random.uniform(-box, box, (count, 16)), random.integers(count, size=10**6)
    return centres[labels] + random.normal(size=(len(labels), 16)), labels


def table(data: Data, name: str) -> tuple[np.ndarray, np.ndarray]:
    if name.startswith("1M"):
        return blobs(8, 10) if name == "1M apart" else blobs(32, 1.5)
    frame = pd.read_parquet(data.folder / "tabular" / f"{'sipu_' * (name in SIPU)}{name}.parquet")
    labels = frame.pop("label").to_numpy()
    return np.ascontiguousarray(frame.to_numpy(float)), labels


def timed(model, x) -> Timing:
    return best_of(lambda: model.fit(x), lambda fitted: fitted)


def ratio(ours: float, theirs: float) -> str:
    return f"{duration(ours)} ({theirs / ours:.1f}x)"


def birch(data: Data, name: str) -> list[str]:
    import betulars

    x, y = table(data, name)
    count = len(set(y))
    peer = best_of(lambda: betulars.Betula(x)).seconds
    tree, whole = timed(tm.Birch(None, compute_labels=False), x), timed(tm.Birch(count), x)
    row = [name, duration(peer), ratio(tree.seconds, peer), ratio(whole.seconds, peer)]
    if name not in SIPU:
        return [*row, "", ""]
    theirs = cluster.Birch(n_clusters=count, threshold=whole.answer.threshold_)
    slow = contained(lambda: best_of(lambda: theirs.fit(x), lambda fitted: fitted.labels_))
    found = (whole.answer.labels_, tm.Birch(count).fit_predict(x + 1e8), slow.answer)
    indices = ", ".join(f"{adjusted_rand_score(y, labels):.3f}" for labels in found)
    return [*row, f"{duration(slow.seconds)} ({slow.seconds / whole.seconds:.0f}x)", indices]


def against(data: Data, method: str, name: str, count: int) -> list[str]:
    x, _ = table(data, name)
    ours, theirs = (tm.KMeans, cluster.KMeans)
    if method == "EM":
        ours = tm.GaussianMixture
        theirs = functools.partial(mixture.GaussianMixture, covariance_type="diag")
    sides = [[timed(kind(count, random_state=s), x) for s in SEEDS] for kind in (ours, theirs)]
    seconds = [statistics.median(run.seconds for run in side) for side in sides]
    own, peer = ([run.answer.score(x) for run in side] for side in sides)
    in_order = x[np.argsort(x[:, 0])]
    own = [statistics.median(own), min(own), ours(count).fit(in_order).score(x)]
    usual = statistics.median(peer)
    gains = ", ".join(f"{(score - usual) / abs(usual):+.1%}" for score in own)
    predicts = [best_of(functools.partial(side[0].answer.predict, x)).seconds for side in sides]
    case = f"{name}, {len(x):,} x {x.shape[1]}, k = {count}"
    return [method, case, duration(seconds[1]), ratio(*seconds), gains, ratio(*predicts)]


def recovery(data: Data, name: str) -> list[str]:
    x, y = table(data, name)
    shuffled = np.random.default_rng(0).permutation(len(x))
    orders = (np.arange(len(x)), shuffled, np.argsort(x[:, 0]), np.argsort(y, kind="stable"))
    cells = []
    for kind in KINDS:
        fits, streams = [], []
        for seed, order in enumerate(orders):
            model = kind(len(set(y)), **({} if kind is tm.Birch else {"random_state": seed}))
            fits.append(adjusted_rand_score(y[order], model.fit_predict(x[order])))
            model = model.fresh()
            for batch in np.array_split(x[order], 20):
                model.partial_fit(batch)
            streams.append(adjusted_rand_score(y, model.predict(x)))
        cells.append(f"{min(fits):.3f}, {min(streams):.3f}")
    return [name, *cells]


def from_files(path: Path, copies: int) -> list[str]:
    cells = []
    for kind in KINDS:
        command = [sys.executable, "-c", FRESH, kind.__name__, *[str(path)] * copies]
        seconds, peak = map(float, subprocess.check_output(command).split())
        cells.append(f"{duration(seconds)}, {peak:.2f} GB")
    return [f"{copies}M x 16", *cells]


def show(title: str, header: list[str], rows: list[list[str]]) -> None:
    if rows:
        print(f"\n### {title}\n\n{markdown(header, rows)}", flush=True)


def run(data: Data) -> None:
    names = [kind.__name__ for kind in KINDS]
    for kind in KINDS:
        kind().fit(np.random.default_rng(0).random((9000, 2)))  # loads the kernels
    cases = ("s1", "birch1", "birch2", "covtype", "1M apart")
    show(
        "BIRCH",
        ["Data", "betulars", "Our tree", "Our whole fit", "scikit-learn", "Adjusted Rand index"],
        [birch(data, name) for name in cases if data.wants(f"BIRCH {name}")],
    )
    show(
        "k-means and EM",
        ["Method", "Data", "scikit-learn", "tidemine", "Score, relative", "Our predict"],
        [
            against(data, method, name, count)
            for method, counts in CASES.items()
            for name, count in counts.items()
            if data.wants(f"{method} {name}")
        ],
    )
    orders = [recovery(data, name) for name in SIPU if data.wants(f"orders {name}")]
    show("Any order", ["Data", *names], orders)
    if data.wants("files"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "rows.parquet"
            pq.write_table(pa.table(list(blobs(8, 10)[0].T), list("abcdefghijklmnop")), path)
            show("From Parquet", ["Rows", *names], [from_files(path, n) for n in (1, 10)])
