"""Closed sets, maximal sets and a rare consequent, against pyfim."""

import numpy as np

import tidemine as tm
from benchmarks.datasets import QUEST, Data
from benchmarks.harness import Comparison
from benchmarks.mining import CASES, COLUMNS, ours
from benchmarks.peers import Peers


def run(data: Data) -> None:
    tables = {kind: Comparison(f"{kind.title()} sets", COLUMNS) for kind in ("closed", "maximal")}
    for name, (counts, _, _) in CASES.items():
        if name in QUEST or not data.wants(name):
            continue
        transactions = data.transactions(name)
        peers = Peers(transactions)
        for kind, table in tables.items():
            for count in counts:
                timed = ours(tm.itemsets, transactions, min_count=count, kind=kind)
                others = peers.pyfim_sets(count, kind[0])
                table.add(f"{name}, {count:,}", timed[0].answer[0], timed, others)
    for table in tables.values():
        table.print()
    if data.wants("Journey by product"):
        rare_consequent(data.transactions("Journey by product"))


def rare_consequent(transactions: tm.Transactions) -> None:
    table = Comparison("Rules for one rare product, at count 10", COLUMNS)
    baskets, peers = transactions.baskets, Peers(transactions)
    for most in (99, 80, 60):
        code = int(np.argmax(baskets.item_counts <= most))
        timed = ours(tm.rules, transactions, min_count=10, consequent=baskets.labels[code].as_py())
        others = peers.pyfim_rules(10, 0, appear={None: "in", code: "out"})
        case = f"A product in {baskets.item_counts[code]} baskets"
        table.add(case, timed[0].answer[0], timed, others)
    table.print()
