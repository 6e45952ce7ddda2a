"""Serves clips, and any stretch of a camera's recordings."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import FileResponse
from pydantic import FiniteFloat, TypeAdapter

from hullsight.media.clip_files import convert_for_browsers, plays_in_browsers
from hullsight.watch.clips.clip import Clip, ClipRequest
from hullsight.watch.clips.footage import WHOLE_WITHIN_S, Footage
from hullsight.watch.clips.keeper import ClipKeeper
from hullsight.watch.clips.shelf import Shelf

LONGEST_STRETCH_S = 600
SCRATCH_BYTES = 500_000_000
"""For stretches, and as much again for converted videos. The newest of each is always kept."""
_CLIP = TypeAdapter(Clip)
_TYPES = {".mp4": "video/mp4", ".mkv": "video/x-matroska"}


@dataclass(frozen=True)
class Found:
    clip: Clip
    video: Path
    is_pending: bool = False


class Scratch:
    """Videos that are made when first asked for, one at a time, and are kept for an hour or two."""

    def __init__(self, clips: ClipKeeper) -> None:
        self._clips, self._cutting, self._converting = clips, Lock(), Lock()
        self._folder = TemporaryDirectory(prefix="hullsight-")
        self._stretches = Shelf(Path(self._folder.name, "stretches"), 1, float("inf"))
        clips.copies.append(Path(self._folder.name))

    def stretch(self, camera: str, start_s: float, end_s: float) -> Found:
        if not 0 < end_s - start_s <= LONGEST_STRETCH_S:
            raise HTTPException(422, f"Ask for a stretch of {LONGEST_STRETCH_S} s at most.")
        footage = self._clips.footage(camera)
        drawn = footage and footage.counter.layout
        name = sha256(repr((camera, start_s, end_s, drawn)).encode()).hexdigest()
        with self._cutting:
            if footage and not self._stretches.find(name):
                self._cut(footage, ClipRequest(name, camera, start_s, end_s))
            if not (found := self._stretches.find(name)):
                raise HTTPException(404, "There is no video of that time.")
        return Found(*found)

    def _cut(self, footage: Footage, request: ClipRequest) -> None:
        packets, span = footage.cut(request)
        if packets and span[1] < request.end_s - WHOLE_WITHIN_S and not footage.has_passed(request):
            raise HTTPException(409, "The camera has not yet come to the end of that time.")
        if packets:
            self._stretches.free(self._stretches.size - SCRATCH_BYTES)
            clip = footage.describe(request, span, footage.counter.layout)
            self._stretches.put(request.id, clip, packets)

    def playable(self, video: Path) -> Path:
        if plays_in_browsers(video):
            return video
        state = video.stat()
        target = Path(self._folder.name, f"{video.stem}-{state.st_mtime_ns}.mp4")
        if not target.exists():
            with self._converting:
                if not target.exists():
                    self._make_room()
                    convert_for_browsers(video, target)
        return target

    def _make_room(self) -> None:
        files = sorted(Path(self._folder.name).glob("*.mp4"), key=lambda it: it.stat().st_mtime)
        while sum(path.stat().st_size for path in files) > SCRATCH_BYTES:
            files.pop(0).unlink()


def clip_routes(clips: ClipKeeper) -> APIRouter:
    routes, scratch = APIRouter(), Scratch(clips)

    def kept(id: str) -> Found:
        is_pending = clips.is_pending(id)  # Asked first, or an early version might pass as final.
        if found := clips.find_with_video(id):
            return Found(*found, is_pending)
        if is_pending:
            raise HTTPException(409, "The clip is still being recorded.")
        raise HTTPException(404, "There is no clip. It may have passed the limit on days or disk.")

    def stretch(camera: str, start_s: FiniteFloat, end_s: FiniteFloat) -> Found:
        return scratch.stretch(camera, start_s, end_s)

    _add_routes(routes, "/clips/{id}", kept, scratch)
    _add_routes(routes, "/footage/{camera:path}/{start_s:float}/{end_s:float}", stretch, scratch)
    return routes


def _add_routes(routes: APIRouter, path: str, find: Callable[..., Found], scratch: Scratch) -> None:
    @routes.get(path)
    def description(found: Annotated[Found, Depends(find)]) -> dict[str, Any]:
        """What to draw over the video. While it is `pending`, the video will grow."""
        return {**_CLIP.dump_python(found.clip, mode="json"), "pending": found.is_pending}

    @routes.get(f"{path}/video", response_class=FileResponse)
    def video(found: Annotated[Found, Depends(find)]) -> FileResponse:
        """An MP4 file that any browser plays. All but H.264 is converted."""
        return FileResponse(scratch.playable(found.video), media_type="video/mp4")

    @routes.get(f"{path}/original", response_class=FileResponse)
    def original(found: Annotated[Found, Depends(find)]) -> FileResponse:
        """The camera's own packets. The name has the UTC time of the first frame."""
        start, suffix = datetime.fromtimestamp(found.clip.start_s, UTC), found.video.suffix
        camera = re.sub(r"[^\w-]+", "_", found.clip.camera)
        name = f"{camera}-{start:%Y-%m-%dT%H%M%S}Z{suffix}"
        return FileResponse(found.video, media_type=_TYPES[suffix], filename=name)
