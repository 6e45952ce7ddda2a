"""hullsight watch"""

import logging
import shlex
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from hullsight.cli.options import Flag
from hullsight.core.errors import InputError, require_extra

if TYPE_CHECKING:
    from hullsight.watch.service import Service

log = logging.getLogger(__name__)


def watch(site: Path, /, *, stay: Flag = False) -> None:
    """Log the vessels that pass a site's cameras, until stopped or until its files end.

    Example: `hullsight watch site.toml`

    Parameters
    ----------
    site
        The site file, with its cameras, lines and sinks. If there is none yet, it is written, and
        cameras are added in the console. SIGHUP has it read again.
    stay
        Keep the console open after the files end, to look through and correct their passages.
    """
    _refuse_recordings(site)
    require_extra("watch")
    from hullsight.watch.service import open_detector, running_service
    from hullsight.watch.site.first_start import write_first_site
    from hullsight.watch.site.load import load_site
    from hullsight.watch.site.passwords import load_passwords
    from hullsight.web.app import console_app
    from hullsight.web.server import open_port

    write_first_site(site)
    settings = load_site(site)
    load_passwords(site)
    if stay and not settings.console.enabled:
        raise InputError(f"{site} turns the console off. Enable it, or leave out --stay.")
    with ExitStack() as stack:
        hangups = stack.enter_context(_hangups())
        port = settings.console.enabled and stack.enter_context(open_port(settings.console))
        detector = open_detector(settings)
        # Left after the service, so that a second signal cannot cut its ending short.
        stopping = stack.enter_context(stop_signal())
        service = stack.enter_context(running_service(settings, site, detector, stopping=stopping))
        if port:
            stack.enter_context(port.serving(console_app(service)))
        names = list(service.cameras)
        log.info("Watching %s.", ", ".join(names) or "no camera yet. Add one in the console")
        reload = partial(_reload_if_asked, service, hangups)
        service.wait(reload)
        if stay and not stopping.is_set():
            log.info("The files have ended. The console stays until Ctrl-C.")
        # Whoever adds and removes cameras may have none for a while.
        if stay or not names or (port and list(service.cameras) != names):
            wait_for(stopping, reload)
    count = sum(camera.status.events.get("crossed", 0) for camera in service.cameras.values())
    log.info("Passages in this run: %d. List them with: hullsight passages %s", count, site)


@contextmanager
def _hangups() -> Iterator[list[int]]:
    """Each SIGHUP adds an entry. A handler must take no lock, so it does no more."""
    asked: list[int] = []
    with ExitStack() as stack:
        if number := getattr(signal, "SIGHUP", None):  # Windows has none.
            before = signal.signal(number, lambda *_: asked.append(1))
            stack.callback(signal.signal, number, before)
        yield asked


def _reload_if_asked(service: "Service", hangups: list[int]) -> None:
    from hullsight.watch.reloading import reload_site

    if hangups:
        hangups.clear()
        try:
            reload_site(service)
        except (InputError, OSError) as error:
            log.error("The site goes on as it was. %s", error)
        except Exception:  # Whatever a new model or camera does, the others must stay watched.
            log.exception("The site file could not be taken up in full.")


def _refuse_recordings(site: Path) -> None:
    from hullsight.media.sources import VIDEO_SUFFIXES

    if (site / "site.toml").is_file():
        raise InputError(f"{site} is a folder. Name its site file: {site / 'site.toml'}")
    if site.is_dir() or site.suffix.lower() in VIDEO_SUFFIXES:
        raise InputError(
            f"{site} is not a site file. To count the vessels in recordings, run: "
            f"hullsight count {shlex.quote(str(site))}"
        )


@contextmanager
def stop_signal() -> Iterator[Event]:
    """Set by SIGTERM or Ctrl-C, which do nothing else until the block ends."""
    stopping = Event()
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stopping.set()))
        yield stopping


def wait_for(stopping: Event, meanwhile: Callable[[], None] = lambda: None) -> None:
    """`Event.wait` holds a lock at times, on which a signal's `set` in this thread would hang."""
    while not stopping.is_set():
        time.sleep(0.1)
        meanwhile()
