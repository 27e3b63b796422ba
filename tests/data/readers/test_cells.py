import math
from datetime import UTC, date, datetime, time

import pytest

import tidemine as tm
from tidemine.data.readers.opening import read_table

DAYS = [date(2017, 4, 1), date(2017, 4, 21)]


@pytest.fixture
def typed(tmp_path):
    def read(*cells, **options):
        path = tmp_path / "cells.csv"
        path.write_text("n;x\n" + "".join(f"1;{cell}\n" for cell in cells), "utf-8")
        return read_table(path, ["x"], **options).column("x").to_pylist()

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["7", "", "-10"], [7, None, -10]),
        (["1.5", "+2", "1e3", ".5"], [1.5, 2, 1000, 0.5]),
        (["1,5", "1.234,5", "1,234"], [1.5, 1234.5, 1.234]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1 234,5", "\u22122"], [1234.5, -2]),
        (["$1.50", "-$2"], [1.5, -2]),
        (["TRUE", "false"], [True, False]),
        (["1", "NA", "n/a", "NaN", "?", "-", "#N/A", "#DIV/0!", "NULL"], [1] + [None] * 8),
        (["NA"] * 100 + ["1,5", "2"], [None] * 100 + [1.5, 2]),
        (["inf", "-Infinity", "2"], [math.inf, -math.inf, 2]),
        (["NA", "2017-04-01", "2017-04-21"], [None, *DAYS]),
        (["true", "NA"], [True, None]),
        (["9:05", "1:30 PM"], [time(9, 5), time(13, 30)]),
        (["2017-04-01", "2017-04-21"], DAYS),
        (["2017/4/1", "2017.04.21"], DAYS),
        (["01/04/2017", "21/04/2017"], DAYS),
        (["4/1/17", "4/21/17"], DAYS),
        (["1.4.2017", "21.4.2017"], DAYS),
        (["1 Apr 2017", "21-APR-17"], DAYS),
        (["April 1st, 2017", "Fri, Apr 21, 2017"], DAYS),
        (["4/21/2017 12:05 AM", "4/21/2017"], [datetime(2017, 4, 21, 0, 5), datetime(2017, 4, 21)]),
        (["2017-04-01", "2017-04-01 08:00"], [datetime(2017, 4, 1), datetime(2017, 4, 1, 8)]),
        (
            ["2017-04-01T01:00+02:00", "2017-03-31 23:00:00 UTC"],
            [datetime(2017, 3, 31, 23, tzinfo=UTC)] * 2,
        ),
    ],
)
def test_usual_spellings(typed, cells, values):
    assert typed(*cells) == values


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "7"],
        ["EU", "NA"],
        ["NA", "-"],
        ["007", "NA"],
        ["0x10", "1"],
        ["1" * 20, "1"],
        ["1.2.10"],
        ["2017-02-30"],
        ["0000-01-01"],
        ["9999-12-31 23:59:60"],
        ["1,5", "1.5"],
    ],
)
def test_what_would_lose_meaning_stays_text(typed, cells):
    assert typed(*cells) == cells


def test_an_ambiguous_number_names_the_option_and_the_line(typed):
    with pytest.raises(tm.TidemineError, match=r"'1,234' \(line 3 of .*`decimal="):
        typed("7", "1,234")
    assert typed("7", "1,234", decimal=",") == [7, 1.234]
    assert typed("7", "1,234", decimal=".") == [7, 1234]


@pytest.mark.parametrize("cells", [["01/02/2017"], ["13/01/2017", "01/13/2017"], ["17-04-01"]])
def test_an_ambiguous_date_names_the_option(typed, cells):
    with pytest.raises(tm.TidemineError, match="`day_first="):
        typed(*cells)


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (["1.5"] * 20 + ["about 2"], {}, "it holds 'about 2'"),
        (["1.5", "2,5"], {}, "it mixes decimal marks"),
        (["1.5", "2.25"], {"decimal": ","}, '`decimal=","` does not fit it'),
    ],
)
def test_numbers_that_stay_text_are_pointed_out(typed, caplog, cells, options, cause):
    assert typed(*cells, **options) == cells
    assert caplog.messages == [f"Column 'x' is read as text, not as numbers: {cause}."]


def test_codes_are_text_without_a_warning(typed, caplog):
    typed(*["85123"] * 20, *["85123A"] * 2)
    typed(*["00123"] * 20, "X")
    assert not caplog.messages


def test_accents_are_composed(typed):
    assert typed("cre\u0300me", "", "crème") == ["crème", None, "crème"]


def test_day_first_decides(typed):
    assert typed("01/02/2017", day_first=True) == [date(2017, 2, 1)]
    assert typed("01/02/2017", day_first=False) == [date(2017, 1, 2)]


def test_one_late_value_decides_for_the_column(typed):
    assert typed(*["01/04/2017"] * 500, "21/04/2017")[-2:] == DAYS


def test_roles_demand_their_types():
    rows = {"b": [1, 1, 2], "i": ["a", "a", "a"], "q": ["2", "(2)", "1"], "t": ["20170401"] * 3}
    loaded = tm.transactions(rows, basket="b", item="i", quantity="q", time="t")
    assert loaded.times.to_pylist() == DAYS[:1]
    with pytest.raises(tm.TidemineError, match=r"'few' \(row 2\) is not a number"):
        tm.transactions(rows | {"q": ["1", "few", "1"]}, basket="b", item="i", quantity="q")
    with pytest.raises(tm.TidemineError, match=r"'soon' \(row 3\) is not a date"):
        tm.transactions(rows | {"t": ["2017-04-01"] * 2 + ["soon"]}, basket="b", item="i", time="t")
