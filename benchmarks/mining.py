"""Itemsets and rules, from each program's own loaded data to all results in memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import tidemine as tm
from benchmarks.datasets import Data
from benchmarks.harness import Comparison, Timing, best_of
from benchmarks.peers import PYFIM, RUSKET, Peers, digest

CONFIDENCE = 0.5

CASES = {  # minimum counts for: itemsets; rules with one item on the right; every split
    "retail": [(88, 9), (88, 9), (88, 9)],
    "T10I4D100K": [(100, 20), (100, 20), (100, 20)],
    "BMS-WebView-1": [(48, 36), (60, 48), (60, 48)],
    "BMS-WebView-2": [(78, 20), (155, 78), (155, 78)],
    "foodmart": [(2,), (2,), (2,)],
    "chess": [(2397, 1918), (2397, 1918), (2557, 2397)],
    "connect": [(60802, 57424), (60802, 57424), (62153, 60802)],
    "mushroom": [(1625, 813), (2437, 1625), (2437, 1625)],
    "Journey by product": [(50, 15), (50, 15), (50, 15)],
    "Journey by category": [(1557, 780), (1557, 780), (1557, 780)],
    "Quest 1M": [(5_000, 1_000)] * 3,
    "Quest 10M": [(50_000, 10_000)] * 3,
}

COLUMNS = ("tidemine", "with `to_arrow()`")


def ours(verb: Callable[..., Any], *source: Any, **options: Any) -> list[Timing]:
    """The call, and then the call with its rows put in order and labelled."""
    verb(*source, **options).head(100_000).to_arrow()  # load the kernels
    call = best_of(lambda: verb(*source, **options), digest)
    return [call, best_of(lambda: verb(*source, **options).to_arrow())]


def fastest(timings: dict[str, Timing], library: str) -> str:
    names = [name for name in timings if name.startswith(library)]
    return min(names, key=lambda name: timings[name].seconds).split()[1]


def run(data: Data) -> None:
    sets = Comparison("Itemsets", COLUMNS)
    single = Comparison("Rules with one item on the right", COLUMNS)
    splits = Comparison("Rules with every split", COLUMNS)
    pyfim, rusket = PYFIM, RUSKET
    for name, (for_sets, for_single, for_splits) in CASES.items():
        if not data.wants(name):
            continue
        transactions = data.transactions(name)
        peers, rusket_rules = Peers(transactions), {}
        # At 10M baskets a run takes up to a minute, so only the miners that won at 1M go on.
        if name != "Quest 10M":
            pyfim, rusket = PYFIM, RUSKET
        for count in for_sets:
            timed = ours(tm.itemsets, transactions, min_count=count)
            others = peers.pyfim_sets(count, miners=pyfim)
            # A run that outlasts pyfim by 2 s cannot be the fastest.
            others |= peers.rusket(count, None, 2 + min(t.seconds for t in others.values()), rusket)
            sets.add(f"{name}, {count:,}", timed[0].answer[0], timed, others)
        rusket = [fastest(others, "rusket")]  # both miners hand over to the same rule maker
        best_pyfim = [fastest(others, "pyfim")]
        for count in for_splits:
            timed = ours(tm.rules, transactions, min_count=count, min_confidence=CONFIDENCE)
            rusket_rules[count] = peers.rusket(count, CONFIDENCE, 25, rusket)
            splits.add(f"{name}, {count:,}", timed[0].answer[0], timed, rusket_rules[count])
        for count in for_single:
            options = {"min_count": count, "min_confidence": CONFIDENCE, "max_consequent": 1}
            timed = ours(tm.rules, transactions, **options)
            others = peers.pyfim_rules(count, CONFIDENCE, pyfim)
            for peer, timing in rusket_rules.get(count, {}).items():  # checked above; a superset
                others[peer] = replace(timing, answer=timed[0].answer)
            single.add(f"{name}, {count:,}", timed[0].answer[0], timed, others)
        pyfim = best_pyfim
    for table in (sets, single, splits):
        table.print()
