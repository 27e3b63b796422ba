"""The clusterers of one scan, with blocks large enough to be compressed."""

from functools import partial

import pyarrow as pa

import tidemine as tm
from tests.contract.member import Member
from tests.oracle.clusters import blobs


def block(seed):
    x, _ = blobs(seed, 2500, 3, 2)
    return pa.table({"a": x[:, 0], "b": x[:, 1]})


MEMBERS = [
    Member(
        kind.__name__,
        partial(kind, 3),
        lambda: [block(seed) for seed in range(6)],
        lambda: block(0).slice(0, 0),
        lambda: pa.table({"a": [1.0, None], "b": [1.0, 2.0]}),
    )
    for kind in (tm.Birch, tm.KMeans, tm.GaussianMixture)
]
