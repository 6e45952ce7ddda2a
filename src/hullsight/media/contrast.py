"""From 16-bit and floating-point pictures, such as a thermal camera's, to 8 bits."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from hullsight.core.arrays import Pixels


def stretch(values: NDArray[np.number]) -> Pixels:
    """Map the picture's own range, however narrow, onto 0 to 255. Grey becomes RGB.

    The range is taken after a 3x3 median, so that a dead or hot pixel does not flatten the rest.
    Values that are not finite become black.
    """
    levels = values.astype(np.float32)
    finite = np.isfinite(levels)
    levels[~finite] = levels.min(where=finite, initial=np.finfo(np.float32).max)
    low, high = _range(cv2.medianBlur(levels, 3))
    if low == high:
        low, high = _range(levels)
    scaled = np.clip((levels - low) * (255 / (high - low or 1)), 0, 255).round().astype(np.uint8)
    return cast(Pixels, cv2.cvtColor(scaled, cv2.COLOR_GRAY2RGB)) if scaled.ndim == 2 else scaled


def _range(levels: NDArray[np.number]) -> tuple[float, float]:
    return float(levels.min()), float(levels.max())
