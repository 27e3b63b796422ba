"""Every feature at three sizes, every command, every first compile, and mlxtend from end to end.

``--only`` is matched against a part and a name, as in "python fit, tree", "commands rules",
"compile fit, SVM" or "mlxtend retail".
"""

import collections
import contextlib
import ctypes
import gc
import itertools
import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from numba.core import event

import tidemine as tm
from benchmarks.datasets import JOURNEY, Data, journey
from benchmarks.harness import Comparison, Timing, best_of, contained, duration, markdown

SIZES = (3_000, 50_000, 500_000)
"""Baskets of about seven sales rows each, or records."""

CAP = 8
"""Seconds after which one of mlxtend's miners is stopped."""

MLXTEND = {"groceries": (0.001, 0.5), "retail": (0.002, 0.5), "Journey by category": (0.01, 0.5)}
"""The support and confidence of each data set."""

SALES = {"basket": "order_id", "item": "product", "customer": "customer", "time": "bought_at"}
FLAGS = " ".join(f"--{option} {column}" for option, column in SALES.items())
HALVES = "bought_at < '2025-07-01'", "bought_at >= '2025-07-01'"
SLICE = "store IN (3, 7) AND bought_at >= '2025-03-10'"


class World:
    """The inputs of one size, each made when first needed. Files are in the working folder."""

    def __init__(self, size: int) -> None:
        self.size, self.numbers = size, itertools.count()

    def unused(self, suffix: str) -> str:
        return f"out-{next(self.numbers)}{suffix}"

    @cached_property
    def table(self) -> pa.Table:
        return tm.synthetic.shop(self.size, seed=12)

    @cached_property
    def sales(self) -> tm.Transactions:
        return tm.transactions(self.table, **SALES)

    def day(self, number: int) -> pa.Table:
        """A further day, with 1% as many orders."""
        start = str(np.datetime64("2026-01-01") + number)
        rows = tm.synthetic.shop(
            self.size // 100, start=start, days=1, customers=self.size // 30, seed=number
        )
        return rows.set_column(0, "order_id", [rows[0].to_numpy() + self.size * (number + 1)])

    @cached_property
    def rules(self) -> tm.Rules:
        return tm.rules(self.sales, 0.005, 0.3)

    @cached_property
    def answer(self) -> Callable[[], tm.Rules]:
        """Gives `size` rules that have not been sorted or labelled yet."""
        every = tm.rules(tm.synthetic.quest(20_000, seed=12), min_count=9, min_confidence=0.5)
        assert len(every) >= self.size
        return partial(every.take, np.arange(self.size) * (len(every) // self.size))

    @cached_property
    def points(self) -> np.ndarray:
        """Twelve overlapping groups in eight columns."""
        random = np.random.default_rng(12)
        return random.normal(random.uniform(0, 10, (12, 8))[random.integers(12, size=self.size)])

    @cached_property
    def records(self) -> pa.Table:
        """The points, a column of text, and a noisy class."""
        random, x = np.random.default_rng(13), self.points.T
        plan = random.integers(5, size=self.size)
        label = x[0] - x[1] + np.sin(x[2]) * 2 + (plan == 0) + random.normal(size=self.size) > 0
        columns = {f"x{at}": np.ascontiguousarray(column) for at, column in enumerate(x)}
        return pa.table(columns | {"plan": pa.array(list("abcde")).take(plan), "label": label})

    @cached_property
    def places(self) -> np.ndarray:
        """Two columns, stretched so that a point has as many neighbours at every size."""
        return self.points[:, :2] * self.size**0.5 / 20

    @cached_property
    def csv(self) -> str:
        pyarrow.csv.write_csv(self.table, "sales.csv")
        return "sales.csv"

    @cached_property
    def parquet(self) -> str:
        pq.write_table(self.table, "sales.parquet")
        return "sales.parquet"

    @cached_property
    def records_file(self) -> str:
        pq.write_table(self.records, "records.parquet")
        return "records.parquet"

    @cached_property
    def points_file(self) -> str:
        pq.write_table(self.records.drop_columns(["plan", "label"]), "points.parquet")
        return "points.parquet"

    @cached_property
    def day_file(self) -> str:
        pq.write_table(self.day(100), "day.parquet")
        return "day.parquet"

    @cached_property
    def folder(self) -> str:
        pq.write_to_dataset(self.table, "parts", partition_cols=["region"])
        return "parts"

    @cached_property
    def url(self) -> str:
        import duckdb

        with duckdb.connect("sales.duckdb") as connection:
            connection.from_arrow(self.table).create("sales")
        return "duckdb:///sales.duckdb"

    @cached_property
    def warehouse(self) -> str:
        built(self.table, "shop.tm")
        return "shop.tm"

    @cached_property
    def shop(self) -> tm.Warehouse:
        return tm.Warehouse(self.warehouse)


def built(table: pa.Table, path: str) -> None:
    tm.Warehouse.create(path, **SALES, every="month").append(table)


def daily(world: World, take: Callable[[Any], Any], read: Callable[..., Any] = lambda x: x) -> Any:
    """A call that gives `take` a new day each time."""
    days = iter([read(world.day(number)) for number in range(8)])
    return lambda: take(next(days))


def upkeep(world: World, model: Any) -> Any:
    model.update(world.sales)
    return daily(world, model.update, partial(tm.transactions, **SALES))


def appending(world: World) -> Any:
    return daily(world, tm.Warehouse(shutil.copytree(world.warehouse, world.unused(".tm"))).append)


def on_answer(use: Callable[[World, tm.Rules], Any]) -> Any:
    return lambda w: partial(lambda fresh: use(w, fresh()), w.answer)


def mined(source: Any) -> Any:
    return partial(tm.rules, source, 0.005, 0.3)


def summarising(kind: str, column: str, world: World) -> Any:
    def summarise(table: pa.Table) -> Any:
        summary = getattr(tm.streams, kind)()
        summary.update(table, column=column)
        return summary.result()

    return partial(summarise, world.table)


def learner(name: str, make: Callable[[], Any], rows: str, *target: str) -> dict[str, Any]:
    def predicting(w: World) -> Any:
        return partial(make().fit(getattr(w, rows), *target).predict, getattr(w, rows))

    def fitting(w: World) -> Any:
        return partial(lambda given: make().fit(given, *target), getattr(w, rows))

    return {f"fit, {name}": fitting, f"predict, {name}": predicting}


BASKETS = {"basket": "order_id", "item": "product"}
HABITS = {"min_support": 0.05, "max_gap": "14d", "max_length": 3}
FEATURES: dict[str, Callable[[World], Callable[[], Any]]] = {
    # Each prepares its inputs, and returns the call to time.
    "load, CSV": lambda w: partial(tm.transactions, w.csv, **SALES),
    "load, Parquet": lambda w: partial(tm.transactions, w.parquet, **SALES),
    "load, pandas": lambda w: partial(tm.transactions, w.table.to_pandas(), **SALES),
    "where, in memory": lambda w: partial(lambda s: len(s.where(SLICE)), w.sales),
    "itemsets": lambda w: partial(tm.itemsets, w.sales, 0.005),
    "itemsets, closed": lambda w: partial(tm.itemsets, w.sales, 0.005, kind="closed"),
    "itemsets, top 100": lambda w: partial(tm.itemsets, w.sales, top=100, min_length=2),
    "rules": lambda w: mined(w.sales),
    "rules, taxonomy": lambda w: partial(
        mined(w.sales),
        max_length=2,
        taxonomy=tm.Taxonomy(tm.synthetic.products(), item="product", levels=["category"]),
    ),
    "rules, on records": lambda w: partial(
        lambda rows: tm.rules(tm.transactions(rows, layout="records"), 0.05, 0.8, max_length=3),
        w.records,
    ),
    "rules and highlights": lambda w: partial(lambda mine: mine().highlights(), mined(w.sales)),
    "recommend, one cart": lambda w: partial(w.rules.recommend, ["pasta", "gin"]),
    "recommend, every basket": lambda w: partial(w.rules.recommend, w.sales, n=3),
    "evaluate": lambda w: partial(tm.evaluate, w.sales),
    "sequences": lambda w: partial(tm.sequences, w.sales, **HABITS),
    "compare": lambda w: partial(tm.compare, *map(w.sales.where, HALVES), min_support=0.02),
    "trend": lambda w: partial(tm.trend, w.sales, "pasta", "tomato sauce"),
    "query": lambda w: partial(tm.query, "MINE RULES FROM s HAVING support >= 1%", s=w.sales),
    "update 1%, itemsets": lambda w: upkeep(w, tm.ItemsetModel(0.005)),
    "update 1%, sequences": lambda w: upkeep(w, tm.SequenceModel(**HABITS)),
    "warehouse, build": lambda w: partial(lambda rows: built(rows, w.unused(".tm")), w.table),
    "warehouse, append 1%": appending,
    "warehouse, rules": lambda w: mined(w.shop),
    "warehouse, rules of a slice": lambda w: mined(w.shop.where(SLICE)),
    "warehouse, trend": lambda w: partial(tm.trend, w.shop, "pasta", "tomato sauce"),
    "warehouse, estimate": lambda w: partial(tm.estimate, w.shop, "sum(price)", by="region"),
    "database, rules": lambda w: mined(tm.database(w.url, "sales", **BASKETS)),
    "partitions, rules": lambda w: partial(
        lambda folder: mined(tm.partitions(folder, **BASKETS))(), w.folder
    ),
    **learner("tree", lambda: tm.TreeClassifier(), "records", "label"),
    **learner("Hoeffding tree", lambda: tm.HoeffdingTree(), "records", "label"),
    **learner("SVM", lambda: tm.SVMClassifier(standardize=True), "records", "label"),
    **learner("k-means", lambda: tm.KMeans(12, random_state=0), "points"),
    **learner("mixture", lambda: tm.GaussianMixture(12, random_state=0), "points"),
    **learner("BIRCH", lambda: tm.Birch(n_clusters=12), "points"),
    **learner("DBSCAN", lambda: tm.DBSCAN(1.0), "places"),
    **learner("CLIQUE", lambda: tm.Clique(), "points"),
    "summary, quantiles": partial(summarising, "Quantiles", "price"),
    "summary, distinct": partial(summarising, "Distinct", "order_id"),
    "summary, heavy hitters": partial(summarising, "HeavyHitters", "product"),
    "summary, histogram": partial(summarising, "Histogram", "price"),
    "result, print": on_answer(lambda w, rules: str(rules)),
    "result, sort": on_answer(lambda w, rules: rules.sort("lift")[0]),
    "result, where": on_answer(lambda w, rules: len(rules.where("lift > 50"))),
    "result, to_pandas": on_answer(lambda w, rules: rules.to_pandas()),
    "result, write CSV": on_answer(lambda w, rules: rules.write("rules.csv")),
    "result, write Parquet": on_answer(lambda w, rules: rules.write("rules.parquet")),
}

FIRST_USES = (
    *("load, CSV", "itemsets", "itemsets, closed", "rules and highlights", "recommend, one cart"),
    *("sequences", "compare", "update 1%, itemsets", "warehouse, rules of a slice"),
    *(name for name in FEATURES if name.startswith(("fit", "summary"))),
)
"""The other features run on the kernels of these."""

COMMANDS = {
    "--help": "--help",
    "itemsets": "itemsets {w.parquet} {flags} --min-support 0.5%",
    "rules, CSV": "rules {w.csv} {flags} --min-support 0.5%",
    "rules, highlights": "rules {w.parquet} {flags} --min-support 0.5% --format table",
    "rules, warehouse slice": 'rules {w.warehouse} --where "' + SLICE + '" --min-support 0.5%',
    "rules, database": "rules {w.url} --table sales {flags} --min-support 0.5%",
    "rules, partitions": "rules {w.folder} {flags} --min-support 0.5%",
    "recommend": "recommend {w.parquet} {flags} --cart pasta",
    "sequences": "sequences {w.warehouse} --min-support 5% --max-gap 14d --max-length 3",
    "compare": 'compare {w.warehouse} --where-a "%s" --where-b "%s"' % HALVES,  # noqa: UP031
    "trend": "trend {w.warehouse} --items pasta",
    "query": "query \"MINE RULES FROM '{w.warehouse}' HAVING support >= 1%\"",
    "estimate": 'estimate {w.warehouse} "sum(price)" --by region',
    "tree": "tree {w.records_file} --target label",
    "svm": "svm {w.records_file} --target label --standardize",
    "cluster": "cluster {w.points_file} -k 12",
    "sketch": "sketch {w.parquet} --column price",
    "demo": "demo",
    # These run in this order, each once, on a copy of the warehouse.
    "init": "init new.tm {flags}",
    "track": "track copy.tm usual --min-support 1%",
    "append": "append copy.tm {w.day_file} --name day",
    "show": "show copy.tm usual",
    "blocks": "blocks copy.tm",
    "replace": "replace copy.tm day {w.day_file}",
    "drop": "drop copy.tm day",
    "delete": 'delete copy.tm "customer = 17"',
    "tune": "tune copy.tm",
    "check": "check copy.tm",
}


def in_child(function: str, *arguments: Any, **environment: str) -> Any:
    """What a function of this module returns in a new process, in a folder of its own."""
    code = (
        "import json, os, sys; from benchmarks import everyday; os.chdir(sys.argv[1]); "
        f"print(json.dumps(everyday.{function}(*{arguments!r})))"
    )
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", code, folder]
        return json.loads(subprocess.check_output(command, env=os.environ | environment))


def resident(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10


def timed_at(size: int, names: list[str]) -> list[tuple[float, int]]:
    """Each feature's seconds, and the bytes by which its first call raised resident memory."""
    os.mkdir("warm")  # noqa: PTH102
    with contextlib.chdir("warm"):
        warm = World(SIZES[0])
        for name in names:
            FEATURES[name](warm)()
    world, found = World(size), []
    for name in names:
        call = FEATURES[name](world)
        gc.collect()
        pa.default_memory_pool().release_unused()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, started = resident("VmRSS"), time.perf_counter()
        call()
        seconds, peak = time.perf_counter() - started, resident("VmHWM") - before
        # The first call also pays for fresh pages, which only a short one notices.
        found.append((seconds if seconds > 2 else min(seconds, best_of(call).seconds), peak))
    return found


def python(names: list[str]) -> Iterator[list[str]]:
    columns = [in_child("timed_at", size, names) for size in SIZES]
    for name, *sizes in zip(names, *columns, strict=True):
        times, (_, usual, large) = zip(*sizes, strict=True)
        growth = f"{large / usual:.1f}x" if usual > 2 << 20 else ""
        memory = [f"{usual / 1e6:,.0f} MB", f"{large / 1e6:,.0f} MB", growth]
        yield [name, *map(duration, times), f"{times[2] / times[1]:.1f}x", *memory]


def commands(names: list[str]) -> list[list[str]]:
    """The better of two rounds. Output goes to a pipe."""
    world, times = World(SIZES[1]), collections.defaultdict(list)
    for _ in range(2):
        for made in ("new.tm", "copy.tm"):
            shutil.rmtree(made, ignore_errors=True)
        shutil.copytree(world.warehouse, "copy.tm")
        for name in names:
            words = shlex.split(COMMANDS[name].format(w=world, flags=FLAGS))
            started = time.perf_counter()
            done = subprocess.run([sys.executable, "-m", "tidemine", *words], capture_output=True)
            times[name].append(time.perf_counter() - started)
            assert not done.returncode, done.stderr
    return [[f"`{name}`", duration(min(times[name]))] for name in names]


class Stopwatch(event.Listener):
    """The processor time of the threads that hold the compiler's lock, which they may nest."""

    seconds = 0.0

    def __init__(self) -> None:
        self.starts: dict[int, list[float]] = collections.defaultdict(list)

    def on_start(self, _: Any) -> None:
        self.starts[threading.get_ident()].append(time.thread_time())

    def on_end(self, _: Any) -> None:
        starts = self.starts[threading.get_ident()]
        self.seconds += (time.thread_time() - starts.pop()) * (not starts)


def first_use(name: str) -> float:
    """Processor seconds of compiling, for the feature and for loading its input."""
    stopwatch = Stopwatch()
    with event.install_listener("numba:compiler_lock", stopwatch):
        FEATURES[name](World(SIZES[0]))()
    return stopwatch.seconds


def compile_time(name: str) -> list[str]:
    with tempfile.TemporaryDirectory() as empty:
        return [name, f"{in_child('first_use', name, TIDEMINE_CACHE=empty):.1f} s"]


def sales_frame(data: Data, name: str) -> Any:
    """A pandas frame with a row for each item of each basket."""
    if name in JOURNEY:
        table = journey(JOURNEY[name]).select(["basket_id", JOURNEY[name]])
        return table.rename_columns(["basket", "item"]).to_pandas()
    path, mark = ("raw/groceries.csv", ",") if name == "groceries" else (f"fimi/{name}.dat", None)
    lines = (data.folder / path).read_text().splitlines()
    rows = [(number, item) for number, line in enumerate(lines) for item in line.split(mark)]
    return pa.table(list(zip(*rows, strict=True)), ["basket", "item"]).to_pandas()


def against_mlxtend(data: Data, name: str, table: Comparison) -> None:
    """From a frame of sales rows to a frame of the rules with every split."""
    import pandas as pd
    from mlxtend import frequent_patterns, preprocessing

    frame, (support, confidence) = sales_frame(data, name), MLXTEND[name]
    total = frame["basket"].nunique()

    def ours() -> Any:
        sales = tm.transactions(frame, basket="basket", item="item")
        return tm.rules(sales, support, confidence, max_consequent=None).to_pandas()

    def theirs(miner: Any) -> Any:
        baskets = frame.groupby("basket")["item"].agg(list)
        encoder = preprocessing.TransactionEncoder().fit(baskets)
        sets = miner(
            pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_),
            (math.ceil(support * total) - 0.5) / total,  # it compares floats
            use_colnames=True,
        )
        return frequent_patterns.association_rules(sets, total, min_threshold=confidence - 1e-12)

    def timed(call: Callable[[], Any]) -> Timing:
        return best_of(call, lambda rules: (len(rules), round(rules["support"].sum() * total)))

    miners = {
        "fpgrowth": frequent_patterns.fpgrowth,
        "apriori": partial(frequent_patterns.apriori, low_memory=True),
    }
    peers = {
        f"mlxtend {label}": contained(partial(timed, partial(theirs, miner)), CAP)
        for label, miner in miners.items()
    }
    we = timed(ours)
    table.add(f"{name}, {support:.1%}", we.answer[0], [we], peers)


def run(data: Data) -> None:
    def wanted(part: str, names: Any) -> list[str]:
        return [name for name in names if data.wants(f"{part} {name}")]

    def show(title: str, header: list[str], rows: Any) -> None:
        print(f"\n### {title}\n\n{markdown(header, list(rows))}", flush=True)

    if names := wanted("python", FEATURES):
        sizes = [f"{size:,}" for size in SIZES]
        memory = [f"Memory, {size}" for size in sizes[1:]]
        show("In Python", ["Feature", *sizes, "Growth", *memory, "Growth"], python(names))
    if names := wanted("commands", COMMANDS):
        show("Commands", ["Command", "Time"], in_child("commands", names))
    if names := wanted("compile", FIRST_USES):
        with ThreadPoolExecutor(2) as pool:  # compiling takes one core
            show("First use", ["Feature", "Compiling"], pool.map(compile_time, names))
    table = Comparison("Against mlxtend")
    for name in wanted("mlxtend", MLXTEND):
        against_mlxtend(data, name, table)
    table.print()
