"""Tracks a whole recording, with the benefit of hindsight."""

from array import array
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

import numpy as np

from hullsight.core.arrays import Floats, Ints
from hullsight.core.detections import Detections
from hullsight.inference.detector import Detector
from hullsight.media.decoding import DecodedFrame
from hullsight.tracking.mot import Rows
from hullsight.tracking.track import Track
from hullsight.tracking.tracker import Tracker
from hullsight.tracking.video import VideoTracker

MAX_GAP_S = 45.0
MAX_EMPTY_RUN = 100
"""More empty frames in a row than this tell the tracker nothing that the time does not."""


class TrackLog:
    """Keeps all that a tracker saw, since a candidate may later turn out to be a vessel."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._sightings, self._numbers, self._times_s = array("d"), array("d"), array("d")
        self._ids: dict[int, int] = {}
        self.tracks: dict[int, Track] = {}
        """By id, each as it ended."""

    def add(self, number: int, time_s: float, tracks: list[Track]) -> None:
        """Note the frame for which the tracker has just given `tracks`."""
        self._numbers.append(number)
        self._times_s.append(time_s)
        self.tracks.update((track.id, track) for track in tracks)
        for vessel in self._tracker.in_view():
            self._sightings.extend((number, vessel.serial, *vessel.last.xyxy, vessel.last.score))
            if vessel.id:
                self._ids[vessel.serial] = vessel.id

    def keep_only(self, labels: Collection[str]) -> None:
        """Drop the tracks that ended as any other class."""
        self.tracks = {id_: it for id_, it in self.tracks.items() if it.label in labels}
        self._ids = {serial: id_ for serial, id_ in self._ids.items() if id_ in self.tracks}

    @cached_property
    def rows(self) -> Rows:
        """Each track from its very first sighting, with its gaps and skipped frames filled."""
        table = np.frombuffer(self._sightings).reshape(-1, 7)
        ids = np.array([self._ids.get(serial, 0) for serial in table[:, 1].tolist()], int)
        rows = Rows(table[:, 0].astype(int), ids, table[:, 2:6], table[:, 6])[ids > 0]
        if not len(rows):
            return rows
        return fill_gaps(rows, lambda wanted: np.interp(wanted, self._numbers, self._times_s))


def track_video(detector: Detector, frames: Iterable[DecodedFrame]) -> TrackLog:
    """Track through a video's frames, which are numbered from 1."""
    video = VideoTracker(detector)
    track_log = TrackLog(video.tracker)
    for tracked in video.follow(frames):
        track_log.add(tracked.frame.index + 1, tracked.time_s, tracked.tracks)
    if video.only is not None:
        track_log.keep_only(video.only)
    return track_log


def track_rows(
    detections: Rows, time_of: Callable[[Ints], Floats], conf: float | None = None
) -> TrackLog:
    """Track through another detector's boxes. Without `conf`, their scores set the scale."""
    numbers = _frames_looked_at(np.unique(detections.frames))
    best_first = detections[np.argsort(-detections.scores, kind="stable")]
    tracker = Tracker(_believable_score(detections) if conf is None else conf)
    track_log, times_s = TrackLog(tracker), time_of(numbers).tolist()
    for number, time_s, rows in zip(numbers, times_s, best_first.by_frame(numbers), strict=True):
        found = Detections(rows.xyxy, rows.scores, np.zeros(len(rows), int), ("vessel",))
        track_log.add(number, time_s, tracker.update(found, time_s))
    return track_log


def fill_gaps(rows: Rows, time_of: Callable[[Ints], Floats]) -> Rows:
    """Add rows along a straight line wherever a track is missing for up to 45 s.

    `time_of` turns frame numbers into seconds. The result is in order of frame, then of id.
    """
    rows = rows[np.lexsort((rows.frames, rows.ids))]
    # Each row stands for itself and for the frames that are missing after it.
    spans = np.ones(len(rows), int)
    missing_s = time_of(rows.frames[1:] - 1) - time_of(rows.frames[:-1])
    bridged = (np.diff(rows.ids) == 0) & (missing_s <= MAX_GAP_S + 1e-6)
    spans[:-1][bridged] = np.diff(rows.frames)[bridged]

    index, steps = repeats(spans)
    before, after = rows[index], rows[index + (steps > 0)]
    frames = before.frames + steps
    start_s = time_of(before.frames)
    share = (time_of(frames) - start_s) / np.maximum(time_of(after.frames) - start_s, 1e-9)
    xyxy = before.xyxy + share[:, None] * (after.xyxy - before.xyxy)
    filled = Rows(frames, before.ids, xyxy, np.minimum(before.scores, after.scores))
    return filled[np.lexsort((filled.ids, filled.frames))]


def repeats(counts: Ints) -> tuple[Ints, Ints]:
    """Each index as many times as `counts` says, and which of its repeats each one is.

    >>> repeats(np.array([2, 1, 3]))
    (array([0, 0, 1, 2, 2, 2]), array([0, 1, 0, 0, 1, 2]))
    """
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) - (np.cumsum(counts) - counts)[index]


def _frames_looked_at(with_boxes: Ints) -> Ints:
    """A detector that ran on every tenth frame did not miss anything in the other nine."""
    if len(with_boxes) < 2:
        return with_boxes
    gaps = np.diff(with_boxes)
    step = int(np.median(gaps))
    counts = np.clip(gaps // step, 1, MAX_EMPTY_RUN)
    index, steps = repeats(counts)
    return np.append(with_boxes[index] + step * steps, with_boxes[-1])


def _believable_score(detections: Rows) -> float:
    """Half of what the best box of a good frame scores, however many poor boxes there are."""
    frames, index = np.unique(detections.frames, return_inverse=True)
    best = np.zeros(len(frames))
    np.maximum.at(best, index, detections.scores)
    return float(np.quantile(best, 0.9)) / 2 if len(best) else 1.0
