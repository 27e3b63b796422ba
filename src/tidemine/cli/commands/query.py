"""``tidemine query``."""

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from tidemine.cli import messages
from tidemine.cli.command import Argument, Option, command
from tidemine.cli.output import OutputOptions
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, log, printable

_HISTORY_LENGTH = 1000
_LEAVING = ("exit", "quit", r"\q")
_HELP = """\
End a statement with ; or an empty line. Ctrl-C cancels it, and Ctrl-D leaves. For example:
    MINE RULES FROM 'sales.csv' BASKET order_id ITEM product
    WHERE store IN (3, 7) HAVING support >= 1% AND confidence >= 50%
    ORDER BY lift DESC LIMIT 20;"""


@command("Patterns")
def query(
    output: OutputOptions,
    statement: Annotated[str | None, Argument("One or more statements, in quotes.")] = None,
    file: Annotated[str | None, Option("Run the statements in this file.", "FILE", "-f")] = None,
) -> None:
    """Ask in the MINE language: from an argument, a file, a pipe or a prompt.

    With no statement, a terminal gets a prompt with history.

      tidemine query "MINE RULES FROM 'shop.tm' HAVING support >= 1% ORDER BY lift DESC"
      tidemine query --file weekly.mine
    """
    if statement is not None and file is not None:
        raise TidemineError("Give a statement or `file`, not both.")
    if statement is not None and os.path.isfile(statement):  # noqa: PTH113
        statement, file = None, statement
    if statement is not None:
        _run(statement, output)
    elif file is not None or not sys.stdin.isatty():
        _run(_script(file), output, *filter(None, [file]))
    elif output.output is not None:
        raise TidemineError("At the prompt, write an answer with INTO rather than `output`.")
    else:
        _converse(output)


def _script(file: str | None) -> str:
    from tidemine.language.parsing import MAX_LENGTH

    try:
        if file is None:
            return sys.stdin.read(MAX_LENGTH + 1)
        with Path(file).expanduser().open(encoding="utf-8-sig") as stream:
            return stream.read(MAX_LENGTH + 1)
    except OSError as error:
        raise TidemineError(f"Cannot read {printable(str(file))}: {error.strerror}.") from None
    except UnicodeError:
        raise TidemineError("The statements are not UTF-8 text. Save them as UTF-8.") from None


def _run(text: str, output: OutputOptions, *inputs: str) -> None:
    from tidemine.language import compile_statement, parse, spelling

    statements = parse(text)
    if output.output and sum(not (each.into or each.explain) for each in statements) != 1:
        raise TidemineError("`output` takes one answer: that of one statement without INTO.")
    for statement in statements:
        plan = compile_statement(statement, {})
        if statement.explain:
            print(plan)
            continue
        output.check([*inputs, *plan.inputs])
        found = plan.run({})
        notes = tuple(map(spelling.respell, found.provenance.notes))
        if into := statement.into:
            for note in notes:
                log.info(note)
            target = f"table {into.table}" if into.table else into.place and into.place.text
            log.info(printable(f"Wrote {counted(len(found), found.noun)} to {target}."))
        else:
            found.provenance = replace(found.provenance, notes=notes)
            output.emit(found, rows=statement.limit or statement.highlights)


def _converse(output: OutputOptions) -> None:
    from tidemine.language.spelling import respell

    print(_HELP, file=sys.stderr)
    remember = _history()
    while True:
        try:
            text = _typed()
            if text.strip("; \n").lower() in _LEAVING:
                return
            if text.strip("; \n"):
                remember(text)
                _run(text, output)
        except TidemineError as error:
            messages.error(respell(str(error)))
        except KeyboardInterrupt:
            print(file=sys.stderr)
        except EOFError:
            print(file=sys.stderr)
            return


def _typed() -> str:
    from tidemine.language.parsing import is_finished

    lines = [input("mine> ")]
    while lines[-1].strip() and lines[0].strip().lower() not in _LEAVING:
        if is_finished("\n".join(lines)):
            break
        lines.append(input("   .. "))
    return "\n".join(lines)


def _history() -> Callable[[str], None]:
    """A function that keeps a statement for this prompt and later ones, without its passwords."""
    from tidemine.language.parsing import on_one_line
    from tidemine.runtime.passwords import without_passwords

    try:
        import readline
    except ImportError:  # on Windows, whose console has a history of its own
        return lambda _: None
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    path = state / "tidemine" / "history"
    readline.set_auto_history(False)
    readline.set_history_length(_HISTORY_LENGTH)
    with contextlib.suppress(OSError):
        readline.read_history_file(path)

    def remember(text: str) -> None:
        readline.add_history(on_one_line(without_passwords(text)))
        with contextlib.suppress(OSError):  # with nowhere to write, it lasts for this prompt
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            readline.write_history_file(path)

    return remember
