"""The one taxonomy that an explorer was started with."""

from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from tidemine.data.readers.table import fold
from tidemine.data.source import Source
from tidemine.language import parse, spelling
from tidemine.language.syntax import Origin, Place
from tidemine.patterns.extending import Extended
from tidemine.patterns.items import Items, names_of
from tidemine.patterns.taxonomy.taxonomy import Levels, Taxonomy

_NAME = Place("taxonomy", is_name=True)
_CHOICES = ("level", "across")


@dataclass(frozen=True)
class Categories:
    taxonomy: Taxonomy
    level: Items = None
    origin: str = _NAME.text
    """What follows TAXONOMY in a statement."""

    def __str__(self) -> str:
        at = ", ".join(map(spelling.name, names_of(self.level)))
        return f"TAXONOMY {self.origin}" + f" AT {at}" * bool(at)

    @property
    def chosen(self) -> list[str]:
        """The levels that are mined, from the finest up."""
        named = set(map(fold, names_of(self.level)))
        return [each for each in self.taxonomy.levels if not named or fold(each) in named]

    def finest(self) -> Self:
        """At one level, for a verb that takes no more."""
        return replace(self, level=self.chosen[0]) if len(self.chosen) > 1 else self

    def check(self, source: Source) -> None:
        Levels(self.taxonomy, self.level).check(source)

    def labels(self, source: Source) -> pa.Array:
        """The items that patterns of `source` are made of."""
        return Extended(source, Levels(self.taxonomy, self.level)).catalogue()

    def own(self, clause: Origin) -> Origin | None:
        """A statement's clause with this taxonomy under its name; None if it means another."""
        chosen = {name: value for name, value in clause.options.items() if name in _CHOICES}
        shape = {name: value for name, value in clause.options.items() if name not in _CHOICES}
        ours = parse(f"MINE RULES FROM source TAXONOMY {self.origin}")[0].taxonomy
        return (
            Origin(_NAME, chosen) if Origin(clause.place, shape) in (ours, Origin(_NAME)) else None
        )
