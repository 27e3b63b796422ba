"""Spreadsheets: xlsx, xls, xlsb and ods."""

from collections.abc import Sequence
from typing import Any

import python_calamine

from tidemine.data.columns import Column, as_labels, joined
from tidemine.data.readers.cells import Cells
from tidemine.data.readers.files import File
from tidemine.data.readers.header import HEAD_ROWS, find_header
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import Table, fold, unique_names
from tidemine.data.readers.values import arrow_column, cell_text
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable

Sheet = list[list[Any]]


def read_sheets(file: File, sheet: str | int | None) -> dict[str, Sheet]:
    """The cells of the sheet with this name or position, or else of each one that is in use."""
    try:
        with (
            file.reading(),
            python_calamine.CalamineWorkbook.from_path(file.path) as book,
        ):
            names, merges = book.sheet_names, file.suffix in (".xlsx", ".xlsm", ".xls")
            if sheet is not None:
                names = [_named(sheet, names, file)]
            sheets = {n: _cells(book.get_sheet_by_name(n, load_merged_cells=merges)) for n in names}
    except python_calamine.CalamineError as error:
        cause = printable(str(error))
        raise TidemineError(f"Cannot read {file.name} as a spreadsheet: {cause}") from None
    if not any(sheets.values()):
        raise TidemineError(f"{file.name} is empty.")
    return {name: rows for name, rows in sheets.items() if rows}


def _cells(sheet: python_calamine.CalamineSheet) -> Sheet:
    """A sheet's rows. A cell merged down several rows, as a basket's id may be, is in each."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def only_sheet(sheets: dict[str, Sheet], file: File) -> Sheet:
    if len(sheets) > 1:
        raise TidemineError(
            f"{file.name} has data on several sheets: {', '.join(map(repr, sheets))}. "
            "Choose one with `sheet`."
        )
    return next(iter(sheets.values()))


def _named(sheet: str | int, names: list[str], file: File) -> str:
    for name in names:
        if fold(name) == fold(sheet) and isinstance(sheet, str):
            return name
    if str(sheet).isdecimal() and int(sheet) < len(names):
        return names[int(sheet)]
    listing = ", ".join(map(repr, names))
    raise TidemineError(f"{file.name} has no `sheet` {sheet!r}. Its sheets are {listing}.")


def _holds_anything(row: list[Any]) -> bool:
    return bool(
        str(row[0]).strip() or (row.count("") < len(row) and "".join(map(str, row)).strip())
    )


class SpreadsheetTable(Table):
    """Cells keep their types. A column that holds any text is typed as a text file's would be."""

    is_text, commas_separate = True, False

    def __init__(self, file: File, needs: Sequence[str], reading: Reading) -> None:
        sheets = read_sheets(file, reading.sheet)
        heads = {
            name: [[cell_text(cell) or "" for cell in row] for row in rows[:HEAD_ROWS]]
            for name, rows in sheets.items()
        }
        name, at = find_header(heads, needs, file.name)
        wanted = set(map(fold, needs))
        holding = (n for n in heads if any(wanted <= set(map(fold, row)) for row in heads[n]))
        rows = only_sheet({name: sheets[name] for name in holding}, file)
        self._body = [
            (number, row)
            for number, row in enumerate(rows[at + 1 :], at + 2)
            if row != rows[at] and _holds_anything(row)
        ]
        header = heads[name][at]
        used = [
            position
            for position, title in enumerate(header)
            if title.strip() or any(row[position] != "" for _, row in self._body)
        ]
        super().__init__(unique_names([header[i].strip() for i in used], needs), reading)
        self._positions = dict(zip(self.columns, used, strict=True))
        self._stored: dict[str, Column] = {}
        self._file, self.path = file, file.path
        self.index = tuple(name for name, i in self._positions.items() if not header[i].strip())

    def __len__(self) -> int:
        return len(self._body)

    def place(self, row: int) -> str:
        return f"row {self._body[row][0]:,} of {self._file.name}"

    def _read(self, names: Sequence[str]) -> list[Column]:
        for name in set(names) - set(self._stored):
            at = self._positions[name]
            cells = [None if row[at] == "" else row[at] for _, row in self._body]
            self._stored[name] = as_labels(joined(arrow_column(cells)))
        return [self._stored[name] for name in names]

    def _type(self, name: str, column: Column) -> Column:
        return Cells(self, name, column).typed()
