"""Tracking a recording, with the benefit of hindsight."""

from array import array
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from hullsight.core.arrays import Floats, Ints
from hullsight.core.detections import Detections
from hullsight.tracking.rows import Rows, fill_gaps, repeats
from hullsight.tracking.track import Track
from hullsight.tracking.tracker import Tracker

MAX_EMPTY_RUN = 100
"""More empty frames in a row than this tell the tracker nothing that the time does not."""


@dataclass(frozen=True, eq=False)
class Recording:
    rows: Rows
    """Each track from its very first sighting, with its gaps filled."""
    tracks: Mapping[int, Track]
    """By id, each as it ended."""


def track_frames(frames: Iterable[tuple[int, float, Detections]], conf: float) -> Recording:
    """Track through each frame's number, time and detections. Skipped frames are filled in."""
    tracker = Tracker(conf)
    sightings, numbers, times_s = array("d"), array("d"), array("d")
    ids: dict[int, int] = {}
    tracks: dict[int, Track] = {}
    for number, time_s, detections in frames:
        numbers.append(number)
        times_s.append(time_s)
        tracks.update((track.id, track) for track in tracker.update(detections, time_s))
        for vessel in tracker.in_view():
            sightings.extend((number, vessel.serial, *vessel.last.xyxy, vessel.last.score))
            if vessel.id:
                ids[vessel.serial] = vessel.id
    table = np.frombuffer(sightings).reshape(-1, 7)
    final_ids = np.array([ids.get(serial, 0) for serial in table[:, 1].tolist()], int)
    rows = Rows(table[:, 0].astype(int), final_ids, table[:, 2:6], table[:, 6])[final_ids > 0]
    if len(rows):
        rows = fill_gaps(rows, lambda wanted: np.interp(wanted, numbers, times_s))
    return Recording(rows, tracks)


def track_rows(
    detections: Rows, time_of: Callable[[Ints], Floats], conf: float | None = None
) -> Recording:
    """Track through another detector's boxes. Without `conf`, their scores set the scale."""
    numbers = _frames_looked_at(np.unique(detections.frames))
    best_first = detections[np.argsort(-detections.scores, kind="stable")]
    found = (
        Detections(rows.xyxy, rows.scores, np.zeros(len(rows), int), ("vessel",))
        for rows in best_first.by_frame(numbers)
    )
    frames = zip(numbers.tolist(), time_of(numbers).tolist(), found, strict=True)
    return track_frames(frames, _believable_score(detections) if conf is None else conf)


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
