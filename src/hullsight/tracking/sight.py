"""Judges, frame by frame, whether a fixed camera could see a vessel at its lines."""

import math
from copy import copy
from dataclasses import dataclass

from hullsight.core.arrays import Floats
from hullsight.media.decoding import DecodedFrame
from hullsight.tracking.picture_check import (
    BLANK,
    DARK,
    FOG,
    FROZEN,
    FreezeDetector,
    Thumbnail,
    why_featureless,
)
from hullsight.tracking.view_change import ViewChangeDetector, ViewState

ELSEWHERE = "the camera is turning or looks elsewhere"
CAUSES = BLANK, DARK, FOG, FROZEN, ELSEWHERE

CHECK_EVERY_S, _LONGEST_STEP_S = 0.2, 30.0
_FEATURELESS_PATIENCE_S, _TURNING_PATIENCE_S = 10.0, 2.0
_CLEARING = 1.5
"""How much more must be seen for blindness to end than to begin, lest it flicker at dusk."""


@dataclass(frozen=True)
class Blindness:
    cause: str
    since_s: float
    """The last frame that could have shown a vessel. It takes some seconds to be sure."""


class Sight:
    def __init__(self) -> None:
        self.view_change = ViewChangeDetector()
        """It may be replaced between frames."""
        self.blindness: Blindness | None = None
        self.is_frozen = False
        self._freeze, self._view = FreezeDetector(), ViewState.STEADY
        self._checked_s = self._seeing_s = -math.inf
        self._doubted_s: float | None = None
        """For how long the frames have shown nothing."""

    @property
    def is_in_doubt(self) -> bool:
        """Whether the next frames will decide if the camera is blind."""
        return not self.blindness and (self._doubted_s is not None or self._freeze.is_in_doubt)

    def would_change(
        self, frame: DecodedFrame, vessels: Floats, is_tracking: bool, time_s: float
    ) -> bool:
        """Whether `update` would judge otherwise than it last did, or begin to doubt."""
        trial = copy(self)
        trial.view_change, trial._freeze = copy(self.view_change), self._freeze.copy()
        view = trial.update(frame, vessels, is_tracking, time_s)
        return trial.is_in_doubt or (view, trial.blindness) != (self._view, self.blindness)

    def update(
        self, frame: DecodedFrame, vessels: Floats, is_tracking: bool, time_s: float
    ) -> ViewState:
        """Judge a frame, which has boxes of `vessels`. A camera that `is_tracking` one can see."""
        if self._view is ViewState.STEADY and 0 <= time_s - self._checked_s < CHECK_EVERY_S:
            return self._view
        if not -math.inf < self._checked_s <= time_s:  # The first frame, or a clock set back.
            self._freeze, self._seeing_s, self._doubted_s = FreezeDetector(), time_s, None
        elif time_s - self._checked_s > _LONGEST_STEP_S:
            self._freeze = FreezeDetector()
        if self._doubted_s is not None:  # A gap between two such frames proves little.
            self._doubted_s += min(time_s - self._checked_s, _FEATURELESS_PATIENCE_S / 2)
        self._checked_s, picture = time_s, Thumbnail.of(frame)
        frozen_s = self._freeze.update(picture, time_s, frame.key_frames)
        featureless = why_featureless(picture, _CLEARING if self.blindness else 1)
        self.is_frozen = frozen_s is not None

        if featureless or self.is_frozen:  # It says nothing of where the camera looks.
            is_away = self.view_change.memory.is_away
            self._view = ViewState.UNSTEADY if is_away else ViewState.STEADY
        else:
            self._view = self.view_change.update(picture, vessels / (frame.shape * 2), time_s)

        if featureless and not is_tracking:
            self._doubt(featureless, _FEATURELESS_PATIENCE_S)
        elif self._view is not ViewState.STEADY:
            self._freeze.note_turn()
            self._doubt(ELSEWHERE, _TURNING_PATIENCE_S)
            if (
                self._view is ViewState.MOVED
                and self.blindness
                and self.blindness.cause != ELSEWHERE
            ):
                self.blindness = Blindness(ELSEWHERE, time_s)
        elif frozen_s is None:
            self.blindness, self._seeing_s, self._doubted_s = None, time_s, None
        if frozen_s is not None and not self.blindness:
            cause = featureless or (BLANK if picture.is_card else FROZEN)
            self.blindness = Blindness(cause, min(frozen_s, self._seeing_s))
        return self._view

    def _doubt(self, cause: str, patience_s: float) -> None:
        self._doubted_s = self._doubted_s or 0
        if not self.blindness and self._doubted_s >= patience_s:
            self.blindness = Blindness(cause, self._seeing_s)
