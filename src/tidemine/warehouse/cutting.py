"""Cutting an append into blocks, by period and by the `split_by` columns, a basket at a time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding, layouts
from tidemine.data.columns import filled, pick
from tidemine.data.grouping import Groups
from tidemine.data.labels import as_text
from tidemine.data.sets import gather
from tidemine.runtime.arrays import Array, Int64s, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted
from tidemine.warehouse.assembly import as_table
from tidemine.warehouse.parts import Piece
from tidemine.warehouse.settings import Settings

UNDATED = "undated"
_NEVER = np.iinfo(np.int32).max
_MONDAY = 3
"""Added to a day's number, it makes Mondays multiples of 7."""


class Cuts:
    """An append's baskets and the block of each. Making it refuses what cannot be cut."""

    def __init__(self, rows: pa.Table, settings: Settings) -> None:
        self._rows, self._settings = rows, settings
        self._groups = groups = layouts.group_rows(as_table(rows), settings.roles)
        self._firsts = groups.first_rows()
        self._periods = self._earliest_periods() if settings.every else None
        self._splits = [self._split_values(name) for name in settings.split_by]

    def __len__(self) -> int:
        """The number of baskets, or of records."""
        return self._groups.count

    @property
    def keys(self) -> pa.Table:
        """The key of each basket."""
        return self._rows.select(self._settings.roles.basket).take(to_arrow(self._firsts))

    @property
    def notes(self) -> list[str]:
        undated = 0 if self._periods is None else int(np.count_nonzero(self._periods == _NEVER))
        noun = "basket" if self._settings.roles.item else "row"
        note = f"Put {counted(undated, noun)} without a time in the block {UNDATED!r}."
        return [note] if undated else []

    def pieces(self, append: str, number: int) -> Iterator[Piece]:
        """Without `every`, the append's name and number stand for a period."""
        keys: list[Array] = [split.codes for split in self._splits[::-1]]
        keys += [] if self._periods is None else [self._periods]
        order = np.lexsort(keys) if keys else np.arange(len(self))
        changes = np.any([np.diff(key[order]) != 0 for key in keys], axis=0) if keys else []
        offsets, rows = self._groups.collect(np.arange(len(self._rows), dtype=np.int32))
        for members in np.split(order, np.flatnonzero(changes) + 1) if len(self) else ():
            period, title, first = number, append, members[:1]
            names = [as_text(split.take(first).decode())[0].as_py() for split in self._splits]
            if self._periods is not None:
                period = int(self._periods[first[0]])
                title = UNDATED if period == _NEVER else _name_of(period, self._settings.every)
            block = "/".join([title, *(name or "null" for name in names)])
            taken = gather(offsets, rows, members)[1]
            yield Piece(append, block, None if period == _NEVER else period, self._taken(taken))

    def _taken(self, rows: Array) -> pa.Table:
        if np.all(np.diff(rows) == 1):
            return self._rows.slice(int(rows[0]), len(rows))
        if self._rows.column(0).num_chunks > 1:  # or each take would join the chunks again
            self._rows = self._rows.combine_chunks()
        return self._rows.take(to_arrow(rows))

    def _earliest_periods(self) -> Int64s:
        name = self._settings.roles.time
        times = self._rows[name]
        if getattr(times.type, "tz", None):
            times = pc.local_timestamp(times)
        if not pa.types.is_temporal(times.type) and times.null_count < len(times):
            raise TidemineError(
                f"`every` needs dates, but {name!r} holds numbers. Convert them, or create the "
                "warehouse without `every` and append a period at a time."
            )
        days = filled(times.cast(pa.date32(), safe=False).cast(pa.int32()), _NEVER, np.int32)
        days = self._groups.reduce(np.minimum, days, _NEVER).astype(np.int64)
        periods = {"day": days, "week": (days + _MONDAY) // 7}.get(self._settings.every or "")
        if periods is None:
            periods = days.astype("M8[D]").astype("M8[M]").astype(np.int64)
        return np.where(days == _NEVER, _NEVER, periods)

    def _split_values(self, name: str) -> coding.Coded:
        coded = coding.code(self._rows[name], name).alphabetical()
        if (spanning := first_varying(self._groups, coded.codes)) is not None:
            held = np.unique(coded.codes[self._groups.ids == spanning])[:2]
            both = " and ".join(map(repr, pick(coded.labels, held).to_pylist()))
            key = ", ".join(f'"{part}"' for part in (*self._settings.roles.basket, name))
            raise TidemineError(
                f"Basket {spelt_key(self.keys, spanning)} has rows with {name} {both}, and a "
                "basket is never cut in two. Nothing was written. Correct the rows or, if ids are "
                f"reused, create the warehouse with `basket=[{key}]`."
            )
        return coded.take(self._firsts)


def first_varying(groups: Groups, numbers: Array) -> int | None:
    """The first group whose rows do not all have the same number."""
    limits = np.iinfo(numbers.dtype)
    least = groups.reduce(np.minimum, numbers, limits.max)
    varying = np.flatnonzero(least != groups.reduce(np.maximum, numbers, limits.min))
    return int(varying[0]) if len(varying) else None


def spelt_key(keys: pa.Table, row: int) -> str:
    return ", ".join(f"{str(column[row].as_py())!r:.80}" for column in keys.columns)


def _name_of(period: int, every: str | None) -> str:
    """A day or a month in ISO form. A week goes by its Monday."""
    if every == "month":
        return str(np.datetime64(period, "M"))
    return str(np.datetime64(period * 7 - _MONDAY if every == "week" else period, "D"))
