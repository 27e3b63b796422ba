"""From the user's columns to a matrix: numbers as they are or standardised, text as indicators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import Column, as_labels, filled, is_text, joined, plain
from tidemine.data.labels import as_text, text_array
from tidemine.data.model import State
from tidemine.learning import examples
from tidemine.learning.errors import BadInput
from tidemine.runtime.arrays import Array, Floats, Int64s, Mask, for_kernel, to_arrow

MAX_CATEGORIES = 1000

PIECE = 1 << 22
"""The most numbers that are coded at once."""

_NUMBER = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$"


@dataclass(frozen=True, eq=False)
class Coding:
    """A missing or unknown category sets none of its column's indicators."""

    names: tuple[str, ...]
    levels: list[list[str] | None]
    """Each column's categories in order, or None if it holds numbers."""
    shift: Floats | None = None
    scale: Floats | None = None

    @classmethod
    def of(cls, batch: examples.Batch) -> Self:
        if isinstance(batch.data, np.ndarray):
            return cls(batch.names, [None] * len(batch.names))
        return cls(batch.names, list(map(_levels, batch.names, batch.data)))

    def united(self, other: "Coding") -> "Coding":
        """The coding of the rows of both."""
        levels: list[list[str] | None] = []
        for name, ours, theirs in zip(self.names, self.levels, other.levels, strict=True):
            if (ours is None) != (theirs is None):
                raise BadInput(
                    f"Column {name!r} holds numbers in some rows, and text or nothing in others. "
                    "Correct those cells, or leave it out of the `features`."
                )
            levels.append(None if ours is None else _few(name, sorted({*ours, *(theirs or ())})))
        return Coding(self.names, levels)

    def standardising(self, mean: Floats, variance: Floats) -> "Coding":
        """The same, with numbers brought to mean 0 and variance 1. A constant becomes 0."""
        varies = self._is_number & (variance > (1e-14 * mean) ** 2)
        scale = np.sqrt(np.where(varies, variance, 1))
        return replace(self, shift=np.where(self._is_number, mean, 0), scale=scale)

    @cached_property
    def keys(self) -> list[tuple[str, str | None]]:
        """The column and the category behind each feature."""
        return [
            (name, level)
            for name, levels in zip(self.names, self.levels, strict=True)
            for level in ([None] if levels is None else levels)
        ]

    @property
    def width(self) -> int:
        return len(self.keys)

    @cached_property
    def _is_number(self) -> Mask:
        return np.array([level is None for _, level in self.keys], np.bool_)

    def pieces(self, batch: examples.Batch) -> Iterator[examples.Batch]:
        """`batch` in runs that are small enough to code."""
        size = max(1, PIECE // max(1, self.width))
        return (batch[first : first + size] for first in range(0, len(batch), size))

    def matrix(self, batch: examples.Batch) -> Floats:
        """The features of some rows. It may be the user's own array: do not write to it."""
        plain_numbers = all(levels is None for levels in self.levels)
        x = batch.matrix() if plain_numbers else self._with_indicators(batch)
        if not np.vdot(x, x) < 1e200:
            name = self.keys[np.abs(x).max(axis=0).argmax()][0]
            raise BadInput(f"Column {name!r} holds numbers too large to square; scale it down.")
        if self.shift is not None and self.scale is not None:
            x = x - self.shift
            x /= self.scale
        return for_kernel(x, np.float64)

    def _with_indicators(self, batch: examples.Batch) -> Floats:
        x, first = np.zeros((len(batch), self.width)), 0
        for feature, (name, levels) in enumerate(zip(self.names, self.levels, strict=True)):
            column = batch.column(feature)
            column = to_arrow(column) if isinstance(column, np.ndarray) else column
            if levels is None:
                x[:, first] = examples.Batch((name,), [column]).matrix()[:, 0]
            elif levels:
                found = _places(column, text_array(levels))
                rows = np.flatnonzero(found >= 0)
                x[rows, first + found[rows]] = 1
            first += 1 if levels is None else len(levels)
        return x

    def state(self) -> State:
        return {name: getattr(self, name) for name in ("names", "levels", "shift", "scale")}

    @classmethod
    def restored(cls, state: State) -> Self:
        return cls(tuple(state["names"]), state["levels"], state["shift"], state["scale"])


def _places(column: Column, levels: pa.Array) -> Int64s:
    """Each value's place in `levels`, or -1. A long code that is a float is spelt 1e+12."""
    column = joined(plain(column))
    spellings = [column]
    if pa.types.is_floating(column.type):
        spellings.append(as_labels(column))
    elif pa.types.is_integer(column.type):
        spellings.append(column.cast(pa.float64(), safe=False))
    places = (pc.index_in(as_text(each), levels) for each in spellings)
    return filled(pc.coalesce(*places), -1, np.int64)


def _levels(name: str, column: Column | Array) -> list[str] | None:
    kind = column.type  # type: ignore[union-attr]
    if not (pa.types.is_dictionary(kind) or pa.types.is_null(kind) or is_text(kind)):
        return None
    found = pc.unique(as_text(joined(plain(column)))).drop_null()
    strays = found.filter(pc.invert(pc.match_substring_regex(found, _NUMBER)))
    if is_text(kind) and 0 < 20 * len(strays) < len(found):
        raise BadInput(
            f"Column {name!r} holds numbers, but also {strays[0].as_py()!r}. Correct those cells "
            "or leave out their rows; if its values are categories, give it a categorical type."
        )
    return sorted(_few(name, found).to_pylist())


def _few(name: str, levels: Sequence[Any]) -> Any:
    if len(levels) > MAX_CATEGORIES:
        raise BadInput(
            f"Column {name!r} has over {MAX_CATEGORIES:,} different values, like an id, and each "
            "would be a feature. Leave it out of the `features`, or group its values."
        )
    return levels
