"""Syntax: what is accepted, where errors point, and what never shows."""

import random

import pytest

import tidemine as tm
from tidemine.language import BadStatement, parse
from tidemine.language.parsing import MAX_LENGTH, is_finished, on_one_line
from tidemine.runtime.passwords import without_passwords

FULL = """MINE RULES FROM 'sales.csv' BASKET order_id ITEM product
WHERE store IN (3, 7)
HAVING support >= 0.01 AND confidence >= 0.5
ORDER BY lift DESC LIMIT 20"""


def test_keywords_are_case_blind_and_may_name_columns():
    lower = FULL.lower().replace("store in", "store IN")
    assert parse(lower) == parse(FULL) == parse(f"{FULL}; -- done\r\n")
    [statement] = parse("MINE RULES FROM 'a' BASKET basket, order ITEM item TIME time WHERE orders")
    assert statement.origin.options == {
        "basket": ("basket", "order"),
        "item": "item",
        "time": "time",
    }
    assert statement.where.text == "orders"


@pytest.mark.parametrize(
    "condition",
    [
        "note = 'HAVING ; ) -- it''s'",
        '"order" BETWEEN -1 AND 2.5e3 OR NOT limits',
        "t::DATE >= DATE '2025-01-01' - INTERVAL 3 DAY",
        "CASE WHEN a IS NULL THEN 1 ELSE f(a, [1, 2][1:], {'k': 1}.k) END % 2 = 0",
        "a -- why\n <> b",
        "größe SIMILAR TO 'x.*'",
    ],
)
def test_a_condition_is_passed_on_as_typed(condition):
    [statement] = parse(f"MINE RULES FROM 'a' WHERE {condition} LIMIT 3")
    assert (statement.where.text, statement.limit) == (condition, 3)


@pytest.mark.parametrize(
    ("text", "line", "column", "expected"),
    [
        ("", 1, 1, "expected EXPLAIN, MINE or SELECT"),
        ("MINE RULS FROM 'a'", 1, 6, "Did you mean RULES"),
        ("MINE RULES FROMAGE 'a'", 1, 12, "expected FROM"),
        ('MINE RULES FROM "a"', 1, 17, "single quotes"),
        ("MINE RULES FROM sales.csv", 1, 22, "single quotes"),
        ("MINE RULES FROM 'a", 1, 17, "never closed"),
        ("MINE RULES FROM 'a'\n  WHERE x =\n  HAVING lift > 1", 3, 3, "a column or a value"),
        ("MINE RULES FROM 'a' WHERE (x = 1", 1, 33, r"'\)'"),
        ("MINE RULES FROM 'a' HAVING lift > x", 1, 35, "expected a number"),
        ("MINE RULES FROM 'a' ITEM x ITEM y", 1, 28, "given twice"),
        ("MINE RULES FROM 'a' LIMIT 2.5", 1, 27, "a whole number"),
        ("MINE RULES FROM 'a' LIMIT 1e999999999", 1, 27, "ordinary size"),
        ("MINE RULES FROM 'a\0'", 1, 19, "no character"),
    ],
)
def test_errors_point_at_their_cause(text, line, column, expected):
    with pytest.raises(
        BadStatement, match=f"^Line {line}, column {column}: .*{expected}"
    ) as caught:
        parse(text)
    assert (caught.value.line, caught.value.column) == (line, column)
    assert str(caught.value).splitlines()[-1] == "    " + " " * (column - 1) + "^"


@pytest.mark.parametrize("clause", ["WHERE ", "HAVING ", "USING a = "])
def test_deep_statements_are_refused_at_the_bracket_too_many(clause):
    start = f"MINE RULES FROM 'a' {clause}"
    with pytest.raises(BadStatement, match="at most 32 deep") as caught:
        parse(start + "(" * 40_000)
    assert caught.value.column == len(start) + 33
    assert len(str(caught.value)) < 300


def test_the_deepest_and_the_overlong():
    deepest = "NOT (lift > 1 OR lift < 9 AND " * 32 + "lift > 2" + ")" * 32
    assert len(tm.query(f"MINE RULES FROM b HAVING count >= 1 AND {deepest}", b=[["a", "b"]])) < 3
    with pytest.raises(tm.TidemineError, match="at most 100,000 characters"):
        parse(" " * (MAX_LENGTH + 1))


def test_any_jumble_parses_or_is_a_bad_statement():
    words, rng = [*FULL.split(), "(", "'", "\x1b", "%", ";", "INTO", "USING", "="], random.Random(0)
    messages = []
    for _ in range(500):
        text = FULL.split()
        text[rng.randrange(len(text))] = rng.choice(words)
        try:
            parse(" ".join(text))
        except BadStatement as error:
            messages.append(str(error))
    assert len(messages) > 250
    assert "\x1b" not in "".join(messages)


@pytest.mark.parametrize(
    "url",
    [
        "'sqlite://ann:s3cr3t@shop.db'",
        "'sqlite://ann:s3 cr@3t@shop.db'",
        "'sqlite://ann:s3'cr3t@shop.db'",
        "sqlite://ann:s3cr3t@shop.db",
        "'sqlite:///shop.db?password=s3cr3t&x=1'",
    ],
)
def test_no_message_shows_a_password(url, folder):
    for statement in (f"MINE RULES FROM {url} TABLE", f"EXPLAIN MINE RULES FROM {url} TABLE t"):
        shown = without_passwords(statement)
        try:
            shown += str(tm.query(statement))
        except tm.TidemineError as error:
            shown += str(error)
        assert "s3" not in shown
        assert "3t" not in shown


def test_only_passwords_are_taken_out():
    text = "FROM 'sqlite:///a.db' WHERE password='x' AND at = '10:30' AND mail = 'a@b'"
    assert without_passwords(text) == text


def test_lines_of_the_prompt():
    assert is_finished("MINE x; -- that's all")
    assert not any(map(is_finished, ["MINE ';", "MINE x -- ;", "MINE ';'"]))
    assert on_one_line("MINE  -- it's\n 'a  --b'\n") == "MINE 'a  --b'"
