"""Where pictures and their boxes land in an augmented sample. No pixel is touched here.

A sample is a view of a plane whose four quadrants each show part of one picture.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Floats, Pixels
from hullsight.training.data.targets import CROWD
from hullsight.training.recipe import Recipe

QUADRANTS = np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)])
FOCUS = 0.75
"""The chance that a window is placed on a ship rather than anywhere."""


@dataclass(frozen=True)
class Labelled:
    pixels: Pixels
    rows: Floats
    """[N, 5]: x1, y1, x2, y2 and class."""

    @property
    def shape(self) -> Floats:
        return np.array(self.pixels.shape[1::-1], float)

    def part(self, sides: Floats, rng: Generator) -> "Labelled":
        """Cut a region of at most these sides, usually around a ship. Boxes may overhang it."""
        sides = np.minimum(sides, self.shape).astype(int)
        left, top = (_window(self, sides / 2, rng) - sides / 2).round().astype(int)
        rows = self.rows - np.array([left, top, left, top, 0])
        inside = geometry.areas(geometry.clip(rows[:, :4], *sides)) > 0
        return Labelled(self.pixels[top : top + sides[1], left : left + sides[0]], rows[inside])


@dataclass(frozen=True)
class Viewport:
    canvas: tuple[int, int]
    scale: float
    """Of the pictures, before the random zoom."""
    windowed: bool
    """Whether the canvas is smaller than the pictures."""


@dataclass(frozen=True)
class SampleLayout:
    to_canvas: Floats
    """[3, 3], from the plane."""
    pictures: tuple[int, ...]
    """The picture in each quadrant."""
    origins: Floats
    """[4, 2], the point of each picture that lies on the plane's origin."""


def random_layout(
    own: int,
    batch: Sequence[Labelled],
    view: Viewport,
    mosaic: bool,
    recipe: Recipe,
    rng: Generator,
) -> SampleLayout:
    """Place picture `own`, alone or in a mosaic with three others of its batch."""
    canvas = np.array(view.canvas, float)
    zoom = view.scale * (1 + rng.uniform(-recipe.zoom, recipe.zoom))
    angle = math.radians(rng.uniform(-recipe.rotation, recipe.rotation))
    mirror = -1 if rng.random() < recipe.flip else 1
    cos, sin = zoom * math.cos(angle), zoom * math.sin(angle)
    linear = np.array([[mirror * cos, -mirror * sin], [sin, cos]])
    half_view = canvas / zoom / 2

    if mosaic:
        pictures = tuple(rng.permutation([own, *rng.integers(len(batch), size=3)]).tolist())
        centre = rng.uniform(-0.5, 0.5, 2) * canvas / view.scale
    else:
        pictures, centre = (own,) * 4, np.zeros(2)

    if not view.windowed:
        # In a mosaic the pictures' corners meet. Alone, a picture lies across all four quadrants.
        corners = (QUADRANTS < 0) if mosaic else 0.5
        origins = np.array([batch[index].shape for index in pictures]) * corners
    elif mosaic:
        far = centre + QUADRANTS * half_view
        spans = np.where(QUADRANTS * far > 0, far, 0)
        origins = np.array(
            [
                _window(batch[index], abs(span) / 2, rng) - span / 2
                for index, span in zip(pictures, spans, strict=True)
            ]
        )
    else:
        origins = np.tile(_window(batch[own], half_view, rng), (4, 1))

    to_canvas = np.eye(3)
    to_canvas[:2, :2] = linear
    to_canvas[:2, 2] = (
        canvas * (0.5 + rng.uniform(-recipe.shift, recipe.shift, 2)) - linear @ centre
    )
    return SampleLayout(to_canvas, pictures, origins)


def _window(picture: Labelled, half: Floats, rng: Generator) -> Floats:
    """Choose the centre of a window that stays inside the picture."""
    centre = rng.uniform(0, picture.shape)
    ships = picture.rows[picture.rows[:, 4] != CROWD]
    if len(ships) and rng.random() < FOCUS:
        box = ships[rng.integers(len(ships)), :4]
        slack = np.maximum(half - geometry.sides(box) / 2, 0)
        centre = geometry.centres(box) + rng.uniform(-slack, slack)
    half = np.minimum(half, picture.shape / 2)
    return np.clip(centre, half, picture.shape - half)


def placed_boxes(
    layout: SampleLayout, batch: Sequence[Labelled], canvas: tuple[int, int], mosaic: bool
) -> Floats:
    """Move the boxes onto the canvas, and keep those that are still worth finding."""
    parts = []
    for side, index, origin in zip(QUADRANTS, layout.pictures, layout.origins, strict=True):
        rows = batch[index].rows
        shown = geometry.clip(rows[:, :4], *batch[index].shape) - np.tile(origin, 2)
        if mosaic:
            shown = np.where(np.tile(side, 2) * shown > 0, shown, 0)
        parts.append(np.column_stack([shown, rows[:, 4], geometry.areas(rows[:, :4])]))
    rows = np.concatenate(parts if mosaic else parts[:1])

    linear, shift = layout.to_canvas[:2, :2], layout.to_canvas[:2, 2]
    centres = geometry.centres(rows[:, :4]) @ linear.T + shift
    turned = geometry.from_cxcywh(np.hstack([centres, geometry.sides(rows[:, :4]) @ abs(linear).T]))
    xyxy = geometry.clip(turned, *canvas)
    sides = geometry.sides(xyxy)
    kept = (
        (sides.min(1) > 2)
        & (sides.max(1) < 100 * sides.min(1))
        & (geometry.areas(xyxy) > 0.1 * rows[:, 5] * abs(np.linalg.det(linear)))
    )
    # However little shows of a region without labels, it must not become background.
    kept |= (rows[:, 4] < 0) & (sides.min(1) > 0)
    return np.column_stack([xyxy[kept], rows[kept, 4]])
