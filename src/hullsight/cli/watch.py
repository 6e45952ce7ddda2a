"""hullsight watch"""

import logging
import signal
from contextlib import ExitStack
from pathlib import Path

from hullsight.core.errors import require_extra
from hullsight.web import CONSOLE_MODULES

log = logging.getLogger(__name__)


def watch(site: Path, /) -> None:
    """Log the vessels that pass a site's cameras, until stopped or until its files end.

    Example: `hullsight watch site.toml`

    Parameters
    ----------
    site
        The site file, with its cameras, lines and sinks.
    """
    require_extra("watch", "httpx", "paho", "pyais", "pyproj", "shapely", *CONSOLE_MODULES)
    from hullsight.jobs.watch import watching
    from hullsight.web.server import serving_console

    with ExitStack() as stack:
        # Entered first and left last, so that a second signal cannot cut the ending short.
        for number in (signal.SIGTERM, signal.SIGINT):
            stack.callback(signal.signal, number, signal.getsignal(number))
        service = stack.enter_context(watching(site))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: service.stopping.set())
        if service.site.console.enabled:
            stack.enter_context(serving_console(service))
        log.info("Watching %s.", ", ".join(service.cameras))
        service.wait()
    count = sum(camera.status.events.get("crossed", 0) for camera in service.cameras.values())
    log.info("Passages in this run: %d. List them with: hullsight passages %s", count, site)
