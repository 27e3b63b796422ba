"""A result as one HTML page that needs no network and no tidemine."""

import json
from html import escape
from importlib import resources
from importlib.resources.abc import Traversable
from typing import BinaryIO, NoReturn

from tidemine.data.readers.files import File
from tidemine.results import plots, views
from tidemine.results.plots.parts import first_of
from tidemine.results.result import Result
from tidemine.results.sorting import sort_order
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, printable

ROWS = 2_000
"""The most rows in a report's table."""

_FACTS = ("method", "plan", "slice", "min_count", "version")
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)


def write(result: Result, stream: BinaryIO) -> None:
    title = escape(views.heading(result))
    figures = [plots.figure(result, kind) for kind in plots.kinds(result)] if len(result) else []
    sections = ['<section class="card"><div class="chart"></div></section>'] * len(figures)
    if len(result) > views.FEW and (picked := getattr(result, "highlights", None)):
        sections.insert(0, _table("Worth reading first", picked()))
    if len(result):
        shown = result.head(ROWS)
        whole = f"All {counted(len(result), result.noun)}"
        cut = f"{first_of(shown, result)}; a .csv or .parquet file holds them all"
        sections.append(_table(whole if len(shown) == len(result) else cut, shown))
    notes = "".join(f"<p>{escape(printable(note))}</p>" for note in result.provenance.notes)
    data = json.dumps(figures, allow_nan=False).replace("<", "\\u003c")
    page = f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{title}</title>
<style>{_asset("theme.css")}{_asset("report.css")}</style>
</head>
<body>
<main>
<header><p class="brand">tidemine report</p><h1>{title}</h1>{notes}</header>
{"".join(sections)}
<section class="card"><h2>How it was made</h2><dl>{_facts(result)}</dl></section>
</main>
<script type="application/json" id="figures">{data}</script>
<script>{plotly_script().read_text(encoding="utf-8") if figures else ""}</script>
<script type="module">{_asset("chart.js")}{_asset("report.js")}</script>
</body>
</html>
"""
    stream.write(page.encode())


def read(file: File, types: object) -> NoReturn:
    raise TidemineError(
        f"{file.name} is a report for people, and cannot be read back. Write the result to a "
        ".parquet, .csv or .jsonl file as well."
    )


def plotly_script() -> Traversable:
    return resources.files("plotly") / "package_data" / "plotly.min.js"


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _table(title: str, result: Result) -> str:
    """Each cell holds its row's place in the order of its column, for sorting in the page."""
    columns = [column for column in views.screen_columns(result) if column.name]
    names = [name for name in result.columns if name not in result.detail]
    places = [sort_order({name: result.column(name)}, False).argsort().tolist() for name in names]
    kinds = ["text" if column.wraps else "number" for column in columns]
    head = "".join(
        f'<th class="{kind}"><button>{escape(column.name.replace("_", " "))}</button></th>'
        for column, kind in zip(columns, kinds, strict=True)
    )
    body = "\n".join(
        "<tr>"
        + "".join(
            f'<td class="{kind}" data-place="{place[row]}">{escape(column.cells[row])}</td>'
            for column, kind, place in zip(columns, kinds, places, strict=True)
        )
        + "</tr>"
        for row in range(len(result))
    )
    search = '<input type="search" placeholder="Search" aria-label="Search the rows">'
    return (
        f'<section class="card"><div class="card-head"><h2>{escape(title)}</h2>{search}</div>'
        f'<div class="scroll" tabindex="0"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div></section>"
    )


def _facts(result: Result) -> str:
    made = result.provenance
    facts = {f"{result.unit}s": made.baskets} | {name: getattr(made, name) for name in _FACTS}
    return "".join(
        f"<div><dt>{escape(name.replace('_', ' '))}</dt><dd>{escape(_fact(value))}</dd></div>"
        for name, value in (facts | dict(made.options)).items()
        if value
    )


def _fact(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_fact, value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"
    return printable(str(value))
