"""Delimited text with a whole row on every line, parsed by Arrow on all cores.

A thread parses and checks a stretch of lines while it is in the cache. Left to use its own threads,
Arrow would hold a parsed copy of the whole file.
"""

import csv
import mmap
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tidemine.data import coding, coding_kernels
from tidemine.data.columns import Column, trimmed
from tidemine.data.readers.files import stretches
from tidemine.runtime.threads import parallel

_STRETCH, _PER_COLUMN = 1 << 21, 1 << 14
"""The bytes in a stretch: at least so many, and so many for each column that is read."""


class Irregular(Exception):
    """Arrow's reading of this text cannot be trusted."""


def parse(
    data: bytes | mmap.mmap, start: int, separator: str, width: int, positions: Iterable[int]
) -> list[Column]:
    """Some columns, as trimmed text, of the rows of `width` cells from byte `start` on."""
    names = [str(position) for position in positions]
    size = max(_STRETCH, min(_PER_COLUMN * len(names), 32 * _STRETCH))
    reading = arrow_csv.ReadOptions(
        column_names=[str(i) for i in range(width)], use_threads=False, block_size=2 * size
    )
    converting = arrow_csv.ConvertOptions(
        include_columns=names,
        column_types=dict.fromkeys(names, pa.string()),
        null_values=[],
        check_utf8=False,
    )

    def read(bounds: tuple[int, int]) -> list[list[pa.Array]]:
        text, quoted = pa.py_buffer(data)[slice(*bounds)], data.find(b'"', *bounds) >= 0
        parsing = arrow_csv.ParseOptions(delimiter=separator, quote_char=quoted and '"')
        try:
            table = arrow_csv.read_csv(pa.BufferReader(text), reading, parsing, converting)
        except pa.ArrowInvalid:
            raise Irregular from None
        if quoted and not _is_a_row_a_line(text, separator, len(table)):
            raise Irregular
        return [list(map(_tidied, column.chunks)) for column in table.columns]

    columns = zip(*parallel(read, stretches(data, start, size)), strict=True)
    return [pa.chunked_array([c for part in parts for c in part], pa.string()) for parts in columns]


def _is_a_row_a_line(text: pa.Buffer, separator: str, rows: int) -> bool:
    """Whether no quote ran on past its line. Arrow would take what follows for one cell."""
    marks = np.frombuffer(text, np.uint8)
    ends = marks == ord("\n")
    ends |= marks == ord("\r")
    starts = np.flatnonzero(ends[:-1] > ends[1:]) + 1
    last = text[int(starts[-1]) if len(starts) else 0 :].to_pybytes().decode(errors="replace")
    reader = csv.reader([last, ""], delimiter=separator, skipinitialspace=True)
    try:
        next(reader)
    except csv.Error:
        return False
    return reader.line_num == 1 and len(starts) + (not ends[0]) == rows


def _tidied(cells: pa.Array) -> pa.Array:
    if not len(cells) or coding_kernels.is_tidy(*coding.text_buffers(cells)):
        return cells
    spaced = cells.filter(pc.starts_with(cells, " "))
    if pc.starts_with(pc.ascii_ltrim(spaced, " "), '"').true_count:
        raise Irregular  # Arrow takes a quote mark after a space for part of the cell
    return trimmed(cells)
