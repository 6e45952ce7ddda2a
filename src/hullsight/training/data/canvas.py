"""How large the pictures are in training, and how much of each a sample shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Floats
from hullsight.core.size import STRIDE, Size, fit_scale
from hullsight.datasets.dataset import Sample

USUAL_SIZE, LARGEST_SIZE = 640, 1280
CLEAR_SIDE = 24
"""A box of this many pixels a side is easy to see."""
SMALLEST_START = 0.5
SMALLEST_WINDOW, SMALLEST_BAND = 320, 128


def suitable_size(samples: Sequence[Sample]) -> int:
    """640, or more for small ships, but no more than the pictures hold."""
    median_side = float(np.median(np.sqrt(geometry.areas(_boxes(samples, USUAL_SIZE)))))
    wanted = np.clip(USUAL_SIZE * CLEAR_SIDE / median_side, USUAL_SIZE, LARGEST_SIZE)
    available = np.median([max(sample.width, sample.height) for sample in samples])
    return math.ceil(float(min(wanted, available)) / STRIDE) * STRIDE


@dataclass(frozen=True)
class Framing:
    """Large ships can be learned from small pictures, and small ships from parts of pictures."""

    start_scale: float = 1.0
    """Pictures grow from this share of their size."""
    window: int | None = None
    """The longest side of the part that a sample shows, if not all."""
    band: int | None = None
    """The height of the part that it shows until the pictures have grown, as ships are low."""

    @classmethod
    def suited_to(cls, samples: Sequence[Sample], size: Size) -> "Framing":
        boxes = _boxes(samples, size)
        small = float(np.quantile(np.sqrt(geometry.areas(boxes)), 0.1))
        long = float(np.quantile(geometry.sides(boxes).max(1), 0.95))
        tall = float(np.quantile(geometry.sides(boxes)[:, 1], 0.95))
        window = max(round(1.5 * long), SMALLEST_WINDOW)
        band = max(round(1.5 * tall), SMALLEST_BAND)
        return cls(min(max(CLEAR_SIDE / small, SMALLEST_START), 1), window, band)

    def scale(self, growth: float) -> float:
        """The pictures' scale, as `growth` goes from 0 to 1."""
        return self.start_scale + (1 - self.start_scale) * min(growth, 1) ** 2

    def shown(self, width: int, height: int, growth: float) -> tuple[float, float]:
        """The width and height that a sample shows of a full canvas."""
        if self.window and self.window < max(width, height):
            share = self.window / max(width, height)
            return width * share, height * share
        return width, min(self.band, height) if self.band and growth < 1 else height

    def area(self, width: int, height: int, growth: float) -> float:
        """The pixels of a sample, which the time for a step follows."""
        return math.prod(self.shown(width, height, growth)) * self.scale(growth) ** 2


def _boxes(samples: Sequence[Sample], size: Size) -> Floats:
    return np.concatenate([s.xyxy[~s.crowd] * fit_scale(s.width, s.height, size) for s in samples])
