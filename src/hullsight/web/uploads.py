"""Serves POST /detect, with a queue that keeps uploads from crowding out the cameras."""

import asyncio
import time
from base64 import b64encode
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated

import anyio
from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import Field
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from hullsight.batch.results import FrameResult, listed
from hullsight.core.errors import InputError
from hullsight.core.size import fitted_shape
from hullsight.inference.detector import Detector
from hullsight.media.images import Still, to_jpeg
from hullsight.watch.tables import SettingsTable

MAX_UPLOAD_BYTES = 25_000_000
MAX_WAITING = 32
MAX_WAIT_S = 5.0
MAX_SENDING_S = 30.0
_RECEIVED_AHEAD = 1
_PREVIEW_SIDE = 1920
_BODY = {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}


class DetectParameters(SettingsTable):
    conf: float | None = Field(None, le=1)
    preview: bool = False


@dataclass(frozen=True)
class PreviewedResult(FrameResult):
    jpeg_base64: str
    """The picture as the detector saw it, upright, and perhaps smaller."""


class Uploads:
    """`is_lagging` is given where cameras share the detector. Uploads then get half the time.

    `lone_detector` has every core, for a picture that comes while no other is there.
    """

    def __init__(
        self,
        detector: Detector,
        workers: int,
        is_lagging: Callable[[], bool] | None = None,
        lone_detector: Detector | None = None,
    ) -> None:
        self._lone_detector = lone_detector
        self.detector, self._is_lagging = detector, is_lagging
        self._workers = anyio.CapacityLimiter(workers)
        self._turns = asyncio.Semaphore(workers + _RECEIVED_AHEAD)
        self._waiting, self._in_hand, self._rested_at_s = 0, 0, 0.0
        self.outcomes = Counter(answered=0, busy=0, unreadable=0)

    async def detect(self, request: Request, conf: float, preview: bool) -> FrameResult:
        # The picture is received only in its turn, so those that wait take no memory.
        async with self._turn():
            try:
                name, content = await _receive(request)
                result = await anyio.to_thread.run_sync(
                    self._find, name, content, conf, preview, limiter=self._workers
                )
            except InputError:
                self.outcomes["unreadable"] += 1
                raise
        self.outcomes["answered"] += 1
        return result

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        if self._is_lagging and self._is_lagging():
            raise self._busy("a camera is lagging, and the cameras come first")
        if self._waiting >= MAX_WAITING:
            raise self._busy(f"{MAX_WAITING} pictures are waiting")
        self._waiting += 1
        try:
            async with asyncio.timeout(MAX_WAIT_S):
                await self._turns.acquire()
        except TimeoutError:
            raise self._busy(f"other pictures filled the last {MAX_WAIT_S:g} s") from None
        finally:
            self._waiting -= 1
        self._in_hand += 1
        try:
            yield
        finally:
            self._in_hand -= 1
            self._turns.release()

    def _busy(self, cause: str) -> HTTPException:
        self.outcomes["busy"] += 1
        return HTTPException(503, f"Busy: {cause}. Try again shortly.", {"Retry-After": "2"})

    def _find(self, name: str, content: bytes, conf: float, preview: bool) -> FrameResult:
        time.sleep(max(self._rested_at_s - time.monotonic(), 0))
        started_s = time.monotonic()
        still = Still(content)
        found = ((self._in_hand == 1 and self._lone_detector) or self.detector)(still)
        result = FrameResult(name, 0, None, *still.shape, listed(found[found.scores >= conf]))
        if preview:
            pixels = still.pixels(fitted_shape(*still.shape, min(_PREVIEW_SIDE, max(still.shape))))
            jpeg = b64encode(to_jpeg(pixels)).decode()
            result = PreviewedResult(**vars(result), jpeg_base64=jpeg)
        if self._is_lagging:
            self._rested_at_s = 2 * time.monotonic() - started_s
        return result


def upload_routes(uploads: Uploads) -> APIRouter:
    routes = APIRouter(max_body_size=MAX_UPLOAD_BYTES)

    @routes.post("/detect", openapi_extra={"requestBody": _BODY})
    async def detect(
        request: Request, query: Annotated[DetectParameters, Query()]
    ) -> PreviewedResult | FrameResult:
        """Ships in one picture, sent as the body or as a form's only file."""
        lowest = uploads.detector.conf
        if query.conf is not None and query.conf < lowest:
            raise InputError(f"conf can only be raised from this service's {lowest:g}.")
        return await uploads.detect(request, query.conf or lowest, query.preview)

    return routes


async def _receive(request: Request) -> tuple[str, bytes]:
    """The picture's name and bytes."""
    try:
        async with asyncio.timeout(MAX_SENDING_S):
            if not request.headers.get("content-type", "").startswith("multipart/form-data"):
                return "upload", await request.body()
            async with request.form(max_files=1, max_fields=0) as form:
                for file in form.values():
                    assert isinstance(file, UploadFile)
                    return file.filename or "upload", await file.read()
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The picture did not arrive in {MAX_SENDING_S:g} s.") from None
    raise InputError("The form holds no file. Send one picture.")
