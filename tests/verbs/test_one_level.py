"""A taxonomy in the verbs that put each item's name or category in its place."""

import pyarrow as pa
import pytest

import tidemine as tm

ROLES = {"basket": "order_id", "customer": "customer", "time": "bought_at"}


@pytest.fixture(scope="module")
def by(shop_sales):
    return lambda column: tm.transactions(shop_sales[:12_000], **ROLES, item=column)


@pytest.fixture(scope="module")
def tree():
    return tm.Taxonomy(tm.synthetic.products(), item="product", levels=["category", "department"])


def test_sequences_are_those_of_the_column_of_categories(by, tree):
    asked = {"min_count": 25, "max_length": 3, "max_gap": "9d", "include": "fruit"}
    found = tm.sequences(by("product"), taxonomy=tree, level="category", **asked)
    wanted = tm.sequences(by("category"), **asked)
    assert list(found) == list(wanted)
    assert list(found.rules()) == list(wanted.rules()) != []


def test_so_are_changes(by, tree):
    def compared(sales, **options):
        sides = sales.where("store < 4"), sales.where("store >= 4")
        return tm.compare(*sides, 0.05, fdr=1, resamples=19, **options)

    found = compared(by("product"), taxonomy=tree, level="category")
    wanted = compared(by("category"))
    assert list(found) == list(wanted) != []
    assert (found.deviation, found.p_value) == (wanted.deviation, wanted.p_value)
    assert found.provenance.options["level"] == ["category"]


def test_several_levels_are_refused(by, tree):
    with pytest.raises(tm.TidemineError, match="choose one `level`"):
        tm.sequences(by("product"), taxonomy=tree)
    with pytest.raises(tm.TidemineError, match="choose one `level`"):
        tm.compare(by("product"), by("product"), taxonomy=tree)


def test_lists_take_names_and_each_side_tells_of_its_unlisted_items():
    names = tm.Taxonomy(pa.table({"id": [1, 2], "name": ["tea", "jam"]}), item="id", name="name")
    found = tm.sequences([[1, 2], [1, 2, 3]], min_count=2, include=2, min_length=2, taxonomy=names)
    assert found["sequence"].to_pylist() == [[["tea"], ["jam"]]]
    changes = tm.compare([[1, 2]], [[1, 9]], min_count=1, resamples=0, taxonomy=names)
    assert any("not in the taxonomy" in note and "9" in note for note in changes.provenance.notes)
