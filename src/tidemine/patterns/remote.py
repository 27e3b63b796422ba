"""Sources that can count where their baskets lie: databases, and partitions."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

from tidemine.data.rows import Roles
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, MiningSource
from tidemine.patterns.extending import Extended, Extension
from tidemine.patterns.tallies import Tally
from tidemine.runtime.arrays import Int64s


class RemoteSource(MiningSource):
    """What the verbs ask of a source in place of its baskets, if it is not `loadable`.

    With an `extension`, the sets are of its items, and none holds two that it keeps apart.
    """

    @property
    @abstractmethod
    def roles(self) -> Roles: ...

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]: ...

    def fetching(self) -> Self:
        """For a question that needs the baskets here: `loadable`, if it can be."""
        return self

    def check_rows_fit(self) -> None:
        """Refuse if the rows are too many to be held in this process."""

    @abstractmethod
    def frequent(
        self,
        min_count: int,
        *,
        max_length: int | None,
        method: str,
        max_results: int,
        extension: Extension | None = None,
    ) -> Counted: ...

    @abstractmethod
    def count(self, sets: Sets, extension: Extension | None = None) -> Int64s: ...

    @abstractmethod
    def basket_sizes(self) -> Int64s:
        """The number of baskets of each size."""

    @abstractmethod
    def by_column(
        self, column: str | None, wanted: Sets, extension: Extension | None
    ) -> Sequence[Tally]:
        """Tallies that add up to that of ``tallies.by_column``."""

    @abstractmethod
    def by_lot(self, wanted: Sets, share: float) -> Int64s:
        """As ``tallies.by_lot``. Every call puts a basket in the same row."""


class ExtendedRemote(Extended, MiningSource):
    """A remote source that applies an extension itself."""

    source: RemoteSource

    def __init__(self, source: RemoteSource, extension: Extension) -> None:
        super().__init__(source, extension)
        self.methods = source.methods

    def expect(self, method: str) -> None:
        self.source.expect(method)

    def frequent(
        self, min_count: int, *, max_length: int | None, method: str, max_results: int
    ) -> Counted:
        return self.source.frequent(
            min_count,
            max_length=max_length,
            method=method,
            max_results=max_results,
            extension=self.extension,
        )

    def count(self, sets: Sets) -> Int64s:
        return self.source.count(sets, self.extension)
