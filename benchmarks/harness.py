"""Timing, checking that answers agree, and printing tables."""

import gc
import multiprocessing
import os
import platform
import resource
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

TOO_QUICK = 0.010
"""A case whose fastest peer takes less than this is left out of the ratios."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    answer: Any = None
    failure: str = ""
    """Why there is no answer. `seconds` is then how long the program ran, a lower bound."""


def best_of(call: Callable[[], Any], digest: Callable[[Any], Any] = lambda _: None) -> Timing:
    """The best of up to seven runs, stopping once half a second is spent. `digest` is not timed."""
    times: list[float] = []
    gc.disable()  # collections would slow the peers that build Python objects
    try:
        while len(times) < 7 and sum(times) < 0.5:
            result = None
            started = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - started)
    finally:
        gc.enable()
    return Timing(min(times), digest(result))


def contained(measure: Callable[[], Timing], seconds: float = 60, gigabytes: int = 10) -> Timing:
    """`measure` in a child process, for peers that can exhaust the machine."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (held + (gigabytes << 30),) * 2)
        try:
            sender.send(measure())
        except MemoryError:
            pass
        except Exception as error:
            sender.send(error)

    started, process = time.perf_counter(), context.Process(target=child)
    process.start()
    sender.close()
    try:
        outcome = receiver.recv() if receiver.poll(seconds) else Timing(seconds, failure="stopped")
    except EOFError:
        outcome = Timing(time.perf_counter() - started, failure=f"over {gigabytes} GB")
    finally:
        process.kill()
        process.join()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


class Comparison:
    """A table of our times against the fastest peer's, with one or more ways of timing ours."""

    def __init__(self, title: str, ours: tuple[str, ...] = ("tidemine",)) -> None:
        self.title, self.ours = title, ours
        self.rows: list[list[str]] = []
        self.ratios: list[list[float]] = []

    def add(self, case: str, size: int, ours: list[Timing], peers: dict[str, Timing]) -> None:
        for name, peer in peers.items():
            if not peer.failure and peer.answer != ours[0].answer:
                raise AssertionError(f"{case}: {name} gives {peer.answer}, we {ours[0].answer}")
        name = min(peers, key=lambda name: (bool(peers[name].failure), peers[name].seconds))
        peer = peers[name]
        ratios = [peer.seconds / timing.seconds for timing in ours]
        over, counts = "> " * bool(peer.failure), peer.seconds >= TOO_QUICK
        if counts:
            self.ratios.append(ratios)
        cells = [
            duration(timing.seconds) + f" ({over}{ratio:.1f}x)" * counts
            for timing, ratio in zip(ours, ratios, strict=True)
        ]
        described = f"{name}, {peer.failure}" if peer.failure else name
        self.rows.append([case, f"{size:,}", f"{over}{duration(peer.seconds)} {described}", *cells])

    def print(self) -> None:
        if not self.rows:
            return
        summary = [
            [label, "", "", *(f"**{pick(each):.1f}x**" for each in zip(*self.ratios, strict=True))]
            for label, pick in (("Geometric mean", statistics.geometric_mean), ("Lowest", min))
            if self.ratios
        ]
        header = ["Case", "Results", "Fastest peer", *self.ours]
        print(f"\n### {self.title}\n\n{markdown(header, self.rows + summary)}", flush=True)


def machine() -> str:
    installed = {each.name.lower(): each.version for each in metadata.distributions()}
    names = ("numba", "pyarrow", "duckdb", "polars", "pyfim", "rusket", "effspm", "prefixspan")
    versions = ", ".join(f"{name} {installed[name]}" for name in names if name in installed)
    python = platform.python_version()
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {python}, {versions}"
