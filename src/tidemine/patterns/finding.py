"""Finding the sets that a question asks for, on any source and by any method.

The engine takes the constraints into its search. Any other method finds all the frequent sets,
and the same answer is then selected from those.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, MiningSource, Source
from tidemine.data.thresholds import whole
from tidemine.patterns import engine, lattice
from tidemine.patterns.items import Names, mask_of
from tidemine.patterns.methods import METHODS
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Mask
from tidemine.runtime.errors import TidemineError, check_choice


@dataclass(frozen=True)
class SetQuery:
    """Which frequent sets are wanted. Each field only selects; none changes a count."""

    kind: str = "all"
    min_length: int = 1
    max_length: int | None = None
    include: Names = ()
    exclude: Names = ()
    one_of: Names = ()
    """If any are named, a set holds at least one of them."""
    only: Names = ()
    """If any are named, a set holds nothing else."""
    apart: Sets | None = None
    """Groups of items of which a set holds at most one. Other sets do not exist, even for the
    purposes of `kind`."""
    method: str = "auto"

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, engine.KINDS)
        # As plain integers: the engine would compile again for each of NumPy's.
        object.__setattr__(self, "min_length", whole("min_length", self.min_length))
        if self.max_length is not None:
            longest = whole("max_length", self.max_length, least=self.min_length)
            object.__setattr__(self, "max_length", longest)
        if both := [name for name in self.include if name in self.exclude]:
            raise TidemineError(f"{both[0]!r} is both demanded and in `exclude`; choose one.")

    @property
    def is_downward_closed(self) -> bool:
        """Whether every subset of a wanted set is wanted too."""
        return self.kind == "all" and self.min_length == 1 and not (self.include or self.one_of)

    def capped(self, max_length: int | None) -> "SetQuery":
        """With a further limit on length, though never one below `min_length`."""
        if max_length is None:
            return self
        cap = min(max(max_length, self.min_length), self.max_length or 2**62)
        return replace(self, max_length=cap)

    def allowed(self, sets: Sets) -> Mask:
        """Which of their labels a wanted set may hold."""
        allowed = ~mask_of(self.exclude, sets.labels)
        return allowed & mask_of(self.only, sets.labels) if self.only else allowed

    def passing(self, sets: Sets) -> Mask:
        """Which sets meet the conditions on their length and items."""
        lengths = sets.lengths
        keep = (lengths >= self.min_length) & (lengths <= (self.max_length or 2**62))
        if self.exclude or self.only:
            keep &= sets.number_of(~self.allowed(sets)) == 0
        if self.include:
            keep &= sets.number_of(mask_of(self.include, sets.labels)) == len(self.include)
        if self.one_of:
            keep &= sets.number_of(mask_of(self.one_of, sets.labels)) > 0
        return keep


def methods_of(source: Source) -> list[str]:
    own = source.methods if isinstance(source, MiningSource) else ()
    return list(dict.fromkeys(["auto", *own, *METHODS]))


def find_sets(source: Source, min_count: int, query: SetQuery, limit: int) -> Counted:
    """The wanted sets, coded in the order of their labels. Raises TooManyResults past `limit`."""
    check_choice("method", query.method, methods_of(source))
    plain = query.is_downward_closed and not (query.exclude or query.only or query.apart)
    mines_itself = isinstance(source, MiningSource) and (plain or not source.loadable)
    # Whether a set is closed or maximal shows in the sets with one item more.
    max_length = query.max_length and query.max_length + (query.kind != "all")
    if query.method == "auto" and not mines_itself:
        if query.kind == "all" or query.apart is None:
            found = _search(source.coded(), min_count, query, limit)
            return replace(found, sets=found.sets.alphabetical())
        with_supersets = replace(query, kind="all", max_length=max_length, exclude=(), only=())
        return _select(find_sets(source, min_count, with_supersets, limit), query)

    if isinstance(source, MiningSource) and query.method in (*source.methods, "auto"):
        family = source.frequent(
            min_count, max_length=max_length, method=query.method, max_results=limit
        )
    else:
        family = METHODS[query.method](source, min_count, max_length=max_length, max_results=limit)
    family = replace(family, sets=family.sets.alphabetical())
    if query.apart is not None:
        family = family.take(lattice.free_of_clashes(family.sets, query.apart))
    return family if plain else _select(family, query)


def _select(family: Counted, query: SetQuery) -> Counted:
    keep = query.passing(family.sets)
    return family.take(keep if query.kind == "all" else keep & lattice.condense(family, query.kind))


def _search(baskets: Sets, min_count: int, query: SetQuery, limit: int) -> Counted:
    """Run the engine on just the baskets and items that can matter."""
    if not (query.include or query.exclude or query.one_of or query.only):
        return _mine(baskets, min_count, query, limit)
    included, wanted = (mask_of(names, baskets.labels) for names in (query.include, query.one_of))
    allowed = query.allowed(baskets)
    free_choice = not query.one_of or bool((included & wanted).any())
    if query.include:
        rows, held = baskets.holding(included & allowed)
        baskets = baskets.take(rows[held == len(query.include)])
    elif query.one_of:
        baskets = baskets.take(baskets.holding(wanted & allowed)[0])

    # A set's task is its highest code. So the items that it needs one of are coded above the rest,
    # and barred items above those, where they can still show that a set is not closed or maximal.
    adding = query.kind == "all" and query.apart is None and bool(query.include)
    needed = allowed if free_choice else allowed & wanted
    if query.include and not adding and free_choice:
        needed = included
    usable = baskets.item_counts >= min_count
    if query.kind == "all":
        usable &= allowed & ~included if adding else allowed
    codes = np.flatnonzero(usable)
    codes = codes[np.lexsort((-baskets.item_counts[codes], needed[codes], ~allowed[codes]))]
    narrowed, roots = baskets.keep(codes), (needed & allowed)[codes]
    if not adding:
        found = _mine(narrowed, min_count, query, limit, roots)
        return found if query.apart is None else found.take(query.passing(found.sets))

    rest = _mine(narrowed, min_count, query, limit, roots, spare=len(query.include))
    found = _with_items(rest, baskets.labels.filter(arrays.to_arrow(included)), len(baskets))
    return found.take(query.passing(found.sets) & (found.counts >= min_count))


def _mine(
    baskets: Sets,
    min_count: int,
    query: SetQuery,
    limit: int,
    roots: Mask | None = None,
    spare: int = 0,
) -> Counted:
    """The engine, leaving room in each set for `spare` more items."""
    return engine.mine(
        baskets,
        min_count,
        kind=query.kind,
        min_length=max(1, query.min_length - spare),
        max_length=query.max_length and query.max_length - spare,
        max_results=limit,
        roots=roots,
        apart=query.apart,
    )


def _with_items(found: Counted, items: pa.Array, count: int) -> Counted:
    """Each set with `items` added, and then `items` alone, which has `count`."""
    labels, added = naming.extend(found.sets.labels, items)
    ends = np.append(found.sets.offsets[1:], found.sets.offsets[-1])
    codes = np.insert(found.sets.codes, np.repeat(ends, len(added)), np.tile(added, len(ends)))
    offsets = np.append(0, ends) + len(added) * np.arange(len(ends) + 1)
    return replace(found, sets=Sets(offsets, codes, labels), counts=np.append(found.counts, count))
