"""The log of recent questions: a file of JSON lines beside the catalog.

Only the holder of the write lock touches it, so a question cannot slip in behind a deletion. It is
advice, not data: a line that cannot be read is passed over, and the file may be removed.
"""

import contextlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tidemine.runtime.errors import TidemineError
from tidemine.warehouse import files
from tidemine.warehouse.catalog import Catalog
from tidemine.warehouse.version import Version

NAME = "questions.jsonl"

KEPT = 100
"""Tuning heeds this many of the latest questions."""

LONGEST = 2_000
"""The most bytes in a line. A longer question is not logged."""

_FULL = 250_000
"""At this many bytes, the file is cut back to the latest questions."""


class Asked(NamedTuple):
    condition: str | None
    by: tuple[str, ...]
    share: float
    """Of the warehouse's rows, those that passed."""
    summed: tuple[str, ...] = ()
    """The columns and expressions that it added up."""

    def line(self) -> bytes:
        return b"\n" + json.dumps(self._asdict()).encode()  # so a torn line spoils no other


def log(catalog: Catalog, version: Version, asked: Asked) -> None:
    """Note a question about `version`, unless that is out of date or cannot be done at once."""
    if len(line := asked.line()) > LONGEST:
        return
    with contextlib.suppress(TidemineError, OSError), catalog.standing_still() as head:
        if head is version:
            with (catalog.folder / NAME).open("ab") as stream:
                is_full = stream.write(line) and stream.tell() > _FULL
            if is_full:
                rewrite(catalog.folder, recent(catalog.folder))


def recent(folder: Path) -> list[Asked]:
    found = []
    with contextlib.suppress(OSError):
        for line in (folder / NAME).read_bytes().splitlines()[-KEPT:]:
            with contextlib.suppress(ValueError, TypeError, KeyError):
                record = json.loads(line)
                asked = Asked(record["condition"], tuple(record["by"]), float(record["share"]))
                asked = asked._replace(summed=tuple(record.get("summed", ())))
                texts = (asked.condition or "", *asked.by, *asked.summed)
                if asked.share > 0 and all(isinstance(text, str) for text in texts):
                    found.append(asked)
    return found


def rewrite(folder: Path, kept: Sequence[Asked]) -> None:
    """Leave only these. Once it returns, no crash brings the others back."""
    if os.path.lexists(path := folder / NAME):
        path.unlink()
        files.sync_folder(folder)
    if kept:
        path.write_bytes(b"".join(asked.line() for asked in kept))
