"""What the catalog lists: entries of several kinds, each a record and some files."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from tidemine.warehouse.files import StoredFile


class Entry:
    """Immutable, and shared by all the versions that list it."""

    _is_held = False

    def __init__(
        self, kind: str, name: str, record: Mapping[str, Any], files: Mapping[str, StoredFile]
    ) -> None:
        self.kind, self.name, self.record, self.files = kind, name, record, files

    @cached_property
    def text(self) -> str:
        """The form in which the catalog stores it."""
        files = {role: [file.name, file.size, file.crc32] for role, file in self.files.items()}
        return json.dumps({**self.record, "files": files}, separators=(",", ":"))

    def hold(self) -> bool:
        """Keep the files within reach, even if a writer removes them. False if one is gone."""
        if not self._is_held:
            self._is_held = sum(file.hold() for file in self.files.values()) == len(self.files)
        return self._is_held


def parse(folder: Path, text: str) -> tuple[dict[str, Any], dict[str, StoredFile]]:
    """The record and the files that `Entry.text` spells."""
    record = json.loads(text)
    return record, {role: StoredFile(folder, *file) for role, file in record.pop("files").items()}
