"""Cutting ships out of labelled pictures, and pasting them onto the water of others."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Floats, Pixels
from hullsight.core.size import fitted_shape
from hullsight.media.letterbox import resize
from hullsight.training.data.layout import Labelled
from hullsight.training.data.targets import CROWD

SMALLEST_CUT_PX, OUTLINE_PX = 48, 144
"""The least length of a ship that is cut out, and the most at which its outline is sought."""
SMALLEST_PASTED_PX = 10
WATER_DEVIATION = 20
"""Ground whose colour varies by more is taken for land, where a ship would pass for a car."""
MOST_HIDDEN = 0.55
"""Of the box of a ship that another is pasted in front of."""


@dataclass(frozen=True)
class Cutout:
    pixels: Pixels
    """[H, W, 4], with its outline as the alpha."""
    surround: Floats
    """The mean colour of what it was cut from."""
    class_id: int | None
    """None for a decoy, which keeps the seam from giving pasted ships away."""


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def cut_out(picture: Labelled, box: Floats, class_id: int | None) -> Cutout | None:
    """What fills `box`, unless it is small, cut off, behind another ship or has no clear edge."""
    sides, others = geometry.sides(box), picture.rows[(picture.rows[:, :4] != box).any(1), :4]
    is_whole = (box[:2] > 2).all() and (box[2:] < picture.shape - 2).all()
    is_clear = not geometry.intersections(others, box[None]).any()
    if not (is_whole and is_clear and sides.max() >= SMALLEST_CUT_PX and sides.min() >= 8):
        return None
    around = geometry.clip(box + sides.max() * np.array([-1, -1, 1, 1]) / 12, *picture.shape)
    left, top, right, bottom = around.round().astype(int)
    crop = picture.pixels[top:bottom, left:right]
    outline = _outline(crop, box - [left, top] * 2)
    x, y, width, height = cv2.boundingRect(outline)
    filled = np.count_nonzero(outline) / max(width * height, 1)
    if width < 0.85 * sides[0] or height < 0.6 * sides[1] or not 0.3 < filled < 0.95:
        return None
    pixels = np.dstack([crop, outline])[y : y + height, x : x + width].copy()
    return Cutout(pixels, np.array(cv2.mean(crop, ~outline)[:3]), class_id)


def paste(
    picture: Labelled, cutout: Cutout, rng: Generator, lengths: tuple[float, float] = (0.25, 3)
) -> Labelled:
    """Draw it into `picture`'s pixels at about the distance of a ship there, if there is water.

    Its length is between `lengths` times that ship's.
    """
    afloat = picture.rows[picture.rows[:, 4] != CROWD, :4]
    if not len(afloat):
        return picture
    neighbour = afloat[rng.integers(len(afloat))]
    length, height = geometry.sides(neighbour)
    size = min(max(length, height) * log_uniform(*lengths, rng), 0.7 * picture.shape[0])
    rows, columns = cutout.pixels.shape[:2]
    shape = fitted_shape(columns, rows, round(max(size, SMALLEST_PASTED_PX)))
    reach = (length + shape[0]) / 2
    beside = geometry.centres(neighbour)[0] + rng.uniform(-reach, reach)
    middle = beside if rng.random() < 0.3 else rng.uniform(0, picture.shape[0])
    waterline = neighbour[3] + 1 + rng.uniform(0, 1) ** 2 * max(height, 20)
    corner = np.array([middle - shape[0] / 2, waterline - shape[1]]).round()
    whole = np.concatenate([corner, corner + shape])
    box = geometry.clip(whole, *picture.shape)
    if not _has_room(picture, box, whole):
        return picture

    left, top, right, bottom = box.astype(int)
    x, y = (box[:2] - corner).astype(int)
    patch = resize(cutout.pixels, *shape)[:, :: rng.choice([-1, 1])]
    _blend(patch[y:, x:], cutout.surround, picture.pixels[top:bottom, left:right], rng)
    if cutout.class_id is None:
        return picture
    return Labelled(picture.pixels, np.vstack([picture.rows, [*box, cutout.class_id]]))


def _outline(crop: Pixels, box: Floats) -> Pixels:
    """255 where GrabCut finds the ship, starting from a strip that is nearly always hull."""
    shape = crop.shape[1], crop.shape[0]
    small = resize(crop, *fitted_shape(*shape, min(OUTLINE_PX, max(shape))))
    box = box * small.shape[1] / shape[0]
    hull = np.tile(box[:2], 2) + np.tile(geometry.sides(box), 2) * [0.2, 0.72, 0.8, 0.85]
    mask = np.full(small.shape[:2], cv2.GC_BGD, np.uint8)
    for region, belief in (box, cv2.GC_PR_FGD), (hull, cv2.GC_FGD):
        left, top, right, bottom = region.round().astype(int)
        mask[top:bottom, left:right] = belief
    cv2.setRNGSeed(0)
    cv2.grabCut(np.ascontiguousarray(small), mask, None, None, None, 2, cv2.GC_INIT_WITH_MASK)  # type: ignore[call-overload]
    return np.asarray(cv2.resize((mask & 1) * 255, shape), np.uint8)


def _has_room(picture: Labelled, box: Floats, whole: Floats) -> bool:
    """It must mostly show, float on water, and hide only part of ships that lie farther off."""
    if geometry.areas(box) < 0.6 * geometry.areas(whole) or whole[3] > picture.shape[1] - 3:
        return False
    others = picture.rows[:, :4]
    hidden = geometry.intersections(others, box[None])[:, 0] / geometry.areas(others)
    if ((hidden > MOST_HIDDEN) | ((hidden > 0) & (others[:, 3] > box[3]))).any():
        return False
    left, _, right, bottom = box.astype(int)
    return bool(picture.pixels[bottom : bottom + 3, left:right].std((0, 1)).max() < WATER_DEVIATION)


def _blend(patch: Pixels, surround: Floats, ground: Pixels, rng: Generator) -> None:
    """Give it the light and some of the haze of the place where it lands."""
    patch = patch[: ground.shape[0], : ground.shape[1]]
    light = np.array(cv2.mean(ground)[:3])
    gain = (((light + 20) / (surround + 20)) ** rng.uniform(0.4, 1)).clip(max=1.3)
    haze = rng.uniform(0, 0.7) ** 2
    to_light = np.column_stack([np.diag(gain * (1 - haze)), light * haze])
    lit = cv2.transform(np.ascontiguousarray(patch[..., :3]), to_light)
    alpha = cv2.blur(patch[..., 3].astype(np.float32) / 255, (2, 1))
    ground[:] = cv2.blendLinear(lit, np.ascontiguousarray(ground), alpha, 1 - alpha)
