"""The one decorator that compiles a function, and the disk cache behind it.

Numba validates a cached function against its own file alone, and ignores compiler flags. So each
module's kernels are cached in a folder named after everything that they were compiled from.
"""

import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from tidemine.runtime.cache import cache_folder
from tidemine.runtime.messages import log

F = TypeVar("F", bound=Callable[..., Any])

CHECKED = os.environ.get("TIDEMINE_BOUNDSCHECK") == "1"

INTRINSICS: set[Callable[..., Any]] = set()
"""The plain functions that kernels compile to given instructions."""


def kernel(function: F) -> F:
    """Compile a function that Python calls. It runs without the GIL and cannot allocate."""
    compiled: Any = _compile(function, nogil=True)
    if folder := _cache_folder(function.__module__):
        compiled._cache = _Cache(function, folder)
    return cast(F, compiled)


def inlined(function: F) -> F:
    """Compile a function that only kernels call, into its callers."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def shared(function: F) -> F:
    """Compile a large function that only kernels call, and that does much work in each call."""
    return _compile(function, no_cpython_wrapper=True)


def _compile(function: F, **options: bool) -> F:
    # Without Numba's runtime, passing or slicing an array costs no atomic reference count.
    options |= {"_nrt": False, "no_cfunc_wrapper": True, "boundscheck": CHECKED}
    return cast(F, numba.njit(function, error_model="numpy", **options))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        saved, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = saved

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load without importing all that Numba could compile, which is 0.4 s of a command.

        Numba holds its compiler lock here, and refreshes the context again before it compiles.
        """
        context.refresh = lambda: rtsys.initialize(context)
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh


@functools.cache
def _digest(name: str) -> str:
    """A hash of a module's source, its constants, and the modules of the kernels it imports."""
    module = sys.modules[name]
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes())
    for key, value in vars(module).items():
        if key.isupper() and isinstance(value, int | float):
            digest.update(f"{key}={value}".encode())
        elif _is_compiled(value) and value.__module__ != name:
            digest.update(_digest(value.__module__).encode())
    return digest.hexdigest()


def _is_compiled(value: object) -> bool:
    if inspect.isfunction(value):
        return value in INTRINSICS
    return isinstance(value, numba.core.dispatcher.Dispatcher)


@functools.cache
def _runtime_digest() -> str:
    sources = (Path(__file__).with_name(name) for name in ("kernels.py", "intrinsics.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@functools.cache
def _cache_folder(module: str) -> Path | None:
    """Where a module's kernels are cached; None if that place cannot be written."""
    key = f"{_digest(module)} {_runtime_digest()} {CHECKED}"
    return cache_folder(f"{module}-{hashlib.sha256(key.encode()).hexdigest()[:16]}")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is compiled rather than loaded."""

    told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if self.told or not module.startswith("tidemine."):
            return
        self.told = True
        if _cache_folder(module):
            log.warning("Compiling for this machine; later runs skip this wait.")
        else:
            log.warning("Compiling; set TIDEMINE_CACHE to a writable folder to do so only once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
