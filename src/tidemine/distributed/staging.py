"""The one pass over the files, which leaves their baskets coded, whole, and with the runner."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data import checks
from tidemine.data.columns import is_list, is_text
from tidemine.data.report import Report
from tidemine.distributed import joining
from tidemine.distributed.fragments import Fragments
from tidemine.distributed.joining import Outline, Part
from tidemine.distributed.packing import ItemCounts, Packed
from tidemine.distributed.reading import batches
from tidemine.distributed.recipe import Recipe
from tidemine.distributed.runner import Runner
from tidemine.patterns.extending import Extension
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted

_NOTES_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Staged:
    """Every basket of a slice, once."""

    parts: Sequence[Part]
    items: ItemCounts
    report: Report
    work: Mapping[str, int]
    types: Mapping[str, pa.DataType]
    """See `Recipe.types`."""


@dataclass
class _Findings:
    """What a task met besides baskets."""

    tally: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    types: dict[str, dict[pa.DataType, None]] = field(default_factory=dict)
    """For each column of the condition, the types that it took; null where it was blank."""
    refusal: str | None = None
    """Why the condition failed, which may be only because other rows decide a column's type."""


def stage(runner: Runner, tasks: Sequence[list[Any]], recipe: Recipe) -> Staged:
    """Read the portions of each task, and join the baskets that lie in several."""
    made = runner.produce(_read, [(task, recipe) for task in tasks], "Reading")
    findings: list[_Findings] = [pairs[-1][0] for pairs in made]
    if not recipe.types and (types := _common_types(findings)):
        del made
        return stage(runner, tasks, replace(recipe, types=types))
    if refusal := next((each.refusal for each in findings if each.refusal), None):
        raise TidemineError(refusal)

    pieces = [pair for pairs in made for pair in pairs[:-1]]
    del made
    parts, counts, work = joining.join(runner, pieces)
    items = runner.fold(ItemCounts.sum, counts, "Counting") if counts else ItemCounts.sum([])
    tally = sum((each.tally for each in findings), Counter())
    notes = [note for each in findings for note in each.notes]
    if len(notes) > _NOTES_SHOWN:
        notes[_NOTES_SHOWN:] = [f"There are {len(notes) - _NOTES_SHOWN:,} more such notes."]
    if left_out := tally["rows_without_basket"]:
        notes.append(f"Left out {counted(left_out, 'row')} with no basket id.")
    notes += checks.spellings(items.labels)
    met = ("baskets", "repeated_rows", "missing_cells", "returns", "emptied_baskets")
    report = Report(
        items=int(np.count_nonzero(items.counts)),
        rows=tally["rows"],
        rows_without_basket=left_out,
        notes=tuple(notes),
        **{name: sum(getattr(part.report, name) for part in parts) for name in met},
    )
    return Staged([part for part in parts if part.baskets], items, report, work, recipe.types)


def extended(runner: Runner, staged: Staged, extension: Extension) -> Staged:
    """The same baskets with their items replaced, part by part and where they lie."""
    shared = runner.share(extension)
    made = runner.produce(_extend, [(part.ref, shared) for part in staged.parts], "Extending")
    parts = [
        Part(ref, entries, part.report)
        for part, [(entries, ref), _] in zip(staged.parts, made, strict=True)
    ]
    counts = [ref for _, (_, ref) in made]
    items = runner.fold(ItemCounts.sum, counts, "Counting") if counts else ItemCounts.sum([])
    return replace(staged, parts=parts, items=items)


def _extend(part: Packed, extension: Extension) -> Iterator[tuple[int, Any]]:
    baskets = extension.extend(part.unpack())
    yield len(baskets.codes), Packed.of(baskets)
    yield 0, ItemCounts(baskets.labels, baskets.item_counts)


def _read(portions: list[Any], recipe: Recipe) -> Iterator[tuple[Any, Fragments | None]]:
    """Fragments in pieces of about a part's size, and last the findings."""
    findings, held = _Findings(), list[Fragments]()

    def flushed() -> tuple[Outline, Fragments]:
        whole = Fragments.join(held)
        held.clear()
        return Outline.of(whole), whole

    for portion in portions:
        for batch in batches(portion, recipe):
            findings.notes += [f"In {batch.name}: {note}" for note in batch.notes]
            labels = np.flatnonzero(batch.rows.items.counts())
            if recipe.condition is not None:
                columns = batch.tested(recipe)
                for name, column in columns.items():
                    kind = pa.null() if column.null_count == len(column) else column.type
                    findings.types.setdefault(name, {})[kind] = None
                try:
                    batch = batch.narrowed(recipe.condition, columns)
                except TidemineError as error:
                    findings.refusal = str(error)
                    if not batch.rows.table.is_text or recipe.types:
                        break
                    continue
            groups = batch.rows.groups
            findings.tally["rows"] += len(batch.rows.table)
            if groups.offsets is None:
                findings.tally["rows_without_basket"] += int(np.count_nonzero(groups.ids < 0))
            fragments = Fragments.of(batch, labels)
            size = len(fragments.codes) + sum(len(each.codes) for each in held)
            if held and size > recipe.budget.part_rows:
                yield flushed()
            held.append(fragments)
    if held:
        yield flushed()
    yield findings, None


def _common_types(findings: Sequence[_Findings]) -> dict[str, pa.DataType]:
    """The types that columns would have in one table, if a piece alone got any of them wrong.

    A column is text as soon as one piece has text there, or two disagree on what it holds.
    """
    seen: dict[str, dict[pa.DataType, None]] = {}
    for each in findings:
        for name, kinds in each.types.items():
            seen.setdefault(name, {}).update(kinds)
    failed, types = any(each.refusal for each in findings), {}
    for name, kinds in seen.items():
        filled = [kind for kind in kinds if kind != pa.null()]
        if len({family(kind) for kind in filled}) > 1 and not any(map(is_list, filled)):
            types[name] = pa.string()
        elif failed and filled and len(filled) < len(kinds):
            types[name] = filled[0]
    return types


def family(kind: pa.DataType) -> str:
    if pa.types.is_temporal(kind):
        return "time"
    return "text" if is_text(kind) else "truth" if kind == pa.bool_() else "number"
