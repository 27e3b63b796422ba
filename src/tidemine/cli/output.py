"""The one place that emits an answer: a table on a terminal, CSV in a pipe, or a file."""

import glob
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from tidemine.cli.command import Option, Options
from tidemine.cli.databases import StoreOptions, print_plan
from tidemine.results import files
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted, log, printable

if TYPE_CHECKING:
    import pyarrow as pa

    from tidemine.results.result import Result

SCREEN = 20
"""The rows of a table, unless the user asks for some other number."""

_STREAMS = ("table", "csv", "jsonl")


class OutputOptions(Options):
    title = "Output"

    output: Annotated[
        str | None,
        Option(
            "Write every row to a .csv, .parquet or .jsonl file, or a report to an .html file. "
            "With --into, a database URL.",
            "FILE",
            "-o",
        ),
    ] = None
    format: Annotated[
        str | None, Option("table, csv or jsonl. Default: table on a terminal, csv in a pipe.")
    ] = None
    having: Annotated[
        str | None, Option('Keep only the results that pass, such as "lift > 2".', "SQL")
    ] = None
    sort: Annotated[
        list[str] | None,
        Option(
            "Sort by these columns: numbers fall, p-values and items rise.", "COLUMN", commas=True
        ),
    ] = None
    descending: Annotated[
        bool | None, Option("Make all of --sort fall.", opposite="--ascending")
    ] = None
    head: Annotated[
        int | None, Option(f"Only the first N rows. Default: {SCREEN} in a table, or else all.")
    ] = None
    database: StoreOptions

    def check(self, inputs: Sequence[str]) -> None:
        self.database.aim(self.output, inputs)
        if self.descending is not None and not self.sort:
            raise TidemineError(f"`descending={self.descending}` needs `sort`.")
        if self.head is not None and self.head < 1:
            raise TidemineError(f"`head` must be 1 or more; got {self.head}.")
        if self.format is not None:
            if self.output is not None:
                raise TidemineError("Leave out `format`: the suffix of `output` sets it.")
            check_choice("format", self.format, _STREAMS)
        if self.output is not None and self.database.into is None:
            files.format_of(self.output)
            matches = [path for word in inputs for path in glob.glob(word)]  # noqa: PTH207
            files.check_target(self.output, [*inputs, *matches])

    @property
    def is_table(self) -> bool:
        """Whether the answer goes to a person."""
        if self.output is not None or self.database.into is not None or self.database.explain:
            return False
        return self.format == "table" if self.format else sys.stdout.isatty()

    def emit(
        self,
        answer: "Result | pa.Table",
        *,
        rows: int | None = None,
        best: Callable[[Any, int], "Result"] | None = None,
    ) -> None:
        """Emit a result or an Arrow table.

        A table on the screen shows `rows` rows unless the user says otherwise: the first ones, or
        if not all fit and no order is asked for, those that ``best(result, rows)`` picks.
        """
        from tidemine.results.plain import PlainTable
        from tidemine.results.result import Result

        result = answer if isinstance(answer, Result) else PlainTable.from_arrow(answer)
        if self.having is not None:
            found, result = result, result.where(self.having)
            if len(found) and not len(result):
                log.info(
                    f"Found {counted(len(found), found.noun)}, but `having` keeps none. "
                    "Loosen it, or leave it out to see the values."
                )
        if self.sort:
            result = result.sort(self.sort, self.descending)
        for note in result.provenance.notes:
            log.info(note)
        if self.is_table:
            self._show(result, self.head or rows or SCREEN, None if self.sort else best)
            return
        if self.head is not None:
            result = result.head(self.head)
        if self.database.explain:
            print_plan(result)
        if self.database.into is not None:
            self.database.store(result)
        elif self.output is not None:
            result.write(self.output)
            log.info(f"Wrote {counted(len(result), result.noun)} to {printable(self.output)}.")
        elif not self.database.explain:
            sys.stdout.flush()
            files.format_named(self.format or "csv").write(result, sys.stdout.buffer)

    def _show(
        self, result: "Result", rows: int, best: Callable[[Any, int], "Result"] | None
    ) -> None:
        picked = best(result, rows) if best and len(result) > rows else None
        show(result, picked or result.head(rows))
        if picked:
            log.info("For every row, use `output` or a pipe; for another order, `sort`.")
        elif len(result) > rows:
            log.info(
                f"Showing the first {rows:,} of {counted(len(result), result.noun)}. "
                "For more, use `head`, `output` or a pipe."
            )


def show(result: "Result", part: "Result") -> None:
    """Print `part` of a result as a table, under a heading that describes the whole."""
    from rich.console import Console
    from rich.text import Text

    from tidemine.results import views

    console = Console()
    if not console.is_terminal:
        console.width = 200
    table, hidden = views.as_table(part, console.width)
    with console.capture() as page:  # printed by Rich, a broken pipe would be an error
        console.print(Text(views.heading(result), "bold"))
        if len(part):
            console.print("", table, "", sep="")
    sys.stdout.write(_encodable(page.get()))
    sys.stdout.flush()
    for note in part.provenance.notes:
        log.info(note)
    if hidden:
        log.info(f"The terminal is too narrow for {', '.join(hidden)}.")


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
