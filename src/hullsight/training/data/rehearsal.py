"""Generated harbours, on which a network goes on answering as its starting model did."""

from functools import lru_cache

import numpy as np

from hullsight.core.size import fitted_shape
from hullsight.media.letterbox import resize
from hullsight.synthetic.scene import harbour_picture
from hullsight.training.data.layout import Labelled
from hullsight.training.data.targets import REHEARSED

REHEARSAL_SHARE = 0.2
"""Of the samples, when all is to be kept."""
SCENES = 128
_FIRST_SEED = 2_000_000
"""Far above the seeds of the demo and the tests."""


@lru_cache(SCENES)
def rehearsed_scene(number: int, width: int, height: int) -> Labelled:
    """The first row covers it all. The others are its vessels, for windows to be placed on."""
    drawn = fitted_shape(width, height, max(width, height, 640))
    pixels, xyxy = harbour_picture(_FIRST_SEED + number, *drawn)
    regions = np.vstack([[0, 0, width, height], xyxy * width / drawn[0]])
    rows = np.column_stack([regions, np.full(len(regions), REHEARSED)])
    return Labelled(resize(pixels, width, height), rows)
