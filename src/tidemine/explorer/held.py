"""A slice that keeps its baskets in memory between questions."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data.sets import Sets
from tidemine.data.source import Counted, MiningSource
from tidemine.data.transactions import Transactions
from tidemine.runtime.arrays import Int64s


class Held(MiningSource):
    """One version of a warehouse's slice. It still answers from its stored counts, but the
    highlights of each move of a slider need its baskets and customers, and find them loaded."""

    def __init__(self, pinned: MiningSource) -> None:
        self._slice, self.condition, self.methods = pinned, pinned.condition, pinned.methods

    def __getattr__(self, name: str) -> Any:
        return getattr(self._slice, name)

    def where(self, condition: str) -> Self:
        return type(self)(self._slice.where(condition))

    def __len__(self) -> int:
        return len(self._slice)

    def load(self, virtual: bool = False) -> Transactions:
        return self._slice.load(virtual) if virtual else self._loaded  # type: ignore[call-arg]

    @cached_property
    def _loaded(self) -> Transactions:
        loaded = self._slice.load()
        if loaded.customers is None:
            return loaded
        return loaded.take(np.argsort(loaded.customers, kind="stable"))  # as they are counted

    def coded(self) -> Sets:
        return self._coded

    @cached_property
    def _coded(self) -> Sets:
        return self._slice.coded()

    def batches(self) -> Iterator[Sets]:
        return self._slice.batches()

    def catalogue(self) -> pa.Array:
        return self._slice.catalogue()

    @property
    def has_customers(self) -> bool:
        return self._slice.has_customers

    def frequent(self, min_count: int, **options: Any) -> Counted:
        return self._slice.frequent(min_count, **options)

    def count(self, sets: Sets) -> Int64s:
        return self._slice.count(sets)
