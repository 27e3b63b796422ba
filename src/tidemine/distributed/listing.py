"""From a glob, a folder or a list of them to files, with the columns that Hive folders give."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from tidemine.data import conditions
from tidemine.data.columns import blanked, joined, trimmed
from tidemine.data.labels import text_array
from tidemine.data.readers.cells import Cells
from tidemine.data.readers.files import File
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import MemoryTable
from tidemine.runtime.arrays import Mask, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable

FILENAME = "filename"
"""The column that names each row's file, unless the data has one of that name."""

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Entry:
    """One version of one file."""

    path: str
    name: str
    """As the user's pattern spells it."""
    size: int
    modified: int
    context: Mapping[str, tuple[pa.Array, pa.Array]] = field(default_factory=dict, compare=False)
    """The value of each column that the path gives: as an id, and typed."""


def patterns_of(data: Any) -> tuple[str, ...]:
    """The patterns that the user gave."""
    given = [data] if isinstance(data, str | os.PathLike) else data
    given = list(given) if isinstance(given, list | tuple | set | Iterator) else [None]
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise TidemineError(
            'Partitions are a glob such as "sales/*.parquet", a folder, a list of files or a Dask '
            f"DataFrame; got {data!r:.60}."
        )
    patterns = tuple(os.path.expanduser(os.fspath(each)) for each in given)  # noqa: PTH111
    if url := next((each for each in patterns if re.match(r"\w+://", each)), None):
        raise TidemineError(
            f"{printable(url)} is not a path. Mount the storage, or read it as a Dask DataFrame "
            "and pass that."
        )
    return patterns


def list_files(patterns: Sequence[str], home: Path, reading: Reading) -> tuple[Entry, ...]:
    """Each file once, in the order of the paths. Relative patterns start from `home`."""
    found: dict[Path, Entry] = {}
    for pattern in patterns:
        names = sorted(_matches(pattern, home), key=_natural)
        if not names:
            raise TidemineError(f"No file matches {printable(pattern)}.")
        for name in names:
            path = File(home / name).path
            status = path.stat()
            entry = Entry(str(path), printable(name), status.st_size, status.st_mtime_ns, {})
            found.setdefault(path.resolve(), entry)
    return _with_context(list(found.values()), reading)


def _natural(name: str) -> list[str]:
    """part-2 before part-10, so that files that follow one another are read together."""
    return [run.zfill(20) if run.isdecimal() else run for run in re.split(r"(\d+)", name)]


def _matches(pattern: str, home: Path) -> Iterator[str]:
    """Writers leave markers, checksums and unfinished work under names that start with _ or ."""
    if (home / pattern).is_file() or not (glob.has_magic(pattern) or (home / pattern).exists()):
        yield pattern
        return
    is_literal, named = (home / pattern).exists(), set(Path(pattern).parts)
    for match in [pattern] if is_literal else _glob(pattern, home):
        inside = _glob(f"{glob.escape(match)}/**", home) if (home / match).is_dir() else [match]
        for name in map(Path, inside):
            wild = (part for part in name.parts if part not in named and "=" not in part)
            if not (home / name).is_dir() and not any(part.startswith("_") for part in wild):
                yield str(name)


def _glob(pattern: str, home: Path) -> list[str]:
    return glob.glob(pattern, root_dir=home, recursive=True)  # noqa: PTH207


def _with_context(entries: list[Entry], reading: Reading) -> tuple[Entry, ...]:
    """A folder's column is typed once for all files, as a column of a CSV file would be."""
    folders = [
        dict(unquote(part).split("=", 1) for part in Path(each.path).parts[:-1] if "=" in part[1:])
        for each in entries
    ]
    contexts: list[dict[str, tuple[pa.Array, pa.Array]]] = [{} for _ in entries]
    for name in dict.fromkeys(name for folder in folders for name in folder):
        values = [folder.get(name, _HIVE_NULL) for folder in folders]
        text = blanked(trimmed(text_array(values)), np.array(values) != _HIVE_NULL)
        table = MemoryTable({name: text}, len(text))
        table.reading = reading
        ids, typed = joined(Cells(table, name).ids()), joined(Cells(table, name).typed())
        for at, context in enumerate(contexts):
            row = to_arrow(np.array([at]))
            context[name] = ids.take(row), typed.take(row)
    for entry, context in zip(entries, contexts, strict=True):
        context.setdefault(FILENAME, (text_array([entry.name]),) * 2)
    return tuple(
        Entry(each.path, each.name, each.size, each.modified, context)
        for each, context in zip(entries, contexts, strict=True)
    )


def may_pass(entries: Sequence[Entry], condition: str, stored: Sequence[str]) -> Mask:
    """The files that their paths do not rule out. `stored` are the columns inside the files."""
    passing = np.ones(len(entries), bool)
    columns = list(dict.fromkeys([*stored, *entries[0].context]))

    def fetch(name: str) -> pa.Array:
        return pa.concat_arrays([entry.context[name][1] for entry in entries])

    for term in _terms(conditions.parse(condition)):
        if not set(conditions.mentioned(term, columns)) & set(stored):
            passing &= conditions.mask(term, columns, fetch, len(entries))
    return passing


def _terms(node: conditions.Node) -> Iterator[str]:
    if node["type"] == "CONJUNCTION_AND":
        for child in node["children"]:
            yield from _terms(child)
    else:
        yield conditions.sql_of(node)
