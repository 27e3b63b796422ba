"""Giving a type to a column of text."""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import Column
from tidemine.data.readers.options import Reading


class Origin(NamedTuple):
    name: str
    reading: Reading
    place: Callable[[int], str]


def typed(text: Column, origin: Origin) -> Column:
    if pc.any(pc.match_substring_regex(text, r"^0\d+$")).as_py():
        return text
    for kind in (pa.int64(), pa.float64(), pa.date32(), pa.timestamp("us")):
        try:
            return text.cast(kind)
        except pa.ArrowInvalid:
            pass
    return text
