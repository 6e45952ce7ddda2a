"""Defines a clip: what is asked for, and what is kept beside its video."""

from dataclasses import dataclass

from hullsight.tracking.track import Box
from hullsight.watch.site.layout import Line, Zone

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ClipRequest:
    """Times are Unix seconds."""

    id: str
    camera: str
    start_s: float
    end_s: float
    moment_s: float | None = None
    """When the event happened, if it is an event's."""
    track: str | None = None
    """The event's vessel, as in `Event.track`."""


@dataclass(frozen=True, slots=True)
class TrackBox:
    track: str
    label: str
    xyxy: Box
    """Shares of the picture's sides."""


@dataclass(frozen=True, slots=True)
class FrameBoxes:
    """The vessels in one frame that was worked on."""

    time_s: float
    boxes: tuple[TrackBox, ...]


@dataclass(frozen=True, kw_only=True)
class Clip:
    """What is drawn over a video. The fields' names are a stored format."""

    format_version: int = FORMAT_VERSION
    camera: str
    start_s: float
    """The time of the video's first frame, which is a key frame."""
    end_s: float
    """The time of its last frame."""
    from_s: float
    """With `to_s`, the time that was asked for."""
    to_s: float
    moment_s: float | None
    track: str | None
    width: int | None
    """With `height`, the upright picture in square pixels. None if no frame was worked on."""
    height: int | None
    lines: tuple[Line, ...]
    """With `zones`, as they were drawn when the clip was asked for."""
    zones: tuple[Zone, ...]
    boxes: tuple[FrameBoxes, ...]
