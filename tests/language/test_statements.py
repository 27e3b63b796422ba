"""Statements equal their Python calls, and a naive reading of their tests."""

import contextlib
import inspect
import operator
import random
import re
import shlex
import sqlite3
from fractions import Fraction
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import tidemine as tm
from tests.test_docs import ROOT, blocks, calls

ITEMS = ["a", "b", "c", "d", "it's"]
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OPERATORS |= {"=": operator.eq, "<>": operator.ne}
RELATIONS = {"CONTAINS": operator.ge, "IN": operator.le, "IS": operator.eq}
RELATIONS |= {"EXCLUDES": set.isdisjoint}


@pytest.fixture(scope="module")
def small():
    """20 customers with 40 baskets in all, so that round supports tie with counts."""
    rng = random.Random(1)
    rows = [
        (basket, basket % 20, basket // 20, item)
        for basket in range(40)
        for item in rng.sample(ITEMS, rng.randint(1, 4))
    ]
    table = pa.table(dict(zip(["id", "who", "day", "item"], zip(*rows, strict=True), strict=True)))
    return tm.transactions(table, basket="id", item="item", customer="who", time="day")


def explained(statement, **names):
    """The rows that the Python of EXPLAIN gives."""
    scope = {"tm": tm, **names}
    exec(str(tm.query(f"EXPLAIN {statement}", **names)), scope)
    return list(scope["found"])


def test_every_statement_in_the_docs_equals_its_python(cli):
    names, waiting, checked = {}, None, 0
    for language, code, _ in blocks(ROOT / "docs" / "language.md"):
        if language == "console":
            for words, _, fails in calls(code):
                status, _, err = cli("", *words)
                assert bool(status) == fails, shlex.join(words)
                assert not fails or err.strip() in code
        elif language == "sql":
            waiting = list(tm.query(code, **names))
            assert waiting == explained(code, **names)
        elif language == "python":
            exec(code, names)
            if waiting is not None:
                assert waiting
                assert waiting == list(names["found"])
                waiting, checked = None, checked + 1
    text = (ROOT / "docs" / "language.md").read_text(encoding="utf-8")
    assert checked == len(re.findall("```sql", text))


def flat(pattern):
    return [item for step in pattern for item in (step if isinstance(step, list) else [step])]


def side_of(row, side):
    if side != "items":
        return flat(row[side])
    return [
        x
        for name in ("items", "sequence", "antecedent", "consequent")
        for x in flat(row.get(name, []))
    ]


def random_test(rng, total, is_rule, depth=0):
    """The text of a test, and a function that applies it to a row."""
    kind = rng.choice(
        ["number", "number", "size", "members", "members", "NOT", "OR"][: 7 - 2 * depth]
    )
    sign, side = rng.choice(list(OPERATORS)), rng.choice(["items", "antecedent", "consequent"])
    side, compare = side if is_rule else "items", OPERATORS[sign]
    if kind == "number":
        name = rng.choice(["count", "support", "confidence"][: 2 + is_rule])
        value = rng.randint(0, 12) if name == "count" else Fraction(rng.randint(0, 10), 20)

        def passes(row):
            below = {"count": 1, "support": total, "confidence": row.get("antecedent_count")}[name]
            return compare(Fraction(row["count"], below), value)

        return f"{name} {sign} {value if name == 'count' else f'{value * 100}%'}", passes
    if kind == "size":
        size = rng.randint(1, 3)
        return f"size({side}) {sign} {size}", lambda row: compare(len(side_of(row, side)), size)
    if kind == "members":
        relation, labels = rng.choice(list(RELATIONS)), rng.sample(ITEMS, rng.randint(1, 2))
        listed = ", ".join("'" + label.replace("'", "''") + "'" for label in labels)
        related = RELATIONS[relation]
        return f"{side} {relation} ({listed})", lambda r: related(
            set(side_of(r, side)), set(labels)
        )
    (one, first), (other, second) = (random_test(rng, total, is_rule, 1) for _ in range(2))
    if kind == "NOT":
        return f"NOT {one}", lambda row: not first(row)
    return f"({one} OR {other})", lambda row: first(row) or second(row)


@pytest.mark.parametrize("what", ["ITEMSETS", "RULES", "SEQUENCES", "SEQUENTIAL RULES"])
def test_tests_select_what_they_say(small, what):
    every = tm.query(f"MINE {what} FROM small HAVING count >= 2", small=small)
    rows, rng, filled = list(every), random.Random(what), 0
    for _ in range(60):
        made = [
            random_test(rng, every.provenance.baskets, "RULES" in what)
            for _ in range(rng.randint(1, 3))
        ]
        tests = " AND ".join(text for text, _ in made)
        wanted = [row for row in rows if all(passes(row) for _, passes in made)]
        assert list(tm.query(f"SELECT {what} FROM every WHERE {tests}", every=every)) == wanted
        try:
            mined = tm.query(f"MINE {what} FROM small HAVING {tests} AND count >= 2", small=small)
        except tm.TidemineError:  # the verbs refuse tests that contradict each other
            assert not wanted, tests
        else:
            assert sorted(map(str, mined)) == sorted(map(str, wanted)), tests
        filled += bool(wanted)
    assert filled > 15


@pytest.mark.parametrize(
    ("tests", "options"),
    [
        ("support >= 1% AND support >= 0.07", "min_support=0.07"),
        ("count > 4 AND confidence >= 50%", "min_count=5, min_confidence=0.5"),
        ("improvement > 0", "min_improvement=0, measures=['improvement']"),
        ("adjusted_p <= 0.05", "max_p=0.05, measures=['adjusted_p']"),
        ("SIZE(head) = 1 AND SIZE(items) < 4", "max_consequent=1, max_length=3"),
        ("NOT items CONTAINS 7 AND body IN ('a', 'b')", "exclude=['7'], antecedent=['a', 'b']"),
    ],
)
def test_tests_narrow_the_search(small, tests, options):
    plan = tm.query(f"explain mine rules from small having {tests}", small=small)
    assert str(plan).splitlines()[0] == f"found = tm.rules(small, {options})"


def test_order_mixes_directions_and_rises_by_default(small):
    found = tm.query("MINE RULES FROM s HAVING count >= 2 ORDER BY count, jaccard DESC", s=small)
    every = tm.rules(small, min_count=2, measures=["jaccard"])
    assert list(found) == sorted(every, key=lambda row: (row["count"], -row["jaccard"]))


def test_two_files_are_read_alike_and_narrowed_alike(folder):
    for name, item in (("a", "tea"), ("b", "jam")):
        rows = "".join(f"{n};{item};1\n{n};bun;1\n{n};bag;0\n" for n in range(40))
        Path(f"{name}.csv").write_text("Order No;item;paid\n" + rows)
    statement = """MINE CHANGES FROM 'a.csv' BASKET "Order No" ITEM item AGAINST 'b.csv'
        WHERE paid = 1 -- not bags
        HAVING support > 50% AND SIZE(items) = 1"""
    found = list(tm.query(statement))
    assert sorted(row["items"] for row in found) == [["jam"], ["tea"]]
    assert found == explained(statement)


def test_a_script_runs_in_order_and_spares_its_inputs(folder):
    Path("in.csv").write_text("a,b\na,b\na\n")
    mine = "MINE RULES FROM 'in.csv' LAYOUT lines HAVING count >= 1"
    found = tm.query(f"{mine} INTO 'r.csv'; SELECT RULES FROM 'r.csv' WHERE confidence = 1;")
    assert [row["antecedent"] for row in found] == [["b"]]
    for statement in (f"{mine} INTO './in.csv'", "SELECT RULES FROM 'r.csv' LIMIT 1 INTO 'r.csv'"):
        with pytest.raises(tm.TidemineError, match="is the input"):
            tm.query(statement)
    assert len(tm.read("r.csv")) == 2


def test_a_database_is_mined_and_written_to(folder):
    with contextlib.closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript("CREATE TABLE t AS SELECT 1 AS id, 'a' AS x UNION SELECT 1, 'b'")
        mine = "MINE RULES FROM 'sqlite:///shop.db' TABLE t BASKET id ITEM x HAVING count >= 1"
        assert list(tm.query(f"{mine} INTO TABLE found")) == list(tm.rules([["a", "b"]], 1))
        with pytest.raises(tm.TidemineError, match="REPLACE"):
            tm.query(f"{mine} LIMIT 1 INTO TABLE found")
        tm.query(f"{mine} LIMIT 1 INTO TABLE found IN 'sqlite:///shop.db' REPLACE")
        assert connection.execute("SELECT count(*) FROM found").fetchall() == [(1,)]


def test_a_glob_is_mined_as_partitions(folder):
    for day in (1, 2):
        parquet.write_table(pa.table({"id": [day, day], "x": ["a", "b"]}), f"{day}.parquet")
    found = tm.query("MINE RULES FROM '*.parquet' BASKET id ITEM x HAVING count >= 1")
    assert list(found) == list(tm.rules([["a", "b"]] * 2, 1))


def test_explain_reads_and_writes_nothing(folder):
    plan = tm.query("EXPLAIN MINE CLOSED ITEMSETS FROM 'none.dat' INTO 'out.csv'")
    assert str(plan).endswith("tm.itemsets(source, kind='closed')\nfound.write('out.csv')")
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("MINE RULES FROM smal", "Did you mean 'small'"),
        ("MINE RULES FROM small BASKET id", "knows its own columns"),
        ("MINE RULES FROM small\nWHERE dya = 1", "Line 2, column 7: There is no column 'dya'"),
        ("MINE RULES FROM small HAVING lfit > 1", "Line 1, column 30: .* Did you mean 'lift'"),
        ("MINE RULES FROM small HAVING support >= 5", "such as 0.05 or 5%"),
        (
            "MINE RULES FROM small HAVING items CONTAINS 'z' OR lift > 1",
            "'z', which is not an item",
        ),
        ("MINE ITEMSETS FROM small HAVING head IS 'a'", "itemsets have no consequent"),
        ("MINE ITEMSETS FROM small HIGHLIGHTS", "goes only with RULES"),
        ("MINE RULES FROM small USING max_lenght = 2", "Did you mean 'max_length'"),
        ("MINE RULES FROM small HAVING count >= 2 USING min_count = 3", "another clause"),
        ("MINE RULES FROM small HAVING count >= 1 USING max_results = 9", r"count >= \d+ gives"),
        ("MINE CHANGES FROM small", "need two sides"),
        ("MINE RULES FROM small INTO TABLE t", "needs a database"),
        ("SELECT RULES FROM small", "use MINE"),
    ],
)
def test_mistakes_name_their_remedy(small, statement, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.query(statement, small=small)


def test_no_option_value_gives_a_traceback(small):
    for what, verb in (("RULES", tm.rules), ("SEQUENCES", tm.sequences)):
        for option in inspect.signature(verb).parameters:
            for value in ("'x'", "(1, (2))", "true", "0.5"):
                statement = f"MINE {what} FROM small USING {option} = {value}"
                with contextlib.suppress(tm.TidemineError):
                    assert tm.query(statement, small=small).kind == what.lower()
