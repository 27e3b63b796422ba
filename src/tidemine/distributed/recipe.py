"""What every task that reads is told: how rows become baskets, and which rows are wanted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import pyarrow as pa

from tidemine.data.loading import Request
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import find_column
from tidemine.data.rows import Roles
from tidemine.distributed.budget import Budget


@dataclass(frozen=True)
class Recipe:
    """How rows become baskets: the options of ``transactions``, and the slice."""

    named: Roles
    layout: str | None
    separator: str | None
    reading: Reading
    ignore_case: bool
    budget: Budget
    condition: str | None = None
    wanted: tuple[str, ...] = ()
    """The columns to read besides those with a role."""
    types: Mapping[str, pa.DataType] = field(default_factory=dict)
    """The type that all files must give a column of the condition, where they would differ."""
    is_plain: bool = False
    """Whether the rows are read as records, with no baskets in them."""

    @property
    def needs(self) -> list[str]:
        """The columns that have a role. A `time` such as "Date+Time" is two."""
        time = self.named.time or ""
        both = time.split("+") if time.count("+") == 1 else [time]
        return [each for name in self.named.columns for each in (both if name == time else [name])]

    @property
    def is_silent(self) -> bool:
        """Whether nothing says how the rows hold baskets."""
        return not (self.needs or self.layout or self.separator)

    @property
    def joined(self) -> tuple[str, ...]:
        """The column that such a `time` makes, and that no file holds."""
        time = self.named.time
        return () if time is None or time in self.needs else (time,)

    @property
    def others(self) -> list[str]:
        """Those of `wanted` that are to be read."""
        return [name for name in self.wanted if not find_column(name, self.joined)]

    def wanting(self, names: Iterable[str]) -> Self:
        """The same, reading these columns too."""
        return replace(self, wanted=tuple(dict.fromkeys([*self.wanted, *names])))

    def request(self) -> Request:
        return Request(self.named, self.layout, self.separator, self.reading, self.ignore_case)
