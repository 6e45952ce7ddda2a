"""Keeps boxes for as long as their pixels stay the same: the network would only find them again."""

from itertools import compress

import cv2
import numpy as np

from hullsight.core.arrays import Bools, Floats, Pixels
from hullsight.core.detections import Detections

CHANGED = 0.4
"""A box's pixels have changed once they differ by this share of their own contrast."""


class KeptBoxes:
    def __init__(self, classes: tuple[str, ...], limit: int) -> None:
        self.found, self._limit = Detections.empty(classes), limit
        self._patches: list[Pixels] = []
        """The pixels of each box when it was found."""

    def add(self, fresh: Detections, pixels: Pixels) -> None:
        patches = self._patches + [patch(pixels, xyxy).copy() for xyxy in fresh.xyxy]
        best_first = np.argsort(-np.append(self.found.scores, fresh.scores), kind="stable")
        self.found = Detections.joined([self.found, fresh])[: self._limit]
        self._patches = [patches[index] for index in best_first[: self._limit]]

    def drop(self, unwanted: Bools) -> None:
        self.found, self._patches = self.found[~unwanted], list(compress(self._patches, ~unwanted))

    def drop_changed(self, pixels: Pixels) -> None:
        pairs = zip(self._patches, self.found.xyxy, strict=True)
        self.drop(np.array([differs(then, patch(pixels, xyxy)) for then, xyxy in pairs], bool))


def patch(pixels: Pixels, xyxy: Floats) -> Pixels:
    """The box with a little of the water around it."""
    left, top, right, bottom = map(int, xyxy.tolist())
    return pixels[max(top - 2, 0) : bottom + 3, max(left - 2, 0) : right + 3]


def differs(then: Pixels, now: Pixels) -> bool:
    """An even change of brightness does not count."""
    change = cv2.meanStdDev(cv2.subtract(now, then, dtype=cv2.CV_16S))[1]
    return bool(change.sum() > CHANGED * cv2.meanStdDev(then)[1].sum())
