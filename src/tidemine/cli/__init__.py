"""The command line: parse, call, print.

Nothing in this package imports NumPy, Arrow, Numba or DuckDB at the top of a file, so that
``--help`` and a mistyped option answer at once. To add a command, see ``commands``.
"""

import gc
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from tidemine.cli import messages, parsing
from tidemine.cli.command import Option
from tidemine.runtime.errors import TidemineError

FAILED, MISUSED, INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command as the whole work of this process."""
    # Importing Numba makes a million objects that live to the end. Searching them for cycles,
    # again and again and once more at exit, would take a quarter of a short run.
    gc.set_threshold(1_000_000)
    try:
        status = run(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one ends the tidying up, quietly
        status = INTERRUPTED
    except BrokenPipeError:  # the reader has seen enough, as ``head`` does
        status = _abandon_output(0)
    except OSError as error:
        messages.error(
            f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
        )
        status = _abandon_output(FAILED)
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        call = parsing.parse(arguments)
    except parsing.Misuse as misuse:
        messages.error(str(misuse))
        return MISUSED
    except SystemExit:  # after --help or --version
        return 0
    with messages.shown(call.command.respell, quiet=call.quiet):
        try:
            return call.command.run(call.values)
        except TidemineError as error:
            problem = call.command.respell(_explained(error, arguments))
            messages.error(problem + _about_commas(problem, call))
        except MemoryError:
            messages.error("Out of memory. Ask for less: a higher threshold, or a smaller slice.")
    return FAILED


def _explained(error: Any, arguments: Sequence[str]) -> str:
    """The message. Where it offers a choice of layouts, each is spelt as a whole command."""
    if not hasattr(error, "choices"):
        return str(error)
    lines = [error.preamble]
    for meaning, options in error.choices:
        flags = " ".join(f"`{name}={value!r}`" for name, value in options.items())
        lines += [f"For {meaning}:", f"    tidemine {shlex.join(arguments)} {flags}"]
    return "\n".join(lines)


def _about_commas(problem: str, call: parsing.Call) -> str:
    """A sentence for where ``a,b`` was taken as one name, and that is the problem."""
    for name, values in call.values.items():
        parameter = call.command.parameters[name]
        words = values if isinstance(parameter.declared, Option) and parameter.repeats else ()
        if any("," in str(word) and f"{word!r}" in problem for word in words):
            return f" To give several, repeat {parameter.flag}."
    return ""


def _abandon_output(status: int) -> int:
    """Keep Python from flushing stdout at exit, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status
