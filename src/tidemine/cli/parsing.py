"""From the words of a command line to a call, and the ``--help`` pages."""

import argparse
import importlib
import os
import pkgutil
import re
import shutil
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from tidemine.cli import commands
from tidemine.cli.command import COMMANDS, SECTIONS, Argument, Command, Option, Parameter
from tidemine.runtime.errors import suggest
from tidemine.runtime.version import __version__

_TAGLINE = "Fast, exact pattern mining for data that keeps arriving."
_WIDEST_HELP = 100
_ELSEWHERE = {"--limit": "--head", "--order-by": "--sort", "--filter": "--where"}
"""What other tools call some options."""


class Misuse(Exception):
    """The words are no valid call."""


class Call(NamedTuple):
    command: Command
    values: dict[str, Any]
    """Only the parameters that were given."""
    quiet: bool


def all_commands() -> dict[str, Command]:
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    return COMMANDS


def parse(arguments: Sequence[str]) -> Call:
    """The call that the words spell. After printing help or the version, raises SystemExit."""
    name, *rest = arguments or ["--help"]
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("--help", "-h", "help", "--version"):
        print(f"tidemine {__version__}" if name == "--version" else _overview())
        raise SystemExit
    if name not in all_commands():
        hint = suggest(name, COMMANDS) or " The command comes first; tidemine --help lists them."
        raise Misuse(f"There is no command {name!r}.{hint}")
    command, parser = COMMANDS[name], _parser(COMMANDS[name])
    parsed, unknown = parser.parse_known_intermixed_args(rest)
    if flags := [word.partition("=")[0] for word in unknown if word.startswith("-")]:
        parser.error(f"{name} has no option {flags[0]}.{_instead(flags[0], command)}")
    if unknown and all(map(os.path.exists, unknown)):
        parser.error(
            f"{unknown[0]!r} is one file too many. To read several, put the glob in quotes, as in "
            "'sales/*.csv', so that the shell leaves it alone."
        )
    if unknown:
        parser.error(
            f"{unknown[0]!r} belongs to no option. Quote a value that holds spaces, and repeat an "
            "option to give it several values."
        )
    values = vars(parsed)
    return Call(command, values, quiet=values.pop("quiet", False))


def _instead(flag: str, command: Command) -> str:
    """A sentence on where an unknown flag belongs, or on what it may have meant."""

    def flags(of: Command) -> list[str]:
        return [p.flag for p in of.parameters.values() if isinstance(p.declared, Option)]

    if 0 < len(owners := sorted(n for n, each in COMMANDS.items() if flag in flags(each))) <= 3:
        return f" It is for {', '.join(owners)}."
    if owners:
        return ""
    # Without the dashes, which would make any two short flags look alike.
    words = [each.removeprefix("--") for each in flags(command)]
    meant = _ELSEWHERE.get(flag, flag).lstrip("-")
    return suggest(meant, [meant] if meant in words else words).replace(" '", " '--")


def _width() -> int:
    return min(shutil.get_terminal_size().columns - 2, _WIDEST_HELP)


def _overview() -> str:
    listed = sorted(all_commands().values(), key=lambda command: command.name)
    indent = max(len(command.name) for command in listed) + 4
    lines = ["usage: tidemine COMMAND [options]", "", textwrap.fill(_TAGLINE, _width())]
    for section in dict.fromkeys([*SECTIONS, *(command.section for command in listed)]):
        entries = [
            textwrap.fill(
                command.description.partition("\n")[0],
                _width(),
                initial_indent=f"  {command.name}".ljust(indent),
                subsequent_indent=" " * indent,
            )
            for command in listed
            if command.section == section
        ]
        lines += ["", f"{section}:", *entries] if entries else []
    return "\n".join([*lines, "", "For a command's options: tidemine COMMAND --help"])


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = message.removeprefix("argument ")
        stop = "" if message.endswith((".", "?")) else "."
        raise Misuse(f"{message}{stop}\nFor the options: {self.prog} --help")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30, width=_width())


def _parser(command: Command) -> _Parser:
    parameters = command.parameters.values()
    needed = [_usage(p) for p in parameters if p.required or isinstance(p.declared, Argument)]
    paragraphs = [
        paragraph if paragraph.startswith(" ") else textwrap.fill(paragraph, _width())
        for paragraph in command.description.split("\n\n")
    ]
    parser = _Parser(
        prog=f"tidemine {command.name}",
        usage=" ".join(["%(prog)s", *needed, "[options]"]),
        description="\n\n".join(paragraphs),
        formatter_class=_Formatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,  # or a new option could break a script
        add_help=False,
    )
    titles = dict.fromkeys([*(parameter.title for parameter in parameters), "General"])
    groups = {title: parser.add_argument_group(title) for title in titles}
    for parameter in parameters:
        _add(groups[parameter.title].add_argument, parameter)
    general = groups["General"].add_argument
    general("-q", "--quiet", action="store_true", help="Report only warnings and errors.")
    general("-h", "--help", action="help", help="Show this page.")
    return parser


def _metavar(parameter: Parameter) -> str:
    return parameter.declared.metavar or {int: "N", float: "X"}.get(
        parameter.kind, parameter.name.upper()
    )


def _usage(parameter: Parameter) -> str:
    words = _metavar(parameter) + ("..." if parameter.repeats else "")
    if isinstance(parameter.declared, Option):
        return f"{parameter.flag} {words}"
    return words if parameter.required else f"[{words}]"


def _add(add: Callable[..., object], parameter: Parameter) -> None:
    declared, name = parameter.declared, parameter.name
    text = declared.help.replace("%", "%%")
    if not parameter.required and parameter.default is not None and parameter.kind is not bool:
        shown = f"{parameter.default:,}" if parameter.kind is int else parameter.default
        text += f" Default: {shown}.".replace("%", "%%")
    value = {"type": _converter(parameter), "metavar": _metavar(parameter), "help": text}
    if isinstance(declared, Argument):
        optional, needed = ("*", "+") if parameter.repeats else ("?", None)
        add(name, nargs=needed if parameter.required else optional, **value)
        return
    flags = [flag for flag in (declared.short, parameter.flag) if flag]
    if parameter.kind is not bool:
        action = ("extend" if declared.commas else "append") if parameter.repeats else _Once
        add(*flags, dest=name, action=action, required=parameter.required, **value)
        return
    add(*flags, dest=name, action="store_true", help=text)
    if declared.opposite:
        add(declared.opposite, dest=name, action="store_false", help="The opposite.")


class _Once(argparse.Action):
    """Refuses a second value, which would silently undo the first."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if hasattr(namespace, self.dest):
            parser.error(f"{flag} takes one value, and is given twice.")
        setattr(namespace, self.dest, value)


def _is_grouped(parameter: Parameter, word: str) -> bool:
    """Whether this is a whole number written as messages write them, such as 25,000."""
    return parameter.kind is int and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", word) is not None


def _converter(parameter: Parameter) -> Callable[[str], Any]:
    def convert(word: str) -> Any:
        if word is argparse.SUPPRESS:  # an optional argument that was left out
            return word
        try:
            return parameter.kind(word.replace(",", "") if _is_grouped(parameter, word) else word)
        except ValueError:
            wanted = "a whole number" if parameter.kind is int else "a number"
            raise argparse.ArgumentTypeError(f"needs {wanted}; got {word!r}") from None

    if getattr(parameter.declared, "commas", False):
        return lambda words: [convert(word.strip()) for word in words.split(",")]
    return convert
