"""``read``: a result back from its file."""

import importlib
import os
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tidemine.data.columns import filled, is_list, is_number, list_parts
from tidemine.data.readers.files import File
from tidemine.results.files import format_of
from tidemine.results.formats import parquet
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import log, printable

_SET = pa.list_(pa.string())
_SEQUENCE = pa.list_(_SET)
_COUNT, _SHARE = pa.int64(), pa.float64()
_COUNTED = {"count": _COUNT, "support": _SHARE}
_JUDGED = _COUNTED | {
    "confidence": _SHARE,
    "lift": _SHARE,
    "antecedent_count": _COUNT,
    "consequent_count": _COUNT,
}


@dataclass(frozen=True)
class Kind:
    """A type of result that files can hold."""

    module: str
    name: str
    columns: dict[str, pa.DataType]
    """The columns that tell this kind from the others, typed as for labels that are text."""
    optional: dict[str, pa.DataType] = field(default_factory=dict)
    """Columns that it may have, and whose type their text may not show."""

    def load(self) -> type[Result]:
        return getattr(importlib.import_module(f"tidemine.{self.module}"), self.name)


KINDS = {
    "itemsets": Kind("patterns.itemsets", "Itemsets", {"items": _SET} | _COUNTED),
    "rules": Kind("patterns.rules", "Rules", {"antecedent": _SET, "consequent": _SET} | _JUDGED),
    "sequences": Kind("patterns.sequences.result", "Sequences", {"sequence": _SEQUENCE} | _COUNTED),
    "sequence_rules": Kind(
        "patterns.sequences.rules",
        "SequenceRules",
        {"antecedent": _SEQUENCE, "consequent": _SEQUENCE} | _JUDGED,
    ),
    "changes": Kind(
        "evolving.changes.result",
        "Changes",
        {"items": _SET, "count_a": _COUNT, "count_b": _COUNT}
        | dict.fromkeys(["support_a", "support_b", "ratio", "q_value"], _SHARE),
        {"explained_by": pa.string()},
    ),
    "estimates": Kind(
        "results.estimates",
        "Estimates",
        {"aggregate": pa.string(), "sampled_rows": _COUNT},
        dict.fromkeys(["estimate", "low", "high"], _SHARE),
    ),
    "table": Kind("results.plain", "PlainTable", {}),
}
"""A file names a key of this table, never a class. A text file is known by its columns."""


def read(path: str | os.PathLike[str], *, kind: str | None = None) -> Result:
    """The result that ``write`` put in a .parquet, .csv or .jsonl file.

    Parquet keeps types and provenance. The others keep every row, and CSV gives labels as text.
    `kind`, such as ``"rules"``, is needed only where a text file cannot tell it, as when empty.
    """
    if kind is not None:
        check_choice("kind", kind, KINDS)
    file, stored = File(path), format_of(path)

    def types(names: list[str], steps: bool) -> pa.Schema:
        likely = KINDS[_kind_of(names, steps, kind, file)]
        return pa.schema(likely.columns | likely.optional)

    table = stored.read(file, types)
    label = parquet.label(table, file.name)
    if label and label[0] not in KINDS:
        raise TidemineError(
            f"{file.name} holds {printable(label[0])}, which this release cannot read. "
            "Upgrade tidemine."
        )
    if label and kind not in (None, label[0]):
        raise TidemineError(f"{file.name} holds {label[0]}, not {kind}.")
    if not table.num_columns:
        if kind is None:
            log.warning(f"{file.name} is empty, so it is read as itemsets; `kind` says otherwise.")
        columns = KINDS[kind or "itemsets"].columns
        table = pa.Table.from_arrays(
            [pa.nulls(0, each) for each in columns.values()], list(columns)
        )
    steps = any(is_list(each) and is_list(each.value_type) for each in table.schema.types)
    found = KINDS[_kind_of(table.column_names, steps, label[0] if label else kind, file)]
    table = _checked(table.replace_schema_metadata(), found, file)
    return found.load().from_arrow(table, label[1] if label else _inferred(table, file))


def _kind_of(names: list[str], steps: bool, kind: str | None, file: File) -> str:
    """The kind that these columns show, or `kind` if they bear it out.

    `steps` says whether the file is seen to hold a sequence of several steps.
    """
    if len(set(names)) < len(names):
        raise TidemineError(f"{file.name} has two columns of one name; rename one.")
    wanted = [kind] if kind else [name for name in KINDS if KINDS[name].columns]
    missing = {name: [each for each in KINDS[name].columns if each not in names] for name in wanted}
    if fitting := [name for name in wanted if not missing[name]]:
        steps = steps or "median_gap" in names
        return min(fitting, key=lambda name: (_SEQUENCE in KINDS[name].columns.values()) != steps)
    if any(";" in name or "\t" in name for name in names):
        raise TidemineError(
            f"The cells of {file.name} are not separated by commas, as those of a result are. "
            "Save it with commas and decimal points."
        )
    nearest = min(wanted, key=lambda name: len(missing[name]) / len(KINDS[name].columns))
    raise TidemineError(
        f"{file.name} is not a result that tidemine wrote: {nearest} would also have the columns "
        f"{', '.join(missing[nearest])}. If it holds baskets, mine it instead."
    )


def _checked(table: pa.Table, kind: Kind, file: File) -> pa.Table:
    """The table with the types of its kind. Files get edited, so nothing is taken on trust."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, column in columns.items():
        is_whole = pa.types.is_integer(column.type) and kind.optional.get(name) == _SHARE
        if pa.types.is_null(column.type) or is_whole:
            columns[name] = column.cast(
                (kind.columns | kind.optional).get(name, _SHARE), safe=False
            )
    for name, wanted in kind.columns.items():
        column = columns[name]
        try:
            if is_number(wanted):
                columns[name] = column.cast(wanted)
            sound = _is_complete(column, wanted)
        except pa.ArrowException:
            sound = False
        if not sound:
            what = (
                "numbers" if is_number(wanted) else "lists of items" if is_list(wanted) else "text"
            )
            raise TidemineError(f"Column {name} of {file.name} must hold {what} in every row.")
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _is_complete(column: pa.ChunkedArray, wanted: pa.DataType) -> bool:
    if not is_list(wanted):
        return not column.null_count and not pa.types.is_nested(column.type)
    if not is_list(column.type):
        return False
    lengths, values = list_parts(column)
    return bool(lengths.all()) and _is_complete(values, wanted.value_type)


def _inferred(table: pa.Table, file: File) -> Provenance:
    """What the rows alone tell. The largest count gives the total with the least rounding."""
    if not len(table) or not {"count", "support"} <= set(table.column_names):
        return Provenance("read", baskets=0, min_count=0)
    counts = filled(table["count"], 0, np.int64)
    row = int(counts.argmax())
    support = float(filled(table["support"], 0, np.float64)[row])
    if not 0 < support <= 1 or counts.min() < 0:
        raise TidemineError(f"The counts and supports in {file.name} do not fit together.")
    return Provenance("read", round(counts[row] / support), int(counts.min()))
