"""Kills, a full disk, other processes, and damaged files."""

import errno
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sqlite3
import threading
import time

import pyarrow as pa
import pytest

import tidemine as tm
from tests.warehouse.sales import contents, expected, listed, sales

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

KILLS = int(os.environ.get("TIDEMINE_TEST_KILLS", 15))
FORK = multiprocessing.get_context("fork")
A, B, C = (sales(seed, 250, (0, 14)) for seed in (0, 2, 4))
CHANGES = [
    (lambda shop: shop.append(C, "c"), [A, B, C]),
    (lambda shop: shop.drop("b"), [A]),
    (lambda shop: shop.replace("b", C), [A, C]),
]


@pytest.fixture
def shop(make):
    shop = make(every="week")
    shop.track("sets", tm.ItemsetModel(min_count=20))
    shop.append(A, "a")
    shop.append(B, "b")
    return shop


def state_of(path, *states):
    """Which of the states the warehouse is in, once it is shown to be wholly in that one."""
    shop = tm.Warehouse(path)
    tables = [pa.concat_tables(state) for state in states]
    found = [contents(table) for table in tables].index(contents(shop.to_arrow()))
    right = expected(tables[found], 20)
    assert listed(tm.itemsets(shop, min_count=20)) == listed(shop.model("sets").result()) == right
    checked = shop.check()
    assert (checked.repaired, checked.files) == ((), len(list(path.glob("*/*"))))
    return found


def started(function, *arguments):
    process = FORK.Process(target=function, args=arguments)
    process.start()
    return process


def test_a_kill_leaves_the_old_state_or_the_new(shop, tmp_path, eager):
    rng, outcomes, path = random.Random(0), [], tmp_path / "copy.tm"

    def attempt(change, seconds):
        shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(shop.path, path)
        began, process = time.monotonic(), started(lambda: change(tm.Warehouse(path)))
        process.join(seconds)
        process.kill()
        process.join()
        return time.monotonic() - began, process.exitcode == -signal.SIGKILL

    for change, after in CHANGES:
        change(tm.Warehouse(shutil.copytree(shop.path, tmp_path / f"warm{len(outcomes)}")))
        duration, goal = attempt(change, None)[0], len(outcomes) - (-KILLS // len(CHANGES))
        assert state_of(path, [A, B], after) == 1
        while len(outcomes) < goal:
            was_killed = attempt(change, rng.uniform(0.1, 1) * duration)[1]
            outcomes += [state_of(path, [A, B], after)] * was_killed
    assert 0 in outcomes
    print(f"{len(outcomes)} kills: {sum(outcomes)} after the commit")


@pytest.mark.parametrize(("change", "after"), CHANGES)
def test_a_disk_that_fills_at_any_write(shop, monkeypatch, change, after):
    sync = os.fsync
    for room in range(100):
        calls = iter(range(room))

        def fill(descriptor, calls=calls):
            if next(calls, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            sync(descriptor)

        monkeypatch.setattr(os, "fsync", fill)
        try:
            change(shop)
            break
        except tm.TidemineError as error:
            message = str(error)
        assert "No space left on device" in message
        assert len(list(shop.path.glob("*/*"))) == len(shop._version.file_names())
        assert len(shop.appends()) == 2
    assert room > 3
    assert state_of(shop.path, [A, B], after) == 1


@pytest.mark.parametrize("limit", [100, 6000])
def test_a_limit_on_file_size_in_the_rows_or_in_the_catalog(shop, limit):
    shop.untrack("sets")
    shop.append(C.slice(0, 2), "trial")  # or the limit might stop a kernel from being cached
    shop.drop("trial")
    ours, theirs = FORK.Pipe()

    def write():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with pytest.raises(tm.TidemineError) as refusal:
            shop.append(C.slice(0, 2))
        theirs.send(str(refusal.value))

    started(write).join()
    assert ours.poll(0)
    assert "holds what it held before" in ours.recv()
    shop.track("sets", tm.ItemsetModel(min_count=20))
    assert state_of(shop.path, [A, B]) == 0


def test_readers_never_fail_or_see_half_a_write(shop, eager):
    rights = [expected(pa.concat_tables(state), 20) for state in ([A, B], [A, C], [A])]
    assert listed(tm.itemsets(shop, min_count=20)) == rights[0]

    def write():
        for _ in range(6):
            shop.replace("b", C)
            shop.drop("b")
            shop.append(B, "b")

    writer, seen = started(write), set()
    while writer.is_alive():
        for reader in (shop, tm.Warehouse(shop.path)):
            seen.add(rights.index(listed(tm.itemsets(reader, min_count=20))))
            seen.add(rights.index(listed(tm.itemsets(reader.load(), min_count=20))))
            seen.add(rights.index(listed(reader.model("sets").result())))
    assert writer.exitcode == 0
    assert len(seen) > 1


def test_a_second_writer_waits_or_is_told(shop):
    with shop._catalog.writing(0) as draft:
        unfinished = draft.write("rows/{}.parquet", b"not yet committed")
        with pytest.raises(tm.TidemineError, match=r"Another writer.*`wait`"):
            tm.Warehouse(shop.path, wait=0.05).append(C)
        assert unfinished.is_sound()  # opening sweeps up nothing while a writer is at work
        patient = threading.Thread(target=tm.Warehouse(shop.path).append, args=(C,))
        patient.start()
        patient.join(0.3)
        assert len(shop.appends()) == 2
    patient.join()
    assert state_of(shop.path, [A, B, C]) == 0


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("harm", [flip, lambda path: path.write_bytes(b""), os.unlink])
@pytest.mark.parametrize(
    "kind", ["baskets.arrow", "counts.arrow", "sets.arrow", "items.arrow", "zip"]
)
def test_a_damaged_derived_file_is_named_and_rebuilt(shop, eager, kind, harm):
    victim = next(shop.path.glob(f"*/*.{kind}"))
    harm(victim)
    opened = tm.Warehouse(shop.path)
    with pytest.raises(tm.TidemineError, match=f"{victim.name}.*check"):
        (tm.itemsets(opened, 0.1), opened.coded(), opened.model("sets"))
    assert opened.check().repaired == (f"{victim.parent.name}/{victim.name}",)
    assert state_of(shop.path, [A, B]) == 0


@pytest.mark.parametrize("mend", [lambda shop: shop.drop("b"), lambda shop: shop.replace("b", B)])
def test_damaged_rows_are_named_and_can_be_dropped_or_replaced(shop, mend):
    shop.to_arrow()
    victim = next(part for part in shop._version.parts if part.append == "b").files["rows"]
    flip(shop.path / victim.name)
    with pytest.raises(tm.TidemineError, match=victim.name):
        tm.itemsets(shop.where("price > 1"), 0.1)
    with pytest.raises(tm.TidemineError, match=f"{victim.name} .of the append 'b'"):
        shop.check()
    mend(shop)
    assert state_of(shop.path, [A], [A, B]) == len(shop.appends()) - 1


def test_everything_derived_can_be_thrown_away(shop):
    for name in ("derived", "models"):
        shutil.rmtree(shop.path / name)
    (shop.path / "rows" / "notes.txt").write_text("not ours")
    assert tm.Warehouse(shop.path).check().repaired
    (shop.path / "rows" / "notes.txt").unlink()
    assert state_of(shop.path, [A, B]) == 0


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("PRAGMA user_version = 2", "warehouse format 2.*Upgrade"),
        (
            "UPDATE entries SET record = replace(record, 'floor\":', 'floor\":1')",
            "catalog.*damaged",
        ),
        ("DELETE FROM entries WHERE kind = 'part'", "catalog.*damaged"),
        ("DROP TABLE head", "catalog.*damaged"),
    ],
)
def test_a_newer_or_damaged_catalog_is_refused(shop, edit, message):
    connection = sqlite3.connect(shop.path / "catalog.sqlite", isolation_level=None)
    connection.execute(edit)
    connection.close()
    before = sorted(shop.path.rglob("*"))
    with pytest.raises(tm.TidemineError, match=message):
        tm.Warehouse(shop.path)
    assert sorted(shop.path.rglob("*")) == before


def test_a_warehouse_that_cannot_be_written_still_answers(shop, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda at, *a, **k: connect(at.replace("=rw", "=ro"), *a, **k)
    )
    assert state_of(shop.path, [A, B]) == 0
    with pytest.raises(tm.TidemineError, match="Cannot write"):
        shop.drop("a")
