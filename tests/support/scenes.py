"""Scripted boxes, fed to the real tracker without any video."""

from dataclasses import replace
from functools import cache

import av
import numpy as np

from hullsight.core.card import ModelCard
from hullsight.core.detections import Detections
from hullsight.media.decoding import DecodedFrame
from hullsight.tracking.false_alarms import Masks
from hullsight.tracking.video import VideoTracker
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.site.settings import CameraSettings

SIZE = 1000, 500
START_S = 1_800_000_000
CLASSES = ("cargo", "tug")
MIDDLE = {"name": "mouth", "points": [[0.5, 0.4], [0.5, 1.0]]}


def frame_of(pixels, utc_s=None):
    return DecodedFrame(av.VideoFrame.from_ndarray(pixels, "rgb24"), "test", 0, 0.0, utc_s=utc_s)


@cache
def blank(width, height):
    return frame_of(np.zeros((height, width, 3), np.uint8))


def ship(x, waterline=300, length=100, height=30, label=0, score=0.9):
    return x - length / 2, waterline - height, x + length / 2, waterline, score, label


def detections(ships):
    rows = np.array(ships, float).reshape(-1, 6)
    return Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(int), CLASSES)


def camera(**settings):
    return CameraSettings(
        **{"name": "north", "source": "rtsp://127.0.0.1/", "lines": [MIDDLE]} | settings
    )


class ScriptedDetector:
    """Finds whatever was put in `found`."""

    card, conf, found = ModelCard("scripted", CLASSES), 0.25, None
    allows_sharp_pass, only = False, None

    def for_tracking(self, _conf):
        return self

    def in_frame(self, _frame):
        return self.found


class ScriptedCamera:
    def __init__(self, settings, feed=None, conf=0.25):
        self._detector = ScriptedDetector()
        self._detector.conf = conf
        self.video, self.counter = VideoTracker(self._detector), EventCounter(settings, feed)
        self.video.masks = Masks(settings.water, settings.ignore)

    def track(self, found, utc_s, frame=None):
        self._detector.found = found
        return self.video.update(replace(frame or blank(*SIZE), utc_s=utc_s))

    def see(self, found, utc_s, frame=None):
        """The records of one frame."""
        return self.counter.update(self.track(found, utc_s, frame))


def play(script, seconds, fps=2, jitter=0.02, cause="the file ended", **settings):
    """The records of `script(time_s) -> ships`, whose boxes are spoiled and cut to the picture."""
    watched, rng, records = ScriptedCamera(camera(**settings)), np.random.default_rng(0), []
    for time_s in np.arange(0, seconds, 1 / fps).tolist():
        found = detections(script(time_s))
        sides = np.tile(found.xyxy[:, 2:] - found.xyxy[:, :2], 2)
        xyxy = (found.xyxy + rng.normal(0, jitter, sides.shape) * sides).clip(0, SIZE * 2)
        found = replace(found, xyxy=xyxy)[xyxy[:, 2] - xyxy[:, 0] > 5]
        records += watched.see(found, START_S + time_s)
    return records + watched.counter.finish(cause)


def story(records):
    return [" ".join(filter(None, [it.event.kind, it.event.direction])) for it in records]
