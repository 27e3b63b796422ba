"""Writing a file whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """A stream whose contents become `path` if the block ends well, and vanish otherwise."""
    draft = path.with_name(f".tidemine-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def explained(target: str | os.PathLike[str]) -> Iterator[None]:
    """Turn a failure to write into an error that names `target` as the user spelt it."""
    try:
        yield
    except OSError as error:
        shown = printable(os.fspath(target))
        raise TidemineError(f"Cannot write {shown}: {error.strerror or error}.") from None
