"""The tracker alone: its time for a frame, and its memory over a week of 100,000 tracks.

python -m benchmarks.tracking_load
"""

import gc
import resource
import sys
import time

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.core.boxes import from_cxcywh
from hullsight.core.detections import Detections
from hullsight.tracking.tracker import Tracker

DAY_S = 86_400
CONVOYS_A_DAY, CONVOY = 160, 100
RNG = np.random.default_rng(0)


def berths(count: int) -> Floats:
    """Up to 300 boxes of 40x20 on a grid, as cxcywh."""
    places = np.mgrid[50:1850:60, 300:700:40].reshape(2, -1).T
    return np.hstack([RNG.permutation(places)[:count], np.tile([40.0, 20.0], (count, 1))])


def detect(cxcywh: Floats) -> Detections:
    """With jitter, one box in ten missed, and a false alarm."""
    seen = cxcywh[RNG.random(len(cxcywh)) > 0.1]
    alarm = [*RNG.uniform((0, 0), (1920, 1080)), *RNG.uniform(10, 80, 2)]
    xyxy = from_cxcywh(np.vstack([seen + RNG.normal(0, 0.8, seen.shape), alarm]))
    return Detections(xyxy, np.full(len(xyxy), 0.8), np.zeros(len(xyxy), int), ("vessel",))


def milliseconds_a_frame(boats: int, frames: int = 100) -> float:
    tracker, moored = Tracker(), berths(boats)
    found = [detect(moored) for _ in range(frames)]
    start = time.process_time()
    for frame, detections in enumerate(found):
        tracker.update(detections, frame / 10)
    return (time.process_time() - start) / frames * 1000


def week() -> None:
    """A convoy passes every nine minutes and is seen for six frames, which keeps the run short."""
    tracker, last_id, most_at_once = Tracker(), 0, 0
    for day in range(7):
        for start_s in np.linspace(day * DAY_S, (day + 1) * DAY_S, CONVOYS_A_DAY, endpoint=False):
            convoy = berths(CONVOY)
            for second in range(6):
                tracks = tracker.update(detect(convoy + second * np.eye(4)[0]), start_s + second)
                most_at_once = max(most_at_once, len(tracks))
            last_id = tracks[-1].id
        gc.collect()
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"Day {day + 1}: {last_id:7,} tracks, {most_at_once} at once, "
            f"{sys.getallocatedblocks():,} Python blocks, peak memory {peak_mb:.1f} MB",
            flush=True,
        )


if __name__ == "__main__":
    week()
    for count in (1, 10, 100, 300):
        print(f"{count:3} boats: {milliseconds_a_frame(count):.2f} ms a frame")
