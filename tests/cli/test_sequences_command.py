import pytest

COMMAND = "sequences log.csv --customer who --time day --item item --min-count 2"


@pytest.fixture(autouse=True)
def log(folder):
    lines = [
        "who,day,item",
        "a,2025-01-01,pen",
        "a,2025-01-03,ink",
        "b,2025-01-05,ink",
        "b,2025-01-01,pen",
        "c,2025-01-01,pen",
        "c,2025-03-01,ink",
        "c,,nib",
    ]
    (folder / "log.csv").write_text("\n".join(lines))


def test_lists_sequences_and_reports_a_missing_time_once(cli):
    status, out, err = cli(f"{COMMAND} --max-gap 14d --min-length 2")
    assert (status, out.splitlines()[0]) == (0, "sequence,count,support")
    assert [line.split(",")[:2] for line in out.splitlines()[1:]] == [["pen > ink", "2"]]
    assert err.count("Left out 1 purchase") == 1


def test_shows_rules_with_their_median_gap(cli):
    status, out, _ = cli(f"{COMMAND} --max-gap 2w --rules --min-confidence 60% --format table")
    assert status == 0
    assert "pen => ink 2 66.7% 66.7% 0.67 3.0 d" in " ".join(out.split()).replace("66.67", "66.7")


def test_reads_spmf(cli, folder):
    (folder / "log.txt").write_text("1 2 -1 3 -1 -2\n1 -1 3 -1 -2\n")
    assert cli("sequences log.txt --layout spmf --top 1 --min-length 2").out.count("1 > 3,2") == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{COMMAND} --max-gap 14", "--max-gap needs a unit"),
        (f"{COMMAND} --window soon", "--window must be a number or a duration"),
        (f"{COMMAND} --min-confidence 0.5", "--min-confidence applies to rules; add --rules"),
        ("sequences log.csv --basket who --item item", "Name the --customer and --time columns"),
    ],
)
def test_mistakes_are_explained_in_flags(cli, line, message):
    status, _, err = cli(line)
    assert status == 1
    assert message in " ".join(err.split())
