"""The loss of a run that keeps what its starting model, the teacher, knew."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from hullsight.core.architecture import Architecture
from hullsight.models.devices import send
from hullsight.models.predictions import Predictions
from hullsight.training.data.targets import REHEARSED, Targets
from hullsight.training.distributed import Distributed
from hullsight.training.losses.detection import DetectionLoss, distillation_loss, outside

OUTRANKED = 0.6
"""On a vessel of a new type the old types keep this share of their probability. Taught as 0, they
would be unlearned, since a site that calls its ferries by name may have no `passenger` at all."""


class KeepingLoss(DetectionLoss):
    """Labels teach what they say, and the teacher the rest: rehearsed pictures, and untold types.

    With a `general` class, class 0 learns from every vessel and the others only name it. The first
    `known` classes are the teacher's.
    """

    def __init__(
        self, architecture: Architecture, class_gain: float, general: bool, known: int
    ) -> None:
        super().__init__(architecture, None, class_gain)
        self.general, self.known = general, known

    def forward(
        self,
        predictions: Predictions,
        targets: Targets,
        shape: tuple[int, int],
        distributed: Distributed | None = None,
        teacher: Predictions | None = None,
    ) -> dict[str, Tensor]:
        vessels = replace(targets, class_ids=targets.class_ids.clamp(max=0))
        labels = vessels if self.general else targets
        terms = super().forward(self._deciding(predictions), labels, shape, distributed)
        if teacher is None:
            return terms

        rehearsed = targets[targets.class_ids == REHEARSED]
        where = ~outside(rehearsed, predictions.class_logits, shape, self.strides)[..., 0]
        ours, theirs = (_at(each, where) for each in (predictions, teacher))
        kept = distillation_loss(self._deciding(ours), self._deciding(theirs), self.gains["class"])
        seen = self._deciding(theirs).scores().amax(-1)
        if self.general:
            kept = kept + (seen * _type_errors(ours.class_logits, theirs.scores())).sum()
            terms["type"] = self._type_loss(predictions, targets, teacher)
        return terms | {"teacher": kept / (self.assignment.quality.sum() + seen.sum()).clamp(min=1)}

    def _deciding(self, predictions: Predictions) -> Predictions:
        """With only the scores that say that something is there."""
        logits = predictions.class_logits
        return replace(predictions, class_logits=logits[..., :1] if self.general else logits)

    def _type_loss(
        self, predictions: Predictions, targets: Targets, teacher: Predictions
    ) -> Tensor:
        chosen = self.assignment
        logits, earlier = (
            each.class_logits[chosen.pictures, chosen.anchors] for each in (predictions, teacher)
        )
        types = send(targets.class_ids[targets.class_ids >= 0], logits.device)[:, None, None]
        is_named = types == torch.arange(logits.shape[-1], device=logits.device)
        kept = (types == 0) + OUTRANKED * (types >= self.known)
        wanted = torch.where(is_named, 1, kept * earlier.float().sigmoid())
        errors = _type_errors(logits, wanted)
        return (chosen.quality * errors).sum() / chosen.quality.sum().clamp(min=1)


def _at(predictions: Predictions, where: Tensor) -> Predictions:
    """The logits of the anchors that `where` [B, A] marks."""
    sides, classes = predictions.side_logits[where], predictions.class_logits[where]
    return replace(predictions, side_logits=sides, class_logits=classes)


def _type_errors(logits: Tensor, wanted: Tensor) -> Tensor:
    """Cross-entropy summed over all classes [..., K] but the general one."""
    errors = F.binary_cross_entropy_with_logits(logits.float(), wanted, reduction="none")
    return errors[..., 1:].sum(-1)
