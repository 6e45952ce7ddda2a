"""Starts and stops a site's cameras, store and sinks."""

import logging
import ssl
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Event as Signal
from threading import RLock
from typing import TYPE_CHECKING

from hullsight.core.errors import InputError
from hullsight.core.threads import Worker
from hullsight.inference.detector import Detector
from hullsight.media.hardware import check_hardware
from hullsight.media.recordings import Recording
from hullsight.watch.alerting import Alerting
from hullsight.watch.checking.sampler import Sampler
from hullsight.watch.clips.keeper import ClipKeeper
from hullsight.watch.cluster_camera import ClusterCamera
from hullsight.watch.counting.casebook import Casebook
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.detectors import Detectors, camera_threads, load_detector
from hullsight.watch.event_writer import EventWriter
from hullsight.watch.examples.namer import Namer
from hullsight.watch.live_camera import LiveCamera
from hullsight.watch.pace import PauseDetector
from hullsight.watch.pipeline import CameraPipeline, Observer
from hullsight.watch.recorded_camera import (
    RecordedCamera,
    UnreadableCamera,
    UnreadableError,
    find_recordings,
)
from hullsight.watch.renamings import follow_renamings
from hullsight.watch.rule_types import check_types, idle_types
from hullsight.watch.sinks.json_lines import JsonLines
from hullsight.watch.sinks.worker import Sink, SinkWorker, hand_over_backlogs
from hullsight.watch.site.rules import Rule
from hullsight.watch.site.secrets import fill_in, from_environment
from hullsight.watch.site.settings import CameraSettings, Site
from hullsight.watch.store.database import sole_service
from hullsight.watch.store.examples import AIS_TYPES
from hullsight.watch.store.search import known_values
from hullsight.watch.store.store import Store
from hullsight.watch.teaching.gatherer import Gatherer
from hullsight.watch.teaching.misses import NearMisses
from hullsight.watch.teaching.scout import Scout

# What needs the `watch` extra is imported only for sites that use it, so the demo runs without.
if TYPE_CHECKING:
    from hullsight.watch.ais.feed import Feed

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Service:
    """Holds the running parts of a site. Any thread may use it.

    When the site changes (see `reloading.py`), `site`, `detector`, `cameras` and `sink_workers`
    are each replaced whole, so read them afresh.
    """

    site: Site
    site_path: Path
    detector: Detector
    """For uploads, and for the cameras that name no model or threshold of their own."""
    detectors: Detectors
    store: Store
    event_writer: EventWriter
    feed: "Feed | None"
    pauses: PauseDetector
    observer: Observer | None
    stopping: Signal
    """Set it to make `wait` return."""
    cameras: Mapping[str, CameraPipeline] = field(default_factory=dict)
    sink_workers: Sequence[SinkWorker] = ()
    followers: dict[str, list[Callable[[Site], None]]] = field(default_factory=dict)
    casebook: Casebook = field(default_factory=Casebook)
    gatherer: Gatherer = field(init=False)
    changing: RLock = field(default_factory=RLock)
    """Held while the site changes."""
    sampler: Sampler = field(init=False)
    ray: str | None = None
    """The address of a cluster that counts the recordings."""

    @cached_property
    def namer(self) -> Namer:
        return Namer(self.store, uses_ais=not self.site.ais or self.site.ais.examples)

    @property
    def clips(self) -> ClipKeeper:
        return self.event_writer.clips

    @property
    def classes(self) -> tuple[str, ...]:
        """Those of the site's model, and then any others that a camera's own model has."""
        detectors = [self.detector, *(camera.detector for camera in self.cameras.values())]
        return tuple(dict.fromkeys(name for each in detectors for name in each.card.classes))

    def idle_types(self) -> list[tuple[Rule, str]]:
        """The types that rules wait for in vain, for want of examples."""
        detectors = {name: camera.detector for name, camera in self.cameras.items()}
        return idle_types(self.site.rules, detectors, self.namer)

    def wait(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Until `stopping` is set or, where all sources are files, until they end."""
        while not self.stopping.is_set():
            time.sleep(0.1)  # Not `stopping.wait`, whose lock a signal's handler may need.
            with self.changing:
                is_running = any(camera.thread.is_alive() for camera in self.cameras.values())
            meanwhile()
            if not is_running:
                return

    def follow(self, key: str, follower: Callable[[Site], None]) -> None:
        """Call `follower` whenever this key of the site changes, which then needs no restart."""
        self.followers.setdefault(key, []).append(follower)

    def open_camera(
        self,
        camera: CameraSettings,
        detector: Detector,
        files: Sequence[Recording] | UnreadableError | None,
    ) -> CameraPipeline:
        """Its thread is yet to be started. A live camera has no `files`."""
        if not camera.lines:
            log.warning("%s has no lines, so it counts no passages yet.", camera.name)
        counter = EventCounter(camera, self.feed, self.casebook, namer=self.namer)
        parts = counter, detector, self.store, self.event_writer, self.observer
        pipeline: CameraPipeline
        if isinstance(files, UnreadableError):
            pipeline = UnreadableCamera(*parts)
            pipeline.give_up(files, self.site.time_zone)
        elif files and self.ray:
            pipeline = ClusterCamera(files, *parts)
            pipeline.ray_address, pipeline.namer = self.ray, self.namer
        elif files:
            pipeline = RecordedCamera(files, *parts)
            pipeline.threads = camera_threads(self.site, camera)
        else:
            pipeline = LiveCamera(self.pauses, *parts)
        pipeline.scout = Scout(camera.name, self.gatherer.submit, self.gatherer.is_on)
        return pipeline

    def replace_sinks(self, site: Site) -> None:
        """Each sink goes on from its place in the store, so none misses an event."""
        (hurry := Signal()).set()
        self.close_sinks(hurry)
        sinks = dict(open_sinks(site, self))
        hand_over_backlogs(sinks, self.store)
        self.sink_workers = [SinkWorker(name, sink, self.store) for name, sink in sinks.items()]

    def close_sinks(self, hurry: Signal) -> None:
        with ExitStack() as stack:
            for sink_worker in self.sink_workers:
                stack.callback(sink_worker.close, hurry)

    def stop_cameras(self) -> None:
        with self.changing:
            for camera in self.cameras.values():
                camera.stop()
            for camera in self.cameras.values():
                camera.thread.join()


def open_detector(site: Site) -> Detector:
    """The detector that the keys at the top of the site file describe."""
    return load_detector(site, site.detector_options())


@contextmanager
def running_service(
    site: Site,
    site_path: Path,
    detector: Detector,
    observer: Observer | None = None,
    stopping: Signal | None = None,
    recordings: Mapping[str, Sequence[Recording]] | None = None,
    ray: str | None = None,
) -> Iterator[Service]:
    """Run the site. When the block ends, open tracks are ended, stored and delivered.

    If a camera's recordings could not all be counted, its error is raised only then.
    `recordings` are the files of each camera that is not live, if they have been found already.
    """
    found = recordings or _find_all_recordings(site)
    check_surroundings(site)
    detectors, pauses, stopping = Detectors(detector), PauseDetector(), stopping or Signal()
    chosen = {camera.name: detectors.of_camera(site, camera) for camera in site.cameras}
    with ExitStack() as stack:
        stack.enter_context(sole_service(site.store))
        store = stack.enter_context(closing(Store(site.store, site.time_zone)))
        # Removing a type's examples must not keep the service from starting after a power cut.
        once_known = [*known_values(store, "label"), *(AIS_TYPES.values() if site.ais else ())]
        check_types(site.rules, chosen, store, also=once_known)
        readable = {name: it for name, it in found.items() if not isinstance(it, UnreadableError)}
        follow_renamings(site, readable, store)
        feed = None
        if site.ais:
            from hullsight.watch.ais.feed import open_feed

            feed = stack.enter_context(open_feed(site.ais, site_path.parent))
        sinks = stack.enter_context(ExitStack())  # They close after the writer's last events.
        event_writer = EventWriter(store, site.keep_days, site.keep_photos_days, site.clips)
        stack.callback(event_writer.close)
        service = Service(
            site, site_path, detector, detectors, store, event_writer, feed, pauses, observer,
            stopping, ray=ray,
        )  # fmt: skip
        service.replace_sinks(site)
        sinks.callback(service.close_sinks, stopping)
        for key in ("keep_days", "keep_photos_days"):
            service.follow(key, lambda new: event_writer.keep(new.keep_days, new.keep_photos_days))
        service.follow("clips", lambda new: service.clips.configure(new.clips))
        service.sampler = stack.enter_context(closing(Sampler(service)))

        alerting = Alerting(site, store, event_writer, lambda: service.cameras.values())
        service.casebook = stack.enter_context(closing(alerting)).casebook
        service.follow("rules", alerting.take_up)

        near_misses = NearMisses(store, service.clips, lambda: service.cameras)
        service.gatherer = Gatherer(store, site, near_misses)
        stack.callback(service.gatherer.close)
        for key in ("keep_frames_mb", "keep_days", "keep_photos_days"):
            service.follow(key, service.gatherer.configure)

        closed = Signal()
        Worker(lambda: pauses.beat_until(closed), "pause detector", closed).start()
        stack.callback(closed.set)

        service.cameras = {
            camera.name: service.open_camera(
                camera, chosen.pop(camera.name), found.get(camera.name)
            )
            for camera in site.cameras
        }
        for running in service.cameras.values():
            running.thread.start()
        stack.callback(service.stop_cameras)
        yield service
    event_writer.check_nothing_lost()
    for running in service.cameras.values():
        if running.failure:
            raise running.failure


def _find_all_recordings(site: Site) -> Mapping[str, Sequence[Recording] | UnreadableError]:
    found: dict[str, Sequence[Recording] | UnreadableError] = {}
    for camera in (camera for camera in site.cameras if not camera.is_live):
        try:
            found[camera.name] = find_recordings(camera, site.time_zone)
        except UnreadableError as error:
            if len(site.cameras) == 1:
                raise
            found[camera.name] = error
    return found


def check_surroundings(site: Site) -> None:
    """Fail at once, rather than in a thread, over the files and variables that it names."""
    for hardware in filter(None, {camera.hardware_decoder for camera in site.cameras}):
        check_hardware(hardware)
    addresses = [camera.sources[0] for camera in site.cameras if camera.is_live]
    addresses += [sink.url for table in (site.mqtt, site.webhooks) for sink in table]
    for address in [*addresses, *(each.proxy for each in site.webhooks if each.proxy)]:
        fill_in(address)
    for webhook in site.webhooks:
        from_environment(webhook.secret_env)
    for notification in site.notifications:
        from hullsight.watch.sinks.notification import open_address

        open_address(notification)
    tables = (site.cameras, site.mqtt, site.webhooks)
    for ca_file in (each.ca_file for table in tables for each in table if each.ca_file):
        try:
            ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise InputError(
                f"The ca_file {ca_file} cannot be used ({error.strerror}). Give a certificate in "
                "PEM form, which starts with -----BEGIN CERTIFICATE-----."
            ) from None


def open_sinks(site: Site, service: Service) -> Iterator[tuple[str, Sink]]:
    yield from ((f"jsonl[{n}]", JsonLines(each)) for n, each in enumerate(site.jsonl, 1))
    if site.mqtt or site.webhooks:
        from hullsight.watch.home_assistant import HomeAssistant
        from hullsight.watch.sinks.mqtt import Mqtt
        from hullsight.watch.sinks.webhook import Webhook

        for n, each in enumerate(site.mqtt, 1):
            retained = HomeAssistant(each, service).retained() if each.home_assistant else None
            yield f"mqtt[{n}]", Mqtt(each, f"{site.store.resolve()} {n}", retained)
        yield from ((f"webhooks[{n}]", Webhook(each)) for n, each in enumerate(site.webhooks, 1))
    for n, notification in enumerate(site.notifications, 1):
        from hullsight.watch.sinks.notification import Notification

        yield f"notifications[{n}]", Notification(notification, service.store)
