"""From a network's many candidates to one box for each object."""

import cv2
import numpy as np

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Floats, Ints
from hullsight.core.card import ModelCard
from hullsight.core.detections import Detections

MAX_CANDIDATES = 5000
_FEWEST_TO_JOIN = 100
_MAX_COMPARED = 1000
OTHER_WATERLINE, OTHER_WATERLINE_PX = 0.15, 2.0
"""Lower edges this far apart, in the lower box's height and in pixels, are at two distances."""
OTHER_WATERLINE_WEIGHT = 0.6
"""What the overlap of such boxes counts for."""


def candidates(boxes: Floats, scores: Floats, card: ModelCard, conf: float) -> Detections:
    """Each box [A, 4] with each of its class scores [A, K] that reaches `conf`, best first.

    With a general class, only that class's score counts, and the others name the box.
    """
    deciding = scores[:, :1] if card.general_class else scores
    flat = deciding.ravel()
    chosen = np.flatnonzero(flat >= conf)
    chosen = chosen[np.argsort(-flat[chosen], kind="stable")[:MAX_CANDIDATES]]
    anchors, class_ids = np.divmod(chosen, deciding.shape[1])
    if not card.general_class:
        return Detections(boxes[anchors], flat[chosen], class_ids, card.classes)
    probabilities = scores[anchors]
    class_ids = likeliest_types(probabilities, card.type_conf)
    return Detections(boxes[anchors], flat[chosen], class_ids, card.classes, probabilities)


def likeliest_types(probabilities: Floats, type_conf: float) -> Ints:
    """The class of each row [N, K]: its likeliest type if that reaches `type_conf`, or else 0.

    >>> likeliest_types(np.array([[0.9, 0.2, 0.5], [0.9, 0.4, 0.3]]), 0.5).tolist()
    [2, 0]
    """
    sure = np.where(probabilities >= type_conf, probabilities, 0)
    sure[:, 0] = 0
    class_ids: Ints = sure.argmax(axis=1)
    return class_ids


def suppress(found: Detections, iou: float, across_classes: bool, limit: int) -> Detections:
    """Greedy non-maximum suppression: drop each box that overlaps a better one by over `iou`."""
    groups = np.zeros_like(found.class_ids) if across_classes else found.class_ids
    ltwh, kept, seen = geometry.to_ltwh(found.xyxy), np.zeros(0, int), 0
    # The cost is quadratic, so candidates join a few at a time, until enough are kept.
    while len(kept) < limit and seen < len(found):
        wanted = max(3 * (limit - len(kept)) // 2, _FEWEST_TO_JOIN)
        pool = np.append(kept, np.arange(seen, seen := min(seen + wanted, len(found))))
        best = cv2.dnn.NMSBoxesBatched(ltwh[pool], found.scores[pool], groups[pool], 0, iou)  # type: ignore[arg-type]
        kept = pool[np.asarray(best, int)]
    return found[kept[:limit]]


def suppress_by_waterline(found: Detections, iou: float, limit: int) -> Detections:
    """As `suppress` across classes, but it spares the box of a vessel that passes behind another.

    Some boxes that it spares are a second one on the same hull, so this is for a tracker, which can
    tell in time.
    """
    found = suppress(found, min(iou / OTHER_WATERLINE_WEIGHT, 1), True, _MAX_COMPARED)
    _, top, _, bottom = found.xyxy.T
    level = np.maximum(OTHER_WATERLINE * (bottom - top), OTHER_WATERLINE_PX)
    is_level = np.abs(bottom[:, None] - bottom) <= np.minimum.outer(level, level)
    is_repeat = np.triu(is_level & (geometry.ious(found.xyxy, found.xyxy) > iou), 1)
    kept = np.ones(len(found), bool)
    for better in np.flatnonzero(is_repeat.any(axis=1)):
        if kept[better]:
            kept &= ~is_repeat[better]
    return found[kept][:limit]
