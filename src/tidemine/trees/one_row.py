"""A single row on its way to a Hoeffding tree's kernels, without the cost of making a table."""

import math
import operator
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tidemine.trees.hoeffding_kernels import HUGE, Arrays
from tidemine.trees.rows import CATEGORY
from tidemine.trees.schema import Schema


class OneRow:
    """Buffers and look-ups that take a row of known categories straight to the kernels."""

    def __init__(self, schema: Schema, tree: Arrays) -> None:
        features = schema.features
        self.tree, self.labels = tree, schema.classes.tolist()
        self.classes = {label: code for code, label in enumerate(self.labels)}
        self.row, self.odds = np.empty((1, len(features))), np.empty((1, len(self.labels)))
        self.label, self.guess = np.empty((2, 1), np.int32)
        self.scratch = self.odds[0]
        self._write = partial(struct.Struct(f"{len(features)}d").pack_into, self.row.data, 0)
        self._plain = all(feature.holds in ("numbers", "categories") for feature in features)
        names = [feature.name for feature in features]
        self._pick: Callable[[Any], Any] = (
            operator.itemgetter(*names) if len(names) > 1 else lambda x: [x[names[0]]]
        )
        self._codes = [
            (at, {value: code for code, value in enumerate([*f.categories.to_pylist(), None])})
            for at, f in enumerate(features)
            if f.kind == CATEGORY
        ]

    def read(self, x: Any) -> bool:
        """Put a row in the buffer, unless there is anything unusual about it."""
        try:
            values = self._pick(x) if type(x) is dict else self._values_of(x)
            if self._codes:
                values = list(values)
                for at, codes in self._codes:
                    values[at] = codes[values[at]]
            try:
                size = math.hypot(*values)
            except TypeError:
                values, size = [math.nan if each is None else each for each in values], math.nan
            self._write(*values)
        except (KeyError, IndexError, TypeError, ValueError, OverflowError, struct.error):
            return False
        return self._plain and (size <= HUGE or not any(abs(each) > HUGE for each in values))

    def _values_of(self, x: Any) -> Any:
        if hasattr(x, "keys"):
            return self._pick(dict(x))
        return x.tolist() if isinstance(x, np.ndarray) else list(x)
