"""Tells whether a frame would teach the same as one that is kept already."""

import cv2
import numpy as np

from hullsight.core import boxes
from hullsight.core.arrays import Floats
from hullsight.watch.teaching.frames import Reason, TeachingFrame

LOOK_SHAPE = 64, 36
"""The width and height of the tiny RGB picture that stands for a frame."""
SAME_LIGHT, SAME_PIXEL = 12.0, 10.0
"""In grey levels."""
SAME_PLACE_IOU = 0.4
_LIGHT_SHAPE = 4, 3


def is_near_duplicate(
    frame: TeachingFrame, look: bytes, other: TeachingFrame, other_look: bytes
) -> bool:
    """It is, in the same light, unless what it was chosen for is new."""
    difference = _pixels(look) - _pixels(other_look)
    broad = cv2.resize(difference, _LIGHT_SHAPE, interpolation=cv2.INTER_AREA)
    if np.abs(broad).mean() > SAME_LIGHT:
        return False
    if frame.reason is Reason.LIGHT:
        return True
    changes = np.abs(difference - difference.mean(axis=(0, 1))).mean(axis=2)
    if not frame.focus:
        return bool(changes.max() < SAME_PIXEL)
    focus = np.divide([frame.focus], (frame.width, frame.height) * 2)
    shown = [*filter(None, [other.focus]), *(box.xyxy for box in other.labels.boxes)]
    places = np.reshape(shown, (-1, 4)) / ((other.width, other.height) * 2)
    if boxes.ious(focus, places).max(initial=0) < SAME_PLACE_IOU:
        # A vessel too small to show in the tiny picture is new if it is in a new place.
        is_large = (boxes.sides(focus) * LOOK_SHAPE).min() >= 1
        return bool(is_large and changes.max() < SAME_PIXEL)
    left, top, right, bottom = (focus[0].clip(0, 0.999) * (LOOK_SHAPE * 2)).astype(int)
    return bool(changes[top : bottom + 1, left : right + 1].mean() < SAME_PIXEL)


def _pixels(look: bytes) -> Floats:
    return np.frombuffer(look, np.uint8).reshape(*LOOK_SHAPE[::-1], 3).astype(np.float32)
