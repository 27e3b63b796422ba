"""Writing a result to a file: whole or not at all, and never over its own input."""

import contextlib
import importlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol, TypeAlias

from tidemine.runtime import writing
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import printable

if TYPE_CHECKING:
    import pyarrow as pa

    from tidemine.data.readers.files import File
    from tidemine.results.result import Result

FORMATS = ("csv", "jsonl", "parquet")

_SUFFIXES = {f".{name}": name for name in FORMATS} | {".ndjson": "jsonl"}


Types: TypeAlias = Callable[[list[str], bool], "pa.Schema"]
"""The types that columns must have, for a format that states none: from the names of the columns,
and from whether any cell holds a sequence of several steps."""


class Format(Protocol):
    """A module of ``tidemine.results.formats``."""

    def write(self, result: "Result", stream: BinaryIO) -> None: ...

    def read(self, file: "File", types: Types) -> "pa.Table": ...


def format_named(name: str) -> Format:
    check_choice("format", name, FORMATS)
    return importlib.import_module(f"tidemine.results.formats.{name}")


def format_of(path: str | os.PathLike[str]) -> Format:
    """The format that a file's suffix names."""
    suffix = Path(path).suffix.lower()
    if suffix in (".html", ".htm"):
        return importlib.import_module("tidemine.results.plots.report")
    if suffix not in _SUFFIXES:
        raise TidemineError(
            "The name of a result file must end in .csv, .parquet or .jsonl, or in .html for a "
            f"report; got {_shown(path)}."
        )
    return format_named(_SUFFIXES[suffix])


def write(result: "Result", target: str | os.PathLike[str]) -> None:
    """Write the result in the format that the suffix names."""
    chosen = format_of(target)
    with replacing(target, result.provenance.inputs) as stream:
        chosen.write(result, stream)


def check_target(target: str | os.PathLike[str], inputs: Iterable[str | Path] = ()) -> Path:
    """The real path of `target`, if a file can go there and would replace none of `inputs`.

    An input that is a folder stands for all the files in it.
    """
    with writing.explained(target):
        path = Path(os.path.realpath(Path(target).expanduser()))
        if not path.parent.is_dir():
            raise TidemineError(f"There is no folder {_shown(Path(target).parent)} to write in.")
        if not path.exists():
            return path
        if not path.is_file():
            raise TidemineError(f"{_shown(target)} is not an ordinary file; choose another name.")
        for source in filter(os.path.exists, inputs):
            if any(place.samefile(source) for place in (path, *path.parents)):
                raise TidemineError(
                    f"{_shown(target)} is the input, and would be lost; choose another name."
                )
        if not os.access(path, os.W_OK):
            raise TidemineError(f"{_shown(target)} is read-only; choose another name.")
    return path


@contextlib.contextmanager
def replacing(
    target: str | os.PathLike[str], inputs: Iterable[str | Path] = ()
) -> Iterator[BinaryIO]:
    """A stream that becomes `target`, whole or not at all, once `check_target` allows it."""
    path = check_target(target, inputs)
    with writing.explained(target), writing.atomically(path) as stream:
        yield stream


def _shown(path: str | os.PathLike[str]) -> str:
    return printable(os.fspath(path))
