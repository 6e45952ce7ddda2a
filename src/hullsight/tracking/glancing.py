"""Judges by one frame of quiet water whether the frames since the last one are needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hullsight.core import boxes
from hullsight.core.arrays import Bools, Floats
from hullsight.media.decoding import DecodedFrame
from hullsight.tracking.changes import ChangeDetector, small_picture
from hullsight.tracking.kept_boxes import patch
from hullsight.tracking.lookout import Lookout
from hullsight.tracking.video import VideoTracker, WholePass

LOOK_EVERY_S = 10.0
"""The network looks at least this often, however little changes."""
SPECK = 1 / 50
"""The longest side of a speck, in widths of the picture."""
_REACH = 3
"""No speck that is counted goes so many of its lengths from one frame to the next."""


@dataclass(frozen=True, eq=False)
class Glance:
    """A frame in which nothing stirs, unless one of its `specks` is still there in the next."""

    whole: WholePass
    specks: Floats


class Glancer:
    """The network looks only once pixels have changed. Until then its last boxes stand."""

    def __init__(self, video: VideoTracker, lookout: Lookout) -> None:
        self._video, self.lookout = video, lookout
        self._look: WholePass | None = None
        """The last one that found nothing stirring."""
        self._changes = ChangeDetector(np.zeros((0, 0, 3), np.uint8))
        self._looked_s, self._changed_glances = -math.inf, 0

    @property
    def is_lively(self) -> bool:
        """Whether the next glance will probably need the network."""
        return self._changed_glances > 2

    def glance(
        self, frame: DecodedFrame, whole_pass: Callable[[], WholePass | None]
    ) -> Glance | None:
        """None if something stirs, and then the lookout is alert. No track is changed."""
        assert frame.utc_s is not None
        picture = small_picture(frame)
        if not self._look or self._look.frame.shape != frame.shape:
            self._look, self._changes = None, ChangeDetector(picture)
        changed = self._changes.changed(picture)
        self._changed_glances = self._changed_glances + 1 if changed.any() else 0
        look, age_s = self._look, abs(frame.utc_s - self._looked_s)
        is_same = age_s < LOOK_EVERY_S and not self._changed_glances
        known = replace(look, frame=frame) if look and is_same else None

        if whole := known or self._video.glance(frame, whole_pass()):
            xyxy = self._video.masks.apply(whole.best, frame.shape).xyxy
            stirring = self.lookout.judge(frame, xyxy, frame.utc_s)
            if not len(stirring) and not known:
                self._changes.take(picture, is_usual=age_s < 1.5 * LOOK_EVERY_S)
                self._look, self._looked_s = whole, frame.utc_s
            if not len(stirring) or self._are_specks(stirring, frame, changed):
                return Glance(whole, stirring)
        self.lookout.alert(frame.utc_s)
        return None

    def are_gone(self, specks: Floats, frame: DecodedFrame) -> bool:
        """Whether all around them is as it was before they came, as when a bird has flown on."""
        assert self._look
        if frame.shape != self._look.frame.shape:
            return False
        reach = _REACH * boxes.sides(specks).max(axis=1, keepdims=True) * [-1, -1, 1, 1]
        changed = self._changes.changed(small_picture(frame))
        return not any(_hold_changes(specks + reach, frame, changed))

    def _are_specks(self, xyxy: Floats, frame: DecodedFrame, changed: Bools) -> bool:
        """What the pixels do not show coming, they cannot show going."""
        is_small = boxes.sides(xyxy).max() <= SPECK * frame.shape[0]
        return bool(is_small) and all(_hold_changes(xyxy, frame, changed))


def _hold_changes(xyxy: Floats, frame: DecodedFrame, changed: Bools) -> list[bool]:
    scaled = xyxy * changed.shape[1] / frame.shape[0]
    return [bool(patch(changed.view(np.uint8), box).any()) for box in scaled]
