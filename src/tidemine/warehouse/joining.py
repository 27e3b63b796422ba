"""How the columns of a later append meet those that are stored."""

import contextlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import Column, is_list, is_number, joined, list_parts
from tidemine.data.readers.cells import POINTED
from tidemine.data.readers.spelling import matches
from tidemine.data.readers.table import find_column
from tidemine.runtime.arrays import Mask
from tidemine.runtime.errors import TidemineError
from tidemine.warehouse.intake import Incoming
from tidemine.warehouse.settings import Settings

_UNITS = ("s", "ms", "us", "ns")


def join(
    incoming: Incoming, stored: pa.Schema, settings: Settings, items: pa.Array
) -> tuple[pa.Table, pa.Schema]:
    """The rows under the stored names and types, and the schema that holds both old and new.

    A column keeps its stored type if that loses nothing of the new values, and else widens.
    `items` are the stored ones.
    """
    fields, columns = {field.name: field.type for field in stored}, {}
    for name, column in zip(incoming.rows.column_names, incoming.rows.columns, strict=True):
        known = find_column(name, stored.names) or name
        kind = fields.get(known, pa.null())
        if kind == pa.string() != column.type and incoming.text and known not in settings.ids:
            column = incoming.text.raw(name).cast(pa.string())  # 1.10 stays as it was typed
        if known in settings.ids and column.type == pa.string():
            is_item = known == settings.roles.item and kind in (pa.string(), pa.null())
            pointed = _pointed(items) if is_item and kind != pa.null() else np.zeros(0, np.bool_)
            if pa.types.is_integer(kind) or (is_item and not pointed.any()):
                column = _without_points(column)
            elif is_item and pointed.all():  # as an earlier release stored them
                column = pc.replace_substring_regex(column, r"^(0|-?[1-9]\d*)$", r"\1.0")
        if kind == pa.null():
            fields[known] = column.type
        elif kind != column.type:
            column = _met(known, column, kind, known in settings.ids)
            fields[known] = column.type
        columns[known] = column
    names = [name for name in fields if name in columns]
    return pa.Table.from_arrays([columns[n] for n in names], names), pa.schema(fields.items())


def _pointed(text: Column) -> Mask:
    return matches(pc.unique(text).drop_null(), POINTED)


def _without_points(ids: Column) -> Column:
    """Ids that are all written like 7.0, as pandas does where one is missing, are whole again."""
    return pc.utf8_slice_codeunits(ids, 0, -2) if _pointed(ids).all() else ids


def _met(name: str, column: Column, stored: pa.DataType, is_id: bool) -> Column:
    if column.type == pa.null():
        return pa.nulls(len(column), stored)
    if is_list(stored) and is_list(column.type):
        inner = _met(name, list_parts(column)[1], stored.value_type, is_id).type
        return column.cast(pa.large_list(inner))
    for kind in _candidates(column.type, stored, is_id):
        with contextlib.suppress(pa.ArrowException):
            cast = column.cast(kind)
            if _is_faithful(column, cast, is_id):
                return cast
    raise TidemineError(
        f"Column {name!r} is stored as {stored}, but this data has {column.type} there, such as "
        f"{_misfit(column, stored)!r:.60}. Nothing was written; correct or rename the column."
    )


def _candidates(new: pa.DataType, stored: pa.DataType, is_id: bool) -> list[pa.DataType]:
    """The types that can hold the stored values and perhaps the new ones, best first."""
    if pa.types.is_nested(new) or pa.types.is_nested(stored):
        return [stored] if new.id == stored.id else []
    wider = [pa.string()] if is_id else []
    if is_number(stored) and (is_number(new) or new == pa.string()):
        whole = [pa.int64()] if pa.types.is_signed_integer(stored) or stored.bit_width < 64 else []
        whole = whole if pa.types.is_integer(stored) else []
        floats = [pa.float64()] if is_number(new) and not is_id else []
        return [stored, *whole, *floats, *wider]
    if _is_moment(stored) and _is_moment(new):
        zones = {getattr(kind, "tz", None) is None for kind in (stored, new)}
        units = [_UNITS.index(kind.unit) for kind in (stored, new) if hasattr(kind, "unit")]
        finer = pa.timestamp(_UNITS[max(units)], getattr(stored, "tz", None))
        return [stored, finer] if len(zones) == 1 else []
    if new == pa.string() or (stored == pa.string() and pa.types.is_integer(new)):
        return [stored, *wider]
    return wider


def _is_moment(kind: pa.DataType) -> bool:
    return pa.types.is_date(kind) or pa.types.is_timestamp(kind)


def _is_faithful(column: Column, cast: Column, is_id: bool) -> bool:
    """Whether the cast lost nothing: 007 is not 7, and noon is not its day."""
    if column.type == pa.string() and not is_id and not pa.types.is_integer(cast.type):
        return True
    back = joined(cast.cast(column.type, safe=False))
    if pa.types.is_floating(column.type) and pa.types.is_floating(cast.type):
        return cast.type.bit_width >= column.type.bit_width or back.equals(joined(column))
    return back.equals(joined(column))


def _misfit(column: Column, stored: pa.DataType) -> object:
    """A value that the stored type cannot hold."""
    rest = joined(column.drop_null())
    while len(rest) > 1:
        half = rest[: len(rest) // 2]
        try:
            fits = _is_faithful(half, half.cast(stored), False)
        except pa.ArrowException:
            fits = False
        rest = rest[len(half) :] if fits else half
    return rest[0].as_py() if len(rest) else None
