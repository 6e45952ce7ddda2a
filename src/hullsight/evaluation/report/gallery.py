"""Pictures with their hits, misses and false alarms marked."""

from dataclasses import dataclass

import cv2
import numpy as np

from hullsight.core.arrays import Bools, Colour, Floats, Pixels
from hullsight.core.size import fitted_shape
from hullsight.datasets.dataset import Sample
from hullsight.evaluation.errors import FALSE_ALARMS, JudgedPicture, Verdict
from hullsight.media.drawing import caption_height, draw_caption
from hullsight.media.images import read_image
from hullsight.media.letterbox import resize

KEY = "Green is a hit, yellow a true box without one, and pink a false alarm."
COLOURS: dict[str, Colour] = {
    "hit": (70, 230, 130),
    "missed": (255, 210, 0),
    "false alarm": (255, 110, 200),
    "recovered": (64, 224, 240),
}
_MAX_CAPTIONS = 12


@dataclass(frozen=True)
class Mark:
    xyxy: Floats
    kind: str
    """A key of `COLOURS`."""
    name: str
    """The class, with the score of a detection."""
    caption: str


def marks_of(judged: JudgedPicture, scale: float, missed_before: Bools | None = None) -> list[Mark]:
    """A picture's misses, then its detections. Hits on boxes in `missed_before` are recovered."""
    sample, found = judged.sample, judged.found
    recovered = judged.pairs[~judged.missed & (False if missed_before is None else missed_before)]
    marks = []
    for index in np.flatnonzero(judged.missed):
        name = found.classes[sample.class_ids[index]]
        marks.append(Mark(sample.xyxy[index] * scale, "missed", name, f"missed {name}"))
    for place, (xyxy, verdict) in enumerate(zip(found.xyxy * scale, judged.verdicts, strict=True)):
        name = f"{found.classes[found.class_ids[place]]} {found.scores[place]:.2f}"
        if verdict is Verdict.HIT:
            marks.append(Mark(xyxy, "recovered" if place in recovered else "hit", name, name))
        elif verdict in FALSE_ALARMS:
            marks.append(Mark(xyxy, "false alarm", name, f"{name}: {verdict}"))
    return marks


def fitted(sample: Sample, long_side: int) -> tuple[Pixels, float]:
    """The sample's picture at that size, and the scale of its boxes there."""
    pixels = read_image(sample.path)
    width, height = sample.width or pixels.shape[1], sample.height or pixels.shape[0]
    shape = fitted_shape(width, height, long_side)
    return resize(pixels, *shape).copy(), shape[0] / width


def marked(judged: JudgedPicture, long_side: int = 720) -> Pixels:
    """Draw a picture's hits and errors."""
    canvas, scale = fitted(judged.sample, long_side)
    marks = marks_of(judged, scale)
    is_crowded = len(marks) > _MAX_CAPTIONS
    corners = [np.rint(mark.xyxy).astype(int).tolist() for mark in marks]
    for box, mark in zip(corners, marks, strict=True):
        cv2.rectangle(canvas, box[:2], box[2:], COLOURS[mark.kind], 1 if is_crowded else 2)
    for (left, top, _, bottom), mark in zip(corners, marks, strict=True):
        if not is_crowded:
            # A miss and a false alarm often share a box, so one is named below and one above.
            height = caption_height(canvas, mark.caption)
            fits_above, fits_below = top >= height, bottom + height < len(canvas)
            is_below = fits_below and (mark.kind == "missed" or not fits_above)
            base = bottom + height if is_below else top
            draw_caption(canvas, mark.caption, left, base, COLOURS[mark.kind])
    return canvas


def tally(judged: JudgedPicture) -> str:
    return f"hits {judged.hits}, misses {judged.misses}, false alarms {judged.false_alarms}"
