"""The detection loss, and the terms that the papers' modules add to it."""

import logging
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hullsight.core.architecture import Architecture
from hullsight.datasets.dataset import ClassTags, Dataset
from hullsight.models.devices import send
from hullsight.models.plugins import plugged
from hullsight.models.predictions import BINS, Predictions, decode_boxes
from hullsight.training.data.targets import Targets
from hullsight.training.distributed import Distributed
from hullsight.training.losses.assigner import anchors_inside, assign
from hullsight.training.losses.iou import IouLoss

log = logging.getLogger(__name__)

GAINS = {"box": 7.5, "dfl": 1.5, "size": 0.1, "prototype": 0.1, "teacher": 1.0}


class DetectionLoss(nn.Module):
    similarity: Tensor | None
    levels: Tensor
    assigned: Tensor
    """For each level, the anchors that were given a ship since `take_level_shares`."""

    def __init__(
        self, architecture: Architecture, similarity: Tensor | None, class_gain: float
    ) -> None:
        super().__init__()
        self.gains = GAINS | {"class": class_gain}
        box_loss, *_ = *plugged(architecture, "box_loss"), architecture.box_loss
        self.iou_loss = IouLoss(box_loss, architecture.aiou_exponent)
        self.plugins = plugged(architecture, "loss")
        self.register_buffer("similarity", similarity)
        self.strides = architecture.strides
        self.register_buffer("levels", torch.tensor(self.strides), persistent=False)
        self.register_buffer("assigned", torch.zeros(len(self.strides)), persistent=False)

    def take_level_shares(self, distributed: Distributed) -> dict[str, float]:
        """Give each level's share of the ships, by stride, and start counting again."""
        counts = distributed.total(self.assigned)
        shares = (counts / counts.sum().clamp(min=1)).tolist()
        self.assigned.zero_()
        return {
            str(stride): share for stride, share in sorted(zip(self.strides, shares, strict=True))
        }

    def forward(
        self,
        predictions: Predictions,
        targets: Targets,
        shape: tuple[int, int],
        distributed: Distributed | None = None,
        teacher: Predictions | None = None,
    ) -> dict[str, Tensor]:
        """Compute the weighted terms, by name, for inputs of `shape` (height, width).

        When `distributed`, the mean of the processes' losses is the loss of their whole batch.
        """
        crowd = targets.class_ids < 0
        self.assignment = chosen = assign(predictions, targets[~crowd], *shape, self.strides)
        at, quality = (chosen.pictures, chosen.anchors), chosen.quality
        centres, strides = predictions.centres[chosen.anchors], predictions.strides[chosen.anchors]
        side_logits, class_logits = predictions.side_logits[at].float(), predictions.class_logits

        if self.training:
            self.assigned += ((strides == self.levels) & (quality[..., None] > 0)).sum((0, 1))

        boxes = decode_boxes(side_logits, centres, strides)
        sides = torch.cat([centres - chosen.xyxy[..., :2], chosen.xyxy[..., 2:] - centres], -1)
        wanted = torch.zeros_like(class_logits, dtype=torch.float32)
        wanted.index_put_((*at, chosen.class_ids), quality, accumulate=True)
        class_loss = F.binary_cross_entropy_with_logits(
            class_logits.float(), wanted, reduction="none"
        )
        if crowd.any():
            is_labelled = outside(targets[crowd], wanted, shape, self.strides)
            class_loss = class_loss * (is_labelled | (wanted > 0))

        sums = {
            "box": (quality * self.iou_loss(boxes, chosen.xyxy, quality > 0)).sum(),
            "class": class_loss.sum(),
            "dfl": (quality * distribution_focal_loss(side_logits, sides / strides)).sum(),
        }
        if predictions.size_logits is not None:
            sums["size"] = (quality * size_loss(predictions.size_logits[at], chosen.xyxy)).sum()
        if teacher is not None:
            sums["teacher"] = distillation_loss(predictions, teacher, self.gains["class"])

        distributed = distributed or Distributed(quality.device)
        scale = distributed.size / distributed.total(quality.sum()).clamp(min=1)
        terms = {name: value * scale for name, value in sums.items()}
        if predictions.prototypes is not None and self.similarity is not None:
            terms["prototype"] = prototype_loss(predictions.prototypes, self.similarity)
        weighted = {name: self.gains[name] * value for name, value in terms.items()}
        return weighted | {term.__name__: term(predictions, targets) for term in self.plugins}


def outside(
    crowds: Targets, like: Tensor, shape: tuple[int, int], strides: Sequence[int]
) -> Tensor:
    """Mark the anchors [B, A, 1] that lie in no crowd box."""
    box, anchor = anchors_inside(crowds.xyxy, *shape, strides)
    is_outside = torch.ones(*like.shape[:2], 1, dtype=torch.bool)
    is_outside[crowds.pictures[box], anchor] = False
    return send(is_outside, like.device)


def distribution_focal_loss(side_logits: Tensor, cells: Tensor) -> Tensor:
    """Cross-entropy on the two bins around each side's distance, averaged over the four sides."""
    bins = torch.arange(BINS, device=cells.device)
    weights = (1 - (cells.clamp(0, BINS - 1.01)[..., None] - bins).abs()).clamp(min=0)
    return -(weights * side_logits.log_softmax(-1)).sum(-1).mean(-1)


def size_loss(size_logits: Tensor, xyxy: Tensor) -> Tensor:
    """Cross-entropy on COCO's small, medium and large."""
    area = (xyxy[..., 2:] - xyxy[..., :2]).prod(-1, keepdim=True)
    size = (area >= 32**2).long() + (area >= 96**2)
    return -size_logits.float().log_softmax(-1).take_along_dim(size, -1)[..., 0]


def distillation_loss(student: Predictions, teacher: Predictions, class_gain: float) -> Tensor:
    """Match the teacher's scores everywhere, and its box distributions where it sees a ship."""
    scores = teacher.scores()
    classes = F.binary_cross_entropy_with_logits(
        student.class_logits.float(), scores, reduction="sum"
    )
    ours, theirs = (p.side_logits.float().log_softmax(-1) for p in (student, teacher))
    sides = F.kl_div(ours, theirs, reduction="none", log_target=True).sum(-1).mean(-1)
    return class_gain * classes + GAINS["dfl"] * (scores.amax(-1) * sides).sum()


def _similarity(first: ClassTags, second: ClassTags) -> float:
    if first.state_group and first.state_group == second.state_group:
        return 0.9
    if first.hull_family and first.hull_family == second.hull_family:
        return 0.7
    return 0.3 if first.vessel and second.vessel else 0.1


def similarity_matrix(dataset: Dataset) -> Tensor:
    """Build CPG's [K, K] matrix from the data set's file, or else from its class tags."""
    tags = [dataset.class_tags.get(name, ClassTags()) for name in dataset.classes]
    rows = dataset.similarity or [[_similarity(first, second) for second in tags] for first in tags]
    matrix = torch.tensor(rows, dtype=torch.float32).fill_diagonal_(1)
    if (lowest := float(torch.linalg.eigvalsh(matrix)[0])) < -1e-5:
        log.warning(
            "The class similarities of %s contradict one another (eigenvalue %.2f), so CPG's "
            "prototypes can only come close to them.",
            dataset.source,
            lowest,
        )
    return matrix


def prototype_loss(prototypes: Tensor, similarity: Tensor) -> Tensor:
    """Draw CPG's prototypes towards the given similarities (MSC-YOLO, equations 13 and 14)."""
    classes = len(prototypes)
    directions = F.normalize(prototypes.float())
    error = directions @ directions.T - similarity
    pairs = max(classes * (classes - 1) / 2, 1)
    return error.square().sum() + error.triu(1).relu().square().sum() / pairs
