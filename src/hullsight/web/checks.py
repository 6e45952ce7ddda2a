"""Serves the stretches to check, takes what was found in them, and gives the error rates."""

# Only its configuration says that a SettingsTable is frozen, and mypy cannot see that.
# mypy: disable-error-code="misc"

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException

from hullsight.watch.checking import sampling
from hullsight.watch.checking.accuracy import Accuracy, measure_accuracy
from hullsight.watch.checking.missed import directions
from hullsight.watch.checking.sampler import Shown
from hullsight.watch.events.periods import iso_time, parse_time
from hullsight.watch.pipeline import CameraPipeline
from hullsight.watch.recounting import is_outdated
from hullsight.watch.service import Service
from hullsight.watch.store.checks import Light, Stretch, add_check
from hullsight.watch.store.outages import known_cameras
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import find_passages
from hullsight.watch.tables import SettingsTable

_DAY_HOURS = range(6, 19)


@dataclass(frozen=True)
class StretchToCheck:
    camera: str
    start_s: float
    end_s: float
    model: str | None
    settings: str | None
    light: Light
    """A guess from the site's clock."""
    video: str
    """The path of its clip or footage, which has a margin on both sides."""
    lines: dict[str, dict[str, str]]
    """The directions of each, and whether they are left, right, up or down."""
    passages: list[dict[str, Any]]
    """Oldest first, with the false alarms and those in the margins."""


@dataclass(frozen=True)
class CameraToCheck:
    model: str
    settings: str
    """With `model`, how it counts now."""
    lines: dict[str, dict[str, str]]


class Checked(SettingsTable):
    camera: str
    start_s: float
    end_s: float
    model: str | None
    settings: str | None
    light: Light | None
    """Null if the stretch cannot be judged."""


def check_routes(service: Service) -> APIRouter:
    routes, store = APIRouter(), service.store

    def checkable(name: str) -> CameraPipeline:
        if not (camera := service.cameras.get(name)):
            raise HTTPException(404, "There is no such camera.")
        if not camera.counter.layout.lines:
            raise HTTPException(404, "This camera has no lines, so it counts nothing to check.")
        if not camera.settings.is_live and is_outdated(
            camera.settings, camera.detector.options, store
        ):
            raise HTTPException(
                409,
                "This camera's shapes or settings have changed since its recordings were counted. "
                "Start the service again, which counts them anew.",
            )
        return camera

    @routes.get("/checks/cameras")
    def cameras() -> dict[str, CameraToCheck]:
        return {
            name: CameraToCheck(
                it.detector.model_id,
                it.counting_settings,
                {line.name: directions(line) for line in it.counter.layout.lines},
            )
            for name, it in service.cameras.items()
        }

    @routes.get("/checks/time")
    def unix_time(local: str) -> dict[str, float]:
        """A time on the site's clock, as the paths of footage take it."""
        return {"time_s": parse_time(local, service.site.time_zone)}

    @routes.get("/checks/next")
    def next_stretch(camera: str) -> StretchToCheck:
        """It stays the same until it has been checked or skipped."""
        is_live = checkable(camera).settings.is_live
        if shown := next(service.sampler.unchecked(camera), None):
            return _describe(service, shown)
        if not is_live:
            raise HTTPException(404, "All that has been counted so far has been checked.")
        minutes = service.site.checks.minutes_per_day
        raise HTTPException(
            404,
            f"No unchecked video is kept. This camera keeps {minutes:g} minutes a day, at random "
            "times. For more, raise minutes_per_day under [checks], or count a recording.",
        )

    @routes.post("/checks", status_code=204)
    def finish(checked: Checked) -> None:
        """Say that the log is now right for a stretch. Correct and add its passages first."""
        checkable(checked.camera)
        shown = next(service.sampler.unchecked(checked.camera, checked.start_s), None)
        if not shown or shown.stretch != Stretch(**checked.model_dump(exclude={"light"})):
            raise HTTPException(409, "That stretch is checked already, or has been counted again.")
        add_check(store, shown.stretch, checked.light, shown.lines)

    @routes.get("/accuracy")
    def accuracy(camera: str = "", since: str = "", until: str = "") -> list[Accuracy]:
        """The missed and false rates of each camera, model and settings, with 95% intervals."""
        names = sorted({*service.cameras, *known_cameras(store)})
        if camera and camera not in names:
            raise HTTPException(404, "There is no such camera.")
        times = EventQuery(since, until).times(store.zone)
        return list(measure_accuracy(store, [camera] if camera else names, *times))

    return routes


def _describe(service: Service, shown: Shown) -> StretchToCheck:
    stretch, zone = shown.stretch, service.site.time_zone
    from_s, to_s = stretch.start_s - sampling.MARGIN_S, stretch.end_s + sampling.MARGIN_S
    queries = (
        EventQuery(iso_time(from_s), iso_time(to_s), stretch.camera, false_alarms=is_false)
        for is_false in (False, True)
    )
    passages = [it for query in queries for it in find_passages(service.store, query)]
    footage = f"footage/{quote(stretch.camera, safe='')}/{from_s:.3f}/{to_s:.3f}"
    return StretchToCheck(
        **vars(stretch),
        light="day"
        if datetime.fromtimestamp(stretch.start_s, zone).hour in _DAY_HOURS
        else "night",
        video=f"clips/{shown.clip_id}" if shown.clip_id else footage,
        lines={line.name: directions(line) for line in shown.lines},
        passages=[it.to_json() for it in sorted(passages, key=lambda it: it.time_s)],
    )
