"""Tracking a recording, with the benefit of hindsight."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.core.detections import Detections
from hullsight.tracking.rows import Rows, fill_gaps
from hullsight.tracking.track import Track
from hullsight.tracking.tracker import Tracker

TimedDetections = tuple[float, Detections]


@dataclass(frozen=True, eq=False)
class Recording:
    rows: Rows
    """Each track from its very first sighting, with its gaps filled."""
    tracks: Mapping[int, Track]
    """By id, each as it ended."""
    times_s: Floats
    """Of every frame."""


def track_frames(frames: Iterable[TimedDetections], conf: float) -> Recording:
    """Track through the time and the detections of each frame."""
    tracker = Tracker(conf)
    sightings, times_s = array("d"), array("d")
    ids: dict[int, int] = {}
    tracks: dict[int, Track] = {}
    for number, (time_s, detections) in enumerate(frames, start=1):
        times_s.append(time_s)
        tracks.update((track.id, track) for track in tracker.update(detections, time_s))
        for vessel in tracker.in_view():
            sightings.extend((number, vessel.serial, *vessel.last.xyxy, vessel.last.score))
            if vessel.id:
                ids[vessel.serial] = vessel.id
    table = np.array(sightings).reshape(-1, 7)
    final_ids = np.array([ids.get(serial, 0) for serial in table[:, 1].tolist()], int)
    rows = Rows(table[:, 0].astype(int), final_ids, table[:, 2:6], table[:, 6])[final_ids > 0]
    return Recording(fill_gaps(rows, np.array(times_s)), tracks, np.array(times_s))


def track_rows(detections: Rows, fps: float, conf: float | None = None) -> Recording:
    """Track through another detector's boxes. Without `conf`, their scores set the scale."""
    if conf is None:
        conf = _believable_score(detections)
    return track_frames(_frames(detections, fps), conf)


def _frames(detections: Rows, fps: float) -> Iterator[TimedDetections]:
    numbers = np.arange(1, detections.frames.max(initial=0) + 1)
    best_first = detections[np.argsort(-detections.scores, kind="stable")]
    for index, rows in enumerate(best_first.by_frame(numbers)):
        yield index / fps, Detections(rows.xyxy, rows.scores, np.zeros(len(rows), int), ("vessel",))


def _believable_score(detections: Rows) -> float:
    """Half of what the best box of a good frame scores, however many poor boxes there are."""
    frames, index = np.unique(detections.frames, return_inverse=True)
    best = np.zeros(len(frames))
    np.maximum.at(best, index, detections.scores)
    return float(np.quantile(best, 0.9)) / 2 if len(best) else 1.0
