"""Signs that the baskets are not what the user takes them for."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import Column, filled, is_text, pick, truth
from tidemine.data.sets import Sets
from tidemine.data.transactions import Transactions, ticks
from tidemine.runtime.arrays import Array, Mask
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.limits import MAX_BASKET, MAX_ITEM_BYTES
from tidemine.runtime.messages import counted

_EXAMPLES = 3
_BY_CHANCE = 0.02
_SAMPLE = 1000
_DISPLAYED = r"^(\d([.,]\d+)?E\+\d\d|[1-9]\d{0,2}([,.\x{a0}\x{202f}]\d{3})+)$"


def notes(loaded: Transactions) -> Iterator[str]:
    """What the user should know about freshly loaded data."""
    yield from spellings(loaded.baskets.labels)
    roles = loaded.roles
    if loaded.table.is_text and roles.item is not None:
        yield from _reformatted(roles.item, loaded.baskets.labels)
        for key in roles.basket:
            yield from _reformatted(key, loaded.table.raw(key))
    if left_out := loaded.report.rows_without_basket:
        key = " or ".join(map(repr, roles.basket))
        yield f"Left out {counted(left_out, 'row')} with no {key}."
    if loaded.customers is not None and (unknown := np.count_nonzero(loaded.customers < 0)):
        yield f"{roles.customer!r} is missing for {counted(int(unknown), 'basket')}."
    if roles.time is not None and (undated := loaded.column(roles.time).null_count):
        yield f"{roles.time!r} is missing in {counted(undated, 'row')}."
    if roles.basket:
        yield from _reused_ids(loaded)


def sizes(baskets: Sets) -> None:
    """Refuse a basket or an item that only a wrong column or separator makes."""
    labels = baskets.labels
    if len(labels) > MAX_BASKET and (longest := int(baskets.lengths.max())) > MAX_BASKET:
        raise TidemineError(
            f"A basket has {longest:,} different items, and the limit is {MAX_BASKET:,}. Check "
            "that `basket` names the column that tells baskets apart."
        )
    if is_text(labels.type) and labels.nbytes > MAX_ITEM_BYTES:
        lengths = filled(pc.binary_length(labels), 0, np.int32)
        if lengths.max() > MAX_ITEM_BYTES:
            raise TidemineError(
                f"An item has over {MAX_ITEM_BYTES:,} bytes. If it is a whole basket, set "
                f"`separator`. It starts {labels[int(lengths.argmax())].as_py()[:60]!r}."
            )


def first_line(baskets: Sets) -> Iterator[str]:
    """Basket lines have no header, but a title or a header may have been left above them."""
    counts = baskets.item_counts
    if len(baskets) and baskets.offsets[1]:
        first = baskets.codes[: baskets.offsets[1]]
        lone = (np.count_nonzero(counts == 1) - len(first) + 1) / len(baskets.codes)
        if counts[first].max() == 1 and len(baskets) >= 10 and lone ** len(first) < _BY_CHANCE:
            shown = ", ".join(
                f"{item!r:.40}" for item in pick(baskets.labels, first[:3]).to_pylist()
            )
            yield (
                f"The items of the first line ({shown}) occur nowhere else. It counts as a basket; "
                "if it is a title or a header, remove it."
            )


def unsplit(baskets: Sets) -> Iterator[str]:
    """Lines that are one item each may have a separator that is not looked for."""
    if len(baskets) >= 10 and len(baskets.codes) == len(baskets):
        longest = max(map(str, baskets.labels[:100].to_pylist()), key=len)
        if not longest.isalnum():
            yield (
                f"Each line is a single item, such as {longest!r:.60}. If something stands between "
                'the items, name it, as in `separator=" "`.'
            )


def spellings(labels: pa.Array) -> Iterator[str]:
    """Notes on the items that differ only in case or in unseen ways, or that span lines."""
    if not is_text(labels.type):
        return
    if pc.ascii_is_decimal(labels).false_count == 0:
        return
    if shown := _clashes(labels, pc.utf8_lower(labels)):
        yield (
            f"Items that differ only in case are kept apart: {shown}. "
            "Set `ignore_case=True` to merge them; a warehouse takes it when it is created."
        )
    if pc.string_is_ascii(labels).false_count and (
        shown := _clashes(labels, pc.utf8_normalize(labels, "NFKC"))
    ):
        yield f"Items that look alike, but have different characters, are kept apart: {shown}."
    broken = labels.filter(pc.match_substring(labels, "\n"))
    if len(broken):
        yield (
            f"A line break stands inside {counted(len(broken), 'item')}, such as "
            f"{broken[0].as_py()!r:.80}. In a text file, look for a stray quote mark there."
        )


def _reformatted(name: str, ids: Column) -> Iterator[str]:
    """A spreadsheet saves a long id as it shows it, and may round it so that several become one."""
    if is_text(ids.type):
        first = ids[:_SAMPLE]
        if len(odd := first.filter(pc.match_substring_regex(first, _DISPLAYED))):
            yield (
                f"Column {name!r} has ids such as {odd[0].as_py()!r}, which a spreadsheet seems to "
                "have reformatted. They are taken as they stand; export the column as text."
            )


def _clashes(labels: pa.Array, forms: pa.Array) -> str:
    """Some groups of labels that share a form; empty if none do."""
    if forms.equals(labels):
        return ""
    codes = filled(forms.dictionary_encode().indices, -1, np.int32)
    clashes = np.flatnonzero(np.bincount(codes) > 1)
    groups = (pick(labels, np.flatnonzero(codes == clash)) for clash in clashes[:_EXAMPLES])
    shown = "; ".join(" and ".join(map(repr, sorted(g.to_pylist())[:3])) for g in groups)
    return shown + (f"; and {len(clashes) - _EXAMPLES:,} more" if len(clashes) > _EXAMPLES else "")


def _reused_ids(loaded: Transactions) -> Iterator[str]:
    """Receipt numbers often start again for each store or day."""
    roles = loaded.roles
    if (customers := loaded.row_customers) is not None and roles.customer not in roles.basket:
        yield from _varying(
            loaded, roles.customer, "customers", customers.codes, customers.codes >= 0
        )
    if roles.time is not None and roles.time not in roles.basket:
        times = loaded.column(roles.time)
        if pa.types.is_temporal(times.type):
            days = ticks(times.cast(pa.date32(), safe=False))
            yield from _varying(loaded, roles.time, "days", days, truth(times.is_valid()))


def _varying(
    loaded: Transactions, name: str | None, noun: str, values: Array, present: Mask
) -> Iterator[str]:
    least, most = (loaded.extreme(f, values, present) for f in (np.minimum, np.maximum))
    if len(spanning := np.flatnonzero(least < most)):
        row = int(np.argmax(loaded.basket_of_row == spanning[0]))
        example = ", ".join(repr(str(loaded.table.raw(key)[row])) for key in loaded.roles.basket)
        key = ", ".join(f'"{part}"' for part in (*loaded.roles.basket, name))
        yield (
            f"Several {noun} share {counted(len(spanning), 'basket id')}, such as {example}. If "
            f"ids are reused, tell baskets apart with a composite key, such as `basket=[{key}]`."
        )
