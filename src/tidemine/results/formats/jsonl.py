"""Results as JSON Lines, an object on each line.

JSON has no infinity or NaN, so those are the strings ``"Infinity"``, ``"-Infinity"`` and ``"NaN"``.
"""

import codecs
import functools
import json
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from tidemine.data.columns import is_list, is_number, truth
from tidemine.data.readers.files import File
from tidemine.results.files import Types
from tidemine.results.formats import spelling
from tidemine.results.formats.spelling import concat, literal, respelt, with_values
from tidemine.results.result import Result
from tidemine.runtime.arrays import to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable

_NOT_FINITE = {"inf": '"Infinity"', "-inf": '"-Infinity"', "nan": '"NaN"', "-nan": '"NaN"'}

_STAND_INS = {"Infinity": 1.7976931348e308, "-Infinity": -1.7976931348e308, "NaN": 1.7976931347e308}
"""Arrow reads no column that mixes numbers and words, so it is given these, which no count or
ratio of counts comes near."""


def write(result: Result, stream: BinaryIO) -> None:
    spelling.write_lines(result, stream, _lines)


def _lines(columns: dict[str, pa.Array]) -> pa.Array:
    parts: list[str | pa.Array] = []
    for name, column in columns.items():
        parts += [f"{',' if parts else '{'}{_string(name)}:", _values(column)]
    return concat(*parts, "}\n")


def _values(column: pa.Array) -> pa.Array:
    if is_list(column.type):
        text = concat("[", pc.binary_join(with_values(column, _values), literal(",")), "]")
    elif is_number(column.type) or pa.types.is_boolean(column.type):
        text = _numbers(column)
    elif pa.types.is_duration(column.type):
        text = concat('"', spelling.duration_text(column), '"')
    else:
        text = respelt(column.cast(pa.string()), _string)
    return pc.coalesce(text, literal("null"))


def _numbers(column: pa.Array) -> pa.Array:
    text = spelling.number_text(column)
    if not pa.types.is_floating(column.type) or not pc.is_finite(column).false_count:
        return text
    odd = to_arrow(truth(pc.invert(pc.is_finite(column))))
    return pc.replace_with_mask(text, odd, respelt(text.filter(odd), _NOT_FINITE.__getitem__))


@functools.lru_cache(maxsize=1 << 17)
def _string(text: str) -> str:
    """Accents stay as they are, unless the text also holds what could drive a terminal."""
    return json.dumps(text, ensure_ascii=printable(text) != text)


def read(file: File, types: Types) -> pa.Table:
    """The rows; no columns either if there are none."""
    data = bytes(file.utf8("utf-8")).removeprefix(codecs.BOM_UTF8).strip().replace(b"\r", b"\n")
    if not data:
        return pa.Table.from_arrays([], [])
    for word, stand_in in _STAND_INS.items() if b'":"' in data else ():
        data = data.replace(f'":"{word}"'.encode(), f'":{stand_in!r}'.encode())
    try:
        first = dict(json.loads(data[: data.find(b"\n") + 1 or None]))
    except (RecursionError, TypeError, ValueError):
        raise TidemineError(f"The first line of {file.name} is not a JSON object.") from None
    with file.reading("JSON Lines"):
        try:
            table = _parse(data, first, pa.int64())
        except pa.ArrowInvalid:
            table = _parse(data, first, pa.uint64())
        table.validate(full=True)
    spelling.check_sides(table, file.name)
    order = [*first, *(name for name in table.column_names if name not in first)]
    columns = [_restored(table[name]) for name in order]
    return spelling.with_durations(pa.Table.from_arrays(columns, order))


def _restored(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type == pa.float64():
        for word, stand_in in _STAND_INS.items():
            old, new = to_arrow(np.array([stand_in, float(word)]))
            column = pc.if_else(pc.equal(column, old), new, column)
    return column


def _parse(data: bytes, first: dict[str, Any], whole: pa.DataType) -> pa.Table:
    """Left to itself, Arrow would read some names as dates, and huge ids as floats."""

    def label_type(value: Any, nested: bool) -> pa.DataType | None:
        if isinstance(value, list):
            inner = label_type(value[0], nested=True) if value else None
            return inner and pa.list_(inner)
        if isinstance(value, str):
            return pa.string()
        return whole if nested and type(value) is int else None

    types = {name: label_type(value, nested=False) for name, value in first.items()}
    schema = pa.schema([(name, kind) for name, kind in types.items() if kind is not None])
    options = arrow_json.ParseOptions(explicit_schema=schema)
    return arrow_json.read_json(pa.BufferReader(data), parse_options=options)
