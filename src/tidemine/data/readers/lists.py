"""Baskets in Python lists."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from tidemine.data import coding
from tidemine.data.coding import Coded
from tidemine.data.columns import as_labels, joined
from tidemine.data.readers.frames import arrow_column
from tidemine.runtime.arrays import Int64s, offsets_of
from tidemine.runtime.errors import TidemineError


def code_lists(data: Iterable[Any], separator: str | None) -> tuple[Int64s, Coded]:
    """The offsets and coded items of baskets that are lists, tuples, sets or delimited strings."""
    baskets = list(data)
    if any(isinstance(basket, str) for basket in baskets):
        if separator is None:
            raise TidemineError("Each basket is a string. Set `separator`.")
        baskets = [basket.split(separator) for basket in baskets]
    offsets = offsets_of(np.fromiter(map(len, baskets), np.int64, len(baskets)))
    return offsets, coding.code(arrow_column(list(itertools.chain.from_iterable(baskets))))
