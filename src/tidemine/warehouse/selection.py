"""The rows and baskets of one version that pass a condition.

Each is settled as cheaply as it can be: a whole part by its columns' ranges in the catalog, then a
basket by the values stored for it, and only then a row by reading it.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa

from tidemine.data.columns import Column
from tidemine.data.readers.table import MemoryTable
from tidemine.data.rows import assemble
from tidemine.data.sets import Sets
from tidemine.data.transactions import Transactions
from tidemine.runtime.arrays import Int64s, Mask, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.threads import parallel
from tidemine.warehouse.assembly import as_table, basket_columns, coded_rows
from tidemine.warehouse.filters import Filter, Ranges
from tidemine.warehouse.parts import Part, Pick, by_basket, gather
from tidemine.warehouse.resident import Resident
from tidemine.warehouse.version import Version

T = TypeVar("T")

BATCH = 1 << 22
"""About the most rows, or items, that are held while a slice is streamed."""


@dataclass(frozen=True)
class Baskets:
    """Some baskets of a version, in its stored codes."""

    labels: pa.Array
    whole: Sequence[Part] = ()
    """The parts in which every basket passes with all its rows."""
    picks: Sequence[Pick] = ()
    """Whole baskets from other parts."""
    rebuilt: Sequence[Sets] = ()
    """Baskets that were put together from the rows that pass."""
    reread: int = 0
    """The parts that those come from."""

    @property
    def parts(self) -> int:
        return len(self.whole) + len(self.picks) + self.reread

    @cached_property
    def count(self) -> int:
        picked = sum(map(len, self.picks)) + sum(map(len, self.rebuilt))
        return picked + sum(part.baskets for part in self.whole)

    @cached_property
    def size(self) -> int:
        """About how many items they hold."""
        stored = sum(part.size for part in self.whole) + sum(pick.size for pick in self.picks)
        return stored + sum(len(sets.codes) for sets in self.rebuilt)

    def gather(self) -> Sets:
        stored = gather([*map(Pick, self.whole), *self.picks], self.labels)
        pieces = [sets for sets in (stored, *self.rebuilt) if len(sets)] or [stored]
        return pieces[0] if len(pieces) == 1 else Sets.concat(pieces)

    def batches(self, size: int = BATCH) -> Iterator[Sets]:
        for picks in runs([*map(Pick, self.whole), *self.picks], lambda pick: pick.size, size):
            yield gather(picks, self.labels)
        yield from self.rebuilt


class Selection:
    """The parts that a condition can touch are known at once, and the rest when it is needed."""

    def __init__(
        self, version: Version, condition: str | None, parts: list[Part] | None = None
    ) -> None:
        """`parts` chooses some in place of a condition."""
        self.version, self.condition = version, condition
        self.parts, self._open = version.parts if parts is None else parts, set[Part]()
        self.filter: Filter | None = None
        if condition is not None:
            self.filter = self._filter = Filter(condition, version.fields)
            surely, possibly = self._filter.judge(self.ranges, len(self.parts))
            self._open = {self.parts[at] for at in np.flatnonzero(possibly & ~surely).tolist()}
            self.parts = [self.parts[at] for at in np.flatnonzero(possibly).tolist()]

    def hold(self) -> bool:
        """Keep every file that it can need within reach. False if one is gone."""
        of_kind = self.version.of_kind
        ledgers = [of_kind("ledger")[name] for name in {p.ledger for p in self.parts} if name]
        entries = (*of_kind("items").values(), *of_kind("sample").values(), *ledgers, *self.parts)
        return sum(entry.hold() for entry in entries) == len(entries)

    @property
    def is_whole(self) -> bool:
        """Whether the catalog shows that every row of its parts passes."""
        return not self._open

    def is_sure_of(self, part: Part) -> bool:
        return part not in self._open

    def ranges(self, column: str) -> Ranges:
        """Of all the version's parts."""
        version, key = self.version, ("ranges", column)
        if key not in version.cache:
            version.cache[key] = Ranges.of(version.parts, version.fields[column])
        return version.cache[key]

    @cached_property
    def _resident(self) -> tuple[Resident, Int64s] | None:
        """The baskets that pass, where the version has a copy of them all that can tell."""
        if self._open and (resident := Resident.of(self.version)):
            rows = resident.passing(self._filter, self.parts)
            return None if rows is None else (resident, rows)
        return None

    def gather(self) -> Sets:
        """The baskets, in stored codes."""
        return (
            self._resident[0].take(self._resident[1]) if self._resident else self.baskets.gather()
        )

    @cached_property
    def baskets(self) -> Baskets:
        self._need_items()
        whole, picks, by_row = list[Part](), list[Pick](), list[Part]()
        found: Iterable[Pick]
        if self._resident:
            found = self._resident[0].picks(self._resident[1])
        else:
            whole = [part for part in self.parts if part not in self._open and part.baskets]
            known, names = list[Part](), self._filter.schema.names if self._open else []
            for part in filter(self._open.__contains__, self.parts):
                (known if all(map(part.knows, names)) else by_row).append(part)
            found = itertools.chain.from_iterable(
                map(self._picks, runs(known, lambda p: p.baskets))
            )
        for pick in found:
            if len(pick) == pick.part.baskets:
                whole.append(pick.part)
            else:
                picks.append(pick)
        rebuilt, reread, roles = [], 0, self.version.settings.roles
        for parts in runs(by_row, lambda part: part.rows):
            masks = self._row_masks(parts)
            whole += [part for part, mask in masks if mask is None]
            if cut := [(part, mask) for part, mask in masks if mask is not None]:
                rows = as_table(_read(cut, self.version.chosen(basket_columns(roles))))
                rebuilt.append(self.version.stored(assemble(coded_rows(rows, roles)).baskets))
                reread += len(cut)
        return Baskets(self.version.codes, whole, picks, rebuilt, reread)

    def _picks(self, parts: Sequence[Part]) -> Iterator[Pick]:
        def fetch(name: str) -> pa.Array:
            return by_basket(parts, self.version.fields[name])

        passing, first = self._filter.passes(fetch, sum(part.baskets for part in parts)), 0
        for part in parts:
            if len(baskets := passing[first : first + part.baskets].nonzero()[0]):
                yield Pick(part, baskets)
            first += part.baskets

    @cached_property
    def rows(self) -> list[tuple[Part, Mask | None]]:
        """Each part with a row that passes, and which do; None if all."""
        undecided = [part for part in self.parts if part in self._open]
        masks = {
            part: mask
            for parts in runs(undecided, lambda part: part.rows)
            for part, mask in self._row_masks(parts)
        }
        return [(p, masks.get(p)) for p in self.parts if p in masks or p not in self._open]

    @property
    def row_count(self) -> int:
        return sum(part.rows if mask is None else int(mask.sum()) for part, mask in self.rows)

    def _row_masks(self, parts: Sequence[Part]) -> list[tuple[Part, Mask | None]]:
        table = _read([(part, None) for part in parts], self._filter.schema)
        passing = self._filter.passes(table.column, sum(part.rows for part in parts))
        masks = np.split(passing, np.cumsum([part.rows for part in parts[:-1]], dtype=np.int64))
        pairs = zip(parts, masks, strict=True)
        return [(part, None if mask.all() else mask) for part, mask in pairs if mask.any()]

    def read(self, schema: pa.Schema) -> pa.Table:
        """Some columns of the rows that pass."""
        return _read(self.rows, schema)

    def stream(self, schema: pa.Schema, size: int) -> Iterator[pa.RecordBatch]:
        """Like `read`, in batches of at most `size` rows. Small parts share a batch."""
        for tables in runs(self._pieces(schema, size), len, size):
            yield from pa.concat_tables(tables).combine_chunks().to_batches()

    def _pieces(self, schema: pa.Schema, size: int) -> Iterator[pa.Table]:
        for part, mask in self.rows:
            first = 0
            for table in part.stream(schema, size):
                last = first + len(table)
                yield table if mask is None else table.filter(to_arrow(mask[first:last]))
                first = last

    def load(self, virtual: bool = False) -> Transactions:
        """The baskets with their rows. A column is read when it is first asked for."""
        self._need_items()

        def column(field: pa.Field) -> Column:
            return self.read(pa.schema([field])).column(0)

        fields = self.version.fields.values() if virtual else self.version.schema
        columns = {field.name: functools.partial(column, field) for field in fields}
        roles = self.version.settings.roles
        if not self.version.parts:  # nothing has a type yet
            kinds = dict.fromkeys(columns, pa.int64()) | {roles.item: pa.list_(pa.string())}
            columns = {name: pa.nulls(0, kind) for name, kind in kinds.items()}
        table = MemoryTable(columns, self.row_count)
        return Transactions(coded_rows(table, roles), roles, self.condition)

    def _need_items(self) -> None:
        if self.version.settings.roles.item is None:
            raise TidemineError(
                "This warehouse holds plain records, not baskets. To mine baskets, create one "
                "with `basket` and `item`."
            )


def _read(masks: Sequence[tuple[Part, Mask | None]], schema: pa.Schema) -> pa.Table:
    def read(pair: tuple[Part, Mask | None]) -> pa.Table:
        table = pair[0].read(schema)
        return table if pair[1] is None else table.filter(to_arrow(pair[1]))

    nothing = pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)
    return pa.concat_tables(parallel(read, masks) or [nothing])


def runs(things: Iterable[T], size: Callable[[T], int], limit: int = BATCH) -> Iterator[list[T]]:
    """Consecutive things whose sizes add up to at most `limit`, or else one thing alone."""
    run: list[T] = []
    total = 0
    for thing in things:
        if run and total + size(thing) > limit:
            yield run
            run, total = [], 0
        run.append(thing)
        total += size(thing)
    if run:
        yield run
