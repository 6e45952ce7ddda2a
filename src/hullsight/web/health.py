"""Serves /healthz, and the service's figures at /metrics as Prometheus reads them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeVar

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector
from prometheus_client import generate_latest as exposition
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from hullsight.core.threads import failing_workers
from hullsight.watch.events.event import EventKind
from hullsight.watch.examples.classifier import FEWEST_EXAMPLES
from hullsight.watch.service import Service
from hullsight.watch.status import State
from hullsight.watch.store.database import StoreError
from hullsight.web.uploads import Uploads

LabelValues = TypeVar("LabelValues", bound=tuple[str, ...])

# Each row is a metric's name, the attribute that holds its value, and its meaning.
_CAMERA = (
    ("camera_lag_seconds", "lag_s", "How far behind the last frame was"),
    ("camera_frames_decoded_total", "frames_decoded", "Frames decoded"),
    ("camera_frames_detected_total", "frames_detected", "Frames given to the detector"),
    ("camera_detecting_seconds_total", "detecting_s", "Time spent in the detector"),
    ("camera_reconnections_total", "reconnections", "Reconnections"),
)
_SINK = (
    ("sink_delivered_total", "delivered", "Events delivered"),
    ("sink_backlog", "backlog", "Events still to deliver"),
    ("sink_set_aside", "set_aside", "Events that were refused, and are offered again"),
)
_STORE = (
    ("store_waiting", "waiting", "Events not yet written"),
    ("store_low_on_space", "low_on_space", "1 while photos are left out"),
    ("store_events_lost_total", "events_lost", "Events that could not be stored"),
)
_AIS = (
    ("ais_up", "up", "1 while the feed delivers"),
    ("ais_vessels", "vessels", "Vessels with a recent position"),
    ("ais_decoded_lines_total", "decoded_lines", "NMEA lines decoded"),
    ("ais_bad_lines_total", "bad_lines", "NMEA lines that could not be decoded"),
)


@dataclass(frozen=True)
class Health:
    status: Literal["ok", "degraded"]
    problems: list[str]


def health_routes(uploads: Uploads, service: Service | None) -> APIRouter:
    routes, registry = APIRouter(), CollectorRegistry()
    registry.register(Metrics(uploads, service))
    ProcessCollector(registry=registry)

    @routes.get("/healthz")
    def health(response: Response) -> Health:
        """503 while anything is wrong."""
        problems = list(find_problems(service)) if service else []
        response.status_code = 503 if problems else 200
        return Health("degraded" if problems else "ok", problems)

    @routes.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """In Prometheus' text format."""
        return Response(exposition(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes


def find_problems(service: Service) -> Iterator[str]:
    if not service.cameras:
        yield "The site has no camera yet, so nothing is counted."
    for camera in service.cameras.values():
        status = camera.status
        if status.state is State.BLIND:
            yield f"Camera {status.name} is blind: {status.cause}."
        elif status.state is State.LAGGING:
            yield f"Camera {status.name} is {status.lag_s:.1f} s behind."
        if camera.counter.moved_s:
            yield f"Camera {status.name} has moved. Turn it back, or check its shapes and save."
        if camera.failure and status.state is not State.BLIND:
            yield f"Camera {status.name} skipped a recording ({type(camera.failure).__name__})."
    with suppress(StoreError):  # The store's faults are told below.
        for rule, name in service.idle_types():
            yield (
                f"The rule '{rule.name}' cannot fire for '{name}'. Give {FEWEST_EXAMPLES} "
                "passages that type, or change the rule."
            )
    for worker in failing_workers():
        yield f"The thread '{worker.name}' failed ({worker.fault}), and was started again."
    writer = service.event_writer
    if writer.fault:
        yield f"{writer.fault} {writer.waiting} events wait."
    elif service.store.damage:
        yield service.store.damage
    if service.store.replacements:
        yield "The store was deleted or replaced while running, and lacks what came before."
    if writer.low_on_space:
        yield "The store's disk is nearly full, so photos are left out."
    if service.clips.fault:
        yield service.clips.fault
    if service.feed and not service.feed.health().up:
        yield "The AIS feed is down."
    for sink in (sink_worker.status for sink_worker in service.sink_workers):
        if sink.fault:
            waiting = sink.backlog + sink.set_aside
            yield f"{sink.name} takes no events ({sink.fault}): {waiting} wait."


@dataclass(frozen=True, eq=False)
class Metrics(Collector):
    uploads: Uploads
    service: Service | None

    def collect(self) -> Iterator[Metric]:
        outcomes = {(outcome,): count for outcome, count in self.uploads.outcomes.items()}
        yield _metric("uploads_total", "Pictures posted to /detect", ["outcome"], outcomes)
        if self.service:
            yield from _site_metrics(self.service)


def _site_metrics(service: Service) -> Iterator[Metric]:
    cameras = [camera.status for camera in service.cameras.values()]
    states = {(it.name, state): it.state is state for it in cameras for state in State}
    yield _metric("camera_state", "1 for the present state", ["camera", "state"], states)
    events = {(it.name, kind): it.events.get(kind, 0) for it in cameras for kind in EventKind}
    yield _metric("events_total", "Events. Passages are `crossed`", ["camera", "kind"], events)
    for rows, labels, sources in (
        (_CAMERA, ["camera"], {(it.name,): it for it in cameras}),
        (_SINK, ["sink"], {(it.status.name,): it.status for it in service.sink_workers}),
        (_STORE, [], {(): service.event_writer}),
        (_AIS, [], {(): service.feed.health()} if service.feed else {}),
    ):
        for name, attribute, meaning in rows:
            values = {key: getattr(source, attribute) for key, source in sources.items()}
            yield _metric(name, meaning, labels, values)


def _metric(
    name: str, meaning: str, labels: list[str], values: Mapping[LabelValues, float]
) -> Metric:
    family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    metric = family(f"hullsight_{name}", f"{meaning}.", labels=labels)
    for key, value in values.items():
        metric.add_metric(key, value)
    return metric
