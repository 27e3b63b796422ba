"""Small operations on Arrow columns. None of them imports pandas, as their usual spellings do."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.runtime.arrays import Array, Int64s, Mask, to_arrow, to_numpy

Column: TypeAlias = pa.Array | pa.ChunkedArray

_EXACT_FLOATS = 2**53
BLANKS = "\0\x1a \t\n\v\f\r\x85\xa0\u2028\u2029\u202f\u205f\u2060\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_field")


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def joined(column: Column) -> pa.Array:
    """The column in one piece."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks < 2:
        return column.chunk(0) if column.num_chunks else pa.nulls(0, column.type)
    if column.type == pa.string() and column.nbytes >= 2**31:
        column = column.cast(pa.large_string())
    return pa.concat_arrays(column.chunks)


def plain(column: Column) -> Column:
    """The column without the dictionaries and views that many of Arrow's kernels refuse."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        if isinstance(column, pa.ChunkedArray):
            return pa.chunked_array([plain(chunk) for chunk in column.chunks or [joined(column)]])
        return plain(column.dictionary).take(column.indices)
    if kind == pa.string_view():
        return column.cast(pa.large_string())
    if kind == pa.float16():
        return column.cast(pa.float32())
    if kind == pa.binary_view():
        return column.cast(pa.large_binary())
    if is_list(kind) and kind.value_type == pa.string_view():
        return column.cast(pa.large_list(pa.large_string()))
    return column


def filled(column: Column, missing: Any, dtype: Any) -> Array:
    """A numeric or boolean column as an array, with `missing` in place of nulls."""
    if column.null_count:
        filler = to_arrow(np.array([missing], dtype))
        column = pc.coalesce(column.cast(filler.type, safe=False), filler[0])
    return to_numpy(column, dtype)


def truth(column: Column) -> Mask:
    """Where a boolean column is true, and neither false nor null."""
    return filled(column, False, np.bool_)


def blanked(column: Column, keep: Mask | Column) -> Column:
    """The column with nulls wherever `keep` is false."""
    keep = to_arrow(keep) if isinstance(keep, np.ndarray) else keep
    return pc.if_else(keep, column, pa.nulls(1, column.type)[0])


def pick(column: Column, positions: Array) -> Column:
    """The values at these positions, and null for each -1."""
    indices = to_arrow(positions)
    if len(positions) and positions.min() < 0:
        indices = blanked(indices, positions >= 0)
    return column.take(indices)


def trimmed(text: Column) -> Column:
    """Text without surrounding white space, and null where nothing is left."""
    text = pc.utf8_trim(text, BLANKS)
    lengths = pc.binary_length(text)
    return blanked(text, lengths.cast(pa.bool_())) if pc.min(lengths).as_py() == 0 else text


def composed(text: Column) -> Column:
    """Text in which no accent stands apart from its letter."""
    accented = text.filter(pc.invert(pc.string_is_ascii(text))).unique()
    if pc.utf8_normalize(accented, "NFC").equals(accented):
        return text
    return pc.utf8_normalize(text, "NFC")


def as_labels(values: pa.Array) -> pa.Array:
    """Values as names: trimmed, null if empty or NaN, and whole again if a gap made them floats."""
    values = plain(values)
    if pa.types.is_null(values.type):
        return values.cast(pa.string())
    if is_text(values.type):
        return composed(trimmed(values).cast(pa.string()))
    if pa.types.is_floating(values.type):
        values = blanked(values, pc.invert(pc.is_nan(values)))
        numbers = filled(values, 0, np.float64)
        if np.all((np.abs(numbers) <= _EXACT_FLOATS) & (numbers == np.rint(numbers))):
            return values.cast(pa.int64())
    return values


def split(text: Column, separator: str) -> Column:
    """Lists of the parts of each text. A space stands for any run of white space."""
    if separator == " ":
        return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
    return pc.split_pattern(text, separator)


def list_parts(lists: Column) -> tuple[Int64s, Column]:
    """The length of each list, 0 if it is null, and all their values back to back."""
    return filled(pc.list_value_length(lists), 0, np.int64), pc.list_flatten(lists)
