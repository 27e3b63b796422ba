import math
import random
from fractions import Fraction
from itertools import combinations

import pyarrow as pa
import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tests.oracle import measures as naive
from tidemine.patterns.rules.measures import MEASURES


def table(rules):
    rows = {
        (tuple(r["antecedent"]), tuple(r["consequent"])): (
            r["count"],
            r["antecedent_count"],
            r["consequent_count"],
        )
        for r in rules
    }
    assert len(rows) == len(rules)
    return rows


def column(rules, name):
    return {(tuple(r["antecedent"]), tuple(r["consequent"])): r[name] for r in rules}


def small(seed):
    return oracle.random_baskets(seed, baskets=30, items=6)


@pytest.mark.parametrize("max_consequent", [None, 1, 2])
def test_every_split_equals_the_oracle(max_consequent):
    for seed in range(20):
        confidence = random.Random(seed).choice([0, 0.5, 0.8, 1, 1 / 3])
        found = tm.rules(small(seed), None, confidence, min_count=3, max_consequent=max_consequent)
        assert table(found) == oracle.rules(small(seed), 3, confidence, max_consequent), seed


def random_constraints(rng, items):
    options = {}
    for name in ("antecedent", "consequent"):
        if rng.random() < 0.4:
            options[name] = rng.sample(items, rng.randint(1, len(items) - 1))
    free = rng.sample(items, len(items))
    for name in ("include", "exclude", "antecedent_contains", "consequent_contains"):
        item = free.pop()
        if rng.random() < 0.25 and item in options.get(name.removesuffix("_contains"), items):
            options[name] = [item]
    return options


def obeys(left, right, options):
    left, right = set(left), set(right)
    return (
        left <= set(options.get("antecedent", left))
        and right <= set(options.get("consequent", right))
        and left >= set(options.get("antecedent_contains", ()))
        and right >= set(options.get("consequent_contains", ()))
        and left | right >= set(options.get("include", ()))
        and not (left | right) & set(options.get("exclude", ()))
    )


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("method", ["auto", "apriori"])
def test_constraints_only_select(kind, method):
    kinds = {"all": oracle.frequent, "closed": oracle.closed, "maximal": oracle.maximal}
    for seed in range(60 if method == "auto" else 15):
        rng, baskets = random.Random(seed), oracle.random_baskets(seed, 30, 6, density=0.7)
        options = random_constraints(rng, sorted({item for basket in baskets for item in basket}))
        most, sets = rng.choice([None, 1, 2]), kinds[kind](baskets, 2)
        expected = {
            rule: counts
            for rule, counts in oracle.rules(baskets, 2, 0.4, most).items()
            if obeys(*rule, options) and tuple(sorted(rule[0] + rule[1])) in sets
        }
        options |= {"min_confidence": 0.4, "max_consequent": most}
        try:
            found = tm.rules(baskets, min_count=2, kind=kind, method=method, **options)
        except tm.TidemineError as refusal:
            assert "`exclude` bars all" in str(refusal)  # noqa: PT017
            assert not expected
            continue
        assert table(found) == expected, (seed, options)
        assert found.provenance.baskets == len(baskets)
        on_sets = {name: options.pop(name, None) for name in ("include", "exclude")}
        later = tm.itemsets(baskets, min_count=2, kind=kind, **on_sets).rules(**options)
        assert later.to_arrow().equals(found.to_arrow())


def test_confidence_is_compared_exactly():
    baskets = [["nib", "ink"]] * 4 + [["nib"], ["pad"]]
    assert len(tm.rules(baskets, min_count=1, min_confidence=0.8)) == 2
    assert len(tm.rules(baskets, min_count=1, min_confidence="0.80000000000000000000001")) == 1


def test_measures_equal_their_definitions():
    names = [name for name in MEASURES if name in naive.FORMULAS]
    for seed in range(8):
        baskets = [[*basket, "bag"] for basket in small(seed)]
        for rule in tm.rules(baskets, min_count=2, max_length=3, measures=names):
            counts = len(baskets), rule["antecedent_count"], rule["consequent_count"], rule["count"]
            for name in names:
                expected = pytest.approx(float(naive.FORMULAS[name](*counts)), nan_ok=True)
                assert rule[name] == expected, (name, counts)


def test_fisher_holds_far_into_the_tail():
    baskets = [["a", "b"]] * 300 + [["a"]] * 700 + [["b"]] * 200 + [["c"]] * 3800
    p = tm.rules(baskets, min_count=1, measures="fisher_p")[0]["fisher_p"]
    assert math.log(p) == pytest.approx(math.log(naive.fisher(5000, 1000, 500, 300)))


def test_p_values_are_corrected_for_every_rule_tested():
    baskets = oracle.random_baskets(4, baskets=200, items=5, density=0.4)
    tested = len(oracle.rules(baskets, 5))
    found = tm.rules(baskets, None, 0.6, min_count=5, measures=["fisher_p", "adjusted_p"])
    assert found.provenance.work["rules_tested"] == tested > len(found)
    assert [r["adjusted_p"] for r in found] == [min(1, r["fisher_p"] * tested) for r in found]
    kept = tm.rules(baskets, None, 0.6, min_count=5, max_p=0.01)
    assert table(kept) == table(found.where("adjusted_p <= 0.01")) != {}


@pytest.mark.parametrize("options", [{}, {"consequent": ["i1"]}, {"kind": "closed"}])
def test_improvement_looks_at_every_more_general_rule(options):
    for seed in range(8):
        baskets = oracle.random_baskets(seed, 30, 5, density=0.7)
        found = tm.rules(baskets, min_count=2, measures=["improvement"], **options)
        exact = {rule: naive.improvement(baskets, *rule) for rule in table(found)}
        assert column(found, "improvement") == pytest.approx(exact)
        for least in (0, 0.1, 0.25):
            kept = tm.rules(baskets, min_count=2, min_improvement=least, **options)
            floor = Fraction(str(least))
            assert set(table(kept)) == {r for r, gain in exact.items() if 0 < gain >= floor}


def test_adjusted_lift_equals_its_definition():
    for seed in range(5):
        found = tm.rules(small(seed), min_count=3, max_length=4, measures=["adjusted_lift"])
        exact = {rule: naive.adjusted_lift(small(seed), *rule) for rule in table(found)}
        assert column(found, "adjusted_lift") == pytest.approx(exact)


def test_big_baskets_alone_give_no_adjusted_lift():
    items = "abcdef"
    baskets = [list(big) for big in combinations(items, 5)] + [[item] for item in items] * 2
    found = tm.rules(baskets, min_count=1, max_length=2, measures=["adjusted_lift"])
    assert min(found["lift"].to_pylist()) > 1.4
    assert found["adjusted_lift"].to_pylist() == pytest.approx([1] * 30)


def test_one_customer_is_counted_once():
    rows = [("ann", order, item) for order in range(6) for item in ("kelp", "miso")]
    rows += [(f"c{order}", order, item) for order in range(6, 9) for item in ("nib", "ink")]
    data = dict(zip(("who", "order", "item"), zip(*rows, strict=True), strict=True))
    tx = tm.transactions(pa.table(data), basket="order", item="item", customer="who")
    found = tm.rules(tx, min_count=3, measures=["customers"])
    assert [(r["count"], r["customers"]) for r in found] == [(6, 1), (6, 1), (3, 3), (3, 3)]
    kept = tm.rules(tx, min_count=3, min_customers=2)
    assert set(table(kept)) == {(("ink",), ("nib",)), (("nib",), ("ink",))}


def test_top_is_the_start_of_the_full_answer():
    for seed in range(15):
        full = tm.rules(small(seed), min_count=1, min_confidence=0.7)
        top = tm.rules(small(seed), top=3 * seed + 1, min_confidence=0.7)
        assert top.to_arrow().equals(full.head(3 * seed + 1).to_arrow())


def test_rules_of_some_itemsets():
    sets = tm.itemsets(small(1), min_count=3)
    pairs = sets.where("len(items) = 2").rules(0.5)
    assert table(pairs) == table(tm.rules(small(1), None, 0.5, min_count=3, max_length=2)) != {}


def test_stored_itemsets_give_rules_only_if_they_hold_the_subsets():
    baskets = [["ale", "bun", "cod"]] * 2 + [["ale"]]

    def stored(kind):
        sets = tm.itemsets(baskets, min_count=2, kind=kind)
        return tm.Itemsets.from_arrow(sets.to_arrow(), sets.provenance)

    assert table(stored("all").rules()) == oracle.rules(baskets, 2)
    with pytest.raises(tm.TidemineError, match="not at hand"):
        stored("closed").rules()


def test_too_many_rules_are_refused_with_a_threshold_that_fits():
    baskets = [list(range(20))] * 2 + [[0, 1, 2]] * 5
    with pytest.raises(tm.TooManyResults, match="max_consequent") as refusal:
        tm.rules(baskets, min_count=2)
    assert len(tm.rules(baskets, min_count=refusal.value.min_count)) == 12


def test_a_long_closed_set_gives_rules_with_one_item_on_the_right():
    found = tm.rules([list(range(80))] * 2, min_count=2, kind="closed", max_consequent=1)
    assert sorted(rule["consequent"] for rule in found) == [[item] for item in range(80)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"consequent": ["tee"]}, "Did you mean 'tea'"),
        ({"consequent": []}, "is empty"),
        ({"min_confidence": 50}, "from 0 to 1"),
        ({"measures": ["convicton"]}, "Did you mean 'conviction'"),
        ({"min_customers": 2}, "Name the `customer` column"),
        ({"max_length": 1}, "2 or more"),
        ({"antecedent_contains": "tea", "consequent_contains": "tea"}, "both sides"),
        ({"consequent": "jam", "consequent_contains": "tea"}, "add it to `consequent`"),
        ({"consequent_contains": "tea", "exclude": "tea"}, "choose one"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.rules([["tea", "jam"]], min_count=1, **options)
