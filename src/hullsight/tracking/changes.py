"""Tells from a small picture alone whether a view is still as it was at the last look."""

import cv2
import numpy as np

from hullsight.core.arrays import Bools, Pixels
from hullsight.core.size import fitted_shape
from hullsight.media.decoding import DecodedFrame

SIDE_PX = 480
LEAST_TOLERANCE, MOST_TOLERANCE = 10.0, 64.0
"""In levels of any colour. Surf and glitter differ by more, so they always count as a change."""
_MARGIN = 1.35
"""By which the tolerance stays above the usual differences."""
_RISE, _FALL = 1.5, 0.98
"""At each look. One cloud or gust thus dulls it little."""
_RIPPLE = np.ones((7, 41), np.uint8)
"""What differs at one spot may do so this far off next time."""


def small_picture(frame: DecodedFrame) -> Pixels:
    return frame.pixels(fitted_shape(*frame.shape, min(SIDE_PX, max(frame.shape))))


class ChangeDetector:
    """Compares small pictures with a reference. Each spot tolerates what its water usually does."""

    def __init__(self, reference: Pixels) -> None:
        self._reference = reference
        self._tolerance = np.full(reference.shape[:2], LEAST_TOLERANCE, np.float32)

    def changed(self, picture: Pixels) -> Bools:
        """For each pixel."""
        return np.asarray(self._difference(picture) > self._tolerance)

    def take(self, picture: Pixels, is_usual: bool = True) -> None:
        """Make it the reference. If it `is_usual`, so much change is to be expected again."""
        if is_usual:
            needed = cv2.dilate(self._difference(picture), _RIPPLE) * np.float32(_MARGIN)
            stepped = needed.clip(self._tolerance * _FALL, self._tolerance * _RISE)
            self._tolerance = stepped.clip(LEAST_TOLERANCE, MOST_TOLERANCE)
        self._reference = picture

    def _difference(self, picture: Pixels) -> Pixels:
        red, green, blue = cv2.split(cv2.absdiff(picture, self._reference))
        return np.asarray(cv2.max(cv2.max(red, green), blue))
