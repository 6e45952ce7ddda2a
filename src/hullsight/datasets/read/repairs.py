"""From boxes as files state them to clean boxes in the upright picture, for every format."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from hullsight.core.arrays import Bools, Floats
from hullsight.core.boxes import sides
from hullsight.datasets.classes import ClassMap
from hullsight.datasets.dataset import Sample
from hullsight.datasets.findings import Fault, FindingKind, Findings, Notice, Repair
from hullsight.datasets.labels import Labels
from hullsight.media.images import read_orientation

_ROUNDING_PX = 0.01
PictureSize = tuple[int, int]
Mismatch = tuple[tuple[float, float], PictureSize]
"""A stated width and height, and the real ones."""

_SLACK_PX = 2
_BOXES_AS_EVIDENCE = 20


def to_samples(
    entries: Sequence[Labels],
    shapes: Mapping[Path, PictureSize],
    resized: set[Mismatch],
    class_map: ClassMap,
    findings: Findings,
) -> list[Sample]:
    """Repair the boxes of many pictures at once, which is several times faster."""
    boxes = [labels.boxes for labels in entries]
    names = list(chain.from_iterable(each.names for each in boxes))
    places = list(chain.from_iterable(each.places for each in boxes))
    owners = np.repeat(np.arange(len(entries)), [len(each.names) for each in boxes])
    sizes = [shapes[labels.picture] for labels in entries]
    limits = np.tile(sizes, 2)[owners]

    def note(kind: FindingKind, faulty: Bools, detail: str = "") -> None:
        for index in np.flatnonzero(faulty).tolist():
            file, place = entries[owners[index]].file, places[index]
            said = detail.format(*sizes[owners[index]], name=names[index])
            findings.add_at(kind, file, place, said)

    pairs = zip(entries, sizes, strict=True)
    stated = np.concatenate([corners_in(*pair, resized, findings) for pair in pairs])
    is_fraction = np.array([labels.fractions for labels in entries], bool)[owners]
    stated[is_fraction] *= limits[is_fraction]
    ordered = np.sort(stated.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    xyxy = ordered.clip(0, limits)
    class_ids = class_map.ids(names)
    crowd = np.fromiter(chain.from_iterable(each.crowd for each in boxes), bool)

    kept = class_ids >= 0
    note(Notice.DROPPED_CLASS, ~kept, "{name}")
    note(Repair.SWAPPED_CORNERS, kept & (ordered != stated).any(axis=1))
    outside = "the box lies outside the {}x{} picture. Correct or remove it."
    for kind, faulty, detail in (
        (Repair.ZERO_SIZE, sides(ordered).min(axis=1) < _ROUNDING_PX, ""),
        (Fault.BAD_LABEL, sides(xyxy).min(axis=1) < _ROUNDING_PX, outside),
        (Repair.DUPLICATE, _is_repeat(np.column_stack([owners, class_ids, crowd, xyxy])), ""),
    ):
        note(kind, kept & faulty, detail)
        kept &= ~faulty
    note(Repair.CLIPPED, kept & (np.abs(ordered - xyxy).max(axis=1) > _ROUNDING_PX))

    xyxy, class_ids, crowd = xyxy[kept].astype(np.float32), class_ids[kept], crowd[kept]
    starts = np.searchsorted(owners[kept], np.arange(len(entries) + 1)).tolist()
    samples = [
        Sample(labels.picture, *size, xyxy[start:stop], class_ids[start:stop], crowd[start:stop])
        for labels, size, (start, stop) in zip(entries, sizes, pairwise(starts), strict=True)
    ]
    return list(map(_with_ignored, samples, entries))


def _with_ignored(sample: Sample, labels: Labels) -> Sample:
    if labels.ignored is None:
        return sample
    regions = labels.ignored * ([sample.width, sample.height] * 2)
    return replace(sample, ignored=regions.astype(np.float32))


def _is_repeat(rows: Floats) -> Bools:
    """Whether each row equals an earlier one."""
    # Rows sort far sooner as bytes. Adding zero makes -0.0 and 0.0 the same bytes.
    as_bytes = (rows + 0.0).view(f"V{rows.itemsize * rows.shape[1]}")
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(as_bytes, return_index=True)[1]] = False
    return is_repeat


def find_resized(all_labels: Iterable[Labels], shapes: Mapping[Path, PictureSize]) -> set[Mismatch]:
    """Where a stated size is wrong, tell resized pictures from a size that is merely stale.

    They were resized if the proportions agree and the boxes of all such pictures fit the stated
    size, while some do not fit the real one, or many keep to a smaller stated size.
    """
    mismatches: dict[Mismatch, list[Floats]] = defaultdict(list)
    for labels in all_labels:
        stated, real = labels.stated_shape, shapes.get(labels.picture)
        if stated and real and stated != real:
            mismatches[stated, real].append(labels.boxes.corners)
    return {pair for pair, parts in mismatches.items() if _is_resized(np.vstack(parts), *pair)}


def _is_resized(corners: Floats, stated: tuple[float, float], real: PictureSize) -> bool:
    return (
        abs(stated[0] * real[1] - stated[1] * real[0]) < 0.01 * stated[0] * real[1]
        and _fit(corners, stated)
        and (not _fit(corners, real) or (stated < real and len(corners) >= _BOXES_AS_EVIDENCE))
    )


def _fit(corners: Floats, shape: tuple[float, float]) -> bool:
    return bool((corners <= np.add(shape * 2, _SLACK_PX)).all())


def corners_in(
    labels: Labels, shape: PictureSize, resized: set[Mismatch], findings: Findings
) -> Floats:
    """The boxes in the upright picture of this `shape`. Fractions stay fractions."""
    corners, stated = labels.boxes.corners, labels.stated_shape
    if stated is None or stated == shape:
        return corners

    sizes = f"{labels.picture.name} is {shape[0]}x{shape[1]}, not {stated[0]:g}x{stated[1]:g}"
    fits_stated = _fit(corners, stated)
    if (stated, shape) in resized:
        findings.add(Repair.RESCALED, labels.file, detail=sizes)
        scaled: Floats = corners * np.divide(shape * 2, stated * 2)
        return scaled
    if stated == shape[::-1] and fits_stated and (turn := read_orientation(labels.picture)) > 4:
        findings.add(Repair.ROTATED, labels.file, detail=sizes)
        return _upright(corners, shape, turn)
    if fits_stated and not _fit(corners, shape):
        fix = "and the boxes do not fit it. If it was stretched or cropped, restore the original."
        findings.add(Fault.BAD_LABEL, labels.file, detail=f"{sizes}, {fix}")
    else:
        findings.add(Repair.WRONG_SIZE, labels.file, detail=sizes)
    return corners


def _upright(corners: Floats, shape: PictureSize, orientation: int) -> Floats:
    """Turn boxes that were drawn on the stored pixels of a picture with EXIF orientation 5 to 8."""
    y1, x1, y2, x2 = corners.T
    if orientation in (6, 7):
        x1, x2 = shape[0] - x2, shape[0] - x1
    if orientation in (7, 8):
        y1, y2 = shape[1] - y2, shape[1] - y1
    return np.column_stack([x1, y1, x2, y2])
