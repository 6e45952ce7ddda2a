"""Spots the frames of one camera that are worth labelling. It runs in the camera's thread."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from hullsight.core import boxes
from hullsight.core.arrays import Bools, Floats, Pixels
from hullsight.core.detections import Detections
from hullsight.core.size import fitted_shape
from hullsight.media.decoding import DecodedFrame
from hullsight.tracking.attention import MOVING
from hullsight.tracking.background import SAMPLES, Background
from hullsight.tracking.track import Track
from hullsight.tracking.video import TrackedFrame
from hullsight.tracking.view_change import ViewState
from hullsight.watch.teaching.frames import BoxKind, FrameBox, Labels, Reason, TeachingFrame

LOOK_EVERY_S = 1.0
APART_S = 4.0
"""Between any two frames that are picked."""
REST_S, REST_STEP_S, LONGEST_REST_S = 10.0, 3.0, 300.0
"""A reason rests after each pick, and longer each time, so a long watch costs next to nothing."""
LIGHT_EVERY_S = 300.0
DOUBTFUL_SCORES = 0.5, 1.3
"""As multiples of the threshold."""
LOST_S = 1.0
MOTION_CELLS = 80
"""Along the longer side."""
MOTION_LOOKS, SETTLING_LOOKS = 3, 5
MOST_MOVING = 0.2
"""Where more of the picture changes, it is the light or the weather."""
WAKE_S = 30.0
"""For how long the water differs from the background where a vessel has been."""
MAX_UNSURE = 10
_SAME_THING = 0.3
"""The share of a box that another must cover to account for it."""


@dataclass(frozen=True, eq=False)
class Pick:
    frame: TeachingFrame
    pixels: Callable[[], Pixels]
    """So that they are converted only in the thread that stores them."""


class Scout:
    """Looks at one frame a second while `is_on`, and gives those that it picks to `on_pick`."""

    def __init__(
        self, camera: str, on_pick: Callable[[Pick], None], is_on: Callable[[], bool]
    ) -> None:
        self._camera, self._on_pick, self._is_on = camera, on_pick, is_on
        self._looked_s = self._picked_s = -math.inf
        self._due_s = dict.fromkeys(Reason, -math.inf)
        self._picks: Counter[Reason] = Counter()
        self._lost: set[int] = set()
        self._motion: Motion | None = None

    def see(self, tracked: TrackedFrame, conf: float) -> None:
        """Take a frame in which the camera could see. `conf` is the model's threshold."""
        now_s, step_s = tracked.time_s, tracked.time_s - self._looked_s
        is_due = not 0 <= step_s < LOOK_EVERY_S - 1e-3
        if not (is_due and tracked.view is ViewState.STEADY and self._is_on()):
            return
        if step_s < 0:  # The clock was set back.
            self._picked_s, self._due_s = -math.inf, dict.fromkeys(Reason, -math.inf)
        self._looked_s = now_s
        if not self._motion or not self._motion.goes_on(tracked.frame, step_s):
            self._motion = Motion(tracked.frame.shape)
        moving = self._motion.update(tracked.frame, step_s, tracked.confident.xyxy)
        lost = self._newly_lost(tracked)
        if now_s - self._picked_s < APART_S:
            return
        found, faint = tracked.confident, _worth_showing(tracked, conf)
        weak = found[found.scores < min(DOUBTFUL_SCORES[1] * conf, (1 + conf) / 2)]
        expected = _expected(lost, tracked)
        is_broken = ~_covered(expected, found.xyxy) & _well_within(expected, tracked.frame.shape)
        boxed = np.vstack([found.xyxy, faint.xyxy, expected])
        leads = {
            Reason.BROKEN_TRACK: expected[is_broken],
            Reason.DOUBTFUL: np.vstack([faint.xyxy, weak.xyxy]),
            Reason.MOTION: _on_water(moving[~_covered(moving, boxed)], tracked),
        }
        due = [reason for reason, at in leads.items() if len(at) and now_s >= self._due_s[reason]]
        if due:
            reason = min(due, key=self._picks.__getitem__)
            rest_s = min(REST_S + REST_STEP_S * self._picks[reason], LONGEST_REST_S)
            # In turn, or one doubtful buoy would be all that is ever picked.
            focus = leads[reason][self._picks[reason] % len(leads[reason])]
        elif now_s >= self._due_s[Reason.LIGHT]:
            reason, rest_s, focus = Reason.LIGHT, LIGHT_EVERY_S, None
        else:
            return
        self._picks[reason] += 1
        self._due_s[reason] = now_s + rest_s
        # A frame that only shows the light must not hold back a better one.
        self._picked_s = self._picked_s if focus is None else now_s
        start = frame_boxes(found, BoxKind.SUGGESTED) + frame_boxes(faint, BoxKind.UNSURE)
        self._on_pick(Pick(self._described(tracked, reason, focus, start), tracked.frame.pixels))

    def _newly_lost(self, tracked: TrackedFrame) -> list[Track]:
        lost = [it for it in tracked.tracks if tracked.time_s - it.last_seen_s >= LOST_S]
        known, self._lost = self._lost, {track.id for track in lost}
        return [track for track in lost if track.is_sure and track.id not in known]

    def _described(
        self, tracked: TrackedFrame, reason: Reason, focus: Floats | None, start: list[FrameBox]
    ) -> TeachingFrame:
        width, height = tracked.frame.shape
        return TeachingFrame(
            camera=self._camera,
            time_s=round(tracked.time_s, 3),
            reason=reason,
            width=width,
            height=height,
            focus=None if focus is None else tuple(focus.astype(float).round(1).tolist()),
            masks=tracked.masks,
            labels=Labels(tuple(start)),
        )


class Motion:
    """Finds what differs from the background in several looks in a row, as a wave does not."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        columns, rows = fitted_shape(*shape, MOTION_CELLS)
        self._small = columns * SAMPLES, rows * SAMPLES
        self._background, self._looks = Background(columns, rows), 0
        self._runs = np.zeros((rows, columns), np.uint8)
        """For how many looks each cell, or one beside it, has moved."""
        self._unboxed_s = np.full((rows, columns), np.inf)
        self._cell = np.tile(np.divide(shape, (columns, rows)), 2)

    def goes_on(self, frame: DecodedFrame, step_s: float) -> bool:
        return frame.shape == self._shape and 0 < step_s < LONGEST_REST_S

    def update(self, frame: DecodedFrame, step_s: float, vessels: Floats) -> Floats:
        """The boxes [N, 4] of what moves, the largest first, away from known `vessels`."""
        self._background.update(frame.pixels(self._small), step_s if self._looks else 0)
        self._looks += 1
        self._unboxed_s += step_s
        for left, top, right, bottom in (vessels / self._cell).astype(int):
            self._unboxed_s[max(top - 2, 0) : bottom + 3, max(left - 2, 0) : right + 3] = 0
        is_moving = (self._background.surprise >= MOVING) & (self._unboxed_s > WAKE_S)
        if is_moving.mean() > MOST_MOVING:
            is_moving[:] = False
        nearby = cv2.dilate(self._runs, np.ones((5, 7), np.uint8))
        self._runs = (is_moving * (nearby + 1).clip(max=MOTION_LOOKS)).astype(np.uint8)
        lasting = (self._runs >= MOTION_LOOKS) & (self._looks > SETTLING_LOOKS)
        stats = cv2.connectedComponentsWithStats(lasting.astype(np.uint8))[2][1:]
        cells = boxes.from_ltwh(stats[np.argsort(-stats[:, 4]), :4].astype(float))
        return np.asarray(cells * self._cell)


def _worth_showing(tracked: TrackedFrame, conf: float) -> Detections:
    """The best boxes below the threshold that are not a part or a copy of a believed one."""
    faint = tracked.faint[tracked.faint.scores >= DOUBTFUL_SCORES[0] * conf]
    faint = faint[~_covered(faint.xyxy, tracked.confident.xyxy)]
    return faint[np.argsort(-faint.scores)[:MAX_UNSURE]]


def _expected(tracks: list[Track], tracked: TrackedFrame) -> Floats:
    """Where each lost vessel would be by now."""
    rows = [
        np.add(it.xyxy, np.tile(it.velocity_px_s, 2) * (tracked.time_s - it.last_seen_s))
        for it in tracks
    ]
    return np.reshape(rows, (-1, 4))


def _well_within(xyxy: Floats, shape: tuple[int, int]) -> Bools:
    """A vessel that is lost at the edge has merely left."""
    return np.asarray(((xyxy[:, :2] > 0) & (xyxy[:, 2:] < shape)).all(axis=1))


def _covered(xyxy: Floats, others: Floats) -> Bools:
    shared = boxes.intersections(xyxy, others).max(axis=1, initial=0)
    return np.asarray(shared > _SAME_THING * boxes.areas(xyxy))


def _on_water(xyxy: Floats, tracked: TrackedFrame) -> Floats:
    if not len(xyxy):
        return xyxy
    moving = Detections(xyxy, np.ones(len(xyxy)), np.zeros(len(xyxy), int), ("motion",))
    return tracked.masks.apply(moving, tracked.frame.shape).xyxy


def frame_boxes(found: Detections, kind: BoxKind) -> list[FrameBox]:
    xyxy = found.xyxy.astype(float).round(1)
    pairs = zip(found.labels, xyxy.tolist(), boxes.sides(xyxy).min(axis=1), strict=True)
    return [FrameBox(label, tuple(box), kind) for label, box, side in pairs if side > 0]
