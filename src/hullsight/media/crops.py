"""Cuts a vessel out of a frame, in one way for examples and for the vessels that they name."""

import math
from collections.abc import Sequence

from hullsight.core.arrays import Pixels
from hullsight.core.size import fitted_shape
from hullsight.media.letterbox import resize

VIEW_SIDE = 256


def vessel_view(frame: Pixels, shares: Sequence[float]) -> Pixels:
    """What lies in a box that is given in shares of the frame's sides. It is never empty."""
    (height, width), (left, top, right, bottom) = frame.shape[:2], shares
    view = frame[_span(top, bottom, height), _span(left, right, width)]
    height, width = view.shape[:2]
    if max(width, height) <= VIEW_SIDE:
        return view.copy()
    return resize(view, *fitted_shape(width, height, VIEW_SIDE))


def _span(low: float, high: float, size: int) -> slice:
    start = min(int(low * size), size - 1)
    return slice(start, max(math.ceil(high * size), start + 1))
