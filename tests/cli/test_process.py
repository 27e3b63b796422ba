"""What shows only in a real process: imports, pipes, signals and terminals."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")

TIDEMINE = [sys.executable, "-m", "tidemine"]
MANY = ["itemsets", "wide.basket", "--min-count", "1", "--quiet"]


@pytest.fixture(autouse=True)
def baskets(folder):
    (folder / "wide.basket").write_text(",".join(f"item{n}" for n in range(15)) + "\n")


def imports(*words):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *TIDEMINE[1:], *words],
        capture_output=True,
        check=True,
        text=True,
    )
    return {line.split("|")[-1].strip() for line in run.stderr.splitlines()}


@pytest.mark.parametrize("words", [["--help"], ["rules", "--help"]])
def test_help_imports_nothing_heavy(words):
    assert not imports(*words) & {"duckdb", "numba", "numpy", "pyarrow"}


@pytest.mark.parametrize(
    "more", [["--format", "table"], ["--sort", "lift"], ["-o", "a.parquet"], ["-o", "a.jsonl"]]
)
def test_mining_a_file_imports_no_data_frames(more):
    words = ["rules", "wide.basket", "--min-count", "1", "--max-length", "2", *more]
    assert not imports(*words) & {"duckdb", "pandas", "polars"}


def start(*words, **streams):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*TIDEMINE, *words], **pipes | streams)


def complaints(process):
    return [line for line in process.stderr if not line.startswith(b"Compiling")]


def test_a_reader_that_leaves_early_is_no_error():
    with start(*MANY) as process:
        assert process.stdout.readline() == b"items,count,support\n"
        process.stdout.close()
        assert (complaints(process), process.wait()) == ([], 0)


def test_ctrl_c_is_quiet():
    with start(*MANY, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        process.stdout.readline()  # it now waits for room in the pipe
        process.send_signal(signal.SIGINT)
        assert (complaints(process), process.wait()) == ([], 130)


def test_a_terminal_gets_a_table():
    screen, terminal = os.openpty()
    with start(*MANY, "--head", "2", stdout=terminal) as process:
        assert process.wait() == 0
    assert b"32,767 itemsets from 1 basket" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
