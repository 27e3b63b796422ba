"""An explorer that was started with a taxonomy."""

from urllib.parse import urlencode

import pyarrow.csv
import pytest
from starlette.datastructures import QueryParams

import tidemine as tm
from tidemine.explorer import Explorer, answers, details, holdings
from tidemine.explorer.state import State

ROLES = {"basket": "order_id", "item": "product", "customer": "customer", "time": "bought_at"}


def state_of(parameters):
    return State(QueryParams(urlencode(parameters, doseq=True)))


@pytest.fixture
def session(cli, shop_sales, monkeypatch):
    """The session of ``tidemine explore shop.tm --taxonomy``, which is not served."""
    rows, started = shop_sales[:9000], []
    tm.Warehouse.create("shop.tm", **ROLES).append(rows)
    products = rows.group_by(["product", "category", "department"]).aggregate([])
    pyarrow.csv.write_csv(products, "products.csv")
    monkeypatch.setattr(Explorer, "serve", lambda self: self._socket.close())
    monkeypatch.setattr(
        "tidemine.explorer.server.application", lambda session, _: started.append(session)
    )
    line = "explore shop.tm --port 0 --no-browser --taxonomy products.csv"
    assert cli(f"{line} --levels category,department --level category").status == 0
    return started[0]


def test_rules_are_of_categories_and_can_be_opened(session):
    state = {"view": ["rules"], "support": ["2"], "show": ["all"]}
    page = answers.table(session, state_of(state))
    assert "TAXONOMY 'products.csv'" in page["statement"]
    assert page["total"] == len(tm.query(page["statement"])) > 0
    rule = page["patterns"][0]
    assert rule["then"][0] in holdings.items(session, state_of({"text": rule["then"]}))
    assert rule["then"][0] in details.reading(session, state_of(state | rule))["sentences"][0]
    assert details.trend(session, state_of(state | rule | {"by": ["week"]}))["data"]


def test_no_other_taxonomy_is_read(session):
    with pytest.raises(tm.TidemineError, match="no TAXONOMY but"):
        session.plan("MINE RULES FROM source TAXONOMY 'other.csv' ITEM product LEVELS category")


@pytest.mark.parametrize(("level", "label"), [("", "fruit"), ("product", "bananas")])
@pytest.mark.parametrize(
    "view",
    [
        {"view": "rules", "support": "2", "show": "all"},
        {"view": "sequences", "gap": "0"},
        {"view": "compare", "a.where": "price < 2", "b.where": "price >= 2", "show": "all"},
    ],
)
def test_every_view_is_at_the_chosen_level(session, view, level, label):
    state = view | {"level": level, "item": label}
    page = answers.table(session, state_of(state))
    assert page["total"] == len(tm.query(page["statement"])) > 0
    assert label in str(page["rows"][0])
    assert label in holdings.items(session, state_of(state | {"text": label}))
    if page["patterns"]:
        assert details.trend(session, state_of(state | page["patterns"][0] | {"by": "week"}))


def test_the_items_are_counted_once(session):
    assert holdings.source(session, state_of({}))["items"] == len(session.source.catalogue())
