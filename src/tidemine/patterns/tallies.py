"""Counts of given sets in each part of the baskets: by a column, by day, or by chance.

A tally has a row for each part. Its first column is the part's baskets, and the others are those
that hold each set. The tallies of different baskets add up, so they can be made where those lie.
"""

import hashlib
import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.columns import blanked, pick
from tidemine.data.grouping import Groups
from tidemine.data.labels import as_text
from tidemine.data.sets import Sets
from tidemine.data.transactions import Transactions
from tidemine.patterns.counting import count_sets, holders
from tidemine.patterns.extending import Extension
from tidemine.runtime.arrays import Array, Int32s, Int64s, to_arrow
from tidemine.runtime.errors import TidemineError

LOTS = 256
"""How many lots the customers, or else the baskets, are dealt into."""

_AT_ONCE = 1 << 22
"""The most holders, and the most counts, to have in hand."""


class Tally(NamedTuple):
    values: pa.Array
    """What the baskets of each row have in common. A value may have several rows."""
    counts: Int64s


def tally(baskets: Sets, parts: Array, size: int, wanted: Sets) -> Int64s:
    """The tally of `size` parts, given the part of each basket."""
    counts = np.zeros((1 + len(wanted), size), np.int64)
    counts[0] = np.bincount(parts, minlength=size)
    held = count_sets(baskets, wanted) if len(wanted) * len(baskets) > _AT_ONCE else 0
    batches = np.cumsum(held + np.full(len(wanted), size)) // max(_AT_ONCE, len(baskets.codes))
    for first, last in itertools.pairwise([0, *np.flatnonzero(np.diff(batches)) + 1, len(wanted)]):
        offsets, numbers = holders(baskets, wanted.take(np.arange(first, last)))
        cells = np.repeat(size * np.arange(last - first), np.diff(offsets)) + parts[numbers]
        found = np.bincount(cells, minlength=size * (last - first))
        counts[1 + first : 1 + last] = found.reshape(-1, size)
    return counts.T


def by_value(baskets: Sets, values: pa.Array, wanted: Sets, extension: Extension | None) -> Tally:
    """By a value for each basket, with null last."""
    coded = coding.code(values)
    size = len(coded.labels) + 1
    labels = pick(coded.labels, np.append(np.arange(size - 1), -1)).cast(values.type)
    baskets = extension.extend(baskets) if extension else baskets
    return Tally(labels, tally(baskets, coded.codes % size, size, wanted))


def by_column(
    loaded: Transactions, column: str | None, wanted: Sets, extension: Extension | None
) -> Tally:
    """Of the baskets that ``where(column = value)`` gives for each value in turn.

    Without a column, by the day of each basket's earliest time.
    """
    if column is None:
        return by_value(loaded.baskets, days_of(loaded.times), wanted, extension)
    coded, groups = coding.code(loaded.column(column), column), loaded.rows.groups
    numbers, everywhere = coded.codes + 1, np.ones(len(coded.codes), bool)
    least, most = (
        groups.reduce(f, numbers, e) for f, e in ((np.minimum, 2**31 - 1), (np.maximum, 0))
    )
    if np.any(least != most):
        pairs = groups.ids.astype(np.int64) * (len(coded.labels) + 1) + numbers
        finer = coding.code(blanked(to_arrow(pairs), groups.ids >= 0))
        rows = replace(loaded.rows, groups=Groups.from_ids(finer.codes, len(finer.labels)))
        loaded = Transactions(rows, loaded.roles)
    values = pick(coded.labels, loaded.extreme(np.minimum, numbers, everywhere) - 1)
    return by_value(loaded.baskets, values, wanted, extension)


def days_of(times: pa.Array) -> pa.Array:
    if times.null_count == len(times):
        return pa.nulls(len(times), "date32")
    if not pa.types.is_temporal(times.type):
        raise needs_dates()
    times = pc.local_timestamp(times) if getattr(times.type, "tz", None) else times
    return times.cast(pa.date32(), safe=False)


def needs_dates() -> TidemineError:
    return TidemineError("A period in `by` needs dates, but the times are numbers.")


def customer_lots(loaded: Transactions) -> Int32s:
    """The lot of each basket's customer, or -1.

    It is the first byte of the MD5 of the customer's text, which any database can work out too.
    """
    if loaded.customers is None or loaded.customer_labels is None:
        return np.full(len(loaded), -1, np.int32)
    names = as_text(loaded.customer_labels).to_pylist()
    lots = [hashlib.md5(name.encode(), usedforsecurity=False).digest()[0] for name in names]
    return coding.translate(loaded.customers, np.array(lots, np.int32))


def by_lot(baskets: Sets, lots: Array | None, wanted: Sets, share: float, seed: int) -> Int64s:
    """A row for each lot, of a random `share` of its baskets; then a row for the rest of each.

    A basket with no lot, or a negative one, draws its own.
    """
    random = np.random.default_rng(seed)
    drawn = random.integers(LOTS, size=len(baskets))
    lots = drawn if lots is None else np.where(lots < 0, drawn, lots)
    return tally(baskets, lots + LOTS * (random.random(len(baskets)) >= share), 2 * LOTS, wanted)
