"""The named methods against pyfim's Apriori, and the counting of given sets."""

import numpy as np

import tidemine as tm
from benchmarks.datasets import Data
from benchmarks.harness import Comparison, best_of, duration, markdown
from benchmarks.peers import Peers, digest
from tidemine.patterns import engine
from tidemine.patterns.counting import count_sets
from tidemine.patterns.methods import METHODS

COUNTS = {
    "retail": (882, 88, 9),
    "T10I4D100K": (1000, 100, 20),
    "BMS-WebView-1": (600, 60, 48, 36),
    "BMS-WebView-2": (388, 155, 78, 20),
    "foodmart": (10, 3, 2),
    "chess": (2877, 2557, 2397, 1918),
    "connect": (64180, 62153, 60802, 57424),
    "mushroom": (4062, 2437, 1625, 813),
    "Journey by product": (150, 50, 15),
    "Journey by category": (7800, 1557, 780),
}

GIVEN = [  # the data, the count at which the sets are frequent, the most sets, the most baskets
    ("Journey by product", 15, 200, None),
    ("Journey by category", 780, 200, None),
    ("Quest 1M", 300, 50_000, 20_000),
    ("Quest 1M", 30, 1_000_000, None),
    ("connect", 57424, None, None),
]


def run(data: Data) -> None:
    table = Comparison("Named methods", tuple(METHODS))
    for name, counts in COUNTS.items():
        if data.wants(name):
            compare(table, name, data.transactions(name), counts)
    table.print()
    rows = [count_given(data, *case) for case in GIVEN if data.wants(case[0])]
    if rows:
        print(f"\n### Counting given sets\n\n{markdown(['Data', 'Sets', 'Baskets', 'Time'], rows)}")


def compare(table: Comparison, name: str, source: tm.Transactions, counts: tuple[int, ...]) -> None:
    peers = Peers(source)
    for method in METHODS:
        tm.itemsets([list("abcd")], min_count=1, method=method)  # load the kernels
    for count in counts:
        timed = [
            best_of(lambda m=method, c=count: tm.itemsets(source, min_count=c, method=m), digest)
            for method in METHODS
        ]
        if len({timing.answer for timing in timed}) > 1:
            raise AssertionError(f"{name}, {count}: the methods disagree")
        others = peers.pyfim_sets(count, miners=["apriori"])
        table.add(f"{name}, {count:,}", timed[0].answer[0], timed, others)


def count_given(data: Data, name: str, count: int, sets: int | None, rows: int | None) -> list[str]:
    """The sets are a random choice of the frequent ones, in random order."""
    baskets = data.transactions(name).baskets
    frequent = engine.mine(baskets, count).sets.coded_as(baskets.labels)
    wanted = frequent.take(np.random.default_rng(0).permutation(len(frequent))[:sets])
    baskets = baskets.take(np.arange(rows or len(baskets)))
    seconds = best_of(lambda: count_sets(baskets, wanted)).seconds
    return [name, f"{len(wanted):,}", f"{len(baskets):,}", duration(seconds)]
