"""Tables in delimited text.

Arrow's reader takes the files that are regular. Any other goes through Python's ``csv``, which is
slower, but forgives stray blanks and separators and knows the line of a row that is malformed.
"""

import contextlib
import csv
import itertools
import mmap
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tidemine.data import coding, coding_kernels
from tidemine.data.columns import BLANKS, Column, trimmed, truth
from tidemine.data.labels import text_array
from tidemine.data.readers.cells import Cells
from tidemine.data.readers.files import File, bom_length, head_lines, stream_lines
from tidemine.data.readers.header import find_header, width
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import Table, unique_names
from tidemine.runtime.arrays import Mask, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.limits import MAX_COLUMNS
from tidemine.runtime.messages import counted, log, printable
from tidemine.runtime.threads import parallel

SEPARATORS = ",;\t|"

_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")
_SPLIT_NUMBER = re.compile(r"\W?[\d.]+,[\d.]+\W*")
_BLOCK_BYTES = 1 << 18
_TAIL_BYTES = 1 << 16
_BATCH_ROWS = 1 << 16


def checked_rows(
    data: bytes | mmap.mmap | memoryview, separator: str, source: str, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its line. Unclosed quotes are refused."""
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for text in itertools.chain(stream_lines(data), [""]):  # an open quote takes this one too
            consumed.append(text)
            yield text

    line = first_line
    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(consumed) > 1:
                list(csv.reader(consumed, delimiter=separator, skipinitialspace=True, strict=True))
            if "".join(row).strip(BLANKS):
                yield line, row
            line += len(consumed)
            consumed.clear()
    except csv.Error:
        raise TidemineError(
            f"Line {line:,} of {source} opens a quote that is not closed, or has a cell of over "
            f"{csv.field_size_limit():,} characters: {_excerpt(consumed[0])}\n"
            'Close the quote; inside quotes, write a quote mark as "".'
        ) from None


def _excerpt(text: str) -> str:
    return printable(text.rstrip("\r\n")[:120])


class DelimitedTable(Table):
    """All cells are text until they are typed."""

    is_text = True

    def __init__(
        self, file: File, needs: Sequence[str], reading: Reading, every_column: bool
    ) -> None:
        self._file, self.path = file, file.path
        data = file.utf8(reading.encoding)
        lines = head_lines(data)
        text = "".join(lines)
        separators = [separator for separator in SEPARATORS if separator in text] or [","]
        heads = {separator: head_rows(lines, separator) for separator in separators}
        readings = {separator: [row for _, row in rows] for separator, rows in heads.items()}
        self._separator, at = find_header(readings, needs, file.name)
        self._header_lines, header = heads[self._separator][at]
        if len(header) > MAX_COLUMNS:
            raise TidemineError(
                f"{file.name} has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}. Save "
                "it with a row for each item of a basket."
            )
        if not needs:
            self._check_header(readings[self._separator], at)
        below = [row for row in readings[self._separator][at + 1 :] if width(row)]
        in_use = sorted(map(width, below))[(len(below) - 1) // 2] if below else 0
        names = [cell.strip() for cell in header[: max(width(header), in_use)]]
        super().__init__(unique_names(names, needs), reading)
        self.index = tuple(new for old, new in zip(names, self.columns, strict=True) if not old)
        self.commas_separate = self._separator == ","
        self._header = header

        self.body_start = bom_length(data) + len("".join(lines[: self._header_lines]).encode())
        """The offset of the first byte after the header."""
        self._positions = {name: position for position, name in enumerate(self.columns)}
        self._width = max(len(below[0]) if below else 0, len(names))
        self._stored: dict[str, Column] = {}
        self._regular = True
        self._kept: Mask | None = None
        first = () if every_column else list(dict.fromkeys(map(self.resolve, needs)))
        self._load(data, first or self.columns)

    def _check_header(self, rows: Sequence[list[str]], at: int) -> None:
        """With no names to look for, a row of numbers may have been taken for the header."""
        header, name = rows[at], self._file.name
        above = rows[at - 1] if at else []
        pairs = map(",".join, itertools.pairwise(header))
        is_short = self._separator == "," and 0 < width(above) == len(above) < len(header)
        if is_short and any(map(_SPLIT_NUMBER.fullmatch, pairs)):
            raise TidemineError(
                f"Line {self._header_lines:,} of {name} has more cells than the line above it: "
                f"{_excerpt(','.join(header))}\nPut quotes around numbers that hold a comma. If "
                "this line is the header, put an empty line above it."
            )
        if all(map(_NUMBER.fullmatch, header)) and not all(map(str.isdecimal, header)):
            log.warning(
                "%s",
                f"Line {self._header_lines:,} of {name} holds only numbers, but names the columns. "
                "If it is a row of data, put a line of names above it.",
            )

    def __len__(self) -> int:
        return len(next(iter(self._stored.values())))

    def place(self, row: int) -> str:
        rows = self._rows(self._file.utf8(self.reading.encoding))
        return f"line {next(itertools.islice(rows, row, None))[0]:,} of {self._file.name}"

    def load(self, names: Sequence[str]) -> None:
        self._read(names)

    def _type(self, name: str, column: Column) -> Column:
        return Cells(self, name, column).typed()

    def _read(self, names: Sequence[str]) -> list[Column]:
        if wanted := [name for name in dict.fromkeys(names) if name not in self._stored]:
            self._load(self._file.utf8(self.reading.encoding), wanted)
        return [self._stored[name] for name in names]

    def _load(self, data: bytes | mmap.mmap, names: Sequence[str]) -> None:
        columns = self._read_regular(data, names) if self._regular else None
        if columns is None:
            self._regular = False
            columns = self._read_irregular(data, names)
        self._stored.update(zip(names, columns, strict=True))

    def _read_regular(self, data: bytes | mmap.mmap, names: Sequence[str]) -> list[Column] | None:
        """The columns as Arrow reads them, or None where its reading cannot be trusted."""
        quoted = data.find(b'"', self.body_start) >= 0
        positions = [self._positions[name] for name in names]
        try:
            if self._stored:
                columns = self._parse(data, positions, quoted)
            else:
                unnamed = range(len(self.columns), self._width)
                columns = self._parse(data, [*positions, *unnamed], quoted)
                if any(column.null_count < len(column) for column in columns[len(names) :]):
                    return None
                if quoted and not self._is_a_row_a_line(data, len(columns[0])):
                    return None
                if self._repeats_header(positions[0], columns[0]):
                    return None
                if _all_missing(columns).any():
                    self._kept = ~_all_missing(self._parse(data, range(self._width), quoted))
        except (pa.ArrowInvalid, _SpacedQuote):
            return None
        if self._kept is not None:
            columns = [column.filter(to_arrow(self._kept)) for column in columns]
        return columns[: len(names)]

    def _parse(
        self, data: bytes | mmap.mmap, positions: Iterable[int], quoted: bool
    ) -> list[Column]:
        names = [str(position) for position in positions]
        body = pa.py_buffer(data)[self.body_start :]
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=[str(i) for i in range(self._width)]),
            arrow_csv.ParseOptions(delimiter=self._separator, quote_char=quoted and '"'),
            arrow_csv.ConvertOptions(
                include_columns=names,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[],
                check_utf8=False,
            ),
        )
        return [pa.chunked_array(parallel(_tidied, c.chunks), pa.string()) for c in table.columns]

    def _repeats_header(self, position: int, column: Column) -> bool:
        name = text_array([self._header[position].strip()])[0]
        return any(parallel(lambda chunk: pc.equal(chunk, name).true_count, column.chunks))

    def _is_a_row_a_line(self, data: bytes | mmap.mmap, rows: int) -> bool:
        """Whether no quote ran on past its line. Arrow would take what follows for one cell."""
        body = np.frombuffer(data, np.uint8)[self.body_start :]
        lines = 0
        for start in range(0, len(body), _BLOCK_BYTES):
            block = body[start : start + _BLOCK_BYTES + 1]
            ends = (block == ord("\n")) | (block == ord("\r"))
            lines += int(np.count_nonzero(ends[:-1] > ends[1:]))
        last = data[-_TAIL_BYTES:].rstrip().splitlines()[-1:]
        try:
            list(checked_rows(b"".join(last), self._separator, self._file.name))
        except (TidemineError, UnicodeError):
            return False
        return lines + (body[0] not in b"\r\n") == rows

    def _rows(self, data: bytes | mmap.mmap) -> Iterator[tuple[int, list[str]]]:
        body = memoryview(data)[self.body_start :]
        rows = checked_rows(body, self._separator, self._file.name, self._header_lines + 1)
        repeats = self._header if len(self.columns) > 1 else None  # files joined end to end
        return (numbered for numbered in rows if numbered[1] != repeats)

    def _read_irregular(self, data: bytes | mmap.mmap, names: Sequence[str]) -> list[Column]:
        chunks: dict[int, list[pa.Array]] = {self._positions[name]: [] for name in names}
        rows, expected = self._rows(data), len(self.columns)
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            for line, row in batch:
                if len(row) < expected or (len(row) > expected and width(row) > expected):
                    raise self._malformed(line, row)
            for position, column in chunks.items():
                column.append(trimmed(text_array(row[position] for _, row in batch)))
        return [pa.chunked_array(column, pa.string()) for column in chunks.values()]

    def _malformed(self, line: int, row: list[str]) -> TidemineError:
        remedy = (
            f"Put quotes around a cell that holds {self._separator!r}."
            if len(row) > len(self.columns)
            else "Complete the row or remove it."
        )
        return TidemineError(
            f"Line {line:,} of {self._file.name} has {counted(len(row), 'cell')}, but the header "
            f"has {len(self.columns)}: {_excerpt(self._separator.join(row))}\n{remedy}"
        )


def head_rows(lines: Sequence[str], separator: str) -> list[tuple[int, list[str]]]:
    """The rows of the first lines, each with the number of the line on which it ends."""
    rows: list[tuple[int, list[str]]] = []
    while (done := rows[-1][0] if rows else 0) < len(lines):
        reader = csv.reader([*lines[done:], ""], delimiter=separator, skipinitialspace=True)
        with contextlib.suppress(csv.Error):
            for row in reader:
                if done + reader.line_num <= len(lines):
                    rows.append((done + reader.line_num, row))
        if (done := rows[-1][0] if rows else 0) < len(lines):  # an open quote, perhaps in a title
            rows.append((done + 1, lines[done].split(separator)))
    return rows


class _SpacedQuote(Exception):
    """A quote mark follows a space, where Arrow takes it for part of the cell."""


def _tidied(cells: pa.Array) -> pa.Array:
    if not len(cells) or coding_kernels.is_tidy(*coding.text_buffers(cells)):
        return cells
    if pc.starts_with(
        pc.ascii_ltrim(cells.filter(pc.starts_with(cells, " ")), " "), '"'
    ).true_count:
        raise _SpacedQuote
    return trimmed(cells)


def _all_missing(columns: Sequence[Column]) -> Mask:
    if not all(column.null_count for column in columns):
        return np.zeros(len(columns[0]), np.bool_)
    return np.logical_and.reduce([truth(pc.is_null(column)) for column in columns])
