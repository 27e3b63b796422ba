"""SVMs against scikit-learn: standardised, the largest class against the rest."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

import tidemine as tm
from benchmarks.datasets import Data
from benchmarks.harness import Timing, best_of, contained, duration, markdown

KERNEL = ("adult", "shuttle", "skin")
LINEAR = ("weather_noaa", "letter", "electricity", *KERNEL, "covtype", "synthetic 1M")
BASIS = 500
PATIENCE = 30

FRESH = """
import re, sys, time, tidemine as tm
model, started = tm.SVMClassifier(sys.argv[2], standardize=True), time.perf_counter()
model.fit(sys.argv[1], "label")
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - started, int(peak) * 1024 / 1e9, model.work_["scans"])
"""


def synthetic(rows: int, width: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Correlated normal columns, and a noisy border that is not quite flat."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, width)) + random.normal(size=(rows, 1))
    score = x @ np.cos(np.arange(width)) + x[:, 0] * x[:, 1] / 2 + random.normal(size=rows)
    return x, (score > 0).astype(np.int8)


def table(data: Data, name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "synthetic 1M":
        x, y = synthetic(1_000_000, 20)
        return scale(x), y
    frame = pd.read_parquet(data.folder / "tabular" / f"{name}.parquet")
    labels = frame.pop("label")
    x = np.ascontiguousarray(scale(pd.get_dummies(frame).to_numpy(float)))
    return x, (labels == labels.mode()[0]).to_numpy(np.int8)


def timed(model, x, y, digest) -> Timing:
    if isinstance(model, tm.SVMClassifier):
        model.fit(x[:: len(x) // 2000], y[:: len(x) // 2000])  # loads the kernels
        return best_of(lambda: model.fit(x, y), digest)
    return contained(lambda: best_of(lambda: model.fit(x, y), digest), PATIENCE)


def against(ours: Timing, peer: Timing) -> str:
    return (
        f"{duration(ours.seconds)} ({'> ' * bool(peer.failure)}{peer.seconds / ours.seconds:.1f}x)"
    )


def alone(peer: Timing) -> str:
    return f"> {duration(peer.seconds)}, {peer.failure}" if peer.failure else duration(peer.seconds)


def linear(data: Data, name: str) -> list[str]:
    x, y = table(data, name)

    def objective(model) -> float:
        short = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(x))
        return (np.sum(model.coef_**2) + model.intercept_[0] ** 2) / 2 + short @ short

    ours, peer = (timed(model, x, y, objective) for model in (tm.SVMClassifier(), LinearSVC()))
    excess = "" if peer.failure else f"{ours.answer / peer.answer - 1:+.0e}"
    return [f"{len(x):,} x {x.shape[1]}", alone(peer), against(ours, peer), excess]


def rbf(data: Data, name: str) -> list[str]:
    x, y = table(data, name)
    models = (tm.SVMClassifier("rbf"), SVC())
    ours, peer = (timed(model, x, y, lambda m: m.decision_function(x[::50])) for model in models)
    apart = "" if peer.failure else f"{np.abs(ours.answer - peer.answer).max():.4f}"
    return [alone(peer), against(ours, peer), apart]


def basis(data: Data, name: str) -> list[str]:
    x, x_test, y, y_test = train_test_split(*table(data, name), test_size=0.2, random_state=0)
    gamma = 1 / x.shape[1]
    own = functools.partial(tm.SVMClassifier, "rbf", gamma=gamma, basis_size=BASIS)
    mapped = make_pipeline(Nystroem(gamma=gamma, n_components=BASIS, random_state=0), LinearSVC())
    models = (mapped, own(method="reduced"), own(method="greedy"))
    peer, *ours = (timed(model, x, y, lambda m: m.score(x_test, y_test)) for model in models)
    accuracies = ["none" if each.failure else f"{each.answer:.2%}" for each in (peer, *ours)]
    return [alone(peer), *(against(each, peer) for each in ours), ", ".join(accuracies)]


def methods(data: Data, name: str) -> list[str]:
    x, x_test, y, y_test = train_test_split(*table(data, name), test_size=0.2, random_state=0)
    models = (tm.SVMClassifier(method=each) for each in ("auto", "proximal", "squashing"))
    timings = (timed(model, x, y, lambda m: m.score(x_test, y_test)) for model in models)
    return [f"{duration(each.seconds)}, {each.answer:.2%}" for each in timings]


def memory(data: Data, name: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path, kernel = Path(folder) / "rows.parquet", "rbf" if name in KERNEL else "linear"
        parts = [table(data, name)] if name in KERNEL else map(_million, range(20))
        writer = None
        for x, y in parts:
            part = pa.table({f"x{at}": column for at, column in enumerate(x.T)} | {"label": y})
            writer = writer or pq.ParquetWriter(path, part.schema, use_dictionary=False)
            writer.write_table(part)
        writer.close()
        output = subprocess.check_output([sys.executable, "-c", FRESH, path, kernel])
    seconds, peak, scans = map(float, output.split())
    return [kernel, duration(seconds), f"{peak:.2f} GB", f"{scans:.0f}"]


def _million(seed: int) -> tuple[np.ndarray, np.ndarray]:
    return synthetic(1_000_000, 10, seed)


TABLES = [
    (linear, LINEAR, ["Size", "LinearSVC", "tidemine", "Objective, relative"]),
    (rbf, KERNEL, ["SVC", "tidemine", "Largest difference in score"]),
    (basis, KERNEL, ["Nystroem, LinearSVC", "reduced", "greedy", "Accuracies"]),
    (methods, ("adult", "covtype"), ["auto", "proximal", "squashing"]),
    (memory, (*KERNEL, "synthetic 20M"), ["Kernel", "Time", "Peak memory", "Scans"]),
]


def run(data: Data) -> None:
    """`--only` is matched against the table's name and the data's, as in "rbf skin"."""
    for measure, names, header in TABLES:
        wanted = [name for name in names if data.wants(f"{measure.__name__} {name}")]
        if rows := [[name, *measure(data, name)] for name in wanted]:
            print(f"\n### {measure.__name__}\n\n{markdown(['Data', *header], rows)}", flush=True)
