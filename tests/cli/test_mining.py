"""``itemsets``, ``rules`` and ``demo``, and the output options that every command shares."""

import inspect
import json
import shlex

import pytest

import tidemine as tm
from tidemine.cli.parsing import all_commands

SALES = "order,item,store\n1,tea,1\n1,jam,1\n2,tea,1\n2,jam,1\n3,tea,2\n4,oat,2\n"
LONG = "sales.csv --basket order --item item"


@pytest.fixture(autouse=True)
def sales(folder):
    (folder / "sales.csv").write_text(SALES)
    return folder / "sales.csv"


def test_a_pipe_gets_clean_csv_and_messages_go_to_stderr(cli):
    status, out, err = cli(f"itemsets {LONG} --min-support 50%")
    assert status == 0
    assert out == "items,count,support\ntea,3,0.75\njam,2,0.5\njam + tea,2,0.5\n"
    assert "4 baskets and 3 items" in err


@pytest.mark.parametrize("verb", ["itemsets", "rules"])
def test_every_keyword_of_the_library_is_an_option(verb):
    keywords = [
        list(inspect.signature(f).parameters)[1:] for f in (getattr(tm, verb), tm.transactions)
    ]
    assert set().union(*keywords) <= set(all_commands()[verb].parameters)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_file_holds_what_the_library_finds(cli, suffix):
    options = "--min-count 1 --min-confidence 70% --measures leverage,jaccard --consequent tea"
    status, out, err = cli(f"rules {LONG} {options} -o found.{suffix}")
    assert (status, out) == (0, "")
    assert f"Wrote 1 rule to found.{suffix}" in err
    source = tm.transactions("sales.csv", basket="order", item="item")
    found = tm.rules(
        source, None, 0.7, min_count=1, measures=["leverage", "jaccard"], consequent=["tea"]
    )
    assert list(tm.read(f"found.{suffix}")) == list(found)


def test_where_having_sort_and_head(cli):
    def items(options):
        out = cli(f"itemsets {LONG} --min-count 1 --format jsonl {options}").out
        return ["+".join(json.loads(line)["items"]) for line in out.splitlines()]

    assert items("--where 'store = 2'") == ["oat", "tea"]
    assert items("--having 'count = 2'") == ["jam", "jam+tea"]
    assert items("--sort items") == ["jam", "jam+tea", "oat", "tea"]
    assert items("--sort count,items --ascending --head 2") == ["oat", "jam"]


def test_a_table_says_what_it_leaves_out(cli):
    _, out, err = cli(f"itemsets {LONG} --min-count 1 --format table --head 1")
    assert out.startswith("4 itemsets from 4 baskets")
    assert out.split()[-3:] == ["tea", "3", "75.00%"]
    assert "the first 1 of 4 itemsets" in err
    assert "--output" in err


@pytest.mark.parametrize("verb", ["itemsets", "rules"])
def test_an_empty_answer_is_a_header_and_a_hint(cli, verb):
    status, out, err = cli(f"{verb} {LONG} --min-support 0.9")
    assert (status, out.count("\n")) == (0, 1)
    assert "count,support" in out
    assert "3 of 4 baskets" in err
    assert "--min-support" in err


def test_a_chosen_threshold_is_stated_once(cli):
    assert cli(f"itemsets {LONG} --format table").err.count("so --min-support is") == 1


def test_the_suggested_command_for_a_layout_works(cli):
    status, _, err = cli("itemsets sales.csv --min-count 3")
    assert status == 1
    (line,) = [line for line in err.splitlines() if line.endswith("--layout lines")]
    assert "\ntea,3," in cli("", *shlex.split(line)[1:]).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("itemsets sale.csv --layout lines", "no file sale.csv. Did you mean 'sales.csv'"),
        (f"itemsets {LONG} --min-support 2", "use --min-count"),
        (f"itemsets {LONG} --min-count 1 --max-results 2", "--max-results"),
        (f"itemsets {LONG} --sort suport", "Did you mean 'support'"),
        (f"itemsets {LONG} --ascending", "--ascending needs --sort"),
        (f"itemsets {LONG} --head 0", "--head must be 1 or more"),
        (f"itemsets {LONG} --format xml", "--format must be one of"),
        (f"itemsets {LONG} --format csv -o a.csv", "Leave out --format"),
        (f"rules {LONG} --max-length 1", "--max-length must be"),
        ("itemsets missing.csv -o out.xlsx", "must end in"),
        (f"itemsets {LONG} -o ./sales.csv", "is the input"),
        ("itemsets 's*.csv' -o sales.csv", "is the input"),
        ("demo --save sales.csv", "exists"),
    ],
)
def test_mistakes_get_a_message_and_lose_nothing(cli, sales, line, message):
    status, out, err = cli(line)
    assert (status, out) == (1, "")
    assert message in err
    assert [path.read_text() for path in sales.parent.iterdir()] == [SALES]


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_names_cannot_drive_a_terminal(cli, folder, form):
    (folder / "odd.basket").write_text("\x1b[2Jtea,[red]jam\n")
    _, out, err = cli(f"itemsets odd.basket --min-count 1 --format {form}")
    assert "\x1b" not in out + err
    assert "[red]jam" in out


def test_a_screen_of_rules_shows_highlights_unless_an_order_is_asked_for(cli):
    cli("demo --save shop.parquet")
    line = "rules shop.parquet --basket order_id --item product --min-support 1% --format table"
    _, out, err = cli(line)
    assert "tonic water" in out
    assert "highlights stand for" in err
    for order in ("--sort count", "--top 30"):
        _, out, err = cli(f"{line} {order}")
        assert "tonic water" not in out
        assert "highlights" not in err


def test_the_demo_shows_planted_rules_and_a_command_that_works(cli):
    status, out, err = cli("demo --save shop.parquet")
    assert status == 0
    assert "synthetic" in err
    for rule in tm.synthetic.PLANTED_RULES:
        assert rule.consequent in out
    assert "tomato sauce" in cli("", *shlex.split(err.splitlines()[-1])[1:]).out
