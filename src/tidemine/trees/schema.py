"""What each feature holds, and the turning of a batch into keys."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import labels
from tidemine.data.columns import Column, as_labels, filled, is_number, is_text, joined, plain
from tidemine.learning import classes
from tidemine.learning.errors import BadInput
from tidemine.learning.examples import Batch, Examples
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.runtime.threads import GRAIN, parallel
from tidemine.trees.rows import CATEGORY, MISSING, REAL, WHOLE, Rows

MAX_CATEGORIES = 60_000
MAX_CLASSES = 1_000

_FEW = 100
"""So few distinct values never make a column an id."""
_NUMBER = r"^[-+]?((0|[1-9]\d*)([.,]\d+)*|\.\d+)([eE][-+]?\d+)?$"
_STAND_IN = r"^(n/?a|nan|null|[-+]?inf(inity)?|[-?.]+|#.*)$"
NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1, "": 1}


@dataclass(frozen=True)
class Feature:
    name: str
    holds: str
    """numbers, categories, times, zoned times, times of day, durations, or nothing so far."""
    kind: int = REAL
    unit: str = ""
    """Of a time, as NumPy spells it."""
    categories: Any = None
    """In order, as an Arrow array. The code after the last one is that of a missing value."""

    @classmethod
    def of(cls, name: str, column: Array | Column, categorical: bool = False) -> "Feature":
        if isinstance(column, np.ndarray):
            if not categorical:
                whole = np.can_cast(column.dtype, np.int64)
                return cls(name, "numbers", WHOLE if whole else REAL)
            column = arrays.to_arrow(column)
        kind, types = column.type, pa.types
        if column.null_count == len(column):
            return cls(name, "nothing")
        if categorical or is_text(kind) or types.is_dictionary(kind) or types.is_boolean(kind):
            found = _labels(pc.unique(plain(column))).drop_null()
            if is_text(kind) and not categorical:
                _refuse_spoilt_numbers(name, found)
            return cls(name, "categories", CATEGORY, categories=found.sort())
        if is_number(kind):
            large = kind == pa.uint64() and pc.max(column).as_py() >= MISSING
            return cls(name, "numbers", WHOLE if types.is_integer(kind) and not large else REAL)
        if types.is_date(kind):
            return cls(name, "times", WHOLE, "D" if kind == pa.date32() else "ms")
        if types.is_timestamp(kind):
            return cls(name, "zoned times" if kind.tz else "times", WHOLE, kind.unit)
        if types.is_time(kind) or types.is_duration(kind):
            return cls(
                name, "times of day" if types.is_time(kind) else "durations", WHOLE, kind.unit
            )
        raise BadInput(
            f"Column {name!r} holds {kind}, and a tree splits on numbers, times and text. Leave it "
            "out of the `features`."
        )

    def united(self, other: "Feature") -> "Feature":
        """What holds the values of both; this same object, if it does."""
        if "nothing" in (self.holds, other.holds):
            return self if other.holds == "nothing" else replace(other, name=self.name)
        self._expect(other)
        if self.kind == CATEGORY:
            new = other.categories.filter(arrays.to_arrow(self._match(other.categories) < 0))
            every, _ = labels.extend(self.categories, new)
            return replace(self, categories=every.sort()) if len(new) else self
        if other.kind < self.kind or NANOSECONDS[other.unit] < NANOSECONDS[self.unit]:
            return replace(other, name=self.name)
        return self

    def _expect(self, other: "Feature") -> None:
        if other.holds != self.holds:
            raise BadInput(
                f"Column {self.name!r} holds {other.holds} here, but held {self.holds} before. "
                "Give it the same type everywhere."
            )

    def cells(self, column: Array | Column) -> Array:
        """A column as cells. A value between two keys is rounded up, which keeps every test."""
        if isinstance(column, np.ndarray):
            column = arrays.to_arrow(column)
        if self.kind == CATEGORY:
            return self._codes(column)
        if self.holds == "nothing" or column.null_count == len(column):
            return np.full(len(column), MISSING)  # as a float, these bits are a NaN
        column = plain(column)
        column = column.cast(pa.int8()) if pa.types.is_boolean(column.type) else column
        self._expect(given := Feature.of(self.name, column))
        if given.kind == WHOLE == self.kind:
            return _ticks(column, NANOSECONDS[given.unit], NANOSECONDS[self.unit])
        if pa.types.is_decimal(column.type):
            column = column.cast(pa.string())  # which is then rounded correctly
        reals = filled(column.cast(pa.float64(), safe=False), np.nan, np.float64)
        if self.kind == REAL:
            return reals.view(np.int64)
        beyond = ~(reals < 2.0**63)
        ceiling = np.ceil(np.where(beyond, 0, reals).clip(-(2.0**63))).astype(np.int64)
        return np.where(beyond, MISSING, ceiling)

    def _codes(self, column: Column) -> Array:
        """A category that was never seen gets -1."""
        missing = len(self.categories)
        if column.null_count == len(column):
            return np.full(len(column), missing)
        coded = pc.dictionary_encode(joined(plain(column)))
        names = _labels(coded.dictionary)
        codes = self._match(names)
        codes = np.where(arrays.to_numpy(names.is_null(), np.bool_), missing, codes)
        return np.append(codes, missing)[filled(coded.indices, len(codes), np.int32)]

    def _match(self, names: pa.Array) -> Int32s:
        """The code of each name, or -1. Across types, True is also 1 and "True", and so False."""
        codes = labels.match(names, self.categories)
        if names.type == self.categories.type or not np.any(codes < 0):
            return codes
        ours, theirs = _truths(self.categories), _truths(names)
        for code in np.flatnonzero(ours >= 0):
            codes = np.where((codes < 0) & (theirs == ours[code]), np.int32(code), codes)
        return codes


def _truths(names: pa.Array) -> Int32s:
    """1 where a name spells true, 0 where it spells false, and otherwise -1."""
    spellings = labels.text_array(["false", "true", "0", "1"])
    found = labels.match(pc.ascii_lower(labels.as_text(names)), spellings)
    return np.where(found < 0, found, found % 2)


def _refuse_spoilt_numbers(name: str, values: pa.Array) -> None:
    """One stray cell makes text of a column of numbers, which would then lose their order."""
    words = values.filter(pc.invert(pc.match_substring_regex(values, _NUMBER)))
    numbers = len(values) - len(words)
    if len(words) and numbers > 1:
        stand_ins = pc.match_substring_regex(words, _STAND_IN, ignore_case=True)
        if numbers > 10 * len(words) or not stand_ins.false_count:
            raise BadInput(
                f"Column {name!r} holds numbers, but also text such as {words[0].as_py()!r:.40}. "
                "Empty or correct those cells, or name the column in `categorical`."
            )


def _labels(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        return as_labels(values)
    return values.cast(pa.string()) if is_text(values.type) else values


def _ticks(column: Column, given: int, wanted: int) -> Int64s:
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    ticks = filled(column, MISSING, np.int64)
    if given < wanted:
        return np.where(ticks == MISSING, MISSING, -(-ticks // (wanted // given)))
    if given > wanted:
        most = MISSING // (given // wanted)
        return np.where(ticks == MISSING, MISSING, ticks.clip(-most, most) * (given // wanted))
    return ticks


@dataclass(frozen=True, eq=False)
class Schema:
    """The features and the classes of some rows."""

    features: tuple[Feature, ...]
    classes: Array

    @classmethod
    def of(cls, batch: Batch, found: Array, categorical: Collection[int]) -> "Schema":
        """That of a batch whose classes have been `found`. Some numbers may be `categorical`."""

        def describe(at: int) -> Feature:
            return Feature.of(batch.names[at], batch.column(at), at in categorical)

        return cls(tuple(_each(describe, batch)), found)

    def united(self, other: "Schema") -> "Schema":
        """What holds the rows of both; this same object, if it does."""
        pairs = list(zip(self.features, other.features, strict=True))
        features = tuple(mine.united(theirs) for mine, theirs in pairs)
        every = classes.united(self.classes, other.classes)
        same = all(new is old for new, (old, _) in zip(features, pairs, strict=True))
        return self if same and every is self.classes else Schema(features, every)

    def check(self, rows: int) -> None:
        """Refuse what would only let a tree learn its rows by heart."""
        for feature, size in zip(self.features, self.sizes.tolist(), strict=True):
            if size - 1 > min(max(_FEW, rows // 2), MAX_CATEGORIES):
                raise BadInput(
                    f"Column {feature.name!r} looks like an id: it has {size - 1:,} different "
                    f"values in {rows:,} rows, and would tell nothing of new ones. Leave it out "
                    "of the `features`, or convert it if it holds numbers or times."
                )
        if len(self.classes) > MAX_CLASSES:
            raise BadInput(
                f"The target has {len(self.classes):,} classes, and a tree takes at most "
                f"{MAX_CLASSES:,}. If it is a quantity, cut it into ranges."
            )

    @cached_property
    def kinds(self) -> Int64s:
        return np.array([feature.kind for feature in self.features], np.int64)

    @cached_property
    def sizes(self) -> Int64s:
        """The number of codes of each feature that has categories, and otherwise 0."""
        sizes = [len(f.categories) + 1 if f.kind == CATEGORY else 0 for f in self.features]
        return np.array(sizes, np.int64)

    @property
    def categorical(self) -> set[int]:
        return set(np.flatnonzero(self.sizes).tolist())

    def rows(self, batch: Batch, codes: Int32s | None = None) -> Rows:
        """A batch as keys, with the codes of its classes if it has any."""
        if codes is None and batch.target is not None:
            codes = classes.codes_in(batch.target, self.classes)
        codes = np.zeros(len(batch), np.int32) if codes is None else codes
        data = batch.data
        if isinstance(data, np.ndarray) and all(f.holds == "numbers" for f in self.features):
            if np.all(self.kinds == REAL):
                return Rows.of(data.astype(np.float64, copy=False), self.kinds, codes)
            if np.all(self.kinds == WHOLE) and np.can_cast(data.dtype, np.int64):
                return Rows.of(data.astype(np.int64, copy=False), self.kinds, codes)
        cells = arrays.empty(len(batch) * len(self.features), np.int64)
        columns = cells.reshape(len(self.features), len(batch))

        def fill(at: int) -> None:
            columns[at] = self.features[at].cells(batch.column(at))

        _each(fill, batch)
        return Rows.of(columns.T, self.kinds, codes)

    def state(self) -> list[dict[str, Any]]:
        return [dict(vars(feature)) for feature in self.features]

    @classmethod
    def restored(cls, state: Iterable[dict[str, Any]], found: Array) -> "Schema":
        features = [Feature(**each) for each in state]
        return cls(tuple(replace(f, categories=joined(f.categories)) for f in features), found)


def categorical_in(examples: Examples, chosen: Any) -> set[int]:
    """The positions of the features that a user named or numbered as `categorical`."""
    found = set()
    for each in [chosen] if isinstance(chosen, str) else () if chosen is None else chosen:
        if isinstance(each, str):
            found.add(examples.names.index(examples.select([each]).names[0]))
        elif isinstance(each, bool | np.bool_) or each not in range(len(examples.names)):
            raise BadInput(f"`categorical` lists features by name or position; got {each!r}.")
        else:
            found.add(int(each))
    return found


def _each(function: Any, batch: Batch) -> list[Any]:
    features = range(len(batch.names))
    return parallel(function, features) if len(batch) > GRAIN // 2 else [*map(function, features)]
