"""Serves the frames that are worth labelling, and takes their labels."""

from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Response
from pydantic import Field, StrictBool

from hullsight.datasets.folders import name_key
from hullsight.tracking.track import Box
from hullsight.watch.service import Service
from hullsight.watch.store.search import known_values
from hullsight.watch.tables import Name, SettingsTable
from hullsight.watch.teaching import frames
from hullsight.watch.teaching.frames import BoxKind, FrameBox, Labels, Status, TeachingFrame

FrameJson = dict[str, Any]
MAX_BOXES = 1000
_NO_FRAME = "There is no such frame. It may have made room for a newer one."


class DrawnBox(SettingsTable):
    label: Name
    xyxy: Box
    kind: BoxKind = BoxKind.VESSEL


class Labelling(SettingsTable):
    boxes: tuple[DrawnBox, ...] = Field(max_length=MAX_BOXES)
    status: Status = Status.DRAFT
    covers_masked: StrictBool = False
    revision: int | None = None
    """The one that was read. If the frame has been saved since, the answer is 409."""


@dataclass(frozen=True)
class FrameList:
    frames: list[FrameJson]
    """The most useful first."""
    counts: dict[Status, int]
    types: list[str]
    """The model's, and those that people have named."""
    used_bytes: int
    labelled_bytes: int
    max_bytes: int


def teach_routes(service: Service) -> APIRouter:
    routes, store = APIRouter(prefix="/teach/frames"), service.store
    kept_frames = frames.KeptFrames(store)

    def known_types(kept: list[TeachingFrame]) -> dict[str, str]:
        """By `name_key`, so that "Tug" does not become a second class beside "tug"."""
        drawn = (box.label for frame in kept for box in frame.labels.boxes)
        types: dict[str, str] = {}
        for name in dict.fromkeys([*service.classes, *known_values(store, "label"), *drawn]):
            types.setdefault(name_key(name), name)
        return types

    @routes.get("")
    def teaching_frames(
        response: Response, camera: str = "", if_none_match: Annotated[str, Header()] = ""
    ) -> FrameList:
        """The page asks every few seconds, so a list that has not changed is answered with 304."""
        kept, max_bytes = kept_frames(), round(service.site.keep_frames_mb * 1e6)
        types = list(known_types(kept).values())
        state = [(frame.id, frame.revision) for frame in kept], types, max_bytes
        version = response.headers["ETag"] = f'"{sha256(repr(state).encode()).hexdigest()[:16]}"'
        if version in if_none_match:
            raise HTTPException(304, headers={"ETag": version})
        shown = [frame for frame in kept if camera in ("", frame.camera)]
        counts = Counter(frame.status for frame in shown)
        return FrameList(
            [_to_json(frame) for frame in frames.best_first(shown)],
            {status: counts[status] for status in Status},
            types,
            *frames.bytes_used(store),
            max_bytes,
        )

    @routes.get("/{id}")
    def teaching_frame(id: str) -> FrameJson:
        return _to_json(frames.find_frame(store, id))

    @routes.get("/{id}/picture", response_class=Response)
    def picture(id: str, small: bool = False) -> Response:
        if not (jpeg := frames.frame_jpeg(store, id, small=small)):
            raise HTTPException(404, _NO_FRAME)
        return Response(jpeg, media_type="image/jpeg")

    @routes.put("/{id}")
    def label(id: str, labelling: Labelling) -> FrameJson:
        """Replace its boxes and its status."""
        types = known_types([frame for frame in kept_frames() if frame.id != id])
        boxes = tuple(
            FrameBox(types.setdefault(name_key(box.label), box.label), box.xyxy, box.kind)
            for box in labelling.boxes
        )
        labels, status = Labels(boxes, labelling.covers_masked), labelling.status
        try:
            return _to_json(frames.save_labels(store, id, labels, status, labelling.revision))
        except frames.StaleLabelsError as error:
            raise HTTPException(409, str(error)) from None

    return routes


def _to_json(frame: TeachingFrame | None) -> FrameJson:
    if not frame:
        raise HTTPException(404, _NO_FRAME)
    return frames.to_json(frame)
