"""Simulated fog, low light and overexposure, for testing a model and for augmenting its data."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from hullsight.core.arrays import Floats, Pixels
from hullsight.core.errors import InputError

_GAMMA = 2.2
_LINEAR_LIGHT = (np.arange(256) / 255) ** _GAMMA


def _fog(pixels: Pixels, strength: float, rng: Generator) -> Pixels:
    """Koschmieder's law, in patches, with distance growing up the picture as it does over water."""
    height, width = pixels.shape[:2]
    distance = np.linspace(1.0, 0.5, 5)[:, None] * rng.uniform(0.85, 1.15, (5, 5))
    coarse = np.exp(-3 * strength * distance).astype(np.float32)
    clear = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    airlight = np.full_like(pixels, rng.integers(195, 235))
    return np.asarray(cv2.blendLinear(pixels, airlight, clear, 1 - clear), np.uint8)


def _low_light(pixels: Pixels, strength: float, rng: Generator) -> Pixels:
    """Up to seven stops less light, with the sensor's noise."""
    dark = _expose(pixels, _LINEAR_LIGHT * 2 ** (-7 * strength))
    noise = rng.standard_normal(pixels.shape, np.float32) * (6 * strength)
    return np.asarray(cv2.add(dark, noise, dtype=cv2.CV_8U), np.uint8)


def _overexposure(pixels: Pixels, strength: float, rng: Generator) -> Pixels:
    """Up to four stops more light, with some of it scattered over the shadows as glare."""
    glare = strength * rng.uniform(0.005, 0.015)
    return _expose(pixels, (_LINEAR_LIGHT + glare) * 2 ** (4 * strength))


def _expose(pixels: Pixels, light: Floats) -> Pixels:
    """Give each of the 256 levels the linear light that `light` holds for it."""
    levels = np.rint(255 * np.minimum(light, 1) ** (1 / _GAMMA)).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, levels), np.uint8)


EFFECTS: dict[str, Callable[[Pixels, float, Generator], Pixels]] = {
    "fog": _fog,
    "low-light": _low_light,
    "overexposure": _overexposure,
}


def apply_effect(pixels: Pixels, name: str, strength: float, rng: Generator) -> Pixels:
    """A new picture under one of `EFFECTS`. `strength` runs from 0 (none) to 1 (severe)."""
    if name not in EFFECTS:
        raise InputError(f"There is no effect '{name}'. Choose one of: {', '.join(EFFECTS)}.")
    return EFFECTS[name](pixels, strength, rng)
