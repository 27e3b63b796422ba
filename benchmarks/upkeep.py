"""Keeping itemsets up to date, against mining again. Every answer is checked against the engine."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import tidemine as tm
from benchmarks.datasets import Data, journey
from benchmarks.harness import best_of, duration, markdown
from benchmarks.peers import Peers, digest
from tidemine.data.sets import Sets
from tidemine.evolving.itemsets.model import METHODS

SUPPORT = 0.001
BLOCK = 20_000


def quest(size: int, seed: int, pattern_seed: int = 1) -> tm.Transactions:
    return tm.synthetic.quest(size, seed=seed, pattern_seed=pattern_seed)


def joined(blocks: Sequence[tm.Transactions]) -> tm.Transactions:
    return tm.Transactions.from_baskets(Sets.concat([block.baskets for block in blocks]))


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    answer = call()
    return time.perf_counter() - started, answer


def step(model: tm.Model, block: tm.Transactions) -> Any:
    model.update(block)
    return model.result()


def steps(model: tm.Model, blocks: Sequence[tm.Transactions]) -> list[float]:
    """The time of each `update` with its `result`, once."""
    return [timed(partial(step, model, block))[0] for block in blocks]


def again(whole: tm.Transactions, support: float, model: tm.Model) -> float:
    """Our engine on all the baskets, loaded as one table beforehand."""
    timing = best_of(lambda: tm.itemsets(whole, support), digest)
    if timing.answer != digest(model.result()):
        raise AssertionError(f"{model} gives {digest(model.result())}, mining {timing.answer}")
    return timing.seconds


def steady(data: Data) -> Iterator[list[str]]:
    blocks = [quest(BLOCK, 100 + day) for day in range(20)]
    for parts in (1, 10):
        if not data.wants(name := f"Quest {2 * parts}M"):
            continue
        history = [quest(2_000_000, 1 + part) for part in range(parts)]
        model = tm.ItemsetModel(SUPPORT)
        first, _ = timed(partial(model.change, add=history))
        times = steps(model, blocks[:10])
        halfway = model.copy()
        mean = statistics.mean(times + steps(model, blocks[10:]))
        whole = joined(history + blocks[:10])
        rivals = [again(whole, SUPPORT, halfway)]
        if parts == 1:
            count = halfway.result().provenance.min_count
            rivals.append(min(t.seconds for t in Peers(whole).pyfim_sets(count).values()))
        cells = [f"{duration(rival)} ({rival / mean:,.0f}x)" for rival in rivals]
        yield [name, duration(first), duration(mean), *cells, "not run"][:5]


def series(name: str, blocks: Sequence[tm.Transactions], support: float, skip: int) -> list[str]:
    """Block by block, the best of three. The first `skip` blocks are the history."""
    model, times = tm.ItemsetModel(support), []
    model.change(add=blocks[:skip])
    for now in range(skip, len(blocks)):
        twins = [model.copy(), model.copy(), model]
        ours = min(steps(twin, blocks[now : now + 1])[0] for twin in twins)
        joining, whole = timed(partial(joined, blocks[: now + 1]))
        mine = partial(tm.itemsets, whole, support)
        times.append((ours, min(timed(mine)[0] for _ in twins), joining))
        if not mine().to_arrow().equals(model.result().to_arrow()):
            raise AssertionError(f"{name}: block {now + 1} differs from mining again")
    ours, mining, joining = np.transpose(times)
    ratios = ours / mining
    return [
        name,
        duration(ours.sum()),
        duration(mining.sum()),
        f"{ours.sum() / mining.sum():.2f}",
        f"{ratios.max():.2f}",
        f"{np.count_nonzero(ratios > 1.2)} of {len(ratios)}",
        f"{np.max(ours / (mining + joining)):.2f}",
    ]


def weeks(item: str) -> list[tm.Transactions]:
    sales = tm.transactions(journey(item), basket="basket_id", item=item)
    return [sales.where(f"week = {week}") for week in range(1, 54)]


def unsteady(data: Data) -> Iterator[list[str]]:
    if data.wants(name := "Journey by product, 0.05%, weeks 2 to 53"):
        yield series(name, weeks("product_id"), 0.0005, 1)
    if data.wants(name := "Journey by category, 1%, weeks 2 to 53"):
        yield series(name, weeks("product_category"), 0.01, 1)
    if data.wants(name := "mushroom, 10%, blocks 9 to 20"):
        whole = data.transactions("mushroom")
        rows = np.array_split(np.random.default_rng(0).permutation(len(whole)), 20)
        yield series(name, [whole.take(part) for part in rows], 0.1, 8)
    for every, words in ((10, "10 blocks"), (1, "block")):
        if data.wants(name := f"Quest, new patterns every {words}, 0.1%"):
            yield series(name, [quest(BLOCK, day, day // every) for day in range(40)], SUPPORT, 10)


def methods(data: Data) -> Iterator[list[str]]:
    for size in (100_000, 400_000, 1_600_000):
        if not data.wants(f"Methods {size}"):
            continue
        history, blocks = quest(size, 1), [quest(4_000, 100 + day) for day in range(5)]
        whole, cells = joined([history, *blocks]), []
        for method in METHODS:
            model = tm.ItemsetModel(0.0025, method=method)
            model.update(history)
            cells.append(duration(statistics.mean(steps(model, blocks))))
            afresh = again(whole, 0.0025, model)
        yield [f"{size:,}", *cells, duration(afresh)]


def run(data: Data) -> None:
    for method in METHODS:  # load the kernels
        steps(tm.ItemsetModel(0.005, method=method), [quest(n, n) for n in (9_000, 900, 800)])
    tables = {
        steady: ["History", "First load", "Update", "Our engine again", "pyfim again"],
        unsteady: [
            "Data",
            "Updates",
            "Mining again",
            "Ratio",
            "Worst",
            "Over 1.2",
            "Worst, joining",
        ],
        methods: ["History", *(f"`{method}`" for method in METHODS), "Mining again"],
    }
    for table, header in tables.items():
        if rows := list(table(data)):
            print(f"\n{markdown(header, rows)}", flush=True)
