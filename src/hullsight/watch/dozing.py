"""Looks at a quiet camera only now and then, and goes back over what it passed if anything stirs.

This is all of that decision, for recordings and live cameras alike.
"""

import math
import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from hullsight.media.coded_frames import AnyFrame
from hullsight.tracking.lookout import Lookout
from hullsight.tracking.video import WholePass
from hullsight.watch.site.settings import CameraSettings

VIEWED_S = 5.0
"""A camera stays awake for so long after someone has fetched its picture."""
_ROUNDING_S = 1e-4


@dataclass(eq=False)
class Moment:
    """A frame that may be worked on."""

    frame: AnyFrame
    utc_s: float
    is_due: bool
    """Whether it is worked on while the camera is awake."""
    is_glance: bool
    """Whether it is looked at while the camera dozes."""
    prepared: Future[WholePass | None] | None = None


class Schedule:
    """Picks the moments by the frames' times alone, so that every run picks the same.

    The first frame of each period is due. Glances are at key frames, which are cheap to decode, and
    wherever else is needed to keep them within `glance_s` of each other.
    """

    def __init__(self, camera: CameraSettings) -> None:
        self._rate, self._longest_s = camera.detections_per_second, camera.glance_s
        self.restart()

    def restart(self) -> None:
        self.due_s = self._glance_s = self._key_s = self._last_s = -math.inf
        self._step_s = self._longest_s

    def moment(self, frame: AnyFrame) -> Moment | None:
        """Take the next frame. None if it will never be wanted."""
        utc_s = frame.utc_s
        assert utc_s is not None
        if utc_s < self._last_s:
            self.restart()
        period = math.floor((utc_s + _ROUNDING_S) * self._rate)
        if is_due := period > (self.due_s + _ROUNDING_S) * self._rate:
            self.due_s = utc_s
        if is_glance := self._is_glance(frame, utc_s) if self._longest_s else is_due:
            self._glance_s = utc_s
        self._last_s = utc_s
        return Moment(frame, utc_s, is_due, is_glance) if is_due or is_glance else None

    def _is_glance(self, frame: AnyFrame, utc_s: float) -> bool:
        if frame.is_key and (apart_s := utc_s - self._key_s) >= 0.6 * self._longest_s:
            # Even steps up to the next key frame leave the most of this one's group undecoded.
            steps = math.ceil(apart_s / self._longest_s) if math.isfinite(apart_s) else 1
            self._key_s, self._step_s = utc_s, apart_s / steps if steps > 1 else self._longest_s
            return True
        since_s, spacing_s = utc_s - self._glance_s, utc_s - self._last_s
        is_last_in_time = since_s + spacing_s > self._longest_s + _ROUNDING_S
        return since_s + _ROUNDING_S >= self._step_s or is_last_in_time


class Watcher(Protocol):
    """What a `Dozer` asks of its camera."""

    def whole_pass(self, frame: AnyFrame) -> WholePass | None: ...
    def is_quiet(self, whole: WholePass) -> bool: ...
    def see(self, whole: WholePass) -> None: ...
    def pass_by(self, frame: AnyFrame) -> None: ...


class Dozer:
    """Gives a camera each due frame while it is awake, and only the glances while it dozes.

    The due frames wait undecoded for the next glance. If that shows a stir they are all worked on,
    so the tracker gets a vessel's very first frames, and gets them in order.
    """

    def __init__(self, camera: Watcher, lookout: Lookout, glance_s: float) -> None:
        self._camera, self._lookout, self._longest_s = camera, lookout, glance_s
        self.waiting: list[Moment] = []
        self._viewed_s = -math.inf

    @property
    def is_viewed(self) -> bool:
        return time.monotonic() - self._viewed_s < VIEWED_S

    def note_viewer(self) -> None:
        """Any thread may call it."""
        self._viewed_s = time.monotonic()

    def is_awake(self, utc_s: float) -> bool:
        return not self._longest_s or utc_s <= self._lookout.alert_until_s or self.is_viewed

    def wants(self, moment: Moment) -> bool:
        """As far as can be told now."""
        return moment.is_due if self.is_awake(moment.utc_s) else moment.is_glance

    def take(self, moment: Moment) -> None:
        if self.waiting and moment.utc_s - self.waiting[-1].utc_s > self._longest_s:
            self.flush()  # Frames are missing, and this one says little of those before.
        if moment.is_due:
            self.waiting.append(moment)
        if self.is_awake(moment.utc_s):
            self._catch_up()
        elif moment.is_glance:
            self._glance(moment)

    def flush(self) -> None:
        """Account for the frames that wait, as no more may follow them."""
        if self.waiting:
            self._glance(self.waiting[-1])

    def _glance(self, moment: Moment) -> None:
        passed = [each for each in self.waiting if each is not moment]
        whole = self._whole_pass(moment)
        if whole and (not passed or self._camera.is_quiet(whole)):
            self.waiting = []
            for each in passed:
                self._camera.pass_by(each.frame)
            self._camera.see(whole)
        else:
            self._catch_up()

    def _catch_up(self) -> None:
        while self.waiting:
            if whole := self._whole_pass(self.waiting.pop(0)):
                self._camera.see(whole)

    def _whole_pass(self, moment: Moment) -> WholePass | None:
        if not moment.prepared:
            moment.prepared = Future()
            moment.prepared.set_result(self._camera.whole_pass(moment.frame))
        return moment.prepared.result()
