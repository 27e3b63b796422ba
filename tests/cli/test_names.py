"""A warehouse of product ids, and the table that names them."""

from pathlib import Path

import pytest

import tidemine as tm

NAMES = "--taxonomy products.csv --name title"


@pytest.fixture(autouse=True)
def shop(cli):
    Path("products.csv").write_text("sku,title\nA1,tea\nB2,jam\n")
    lines = [f"{who},{day},{sku}" for who in range(30) for day, sku in ((1, "A1"), (1, "b2"))]
    lines += [f"{who},2,a1" for who in range(30)]
    Path("sales.csv").write_text("\n".join(["who,day,sku", *lines]))
    assert cli("init shop.tm --customer who --time day --item sku --ignore-case").status == 0
    assert cli("append shop.tm sales.csv").status == 0


@pytest.mark.parametrize(
    "line",
    [
        "itemsets shop.tm",
        "rules shop.tm",
        "sequences shop.tm --rules",
        "compare shop.tm --where-a 'day = 1' --where-b 'day = 2' --resamples 0",
        "recommend shop.tm --cart A1",
    ],
)
def test_the_warehouse_says_how_its_items_meet_the_taxonomy(cli, line):
    status, out, err = cli(f"{line} {NAMES}")
    assert (status, "jam" in out, "b2" in out, "Kept" in err) == (0, True, False, False)


@pytest.mark.parametrize(
    "source", ["'shop.tm'", "'sales.csv' CUSTOMER who TIME day ITEM sku IGNORE CASE"]
)
@pytest.mark.parametrize(
    "start",
    [
        "RULES FROM {} WHERE who > 1",
        "SEQUENCES FROM {}",
        "CHANGES FROM {} WHERE who > 1 COMPARE day = 1 AGAINST day = 2",
    ],
)
def test_so_it_does_in_a_statement_and_in_its_python(source, start):
    text = f"MINE {start.format(source)} TAXONOMY 'products.csv' NAMED title"
    text += " HAVING items CONTAINS 'jam' OR count > 99"
    scope = {"tm": tm}
    exec(str(tm.query(f"EXPLAIN {text}")), scope)
    assert list(scope["found"]) == list(tm.query(text)) != []
    with pytest.raises(tm.TidemineError, match="Did you mean 'jam'"):
        tm.query(text.replace("'jam'", "'jamm'"))


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("rules shop.tm --taxonomy products.csv", "names with --name"),
        ("rules shop.tm --limit 5", "Did you mean '--head'?"),
        ("rules shop.tm --max-gap 5", "It is for sequences."),
        ("itemsets shop.tm --include a1,b2", "repeat --include."),
        ("query \"MINE RULES FROM 'shop.tm' WHERE lift > 2\"", "go in HAVING"),
    ],
)
def test_a_newcomer_is_pointed_on(cli, line, advice):
    assert advice in cli(line).err


@pytest.mark.parametrize("kind", ["itemsets", "sequences"])
def test_a_tracked_model_shows_names(cli, kind):
    assert cli(f"track shop.tm kept --model {kind} --min-support 40%").status == 0
    lines = [f"{who},{day},B2" for who in range(30, 200) for day in (1, 2)]
    Path("more.csv").write_text("\n".join(["who,day,sku", *lines]))
    for view in ("--rules", "", "--changes"):
        if view == "--changes":
            assert cli("append shop.tm more.csv").status == 0
        plain, named = (cli(f"show shop.tm kept {view} {more}").out for more in ("", NAMES))
        assert plain != named
        swapped = named.replace("tea", "a1").replace("jam", "b2")
        assert list(map(sorted, swapped.splitlines())) == list(map(sorted, plain.splitlines()))


def test_a_result_file_is_shown_and_named(cli):
    assert cli("itemsets shop.tm --min-count 1 -o sets.parquet").status == 0
    assert cli("show sets.parquet --rules").out == cli("rules shop.tm --min-count 1").out
    Path("lower.csv").write_text("sku,title\na1,tea\n")
    out = cli("show sets.parquet --taxonomy lower.csv --name title --taxonomy-item sku").out
    assert out.splitlines()[1].startswith("tea,60,")


def test_a_model_is_named_as_its_command_or_its_class_is(cli):
    for word in ("heavy-hitters", "HeavyHitters"):
        assert cli(f"track shop.tm {word} --model {word} --column who").status == 0
    assert "itemsets and sequences" in cli("show shop.tm HeavyHitters --changes").err
