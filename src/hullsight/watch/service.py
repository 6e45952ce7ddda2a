"""A site's cameras, store and sinks, running."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event as Signal
from typing import TYPE_CHECKING

from hullsight.watch.cameras import RunningCamera, check_source
from hullsight.watch.recorder import Recorder
from hullsight.watch.sinks.courier import Courier, Sink
from hullsight.watch.sinks.json_lines import JsonLines
from hullsight.watch.site import Site
from hullsight.watch.station import Detector, Observer, Senses
from hullsight.watch.store.database import sole_service
from hullsight.watch.store.store import Store

# What needs the `watch` extra is imported only for sites that use it, so the demo runs without.
if TYPE_CHECKING:
    from hullsight.watch.ais.feed import Feed

log = logging.getLogger(__name__)

_STOP_LIMIT_S = 5.0


@dataclass(frozen=True)
class Service:
    """Any thread may use it."""

    site: Site
    site_path: Path
    detector: Detector
    """It also gives boxes that are weaker than `conf`: leave those out of what people see."""
    conf: float
    store: Store
    recorder: Recorder
    cameras: Mapping[str, RunningCamera]
    couriers: Sequence[Courier]
    feed: "Feed | None"
    stopping: Signal = field(default_factory=Signal)
    """Set it to make `wait` return."""

    def wait(self) -> None:
        """Until `stopping` is set or, where all sources are files, until they end."""
        cameras = self.cameras.values()
        while not self.stopping.wait(0.1):
            is_running = any(camera.thread.is_alive() for camera in cameras)
            for camera in cameras:
                if camera.failure:
                    raise camera.failure
            if not is_running:
                return


@contextmanager
def running_service(
    site: Site, site_path: Path, detector: Detector, conf: float, observer: Observer | None = None
) -> Iterator[Service]:
    """When the block ends, open tracks are ended, stored and delivered."""
    for camera in site.cameras:
        check_source(camera)
        if not camera.lines:
            log.warning("%s has no lines, so it counts no passages yet.", camera.name)
    stopping = Signal()
    with ExitStack() as stack:
        stack.enter_context(sole_service(site.store))
        store = stack.enter_context(closing(Store(site.store, site.time_zone)))
        feed = None
        if site.ais:
            from hullsight.watch.ais.feed import open_feed

            feed = stack.enter_context(open_feed(site.ais, site_path.parent))
        couriers = []
        for name, sink in _sinks(site):
            couriers.append(courier := Courier(name, sink, store))
            # After the end of its files, nobody is waiting for the service to go.
            stack.callback(
                lambda it: it.close(_STOP_LIMIT_S if stopping.is_set() else math.inf), courier
            )
        recorder = Recorder(store, site.keep_days, site.keep_photos_days)
        stack.callback(recorder.close)

        senses = Senses(detector, conf, feed, observer)
        cameras = {each.name: RunningCamera(each, senses, store, recorder) for each in site.cameras}
        for running in cameras.values():
            running.thread.start()
            stack.callback(running.thread.join)
        for running in cameras.values():
            stack.callback(running.stop)
        yield Service(
            site, site_path, detector, conf, store, recorder, cameras, couriers, feed, stopping
        )


def _sinks(site: Site) -> Iterator[tuple[str, Sink]]:
    yield from ((f"jsonl[{n}]", JsonLines(each)) for n, each in enumerate(site.jsonl, 1))
    if site.mqtt or site.webhooks:
        from hullsight.watch.sinks.mqtt import Mqtt
        from hullsight.watch.sinks.webhook import Webhook

        yield from ((f"mqtt[{n}]", Mqtt(each)) for n, each in enumerate(site.mqtt, 1))
        yield from ((f"webhooks[{n}]", Webhook(each)) for n, each in enumerate(site.webhooks, 1))
