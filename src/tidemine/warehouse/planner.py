"""The choice between stored counts and mining."""

from dataclasses import replace

import numpy as np

from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.patterns import engine
from tidemine.patterns.counting import count_sets
from tidemine.runtime.arrays import Int64s
from tidemine.warehouse.selection import Selection


def frequent(
    selection: Selection, min_count: int, max_length: int | None, method: str, max_results: int
) -> Counted:
    baskets = selection.baskets.gather()
    found = engine.mine(baskets, min_count, max_length=max_length, max_results=max_results)
    return replace(found, method=method)


def count(selection: Selection, sets: Sets) -> Int64s:
    counts = np.zeros(len(sets), np.int64)
    for batch in selection.baskets.batches():
        counts += count_sets(batch, sets)
    return counts
