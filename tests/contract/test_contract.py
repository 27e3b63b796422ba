"""What every model promises, checked for each member that ``members/`` declares."""

import importlib
import io
from pathlib import Path

import pytest

import tidemine as tm
from tidemine.data import model_files
from tidemine.data.blocks import Binding, as_block
from tidemine.data.model_names import MODEL_HOMES

MEMBERS = [
    member
    for path in sorted(Path(__file__).with_name("members").glob("*.py"))
    for member in importlib.import_module(f"tests.contract.members.{path.stem}").MEMBERS
]


class Case:
    def __init__(self, member):
        self.member, self.make, self.view = member, member.make, member.view
        self.blocks = [self.block(data) for data in member.blocks()]

    def block(self, data):
        return as_block(data, self.make().reads).bound(Binding.parse(**self.member.binding))

    def of(self, *numbers):
        model = self.make()
        for number in numbers:
            model.update(self.blocks[number])
        return model

    def expected(self, *numbers):
        return self.view(self.of(*numbers))


@pytest.fixture(params=MEMBERS, ids=lambda member: member.name)
def case(request):
    if reason := request.param.exempt.get(request.node.originalname):
        pytest.skip(reason)
    return Case(request.param)


@pytest.mark.parametrize("name", MODEL_HOMES)
def test_every_stored_name_has_a_member(name):
    kind = getattr(importlib.import_module(f"tidemine.{MODEL_HOMES[name]}"), name)
    assert any(type(member.make()) is kind for member in MEMBERS)


def test_blocks_change_the_result_and_always_in_the_same_way(case):
    assert case.expected(0, 1) == case.expected(0, 1)
    assert case.expected(0, 1) != case.expected(0)


def test_a_result_outlives_later_changes(case):
    model = case.of(0)
    result = model.result()
    model.update(case.blocks[1])
    earlier = result if isinstance(result, tm.Model) else case.of(0)
    if earlier is not result:
        earlier.result = lambda: result
    assert case.view(earlier) == case.expected(0)


def test_an_empty_block_changes_nothing(case):
    model = case.make()
    model.update(case.block(case.member.empty()))
    model.update(case.blocks[0])
    model.update(case.block(case.member.empty()))
    assert case.view(model) == case.expected(0)


def test_a_copy_goes_its_own_way(case):
    model = case.of(0)
    twin = model.copy()
    twin.update(case.blocks[1])
    model.update(case.blocks[2])
    assert (case.view(model), case.view(twin)) == (case.expected(0, 2), case.expected(0, 1))


def test_a_fresh_model_has_the_settings_and_none_of_the_data(case):
    model = case.of(0, 1).fresh()
    model.update(case.blocks[2])
    assert case.view(model) == case.expected(2)


@pytest.mark.parametrize("held", [0, 2])
def test_a_saved_model_carries_on(case, held, tmp_path):
    case.of(*range(held)).save(tmp_path / "model")
    model = tm.load(tmp_path / "model")
    assert type(model) is type(case.make())
    if held:
        assert case.view(model) == case.expected(*range(held))
    model.update(case.blocks[held])
    assert case.view(model) == case.expected(*range(held + 1))


def test_a_store_can_keep_the_blocks_itself(case):
    stream, by_id = io.BytesIO(), {block.id: block for block in case.blocks}
    assert model_files.write(case.of(0, 1), stream) <= set(by_id)
    model = model_files.read(stream, "model", by_id.__getitem__)
    model.update(case.blocks[2])
    assert case.view(model) == case.expected(0, 1, 2)


def test_a_failed_update_changes_nothing(case):
    model = case.of(0)
    with pytest.raises(tm.TidemineError):
        model.update(case.block(case.member.bad()))
    with pytest.raises(tm.TidemineError):
        model.change(add=[case.blocks[1], case.block(case.member.bad())])
    assert case.view(model) == case.expected(0)
    model.update(case.blocks[1])
    assert case.view(model) == case.expected(0, 1)


def test_removal_is_exact_or_refused(case, tmp_path):
    model = case.of(0, 1, 2)
    if not model.can_remove:
        with pytest.raises(tm.TidemineError, match="cannot remove"):
            model.remove(case.blocks[1])
        assert case.view(model) == case.expected(0, 1, 2)
        return
    model.remove(case.blocks[1])
    assert case.view(model) == case.expected(0, 2)
    model.save(tmp_path / "model")
    model = tm.load(tmp_path / "model")
    model.replace(case.block(case.member.blocks()[2]), case.blocks[3])  # the same data, read again
    assert case.view(model) == case.expected(0, 3)


def test_removing_what_was_never_added_is_refused(case):
    model = case.of(0, 1)
    with pytest.raises(tm.TidemineError):
        model.remove(case.blocks[2])
    with pytest.raises(tm.TidemineError):
        model.replace(case.blocks[2], case.blocks[3])
    assert case.view(model) == case.expected(0, 1)


def test_it_follows_a_store(case):
    model, before = case.make(), {}
    for numbers in ([0], [0, 1, 2], [0, 2], [0, 2, 3], [2, 3]):
        after = {number + 1: [case.blocks[number]] for number in numbers}
        model.follow(before, after)
        before = after
        assert case.view(model) == case.expected(*numbers)


@pytest.mark.parametrize("method", ["auto", "gemm"])
def test_it_can_be_windowed(case, method, tmp_path):
    if isinstance(case.make(), tm.Window):
        with pytest.raises(tm.TidemineError, match="needs a model"):
            tm.Window(case.make(), 3)
        return
    window = tm.Window(case.make(), 3, method=method, **case.member.binding)
    for now, data in enumerate(case.member.blocks()):
        window.update(data)
        assert case.view(window.current) == case.expected(*range(max(0, now - 2), now + 1))
        if now == 3:
            window.save(tmp_path / "window")
            window = tm.load(tmp_path / "window")
