"""Self-attention over a feature map: C2PSA from YOLO11, and area attention from YOLOv13."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hullsight.models.layers.conv import Conv, Residual

KEY_WIDTH = 32


def feed_forward(channels: int) -> nn.Module:
    return Residual(
        Conv(channels, 2 * channels), Conv(2 * channels, channels, activation=nn.Identity)
    )


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Apply attention to inputs of [groups, tokens, heads, width], keeping that order."""
    if query.is_cpu and query.dtype == torch.bfloat16:  # That kernel takes three times as long.
        with torch.autocast("cpu", enabled=False):
            return _attend(query.float(), key.float(), value.float()).bfloat16()
    heads_first = (part.transpose(1, 2) for part in (query, key, value))
    return F.scaled_dot_product_attention(*heads_first).transpose(1, 2)  # type: ignore[arg-type]


def _as_map(tokens: Tensor, like: Tensor) -> Tensor:
    _, channels, height, width = like.shape
    return tokens.reshape(-1, height, width, channels).permute(0, 3, 1, 2)


class Attention(nn.Module):
    """Every position attends to every other, with heads of 64 value channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads = channels // (2 * KEY_WIDTH)
        self.qkv = Conv(channels, 2 * channels, activation=nn.Identity)
        self.position = Conv(channels, channels, 3, groups=channels, activation=nn.Identity)
        self.leave = Conv(channels, channels, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.qkv(x).permute(0, 2, 3, 1).reshape(x.shape[0], -1, self.heads, 4 * KEY_WIDTH)
        query, key, value = tokens.split([KEY_WIDTH, KEY_WIDTH, 2 * KEY_WIDTH], -1)
        attended = _as_map(_attend(query, key, value), x)
        mixed: Tensor = self.leave(attended + self.position(_as_map(value, x)))
        return mixed


class C2PSA(nn.Module):
    """Attention and a feed-forward layer on half of the channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter = Conv(channels, channels)
        self.attention = Residual(Attention(channels // 2))
        self.feed_forward = feed_forward(channels // 2)
        self.leave = Conv(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        kept, refined = self.enter(x).chunk(2, 1)
        refined = self.feed_forward(self.attention(refined))
        merged: Tensor = self.leave(torch.cat([kept, refined], 1))
        return merged


class AreaAttention(nn.Module):
    """Row-major tokens are cut into equal areas, and attend only within their own."""

    def __init__(self, channels: int, areas: int) -> None:
        super().__init__()
        self.areas, self.heads = areas, channels // KEY_WIDTH
        self.query_key = Conv(channels, 2 * channels, activation=nn.Identity)
        self.value = Conv(channels, channels, activation=nn.Identity)
        self.position = Conv(channels, channels, 5, groups=channels, activation=nn.Identity)
        self.leave = Conv(channels, channels, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        def by_area(part: Tensor) -> Tensor:
            groups = x.shape[0] * self.areas
            return part.permute(0, 2, 3, 1).reshape(groups, -1, self.heads, KEY_WIDTH)

        query, key = self.query_key(x).chunk(2, 1)
        value = self.value(x)
        attended = _as_map(_attend(by_area(query), by_area(key), by_area(value)), x)
        mixed: Tensor = self.leave(attended + self.position(value))
        return mixed


class A2C2f(nn.Module):
    """Two stages of two area-attention blocks, with every stage kept."""

    def __init__(self, channels: int, areas: int) -> None:
        super().__init__()
        width = channels // 2

        def block() -> nn.Module:
            return nn.Sequential(Residual(AreaAttention(width, areas)), feed_forward(width))

        self.enter = Conv(channels, width)
        self.stages = nn.ModuleList(nn.Sequential(block(), block()) for _ in range(2))
        self.leave = Conv(3 * width, channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for module in self.stages.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.trunc_normal_(module.weight, std=0.02)

    def forward(self, x: Tensor) -> Tensor:
        kept = [self.enter(x)]
        for stage in self.stages:
            kept.append(stage(kept[-1]))
        merged: Tensor = self.leave(torch.cat(kept, 1))
        return merged
