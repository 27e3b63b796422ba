"""What tests of every layer share."""

import os
import shlex
import signal
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import tidemine as tm
from tidemine import cli as command_line

# The same examples on every run, and no deadline, since a first call may have to compile.
settings.register_profile(
    "tidemine",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("tidemine")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _ctrl_c_works():
    """A run that was started in the background ignores it, and tests that send it would hang."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shop_sales():
    """The synthetic shop's year of sales, as an Arrow table."""
    return tm.synthetic.shop()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(folder, capsys):
    """Run a command in this process and in `folder`: ``cli("rules sales.csv --top 5")``."""

    def run(line, *words):
        capsys.readouterr()
        status = command_line.run([*shlex.split(line), *map(os.fspath, words)])
        out, err = capsys.readouterr()
        kept = [line for line in err.splitlines(keepends=True) if not line.startswith("Compiling")]
        return Outcome(status, out, "".join(kept))

    return run
