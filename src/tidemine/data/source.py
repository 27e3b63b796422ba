"""The contracts between the verbs and the places where baskets and answers live."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

import pyarrow as pa

from tidemine.data.sets import Sets
from tidemine.runtime.arrays import Array, Int64s

if TYPE_CHECKING:
    from tidemine.data.transactions import Transactions


class Source(ABC):
    """Baskets that can be narrowed and read."""

    condition: str | None = None
    """The slice that `where` has selected, as SQL."""

    loadable: bool = True
    """False if the baskets may not, or will not fit to, be held in this process all at once."""

    @abstractmethod
    def where(self, condition: str) -> Self:
        """The rows that pass one SQL expression. The baskets are those with a row left."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of baskets."""

    @abstractmethod
    def load(self) -> "Transactions":
        """The slice in memory."""

    def batches(self) -> Iterator[Sets]:
        """The baskets, each whole and once, in pieces that fit in memory."""
        yield self.load().baskets

    def coded(self) -> Sets:
        """All the baskets at once, without their other columns."""
        return self.load().baskets

    def catalogue(self) -> pa.Array:
        """The label of every item, in this slice or not. An item outside it is a mistake."""
        return self.coded().labels

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files or folders that hold the data, which no result may be written over."""
        path = getattr(self, "path", None)
        return () if path is None else (str(path),)

    @property
    def has_customers(self) -> bool:
        return self.load().roles.customer is not None

    def pinned(self) -> "Source":
        """The source as it is now. A verb reads only this, so that it sees one version."""
        return self

    def expect(self, method: str) -> None:  # noqa: B027
        """Learn which method a verb will use, before it asks anything else of the pinned source."""

    def release(self) -> None:  # noqa: B027
        """Let go of whatever `pinned` holds. A result may still ask the source again later."""


@dataclass(frozen=True, eq=False)
class Counted:
    """Sets with their exact counts, in no particular order, and how they were found."""

    sets: Sets
    counts: Int64s
    method: str = "auto"
    work: Mapping[str, int] = field(default_factory=dict)
    plan: str | None = None

    def take(self, rows: Array) -> "Counted":
        """The sets at these positions, or where a mask is true."""
        return replace(self, sets=self.sets.take(rows), counts=self.counts[rows])


class MiningSource(Source):
    """A source that brings its own ways to find and count sets."""

    methods: tuple[str, ...] = ("auto",)
    """The names that `frequent` takes. The verbs run any other method over `batches`."""

    @abstractmethod
    def frequent(
        self, min_count: int, *, max_length: int | None, method: str, max_results: int
    ) -> Counted:
        """Every non-empty set that reaches `min_count`.

        Raises TooManyResults, without advice, as soon as there are more than `max_results`.
        """

    @abstractmethod
    def count(self, sets: Sets) -> Int64s:
        """The number of baskets that hold each set."""


@runtime_checkable
class Sink(Protocol):
    """A place, other than a file, that results can be written to."""

    def store(self, result: Any, table: str, replace: bool) -> None:
        """Store every row, or nothing. An existing table is replaced only if `replace`."""
