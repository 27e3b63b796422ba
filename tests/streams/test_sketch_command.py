import csv
import gzip
import io
import json
import os
import signal
import subprocess
import sys

import pytest

import tidemine as tm
from tidemine.streams import pipes

SALES = 'price,item,order\n1.5,tea,1\n2.5,"jam, red",1\n,tea,2\n9,tea,3\n'
NUMBERS = "".join(f"{n}\n" for n in range(1, 101))


def rows(outcome):
    assert outcome.status == 0, outcome.err
    return list(csv.reader(io.StringIO(outcome.out)))[1:]


@pytest.fixture
def piped(cli, folder, monkeypatch):
    def run(text, line=""):
        (folder / "input").write_bytes(text if isinstance(text, bytes) else text.encode())
        with (folder / "input").open() as stream:
            monkeypatch.setattr(sys, "stdin", stream)
            return cli(f"sketch {line}")

    return run


@pytest.mark.parametrize(
    "options",
    [
        "--column price",
        "--column item",
        "--column price --summary histogram --set buckets=2",
        "--column price --summary histogram --method v-optimal",
        "--column price --summary wavelet",
        "--column item --summary distinct",
        "--column item --summary moments",
        "--column item --summary reservoir",
        "--column price --target order --summary correlated --set aggregate=sum",
    ],
)
def test_a_file_a_warehouse_and_a_pipe_agree(cli, piped, folder, options):
    (folder / "sales.csv").write_text(SALES)
    tm.Warehouse.create("shop.tm", basket="order", item="item").append("sales.csv")
    expected = rows(cli(f"sketch sales.csv {options}"))
    assert expected
    assert rows(piped(SALES, options)) == expected
    assert sorted(rows(cli(f"sketch shop.tm {options}"))) == sorted(expected)


def test_the_values_choose_the_summary(piped):
    assert float(rows(piped(NUMBERS, "--quantiles 0.5"))[0][1]) == 50
    assert rows(piped("b\n a \n\nb"))[0] == ["b", "2", "2", "2"]
    assert rows(piped("007\n007\n7\n"))[0][:2] == ["007", "2"]
    assert rows(piped("7\n7.0\n7.5\n7.50\n", "--summary distinct")) == [["2", "2", "2"]]
    assert rows(piped("v1\n1.1\n1.10\n", "--summary distinct")) == [["3", "3", "3"]]
    assert rows(piped("")) == []


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (NUMBERS.replace("\n", "\r\n").encode("utf-8-sig"), ""),
        (NUMBERS.replace("\n", "\r").encode(), ""),
        (NUMBERS.replace("\n", " \n\n").strip().encode(), ""),
        (NUMBERS.encode("utf-16"), "--encoding utf-16"),
        (NUMBERS.replace("\n", ",0\n").encode(), "--decimal ,"),
    ],
)
def test_text_as_people_save_it(piped, data, options):
    assert rows(piped(data, options)) == rows(piped(NUMBERS))


@pytest.mark.parametrize("name", ["n.txt", "n.csv", "n.csv.gz"])
def test_a_file_of_bare_values_loses_none_to_a_header(cli, piped, folder, name):
    data = NUMBERS.encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    assert rows(cli("sketch", name)) == rows(piped(NUMBERS))


@pytest.mark.parametrize("size", [1, 2, 5, 11])
def test_rows_survive_any_cut(piped, monkeypatch, size):
    monkeypatch.setattr(pipes, "_READ_BYTES", size)
    monkeypatch.setattr(pipes, "_READS_AHEAD", 1)
    text = 'a;b\r\n1;"é\n""x""\ny"\r\n"2\n";5" disk\r\n3;\r\n4;z'
    out = piped(text, "--column b --summary reservoir --format jsonl").out
    assert [json.loads(line)["value"] for line in out.splitlines()] == ['é\n"x"\ny', '5" disk', "z"]


def test_itemsets_of_a_pipe_and_a_file(cli, piped, folder):
    (folder / "sales.csv").write_text(SALES)
    asked = "--summary itemsets --min-support 30%"
    expected = rows(cli(f"sketch sales.csv --basket order --item item {asked}"))
    assert rows(piped("tea; jam, red\ntea\n;\ntea;tea\n", f"{asked} --separator ';'")) == expected


def test_saved_summaries_carry_on_and_merge(cli, piped):
    piped("a\nb\n", "--summary distinct --save one")
    piped("b\nc\n", "--summary distinct --save two")
    assert rows(cli("sketch --model one --model two")) == [["3", "3", "3"]]
    assert rows(piped("z\n", "- --model one")) == [["3", "3", "3"]]


def test_a_bad_line_loses_nothing_before_it(piped, monkeypatch):
    monkeypatch.setattr(pipes, "_READ_BYTES", 4)
    monkeypatch.setattr(pipes, "_READS_AHEAD", 1)
    status, out, err = piped(NUMBERS + "oops\n", "--summary quantiles --save kept")
    assert (status, "'oops' is not one" in err, "percentile" in out) == (1, True, True)
    assert tm.load("kept").count >= 97


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SALES, "--column prise", "Did you mean 'price'"),
        (SALES + "1,2,3,4\n", "--column price", "Line 6 of Standard input has 4 cells"),
        ("a;b\n1.234;x\n", "--column a", "can be read in two ways"),
        ("é".encode("cp1252"), "", "--encoding cp1252"),
        ("1\n", "--summary median", "--summary must be one of"),
        ("1\n", "--summary distinct --quantiles 0.5", "--quantiles does not apply"),
        ("1\n", "--quantiles 95", "from 0 to 1"),
        ("1\n", "--summary wavelet --seed 1", "no 'seed'"),
        ("1\n", "--summary itemsets", "--separator ,"),
        ("1\n", "--where 'x > 1'", "filter a pipe"),
        ("1\n", "--every 0", "above 0"),
        ("1\n", "--target y", "--summary correlated"),
        ("1\n", "--save input/x", "input/x"),
    ],
)
def test_mistakes_are_named(piped, text, options, message):
    status, _, err = piped(text, options)
    assert (status, message in err) == (1, True), err


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_an_open_pipe_gets_reports_and_a_last_one_on_ctrl_c(folder):
    words = "-m tidemine sketch --summary distinct --every 0.1 --format jsonl --save kept"
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, *words.split()], bufsize=0, **ends) as process:
        for text, seen in ((b"a\nb\n", 2), (b"c\nunfinish", 3)):
            process.stdin.write(text)
            while json.loads(process.stdout.readline())["seen"] < seen:
                pass
        process.send_signal(signal.SIGINT)
        assert json.loads(process.stdout.readlines()[-1])["estimate"] == 3
        assert b"Traceback" not in process.stderr.read()
    assert (process.returncode, tm.load("kept").count) == (130, 3)
