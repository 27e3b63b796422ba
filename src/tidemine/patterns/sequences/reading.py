"""Histories from transactions and from nested lists."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from tidemine.data.columns import truth
from tidemine.data.loading import transactions
from tidemine.data.sets import Sets
from tidemine.data.transactions import Transactions, ticks
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.timing import Clock
from tidemine.runtime.arrays import for_kernel, offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted

_STEP = (list, tuple, set, frozenset, np.ndarray)


def from_transactions(data: Transactions) -> tuple[Histories, tuple[str, ...]]:
    """The histories, and a note on each kind of purchase that had to be left out."""
    roles, customers = data.roles, data.customer_labels
    if roles.time is None or customers is None:
        raise TidemineError(
            "Sequences need to know who bought and when. Name the `customer` and `time` columns "
            'when loading the data, or use `layout="spmf"` for an SPMF file.'
        )
    who, when, items = data.events()
    undated = when.null_count == len(when)  # nothing then says what type the column has
    clock = Clock(roles.time) if undated else Clock.of(roles.time, when.type)
    times = np.zeros(len(when), np.int64) if undated else ticks(when)
    lacking = {roles.customer: who < 0, roles.time: ~np.isfinite(times)}
    if when.null_count:
        lacking[roles.time] |= truth(when.is_null())
    notes = tuple(
        f"Left out {counted(number, 'purchase')} with no value in column {name!r}."
        for name, missing in lacking.items()
        if (number := int(np.count_nonzero(missing)))
    )
    lost = who[:0]
    if notes:
        usable = ~(lacking[roles.customer] | lacking[roles.time])
        if not usable.any():
            raise TidemineError(
                f"No purchase has a value in both {roles.customer!r} and {roles.time!r}. "
                "Check that `customer` and `time` name the right columns."
            )
        lost, who, times, items = who[~usable], who[usable], times[usable], items[usable]
    histories = Histories.from_events(who, times, items, data.baskets.labels, customers, clock)
    if len(lost):  # a customer with nothing left is not counted
        stays = np.diff(histories.bounds) > 0
        histories = histories.take(stays | ~np.isin(np.arange(len(stays)), lost))
    return histories, notes


def from_lists(data: Iterable[Any]) -> Histories:
    """From a list of steps for each customer. A step is an item, or a list of items."""
    steps: list[Any] = []
    lengths: list[int] = []
    for history in data.values() if isinstance(data, Mapping) else data:
        if isinstance(history, str | bytes | Set | Mapping) or not isinstance(history, Iterable):
            raise TidemineError(
                "Each customer must be a list of steps in order, such as [['tea', 'jam'], 'oat']; "
                f"customer {len(lengths) + 1} is of type {type(history).__name__}."
            )
        before = len(steps)
        steps += [step if isinstance(step, _STEP) else (step,) for step in history]
        lengths.append(len(steps) - before)
    bounds = offsets_of(np.array(lengths, np.int64))
    times = np.arange(len(steps)) - np.repeat(bounds[:-1], lengths) + 1
    baskets = transactions(steps).baskets if steps else Sets.from_lists([])
    customers = to_arrow(np.arange(1, len(lengths) + 1))
    histories = Histories(bounds, for_kernel(times, np.int64), baskets, customers, Clock())
    return histories.keep(np.arange(len(baskets.labels)))
