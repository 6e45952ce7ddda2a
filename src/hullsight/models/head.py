"""The detection head: at each level, a tower and the predictors on top of it."""

import math
import re
from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn

from hullsight.core.architecture import Architecture
from hullsight.models.layers.conv import Conv, SeparableConv, relu
from hullsight.models.layers.cpg import WideClassifier, new_prototypes
from hullsight.models.layers.sampling import DeformableConv
from hullsight.models.layers.sda import Branches, BranchMean, scale_branch, weighed
from hullsight.models.predictions import BINS, Predictions, anchor_grid
from hullsight.models.switches import Pyramid, Widths

CLASS_ROWS = re.compile(r"(classify(\.parts\.\d)?\.(weight|bias)|head\.prototypes)$")
"""Matches the names of the tensors that have a row for each class."""


class Level(nn.Module):
    """A part that an architecture lacks is the identity."""

    def __init__(
        self, architecture: Architecture, channels: int, width8: int, classes: int, stride: int
    ) -> None:
        super().__init__()
        self.align: nn.Module = nn.Identity()
        self.tower: nn.Module = nn.Identity()
        self.box_tower: nn.Module = nn.Identity()
        self.class_tower: nn.Module = nn.Identity()
        self.size: nn.Module | None = None
        self.weighs_branches = architecture.sda_weights
        box_width, class_width, branches = 4 * BINS, max(width8, min(classes, 100)), 1

        if architecture.sda_head:
            self.align, self.size = DeformableConv(channels), scale_branch(channels)
            self.tower, branches = Branches(channels), 3
            box_width = class_width = branches * (channels // 2)
        elif architecture.base == "fast":
            self.box_tower = SeparableConv(channels, box_width, activation=relu)
            self.class_tower = SeparableConv(channels, class_width, activation=relu)
        else:
            self.box_tower = nn.Sequential(
                Conv(channels, box_width, 3), Conv(box_width, box_width, 3)
            )
            self.class_tower = nn.Sequential(
                *(
                    nn.Sequential(Conv(width, width, 3, groups=width), Conv(width, class_width))
                    for width in (channels, class_width)
                )
            )

        self.sides = BranchMean(box_width, 4 * BINS, branches)
        self.classify: nn.Module
        if architecture.cpg or architecture.wide_classifier:
            self.classify = WideClassifier(class_width, classes, branches, architecture.cpg)
        elif architecture.sda_head:
            self.classify = BranchMean(class_width, classes, branches)
        else:
            self.classify = nn.Conv2d(class_width, classes, 1)
        # Five objects in a 640 px picture.
        self.prior_logit = math.log(5 / classes / (640 / stride) ** 2)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.start_sides(torch.ones(BINS))
        for name, weight in self.named_parameters():
            if CLASS_ROWS.search(name) and name.endswith("bias"):
                nn.init.constant_(weight, self.prior_logit)

    def start_sides(self, logits: Tensor) -> None:
        """Set the untrained distribution of each side's distance."""
        for conv in self.sides.parts:
            conv.bias = nn.Parameter(logits.repeat(4))

    def forward(self, x: Tensor, prototypes: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        """Maps of side, class and size logits."""
        aligned = self.align(x)
        shared = self.tower(aligned)
        sizes = None if self.size is None else self.size(aligned)
        if self.weighs_branches and sizes is not None:
            shared = weighed(shared, sizes)
        guidance = [prototypes] if isinstance(self.classify, WideClassifier) else []
        return (
            self.sides(self.box_tower(shared)),
            self.classify(self.class_tower(shared), *guidance),
            sizes,
        )


class Head(nn.Module):
    def __init__(self, architecture: Architecture, inputs: Widths, classes: int) -> None:
        super().__init__()
        self.strides = architecture.strides
        width8, *others = inputs
        added = width8 // 2 if architecture.dsam and not architecture.dsam_mix else 0
        self.levels = nn.ModuleList(
            Level(architecture, channels, width8, classes, stride)
            for channels, stride in zip([width8 + added, *others], self.strides, strict=True)
        )
        self.prototypes = new_prototypes(classes) if architecture.cpg else None

    def reset_parameters(self) -> None:
        if self.prototypes is not None:
            self.prototypes = new_prototypes(len(self.prototypes))

    def forward(self, features: Pyramid) -> Predictions:
        outputs = [
            level(x, self.prototypes) for level, x in zip(self.levels, features, strict=True)
        ]
        sides, classes, sizes = zip(*outputs, strict=True)
        # To tell a map's shape, ONNX Runtime first copies it into another order. This one is tiny.
        batch, _, rows, columns = classes[2].shape
        return Predictions(
            _by_anchor(sides, batch).reshape(batch, -1, 4, BINS),
            _by_anchor(classes, batch),
            None if sizes[0] is None else _by_anchor(sizes, batch),
            self.prototypes,
            *anchor_grid(
                rows * self.strides[2], columns * self.strides[2], features[0], self.strides
            ),
        )

    def start_small(self, falloff: float) -> None:
        """Make untrained boxes a few cells wide, so that each level takes ships of its own size.

        At YOLO's 15 cells, the finest level can win every ship, even those wider than it reaches.
        """
        for level in cast(Iterable[Level], self.levels):
            level.start_sides(-falloff * torch.arange(BINS))

    def folded(self) -> nn.Module:
        for level in cast(Iterable[Level], self.levels):
            level.size = level.size if level.weighs_branches else None
            if isinstance(level.classify, WideClassifier):
                level.classify = level.classify.with_prototypes(self.prototypes)
        self.prototypes = None
        return self


def _by_anchor(maps: tuple[Tensor, ...], batch: int) -> Tensor:
    """Join a [B, C, H, W] map for each level into [B, A, C]."""
    channels = int(maps[0].shape[1])
    return torch.cat([x.permute(0, 2, 3, 1).reshape(batch, -1, channels) for x in maps], 1)
