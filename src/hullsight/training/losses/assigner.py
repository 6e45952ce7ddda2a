"""Task-aligned assignment (Feng et al. 2021): which anchors answer for each true box.

Only the anchors inside a box are scored against it. The host finds those pairs, from geometry
alone, so the device does a small part of the usual work and is never waited for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hullsight.core import boxes as geometry
from hullsight.core.architecture import STRIDES
from hullsight.models.devices import send
from hullsight.models.predictions import Predictions, decode_boxes
from hullsight.training.data.targets import Targets
from hullsight.training.losses.iou import BoxPair

TOP = 10
SMALLEST_SIDE = 16
"""A thinner box is widened to this when looking for anchors, or it might hold none."""


@dataclass(frozen=True)
class AnchorAssignment:
    """Ten places for each of T boxes. A place that is not taken has quality 0."""

    pictures: Tensor
    """[T, 1]"""
    class_ids: Tensor
    """[T, 1]"""
    xyxy: Tensor
    """[T, 1, 4]"""
    anchors: Tensor
    """[T, 10]"""
    quality: Tensor
    """[T, 10], the score that each anchor should learn to give."""


def anchors_inside(
    xyxy: Tensor, height: int, width: int, strides: Sequence[int] = STRIDES
) -> Tensor:
    """Pair each box, on the host, with the anchors inside it: [2, P] indices."""
    corners = xyxy.numpy()
    centre, half = geometry.centres(corners), geometry.sides(corners).clip(min=SMALLEST_SIDE) / 2
    pairs, first_anchor = [], 0
    for stride in strides:
        columns, rows = width // stride, height // stride
        low = np.floor((centre - half) / stride + 0.5).clip(min=0).astype(int)
        high = np.minimum(np.ceil((centre + half) / stride - 0.5), (columns, rows)).astype(int)
        across, down = (high - low).clip(min=0).T
        counts = across * down
        box = np.repeat(np.arange(len(counts)), counts)
        row, column = np.divmod(np.arange(len(box)) - (counts.cumsum() - counts)[box], across[box])
        starts = first_anchor + low[:, 1] * columns + low[:, 0]
        pairs.append([box, starts[box] + row * columns + column])
        first_anchor += columns * rows
    return torch.from_numpy(np.hstack(pairs))


@torch.no_grad()
def assign(
    predictions: Predictions,
    targets: Targets,
    height: int,
    width: int,
    strides: Sequence[int] = STRIDES,
) -> AnchorAssignment:
    batch, anchor_count, _ = predictions.class_logits.shape
    device = predictions.class_logits.device
    box, anchor = send(anchors_inside(targets.xyxy, height, width, strides), device)
    xyxy, class_ids, pictures = (
        send(part, device) for part in (targets.xyxy, targets.class_ids, targets.pictures)
    )

    def fit(box: Tensor, anchor: Tensor) -> tuple[Tensor, Tensor]:
        """The overlap and the alignment of each pair."""
        side_logits = predictions.side_logits[pictures[box], anchor]
        boxes = decode_boxes(side_logits, predictions.centres[anchor], predictions.strides[anchor])
        overlap = (1 - BoxPair(boxes, xyxy[box]).ciou()).clamp(min=0)
        score = predictions.class_logits[pictures[box], anchor, class_ids[box]].float().sigmoid()
        return overlap, score.sqrt() * overlap**6

    table = xyxy.new_zeros(len(xyxy), anchor_count).index_put_((box, anchor), fit(box, anchor)[1])
    alignment, anchors = table.topk(TOP)
    overlap = fit(torch.arange(len(xyxy), device=device)[:, None], anchors)[0] * (alignment > 0)

    won = _wins_anchor(overlap, pictures[:, None] * anchor_count + anchors, batch * anchor_count)
    alignment, overlap = alignment * won, overlap * won
    # The usual 1e-9 here would swamp the alignment of a tiny ship, which would never be learned.
    quality = alignment / (alignment.amax(1, True) + 1e-30) * overlap.amax(1, True)
    return AnchorAssignment(pictures[:, None], class_ids[:, None], xyxy[:, None], anchors, quality)


def _wins_anchor(overlaps: Tensor, anchors: Tensor, anchor_count: int) -> Tensor:
    """Of the boxes that want one anchor, mark the one that it overlaps most, or one of equals."""
    ranks = overlaps.flatten().argsort(stable=True).argsort().float()
    best = ranks.new_zeros(anchor_count).scatter_reduce_(0, anchors.flatten(), ranks, "amax")
    return ranks.view_as(overlaps) == best[anchors]
