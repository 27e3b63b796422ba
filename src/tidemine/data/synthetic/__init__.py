"""Seeded, synthetic data for demos, tests and benchmarks. None of it describes real people."""

from tidemine.data.synthetic.catalogue import (
    BEST_SELLERS,
    CHANGE_DATE,
    HABITS,
    PLANTED_CHANGE,
    PLANTED_RULES,
    PLANTED_SEQUENCES,
    SEASONS,
    SEQUENCE_DAYS,
    products,
)
from tidemine.data.synthetic.orders import shop
from tidemine.data.synthetic.quest_baskets import quest

__all__ = [
    "BEST_SELLERS",
    "CHANGE_DATE",
    "HABITS",
    "PLANTED_CHANGE",
    "PLANTED_RULES",
    "PLANTED_SEQUENCES",
    "SEASONS",
    "SEQUENCE_DAYS",
    "products",
    "quest",
    "shop",
]
