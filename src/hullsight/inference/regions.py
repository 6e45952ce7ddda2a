"""Detecting in given regions of a picture, and merging the result with the whole-frame pass.

The regions of one scale are a pass, and each pass speaks for the sizes that it sees best. A large
ship belongs to the coarse pass, which sees all of it, and what a finer one finds inside it is taken
for its parts. Small boats belong to the finer pass. If the model is made for tiles, what both could
see gets the mean of their scores, as a pier seldom fools them both. A model that was trained at one
scale would lose true ships that way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Bools, Floats, Pixels
from hullsight.core.detections import Detections
from hullsight.core.size import canvas_shape, fit_scale
from hullsight.inference.predictor import Predictor, Shape, shape_of
from hullsight.media.letterbox import resize

LARGE_PX = 32
"""A pass is trusted with an object whose long side it sees at this many pixels or more."""
VISIBLE_PX = 8
"""A pass has no opinion of an object that is shorter than this, one cell of the finest level."""
FAINTEST_OPINION = 0.05
"""A lower score counts as none, whatever the threshold."""
SEAM_PX = 8
"""A box that comes this near to an edge where the picture goes on is taken to be cut."""
PART_SHARE = 0.7
SAME_IOU = 0.5
LEAST_KEPT = 300
"""The boxes that a pass may keep, however few are to be reported."""


@dataclass(frozen=True)
class Region:
    """A rectangle within a picture, in its pixels, and the scale at which the network sees it."""

    left: int
    top: int
    right: int
    bottom: int
    scale: float = 1.0

    def holds(self, xyxy: Floats, shape: Shape) -> Bools:
        """Whether each box lies whole in the region, clear of its seams in a picture of `shape`."""
        low, high = np.array([[self.left, self.top], [self.right, self.bottom]])
        margin = SEAM_PX / self.scale
        inside = (xyxy[:, :2] >= low + margin) | (low == 0)
        inside &= (xyxy[:, 2:] <= high - margin) | (high == shape)
        return np.asarray(inside.all(axis=1))


class Passes:
    """The whole-frame pass of one picture, and the ever finer ones that are merged with it."""

    def __init__(self, predictor: Predictor, pixels: Pixels, faintest_hint: float = 1) -> None:
        self._predictor, self._pixels, self._shape = predictor, pixels, shape_of(pixels)
        self._floor = min(predictor.conf, FAINTEST_OPINION)
        lenient = predictor.with_conf(min(self._floor, faintest_hint))
        lenient.max_detections = max(lenient.max_detections, LEAST_KEPT)
        # Passes that disagree on a vessel's type have still both seen it.
        self._lenient = lenient.unfiltered() if predictor.card.general_class else lenient
        self.hints = self._lenient(pixels)
        """The boxes of all passes so far, unmerged and down to `faintest_hint`."""
        self._found = self.hints[self.hints.scores >= self._floor]
        self._seen = [Region(0, 0, *self._shape, fit_scale(*self._shape, predictor.size))]

    def add(self, tiles: Sequence[Region]) -> None:
        """Run the next pass, whose `tiles` all have one scale."""
        if not tiles:
            return
        lenient, shape, found, seen = self._lenient, self._shape, self._found, self._seen
        by_tile = [detect_in(lenient, self._pixels, tile) for tile in tiles]
        fine = lenient.suppress(Detections.joined(by_tile))
        self.hints, fine = Detections.joined([self.hints, fine]), fine[fine.scores >= self._floor]
        if lenient.card.tile_stills:
            fine_px = _seen_lengths(found, tiles, shape)
            fine_sees = (fine_px > 0) & (fine_px <= max(canvas_shape(*shape, lenient.size)))
            coarse_sees = _seen_lengths(fine, seen, shape) >= VISIBLE_PX
            found, fine = (
                _with_opinion(found, fine, fine_sees, lenient.every_class),
                _with_opinion(fine, found, coarse_sees, lenient.every_class),
            )
        is_large = _seen_lengths(found, seen, shape) >= LARGE_PX
        self._found = lenient.suppress(merge(found, is_large, fine, lenient.card.conf))
        self._seen += tiles

    def result(self) -> Detections:
        return self._predictor.reported(self._found[self._found.scores >= self._predictor.conf])


def detect_with_regions(
    predictor: Predictor, pixels: Pixels, regions: Sequence[Region]
) -> Detections:
    """The whole-frame pass, merged with the passes of `regions` from the coarsest to the finest."""
    passes = Passes(predictor, pixels)
    for scale in sorted({region.scale for region in regions}):
        passes.add([region for region in regions if region.scale == scale])
    return passes.result()


def detect_in(predictor: Predictor, pixels: Pixels, region: Region) -> Detections:
    """The boxes that the region holds whole, in pixels of the picture."""
    crop = pixels[region.top : region.bottom, region.left : region.right]
    width, height = (max(round(side * region.scale), 1) for side in shape_of(crop))
    placement = predictor.placement((width, height), (width, height))
    [found] = predictor.predict_placed([(resize(crop, width, height), placement)])
    to_source = np.divide(shape_of(crop) * 2, (width, height) * 2)
    xyxy = (found.xyxy * to_source + (region.left, region.top) * 2).astype(np.float32)
    return replace(found, xyxy=xyxy)[region.holds(xyxy, shape_of(pixels))]


def _seen_lengths(found: Detections, regions: Sequence[Region], shape: Shape) -> Floats:
    """Each box's long side as the network sees it in the finest region that holds it, or 0."""
    scales = np.max([region.holds(found.xyxy, shape) * region.scale for region in regions], axis=0)
    lengths: Floats = geometry.sides(found.xyxy).max(axis=1) * scales
    return lengths


def _with_opinion(own: Detections, other: Detections, seen: Bools, by_class: bool) -> Detections:
    """The boxes that the `other` pass could have `seen` get the mean of both scores."""
    same = geometry.ious(own.xyxy, other.xyxy) > SAME_IOU
    if by_class:
        same &= own.class_ids[:, None] == other.class_ids
    opinions = (same * other.scores * (other.scores >= FAINTEST_OPINION)).max(axis=1, initial=0)
    return replace(own, scores=np.where(seen, (own.scores + opinions) / 2, own.scores))


def merge(coarse: Detections, is_large: Bools, fine: Detections, sure: float) -> Detections:
    """Where boxes of the two passes clash, the pass that owns their size wins.

    To win, a box must be `sure` or the better of the two, so that lowering the threshold never lets
    a faint box remove a good one.
    """
    shared = geometry.intersections(coarse.xyxy, fine.xyxy)
    same = geometry.ious(coarse.xyxy, fine.xyxy) > SAME_IOU
    clash = same | (shared > PART_SHARE * geometry.areas(fine.xyxy))
    coarse_scores, fine_scores = coarse.scores[:, None], fine.scores[None]

    coarse_wins = clash & is_large[:, None] & (coarse_scores >= np.minimum(fine_scores, sure))
    keep_fine = coarse_wins.sum(axis=0) == 0
    fine_wins = clash & keep_fine & (fine_scores >= np.minimum(coarse_scores, sure))
    # A large box that was only outscored by one of its parts stays.
    fine_wins &= same | ~is_large[:, None]
    return Detections.joined([coarse[~fine_wins.any(axis=1)], fine[keep_fine]])
