"""From whatever the user passed to a table."""

import os
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from tidemine.data.readers.delimited import DelimitedTable
from tidemine.data.readers.files import File
from tidemine.data.readers.frames import FrameTable, is_frame
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import Table
from tidemine.runtime.errors import TidemineError

PARQUET = (".parquet", ".pq", ".parq")
"""The suffixes of Parquet files."""
_ARROW = (".arrow", ".feather", ".ipc")
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNREAD = (".json", ".jsonl", ".ndjson", ".zip", ".xz", ".7z", ".pdf", ".pkl", ".pickle")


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


def open_table(
    data: Any, needs: Sequence[str], reading: Reading, every_column: bool = False
) -> Table:
    """Like `read_table`. With `every_column`, a text file is parsed once for all its columns."""
    if isinstance(data, str | os.PathLike):
        data = File(data)
    table: Table
    if isinstance(data, Table):
        table = data
    elif isinstance(data, File) and is_text(data):
        table = DelimitedTable(data, needs, reading, every_column)
    elif isinstance(data, File) and is_spreadsheet(data):
        from tidemine.data.readers.spreadsheet import SpreadsheetTable

        table = SpreadsheetTable(data, needs, reading)
    elif isinstance(data, File) and data.suffix in _ARROW:
        with data.reading("an Arrow file"), pa.OSFile(str(data.path)) as stream:
            stored = pa.ipc.open_file(stream).read_all()
            stored.validate(full=True)
            table = FrameTable(stored, needs, reading)
        table.path = data.path
    elif isinstance(data, File):
        from tidemine.data.readers.parquet import ParquetTable

        table = ParquetTable(data, needs, reading)
    elif is_frame(data):
        table = FrameTable(data, needs, reading)
    else:
        raise TidemineError(
            f"A table must be a file's path, a data frame or an Arrow table; got {data!r:.60}."
        )
    for name in needs:
        table.resolve(name)
    return table


def is_text(file: File) -> bool:
    if file.suffix in _UNREAD:
        raise TidemineError(
            f"tidemine does not read {file.suffix} files. Save {file.name} as CSV or Parquet, or "
            "load it in Python and pass the result."
        )
    return file.suffix not in PARQUET + _SPREADSHEETS + _ARROW


def is_spreadsheet(file: File) -> bool:
    return file.suffix in _SPREADSHEETS


def sheet_cells(file: File, reading: Reading) -> list[list[Any]]:
    """The rows of a spreadsheet that has no header."""
    from tidemine.data.readers.spreadsheet import only_sheet, read_sheets

    rows = only_sheet(read_sheets(file, reading.sheet), file)
    return [[cell for cell in row if cell != ""] for row in rows]
