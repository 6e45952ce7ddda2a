"""Names a vessel's type from all of its sightings."""

from dataclasses import dataclass, field
from operator import add

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.core.boxes import sides
from hullsight.core.detections import Detections

EDGE = 0.005
"""A box that comes this near a side of the picture, as a share of it, is cut by it."""
CUT_WEIGHT = 0.3


def ballots(found: Detections, shape: tuple[int, int] | None) -> Floats:
    """What each box says for each class, [N, K]. Larger, surer and uncut boxes say more.

    With a general class, the first column is the box's whole weight.
    """
    weights = found.scores * np.sqrt(sides(found.xyxy.astype(float)).prod(axis=1))
    if shape:
        shares = found.xyxy / (shape * 2)
        weights[((shares < EDGE) | (shares > 1 - EDGE)).any(axis=1)] *= CUT_WEIGHT
    if found.probabilities is None:
        said = found.class_ids[:, None] == np.arange(len(found.classes))
    else:
        said = np.column_stack([np.ones(len(found)), found.probabilities[:, 1:]])
    return np.asarray(weights[:, None] * said)


@dataclass(slots=True)
class TypeVote:
    classes: tuple[str, ...]
    type_conf: float | None
    """The mean probability that a type needs. None if the model has no general class."""
    totals: list[float] = field(default_factory=list)

    def add(self, ballot: list[float]) -> None:
        self.totals = list(map(add, self.totals, ballot)) if self.totals else ballot

    def is_like(self, other: "TypeVote") -> bool:
        """Whether a ballot means the same in both."""
        return (self.classes, self.type_conf) == (other.classes, other.type_conf)

    @property
    def label(self) -> str:
        if self.type_conf is None:
            return self.classes[self.totals.index(max(self.totals))]
        best = max(self.totals[1:], default=0)
        is_known = best > 0 and best >= self.type_conf * self.totals[0]
        return self.classes[self.totals.index(best, 1) if is_known else 0]
