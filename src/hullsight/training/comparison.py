"""How many of the labelled vessels a model finds, to set a new model beside an old one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hullsight.core.detections import Detections
from hullsight.datasets.dataset import Sample
from hullsight.evaluation.metrics import score
from hullsight.inference.detector import Detector

_ONE_CLASS = ("vessel",)


@dataclass(frozen=True)
class Finds:
    """At the detector's threshold and an overlap of 0.5, whatever types are named."""

    vessels: int
    found: int
    false: int

    @classmethod
    def of(cls, detector: Detector, samples: Sequence[Sample]) -> "Finds":
        detections = []
        for sample in samples:
            found = detector(sample.path)
            found = found[~sample.ignores(found.xyxy)]
            detections.append(Detections(found.xyxy, found.scores, 0 * found.class_ids, _ONE_CLASS))
        untyped = [replace(each, class_ids=np.zeros_like(each.class_ids)) for each in samples]
        curves = score(untyped, detections, _ONE_CLASS).curves
        return cls(int(curves.truths[0]), int(curves.hits[0, 0]), int(curves.false_alarms[0, 0]))

    def __str__(self) -> str:
        return f"{self.found} of {self.vessels} vessels found, {self.false} false"
