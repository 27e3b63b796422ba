"""Files with a basket on each line, and SPMF's files with a sequence on each."""

import mmap
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.coding import Coded
from tidemine.data.columns import list_parts, truth
from tidemine.data.labels import match, text_array
from tidemine.data.readers.delimited import SEPARATORS, checked_rows, head_lines, split_rows
from tidemine.data.readers.files import File, as_cell
from tidemine.data.readers.header import width
from tidemine.runtime.arrays import Int64s, offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError

SPACED = (".dat",)
"""Suffixes of files whose items stand between spaces."""


def read_lines(file: File, encoding: str, separator: str | None) -> tuple[Int64s, Coded]:
    """The offsets and coded items of the lines that hold any."""
    data = file.utf8(encoding)
    mark = separator or _separator(file, head_lines(data))
    if len(mark) == 1 and mark not in '"\r\n' and data.find(b'"') >= 0:
        rows = [row for _, row in checked_rows(data, mark, file.name)]
        if separator and all(width(row) == 1 for row in rows):  # each basket is one quoted cell
            rows = [row[0].split(mark) for row in rows]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        cells = text_array(cell for row in rows for cell in row)
    else:
        lines = _lines(data)
        split = pc.ascii_split_whitespace(lines) if mark == " " else pc.split_pattern(lines, mark)
        lengths, cells = list_parts(split)
    offsets, items = without_missing(offsets_of(lengths), coding.code(cells))
    return offsets[np.append(True, offsets[1:] > offsets[:-1])], items


def without_missing(offsets: Int64s, items: Coded) -> tuple[Int64s, Coded]:
    """Runs of items without the empty cells that pad them."""
    present = items.codes >= 0
    gaps = np.flatnonzero(~present)
    if not len(gaps):
        return offsets, items
    return offsets - np.searchsorted(gaps, offsets), items.take(present)


def _lines(data: bytes | mmap.mmap) -> pa.Array:
    text = as_cell(memoryview(data)[3 if data[:3] == b"\xef\xbb\xbf" else 0 :])
    lines = pc.split_pattern(text, "\n").values
    if data.find(b"\r") >= 0:
        lines = pc.split_pattern(pc.ascii_rtrim(lines, "\r"), "\r").values
    return pc.ascii_trim_whitespace(lines)


def _separator(file: File, lines: Sequence[str]) -> str:
    """The mark that splits the most of the first lines."""
    splits = {mark: sum(width(row) > 1 for row in split_rows(lines, mark)) for mark in SEPARATORS}
    best = max(splits, key=splits.__getitem__)
    if splits[best]:
        return best
    return " " if file.suffix in SPACED else ","


def read_spmf(file: File, encoding: str) -> tuple[Int64s, Coded, Int64s, Int64s]:
    """The offsets and items of the steps, and for each step its customer and its number."""
    lines = _lines(file.utf8(encoding))
    is_data = ~truth(pc.match_substring_regex(lines, "^([#%@]|$)"))
    lengths, cells = list_parts(pc.ascii_split_whitespace(lines.filter(to_arrow(is_data))))
    tokens = coding.code(cells)
    marks = match(tokens.labels, text_array(["-1", "-2"])) >= 0
    is_item = ~marks[tokens.codes]
    starts = is_item.copy()
    starts[1:] &= ~is_item[:-1]
    line_starts = offsets_of(lengths)[:-1]
    starts[line_starts] = is_item[line_starts]
    steps = np.flatnonzero(starts)
    customers = np.searchsorted(line_starts, steps, "right")
    times = np.arange(1, len(steps) + 1) - np.searchsorted(steps, line_starts)[customers - 1]
    offsets = np.append(np.flatnonzero(starts[is_item]), np.count_nonzero(is_item))
    return offsets, tokens.take(is_item), customers, times
