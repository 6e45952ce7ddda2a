"""Puts the page and the API together."""

from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from hullsight import __version__
from hullsight.core.arrays import Colour
from hullsight.core.errors import FAULTS_SHOWN, InputError, describe_fault
from hullsight.inference.detector import batch_detector
from hullsight.inference.options import DetectorOptions
from hullsight.media.drawing import PALETTE
from hullsight.watch.service import Service
from hullsight.watch.status import State
from hullsight.watch.store.database import StoreError
from hullsight.web.alerts import alert_routes
from hullsight.web.camera_settings import camera_settings_routes
from hullsight.web.cameras import camera_routes
from hullsight.web.checks import check_routes
from hullsight.web.clips import clip_routes
from hullsight.web.examples import example_routes
from hullsight.web.guard import STATIC
from hullsight.web.health import health_routes
from hullsight.web.passages import passage_routes
from hullsight.web.report import report_routes
from hullsight.web.teach import teach_routes
from hullsight.web.training import training_routes
from hullsight.web.uploads import Uploads, upload_routes

MAX_JSON_BYTES = 1_000_000
_SIGNED_IN_S = 30 * 86_400


@dataclass(frozen=True)
class About:
    version: str
    model: str
    classes: tuple[str, ...]
    colours: tuple[Colour, ...]
    """Those that `hullsight detect` gives to the classes in turn."""
    conf: float
    time_zone: str | None
    """None where there is detection alone."""
    has_token: bool
    may_change: bool
    """False for the token that may only read."""


def detector_app(options: DetectorOptions) -> FastAPI:
    shared, lone = batch_detector(options), batch_detector(options, callers=1)
    return _app(Uploads(shared, shared.callers, lone_detector=lone), None)


def console_app(service: Service) -> FastAPI:
    def is_lagging() -> bool:
        return any(camera.status.state is State.LAGGING for camera in service.cameras.values())

    uploads = Uploads(service.detector, 1, is_lagging)
    service.follow("model", lambda _: setattr(uploads, "detector", service.detector))
    app = _app(uploads, service)
    app.include_router(camera_settings_routes(service))
    app.include_router(camera_routes(service))
    app.include_router(passage_routes(service))
    app.include_router(example_routes(service))
    app.include_router(teach_routes(service))
    app.include_router(alert_routes(service))
    app.include_router(clip_routes(service.clips))
    app.include_router(check_routes(service))
    app.include_router(training_routes(service))
    app.include_router(report_routes(service))
    return app


def _app(uploads: Uploads, service: Service | None) -> FastAPI:
    app = FastAPI(
        title="Hullsight",
        version=__version__,
        docs_url=None,  # These two pages load their scripts from a CDN.
        redoc_url=None,
        telemetry={"auto_configure": False},
        max_body_size=MAX_JSON_BYTES,
    )
    app.mount("/static", StaticFiles(directory=STATIC))
    app.include_router(upload_routes(uploads))
    app.include_router(health_routes(uploads, service))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/about")
    async def about(request: Request) -> About:
        card, zone = uploads.detector.card, service.site.time_zone.key if service else None
        conf, has_token = uploads.detector.conf, request.state.access.token is not None
        access = has_token, request.state.may_change
        return About(__version__, card.name, card.classes, PALETTE, conf, zone, *access)

    @app.post("/session", status_code=204)
    async def sign_in(request: Request, response: Response) -> None:
        """Trade the token for a cookie, which a browser sends with pictures and downloads too."""
        name, value = request.state.access.cookie(request.state.may_change)
        is_https = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            name, value, _SIGNED_IN_S, secure=is_https, httponly=True, samesite="strict"
        )

    @app.delete("/session", status_code=204)
    async def sign_out(request: Request, response: Response) -> None:
        """Have this browser forget its cookie."""
        response.delete_cookie(request.state.access.cookie()[0])

    @app.exception_handler(InputError)
    async def refuse_input(_: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.exception_handler(StoreError)
    @app.exception_handler(OSError)
    async def report_disk_fault(_: Request, error: StoreError | OSError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 503)

    @app.exception_handler(RequestValidationError)
    async def refuse_request(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = error.errors()[:FAULTS_SHOWN]
        return JSONResponse({"detail": f"{'; '.join(map(_describe, faults))}."}, 422)

    return app


def _describe(fault: dict[str, Any]) -> str:
    """FastAPI starts each place with "body" or "query", which is left out where a key follows."""
    part, *place = fault["loc"]
    return describe_fault(fault | {"loc": place if place and isinstance(place[0], str) else [part]})
