"""Names in place of ids, in an answer that was found without a taxonomy."""

import re
from collections.abc import Callable
from typing import TypeVar

import pyarrow as pa

from tidemine.data import coding
from tidemine.data.columns import is_list, joined, list_parts, pick
from tidemine.data.labels import as_text, text_array
from tidemine.patterns.taxonomy import Taxonomy
from tidemine.results.result import Result
from tidemine.runtime.arrays import offsets_of, to_arrow

R = TypeVar("R", bound=Result)

_OF_ITEMS = ("items", "antecedent", "consequent", "sequence", "explained_by", "item", "value")
_AROUND_ITEMS = re.compile(r"(^then |^rise of |^fall of | \+ )")


def with_names(found: R, taxonomy: Taxonomy) -> R:
    """The same rows in the same order. An item that the taxonomy lacks keeps its id."""
    tree = taxonomy.hierarchy
    names: dict[str, str]
    names = dict(zip(as_text(tree.ids).to_pylist(), tree.names.to_pylist(), strict=False))

    def name(text: str) -> str:
        # A change spells out its cause, and the steps of a sequence, in words.
        is_phrase = found.kind == "changes" and text not in names
        parts = _AROUND_ITEMS.split(text) if is_phrase else [text]
        return "".join(names.get(part, part) for part in parts)

    table = found.to_arrow()
    for at, column in enumerate(table.column_names):
        if column in _OF_ITEMS:
            table = table.set_column(at, column, _renamed(table[at], name))
    return type(found).from_arrow(table, found.provenance)


def _renamed(values: pa.Array | pa.ChunkedArray, name: Callable[[str], str]) -> pa.Array:
    if is_list(values.type):
        lengths, inner = list_parts(values)
        return pa.LargeListArray.from_arrays(to_arrow(offsets_of(lengths)), _renamed(inner, name))
    coded = coding.code(joined(values))
    return pick(text_array(map(name, as_text(coded.labels).to_pylist())), coded.codes)
