"""From pixels to detections, over any back end."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Floats, Pixels
from hullsight.core.detections import Detections
from hullsight.core.size import Size, canvas_shape, fitted_shape
from hullsight.media.letterbox import pad, resize
from hullsight.runtime.backend import Backend
from hullsight.runtime.suppression import candidates, suppress

Shape = tuple[int, int]
"""Width and height."""


class Finder:
    """One pass over each picture. What is left as None comes from the model's card.

    An object gets one box, of its likeliest class. With `every_class` it gets a box for each class
    that reaches `conf`, which is how detectors are scored.
    """

    def __init__(
        self,
        backend: Backend,
        size: Size | None = None,
        conf: float | None = None,
        iou: float | None = None,
        max_detections: int = 300,
        every_class: bool = False,
    ) -> None:
        self.backend, self.card = backend, backend.card
        self.size = self.card.size if size is None else size
        self.conf = self.card.conf if conf is None else conf
        self.iou = self.card.iou if iou is None else iou
        self.max_detections, self.every_class = max_detections, every_class

    def __call__(self, pixels: Pixels, source_shape: Shape | None = None) -> Detections:
        """If `pixels` were already shrunk to `input_shape`, give the shape that they had."""
        shape = source_shape or _shape(pixels)
        boxes, scores = self.backend(self._canvas(pixels, shape)[None])
        return self._decode(boxes[0], scores[0], shape)

    def batch(self, pictures: Sequence[Pixels]) -> list[Detections]:
        """The same results as one by one: only pictures with equal canvases run together."""
        groups = defaultdict(list)
        for index, pixels in enumerate(pictures):
            groups[canvas_shape(*_shape(pixels), self.size)].append(index)
        found = {}
        for indices in groups.values():
            canvases = np.stack([self._canvas(pictures[i], _shape(pictures[i])) for i in indices])
            for index, boxes, scores in zip(indices, *self.backend(canvases), strict=True):
                found[index] = self._decode(boxes, scores, _shape(pictures[index]))
        return [found[index] for index in range(len(pictures))]

    def input_shape(self, source_shape: Shape) -> Shape:
        """The width and height at which the network sees a picture."""
        return fitted_shape(*source_shape, self.size)

    def _canvas(self, pixels: Pixels, shape: Shape) -> Pixels:
        return pad(resize(pixels, *self.input_shape(shape)), *canvas_shape(*shape, self.size))

    def _decode(self, boxes: Floats, scores: Floats, shape: Shape) -> Detections:
        found = candidates(boxes, scores, self.card.classes, self.conf)
        scale = np.array(shape * 2, np.float32) / np.array(self.input_shape(shape) * 2, np.float32)
        found = replace(found, xyxy=geometry.clip(found.xyxy * scale, *shape))
        # A box that lay wholly on the padding has no area left.
        found = found[(geometry.sides(found.xyxy) > 0).all(axis=1)]
        return suppress(found, self.iou, not self.every_class)[: self.max_detections]


def _shape(pixels: Pixels) -> Shape:
    return pixels.shape[1], pixels.shape[0]
