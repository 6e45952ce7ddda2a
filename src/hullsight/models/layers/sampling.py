"""Reading a feature map between its pixels: the core of deformable convolution and AKConv."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hullsight.models.layers.conv import Conv, bias_of

Padding = Literal["zeros", "border"]


def sample(x: Tensor, rows: Tensor, columns: Tensor, padding: Padding) -> Tensor:
    """Bilinear values of [B, C, H, W] at float32 pixel indices [B, h, w]: [B, C, h, w]."""
    height, width = x.shape[2:]
    if padding == "border" and torch.onnx.is_in_onnx_export():
        # The same values, and ONNX Runtime samples ten times as fast with zero padding.
        rows, columns = rows.relu().clamp(max=height - 1), columns.relu().clamp(max=width - 1)
        padding = "zeros"
    grid = torch.stack([(2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1], -1)
    if grid.requires_grad:  # At a NaN, PyTorch's backward pass on a CPU writes outside the map.
        grid = grid.nan_to_num()
    # Half precision cannot tell neighbouring positions apart on a wide map.
    values = F.grid_sample(x.float().contiguous(), grid, padding_mode=padding, align_corners=False)
    return values.to(x.dtype)


def indices(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, dtype=torch.float32, device=like.device)


class _PlanarConv(nn.Conv2d):
    """A 1x1 convolution as a matrix product, which spares reordering the large sampled map."""

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.weight.flatten(1).expand(x.shape[0], -1, -1) @ x.flatten(2)
        mixed = mixed if self.bias is None else mixed + self.bias[:, None]
        maps = mixed.reshape(-1, self.out_channels, *x.shape[2:])
        return maps.contiguous(memory_format=torch.channels_last)


class PointConv(nn.Module):
    """A convolution whose points move by learned offsets, with batch norm and SiLU."""

    points: Tensor

    def __init__(
        self,
        channels: int,
        points: Sequence[tuple[float, float]],
        padding: Padding,
        offset_gradient: float = 1.0,
    ) -> None:
        """`points` are the (row, column) that each starts from, relative to the output pixel."""
        super().__init__()
        self.padding, self.offset_gradient = padding, offset_gradient
        starts = torch.tensor(points, dtype=torch.float32).T[:, :, None, None]
        self.register_buffer("points", starts, persistent=False)
        self.offsets = nn.Conv2d(channels, 2 * len(points), 3, padding=1)
        self.mix = Conv(channels * len(points), channels)
        self.mix.conv = _PlanarConv(channels * len(points), channels, 1, bias=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.offsets.weight)
        nn.init.zeros_(bias_of(self.offsets))

    def forward(self, x: Tensor) -> Tensor:
        batch, _, height, width = x.shape
        offsets = self.offsets(x).float()
        if self.training and self.offset_gradient != 1:
            offsets = torch.lerp(offsets.detach(), offsets, self.offset_gradient)
        row_offsets, column_offsets = offsets.contiguous().chunk(2, 1)  # [B, N, H, W]
        rows = row_offsets + (self.points[0] + indices(height, x)[:, None])
        columns = column_offsets + (self.points[1] + indices(width, x))
        # With the N points stacked along the height, one call samples them all.
        values = sample(x, rows.flatten(1, 2), columns.flatten(1, 2), self.padding)
        mixed: Tensor = self.mix(values.reshape(batch, -1, height, width))
        return mixed


class DeformableConv(PointConv):
    """Deformable 3x3 convolution (Dai et al. 2017), with no mask."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1)], "zeros")

    def reset_parameters(self) -> None:
        """Start with the kernel that copies its input."""
        super().reset_parameters()
        kernel = self.mix.conv.weight
        nn.init.dirac_(kernel.view(len(kernel), -1, 3, 3))
