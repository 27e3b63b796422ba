"""Loose coupling: the rows come through a cursor on every pass, and are counted here."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data.coding import Coded, translate
from tidemine.data.grouping import Groups
from tidemine.data.labels import match
from tidemine.data.readers.table import MemoryTable
from tidemine.data.rows import Rows, assemble
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, Source
from tidemine.patterns.counting import count_sets
from tidemine.patterns.methods.scans import Scans
from tidemine.runtime.arrays import Int64s
from tidemine.sql.engines.session import Row
from tidemine.sql.relation import Relation


class Cursor(Source):
    """A slice that is only ever read in batches, so that memory holds no more than one."""

    loadable = False

    def __init__(self, relation: Relation) -> None:
        self._relation, self.rows_moved = relation, 0
        quantity = ", quantity" * (relation.roles.quantity is not None)
        self._query = (
            f"SELECT dense_rank() OVER (ORDER BY {', '.join(relation.keys)}), spelling{quantity} "
            f"FROM {relation.purchases} AS p ORDER BY 1"
        )

    def mine(self, min_count: int, max_length: int | None, max_results: int) -> Counted:
        scans = Scans(self, min_count)

        def count(candidates: Sets) -> Int64s:
            return np.sum([count_sets(batch, candidates) for batch in scans], axis=0)

        found = scans.mine("cursor", count, {}, max_length, max_results)
        plan = f"-- Read through a cursor {scans.made} times, and counted here\n{self._query};"
        return Counted(found.sets, found.counts, found.method, found.work, plan)

    def batches(self) -> Iterator[Sets]:
        _ = self._relation.items  # before the cursor takes the connection
        held: list[Row] = []
        for rows in self._relation.session.stream(self._query):
            self.rows_moved += len(rows)
            held += rows
            cut = len(held)
            while cut and held[cut - 1][0] == held[-1][0]:  # the last basket may go on
                cut -= 1
            yield self._baskets(held[:cut])
            held = held[cut:]
        yield self._baskets(held)

    def _baskets(self, rows: list[Row]) -> Sets:
        spellings, items, _ = self._relation.items
        if not rows:
            return Sets.none(items.labels[:0])
        numbers, spelt, *quantities = zip(*rows, strict=True)
        groups = Groups.from_offsets(np.flatnonzero(np.diff(numbers, prepend=0, append=0)))
        codes = translate(match(pa.array(spelt, spellings.type), spellings), items.codes)
        amounts = np.array(quantities[0], np.float64) if quantities else None
        table = MemoryTable({}, len(rows), None)
        baskets = assemble(Rows(table, groups, Coded(codes, items.labels), None, amounts)).baskets
        extension = self._relation.extension
        return extension.extend(baskets) if extension else baskets

    def where(self, condition: str) -> Self:
        raise NotImplementedError

    def __len__(self) -> int:
        return sum(map(len, self.batches()))

    def load(self) -> Any:
        raise NotImplementedError
