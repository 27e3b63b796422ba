"""Pieces of one column that were read apart, and may differ in type."""

from collections.abc import Sequence

import pyarrow as pa

from tidemine.data.columns import Column, is_text


def stacked(parts: Sequence[pa.Array]) -> Column:
    """One column under the type that all its parts fit, or else as text."""
    parts = [part.cast(pa.string()) if is_text(part.type) else part for part in parts]
    tables = [pa.Table.from_arrays([part], ["c"]) for part in parts or [pa.nulls(0, pa.string())]]
    try:
        return pa.concat_tables(tables, promote_options="permissive").column(0)
    except pa.ArrowException:
        return pa.chunked_array([part.cast(pa.string()) for part in parts])
