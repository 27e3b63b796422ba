"""Tasks on a Dask cluster.

Nothing is scattered: every value is the result of a task that starts from paths, so Dask can make
it again when a worker dies.
"""

import concurrent.futures
import contextlib
import logging
import sys
import threading
import time
import types
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tidemine.data.thresholds import whole
from tidemine.distributed.budget import DEFAULT_MEMORY, Budget
from tidemine.distributed.reading import Unseen
from tidemine.distributed.runner import Producer, Ref
from tidemine.runtime import threads, version
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable
from tidemine.runtime.progress import progress

CONNECT_SECONDS = 5
WORKER_SECONDS = 30
"""How long a cluster may be without any worker."""
MAX_WORKERS = 256

_FAN_IN = 8
_LOCAL_SETTINGS = {
    # Dask has glibc hand memory back at once, so that every large array faults in fresh pages.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
    "distributed.worker.profile.enabled": False,
}
_CONNECTIONS: "weakref.WeakValueDictionary[str | int, Connection]" = weakref.WeakValueDictionary()


def _dask() -> Any:
    try:
        import distributed
    except ImportError:
        raise TidemineError('A cluster needs Dask: pip install "tidemine[dask]"') from None
    return distributed


class Connection:
    """A Dask client. One that was made here is closed with this, and so is its local cluster."""

    def __init__(self, client: Any, *owned: Any) -> None:
        self.client = client
        self.close = weakref.finalize(self, _close, *owned)

    @classmethod
    def to(cls, client: Any, workers: int | None) -> "Connection":
        """Sources that name the same address, or the same number of workers, share one."""
        dask = _dask()
        if client is not None and workers is not None:
            raise TidemineError("Give a `scheduler` (in Python, `client`) or `workers`, not both.")
        if isinstance(client, dask.Client):
            return cls(client)
        wanted = getattr(client, "scheduler_address", client)
        if workers is not None:
            if (wanted := whole("workers", workers)) > MAX_WORKERS:
                raise TidemineError(f"`workers` starts at most {MAX_WORKERS} on one machine.")
        elif not isinstance(wanted, str):
            raise TidemineError(
                f"`client` must be a Dask Client or a scheduler's address; got {client!r:.60}."
            )
        known = _CONNECTIONS.get(wanted)
        if known is None or known.client.status != "running":
            known = _CONNECTIONS[wanted] = cls._made(wanted)
        return known

    @classmethod
    def _made(cls, wanted: str | int) -> "Connection":
        dask = _dask()
        if isinstance(wanted, int):
            cluster = local_cluster(wanted)
            client = dask.Client(cluster, set_as_default=False)
            return cls(client, client, cluster)
        try:
            client = dask.Client(wanted, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, OverflowError) as error:
            cause = "" if isinstance(error, OSError) else f" ({printable(str(error))})"
            raise TidemineError(
                f"Cannot reach a Dask scheduler at {printable(wanted)}{cause}. Check that it is "
                "running, and that the address is like tcp://HOST:8786."
            ) from None
        return cls(client, client)


def local_cluster(workers: int, **options: Any) -> Any:
    """Workers of one thread each, on the loopback interface and without dashboards."""
    dask = _dask()
    from dask import config

    # A new process would run the user's script again, and workers need nothing of it.
    script, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    try:
        with config.set(_LOCAL_SETTINGS):
            return dask.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                protocol="tcp://",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
                **options,
            )
    finally:
        sys.modules["__main__"] = script


def _close(*owned: Any) -> None:
    """Quietly: a client that has lost its scheduler logs a traceback when it is closed."""
    logger = logging.getLogger("distributed.client")
    logger.disabled, was_disabled = True, logger.disabled
    for each in owned:
        with contextlib.suppress(Exception):
            each.close()
    logger.disabled = was_disabled


class Cluster:
    """A `Runner` on Dask."""

    def __init__(self, connection: Connection, memory: int | None) -> None:
        self._connection, self._client, self._memory = connection, connection.client, memory
        self._workers: list[str] = []
        self.budget = self.reading_budget = Budget(memory or DEFAULT_MEMORY)

    def start(self) -> None:
        def installed() -> str | None:  # a local function is sent whole, and needs no tidemine
            try:
                return __import__("tidemine.runtime.version", fromlist=["version"]).__version__
            except ImportError:
                return None

        with self._explained():
            self._await_workers()
            workers = self._client.scheduler_info(-1)["workers"].values()
            versions = self._client.run(installed, on_error="ignore")
            ours = self._client.run_on_scheduler(installed)
        _check_version("The Dask scheduler", ours, version.__version__)
        for address, theirs in versions.items():
            _check_version(f"Worker {address}", theirs, version.__version__)
        self._workers = sorted(versions)
        limits = [each["memory_limit"] // 3 for each in workers if each["memory_limit"]]
        busiest = max((each["nthreads"] for each in workers), default=1)
        memory = self._memory or min([DEFAULT_MEMORY * busiest, *limits])
        self.budget = self.reading_budget = Budget(memory, busiest)

    @property
    def seats(self) -> int:
        return len(self._workers)

    def share(self, value: Any) -> Ref:
        return self.submit(_shared, value)

    def frames(self, delayed: Sequence[Any]) -> list[Ref]:
        return self._client.compute(list(delayed))

    def submit(self, function: Callable[..., Any], *args: Any, seat: int | None = None) -> Ref:
        placed = {} if seat is None else {"workers": [self._workers[seat]]}
        name = (args[0] if function is _listed else function).__name__.strip("_")
        with self._explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # candidates must survive
            return self._client.submit(
                _task,
                version.__version__,
                function,
                *args,
                key=f"tidemine_{name}-{uuid.uuid4().hex}",
                allow_other_workers=bool(placed),
                **placed,
            )

    def produce(
        self, function: Producer, tasks: Sequence[tuple[Any, ...]], label: str
    ) -> list[list[tuple[Any, Ref]]]:
        wholes = [self.submit(_listed, function, *task) for task in tasks]
        notes = self.gather([self.submit(_notes, each) for each in wholes], label)
        made = [
            [
                (note, self.submit(_value, each, at) if is_kept else None)
                for at, (note, is_kept) in enumerate(listed)
            ]
            for each, listed in zip(wholes, notes, strict=True)
        ]
        del wholes
        self._wait([ref for pairs in made for _, ref in pairs if ref is not None], label)
        return made

    def gather(self, refs: Sequence[Ref], label: str) -> Iterator[Any]:
        self._wait(refs, label)
        with self._explained():
            return iter(self._client.gather(list(refs)))

    def fold(self, combine: Callable[[list[Any]], Any], refs: Sequence[Ref], label: str) -> Any:
        while len(refs) > 1:
            starts = range(0, len(refs), _FAN_IN)
            refs = [self.submit(combine, list(refs[at : at + _FAN_IN])) for at in starts]
        return next(self.gather(refs, label))

    def homes(self, refs: Sequence[Ref]) -> list[int]:
        seats = {address: seat for seat, address in enumerate(self._workers)}
        with self._explained():
            holders = self._client.who_has(list(refs))
        known = ([seats[a] for a in holders.get(ref.key, ()) if a in seats] for ref in refs)
        return [min(held, default=at % self.seats) for at, held in enumerate(known)]

    def _wait(self, refs: Sequence[Ref], label: str) -> None:
        """Until all are done, or one has failed."""
        pending, started = list(refs), time.monotonic()
        checked = started
        with self._explained(), progress(label, len(refs)) as show:
            while pending := [ref for ref in pending if ref.status != "finished"]:
                for ref in pending:
                    if ref.status in ("error", "cancelled"):
                        ref.result()
                show(len(refs) - len(pending))
                if (now := time.monotonic()) - checked > 1:
                    checked = now
                    self._await_workers()
                time.sleep(min(0.05, 0.002 + (now - started) / 50))

    def _await_workers(self) -> None:
        deadline = time.monotonic() + WORKER_SECONDS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise TidemineError(
                    f"The Dask scheduler at {self._address} has had no workers for "
                    f"{WORKER_SECONDS} s. Start some with: dask worker {self._address}"
                )
            time.sleep(0.2)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        dask = _dask()
        if self._client.status != "running":
            raise TidemineError("The Dask client is closed, or has lost its scheduler.")
        self._address = self._client.scheduler.address
        try:
            yield
        except dask.KilledWorker as error:
            raise TidemineError(
                f"One task killed several workers in turn, last {error.last_worker.address}. They "
                "probably ran out of memory: lower `memory`, or give them more."
            ) from None
        except (concurrent.futures.CancelledError, dask.comm.CommClosedError, ConnectionError):
            raise TidemineError(f"Lost the Dask scheduler at {self._address}.") from None


def _check_version(who: str, theirs: str | None, ours: str) -> None:
    if theirs != ours:
        has = "no tidemine" if theirs is None else f"tidemine {printable(theirs)}"
        raise TidemineError(f"{who} has {has}, and the client has {ours}. Install {ours} there.")


def _task(expected: str, function: Callable[..., Any], *args: Any) -> Any:
    """Run on this thread alone: Dask decides how many cores a worker uses."""
    worker = f"Worker {_dask().get_worker().address}"
    _check_version(worker, version.__version__, expected)  # it may have joined late
    thread = threading.current_thread()
    name, thread.name = thread.name, threads.THREAD_PREFIX
    try:
        return function(*args)
    except Unseen as error:
        raise TidemineError(
            f"{worker} cannot see {error.path}. Every worker needs the files under the same "
            "paths as the client."
        ) from None
    finally:
        thread.name = name


def _shared(value: Any) -> Any:
    return value


def _listed(function: Producer, *args: Any) -> list[tuple[Any, Any]]:
    return list(function(*args))


def _notes(pairs: list[tuple[Any, Any]]) -> list[tuple[Any, bool]]:
    return [(note, value is not None) for note, value in pairs]


def _value(pairs: list[tuple[Any, Any]], at: int) -> Any:
    return pairs[at][1]
