"""From whatever holds values to the few forms that summaries read."""

import collections
import contextlib
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import columns
from tidemine.data.coding import text_buffers
from tidemine.data.columns import Column, filled, is_bytes, is_text, joined, plain
from tidemine.data.labels import spelt_bytes
from tidemine.data.readers import spelling
from tidemine.data.readers.files import as_cell
from tidemine.data.readers.values import arrow_column
from tidemine.runtime.arrays import Floats, to_arrow
from tidemine.runtime.errors import TidemineError

SLICE = 1 << 20
"""The most values that a summary takes at a time, which bounds its working memory."""

NO_VALUES = pa.nulls(0, pa.string())

_TEXT_BYTES = 1 << 30
_FEW = 64
_NUMPY_NUMBERS = {np.dtype(code).type for code in "bhilqBHILQefd"}
_READABLE_UNITS = {"Y": "D", "M": "D", "W": "D", "h": "s", "m": "s"}


def few_plain(values: Any, takes_text: bool) -> list[Any] | None:
    """A number or a short list as a list, if it holds nothing that a summary could refuse."""
    if type(values) is not list:
        values, takes_text = [values], False  # text alone might name a file
    elif len(values) > _FEW:
        return None
    plain = []
    for value in values:
        each = value.item() if type(value) in _NUMPY_NUMBERS else value
        if type(each) is int or type(each) is float:
            if abs(each) >= 2**63:
                return None
        elif not (takes_text and type(each) is str and len(each) < 256 and each.isprintable()):
            return None
        plain.append(each)
    return plain


def by_type(values: Any) -> list[Column]:
    """Python objects in a column for each type. In one column, 2.5 beside text would be text."""
    is_objects = getattr(values, "dtype", None) == np.dtype(object) and values.ndim == 1
    if not is_objects and not isinstance(values, list | tuple | set | frozenset):
        return [as_column(values)]
    listed = values if isinstance(values, list) else values.tolist() if is_objects else list(values)
    if (packed := _packed(listed)) is not None:
        return [packed]
    groups = collections.defaultdict(list)
    for value in listed:
        groups[type(value)].append(value)
    return [_listed(group) for group in groups.values()]


def as_column(values: Any) -> Column:
    """An array, series, list or single number as an Arrow column, uncopied where it can be."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, np.ndarray):
        if values.size != max(values.shape, default=1) and values.ndim > 1 and values.size:
            raise TidemineError(
                f"A summary takes one column; this array has the shape {values.shape}. "
                "Pass one of its columns, or its ravel()."
            )
        values = values.ravel()
        if values.dtype.kind in "OUT" or hasattr(values, "mask"):
            return _listed(values.tolist())
        if values.dtype.kind == "M":
            unit = np.datetime_data(values.dtype)[0]
            values = values.astype(f"M8[{_READABLE_UNITS.get(unit, unit)}]", copy=False)
        if values.dtype.kind == "f":
            return to_arrow(values.astype(np.float64, copy=False))
        return arrow_column(values if values.dtype.isnative else values.astype(values.dtype.name))
    if hasattr(values, "dtype") and hasattr(values, "__len__"):
        return arrow_column(values)
    is_one = isinstance(values, str | bytes) or not hasattr(values, "__iter__")
    return _listed([values] if is_one else values if isinstance(values, list) else list(values))


def _listed(values: list[Any]) -> Column:
    packed = _packed(values)
    if packed is None and set(map(type, values)) == {int, float}:
        packed = _packed([int(each) if each % 1 == 0 else each for each in values])
    return arrow_column(values) if packed is None else packed


def _packed(values: list[Any]) -> pa.Array | None:
    """A list of plain numbers or of text, several times faster than any other; or else None."""
    kind = type(values[0]) if values else None
    for code in "qQd" if kind is int else "d" if kind is float else "":
        with contextlib.suppress(TypeError, OverflowError, struct.error):
            numbers = np.frombuffer(struct.Struct(f"{len(values)}{code}").pack(*values), code)
            large = np.flatnonzero(np.abs(numbers) >= 2**53).tolist() if code == "d" else []
            if all(isinstance(values[at], float) for at in large):  # no id was rounded
                return to_arrow(numbers)
    if kind is str:
        with contextlib.suppress(TypeError, UnicodeError):
            cells = pc.split_pattern(as_cell("\0".join(values).encode()), "\0").values
            return cells if len(cells) == len(values) else None
    return None


def slices(column: Column) -> Iterator[pa.Array]:
    """The column in pieces of at most SLICE values."""
    if isinstance(column, pa.Array) and len(column) <= SLICE:
        yield from _halved(plain(column))
        return
    for first in range(0, len(column), SLICE):
        yield from _halved(joined(plain(column[first : first + SLICE])))


def _halved(piece: pa.Array) -> Iterator[pa.Array]:
    """Cut until text fits 32-bit offsets."""
    if piece.type == pa.large_string() and len(piece) > 1 and piece.nbytes > _TEXT_BYTES:
        for half in (piece[: len(piece) // 2], piece[len(piece) // 2 :]):
            yield from _halved(pa.concat_arrays([half]))
    elif len(piece):
        yield piece


def present(values: pa.Array) -> pa.Array:
    """The values that are not missing: as int64, uint64, float64, truths, times or text."""
    values, kind = values.drop_null() if values.null_count else values, values.type
    if not len(values):
        return NO_VALUES
    if pa.types.is_integer(kind):
        return values if kind.bit_width == 64 else values.cast(pa.int64())
    if pa.types.is_floating(kind) or (pa.types.is_decimal(kind) and kind.scale > 0):
        return to_arrow(without_gaps(as_numbers(values)))
    if kind == pa.bool_() or (pa.types.is_temporal(kind) and not pa.types.is_interval(kind)):
        return values
    if isinstance(kind, pa.BaseExtensionType):
        return present(values.storage)
    if is_bytes(kind):
        return present(spelt_bytes(values))
    if pa.types.is_decimal(kind):
        return _first_cast(values, pa.int64(), pa.string())
    if not is_text(kind):
        raise TidemineError(f"A summary takes numbers, text or times, one to a row; got {kind}.")
    values = _first_cast(values, pa.string())
    offsets, _ = text_buffers(values)
    has_text = offsets[1:] > offsets[:-1]
    return values if has_text.all() else values.filter(to_arrow(has_text))


def _first_cast(values: pa.Array, *kinds: pa.DataType) -> pa.Array:
    for kind in kinds:
        with contextlib.suppress(pa.ArrowInvalid):
            return values.cast(kind)
    return pa.concat_arrays([values]).cast(kinds[-1])  # a slice far into a long column


def as_numbers(values: pa.Array, decimal: str | None = None) -> Floats:
    """Numbers, or text that spells them, with NaN for each that is missing."""
    kind = values.type
    if is_text(kind) or pa.types.is_decimal(kind):
        values = _parsed(values if is_text(kind) else values.cast(pa.string()), decimal)
    elif not (columns.is_number(kind) or kind in (pa.bool_(), pa.null())):
        raise TidemineError(
            f"This summary needs numbers; got {kind}. Turn times into numbers first, such as "
            "seconds."
        )
    if values.type != pa.float64():
        values = values.cast(pa.float64(), safe=False)
    return filled(values, np.nan, np.float64)


def _parsed(text: pa.Array, decimal: str | None) -> pa.Array:
    if decimal != ",":
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(pa.float64())
    coded = columns.trimmed(text).dictionary_encode()
    try:
        return spelling.parse_numbers(coded.dictionary, decimal, True).take(coded.indices)
    except spelling.Unfit as unfit:
        problem = "is not one. Leave it out, or use a summary of any values, such as heavy hitters."
        position = unfit.position
    except spelling.Ambiguous as doubt:
        problem, position = f"can be read in two ways. {doubt.remedy}", doubt.position
    cell = coded.dictionary[position].as_py()
    raise TidemineError(f"This summary needs numbers, and {cell!r:.60} {problem}")


def spells_numbers(text: pa.Array, decimal: str | None) -> bool:
    """Whether all of it does. As in a file, leading zeros make a code and not a number."""
    try:
        _parsed(text, decimal)
    except TidemineError:
        return False
    return not spelling.matches(text, r"[-+]?0\d.*").any()


def with_fractions(text: pa.Array, decimal: str | None) -> list[pa.Array]:
    """The cells that spell a number with a decimal mark, as numbers; and the others as they are."""
    mark = decimal or "."
    if not np.any(text_buffers(text)[1] == ord(mark)):
        return [text]
    is_fraction = spelling.matches(text, rf"[-+]?\d*[{mark}]\d+(e[-+]?\d+)?")
    fractions = pc.replace_substring(text.filter(to_arrow(is_fraction)), mark, ".")
    return [fractions.cast(pa.float64()), text.filter(to_arrow(~is_fraction))]


def without_gaps(numbers: Floats) -> Floats:
    return numbers[~np.isnan(numbers)] if np.isnan(numbers.min(initial=0)) else numbers


def check_summable(numbers: Floats) -> None:
    """Refuse numbers whose squares cannot be added up."""
    if max(numbers.max(initial=0), -numbers.min(initial=0)) > 1e140:
        raise TidemineError(
            "This summary adds values up, so it cannot take infinity or a number beyond 1e140. "
            "Leave those out, or clip them."
        )


def chained(parts: Sequence[pa.Array]) -> pa.Array:
    """The parts end to end, in a type that holds them all: text, if no other does."""
    parts = [part for part in parts if len(part)] or [NO_VALUES]
    if len(parts) == 1:
        return parts[0]
    kinds = [part.type for part in parts]
    if all(columns.is_number(kind) or kind == pa.bool_() for kind in kinds) and len(set(kinds)) > 1:
        kinds = [pa.int64(), pa.uint64(), pa.float64()]
    elif all(map(pa.types.is_temporal, kinds)):
        kinds.sort(key=pa.types.is_date)
    else:
        kinds = kinds[:1] * (len(set(kinds)) == 1)
    for kind in kinds:
        with contextlib.suppress(pa.ArrowException):
            return pa.concat_arrays([part.cast(kind) for part in parts])
    return pa.concat_arrays([part.cast(pa.string()) for part in parts])
