"""Chooses and encodes the pictures that go with events."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import truediv

import numpy as np

from hullsight.core import boxes
from hullsight.core.arrays import Pixels
from hullsight.core.size import fitted_shape
from hullsight.media.decoding import DecodedFrame
from hullsight.media.images import to_jpeg
from hullsight.media.letterbox import resize
from hullsight.tracking.track import Box, Track
from hullsight.tracking.video import TrackedFrame
from hullsight.watch.events.event import Event, EventKind, PhotoBox, Record, WholeFrame

PHOTO_SIDE = 640


@dataclass(frozen=True, eq=False)
class Shot:
    """One vessel in one frame. Nothing is converted until a picture is asked for."""

    track: Track
    tracked: TrackedFrame

    def shares(self) -> Box:
        """The box as events hold it: in shares of the picture's sides."""
        shares = map(truediv, self.track.xyxy, self.tracked.frame.shape * 2)
        left, top, right, bottom = (round(min(max(it, 0.0), 1.0), 4) for it in shares)
        return left, top, right, bottom

    def photo(self) -> bytes:
        """The vessel with some of its surroundings."""
        left, top, right, bottom = self._in_frame(self.track.xyxy)
        margin = 0.12 * max(right - left, bottom - top) + 12
        rows = slice(max(round(top - margin), 0), round(bottom + margin))
        columns = slice(max(round(left - margin), 0), round(right + margin))
        return _thumbnail(self.tracked.frame.pixels()[rows, columns])

    def whole_frame(self, run: str) -> WholeFrame:
        """The picture with every vessel in it. `run` begins the names of the tracks."""
        frame, visible, confident = self.tracked.frame, self.tracked.visible, self.tracked.confident
        found = [PhotoBox(it.label, self._in_frame(it.xyxy), f"{run}-{it.id}") for it in visible]
        overlaps = boxes.ious(confident.xyxy, np.array([track.xyxy for track in visible]))
        others = confident[overlaps.max(axis=1) < 0.4]
        for label, xyxy in zip(others.labels, others.xyxy.tolist(), strict=True):
            found.append(PhotoBox(label, self._in_frame(xyxy), None))
        ignored = self.tracked.masks.ignore
        return WholeFrame(to_jpeg(frame.pixels()), *frame.shape, tuple(found), ignored)

    def _in_frame(self, xyxy: Box) -> Box:
        return tuple(boxes.clip(np.array(xyxy), *self.tracked.frame.shape).round(2).tolist())


class Stills:
    """Holds the few shots of one vessel that may turn out to show a crossing.

    A crossing is sure only when the hull is clear of the line, which may be minutes later.
    """

    def __init__(self) -> None:
        self._shots: list[Shot] = []

    def add(self, shot: Shot) -> None:
        self._shots.append(shot)

    def nearest(self, time_s: float) -> Shot:
        return min(self._shots, key=lambda shot: abs(shot.tracked.time_s - time_s))

    def keep(self, times_s: Iterable[float]) -> None:
        """Drop all but the shots of these times. Each one holds a whole frame."""
        kept = set(map(self.nearest, times_s)) if self._shots else set()
        self._shots = [shot for shot in self._shots if shot in kept]


def camera_event(
    kind: EventKind, name: str, utc_s: float, frame: DecodedFrame | None, detail: str | None = None
) -> Record:
    """An event of the named camera itself, with what it saw then."""
    event = Event(kind=kind, time_s=round(utc_s, 3), camera=name, detail=detail)
    return Record(event, _thumbnail(frame.pixels()) if frame else None)


def _thumbnail(pixels: Pixels) -> bytes:
    height, width = pixels.shape[:2]
    if max(width, height) > PHOTO_SIDE:
        pixels = resize(pixels, *fitted_shape(width, height, PHOTO_SIDE))
    return to_jpeg(pixels)
