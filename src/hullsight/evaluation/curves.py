"""Precision, recall and F1 against the score threshold, at an IoU of 0.5."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from hullsight.core.arrays import Floats, Ints
from hullsight.core.card import ModelCard
from hullsight.evaluation.matching import ClassMatches

THRESHOLDS = np.arange(1, 1001) / 1000
_SMOOTHING_STEPS = 101


@dataclass(frozen=True, eq=False)
class ConfidenceCurves:
    """Counts of the detections that reach each of `THRESHOLDS`: [class, threshold]."""

    hits: Ints
    false_alarms: Ints
    truths: Ints
    """[class]"""

    @classmethod
    def of(cls, matches: Sequence[ClassMatches]) -> "ConfidenceCurves":
        def reaching(scores: Floats) -> Ints:
            return np.searchsorted(-scores, -THRESHOLDS, side="right")

        return cls(
            np.array([reaching(each.scores[each.hits[0]]) for each in matches]),
            np.array([reaching(each.scores[each.false_alarms[0]]) for each in matches]),
            np.array([each.truths.sum() for each in matches]),
        )

    @property
    def precision(self) -> Floats:
        """0 where nothing is detected, so that silence earns no credit."""
        precision: Floats = self.hits / np.maximum(self.hits + self.false_alarms, 1)
        return precision

    @property
    def recall(self) -> Floats:
        return self.hits / np.maximum(self.truths[:, None], 1)

    @property
    def f1(self) -> Floats:
        return 2 * self.hits / np.maximum(self.hits + self.false_alarms + self.truths[:, None], 1)

    def mean(self, curves: Floats) -> Floats:
        """The mean over the classes that have true boxes."""
        labelled = self.truths > 0
        mean: Floats = curves[labelled].sum(axis=0) / max(labelled.sum(), 1)
        return mean

    def best_step(self) -> int:
        """Where the smoothed mean F1 peaks; the middle, if the peak is a plateau."""
        f1 = self.mean(self.f1)
        if not f1.any():
            return step_of(ModelCard.conf)
        smooth = uniform_filter1d(f1, _SMOOTHING_STEPS, mode="nearest")
        # Smoothing would move the narrow peak of a model with low scores to where F1 is poor.
        smooth[f1 < 0.9 * f1.max()] = 0
        peak = np.flatnonzero(smooth >= smooth.max() - 1e-9)
        return int(peak[len(peak) // 2])


def step_of(conf: float) -> int:
    """The index of the threshold nearest to `conf`."""
    return int(np.abs(THRESHOLDS - conf).argmin())
