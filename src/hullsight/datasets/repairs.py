"""From boxes as a file states them to clean boxes in the upright picture, for every format."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from hullsight.datasets.classes import ClassMap, class_key
from hullsight.datasets.dataset import Sample
from hullsight.datasets.findings import Findings, Kind
from hullsight.datasets.labels import Box, Corners, Labels
from hullsight.media.images import read_orientation

Shape = tuple[int, int]
Mismatch = tuple[tuple[float, float], Shape]
"""A stated width and height, and the real ones."""

_ROUNDING_PX = 0.01
_SLACK_PX = 2
_BOXES_AS_EVIDENCE = 20


def find_resized(all_labels: Iterable[Labels], shapes: Mapping[Path, Shape]) -> set[Mismatch]:
    """Where a stated size is wrong, tell resized pictures from a size that is merely stale.

    They were resized if the proportions agree and the boxes of all such pictures fit the stated
    size, while some do not fit the real one, or many keep to a smaller stated size.
    """
    mismatches: dict[Mismatch, list[Box]] = defaultdict(list)
    for labels in all_labels:
        stated, real = labels.stated_shape, shapes.get(labels.picture)
        if stated and real and stated != real:
            mismatches[stated, real] += labels.boxes
    return {
        (stated, real)
        for (stated, real), boxes in mismatches.items()
        if abs(stated[0] * real[1] - stated[1] * real[0]) < 0.01 * stated[0] * real[1]
        and _fit(boxes, stated)
        and (not _fit(boxes, real) or (stated < real and len(boxes) >= _BOXES_AS_EVIDENCE))
    }


def _fit(boxes: list[Box], shape: tuple[float, float]) -> bool:
    return all(
        max(box.corners[axis::2]) <= shape[axis] + _SLACK_PX for box in boxes for axis in (0, 1)
    )


def to_sample(
    labels: Labels, shape: Shape, resized: set[Mismatch], class_map: ClassMap, findings: Findings
) -> Sample:
    def note(kind: Kind, box: Box, detail: str = "") -> None:
        findings.add(kind, labels.file, box.line, ": ".join(filter(None, (box.entry, detail))))

    width, height = shape
    kept: dict[tuple[float, ...], None] = {}
    for box, stated in zip(labels.boxes, _in_pixels(labels, shape, resized, findings), strict=True):
        if (class_id := class_map.id_of[class_key(box.name)]) is None:
            note(Kind.DROPPED_CLASS, box, box.name)
            continue
        (x1, x2), (y1, y2) = sorted(stated[::2]), sorted(stated[1::2])
        if (x1, y1, x2, y2) != stated:
            note(Kind.SWAPPED_CORNERS, box)
        left, top, right, bottom = max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)
        row = (left, top, right, bottom, class_id, box.crowd)
        if min(x2 - x1, y2 - y1) < _ROUNDING_PX:
            note(Kind.ZERO_SIZE, box)
        elif min(right - left, bottom - top) < _ROUNDING_PX:
            detail = f"the box lies outside the {width}x{height} picture. Correct or remove it."
            note(Kind.BAD_LABEL, box, detail)
        elif row in kept:
            note(Kind.DUPLICATE, box)
        else:
            kept[row] = None
            if max(-x1, -y1, x2 - width, y2 - height) > _ROUNDING_PX:
                note(Kind.CLIPPED, box)
    rows = np.array(list(kept), np.float32).reshape(-1, 6)
    return Sample(
        labels.picture, width, height, rows[:, :4].copy(), rows[:, 4].astype(int), rows[:, 5] > 0
    )


def _in_pixels(
    labels: Labels, shape: Shape, resized: set[Mismatch], findings: Findings
) -> list[Corners]:
    corners = [box.corners for box in labels.boxes]
    stated = labels.stated_shape
    if labels.fractions:
        return _scaled(corners, *shape)
    if stated is None or stated == shape:
        return corners

    sizes = f"{labels.picture.name} is {shape[0]}x{shape[1]}, not {stated[0]:g}x{stated[1]:g}"
    fits_stated = _fit(labels.boxes, stated)
    if (stated, shape) in resized:
        findings.add(Kind.RESCALED, labels.file, detail=sizes)
        return _scaled(corners, shape[0] / stated[0], shape[1] / stated[1])
    if stated == shape[::-1] and fits_stated and (turn := read_orientation(labels.picture)) > 4:
        findings.add(Kind.ROTATED, labels.file, detail=sizes)
        return [_upright(box, shape, turn) for box in corners]
    if fits_stated and not _fit(labels.boxes, shape):
        fix = "and the boxes do not fit it. If it was stretched or cropped, restore the original."
        findings.add(Kind.BAD_LABEL, labels.file, detail=f"{sizes}, {fix}")
    else:
        findings.add(Kind.WRONG_SIZE, labels.file, detail=sizes)
    return corners


def _scaled(corners: list[Corners], across: float, down: float) -> list[Corners]:
    return [(x1 * across, y1 * down, x2 * across, y2 * down) for x1, y1, x2, y2 in corners]


def _upright(corners: Corners, shape: Shape, orientation: int) -> Corners:
    """For a box drawn on the stored pixels of a picture with EXIF orientation 5 to 8."""
    y1, x1, y2, x2 = corners
    if orientation in (6, 7):
        x1, x2 = shape[0] - x2, shape[0] - x1
    if orientation in (7, 8):
        y1, y2 = shape[1] - y2, shape[1] - y1
    return x1, y1, x2, y2
