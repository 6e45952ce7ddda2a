"""Where false alarms have been turning up: glitter, wakes, a busy quay."""

from collections.abc import Sequence

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.core.boxes import to_cxcywh
from hullsight.tracking.vessel import Sighting

MEMORY_FRAMES = 100
MAX_STRAYS = 256
CLEAN_RATE = 0.01
"""The false alarms a frame, like any one detection, that the tracker's odds already allow for."""
ALIKE = (8, 2, 0.3, 0.3, 0.3)
"""How near a stray must be in x, y, width, height and score, in the detection's sizes and score."""


class Clutter:
    """Remembers strays: the sightings that came to nothing."""

    def __init__(self) -> None:
        self._strays = np.zeros((0, 5))
        self._ages = np.zeros(0, int)

    def next_frame(self, strays: Sequence[Sighting]) -> None:
        if strays:
            cxcywh = to_cxcywh(np.array([stray.xyxy for stray in strays]))
            added = np.column_stack([cxcywh, [stray.score for stray in strays]])
            self._strays = np.vstack([self._strays, added])[-MAX_STRAYS:]
            self._ages = np.append(self._ages, [0] * len(strays))[-MAX_STRAYS:]
        recent = self._ages < MEMORY_FRAMES
        self._strays, self._ages = self._strays[recent], self._ages[recent] + 1

    def doubts(self, cxcywh: Floats, scores: Floats) -> Floats:
        """The log of how much likelier than usual each detection is to be a false alarm."""
        if not len(self._strays):
            return np.zeros(len(cxcywh))
        found = np.column_stack([cxcywh, scores])
        tolerances = found[:, [2, 3, 2, 3, 4]] * ALIKE
        alike = np.abs(found.T[..., None] - self._strays.T[:, None]) < tolerances.T[..., None]
        rates = alike.all(axis=0).sum(axis=1) / (self._ages[0] + 10)
        doubts: Floats = np.log1p(rates / CLEAN_RATE)
        return doubts
