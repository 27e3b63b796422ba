"""The SVM that keeps sums, and two that keep blocks."""

from functools import partial

import pyarrow as pa

import tidemine as tm
from tests.contract.member import Member
from tests.oracle.svm import blobs


def block(seed):
    x, y = blobs(seed, 40, 2)
    plans = [f"plan {(row + seed) % (2 + seed)}" for row in range(len(y))]
    return pa.table({"a": x[:, 0], "b": x[:, 1], "plan": plans, "left": y})


def scores(model):
    return model.decision_function(block(9)).round(7).tolist()


MEMBERS = [
    Member(
        f"SVMClassifier-{kernel}-{method}",
        partial(tm.SVMClassifier, kernel, method=method, standardize=True, tol=1e-10),
        lambda: [block(seed) for seed in range(6)],
        lambda: block(0).slice(0, 0),
        lambda: block(7).set_column(0, "a", pa.array([float("inf")] * 40)),
        scores,
        {"target": "left"},
    )
    for kernel, method in [("linear", "proximal"), ("linear", "auto"), ("rbf", "auto")]
]
