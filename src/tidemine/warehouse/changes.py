"""The changes that a draft can undergo: rows arrive, and rows are taken back."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data.columns import blanked
from tidemine.runtime.arrays import Mask, to_arrow
from tidemine.runtime.errors import TidemineError, suggest
from tidemine.runtime.messages import counted
from tidemine.warehouse import joining, keys
from tidemine.warehouse.building import Builder, store_labels
from tidemine.warehouse.catalog import Draft
from tidemine.warehouse.cutting import Cuts, spelt_key
from tidemine.warehouse.entries import Entry
from tidemine.warehouse.files import Damaged
from tidemine.warehouse.intake import Incoming
from tidemine.warehouse.parts import Part, Piece
from tidemine.warehouse.selection import Selection
from tidemine.warehouse.version import MAIN, Version, schema_record

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Receipt:
    """What a write did. It is false if nothing changed."""

    summary: str
    name: str | None = None
    """The append that it concerned."""
    rows: int = 0
    """The rows written by an append or a replacement, or else those removed."""
    baskets: int = 0
    blocks: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.blocks)

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.notes])


def combined(receipts: Sequence[Receipt]) -> Receipt:
    """What several appends did together."""
    if len(receipts) == 1:
        return receipts[0]
    rows, baskets = sum(each.rows for each in receipts), sum(each.baskets for each in receipts)
    blocks = tuple(dict.fromkeys(block for each in receipts for block in each.blocks))
    notes = tuple(dict.fromkeys(note for each in receipts for note in each.notes))
    files = f"{sum(map(bool, receipts)):,} of {counted(len(receipts), 'file')}"
    summary = f"Appended {files}: {counted(rows, 'row')} in {counted(len(blocks), 'block')}."
    return Receipt(summary, None, rows, baskets, blocks, notes)


def checked_name(name: object, noun: str) -> str:
    """A user's name for something. It is stored as text in the catalog, and never names a file."""
    text = str(name) if isinstance(name, int) and not isinstance(name, bool) else name
    if (
        not isinstance(text, str)
        or not 0 < len(text) <= _LONGEST_NAME
        or not text.isprintable()
        or text != text.strip()
        or text in (".", "..")
        or set(text) & set("/\\")
    ):
        raise TidemineError(
            f"{name!r:.80} cannot name {noun}. Use up to {_LONGEST_NAME} printable characters, "
            "without slashes, or spaces at the ends."
        )
    return text


def entry_named(version: Version, kind: str, name: object) -> Entry:
    """The append or the model that a user means."""
    known = version.of_kind(kind)
    if (entry := known.get(str(name))) is None:
        listed = ", ".join(map(repr, list(known)[-10:])) + (" and more" if len(known) > 10 else "")
        hint = suggest(str(name)[:100], known) or (f" There are {listed}." if known else "")
        raise TidemineError(f"This warehouse has no {kind} named {name!r:.80}.{hint}")
    return entry


def append(draft: Draft, incoming: Incoming, name: str | None) -> Receipt:
    appends, digest = draft.version.of_kind("append"), incoming.digest()
    if twin := _stored_as(draft.version, digest):
        return Receipt(
            f"Nothing changed: this data is stored already, as the append {twin!r}.", twin
        )
    if name in appends:
        raise TidemineError(
            f"There is an append named {name!r} already, with other data. Choose another `name`, "
            "or use replace to correct it."
        )
    number = spare = 1 + max((entry.record["number"] for entry in appends.values()), default=0)
    while name is None or name in appends:
        name, spare = str(spare), spare + 1
    return _add(draft, incoming, name, number, digest, "Appended")


def replace(draft: Draft, incoming: Incoming, name: object) -> Receipt:
    entry, digest = entry_named(draft.version, "append", name), incoming.digest()
    parts = [part for part in draft.version.parts if part.append == entry.name]
    if (twin := _stored_as(draft.version, digest)) not in (None, entry.name):
        raise TidemineError(f"This data is stored already, as the append {twin!r}.")
    is_whole = entry.record["rows"] == sum(part.rows for part in parts)
    if twin and is_whole and all(part.files["rows"].is_sound() for part in parts):
        return Receipt(f"Nothing changed: {entry.name!r} holds this data already.", entry.name)
    _remove(draft, parts)
    _prune(draft)
    receipt = _add(draft, incoming, entry.name, entry.record["number"], digest, "Replaced with")
    if not receipt:
        raise TidemineError(f"The new data has no rows. To take {entry.name!r} out, drop it.")
    return receipt


def drop(draft: Draft, name: object) -> Receipt:
    name = entry_named(draft.version, "append", name).name
    parts = [part for part in draft.version.parts if part.append == name]
    _remove(draft, parts)
    _prune(draft)
    return _receipt(draft.base, "Dropped", name, parts)


def delete(draft: Draft, condition: str) -> Receipt:
    version = draft.version
    matched = Selection(version, condition).rows if version.parts else []
    if not matched:
        return Receipt("Nothing changed: no row passes the condition.")
    draft.is_forgetting = True
    _remove(draft, [part for part, _ in matched])
    builder = Builder(draft)
    builder.add(_left_of(part, mask, version) for part, mask in matched if mask is not None)
    builder.finish()
    _prune(draft)
    rows, baskets = (
        sum(getattr(part, name) for part in version.parts)
        - sum(getattr(part, name) for part in draft.version.parts)
        for name in ("rows", "baskets")
    )
    blocks = tuple(dict.fromkeys(part.block for part, _ in matched))
    summary = f"Deleted {counted(rows, 'row')} from {counted(len(blocks), 'block')}."
    return Receipt(summary, None, rows, max(baskets, 0), blocks)


def _left_of(part: Part, removed: Mask, version: Version) -> Piece:
    rows = part.read(version.schema)
    left = part.holding(rows.filter(to_arrow(~removed)))
    return left._replace(cut_from=(part, rows.filter(to_arrow(removed))))


def _add(
    draft: Draft, incoming: Incoming, name: str, number: int, digest: str, verb: str
) -> Receipt:
    before = draft.version
    stored = before.schema if before.parts else pa.schema([])
    rows, schema = joining.join(incoming, stored, before.settings, before.labels)
    settings = before.settings.spelt_as(schema.names)
    cuts = Cuts(rows, settings) if len(rows) else None
    if not cuts:
        return Receipt("Nothing changed: the data has no rows to store.", notes=incoming.notes)
    widened = [old for old in stored if old.type not in (pa.null(), schema.field(old.name).type)]
    notes = [
        f"Column {old.name!r} was stored as {old.type}, and is now {schema.field(old.name).type}."
        for old in widened
    ]
    if stored.names and (added := [n for n in schema.names if n not in stored.names]):
        notes.append(f"New columns, which are null in earlier rows: {', '.join(added)}.")
    if lacking := [n for n in stored.names if n not in rows.column_names]:
        notes.append(f"Columns that this data lacks, and are null in it: {', '.join(lacking)}.")
    if settings != before.settings:
        draft.put("settings", MAIN, settings.to_record())
    if schema != stored:
        draft.put("schema", MAIN, schema_record(schema))
    if widened:
        _rewrite(draft, before, schema)
    if settings.roles.basket:
        _refuse_overlap(cuts.keys, draft.version.parts)
    builder = Builder(draft)
    builder.add(cuts.pieces(name, number))
    builder.finish()
    listed: Iterable[Any] = draft.entries["part"].values()
    written = sum(part.rows for part in listed if part.append == name)
    record = {"number": number, "digest": digest, "rows": written, "file": incoming.file}
    draft.put("append", name, record | {"at": int(time.time())})
    parts = [part for part in draft.version.parts if part.append == name]
    return _receipt(before, verb, name, parts, (*incoming.notes, *cuts.notes, *notes))


def _stored_as(version: Version, digest: str) -> str | None:
    appends = version.of_kind("append").values()
    return next((entry.name for entry in appends if entry.record["digest"] == digest), None)


def _refuse_overlap(new: pa.Table, parts: list[Part]) -> None:
    if (found := keys.first_stored(new, parts)) is not None:
        row, part, total = found
        raise TidemineError(
            f"Basket {spelt_key(new, row)} is stored already, by the append {part.append!r}; in "
            f"all, {total:,} of these {len(new):,} baskets are. Nothing was written. Leave them "
            "out of the data, replace that append with it, or delete the stored ones first. If ids "
            "are reused, the warehouse needs a `basket` key of several columns."
        )


def _rewrite(draft: Draft, before: Version, schema: pa.Schema) -> None:
    """Store every part again under wider types, so that all the Parquet files agree."""
    for kind in ("part", "items", "ledger"):
        draft.clear(kind)

    def widened(part: Part) -> Piece:
        rows = part.read(before.schema)
        try:
            return part.holding(rows.cast(pa.schema(map(schema.field, rows.column_names))))
        except pa.ArrowException as error:
            raise TidemineError(
                f"This data needs wider types, which the stored rows do not fit: {error}"
            ) from None

    builder = Builder(draft)
    builder.add(map(widened, before.parts))
    builder.finish()


def _remove(draft: Draft, parts: Iterable[Part]) -> None:
    for part in parts:
        draft.remove("part", part.name)


def _prune(draft: Draft) -> None:
    """Forget the appends, ledgers, columns and items that no part has any more."""
    version = draft.version
    for kind in ("append", "ledger"):
        for name in version.of_kind(kind).keys() - {getattr(part, kind) for part in version.parts}:
            draft.remove(kind, name)
    if not version.parts:
        draft.clear("schema")
        draft.clear("items")
        return
    used = set(version.settings.required).union(*(part.ranges for part in version.parts))
    if len(fields := [field for field in version.schema if field.name in used]) < len(
        version.schema
    ):
        draft.put("schema", MAIN, schema_record(pa.schema(fields)))
    if version.of_kind("items"):
        with contextlib.suppress(Damaged):  # check will rebuild the file, and the items with it
            _prune_items(draft, version)


def _prune_items(draft: Draft, version: Version) -> None:
    unseen = version.alive.copy()
    for part in reversed(version.parts):
        stored = part.files["baskets"].arrays()
        unseen[stored["codes"]] = unseen[stored["unbought"]] = False
        if not unseen.any():
            return
    # Taking the values leaves no trace of the others in Arrow's buffers, as masking would.
    positions = blanked(to_arrow(np.arange(len(unseen))), version.alive & ~unseen)
    store_labels(draft, version.labels.take(positions))


def _receipt(
    version: Version, verb: str, name: str, parts: list[Part], notes: tuple[str, ...] = ()
) -> Receipt:
    rows, baskets = sum(part.rows for part in parts), sum(part.baskets for part in parts)
    blocks = tuple(dict.fromkeys(part.block for part in parts))
    size = counted(rows, "row")
    if version.settings.roles.item is not None:
        size = f"{counted(baskets, 'basket')} ({size})"
    summary = f"{verb} {size} in {counted(len(blocks), 'block')}: the append {name!r}."
    return Receipt(summary, name, rows, baskets, blocks, notes)
