"""``compare`` on the Complete Journey data: its time, and how often it raises a false alarm."""

import numpy as np

import tidemine as tm
from benchmarks.datasets import JOURNEY, Data, journey
from benchmarks.harness import best_of, duration, markdown
from benchmarks.peers import Peers
from tidemine.data.transactions import ticks

Q1, Q4 = "transaction_timestamp < '2017-04-01'", "transaction_timestamp >= '2017-10-01'"
RUNS = 200


def sales(name: str, **roles: str) -> tm.Transactions:
    return tm.transactions(journey(JOURNEY[name]), basket="basket_id", item=JOURNEY[name], **roles)


def run(data: Data) -> None:
    roles = {"customer": "household_id", "time": "transaction_timestamp"}
    categories = sales("Journey by category", **roles)
    if data.wants("time"):
        products = sales("Journey by product", **roles)
        cases = {
            "Journey by category, Q1 and Q4": (categories.where(Q1), categories.where(Q4), 0.01),
            "Journey by product, Q1 and Q4": (products.where(Q1), products.where(Q4), 0.0005),
        }
        for size in (50_000, 500_000):
            quest, half = tm.synthetic.quest(2 * size, seed=1), np.arange(2 * size) < size
            cases[f"Quest, {size:,} a side"] = quest.take(half), quest.take(~half), 0.002
        header = ["Case", "Support", "Tested", "Changed", "No resamples", "99 resamples", "pyfim"]
        print(markdown(header, [[name, *timed(*case)] for name, case in cases.items()]))
    false_alarms(categories.where(f"household_id % 4 = 0 AND ({Q1} OR {Q4})"), data)


def timed(a: tm.Transactions, b: tm.Transactions, support: float) -> list[str]:
    tm.compare(a, b, support, resamples=1)
    bare = best_of(lambda: tm.compare(a, b, support, resamples=0))
    full = best_of(lambda: tm.compare(a, b, support), lambda found: found)
    made = full.answer.provenance
    mining = sum(
        min(each.seconds for each in Peers(side).pyfim_sets(made.options[count]).values())
        for side, count in ((a, "min_count_a"), (b, "min_count_b"))
    )
    return [
        f"{support * 100:g}%",
        f"{made.work['tested']:,}",
        f"{len(full.answer):,}",
        duration(bare.seconds),
        duration(full.seconds),
        f"{duration(100 * mining)} ({100 * mining / full.seconds:.1f}x)",
    ]


def false_alarms(baskets: tm.Transactions, data: Data) -> None:
    who, times = baskets.customers, ticks(baskets.times)
    by_basket, late = np.arange(len(who)), times > np.median(times)
    splits = {  # what is dealt at random, the share of side a, any exchange, and whether named
        "Halves of the baskets": (by_basket, 0.5, False, False),
        "Halves of the baskets, households named": (by_basket, 0.5, False, True),
        "Halves of the households": (who, 0.5, False, True),
        "Each household's two quarters, in either order": (who, 0.5, late, True),
        "A tenth of the baskets, households named": (by_basket, 0.1, False, True),
        "A tenth of the households": (who, 0.1, False, True),
        "Halves of the households, not named": (who, 0.5, False, False),
    }
    rows = []
    for name, (units, share, exchanged, named) in splits.items():
        if not data.wants(name):
            continue
        alarms = np.zeros(2)
        for seed in range(RUNS):
            in_a = (np.random.default_rng(seed).random(len(who)) < share)[units] ^ exchanged
            a, b = (
                tm.Transactions.from_baskets(baskets.baskets.take(side), who[side], times[side])
                if named
                else tm.Transactions.from_baskets(baskets.baskets.take(side))
                for side in (in_a, ~in_a)
            )
            found = tm.compare(a, b, 0.02, resamples=19, seed=seed)
            alarms += found.p_value <= 0.05, len(found) > 0
        rows.append([name, *(f"{each / RUNS:.1%}" for each in alarms)])
    if rows:
        print(f"\n{len(baskets):,} baskets\n")
        print(markdown(["Split", "p-value at most 0.05", "Any change listed"], rows))
