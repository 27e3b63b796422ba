import datetime as dt
import random
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tidemine as tm
from tests.oracle import sequences as oracle

START = dt.datetime(2025, 3, 1)


def load(rows, kind=None):
    who, when, items = zip(*rows, strict=True)
    table = pa.table({"who": who, "when": pa.array(when, kind), "item": items})
    return tm.transactions(table, customer="who", time="when", item="item")


def frozen(pattern):
    return tuple(map(tuple, pattern))


def listed(found):
    return [(frozen(row["sequence"]), row["count"]) for row in found]


def counts(found):
    return {" > ".join(map("+".join, steps)): n for steps, n in listed(found)}


def diary(**customers):
    """Rows from entries such as ``ann="tea@1 jam@2"``."""
    entries = [(who, *word.split("@")) for who, text in customers.items() for word in text.split()]
    return [(who, int(day), item) for who, item, day in entries]


def test_equal_times_are_one_step_and_days_sort_as_numbers(folder):
    lines = ["a,3,pen", "a,3,ink", "b,3,ink", "b,3,pen", "c,10,ink", "c,9,pen"]
    (folder / "log.csv").write_text("\n".join(["who,day,item", *lines]))
    data = tm.transactions("log.csv", customer="who", time="day", item="item")
    assert counts(tm.sequences(data, min_count=1)) == {
        "ink": 3,
        "pen": 3,
        "ink+pen": 2,
        "pen > ink": 1,
    }


def test_a_gap_is_inclusive_and_a_later_match_may_be_the_one_that_fits():
    data = load(diary(a="pen@1 pen@30 ink@31", b="pen@1 nib@3 ink@5", c="pen@1 ink@3"))
    assert counts(tm.sequences(data, min_count=1))["pen > ink"] == 3
    found = counts(tm.sequences(data, min_count=1, max_gap=2))
    assert (found["pen > ink"], found["pen > nib > ink"]) == (2, 1)
    assert counts(tm.sequences(data, min_count=1, min_gap=4))["pen > ink"] == 2


def test_the_claims_of_gsp():
    data = load(diary(a="A@1 B@2 C@3"))
    tight = counts(tm.sequences(data, min_count=1, max_gap=1))
    assert "A > B > C" in tight
    assert "A > C" not in tight
    assert "A+B > C" in counts(tm.sequences(data, min_count=1, window=1))


def test_support_and_confidence_count_customers():
    data = load(diary(a="pen@1 ink@2 pen@3 ink@4", b="pen@1 nib@2 ink@4", c="pen@1"))
    found = tm.sequences(data, "60%")
    assert counts(found) == {"pen": 3, "ink": 2, "pen > ink": 2}
    assert list(found.rules()) == [
        {
            "antecedent": [["pen"]],
            "consequent": [["ink"]],
            "count": 2,
            "support": 2 / 3,
            "confidence": 2 / 3,
            "lift": 1,
            "median_gap": 2,
            "antecedent_count": 3,
            "consequent_count": 2,
        }
    ]
    assert "3 sequences from 3 customers" in repr(found)


@pytest.mark.parametrize("seed", range(25))
def test_rows_come_in_order_and_top_takes_the_first(seed):
    rows, timing = oracle.random_rows(seed, single=seed % 2), oracle.random_timing(seed)
    expected = oracle.ordered(oracle.frequent(rows, 1, **timing))
    assert listed(tm.sequences(load(rows), min_count=1, **timing)) == expected
    top = random.Random(seed).choice([1, 7, 40, 10_000])
    assert listed(tm.sequences(load(rows), top=top, **timing)) == expected[:top]
    longer = [pair for pair in expected if oracle.length(pair[0]) >= 3]
    assert listed(tm.sequences(load(rows), top=top, min_length=3, **timing)) == longer[:top]


def as_rules(rules):
    names = ("count", "confidence", "lift", "median_gap")
    return {
        (frozen(row["antecedent"]), frozen(row["consequent"])): tuple(row[name] for name in names)
        for row in rules
    }


@pytest.mark.parametrize("seed", range(40))
def test_rules_equal_the_oracle(seed):
    rows, timing = oracle.random_rows(seed, single=seed % 4 == 0), oracle.random_timing(seed)
    confidence = (0, 0.4, 0.5)[seed % 3]
    exact = oracle.rules(rows, 2, confidence, **timing)
    expected = {rule: tuple(map(float, values)) for rule, values in exact.items()}
    found = tm.sequences(load(rows), min_count=2, **timing)
    assert as_rules(found.rules(confidence)) == expected
    lifted = {rule for rule, values in exact.items() if values[2] >= 1}
    assert set(as_rules(found.rules(confidence, min_lift=1))) == lifted
    # The parts of these sequences are not among them, and must be counted.
    long = tm.sequences(load(rows), min_count=2, min_length=3, include="i0", **timing)
    assert as_rules(long.rules(confidence)) == {
        rule: values
        for rule, values in expected.items()
        if oracle.length(whole := rule[0] + rule[1]) >= 3 and any("i0" in step for step in whole)
    }


def test_thresholds_are_exact():
    lists = [["pen", "ink"]] * 7 + [["pen"]] * 93
    found = tm.sequences(lists, 0.07)
    assert counts(found)["pen > ink"] == 7
    assert len(found.rules(0.07)) == 1
    assert not len(found.rules(Fraction(7, 100) + Fraction(1, 10**30)))


def test_lists_and_spmf_files_agree_with_a_table(folder):
    lists = [[["1", "2"], "3", ("1",)], ["2", {"1", "3"}], [], ["1", [], "3"]]
    expected = tm.sequences(load(diary(a="1@1 2@1 3@2 1@3", b="2@1 1@2 3@2", d="1@1 3@3")), top=99)
    assert listed(tm.sequences(lists, top=99)) == listed(expected)
    assert tm.sequences(lists, top=1).provenance.baskets == 4
    assert counts(tm.sequences(lists, top=99, max_gap=1))["1 > 3"] == 1
    (folder / "log.txt").write_text("1 2 -1 3 -1 1 -1 -2\n2 -1 1 3 -1 -2\n1 -1 3 -1 -2\n")
    from_file = tm.sequences(tm.transactions("log.txt", layout="spmf"), top=99)
    assert [(str(steps).replace("'", ""), n) for steps, n in listed(from_file)] == [
        (str(steps).replace("'", ""), n) for steps, n in listed(expected)
    ]
    assert tm.sequences([[7, 8], [7]], top=1)[0]["sequence"] == [[7]]


@pytest.mark.parametrize("lists", [[], [[]], [[[]], []]])
def test_no_data_is_an_empty_answer_that_says_why(lists):
    found = tm.sequences(lists, min_count=1)
    assert found.to_arrow().num_rows == found.rules().to_arrow().num_rows == 0
    assert found.provenance.notes


def test_an_empty_answer_names_the_best_item():
    found = tm.sequences([["pen"], ["ink"], ["pen"]], min_count=3, max_gap=1)
    assert "bought by 2 of 3 customers" in found.provenance.notes[0]


@pytest.mark.parametrize(
    "gap", [dt.timedelta(days=3), np.timedelta64(3, "D"), "3d", "3 days", "2d24h", "72h", "3.9d"]
)
@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("s"), pa.timestamp("ns", "UTC")])
def test_durations_on_any_type_of_time(gap, kind):
    rows = oracle.random_rows(3)
    dated = [(who, START + dt.timedelta(days=day), item) for who, day, item in rows]
    found = tm.sequences(load(dated, kind), min_count=2, max_gap=gap)
    assert dict(listed(found)) == oracle.frequent(rows, 2, max_gap=3)
    gaps = {
        rule: values[3] / dt.timedelta(days=1) for rule, values in as_rules(found.rules()).items()
    }
    assert gaps == {rule: values[3] for rule, values in oracle.rules(rows, 2, max_gap=3).items()}


def test_times_with_zones_are_instants(folder):
    lines = [
        "a,2025-03-01T12:00:00+09:00,pen",
        "a,2025-03-01T08:00:00+00:00,ink",
        "a,2025-03-01T03:00:00-05:00,nib",
    ]
    (folder / "log.csv").write_text("\n".join(["who,at,item", *lines]))
    data = tm.transactions("log.csv", customer="who", time="at", item="item")
    assert "pen > ink+nib" in counts(tm.sequences(data, min_count=1, max_gap="5h"))
    # The clocks go forward on this night, so noon to noon is 23 hours.
    noons = [dt.datetime(2025, 3, day, 12, tzinfo=ZoneInfo("Europe/Paris")) for day in (29, 30)]
    data = load([("a", noons[0], "pen"), ("a", noons[1], "ink")])
    assert "pen > ink" in counts(tm.sequences(data, min_count=1, max_gap="23h"))


def test_gaps_between_decimals_and_between_extremes():
    data = load([("a", 0.7, "pen"), ("a", 0.8, "ink"), ("b", 0.2, "pen"), ("b", 0.3, "ink")])
    assert counts(tm.sequences(data, min_count=1, min_gap=0.1, max_gap=0.1))["pen > ink"] == 2
    data = load([("a", -(2**63), "pen"), ("a", 2**63 - 1, "ink")])
    assert "pen > ink" not in counts(tm.sequences(data, min_count=1, max_gap=5))
    assert "pen > ink" in counts(tm.sequences(data, min_count=1, min_gap=5))


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_missing_times_and_customers_are_left_out_and_reported(missing, caplog):
    rows = [(who, float(day), item) for who, day, item in oracle.random_rows(5)]
    extra = [("c0", missing, "i1"), ("new", missing, "i2"), (None, 3.0, "i0")]
    found, clean = (tm.sequences(load(each), 0.2) for each in (rows + extra, rows))
    assert found.to_arrow() == clean.to_arrow()
    assert found.provenance.notes == (
        "Left out 1 purchase with no value in column 'who'.",
        "Left out 2 purchases with no value in column 'when'.",
    )
    assert "no value in column 'when'" in caplog.text


def test_a_slice_returns_and_a_basket_column(shop_sales):
    roles = {"customer": "customer", "time": "bought_at", "item": "product"}
    data = tm.transactions(shop_sales, basket="order_id", **roles).where("store = 3")
    rows = shop_sales.filter(pc.equal(shop_sales["store"], 3))
    found, expected = (
        tm.sequences(each, min_count=10, max_length=2)
        for each in (data, tm.transactions(rows, **roles))
    )
    assert len(found) > 100
    assert found.to_arrow() == expected.to_arrow()
    assert found.provenance.slice == "store = 3"
    table = pa.table({"who": ["a"] * 3, "day": [1, 2, 2], "item": list("xyy"), "n": [1, 1, -1]})
    netted = tm.transactions(table, customer="who", time="day", item="item", quantity="n")
    assert counts(tm.sequences(netted, min_count=1)) == {"x": 1}


def test_finds_the_sequences_planted_in_the_shop(shop_sales):
    data = tm.transactions(shop_sales, customer="customer", time="bought_at", item="product")
    rules = tm.sequences(data, "2%", max_gap="14d", max_length=2).rules().sort("lift").head(10)
    best = {(rule["antecedent"][0][0], rule["consequent"][0][0]) for rule in rules}
    assert best >= {(*each.antecedent, each.consequent) for each in tm.synthetic.PLANTED_SEQUENCES}


def test_without_a_threshold_the_answer_is_readable():
    found = tm.sequences(load(oracle.random_rows(1, customers=60)))
    assert 0 < len(found) <= 1000
    assert "No threshold was given" in found.provenance.notes[0]
    # At 100% there is nothing here, and at 50% there are 2**30 patterns.
    found = tm.sequences([list(range(30))] * 3 + [[99]])
    assert found["sequence"].to_pylist() == [[[item]] for item in range(30)]
    assert "only the shortest" in found.provenance.notes[0]


def test_an_explosion_is_refused_with_a_threshold_that_fits():
    lists = [list(range(40))] * 2 + [[0, 1]]
    with pytest.raises(tm.TooManyResults, match=r"`min_count=3` gives 3.*`max_length`") as refusal:
        tm.sequences(lists, min_count=2)
    assert refusal.value.min_count == 3
    assert len(tm.sequences(lists, min_count=2, max_length=2)) == 820


def test_results_come_back_from_their_tables():
    found = tm.sequences(load(oracle.random_rows(2)), min_count=2, window=1).sort("sequence")
    back = tm.Sequences.from_arrow(found.to_arrow(), found.provenance)
    assert back.to_arrow() == found.to_arrow()
    rules = found.rules(0.3).to_arrow()
    assert tm.SequenceRules.from_arrow(rules, found.provenance).to_arrow() == rules
    again = back.rules(0.3)
    assert again.to_arrow().drop("median_gap") == rules.drop("median_gap")
    assert "no `median_gap`" in again.provenance.notes[0]
    longer = tm.Sequences.from_arrow(found.where("len(sequence) > 1").to_arrow(), found.provenance)
    with pytest.raises(tm.TidemineError, match="counts of the parts"):
        longer.rules()


NUMBERED, DATED = [("a", 1, "pen")], [("a", START, "pen")]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (NUMBERED, {"max_gap": "14d"}, r"`max_gap` is a duration \(14d\), but column 'when'"),
        (NUMBERED, {"window": dt.timedelta(hours=1)}, "`window` is a duration .* 'when'"),
        (DATED, {"min_gap": 14}, "'when' holds times, so `min_gap` needs a unit, such as 14d"),
        (DATED, {"max_gap": "1M"}, "`max_gap` must be a number or a duration"),
        (DATED, {"max_gap": np.timedelta64(1, "M")}, "`max_gap` must be"),
        (DATED, {"max_gap": dt.timedelta(days=-1)}, "not negative"),
        (NUMBERED, {"max_gap": "5%"}, "`max_gap` must be"),
        (NUMBERED, {"window": float("nan")}, "`window` must be"),
        (DATED, {"min_gap": "2w", "max_gap": "1d"}, r"`min_gap` \(14d\) is above `max_gap`"),
        ([("a", "soon", "pen")], {}, "'when'"),
        ([("a", None, "pen")], {}, "No purchase has a value in both 'who' and 'when'"),
        (NUMBERED, {"include": "pens"}, "Did you mean 'pen'"),
        (NUMBERED, {"include": "pen", "exclude": ["pen"]}, "both `include` and `exclude`"),
        (NUMBERED, {"min_length": 3, "max_length": 2}, "`max_length` must be"),
    ],
)
def test_bad_questions_are_refused(rows, options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.sequences(load(rows), min_count=1, **options)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tm.transactions([["pen"]]), "Name the `customer` and `time` columns"),
        (lambda: "sales.csv", "tidemine.transactions first"),
        (lambda: pa.table({"a": [1]}), "tidemine.transactions first"),
        (lambda: ["pen ink"], "customer 1 is of type str"),
        (lambda: [["pen"], {"pen", "ink"}], "customer 2 is of type set"),
        (lambda: 7, "from a source or from lists"),
        (lambda: [["pen"]], "positions, not times"),
    ],
)
def test_bad_sources_are_refused(make, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.sequences(make(), min_count=1, max_gap="1d")


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("dated", [False, True])
def test_results_come_back_from_files(folder, suffix, dated):
    rows = [
        (who, START + dt.timedelta(hours=7 * day) if dated else day, f"{item} > é, +")
        for who, day, item in oracle.random_rows(4)
    ]
    found = tm.sequences(load(rows), min_count=2)
    for result in (found, found.rules(), found.head(0)):
        result.write(f"out.{suffix}")
        back = tm.read(f"out.{suffix}", kind=None if len(result) else "sequences")
        assert type(back) is type(result)
        assert list(back) == list(result)
    found.write(f"out.{suffix}")
    assert tm.read(f"out.{suffix}").rules()["lift"] == found.rules()["lift"]
