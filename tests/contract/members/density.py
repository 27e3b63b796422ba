"""The clusterers that go by density."""

from functools import partial

import pyarrow as pa

import tidemine as tm
from tests.contract.member import Member
from tests.oracle.density import table_rows


def block(seed):
    return pa.table(table_rows(seed))


def view(model):
    return model.labels_.tolist(), model.predict(block(9)).tolist(), model.to_text()


MEMBERS = [
    Member(
        name,
        make,
        lambda: [block(seed) for seed in range(6)],
        lambda: block(0).slice(0, 0),
        lambda: block(7).set_column(0, "east", pa.array([float("nan")] * 150)),
        view,
    )
    for name, make in [("DBSCAN", partial(tm.DBSCAN, 0.3, 4)), ("Clique", tm.Clique)]
]
