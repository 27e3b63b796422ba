"""A database's URL where a file is expected."""

import pytest

import tidemine as tm

URL = "sqlite://ann:hunter2@/absent.db"


@pytest.mark.parametrize("line", [f"append shop.tm {URL} other.csv", f"replace shop.tm 1 {URL}"])
def test_a_command_does_not_show_the_password(cli, folder, line):
    tm.Warehouse.create(folder / "shop.tm", item="item").append([["tea"]])
    outcome = cli(line)
    assert outcome.status
    assert "hunter2" not in outcome.out + outcome.err


def test_nor_does_a_reader():
    with pytest.raises(tm.TidemineError, match="URL") as refusal:
        tm.transactions(URL, basket="id", item="item")
    assert "hunter2" not in str(refusal.value)
