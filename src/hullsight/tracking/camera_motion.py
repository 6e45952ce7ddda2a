"""Reads the camera's own movement from the boxes: a mast in the wind, a pan, a boat's yaw."""

from statistics import median

import numpy as np

from hullsight.core.arrays import Floats

MAX_LANDMARKS = 16
NEIGHBOURS = 5
"""How many detections are tried for each landmark."""

# Spreads, in box sizes.
SIZE_SPREAD = 0.2
PLACE_SPREAD = 0.15
PAN_SPREAD = 0.5
LEAST_SHIFT = 0.08

# Log odds.
PERFECT_FIT = 6.0
START_COST = 3.0

LEAK = 0.95
"""A shift that never changes may be the vessels' own, so it is slowly handed back to them."""


class CameraMotion:
    """Takes the camera to be fixed until three vessels or more jump together."""

    def __init__(self) -> None:
        self._pan_px_s: Floats = np.zeros(2)
        self._unrest = 0.0

    def shift(self, landmarks: Floats, variances: Floats, found: Floats, step_s: float) -> Floats:
        """How far the whole picture has moved since the last frame, in pixels.

        `landmarks` is where vessels that were just seen should be now, and `found` holds the new
        detections. Both are cxcywh.
        """
        moving, pan = self._unrest > 0.3, self._pan_px_s * min(step_s, 1)
        if min(len(landmarks), len(found)) >= (1 if moving else 3):
            shift = _vote(landmarks, variances, found, pan, moving)
        else:
            shift = pan * 0.9 * moving
        self._unrest += 0.2 * (bool(shift.any() and len(landmarks)) - self._unrest)
        self._pan_px_s = shift / max(step_s, 0.01)
        return shift


def _vote(landmarks: Floats, variances: Floats, found: Floats, pan: Floats, moving: bool) -> Floats:
    """Try each shift that would put a landmark on a detection, and refine the most agreed."""
    sizes = np.maximum(landmarks[:, 2:], 1)
    unit = median(sizes.max(axis=1).tolist())
    offsets = found[:, :2] - landmarks[:, None, :2]  # [landmark, detection, 2]
    unlike = ((np.log(found[:, 2:]) - np.log(sizes)[:, None]) ** 2).sum(axis=2) / SIZE_SPREAD**2 / 2
    rows = np.arange(len(landmarks))
    nearest = (unlike + np.abs(offsets - pan).sum(axis=2) / unit).argsort(axis=1)[:, :NEIGHBOURS]
    offsets, unlike = offsets[rows[:, None], nearest], unlike[rows[:, None], nearest]

    precisions = 1 / (variances[:, :2] + (PLACE_SPREAD * sizes) ** 2)
    if not moving:
        # Mostly no shift at all fits so well that not even a perfect one could beat it.
        at_rest = (offsets**2 * precisions[:, None]).sum(axis=2) / 2 + unlike
        if (at_rest.min(axis=1) - unlike.min(axis=1)).sum() < START_COST:
            return np.zeros(2)
    pan_precision = 1 / (PAN_SPREAD * unit) ** 2
    shifts = np.vstack([np.zeros(2), pan, offsets.reshape(-1, 2)])
    errors = np.einsum("slnc,lc->sln", (offsets - shifts[:, None, None]) ** 2, precisions) / 2
    fits = (PERFECT_FIT - errors - unlike).clip(0)  # [shift, landmark, neighbour]
    jolts = ((shifts - pan) ** 2).sum(axis=1) * pan_precision
    support = fits.max(axis=2).sum(axis=1)
    winner = (support - 1.5 * np.log1p(jolts)).argmax()
    best = fits[winner]
    if not moving and (support[winner] < support[0] + START_COST or best.any(axis=1).sum() < 3):
        return np.zeros(2)
    # In a marina, a shift by one berth fits as well as none, and by chance often better.
    is_long = (np.abs(shifts[winner]) > np.median(sizes, axis=0)).any()
    if is_long and support[0] > support[winner] / 3:
        return np.zeros(2)

    weights = precisions * best.max(axis=1, keepdims=True) / PERFECT_FIT
    total = (weights * offsets[rows, best.argmax(axis=1)]).sum(axis=0) + pan_precision * pan
    shift: Floats = LEAK * total / (weights.sum(axis=0) + pan_precision)
    return shift if np.abs(shift).max() > LEAST_SHIFT * unit else np.zeros(2)
