"""Stream summaries against Apache DataSketches, and their memory over a billion values."""

import collections
import subprocess
import sys

import datasketches
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.datasets import Data
from benchmarks.harness import best_of, duration, markdown
from tidemine import streams

SIZE = 2_000_000
KLL_K = 200
SHARES = np.linspace(0.01, 0.99, 99)

ENDLESS = """
import re, sys, time, numpy as np, tidemine as tm
summary, random = eval("tm.streams." + sys.argv[1]), np.random.default_rng(0)
batch, seconds = random.zipf(1.1, 1_000_000) % 2**40, 0
for number in range(1, 1001):
    values = batch + (batch > 100) * (number << 40)
    if summary.reads == "baskets":
        values = tm.transactions({"b": np.arange(10**6) // 5, "i": values}, basket="b", item="i")
    started = time.perf_counter()
    summary.update(values)
    seconds += (time.perf_counter() - started) * (number > 1)
    if number in (10, 1000):
        print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024)
print(seconds)
"""
KINDS = (
    "Quantiles()",
    'Quantiles(method="gk")',
    "Distinct()",
    "HeavyHitters()",
    'HeavyHitters(method="count-min")',
    "Moments()",
    "Moments(order=3)",
    "LossyItemsets()",
    "Histogram()",
    "Reservoir()",
    "Wavelet()",
    'Histogram(method="v-optimal")',
    "CorrelatedAggregate()",
)


def cases(data: Data) -> dict[str, pa.Array]:
    random = np.random.default_rng(0)
    skewed, uniform = random.zipf(1.2, SIZE) % 2**40, random.integers(0, 2**40, SIZE)
    flights = pq.read_table(data.folder / "tabular" / "flights.parquet")

    def named(numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise("user", pa.array(numbers).cast(pa.string()), "-")

    return {
        "skewed numbers": pa.array(skewed),
        "uniform numbers": pa.array(uniform),
        "sorted numbers": pa.array(np.sort(uniform)),
        "flights, distance": flights["distance"].combine_chunks(),
        "skewed text": named(skewed),
        "uniform text": named(uniform),
        "flights, tailnum": flights["tailnum"].drop_null().combine_chunks().cast(pa.string()),
    }


def ours(summary, values):
    summary.update(values)
    summary.result()
    return summary


def each(sketch, *columns):
    """One call a value, with the loop in C."""
    collections.deque(map(sketch.update, *columns), 0)
    return sketch


def listed(column: pa.Array) -> list:
    return column.to_numpy(zero_copy_only=False).tolist()


def quantiles(column: pa.Array) -> list[str]:
    values = column.to_numpy().astype(np.float64)
    ordered, wanted = np.sort(values), SHARES * len(values)

    def worst(answers) -> str:
        first, last = (np.searchsorted(ordered, answers, side) for side in ("left", "right"))
        return f"{max(0, (first - wanted).max(), (wanted - last).max()) / len(values):.2%}"

    def theirs():
        sketch = datasketches.kll_doubles_sketch(KLL_K)
        sketch.update(values)
        return sketch

    error = theirs().normalized_rank_error(False)
    peer = best_of(theirs, lambda sketch: worst(sketch.get_quantiles(SHARES.tolist())))
    we = best_of(
        lambda: ours(streams.Quantiles(error), values), lambda s: worst(s.quantile(SHARES))
    )
    return row(we, peer, "array")


def distinct(column: pa.Array) -> list[str]:
    truth, ready = len(column.unique()), listed(column)

    def timed(values):
        return best_of(
            lambda: each(datasketches.hll_sketch(14, datasketches.HLL_8), values()),
            lambda sketch: f"{abs(sketch.get_estimate() / truth - 1):.2%}",
        )

    routes = {"list": timed(lambda: ready), "grouped": timed(lambda: listed(column.unique()))}
    we = best_of(
        lambda: ours(streams.Distinct(), column), lambda s: f"{abs(s.result() / truth - 1):.2%}"
    )
    return fastest(we, routes)


def heavy_hitters(column: pa.Array) -> list[str]:
    is_text, ready = pa.types.is_string(column.type), listed(column)
    kind = datasketches.frequent_strings_sketch if is_text else datasketches.frequent_items_sketch

    def grouped():
        return map(listed, column.value_counts().flatten())

    def width(sketch) -> str:
        return f"{sketch.get_upper_bound('absent') / len(column):.3%}"

    routes = {  # 2**12 slots promise an error of 0.085%
        "list": best_of(lambda: each(kind(12), ready), width),
        "grouped": best_of(lambda: each(kind(12), *grouped()), width),
    }
    we = best_of(
        lambda: ours(streams.HeavyHitters(kind(12).epsilon), column),
        lambda summary: f"{summary.estimate('absent').high / len(column):.3%}",
    )
    return fastest(we, routes)


def fastest(we, routes) -> list[str]:
    route = min(routes, key=lambda name: routes[name].seconds)
    return row(we, routes[route], route)


def row(we, peer, route: str) -> list[str]:
    ratio = f"**{peer.seconds / we.seconds:.1f}x**"
    return [
        f"{duration(peer.seconds)} {route}",
        duration(we.seconds),
        ratio,
        peer.answer,
        we.answer,
    ]


def run(data: Data) -> None:
    columns, rows = cases(data), []
    for measure in (quantiles, distinct, heavy_hitters):
        for name, column in columns.items():
            is_text = pa.types.is_string(column.type)
            if data.wants(f"{measure.__name__} {name}") and not (is_text and measure is quantiles):
                rows.append([measure.__name__.replace("_", " "), name, *measure(column)])
    if rows:
        header = ["Summary", "Values", "DataSketches", "tidemine", "Ratio", "Its error", "Ours"]
        print(f"\n### Against DataSketches\n\n{markdown(header, rows)}", flush=True)
    rows = []
    for kind in KINDS:
        if data.wants(f"billion {kind}"):
            out = subprocess.check_output([sys.executable, "-c", ENDLESS, kind], text=True).split()
            rows.append([f"`{kind}`", duration(float(out[2])), f"{out[0]} MB", f"{out[1]} MB"])
    if rows:
        header = ["Summary", "Time", "Peak after 1e7", "Peak after 1e9"]
        print(f"\n### A billion values\n\n{markdown(header, rows)}")
