"""Options whose meaning depends on another."""

from pathlib import Path


def test_options_for_the_carts_do_not_turn_rules_into_sales(cli):
    Path("sales.basket").write_text("tea,jam\ntea,jam\noat\n")
    Path("carts.csv").write_text("tea\n")
    assert cli("rules sales.basket --min-count 2 -o rules.csv").status == 0
    out = cli("recommend rules.csv --carts carts.csv --layout lines").out
    assert [line.split(",")[2] for line in out.splitlines()] == ["item", "jam"]


def test_ignore_case_applies_to_the_cart(cli):
    Path("sales.basket").write_text("Tea,Jam\ntea,jam\noat\n")
    out = cli("recommend sales.basket --min-count 2 --ignore-case --cart TEA").out
    assert out.splitlines()[1].startswith("jam,")


def test_top_counts_sequential_rules(cli):
    Path("steps.spmf").write_text("".join(f"{i} -1 -2\n" for i in range(20)) * 3)
    with Path("steps.spmf").open("a") as steps:
        steps.write("1 -1 2 -1 -2\n" * 2 + "3 -1 4 -1 -2\n")
    every = cli("sequences steps.spmf --rules --min-count 1").out.splitlines()
    assert len(every) == 3
    assert cli("sequences steps.spmf --rules --top 1").out.splitlines() == every[:2]
    assert cli("sequences steps.spmf --rules --top 9").out.splitlines() == every
    assert "--top 1 passes" in cli("sequences steps.spmf --rules --top 1 --max-results 5").err


def test_sequential_rules_are_found_below_a_threshold_that_leaves_single_steps(cli):
    crowd = " ".join(map(str, range(100, 111)))
    lines = ["7 -1 -2"] * 50 + [f"{crowd} -1 -2"] * 10 + ["1 -1 2 -1 -2"] * 3
    Path("steps.spmf").write_text("\n".join(lines))
    assert ">" not in cli("sequences steps.spmf").out
    assert cli("sequences steps.spmf --rules").out.splitlines()[1].startswith("1,2,3,")
