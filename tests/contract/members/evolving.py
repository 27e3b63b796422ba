"""The models of patterns, and windows over them."""

from functools import partial

import tidemine as tm
from tests.contract.member import Member
from tests.oracle import itemsets, sequences
from tidemine.evolving.itemsets.model import METHODS


def baskets():
    return [tm.transactions(itemsets.random_baskets(seed, 30, 6)) for seed in range(6)]


def purchases(rows):
    columns = dict(zip(("who", "when", "what"), map(list, zip(*rows, strict=True)), strict=True))
    return tm.transactions(columns, customer="who", time="when", item="what")


def visits():
    return [purchases(sequences.random_rows(seed, items=3)[:12]) for seed in range(6)]


def of_baskets(name, make, **more):
    return Member(name, make, baskets, lambda: baskets()[0].take([]), lambda: 7, **more)


MEMBERS = [
    *(
        of_baskets(f"ItemsetModel-{method}", partial(tm.ItemsetModel, 0.2, method=method))
        for method in METHODS
    ),
    Member(
        "SequenceModel",
        partial(tm.SequenceModel, 0.4, max_length=4),
        visits,
        lambda: visits()[0].take([]),
        lambda: baskets()[0],
    ),
    *(
        of_baskets(f"Window-{method}", partial(tm.Window, tm.ItemsetModel(0.2), 9, method=method))
        for method in ("gemm", "slide")
    ),
]
