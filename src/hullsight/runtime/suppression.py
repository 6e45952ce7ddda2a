"""From a network's many candidates to one box for each object."""

import cv2
import numpy as np

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Floats
from hullsight.core.detections import Detections

MAX_CANDIDATES = 5000


def candidates(boxes: Floats, scores: Floats, classes: tuple[str, ...], conf: float) -> Detections:
    """Each box [A, 4] with each of its class scores [A, K] that reaches `conf`, best first."""
    flat = scores.ravel()
    chosen = np.flatnonzero(flat >= conf)
    chosen = chosen[np.argsort(-flat[chosen], kind="stable")[:MAX_CANDIDATES]]
    anchors, class_ids = np.divmod(chosen, scores.shape[1])
    return Detections(boxes[anchors], flat[chosen], class_ids, classes)


def suppress(found: Detections, iou: float, across_classes: bool, limit: int) -> Detections:
    """Greedy non-maximum suppression: drop each box that overlaps a better one by over `iou`."""
    groups = np.zeros_like(found.class_ids) if across_classes else found.class_ids
    # The cost is quadratic, and the best `limit` boxes are usually among the first candidates.
    count = 2 * limit
    while True:
        ltwh, scores = geometry.to_ltwh(found.xyxy[:count]), found.scores[:count]
        kept = cv2.dnn.NMSBoxesBatched(ltwh, scores, groups[:count], 0, iou)  # type: ignore[arg-type]
        if len(kept) >= limit or count >= len(found):
            return found[np.asarray(kept[:limit], int)]
        count *= 3
