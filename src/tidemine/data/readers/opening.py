"""From whatever the user passed to a table."""

import os
from collections.abc import Sequence
from typing import Any

from tidemine.data.readers.files import File
from tidemine.data.readers.frames import frame_table, is_frame
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import Table
from tidemine.runtime.errors import TidemineError

PARQUET = (".parquet", ".pq", ".parq")


def read_table(
    data: Any,
    needs: Sequence[str] = (),
    *,
    encoding: str = "utf-8",
    day_first: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """A file or a frame as a table whose columns are read when they are first asked for.

    `needs` are the columns that the user named. They must exist, and in a text file or a
    spreadsheet they show which row is the header.
    """
    return open_table(data, needs, Reading(encoding, day_first, decimal, sheet))


def open_table(data: Any, needs: Sequence[str], reading: Reading) -> Table:
    if isinstance(data, str | os.PathLike):
        data = File(data)
    if isinstance(data, Table):
        table = data
    elif isinstance(data, File):
        table = _file_table(data, needs, reading)
    elif is_frame(data):
        table = frame_table(data, needs)
    else:
        raise TidemineError(
            f"A table must be a file's path, a data frame or an Arrow table; got a "
            f"{type(data).__name__}."
        )
    for name in needs:
        table.resolve(name)
    return table


def _file_table(file: File, needs: Sequence[str], reading: Reading) -> Table:
    if file.suffix in PARQUET:
        from tidemine.data.readers.parquet import ParquetTable

        return ParquetTable(file, needs)
    from tidemine.data.readers.delimited import DelimitedTable

    return DelimitedTable(file, needs, reading)
