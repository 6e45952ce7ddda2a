"""SPPF: context from repeated max pooling."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hullsight.models.layers.conv import Conv


class SPPF(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter = Conv(channels, channels // 2)
        self.leave = Conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.enter(x)]
        for _ in range(3):
            pooled.append(F.max_pool2d(pooled[-1], 5, 1, 2))
        merged: Tensor = self.leave(torch.cat(pooled, 1))
        return merged
