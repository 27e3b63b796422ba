"""Past memory and past one process: partitions against the engine, more workers, and Spark.

``--only`` picks among the cases: memory, workers, methods and spark. Quest files are written to a
temporary folder, or kept in TIDEMINE_BENCH_FILES if that is set. Everything binds to 127.0.0.1.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import tidemine as tm
from benchmarks.datasets import Data
from benchmarks.harness import duration, markdown

SUPPORT = 0.001
ROLES = {"basket": "basket", "item": "item"}
FILE_BASKETS = 500_000
SPARK_SECONDS = 120
COUNTERS = ("scans", "candidates_held", "rows_moved", "bytes_moved", "counts_moved", "traversals")


def quest_files(folder: Path, baskets: int) -> list[str]:
    """Files of one distribution. Each is cut in the middle of a basket, as exports are."""
    paths = [folder / f"part-{at}.parquet" for at in range(baskets // FILE_BASKETS)]
    for at, path in enumerate(paths):
        if not path.exists():
            made = tm.synthetic.quest(FILE_BASKETS, seed=at, pattern_seed=1).baskets
            ids = np.repeat(np.arange(FILE_BASKETS) + at * FILE_BASKETS, made.lengths)
            ids[-2:] = (at + 1) * FILE_BASKETS
            items = np.asarray(made.labels)[made.codes]
            pq.write_table(pa.table({"basket": ids, "item": items}), path)
    return list(map(str, paths))


def digest(found: tm.Itemsets) -> list[int]:
    return [len(found), int(np.sum(found.to_arrow()["count"]))]


def apart(case: str, files: list[str], seconds: float | None = None) -> dict | None:
    """A case in a fresh process, so that its peak memory is its own. None if it was stopped."""
    command = [sys.executable, "-m", "benchmarks.scaling", case, *files]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as child:
        try:
            if seconds is not None:
                child.stdout.readline()  # it has started up
            return json.loads(child.communicate(timeout=seconds)[0].splitlines()[-1])
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            return None


def ours(case: str, files: list[str]) -> dict:
    def mine(paths: list[str]) -> tm.Itemsets:
        if case == "one file":
            return tm.itemsets(tm.transactions(paths[-1], **ROLES), SUPPORT)
        if case == "engine":
            return tm.itemsets(tm.transactions(pq.read_table(paths), **ROLES), SUPPORT)
        return tm.itemsets(tm.partitions(paths, **ROLES, memory=case), SUPPORT)

    mine(files[:2])  # loads the kernels
    started = time.perf_counter()
    found = mine(files)
    seconds = time.perf_counter() - started
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    peak = int(status["VmHWM"].split()[0]) * 1024
    return {
        "seconds": seconds,
        "peak": peak,
        "answer": digest(found),
        "plan": found.provenance.plan,
    }


def spark(files: list[str]) -> dict:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    from pyspark.ml.fpm import FPGrowth
    from pyspark.sql import SparkSession, functions

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "12g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "16",
        "spark.local.dir": str(Path(files[0]).parent / "_spark"),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    print("started", flush=True)
    started = time.perf_counter()
    rows = session.read.parquet(*files).groupBy("basket")
    baskets = rows.agg(functions.collect_set("item").alias("items")).select("items").cache()
    sets = FPGrowth(minSupport=SUPPORT).fit(baskets).freqItemsets
    answer = sets.agg(functions.count("freq"), functions.sum("freq")).first()
    seconds = time.perf_counter() - started
    session.stop()
    return {"seconds": seconds, "answer": list(answer)}


@contextlib.contextmanager
def warm_cluster(workers: int, files: list[str]) -> Iterator[object]:
    from distributed import Client

    from tidemine.distributed.cluster import local_cluster

    with local_cluster(workers) as cluster, Client(cluster) as client:
        sample = tm.partitions(files[:workers], **ROLES, client=client).persist()
        for method in ("auto", "intelligent-distribution"):
            tm.itemsets(sample, 0.01, method=method)
        del sample
        yield client


def memory(folder: Path) -> None:
    files, rows = quest_files(folder, 30_000_000), []
    if not (whole := folder / "whole.parquet").exists():
        with pq.ParquetWriter(whole, pq.read_schema(files[0])) as writer:
            for path in files:
                writer.write_table(pq.read_table(path))
    runs = {
        "In memory, the same files": apart("engine", files),
        "In memory, the rows as one file": apart("one file", [*files[:2], str(whole)]),
        '`memory="1GB"`': apart("1GB", files),
    }
    tenth = apart("1GB", files[:6])
    assert len({tuple(run["answer"]) for run in runs.values()}) == 1
    for (name, run), millions in zip(
        [*runs.items(), ('`memory="1GB"`', tenth)], (30, 30, 30, 3), strict=True
    ):
        each = f"{run['seconds'] / millions * 1000:.0f} ns"
        peak = f"{run['peak'] / 1e9:.2f} GB"
        rows.append([name, f"{millions}M", duration(run["seconds"]), each, peak, run["plan"] or ""])
    header = ["Run", "Baskets", "Time", "A basket", "Peak resident", "Plan"]
    print(f"\n### Within a budget\n\n{markdown(header, rows)}", flush=True)


def workers(folder: Path) -> None:
    files, times, answers = quest_files(folder, 60_000_000), [], []
    for count in (1, 2):
        with warm_cluster(count, files) as client:
            started = time.perf_counter()
            found = tm.itemsets(tm.partitions(files, **ROLES, client=client), SUPPORT)
            times.append(time.perf_counter() - started)
        answers.append(digest(found))
    assert answers[0] == answers[1]
    rows = [
        [str(at + 1), duration(each), f"{times[0] / each:.2f}x"] for at, each in enumerate(times)
    ]
    print(f"\n### Workers\n\n{markdown(['Workers', 'Time', 'Speed-up'], rows)}", flush=True)


def methods(folder: Path) -> None:
    from tidemine.distributed import Partitions

    times, counters = [], []
    for count in (1, 2):
        with warm_cluster(count, quest_files(folder, 1_000_000)) as client:
            for millions in (1, 3):
                files = quest_files(folder, millions * 1_000_000)
                started = time.perf_counter()
                source = tm.partitions(files, **ROLES, client=client).persist()
                read = time.perf_counter() - started
                found = [tm.itemsets(source, SUPPORT, method=each) for each in Partitions.methods]
                assert all(digest(each) == digest(found[0]) for each in found)
                seconds = [read, *(each.provenance.seconds for each in found)]
                times.append([f"{millions}M", str(count), *map(duration, seconds)])
    for each in found:
        work = each.provenance.work
        counters.append([each.provenance.method, *(f"{work.get(n, 0):,}" for n in COUNTERS)])
    header = ["Baskets", "Workers", "Reading", *(each.split("-")[0] for each in Partitions.methods)]
    print(f"\n### Methods\n\n{markdown(header, sorted(times))}")
    print(f"\n{markdown(['Method', *COUNTERS], counters)}\n\n{dict(work)}", flush=True)


def against_spark(folder: Path) -> None:
    files = quest_files(folder, 5_000_000)
    own, peer = apart("1GB", files), apart("spark", files, SPARK_SECONDS)
    assert peer is None or peer["answer"] == own["answer"], (peer, own)
    over, seconds = ("> ", SPARK_SECONDS) if peer is None else ("", peer["seconds"])
    ratio = f"{over}{seconds / own['seconds']:.0f}x"
    row = [f"{own['answer'][0]:,}", over + duration(seconds), duration(own["seconds"]), ratio]
    header = ["Itemsets", "Spark FPGrowth", "tidemine", "Ratio"]
    print(f"\n### Spark\n\n{markdown(header, [row])}", flush=True)


def run(data: Data) -> None:
    cases = {"memory": memory, "workers": workers, "methods": methods, "spark": against_spark}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("TIDEMINE_BENCH_FILES", scratch))
        for name, case in cases.items():
            if data.wants(name):
                case(folder)


if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    print(json.dumps(spark(paths) if name == "spark" else ours(name, paths)))
