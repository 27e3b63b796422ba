"""Titles above basket lines, totals below tables, and headers that data could be taken for."""

import pytest

import tidemine as tm

WORDS, NUMBERS = "tea,jam\ntea\n" * 6, "1 2\n2 3\n" * 6


@pytest.fixture
def save(tmp_path):
    def write(text, name="a.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def lines(path):
    loaded = tm.transactions(path, layout="lines")
    return loaded.baskets.to_lists(), loaded.report.notes


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Sales report\n\n", WORDS),
        ("\ufeffSales report,,\nExported,2017-04-01,\n,,\n", WORDS + "\n\n"),
        ("Item 1,Item 2\n", WORDS),
        ("Sales report\nItem(s),Item 1,Item 2\n", WORDS),
        ("0,1\n", WORDS),
        ("Sales of 2017, all stores\n", NUMBERS),
    ],
)
def test_a_title_is_left_out_with_a_note(save, title, body):
    found, [note] = lines(save(title + body))
    assert found == lines(save(body, "clean.csv"))[0]
    assert note.startswith("Left out the title")


@pytest.mark.parametrize(
    "text",
    [
        "caviar\n" + WORDS,
        "tea\n\n" + WORDS,
        "caviar\n\n" + WORDS * 20 + "caviar\n",
        "caviar\n\n" + WORDS.replace("\n", "\n\n"),
        "caviar\n\ntea\n",
        "i1,i2\n" + "i3,i4\n" * 12,
        "0,1,2\n" + "3,4\n" * 12,
        "0 1 2\n\n" + NUMBERS,
        "7\n\n" + "1,2\n" * 200 + "7\n",
    ],
)
def test_a_basket_is_not_taken_for_a_title(save, text):
    assert len(lines(save(text))[0]) == len([line for line in text.split("\n") if line])


def test_a_spreadsheet_may_have_a_title(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["Sales report"], [], *[["tea", "jam"]] * 12]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert len(lines(tmp_path / "a.xlsx")[0]) == 12


def test_a_total_may_sum_the_items(save):
    path = save("order,item\n1,7\n1,8\n2,7\nTotal,22\n")
    assert len(tm.transactions(path, basket="order", item="item")) == 2
    path = save("station,item\nShell,7\nTotal,8\nTotal,7\n", "b.csv")
    assert len(tm.transactions(path, basket="station", item="item")) == 2


def test_the_total_of_a_plain_table_is_no_row(save, caplog):
    path = save("id,plan,paid\n1,free,0\n2,pro,9.5\nTotal,,9.5\n")
    rows = {"id": [1, 2], "plan": ["free", "pro"], "paid": [0, 9.5]}
    assert tm.records(path).to_arrow().to_pydict() == rows
    assert "total" in caplog.text
    assert len(tm.transactions(path, layout="records")) == 2
    assert len(tm.records(save("firm,land\nShell,UK\nEni,IT\nTotal,FR\n", "b.csv"))) == 3


@pytest.mark.parametrize("text", ["x\n1,5\n2,25\n3,5\n", "a,b\nx,1,234.5\ny,2,000.5\nz,3,100\n"])
def test_numbers_split_by_their_commas_are_no_header(save, text):
    with pytest.raises(tm.TidemineError, match=r"Line 2 .*\nPut quotes"):
        tm.records(save(text))


def test_semicolons_win_where_names_and_numbers_both_hold_commas(save):
    found = tm.records(save("Price, EUR;Weight, kg\n1,5;2,5\n3,5;4,5\n")).to_arrow()
    assert found.to_pydict() == {"Price, EUR": [1.5, 3.5], "Weight, kg": [2.5, 4.5]}


def test_a_header_of_measurements_is_pointed_out(save, caplog):
    tm.records(save("1.5,2.5\n3.5,4.5\n"))
    assert "put a line of names above it" in caplog.text
