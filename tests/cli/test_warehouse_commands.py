"""The warehouse's commands, a warehouse as a source, and the demo's tour."""

import shlex
import subprocess
import sys

import pytest

import tidemine as tm

INIT = "init shop.tm --basket id --item item --time day --every week --split-by store"


@pytest.fixture
def shop(cli, folder):
    (folder / "a.csv").write_text(
        "id,item,day\n1,tea,2025-01-06\n1,jam,2025-01-06\n2,tea,2025-01-14\n"
    )
    (folder / "b.csv").write_text("day;item;id\n14.01.2025;tea;3\n14.01.2025;jam;3\n")
    assert cli(INIT).status == cli("track shop.tm recent --min-count 1 --window 1").status == 0
    assert "Appended 2 baskets" in cli("append shop.tm a.csv --name jan --context store=7").err
    assert "the append '2'" in cli("append shop.tm b.csv --context store=10").err
    return tm.Warehouse("shop.tm")


def test_a_warehouse_is_listed_and_asked(cli, shop):
    names = [line.split(",")[0] for line in cli("blocks shop.tm").out.splitlines()]
    assert names == ["block", "2025-01-06/7", "2025-01-13/10", "2025-01-13/7"]
    assert "a.csv" in cli("blocks shop.tm --appends").out
    described = cli("show shop.tm").out
    assert "3 baskets, 5 rows, 3 blocks from 2 appends" in described
    assert "recent: Window(ItemsetModel(min_count=1), size=1)" in described
    asked = cli("rules shop.tm --min-count 1 --basket id --where", "day > '2025-01-12'")
    assert asked.out == cli("show shop.tm recent --rules").out
    assert len(cli("itemsets shop.tm --min-count 1 --where 'store > 8'").out.splitlines()) == 4
    assert cli("trend shop.tm --items jam --by store").out.split()[1:] == [
        "7,2,1,0.5",
        "10,1,1,1.0",
    ]


def test_data_is_taken_back(cli, shop):
    assert "Nothing changed" in cli("append shop.tm a.csv --context store=7").err
    assert "would delete 2 rows" in cli("delete shop.tm --dry-run", "item = 'jam'").err
    assert "Deleted 2 rows" in cli("delete shop.tm --where", "item = 'jam'").err
    assert (
        cli("drop shop.tm 2").status
        == cli("replace shop.tm jan b.csv --context store=1").status
        == 0
    )
    assert shop.to_arrow("store")["store"].to_pylist() == [1, 1]
    assert cli("track shop.tm recent --remove").status == 0
    assert len(shop.models()) == 0


def test_check_mends_what_it_can_and_fails_otherwise(cli, shop):
    assert "All are sound" in cli("check shop.tm").out
    next(shop.path.glob("derived/*")).unlink()
    assert "Rebuilt" in cli("check shop.tm").out
    (victim := next(shop.path.glob("rows/*"))).unlink()
    status, _, err = cli("check shop.tm")
    assert status
    assert victim.name in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (INIT, "a warehouse already"),
        ("append shop.tm a.csv", "--context"),
        ("append shop.tm a.csv --context store", "takes a name, = and a value"),
        ("append shop.tm a.csv b.csv --name x", "one file"),
        ("append other.tm a.csv", "does not exist"),
        ("rules shop.tm --item day", "leave out --item"),
        ("delete shop.tm", "one condition"),
        ("show shop.tm recnt", "Did you mean 'recent'"),
        ("track shop.tm x --min-count 1 --set depth=3", "has no 'depth'"),
    ],
)
def test_mistakes_get_a_message(cli, shop, line, message):
    status, _, err = cli(line)
    assert status
    assert message in err
    assert len(shop) == 3


def test_a_question_imports_neither_pandas_nor_duckdb(shop):
    code = (
        "import sys, tidemine as tm\n"
        "shop = tm.Warehouse('shop.tm')\n"
        "tm.rules(shop.where(\"store IN (7, 8) AND day >= '2025-01-07'\"), 0.1), shop.blocks()\n"
        "sys.exit(' '.join({'pandas', 'duckdb'} & set(sys.modules)) or 0)"
    )
    outcome = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr


def test_the_demo_finds_the_planted_change_in_a_warehouse_that_it_can_keep(cli):
    status, out, err = cli("demo --warehouse demo.tm")
    assert status == 0
    assert tm.synthetic.PLANTED_CHANGE.consequent in out.split("changes from")[1]
    assert tm.Warehouse("demo.tm").appends()["name"].to_pylist() == ["history", "new week"]
    assert "tomato sauce" in cli("", *shlex.split(err.splitlines()[-1])[1:]).out


def test_having_says_when_it_keeps_nothing(cli, shop):
    line = "itemsets shop.tm --min-count 1 --having"
    assert "Found 3 itemsets, but --having keeps none" in cli(line, "count > 9").err
    assert "keeps none" not in cli(line, "count > 2").err


def test_a_tracked_svm_is_shown_as_a_table(cli, folder):
    (folder / "a.csv").write_text("x,y\n" + "".join(f"{n},{'ab'[n > 9]}\n" for n in range(20)))
    assert cli("init rows.tm").status == cli("append rows.tm a.csv").status == 0
    assert cli("track rows.tm svm --model SVMClassifier --features x --target y").status == 0
    header, *rows = cli("show rows.tm svm").out.splitlines()
    table = tm.Warehouse("rows.tm").model("svm").to_arrow()
    assert (header.split(","), len(rows)) == (table.column_names, len(table))
