"""From a file, or from Python lists, to the answer; and how time and memory grow."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import fim
import polars as pl
import rusket

import tidemine as tm
from benchmarks import peers
from benchmarks.datasets import JOURNEY, QUEST, Data, journey
from benchmarks.harness import Comparison, Timing, best_of, contained, duration, markdown
from benchmarks.mining import CASES, CONFIDENCE

FILES = {
    "retail": 88,
    "T10I4D100K": 100,
    "Online Retail": 259,
    "Journey by product": 50,
    "Journey by category": 1557,
    "Quest 1M": 1000,
}

GROWTH = """
import sys, time
import tidemine as tm

def run(path):
    started = time.perf_counter()
    tm.rules(tm.transactions(path, basket="basket", item="item"), 0.001, 0.5)
    return time.perf_counter() - started

tm.rules([[1, 2]], 1)
seconds = min(run(sys.argv[1]) for _ in range(3))
print(seconds, next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


def run(data: Data) -> None:
    with tempfile.TemporaryDirectory() as folder:
        from_files(data, Path(folder))
        if all(map(data.wants, QUEST)):
            growth(data, Path(folder))
    from_lists(data)
    if data.wants("start-up"):
        start_up(data)


def long_table(data: Data, name: str) -> Any:
    """The data set as an Arrow table with all its columns, two of them `basket` and `item`."""
    if name in JOURNEY:
        return journey(JOURNEY[name]).rename_columns({"basket_id": "basket", JOURNEY[name]: "item"})
    if name == "Online Retail":
        table = tm.transactions(
            data.folder / "raw" / "online_retail.parquet", basket="InvoiceNo", item="StockCode"
        ).to_arrow()
        return table.rename_columns({"InvoiceNo": "basket", "StockCode": "item"})
    return data.transactions(name).to_arrow()


def write(table: Any, path: Path) -> None:
    from pyarrow import csv, parquet

    (csv.write_csv if path.suffix == ".csv" else parquet.write_table)(table, path)


def from_files(data: Data, folder: Path) -> None:
    """Each peer runs in a child process, which starts its own Polars threads."""
    table = Comparison("From a long table in a file to rules with one item on the right")
    for name, count in FILES.items():
        if not data.wants(name):
            continue
        rows = long_table(data, name)
        for suffix in (".csv", ".parquet"):
            path = folder / f"sales{suffix}"
            write(rows, path)

            def ours(path: Path = path, count: int = count) -> tm.Rules:
                sales = tm.transactions(path, basket="basket", item="item")
                return tm.rules(sales, None, CONFIDENCE, min_count=count, max_consequent=1)

            ours()
            timed, text = best_of(ours, peers.digest), name == "Online Retail"
            others = {
                f"Polars, pyfim {miner}": contained(
                    lambda m=miner, p=path, c=count, t=text: pyfim_route(p, t, m, c)
                )
                for miner in peers.PYFIM
            }
            others["Polars, rusket"] = contained(
                lambda p=path, c=count, t=text: rusket_route(p, t, c)
            )
            table.add(f"{name}{suffix}, {count:,}", timed.answer[0], [timed], others)
    table.print()


def read(path: Path, text: bool) -> pl.DataFrame:
    if path.suffix == ".csv":
        return pl.read_csv(path, columns=["basket", "item"], infer_schema=not text)
    return pl.read_parquet(path, columns=["basket", "item"])


def pyfim_route(path: Path, text: bool, miner: str, count: int) -> Timing:
    def call() -> Any:
        baskets = read(path, text).group_by("basket").agg("item")["item"].to_list()
        return peers.pyfim_rules(miner, baskets, count, CONFIDENCE)

    return best_of(call, lambda rows: peers.pyfim_digest(rows, 2))


def rusket_route(path: Path, text: bool, count: int) -> Timing:
    def call() -> Any:
        rows = read(path, text)  # as one chunk, since rusket splits a basket that spans two
        matrix, names = rusket.from_transactions_csr(rows, "basket", "item", len(rows))
        return peers.rusket_mine("fpgrowth", matrix, names, count, CONFIDENCE), matrix.shape[0]

    def digest(found: Any) -> tuple[int, int]:
        frame, total = found
        return peers.rusket_digest(frame[frame["consequents"].map(len) == 1], total)

    return best_of(call, digest)


def from_lists(data: Data) -> None:
    table = Comparison("From Python lists of strings to itemsets")
    for name, (counts, _, _) in CASES.items():
        if name in QUEST or name in JOURNEY or not data.wants(name):
            continue
        text = (data.folder / "fimi" / f"{name}.dat").read_text()
        lists, count = [*(line.split() for line in text.splitlines()), []], counts[0]
        tm.itemsets(lists, min_count=count)
        timed = best_of(lambda x=lists, c=count: tm.itemsets(x, min_count=c), peers.digest)
        others = {
            f"pyfim {miner}": best_of(
                lambda m=miner, x=lists, c=count: getattr(fim, m)(x, supp=-c), peers.pyfim_digest
            )
            for miner in peers.PYFIM
        }
        table.add(f"{name}, {count:,}", timed.answer[0], [timed], others)
    table.print()


def growth(data: Data, folder: Path) -> None:
    rows = []
    for name in QUEST:
        write(long_table(data, name), folder / "quest.parquet")
        command = [sys.executable, "-c", GROWTH, folder / "quest.parquet"]
        seconds, peak = subprocess.check_output(command, text=True).split()
        rows.append([name, duration(float(seconds)), f"{int(peak) / 2**20:.2f} GB"])
    print("\n### From Parquet to rules at 0.1%, as the data grows\n")
    print(markdown(["Data", "Time", "Peak memory of the process"], rows))


def start_up(data: Data) -> None:
    python = [sys.executable]
    rules = [*python, "-m", "tidemine", "rules", data.folder / "raw" / "groceries.csv"]
    rules += ["--layout", "lines", "--min-support", "1%", "--format", "table"]
    commands = {
        "`tidemine rules` on groceries.csv, the first time ever": (rules, 1),
        "The same again": (rules, 3),
        "`import numba, pyarrow, duckdb`": ([*python, "-c", "import numba, pyarrow, duckdb"], 3),
        "`tidemine --help`": ([*python, "-m", "tidemine", "--help"], 3),
    }
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        settings = {"env": os.environ | {"TIDEMINE_CACHE": cache}, "capture_output": True}
        for name, (command, runs) in commands.items():
            call = functools.partial(subprocess.run, command, check=True, **settings)
            rows.append([name, duration(min(best_of(call).seconds for _ in range(runs)))])
    print(f"\n### Start-up\n\n{markdown(['Command', 'Time'], rows)}")
