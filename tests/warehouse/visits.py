"""Random plain records for estimates, and what a warehouse's sample holds."""

import numpy as np
import pyarrow as pa

from tidemine.warehouse.sample.reading import Sample

STORES = 20


def visits(seed, rows=20_000, first_day=0):
    """Prices are skewed, and some are null or NaN. Stores below 5 are in the west."""
    rng = np.random.default_rng(seed)
    store, price = rng.integers(0, STORES, rows), rng.lognormal(1, 0.6, rows)
    price[rng.random(rows) < 0.02] = np.nan
    days = np.datetime64("2025-01-06") + first_day + rng.integers(0, 14, rows)
    return pa.table(
        {
            "id": seed * 10**6 + np.arange(rows),
            "day": days,
            "store": store,
            "region": np.where(store < 5, "west", "east"),
            "hour": rng.integers(0, 24, rows),
            "price": pa.array(price, mask=rng.random(rows) < 0.1),
            "till": pa.array(rng.integers(1, 3, rows), mask=rng.random(rows) < 0.3),
        }
    )


def sample_of(shop):
    return Sample.of(shop._version)


def by_group(found, column="estimate"):
    keys = found.columns[: found.columns.index("aggregate")]
    return {tuple(row[key] for key in keys): row[column] for row in found}
