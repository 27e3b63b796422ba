"""What the text formats share: columns spelt as text, and rows joined from them, all in Arrow."""

import functools
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.coding import text_buffers
from tidemine.data.columns import blanked, filled, is_list, joined, list_parts
from tidemine.data.labels import text_array
from tidemine.results.result import Result
from tidemine.runtime.arrays import offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.progress import progress
from tidemine.runtime.threads import parallel, thread_count

_BATCH = 1 << 14
_ROUND = 4
"""Batches for each thread between two writes."""

_FIRST_EXPONENT = 1e10
"""Arrow spells numbers from this size up with an exponent."""

_DURATION = re.compile(r"(-?)P(\d{1,8})DT(\d\d?)H(\d\d?)M(\d\d?(?:\.\d{1,9})?)S")

_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@functools.cache
def literal(text: str) -> pa.Scalar:
    """A constant for Arrow's kernels. Given a Python string, they would import pandas."""
    return text_array([text])[0]


def concat(*parts: str | pa.Array) -> pa.Array:
    """Constants and text columns, end to end in each row. A null makes its row null."""
    columns = (literal(part) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*columns)


def respelt(values: pa.Array, spell: Callable[[Any], str]) -> pa.Array:
    """``spell(value)`` for each value that is not null, computed once for each distinct one."""
    coded = values.dictionary_encode()
    distinct = coded.dictionary.to_pylist()
    spelt = list(map(spell, distinct))
    if spelt == distinct and values.type == pa.string():
        return values
    return text_array(spelt).take(coded.indices)


def with_values(lists: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """The same lists, holding ``change(values)``."""
    lengths, values = list_parts(lists)
    changed = pa.ListArray.from_arrays(
        to_arrow(offsets_of(lengths).astype(np.int32)), change(values)
    )
    return blanked(changed, lists.is_valid()) if lists.null_count else changed


def number_text(numbers: pa.Array) -> pa.Array:
    """Numbers in their shortest exact form. A whole float keeps ``.0``, so it reads as a float."""
    text = numbers.cast(pa.string())
    if not pa.types.is_floating(numbers.type):
        return text
    values = filled(numbers, 0, np.float64)
    whole = (values == np.rint(values)) & (np.abs(values) < _FIRST_EXPONENT)
    if not whole.any():
        return text
    return concat(text, text_array(["", ".0"]).take(to_arrow(whole.view(np.int8))))


def duration_text(durations: pa.Array) -> pa.Array:
    """Durations in ISO 8601, such as ``P3DT4H0M30S``."""

    def spell(ticks: int) -> str:
        minutes, rest = divmod(abs(ticks), 60 * per_second)
        days, hours = divmod(minutes // 60, 24)
        seconds = Decimal(rest) / per_second
        return f"{'-' * (ticks < 0)}P{days}DT{hours}H{minutes % 60}M{seconds:f}S"

    per_second = _TICKS[durations.type.unit]
    return respelt(durations.view(pa.int64()), spell)


def with_durations(table: pa.Table) -> pa.Table:
    """The table with each text column that `duration_text` wrote turned back into durations."""
    for position, field in enumerate(table.schema):
        if field.type != pa.string():
            continue
        coded = joined(table.column(position)).dictionary_encode()
        matches = [_DURATION.fullmatch(text) for text in coded.dictionary.to_pylist()]
        if matches and all(matches):
            nanoseconds = [_nanoseconds(*match.groups()) for match in matches if match]
            is_fine = any(value % 1000 for value in nanoseconds)
            unit = "ns" if is_fine and max(map(abs, nanoseconds)) < 2**63 else "us"
            ticks = np.array([value * _TICKS[unit] // 10**9 for value in nanoseconds], np.int64)
            durations = to_arrow(ticks).view(pa.duration(unit)).take(coded.indices)
            table = table.set_column(position, field.name, durations)
    return table


def _nanoseconds(sign: str, days: str, hours: str, minutes: str, seconds: str) -> int:
    total = ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60 + Decimal(seconds)
    return int(total * 10**9) * (-1 if sign else 1)


def check_sides(table: pa.Table, name: str) -> None:
    """The two sides of rules share their items, so they must be of one type."""
    sides = [field.type for field in table.schema if field.name in ("antecedent", "consequent")]
    if len(table) and len(sides) == 2 and all(map(is_list, sides)) and sides[0] != sides[1]:
        raise TidemineError(
            f"The antecedent and the consequent of {name} hold items of different types: "
            f"{sides[0].value_type} and {sides[1].value_type}."
        )


def text_bytes(text: pa.Array) -> pa.Buffer:
    """The bytes of all the strings, back to back, uncopied."""
    bounds, data = text_buffers(text)
    return pa.py_buffer(data[bounds[0] : bounds[-1]])


def write_lines(
    result: Result, stream: BinaryIO, lines: Callable[[dict[str, pa.Array]], pa.Array]
) -> None:
    """Write ``lines(columns)`` for each batch of rows, spelling batches on all cores."""

    def spell(batch: Result) -> pa.Buffer:
        return text_bytes(lines({name: joined(batch.column(name)) for name in batch.columns}))

    step = _BATCH * _ROUND * thread_count()
    with progress("Writing", len(result)) as show:
        for done in range(0, len(result), step):
            starts = range(done, min(done + step, len(result)), _BATCH)
            for text in parallel(spell, [result[at : at + _BATCH] for at in starts]):
                stream.write(text)
            show(min(done + step, len(result)))
