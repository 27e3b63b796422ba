"""Files with a basket on each line, and SPMF's files with a sequence on each."""

import itertools
import mmap
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.coding import Coded
from tidemine.data.columns import filled, list_parts, split, truth
from tidemine.data.labels import match, text_array
from tidemine.data.readers.cells import whole_again
from tidemine.data.readers.delimited import SEPARATORS, checked_rows, head_rows
from tidemine.data.readers.files import (
    File,
    as_cell,
    bom_length,
    head_lines,
    line_too_long,
    stream_lines,
)
from tidemine.data.readers.header import HEAD_ROWS, width
from tidemine.data.readers.lists import code_lists
from tidemine.data.readers.margins import title_length, title_note
from tidemine.data.readers.values import cell_text
from tidemine.runtime.arrays import Int64s, offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.limits import MAX_LINE

_COMMENT = re.compile(r"sep=.\s*$|[#%] |@CONVERTED_FROM_|@ITEM=")

_STRAY = 10
"""In a .dat file, a mark is part of a name if spaces split this many times more lines."""


def read_lines(
    file: File, encoding: str, separator: str | None, notes: list[str]
) -> tuple[Int64s, Coded]:
    """The offsets and coded items of the lines that hold any. A title is left out, with a note."""
    data, head, skipped = _body(file, encoding)
    later = len("".join(head).encode())
    if not file.skipped and (
        title := title_length(head, lambda cell: data.find(cell.encode(), later) < 0)
    ):
        notes.append(title_note(head))
        data, skipped = _below(data, head[:title]), skipped + title
        head = head_lines(data)
    if separator is None and any(line.rstrip().endswith(" -1 -2") for line in head):
        raise TidemineError(f'{file.name} holds sequences; set `layout="spmf"`.')
    mark = separator or _separator(file, data, head)
    if len(mark) == 1 and mark not in '"\r\n' and data.find(b'"') >= 0:
        rows = [row for _, row in checked_rows(data, mark, file.name, skipped + 1)]
        if separator and all(width(row) == 1 for row in rows):  # each basket is one quoted cell
            rows = [row[0].split(mark) for row in rows]
        elif len(rows) > 1 and all(width(row) == 1 for row in rows) and _most_hold(rows, mark):
            raise TidemineError(
                f"Each line of {file.name} is one quoted cell, such as {rows[0][0]!r:.60}. To "
                f'split the cells into items, set `separator="{mark}"`.'
            )
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        cells = text_array(cell for row in rows for cell in row)
    else:
        lengths, cells = list_parts(split(_lines(data), mark))
    return without_blanks(offsets_of(lengths), whole_again(coding.code(cells)))


def sheet_lines(rows: list[list[Any]], notes: list[str]) -> tuple[Int64s, Coded]:
    """Likewise for the rows of a spreadsheet."""
    head = ["\t".join(cell_text(cell) or "" for cell in row) for row in rows[:HEAD_ROWS]]
    if title := title_length(head, lambda cell: not any(cell in row for row in rows[HEAD_ROWS:])):
        notes.append(title_note(head))
    return without_blanks(*code_lists(rows[title:], None))


def _body(file: File, encoding: str) -> tuple[bytes | mmap.mmap, list[str], int]:
    """The text below any opening comments, its first lines, and the number of lines skipped."""
    data = file.utf8(encoding)
    head = head_lines(data)
    if not head:
        raise TidemineError(f"{file.name} is empty.")
    comments = list(itertools.takewhile(_COMMENT.match, stream_lines(data)))
    if comments:
        data = _below(data, comments)
    return data, head_lines(data) if comments else head, len(comments)


def _below(data: bytes | mmap.mmap, lines: Sequence[str]) -> bytes:
    return data[bom_length(data) + len("".join(lines).encode()) :]


def without_blanks(offsets: Int64s, items: Coded) -> tuple[Int64s, Coded]:
    """Lines without the empty cells that pad them, and without those that hold nothing else."""
    present = items.codes >= 0
    if len(gaps := np.flatnonzero(~present)):
        offsets, items = offsets - np.searchsorted(gaps, offsets), items.take(present)
    return offsets[np.append(True, offsets[1:] > offsets[:-1])], items


def _most_hold(rows: Sequence[Sequence[str]], mark: str) -> bool:
    return sum(mark in row[0] for row in rows) * 2 >= len(rows)


def _lines(data: bytes | mmap.mmap) -> pa.Array:
    text = as_cell(memoryview(data)[bom_length(data) :])
    lines = pc.split_pattern(text, "\n").values
    if data.find(b"\r") >= 0:
        lines = pc.split_pattern(pc.ascii_rtrim(lines, "\r"), "\r").values
    if len(data) > MAX_LINE and pc.max(pc.binary_length(lines)).as_py() > MAX_LINE:
        lengths = filled(pc.utf8_length(lines), 0, np.int64)
        if lengths.max() > MAX_LINE:
            raise line_too_long(lines[int(lengths.argmax())].as_py())
    return pc.ascii_trim_whitespace(lines)


def _separator(file: File, data: bytes | mmap.mmap, lines: Sequence[str]) -> str:
    """The mark that splits the most of the first lines, or of the first that hold any."""
    spaced = sum(len(line.split()) > 1 for line in lines)
    numbers = all(token.isdecimal() for line in lines for token in line.split())
    if numbers and spaced:
        return " "
    found = [at for mark in SEPARATORS if (at := data.find(mark.encode())) >= 0]
    if found and not any(mark in line for line in lines for mark in SEPARATORS):
        start = max(data.rfind(ending, 0, min(found)) for ending in (b"\n", b"\r")) + 1
        lines = head_lines(memoryview(data)[start:])
    splits = {mark: sum(width(row) > 1 for _, row in head_rows(lines, mark)) for mark in SEPARATORS}
    best = max(splits, key=splits.__getitem__)
    if file.suffix == ".dat" and _STRAY * splits[best] <= spaced:
        return " "
    return best if splits[best] else " " if numbers else ","


def read_spmf(file: File, encoding: str) -> tuple[Int64s, Coded, Int64s, Int64s]:
    """The offsets and items of the steps, and for each step its customer and its number."""
    lines = _lines(_body(file, encoding)[0])
    is_data = ~truth(pc.match_substring_regex(lines, "^([#%@]|$)"))
    lengths, cells = list_parts(pc.ascii_split_whitespace(lines.filter(to_arrow(is_data))))
    tokens = coding.code(cells)
    marks = match(tokens.labels, text_array(["-1", "-2"])) >= 0
    is_item = ~marks[tokens.codes]
    if len(is_item) and is_item.all():
        raise TidemineError(
            f'{file.name} has no -1 to end a step. For a basket on each line, set `layout="lines"`.'
        )
    if truth(pc.match_substring_regex(tokens.labels, r"^<\d+>$")).any():
        raise TidemineError(
            f"{file.name} has times such as <1>, which are not read. Save it as a table with "
            "columns for `customer`, `time` and `item`."
        )
    starts = is_item.copy()
    starts[1:] &= ~is_item[:-1]
    line_starts = offsets_of(lengths)[:-1]
    starts[line_starts] = is_item[line_starts]
    steps = np.flatnonzero(starts)
    customers = np.searchsorted(line_starts, steps, "right")
    times = np.arange(1, len(steps) + 1) - np.searchsorted(steps, line_starts)[customers - 1]
    offsets = np.append(np.flatnonzero(starts[is_item]), np.count_nonzero(is_item))
    return offsets, tokens.take(is_item), customers, times
