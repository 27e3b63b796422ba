import pytest

import tidemine as tm
from tests.warehouse.sales import ROLES
from tidemine.warehouse import ledgers, planner


@pytest.fixture
def make(tmp_path):
    """Create a warehouse of the random sales, or with ``roles={...}`` of anything."""

    def create(name="shop.tm", roles=ROLES, **options):
        return tm.Warehouse.create(tmp_path / name, **roles, **options)

    return create


@pytest.fixture
def eager(monkeypatch):
    """Let tiny blocks store counts, change ledgers often, and use the counts whenever possible."""
    monkeypatch.setattr(ledgers, "LEAST_BASKETS", 30)
    monkeypatch.setattr(ledgers, "_PAYBACK", 1)
    monkeypatch.setattr(planner, "MINE", 1e9)
    monkeypatch.setattr(planner, "COUNT", 1e6)
