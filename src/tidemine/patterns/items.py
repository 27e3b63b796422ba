"""Items that a caller names in a constraint."""

from collections.abc import Iterable
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
import pyarrow as pa

from tidemine.data.labels import as_text, match, text_array
from tidemine.runtime.arrays import Mask
from tidemine.runtime.errors import TidemineError, suggest

Items: TypeAlias = Iterable[Any] | str | int | None
"""One label or several. A label is matched by its text, so 7 and ``"7"`` name the same item."""

Names: TypeAlias = tuple[str, ...]


def names_of(items: Items) -> Names:
    """The distinct labels as text."""
    if items is None:
        return ()
    items = items.tolist() if isinstance(items, np.ndarray) and not items.ndim else items
    listed = [items] if isinstance(items, str | bytes) or not isinstance(items, Iterable) else items
    return tuple(dict.fromkeys(_text(item) for item in listed))


def _text(item: Any) -> str:
    if isinstance(item, str | int | np.integer | UUID) and not isinstance(item, bool):
        return str(item)
    try:
        return as_text(pa.array([item]))[0].as_py() or ""
    except (pa.ArrowException, TypeError):
        raise TidemineError(f"{item!r} cannot be an item. Give a flat list of labels.") from None


def mask_of(names: Names, labels: pa.Array) -> Mask:
    """Which of `labels` are named."""
    mask = np.zeros(len(labels) + 1, bool)
    if names:
        mask[match(text_array(names), labels)] = True
    return mask[:-1]


def check_known(option: str, names: Names, labels: pa.Array) -> None:
    """Refuse a name that is not among `labels`, suggesting the nearest."""
    for name, code in zip(names, match(text_array(names), labels), strict=True):
        if code < 0:
            hint = suggest(name, as_text(labels).to_pylist())
            raise TidemineError(f"`{option}` names {name!r}, which is not an item here.{hint}")
