"""Results as CSV, a row on each line. A set is ``a + b``, and a sequence is ``a + b > c``.

Within a name, a backslash guards whatever would read as a separator or drive a terminal, and an
apostrophe goes before whatever a spreadsheet would take for a formula.
"""

import functools
import mmap
import re
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tidemine.data.columns import is_list, is_number, is_text, joined
from tidemine.data.labels import text_array
from tidemine.data.readers.delimited import head_rows
from tidemine.data.readers.files import File, head_lines
from tidemine.data.readers.header import width
from tidemine.results.files import Types
from tidemine.results.formats import spelling
from tidemine.results.formats.spelling import concat, literal, respelt, with_values
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable
from tidemine.runtime.threads import parallel

_SET, _SEQUENCE = " + ", " > "
_NOTHING = "\\&"
"""Stands for no character, and so keeps a blank name from vanishing."""
_FORMULA = re.compile(r"'*\s*[=+\-@]")
# A spreadsheet that splits at semicolons would start a cell after one.
_SPECIAL = re.compile(r"\\|(?<![^ ])[+>](?![^ ])|(?<=;)(?=[\s\"]*[=+\-@]).", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u(?!d[89a-f])[0-9a-f]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "&": ""}


def write(result: Result, stream: BinaryIO) -> None:
    header = _quoted(text_array(map(_escape, result.columns)))
    stream.write(",".join(header.to_pylist()).encode() + b"\n")
    spelling.write_lines(result, stream, _lines)


def _lines(columns: dict[str, pa.Array]) -> pa.Array:
    cells = [pc.coalesce(_cells(column), literal("")) for column in columns.values()]
    return pc.binary_join_element_wise(*cells[:-1], concat(cells[-1], "\n"), literal(","))


def _cells(column: pa.Array) -> pa.Array:
    if is_number(column.type):
        return spelling.number_text(column)
    if pa.types.is_duration(column.type):
        return spelling.duration_text(column)
    return _quoted(_text(column))


def _text(column: pa.Array) -> pa.Array:
    if is_list(column.type):
        separator = _SEQUENCE if is_list(column.type.value_type) else _SET
        return pc.binary_join(with_values(column, _text), literal(separator))
    return respelt(column.cast(pa.string()), _escape)


def _quoted(cells: pa.Array) -> pa.Array:
    """Quotes around the cells that need them."""
    text = spelling.text_bytes(cells).to_pybytes()
    if b"," not in text and b'"' not in text:
        return cells
    doubled = pc.replace_substring(cells, '"', '""') if b'"' in text else cells
    return pc.if_else(pc.match_substring_regex(cells, '[,"]'), concat('"', doubled, '"'), cells)


@functools.lru_cache(maxsize=1 << 17)
def _escape(name: str) -> str:
    guarded = "'" + name if _FORMULA.match(name) else name
    marked = _SPECIAL.sub(lambda m: m[0] if printable(m[0]) != m[0] else "\\" + m[0], guarded)
    return printable(marked) if name.strip() else _NOTHING + printable(marked)


@functools.lru_cache(maxsize=1 << 17)
def _unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)

    name = _ESCAPE.sub(character, text)
    return name.removeprefix("'") if _FORMULA.match(name) else name


def read(file: File, types: Types) -> pa.Table:
    """The rows. Labels are text, since CSV cannot tell 7 from "7"."""
    with file.reading("CSV"):
        text = file.utf8("utf-8")
        steps = text.find(b">") >= 0 and text.find(_SEQUENCE.encode()) >= 0  # one byte is quick
        names = _names(file, text)
        known = types([name for name in names if name], steps)
        texts = {field.name: field.type for field in known if not is_number(field.type)}
        options = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(texts, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),
            arrow_csv.ReadOptions(column_names=names, skip_rows=1),
            arrow_csv.ParseOptions(invalid_row_handler=_skip_blank),
            options,
        )
    if all(column.null_count for column in table.columns):  # rows of bare commas
        table = table.filter(functools.reduce(pc.or_, map(pc.is_valid, table.columns)))
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not name and column.null_count == len(column):  # a spreadsheet's trailing comma
            continue
        if is_text(column.type):
            kind = texts.get(name, pa.string())
            parse = functools.partial(_parse, kind=kind)
            column = pa.chunked_array(parallel(parse, column.chunks or [joined(column)]))
        columns[_unescape(name)] = column
    return spelling.with_durations(pa.Table.from_arrays(list(columns.values()), list(columns)))


def _names(file: File, text: bytes | mmap.mmap) -> list[str]:
    """The header, which must be the first line."""
    lines = head_lines(text)
    rows = [row for _, row in head_rows(lines, ",")]
    if not rows:
        raise TidemineError(f"Cannot read {file.name} as CSV: it is empty.")
    names = [name.strip() for name in rows[0]]
    is_title = 2 * width(names) <= max(map(width, rows)) and not re.search("[;\t]", "".join(names))
    if is_title or not width(names):
        raise TidemineError(
            f"The first line of {file.name} must name its columns. Remove what is above the header."
        )
    if lines[0].count(", ") == len(names) - 1 > 0:
        raise TidemineError(
            f"{file.name} has a space after each comma, which would become part of the names of "
            "items. Save it without them."
        )
    return names


def _skip_blank(row: Any) -> str:
    return "error" if row.text.strip(" \t,") else "skip"


def _parse(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if not is_list(kind):
        return respelt(cells, _unescape)
    lists = pc.split_pattern(cells, _SEQUENCE if is_list(kind.value_type) else _SET)
    if lists.null_count:  # an empty cell is an empty list
        lists = pa.ListArray.from_arrays(lists.offsets, lists.values)
    return with_values(lists, lambda values: _parse(values, kind.value_type))
