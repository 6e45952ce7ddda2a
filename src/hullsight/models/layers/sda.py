"""The tower of MSC-YOLO's scale-aware dynamic head (equations 6 to 8).

The scale branch guides only through its loss, since the paper keeps it out of the fusion.
"""

from typing import cast

import torch
from torch import Tensor, nn

from hullsight.models.layers.conv import Conv, SideBySide, bias_of, pointwise


class Branches(SideBySide):
    """The small, medium and large branches, side by side along the channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.small, self.medium, self.large = (Conv(channels, channels // 2, k) for k in (3, 3, 5))

    def folded(self) -> nn.Module:
        """The two 3x3 branches become one convolution."""
        both, medium = self.small.with_norm(), self.medium.with_norm()
        both.weight = nn.Parameter(torch.cat([both.weight, medium.weight]))
        both.bias = nn.Parameter(torch.cat([bias_of(both), bias_of(medium)]))
        both.out_channels *= 2
        return SideBySide(nn.Sequential(both, self.small.activation), self.large.folded())


class BranchMean(nn.Module):
    """The mean of one 1x1 convolution for each equal share of the input channels."""

    def __init__(self, inputs: int, outputs: int, branches: int) -> None:
        super().__init__()
        self.parts = nn.ModuleList(
            nn.Conv2d(inputs // branches, outputs, 1) for _ in range(branches)
        )

    def forward(self, x: Tensor) -> Tensor:
        shares = zip(self.parts, x.chunk(len(self.parts), 1), strict=True)
        first, *rest = (conv(share) for conv, share in shares)
        mean: Tensor = sum(rest, first) / len(self.parts)
        return mean

    def as_affine(self) -> tuple[Tensor, Tensor]:
        """The same map as one [outputs, inputs] matrix and a bias."""
        convs = cast(list[nn.Conv2d], list(self.parts))
        weight = torch.cat([conv.weight.flatten(1) for conv in convs], 1) / len(convs)
        return weight, torch.stack([bias_of(conv) for conv in convs]).mean(0)

    def folded(self) -> nn.Module:
        return pointwise(*self.as_affine())


def weighed(branches: Tensor, size_logits: Tensor) -> Tensor:
    """Scale each branch's channels by its size's probability. Equal odds change nothing."""
    weights = (3 * size_logits.softmax(1)).chunk(3, 1)
    return torch.cat([x * w for x, w in zip(branches.chunk(3, 1), weights, strict=True)], 1)


def scale_branch(channels: int) -> nn.Module:
    """Logits for small, medium and large."""
    return nn.Sequential(Conv(channels, channels // 4, 3), nn.Conv2d(channels // 4, 3, 1))
