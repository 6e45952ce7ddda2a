"""Finds the small vessels of a video, which the pass over the whole frame sees too coarsely.

The first frame is searched all over. After that only a few windows of each frame are, and a box
is kept without a look for as long as its pixels stay the same, so a marina costs little more than
an empty bay. Motion only says where to look and what to doubt: every box comes from the network.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Bools, Floats, Pixels
from hullsight.core.detections import Detections
from hullsight.core.size import canvas_shape, fit_scale
from hullsight.inference import regions
from hullsight.inference.predictor import Predictor, Shape
from hullsight.inference.regions import LARGE_PX, PART_SHARE, SAME_IOU, Region
from hullsight.inference.strip import detect_in_windows
from hullsight.inference.tiling import MIN_GAIN, into_tiles
from hullsight.media.decoding import DecodedFrame
from hullsight.tracking.attention import Leads, WindowChooser
from hullsight.tracking.false_alarms import Masks
from hullsight.tracking.kept_boxes import KeptBoxes
from hullsight.tracking.track import Track, TrackedVessel
from hullsight.tracking.tracker import Tracker

MAX_GAIN = 4
"""The most by which it is sharper than the whole-frame pass, or 4K would take long to sweep."""
LARGEST_PX = 224, 72
"""The longest and the tallest box that a window can follow."""
LOOSE_SHARE = 0.4
"""A small box of the whole-frame pass gives way to a sharp one that covers this much of it."""
CANDIDATE_FRAMES = 3
"""For how many frames after its last sighting a candidate is looked for."""
MISSED_S, HIDDEN_S = 1.5, 30.0
"""For how long a missed vessel is looked for in every frame, and for how long now and then."""


class SharpPass:
    """Serves one view at one resolution. `conf` is the score at which a box is believed.

    Inside it, boxes are in pixels of the sharp picture, which is the frame unless that is huge.
    """

    def __init__(self, predictor: Predictor, conf: float, frame_shape: Shape) -> None:
        self._predictor, self._conf, self.frame_shape = predictor, conf, frame_shape
        coarse = fit_scale(*frame_shape, predictor.size)
        self._scale = min(MAX_GAIN * coarse, 1)
        self._gain = self._scale / coarse
        self._shape = round(frame_shape[0] * self._scale), round(frame_shape[1] * self._scale)
        # A model that learnt at one scale was never shown that a magnified shore is no vessel.
        self._sweeps = predictor.card.tile_stills
        width, height = canvas_shape(*frame_shape, predictor.size)
        self._attention = WindowChooser(self._shape, width * height, self._sweeps)
        self._kept = KeptBoxes(predictor.card.classes, predictor.max_detections)
        self._lately_in_view: deque[list[TrackedVessel]] = deque(maxlen=CANDIDATE_FRAMES)
        self._time_s: float | None = None
        self._glimpsed_s = -np.inf
        self._glimpsed: Floats = np.zeros((0, 4))
        """What the last glance found anew. The frames before it may come next."""

    def update(
        self,
        frame: DecodedFrame,
        found: Detections,
        tracker: Tracker,
        masks: Masks,
        time_s: float,
        is_glance: bool = False,
    ) -> Detections:
        """The boxes `found` in the whole frame, with the small vessels that they lack.

        `tracker` has not yet had this frame.
        """
        if self._gain < MIN_GAIN:
            return found
        last_s, self._time_s = self._time_s, time_s
        pixels, coarse = frame.pixels(self._shape), replace(found, xyxy=found.xyxy * self._scale)
        self._kept.drop_changed(pixels)
        leads = self._leads(tracker, coarse, time_s)
        step_s = 0 if last_s is None else max(time_s - last_s, 0)
        windows = self._attention.choose(pixels, leads, masks, step_s, is_glance)
        if last_s is None and self._sweeps:
            self._keep(self._search_all(pixels), pixels, leads, masks)
        elif windows:
            self._kept.drop(self._lies_well_within(windows))
            self._keep(detect_in_windows(self._predictor, pixels, windows), pixels, leads, masks)
        if is_glance:
            kept, known = self._kept.found.xyxy, np.vstack([leads.followed, leads.quiet])
            self._glimpsed, self._glimpsed_s = kept[~_coincide(kept, known)], time_s
        if not len(self._kept.found):
            return found
        merged = self._merged(coarse, leads.hulls)
        return replace(merged, xyxy=geometry.clip(merged.xyxy / self._scale, *frame.shape))

    def _leads(self, tracker: Tracker, coarse: Detections, time_s: float) -> Leads:
        self._lately_in_view.append(tracker.in_view())
        lately = dict.fromkeys(chain.from_iterable(self._lately_in_view))
        best_first = sorted((it for it in lately if not it.id), key=lambda it: -it.strength)
        candidates = self._expected([it.to_track() for it in best_first], time_s)

        tracks = tracker.tracks()
        boxes = self._expected(tracks, time_s)
        unseen_s = np.array([time_s - it.last_seen_s for it in tracks])
        was_seen = np.array([it.visible for it in tracks], bool)
        is_recent = was_seen | (unseen_s <= MISSED_S)
        is_kept = _coincide(boxes, self._kept.found.xyxy)

        large = coarse.xyxy[self._is_large(coarse.xyxy) & (coarse.scores >= self._conf)]
        wanted = _fits(boxes) & ~_coincide(boxes, large)
        missed = boxes[wanted & ~is_kept & is_recent & ~was_seen]
        candidates = candidates[_fits(candidates) & ~_coincide(candidates, large)]
        glimpsed = self._glimpsed if time_s <= self._glimpsed_s + MISSED_S else self._glimpsed[:0]
        return Leads(
            followed=boxes[wanted & ~is_kept & was_seen],
            doubtful=np.vstack([candidates, missed, glimpsed[~_coincide(glimpsed, boxes)]]),
            quiet=boxes[wanted & (is_kept | (~is_recent & (unseen_s <= HIDDEN_S)))],
            hulls=np.vstack([large, boxes[is_recent & self._is_large(boxes)]]),
        )

    def _expected(self, tracks: Sequence[Track], time_s: float) -> Floats:
        rows = [(*it.xyxy, *it.velocity_px_s, max(time_s - it.last_seen_s, 0)) for it in tracks]
        xyxy, velocities, unseen_s = np.hsplit(np.reshape(rows, (-1, 7)), [4, 6])
        boxes = (xyxy + np.tile(velocities * unseen_s, 2)) * self._scale
        return geometry.clip(boxes, *self._shape)

    def _search_all(self, pixels: Pixels) -> Detections:
        side = max(canvas_shape(*self._shape, self._predictor.size))
        tiles = into_tiles([Region(0, 0, *self._shape)], (side, side))
        found = [regions.detect_in(self._predictor, pixels, tile) for tile in tiles]
        return self._predictor.suppress(Detections.joined(found))

    def _lies_well_within(self, windows: Sequence[Region]) -> Bools:
        """Whether a look at `windows` could find each kept box again, were it a little larger."""
        roomy = self._kept.found.xyxy + np.array([-4, -4, 4, 4])
        return np.asarray(np.any([window.holds(roomy, self._shape) for window in windows], axis=0))

    def _keep(self, fine: Detections, pixels: Pixels, leads: Leads, masks: Masks) -> None:
        """A faint box must move or be expected, for a shore is full of posts and roofs."""
        fine = masks.apply(fine[_fits(fine.xyxy)], self._shape)
        is_expected = _coincide(fine.xyxy, np.vstack([leads.followed, leads.doubtful, leads.quiet]))
        fine = fine[(fine.scores >= self._conf) | is_expected | self._attention.moves(fine.xyxy)]
        self._kept.drop(_coincide(self._kept.found.xyxy, fine.xyxy))
        self._kept.add(fine, pixels)

    def _merged(self, coarse: Detections, hulls: Floats) -> Detections:
        """A small vessel gets the sharp box and the better score, so that its box does not jump."""
        fine = self._kept.found
        same = geometry.ious(fine.xyxy, coarse.xyxy) > SAME_IOU
        opinions = (same * coarse.scores).max(axis=1, initial=0)
        fine = replace(fine, scores=np.maximum(fine.scores, opinions))
        wholes = fine.xyxy[fine.scores >= self._conf]
        fine = fine[~_are_parts(fine.xyxy, np.vstack([hulls, wholes]))]
        # The whole-frame pass places a small vessel loosely, which would start a second track.
        shared = geometry.intersections(coarse.xyxy, fine.xyxy[fine.scores >= self._conf])
        is_loose = shared.max(axis=1, initial=0) > LOOSE_SHARE * geometry.areas(coarse.xyxy)
        coarse = coarse[self._is_large(coarse.xyxy) | ~is_loose]
        merged = regions.merge(coarse, self._is_large(coarse.xyxy), fine, self._conf)
        return self._predictor.suppress(merged)

    def _is_large(self, xyxy: Floats) -> Bools:
        """Whether the whole-frame pass sees each box well."""
        return np.asarray(geometry.sides(xyxy).max(axis=1) >= LARGE_PX * self._gain)


def _fits(xyxy: Floats) -> Bools:
    """Whether a window can hold each box. One that has left the picture has no area."""
    sides = geometry.sides(xyxy)
    return np.asarray(((sides > 0) & (sides <= LARGEST_PX)).all(axis=1))


def _coincide(xyxy: Floats, others: Floats) -> Bools:
    return np.asarray((geometry.ious(xyxy, others) > SAME_IOU).any(axis=1))


def _are_parts(xyxy: Floats, wholes: Floats) -> Bools:
    """Whether each box lies in one of `wholes` that is too large to be the same vessel."""
    areas = geometry.areas(xyxy)[:, None]
    is_inside = geometry.intersections(xyxy, wholes) > PART_SHARE * areas
    return np.asarray((is_inside & (areas < SAME_IOU * geometry.areas(wholes))).any(axis=1))
