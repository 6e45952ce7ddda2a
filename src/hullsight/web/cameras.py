"""Serves the cameras: their state, their newest picture, and what is drawn on it."""

import time
from base64 import b64encode
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Response

from hullsight.core.size import fitted_shape
from hullsight.core.threads import usable_cores
from hullsight.media.images import to_jpeg
from hullsight.tracking.track import Track
from hullsight.watch.events.event import Identity
from hullsight.watch.events.periods import iso_time
from hullsight.watch.pipeline import CameraPipeline
from hullsight.watch.service import Service
from hullsight.watch.status import Snapshot, State
from hullsight.web.health import find_problems
from hullsight.web.setups import Setup, save_setup, setup_of

_VIEWED_A_CORE = 2


@dataclass(frozen=True)
class CameraState:
    name: str
    state: State
    blind_since: str | None
    cause: str | None
    lag_s: float
    frame_time: str | None
    view_moved: str | None
    """When the view last moved, until the setup is saved."""
    setup_version: str


@dataclass(frozen=True)
class SiteState:
    time: str
    """Now or, where every camera is a recording, the time of the latest frame."""
    cameras: list[CameraState]
    passages: int
    """Since the service's start."""
    ais: str | None
    """Either up or down. None without a feed."""
    problems: list[str]


@dataclass(frozen=True)
class LiveView:
    """A picture with the tracks of that very frame."""

    time: str
    width: int
    height: int
    """Of the camera's frame, to which boxes refer. The JPEG may be smaller."""
    tracks: list[dict[str, Any]]
    jpeg_base64: str


def camera_routes(service: Service) -> APIRouter:
    routes, most_viewed = APIRouter(), _VIEWED_A_CORE * usable_cores()
    # However many people watch, a frame is encoded once at each size.
    encoded = lru_cache(maxsize=2 * max(len(service.cameras), 4))(_view)

    async def named(name: str) -> CameraPipeline:
        if name not in service.cameras:
            raise HTTPException(404, f"There is no such camera. Try {', '.join(service.cameras)}.")
        return service.cameras[name]

    @routes.get("/cameras")
    def site_state() -> SiteState:
        cameras = list(service.cameras.values())
        times_s = [camera.snapshot.utc_s for camera in cameras if camera.snapshot]
        is_live = any(camera.settings.is_live for camera in cameras)
        return SiteState(
            iso_time(max(times_s) if times_s and not is_live else time.time()),
            [_state(camera, setup_of(camera)) for camera in cameras],
            sum(camera.status.events.get("crossed", 0) for camera in cameras),
            ("up" if service.feed.health().up else "down") if service.feed else None,
            list(find_problems(service)),
        )

    @routes.get("/cameras/{name:path}/view")
    def view(
        camera: Annotated[CameraPipeline, Depends(named)],
        side: Annotated[int, Query(ge=160, le=3840, description="The JPEG's long side")] = 960,
    ) -> LiveView:
        # A wall of every camera must not take the time that their counts need.
        viewed = sum(each.dozer.is_viewed for each in service.cameras.values())
        if camera.settings.is_live and (camera.dozer.is_viewed or viewed < most_viewed):
            camera.dozer.note_viewer()
        if not (snapshot := camera.snapshot):
            raise HTTPException(404, "This camera has sent no picture yet.")
        return encoded(snapshot, side)

    @routes.get("/cameras/{name:path}/setup", response_model_exclude_none=True)
    def setup(camera: Annotated[CameraPipeline, Depends(named)], response: Response) -> Setup:
        """Lines, zones, masks and calibration, as in the site file."""
        response.headers["ETag"] = (current := setup_of(camera)).version
        return current

    @routes.put("/cameras/{name:path}/setup", status_code=204)
    def put_setup(
        camera: Annotated[CameraPipeline, Depends(named)],
        setup: Setup,
        if_match: Annotated[str | None, Header()] = None,
    ) -> None:
        """Replace them, in the site file and from the next frame on."""
        save_setup(service, camera, setup, if_match)

    return routes


def _state(camera: CameraPipeline, setup: Setup) -> CameraState:
    status, snapshot, moved_s = camera.status, camera.snapshot, camera.counter.moved_s
    return CameraState(
        status.name,
        status.state,
        iso_time(status.blind_since_s) if status.blind_since_s else None,
        status.cause,
        round(status.lag_s, 2),
        iso_time(snapshot.utc_s) if snapshot else None,
        iso_time(moved_s) if moved_s else None,
        setup.version,
    )


def _view(snapshot: Snapshot, side: int) -> LiveView:
    frame = snapshot.frame
    pixels = frame.pixels(fitted_shape(*frame.shape, min(side, max(frame.shape))))
    tracks = [_track(track, snapshot.identities[track.id]) for track in snapshot.tracks]
    jpeg = b64encode(to_jpeg(pixels, quality=80)).decode()
    return LiveView(iso_time(snapshot.utc_s), *frame.shape, tracks, jpeg)


def _track(track: Track, identity: Identity) -> dict[str, Any]:
    known = asdict(identity)
    return {
        "id": track.id,
        "label": track.label,
        "score": round(float(track.score), 3),
        "xyxy": [round(float(edge), 1) for edge in track.xyxy],
        "visible": bool(track.visible),
        "ais_status": known.pop("status"),
        **known,
    }
