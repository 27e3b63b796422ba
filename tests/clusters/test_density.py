"""What DBSCAN and Clique both promise."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from sklearn.utils.estimator_checks import check_estimator

import tidemine as tm
from tests.oracle.density import table_rows

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=[partial(tm.DBSCAN, 0.4), tm.Clique], ids=["DBSCAN", "Clique"])
def make(request):
    return request.param


def table(seed, rows=600):
    return pa.table(table_rows(seed, rows))


def array(seed):
    return np.column_stack(list(table_rows(seed, 600).values()))


@pytest.mark.parametrize("kind", [tm.DBSCAN, tm.Clique])
def test_scikit_learn_accepts_it(kind):
    check_estimator(kind(), on_skip=None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0, np.nan]], "missing values"),
        ([[0, np.inf]], "infinity"),
        ([[0, 1, 2]], "3 features"),
        ([[0, "tea"]], "needs numbers"),
    ],
)
def test_bad_rows_are_refused_and_nothing_is_lost(make, rows, message):
    model = make().fit(array(0))
    for method in filter(None, (model.partial_fit, model.predict, getattr(model, "forget", None))):
        with pytest.raises(tm.TidemineError, match=message):
            method(rows)
    assert np.array_equal(model.labels_, make().fit_predict(array(0)))


def test_numbers_too_large_to_square_are_refused(make):
    with pytest.raises(tm.TidemineError, match="'x1' holds a number beyond"):
        make().fit([[0, 1e308], [0, -1e308]])


def test_empty_batches_change_nothing(make):
    none = np.empty((0, 2))
    with pytest.raises(tm.TidemineError, match="no rows"):
        make().fit(none)
    model = make().partial_fit(none).partial_fit(array(0)).partial_fit(none)
    assert np.array_equal(model.labels_, make().fit_predict(array(0)))
    assert len(model.predict(none)) == 0


def test_all_blocks_may_leave(make):
    model = make()
    model.update(table(0))
    model.remove(table(0))
    assert (len(model.labels_), set(model.predict(table(0)))) == (0, {-1})
    assert "0 clusters" in repr(model)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *(("DBSCAN", "eps", value) for value in (0, -1, np.nan, 1e200, "near")),
        *(("DBSCAN", "min_samples", value) for value in (0, 2.5, True)),
        *(("Clique", "intervals", value) for value in (1, 2.5, 10**9)),
        *(("Clique", "min_support", value) for value in (0, 5, "most")),
        ("Clique", "min_lift", 0.5),
        ("Clique", "max_columns", 0),
        ("Clique", "max_cells", None),
    ],
)
def test_bad_settings_are_named(kind, name, value):
    with pytest.raises(tm.TidemineError, match=f"`{name}`"):
        getattr(tm, kind)(**{name: value}).fit(array(0))


def test_later_changes_to_the_users_arrays_do_no_harm(make):
    rows = array(0)
    model = make().fit(rows)
    rows[:], model.labels_[:] = 0, 7
    expected = make().fit_predict(np.vstack([array(0), array(1)]))
    assert np.array_equal(model.partial_fit(array(1)).labels_, expected)


def test_a_warehouse_keeps_it_up_to_date(make, tmp_path):
    shop = tm.Warehouse.create(tmp_path / "shop.tm", basket="id", item="item")
    for seed in range(3):
        keys = {"id": np.arange(600) + 600 * seed, "item": ["tea"] * 600}
        shop.append(pa.table(keys | table_rows(seed, 600)), name=f"day{seed}")
        if not seed:
            shop.track("places", make(), features=["east", "north"])
    shop.drop("day1")
    expected = make().fit(pa.concat_tables([table(0), table(2)]))
    assert np.array_equal(
        tm.Warehouse(tmp_path / "shop.tm").model("places").labels_, expected.labels_
    )


def test_compare_names_the_cluster_that_appeared(make):
    later = table_rows(1, 600)
    later["east"][:200], later["north"][:200] = np.random.default_rng(0).normal(
        [[4], [0]], 0.2, (2, 200)
    )
    changes = tm.compare(table(0), pa.table(later), model=make())
    assert changes.p_value < 0.05
    first = changes.to_arrow().to_pylist()[0]
    assert first["support_b"] > 0.2 > 0.05 > first["support_a"]
    assert any("east" in condition for condition in first["items"])
    assert tm.compare(table(0), table(1), model=make()).p_value > 0.05


def test_a_plot_has_named_axes_and_the_rows(make):
    figure = make().fit(table(0)).plot()
    assert (figure.layout.xaxis.title.text, figure.layout.yaxis.title.text) == ("east", "north")
    assert sum(len(layer.x) for layer in figure.data if layer.mode == "markers") == 600


@pytest.mark.parametrize(
    ("name", "sizes"), [("dbscan", [47, 165, 188]), ("clique", [129, 150, 121])]
)
def test_a_model_of_the_first_format_opens_and_carries_on(name, sizes):
    """Each was fitted on ``table(0, 200)``, and updated with ``table(1, 200)``."""
    model = tm.load(STORED / f"{name}.model")
    assert np.bincount(model.labels_ + 1).tolist() == sizes
    model.replace(table(1, 200), table(2, 200))
    refit = model.fresh().fit(pa.concat_tables([table(0, 200), table(2, 200)]))
    assert np.array_equal(model.labels_, refit.labels_)


@pytest.mark.parametrize("scaled", [False, True])
def test_tracked_labels_keep_the_order_of_the_warehouse(make, scaled, tmp_path):
    model = tm.DBSCAN(0.2, standardize=True) if scaled else make()
    shop = tm.Warehouse.create(tmp_path / "rows.tm")
    shop.append(table(0, 200))
    shop.track("groups", model)
    for seed in (1, 2):
        shop.append(table(seed, 200))
    shop.replace(2, table(3, 150))
    found = shop.model("groups")
    assert np.array_equal(found.labels_, found.predict(shop.to_arrow()))


def test_other_rows_are_tabulated_with_their_noise(make):
    model = make().fit(table(0))
    found = model.tabulate(table(1)).to_pydict()
    labels, sizes = np.unique(model.predict(table(1)), return_counts=True)
    held = {
        label: size for label, size in zip(found["cluster"], found["rows"], strict=True) if size
    }
    assert held == dict(zip(labels, sizes, strict=True))
