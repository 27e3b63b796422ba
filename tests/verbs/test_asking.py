"""What every verb owes its source."""

import pyarrow as pa
import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tidemine.data.source import MiningSource
from tidemine.patterns import engine
from tidemine.patterns.counting import count_sets

VERBS = {
    "itemsets": lambda source: tm.itemsets(source, min_count=1),
    "rules": lambda source: tm.rules(source, min_count=1),
    "highlights": lambda source: tm.rules(source, min_count=1).highlights(),
    "later rules": lambda source: tm.itemsets(source, min_count=1).rules(),
    "sequences": lambda source: tm.sequences(source, min_count=1),
    "compare": lambda source: tm.compare(source, source, min_count=1, resamples=0),
}


@pytest.mark.parametrize("verb", VERBS)
def test_a_result_is_never_written_over_its_input(verb, tmp_path):
    path, text = tmp_path / "sales.csv", "who,day,item\na,1,tea\na,1,jam\na,2,oat\n"
    path.write_text(text)
    sales = tm.transactions(path, customer="who", time="day", item="item").where("day > 0")
    with pytest.raises(tm.TidemineError, match=path.name):
        VERBS[verb](sales).write(path)
    assert path.read_text() == text


def test_a_result_is_never_written_over_its_taxonomy(tmp_path):
    path = tmp_path / "products.csv"
    path.write_text("item,kind\ntea,drink\n")
    taxonomy = tm.Taxonomy(path, item="item", levels=["kind"])
    with pytest.raises(tm.TidemineError, match=path.name):
        tm.itemsets([["tea"]], min_count=1, taxonomy=taxonomy).write(path)


class Sealed(MiningSource):
    """Baskets that can be counted and never read."""

    loadable = has_customers = False

    def __init__(self, baskets):
        self.baskets, self.releases = tm.transactions(baskets).baskets, 0

    def __len__(self):
        return len(self.baskets)

    def load(self):
        raise tm.TidemineError("sealed")

    where = load

    def catalogue(self):
        return self.baskets.labels

    def release(self):
        self.releases += 1

    def frequent(self, min_count, *, max_length, method, max_results):
        return engine.mine(self.baskets, min_count, max_length=max_length, max_results=max_results)

    def count(self, sets):
        return count_sets(self.baskets, sets)


@pytest.mark.parametrize("options", [{}, {"kind": "closed"}, {"consequent": "i1", "exclude": "i2"}])
def test_a_source_that_keeps_its_baskets_gives_the_same_rules(options):
    baskets = oracle.random_baskets(3, density=0.6)
    found = tm.rules(source := Sealed(baskets), min_count=9, **options)
    assert list(found) == list(tm.rules(baskets, min_count=9, **options)) != []
    assert "lower bound on lift" in found.highlights().provenance.notes[-1]
    assert source.releases == 1


def test_a_source_is_released_after_a_refusal():
    source = Sealed([["tea", "jam"]])
    with pytest.raises(tm.TidemineError, match="in memory"):
        tm.rules(source, min_count=1, measures=["adjusted_lift"])
    assert source.releases == 1


def test_sources_that_keep_their_baskets_are_compared_without_resampling():
    a, b = (oracle.random_baskets(seed, 300, 5) for seed in (1, 2))
    found, loaded = tm.compare(Sealed(a), Sealed(b), 0.1), tm.compare(a, b, 0.1, resamples=0)
    assert (found.deviation, found.p_value) == (loaded.deviation, None)
    columns = ["items", "count_a", "count_b", "q_value"]
    assert found.sort("items").to_arrow().select(columns) == loaded.sort("items").to_arrow().select(
        columns
    )


def test_a_measure_that_is_nan_passes_no_comparison():
    found = tm.rules([["nib", "ink", "bag"], ["bag"]], min_count=1, measures=["conviction"])
    assert ["bag"] not in found.where("conviction > 2")["consequent"].to_pylist()
    assert len(found.where("conviction IS NULL")) == 3


def test_on_a_table_adjusted_lift_is_lift_and_one_range_stands_for_its_kin():
    ages = list(range(20, 70)) * 20
    table = pa.table({"age": ages, "plan": ["youth" if age < 30 else "full" for age in ages]})
    rows = tm.transactions(table, layout="records")
    found = tm.rules(rows, 0.02, consequent="plan=youth", measures=["adjusted_lift"])
    assert found["adjusted_lift"] == found["lift"]
    assert len(found.highlights()) == 1 < len(found)
