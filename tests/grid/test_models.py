"""Every model, tracked in a warehouse alone and in a window, through every kind of change."""

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm
from tests.contract.test_contract import MEMBERS
from tidemine.data.blocks import Binding, as_block

SIZE = 3


class Feed:
    """A member's blocks as appends, and the model that some of them make without a warehouse."""

    def __init__(self, member):
        self.member, self.reads = member, member.make().reads
        blocks = [as_block(data, self.reads) for data in member.blocks()]
        self.roles, self.binding = {}, dict(member.binding)
        if self.reads == "table":
            tables = [block.table() for block in blocks]
        else:
            tables = [block.transactions().to_arrow() for block in blocks]
            roles = vars(blocks[0].transactions().roles)
            self.roles = {role: column for role, column in roles.items() if column}
        self.columns = tables[0].column_names
        self.tables = [self._distinct(table, number) for number, table in enumerate(tables)]

    def _distinct(self, table, number):
        """A basket whose key comes again would be one basket in a warehouse."""
        if self.roles:
            key = self.roles["basket"][-1]
            keys = pa.array(table[key].to_numpy() + 1000 * number)
            return table.set_column(self.columns.index(key), key, keys)
        return table

    def doomed(self, table):
        """A condition on the first column of numbers, and the rows of `table` that it leaves."""
        name = next(f.name for f in table.schema if f.type in (pa.int64(), pa.float64()))
        value = np.sort(self.tables[3][name].to_numpy())[len(self.tables[3]) // 2].item()
        return f""""{name}" = '{value!r}'""", table.filter(table[name].to_numpy() != value)

    def view(self, tables):
        model = self.member.make()
        for table in tables:
            data = tm.transactions(table, **self.roles) if self.roles else table
            model.update(as_block(data, self.reads).bound(Binding.parse(**self.binding)))
        return self.member.view(model)


@pytest.mark.parametrize("member", MEMBERS, ids=lambda member: member.name)
def test_it_is_the_model_of_the_rows_held(member, tmp_path):
    feed, path = Feed(member), tmp_path / "shop.tm"
    shop, held = tm.Warehouse.create(path, **feed.roles), {}
    is_window = isinstance(member.make(), tm.Window)

    def check(step):
        reopened = tm.Warehouse(path)
        assert member.view(reopened.model("all")) == feed.view(held.values()), step
        if not is_window:
            recent = [table for number, table in held.items() if number > max(held) - SIZE]
            assert member.view(reopened.model("recent").current) == feed.view(recent), step

    def append(*numbers):
        for number in numbers:
            shop.append(feed.tables[number], name=f"block {number}")
            held[number] = feed.tables[number]

    append(0)
    shop.track("all", member.make(), **feed.binding)
    if not is_window:
        shop.track("recent", tm.Window(member.make(), SIZE), **feed.binding)
    append(1, 2, 3)
    check("append")

    shop = tm.Warehouse(path)
    shop.drop("block 1")
    del held[1]
    check("drop")

    shop.replace("block 2", feed.tables[5])
    held[2] = feed.tables[5]
    check("replace")

    assert shop.delete(feed.doomed(held[3])[0])
    held = {number: feed.doomed(held[number])[1] for number in sorted(held)}
    check("delete")

    append(4)
    check("append again")
