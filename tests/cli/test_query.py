"""``tidemine query``: an argument, a file, a pipe and the prompt."""

import io
import stat
import sys
from pathlib import Path

import pytest

MINE = "MINE ITEMSETS FROM 'in.basket' HAVING count >= 3"
ANSWER = "items,count,support\ntea,3,1.0\n"


@pytest.fixture(autouse=True)
def baskets(folder):
    Path("in.basket").write_text("tea,jam\ntea,jam\ntea\n")


def test_an_argument_a_file_and_a_pipe_agree(cli, monkeypatch):
    Path("ask.mine").write_bytes(f"\ufeff-- weekly\r\n{MINE};\r\n".encode())
    monkeypatch.setattr(sys, "stdin", io.StringIO(MINE))
    assert cli("query", MINE).out == cli("query -f ask.mine").out == cli("query").out
    assert cli("query ask.mine").out.replace(",1\n", ",1.0\n") == ANSWER


def test_into_and_explain_print_no_rows(cli):
    status, out, err = cli("query", f"{MINE} INTO 'out.jsonl'; EXPLAIN {MINE}")
    assert (status, err.splitlines()[-1]) == (0, "Wrote 1 itemset to out.jsonl.")
    assert out.endswith("found = tm.itemsets(source, min_count=3)\n")


def test_a_late_syntax_error_runs_nothing(cli):
    status, _, err = cli("query", f"{MINE} INTO 'out.csv';\nMINE")
    assert status == 1
    assert "Line 2, column 5" in err
    assert not Path("out.csv").exists()


def test_refusals(cli):
    Path("in.csv").write_text("a,b\n")
    Path("old.mine").write_bytes(MINE.encode("utf-16"))
    assert "is the input" in cli("query -o in.csv", "MINE RULES FROM 'in.csv' LAYOUT lines").err
    assert "one answer" in cli("query -o out.csv", f"{MINE}; {MINE}").err
    assert "Cannot read none.mine" in cli("query -f none.mine").err
    assert "UTF-8" in cli("query -f old.mine").err
    assert "LAYOUT lines" in cli("query", "MINE RULES FROM 'in.csv'").err


def test_the_prompt_survives_mistakes_and_remembers_no_password(cli, folder, monkeypatch):
    pytest.importorskip("readline").clear_history()
    typed = ["MINE RULES FROM 'sqlite://ann:s3cr3t@x.db' TABLE;", "MINE", KeyboardInterrupt]
    typed += ["MINE ITEMSETS -- all", "FROM 'in.basket' HAVING count >= 3", "", EOFError]

    def answer(prompt):
        if isinstance(line := typed.pop(0), str):
            return line
        raise line

    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    monkeypatch.setattr("builtins.input", answer)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    status, out, err = cli("query")
    history = folder / "tidemine" / "history"
    assert (status, out) == (0, cli("query", MINE).out)
    assert "expected a name" in err
    assert "s3cr3t" not in err + history.read_text()
    assert history.read_text().replace("\\040", " ").splitlines()[-1] == MINE
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
