"""Mosaic, affine, mixup and colour augmentation of a whole batch, on any device."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from hullsight.core.arrays import Floats
from hullsight.media.letterbox import PAD_GREY
from hullsight.models.devices import send, staging
from hullsight.models.layers.sampling import indices
from hullsight.training.data.layout import (
    Labelled,
    SampleLayout,
    Viewport,
    placed_boxes,
    random_layout,
)
from hullsight.training.data.targets import Batch, Targets
from hullsight.training.recipe import Recipe


def augment(
    batch: Sequence[Labelled],
    view: Viewport,
    recipe: Recipe,
    plain: bool,
    rng: Generator,
    device: torch.device,
) -> Batch:
    """Compose and recolour a batch. `plain` turns mosaic and mixup off."""
    layouts, rows = [], []
    for own in range(len(batch)):
        mosaic = not plain and rng.random() < (recipe.mosaic or 0)
        layouts.append(random_layout(own, batch, view, mosaic, recipe, rng))
        rows.append(placed_boxes(layouts[-1], batch, view.canvas, mosaic))
    images = render(layouts, batch, view.canvas, device)
    if recipe.mixup and not plain:
        images, rows = _mix_up(images, rows, recipe.mixup, rng)
    limits = np.array([recipe.hue, recipe.saturation, recipe.brightness])
    changes = rng.uniform(-limits, limits, (len(batch), 3))
    images = recolour(images, changes)
    return images.contiguous(memory_format=torch.channels_last), Targets.of(rows)


def render(
    layouts: Sequence[SampleLayout],
    batch: Sequence[Labelled],
    canvas: tuple[int, int],
    device: torch.device,
) -> Tensor:
    """Draw every sample with one bilinear lookup into a column of all the batch's pictures."""
    shapes = np.array([picture.shape for picture in batch])
    # A grey row between pictures keeps one from bleeding into the next.
    tops = np.concatenate([[0], np.cumsum(shapes[:, 1] + 1)]).astype(int)
    column = staging((tops[-1], int(shapes[:, 0].max()), 3), device)
    for rows, picture in zip(np.split(column.numpy(), tops[1:-1]), batch, strict=True):
        width = picture.pixels.shape[1]
        rows[:-1, :width], rows[:-1, width:], rows[-1] = picture.pixels, PAD_GREY, PAD_GREY
    source = send(column, device).float().sub_(PAD_GREY)
    source = source.permute(2, 0, 1).expand(len(layouts), -1, -1, -1)

    to_plane = _sent(np.linalg.inv([layout.to_canvas for layout in layouts]), device)[
        ..., None, None
    ]
    across, down = indices(canvas[0], source) + 0.5, indices(canvas[1], source)[:, None] + 0.5
    x, y = ((row[:, 0] * across + row[:, 2]) + row[:, 1] * down for row in to_plane.unbind(1)[:2])
    quadrant = ((x >= 0).byte() + 2 * (y >= 0).byte()).long().flatten(1)

    def by_quadrant(values: Floats) -> Tensor:
        return _sent(values, device).gather(1, quadrant).view_as(x)

    pictures = np.array([layout.pictures for layout in layouts])
    origins = np.array([layout.origins for layout in layouts])
    x += by_quadrant(origins[..., 0])
    y += by_quadrant(origins[..., 1] + tops[pictures])
    y.clamp_(by_quadrant(tops[pictures] - 0.5), by_quadrant(tops[pictures + 1] - 0.5))
    grid = torch.stack([x.mul_(2 / column.shape[1]), y.mul_(2 / column.shape[0])], -1).sub_(1)
    return F.grid_sample(source, grid, align_corners=False).add_(PAD_GREY).div_(255)


def recolour(images: Tensor, changes: Floats) -> Tensor:
    """Change each picture's hue (in turns), saturation and value (as gains less 1) by [B, 3]."""
    angles = math.tau * changes[:, 0, None, None]
    # Hue is an angle around the grey axis of the colour cube.
    around_grey = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)
    turns = np.cos(angles) * (np.eye(3) - 1 / 3) + 1 / 3 + np.sin(angles) * around_grey
    colours = _sent(turns * (1 + changes[:, 2, None, None]), images.device) @ images.flatten(2)
    saturation = _sent(1 + changes[:, 1, None, None], images.device)
    return colours.amax(1, keepdim=True).lerp(colours, saturation).clamp_(0, 1).view_as(images)


def _mix_up(
    images: Tensor, rows: list[Floats], chance: float, rng: Generator
) -> tuple[Tensor, list[Floats]]:
    """Blend some samples with the one before, and unite their boxes."""
    mixed = (rng.random(len(rows)) < chance) & (len(rows) > 1)
    shares = _sent(mixed * rng.beta(32, 32, len(rows)), images.device).view(-1, 1, 1, 1)
    united = [np.vstack([own, rows[i - 1]]) if mixed[i] else own for i, own in enumerate(rows)]
    return images.lerp(images.roll(1, 0), shares), united


def _sent(array: Floats, device: torch.device) -> Tensor:
    """Apple's GPU takes no float64."""
    return send(torch.from_numpy(array).float(), device)
