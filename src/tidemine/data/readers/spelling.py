"""The ways in which people write numbers and dates, parsed a column at a time.

Each parser takes trimmed text without nulls. It reads every value or raises `Unfit`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import blanked, filled, truth
from tidemine.data.labels import match, text_array
from tidemine.runtime.arrays import Int64s, Mask, to_arrow


class Unfit(Exception):
    """The value at this position is not of the type."""

    def __init__(self, position: int) -> None:
        self.position = position


class Ambiguous(Exception):
    """The value at this position has two readings, and nothing in the column decides."""

    def __init__(self, position: int, remedy: str) -> None:
        self.position, self.remedy = position, remedy


def matches(text: pa.Array, pattern: str) -> Mask:
    return truth(pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True))


def require(fits: Mask) -> None:
    if not fits.all():
        raise Unfit(int(fits.argmin()))


_GAPS = " '\u00a0\u2009\u202f\u2019"
_CURRENCY = "[$€£¥₹]"

NO_VALUE = r"n/?a|n\.a\.|-?nan|nat|null|<na>|\\n|\?|#(n/a|div/0!|value!|num!|ref!|null!|name\?)"
"""What programs and spreadsheets write where a value is missing."""
DASH = "[-.\u2013\u2014]|--+"
"""What people write there. In a column of amounts, it may mean zero."""


def _number_pattern(point: str, comma: str) -> str:
    grouped = (
        rf"[1-9]\d{{0,2}}(?:[{comma}{_GAPS}]\d{{3}})+|[1-9]\d?(?:[{comma}]\d\d)+[{comma}]\d{{3}}"
    )
    digits = rf"(?:(?:\d+|{grouped})(?:[{point}]\d*)?|[{point}]\d+)(?:e[-+]?\d+)?"
    return rf"[-+]?(?:{digits}|inf(?:inity)?)"


ANY_NUMBER = f"{_number_pattern('.', ',')}|{_number_pattern(',', '.')}"
"""A number with either decimal mark."""


def parse_numbers(text: pa.Array, decimal: str | None, commas_separate: bool) -> pa.Array:
    """Whole numbers as int64, and others as float64.

    Where commas separate the cells, a point that could be either mark is the decimal one.
    """
    if not matches(text, r"-?\d+").all():
        text = pc.replace_substring(text, "\u2212", "-")
        text = pc.replace_substring_regex(
            text, rf"^(-?){_CURRENCY} ?|[{_GAPS}]?{_CURRENCY}$", r"\1"
        )
        decimal = _decimal_mark(text, decimal, commas_separate)
        grouping = "," if decimal == "." else "."
        text = pc.replace_substring_regex(text, rf"^\+|[{grouping}{_GAPS}]", "")
        text = pc.replace_substring(text, ",", ".")
        if not matches(text, r"-?\d+").all():
            return text.cast(pa.float64())
    try:
        return text.cast(pa.int64())
    except pa.ArrowInvalid:  # as floats, two long ids could become one
        raise Unfit(int(filled(pc.binary_length(text), 0, np.int32).argmax())) from None


def _decimal_mark(text: pa.Array, decimal: str | None, commas_separate: bool) -> str:
    marks = {".": ",", ",": "."}
    fits = {mark: matches(text, _number_pattern(mark, marks[mark])) for mark in decimal or marks}
    best = max(fits, key=lambda mark: np.count_nonzero(fits[mark]))
    require(fits[best])
    if len(fits) == 2 and fits[","].all() and fits["."].all():
        marked = matches(text, ".*,.*" if commas_separate else ".*[.,].*")
        if marked.any():
            remedy = 'Set `decimal=","` or `decimal="."` to say which mark starts the fraction.'
            raise Ambiguous(int(marked.argmax()), remedy)
    return best


_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, None)
}
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<micro>\d{1,6})\d*)?)?"
    r"[ \x{202f}]?(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* )?"
    r"(?P<a>\d{4}|\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    r"(?P<b>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]{1,2}(?P<c>\d{4}|\d\d?)"
    rf"(?:(?:t|,? +){_CLOCK}{_ZONE})?$"
)
_DAY_FIRST = "Set `day_first=True` or `day_first=False` to say whether the day comes first."
_MICROS = 1_000_000
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
"""The years 1 to 9999, which Python can show."""


class _Fields:
    """The named groups of a pattern, in every value."""

    def __init__(self, text: pa.Array, pattern: str) -> None:
        self._found = pc.extract_regex(pc.ascii_lower(text), pattern)
        require(truth(self._found.is_valid()))

    def text(self, name: str) -> pa.Array:
        return self._found.field(name)

    def length(self, name: str) -> Int64s:
        return filled(pc.binary_length(self.text(name)), 0, np.int64)

    def number(self, name: str) -> Int64s:
        """A group's digits; 0 where it has none."""
        text = self.text(name)
        return filled(blanked(text, pc.ascii_is_decimal(text)).cast(pa.int64()), 0, np.int64)

    def month(self, name: str) -> Int64s:
        """The month that a group names; 0 where it names none."""
        numbers = np.array([*_MONTH_NUMBERS.values(), 0])
        return numbers[match(self.text(name), text_array(_MONTH_NUMBERS))]

    def micros(self) -> Int64s:
        """The time since midnight."""
        hour, minute, second = map(self.number, ("hour", "minute", "second"))
        halved = self.length("half") > 0
        require((hour < np.where(halved, 13, 24)) & (minute < 60) & (second <= 60))
        hour = np.where(halved, hour % 12 + 12 * matches(self.text("half"), "p"), hour)
        fraction = self.number("micro") * 10 ** (6 - self.length("micro"))
        return ((hour * 60 + minute) * 60 + second) * _MICROS + fraction


def parse_clock(text: pa.Array) -> pa.Array:
    """Times of day."""
    micros = _Fields(text, f"^{_CLOCK}$").micros()
    return to_arrow(micros).view(pa.time64("us"))


def parse_dates(text: pa.Array, day_first: bool | None) -> pa.Array:
    """Dates, or timestamps if any has a time. Those with zones become instants, in UTC."""
    dates = _any_dates(text, day_first)
    days = filled(dates.cast(pa.date32(), safe=False).view(pa.int32()), 0, np.int32)
    require((days >= _FIRST_DAY) & (days <= _LAST_DAY))
    return dates


def _any_dates(text: pa.Array, day_first: bool | None) -> pa.Array:
    for kind in (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            text[:1].cast(kind)
            return text.cast(kind)
        except pa.ArrowInvalid:
            continue
    fields = _Fields(text, _DATE)
    micros, days = fields.micros(), _days(fields, day_first)
    if not fields.length("hour").any():
        return to_arrow(days.astype(np.int32)).view(pa.date32())
    zoned = fields.length("utc") + fields.length("sign") > 0
    require(zoned == zoned[0])
    shift = (fields.number("hours") * 60 + fields.number("minutes")) * 60 * _MICROS
    shift[matches(fields.text("sign"), "-")] *= -1
    instants = days * 86_400 * _MICROS + micros - shift
    return to_arrow(instants).view(pa.timestamp("us", "UTC" if zoned[0] else None))


def _days(fields: _Fields, day_first: bool | None) -> Int64s:
    """Days since 1970."""
    a, b, c = map(fields.number, "abc")
    named_a, named_b = fields.month("a"), fields.month("b")
    year_first, short = (fields.length("a") == 4) & (a > 0), fields.length("c") == 2
    numeric = ~year_first & (named_a + named_b == 0)
    padded = fields.length("a") + fields.length("b") == 4
    version = numeric & short & ~padded & matches(fields.text("mark"), r"\.")
    require((year_first | (fields.length("c") > 1)) & ~version)
    require(~numeric | ((np.minimum(a, b) >= 1) & (np.minimum(a, b) <= 12) & (a < 32) & (b < 32)))
    if day_first is None:
        by_day, by_month = numeric & (a > 12), numeric & (b > 12)
        unsure = numeric & (a != b) & (by_day.any() == by_month.any())
        unsure |= by_day & short & (c <= 31).all() & matches(fields.text("mark"), "-")  # 17-04-01
        if unsure.any():
            raise Ambiguous(int(unsure.argmax()), _DAY_FIRST)
        day_first = bool(by_day.any())
    year = np.select([year_first, short], [a, c + np.where(c < 69, 2000, 1900)], c)
    day_leads = (named_b > 0) | (numeric & day_first)
    month = np.where(year_first | day_leads, b + named_b, a + named_a)
    day = np.select([year_first, day_leads], [c, a], b)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = (m.astype("datetime64[D]").astype(np.int64) for m in (months, months + 1))
    require((month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first))
    return first + day - 1
