import pytest

import tidemine as tm
from tidemine.cli.regions import LEARNERS

READ = "--basket order --item item --min-support 10%"


@pytest.fixture(autouse=True)
def sales(folder):
    days = {1: [f"{n},tea,1\n" for n in range(40)], 2: [f"{n},jam,2\n" for n in range(40, 70)]}
    for name, rows in (("a", days[1]), ("b", days[2]), ("both", days[1] + days[2])):
        (folder / f"{name}.csv").write_text("order,item,day\n" + "".join(rows))


def test_two_sources_or_two_conditions(cli):
    status, out, err = cli(f"compare a.csv b.csv {READ}")
    assert status == 0
    assert sorted(line.split(",")[:3] for line in out.splitlines()[1:]) == [
        ["jam", "0", "30"],
        ["tea", "40", "0"],
    ]
    assert "The deviation is 2," in err
    assert "p = 0.01 from 99 resamples" in err
    assert cli(f"compare both.csv {READ} --where-a 'day = 1' --where-b 'day = 2'").out == out


def test_options_reach_the_library(cli):
    cli(f"compare a.csv b.csv {READ} --aggregate max --scaled --resamples 9 -o out.parquet")
    found = tm.read("out.parquet")
    assert (found.deviation, found.p_value, len(found)) == (2, 0.1, 2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("both.csv --where-a 'day = 1'", "second source, or both --where-a and --where-b"),
        ("a.csv b.csv --where 'day = 1'", "Side b has no baskets where day = 1"),
        ("a.csv b.csv --fdr 5", "--fdr must be from 0 to 1"),
        ("a.csv b.csv -o b.csv", "b.csv"),
    ],
)
def test_mistakes(cli, words, message):
    status, out, err = cli(f"compare {words} {READ}")
    assert (status != 0, out) == (True, "")
    assert message in err


def test_through_a_model(cli, folder):
    for name, old in (("early", 30), ("late", 60)):
        rows = [f"{age},{age > old},{age // 2}\n" for age in range(18, 80) for _ in range(5)]
        (folder / f"{name}.csv").write_text("age,left,home\n" + "".join(rows))
    model = tm.TreeClassifier(max_depth=1)
    wanted = tm.compare("early.csv", "late.csv", model=model, target="left", customer="home")
    model.save("tree.model")
    for words in ("tree --set max_depth=1", "tree.model"):
        line = f"compare early.csv late.csv --target left --customer home --model {words}"
        assert cli(f"{line} -o changes.parquet").status == 0
        assert list(tm.read("changes.parquet")) == list(wanted) != []
    for name in set(LEARNERS) - {"tree"}:
        line = f"compare early.csv late.csv --model {name} --features age --resamples 3"
        assert "The deviation is 0," in cli(line).err, name
    assert "max_depth" in cli("compare early.csv late.csv --model tree --set depth=2").err
    assert "--target needs a --model" in cli("compare early.csv late.csv --target left").err
