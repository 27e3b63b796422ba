"""The explorer's answers and guards, asked over HTTP."""

import contextlib
import http.client
import io
import json
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pyarrow as pa
import pytest
from plotly import graph_objects

import tidemine as tm
from tidemine.explorer import Explorer
from tidemine.results import files


def fetch(url, path, headers=None, method="GET"):
    assert url.startswith("http://127.0.0.1:")
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers=headers or {})
    response = connection.getresponse()
    body = response.read()
    connection.close()
    return response, body


def ask(url, question, **state):
    return json.loads(fetch(url, f"/api/{question}?{urlencode(state, doseq=True)}")[1])


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(url, shop):
    assert urlsplit(url).hostname == "127.0.0.1"
    with pytest.raises(tm.TidemineError, match="is in use"):
        Explorer(shop, port=urlsplit(url).port)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_host_and_origin(url, headers, status):
    response, body = fetch(url, "/api/source", headers)
    assert response.status == status
    assert (b"product" in body) == (status == 200)
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


def test_it_serves_only_its_own_files_and_only_to_get(url):
    assert fetch(url, "/../session.py")[0].status == 404
    assert fetch(url, "/shared/%2e%2e/report.py")[0].status == 404
    assert fetch(url, "/api/table", method="POST")[0].status == 405


def test_nothing_typed_opens_or_writes_a_file(url, shop, folder):
    Path("other.basket").write_text("private,words\n")
    tm.rules([["private", "words"]], min_count=1).write("stored.csv")
    before = sorted(folder.iterdir()), sorted(shop.path.rglob("*.parquet"))
    typed = [
        "MINE RULES FROM 'other.basket'",
        "EXPLAIN MINE RULES FROM 'other.basket'",
        "MINE RULES FROM 'sqlite:///other.db' TABLE t",
        "MINE RULES FROM source INTO 'out.csv'",
        "MINE RULES FROM source INTO TABLE t IN 'sqlite:///out.db'",
        "MINE RULES FROM source TAXONOMY 'stored.csv' CHILD antecedent PARENT consequent",
        "MINE RULES FROM source USING taxonomy = 'stored.csv'",
        "MINE RULES FROM source USING max_results = 999999999",
        "MINE CHANGES FROM source AGAINST 'other.basket'",
        "SELECT RULES FROM 'stored.csv'",
        "MINE RULES FROM source; MINE RULES FROM 'other.basket'",
    ]
    conditions = [
        "product IN (SELECT * FROM read_csv('other.basket'))",
        "read_text('other.basket') IS NULL",
        "true INTO 'out.csv' --",
        "true); COPY (SELECT 1) TO 'out.csv'; --",
    ]
    states = [{"view": "query", "statement": text} for text in typed]
    states += [{"where": text} for text in conditions]
    states += [
        {"view": "query", "statement": f"MINE RULES FROM source WHERE {c}"} for c in conditions
    ]
    states += [{"support": "1% INTO 'out.csv' --"}, {"sort": "lift INTO 'out.csv' --"}]
    for state in states:
        for question in ("table", "csv"):
            answer = ask(url, question, **state)
            assert list(answer) == ["error"], state
            assert "private" not in answer["error"]
            assert "failed with" not in answer["error"]
    assert (sorted(folder.iterdir()), sorted(shop.path.rglob("*.parquet"))) == before


@pytest.mark.parametrize(
    "state",
    [
        {"support": "1", "in.store": [3, 7], "to": "2025-06-30", "where": "price > 1 -- dear"},
        {"support": "1", "show": "all", "item": "pasta", "side": "right", "sort": "lift"},
        {"view": "compare", "a.in.region": "east", "b.in.region": "west", "change_support": "9"},
        {"view": "sequences", "sequence_support": "30", "gap": "7"},
        {"view": "sequences", "gap": "1", "in.store": 3},
    ],
)
def test_the_statement_shown_gives_the_download(url, state):
    answer, wanted = ask(url, "table", **state), io.BytesIO()
    found = tm.query(answer["statement"])
    files.format_named("csv").write(found, wanted)
    assert fetch(url, f"/api/csv?{urlencode(state, doseq=True)}")[1] == wanted.getvalue()
    assert answer["total"] == len(found)


def test_a_million_rules_come_a_page_at_a_time_and_an_explosion_gets_a_value(serving):
    baskets = [list(range(13))] * 10 + [list(range(100, 140))] * 2 + [[0, 1]] * 88
    with serving(tm.transactions(baskets)) as url:
        refusal = ask(url, "table", support="2", show="all")
        assert "more than 3,000,000" in refusal["error"]
        assert ask(url, "table", support=refusal["support"], show="all")["total"] > 0
        last = ask(url, "table", support="10", confidence="0", show="all", page=10**9)
        assert last["total"] == 3**13 - 2**14 + 1 == last["first"] + len(last["rows"])
        scatter, _ = ask(url, "figures", support="10", confidence="0", show="all")
        assert len(scatter["data"][0]["x"]) == 1_500


def test_a_long_download_has_one_header_and_every_row(serving):
    with serving(tm.transactions([list(range(11))])) as url:
        lines = fetch(url, "/api/csv?support=100&show=all")[1].splitlines()
    assert len(set(lines)) == len(lines) == 3**11 - 2**12 + 1 + 1


@pytest.mark.parametrize(
    "state",
    [
        {"support": "lots"},
        {"support": "0.00001", "from": "2025-13-01"},
        {"confidence": "101"},
        {"from": "2025-06-01", "to": "2025-05-01"},
        {"view": "none"},
        {"view": "compare"},
        {"in.nothing": "1"},
        {"in.store": "x'"},
        {"item": "no such thing"},
        {"page": "-1"},
        {"where": "(" * 5_000},
        {"view": "query", "statement": "x" * 200_000},
    ],
)
def test_bad_state_gets_a_message(url, state):
    response, body = fetch(url, f"/api/table?{urlencode(state)}")
    assert response.status == 400
    assert 20 < len(json.loads(body)["error"]) < 600


def test_awkward_columns_and_values_can_be_filtered_on(serving):
    columns = {"id": [1, 1, 2, 2], "item": [1, 2, 1, 3], "order": ["it's", "it's", "b", "b"]}
    columns |= {'a "b"': [True, True, False, False], "zip": ["007", "007", "7", "7"]}
    with serving(tm.transactions(pa.table(columns), basket="id", item="item")) as url:
        facets = {each["name"]: each["values"] for each in ask(url, "source")["facets"]}
        assert facets == {"order": ["b", "it's"], 'a "b"': ["false", "true"], "zip": ["007", "7"]}
        for name, value in (("order", "it's"), ('a "b"', "true"), ("zip", "007")):
            answer = ask(url, "table", support=100, show="all", **{f"in.{name}": value})
            assert answer["patterns"] == [
                {"if": ["1"], "then": ["2"]},
                {"if": ["2"], "then": ["1"]},
            ]


def test_it_follows_a_warehouse_from_empty_to_deleted(serving, folder):
    shop = tm.Warehouse.create("new.tm", basket="id", item="item")
    with serving(tm.Warehouse("new.tm")) as url:
        assert ask(url, "source")["size"] == ask(url, "warehouse")["blocks"]["total"] == 0
        assert ask(url, "table", support=50)["total"] == 0
        shop.append(pa.table({"id": [1, 1], "item": ["tea", "jam"]}))
        assert ask(url, "table", support=50, show="all")["total"] == 2
        assert ask(url, "items", text="A") == ["jam", "tea"]
        shop.delete("item = 'jam'")
        assert ask(url, "table", support=50, show="all")["total"] == 0


def test_a_model_shows_its_own_picture_or_else_its_text(url, monkeypatch):
    class Learned:
        def result(self):
            return self

        def __str__(self):
            return "age < 30\n  \x1byes"

    monkeypatch.setattr(tm.Warehouse, "model", lambda self, name: Learned())
    assert ask(url, "model", model="any") == {"text": "age < 30\n  \\x1byes"}
    Learned.plot = lambda self: graph_objects.Figure({"type": "bar", "y": [1, 2]})
    assert ask(url, "model", model="any")["figure"]["data"] == [{"type": "bar", "y": [1, 2]}]


def test_a_database_is_explored_and_left_unlocked(serving, folder):
    with contextlib.closing(sqlite3.connect("shop.db", timeout=0)) as connection:
        connection.executescript(
            "CREATE TABLE sales AS SELECT 1 AS id, 'tea' AS item UNION SELECT 1, 'jam'"
        )
        origin = "'sqlite:///shop.db' TABLE sales BASKET id ITEM item"
        for kept in (False, True):
            source = tm.database(
                "sqlite:///shop.db", "sales", basket="id", item="item", in_database=kept
            )
            with serving(source, origin + " IN DATABASE" * kept) as url:
                assert ask(url, "source")["name"] == "sales"
                answer = ask(url, "table", support=50, show="all", where="id = 1")
                assert answer["total"] == len(tm.query(answer["statement"])) == 2
                assert ask(url, "reading", **answer["patterns"][0])["measures"]["count"] == "1"
                connection.executescript("BEGIN EXCLUSIVE; COMMIT")


def test_the_command_prints_its_address_and_stops_at_ctrl_c(folder):
    Path("in.csv").write_text("Order No,item\n1,tea\n1,jam\n")
    command = [sys.executable, "-m", "tidemine", "explore", "in.csv", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--basket", "Order No", "--item", "item"], **pipes) as process:
        try:
            answer = ask(process.stdout.readline().strip(), "table", support=50, show="all")
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 0
    assert answer["total"] == len(tm.query(answer["statement"])) == 2
