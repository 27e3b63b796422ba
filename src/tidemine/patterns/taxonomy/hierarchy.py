"""A hierarchy as nodes and links, read from a product table or from child and parent pairs."""

import graphlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.coding import Coded
from tidemine.data.columns import is_text, joined, pick
from tidemine.data.labels import as_text, extend, match, text_array
from tidemine.data.readers.table import Table
from tidemine.runtime.arrays import Array, Int64s, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import log, printable

MAX_LINKS = 5_000_000
"""The most pairs of a node and an ancestor that child and parent pairs may imply."""

_CYCLE_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Link ``i`` says that node ``lower[i]`` lies under node ``upper[i]``, at any distance."""

    levels: tuple[str, ...]
    """Their names, starting with that of the items."""
    ids: pa.Array
    """What baskets call the first nodes. No basket holds the others."""
    names: pa.Array
    """What people call each node. Two levels may use one name."""
    labels: pa.Array
    """The names made distinct, as in ``category:bread``."""
    node_levels: Int64s
    lower: Int64s
    upper: Int64s
    link_levels: Int64s
    """The level that each link reaches, which is past the last if it has no name."""
    prefix: str
    """What the label of an item starts with."""


def from_levels(
    table: Table, item: str, levels: Sequence[str], name: str | None, ignore_case: bool
) -> Hierarchy:
    """Each item lies under the values in its own rows, whatever else shares those values."""
    columns = [table.resolve(each) for each in (item, *levels)]
    if repeated := [column for column in columns if columns.count(column) > 1]:
        raise TidemineError(f"The taxonomy names column {repeated[0]!r} for two levels; use one.")
    coded = [_nodes(table, column, ignore_case) for column in columns]
    names = [as_text(each.labels) for each in coded]
    if name is not None:
        names[0] = _item_names(coded[0], _coded(table, name), table.resolve(name))
    sizes = np.array([len(each) for each in names])
    starts = np.cumsum(sizes) - sizes
    links = []
    for low, high in itertools.combinations(range(len(columns)), 2):
        lower, upper = _distinct_pairs(coded[low].codes, coded[high].codes)
        links.append([lower + starts[low], upper + starts[high], np.full(len(lower), high)])
    lower, upper, reached = np.concatenate([np.empty((3, 0), np.int64), *links], axis=1)
    labels = [prefixed(f"{column}:", each) for column, each in zip(columns, names, strict=True)]
    return Hierarchy(
        tuple(columns),
        coded[0].labels,
        pa.concat_arrays(names),
        pa.concat_arrays(labels),
        np.repeat(np.arange(len(sizes)), sizes),
        *(lower, upper, reached, f"{columns[0]}:"),
    )


def from_edges(table: Table, child: str, parent: str, ignore_case: bool) -> Hierarchy:
    """Nodes share one namespace. The two named levels are the leaves and their parents."""
    columns = table.resolve(child), table.resolve(parent)
    if columns[0] == columns[1]:
        raise TidemineError(f"Column {columns[0]!r} cannot be both the `child` and the `parent`.")
    children, parents = (_nodes(table, column, ignore_case) for column in columns)
    ids, mapping = extend(as_text(children.labels), as_text(parents.labels))
    below, above = _distinct_pairs(children.codes, coding.translate(parents.codes, mapping))
    ancestors = _ancestors(below, above, ids)
    lower = np.repeat(np.array(list(ancestors), np.int64), [len(a) for a in ancestors.values()])
    upper = np.fromiter(itertools.chain.from_iterable(ancestors.values()), np.int64, len(lower))
    inner = np.bincount(above, minlength=len(ids)) > 0
    direct = np.isin(lower << 32 | upper, below << 32 | above) & ~inner[lower]
    node_levels = np.where(inner, 2, 0)
    node_levels[upper[direct]] = 1
    return Hierarchy(columns, ids, ids, ids, node_levels, lower, upper, np.where(direct, 1, 2), "")


def prefixed(prefix: str, names: pa.Array) -> pa.Array:
    return pc.binary_replace_slice(names, 0, 0, prefix)


def _coded(table: Table, name: str) -> Coded:
    return coding.code(table.raw(name), name).alphabetical()


def _nodes(table: Table, name: str, ignore_case: bool) -> Coded:
    coded = _coded(table, name)
    if not is_text(coded.labels.type):
        return coded
    lower = pc.utf8_lower(coded.labels)
    if ignore_case:
        return coded.relabel(lower).alphabetical()
    firsts = match(lower, lower[:])
    if len(later := np.flatnonzero(firsts != np.arange(len(lower)))):
        first, second = (coded.labels[at].as_py() for at in (firsts[later[0]], later[0]))
        log.warning(
            f"Column {name!r} of the taxonomy has names that differ only in case, such as "
            f"{first!r} and {second!r}. They are kept apart; `ignore_case=True` merges them."
        )
    return coded


def _distinct_pairs(first: Array, second: Array) -> tuple[Int64s, Int64s]:
    """Each pair in which neither code is missing, once and in order."""
    keys = np.sort((first.astype(np.int64) << 32 | second)[(first >= 0) & (second >= 0)])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & 0xFFFFFFFF


def _item_names(ids: Coded, names: Coded, column: str) -> pa.Array:
    """Each item's name, or its id if it has none. Items that share a name add their ids to it."""
    items, named = _distinct_pairs(ids.codes, names.codes)
    if len(twice := np.flatnonzero(np.diff(items) == 0)):
        item = ids.labels[items[twice[0]]].as_py()
        first, second = pick(names.labels, named[twice[0] :][:2]).to_pylist()
        raise TidemineError(
            f"Column {column!r} of the taxonomy calls item {item!r} both {first!r} and {second!r}. "
            "Keep one name for each item."
        )
    codes = np.full(len(ids.labels), -1)
    codes[items] = named
    texts = as_text(ids.labels)
    shown = joined(pc.coalesce(pick(as_text(names.labels), codes), texts))
    opening, closing, nothing = text_array([" (", ")", ""])
    while True:  # a second round only where a name already looks like "name (id)"
        firsts = match(shown, shown[:])
        shared = np.bincount(firsts, minlength=len(shown))[firsts] > 1
        if not shared.any():
            return shown
        longer = pc.binary_join_element_wise(shown, opening, texts, closing, nothing)
        shown = pc.if_else(to_arrow(shared), longer, shown)


def _ancestors(below: Int64s, above: Int64s, ids: pa.Array) -> dict[int, set[int]]:
    parents: dict[int, list[int]] = {}
    for child, parent in zip(below.tolist(), above.tolist(), strict=True):
        parents.setdefault(child, []).append(parent)
    try:
        order = list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        cycle = [printable(ids[node].as_py()) for node in reversed(error.args[1])]
        if len(cycle) > _CYCLE_SHOWN:
            cycle[_CYCLE_SHOWN - 2 : -1] = ["..."]
        raise TidemineError(
            f"The taxonomy has a cycle: {' -> '.join(cycle)}. Remove one of these links. If two "
            "levels use one name, rename one, or give each level a column and set `levels`."
        ) from None
    ancestors: dict[int, set[int]] = {}
    links = 0
    for node in order:
        own = parents.get(node, [])
        ancestors[node] = set(own).union(*(ancestors[parent] for parent in own))
        links += len(ancestors[node])
        if links > MAX_LINKS:
            raise TidemineError(
                f"The taxonomy implies over {MAX_LINKS:,} pairs of a node and an ancestor. Check "
                "`child` and `parent`, or leave out the items that were never sold."
            )
    return ancestors
