import math
import random
import subprocess
import sys
from itertools import combinations

import pytest

from tests.oracle import itemsets as oracle
from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.patterns import candidates, pairs
from tidemine.patterns.counting import count_in
from tidemine.patterns.methods import METHODS, apriori, projection, sample
from tidemine.runtime.errors import TooManyResults

EXAMPLE = ["ACD", "BCE", "ABCE", "BE"]


class Batches(Source):
    """Baskets in batches that each have labels of their own. It notes how often it is read."""

    def __init__(self, baskets, size=None):
        size = size or len(baskets) or 1
        self.parts = [Sets.from_lists(baskets[i : i + size]) for i in range(0, len(baskets), size)]
        self.reads = 0

    def __len__(self):
        return sum(map(len, self.parts))

    def batches(self):
        self.reads += 1
        yield from self.parts

    def where(self, condition):
        raise AssertionError("a method never narrows its source")

    def load(self):
        raise AssertionError("a method never loads its source whole")


def run(method, source, min_count, max_length=None, max_results=10**6):
    return METHODS[method](source, min_count, max_length=max_length, max_results=max_results)


def as_dict(found):
    items = [tuple(sorted(s)) for s in found.sets.to_lists()]
    assert len(set(items)) == len(items)
    return dict(zip(items, found.counts.tolist(), strict=True))


def sparse_baskets(size=3000):
    rng = random.Random(0)
    themes = [rng.sample(range(150), 4) for _ in range(60)]
    return [
        rng.choice(themes)[: rng.randint(2, 4)] + rng.sample(range(150), 2) for _ in range(size)
    ]


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    @pytest.mark.parametrize("seed", range(16))
    def test_equals_brute_force(self, method, seed):
        baskets, least, longest = (
            oracle.random_baskets(seed),
            1 + seed,
            [None, None, 1, 2, 3][seed % 5],
        )
        found = run(method, Batches(baskets, 25 * (seed % 2)), least, longest)
        assert as_dict(found) == oracle.frequent(baskets, least, longest)
        assert found.method == method

    @pytest.mark.parametrize("batch", [None, 700])
    def test_little_memory_changes_nothing(self, method, batch, monkeypatch):
        monkeypatch.setattr(candidates, "PIECE", 3000)
        monkeypatch.setattr(candidates, "_STEP", 1000)
        monkeypatch.setattr(pairs, "_HELD", 800)
        monkeypatch.setattr(pairs, "_TASK", 300)
        monkeypatch.setattr(apriori, "_BUCKETS", 8)
        monkeypatch.setattr(projection, "_CHUNK", 500)
        monkeypatch.setattr(projection, "_RECENT", 2)
        baskets = sparse_baskets()
        assert as_dict(run(method, Batches(baskets, batch), 4)) == oracle.frequent(baskets, 4)

    def test_many_dense_baskets(self, method):
        baskets = oracle.random_baskets(3, baskets=8000, items=6, density=0.8)
        assert as_dict(run(method, Batches(baskets), 50)) == oracle.frequent(baskets, 50)

    @pytest.mark.parametrize("baskets", [[], [[]], [["a"]], [["a"], ["b"]], [[], ["a", "b", "c"]]])
    @pytest.mark.parametrize("least", [1, 5])
    @pytest.mark.parametrize("batch", [None, 1])
    def test_nothing_much(self, method, baskets, least, batch):
        assert as_dict(run(method, Batches(baskets, batch), least)) == oracle.frequent(
            baskets, least
        )

    def test_the_limit_is_inclusive(self, method):
        assert len(run(method, Batches(EXAMPLE), 2, max_results=9).sets) == 9
        with pytest.raises(TooManyResults):
            run(method, Batches(EXAMPLE), 2, max_results=8)

    @pytest.mark.parametrize("items", [60, 1000, 10_000])
    def test_an_explosion_is_refused(self, method, items, monkeypatch):
        monkeypatch.setattr(candidates, "PIECE", 1 << 20)
        with pytest.raises(TooManyResults):
            run(method, Batches([range(items)] * 2), 2, max_results=600_000)

    def test_scans_are_those_that_the_source_saw(self, method):
        source = Batches(sparse_baskets(), 1000)
        assert run(method, source, 10).work["scans"] == source.reads


def test_count_in_scans_once():
    source, wanted = Batches(EXAMPLE, 3), Sets.from_lists(["BE", "", "D", "Z"])
    assert count_in(source, wanted).tolist() == [3, 4, 1, 0]
    assert source.reads == 1


def test_the_table_imports_no_method():
    code = (
        "import sys, tidemine.patterns.methods; print([m for m in sys.modules if 'methods.' in m])"
    )
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "tidemine" not in shown.stdout


def test_apriori_counts_the_frequent_sets_and_the_border_in_a_scan_a_level():
    work = run("apriori", Batches(EXAMPLE, 2), 2).work
    assert (work["candidates"], work["scans"]) == (12, 3)


def test_the_hash_tree_spares_most_subset_tests(monkeypatch):
    baskets = sparse_baskets()

    def work(buckets):
        monkeypatch.setattr(apriori, "_BUCKETS", buckets)
        return run("apriori", Batches(baskets), 10, 3).work

    triples = work(1)["candidates"] - 150 - 150 * 149 // 2
    every_test = triples * sum(len(set(basket)) >= 3 for basket in baskets)
    assert work(1)["subset_tests"] == every_test
    assert work(4096)["subset_tests"] < work(64)["subset_tests"] < every_test / 50


def test_a_group_is_counted_in_just_the_baskets_that_hold_its_prefix():
    # From commonest to rarest the items are a, b, c, d, so a prefix is all but a set's first.
    baskets = ["abcd"] * 3 + ["abc"] * 2 + ["ab"] * 20 + ["a"] * 30
    prefixes = {each[1:] for size in (2, 3) for each in combinations("abcd", size)}
    work = run("projection", Batches(baskets), 3, 3).work
    assert work["projected_baskets"] == sum(oracle.count(baskets, p) for p in prefixes) == 44


@pytest.mark.parametrize("buckets", [1, 16, 4096])
def test_queueing_at_the_root_changes_neither_counts_nor_tests(monkeypatch, buckets):
    monkeypatch.setattr(apriori, "_BUCKETS", buckets)
    baskets, tests = sparse_baskets(), set()
    for queue in (False, True):
        monkeypatch.setattr(apriori, "_should_queue", lambda *_, queue=queue: queue)
        found = run("apriori", Batches(baskets, 2000), 6)
        assert as_dict(found) == oracle.frequent(baskets, 6)
        tests.add(found.work["subset_tests"])
    assert len(tests) == 1


def sampled(source, min_count, size, seed, max_results=10**6):
    options = {"max_length": None, "max_results": max_results, "size": size, "seed": seed}
    return sample.sample(source, min_count, **options)


def test_sampling_takes_one_scan_after_the_draw_when_the_border_holds():
    baskets = sparse_baskets(12_000)
    source = Batches(baskets, 5000)
    found = sampled(source, 60, 6000, 0)
    assert as_dict(found) == oracle.frequent(baskets, 60)
    assert found.sets.lengths.max() == 4
    assert (source.reads, found.work["unforeseen_candidates"]) == (2, 0)
    assert found.work["sample_min_count"] < 30


def test_sampling_is_exact_for_every_seed_however_bad_the_sample():
    reads = set()
    for seed in range(40):
        baskets = oracle.random_baskets(seed, items=7)
        source = Batches(baskets, 30)
        found = sampled(source, 6, 1 + seed % 5, seed)
        assert as_dict(found) == oracle.frequent(baskets, 6)
        assert found.work["scans"] == source.reads
        reads.add(source.reads)
    assert max(reads) > 3


def test_a_sample_that_explodes_does_not_refuse_a_small_answer():
    baskets = [[item] for item in range(30)] * 3 + [range(30)] * 2
    found = sampled(Batches(baskets), 5, 88, 0, max_results=30)
    assert as_dict(found) == {(item,): 5 for item in range(30)}


@pytest.mark.parametrize("count", [1, 30, 200, 1000, 1900])
@pytest.mark.parametrize("size", [100, 1000, 1990, 2000])
def test_the_lowered_threshold_misses_as_seldom_as_promised(count, size):
    lowered = sample.lowered_count(count, 2000, size)
    # At the floor of 1 the threshold can go no lower, and the border catches what is missed.
    ways = sum(math.comb(count, k) * math.comb(2000 - count, size - k) for k in range(lowered))
    assert lowered == 1 or ways / math.comb(2000, size) <= sample.MISS
