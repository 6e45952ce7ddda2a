"""Halving the stem of the default backbone, which is a sixth of its time on a CPU.

Many of the stem's 32 filters are dead or repeat others. Sixteen stay, and the next layer is
refitted by least squares to get from them what it got from all.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hullsight.media.scene import harbour_picture

WIDTH = 16


@torch.no_grad()
def slim_stem(body: Any, pretrained: bool) -> None:
    """Afterwards the timm MobileNet `body` takes RGB in 0 to 1, with no normalising."""
    stem, norm, reader = body.conv_stem, body.bn1, body.blocks[0][0]
    kept, mixing = list(range(WIDTH)), reader.conv.weight[:, :WIDTH]
    if pretrained:
        mean, deviation = (
            torch.tensor(body.pretrained_cfg[k])[:, None, None] for k in ("mean", "std")
        )
        stem.weight /= deviation
        norm.running_mean += (stem.weight * mean).sum((1, 2, 3))

        scenes = torch.from_numpy(
            np.stack([harbour_picture(seed, 320, 192)[0] for seed in range(16)])
        )
        # Grain stands in for the fine texture of real pictures.
        grain = torch.randn(scenes.shape, generator=torch.Generator().manual_seed(0))
        images = ((scenes + 4 * grain + 8 * grain[..., :1]) / 255).permute(0, 3, 1, 2)
        values = body.act1(norm.eval()(stem(images))).transpose(0, 1).flatten(1).double()
        covariance, means = values.cov(), values.mean(1)
        kept = _most_telling(covariance, reader.conv.weight.double())
        from_kept = torch.linalg.solve(covariance[kept][:, kept], covariance[kept]).T
        constant = means - from_kept @ means[kept]
        reader.bn1.running_mean -= reader.conv.weight.sum((2, 3)) @ constant.float()
        mixing = torch.einsum("oihw,ik->okhw", reader.conv.weight, from_kept.float())

    reader.conv.weight, reader.conv.in_channels = nn.Parameter(mixing.contiguous()), WIDTH
    stem.weight, stem.out_channels = nn.Parameter(stem.weight[kept]), WIDTH
    norm.weight, norm.bias = nn.Parameter(norm.weight[kept]), nn.Parameter(norm.bias[kept])
    norm.running_mean, norm.running_var = norm.running_mean[kept], norm.running_var[kept]
    norm.num_features = WIDTH


def _most_telling(covariance: Tensor, reader: Tensor) -> list[int]:
    """One by one, the channel that explains most of what the next layer still lacks."""
    reading = reader.transpose(0, 1).flatten(1)
    importance, unexplained = reading @ reading.T, covariance
    kept: list[int] = []
    for _ in range(WIDTH):
        variances = unexplained.diag() + 1e-9
        gains = (importance @ unexplained * unexplained).sum(0) / variances
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        unexplained = unexplained - unexplained[best].outer(unexplained[best]) / variances[best]
    return sorted(kept)
