"""Listening on the loopback address, and doing the page's work one job at a time.

The web server runs in a thread of its own, and stays responsive. The source is touched only by the
thread that calls `Explorer.serve`, where Ctrl-C stops a long search as it does anywhere else.
"""

import asyncio
import contextlib
import errno
import logging
import os
import queue
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import uvicorn

from tidemine.data.source import Source
from tidemine.explorer.app import application
from tidemine.explorer.categories import Categories
from tidemine.explorer.session import Session
from tidemine.runtime.errors import TidemineError

PORT = 8765

_LOOPBACK = "127.0.0.1"


class Explorer:
    """A page over `source`, which statements call by `origin`: what follows their FROM.

    With `categories`, its rules are mined over a taxonomy. Without a `port`, it takes 8765 if that
    is free, and any other if not.
    """

    def __init__(
        self,
        source: Source,
        origin: str = "source",
        port: int | None = None,
        categories: Categories | None = None,
    ) -> None:
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
        self._jobs = queue.SimpleQueue()
        app = application(Session(source, origin, categories), self._submit)
        self._socket = _listening(port)
        self.url = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}/"
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                http="h11",
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="error",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                h11_max_incomplete_event_size=1 << 21,
            )
        )

    def serve(self) -> None:
        """Answer the page until Ctrl-C or `stop`."""
        thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        thread.start()
        try:
            for future, job in iter(self._jobs.get, None):
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(job())
                    except Exception as error:
                        future.set_exception(error)
        finally:
            self._server.should_exit = self._server.force_exit = True
            logging.getLogger("uvicorn.error").disabled = True  # it would list unanswered requests
            thread.join(1)

    def stop(self) -> None:
        """Make `serve` return once the job in hand is done."""
        self._jobs.put(None)

    def _submit(self, job: Callable[[], Any]) -> "asyncio.Future[Any]":
        future: Future[Any] = Future()
        self._jobs.put((future, job))
        return asyncio.wrap_future(future)


def _listening(port: int | None) -> socket.socket:
    if port is None:
        with contextlib.suppress(TidemineError):
            return _listening(PORT)
        port = 0
    if not 0 <= port < 2**16:
        raise TidemineError(f"`port` must be from 0 to 65535; got {port}.")
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
        reason = "" if cause == "is in use" else f" ({os.strerror(error.errno or 0)})"
        raise TidemineError(f"Port {port} {cause}{reason}. Choose another `port`.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small answers wait 40 ms
    return listener
