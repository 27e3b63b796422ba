"""Slices of a warehouse, against Polars filtering plus pyfim and against our own direct mining.

The warehouses take minutes to build. Set TIDEMINE_BENCH_CACHE to a folder to keep them.
"""

import datetime
import gc
import logging
import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fim
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import tidemine as tm
from benchmarks.datasets import JOURNEY, Data, journey
from benchmarks.harness import duration, markdown
from benchmarks.peers import digest, pyfim_digest
from tidemine.patterns import engine

START = datetime.date(2025, 1, 1)
REGIONS = ("east", "north", "south", "west")


@dataclass(frozen=True)
class Question:
    sql: str
    expression: pl.Expr
    min_count: int


@dataclass(frozen=True)
class Quest:
    name: str
    baskets: int
    days: int
    asked_of_peer: int
    has_regions: bool = False
    regime: int | None = None
    """The days after which the patterns change."""

    def day(self, number: int) -> pa.Table:
        size = self.baskets // self.days
        patterns = 1 + number // (self.regime or 2**31)
        rows = tm.synthetic.quest(size, seed=number, pattern_seed=patterns).to_arrow()
        ids = rows["basket"].to_numpy() + number * size
        day = pa.repeat(START + datetime.timedelta(number), len(rows))
        columns = {"basket": ids, "item": rows["item"], "day": day}
        if self.has_regions:
            columns["region"] = pa.array(REGIONS).take(ids % size * len(REGIONS) // size)
        return pa.table(columns)

    def create(self, path: Path) -> tm.Warehouse:
        cuts = {"every": "day", "split_by": "region" if self.has_regions else None}
        return tm.Warehouse.create(path, basket="basket", item="item", time="day", **cuts)

    def built(self, cache: Path, days: int | None = None) -> tm.Warehouse:
        path = cache / f"{self.name}.tm"
        shop = tm.Warehouse(path) if path.exists() else self.create(path)
        for number in range(len(shop.appends()), days or self.days):
            shop.append(self.day(number))
        return shop

    def questions(self, shop: tm.Warehouse) -> list[Question]:
        """From a quarter of the days to all, at 0.2% to 1%. The first three span both ranges."""
        random, found = np.random.default_rng(1), []
        drawn = zip(random.uniform(0.25, 1, 17), random.uniform(0.002, 0.01, 17), strict=True)
        for share, support in [(0.5, 0.002), (1, 0.005), (0.25, 0.01), *drawn]:
            length = round(share * self.days)
            first = START + datetime.timedelta(int(random.integers(self.days - length + 1)))
            last = first + datetime.timedelta(length - 1)
            count = round(support * length * (self.baskets // self.days))
            sql = f"day BETWEEN '{first}' AND '{last}'"
            found.append(Question(sql, pl.col("day").is_between(first, last), count))
        return found


QUESTS = [
    Quest("Quest 2M", 2_000_000, 100, 6),
    Quest("Quest 10M", 10_000_000, 365, 3, has_regions=True),
    Quest("Drifting 2M", 2_000_000, 100, 0, regime=30),
]


def journey_warehouse(cache: Path, name: str) -> tm.Warehouse:
    if (path := cache / f"{name}.tm").exists():
        return tm.Warehouse(path)
    roles = {"basket": "basket_id", "item": JOURNEY[name], "customer": "household_id"}
    shop = tm.Warehouse.create(path, **roles, time="transaction_timestamp", every="week")
    shop.append(journey(JOURNEY[name]))
    return shop


def journey_questions(shop: tm.Warehouse, name: str) -> list[Question]:
    """Dates that cut weeks, some stores, a range of households, or dates with one of the others.

    A slice has at least 1,000 baskets. The support is 0.1% to 1% by product and 1% to 5% by
    category, and never a count below 10 or 20. A count is doubled while it gives over a million
    sets, as it can where a household buys the same things every week.
    """
    random, found = np.random.default_rng(2), []
    baskets = pl.from_arrow(shop.to_arrow()).unique("basket_id")
    stores = baskets["store_id"].value_counts().sort("count", "store_id")["store_id"][-100:]
    supports, least = ((0.001, 0.01), 10) if "product" in name else ((0.01, 0.05), 20)

    def dates() -> tuple[str, pl.Expr]:
        length = int(random.integers(30, 365))
        first = datetime.datetime(2017, 1, 1) + datetime.timedelta(
            int(random.integers(366 - length))
        )
        last, column = first + datetime.timedelta(length), "transaction_timestamp"
        sql = f"{column} >= '{first.date()}' AND {column} < '{last.date()}'"
        return sql, pl.col(column).is_between(first, last, "left")

    def some_stores() -> tuple[str, pl.Expr]:
        chosen = random.choice(stores, random.integers(1, 30), replace=False).tolist()
        return f"store_id IN ({', '.join(map(str, chosen))})", pl.col("store_id").is_in(chosen)

    def households() -> tuple[str, pl.Expr]:
        low, high = sorted(random.integers(1, 2501, 2).tolist())
        return f"household_id BETWEEN {low} AND {high}", pl.col("household_id").is_between(
            low, high
        )

    kinds = [[dates], [some_stores], [households], [dates, some_stores], [dates, households]]
    while len(found) < 200:
        sqls, expressions = zip(*(make() for make in kinds[len(found) % 5]), strict=True)
        expression = pl.all_horizontal(expressions)
        if (size := len(baskets.filter(expression))) >= 1000:
            count = max(least, round(size * np.exp(random.uniform(*np.log(supports)))))
            sql = " AND ".join(sqls)
            found.append(Question(sql, expression, usable(shop.where(sql).coded(), count)))
    return found


def usable(baskets: Any, count: int) -> int:
    try:
        engine.mine(baskets, count, max_results=1_000_000)
    except tm.TooManyResults:
        return usable(baskets, 2 * count)
    return count


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """One run: a question is only ever asked for the first time."""
    gc.disable()
    started = time.perf_counter()
    result = call(*arguments)
    seconds = time.perf_counter() - started
    gc.enable()
    return seconds, result


def ask(shop: tm.Warehouse, question: Question, method: str = "auto") -> Any:
    return tm.itemsets(shop.where(question.sql), min_count=question.min_count, method=method)


def ask_all(shop: tm.Warehouse, questions: list[Question], method: str) -> tuple[Any, list[Any]]:
    """The time and the answer of each. Nothing of an answer is kept for the next."""
    times, answers = [], []
    for question in questions:
        seconds, found = timed(ask, shop, question, method)
        times.append(seconds)
        answers.append(digest(found))
    return np.array(times), answers


def ask_peer(frame: pl.DataFrame, basket: str, item: str, question: Question) -> Any:
    rows = frame.lazy().filter(question.expression).group_by(basket).agg(item).collect()
    return fim.eclat([*rows[item].to_list(), []], supp=-question.min_count)


def compared(
    name: str, shop: tm.Warehouse, questions: list[Question], peer: Any, asked: int
) -> list[str]:
    for method in ("auto", "direct"):  # as the peer has its rows in memory, map and check the files
        tm.itemsets(shop.where("_block <> ''"), "2%", method=method)
    for share in (0.004, 0.02):  # and load the kernels of every route
        tm.itemsets(
            shop.where(f"NOT ({questions[0].sql})"), share * 5 if "category" in name else share
        )
    (ours, answers), (direct, right) = (ask_all(shop, questions, m) for m in ("auto", "direct"))
    assert answers == right, name
    theirs = 0.0
    for question, answer in zip(questions[:asked], answers, strict=False):
        seconds, found = timed(peer, question)
        assert pyfim_digest(found) == answer, question
        theirs += seconds
    against_peer = f"{duration(theirs)} against {duration(ours[:asked].sum())} on {asked}"
    return [
        name,
        str(len(questions)),
        duration(ours.sum()),
        duration(np.percentile(ours, 95)),
        f"{duration(direct.sum())} (**{direct.sum() / ours.sum():.1f}x**)",
        f"{against_peer} (**{theirs / ours[:asked].sum():.0f}x**)" if asked else "",
    ]


def quest_row(quest: Quest, cache: Path) -> list[str]:
    shop, frame = quest.built(cache), None
    if quest.asked_of_peer:
        frame = pl.from_arrow(shop.to_arrow(["basket", "item", "day"])).set_sorted("basket")
    peer = lambda question: ask_peer(frame, "basket", "item", question)  # noqa: E731
    return compared(quest.name, shop, quest.questions(shop), peer, quest.asked_of_peer)


def journey_row(name: str, cache: Path) -> list[str]:
    shop, item = journey_warehouse(cache, name), JOURNEY[name]
    frame = pl.from_arrow(shop.to_arrow()).with_columns(pl.col(item).rank("dense"))
    peer = lambda question: ask_peer(frame, "basket_id", item, question)  # noqa: E731
    return compared(name, shop, journey_questions(shop, name), peer, 200)


def size_row(name: str, shop: tm.Warehouse, scratch: Path) -> list[str]:
    folder = sum(path.stat().st_size for path in shop.path.rglob("*") if path.is_file())
    cells = []
    for compression in ("snappy", "zstd"):
        with pq.ParquetWriter(scratch / "rows", shop.schema, compression=compression) as writer:
            for batch in shop.rows(size=1 << 20):
                writer.write_batch(batch)
        size = (scratch / "rows").stat().st_size
        cells.append(f"{size / 1e6:,.1f} MB (**{folder / size:.2f}x**)")
    return [name, f"{folder / 1e6:,.1f} MB", *cells]


def append_row(quest: Quest, cache: Path, scratch: Path) -> list[str]:
    """The mean of appends 6 to 15, and of ten more after all the days."""
    late, means = scratch / f"late {quest.name}", []
    link = lambda a, b: (shutil.copy if a.endswith(".sqlite") else os.link)(a, b)  # noqa: E731
    shutil.copytree(quest.built(cache).path, late, copy_function=link)
    for shop in (quest.built(scratch, 4), tm.Warehouse(late)):
        first = len(shop.appends())
        times = [timed(shop.append, quest.day(number))[0] for number in range(first, first + 11)]
        means.append(statistics.mean(times[1:]))
    return [quest.name, *map(duration, means), f"**{means[1] / means[0]:.2f}x**"]


def upkeep_rows(scratch: Path) -> list[list[str]]:
    frame, rows = journey("product_type").to_pandas(), []
    roles = {"basket": "basket_id", "item": "product_type", "customer": "household_id"}
    for size in (13_000, 130_000, 1_300_000):  # the first loads the kernels
        path = scratch / f"upkeep {size}.tm"
        shop = tm.Warehouse.create(path, **roles, time="transaction_timestamp", every="week")
        times = [timed(shop.append, frame.iloc[:size])[0]]
        seconds, shop = timed(tm.Warehouse, path)
        steps = [
            (shop.blocks,),
            (shop.delete, "household_id = 1023"),
            (shop.check,),
            (shop.check, True),
        ]
        times += [seconds, *(timed(*step)[0] for step in steps)]
        rows.append([f"{size:,}", *map(duration, times)])
    return rows[1:]


def memory_row(quest: Quest, cache: Path) -> list[str]:
    """What one question adds to the peak memory of a fresh process, and how long it takes."""
    shop, cells = quest.built(cache), []
    for days in (25, 100, quest.days):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            cells.append(pool.apply(first_question, (shop.path, days)))
    return [quest.name, *cells]


def first_question(path: Path, days: int) -> str:
    def peak() -> int:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    for length in (1, 10):  # load the libraries and the kernels
        tm.itemsets(
            tm.Warehouse(path).where(f"day < '{START + datetime.timedelta(length)}'"), 0.002
        )
    before, condition = peak(), f"day < '{START + datetime.timedelta(days)}'"
    seconds, _ = timed(lambda: tm.itemsets(tm.Warehouse(path).where(condition), 0.005))
    return f"{(peak() - before) / 1000:.0f} MB, {duration(seconds)}"


def method_rows(cache: Path) -> list[list[str]]:
    """Twenty days of Quest 2M. The first question builds what a published method needs."""
    built, rows = QUESTS[0].built(cache), []
    days = f"day < '{START + datetime.timedelta(20)}'"
    questions = [Question(days, pl.lit(True), count) for count in (1200, 800, 2000, 4000)]
    for method in built.methods:
        ask(built, Question(f"day = '{START}'", pl.lit(True), 100), method)  # load the kernels
        shop = tm.Warehouse(built.path)
        times, _ = ask_all(shop, questions, method)
        counts = ask(shop, questions[1], method).provenance.work.get("recounts")
        rows.append([f'`"{method}"`', *map(duration, times), f"{counts:,}" if counts else ""])
    return rows


def show(title: str, header: list[str], rows: list[list[str]]) -> None:
    if rows:
        print(f"\n### {title}\n\n{markdown(header, rows)}", flush=True)


def run(data: Data) -> None:
    """With ``--only``, a table's row goes by a name such as ``slices Quest 2M``."""
    logging.getLogger("tidemine").setLevel(logging.ERROR)
    kept = os.environ.get("TIDEMINE_BENCH_CACHE")
    with tempfile.TemporaryDirectory(dir=kept) as folder:
        scratch = Path(folder)
        cache = Path(kept or scratch / "cache")

        def quests(table: str) -> list[Quest]:
            return [quest for quest in QUESTS if data.wants(f"{table} {quest.name}")]

        def journeys(table: str) -> list[str]:
            return [name for name in JOURNEY if data.wants(f"{table} {name}")]

        header = ["Data", "Questions", "Total", "95th percentile", "Direct", "Polars and pyfim"]
        rows = [quest_row(quest, cache) for quest in quests("slices")]
        show("Slices", header, rows + [journey_row(name, cache) for name in journeys("slices")])
        rows = [append_row(quest, cache, scratch) for quest in quests("appends")]
        show("Appends", ["Data", "About the 10th", "After the last", "Ratio"], rows)
        header = ["Rows", "First `append`", "Opening", "`blocks()`", "`delete`", "`check`"]
        rows = upkeep_rows(scratch) if data.wants("upkeep") else []
        show("Upkeep", [*header, "`check(rebuild=True)`"], rows)
        shops = {quest.name: quest.built(cache) for quest in quests("size")}
        shops |= {name: journey_warehouse(cache, name) for name in journeys("size")}
        rows = [size_row(name, shop, scratch) for name, shop in shops.items()]
        show("Size", ["Data", "Folder", "Parquet, Snappy", "Parquet, zstd"], rows)
        rows = [memory_row(quest, cache) for quest in quests("memory") if not quest.regime]
        show("The first question", ["Data", "25 days", "100 days", "All days"], rows)
        header = ["Method", "First, at 0.3%", "0.2%", "0.5%", "1%", "Counts filled in at 0.2%"]
        show("Methods", header, method_rows(cache) if data.wants("methods") else [])
