import _thread
import io
import sys
import threading
import time

import numpy as np
import pytest

import tidemine as tm
from tidemine.runtime import progress, threads


def test_results_come_in_task_order_and_errors_reach_the_caller():
    assert threads.parallel(lambda n: threads.parallel(abs, [-n, n]), range(50))[49] == [49, 49]
    with pytest.raises(ZeroDivisionError):
        threads.parallel(lambda n: 1 / (n - 30), range(50))


def test_spans_cover_every_row_once(monkeypatch):
    monkeypatch.setenv("TIDEMINE_THREADS", "3")
    offsets = np.cumsum([0, 10**6, 0, 5, 10**6, 10**6])
    for rows, size in ((offsets, 5), (10**6, 10**6), (0, 0)):
        assert [row for span in threads.spans(rows) for row in range(*span)] == list(range(size))


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("TIDEMINE_THREADS", "all")
    with pytest.raises(tm.TidemineError, match="TIDEMINE_THREADS"):
        threads.thread_count()


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_ctrl_c_ends_a_search_that_would_run_for_hours(kind):
    rng = np.random.default_rng(0)
    baskets = tm.transactions(
        [np.flatnonzero(row).tolist() for row in rng.random((900, 150)) < 0.7]
    )
    tm.itemsets(baskets, min_count=800, kind=kind)
    tm.itemsets(baskets, min_count=500, kind=kind)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        tm.itemsets(baskets, min_count=9, kind=kind, min_length=40)
    assert len(tm.itemsets(baskets, min_count=500, kind=kind)) == 150  # the threads are free again


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_is_drawn_only_for_a_person(terminal, monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(screen, "isatty", lambda: terminal, raising=False)
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    threads.cooperate(lambda control: time.sleep(0.25), 7, "Mining")
    assert ("Mining" in screen.getvalue()) == terminal
