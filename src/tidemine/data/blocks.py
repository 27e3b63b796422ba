"""Blocks: the immutable pieces of data that models take in, and the columns that they see."""

import copy
import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import pyarrow as pa

from tidemine.data.columns import Column, joined
from tidemine.data.labels import as_text, text_array
from tidemine.data.loading import transactions
from tidemine.data.readers.files import File
from tidemine.data.readers.frames import is_frame
from tidemine.data.readers.opening import open_table
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import MemoryTable, Table, find_column
from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.data.transactions import Transactions
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, log

Reads: TypeAlias = Literal["baskets", "transactions", "table"]
"""The method of `Block` through which a model reads it."""

Periods: TypeAlias = Mapping[int, Sequence["Block"]]
"""The blocks of each period. Consecutive periods have consecutive numbers, and one that is left
out is empty. The highest number is the present."""


@dataclass(frozen=True)
class Binding:
    """The columns that a learner or a summary sees."""

    features: tuple[str, ...] | None = None
    target: str | None = None
    column: str | None = None

    @classmethod
    def parse(
        cls,
        features: str | Iterable[str] | None = None,
        target: str | None = None,
        column: str | None = None,
    ) -> Self:
        """The binding that a caller's options ask for."""
        if column is not None and (features is not None or target is not None):
            raise TidemineError(
                "Give `column` for a summary, or `features` and `target` for a learner; not both."
            )
        if features is not None:
            features = (features,) if isinstance(features, str) else tuple(features)
            if not features or target in features:
                raise TidemineError("`features` must name some columns, and not the `target`.")
        return cls(features, target, column)

    def __bool__(self) -> bool:
        return self != Binding()

    @property
    def columns(self) -> list[str] | None:
        """All that the model sees, or None if that is every column."""
        if self.column is not None:
            return [self.column]
        if self.features is None:
            return None
        return [*self.features, *([] if self.target is None else [self.target])]

    def check(self, reads: Reads) -> None:
        """Refuse to choose columns for a model that would ignore the choice."""
        if self and reads != "table":
            raise TidemineError(
                "`features`, `target` and `column` are for learners and summaries. A model of "
                "patterns reads whole baskets; leave them out."
            )


class Block(ABC):
    """Immutable data with an id. A store subclasses it, and reads only when it is asked to.

    Models call the readers each time that they need rows, and keep only the block.
    """

    id: str
    """Equal ids mean equal data. A block whose rows change gets a new id."""

    binding = Binding()

    @abstractmethod
    def __len__(self) -> int:
        """The number of baskets, or of rows if the block is a plain table."""

    @abstractmethod
    def transactions(self) -> Transactions:
        """The baskets, with their customers and times."""

    @abstractmethod
    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """These columns, or all, typed."""

    def baskets(self) -> Sets:
        """The baskets alone. Override it if they can be had without the rows."""
        return self.transactions().baskets

    def bound(self, binding: Binding) -> Self:
        """The same block, for a model that is to see only some columns."""
        if not binding or binding == self.binding:
            return self
        view = copy.copy(self)
        view.binding = binding
        return view

    def features(self) -> pa.Table:
        """What a learner learns from: the bound features, or every column but the target."""
        table, target = self.table(self.binding.features), self.binding.target
        name = None if target is None else find_column(target, table.column_names)
        return table if name is None else table.drop_columns(name)

    def target(self) -> pa.ChunkedArray:
        """What a classifier learns to predict."""
        if self.binding.target is None:
            raise TidemineError("Name the column to predict with `target`.")
        return self.table([self.binding.target]).column(0)

    def values(self) -> pa.ChunkedArray:
        """What a summary summarises: the bound column, or the only one."""
        table = self.table(self.binding.columns)
        if table.num_columns != 1:
            raise TidemineError(
                f"Name the column to summarise with `column`: {', '.join(table.column_names)}."
            )
        return table.column(0)

    def matches(self, other: "Block") -> bool:
        """Whether both hold the same data, so that removing one is removing the other."""
        return self.id == other.id

    def repeats(self, other: "Block") -> bool:
        """Whether adding both would count the same purchases or records twice."""
        return self.matches(other)

    def __repr__(self) -> str:
        return f"<Block {self.id}>"


class MemoryBlock(Block):
    """Data at hand. Unless it is given an id, it takes one from its contents when asked."""

    def __init__(self, data: Transactions | Sets | Table, id: str | None = None) -> None:
        self._data = data
        if id is not None:
            self.id = id

    def __len__(self) -> int:
        return len(self._data)

    def transactions(self) -> Transactions:
        if isinstance(self._data, Table):
            raise TidemineError("This model needs baskets; read the data with tm.transactions.")
        if isinstance(self._data, Sets):
            return Transactions.from_baskets(self._data)
        return self._data

    def baskets(self) -> Sets:
        return self._data if isinstance(self._data, Sets) else super().baskets()

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        data = self._data if isinstance(self._data, Table) else self.transactions()
        if columns is None:
            return data.to_arrow()
        return pa.Table.from_arrays([data.column(name) for name in columns], names=list(columns))

    @cached_property
    def id(self) -> str:  # type: ignore[override]
        digest = hashlib.sha256()
        if isinstance(self._data, Table):
            columns = [text_array(self._data.columns), *self.table().columns]
        else:
            baskets = self.baskets()
            digest.update(baskets.offsets.data)
            digest.update(baskets.codes.data)
            columns = [as_text(baskets.labels), *self._identifying_columns()]
        return _finished(digest, columns)

    def _identifying_columns(self) -> list[Any]:
        if not isinstance(data := self._data, Transactions):
            return []
        named = filter(None, (data.roles.customer, data.roles.time))
        return [*(data.keys.columns if data.keys else ()), *map(data.column, named)]

    @cached_property
    def _outline(self) -> tuple[int, int]:
        """What tells most blocks apart without hashing them."""
        return len(self), 0 if isinstance(self._data, Table) else len(self.baskets().codes)

    def matches(self, other: Block) -> bool:
        if not isinstance(other, MemoryBlock):
            return super().matches(other)
        return self._data is other._data or (len(self) == len(other) and self._agrees(other))

    def _agrees(self, other: "MemoryBlock") -> bool:
        if isinstance(self._data, Table) or isinstance(other._data, Table):
            return self.id == other.id
        return self._outline == other._outline and self.id == other.id

    def repeats(self, other: Block) -> bool:
        """Equal data is a repeat if keys or a file say so: two days may sell the same things."""
        data = self._data
        if not len(data):
            return False
        if isinstance(other, MemoryBlock) and data is other._data:
            return True
        if isinstance(data, Transactions):
            keyed = bool(data.roles.basket) and type(data.table) is not MemoryTable
            known = keyed or (data.path is not None and data.condition is None)
        else:
            known = isinstance(data, Table) and data.path is not None
        return known and self._is_same_source(other)

    def _is_same_source(self, other: Block) -> bool:
        return self.matches(other)

    def __repr__(self) -> str:
        noun = "row" if isinstance(self._data, Table) else "basket"
        return f"<Block of {counted(len(self), noun)}>"


class _PurchaseRows(MemoryBlock):
    """Transactions for a model of tables, which sees prices and labels that baskets do not show.

    The id is that of the purchases, a dash, and one of the columns that are seen.
    """

    @cached_property
    def _purchases(self) -> str:
        return MemoryBlock(self._data).id

    @cached_property
    def id(self) -> str:  # type: ignore[override]
        seen = self.table(self.binding.columns).columns
        return f"{self._purchases}-{_finished(hashlib.sha256(), seen)}"

    def bound(self, binding: Binding) -> Self:
        if (view := super().bound(binding)) is not self:
            vars(view).pop("id", None)
        return view

    def matches(self, other: Block) -> bool:
        """By the columns that `other` shows. A stored id may be that of the purchases alone."""
        if not self._is_same_source(other):
            return False
        return other.id in (self._purchases, self.bound(other.binding).id)

    def _is_same_source(self, other: Block) -> bool:
        if isinstance(other, _PurchaseRows):
            return self._outline == other._outline and self._purchases == other._purchases
        return self._purchases == other.id.partition("-")[0]


def _finished(digest: Any, columns: Iterable[Column]) -> str:
    """The id that a hash gives once it has taken in these columns too."""
    for column in columns:
        batch = pa.record_batch([pa.concat_arrays([joined(column)])], names=[""])
        digest.update(batch.serialize())
    return digest.hexdigest()[:32]


def as_block(data: Any, reads: Reads) -> Block:
    """Whatever a user passes to ``update``, as a block."""
    if isinstance(data, Block):
        return data
    if isinstance(data, Source):
        return (_PurchaseRows if reads == "table" else MemoryBlock)(data.load())
    if reads != "table":
        return MemoryBlock(data if isinstance(data, Sets) else transactions(data))
    if isinstance(data, str | os.PathLike):
        data = File(data)
    elif not isinstance(data, Table) and not is_frame(data):
        data = dict(enumerate(data.T)) if getattr(data, "ndim", 1) == 2 else {"value": data}
    return MemoryBlock(open_table(data, (), Reading(), True))


def positions(held: Sequence[Block], removed: Iterable[Block]) -> list[int]:
    """Where in `held` each of the `removed` blocks is. One that is not there is refused."""
    left, found = dict(enumerate(held)), []
    for block in removed:
        at = next((at for at, each in left.items() if block.matches(each)), None)
        if at is None:
            raise TidemineError(
                "This block is not in the model: it was never added, or has been removed. Pass a "
                "whole block as it was added. To change part of one, use replace(old, new)."
            )
        found.append(at)
        del left[at]
    return found


def without(held: Sequence[Block], removed: Iterable[Block]) -> list[Block]:
    """`held` less the `removed` blocks, which must be among them."""
    gone = set(positions(held, removed))
    return [block for at, block in enumerate(held) if at not in gone]


def unseen(held: Sequence[Block], added: Iterable[Block]) -> list[Block]:
    """`added` less the blocks that would be counted twice, which the user is told about."""
    new: list[Block] = []
    for block in added:
        if any(map(block.repeats, (*held, *new))):
            log.warning("This block is in the model already, so it was not added again.")
        else:
            new.append(block)
    return new


def blocks_of(periods: Periods) -> list[Block]:
    """Every block, from the oldest period to the newest."""
    return [block for number in sorted(periods) for block in periods[number]]
