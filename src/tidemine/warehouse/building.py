"""Writing parts: the Parquet file of their rows, and all that is derived from it."""

import contextlib
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import labels as naming
from tidemine.data.columns import Column, filled, joined
from tidemine.data.rows import Rows, assemble
from tidemine.data.sets import Sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int64s, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.warehouse import files, keys, values
from tidemine.warehouse.assembly import as_table, coded_rows
from tidemine.warehouse.catalog import Draft
from tidemine.warehouse.cutting import first_varying
from tidemine.warehouse.files import Damaged, StoredFile, narrowed, packed
from tidemine.warehouse.ledgers import Recorded, Recorder
from tidemine.warehouse.parts import Part, Piece
from tidemine.warehouse.version import MAIN

_LONGEST_END = 200
"""The catalog keeps the range of a text column only if both ends are at most this long."""

_AT_HAND = 1 << 25
"""The most cells that stay in memory, for the sample to be drawn from."""


class Builder:
    """Adds parts to a draft. `finish` then stores what they share."""

    def __init__(self, draft: Draft) -> None:
        self._draft, version = draft, draft.version
        self._settings = version.settings
        self._labels = self._known = version.labels
        self._recorder, self._room = Recorder(draft), _AT_HAND

    def add(self, pieces: Iterable[Piece]) -> None:
        """Store each as a part. The next one's rows are written while one is counted."""
        written = map(self._write, pieces)
        with ThreadPoolExecutor(1) as writer:
            ahead = writer.submit(next, written, None)
            while (latest := ahead.result()) is not None:
                ahead = writer.submit(next, written, None)
                self.derive(*latest)

    def _write(self, piece: Piece) -> tuple[str, Piece, StoredFile]:
        rows, name = piece.rows, files.new_id()
        rows = rows.select([n for n in rows.column_names if rows[n].null_count < len(rows)] or [0])
        try:
            stored = files.write(self._draft.folder, f"rows/{name}.parquet", self._parquet(rows))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise TidemineError(f"Parquet cannot hold a column; leave it out. {error}") from None
        if self._room >= len(rows) * rows.num_columns:
            self._draft.at_hand[name] = rows
        self._room -= len(rows) * rows.num_columns
        return name, piece._replace(rows=rows), stored

    def derive(self, name: str, piece: Piece, stored: StoredFile) -> None:
        """List a part whose rows are written, and write its derived files."""
        rows = piece.rows
        place = {"append": piece.append, "block": piece.block, "period": piece.period}
        ranges = {n: _range(rows[n]) for n in rows.column_names if rows[n].null_count < len(rows)}
        record = {**place, "rows": len(rows), "columns": ranges}
        roles, written = self._settings.roles, {"rows": stored}
        if roles.item is not None:
            for column in set(roles.columns) - set(rows.column_names):
                rows = rows.append_column(column, pa.nulls(len(rows), self._type_of(column)))
            coded = coded_rows(as_table(rows), roles)
            baskets, described, packing = self._baskets(coded, rows, ranges)
            record |= described
            written["baskets"] = self._draft.write("derived/{}.baskets.arrow", packed(packing))
            lessened = piece.cut_from and self._lessened(*piece.cut_from, coded.groups.count)
            described, counts = lessened or self._recorder.count(baskets)
            record, written = record | described, written | counts
        self._draft.put("part", name, record, **written)

    def _lessened(self, old: Part, removed: pa.Table, kept: int) -> Recorded | None:
        """An old part's counts without some rows, if those are a few whole baskets."""
        if old.ledger is None or not 0 < old.keyed - kept <= old.keyed // 4:
            return None
        version = self._draft.base
        coded = coded_rows(as_table(removed), self._settings.roles)
        if coded.groups.count + kept != old.keyed:
            return None
        with contextlib.suppress(Damaged):
            return self._recorder.subtract(old, version.stored(assemble(coded).baskets))
        return None

    def finish(self) -> None:
        self._recorder.finish()
        if self._labels is not self._known:
            store_labels(self._draft, self._labels)

    def _type_of(self, column: str) -> pa.DataType:
        return self._draft.version.fields[column].type

    def _parquet(self, rows: pa.Table) -> pa.Buffer:
        import pyarrow.parquet as pq

        roles, sink = self._settings.roles, pa.BufferOutputStream()
        rising = [
            field.name
            for field in rows.schema
            if field.name in (*roles.basket[:1], roles.time) and values.is_ticked(field.type)
            if not pa.types.is_timestamp(field.type)
        ]
        listed = [f"{f.name}.list.element" for f in rows.schema if pa.types.is_large_list(f.type)]
        pq.write_table(
            rows,
            sink,
            compression="zstd",
            use_dictionary=[name for name in rows.column_names if name not in rising] + listed,
            column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        )
        return sink.getvalue()

    def _baskets(
        self, coded: Rows, rows: pa.Table, ranges: Mapping[str, Any]
    ) -> tuple[Sets, dict[str, Any], dict[str, Any]]:
        """The baskets in stored codes, what the catalog says of them, and their file's arrays."""
        assembly, roles = assemble(coded), self._settings.roles
        mentioned = coded.items.labels.filter(to_arrow(coded.items.counts() > 0))
        self._labels, codes = naming.extend(self._labels, assembly.baskets.labels)
        baskets = assembly.baskets.recode(codes, self._labels)
        unbought = np.empty(0, np.int32)
        if len(mentioned) > len(codes):  # a condition on the rows can leave out their returns
            self._labels, unbought = naming.extend(self._labels, mentioned)
            baskets = Sets(baskets.offsets, baskets.codes, self._labels)
            unbought = np.setdiff1d(unbought, codes)
        packing = {
            "offsets": baskets.offsets.astype(np.uint32),
            "codes": narrowed(baskets.codes, np.uint16),
            "unbought": unbought,
        }
        emptied, firsts = coded.groups.count - len(baskets), coded.groups.first_rows()
        record: dict[str, Any] = {"baskets": len(baskets), "size": len(baskets.codes)}
        record |= {"emptied": emptied, "by_basket": []}
        if roles.basket:
            prints = keys.fingerprints(rows.select(roles.basket).take(to_arrow(firsts)))
            record["keys"] = [int(prints.min()), int(prints.max())]
            packing["keys"] = narrowed((prints - prints.min()).view(np.uint64))
        firsts = firsts if assembly.kept is None else firsts[assembly.kept]
        for name, (low, high, nulls) in ranges.items():
            is_constant = low is not None and low == high and not nulls
            is_own = name == roles.item or (name,) == roles.basket
            if not (is_constant or is_own) and (
                found := _by_basket(coded, rows[name], firsts, low)
            ):
                record["by_basket"].append(name)
                packing |= {f"{role}:{name}": array for role, array in found.items()}
        return baskets, record, packing


def _range(column: Column) -> list[Any]:
    ends: list[Any] = [None, None]
    if values.is_ordered(column.type):
        ends = [end.as_py() for end in pc.min_max(values.to_ticks(column)).values()]
        if column.type == pa.string() and max(map(len, ends)) > _LONGEST_END:
            ends = [None, None]
    return [*ends, column.null_count]


def _by_basket(coded: Rows, column: Column, firsts: Int64s, low: Any) -> dict[str, Any] | None:
    """The arrays that give each basket's value of a column, if it has just one."""
    if values.is_ticked(column.type) and not column.null_count:
        ticks: Array = filled(values.to_ticks(column), 0, np.int64)
        if first_varying(coded.groups, ticks) is not None:
            return None
        return {"column": narrowed((ticks[firsts] - low).view(np.uint64))}
    if not values.is_ordered(column.type) and column.type != pa.bool_():
        return None
    encoded = joined(column).dictionary_encode("encode")
    codes = arrays.to_numpy(encoded.indices, np.int32)
    if first_varying(coded.groups, codes) is not None:
        return None
    return {"column": narrowed(codes[firsts]), "labels": encoded.dictionary}


def store_labels(draft: Draft, labels: pa.Array) -> None:
    stored = draft.write("derived/{}.items.arrow", packed({"labels": labels}))
    draft.put("items", MAIN, {}, items=stored)
