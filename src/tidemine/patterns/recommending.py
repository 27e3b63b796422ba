"""Completing carts: every rule whose antecedent is in a cart votes for its consequent."""

import time
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data.columns import pick
from tidemine.data.loading import transactions
from tidemine.data.readers.frames import is_frame
from tidemine.data.readers.values import cell_text
from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.data.thresholds import whole
from tidemine.patterns.extending import Extended, Extension
from tidemine.patterns.items import Items, names_of
from tidemine.patterns.taxonomy.taxonomy import Levels, Taxonomy
from tidemine.patterns.voting import SCORES, Ballot
from tidemine.results import columns
from tidemine.results.plain import PlainTable
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Mask
from tidemine.runtime.errors import TidemineError, check_choice, suggest
from tidemine.runtime.messages import counted

if TYPE_CHECKING:
    from tidemine.patterns.rules import Rules

_OPTIONS = ("by", "exclude", "fill", "taxonomy")
_SHOWN = 3


class Recommendations(PlainTable):
    """Columns: ``item``, ``score``, and the ``antecedent``, ``count``, ``confidence`` and ``lift``
    of the strongest rule behind it. A batch starts with the cart and the ``rank``."""

    noun = "suggestion"

    @property
    def items(self) -> list[Any]:
        """The suggested labels, in order."""
        return self.column("item").to_pylist()


class _Prepared:
    """What is kept between calls on one set of rules."""

    def __init__(self, labels: pa.Array) -> None:
        self.labels = labels
        self.ballots: dict[str, Ballot] = {}
        self.nearest = lru_cache(lambda name: suggest(name, self.codes))

    @cached_property
    def codes(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(naming.as_text(self.labels).to_pylist())}


_PREPARED: "weakref.WeakKeyDictionary[Rules, _Prepared]" = weakref.WeakKeyDictionary()


def recommend(
    rules: "Rules",
    cart: Any,
    n: int = 5,
    *,
    by: str = "votes",
    exclude: Items = None,
    fill: bool = False,
    taxonomy: Taxonomy | None = None,
    **unknown: Any,
) -> Recommendations:
    """Up to `n` items for a cart, none of them in it. Ties go by the items' labels.

    Args:
        cart: A list of items; or a batch, as a list of such lists or a source.
        by: ``"votes"`` pools the rules that apply. ``"confidence"`` and ``"lift"`` take the best.
        exclude: Items never to suggest.
        fill: Make up `n` with best sellers, which have an empty antecedent and a score of 0.
        taxonomy: The one that stored rules were mined with, to put the cart in their terms.
    """
    started = time.perf_counter()
    for name in unknown:
        raise TidemineError(f"`{name}` is not an option of recommend.{suggest(name, _OPTIONS)}")
    check_choice("by", by, SCORES)
    prepared = _PREPARED.get(rules)
    if prepared is None or by not in prepared.ballots:
        table = rules.coded()
        prepared = _PREPARED.setdefault(rules, _Prepared(table.family.sets.labels))
        prepared.ballots[by] = Ballot(table, by)
    ballot, labels = prepared.ballots[by], prepared.labels
    extension = _extension(rules, ballot, taxonomy)

    given, keys = _carts(cart)
    carts = given if extension is None else _extended(given, extension)
    notes: tuple[str, ...] = ()
    if keys is None:
        mapping = [prepared.codes.get(name, -1) for name in carts.labels.to_pylist()]
        carts = carts.recode(np.array(mapping), labels)
        notes = (
            _strangers(given.labels.to_pylist(), prepared, "the cart") if extension is None else ()
        )
    excluded = names_of(exclude)
    barred = _barred(excluded, prepared, extension)
    if extension is None:
        notes += _strangers(excluded, prepared, "`exclude`")
    votes = ballot.count(carts.coded_as(labels), whole("n", n), barred, fill)

    made: dict[str, columns.Column] = {}
    for name, key in (keys or {}).items():
        made[name] = columns.stored(pick(key, votes.carts))
    if keys is not None:
        made["rank"] = columns.numbers(votes.ranks)
    made |= ballot.columns(votes)
    if not len(votes.carts):
        other = "" if fill else ", or set `fill=True`"
        notes += (f"No rule applies. Mine at a lower threshold{other}.",)
    provenance = replace(
        rules.provenance,
        options={**rules.provenance.options, "n": int(n), "by": by, "fill": bool(fill)},
        work={"carts": len(carts)},
        notes=notes,
        seconds=time.perf_counter() - started,
    )
    return Recommendations(made, len(votes.carts), provenance)


def _carts(cart: Any) -> tuple[Sets, dict[str, pa.Array] | None]:
    """The carts and, for a batch, the columns that tell them apart."""
    if isinstance(cart, Source):
        loaded = cart.load()
        if loaded.keys is not None:
            return loaded.baskets, {
                f"cart_{name}" if len(loaded.keys.columns) > 1 else "cart": loaded.keys[name]
                for name in loaded.keys.column_names
            }
        carts = loaded.baskets
    elif is_frame(cart) or cart is None:
        raise TidemineError(
            "A cart is a list of items. For a batch, give a list of lists, or load a table with "
            "tidemine.transactions."
        )
    else:
        listed = [cart] if isinstance(cart, str) or not isinstance(cart, Iterable) else list(cart)
        if not listed or isinstance(listed[0], str) or not isinstance(listed[0], Iterable):
            present = [item for item in listed if cell_text(item) is not None]
            names = tuple(dict.fromkeys(name.strip() for name in names_of(present)))
            return Sets.from_matrix(np.arange(len(names))[None], naming.text_array(names)), None
        carts = transactions(listed).baskets
    return carts, {"cart": arrays.to_arrow(np.arange(len(carts)))}


def _extension(rules: "Rules", ballot: Ballot, taxonomy: Taxonomy | None) -> Extension | None:
    source, options = ballot.table.family.source, rules.provenance.options
    if taxonomy is not None:
        return Levels(taxonomy, options.get("level"))
    if isinstance(source, Extended):
        return source.extension
    if "taxonomy" in options and len(options.get("level", ())) != 1:
        raise TidemineError("These rules were mined across levels. Give the same `taxonomy`.")
    return None


def _extended(carts: Sets, extension: Extension) -> Sets:
    """Carts may hold the items of the baskets, or labels of the rules."""
    both = Sets.concat([extension.extend(carts), carts])
    both = both.take(np.arange(len(both)).reshape(2, -1).T.ravel())
    return Sets.from_codes(both.offsets[::2], both.codes, both.labels)


def _strangers(given: Sequence[str], prepared: _Prepared, place: str) -> tuple[str, ...]:
    names = [name for name in given if name not in prepared.codes]
    if not names:
        return ()
    shown = ", ".join(map(repr, names[:_SHOWN])) + ", ..." * (len(names) > _SHOWN)
    hint = prepared.nearest(names[0]) if len(names) == len(given) else ""
    return (f"No rule mentions {counted(len(names), 'item')} of {place}: {shown}.{hint}",)


def _barred(names: tuple[str, ...], prepared: _Prepared, extension: Extension | None) -> Mask:
    barred = np.zeros(len(prepared.labels) + 1, bool)
    for name in names:
        meant = _meant(name, prepared.labels, extension) if extension else (name,)
        barred[[prepared.codes.get(each, -1) for each in meant]] = True
    return barred[:-1]


def _meant(name: str, labels: pa.Array, extension: Extension) -> tuple[str, ...]:
    try:
        return extension.resolve("exclude", name, labels)
    except TidemineError:  # an item that no rule mentions is barred already, and no mistake
        own = extension.extend(Sets.from_matrix(np.zeros((1, 1)), naming.text_array([name])))
        return extension.resolve("exclude", name, naming.extend(labels, own.labels)[0])
