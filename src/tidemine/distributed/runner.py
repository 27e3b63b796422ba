"""Where tasks run. The methods are written once, against `Runner`; this file's needs no Dask."""

import functools
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from tidemine.distributed.budget import Budget
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.progress import progress
from tidemine.runtime.threads import DONE, STOP, cooperate, thread_count

Ref: TypeAlias = Any
"""A value that stays with the runner. As a task's argument, or in a list there, it is the value."""

Producer: TypeAlias = Callable[..., Iterable[tuple[Any, Any]]]
"""A task that yields pairs of a short note for the caller and a value to be kept, or None."""

_SHORTEST_PART = 1 << 19
"""Fewer tasks run at once, rather than each on fewer rows than this."""


class Runner(Protocol):
    budget: Budget
    """For a task that mines or counts."""
    reading_budget: Budget
    """For the tasks of `produce`."""

    def start(self) -> None:
        """Find out which workers there are, and refuse any that cannot take part."""

    @property
    def seats(self) -> int:
        """The number of workers."""

    def share(self, value: Any) -> Ref:
        """A value that many tasks will read."""

    def frames(self, delayed: Sequence[Any]) -> list[Ref]:
        """The partitions of a Dask DataFrame."""

    def submit(self, function: Callable[..., Any], *args: Any, seat: int | None = None) -> Ref:
        """The result of a call, made on worker `seat` while that lives."""

    def produce(
        self, function: Producer, tasks: Sequence[tuple[Any, ...]], label: str
    ) -> list[list[tuple[Any, Ref]]]:
        """Run each task now. For each, what it yielded, with the values left where they are."""

    def gather(self, refs: Sequence[Ref], label: str) -> Iterator[Any]:
        """The values, in order."""

    def fold(self, combine: Callable[[list[Any]], Any], refs: Sequence[Ref], label: str) -> Any:
        """All the values combined, a few at a time."""

    def homes(self, refs: Sequence[Ref]) -> list[int]:
        """The worker that holds each value."""


class _Later:
    """A value that is computed, or fetched from the shelf, each time that it is needed."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self._function, self._args = function, args

    def __call__(self) -> Any:
        return self._function(*map(_resolved, self._args))


def _resolved(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_resolved, value))
    return value() if isinstance(value, _Later) else value


class Local:
    """Runs tasks in this process, and keeps on disk what the budget has no room for."""

    seats = 1

    def __init__(self, memory: int) -> None:
        self.budget = Budget(memory)
        self._lanes = max(1, min(thread_count(), memory // (160 * _SHORTEST_PART)))
        self.reading_budget = Budget(memory, self._lanes)
        self._lock, self._held = threading.RLock(), 0

    def start(self) -> None:
        pass

    def share(self, value: Any) -> Ref:
        return value

    def frames(self, delayed: Sequence[Any]) -> list[Ref]:
        return [_Later(each.compute) for each in delayed]

    def submit(self, function: Callable[..., Any], *args: Any, seat: int | None = None) -> Ref:
        return _Later(function, *args)

    def produce(
        self, function: Producer, tasks: Sequence[tuple[Any, ...]], label: str
    ) -> list[list[tuple[Any, Ref]]]:
        spill = _Spill()
        made: list[list[tuple[Any, Ref]]] = [[] for _ in tasks]
        locks = [threading.Lock() for _ in range(self._lanes)]
        waiting, lanes = iter(range(len(tasks))), iter(locks)

        def run(control: Int64s) -> None:
            for number in waiting:
                for note, value in function(*_resolved(tasks[number])):
                    if control[STOP]:
                        return
                    made[number].append((note, self._keep(value, spill)))
                control[DONE] += 1

        def lane(control: Int64s) -> None:
            if (lock := next(lanes, None)) is not None:
                with lock:
                    run(control)

        if min(len(tasks), self._lanes) > 1:
            try:
                cooperate(lane, len(tasks), label)
            finally:  # after a failure, the other lanes finish the piece that they are reading
                for lock in locks:
                    with lock:
                        pass
        else:  # the kernels of each task then have all the cores
            run(np.zeros(DONE + 1, np.int64))
        return made

    def gather(self, refs: Sequence[Ref], label: str) -> Iterator[Any]:
        with progress(label, len(refs)) as show:
            for done, ref in enumerate(refs):
                show(done)
                yield _resolved(ref)

    def fold(self, combine: Callable[[list[Any]], Any], refs: Sequence[Ref], label: str) -> Any:
        return functools.reduce(lambda *pair: combine(list(pair)), self.gather(refs, label))

    def homes(self, refs: Sequence[Ref]) -> list[int]:
        return [0] * len(refs)

    def _keep(self, value: Any, spill: "_Spill") -> Ref:
        if value is None:
            return None
        size = getattr(value, "nbytes", None) or value.__sizeof__()
        with self._lock:
            if fits := self._held + size <= self.budget.shelf:
                self._held += size
        if not fits:
            return spill.write(value)
        kept = _Later(lambda: value)
        weakref.finalize(kept, self._let_go, size)
        return kept

    def _let_go(self, size: int) -> None:
        with self._lock:
            self._held -= size


class _Spill:
    """A temporary file without a name, which is gone once it is closed or the process dies.

    Only the bytes of arrays go into it. What describes them stays in memory.
    """

    def __init__(self) -> None:
        self._file: Any = None
        self._lock = threading.Lock()

    def write(self, value: Any) -> Ref:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, 5, buffer_callback=buffers.append)
        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(prefix="tidemine-")  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                start = self._file.seek(0, os.SEEK_END)
                sizes = [self._file.write(buffer.raw()) for buffer in buffers]
                self._file.flush()
        except OSError as error:
            raise TidemineError(
                f"Cannot write to the temporary folder {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room, or raise `memory`."
            ) from None
        return _Later(functools.partial(self._read, outline, start, sizes))

    def _read(self, outline: bytes, start: int, sizes: list[int]) -> Any:
        buffers = [arrays.empty(size, np.uint8) for size in sizes]
        with self._lock:
            self._file.seek(start)
            for buffer in buffers:
                self._file.readinto(buffer)
        return pickle.loads(outline, buffers=buffers)
