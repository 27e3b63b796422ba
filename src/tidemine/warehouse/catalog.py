"""The catalog: a SQLite file that lists the current version, and the lock that writers share.

A writer takes SQLite's write lock, writes and syncs new files, and then commits one transaction.
Readers go on meanwhile. The journal is a rollback journal, not a write-ahead log, so that a
read-only folder can be read and no log keeps what was deleted.
"""

import contextlib
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import log, printable
from tidemine.runtime.places import CATALOG
from tidemine.runtime.version import __version__
from tidemine.warehouse import files
from tidemine.warehouse.entries import Entry, parse
from tidemine.warehouse.files import Damaged, StoredFile
from tidemine.warehouse.parts import Part
from tidemine.warehouse.settings import Settings
from tidemine.warehouse.version import MAIN, Version

T = TypeVar("T")

FORMAT = 1
NAME = CATALOG

_TABLES = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE head (stamp TEXT NOT NULL, entries INTEGER NOT NULL, written_by TEXT NOT NULL);
CREATE TABLE entries (
    kind TEXT, name TEXT, record TEXT NOT NULL, crc32 INTEGER NOT NULL, PRIMARY KEY (kind, name)
);
INSERT INTO head VALUES ('', 0, '');
"""
_PATIENCE = 60.0
"""Seconds to wait while another process reads the catalog, or commits to it."""

_MOMENT = 0.1
"""Seconds that a writer waits in silence, since the lock may be held just to log a question."""

_TICK = 2.0
"""The coarsest step of a file system's clock, in seconds. Writes within one may look alike."""


class Draft:
    """The next version, while it is being written. Nobody else sees it until it is committed."""

    def __init__(self, folder: Path, base: Version) -> None:
        self.folder, self.base = folder, base
        self.entries = {kind: dict(named) for kind, named in base.entries.items()}
        self.touched: set[tuple[str, str]] = set()
        self.is_forgetting = False
        """Whether rows are being deleted, so that no trace of them may stay in any state."""
        self.at_hand: dict[str, pa.Table] = {}
        """The rows of some new parts, by name, which therefore need not be read back."""
        self._version: Version | None = base

    @property
    def version(self) -> Version:
        """The draft as it stands."""
        if self._version is None:
            self._version = Version({kind: dict(named) for kind, named in self.entries.items()})
        return self._version

    def write(self, pattern: str, data: pa.Buffer | bytes) -> StoredFile:
        """Write a file. `pattern` is its name with ``{}`` for a new id, as ``rows/{}.parquet``."""
        return files.write(self.folder, pattern.format(files.new_id()), data)

    def put(self, kind: str, name: str, record: Mapping[str, Any], **stored: StoredFile) -> None:
        """List an entry, in place of any of that kind and name."""
        self.entries.setdefault(kind, {})[name] = _entry(kind, name, record, stored)
        self.touched.add((kind, name))
        self._version = None

    def remove(self, kind: str, name: str) -> None:
        if self.entries.get(kind, {}).pop(name, None) is not None:
            self.touched.add((kind, name))
            self._version = None

    def clear(self, kind: str) -> None:
        for name in list(self.entries.get(kind, ())):
            self.remove(kind, name)


class Catalog:
    """The way to a warehouse's versions. Any thread or process may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.shown = folder, printable(str(folder))
        self._uri = f"{(folder / NAME).as_uri()}?mode=rw"
        self._path = str(folder / NAME)
        self._head: tuple[str, Version] = "", Version({})
        self._rest: tuple[object, float, Version | None] = None, 0, None
        """The file's status, when that was first seen, and what it held over a tick later."""

    def head(self) -> Version:
        """The latest version. A file that has been at rest, and is unchanged, is not read again."""
        status, now = self._status(), time.monotonic()
        known, since, version = self._rest
        if status is None or status != known:
            since = now
        elif version is self._head[1]:
            return self._head[1]
        with self._connected() as connection:
            connection.execute("BEGIN")
            version = self._read(connection)
        self._rest = status, since, version if now - since > _TICK else None
        return version

    def _status(self) -> object:
        with contextlib.suppress(OSError):
            found = os.stat(self._path)  # noqa: PTH116
            return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return None

    def pin(self, prepare: Callable[[Version], tuple[T, bool]]) -> T:
        """Run `prepare` on the latest version. It says whether it holds all the files it needs.

        A writer may remove some in the meantime; it then runs again on that writer's version.
        """
        version = self.head()
        while True:
            prepared, is_held = prepare(version)
            if is_held or version is (version := self.head()):
                return prepared

    @contextlib.contextmanager
    def writing(self, wait: float) -> Iterator[Draft]:
        """A draft, which is committed if the block ends without an error."""
        try:
            with self._connected() as connection:
                if not _lock(connection, _MOMENT):
                    log.warning("Waiting for another writer to finish with %s.", self.shown)
                    if not _lock(connection, wait):
                        raise TidemineError(
                            f"Another writer still has {self.shown} after {wait:g} s, so nothing "
                            "was changed. Try again, or raise `wait`."
                        )
                draft = Draft(self.folder, self._read(connection))
                yield draft
                if draft.touched:
                    self._commit(connection, draft)
        except OSError as error:
            raise self._unwritable(error.strerror or error) from None
        finally:
            self.sweep()

    @contextlib.contextmanager
    def standing_still(self) -> Iterator[Version | None]:
        """The latest version, which no writer changes meanwhile; None if one is at work."""
        with self._connected() as connection:
            yield self._read(connection) if _lock(connection, 0.003) else None

    def sweep(self) -> None:
        """Remove the files that no version needs, unless a writer is at work or none may be."""
        with contextlib.suppress(TidemineError), self._connected() as connection:
            if any(files.strays(self.folder, self.head().file_names())) and _lock(connection, 0):
                wanted = self._read(connection).file_names()
                files.remove(self.folder, list(files.strays(self.folder, wanted)))

    def verify(self) -> None:
        """Check the catalog's own file, and read every entry afresh."""
        with self._connected() as connection:
            found = [line for (line,) in connection.execute("PRAGMA integrity_check")]
        if found != ["ok"]:
            raise self._damaged(found[0])
        self._head = "", Version({})
        self.head()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = sqlite3.connect(self._uri, _PATIENCE, isolation_level=None, uri=True)
            with contextlib.closing(connection):
                yield connection
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_BUSY")):
                raise self._unwritable(error) from None
            raise self._damaged(error) from None

    def _read(self, connection: sqlite3.Connection) -> Version:
        [(found,)] = connection.execute("PRAGMA user_version")
        if found > FORMAT:
            raise TidemineError(
                f"{self.shown} has warehouse format {found}, and tidemine {__version__} reads up "
                f"to format {FORMAT}. Upgrade tidemine to open it."
            )
        stamp, size = connection.execute("SELECT stamp, entries FROM head").fetchone() or ("", -1)
        known_stamp, known = self._head
        if stamp and stamp == known_stamp:
            return known
        entries: dict[str, dict[str, Entry]] = {}
        rows = connection.execute("SELECT kind, name, record, crc32 FROM entries").fetchall()
        for kind, name, text, checksum in rows:
            entry = known.of_kind(kind).get(name)
            if entry is None or entry.text != text:
                if checksum != _checksum(kind, name, text):
                    raise self._damaged("an entry does not match its checksum")
                entry = _entry(kind, name, *parse(self.folder, text))
                entry.text = text
            entries.setdefault(kind, {})[name] = entry
        if len(rows) != size:
            raise self._damaged("entries are missing")
        self._head = stamp, (version := Version(entries))
        return version

    def _commit(self, connection: sqlite3.Connection, draft: Draft) -> None:
        for inner in ("", *files.FOLDERS):
            if (self.folder / inner).is_dir():
                files.sync_folder(self.folder / inner)
        connection.execute("PRAGMA secure_delete = ON")
        stamp = _store(connection, draft)
        connection.execute("COMMIT")
        self._head = stamp, draft.version
        before = (draft.base.of_kind(kind).get(name) for kind, name in draft.touched)
        replaced = {file.name for entry in before if entry for file in entry.files.values()}
        obsolete = replaced - draft.version.file_names()
        files.remove(self.folder, obsolete)
        if any(name.startswith("rows/") for name in obsolete):
            with contextlib.suppress(sqlite3.Error):  # moving a record can leave a copy behind
                connection.executescript("PRAGMA busy_timeout = 1000; VACUUM")

    def _unwritable(self, cause: object) -> TidemineError:
        return TidemineError(
            f"Cannot write to {self.shown}: {printable(str(cause))}. It holds what it held before; "
            "make room or allow writing, and try again."
        )

    def _damaged(self, cause: object) -> Damaged:
        return Damaged(
            f"{printable(str(self.folder / NAME))} is damaged or cannot be opened "
            f"({printable(str(cause))}). Restore the folder from a backup, or append the Parquet "
            "files in its rows folder to a new warehouse."
        )


def create(folder: Path, settings: Settings) -> None:
    """Make an empty warehouse. Its catalog appears whole or not at all."""
    shown, draft = printable(str(folder)), Draft(folder, Version({}))
    draft.put("settings", MAIN, settings.to_record())
    staged = folder / f".{NAME}.{files.new_id()}"
    try:
        if (folder / NAME).exists():
            raise TidemineError(f"{shown} is a warehouse already. Open it, or choose another name.")
        others = folder.is_dir() and any(f".{NAME}." not in each.name for each in folder.iterdir())
        if others or folder.is_file():
            raise TidemineError(f"{shown} exists, and is not an empty folder; choose another name.")
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(staged)) as connection, connection:
            connection.executescript(_TABLES)
            _store(connection, draft)
        os.replace(staged, folder / NAME)  # noqa: PTH105
        files.sync_folder(folder)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise TidemineError(f"Cannot create {shown}: {cause}.") from None


def _store(connection: sqlite3.Connection, draft: Draft) -> str:
    """Write a draft's changes, and return the stamp of its version."""
    for kind, name in sorted(draft.touched):
        if (entry := draft.entries[kind].get(name)) is None:
            connection.execute("DELETE FROM entries WHERE kind = ? AND name = ?", (kind, name))
        else:
            row = kind, name, entry.text, _checksum(kind, name, entry.text)
            connection.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", row)
    head = files.new_id(), sum(map(len, draft.entries.values())), __version__
    connection.execute("UPDATE head SET stamp = ?, entries = ?, written_by = ?", head)
    return head[0]


def _lock(connection: sqlite3.Connection, wait: float) -> bool:
    """Become the one writer, unless another still is after `wait` seconds."""
    connection.execute("PRAGMA synchronous = EXTRA")
    while True:
        step = min(wait, 0.2)  # between steps, Ctrl-C is noticed
        connection.execute(f"PRAGMA busy_timeout = {int(step * 1000)}")
        try:
            connection.execute("BEGIN IMMEDIATE")
            return True
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            if (wait := wait - step) <= 0:
                return False
        finally:
            connection.execute(f"PRAGMA busy_timeout = {int(_PATIENCE * 1000)}")


def _entry(
    kind: str, name: str, record: Mapping[str, Any], stored: Mapping[str, StoredFile]
) -> Entry:
    return (Part if kind == "part" else Entry)(kind, name, record, stored)


def _checksum(kind: str, name: str, text: str) -> int:
    return zlib.crc32(f"{kind}\n{name}\n{text}".encode())
