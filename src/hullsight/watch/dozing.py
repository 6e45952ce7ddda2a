"""Looks at a quiet camera only now and then, and goes back over what it passed if anything stirs.

This is all of that decision, for recordings and live cameras alike.
"""

import math
import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from hullsight.media.coded_frames import AnyFrame
from hullsight.tracking.glancing import Glance, Glancer
from hullsight.tracking.video import WholePass
from hullsight.watch.site.settings import CameraSettings

VIEWED_S = 5.0
"""A camera stays awake for so long after someone has fetched its picture."""
_ROUNDING_S = 1e-4
_SHORTEST_GROUP = 1.5
"""In periods. Key frames that come more often than this do not set the beat."""


@dataclass(eq=False)
class Moment:
    """A frame that is worked on, unless the camera dozes."""

    frame: AnyFrame
    utc_s: float
    is_glance: bool
    """Whether it is looked at even then."""
    prepared: Future[WholePass | None] | None = None
    doubt: Glance | None = None
    """If it was glanced at, and showed specks that the next frame must explain."""


class Schedule:
    """Picks the moments by the frames' times alone, so that every run picks the same.

    The first frame of each period is due. Periods start at each key frame, which is cheap to
    decode, and so the frames just before the next are never needed. Glances are at key frames, and
    wherever else is needed to keep them within `glance_s` of each other.
    """

    def __init__(self, camera: CameraSettings) -> None:
        self._rate, self._longest_s = camera.detections_per_second, camera.glance_s
        self._stride = math.floor((self._longest_s + _ROUNDING_S) * self._rate)
        """The most moments from one glance to the next."""
        self.restart()

    def restart(self) -> None:
        self.due_s = self._glance_s = self._key_s = self._last_s = -math.inf
        self._beat_s = 0.0
        self._since_glance = self._since_key = self._per_group = 0

    def moment(self, frame: AnyFrame) -> Moment | None:
        """Take the next frame. None if it will never be wanted."""
        utc_s = frame.utc_s
        assert utc_s is not None
        if utc_s < self._last_s:
            self.restart()
        spacing_s, self._last_s = utc_s - self._last_s, utc_s
        if frame.is_key:
            self._start_group(utc_s)
        if utc_s < self.due_s or self._periods(self.due_s) >= math.floor(self._periods(utc_s)):
            return None
        if is_glance := self._is_glance(utc_s, spacing_s):
            self._glance_s, self._since_glance = utc_s, 0
        self.due_s = utc_s
        self._since_glance += 1
        self._since_key += 1
        return Moment(frame, utc_s, is_glance)

    def _periods(self, utc_s: float) -> float:
        return (utc_s - self._beat_s + _ROUNDING_S) * self._rate

    def _start_group(self, utc_s: float) -> None:
        apart_s, self._key_s, self._beat_s = utc_s - self._key_s, utc_s, 0
        if apart_s * self._rate >= _SHORTEST_GROUP:
            self._beat_s, self._per_group, self._since_key = utc_s, self._since_key, 0

    def _is_glance(self, utc_s: float, spacing_s: float) -> bool:
        is_next_too_late = utc_s + spacing_s - self._glance_s > self._longest_s + 0.5 / self._rate
        if is_next_too_late or self._since_glance >= self._stride:
            return True
        # Whole strides up to the next key frame leave the most of this one's group undecoded.
        to_key = self._per_group - self._since_key
        is_cheap = not self._since_key or not to_key % self._stride
        return is_cheap and self._since_glance + to_key > self._stride


class Watcher(Protocol):
    """What a `Dozer` asks of its camera."""

    def whole_pass(self, frame: AnyFrame) -> WholePass | None: ...
    def take_up_changes(self) -> None: ...
    def see(self, whole: WholePass) -> None: ...
    def pass_by(self, frame: AnyFrame) -> None: ...


class Dozer:
    """Gives a camera each moment while it is awake, and only the glances while it dozes.

    The others wait undecoded for the next glance. If that shows a stir they are all worked on, so
    the tracker gets a vessel's very first frames, and gets them in order.
    """

    def __init__(self, camera: Watcher, glancer: Glancer, glance_s: float) -> None:
        self._camera, self._glancer, self._longest_s = camera, glancer, glance_s
        self._lookout = glancer.lookout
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

    def will_detect(self, moment: Moment) -> bool:
        """As far as can be told now."""
        return self.is_awake(moment.utc_s) or (moment.is_glance and self._glancer.is_lively)

    def take(self, moment: Moment) -> None:
        if self.waiting and moment.utc_s - self.waiting[-1].utc_s > self._longest_s:
            self.flush()  # Frames are missing, and this one says little of those before.
        if self.waiting and (doubt := self.waiting[-1].doubt):
            frame = moment.frame.decode()
            if frame and self._glancer.are_gone(doubt.specks, frame):
                self._pass_on_to(doubt.whole)
            else:
                self._lookout.alert(moment.utc_s)
        self.waiting.append(moment)
        if self.is_awake(moment.utc_s):
            self._catch_up()
        elif moment.is_glance:
            self._glance(moment)

    def flush(self) -> None:
        """Account for the frames that wait, as no more may follow them."""
        if self.waiting and not self.waiting[-1].doubt:
            self._glance(self.waiting[-1])
        self._catch_up()

    def _glance(self, moment: Moment) -> None:
        self._camera.take_up_changes()
        frame = moment.frame.decode() if len(self.waiting) > 1 else None
        glance = frame and self._glancer.glance(frame, lambda: self._whole_pass(moment))
        if not glance:
            self._catch_up()
        elif len(glance.specks):
            moment.doubt = glance
        else:
            self._pass_on_to(glance.whole)

    def _pass_on_to(self, last: WholePass) -> None:
        passed, self.waiting = self.waiting[:-1], []
        for each in passed:
            self._camera.pass_by(each.frame)
        self._camera.see(last)

    def _catch_up(self) -> None:
        while self.waiting:
            if whole := self._whole_pass(self.waiting.pop(0)):
                self._camera.see(whole)

    def _whole_pass(self, moment: Moment) -> WholePass | None:
        if not moment.prepared:
            moment.prepared = Future()
            moment.prepared.set_result(self._camera.whole_pass(moment.frame))
        return moment.prepared.result()
