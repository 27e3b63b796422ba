"""What is decided once, when a warehouse is created."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from typing import Any, Self, cast

from tidemine.data import thresholds
from tidemine.data.readers.table import find_column, fold
from tidemine.data.rows import Roles
from tidemine.data.thresholds import Share
from tidemine.runtime.errors import TidemineError, check_choice

PERIODS = ("day", "week", "month")

BLOCK, APPEND = "_block", "_append"
VIRTUAL = (BLOCK, APPEND)
"""The columns that every row has, and that no file holds."""


@dataclass(frozen=True)
class Settings:
    roles: Roles
    every: str | None
    split_by: tuple[str, ...]
    stored_support: Fraction
    separator: str | None
    ignore_case: bool

    @classmethod
    def parse(
        cls,
        roles: Roles,
        every: str | None,
        split_by: tuple[str, ...],
        stored_support: Share,
        separator: str | None,
        ignore_case: bool,
    ) -> Self:
        """Settings from a caller's options, which must make sense together."""
        for name in (*roles.columns, *split_by):
            if not isinstance(name, str) or not name.strip() or fold(name) in VIRTUAL:
                raise TidemineError(f"{name!r:.80} cannot be the name of a column.")
        if roles.item is None and (roles.basket or roles.customer or roles.quantity or separator):
            raise TidemineError(
                "Name the column that holds the items with `item`. For plain records, give only "
                "`time`, `every` and `split_by`."
            )
        if not roles.basket and roles.customer and roles.time:
            roles = replace(roles, basket=(roles.customer, roles.time))
        if roles.item is not None and find_column(roles.item, (*roles.basket, *split_by)):
            raise TidemineError(f"The `item`, {roles.item!r}, cannot also tell baskets apart.")
        if every is not None:
            check_choice("every", every, PERIODS)
            if roles.time is None:
                raise TidemineError("`every` needs the column that says when: name it with `time`.")
        support = thresholds.support(stored_support, "stored_support")
        return cls(roles, every, split_by, support, separator, bool(ignore_case))

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        roles = Roles(**{**record["roles"], "basket": tuple(record["roles"]["basket"])})
        cuts = record["every"], tuple(record["split_by"])
        reading = record["separator"], record["ignore_case"]
        return cls(roles, *cuts, Fraction(record["stored_support"]), *reading)

    def to_record(self) -> dict[str, Any]:
        return asdict(self) | {"stored_support": str(self.stored_support)}

    @property
    def required(self) -> list[str]:
        """The columns that every append must have."""
        return list(dict.fromkeys([*self.roles.columns, *self.split_by]))

    @property
    def ids(self) -> list[str]:
        """The columns whose values are names, and so meet by their text."""
        roles = self.roles
        named = (*roles.basket, roles.item, roles.customer, *self.split_by)
        return [name for name in dict.fromkeys(named) if name is not None and name != roles.time]

    def spelt_as(self, columns: Sequence[str]) -> Self:
        """With each column named as it is in `columns`."""

        def spelt(name: Any) -> Any:
            if isinstance(name, tuple):
                return tuple(map(spelt, name))
            return name and (find_column(name, columns) or name)

        roles = Roles(**{role: spelt(name) for role, name in vars(self.roles).items()})
        return replace(self, roles=roles, split_by=spelt(self.split_by))


def names_of(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    """An option that takes one column or several, as several."""
    if columns is None:
        return ()
    return (
        tuple(dict.fromkeys(columns))
        if isinstance(columns, list | tuple)
        else (cast(str, columns),)
    )
