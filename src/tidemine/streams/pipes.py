"""Text that may never end, taken in pieces of whole lines."""

import codecs
import contextlib
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.coding import text_buffers
from tidemine.data.coding_kernels import is_tidy
from tidemine.data.columns import (
    Column,
    as_labels,
    filled,
    is_number,
    joined,
    list_parts,
    split,
    trimmed,
)
from tidemine.data.readers.delimited import DelimitedTable
from tidemine.data.readers.files import File, as_cell
from tidemine.data.readers.options import Reading
from tidemine.data.sets import Sets
from tidemine.runtime.arrays import offsets_of
from tidemine.runtime.errors import TidemineError

_READ_BYTES = 1 << 16
_READS_AHEAD = 64
_LONGEST_LINE = 1 << 24
_LONGEST_CELL = 1 << 17
_PATIENCE = 0.05
"""Seconds to wait for text before saying that none has come."""


def pieces(
    read: Callable[[int], bytes],
    name: str,
    encoding: str,
    is_stopped: Callable[[], bool],
    quoted: bool = False,
) -> Iterator[bytes]:
    """Whole lines in UTF-8, as soon as they come, and an empty piece whenever none has for a while.

    Once `is_stopped`, the lines read so far follow, without any that is unfinished. If `quoted`,
    a piece does not end inside quotes.
    """
    arrived: queue.Queue[bytes | OSError] = queue.Queue(_READS_AHEAD)
    threading.Thread(target=_read_ahead, args=(read, arrived), daemon=True).start()
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    decoder, rest = codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else encoding)(), b""
    while True:
        is_last, reads = is_stopped(), _drained(arrived)
        is_whole = b"" in reads and not is_stopped()
        try:
            text = rest + decoder.decode(b"".join(reads), is_whole).encode()
            if b"\0" in text[:4096]:  # UTF-16 passes for UTF-8
                raise UnicodeError
        except UnicodeError:
            raise TidemineError(
                f"{name} is not {encoding.upper()} text. Set `encoding` to the one it is in, such "
                'as `encoding="cp1252"` or `encoding="utf-16"`.'
            ) from None
        end = len(text) if is_whole else max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if is_last or b"" in reads:
            yield text[:end]
            return
        if quoted and text.count(b'"', 0, end) % 2:
            end = _before_open_quote(text, end)
        piece, rest = text[:end], text[end:]
        yield piece
        if len(rest) > _LONGEST_LINE:
            raise TidemineError(f"{name} has a line of over 16 MB. Put each value on its own line.")


def _before_open_quote(text: bytes, end: int) -> int:
    """The start of the row whose cell goes on in the next line. A stray mark holds nothing up."""
    mark = text.rfind(b'"', 0, end)
    while mark > 0 and text[mark - 1 : mark] == b'"':  # one that stands for itself
        mark = text.rfind(b'"', 0, mark - 1)
    if mark < 0 or end - mark > _LONGEST_CELL or text[mark - 1 : mark] not in b",;\t| \r\n":
        return end
    start = text.rfind(b"\n", 0, mark) + 1
    return _before_open_quote(text, start) if text.count(b'"', start, mark) % 2 else start


def _read_ahead(read: Callable[[int], bytes], arrived: "queue.Queue[bytes | OSError]") -> None:
    try:
        while data := read(_READ_BYTES):
            arrived.put(data)
        arrived.put(b"")
    except OSError as error:
        arrived.put(error)


def _drained(arrived: "queue.Queue[bytes | OSError]") -> list[bytes]:
    reads: list[bytes] = []
    with contextlib.suppress(queue.Empty):
        while len(reads) <= _READS_AHEAD:
            data = arrived.get(not reads, _PATIENCE)
            if isinstance(data, OSError):
                raise data
            reads.append(data)
    return reads


def lines(piece: bytes) -> pa.Array:
    """The lines that are not blank, trimmed."""
    text = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in piece else piece
    cells = pc.split_pattern(as_cell(text).cast(pa.string()), "\n").values
    cells = cells[: len(cells) - text.endswith(b"\n")]
    return cells if is_tidy(*text_buffers(cells)) else trimmed(cells).drop_null()


def baskets(piece: bytes, separator: str) -> Sets:
    """A basket for each line that holds an item."""
    lengths, items = list_parts(split(lines(piece), separator))
    coded = as_labels(items).dictionary_encode()
    sets = Sets.from_codes(offsets_of(lengths), filled(coded.indices, -1, "i4"), coded.dictionary)
    return sets.take(sets.lengths > 0)


class Rows:
    """Reads some columns of the pieces of a delimited table, whose first line is its header."""

    def __init__(self, name: str, columns: Sequence[str], reading: Reading) -> None:
        self._name, self._columns, self._reading = name, columns, reading
        self._header, self._lines = b"", 0

    def read(self, piece: bytes) -> list[pa.Array]:
        """The columns as trimmed text, with null for an empty cell."""
        name = f"{self._name} (counted from its line {self._lines:,})"
        text = self._header + piece
        file = _Piece(text, name if self._header else self._name)
        table = DelimitedTable(file, self._columns, self._reading, False)
        self._header, self._lines = text[: table.body_start], self._lines + piece.count(b"\n")
        return [joined(self._text(table, column)) for column in self._columns]

    def _text(self, table: DelimitedTable, name: str) -> Column:
        """Where a comma may be the decimal mark, 1.234 is settled or refused as in a file."""
        is_open = not table.commas_separate and self._reading.decimal is None
        if is_open and is_number(table.column(name).type):
            return table.column(name).cast(pa.string())
        return table.raw(name)


class _Piece(File):
    """Text at hand, for the reader of files."""

    def __init__(self, text: bytes, name: str) -> None:
        self.path, self.name, self._text = Path(), name, text

    def utf8(self, encoding: str) -> bytes:
        return self._text
