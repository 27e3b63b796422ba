"""Windows against their definition, and GEMM's claims."""

import io
import random

import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tidemine.data import model_files
from tidemine.data.blocks import MemoryBlock
from tidemine.evolving.itemsets.model import METHODS


class Log(tm.Model):
    """Remembers the values that it was given, and cannot forget."""

    def __init__(self):
        self.seen = []

    def _update(self, block):
        values = block.values().to_pylist()
        if None in values:
            raise tm.TidemineError("No nulls.")
        self.seen = self.seen + values

    def result(self):
        return self.seen

    def _state(self):
        return {"seen": self.seen}

    def _restore(self, state, version):
        self.seen = state["seen"]


def selected(now, size=None, select=None, relative=False, first=1):
    start = first if size is None else max(first, now - size + 1)
    bits, origin = select or "1", start if relative else 1
    return [n for n in range(start, now + 1) if bits[(n - origin) % len(bits)] == "1"]


SHAPES = [
    {},
    {"select": "100"},
    {"size": 1},
    {"size": 4},
    {"size": 3, "select": "10101"},
    {"size": 3, "select": "101", "relative": True},
    {"size": 4, "select": "01", "relative": True},
    {"size": 5, "select": "11000", "relative": True},
]


def table(result):
    return {tuple(row["items"]): row["count"] for row in result}


def mined(baskets):
    return oracle.frequent(baskets, oracle.min_count(0.25, len(baskets)))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("defer", [False, True])
def test_gemm_never_deletes_and_answers_after_one_update(shape, defer):
    window = tm.Window(Log(), **shape)
    for now in range(1, 15):
        window.update([now], defer=defer)
        assert window.result() == selected(now, **shape)
        if defer:
            assert window.work["updates"] <= 1
            window.prepare()
        assert window.work["updates_before_answer"] <= 1
        assert window.work["removals"] == 0
        assert window.work["models"] <= shape.get("size", 1)


def test_identical_models_are_shared():
    def models(**shape):
        window = tm.Window(Log(), 3, **shape)
        for now in (1, 2, 3):
            window.update([now])
        return sorted(model.seen for model in window._models.values())

    assert models(select="10101") == [[1, 3], [3]]
    assert models(select="101", relative=True) == [[1, 3], [2], [3]]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("how", ["auto", "gemm", "slide"])
def test_any_run_of_changes_equals_fresh_mining(shape, how, tmp_path):
    rng = random.Random(f"{shape} {how}")
    window = tm.Window(tm.ItemsetModel(0.25, method=rng.choice([*METHODS])), method=how, **shape)
    periods, now = {}, 0
    for turn in range(24):
        lists = oracle.random_baskets(rng.random(), rng.choice([3, 10, 20]), 5)
        held = [n for n in selected(now, **shape) if periods.get(n)]
        action = rng.choice(["add", "add", "add", "skip", "remove", "replace"]) if held else "add"
        if action in ("add", "skip"):
            now += 1
            periods[now] = lists if action == "add" else []
            window.update(lists if action == "add" else None, defer=rng.random() < 0.3)
        else:
            number = rng.choice(held)
            window.change([lists] * (action == "replace"), [periods[number]])
            periods[number] = lists * (action == "replace")
        if turn % 7 == 6:
            window.save(tmp_path / "window")
            window = tm.load(tmp_path / "window")
        baskets = [basket for n in selected(now, **shape) for basket in periods[n]]
        assert table(window.result()) == mined(baskets)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("how", ["auto", "gemm"])
def test_it_follows_periods_that_are_split_empty_late_or_withdrawn(shape, how):
    rng = random.Random(f"{shape} {how}")
    window, periods, blocks = tm.Window(tm.ItemsetModel(0.25), method=how, **shape), {}, {}
    for turn in range(20):
        after = {number: list(held) for number, held in periods.items()}
        if after and rng.random() < 0.3:
            after[rng.choice([*after])].pop()
        for part in range(rng.choice([0, 1, 1, 2, 3])):
            block = MemoryBlock(
                tm.transactions(oracle.random_baskets(rng.random(), 8, 5)), f"{turn}.{part}"
            )
            blocks[block.id] = block
            after.setdefault(max(after, default=700) + rng.choice([-2, 0, 1, 1, 2]), []).append(
                block
            )
        after = {number: held for number, held in after.items() if held}
        window.follow(periods, after)
        periods, stream = after, io.BytesIO()
        assert model_files.write(window, stream) <= {b.id for held in after.values() for b in held}
        window = model_files.read(stream, "window", blocks.__getitem__)
        numbers = selected(max(after, default=0), first=min(after, default=1), **shape)
        chosen = [block for number in numbers for block in after.get(number, ())]
        assert table(window.result()) == mined([b for c in chosen for b in c.baskets().to_lists()])


def test_sliding_keeps_one_model():
    window = tm.Window(tm.ItemsetModel(0.5), 3)
    for day in range(5):
        window.update([[day]])
    assert (window.work["models"], window.work["updates"], window.work["removals"]) == (1, 1, 1)


def test_a_window_chooses_the_columns():
    window = tm.Window(Log(), 2, column="Price")
    for day in range(3):
        window.update({"day": [day], "price": [10 * day]})
    assert window.result() == [10, 20]


def test_a_failed_update_does_not_begin_a_period():
    window = tm.Window(Log(), 2, "10")
    window.update([1])
    window.update([2])
    with pytest.raises(tm.TidemineError, match="No nulls"):
        window.update([None, 1])
    window.update([3])
    assert window.result() == [3]


def test_the_same_block_twice_is_one_period(caplog):
    window, block = tm.Window(tm.ItemsetModel(min_count=1), 2), tm.transactions([["a"]])
    for each in ([["b"]], block, block):
        window.update(each)
    assert table(window.result()) == {("a",): 1, ("b",): 1}
    assert "already" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "`size` must be"),
        ({"size": 4, "select": "101", "relative": True}, "3 bits, which do not fit a window of 4"),
        ({"size": 2, "select": "1010", "relative": True}, "do not fit"),
        ({"select": "10", "relative": True}, "needs `size`"),
        ({"select": "000"}, "at least one 1"),
        ({"select": 101}, "text of 0s and 1s"),
        ({"method": "slide"}, "cannot remove"),
        ({"column": "a", "target": "b"}, "not both"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.Window(Log(), **options)


def test_what_would_be_ignored_is_refused():
    model = tm.ItemsetModel(0.5)
    with pytest.raises(tm.TidemineError, match="reads whole baskets"):
        tm.Window(model, 2, column="price")
    model.update([["a"]])
    with pytest.raises(tm.TidemineError, match="has data already"):
        tm.Window(model, 2)
