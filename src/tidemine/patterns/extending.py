"""Baskets in which each item stands for others: its categories, or the ranges that hold its value.

Mining such baskets in the ordinary way finds patterns at every level at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data.columns import pick
from tidemine.data.sets import Sets, gather
from tidemine.data.source import Source
from tidemine.data.transactions import Transactions
from tidemine.patterns.items import Items, Names, names_of
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Mask
from tidemine.runtime.errors import TidemineError

if TYPE_CHECKING:
    from tidemine.patterns.rules.table import RuleTable


class Extension(ABC):
    """What each item stands for."""

    apart: Sets | None = None
    """Groups of new items of which a pattern may hold only one."""

    fixed_size: bool = False
    """Whether the baskets are rows of a table, whose sizes say nothing."""

    inputs: Names = ()
    """The files that the extension was read from."""

    @abstractmethod
    def images(self, labels: pa.Array) -> Sets:
        """For each label, the new items that replace it."""

    @abstractmethod
    def resolve(self, option: str, name: str, known: pa.Array) -> Names:
        """The items among `known` that a name in a constraint means."""

    @abstractmethod
    def describe(self, min_count: int) -> tuple[Mapping[str, Any], Names]:
        """The options and the notes for the provenance of an answer."""

    def crossing(self, across: str) -> "Callable[[RuleTable], Mask] | None":
        """A test of whether a rule's sides share no category of a level, if there are levels."""
        return None

    def extend(self, baskets: Sets) -> Sets:
        """The baskets with each item replaced. A new item counts once, however often it arises."""
        images = self.images(baskets.labels)
        # Coded roughly from common to rare, the baskets are nearly in order for the engine.
        weights = np.repeat(baskets.item_counts, images.lengths)
        weights = np.bincount(images.codes, weights, len(images.labels))
        images = images.keep(np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)])
        return united(baskets, images)


def united(sets: Sets, images: Sets) -> Sets:
    """For each set, the union of ``images[code]`` over its codes."""
    ends, codes = gather(images.offsets, images.codes, sets.codes)
    return Sets.from_codes(ends.take(sets.offsets), codes, images.labels)


def from_pairs(rows: Array, codes: Array, size: int, labels: pa.Array) -> Sets:
    """`size` sets, in which set ``rows[i]`` holds ``codes[i]``."""
    offsets = arrays.offsets_of(np.bincount(rows, minlength=size))
    return Sets.from_codes(offsets, codes[np.argsort(rows, kind="stable")], labels)


class Extended(Source):
    """Another source, seen through an extension a batch at a time."""

    def __init__(self, source: Source, extension: Extension) -> None:
        self.source, self.extension, self.condition = source, extension, source.condition
        self.loadable = source.loadable

    def where(self, condition: str) -> Self:
        return type(self)(self.source.where(condition), self.extension)

    def __len__(self) -> int:
        return len(self.source)

    def batches(self) -> Iterator[Sets]:
        if isinstance(self.source, Transactions):
            return iter([self._coded])
        return map(self.extension.extend, self.source.batches())

    def coded(self) -> Sets:
        return self._coded

    def load(self) -> Transactions:
        """The new baskets, with the customer and the time of each."""
        return self._loaded

    @property
    def has_customers(self) -> bool:
        return self.source.has_customers

    @property
    def inputs(self) -> Names:
        return (*self.source.inputs, *self.extension.inputs)

    def release(self) -> None:
        self.source.release()

    def catalogue(self) -> pa.Array:
        return self._catalogue

    @cached_property
    def _coded(self) -> Sets:
        whole = self.source.coded() if self.loadable else None
        parts = list(self.batches()) if whole is None else [self.extension.extend(whole)]
        if len(parts) == 1:
            return parts[0].ranked()
        return Sets.concat(parts or [Sets.none(self.catalogue())]).ranked()

    @cached_property
    def _catalogue(self) -> pa.Array:
        images = self.extension.images(self.source.catalogue())
        return pick(images.labels, np.flatnonzero(images.item_counts))

    @cached_property
    def _loaded(self) -> Transactions:
        loaded = self.source.load()
        baskets = self._coded if loaded is self.source else self.extension.extend(loaded.baskets)
        return with_owners(baskets, loaded, np.arange(len(loaded)))


def named(source: Source | None, option: str, items: Items, each: bool = False) -> Names | None:
    """The labels that a constraint means. If it demands `each`, a name must mean only one."""
    if items is None:
        return None
    if not isinstance(source, Extended):
        return names_of(items)
    labels: list[str] = []
    for name in names_of(items):
        meant = source.extension.resolve(option, name, source.catalogue())
        if each and len(meant) > 1:
            raise TidemineError(
                f"`{option}` demands single items, and {name!r} stands for {len(meant):,}, such "
                f"as {meant[0]!r}. Name one, or use it in `antecedent` or `consequent`."
            )
        labels += meant
    return tuple(dict.fromkeys(labels))


def with_owners(baskets: Sets, loaded: Transactions, rows: Array) -> Transactions:
    """`baskets`, with the customers and times of these baskets of `loaded`."""
    customers, times = loaded.customers, loaded.times
    return Transactions.from_baskets(
        baskets,
        None if customers is None else pick(loaded.customer_labels, customers[rows]),
        None if times is None else pick(times, rows),
    )
