"""How a command is declared: a function whose annotated parameters are its options.

A parameter whose type is a subclass of `Options` stands for all the fields of that class, so
options that several commands share are declared once.
"""

import ast
import dataclasses
import inspect
import re
import shlex
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, TypeVar, dataclass_transform

F = TypeVar("F", bound=Callable[..., int | None])

SECTIONS = ("Start", "Patterns", "Warehouse", "Models")
"""The headings under which ``--help`` lists the commands. Any other comes last."""


@dataclass(frozen=True)
class Option:
    """Makes a parameter of type str, int, float, bool or a list of one of them a ``--flag``."""

    help: str
    metavar: str | None = None
    """What ``--help`` calls the value. ``--output`` never replaces one that is called FILE."""
    short: str | None = None
    opposite: str | None = None
    """The flag that sets a bool to False, such as ``--month-first``."""
    commas: bool = False
    """Whether a list can be given as ``a,b``, besides by repeating the flag. Not for names that
    users choose, which may hold a comma."""


@dataclass(frozen=True)
class Argument:
    """Makes a parameter positional. It may be left out if it has a default."""

    help: str
    metavar: str | None = None


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options:
    """A group of options. Subclasses become dataclasses, with a `title` for ``--help``."""

    title: ClassVar[str] = "Options"

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def given(self) -> dict[str, Any]:
        """The options that the user set, as keywords. The others keep the library's defaults."""
        keywords: dict[str, Any] = {}
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if isinstance(value, Options):
                keywords |= value.given()
            elif value != field.default:
                keywords[field.name] = value
        return keywords

    def check(self, inputs: Sequence[str]) -> None:
        """Refuse what cannot work, before any work is done. `inputs` are the paths to be read."""


@dataclass(frozen=True)
class Parameter:
    name: str
    declared: Option | Argument
    kind: type
    repeats: bool
    default: Any
    title: str

    @property
    def flag(self) -> str:
        return "--" + self.name.rstrip("_").replace("_", "-")

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def names_input(self) -> bool:
        """Whether the value may be the path of something to read."""
        is_path = isinstance(self.declared, Argument) or self.declared.metavar == "FILE"
        return is_path and self.kind is str and self.name != "output"

    def spelt(self, value: Any) -> str:
        """The words that give this parameter a value."""
        if isinstance(value, list | tuple):
            return " ".join(map(self.spelt, value))
        if isinstance(self.declared, Argument):
            return shlex.quote(str(value))
        if self.kind is bool:
            return self.flag if value else self.declared.opposite or f"no {self.flag}"
        return f"{self.flag} {shlex.quote(str(value))}"


@dataclass(frozen=True)
class Command:
    name: str
    function: Callable[..., int | None]
    section: str

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        found = list(_parameters(self.function, Options.title))
        named = {parameter.name: parameter for parameter in found}
        if len(named) < len(found):
            raise TypeError(f"The command {self.name} declares an option twice.")
        return named

    def run(self, values: Mapping[str, Any]) -> int:
        """Call the function with the parsed values, and return its exit status."""
        inputs = [
            word
            for name, value in values.items()
            if self.parameters[name].names_input
            for word in (value if isinstance(value, list) else [value])
        ]
        return _call(self.function, values, inputs) or 0

    def respell(self, message: str) -> str:
        """The message with `min_count` and `layout="lines"` as flags: this command's, or else
        those of the one that made a file or a warehouse."""

        def flag(match: re.Match[str]) -> str:
            known = (each.parameters.get(match[1]) for each in (self, *COMMANDS.values()))
            parameter = next(filter(None, known), None)
            if parameter is None:
                return match[0]
            if match[2] is None:
                return (
                    parameter.flag if isinstance(parameter.declared, Option) else match[1].upper()
                )
            try:
                value = ast.literal_eval(match[2])
                return parameter.spelt("..." if value is ... else value)
            except (SyntaxError, ValueError):
                return f"{parameter.flag} {match[2]}"

        return re.sub(r"`(\w+)(?:=([^`\n]+))?`", flag, message)


COMMANDS: dict[str, Command] = {}


def command(section: str, name: str | None = None) -> Callable[[F], F]:
    """Make a function a command. Its docstring is the help; what it returns, the exit status."""

    def register(function: F) -> F:
        called = name or function.__name__.replace("_", "-")
        COMMANDS[called] = Command(called, function, section)
        return function

    return register


def _is_group(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Options)


def _parameters(owner: Callable[..., Any], title: str) -> Iterator[Parameter]:
    for name, parameter in inspect.signature(owner).parameters.items():
        if _is_group(parameter.annotation):
            yield from _parameters(parameter.annotation, parameter.annotation.title)
            continue
        if typing.get_origin(parameter.annotation) is not Annotated:
            raise TypeError(f"Annotate {name} of {owner.__name__} with an Option or an Argument.")
        kind, declared = typing.get_args(parameter.annotation)
        if isinstance(kind, types.UnionType):
            kind = typing.get_args(kind)[0]
        repeats = typing.get_origin(kind) is list
        kind = typing.get_args(kind)[0] if repeats else kind
        yield Parameter(name, declared, kind, repeats, parameter.default, title)


def _call(owner: Callable[..., Any], values: Mapping[str, Any], inputs: Sequence[str]) -> Any:
    arguments = {}
    for name, parameter in inspect.signature(owner).parameters.items():
        if _is_group(parameter.annotation):
            arguments[name] = _call(parameter.annotation, values, inputs)
            arguments[name].check(inputs)
        elif name in values:
            arguments[name] = values[name]
    return owner(**arguments)
