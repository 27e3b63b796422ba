"""``tidemine sketch``."""

import contextlib
import functools
import inspect
import math
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from tidemine.cli import INTERRUPTED
from tidemine.cli.command import Argument, Option, Options, command
from tidemine.cli.models import SettingOptions
from tidemine.cli.output import OutputOptions
from tidemine.cli.sources import ReadingOptions
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import log, printable
from tidemine.runtime.places import is_many_files, is_warehouse

_KINDS = {
    "quantiles": "Quantiles",
    "distinct": "Distinct",
    "heavy-hitters": "HeavyHitters",
    "moments": "Moments",
    "histogram": "Histogram",
    "wavelet": "Wavelet",
    "reservoir": "Reservoir",
    "correlated": "CorrelatedAggregate",
    "itemsets": "LossyItemsets",
}
_LINE_SUFFIXES = ("", ".txt", ".log", ".dat")
_NUMBER_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[-+]?[\d.]+([eE][-+]?\d+)?[ \t]*([\r\n]|$)")
_SAMPLE = 10_000
_SCREEN_SECONDS = 5


class SummaryOptions(Options):
    title = "Summary"

    summary: Annotated[
        str | None,
        Option(
            f"One of {', '.join(_KINDS)}. Default: quantiles for numbers, or else heavy-hitters.",
            "KIND",
        ),
    ] = None
    error: Annotated[str | None, Option("The error to allow, such as 1%.", "SHARE")] = None
    method: Annotated[
        str | None, Option("kll or gk; misra-gries or count-min; equi-depth or v-optimal.")
    ] = None
    seed: Annotated[int | None, Option("Of the hashes and random choices.")] = None
    more: SettingOptions
    quantiles: Annotated[
        list[str] | None, Option("The quantiles to report, such as 0.5,99%.", "Q", commas=True)
    ] = None
    min_support: Annotated[
        str | None, Option("Report the values or itemsets with this share.", "SHARE")
    ] = None
    model: Annotated[
        list[str] | None,
        Option("Carry on from a saved summary. Repeat it to merge several.", "FILE"),
    ] = None
    save: Annotated[str | None, Option("Keep the summary in this file.", "PATH")] = None

    def make(self) -> Any:
        """The summary that the options name, or None if the values are to decide."""
        from tidemine import streams

        if self.model:
            if self.summary or self._settings():
                raise TidemineError("A saved `model` keeps its kind and settings; leave those out.")
            first, *others = map(streams.Summary.load, self.model)
            return self._checked(functools.reduce(streams.Summary.merge, others, first))
        return None if self.summary is None else self.of_kind(self.summary)

    def of_kind(self, kind: str) -> Any:
        from tidemine import streams

        check_choice("summary", kind, _KINDS)
        settings = self._settings()
        if kind == "itemsets" and self.min_support is not None:
            settings["min_support"] = self.min_support
        return self._checked(SettingOptions.build(getattr(streams, _KINDS[kind]), settings))

    def answer(self, summary: Any) -> Any:
        return summary.result(**self._question())

    def _settings(self) -> dict[str, Any]:
        named = {"error": self.error, "method": self.method, "seed": self.seed}
        return {key: each for key, each in named.items() if each is not None} | self.more.parsed()

    def _question(self) -> dict[str, Any]:
        return {key: each for key in ("quantiles", "min_support") if (each := getattr(self, key))}

    def _checked(self, summary: Any) -> Any:
        """Refuse a question that cannot be answered now, and not after hours of reading."""
        for option in self._question():
            if option not in inspect.signature(summary.result).parameters:
                name = type(summary).__name__
                raise TidemineError(f"`{option}` does not apply to {name}; see `summary`.")
        self.answer(summary.fresh())
        return summary


class _Sketcher:
    """Feeds a summary, which it makes from the first values unless it was named, and reports."""

    def __init__(self, options: SummaryOptions, output: OutputOptions, is_periodic: bool) -> None:
        self.options, self.output, self.is_periodic = options, output, is_periodic
        self.summary = options.make()
        if options.save is not None and not os.access(Path(options.save).parent, os.W_OK):
            raise TidemineError(  # now, since a pipe cannot be read again
                f"Cannot write {printable(options.save)}: its folder is missing or read-only."
            )
        self.are_numbers: bool | None = None
        """Whether the first text that came spelt numbers."""

    @property
    def takes_baskets(self) -> bool:
        return self.summary is not None and self.summary.reads == "baskets"

    def choose(self, are_numbers: bool) -> None:
        if self.summary is None:
            is_quantiles = (are_numbers and not self.options.min_support) or self.options.quantiles
            self.summary = self.options.of_kind("quantiles" if is_quantiles else "heavy-hitters")

    def take_text(self, columns: list[Any], decimal: str | None) -> None:
        from tidemine.streams import CorrelatedAggregate, Reservoir, summary, values

        if self.are_numbers is None and len(sample := columns[0][:_SAMPLE].drop_null()):
            self.are_numbers = values.spells_numbers(sample, decimal)
            self.choose(self.are_numbers)
        if isinstance(self.summary, summary.NumberSummary | CorrelatedAggregate):
            self.summary.update(*(values.as_numbers(column, decimal) for column in columns))
        elif self.are_numbers and not isinstance(self.summary, Reservoir):  # 7.50 is 7.5
            for part in values.with_fractions(columns[0], decimal):
                self.summary.update(part)
        elif self.summary is not None:
            self.summary.update(columns[0])

    def report(self) -> None:
        import numpy as np

        from tidemine.runtime.arrays import to_arrow
        from tidemine.streams import Estimate

        self.choose(True)
        summary, answer = self.summary, self.options.answer(self.summary)
        if self.options.save is not None:
            summary.save(self.options.save)
        log.info(f"{repr(summary).strip('<>')}.")
        log.info(summary.guarantee)
        if self.is_periodic and not self.output.is_table and self.output.output is None:
            answer = answer.to_arrow()
            answer = answer.add_column(0, "seen", to_arrow(np.full(len(answer), summary.count)))
        self.output.emit(answer.to_arrow() if isinstance(answer, Estimate) else answer)
        sys.stdout.flush()


@command("Models")
def sketch(
    options: SummaryOptions,
    reading: ReadingOptions,
    output: OutputOptions,
    source: Annotated[
        str | None,
        Argument("A file, a quoted glob or a warehouse folder; - or nothing for standard input."),
    ] = None,
    column: Annotated[
        str | None, Option("The column to summarise. Without it, a line is a value.", "COLUMN")
    ] = None,
    target: Annotated[
        str | None, Option("The column that a correlated aggregate adds up.", "COLUMN")
    ] = None,
    where: Annotated[
        str | None, Option('Use only the rows that pass, such as "price > 0".', "SQL")
    ] = None,
    every: Annotated[
        float | None,
        Option(
            f"Report on a pipe this often. Default on a terminal: {_SCREEN_SECONDS}.", "SECONDS"
        ),
    ] = None,
) -> int:
    """Summarise a column or an endless pipe, in one pass and bounded memory.

    tail -f latency.log | tidemine sketch --quantiles 0.5,0.99 --every 10
    """
    if every is not None and not every > 0:
        raise TidemineError(f"`every` must be above 0; got {every:g}.")
    if source is None and not options.model and sys.stdin.isatty():
        raise TidemineError("Name a `source`, or pipe values in, one to a line.")
    sketcher = _Sketcher(options, output, every is not None)
    if target is not None and not (column and hasattr(sketcher.summary, "cutoff")):
        raise TidemineError('`target` goes with `summary="correlated"` and `column`.')
    if sketcher.takes_baskets and column is not None:
        raise TidemineError("Itemsets are of baskets: use `basket` and `item`, not `column`.")
    columns = {key: name for key, name in (("column", column), ("target", target)) if name}
    if source is None and options.model:
        sketcher.report()
        return 0
    source = source or "-"
    is_text = source == "-" or (not sketcher.takes_baskets and _is_lines(source, column, where))
    allowed = {*reading.file.given(), *(["separator"] if sketcher.takes_baskets else [])}
    if is_text or not sketcher.takes_baskets:
        for option in reading.given():
            if option not in allowed:
                raise TidemineError(f"`{option}` is for the itemsets of a file or a table.")
    if is_text:
        if where is not None:
            raise TidemineError("`where` is for a file or a warehouse; filter a pipe beforehand.")
        every = every or (_SCREEN_SECONDS if output.is_table and source == "-" else math.inf)
        return _follow(sketcher, source, list(columns.values()), reading, every)
    if every is not None:
        raise TidemineError("`every` is for a pipe; a file gets one report.")
    if sketcher.takes_baskets:
        sketcher.summary.update(reading.open(source, where))
    else:
        _scan(sketcher, _rows(source, list(columns.values()), where, reading), columns)
    sketcher.report()
    return 0


def _is_lines(source: str, column: str | None, where: str | None) -> bool:
    """Whether this is a file to follow like a pipe: a named pipe, or bare values with no header."""
    from tidemine.data.readers.files import File
    from tidemine.data.readers.opening import is_text

    if not os.path.exists(source) or os.path.isdir(source):  # noqa: PTH110, PTH112
        return False
    if not Path(source).is_file():
        return True
    file = File(source)
    if column is not None or where is not None or not is_text(file):
        return False
    if file.suffix in _LINE_SUFFIXES:
        return True
    with _opened(source) as read:
        return bool(_NUMBER_LINE.match(read(256)))


@contextlib.contextmanager
def _opened(source: str) -> Iterator[Callable[[int], bytes]]:
    """A function that returns what has come, without waiting to fill a buffer."""
    import pyarrow as pa

    if source == "-":
        yield functools.partial(os.read, sys.stdin.fileno())
    else:
        is_pipe = not Path(source).is_file()
        with Path(source).open("rb", 0) if is_pipe else pa.input_stream(source) as stream:
            yield stream.read


def _rows(source: str, names: list[str], where: str | None, reading: ReadingOptions) -> Any:
    import tidemine as tm
    from tidemine.data.readers.opening import read_table

    rows: Any
    if is_warehouse(source):
        rows = tm.Warehouse(source)
    elif is_many_files(source):
        rows = tm.records(source, **reading.file.given())
    else:  # parse only the named columns
        rows = tm.records(read_table(source, names, **reading.file.given()))
    return (rows if where is None else rows.where(where)).pinned()


def _scan(sketcher: _Sketcher, rows: Any, columns: dict[str, str]) -> None:
    from tidemine.data.columns import is_number

    if sketcher.summary is None:
        sketcher.choose(is_number(rows.rows(columns.get("column")).schema[0].type))
    sketcher.summary.update(rows, **columns)


def _follow(
    sketcher: _Sketcher, source: str, names: list[str], reading: ReadingOptions, every: float
) -> int:
    """Read text as it comes. However that ends, report on what was taken in."""
    from tidemine.data.readers.options import Reading
    from tidemine.streams import pipes

    name = "Standard input" if source == "-" else printable(source)
    text, separator = Reading(**reading.file.given()), reading.layout_options.separator
    if sketcher.takes_baskets and not separator:
        raise TidemineError('Say what stands between the items of a line, as in `separator=","`.')
    rows, due = pipes.Rows(name, names, text), time.monotonic() + every
    with _opened(source) as read, _interruption() as stopped:
        try:
            for piece in pipes.pieces(read, name, text.encoding, stopped.is_set, bool(names)):
                if piece.strip() and separator:
                    sketcher.summary.update(pipes.baskets(piece, separator))
                elif piece.strip():
                    columns = rows.read(piece) if names else [pipes.lines(piece)]
                    sketcher.take_text(columns, text.decimal)
                if time.monotonic() >= due and sketcher.summary is not None:
                    sketcher.report()
                    due = time.monotonic() + every
        except TidemineError:
            if sketcher.summary is not None and sketcher.summary.count:
                sketcher.report()
            raise
        sketcher.report()
    return INTERRUPTED if stopped.is_set() else 0


@contextlib.contextmanager
def _interruption() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C, or request to terminate, sets. A second acts as usual."""
    stopped, usual = threading.Event(), dict[int, Any]()

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(*_: object) -> None:
        stopped.set()
        restore()

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            usual[number] = signal.signal(number, stop)
    try:
        yield stopped
    finally:
        restore()
