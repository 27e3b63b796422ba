"""Declaring a command, parsing its options, and speaking of them in messages."""

from typing import Annotated

import pytest

import tidemine as tm
from tidemine.cli import parsing
from tidemine.cli.command import COMMANDS, Argument, Option, Options, command
from tidemine.runtime.messages import log


class Inner(Options):
    day_first: Annotated[bool | None, Option("Day.", opposite="--month-first")] = None
    min_count: Annotated[int, Option("Count, 5% at least.")] = 1


class Outer(Options):
    inner: Inner
    basket: Annotated[list[str] | None, Option("Key.")] = None
    by: Annotated[list[str] | None, Option("Columns.", commas=True)] = None
    layout: Annotated[str | None, Option("Layout.")] = None


@pytest.fixture
def probe():
    """A command that records its calls, or fails with the message that it is given."""
    calls = []

    @command("Other")
    def probe(
        source: Annotated[str, Argument("Data.")],
        options: Outer,
        rest: Annotated[list[str] | None, Argument("More.")] = None,
        fail: Annotated[str | None, Option("Message.")] = None,
    ):
        """Try the frame."""
        log.info("Said once.")
        log.info("Said once.")
        if fail:
            raise tm.TidemineError(fail)
        calls.append((source, rest, options.given()))

    yield calls
    del COMMANDS["probe"]


def test_only_the_options_given_are_passed_on(cli, probe):
    assert cli("probe a.csv") == (0, "", "Said once.\n")
    line = (
        "probe --basket 'a,b' x --basket c y z --by p,q --by r --month-first --min-count 1,500 -q"
    )
    assert cli(line) == (0, "", "")
    given = {"basket": ["a,b", "c"], "by": ["p", "q", "r"], "day_first": False, "min_count": 1500}
    assert probe == [("a.csv", None, {}), ("x", ["y", "z"], given)]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Set `min_count` for `source`.", "Set --min-count for SOURCE."),
        ('`min_count=7` or `layout="lines"`', "--min-count 7 or --layout lines"),
        ("`day_first=True`, `day_first=False`", "--day-first, --month-first"),
        ('`basket=["store", "order no"]`', "--basket store --basket 'order no'"),
        ("`layout=NAME`, `unknown`", "--layout NAME, `unknown`"),
        ("An item \x1b]0;title\x07", r"An item \x1b]0;title\x07"),
    ],
)
def test_messages_speak_of_flags(cli, probe, message, shown):
    assert cli("probe a -q --fail", message) == (1, "", f"Error: {shown}\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rulez", "no command 'rulez'. Did you mean 'rules'"),
        ("--min-count 3 rules", "The command comes first"),
        ("probe", "required: SOURCE"),
        ("probe a --min_count=3", "no option --min_count. Did you mean '--min-count'"),
        ("probe a --min", "no option --min."),
        ("probe a --min-count 0.5", "--min-count: needs a whole number; got '0.5'"),
        ("probe a --min-count 1,5", "needs a whole number"),
        ("probe a --layout x --layout y", "--layout takes one value"),
        ("rules a.csv --exclude whole milk", "'milk' belongs to no option"),
        ("probe a --\x1b[2J", r"--\x1b[2J"),
    ],
)
def test_misuse(cli, probe, line, message):
    status, out, err = cli(line)
    assert (status, out, probe) == (2, "", [])
    assert message in err


@pytest.mark.parametrize("name", sorted(parsing.all_commands()))
def test_every_command_has_help(cli, name):
    assert f"\n  {name} " in cli("--help").out
    status, out, _ = cli(f"{name} --help")
    assert (status, out) == (0, cli(f"help {name}").out)
    assert out.startswith(f"usage: tidemine {name}")


def test_version_and_no_arguments(cli):
    assert cli("--version").out == f"tidemine {tm.__version__}\n"
    assert cli("") == cli("--help")


def test_an_unquoted_glob_is_told_from_a_stray_word(cli, folder):
    for name in ("a.csv", "b.csv"):
        (folder / name).touch()
    status, _, err = cli("rules a.csv b.csv --item item")
    assert status == 2
    assert "put the glob in quotes" in err
