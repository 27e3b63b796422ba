"""One small shop, held in every kind of source."""

import os
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tidemine as tm
from tidemine.sql.address import _ENGINES

ROLES = {"basket": "order_id", "item": "item", "customer": "customer", "time": "bought_at"}
ROLES |= {"quantity": "quantity"}

SLICES = {"whole": None, "narrowed": "store <> 2 AND item <> 'tea'"}
"""The second leaves out whole baskets, and rows of others."""

AISLES = {
    "drinks": ["tea", "milk", "gin"],
    "bakery": ["bread", "scone"],
    "larder": ["jam", "oats", "rice"],
}
TAXONOMY = tm.Taxonomy(
    {
        "item": [item for items in AISLES.values() for item in items],
        "aisle": [aisle for aisle, items in AISLES.items() for _ in items],
    },
    item="item",
    levels=["aisle"],
)


def _sales():
    """With habits, returns, repeated rows, and gaps in the items, the customers and the tills."""
    random, rows = np.random.default_rng(0), []
    items = np.array([item for each in AISLES.values() for item in each])
    tastes = random.beta(1, 2, (30, len(items)))
    for order in range(240):
        who, store = int(random.integers(30)), int(random.integers(4))
        when = np.datetime64("2025-01-01T09:00", "us") + np.timedelta64(11 * order, "h")
        basket = items[random.random(len(items)) < tastes[who]].tolist()
        basket += ["jam"] * ("scone" in basket) + ["milk", "oats"] * (store == 0 and order % 2)
        lines = [(item, 1) for item in basket or [None]]
        lines += [(basket[0], -1)] if basket and order % 9 == 0 else []
        for item, quantity in lines:
            till = [None, "left", "right"][random.integers(3)]
            known = None if order % 31 == 0 else who
            price = round(float(random.gamma(2 + store)), 1)
            rows.append((order, item, known, when.item(), quantity, store, till, price))
    names = [*ROLES.values(), "store", "till", "price"]
    return pa.table(dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)))


SALES = _sales()
RECORDS = SALES.select(["item", "store", "price"]).filter(pc.is_valid(SALES["item"]))
SMALL = "24kB"
"""A budget that no slice of the tests fits."""


@dataclass(frozen=True)
class Place:
    name: str
    traits: frozenset
    """The words by which docs/sources.md calls it."""

    @property
    def keeps_baskets(self):
        return bool(self.traits & {"in-database", "past the budget"})


def _place(name, *traits):
    return Place(name, frozenset({"any", *traits}))


SCHEMES = list({module: scheme for scheme, module in reversed(_ENGINES.items())}.values())
"""A URL's scheme for each engine."""

PLACES = [
    _place("memory"),
    _place("warehouse", "warehouse"),
    *(_place(scheme, "database", scheme) for scheme in SCHEMES),
    *(_place(f"{scheme}-inside", "database", scheme, "in-database") for scheme in SCHEMES),
    _place("partitions", "partitions"),
    _place("partitions-large", "partitions", "past the budget"),
    _place("dask", "partitions", "dask"),
    _place("dask-large", "partitions", "dask", "past the budget"),
]


def narrowed(source, condition):
    return source if condition is None else source.where(condition)


def grid(questions, places=PLACES):
    """Each question at each place, in a chequerboard of the two slices.

    TIDEMINE_WHOLE_GRID=1 takes both slices everywhere, in twice the time.
    """
    return [
        pytest.param(place, question, condition, id=f"{place.name}-{question}-{name}")
        for column, place in enumerate(places)
        for row, question in enumerate(questions)
        for colour, (name, condition) in enumerate(SLICES.items())
        if (row + column) % 2 == colour or os.environ.get("TIDEMINE_WHOLE_GRID")
    ]
