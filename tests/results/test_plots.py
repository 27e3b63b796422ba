"""Pictures show the result's own numbers, say what they leave out, and keep names as text."""

import itertools
import json
from pathlib import Path

import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.results import plots
from tidemine.results.plain import PlainTable
from tidemine.verbs.trend import trend

NASTY = "<b>$x$</script>"


@pytest.fixture(scope="module")
def results(shop_sales):
    roles = {"basket": "order_id", "item": "product", "customer": "customer", "time": "bought_at"}
    sales = tm.transactions(shop_sales, **roles)
    steps = tm.sequences(sales, min_support=0.3, max_length=2, max_gap="14d")
    halves = sales.where("month(bought_at) < 7"), sales.where("month(bought_at) >= 7")
    return {
        "itemsets": tm.itemsets(sales, min_support=0.01),
        "rules": tm.rules(sales, min_support=0.01, measures=["conviction"]),
        "sequences": steps,
        "sequence_rules": steps.rules(),
        "changes": tm.compare(*halves, min_support=0.02, resamples=0),
        "trend": trend(sales, ["pasta"], ["basil"], by="month"),
        "split": trend(sales, ["pasta"], by="store"),
    }


def test_every_picture_of_any_size_is_valid(results, folder):
    for result in results.values():
        for kind, rows in itertools.product(plots.kinds(result), (0, 1, len(result))):
            json.dumps(plots.figure(result.head(rows), kind), allow_nan=False)
            assert bool(result.head(rows).plot(kind).data) == bool(rows)
        result.write("report.html")
        assert result.columns[1].replace("_", " ") in Path("report.html").read_text("utf-8")


def test_marks_hold_the_numbers_of_the_result(results):
    sets, rules, months = results["itemsets"], results["rules"].head(300), results["trend"]
    assert list(sets.plot(n=5).data[0].x) == sets.head(5)["support"].to_pylist()
    [points] = rules.plot().data
    wanted = sorted((row["support"], row["confidence"]) for row in rules)
    assert sorted(zip(points.x, points.y, strict=True)) == wanted
    assert list(months.plot().data[0].y) == months["confidence"].to_pylist()


def test_titles_say_what_is_left_out(results):
    rules = results["rules"]
    assert rules.plot(n=50).layout.title.text == f"A sample: 50 of {len(rules):,} rules"
    assert "highlights of" in rules.plot("network").layout.title.text
    assert 10 ** rules.plot(n=50).layout.coloraxis.cmax == pytest.approx(
        rules.sort("lift")[0]["lift"]
    )
    assert results["itemsets"].plot().layout.title.text.startswith("The first 20 of")


def test_no_two_names_or_rules_of_a_network_overlap(results):
    figure = results["rules"].head(100).plot("network", n=100)
    names = [(box.x, box.y) for box in figure.layout.annotations]
    dots = list(zip(figure.data[2].x, figure.data[2].y, strict=True))
    for places, gap in ((names, 1), (dots, 0.2)):
        pairs = itertools.combinations(places, 2)
        assert all(abs(a[0] - b[0]) >= gap or a[1] != b[1] for a, b in pairs)


def test_names_are_never_markup():
    baskets = [[NASTY, "tea"]] * 30
    rules, steps = tm.rules(baskets, min_count=1), tm.sequences([[NASTY, "tea"]], min_count=1)
    changes = tm.compare(baskets, [["tea"]] * 30, min_count=1, resamples=0)
    table = PlainTable.from_arrow(pa.table({NASTY: [NASTY], NASTY * 2: [1]}))
    for result in (rules, tm.itemsets(baskets, min_count=1), steps, steps.rules(), changes, table):
        for kind in plots.kinds(result):
            text = json.dumps(plots.figure(result, kind))
            assert "&lt;b&gt;&#36;x" in text
            assert "</script>" not in text
            assert "$" not in text


def test_a_report_says_what_it_cuts_and_cannot_be_read_back(results, folder):
    results["rules"].write("report.html")
    assert f"The first 2,000 of {len(results['rules']):,}" in Path("report.html").read_text("utf-8")
    with pytest.raises(tm.TidemineError, match="cannot be read back"):
        tm.read("report.html")
    with pytest.raises(tm.TidemineError, match="`kind` must be one of scatter, network"):
        results["rules"].plot("pie")


def test_a_duration_of_zero_is_drawn_like_any_other():
    waits = pa.table({"wait": pa.array([0, 60], pa.duration("s")), "count": [1, 2]})
    assert plots.figure(PlainTable.from_arrow(waits))["data"][0]["x"] == ["0:00:00", "0:01:00"]
