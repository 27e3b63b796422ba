"""Everything that is not the answer goes to stderr, as text that cannot drive a terminal."""

import contextlib
import logging
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator

from tidemine.runtime.messages import log, printable

_RED, _YELLOW, _DIM = "31", "33", "2"


def error(text: str) -> None:
    _say(f"Error: {text}", _RED)


@contextlib.contextmanager
def shown(respell: Callable[[str], str], quiet: bool) -> Iterator[None]:
    """Print what the library logs, each message once. If `quiet`, print only warnings."""
    handler, level, propagate = _Printer(respell), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate


class _Printer(logging.Handler):
    def __init__(self, respell: Callable[[str], str]) -> None:
        super().__init__()
        self._respell = respell
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if text not in self._said:
            self._said.add(text)
            _say(self._respell(text), _YELLOW if record.levelno >= logging.WARNING else _DIM)


def _say(text: str, colour: str) -> None:
    lines = [printable(line) for line in text.split("\n")]
    if not sys.stderr.isatty():
        print(*lines, sep="\n", file=sys.stderr)
        return
    width = shutil.get_terminal_size().columns
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    # An indented line is a command to copy or an excerpt of a file, and stays whole.
    text = "\n".join(line if line.startswith(" ") else wrapper.fill(line) for line in lines)
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    print(text if plain else f"\x1b[{colour}m{text}\x1b[0m", file=sys.stderr)
