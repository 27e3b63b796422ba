"""Explorers on free ports of 127.0.0.1, and a browser to look at them."""

import contextlib
import os
import threading

import pytest

import tidemine as tm
from scripts import browsing
from tidemine.explorer import Explorer


@pytest.fixture(scope="session")
def serving():
    @contextlib.contextmanager
    def serve(source, origin="source"):
        explorer = Explorer(source, origin, port=0)
        thread = threading.Thread(target=explorer.serve, daemon=True)
        thread.start()
        try:
            yield explorer.url
        finally:
            explorer.stop()
            thread.join()

    return serve


@pytest.fixture(scope="package")
def shop(tmp_path_factory, shop_sales):
    roles = {"basket": "order_id", "item": "product", "customer": "customer", "time": "bought_at"}
    made = tm.Warehouse.create(tmp_path_factory.mktemp("shop") / "shop.tm", **roles, every="month")
    made.append(shop_sales)
    made.track("common", tm.ItemsetModel(min_support=0.05))
    return made


@pytest.fixture(scope="package")
def url(serving, shop):
    with serving(tm.Warehouse(shop.path), f"'{shop.path}'") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    if browsing.CHROMIUM is None:
        reason = "Chromium is not on PATH, so the explorer and reports go untested in a browser."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with browsing.chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """A tab in which no script may fail, and nothing may be fetched from elsewhere."""
    faults, tab = [], browser.new_page(viewport={"width": 1400, "height": 900})
    local = ("http://127.0.0.1:", "file:", "data:", "blob:")
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield tab
    tab.close()
    assert not faults
