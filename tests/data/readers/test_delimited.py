import gzip
import pickle

import pytest

import tidemine as tm
from tests.oracle import baskets
from tidemine.data.loading import LayoutNeeded
from tidemine.data.readers.opening import read_table

CLEAN = "order,product,qty\n1,tea,1\n1,rye bread,2\n#2,o'clock,1\n#2,it's,1\n3,crème,5\n"
ANSWER = [["crème"], ["it's", "o'clock"], ["rye bread", "tea"]]
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def save(tmp_path):
    def write(text, name="sales.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def load(path, **options):
    return tm.transactions(path, basket="order", item="product", **options)


def quote_all(text, between=","):
    rows = (line.split(",") for line in text.splitlines())
    return "".join(between.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "titles": "Sales, by order\n\nExported today,,\n" + CLEAN,
    "title with an open quote": '"Sales of 7 inch pans\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n"),
    "rows of separators": CLEAN.replace("\n", "\n,,\n"),
    "rows of spaces": CLEAN.replace("\n", "\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing in the header": HEADER + ",\n" + BODY,
    "trailing in one row": CLEAN.replace("5\n", "5,\n"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
    "upper header": HEADER.upper() + "\n" + BODY,
    "quoted": quote_all(CLEAN),
    "quoted and spaced": quote_all(CLEAN, " , "),
    "repeated header": CLEAN.replace("3,cr", HEADER + "\n3,cr"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_answer(save, form):
    loaded = load(save(SAVED[form]))
    assert baskets.of(loaded) == ANSWER
    assert str(loaded.report) == "3 baskets and 5 items from 5 rows."
    assert loaded.column("qty").to_pylist() == [1, 2, 1, 1, 5]


@pytest.mark.parametrize("form", SAVED)
def test_the_header_is_found_with_no_columns_named(save, form):
    table = read_table(save(SAVED[form].replace("by order", "").replace("today,,", "")))
    assert [name.lower() for name in table.columns] == ["order", "product", "qty"]
    assert len(table) == 5


def test_gzip(save):
    assert baskets.of(load(save(gzip.compress(CLEAN.encode()), "sales.csv.gz"))) == ANSWER
    with pytest.raises(tm.TidemineError, match="Cannot read"):
        load(save(gzip.compress(CLEAN.encode())[:-20], "cut.csv.gz"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_and_never_guessed(save, encoding):
    path = save(CLEAN.encode(encoding))
    with pytest.raises(tm.TidemineError, match="`encoding`"):
        load(path)
    assert baskets.of(load(path, encoding=encoding)) == ANSWER


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("4,salt, fine,1", "has 4 cells"),
        ("4,salt", "has 2 cells"),
        ('4,"salt,1', "opens a quote"),
        ('4,salt,"1', "opens a quote"),
    ],
)
@pytest.mark.parametrize("after", ["", "5,tea,1\n", '5,"tea",1\n6,jam,1\n'])
def test_a_malformed_row_is_named_by_its_line(save, row, cause, after):
    with pytest.raises(tm.TidemineError, match=f"Line 9 of .* {cause}"):
        load(save(f"Title\n{CLEAN}\n{row}\n{after}"))


def test_a_cell_may_span_lines(save):
    loaded = load(save('order,product,note\n1,tea,"a\nb"\n1,7" pan,\n'))
    assert baskets.of(loaded) == [['7" pan', "tea"]]
    assert loaded.column("note").to_pylist() == ["a\nb", None]


def test_labels_stay_as_typed(save):
    ids = "01,007\n01,7\n1,NA\n1,null\n1.0,9007199254740993\n1.0,9007199254740992\n2,\n"
    loaded = load(save("order,product\n" + ids))
    long = ["9007199254740992", "9007199254740993"]
    assert baskets.of(loaded) == [[], ["007", "7"], long, ["NA", "null"]]
    assert loaded.keys["order"].to_pylist() == ["01", "1", "1.0", "2"]
    assert loaded.report.missing_cells == 1


def test_ids_that_look_like_decimals_stay_apart(save):
    loaded = load(save("order,product\n1.1,tea\n1.10,jam\n"))
    assert loaded.to_arrow()["order"].to_pylist() == ["1.1", "1.10"]


def test_a_misspelt_column_lists_the_real_ones(save):
    with pytest.raises(tm.TidemineError, match=r"Did you mean 'product'.*order, product, qty"):
        tm.transactions(save("Title\n" + CLEAN.replace(",", ";")), basket="order", item="prodct")


def test_a_needed_column_must_be_the_only_one_of_its_name(save):
    with pytest.raises(tm.TidemineError, match="2 columns are named 'product'"):
        load(save("order,product,product\n1,a,b\n"))
    assert load(save("order,product,x,x\n1,a,b,c\n")).columns == ("order", "product", "x", "x_4")


def test_a_layout_is_never_guessed(save):
    path = save(CLEAN.replace("tea", "\x1b[31m"))
    with pytest.raises(LayoutNeeded, match='`layout="lines"`') as caught:
        tm.transactions(path)
    assert caught.value.lines[:2] == (HEADER, r"1,\x1b[31m,1")
    assert pickle.loads(pickle.dumps(caught.value)).path == path


def test_empty_files(save):
    assert len(load(save(HEADER)).where("qty IS NULL")) == 0
    with pytest.raises(tm.TidemineError, match="is empty"):
        load(save(""))


def test_a_missing_file_suggests_its_neighbour(save):
    with pytest.raises(tm.TidemineError, match=r"Did you mean 'sales\.csv'"):
        load(save(CLEAN).with_name("sale.csv"))


def test_a_file_that_changes_is_not_mixed_with_its_past(save):
    loaded = load(save(CLEAN))
    save(CLEAN + "4,jam,1\n")
    with pytest.raises(tm.TidemineError, match="has changed"):
        loaded.where("qty > 1")


@pytest.mark.parametrize(
    "text",
    [
        "tea,rye bread\ntea,tea\n",
        "\ufefftea ; rye bread;;\r\n;;;\r\n\r\ntea;;;",
        '"tea", "rye bread"\n"tea"\n',
        "tea\trye bread\rtea\r",
    ],
)
def test_basket_lines(save, text):
    assert baskets.of(tm.transactions(save(text, "a.basket"))) == [["rye bread", "tea"], ["tea"]]


def test_basket_lines_of_numbers_and_of_quoted_names(save):
    assert baskets.of(tm.transactions(save("1  007 \n\n7\n", "a.dat"))) == [["007", "1"], ["7"]]
    loaded = tm.transactions(save('"salt, fine",a|b\ncrème,a|b\n'), layout="lines")
    assert baskets.of(loaded) == [["a|b", "crème"], ["a|b", "salt, fine"]]


def test_lines_that_are_each_one_quoted_cell_need_a_separator(save):
    path = save('"tea,jam"\n"tea"\n"jam,oat"\n')
    with pytest.raises(tm.TidemineError, match='`separator=","`'):
        tm.transactions(path, layout="lines")
    loaded = tm.transactions(path, layout="lines", separator=",")
    assert baskets.of(loaded) == [["jam", "oat"], ["jam", "tea"], ["tea"]]


def test_spmf(save):
    path = save("@CONVERTED\n1 2 -1 3 -1 -2\n\n# note\n2 -1 -2\n", "a.txt")
    loaded = tm.transactions(path, layout="spmf")
    assert [sorted(step) for step in loaded.baskets.to_lists()] == [["1", "2"], ["3"], ["2"]]
    assert loaded.customers.tolist() == [0, 0, 1]
    assert loaded.times.to_pylist() == [1, 2, 1]
    with pytest.raises(tm.TidemineError, match="spmf"):
        tm.transactions(path, layout="lines")
    with pytest.raises(tm.TidemineError, match="no -1"):
        tm.transactions(save("1 2\n"), layout="spmf")


def test_a_total_line_is_no_basket(save):
    loaded = load(save(CLEAN + "Total,,10\n"), quantity="qty")
    assert baskets.of(loaded) == ANSWER
    assert "total" in loaded.report.notes[0]


def test_what_looks_the_same_is_one_item(save):
    loaded = load(save(CLEAN + "3,cre\u0300me,1\n\ufeff3,crème\u200b,1\n"))
    assert baskets.of(loaded) == ANSWER


def test_what_stands_above_basket_lines(save):
    path = save("sep=;\n# Exported today\n#1;tea\n", "a.basket")
    assert baskets.of(tm.transactions(path)) == [["#1", "tea"]]
    [note] = tm.transactions(save("First,Second\n" + "tea,jam\n" * 20, "a.basket")).report.notes
    assert "'First', 'Second'" in note


def test_text_that_spells_nan_is_above_no_number(save):
    assert len(load(save(CLEAN.replace("5", "NaN"))).where("qty > 1").baskets.codes) == 1


def test_a_header_that_lacks_a_name_is_still_the_header(save):
    assert read_table(save("a,b,c,\n1,2,3,4\n5,6,7,8\n")).columns == ("a", "b", "c", "column_4")
    with pytest.raises(tm.TidemineError, match="Line 2"):
        read_table(save("a,b,c\n1,2,3,4\n5,6,7,8\n"))


def test_stray_control_bytes_are_trimmed(save):
    assert baskets.of(load(save(CLEAN.replace("\n1,rye", "\n\x001,rye") + "\x1a"))) == ANSWER
