"""How far mAP would move on another draw of test pictures."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from hullsight.core.arrays import Floats, Ints
from hullsight.evaluation.matching import RECALLS, ClassMatches

DRAWS = 1000


def draw_pictures(pictures: int, draws: int = DRAWS) -> Ints:
    """How often each picture occurs in each draw: [picture, draw].

    The draws are always the same, which pairs any two models that are scored on them.
    """
    return np.random.default_rng(0).multinomial(pictures, [1 / pictures] * pictures, draws).T


def resampled_map(matches: Sequence[ClassMatches], counts: Ints) -> Floats:
    """COCO's mAP as [IoU threshold, draw], and NaN for a draw that holds no true box.

    Matching is done picture by picture, so a draw needs only weights, not matching anew.
    """
    weights = np.ascontiguousarray(counts, float)
    truths = np.array([each.truths @ weights for each in matches])
    total = sum(
        np.array([_ap(each, row, weights, boxes) for row in range(len(each.hits))])
        for each, boxes in zip(matches, truths, strict=True)
    )
    classes = (truths > 0).sum(axis=0)
    mean: Floats = total / np.where(classes, classes, np.nan)
    return mean


def _ap(matches: ClassMatches, threshold: int, weights: Floats, truths: Floats) -> Floats:
    hits = np.flatnonzero(matches.hits[threshold])
    # Precision peaks only at hits, so the false alarms before each hit count as one lump.
    alarms = np.flatnonzero(matches.false_alarms[threshold, : hits.max(initial=0)])
    places = np.searchsorted(hits, alarms), matches.pictures[alarms]
    lumps = csr_array((np.ones(len(alarms)), places), shape=(len(hits), len(weights)))
    right = weights[matches.pictures[hits]].cumsum(axis=0)
    precision = right / np.maximum(right + (lumps @ weights).cumsum(axis=0), 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    recalls_reached = np.searchsorted(RECALLS, right / np.maximum(truths, 1), side="right")
    area: Floats = (envelope * np.diff(recalls_reached, axis=0, prepend=0)).sum(axis=0)
    return area / len(RECALLS)
