"""``Taxonomy``, and the view of it that one question takes."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.columns import pick
from tidemine.data.labels import as_text, match, text_array
from tidemine.data.readers.cells import whole_again
from tidemine.data.readers.opening import read_table
from tidemine.data.readers.table import MemoryTable, Table, fold
from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.patterns.extending import Extension, from_pairs
from tidemine.patterns.items import Items, Names, mask_of, names_of
from tidemine.patterns.rules.table import RuleTable
from tidemine.patterns.taxonomy import hierarchy
from tidemine.patterns.taxonomy.crossing import share_nothing
from tidemine.runtime.arrays import Int64s, Mask, to_arrow
from tidemine.runtime.errors import TidemineError, suggest
from tidemine.runtime.messages import counted, log, printable

_SHOWN = 3


class Taxonomy:
    """A hierarchy over items. It need not be a tree.

    Args:
        data: A file or a frame; or a dict from each child to its parent or parents.
        item: In a product table, the column that matches the items of the baskets.
        levels: Its columns of categories, from the finest to the coarsest.
        name: Its column of names, to show in place of the ids in `item`.
        child: In a table of links, the column of the lower nodes.
        parent: The column of the nodes above them.
        ignore_case: Put items and categories in lower case, as ``transactions`` can.
        encoding: That of a text file.
        sheet: The name of a spreadsheet's sheet, or its position from 0.
    """

    def __init__(
        self,
        data: Any,
        *,
        item: str | None = None,
        levels: Iterable[str] | str | None = None,
        name: str | None = None,
        child: str | None = None,
        parent: str | None = None,
        ignore_case: bool = False,
        encoding: str = "utf-8",
        sheet: str | int | None = None,
    ) -> None:
        levels = names_of(levels)
        products = [each for each in (item, *levels, name) if each is not None]
        links = [each for each in (child, parent) if each is not None]
        if isinstance(data, Mapping) and not (products or links):
            data, links = _links_of(data), ["child", "parent"]
        of_products = item is not None and len(products) > 1 and not links
        if not of_products and (products or len(links) < 2):
            raise TidemineError(
                "A taxonomy needs `item` with `levels` or `name`, for a product table; or else "
                "`child` and `parent`, for a table of links."
            )
        table = read_table(data, products + links, encoding=encoding, sheet=sheet)
        table.load([table.resolve(each) for each in products + links])
        if table.is_text:
            table = _with_whole_ids(table, products + links, links or products[:1])
        if item is None:
            self.hierarchy = hierarchy.from_edges(table, links[0], links[1], ignore_case)
        else:
            self.hierarchy = hierarchy.from_levels(table, item, levels, name, ignore_case)
        if not len(self.hierarchy.ids):
            raise TidemineError("The taxonomy lists no items.")
        self.path = table.path

    @property
    def levels(self) -> tuple[str, ...]:
        """What `level` and `across` take: the item column, then the others from the finest up."""
        return self.hierarchy.levels

    def __repr__(self) -> str:
        sizes = np.bincount(self.hierarchy.node_levels, minlength=len(self.levels))
        parts = [f"{level} ({size:,})" for level, size in zip(self.levels, sizes, strict=False)]
        if higher := sizes[len(self.levels) :].sum():
            parts.append(f"higher ({higher:,})")
        return printable(f"<Taxonomy: {' < '.join(parts)}>")

    def ancestors(self, item: Any) -> list[str]:
        """The labels of everything above an item; none if the taxonomy lacks it."""
        tree = self.hierarchy
        own = np.isin(tree.lower, match(text_array(names_of([item])), tree.ids))
        upper = tree.upper[own]
        return pick(tree.labels, upper[np.lexsort((upper, tree.link_levels[own]))]).to_pylist()


def _with_whole_ids(table: Table, names: list[str], ids: list[str]) -> MemoryTable:
    """The named columns, with ids such as 7.0 read as those of the baskets are."""
    columns = {table.resolve(name): table.raw(name) for name in names}
    for name in map(table.resolve, ids):
        columns[name] = whole_again(coding.code(columns[name], name)).decode()
    return MemoryTable(columns, len(table), table.path)


def _links_of(parents: Mapping[Any, Items]) -> MemoryTable:
    pairs = [
        (names_of([child])[0], parent)
        for child, above in parents.items()
        for parent in names_of(above) or ("",)
    ]
    columns = {
        name: text_array(pair[i] for pair in pairs) for i, name in enumerate(("child", "parent"))
    }
    return MemoryTable(columns, len(pairs))


class Levels(Extension):
    """A taxonomy at some of its levels. At a single one, labels need no prefix."""

    notes: Names = ()

    def __init__(self, taxonomy: Taxonomy, level: Items = None) -> None:
        if not isinstance(taxonomy, Taxonomy):
            raise TidemineError(
                "`taxonomy` must be a Taxonomy, such as "
                'tidemine.Taxonomy(products, item="product", levels=["category"]).'
            )
        self.tree = tree = taxonomy.hierarchy
        self.inputs = (str(taxonomy.path),) if taxonomy.path else ()
        self.asked = [self._level("level", name) for name in names_of(level)]
        if level is not None and not self.asked:
            raise TidemineError(f"`level` is empty. Name one of {', '.join(tree.levels)}.")
        self.chosen = np.full(len(tree.levels) + 1, level is None)
        self.chosen[self.asked] = True
        self.single = len(set(self.asked)) == 1 or len(tree.levels) == 1
        self.labels = tree.labels
        if self.single:
            bare = self.chosen[tree.node_levels]
            nodes = np.arange(len(bare)) + len(bare) * bare
            self.labels = _distinct(pick(pa.concat_arrays([tree.labels, tree.names]), nodes))
        if len(tree.lower) and not (self.single and tree.prefix):
            links = np.column_stack([tree.lower, tree.upper])
            if tree.prefix:  # an item that stands in for its missing categories has no links here
                links = links[self.chosen[tree.node_levels[links]].all(axis=1)]
            self.apart = Sets.from_matrix(np.sort(links), self.labels)

    def _level(self, option: str, name: str) -> int:
        levels = self.tree.levels
        folded = [fold(each) for each in levels]
        if fold(name) not in folded:
            raise TidemineError(
                f"`{option}` names {name!r}, which is not a level of the taxonomy."
                f"{suggest(name, levels)} Its levels are {printable(', '.join(levels))}."
            )
        return folded.index(fold(name))

    @cached_property
    def _lineages(self) -> Sets:
        """For each listed item, its nodes at the chosen levels, or else the item itself."""
        tree, size = self.tree, len(self.tree.ids)
        links = (tree.lower < size) & self.chosen[tree.link_levels]
        lower, upper = tree.lower[links], tree.upper[links]
        selves = np.flatnonzero(self.chosen[0] | (np.bincount(lower, minlength=size) == 0))
        return from_pairs(np.append(selves, lower), np.append(selves, upper), size, self.labels)

    def images(self, labels: pa.Array) -> Sets:
        rows = match(labels, self.tree.ids).astype(np.int64)
        unlisted = np.flatnonzero(rows < 0)
        lineages = self._lineages
        if len(unlisted):
            prefix = "" if self.single and self.chosen[0] else self.tree.prefix
            own = hierarchy.prefixed(prefix, as_text(pick(labels, unlisted)))
            rows[unlisted] = len(lineages) + np.arange(len(own))
            lineages = Sets(
                np.append(lineages.offsets, len(lineages.codes) + 1 + np.arange(len(own))),
                np.append(lineages.codes, len(self.labels) + np.arange(len(own))),
                _distinct(pa.concat_arrays([self.labels, own])),
            )
        return lineages.take(rows)

    def resolve(self, option: str, name: str, known: pa.Array) -> Names:
        """A label, a bare name or an id means its node. A level, or a node above those that are
        mined, means the items in it."""
        tree, wanted = self.tree, (name,)
        if mask_of(wanted, known).any():
            return wanted
        nodes = mask_of(wanted, tree.labels) | (match(tree.names, text_array(wanted)) == 0)
        for id_ in (name, name.removeprefix(tree.prefix)):
            nodes[: len(tree.ids)] |= mask_of((id_,), tree.ids)
        present = match(self.labels, known) >= 0
        meant = self._labels_of(nodes & present) or self._labels_of(nodes)
        if len(meant) > 1:
            raise TidemineError(
                f"`{option}` names {name!r}, which could be {' or '.join(map(repr, meant))}. "
                "Say which."
            )
        if meant and not (nodes & present).any():
            beneath = np.zeros(len(nodes), bool)
            beneath[tree.lower[nodes[tree.upper]]] = True
            if not (beneath & present).any():
                raise TidemineError(
                    f"`{option}` names {meant[0]!r}, which the data does not hold at this `level`."
                )
            return self._labels_of(beneath & present)
        if not meant and name in tree.levels:
            meant = self._labels_of(present & (tree.node_levels == tree.levels.index(name)))
        if not meant and mask_of((tree.prefix + name,), known).any():
            return (tree.prefix + name,)
        if not meant:
            hint = suggest(name, tree.names.filter(to_arrow(present)).to_pylist())
            raise TidemineError(f"`{option}` names {name!r}, which is not an item here.{hint}")
        return meant

    def _labels_of(self, nodes: Mask) -> Names:
        return tuple(pick(self.labels, np.flatnonzero(nodes)).to_pylist())

    def check(self, source: Source) -> None:
        """Warn of the source's items that the taxonomy does not place."""
        items, tree, notes = source.catalogue(), self.tree, []
        rows = match(items, tree.ids)
        if len(items) and np.all(rows < 0):
            raise TidemineError(
                f"The taxonomy lists none of the items: they look like {_some(items)}, and its "
                f"column {tree.levels[0]!r} holds {_some(tree.ids)}. Name the column that matches."
            )
        alone = np.append(self._lineages.codes[self._lineages.offsets[:-1]], -1)[rows] == rows
        for missing, reason in (
            (rows < 0, "not in the taxonomy"),
            ((rows >= 0) & alone & ~self.chosen[0], "with nothing at this `level`"),
        ):
            if missing.any():
                these = pick(items, np.flatnonzero(missing))
                notes.append(
                    f"Kept {counted(len(these), 'item')} {reason}, unchanged: {_some(these)}."
                )
                log.warning(notes[-1])
        self.notes = tuple(notes)

    def describe(self, min_count: int) -> tuple[Mapping[str, Any], Names]:
        levels = list(self.tree.levels)
        asked = {"level": [levels[each] for each in self.asked]} if self.asked else {}
        return {"taxonomy": levels, **asked}, self.notes

    def crossing(self, across: str) -> Callable[[RuleTable], Mask]:
        """The test that a rule's sides share no node of a level. A higher node covers them all."""
        tree, level = self.tree, self._level("across", across)
        if level == 0:
            raise TidemineError(
                f"`across` needs a level above the items, such as {tree.levels[-1]!r}."
                if len(tree.levels) > 1
                else "`across` needs a taxonomy with `levels`."
            )
        own = np.flatnonzero(tree.node_levels == level)
        up, down = tree.link_levels == level, tree.node_levels[tree.lower] == level
        nodes: Int64s = np.concatenate([own, tree.lower[up], tree.upper[down]])
        covered = np.concatenate([own, tree.upper[up], tree.lower[down]])
        covers = from_pairs(nodes, covered, len(self.labels) + 1, self.labels)

        def test(table: RuleTable) -> Mask:
            rows = match(table.family.sets.labels, self.labels)
            return share_nothing(table, covers.take(np.where(rows < 0, len(self.labels), rows)))

        return test


def _distinct(labels: pa.Array) -> pa.Array:
    """The labels with a mark after each that repeats an earlier one, so that none merge."""
    while len(pc.unique(labels)) < len(labels):
        firsts = match(labels, labels[:])
        texts = enumerate(labels.to_pylist())
        labels = text_array(text if firsts[i] == i else f"{text} (id)" for i, text in texts)
    return labels


def _some(labels: pa.Array) -> str:
    first = ", ".join(f"{each!r:.60}" for each in labels.sort()[:_SHOWN].to_pylist())
    return f"{first} and {len(labels) - _SHOWN:,} more" if len(labels) > _SHOWN else first
