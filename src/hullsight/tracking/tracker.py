"""The tracker: detections in, vessels out."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from hullsight.core.boxes import centres, ious
from hullsight.core.detections import Detections
from hullsight.tracking.track import Track

MEMORY_S = 45.0


def detection_floor(conf: float) -> float:
    """The threshold for a detector that feeds `Tracker(conf)`: weak boxes keep tracks alive."""
    return conf * 0.4


class Tracker:
    """Follows vessels through one camera's detections. `conf` is the model's own threshold."""

    def __init__(self, conf: float = 0.25) -> None:
        self._conf = conf
        self._tracks: list[Track] = []
        self._last_id = 0

    def update(self, detections: Detections, time_s: float) -> list[Track]:
        """The confirmed tracks that are still remembered. A missing id has ended for good."""
        tracks = [
            replace(track, visible=False)
            for track in self._tracks
            if time_s - track.last_seen_s <= MEMORY_S
        ]
        boxes = np.array([track.xyxy for track in tracks]).reshape(-1, 4)
        overlap = ious(boxes, detections.xyxy)
        pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
        rows = {column: row for row, column in pairs if overlap[row, column] > 0.05}
        for column, label in enumerate(detections.labels):
            box, score = tuple(detections.xyxy[column].tolist()), float(detections.scores[column])
            if column in rows:
                old = tracks[rows[column]]
                step = centres(np.array(box)) - centres(np.array(old.xyxy))
                velocity = tuple((step / max(time_s - old.last_seen_s, 1e-3)).tolist())
                tracks[rows[column]] = Track(
                    old.id, box, score, label, old.first_seen_s, time_s, True, velocity
                )
            elif score >= self._conf:
                self._last_id += 1
                tracks.append(Track(self._last_id, box, score, label, time_s, time_s, True, (0, 0)))
        self._tracks = tracks
        return list(tracks)
