"""Where compiled kernels are kept between processes."""

import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path


def cache_folder(name: str) -> Path | None:
    """A folder of this name that can be written, or None if there is nowhere for it."""
    chosen = os.environ.get("TIDEMINE_CACHE")
    roots: list[Callable[[], Path]] = [lambda: Path(chosen)] if chosen else [_in_home, _private]
    for root in roots:
        try:
            folder = root() / name
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except (OSError, RuntimeError):
            continue
        return folder
    return None


def _in_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidemine"


def _private() -> Path:
    """For a user without a home. The cache holds code, so nobody else may be able to reach it."""
    if not hasattr(os, "getuid"):
        raise PermissionError("The folder's owner cannot be checked")
    folder = Path(tempfile.gettempdir()) / f"tidemine-{os.getuid()}"
    folder.mkdir(0o700, exist_ok=True)
    own, above = folder.lstat(), folder.parent.stat()
    replaceable = above.st_mode & 0o022 and not above.st_mode & stat.S_ISVTX
    if own.st_uid != os.getuid() or own.st_mode & 0o077 or replaceable:
        raise PermissionError(f"{folder} is not private")
    return folder
