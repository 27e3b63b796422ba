"""Estimates on flights: their error and coverage, and their speed against DuckDB's exact scan."""

import logging
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import tidemine as tm
from benchmarks.datasets import Data
from benchmarks.harness import best_of, duration, markdown

FOCI = (
    "dest = 'ORD'",
    "carrier = 'UA' AND origin = 'EWR' AND month <= 4",
    "day = 9 OR hour = 21 AND day > 20",
)
MEASURES = ("count(*)", "sum(distance)", "avg(air_time)", "sum(dep_delay)", "avg(dep_delay)")
SEEDS, QUESTIONS, YEARS = 100, 8, 30

TIMED = (
    ("avg(dep_delay)", None, None),
    ("sum(distance)", "origin = 'JFK' AND hour >= 12", None),
    ("count(*), avg(arr_delay)", "carrier = 'UA'", "origin"),
    ("sum(distance / air_time)", "dep_delay > 2.5", None),
    ("sum(distance)", "origin = 'EWR'", "hour > 11, quarter"),
    ("avg(dep_delay)", None, "carrier"),
)


def run(data: Data) -> None:
    logging.getLogger("tidemine").setLevel(logging.ERROR)
    flights = pq.read_table(data.folder / "tabular" / "flights.parquet")
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            row
            for at, focus in enumerate(FOCI)
            if data.wants(f"accuracy {at}")
            for row in accuracy(flights, focus, Path(folder) / f"focus{at}.tm")
        ]
        if rows:
            header = ["Focus", "Questions", "Estimated", "Uniform error", "Tuned error"]
            print(f"\n### Accuracy\n\n{markdown([*header, 'Ratio', 'Covered'], rows)}")
        if data.wants("speed"):
            speed(flights, Path(folder))


def narrowing(rng: random.Random) -> str:
    """A further condition, which keeps from a fifth to all of the rows."""
    column, first, last = rng.choice([("day", 1, 31), ("hour", 6, 20), ("minute", 0, 59)])
    width = round(rng.uniform(0.2, 1) * (last - first))
    low = rng.randint(first, last - width)
    return f"{column} BETWEEN {low} AND {low + width}"


def accuracy(flights: pa.Table, focus: str, folder: Path) -> Iterator[list[str]]:
    shop, rng = tm.Warehouse.create(folder), random.Random(0)
    shop.append(flights)
    for _ in range(50):
        tm.estimate(shop.where(f"({focus}) AND {narrowing(rng)}"))
    places = {"inside": f"({focus})", "outside": f"NOT ({focus})"}
    places["across"] = f"(({focus}) OR flight < 8)"
    asked = [f"{place} AND {narrowing(rng)}" for place in places.values() for _ in range(QUESTIONS)]
    scan = duckdb.from_arrow(flights)
    truths = [scan.filter(text).aggregate(", ".join(MEASURES)).fetchall()[0] for text in asked]
    tuned, held = np.moveaxis(np.array(list(trials(shop, asked, truths))), -1, 0)
    uniform = np.array(list(uniform_errors(flights, asked, truths)))
    for at, place in enumerate(places):
        own = np.s_[:, at * QUESTIONS : (at + 1) * QUESTIONS]
        counts = ~np.isnan(tuned[own])
        before, after = (np.abs(e[own]).mean(axis=(0, 1), where=counts) for e in (uniform, tuned))
        covered = held[own].mean(axis=(0, 1), where=counts)
        yield [
            f"`{focus}` ({shop.where(focus).row_count / len(flights):.1%})" * (not at),
            place,
            f"{counts.mean():.0%}",
            f"{before.mean():.1%}",
            f"{after.mean():.1%}",
            f"{after.mean() / before.mean():.2f} ({max(after / before):.2f})",
            f"{held[own].mean(where=counts):.1%} ({covered.min():.1%})",
        ]


def trials(shop: tm.Warehouse, asked: list, truths: list) -> Iterator[list]:
    """For each seed, question and measure: the relative error and whether the interval held."""

    def trial(rows: object, measure: str, truth: float) -> tuple[float, float]:
        [row] = tm.estimate(rows, measure, learn=False)
        if row["exact"]:
            assert np.isclose(row["estimate"], truth)
            return np.nan, np.nan
        return row["estimate"] / truth - 1, row["low"] <= truth <= row["high"]

    for seed in range(SEEDS):
        shop.tune(random_state=seed)
        slices = (shop.where(text).pinned() for text in asked)
        yield [
            [trial(rows, *pair) for pair in zip(MEASURES, truth, strict=True)]
            for rows, truth in zip(slices, truths, strict=True)
        ]


def uniform_errors(flights: pa.Table, asked: list, truths: list) -> Iterator[np.ndarray]:
    """The relative errors of a uniform sample of the same size."""
    size = -(-len(flights) // 100)
    scale = np.array([1 if "avg" in each else len(flights) / size for each in MEASURES])
    select = ", ".join(f"{each} FILTER (WHERE {text})" for text in asked for each in MEASURES)
    for seed in range(SEEDS):
        sample = flights.take(np.random.default_rng(seed).choice(len(flights), size, replace=False))
        found = [value or 0 for value in duckdb.from_arrow(sample).aggregate(select).fetchall()[0]]
        yield np.reshape(found, (len(asked), -1)) * scale / np.array(truths, float) - 1


def speed(flights: pa.Table, folder: Path) -> None:
    flights = flights.append_column("quarter", pa.array((flights["month"].to_numpy() + 2) // 3))
    for years in (1, YEARS):
        shop, bare = (
            tm.Warehouse.create(folder / f"{years}-{name}.tm", split_by="month", sample=sample)
            for name, sample in (("sampled", None), ("bare", 0))
        )
        spent = np.zeros(2)
        for year in range(years):
            rows = flights.set_column(0, "year", pa.repeat(2013 + year, len(flights)))
            spent += [timed(each.append, rows) for each in (shop, bare)]
        shutil.rmtree(bare.path)
        for each in TIMED:
            ask(shop, *each)
        tuning = timed(shop.tune)
        print(f"\n### Speed on {len(shop):,} rows\n")
        print(markdown(["Question", "DuckDB", "Estimate", "`exact=True`"], list(timings(shop))))
        print(f"\nAppends: {duration(spent[0])}, against {duration(spent[1])} without a sample.")
        print(f"Tuning: {duration(tuning)}.", flush=True)


def timings(shop: tm.Warehouse) -> Iterator[list[str]]:
    connection = duckdb.connect()
    connection.execute("SET parquet_metadata_cache = true")
    for measures, where, by in TIMED:
        clauses = f" WHERE {where}" * bool(where) + f" GROUP BY {by}" * bool(by)
        query = f"SELECT {measures} FROM '{shop.path}/rows/*.parquet'{clauses}"
        peer = best_of(lambda query=query: connection.execute(query).fetchall()).seconds
        cells = []
        for exact in (False, True):
            ours = best_of(
                lambda q=(measures, where, by), exact=exact: ask(shop, *q, exact),
                lambda found: all(found["exact"].to_pylist()),
            )
            remark = ", exact" if ours.answer and not exact else ""
            cells.append(f"{duration(ours.seconds)} ({peer / ours.seconds:.1f}x{remark})")
        yield [f"`{measures}{clauses}`", duration(peer), *cells]


def ask(
    shop: tm.Warehouse, measures: str, where: str | None, by: str | None, exact: bool = False
) -> pa.Table:
    return tm.estimate(
        shop.where(where) if where else shop, measures, by=by, exact=exact
    ).to_arrow()


def timed(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started
