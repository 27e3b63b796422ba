"""Giving a type to a column: by what its text spells, or by the role that it was named for."""

import contextlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.coding import Coded
from tidemine.data.columns import (
    Column,
    blanked,
    composed,
    filled,
    is_number,
    is_text,
    joined,
    pick,
    truth,
)
from tidemine.data.readers import spelling
from tidemine.data.readers.spelling import ANY_NUMBER, DASH, NO_VALUE, Ambiguous, Unfit, matches
from tidemine.data.readers.table import Table
from tidemine.runtime.arrays import Mask, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import log, printable
from tidemine.runtime.threads import parallel

_YES = r"1([.,]0+)?(e\+0+)?|true|t|yes|y|x"
_NO = r"0([.,]0+)?(e\+0+)?|false|f|no|n"
_SAMPLE = 64
POINTED = r"(0|-?[1-9]\d*)\.0"
"""A whole number that has been a float."""
_WHOLE = r"0|-?[1-9]\d*"
_FRACTION = r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?"
_CODE = r"[-+]?0\d.*"
"""Leading zeros make a code of a number."""
_GAP = f"{NO_VALUE}|{DASH}"
_ROWS_PER_STRAY = 1000

Parser = Callable[[pa.Array], pa.Array]


class Cells:
    """One column of a table, to be read as a type."""

    def __init__(self, table: Table, name: str, column: Column | None = None) -> None:
        self._table, self._name, self._reading = table, name, table.reading
        self._column = table.raw(name) if column is None else column

    def typed(self) -> Column:
        """Numbers, dates, times or truth values if all of the text spells them, and else text.

        Among such values, NA, a dash and their like are missing. Among text, they are text.
        """
        if not is_text(self._column.type):
            return self._column
        with contextlib.suppress(Unfit):
            return self._fractions()
        parsers = (self._plain_numbers, self._dates, spelling.parse_clock, _truths)
        column = self._first_fit(*parsers, gaps=_GAP)
        if not is_text(column.type):
            return column
        self._warn_if_nearly_numbers()
        return composed(column)

    def is_blank(self) -> bool:
        """Whether no cell holds more than a word for a missing value."""
        return bool(matches(pc.unique(self._column).drop_null(), _GAP).all())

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
            column = self._demand(
                "a number, which `quantity` needs", self._ledger_numbers, gaps=NO_VALUE
            )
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
            return self._demand(wanted, self._compact_dates, self._dates, self._numbers, gaps=_GAP)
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
            clocks = Cells(self._table, name)._demand(
                "a time of day", spelling.parse_clock, gaps=_GAP
            )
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
            if column.null_count or pa.types.is_decimal(column.type):
                column = column.cast(pa.float64(), safe=False)
            numbers = filled(column, 0.0, None)
            ones = numbers == 1
            if np.count_nonzero(numbers) > np.count_nonzero(ones):
                odd = (numbers != 0) & ~ones & ~np.isnan(numbers)
                if odd.any():
                    raise self._error(int(odd.argmax()), f"is not {wanted}.")
            return ones
        if column.type != pa.bool_():
            column = self._demand(wanted, _flags, gaps=NO_VALUE)
        return truth(column)

    def _starts_with_clock(self) -> bool:
        sample = self._sample(_GAP)
        return bool(len(sample) and matches(sample, r"\d\d?:\d\d[\d:., apm]*").all())

    def _sample(self, gaps: str = "") -> pa.Array:
        sample = joined(self._column[:_SAMPLE]).drop_null()
        return sample.filter(to_arrow(~matches(sample, gaps))) if gaps else sample

    def _fractions(self) -> Column:
        """Measurements as programs write them. Few repeat, so they are not coded first."""

        def parse(text: pa.Array) -> pa.Array:
            spelling.require(matches(text.drop_null(), _FRACTION))
            return text.cast(pa.float64())

        decimal = self._reading.decimal or ("." if self._table.commas_separate else None)
        if decimal != "." or not matches(self._sample(), r"-?\d+\.\d+").any():
            raise Unfit(0)
        chunks = getattr(self._column, "chunks", [self._column])
        return pa.chunked_array(parallel(parse, chunks))

    def _warn_if_nearly_numbers(self) -> None:
        """A stray cell, or both decimal marks, leave a column of numbers without their order."""
        sample = self._sample(_GAP)
        if np.count_nonzero(matches(sample, ANY_NUMBER)) < max(2, len(sample) - 1):
            return
        coded = self._coded(_GAP)
        if matches(coded.labels, _CODE).any():
            return
        strays = ~matches(coded.labels, ANY_NUMBER)
        if not strays.any() and matches(coded.labels, ".*[.,].*").any():
            mark = self._reading.decimal
            cause = f'`decimal="{mark}"` does not fit it' if mark else "it mixes decimal marks"
        elif len(coded.codes) >= 10 and (
            0 < coded.counts()[strays].sum() <= max(1, len(coded.codes) // _ROWS_PER_STRAY)
        ):
            cause = f"it holds {coded.labels[int(strays.argmax())].as_py()!r:.60}"
        else:
            return
        log.warning("%s", f"Column {self._name!r} is read as text, not as numbers: {cause}.")

    def _first_fit(self, *parsers: Parser, gaps: str = "") -> Column:
        if not is_text(self._column.type) or self._column.null_count == len(self._column):
            return self._column
        sample, coded = self._sample(gaps), None
        for parser in parsers:
            with contextlib.suppress(Unfit):
                with contextlib.suppress(Ambiguous):
                    if len(sample):
                        parser(sample)
                coded = coded or self._coded(gaps)
                return self._parse(parser, coded) if len(coded.labels) else self._column
        return self._column

    def _demand(self, wanted: str, *parsers: Parser, gaps: str) -> Column:
        rows, coded = [], self._coded(gaps)
        for parser in parsers:
            try:
                return self._parse(parser, coded)
            except Unfit as unfit:
                rows.append(unfit.position)
        raise self._error(max(rows), f"is not {wanted}.")

    def _coded(self, gaps: str) -> Coded:
        """The distinct values. Those that match `gaps` are missing."""
        coded = coding.code(self._column, self._name)
        if gaps and (missing := matches(coded.labels, gaps)).any():
            return coded.keep(np.flatnonzero(~missing))
        return coded

    def _parse(self, parser: Parser, coded: Coded) -> Column:
        """Parse each distinct value once. A failure's position is that of a row."""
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
        spelling.require(~matches(text, _CODE))
        return self._numbers(text)

    def _ledger_numbers(self, text: pa.Array) -> pa.Array:
        """Numbers, of which negative ones may be written (3) or 3-."""
        return self._numbers(pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*)-$", r"-\1\2"))

    def _dates(self, text: pa.Array) -> pa.Array:
        return spelling.parse_dates(text, self._reading.day_first)

    def _compact_dates(self, text: pa.Array) -> pa.Array:
        spelling.require(matches(text, r"(19|20)\d{6}"))
        return self._dates(pc.replace_substring_regex(text, r"^(....)(..)", r"\1-\2-"))


def whole_again(items: Coded) -> Coded:
    """Labels that are all whole numbers, without the ``.0`` that a column of floats gave them."""
    labels = items.labels
    if not (is_text(labels.type) and pc.ends_with(labels, ".0").true_count):
        return items
    if not matches(labels, f"{_WHOLE}|{POINTED}").all():  # 250.0 beside 250.1 may be a code
        return items
    return items.relabel(pc.replace_substring(labels, ".0", ""))


def _whole_numbers(text: pa.Array) -> pa.Array:
    spelling.require(matches(text, _WHOLE))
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
