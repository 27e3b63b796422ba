"""Item labels: how they sort, and how those of two inputs meet.

Labels keep the type that they came with. Across inputs they meet by their text, so the number 7
matches ``"7"`` and never ``"007"``.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.runtime.arrays import Int32s, offsets_of, to_arrow, to_numpy


def text_array(texts: Iterable[str]) -> pa.Array:
    """Strings as an Arrow column. ``pa.array`` would import pandas."""
    encoded = [text.encode() for text in texts]
    offsets = offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded))).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def as_text(labels: pa.Array) -> pa.Array:
    return labels if labels.type == pa.string() else labels.cast(pa.string())


def spelt_bytes(labels: pa.Array) -> pa.Array:
    """Binary labels as text, which files and messages need. A UUID is spelt in the usual way."""
    import uuid

    if labels.type == pa.binary(16):
        return text_array(str(uuid.UUID(bytes=label)) for label in labels.to_pylist())
    return text_array(label.decode(errors="backslashreplace") for label in labels.to_pylist())


def label_order(labels: pa.Array) -> Int32s:
    """The codes, from that of the first label to that of the last."""
    return to_numpy(pc.array_sort_indices(labels), np.int32)


def match(labels: pa.Array, known: pa.Array) -> Int32s:
    """The code in `known` of each label, or -1."""
    if labels is known:
        return np.arange(len(labels), dtype=np.int32)
    if labels.type != known.type:
        labels, known = as_text(labels), as_text(known)
    missing = to_arrow(np.array([-1], np.int32))[0]
    return to_numpy(pc.coalesce(pc.index_in(labels, value_set=known), missing), np.int32)


def extend(known: pa.Array, labels: pa.Array) -> tuple[pa.Array, Int32s]:
    """`known` followed by the labels that it lacks, and the code there of each label.

    Known labels keep their codes. Whole numbers of two widths meet as the wider, and any other
    mixture as text.
    """
    if not len(known):
        return labels, np.arange(len(labels), dtype=np.int32)
    if not len(labels):
        return known, np.empty(0, np.int32)
    if known.type != labels.type:
        whole = all(
            pa.types.is_integer(kind) and kind != pa.uint64() for kind in (known.type, labels.type)
        )
        common = pa.int64() if whole else pa.string()
        known, labels = known.cast(common), labels.cast(common)
    codes = match(labels, known).copy()
    new = np.flatnonzero(codes < 0)
    if not len(new):
        return known, codes
    codes[new] = np.arange(len(known), len(known) + len(new))
    return pa.concat_arrays([known, labels.take(to_arrow(new))]), codes
