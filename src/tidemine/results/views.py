"""Results for the eye: on a terminal, at a prompt and in a notebook. Names always stay text."""

import datetime
import html
import io
import re
import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from tidemine.data.columns import is_number
from tidemine.results.result import Result
from tidemine.results.sorting import is_p_value
from tidemine.runtime.messages import counted, printable

if TYPE_CHECKING:
    from rich.console import RenderableType

ROWS, FEW = 10, 25
"""A result shows so many of its first rows, or all of them if they are few."""

_BOUNDS = ("low", "high")
_GAP = 2
_NARROWEST_TEXT = 14


class ScreenColumn(NamedTuple):
    name: str
    cells: list[str]
    wraps: bool
    """Text wraps and stands on the left. Numbers are never cut, and stand on the right."""


def heading(result: Result) -> str:
    """What the rows are, such as "120 rules from 9,835 baskets, minimum count 50"."""
    made = result.provenance
    text = counted(len(result), result.noun)
    if made.baskets:
        text += f" from {counted(made.baskets, result.unit)}"
    if made.slice:
        text += f" where {made.slice}"
    if made.min_count:
        text += f", minimum count {made.min_count:,}"
    return printable(text)


def as_text(result: Result, rows: int | None = None, width: int | None = None) -> str:
    """The heading, the first rows and the notes, to fit `width` or else the terminal."""
    from rich.console import Console

    rows = _shown(result) if rows is None else rows
    width = width or shutil.get_terminal_size((120, 24)).columns
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, color_system=None, force_jupyter=False)
    table, hidden = as_table(result.head(rows), width)
    if len(result):
        console.print(table)
    footer = _footer(result, rows)
    if hidden:
        footer.insert(0, f"No room for {', '.join(hidden)}.")
    lines = [line.rstrip() for line in buffer.getvalue().splitlines()]
    return "\n".join([heading(result), *lines, *footer])


def as_table(result: Result, width: int) -> tuple["RenderableType", list[str]]:
    """Every row as a table for Rich, and the names of any columns that `width` has no room for."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    every = screen_columns(result)
    columns = _fitted(every, width)
    natural, least = ([measure(column) for column in columns] for measure in (_widest, _narrowest))
    sizes = _shrink(natural, least, width - _GAP * (len(columns) - 1))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, _GAP - 1, 0, 0), pad_edge=False)
    for column, size in zip(columns, sizes, strict=True):
        table.add_column(
            Text(column.name),
            justify="left" if column.wraps else "right",
            overflow="fold",
            width=size,
            style="dim" if not column.name else "cyan" if column.wraps else "",
        )
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(Text, map(_broken, row, sizes)))
    shown = {column.name.replace("\n", "") for column in columns}
    return table, [column.name for column in every if column.name and column.name not in shown]


def _widest(column: ScreenColumn) -> int:
    from rich.cells import cell_len

    return max(map(cell_len, [*column.name.split("\n"), *column.cells]))


def _narrowest(column: ScreenColumn) -> int:
    return min(_widest(column), _NARROWEST_TEXT) if column.wraps else _widest(column)


def _fitted(columns: list[ScreenColumn], width: int) -> list[ScreenColumn]:
    """The columns that fit. Long headers take two lines; then `support` goes, which `count`
    implies; then the last columns."""

    def fit(measure: Callable[[ScreenColumn], int]) -> bool:
        return sum(map(measure, columns)) + _GAP * (len(columns) - 1) <= width

    if not fit(_widest):
        columns = [
            column._replace(name=re.sub(r"_(?=[^_]{3,}$)", "_\n", column.name))
            for column in columns
        ]
    if not fit(_narrowest) and any(column.name == "count" for column in columns):
        columns = [column for column in columns if column.name != "support"]
    while len(columns) > 1 and not fit(_narrowest):
        columns = columns[:-1]
    return columns


def _broken(text: str, width: int) -> str:
    """A pattern in lines that break between its items, rather than within their names."""
    from rich.cells import cell_len

    first, *rest = re.split(r" (?=[+>] )", text)
    lines = [first]
    for part in rest:
        if cell_len(f"{lines[-1]} {part}") <= width:
            lines[-1] += f" {part}"
        else:
            lines.append(part)
    return "\n".join(lines)


def _shrink(natural: list[int], least: list[int], room: int) -> list[int]:
    """Column widths that fit `room`, found by lowering a cap on the widest."""
    for cap in range(room, 0, -1):
        sizes = [max(low, min(high, cap)) for low, high in zip(least, natural, strict=True)]
        if sum(sizes) <= room:
            return sizes
    return least


def as_html(result: Result) -> str:
    """The heading, the first rows and the notes, for a notebook."""
    rows = _shown(result)
    columns = screen_columns(result.head(rows))

    def line(tag: str, cells: tuple[str, ...]) -> str:
        parts = (
            f'<{tag} style="text-align: {"left" if column.wraps else "right"}">'
            f"{html.escape(cell)}</{tag}>"
            for column, cell in zip(columns, cells, strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>"

    head = line("th", tuple(column.name for column in columns))
    body = "".join(line("td", row) for row in zip(*(c.cells for c in columns), strict=True))
    footer = "".join(f"<p>{html.escape(note)}</p>" for note in _footer(result, rows))
    # Without these classes, a notebook would typeset whatever lies between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{html.escape(heading(result))}</strong></p>"
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{footer}</div>"
    )


def _shown(result: Result) -> int:
    return FEW if len(result) <= FEW else ROWS


def _footer(result: Result, rows: int) -> list[str]:
    more = [f"... and {len(result) - rows:,} more."] if len(result) > rows else []
    return more + [printable(note) for note in result.provenance.notes]


def screen_columns(result: Result) -> list[ScreenColumn]:
    """Every row as text, with an unnamed column of arrows between a rule's sides."""
    columns: list[ScreenColumn] = []
    for name in result.columns:
        if name in result.detail:
            continue
        values = result.column(name)
        if name == "consequent" and columns and columns[-1].name == "antecedent":
            columns.append(ScreenColumn("", ["=>"] * len(values), wraps=False))
        spell = speller(name, values.type)
        cells = ["" if value is None else spell(value) for value in values.to_pylist()]
        numeric = is_number(values.type) or pa.types.is_duration(values.type)
        columns.append(ScreenColumn(printable(name), cells, wraps=not numeric))
    return columns


def speller(name: str, kind: pa.DataType) -> Callable[[Any], str]:
    if pa.types.is_duration(kind):
        return _duration
    if pa.types.is_integer(kind):
        is_amount = "count" in name or name.endswith(("s", "_for")) or name in _BOUNDS
        return "{:,}".format if is_amount else str  # which may be an id or a year
    if not pa.types.is_floating(kind):
        return pattern_text
    if is_p_value(name):
        return "{:.2g}".format
    if "support" in name.split("_"):
        return lambda value: _decimal(value * 100, 2) + "%"
    if name.startswith("confidence") or name in ("share", "hit_rate"):
        return lambda value: _decimal(value * 100, 1) + "%"
    return lambda value: _decimal(value, 2)


def pattern_text(value: Any) -> str:
    """A label, a set as ``a + b``, or a sequence as ``a + b > c``."""
    if not isinstance(value, list):
        return printable(str(value))
    is_sequence = any(isinstance(step, list) for step in value)
    return (" > " if is_sequence else " + ").join(map(pattern_text, value))


def _decimal(value: float, places: int) -> str:
    """A number to so many places: more if it would lose its first two digits, none from 10,000."""
    power = int(f"{value:.1e}".partition("e")[2] or 0)
    if not -5 <= power < 16:
        return f"{value:.1e}"
    return f"{value:,.{0 if abs(value) >= 10_000 else max(places, 1 - power if value else 0)}f}"


def _duration(value: datetime.timedelta) -> str:
    seconds = value.total_seconds()
    for unit, size in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if abs(seconds) >= size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.3g} s"
