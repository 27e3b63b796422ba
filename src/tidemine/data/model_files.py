"""Models as files: a ZIP archive of one JSON manifest and plain arrays.

``model.json`` holds the format version and the model as a tree. What JSON cannot spell stands as
an object with a ``"$"`` key that names its kind. Arrays are members of their own, in NumPy's
``.npy`` format or as Arrow streams. The archive's checksums reveal damage.

A warehouse calls `write` and `read`, and keeps the blocks itself.
"""

import importlib
import json
import math
import os
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import timedelta
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from tidemine.data.blocks import Binding, Block, MemoryBlock, Reads, as_block
from tidemine.data.columns import joined
from tidemine.data.loading import transactions
from tidemine.data.model import Model
from tidemine.data.model_names import MODEL_HOMES
from tidemine.data.sets import Sets
from tidemine.data.transactions import Transactions
from tidemine.runtime import writing
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable

FORMAT = 1
_MANIFEST = "model.json"


def save(model: Model, target: str | os.PathLike[str]) -> None:
    """Write a model with its blocks: whole or not at all, and only over another model."""
    shown, path = printable(os.fspath(target)), Path(target).expanduser().resolve()
    with writing.explained(target):
        if path.exists() and not _may_replace(path):
            raise TidemineError(f"{shown} is not a model, and would be lost; choose another name.")
        with writing.atomically(path) as stream:
            write(model, stream, with_blocks=True)


def _may_replace(path: Path) -> bool:
    if not path.is_file() or not zipfile.is_zipfile(path):
        return path.is_file() and not path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return _MANIFEST in archive.namelist()


def load(source: str | os.PathLike[str]) -> Model:
    """Read a model that `save` wrote."""
    shown = printable(os.fspath(source))
    try:
        with Path(source).expanduser().open("rb") as stream:
            return read(stream, shown)
    except OSError as error:
        raise TidemineError(f"Cannot read {shown}: {error.strerror or error}.") from None


def write(model: Model, stream: BinaryIO, *, with_blocks: bool = False) -> set[str]:
    """Write a model, and return the ids of the blocks that it refers to."""
    with zipfile.ZipFile(stream, "w") as archive:
        writer = _Writer(archive, with_blocks)
        tree = writer.encode(model, model.reads)
        manifest = {"format": FORMAT, "model": tree, "blocks": writer.blocks}
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, allow_nan=False))
    return writer.ids


def read(stream: BinaryIO, name: str, block_of: Callable[[str], Block] | None = None) -> Model:
    """Read a model. `block_of` supplies, by id, the blocks that were not written with it."""
    try:
        with zipfile.ZipFile(stream) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            reader = _Reader(archive, name, manifest.get("blocks"), block_of)
            if manifest["format"] > FORMAT:
                raise reader.newer(f"model format {manifest['format']}")
            return reader.decode(manifest["model"])
    except (TidemineError, ImportError):
        raise
    except Exception:  # ZIP, JSON, NumPy, Arrow and each model fail in ways of their own
        raise TidemineError(
            f"{name} is damaged, or is not a tidemine model. Restore it, or build the model again."
        ) from None


class _Writer:
    def __init__(self, archive: zipfile.ZipFile, with_blocks: bool) -> None:
        self.archive, self.with_blocks = archive, with_blocks
        self.ids: set[str] = set()
        self.blocks: dict[str, Any] = {}

    def encode(self, value: Any, reads: Reads) -> Any:
        """`value` as JSON, with its arrays written out. `reads` is that of the model around it."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$": "float", "text": str(value)}
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [self.encode(each, reads) for each in value]
        kind, parts = self._parts(value, reads)
        reads = value.reads if isinstance(value, Model) else reads
        return kind | {key: self.encode(each, reads) for key, each in parts.items()}

    def _parts(self, value: Any, reads: Reads) -> tuple[dict[str, str], Mapping[str, Any]]:
        match value:
            case Mapping() if all(isinstance(key, str) and key != "$" for key in value):
                return {}, value
            case Mapping():
                return {"$": "mapping"}, {"pairs": list(value.items())}
            case Fraction():
                return {"$": "fraction"}, {"text": str(value)}
            case timedelta():
                return {"$": "timedelta"}, {"microseconds": value // timedelta(microseconds=1)}
            case np.ndarray():
                return {"$": "numpy"}, {"member": self._member(value)}
            case pa.Table():
                return {"$": "table"}, {"member": self._member(value)}
            case pa.Array() | pa.ChunkedArray():
                return {"$": "arrow"}, {"member": self._member(pa.table([value], names=[""]))}
            case Sets():
                return {"$": "sets"}, {n: getattr(value, n) for n in ("offsets", "codes", "labels")}
            case Block():
                self.ids.add(value.id)
                if self.with_blocks and value.id not in self.blocks:
                    self.blocks[value.id] = self.encode(_contents(value, reads), reads)
                return {"$": "block"}, {"id": value.id, "binding": asdict(value.binding)}
            case Model() if type(value).__name__ in MODEL_HOMES:
                head = {"name": type(value).__name__, "version": value.state_version}
                body = {"settings": value.settings(), "state": value._state()}
                return {"$": "model"}, head | body
        raise TidemineError(
            f"A {type(value).__name__} cannot be saved: a file holds only tidemine's own models, "
            "with settings that are plain values."
        )

    def _member(self, value: Any) -> str:
        suffix = "npy" if isinstance(value, np.ndarray) else "arrows"
        name = f"{len(self.archive.filelist)}.{suffix}"
        with self.archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
            if isinstance(value, np.ndarray):
                np.save(member, value, allow_pickle=False)
            else:
                with pa.ipc.new_stream(member, value.schema) as writer:
                    writer.write_table(value)
        return name


def _contents(block: Block, reads: Reads) -> dict[str, Any]:
    """As much of a block as its model reads."""
    if reads == "baskets":
        return {"baskets": block.baskets()}
    if reads == "table":
        return {"table": block.table(block.binding.columns)}
    data = block.transactions()
    if data.roles.item is None:
        customers = data.column(data.roles.customer) if data.roles.customer else None
        data = Transactions.from_baskets(data.baskets, customers, data.times)
    names = list(dict.fromkeys(data.roles.columns))
    table = pa.Table.from_arrays([data.column(name) for name in names], names=names)
    return {"table": table, "roles": asdict(data.roles)}


class _Reader:
    def __init__(
        self,
        archive: zipfile.ZipFile,
        name: str,
        stored: Mapping[str, Any],
        block_of: Callable[[str], Block] | None,
    ) -> None:
        self.archive, self.name, self.stored, self.block_of = archive, name, stored, block_of
        self.blocks: dict[str, Block] = {}

    def newer(self, what: str) -> TidemineError:
        return TidemineError(
            f"{self.name} was written by a newer tidemine ({printable(what)}). Upgrade to read it."
        )

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(each) for each in node]
        if not isinstance(node, dict):
            return node
        if node.get("$") == "model":
            return self._model(node)
        parts = {key: self.decode(each) for key, each in node.items()}
        match parts.pop("$", None):
            case None:
                return parts
            case "mapping":
                return dict(parts["pairs"])
            case "float":
                return float(parts["text"])
            case "fraction":
                return Fraction(*map(int, parts["text"].split("/")))
            case "timedelta":
                return timedelta(**parts)
            case "numpy":
                with self.archive.open(parts["member"]) as member:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                    member.read()  # the checksum is tested at the member's end
                return array
            case "table" | "arrow" as kind:
                table = pa.ipc.open_stream(self.archive.read(parts["member"])).read_all()
                table.validate(full=True)
                return table if kind == "table" else joined(table.column(0))
            case "sets":
                return _sound(Sets(**parts))
            case "block":
                return self._block(parts["id"]).bound(Binding.parse(**parts["binding"]))
            case unknown:
                raise self.newer(f"it holds a {unknown}")

    def _model(self, node: dict[str, Any]) -> Model:
        name, version = node["name"], node["version"]
        if name not in MODEL_HOMES:
            raise self.newer(f"it holds a {name}")
        kind = getattr(importlib.import_module(f"tidemine.{MODEL_HOMES[name]}"), name)
        if version > kind.state_version:
            raise self.newer(f"{name} format {version}")
        model = kind(**self.decode(node["settings"]))
        model._restore(self.decode(node["state"]), version)
        return model

    def _block(self, id: str) -> Block:
        if id not in self.blocks:
            if id in self.stored:
                self.blocks[id] = _block_from(id, **self.decode(self.stored[id]))
            elif self.block_of is not None:
                self.blocks[id] = self.block_of(id)
            else:
                raise TidemineError(
                    f"{self.name} belongs to a warehouse, which holds its rows. Open that instead."
                )
        return self.blocks[id]


def _sound(sets: Sets) -> Sets:
    """Kernels index by these arrays without looking."""
    offsets, codes = sets.offsets, sets.codes
    is_ordered = offsets[0] >= 0 and offsets[-1] <= len(codes) and np.all(sets.lengths >= 0)
    if not is_ordered or (len(codes) and not 0 <= codes.min() <= codes.max() < len(sets.labels)):
        raise ValueError
    return sets


def _block_from(
    id: str, baskets: Sets | None = None, table: Any = None, roles: dict[str, Any] | None = None
) -> Block:
    data = baskets if table is None else table if roles is None else transactions(table, **roles)
    block = as_block(data, "baskets" if table is None else "table")
    assert isinstance(block, MemoryBlock)
    block.id = id
    return block
