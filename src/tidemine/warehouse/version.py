"""One version of a warehouse: what the catalog listed at one commit."""

import base64
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from tidemine.data import coding
from tidemine.data.columns import is_list, truth
from tidemine.data.labels import label_order, match
from tidemine.data.readers.table import find_column, no_such_column
from tidemine.data.sets import Sets
from tidemine.runtime.arrays import Int32s, Mask, to_arrow
from tidemine.warehouse.entries import Entry
from tidemine.warehouse.parts import Part
from tidemine.warehouse.settings import VIRTUAL, Settings

Entries: TypeAlias = Mapping[str, Mapping[str, Entry]]
"""By kind, and then by name."""

MAIN = "main"
"""The name of an entry that is alone of its kind."""


class Version:
    """Immutable. What is worked out from it is kept on it, and goes when it does."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        self.cache: dict[Any, Any] = {}

    def of_kind(self, kind: str) -> Mapping[str, Entry]:
        return self.entries.get(kind, {})

    @cached_property
    def settings(self) -> Settings:
        return Settings.from_record(self.entries["settings"][MAIN].record)

    @cached_property
    def schema(self) -> pa.Schema:
        """The stored columns."""
        if (entry := self.of_kind("schema").get(MAIN)) is None:
            return pa.schema([(name, pa.null()) for name in self.settings.required])
        return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(entry.record["arrow"])))

    @cached_property
    def fields(self) -> dict[str, pa.Field]:
        """The stored columns and the virtual ones."""
        virtual = [pa.field(name, pa.string()) for name in VIRTUAL]
        return {field.name: field for field in (*self.schema, *virtual)}

    def chosen(self, columns: Sequence[str] | str | None) -> pa.Schema:
        """These columns, however they are spelt; by default the stored ones."""
        if columns is None:
            return self.schema
        known, found = list(self.fields), []
        for name in [columns] if isinstance(columns, str) else columns:
            if (spelt := find_column(name, known)) is None:
                raise no_such_column(name, known)
            found.append(spelt)
        return pa.schema([self.fields[name] for name in dict.fromkeys(found)])

    @cached_property
    def parts(self) -> list[Part]:
        """In order of period, then of block, then of append."""
        numbers = {name: entry.record["number"] for name, entry in self.of_kind("append").items()}
        parts: list[Any] = list(self.of_kind("part").values())
        return sorted(parts, key=lambda p: (p.period is None, p.period, p.block, numbers[p.append]))

    @cached_property
    def labels(self) -> pa.Array:
        """The item that each stored code stands for; null once no row holds it any more."""
        if (entry := self.of_kind("items").get(MAIN)) is not None:
            return entry.files["items"].arrays()["labels"]
        kind = self.fields[self.settings.roles.item or VIRTUAL[0]].type
        kind = kind.value_type if is_list(kind) else kind
        return pa.nulls(0, pa.string() if kind == pa.null() else kind)

    @cached_property
    def codes(self) -> pa.Array:
        """The labels of sets that are in stored codes."""
        return numbering(len(self.labels))

    @cached_property
    def alive(self) -> Mask:
        return truth(self.labels.is_valid())

    @cached_property
    def items(self) -> pa.Array:
        """The labels without their gaps."""
        return self.labels.drop_null() if self.labels.null_count else self.labels

    @cached_property
    def _without_gaps(self) -> Int32s:
        return np.cumsum(self.alive, dtype=np.int32) - 1

    def public(self, baskets: Sets) -> Sets:
        """Baskets in stored codes, as the rest of the library may see them."""
        codes = baskets.codes
        if self.items is not self.labels:
            codes = coding.translate(codes, self._without_gaps)
        return Sets(baskets.offsets, codes, self.items)

    def stored(self, baskets: Sets) -> Sets:
        """Sets in stored codes, without any item that is not stored."""
        return baskets.recode(match(baskets.labels, self.labels), self.codes)

    def labelled(self, sets: Sets) -> Sets:
        """An answer in stored codes, coded in the order of the few labels that it uses."""
        used = np.flatnonzero(sets.item_counts)
        order = label_order(self.labels.take(to_arrow(used)))
        return Sets(sets.offsets, sets.codes, self.labels).keep(used[order])

    def file_names(self) -> set[str]:
        listed = (entry for named in self.entries.values() for entry in named.values())
        return {file.name for entry in listed for file in entry.files.values()}


def numbering(size: int) -> pa.Array:
    """Labels that are their own codes, and so cost nothing to match or to sort."""
    return to_arrow(np.arange(size, dtype=np.int32))


def schema_record(schema: pa.Schema) -> dict[str, Any]:
    """The schema as the catalog stores it, with a copy for people to read."""
    spelt = {field.name: str(field.type) for field in schema}
    return {"arrow": base64.b64encode(schema.serialize()).decode(), "columns": spelt}
