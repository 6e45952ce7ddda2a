"""Adds a passage that a person saw and the model did not, with its frame if there is video."""

import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from hullsight.core.errors import InputError
from hullsight.media.clip_files import suffix_for, write_packets
from hullsight.media.decoding import DecodedFrame
from hullsight.media.images import to_jpeg
from hullsight.media.video import decode_video
from hullsight.watch.clips.clip import ClipRequest
from hullsight.watch.counting.photos import camera_event
from hullsight.watch.events.event import Event, EventKind, Record, WholeFrame
from hullsight.watch.site.layout import Directions, Line
from hullsight.watch.store.outages import known_cameras

if TYPE_CHECKING:
    from hullsight.watch.service import Service

_SLACK_S = 5.0
"""The end of a live camera's uptime is stored a little late."""


def directions(line: Line) -> dict[str, str]:
    """The site's word for each way across a line, and how that way looks in the picture."""
    plain = line.model_copy(update={"directions": Directions()})
    return {line.direction(side): plain.direction(side) for side in (1, -1)}


def add_missed(service: "Service", passage: Event, clip_id: str | None = None) -> Event:
    """`clip_id` names the kept clip in which it was seen, whose lines may since have changed."""
    clip, video = (clip_id and service.clips.find_with_video(clip_id)) or (None, None)
    # A clip has the name that its camera had then, and its event the present one.
    if clip_id and not (clip and (service.store.event(clip_id) or clip).camera == passage.camera):
        raise InputError(f"'{passage.camera}' has no clip '{clip_id}'. Leave it out.")
    _check(service, passage, clip.lines if clip else ())
    frame = None
    with suppress(InputError):  # Damaged video must not cost the passage.
        if clip and video and clip.start_s <= passage.time_s <= clip.end_s + _SLACK_S:
            frame = _frame_at(video, passage.time_s - clip.start_s)
        else:
            frame = _from_footage(service, passage)
    photo = camera_event(EventKind.CROSSED, passage.camera, passage.time_s, frame).photo
    whole = WholeFrame(to_jpeg(frame.pixels()), *frame.shape, ()) if frame else None
    added = service.store.add_missed(Record(passage, photo, whole))
    service.clips.keep_event(added)
    return added


def _check(service: "Service", passage: Event, earlier_lines: tuple[Line, ...]) -> None:
    """A slip would put it where nobody looks."""
    if not (camera := service.cameras.get(passage.camera)):
        raise InputError(f"There is no camera '{passage.camera}'. Give one of the site's.")
    lines = [*camera.counter.layout.lines, *earlier_lines]
    if not (ways := [way for it in lines if it.name == passage.place for way in directions(it)]):
        raise InputError(f"'{passage.camera}' has no line '{passage.place}'. Give one of its own.")
    if passage.direction not in ways:
        raise InputError(f"Vessels cross '{passage.place}' {' or '.join(ways[:2])}. Give one.")
    first_s, last_s = known_cameras(service.store).get(passage.camera, (time.time(), 0))
    last_s = time.time() if camera.settings.is_live else last_s
    if not first_s - _SLACK_S <= passage.time_s <= last_s + _SLACK_S:
        raise InputError(
            f"That is before or after all that '{passage.camera}' has watched. Check the date."
        )


def _from_footage(service: "Service", passage: Event) -> DecodedFrame | None:
    if not (footage := service.clips.footage(passage.camera)):
        return None
    time_s = passage.time_s
    packets, (start_s, _) = footage.cut(ClipRequest("", passage.camera, time_s, time_s + 1))
    if not packets:
        return None
    with TemporaryDirectory() as folder:
        write_packets(path := Path(folder, f"cut{suffix_for(packets)}"), packets)
        return _frame_at(path, time_s - start_s)


def _frame_at(video: Path, time_s: float) -> DecodedFrame | None:
    """The frame that is on show at that time."""
    shown = None
    for frame in decode_video(video):
        if shown and frame.time_s > time_s + 1e-3:
            break
        shown = frame
    return shown
