"""The thread pool that runs kernels on every core.

Kernels release the GIL. The calling thread only waits for long work, so it is free to show
progress and to notice Ctrl-C.
"""

import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from typing import TypeVar

import numpy as np

from tidemine.runtime.arrays import Int64s
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.progress import progress

T = TypeVar("T")
R = TypeVar("R")

STOP, NEXT, DONE, FOUND = 0, 8, 16, 24
"""The slots of a control array, a cache line apart: a flag that asks kernels to return, the next
task to take, the tasks finished and the results found."""

GRAIN = 50_000
"""The fewest array elements that repay the waking of a thread."""

THREAD_PREFIX = "tidemine-worker"
"""How the names of worker threads start. A thread so named hands out no work of its own."""


def thread_count() -> int:
    """TIDEMINE_THREADS, or the number of cores that this process may use."""
    if setting := os.environ.get("TIDEMINE_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise TidemineError(f"TIDEMINE_THREADS must be 1 or more; got {setting!r}.")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool(threads: int, process: int) -> futures.ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return futures.ThreadPoolExecutor(threads, THREAD_PREFIX)


def _in_pool() -> bool:
    return threading.current_thread().name.startswith(THREAD_PREFIX)


def parallel(function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """``[function(task) for task in tasks]`` on all cores, for tasks that are each short."""
    tasks = list(tasks)
    threads = min(thread_count(), len(tasks))
    if threads <= 1 or _in_pool():
        return [function(task) for task in tasks]
    results: dict[int, R] = {}
    queue = iter(range(len(tasks)))

    def work() -> None:
        try:
            for index in queue:
                results[index] = function(tasks[index])
        finally:
            for _ in queue:  # after a failure, leave nothing for the other threads to start
                pass

    pool = _pool(thread_count(), os.getpid())
    helpers = [pool.submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        errors = [helper.exception() for helper in started]
    for error in filter(None, errors):
        raise error
    return [results[index] for index in range(len(tasks))]


def spans(offsets: Int64s | int) -> list[tuple[int, int]]:
    """Cut rows into one range for each thread, or into a single range if there is little to do.

    `offsets` is the running total of the rows' sizes, or just their number if they are alike.
    """
    rows = offsets if isinstance(offsets, int) else len(offsets) - 1
    total = offsets if isinstance(offsets, int) else int(offsets[-1])
    parts = max(1, min(thread_count(), total // GRAIN))
    cuts = [total * part // parts for part in range(1, parts)]
    if cuts and not isinstance(offsets, int):
        cuts = np.searchsorted(offsets, cuts).tolist()
    return list(itertools.pairwise([0, *cuts, rows]))


def over_spans(function: Callable[..., R], offsets: Int64s | int, *args: object) -> list[R]:
    """``function(first, last, *args)`` for each of ``spans(offsets)``, in parallel."""
    return parallel(lambda span: function(*span, *args), spans(offsets))


def cooperate(worker: Callable[[Int64s], R], tasks: int, label: str) -> Sequence[R]:
    """Run ``worker(control)`` once on each core, for work that may take long.

    Workers take tasks with ``fetch_add(control, NEXT, 1)``, add to ``control[DONE]`` as they finish
    them, and return soon after ``peek(control, STOP)`` turns true.
    """
    control = np.zeros(FOUND + 8, np.int64)
    if _in_pool():
        return [worker(control)]
    pool = _pool(thread_count(), os.getpid())
    running = [pool.submit(worker, control) for _ in range(max(1, min(thread_count(), tasks)))]
    try:
        with progress(label, tasks) as show:
            while True:
                done, pending = futures.wait(running, 0.1, futures.FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if not pending:
                    return [future.result() for future in running]
                show(int(control[DONE]))
    finally:
        control[STOP] = 1
