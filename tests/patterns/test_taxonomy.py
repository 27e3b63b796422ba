import random

import pyarrow as pa
import pytest

import tidemine as tm
from tests.oracle import extensions as oracle
from tests.oracle import itemsets as naive
from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.patterns.finding import SetQuery, find_sets

BASKETS = [["brie", "feta", "rye"], ["feta", "rye"], ["brie"], ["bread"]]
PRODUCTS = pa.table(
    {"item": ["brie", "feta", "rye", "bread"], "category": ["cheese", "cheese", "bread", "bread"]}
)


@pytest.fixture
def shelf():
    return tm.Taxonomy(PRODUCTS, item="item", levels=["category"])


def counts(found):
    return {tuple(row["items"]): row["count"] for row in found}


def sides(found):
    return {(tuple(row["antecedent"]), tuple(row["consequent"])) for row in found}


def random_shop(seed):
    """Not a tree: a category lies in several departments, and one item in two categories."""
    rng, baskets = random.Random(seed), naive.random_baskets(seed, 40, 5)
    items = ["i0", "i0", "i1", "i2", "i3", "twin"]
    rows = [(item, f"c{rng.randrange(3)}", f"c{rng.randrange(2)}") for item in items]
    table = pa.table(dict(zip("pcd", zip(*rows, strict=True), strict=True)))
    chains = [[f"{level}:{name}" for level, name in zip("pcd", row, strict=True)] for row in rows]
    named = [[f"p:{item}" for item in basket] for basket in baskets]
    return baskets, tm.Taxonomy(table, item="p", levels=["c", "d"]), named, chains


@pytest.mark.parametrize("seed", range(40))
def test_items_kept_apart_never_share_a_set(seed):
    rng, baskets = random.Random(seed), naive.random_baskets(seed, 50, 7)
    items = sorted({item for basket in baskets for item in basket})
    groups = [rng.sample(items, rng.randint(2, 3)) for _ in range(3)] + [["i0", "twin"]] * (
        seed % 2
    )
    family = oracle.without_clashes(naive.frequent(baskets, 3), groups)
    a, b = rng.sample(items, 2)
    asked = [{}, {"include": (a,)}, {"one_of": (a, b)}, {"exclude": (a,)}, {"min_length": 3}]
    asked += [{"max_length": 2}, {"include": (a,), "one_of": (b,)}, {"method": "apriori"}]
    for kind in ("all", "closed", "maximal"):
        for options in asked:
            query = SetQuery(kind, apart=Sets.from_lists(groups), **options)
            found = find_sets(tm.transactions(baskets), 3, query, 10**6)
            assert dict(zip(map(tuple, found.sets.to_lists()), found.counts, strict=True)) == {
                items: n
                for items, n in oracle.of_kind(family, kind).items()
                if set(query.include) <= set(items)
                and not set(query.exclude) & set(items)
                and set(query.one_of or items) & set(items)
                and query.min_length <= len(items) <= (query.max_length or 99)
            }, (kind, options)


@pytest.mark.parametrize("seed", range(12))
def test_sets_across_levels_equal_the_oracle(seed):
    baskets, taxonomy, named, chains = random_shop(seed)
    expected = oracle.generalised(named, chains, 3)
    assert counts(tm.itemsets(baskets, min_count=3, taxonomy=taxonomy)) == expected
    some = counts(tm.itemsets(baskets, min_count=3, taxonomy=taxonomy, level=["p", "d"]))
    assert some == {k: n for k, n in expected.items() if not any(i[0] == "c" for i in k)}


@pytest.mark.parametrize("seed", range(8))
def test_sides_across_a_level_share_none_of_it(seed):
    baskets, taxonomy, _, chains = random_shop(seed)

    def categories(side):
        return {chain[1] for chain in chains if set(chain) & set(side)}

    every = sides(tm.rules(baskets, min_count=4, taxonomy=taxonomy))
    crossing = sides(tm.rules(baskets, min_count=4, taxonomy=taxonomy, across="c"))
    assert crossing == {(a, b) for a, b in every if not categories(a) & categories(b)}


@pytest.mark.parametrize("seed", range(8))
def test_links_equal_the_oracle(seed):
    rng, baskets = random.Random(seed), naive.random_baskets(seed, 40, 5)
    nodes = ["i0", "i1", "i2", "i3", "a", "b", "c"]
    edges = [
        (n, rng.choice(nodes[max(i + 1, 3) :])) for i, n in enumerate(nodes[:-1]) for _ in "12"
    ]
    table = pa.table(dict(zip("xy", zip(*edges, strict=True), strict=True)))
    found = tm.itemsets(baskets, min_count=3, taxonomy=tm.Taxonomy(table, child="x", parent="y"))
    chains = [[node, above] for node in nodes for above in oracle.ancestors(edges, node)]
    assert counts(found) == oracle.generalised(baskets, chains, 3)


def test_an_item_is_never_counted_with_its_ancestor():
    chain = tm.Taxonomy({level: level + 1 for level in range(40)})
    found = tm.itemsets([[0]] * 3, min_count=1, taxonomy=chain)
    assert len(found) == 41
    assert found.provenance.work["candidates"] < 41 * 41


def test_any_source_is_extended_batch_by_batch(shelf):
    class Pieces(Source):
        loadable, where, load = False, None, None

        def __len__(self):
            return len(BASKETS)

        def batches(self):
            return (Sets.from_lists([basket]) for basket in BASKETS)

        def catalogue(self):
            return PRODUCTS["item"].combine_chunks()

    expected = counts(tm.itemsets(BASKETS, min_count=2, taxonomy=shelf))
    for method in ("auto", "apriori"):
        assert counts(tm.itemsets(Pieces(), min_count=2, taxonomy=shelf, method=method)) == expected


def test_one_level_has_plain_names_and_keeps_unlisted_items_apart(shelf, caplog):
    found = tm.itemsets([*BASKETS, ["cheese"]], min_count=1, taxonomy=shelf, level="category")
    expected = {("bread",): 3, ("cheese",): 3, ("bread", "cheese"): 2, ("item:cheese",): 1}
    assert counts(found) == expected
    assert "1 item not in the taxonomy" in found.provenance.notes[0]
    assert "'cheese'" in caplog.text


def test_names_replace_ids_and_never_merge_them():
    table = pa.table({"id": [1, 2, 3, 4, 5], "name": ["tea", "tea", "jam", None, "9"]})
    names, baskets = tm.Taxonomy(table, item="id", name="name"), [["1", "2", "3", "4", "5", "9"]]
    found = tm.itemsets(baskets, min_count=1, max_length=1, taxonomy=names)
    assert {k for (k,) in counts(found)} == {"tea (1)", "tea (2)", "jam", "4", "9", "9 (id)"}
    chosen = tm.itemsets(baskets, min_count=1, max_length=1, taxonomy=names, include=3)
    assert counts(chosen) == {("jam",): 1}


def test_names_that_differ_in_case_are_reported_or_merged(cli, folder):
    (folder / "sales.csv").write_text("b,item,kind\n1,Brie,Cheese\n2,feta,cheese\n")
    line = "itemsets sales.csv --basket b --item item --min-count 1 --taxonomy sales.csv"
    assert "'Cheese' and 'cheese'" in cli(f"{line} --levels kind").err
    assert "cheese,2," in cli(f"{line} --levels kind --level kind --ignore-case").out


def test_constraints_take_names(shelf):
    def ask(**options):
        return sides(tm.rules(BASKETS, min_count=2, taxonomy=shelf, **options))

    assert ask(consequent="cheese", antecedent="rye") == {(("item:rye",), ("category:cheese",))}
    assert ask(consequent="cheese", level="item") == {(("rye",), ("feta",))}
    assert ask(consequent="category", antecedent="feta") == {(("item:feta",), ("category:bread",))}


def test_customers_survive_a_taxonomy(shop_sales):
    sales = tm.transactions(shop_sales, basket="order_id", item="product", customer="customer")
    plain = tm.transactions(shop_sales, basket="order_id", item="category", customer="customer")
    taxonomy = tm.Taxonomy(tm.synthetic.products(), item="product", levels="category")
    asked = {"min_support": 0.05, "measures": ["customers"]}
    found = tm.rules(sales, taxonomy=taxonomy, level="category", **asked)
    assert len(found)
    assert found.to_arrow() == tm.rules(plain, **asked).to_arrow()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"consequent": "bread"}, "'item:bread' or 'category:bread'"),
        ({"include": "chese"}, "Did you mean 'cheese'"),
        ({"include": "cheese", "level": "item"}, "stands for 2"),
        ({"include": "brie", "level": "category"}, "at this `level`"),
        ({"level": "categry"}, "Did you mean 'category'"),
        ({"across": "item"}, "a level above"),
        ({"taxonomy": None, "level": "item"}, "`level` needs a `taxonomy`"),
        ({"taxonomy": None, "across": "category"}, "`across` needs a `taxonomy`"),
        ({"taxonomy": PRODUCTS}, "must be a Taxonomy"),
        ({"taxonomy": tm.Taxonomy({"x": "y"})}, "lists none of the items"),
    ],
)
def test_bad_questions(shelf, options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.rules(BASKETS, min_count=1, **{"taxonomy": shelf, **options})


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"a": "b", "b": "c", "c": "a", "d": "a"}, {}, "a -> b -> c|b -> c -> a"),
        ({"a": "a"}, {}, "cycle: a -> a"),
        (PRODUCTS, {"item": "item"}, "needs `item` with `levels`"),
        (PRODUCTS, {"item": "item", "levels": ["categroy"]}, "Did you mean 'category'"),
        (PRODUCTS, {"item": "category", "name": "item"}, "both 'bread' and 'rye'"),
        (PRODUCTS[:0], {"item": "item", "levels": "category"}, "no items"),
    ],
)
def test_bad_taxonomies(data, options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.Taxonomy(data, **options)
