"""The counting functions of the engines that run in this process. functions.sql is PostgreSQL's.

Each takes baskets as cells, ``basket * items + item``, and returns a list of whole numbers. A count
is returned beside its subject as ``subject * PACK + count``. Candidates come as the rows of a flat
matrix, and are numbered from 1 in ascending order.
"""

import numpy as np

from tidemine.data.sets import Sets
from tidemine.patterns.counting import count_sets, holders
from tidemine.patterns.pairs import frequent_pairs
from tidemine.runtime.arrays import Int64s, to_arrow
from tidemine.sql.strategies import PACK


def pairs(cells: Int64s, least: int, items: int, length: int) -> Int64s:
    """The pairs that occur `least` times, each as ``lower * items + higher``, with their counts."""
    baskets = _baskets(cells, items)
    found, counts = frequent_pairs(lambda: [baskets], len(baskets), baskets.labels, least, PACK)
    return (found.codes[0::2].astype(np.int64) * items + found.codes[1::2]) * PACK + counts


def occurrences(cells: Int64s, candidates: Int64s, items: int, length: int) -> Int64s:
    """A candidate's number for each basket that holds it."""
    baskets = _baskets(cells, items)
    counts = np.diff(holders(baskets, _candidates(candidates, length, baskets))[0])
    return np.repeat(np.arange(1, len(counts) + 1), counts)


def tally(cells: Int64s, candidates: Int64s, items: int, length: int) -> Int64s:
    """The candidates that occur, with their counts."""
    baskets = _baskets(cells, items)
    counts = count_sets(baskets, _candidates(candidates, length, baskets))
    seen = np.flatnonzero(counts)
    return (seen + 1) * PACK + counts[seen]


FUNCTIONS = (pairs, occurrences, tally)


def _baskets(cells: Int64s, items: int) -> Sets:
    numbers, codes = np.divmod(np.sort(cells), items)
    starts = np.flatnonzero(np.diff(numbers, prepend=-1, append=-1))
    return Sets(starts, codes, to_arrow(np.arange(items)))


def _candidates(flat: Int64s, length: int, baskets: Sets) -> Sets:
    rows = flat.reshape(-1, length)
    return Sets.from_matrix(rows[np.lexsort(rows.T[::-1])], baskets.labels)
