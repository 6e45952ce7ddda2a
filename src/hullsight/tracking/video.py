"""Follows the vessels in one video, from its frames to their tracks."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap

import numpy as np

from hullsight.core import boxes
from hullsight.core.arrays import Floats
from hullsight.core.detections import Detections
from hullsight.inference.detector import Detector
from hullsight.media.decoding import DecodedFrame
from hullsight.tracking.false_alarms import Doubles, Masks
from hullsight.tracking.sharp_pass import SharpPass
from hullsight.tracking.sight import Sight
from hullsight.tracking.track import Track
from hullsight.tracking.tracker import Tracker, detection_floor
from hullsight.tracking.view_change import ViewState

_FOLLOWED_IOU = 0.3


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    """A frame and the vessels in it. Every box is in this frame's pixels."""

    frame: DecodedFrame
    time_s: float
    """On the clock of the tracks: Unix time if the frame has it, and otherwise the stream's."""
    view: ViewState
    tracks: list[Track]
    """All that are remembered. They stand as they were while the view is unsteady."""
    doubles: set[int]
    """The ids of the visible tracks that are a second box on another's hull."""
    confident: Detections
    """The detections that reach the model's threshold, and that the masks let through."""
    faint: Detections
    """Those below the threshold that the masks let through."""
    masks: Masks

    @cached_property
    def visible(self) -> list[Track]:
        return [track for track in self.tracks if track.visible]


@dataclass(frozen=True, eq=False)
class WholePass:
    """The part of the work on a frame that needs no earlier frame."""

    frame: DecodedFrame
    found: Detections
    detector: Detector
    sharpened: Detections | None = None
    """With the sharp pass, where a glance has made it already."""

    @property
    def best(self) -> Detections:
        return self.found if self.sharpened is None else self.sharpened


class VideoTracker:
    """Holds all that is known of one video. Many may share one detector.

    Frames may be any time apart. Boxes that reach the detector's own `conf` are believed, and those
    down to `detection_floor` keep tracks alive. With `fixed_camera`, `sight` judges each frame:
    tracking pauses while the camera looks elsewhere, and all tracks end if that lasts. Small
    vessels get a `SharpPass`, unless the detector was given a size or told about tiles.
    """

    def __init__(self, detector: Detector, *, fixed_camera: bool = False) -> None:
        self.masks = Masks()
        """They may be replaced between frames."""
        self.smallest_px = 0.0
        """A track is left out until the longer side of its box has once reached this."""
        self.tracker, self._doubles, self._large = Tracker(), Doubles(), set[int]()
        self._fixed_camera, self.sight = fixed_camera, Sight()
        self._shape: tuple[int, int] | None = None
        self._sharp_pass: SharpPass | None = None
        self.detecting_s = 0.0
        """The time that `update` has spent in detecting."""
        self._given: Detector | None = None
        self._view = ViewState.STEADY
        self.use(detector)

    def use(self, detector: Detector) -> None:
        """Go on with another model or threshold. The tracks carry on."""
        if detector is not self._given:
            self._given, self.conf, self._sharp_pass = detector, detector.conf, None
            self.only = detector.only
            """The wanted classes. A track is judged by its last label, so none is left out here."""
            self._detector = detector.for_tracking(detection_floor(self.conf))
            self.tracker.believe(self.conf, detector.card.type_conf)

    def whole_pass(self, frame: DecodedFrame) -> WholePass:
        """Any thread may call it, ahead of the tracking."""
        started_s, detector = time.perf_counter(), self._detector
        found = detector.in_frame(frame)
        self.detecting_s += time.perf_counter() - started_s
        return WholePass(frame, found, detector)

    def update(self, frame: DecodedFrame, whole: WholePass | None = None) -> TrackedFrame:
        """Take the next frame, with its `whole_pass` if that has been made."""
        whole = self._usable(frame, whole)
        return self._track(frame, whole.found, whole.sharpened)

    def glance(self, frame: DecodedFrame, whole: WholePass | None) -> WholePass | None:
        """All boxes in a later frame, or None if its view is to be judged by those before it.

        Those may still be given to `update`, since no track is changed.
        """
        whole, time_s = self._usable(frame, whole), _time_s(frame)
        if frame.shape != self._shape or self.sight.would_change(
            frame, *self._afloat(whole.found), time_s
        ):
            return None
        if whole.sharpened is None and self._has_sharp_pass:
            sharpened = self._with_sharp_pass(frame, whole.found, time_s, is_glance=True)
            return replace(whole, sharpened=sharpened)
        return whole

    def follow(self, frames: Iterable[DecodedFrame]) -> Iterator[TrackedFrame]:
        """Take each frame in turn, while the detector's threads work on the next few."""
        return starmap(self._track, self._detector.in_frames(frames))

    def wait(self, time_s: float) -> list[Track]:
        """Let time pass with no frame, and give the tracks that are still remembered."""
        return self._large_enough(self.tracker.update(Detections.empty(()), time_s))

    @property
    def _has_sharp_pass(self) -> bool:
        return self._detector.allows_sharp_pass and self._view is ViewState.STEADY

    def _usable(self, frame: DecodedFrame, whole: WholePass | None) -> WholePass:
        return whole if whole and whole.detector is self._detector else self.whole_pass(frame)

    def _track(
        self, frame: DecodedFrame, found: Detections, sharpened: Detections | None = None
    ) -> TrackedFrame:
        """All that follows the pass over the whole frame. Only this may use earlier frames."""
        time_s = _time_s(frame)
        if self._shape and self._shape != frame.shape:
            self.tracker.rescale(frame.shape[0] / self._shape[0], frame.shape[1] / self._shape[1])
        self._shape = frame.shape

        if self._fixed_camera:
            self._view = self.sight.update(frame, *self._afloat(found), time_s)
        if (view := self._view) is ViewState.MOVED:
            self.tracker.clear()
            self._sharp_pass = None
        if sharpened is not None:
            found = sharpened
        elif self._has_sharp_pass:
            found = self._with_sharp_pass(frame, found, time_s)
        found = self.masks.apply(found, frame.shape)
        if self.only is not None and not self._detector.card.general_class:
            found = self._wanted_or_followed(found, self.only)
        if self.sight.is_frozen:  # Its vessels have long gone on.
            found = Detections.empty(())
        if view is not ViewState.STEADY:
            tracks = self._large_enough(self.tracker.tracks())
        else:
            tracks = self._large_enough(self.tracker.update(found, time_s, frame.shape))
            self._doubles.update(tracks)
        confident, faint = found[found.scores >= self.conf], found[found.scores < self.conf]
        doubles = self._doubles.ids
        return TrackedFrame(frame, time_s, view, tracks, doubles, confident, faint, self.masks)

    def _wanted_or_followed(self, found: Detections, only: frozenset[str]) -> Detections:
        """Such a model's other classes may be no vessels, so they only vote on present tracks."""
        followed = np.reshape([it.last.xyxy for it in self.tracker.in_view()], (-1, 4))
        is_followed = (boxes.ious(found.xyxy, followed) >= _FOLLOWED_IOU).any(axis=1)
        return found[is_followed | np.array([label in only for label in found.labels], bool)]

    def _large_enough(self, tracks: list[Track]) -> list[Track]:
        """A track that has passed stays, so a vessel about the limit is not cut into pieces."""

        def is_large(track: Track) -> bool:
            left, top, right, bottom = track.xyxy
            return track.id in self._large or max(right - left, bottom - top) >= self.smallest_px

        tracks = list(filter(is_large, tracks))
        self._large = {track.id for track in tracks}
        return tracks

    def _with_sharp_pass(
        self, frame: DecodedFrame, found: Detections, time_s: float, is_glance: bool = False
    ) -> Detections:
        started_s, predictor = time.perf_counter(), self._detector.predictor
        if not self._sharp_pass or self._sharp_pass.frame_shape != frame.shape:
            self._sharp_pass = SharpPass(predictor, self.conf, frame.shape)
        found = self._sharp_pass.update(frame, found, self.tracker, self.masks, time_s, is_glance)
        self.detecting_s += time.perf_counter() - started_s
        return found

    def _afloat(self, found: Detections) -> tuple[Floats, bool]:
        """The boxes that are believed, and whether a vessel is being tracked."""
        is_tracking = bool(len(found)) and any(vessel.id for vessel in self.tracker.in_view())
        return found.xyxy[found.scores >= self.conf], is_tracking


def _time_s(frame: DecodedFrame) -> float:
    """A live stream's own time starts again with each connection."""
    return frame.time_s if frame.utc_s is None else frame.utc_s
