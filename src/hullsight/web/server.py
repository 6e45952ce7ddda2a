"""Serving the console from a thread of its own."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from threading import Thread

import uvicorn
from fastapi import FastAPI

from hullsight.core.errors import InputError
from hullsight.jobs.detector import Detector
from hullsight.watch.service import Service
from hullsight.watch.site import ConsoleSettings
from hullsight.web.app import console_app, detector_app
from hullsight.web.guard import Access

log = logging.getLogger(__name__)


def serving_console(service: Service) -> AbstractContextManager[str]:
    """Serve a running site until the block ends. Gives the page's address."""
    return _serving(partial(console_app, service), service.site.console)


def serving_detector(detector: Detector, settings: ConsoleSettings) -> AbstractContextManager[str]:
    """As `serving_console`, for detection alone."""
    return _serving(partial(detector_app, detector), settings)


@contextmanager
def _serving(make_app: Callable[[Access], FastAPI], settings: ConsoleSettings) -> Iterator[str]:
    config = uvicorn.Config(
        make_app(Access.of(settings)),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    # Clients can connect from here on, and are answered once the thread is up.
    with _listen(settings.host, settings.port) as listener:
        thread = Thread(target=server.run, args=([listener],), name="console", daemon=True)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        thread.start()
        log.info("The console is at %s", url)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"The console cannot listen on {host}, port {port}: {error}. Choose a free port and "
            "one of this machine's addresses."
        ) from None
    # Connections inherit it. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
