"""Counts a checked stretch again with any model, and judges that by what the person saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from hullsight.inference.detector import Detector
from hullsight.media.video import sample_video
from hullsight.tracking.false_alarms import Masks
from hullsight.tracking.video import VideoTracker
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.events.event import Event, EventKind
from hullsight.watch.retraining.record import Errors
from hullsight.watch.site.settings import CameraSettings
from hullsight.watch.store.checks import Check

SLACK_S = 20
"""A person marks a long hull's passage by eye, and two models may box it differently."""


@dataclass(frozen=True)
class Replay:
    check: Check
    video: Path
    video_start_s: float
    """The Unix time of its first frame, which is before the stretch so that tracks can begin."""

    def errors(self, camera: CameraSettings, detector: Detector) -> Errors:
        return judge(self._passages(camera, detector), self.check)

    def _passages(self, camera: CameraSettings, detector: Detector) -> list[Event]:
        counter = EventCounter(camera.model_copy(update={"lines": self.check.lines}))
        video = VideoTracker(detector, fixed_camera=True)
        video.masks, video.smallest_px = Masks(camera.water, camera.ignore), camera.smallest_px
        counter.type_filter.only = video.only
        every_s, records = 1 / camera.detections_per_second, []
        for frame in sample_video(self.video, every_s, 1, pixel_aspect=camera.pixel_aspect):
            tracked = video.update(replace(frame, utc_s=self.video_start_s + frame.time_s))
            records += counter.wanted(counter.update(tracked), tracked.tracks)
        records += counter.wanted(counter.finish("the stretch ended"), [])
        events = [record.event for record in records]
        kinds = EventKind.CROSSED, EventKind.REVISED
        latest = {event.revises or event.id: event for event in events if event.kind in kinds}
        return [passage for passage in latest.values() if not passage.false_alarm]


def judge(passages: Sequence[Event], check: Check) -> Errors:
    """Pair passages with true ones. One outside the stretch may pair, but is never false."""

    def paired(counted: Sequence[Event]) -> int:
        fits = np.zeros((len(counted), len(true)), bool)
        for row, passage in enumerate(counted):
            fits[row] = [
                (it.place, it.direction) == (passage.place, passage.direction)
                and abs(it.time_s - passage.time_s) <= SLACK_S
                for it in true
            ]
        return int((maximum_bipartite_matching(csr_array(fits)) >= 0).sum())

    true = check.true_passages
    inside = [passage for passage in passages if check.start_s <= passage.time_s < check.end_s]
    return Errors(missed=len(true) - paired(passages), false=len(inside) - paired(inside))
