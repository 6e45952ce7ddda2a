"""From pixels to detections, over any back end."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress, groupby
from typing import Protocol, Self

import numpy as np

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Bools, Floats, Pixels
from hullsight.core.card import ModelCard
from hullsight.core.detections import Detections
from hullsight.core.errors import InputError
from hullsight.core.size import Size, canvas_shape, fitted_shape
from hullsight.inference.nms import MAX_CANDIDATES, candidates, suppress, suppress_by_waterline
from hullsight.media.letterbox import pad, resize

Shape = tuple[int, int]
"""Width and height."""


class Backend(Protocol):
    """Runs a network. With `centres_picture = True`, it wants the picture mid-canvas."""

    @property
    def card(self) -> ModelCard: ...

    def __call__(self, images: Pixels) -> tuple[Floats, Floats]:
        """From uint8 RGB [N, H, W, 3] to xyxy boxes [N, A, 4] and probabilities [N, A, K]."""
        ...


@dataclass(frozen=True)
class InputPlacement:
    """Where a picture goes on the network's input."""

    source: Shape
    fitted: Shape
    canvas: Shape
    corner: tuple[int, int]

    def place(self, pixels: Pixels) -> Pixels:
        return pad(resize(pixels, *self.fitted), *self.canvas, *self.corner)

    def to_source(self, boxes: Floats) -> Floats:
        corner, source, fitted = np.array(
            [self.corner * 2, self.source * 2, self.fitted * 2], np.float32
        )
        return geometry.clip((boxes - corner) * (source / fitted), *self.source)


class Predictor:
    """Runs one pass over each picture. What is left as None comes from the model's card.

    An object gets one box, of its likeliest class. With `every_class` it gets a box for each class
    that reaches `conf`, which is how detectors are scored. `only` names the classes to report.
    With a general class an object always gets one box, and that class in `only` stands for all.
    """

    def __init__(
        self,
        backend: Backend,
        size: Size | None = None,
        conf: float | None = None,
        iou: float | None = None,
        max_detections: int = 300,
        every_class: bool = False,
        only: Sequence[str] = (),
    ) -> None:
        self.backend, self.card = backend, backend.card
        self.size = self.card.size if size is None else size
        self.conf = self.card.conf if conf is None else conf
        self.iou = self.card.iou if iou is None else iou
        self.max_detections = max_detections
        self.by_waterline = False
        """Whether overlapping boxes at two distances are both kept, as a tracker wants."""
        self.every_class = every_class and not self.card.general_class
        only = [only] if isinstance(only, str) else only
        self._wanted = _wanted_classes(self.card, only) if only else None

    def with_conf(self, conf: float) -> Self:
        other = copy(self)
        other.conf = conf
        return other

    @property
    def only(self) -> frozenset[str] | None:
        """The classes that it reports, or None for all."""
        if self._wanted is None:
            return None
        return frozenset(compress(self.card.classes, self._wanted))

    def for_tracking(self, conf: float) -> Self:
        """It reports every class, since each sighting has a vote on its track's type."""
        other = self.with_conf(conf)
        other.by_waterline, other._wanted = True, None
        return other

    def unfiltered(self) -> Self:
        """One that keeps all that this one's `reported` needs to choose from."""
        other = copy(self)
        if self._wanted is not None:
            other._wanted, other.max_detections = None, MAX_CANDIDATES
        return other

    def __call__(self, pixels: Pixels, source_shape: Shape | None = None) -> Detections:
        """If `pixels` were already shrunk to `input_shape`, give the shape that they had."""
        placement = self.placement(source_shape or shape_of(pixels), self.size)
        return self.predict_placed([(pixels, placement)])[0]

    def batch(self, pictures: Sequence[Pixels]) -> list[Detections]:
        """The same results as one by one, but neighbours with equal canvases run together."""
        placed = [(pixels, self.placement(shape_of(pixels), self.size)) for pixels in pictures]
        runs = groupby(placed, key=lambda each: each[1].canvas)
        return [found for _, run in runs for found in self.predict_placed(list(run))]

    def input_shape(self, source_shape: Shape) -> Shape:
        """The width and height at which the network sees a picture."""
        return fitted_shape(*source_shape, self.size)

    def placement(self, source: Shape, size: Size) -> InputPlacement:
        fitted, canvas = fitted_shape(*source, size), canvas_shape(*source, size)
        middle = (canvas[0] - fitted[0]) // 2, (canvas[1] - fitted[1]) // 2
        is_centred = getattr(self.backend, "centres_picture", False)
        return InputPlacement(source, fitted, canvas, middle if is_centred else (0, 0))

    def predict_placed(self, placed: Sequence[tuple[Pixels, InputPlacement]]) -> list[Detections]:
        """Run pictures whose placements all have the same canvas."""
        canvases = [placement.place(pixels) for pixels, placement in placed]
        images = np.stack(canvases) if len(canvases) > 1 else canvases[0][None]
        return list(map(self._decode, *self.backend(images), (each for _, each in placed)))

    def suppress(self, found: Detections) -> Detections:
        limit = self.max_detections if self._wanted is None else len(found)
        if self.by_waterline:
            return self.reported(suppress_by_waterline(found, self.iou, limit))
        return self.reported(suppress(found, self.iou, not self.every_class, limit))

    def reported(self, kept: Detections) -> Detections:
        """Classes are left out last, or a tug would come back as its second likeliest type."""
        if self._wanted is not None:
            kept = kept[self._wanted[kept.class_ids]]
        return kept[: self.max_detections]

    def _decode(self, boxes: Floats, scores: Floats, placement: InputPlacement) -> Detections:
        found = candidates(boxes, scores, self.card, self.conf)
        found = replace(found, xyxy=placement.to_source(found.xyxy))
        # A box that lay wholly on the padding has no area left.
        return self.suppress(found[geometry.sides(found.xyxy).min(axis=1) > 0])


def _wanted_classes(card: ModelCard, names: Sequence[str]) -> Bools | None:
    """Whether to report each class, or None for all."""
    known = [name.strip().casefold() for name in card.classes]
    for name in names:
        if name.strip().casefold() not in known:
            raise InputError(f"The model has no class '{name}'. It has: {', '.join(card.classes)}.")
    wanted = np.isin(known, [name.strip().casefold() for name in names])
    return None if card.general_class and wanted[0] else wanted


def shape_of(pixels: Pixels) -> Shape:
    return pixels.shape[1], pixels.shape[0]
