"""What a path names, decided once for the command line and the query language."""

import glob
import os
from pathlib import Path

CATALOG = "catalog.sqlite"
"""The file that makes a folder a warehouse."""


def is_warehouse(text: str) -> bool:
    """A name in .tm counts even if it is missing, so that the error speaks of a warehouse."""
    path = _expanded(text)
    return path.suffix == ".tm" or os.path.exists(path / CATALOG)  # noqa: PTH110


def is_many_files(text: str) -> bool:
    """A folder, or a glob that is not itself the name of a file."""
    path = _expanded(text)
    return os.path.isdir(path) or (glob.has_magic(text) and not os.path.exists(path))  # noqa: PTH110, PTH112


def _expanded(text: str) -> Path:
    """Unlike pathlib, os.path takes an unknown ~user or an overlong name without raising."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
