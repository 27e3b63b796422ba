"""Sequential patterns, from each program's own loaded data to all results in memory."""

import itertools
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import effspm
import numpy as np
import prefixspan
import pyarrow as pa
import pyarrow.compute as pc
from rusket import _rusket

import tidemine as tm
from benchmarks.datasets import Data, journey
from benchmarks.harness import Comparison, Timing, best_of, contained, duration, markdown
from benchmarks.mining import COLUMNS
from benchmarks.peers import digest

CASES = {  # minimum counts
    "BIKE": (100, 21),
    "BMS1": (60, 36),
    "BMS2": (78, 20),
    "KOSARAK10K": (30, 20),
    "LEVIATHAN": (175, 58),
    "SIGN": (146, 73),
}

JOURNEY = {"min_support": 0.3, "max_gap": "14d"}


def run(data: Data) -> None:
    table = Comparison("Sequences", COLUMNS)
    for name, counts in CASES.items():
        for count in counts if data.wants(name) else ():
            path = data.folder / "seq" / f"{name}.txt"
            timed = [ours(path, count, labelled) for labelled in (False, True)]
            table.add(f"{name}, {count:,}", timed[0].answer[0], timed, peers(path, count))
    table.print()
    if data.wants("Journey by category"):
        growth()


def ours(path: Path, count: int, labelled: bool) -> Timing:
    """Each run gets data of its own, since loaded data remembers its customers once coded."""
    loaded = [tm.transactions(path, layout="spmf") for _ in range(8)]
    unused = iter(loaded)
    tm.sequences(next(unused), min_count=count).to_arrow()  # load the kernels
    if labelled:
        return best_of(lambda: tm.sequences(next(unused), min_count=count).to_arrow())
    return best_of(lambda: tm.sequences(next(unused), min_count=count), digest)


def peers(path: Path, count: int) -> dict[str, Timing]:
    """Items reach them as small integers, and rusket is called below its DataFrame wrapper."""
    codes: dict[str, int] = {}
    lists = [
        [codes.setdefault(word, len(codes) + 1) for word in line.split() if word[0] != "-"]
        for line in path.read_text().splitlines()
    ]
    bounds = np.cumsum([0, *map(len, lists)]).astype(np.uintp)
    flat = np.fromiter(itertools.chain(*lists), np.uint32)
    first = best_of(
        lambda: _rusket.prefixspan_mine_py(bounds, flat, count, None),
        lambda found: (len(found[0]), int(sum(found[0]))),
    )

    def python() -> Timing:
        return best_of(
            lambda: prefixspan.PrefixSpan(lists).frequent(count),
            lambda found: (len(found), sum(n for n, _ in found)),
        )

    # effspm opens a step with a negative item. It gives neither counts nor single items, so only
    # its number of longer patterns can be checked.
    steps = [[-code for code in each] for each in lists]
    singles = np.count_nonzero(np.bincount([c for each in lists for c in set(each)]) >= count)

    def native(miner: Callable[..., Any]) -> Timing:
        timing = best_of(lambda: miner(steps, (count - 0.5) / len(steps))["patterns"], len)
        return replace(timing, answer=(timing.answer + singles, first.answer[1]))

    patience = first.seconds + 0.6  # a run that outlasts this cannot be the fastest
    return {
        "rusket": first,
        "prefixspan": contained(python, patience),
        "effspm BTMiner": contained(lambda: native(effspm.BTMiner), patience),
        "effspm PrefixProjection": contained(lambda: native(effspm.PrefixProjection), patience),
    }


def growth() -> None:
    """No peer has gaps or steps that are sets, so this is timed against itself."""
    columns = ["household_id", "transaction_timestamp", "product_category"]
    sales = journey("product_category").select(columns).sort_by("transaction_timestamp")
    rows, base = [], None
    for copies in (1, 10):
        parts = (
            sales.set_column(0, columns[0], pc.add(sales[0].cast(pa.int64()), 10_000 * copy))
            for copy in range(copies)
        )
        roles = dict(zip(("customer", "time", "item"), columns, strict=True))
        loaded = tm.transactions(pa.concat_tables(parts), **roles)
        timing = min(
            (contained(lambda loaded=loaded: measured(loaded)) for _ in range(2)),
            key=lambda timing: timing.seconds,
        )
        customers, results, added = timing.answer
        base = base or (timing.seconds, added)
        seconds = f"{duration(timing.seconds)} ({timing.seconds / base[0]:.1f}x)"
        size = f"{added / 1e6:,.0f} MB ({added / base[1]:.1f}x)"
        rows.append([f"{customers:,}", f"{results:,}", seconds, size])
    title = "Journey by category at 30% with a 14-day gap, and ten copies of its households"
    print(f"\n### {title}\n\n{markdown(['Customers', 'Results', 'Time', 'Added memory'], rows)}")


def measured(loaded: tm.Transactions) -> Timing:
    tm.sequences(loaded.take(range(1000)), min_count=50, max_gap="14d", max_length=2)
    pa.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, started = memory("VmRSS"), time.perf_counter()
    found = tm.sequences(loaded, **JOURNEY)
    seconds = time.perf_counter() - started
    return Timing(seconds, (found.provenance.baskets, len(found), memory("VmHWM") - before))


def memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
