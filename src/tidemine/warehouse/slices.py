"""Slices: a warehouse, or the rows of it that pass a condition, as a source for every verb."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import conditions
from tidemine.data.aggregates import Question
from tidemine.data.columns import joined
from tidemine.data.rows import Roles
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, MiningSource
from tidemine.data.thresholds import whole
from tidemine.data.transactions import Transactions
from tidemine.runtime.arrays import Int64s, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable
from tidemine.warehouse import planner, relation, values
from tidemine.warehouse.catalog import Catalog
from tidemine.warehouse.listing import list_blocks
from tidemine.warehouse.parts import Pick, by_basket, gather
from tidemine.warehouse.sample import answering, questions
from tidemine.warehouse.selection import Selection, runs
from tidemine.warehouse.version import Version

Columns = Sequence[str] | str | None


class Slice(MiningSource):
    """Rows of a warehouse. It follows later appends; `pinned` gives one that does not."""

    methods = ("auto", "direct", *relation.METHODS)

    def __init__(
        self, catalog: Catalog, condition: str | None = None, pinned: Selection | None = None
    ) -> None:
        self._catalog, self.condition = catalog, condition
        self._latest, self._is_pinned = pinned, pinned is not None

    def __repr__(self) -> str:
        return printable(f"<Slice of {self.path.name} where {self.condition}>")

    @property
    def path(self) -> Path:
        """The warehouse's folder."""
        return self._catalog.folder

    @property
    def roles(self) -> Roles:
        """The columns that say what a row means. `item` is None for plain records."""
        return self._version.settings.roles

    @property
    def schema(self) -> pa.Schema:
        """The stored columns, with their types. ``_block`` and ``_append`` can be used too."""
        return self._version.schema

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.schema.names)

    def where(self, condition: str) -> "Slice":
        """The rows that pass one SQL expression. The baskets are those with a row left."""
        version = self._version
        if self.condition is not None or not version.parts:  # it must stand by itself
            conditions.mentioned(condition, list(version.fields))
        narrowed = conditions.both(self.condition, condition)
        if self._is_pinned:
            return Slice(self._catalog, narrowed, Selection(version, narrowed))
        following = Slice(self._catalog, narrowed)
        if version.parts:
            following._latest = Selection(version, narrowed)
        return following

    def pinned(self) -> "Slice":
        """The slice as it is now. It stays readable whatever is then written or deleted."""
        return self if self._is_pinned else Slice(self._catalog, self.condition, self._selection)

    @property
    def _version(self) -> Version:
        return self._selection.version if self._is_pinned else self._catalog.head()

    @property
    def _selection(self) -> Selection:
        return cast(Selection, self._latest) if self._is_pinned else self._catalog.pin(self._select)

    def _select(self, version: Version) -> tuple[Selection, bool]:
        selection = self._latest
        if selection is None or selection.version is not version:
            selection = Selection(version, self.condition if version.parts else None)
            self._latest = selection
        return selection, selection.hold()

    def __len__(self) -> int:
        """The number of baskets, or of rows if the warehouse holds plain records."""
        selection = self._selection
        has_baskets = selection.version.settings.roles.item is not None
        return selection.baskets.count if has_baskets else selection.row_count

    @property
    def has_customers(self) -> bool:
        return self.roles.customer is not None

    def load(self, virtual: bool = False) -> Transactions:
        """The slice in memory; with `virtual`, ``_block`` and ``_append`` are among its columns."""
        return self._selection.load(virtual)

    def coded(self) -> Sets:
        selection = self._selection
        return selection.version.public(selection.baskets.gather())

    def batches(self) -> Iterator[Sets]:
        selection = self._selection
        return map(selection.version.public, selection.baskets.batches())

    def batches_with(self, column: str) -> Iterator[tuple[Sets, pa.Array]] | None:
        """Like `batches`, with each basket's value of a column; None if that needs the rows."""
        selection = self._selection
        [field], baskets = selection.version.chosen(column), selection.baskets
        picks = [*map(Pick, baskets.whole), *baskets.picks]
        if baskets.rebuilt or not all(pick.part.knows(field.name) for pick in picks):
            return None

        def batch(picks: list[Pick]) -> tuple[Sets, pa.Array]:
            values = joined(pa.chunked_array([_picked(pick, field) for pick in picks]))
            return selection.version.public(gather(picks, baskets.labels)), values

        return map(batch, runs(picks, lambda pick: pick.size))

    def catalogue(self) -> pa.Array:
        return self._selection.version.items

    def frequent(
        self, min_count: int, *, max_length: int | None, method: str, max_results: int
    ) -> Counted:
        route = relation if method in relation.METHODS else planner
        return route.frequent(self._selection, min_count, max_length, method, max_results)

    def count(self, sets: Sets) -> Int64s:
        return planner.count(self._selection, sets)

    def _estimate(
        self, aggregates: object, by: object, confidence: float | None, learn: bool
    ) -> tuple[Question, answering.Outcome]:
        """For the verb ``estimate``. Without a `confidence`, the answer is exact."""
        selection = self._selection
        question = Question.parse(aggregates, by, list(selection.version.fields))
        outcome = answering.answer(selection, question, confidence)
        is_telling = self.condition or question.by or outcome.work["rows_read"]
        if learn and outcome.passing and is_telling:
            grouped = tuple(term.text for term in question.by)
            summed = tuple(dict.fromkeys(one.term.text for one in question.aggregates if one.term))
            share = outcome.passing / outcome.stored
            asked = questions.Asked(self.condition, grouped, share, summed)
            questions.log(self._catalog, selection.version, asked)
        return question, outcome

    @property
    def row_count(self) -> int:
        return self._selection.row_count

    def rows(self, columns: Columns = None, size: int = 1 << 18) -> pa.RecordBatchReader:
        """Stream some columns, or all, as Arrow batches of at most `size` rows."""
        selection = self._selection
        schema = selection.version.chosen(columns)
        return pa.RecordBatchReader.from_batches(
            schema, selection.stream(schema, whole("size", size))
        )

    def to_arrow(self, columns: Columns = None) -> pa.Table:
        """Some columns, or all, in memory."""
        selection = self._selection
        return selection.read(selection.version.chosen(columns))

    def range_of(self, column: str) -> tuple[Any, Any]:
        """The least and the greatest value of a column; None and None if it has none."""
        selection = self._selection
        [field] = schema = selection.version.chosen(column)
        ends, unread = list[Any](), []
        for part, mask in selection.rows:
            low, high, _ = part.range_of(field.name)
            if mask is None and low is not None:
                ends += low, high
            else:
                unread.append(part.read(schema).column(0).filter(_arrow_mask(mask, part.rows)))
        known = values.from_ticks(values.ticks_of(ends, field.type), field.type) if ends else None
        chunks = [joined(each) for each in (*unread, known) if each is not None]
        if pa.types.is_nested(field.type):
            raise TidemineError(f"Column {field.name!r} holds {field.type}, which has no order.")
        found = pc.min_max(pa.chunked_array(chunks, field.type))
        return found[0].as_py(), found[1].as_py()

    def time_range(self) -> tuple[Any, Any]:
        """The first and the last time; None and None if there is none."""
        time = self.roles.time
        return (None, None) if time is None else self.range_of(time)

    def distinct(self, column: str, limit: int | None = None) -> pa.Array | None:
        """A column's values in order, without nulls; None as soon as they pass `limit`."""
        selection = self._selection
        [field] = schema = selection.version.chosen(column)
        if field.name == selection.version.settings.roles.item and self.condition is None:
            found = selection.version.items
        elif pa.types.is_nested(field.type):
            raise TidemineError(f"Column {field.name!r} holds {field.type}, not single values.")
        else:
            found = pa.nulls(0, field.type)
            for part, mask in selection.rows:
                if mask is None and part.baskets and part.knows(field.name) and part.is_tidy:
                    seen = by_basket([part], field)[: 1 if part.is_constant(field.name) else None]
                else:
                    seen = joined(part.read(schema).column(0).filter(_arrow_mask(mask, part.rows)))
                found = pc.unique(pa.chunked_array([found, seen])).drop_null()
                if limit is not None and len(found) > limit:
                    break
        if limit is not None and len(found) > limit:
            return None
        return found.take(pc.array_sort_indices(found))

    def blocks(self) -> pa.Table:
        """A row for each block that the slice touches, describing the whole block.

        The columns are ``block``, ``baskets``, ``rows``, ``first`` and ``last`` (if there is a
        time), ``stored_support`` (the least at which every set is stored, or null), and
        ``appends``.
        """
        selection = self._selection
        return list_blocks(selection.version, {part.block for part, _ in selection.rows})


def _picked(pick: Pick, field: pa.Field) -> pa.Array:
    every = by_basket([pick.part], field)
    return every if pick.baskets is None else every.take(to_arrow(pick.baskets))


def _arrow_mask(mask: Any, rows: int) -> pa.Array:
    return to_arrow(np.ones(rows, bool) if mask is None else mask)
