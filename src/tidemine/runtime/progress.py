"""A progress bar for runs that turn out to be long."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

PATIENCE = 1.0
"""Seconds before a bar appears."""


@contextlib.contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call now and then with the number of steps done.

    The bar is drawn on stderr, and only for a person: on a terminal or in a notebook.
    """
    started = time.monotonic()
    update: Callable[[int], None] | None = None
    with contextlib.ExitStack() as stack:

        def show(done: int) -> None:
            nonlocal update
            if update is None and time.monotonic() - started >= PATIENCE and _watched():
                update = stack.enter_context(_bar(label, total))
            if update is not None:
                update(done)

        yield show


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn(label, markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True, force_jupyter=False, force_terminal=True),
        transient=True,
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
