"""Files to mine, and one small cluster. Everything listens on 127.0.0.1 only."""

import contextlib
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import tidemine as tm


def write(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        csv.write_csv(table, path)
    else:
        pq.write_table(table, path, row_group_size=700)


@pytest.fixture(scope="session")
def export():
    """``export(table, folder, files, suffix, shuffled)`` cuts rows into files, baskets and all."""

    def cut(table, folder, files=5, suffix=".parquet", shuffled=False):
        if shuffled:
            table = table.take(random.Random(0).sample(range(len(table)), len(table)))
        for at in range(files):
            rows = table[len(table) * at // files : len(table) * (at + 1) // files]
            write(rows, folder / f"part-{at}{suffix}")
        return str(folder / f"*{suffix}")

    return cut


@pytest.fixture(scope="session")
def sales():
    table = tm.synthetic.quest(1500, items=40, length=6, patterns=30, seed=3).to_arrow()
    return table.append_column("store", pa.array([b % 4 for b in table["basket"].to_pylist()]))


@pytest.fixture(scope="session")
def files(sales, export, tmp_path_factory):
    return export(sales, tmp_path_factory.mktemp("sales"), files=8)


@pytest.fixture(scope="session")
def in_memory(sales):
    return tm.transactions(sales, basket="basket", item="item")


@contextlib.contextmanager
def cluster_of_threads(count):
    """A cluster whose workers are threads of this process, and its client."""
    dask = pytest.importorskip("dask")
    distributed = pytest.importorskip("distributed")
    from tidemine.distributed.cluster import local_cluster

    settings = {
        "distributed.scheduler.work-stealing": False,  # so that data moves only as a method says
        "distributed.scheduler.active-memory-manager.start": False,
        "distributed.worker.profile.enabled": False,
    }
    with (
        dask.config.set(settings),
        local_cluster(count, processes=False, memory_limit=0) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield cluster, client


@pytest.fixture(scope="package")
def workers():
    """``workers(n)`` is a client of so many workers."""
    with cluster_of_threads(1) as (cluster, client):

        def resized(count):
            cluster.scale(count)
            cluster.sync(cluster._correct_state)
            assert len(client.nthreads()) == count
            return client

        yield resized
