"""The methods on Dask: their answers, their claims, and their faults."""

import os
import signal
import socket
import threading
import time

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.data.sets import Sets
from tidemine.distributed import Partitions, cluster, grid, reading
from tidemine.distributed.fragments import Fragments
from tidemine.distributed.packing import Packed
from tidemine.patterns.candidates import next_level, singles

distributed = pytest.importorskip("distributed")

ROLES = {"basket": "basket", "item": "item"}
ASKED = {"min_count": 60, "max_length": 3}


@pytest.fixture(scope="module")
def expected(in_memory):
    return tm.itemsets(in_memory, **ASKED).to_arrow()


def work_of(source, method, expected):
    found = tm.itemsets(source, **ASKED, method=method)
    assert found.to_arrow().equals(expected)
    assert found.provenance.method == method
    return found.provenance.work


@pytest.mark.parametrize("count", [1, 2, 3, 4, 8])
def test_answers_and_claims(workers, files, expected, count):
    big = tm.partitions(files, **ROLES, client=workers(count)).persist()
    auto, counts, data, smart, hybrid = (
        work_of(big, each, expected) for each in Partitions.methods
    )
    most, levels = counts["candidates_held"], counts["scans"] - 1
    assert auto["workers"] == count
    assert counts["rows_moved"] == hybrid["rows_moved"] == 0
    assert data["rows_moved"] == smart["rows_moved"] == levels * (count - 1) * len(big)
    assert data["candidates_held"] == -(-most // count)
    assert smart["candidates_held"] <= 1.05 * most / count + 1
    if count > 2:
        assert smart["links"] <= count < data["links"]
        assert smart["traversals"] < 0.6 * data["traversals"]


def test_hybrid_needs_one_scan_a_level_where_count_distribution_needs_several(
    workers, files, expected
):
    client = workers(8)
    free = work_of(tm.partitions(files, **ROLES, client=client), "count-distribution", expected)
    cap = -(-free["candidates_held"] // 4)
    big = tm.partitions(files, **ROLES, client=client, max_candidates=cap).persist()
    counts, hybrid = (work_of(big, f"{m}-distribution", expected) for m in ("count", "hybrid"))
    assert max(counts["candidates_held"], hybrid["candidates_held"]) <= cap
    assert counts["scans"] >= free["scans"] + 3
    assert (hybrid["scans"], hybrid["grid_rows"]) == (free["scans"], 4)
    pairs = tm.itemsets(big, min_count=60, max_length=2, method="hybrid-distribution")
    rows = pairs.provenance.work["grid_rows"]
    assert pairs.provenance.work["rows_moved"] == (rows - 1) * len(big) > 0


@pytest.mark.parametrize("method", ["data", "intelligent"])
def test_every_design_counts_in_rounds(workers, files, expected, method):
    big = tm.partitions(files, **ROLES, client=workers(3), max_candidates=100)
    assert work_of(big, f"{method}-distribution", expected)["candidates_held"] <= 100


def test_dask_moves_what_the_counters_say(workers, files):
    """By the workers' own logs of what they fetched, and from whom."""
    client = workers(4)
    big = tm.partitions(files, **ROLES, client=client).persist()
    seats = {address: seat for seat, address in enumerate(sorted(client.nthreads()))}

    def links(method):
        client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
        tm.itemsets(big, min_count=60, max_length=2, method=f"{method}-distribution")
        logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
        return {
            (seats[entry["who"]], seats[receiver])
            for receiver, log in logs.items()
            for entry in log
            if any(key.startswith(("tidemine_value", "tidemine_receive")) for key in entry["keys"])
        }

    assert links("count") == set()
    ring = links("intelligent")
    assert ring
    assert all(receiver == (sender + 1) % 4 for sender, receiver in ring)
    assert len(links("data")) > len(ring)


def test_grid_rows():
    assert [grid.fewest_rows(8, size, 1000) for size in (900, 2500, 7000, 9000)] == [1, 4, 8, 8]


def test_only_an_overloaded_first_item_is_split():
    pairs = next(next_level(singles(pa.array(range(40)))))
    owned = [set(pairs.take(rows).codes[1::2]) for rows in grid.packed(pairs, 4, 1000)]
    assert sum(map(len, owned)) == len(set.union(*owned)) == 39
    one = Sets.from_matrix(np.array([[low, 39] for low in range(39)]), pairs.labels)
    shares = grid.packed(one, 4, 10)
    assert max(map(len, shares)) == 10
    assert sorted(np.concatenate(shares)) == list(range(39))


def test_no_basket_comes_to_the_client(workers, sales, in_memory, export, folder, monkeypatch):
    client, fetched = workers(3), []
    gather = client.gather
    monkeypatch.setattr(client, "gather", lambda refs: fetched.extend(refs) or gather(refs))
    big = tm.partitions(export(sales, folder, 4, ".csv", shuffled=True), **ROLES, client=client)
    whole = tm.transactions(sales.set_column(1, "item", sales["item"].cast("string")), **ROLES)
    options = {"min_count": 70, "kind": "closed", "taxonomy": tm.Taxonomy({"3": "a", "15": "a"})}
    assert tm.rules(big, **options).to_arrow() == tm.rules(whole, **options).to_arrow()
    assert list(tm.trend(big, "3", by="store")) == list(tm.trend(whole, "3", by="store"))
    assert fetched
    assert not [ref for ref in fetched if ref.type in (Fragments, Packed, pa.Table)]


def test_dask_dataframe(workers, sales, expected):
    frame = pytest.importorskip("dask.dataframe").from_pandas(sales.to_pandas(), npartitions=4)
    work_of(tm.partitions(frame, **ROLES, client=workers(3)), "auto", expected)


def test_nothing_stays_on_the_cluster(workers, files, expected):
    client = workers(3)
    found = tm.itemsets(tm.partitions(files, **ROLES, client=client.scheduler.address), **ASKED)
    deadline = time.monotonic() + 10
    while client.who_has() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not client.who_has()
    assert found.to_arrow().equals(expected)


def test_a_damaged_file_is_named(workers, sales, export, folder):
    pattern = export(sales, folder)
    (folder / "part-3.parquet").write_text("no")
    with pytest.raises(tm.TidemineError, match=r"part-3\.parquet"):
        tm.partitions(pattern, **ROLES, client=workers(3))


def test_a_file_that_workers_cannot_see_is_named(workers, files, monkeypatch):
    class Elsewhere(type(reading.Path())):
        def exists(self):
            return self.name != "part-3.parquet"

    monkeypatch.setattr(reading, "Path", Elsewhere)
    with pytest.raises(tm.TidemineError, match=r"Worker tcp://127.* cannot see .*part-3\.parquet"):
        tm.partitions(files, **ROLES, client=workers(3))


def test_unreachable_scheduler(files, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
    with pytest.raises(tm.TidemineError, match=f"Cannot reach a Dask scheduler at {address}"):
        tm.partitions(files, **ROLES, client=address)


def test_no_workers(workers, files, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0)
    with pytest.raises(tm.TidemineError, match="no workers"):
        tm.partitions(files, **ROLES, client=workers(0))


@pytest.mark.parametrize("options", [{"client": 7}, {"workers": 0}, {"workers": 1, "client": ""}])
def test_bad_options(files, options):
    with pytest.raises(tm.TidemineError, match=r"`client`|`workers`"):
        tm.partitions(files, **ROLES, **options)


def test_worker_processes(files, expected, monkeypatch):
    """One is killed in the middle of a level, and then one has another version."""
    big = tm.partitions(files, **ROLES, workers=2)
    connection = big._runner._connection
    try:
        victim, survivor = connection.client.run(os.getpid).items()
        gather, killed = cluster.Cluster.gather, threading.Event()

        def interrupted(self, refs, label):
            if refs[0].key.startswith(("tidemine_count", "tidemine_added")) and not killed.is_set():
                killed.set()
                os.kill(victim[1], signal.SIGKILL)
            return gather(self, refs, label)

        monkeypatch.setattr(cluster.Cluster, "gather", interrupted)
        work_of(big, "intelligent-distribution", expected)
        assert killed.is_set()

        def downgrade():
            __import__("tidemine.runtime.version").runtime.version.__version__ = "0.0.1"

        connection.client.run(downgrade, workers=[survivor[0]])
        with pytest.raises(tm.TidemineError, match=f"Worker {survivor[0]} has tidemine 0.0.1"):
            tm.itemsets(big, **ASKED)
    finally:
        connection.close()
