"""Giving a type to a column: by what its text spells, or by the role that it was named for."""

import contextlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.columns import Column, blanked, filled, is_number, is_text, joined, pick, truth
from tidemine.data.readers import spelling
from tidemine.data.readers.spelling import Ambiguous, Unfit, matches
from tidemine.data.readers.table import Table
from tidemine.runtime.arrays import Mask, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable

_YES = r"1([.,]0+)?(e\+0+)?|true|t|yes|y|x"
_NO = r"0([.,]0+)?(e\+0+)?|false|f|no|n|\?"
_SAMPLE = 64
POINTED = r"(0|-?[1-9]\d*)\.0"
"""A whole number that has been a float."""


class Cells:
    """One column of a table, to be read as a type."""

    def __init__(self, table: Table, name: str, column: Column | None = None) -> None:
        self._table, self._name, self._reading = table, name, table.reading
        self._column = table.raw(name) if column is None else column

    def typed(self) -> Column:
        """Numbers, dates, times or truth values if all of the text spells them, and else text."""
        return self._first_fit(self._plain_numbers, self._dates, spelling.parse_clock, _truths)

    def ids(self) -> Column:
        """Like `typed`, but never so that two ids become one: 1.10 is not 1.1."""
        return self._first_fit(_whole_numbers, self._dates, spelling.parse_clock)

    def keys(self) -> Column:
        """The ids of baskets or customers. Where some are missing, pandas writes 17 as 17.0."""
        column = self._first_fit(_pointed_numbers)
        return self.ids() if is_text(column.type) else column

    def quantities(self) -> Column:
        """Numbers."""
        column = self._column
        if is_text(column.type):
            column = self._demand("a number, which `quantity` needs", self._ledger_numbers)
        elif not (is_number(column.type) or column.type in (pa.bool_(), pa.null())):
            raise TidemineError(
                f"`quantity` needs numbers, but {self._name!r} holds {column.type}."
            )
        return column

    def times(self) -> Column:
        """Dates, timestamps or numbers."""
        column, kind = self._column, self._column.type
        if pa.types.is_time(kind) or (is_text(kind) and self._starts_with_clock()):
            raise TidemineError(
                f"Column {self._name!r} holds times of day. Name the column of dates with it, "
                f'as in `time="DATE+{printable(self._name)}"`.'
            )
        if is_text(kind):
            wanted = "a date, a date and time, or a number. `time` needs one of them in every cell"
            return self._demand(wanted, self._compact_dates, self._dates, self._numbers)
        if pa.types.is_floating(kind):
            return blanked(column, pc.invert(pc.is_nan(column)))
        if pa.types.is_null(kind):
            return column.cast(pa.int64())
        if is_number(kind) or pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            return column
        raise TidemineError(f"`time` needs dates or numbers, but {self._name!r} holds {kind}.")

    def with_clock(self, name: str) -> Column:
        """Timestamps from these dates and another column's times of day."""
        dates, clocks = self.times(), self._table.raw(name)
        if is_text(clocks.type):
            clocks = Cells(self._table, name)._demand("a time of day", spelling.parse_clock)
        is_clock = pa.types.is_time(clocks.type) or pa.types.is_duration(clocks.type)
        if not (pa.types.is_temporal(dates.type) and is_clock):
            raise TidemineError(
                f"`time` joins a column of dates to one of times of day, but {self._name!r} holds "
                f"{dates.type} and {name!r} holds {clocks.type}."
            )
        unit = pa.time64("us") if pa.types.is_time(clocks.type) else pa.duration("us")
        since = clocks.cast(unit, safe=False).cast(pa.int64()).cast(pa.duration("us"))
        return pc.add(dates.cast(pa.date32(), safe=False).cast(pa.timestamp("us")), since)

    def names(self) -> Column:
        """Text as labels are compared: trimmed, and null if it is empty."""
        if not is_text(self._column.type):
            return self._table.column(self._name)
        return coding.code(self._column, self._name).decode()

    def flags(self) -> Mask:
        """Where a column of a one-hot table says yes."""
        column = self._column
        wanted = (
            "0, 1, true or false, which a one-hot table needs. Name an id column with `basket`, "
            "and turn counts into 0 and 1"
        )
        if is_number(column.type):
            numbers = filled(column.cast(pa.float64(), safe=False), 0, np.float64)
            if len(odd := np.flatnonzero((numbers != 0) & (numbers != 1) & ~np.isnan(numbers))):
                raise self._error(int(odd[0]), f"is not {wanted}.")
            return numbers == 1
        if column.type != pa.bool_():
            column = self._demand(wanted, _flags)
        return truth(column)

    def _starts_with_clock(self) -> bool:
        sample = joined(self._column[:_SAMPLE]).drop_null()
        return bool(len(sample) and matches(sample, r"\d\d?:\d\d[\d:., apm]*").all())

    def _first_fit(self, *parsers: Callable[[pa.Array], pa.Array]) -> Column:
        if not is_text(self._column.type) or self._column.null_count == len(self._column):
            return self._column
        sample = joined(self._column[:_SAMPLE]).drop_null()
        for parser in parsers:
            with contextlib.suppress(Unfit):
                with contextlib.suppress(Ambiguous):
                    if len(sample):
                        parser(sample)
                return self._parse(parser)
        return self._column

    def _demand(self, wanted: str, *parsers: Callable[[pa.Array], pa.Array]) -> Column:
        rows = []
        for parser in parsers:
            try:
                return self._parse(parser)
            except Unfit as unfit:
                rows.append(unfit.position)
        raise self._error(max(rows), f"is not {wanted}.")

    def _parse(self, parser: Callable[[pa.Array], pa.Array]) -> Column:
        """Parse each distinct value once. A failure's position is that of a row."""
        coded = coding.code(self._column, self._name)
        try:
            return pick(parser(coded.labels), coded.codes)
        except Unfit as unfit:
            raise Unfit(int(np.argmax(coded.codes == unfit.position))) from None
        except Ambiguous as doubt:
            row = int(np.argmax(coded.codes == doubt.position))
            raise self._error(row, f"can be read in two ways. {doubt.remedy}") from None

    def _error(self, row: int, problem: str) -> TidemineError:
        value = self._column[row].as_py()
        place = self._table.place(row)
        return TidemineError(f"In column {self._name!r}, {value!r:.80} ({place}) {problem}")

    def _numbers(self, text: pa.Array) -> pa.Array:
        return spelling.parse_numbers(text, self._reading.decimal, self._table.commas_separate)

    def _plain_numbers(self, text: pa.Array) -> pa.Array:
        spelling.require(~matches(text, r"[-+]?0\d.*"))  # leading zeros make a code
        return self._numbers(text)

    def _ledger_numbers(self, text: pa.Array) -> pa.Array:
        """Numbers, of which negative ones may be written (3) or 3-."""
        return self._numbers(pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*)-$", r"-\1\2"))

    def _dates(self, text: pa.Array) -> pa.Array:
        return spelling.parse_dates(text, self._reading.day_first)

    def _compact_dates(self, text: pa.Array) -> pa.Array:
        spelling.require(matches(text, r"(19|20)\d{6}"))
        return self._dates(pc.replace_substring_regex(text, r"^(....)(..)", r"\1-\2-"))


def _whole_numbers(text: pa.Array) -> pa.Array:
    spelling.require(matches(text, r"0|-?[1-9]\d*"))
    return spelling.parse_numbers(text, ".", commas_separate=True)


def _pointed_numbers(text: pa.Array) -> pa.Array:
    spelling.require(matches(text, POINTED))
    return _whole_numbers(pc.utf8_slice_codeunits(text, 0, -2))


def _truths(text: pa.Array) -> pa.Array:
    spelling.require(matches(text, "true|false"))
    return _flags(text)


def _flags(text: pa.Array) -> pa.Array:
    text = text.cast(pa.string())
    spelling.require(matches(text, f"{_YES}|{_NO}"))
    return to_arrow(matches(text, _YES))
