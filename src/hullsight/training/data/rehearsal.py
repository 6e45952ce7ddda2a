"""Pictures on which a network goes on answering as its starting model did.

A user's server has none of other cameras, so they are generated harbours, and the run's own
pictures turned over, whose textures are real.
"""

from functools import lru_cache

import numpy as np
from numpy.random import Generator

from hullsight.core.size import fitted_shape
from hullsight.inference.predictor import shape_of
from hullsight.media.letterbox import resize
from hullsight.synthetic.scene import harbour_picture
from hullsight.training.data.layout import Labelled
from hullsight.training.data.targets import REHEARSED

REHEARSAL_SHARE = 0.25
"""Of the samples, when all is to be kept."""
SCENES = 128
_FIRST_SEED = 2_000_000
"""Far above the seeds of the demo and the tests."""


def rehearsed(picture: Labelled, rng: Generator) -> Labelled:
    """One to stand in for `picture`, with its shape."""
    width, height = shape_of(picture.pixels)
    if rng.random() < 0.5:
        return _harbour(int(rng.integers(SCENES)), width, height)
    turned = np.ascontiguousarray(np.rot90(picture.pixels, int(rng.integers(1, 4))))
    return Labelled(resize(turned, width, height), np.array([[0.0, 0, width, height, REHEARSED]]))


@lru_cache(SCENES)
def _harbour(number: int, width: int, height: int) -> Labelled:
    """The first row covers it all. The others are its vessels, for windows to be placed on."""
    drawn = fitted_shape(width, height, max(width, height, 640))
    pixels, xyxy = harbour_picture(_FIRST_SEED + number, *drawn)
    regions = np.vstack([[0, 0, width, height], xyxy * width / drawn[0]])
    rows = np.column_stack([regions, np.full(len(regions), REHEARSED)])
    return Labelled(resize(pixels, width, height), rows)
