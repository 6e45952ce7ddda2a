"""Geometry of boxes. Unless a name says otherwise they are [..., 4] arrays of x1, y1, x2, y2."""

import numpy as np

from hullsight.core.arrays import Floats


def sides(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def to_ltwh(boxes: Floats) -> Floats:
    """Left, top, width and height, as COCO and MOT files hold them."""
    return np.concatenate([boxes[..., :2], sides(boxes)], axis=-1)


def from_ltwh(ltwh: Floats) -> Floats:
    return np.concatenate([ltwh[..., :2], ltwh[..., :2] + ltwh[..., 2:]], axis=-1)


def to_cxcywh(boxes: Floats) -> Floats:
    """Centre, width and height, as YOLO files hold them."""
    return np.concatenate([centres(boxes), sides(boxes)], axis=-1)


def from_cxcywh(cxcywh: Floats) -> Floats:
    centre, half = cxcywh[..., :2], cxcywh[..., 2:] / 2
    return np.concatenate([centre - half, centre + half], axis=-1)


def clip(boxes: Floats, width: float, height: float) -> Floats:
    return np.clip(boxes, 0, np.array([width, height, width, height], boxes.dtype))


def intersections(first: Floats, second: Floats) -> Floats:
    """Shared area of each of N boxes with each of M: [N, M]."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    overlap = np.maximum(high - low, 0)
    shared: Floats = overlap[..., 0] * overlap[..., 1]
    return shared


def ious(first: Floats, second: Floats) -> Floats:
    """Intersection over union of each of N boxes with each of M: [N, M]."""
    shared = intersections(first, second)
    union = areas(first)[:, None] + areas(second)[None, :] - shared
    ratio: Floats = shared / np.maximum(union, 1e-9)
    return ratio
