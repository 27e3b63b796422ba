import itertools
import random

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm
from tests.oracle import sequences as oracle
from tidemine.patterns.sequences import reading
from tidemine.patterns.sequences.counting import count
from tidemine.patterns.sequences.engine import Constraints, mine
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.patterns import Patterns
from tidemine.patterns.sequences.timing import Timing
from tidemine.runtime.threads import STOP


def histories_of(rows):
    table = pa.table(dict(zip(("who", "day", "item"), zip(*rows, strict=True), strict=True)))
    data = tm.transactions(table, customer="who", time="day", item="item")
    return reading.from_transactions(data)[0]


def as_dict(found):
    patterns = [tuple(map(tuple, each)) for each in found.patterns.to_arrow().to_pylist()]
    assert len(set(patterns)) == len(patterns)
    return dict(zip(patterns, found.counts.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(80))
def test_equals_the_oracle_under_any_timing(seed):
    rows, timing = oracle.random_rows(seed, single=seed % 4 == 0), oracle.random_timing(seed)
    least = 1 + seed % 3
    found = mine(histories_of(rows), least, Constraints(Timing.parse(**timing)))
    assert as_dict(found) == oracle.frequent(rows, least, **timing)


@pytest.mark.parametrize("seed", range(30))
def test_equals_the_oracle_with_one_item_a_step(seed):
    rows = oracle.random_rows(seed, customers=20, items=3 + seed % 6, single=True)
    assert as_dict(mine(histories_of(rows), 1 + seed % 4)) == oracle.frequent(rows, 1 + seed % 4)


@pytest.mark.parametrize("seed", range(60))
def test_constraints_select_and_never_change_a_count(seed):
    rng = random.Random(seed)
    rows = oracle.random_rows(seed, customers=12, single=seed % 2)
    timing = oracle.random_timing(seed) if seed % 3 == 0 else {}
    items = rng.sample(["i0", "i1", "i2", "i3"], 3)
    include, exclude = tuple(items[: rng.randint(0, 2)]), tuple(items[2 : rng.randint(2, 3)])
    shortest = rng.randint(1, 3)
    longest = rng.choice([None, shortest, shortest + 1])
    wanted = Constraints(Timing.parse(**timing), shortest, longest, include, exclude)
    expected = {
        pattern: n
        for pattern, n in oracle.frequent(rows, 2, **timing).items()
        if shortest <= oracle.length(pattern) <= (longest or 99)
        and set(include) <= set(itertools.chain(*pattern))
        and not set(exclude) & set(itertools.chain(*pattern))
    }
    histories = histories_of(rows)
    assert as_dict(mine(histories, 2, wanted, max_results=len(expected))) == expected
    if expected:
        with pytest.raises(tm.TooManyResults):
            mine(histories, 2, wanted, max_results=len(expected) - 1)


@pytest.mark.parametrize("seed", range(40))
def test_counts_given_patterns(seed):
    rows, timing = oracle.random_rows(seed), oracle.random_timing(seed)
    elsewhere = list(oracle.frequent(oracle.random_rows(seed + 1, items=5), 2, window=1))
    patterns = random.Random(seed).choices(elsewhere, k=60)
    counts = count(histories_of(rows), Patterns.from_lists(patterns), Timing.parse(**timing))
    assert counts.tolist() == [oracle.count(rows, each, **timing) for each in patterns]


@pytest.mark.parametrize("seed", range(12))
def test_rare_items_are_counted_like_common_ones(monkeypatch, seed):
    monkeypatch.setattr("tidemine.patterns.sequences.common.MOST_WORDS", seed % 3)
    rows = oracle.random_rows(seed, customers=12)
    rows += [(f"{i}-{j}", day, f"x{i}") for i in range(63) for j in range(7) for day in (0, 9)]
    timing = oracle.random_timing(seed)
    histories = histories_of(rows)
    found = mine(histories, 2, Constraints(Timing.parse(**timing)))
    ours = {pattern: n for pattern, n in as_dict(found).items() if pattern[0][0][0] == "i"}
    assert ours == oracle.frequent([row for row in rows if row[2][0] == "i"], 2, **timing)
    assert np.array_equal(count(histories, found.patterns, Timing.parse(**timing)), found.counts)


def test_the_two_searches_and_counting_agree_on_longer_histories(monkeypatch):
    rng = np.random.default_rng(0)
    lists = [rng.zipf(1.4, rng.integers(0, 45)).clip(max=90).tolist() for _ in range(400)]
    histories = reading.from_lists(lists)
    found = mine(histories, 45)
    assert len(found) > 2_000
    assert as_dict(mine(histories, 45, Constraints(Timing.parse(max_gap=99)))) == as_dict(found)
    assert np.array_equal(count(histories, found.patterns), found.counts)
    monkeypatch.setenv("TIDEMINE_THREADS", "1")
    assert as_dict(mine(histories, 45)) == as_dict(found)


@pytest.mark.parametrize("timing", [{}, {"max_gap": 1}])
def test_a_very_long_pattern_is_found_and_counted(timing):
    histories, timing = reading.from_lists([["tea"] * 700] * 2), Timing.parse(**timing)
    found = mine(histories, 2, Constraints(timing))
    assert sorted(found.patterns.lengths) == list(range(1, 701))
    assert set(count(histories, found.patterns, timing)) == {2}


@pytest.mark.parametrize("timing", [{}, {"max_gap": 1}])
def test_a_run_of_one_item_is_refused_in_little_memory(timing):
    before = pa.default_memory_pool().total_bytes_allocated()
    with pytest.raises(tm.TooManyResults, match=r"over 1,000 items.*`max_length`.*leaves none"):
        tm.sequences([[1] * 20_000] * 2, min_count=2, **timing)
    assert pa.default_memory_pool().total_bytes_allocated() - before < 20_000_000
    assert len(tm.sequences([[1] * 1010] * 2, top=3, **timing)) == 3


@pytest.mark.parametrize("timing", [{}, {"max_gap": 1}])
@pytest.mark.parametrize("shortest", [1, 60])
def test_the_limit_on_length_is_exact_where_no_dive_meets_it(monkeypatch, timing, shortest):
    for module in ("answer", "engine", "timed", "workspace"):
        monkeypatch.setattr(f"tidemine.patterns.sequences.{module}.LONGEST_UNASKED", 50)

    def ask(length, **options):
        histories = [["a"]] * 3 + [["b"] * length] * 2
        return tm.sequences(histories, min_count=2, min_length=shortest, **timing, **options)

    assert len(ask(50)) == (51 if shortest == 1 else 0)
    assert len(ask(70, max_length=60)) == (61 if shortest == 1 else 1)
    with pytest.raises(tm.TooManyResults, match="over 50 items"):
        ask(51)


def test_only_patterns_that_occur_are_counted():
    found = mine(reading.from_lists([[f"a{i}", f"b{i}"] for i in range(50)] * 2), 2)
    assert (len(found), found.candidates) == (150, 50)


@pytest.mark.parametrize(
    ("history", "timing"),
    [
        (list(range(40)), {}),
        (list(range(40, 0, -1)), {}),
        (["tea", "jam"] * 40, {}),
        ([list(range(40))], {}),
        ([["tea", "jam", "oat"]] * 40, {"max_gap": 1}),
    ],
)
def test_one_long_pattern_proves_an_explosion(history, timing):
    histories, wanted = reading.from_lists([history] * 2), Constraints(Timing.parse(**timing))
    before = pa.default_memory_pool().total_bytes_allocated()
    with pytest.raises(tm.TooManyResults):
        mine(histories, 2, wanted, max_results=2_000_000)
    assert pa.default_memory_pool().total_bytes_allocated() - before < 8 * 2_000_000


@pytest.mark.parametrize("seed", range(12))
def test_blocks_and_batches_of_any_size_give_the_same_answer(monkeypatch, seed):
    monkeypatch.setattr("tidemine.patterns.sequences.timed.BLOCK", 1 + seed)
    monkeypatch.setattr("tidemine.patterns.sequences.timed._BREADTH", 3)
    rows, timing = oracle.random_rows(seed, customers=14), oracle.random_timing(seed)
    found = mine(histories_of(rows), 2, Constraints(Timing.parse(**timing), min_length=3))
    expected = oracle.frequent(rows, 2, **timing)
    assert as_dict(found) == {p: n for p, n in expected.items() if oracle.length(p) >= 3}


@pytest.mark.parametrize(("module", "timing"), [("plain", {}), ("timed", {"max_gap": 9})])
def test_the_search_heeds_a_request_to_stop(monkeypatch, module, timing):
    def stopped(worker, tasks, label):
        control = np.zeros(32, np.int64)
        control[STOP] = 1
        return [worker(control)]

    monkeypatch.setattr(f"tidemine.patterns.sequences.{module}.cooperate", stopped)
    histories = reading.from_lists([["tea", "jam"]])
    assert not len(mine(histories, 1, Constraints(Timing.parse(**timing), min_length=2)))


@pytest.mark.parametrize("seed", range(10))
def test_merged_blocks_are_the_whole_and_a_subset_is_its_customers(seed):
    rows = oracle.random_rows(seed, customers=12)
    merged = Histories.merge([histories_of(rows[start::3]) for start in range(3)])
    assert len(merged) == 12
    assert as_dict(mine(merged, 2)) == oracle.frequent(rows, 2)
    some = merged.of(pa.array(["c1", "c5", "c7", "nobody"]))
    theirs = [row for row in rows if row[0] in ("c1", "c5", "c7")]
    assert as_dict(mine(some, 1)) == oracle.frequent(theirs, 1)


def test_blocks_meet_on_the_finer_clock_and_numbers_do_not_meet_times():
    day = np.datetime64("2025-01-01").item()
    dated = histories_of([("ann", day, "tea")])
    timed = histories_of([("ann", np.datetime64("2025-01-01T06:00").item(), "jam")])
    merged, pattern = Histories.merge([dated, timed]), Patterns.from_lists([[["tea"], ["jam"]]])
    counts = [count(merged, pattern, Timing.parse(max_gap=gap))[0] for gap in ("6h", "5h59m")]
    assert counts == [1, 0]
    with pytest.raises(tm.TidemineError, match="'day' holds numbers in one block"):
        Histories.merge([dated, histories_of([("ann", 3, "jam")])])
