"""Trees against scikit-learn, XGBoost and river; BOAT's updates; and a fit larger than memory."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import tidemine as tm
from benchmarks.datasets import Data
from benchmarks.harness import best_of, duration, markdown
from tidemine.trees.fitting import METHODS

TABLES = ("adult", "electricity", "letter", "shuttle", "skin", "weather_noaa", "covtype")
SYNTHETIC = "synthetic"


def synthetic(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Ten normal features, of which six decide between two classes, with noise."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 10))
    score = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + np.abs(X[:, 4]) - X[:, 5] / 2
    return X, (score + random.normal(0, 0.5, rows) > 0.8).astype(np.int64)


def table(data: Data, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    frame = pd.read_parquet(data.folder / "tabular" / f"{name}.parquet")
    return frame.drop(columns="label"), pd.factorize(frame["label"], sort=True)[0]


def inputs(data: Data, name: str) -> list[list]:
    """The training and test rows as we take them, as the peers do, and their classes."""
    if name == SYNTHETIC:
        (X, y), (later, truth) = synthetic(1_000_000), synthetic(100_000, 1)
        return [[X, later], [X.astype(np.float32), later.astype(np.float32)], [y, truth]]
    frame, y = table(data, name)
    text = frame.select_dtypes(exclude="number")
    coded = frame.assign(**{column: pd.factorize(text[column], sort=True)[0] for column in text})
    held_out = 0.1 if len(y) > 500_000 else 0.25
    parts = train_test_split(
        frame, coded.to_numpy(np.float32), y, test_size=held_out, random_state=0
    )
    return [parts[:2], parts[2:4], parts[4:]]


def xgboost_seconds(X: np.ndarray, y: np.ndarray, depth: int) -> float:
    import xgboost

    settings = {"tree_method": "exact", "max_depth": depth, "nthread": 2, "lambda": 0}
    return best_of(lambda: xgboost.train(settings, xgboost.DMatrix(X, y, nthread=2), 1)).seconds


def fits(data: Data) -> list[list[str]]:
    rows = []
    for name in (*TABLES, SYNTHETIC):
        if not data.wants(f"fit {name}"):
            continue
        ours, theirs, (y, truth) = inputs(data, name)
        for depth in (10, None):
            tree = tm.TreeClassifier(max_depth=depth).fit(ours[0], y)
            peer = DecisionTreeClassifier(max_depth=depth, random_state=0)
            own = best_of(partial(tree.fit, ours[0], y)).seconds
            times = [best_of(partial(peer.fit, theirs[0], y)).seconds]
            times += [xgboost_seconds(theirs[0], y, depth)] if depth and y.max() == 1 else [0]
            cells = [f"{duration(each)} ({each / own:.1f}x)" if each else "" for each in times]
            scores = f"{tree.score(ours[1], truth):.2%} / {peer.score(theirs[1], truth):.2%}"
            rows.append([name, f"{len(y):,}", str(depth or "none"), duration(own), *cells, scores])
    return rows


def builders(data: Data) -> list[list[str]]:
    rows = []
    for name in ("covtype", SYNTHETIC):
        if not data.wants(f"builders {name}"):
            continue
        (X, _), _, (y, _) = inputs(data, name)
        trees = [tm.TreeClassifier(method, max_depth=10) for method in METHODS]
        for tree in trees:
            tree.fit(X[:20_000], y[:20_000])
        rows.append([name, *(duration(best_of(partial(t.fit, X, y)).seconds) for t in trees)])
        assert all(tree.tree_ == trees[0].tree_ for tree in trees)
    return rows


def updates(data: Data) -> list[list[str]]:
    rows = []
    for name in ("covtype", SYNTHETIC):
        if not data.wants(f"updates {name}"):
            continue
        (X, _), _, (y, _) = inputs(data, name)
        step = len(y) // 110
        parts = [slice(at * step, (at + 1) * step) for at in range(100, 110)]
        tree = tm.TreeClassifier("boat", max_depth=6)
        tree.fit(X[:20_000], y[:20_000]).partial_fit(X[:99], y[:99]).forget(X[:99], y[:99])
        own = best_of(partial(tree.fit, X[: 100 * step], y[: 100 * step])).seconds
        fresh = tm.TreeClassifier(max_depth=6)
        refit = best_of(partial(fresh.fit, X[: 100 * step], y[: 100 * step])).seconds
        cells = []
        for change, held in ((tree.partial_fit, 110), (tree.forget, 100)):
            started = time.perf_counter()
            for part in parts:
                change(X[part], y[part])
            mean = (time.perf_counter() - started) / len(parts)
            cells.append(f"{duration(mean)} ({refit / mean:.1f}x, {own / mean:.0f}x)")
            assert tree.tree_ == fresh.fit(X[: held * step], y[: held * step]).tree_
        rows.append([name, duration(refit), duration(own), *cells])
    return rows


def streams(data: Data) -> list[list[str]]:
    from river.tree import HoeffdingTreeClassifier

    rows = []
    for name in ("electricity", "weather_noaa"):
        if not data.wants(f"stream {name}"):
            continue
        frame, y = table(data, name)
        pairs = list(zip(frame.to_dict("records"), y.tolist(), strict=True))

        def by_row(make, pairs=pairs):
            tree, right = make(), 0
            for x, label in pairs:
                right += tree.predict_one(x) == label
                tree.learn_one(x, label)
            return right / len(pairs)

        def at_once(frame=frame, y=y):
            return np.mean(tm.HoeffdingTree().test_then_train(frame, y) == y)

        by_row(tm.HoeffdingTree)
        calls = partial(by_row, HoeffdingTreeClassifier), partial(by_row, tm.HoeffdingTree), at_once
        peer, *ours = (best_of(call, float) for call in calls)
        cells = [f"{len(y) / t.seconds:,.0f} ({peer.seconds / t.seconds:.1f}x)" for t in ours]
        scores = f"{ours[0].answer:.2%} / {peer.answer:.2%}"
        rows.append([name, f"{len(y) / peer.seconds:,.0f}", *cells, scores])
    return rows


_LARGE_FIT = """
import re, sys, time, tidemine as tm
tm.TreeClassifier("clouds").fit([[n] for n in range(999)], [n % 500 < 99 for n in range(999)])
tree, started = tm.TreeClassifier(max_depth=10), time.perf_counter()
tree.fit(tm.records(sys.argv[1]), "y")
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
seconds = time.perf_counter() - started
print(f"{seconds:.1f} s,{tree.work_['scans']},{int(peak) * 1024 / 1e9:.2f} GB")
"""


def large(data: Data) -> list[list[str]]:
    if not data.wants("large"):
        return []
    with tempfile.TemporaryDirectory() as folder:
        for part in range(20):
            X, y = synthetic(1_000_000, part)
            columns = {f"x{at}": column for at, column in enumerate(X.T)} | {"y": y}
            pq.write_table(pa.table(columns), Path(folder, f"{part}.parquet"), use_dictionary=False)
        command = [sys.executable, "-c", _LARGE_FIT, f"{folder}/*.parquet"]
        return [["20,000,000", *subprocess.check_output(command, text=True).strip().split(",")]]


def run(data: Data) -> None:
    accuracy = "Accuracy: ours / peer"
    for title, measure, header in (
        (
            "Fitting",
            fits,
            ["Data", "Rows", "Depth", "tidemine", "scikit-learn", "XGBoost", accuracy],
        ),
        ("Builders, depth 10", builders, ["Data", *METHODS]),
        ("Updates of 1%", updates, ["Data", "Refit, auto", "Refit, boat", "partial_fit", "forget"]),
        (
            "Hoeffding tree, rows a second",
            streams,
            ["Data", "river", "By row", "At once", accuracy],
        ),
        ("From Parquet, depth 10", large, ["Rows", "Time", "Scans", "Peak memory"]),
    ):
        if rows := measure(data):
            print(f"\n### {title}\n\n{markdown(header, rows)}", flush=True)
