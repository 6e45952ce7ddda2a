"""Judges whether anything is under way in a view, or all that is afloat lies still."""

import math
from collections import deque
from functools import cached_property

import cv2
import numpy as np

from hullsight.core import boxes
from hullsight.core.arrays import Bools, Floats, Pixels
from hullsight.core.size import fitted_shape
from hullsight.media.decoding import DecodedFrame
from hullsight.tracking.kept_boxes import differs, patch
from hullsight.tracking.track import MOORED_MEMORY_S
from hullsight.tracking.video import TrackedFrame

BOX_ALERT_S, VESSEL_ALERT_S = 4.0, 12.0
"""How long a stir lasts: of a mere box, and of a vessel, which may be missed for a while."""
STILL_S = 10.0
"""What has not moved for this long lies still."""
_SAME_PLACE_IOU = 0.6
_SWAY = 1 / 120
"""In widths of the picture. Boxes are compared with this margin, as small ones waver the most."""
_LEAST_CHANGE = 10
"""In grey levels. A speck that the network takes for a boat may change by less with the noise."""
_JUDGED_EVERY_S = 2.0
_COMPARED_PX = 960
_MAX_BERTHS = 3000


class Berths:
    """The places where boxes have stayed. A boat may sway in one, or be found only now and then."""

    def __init__(self, xyxy: Floats, time_s: float) -> None:
        """What is there at the start is taken to have lain there."""
        self._xyxy, self._last_s = xyxy, np.full(len(xyxy), time_s)
        self._first_s = self._last_s - STILL_S

    def holds(self, xyxy: Floats) -> Bools:
        lasting = self._xyxy[self._last_s - self._first_s >= STILL_S]
        return np.asarray((boxes.ious(xyxy, lasting) >= _SAME_PLACE_IOU).any(axis=1))

    def update(self, xyxy: Floats, time_s: float) -> None:
        # Places in a fairway are soon forgotten, or the next vessel would seem to lie in them.
        memory_s = np.clip(self._last_s - self._first_s, STILL_S / 2, MOORED_MEMORY_S)
        kept = np.flatnonzero(time_s - self._last_s <= memory_s)[:_MAX_BERTHS]
        same = boxes.ious(xyxy, self._xyxy[kept]) >= _SAME_PLACE_IOU
        new = xyxy[~same.any(axis=1)]
        now_s = np.full(len(new), time_s)
        self._xyxy = np.vstack([self._xyxy[kept], new])
        self._first_s = np.append(self._first_s[kept], now_s)
        self._last_s = np.append(np.where(same.any(axis=0), time_s, self._last_s[kept]), now_s)


class Lookout:
    """A box stirs unless it is in a berth, or its pixels are as they were some seconds before.

    Every box counts, down to the faintest that the tracker would take. Motion without a box does
    not, as water always moves: the sharp pass looks at it, and gives a box if it is a vessel.
    """

    def __init__(self, starts_alert: bool) -> None:
        self._starts_alert = starts_alert
        self.alert_until_s = math.inf if starts_alert else -math.inf
        """Until this time, by the frames' clock, every frame is wanted."""
        self._berths = Berths(np.zeros((0, 4)), 0)
        self._earlier: deque[_EarlierPicture] = deque(maxlen=2)
        self._judged_s = -math.inf

    def judge(self, frame: DecodedFrame, xyxy: Floats, time_s: float) -> Floats:
        """The boxes that stir in a frame that the tracker has not had. The caller may `alert`."""
        self._judged_s = time_s
        return self._stirring(frame, xyxy)

    def alert(self, time_s: float, seconds: float = BOX_ALERT_S) -> None:
        self.alert_until_s = max(self.alert_until_s, time_s + seconds)

    def update(self, tracked: TrackedFrame) -> None:
        """Take each frame that the tracker has had."""
        frame, time_s = tracked.frame, tracked.time_s
        xyxy = np.vstack([tracked.confident.xyxy, tracked.faint.xyxy])
        last = self._earlier[-1] if self._earlier else None
        if not last or last.frame.shape != frame.shape or time_s < last.time_s:
            self._berths, self._judged_s = Berths(_with_sway(xyxy, frame), time_s), time_s
            self._earlier.clear()
            self.alert_until_s = time_s + VESSEL_ALERT_S * self._starts_alert
        is_alert = self.alert_until_s - time_s >= _JUDGED_EVERY_S
        if time_s - self._judged_s >= _JUDGED_EVERY_S * is_alert and time_s != self._judged_s:
            self._judged_s = time_s
            if len(stirring := self._stirring(frame, xyxy)):
                vessels = np.reshape([track.xyxy for track in tracked.visible], (-1, 4))
                is_vessel = boxes.intersections(stirring, vessels).any()
                self.alert(time_s, VESSEL_ALERT_S if is_vessel else BOX_ALERT_S)
        self._berths.update(_with_sway(xyxy, frame), time_s)
        if not self._earlier or time_s - self._earlier[-1].time_s >= STILL_S / 2:
            self._earlier.append(_EarlierPicture(frame, time_s))

    def _stirring(self, frame: DecodedFrame, xyxy: Floats) -> Floats:
        earlier = self._earlier[0]
        xyxy = xyxy[~self._berths.holds(_with_sway(xyxy, frame))]
        if not len(xyxy):
            return xyxy
        then, now = earlier.pixels, _compared_pixels(frame)
        scaled = xyxy * now.shape[1] / frame.shape[0]
        return xyxy[[_has_changed(patch(then, box), patch(now, box)) for box in scaled]]


class _EarlierPicture:
    def __init__(self, frame: DecodedFrame, time_s: float) -> None:
        self.frame, self.time_s = frame, time_s

    @cached_property
    def pixels(self) -> Pixels:
        return _compared_pixels(self.frame)


def _with_sway(xyxy: Floats, frame: DecodedFrame) -> Floats:
    return np.asarray(xyxy + _SWAY * frame.shape[0] * np.array([-1, -1, 1, 1]))


def _has_changed(then: Pixels, now: Pixels) -> bool:
    return cv2.norm(then, now, cv2.NORM_INF) >= _LEAST_CHANGE and differs(then, now)


def _compared_pixels(frame: DecodedFrame) -> Pixels:
    return frame.pixels(fitted_shape(*frame.shape, min(_COMPARED_PX, max(frame.shape))))
