"""Views are readable at any width, and names in them stay text."""

import datetime
import math

import pyarrow as pa
import pytest
from rich.cells import cell_len

from tidemine.results.plain import PlainTable
from tidemine.results.provenance import Provenance
from tidemine.results.views import as_html, as_text


def result(provenance=None, **columns):
    return PlainTable.from_arrow(pa.table(columns), provenance)


RULES = result(
    Provenance("auto", 9835, 50, slice="store = 7", notes=("A note.",)),
    antecedent=[["whole milk", "root vegetables", "寿司寿司寿司寿司"], ["a"], ["b"]],
    consequent=[["other vegetables"], ["b"], ["a"]],
    count=[1234, 50, 50],
    support=[0.12547, 0.00004, 0.5],
    confidence=[1.0, 0.612, 0.5],
    lift=[math.inf, 12.345, math.nan],
)


def test_text_view():
    lines = [" ".join(line.split()) for line in as_text(RULES, rows=2, width=120).splitlines()]
    del lines[2]  # the rule under the header
    assert lines == [
        "3 rows from 9,835 baskets where store = 7, minimum count 50",
        "antecedent consequent count support confidence lift",
        "whole milk + root vegetables + 寿司寿司寿司寿司 => other vegetables"
        " 1,234 12.55% 100.0% inf",
        "a => b 50 0.0040% 61.2% 12.35",
        "... and 1 more.",
        "A note.",
    ]


@pytest.mark.parametrize("width", range(40, 110, 7))
def test_narrow_views_wrap_names_and_never_cut_numbers(width):
    text = as_text(RULES, width=width)
    table = [line for line in text.splitlines()[1:] if not line.startswith("No room")]
    assert max(map(cell_len, table)) <= width
    assert text.count("寿") == 4
    for name, value in {"count": "1,234", "confidence": "100.0%", "lift": "12.35"}.items():
        assert value in text or name in text.partition("No room for")[2]


def test_lines_break_between_items():
    shown = result(items=[["whole milk", "root vegetables", "rye bread"]], count=[5])
    lines = as_text(shown, width=27).splitlines()[3:]
    assert [line[:20].strip() for line in lines] == [
        "whole milk",
        "+ root vegetables",
        "+ rye bread",
    ]


def test_sequences_durations_and_p_values():
    shown = result(
        sequence=[[["a", "b"], ["c"]]], wait=[datetime.timedelta(hours=36)], q_value=[1.234e-12]
    )
    assert repr(shown).splitlines()[-1].split("  ")[0] == "a + b > c"
    assert repr(shown).split()[-3:] == ["1.5", "d", "1.2e-12"]


def test_names_stay_text():
    names = ["\x1b[2J", "[bold]x[/bold]", "<script>alert(1)</script>", ":smile:"]
    shown = result(Provenance("", 1, 1, slice="a < '\x07'", notes=("<b>\x1b",)), items=[names])
    text, page = as_text(shown, width=200), as_html(shown)
    assert r"\x1b[2J + [bold]x[/bold] + <script>alert(1)</script> + :smile:" in text
    assert not {"\x1b", "\x07"} & set(text + page)
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>" not in page


def test_only_the_rows_shown_are_written_out():
    asked = []

    def column(rows):
        asked.append(len(rows))
        return pa.array(rows)

    large = PlainTable({"n": column}, 1_000_000, Provenance("", 0, 0))
    assert "999,990 more" in repr(large)
    assert "999,990 more" in large._repr_html_()
    assert asked == [10, 10]


def test_a_short_table_is_shown_whole_and_a_long_one_by_its_first_rows():
    assert "more." not in repr(result(count=range(25)))
    assert repr(result(count=range(26))).endswith("... and 16 more.")


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("support", 0.0009997, "0.10%"),
        ("share", 0.029, "2.9%"),
        ("estimate", 664_491.44, "664,491"),
        ("estimate", -1234.5, "-1,234.50"),
        ("estimate", 0.0, "0.00"),
        ("estimate", 3e-9, "3.0e-09"),
        ("estimate", 1.797e308, "1.8e+308"),
        ("low", 12345, "12,345"),
        ("store", 12345, "12345"),
    ],
)
def test_numbers_are_spelt_for_their_size_and_meaning(name, value, shown):
    assert repr(result(**{name: [value]})).split()[-1] == shown
