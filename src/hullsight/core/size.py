"""The size at which a network sees a picture."""

import math
import re

from hullsight.core.errors import InputError

STRIDE = 32
"""Each side of a network's input is a multiple of this."""
MAX_SIDE = 8192

Size = int | tuple[int, int]
"""The long side, or (width, height)."""


def parse_size(size: Size | str) -> Size:
    """Read `640`, `"640"`, `"640x384"` or `(640, 384)`."""
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    match = re.fullmatch(r"\s*(\d+)\s*(?:[xX*,\u00d7]\s*(\d+)\s*)?", text)
    sides = [int(side) for side in match.groups() if side] if match else []
    if not sides or not all(STRIDE <= side <= MAX_SIDE for side in sides):
        raise InputError(
            f"'{text}' is not a usable size. Give the long side (640) or WxH (640x384), "
            f"from {STRIDE} to {MAX_SIDE} pixels."
        )
    return sides[0] if len(sides) == 1 else (sides[0], sides[1])


def fit_scale(width: int, height: int, size: Size) -> float:
    """The factor that makes a picture just fit `size`."""
    limit_width, limit_height = (size, size) if isinstance(size, int) else size
    return min(limit_width / width, limit_height / height)


def fitted_shape(width: int, height: int, size: Size) -> tuple[int, int]:
    """Width and height of a picture once scaled to fit `size`."""
    scale = fit_scale(width, height, size)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def canvas_shape(width: int, height: int, size: Size) -> tuple[int, int]:
    """Width and height of the network's input for a picture.

    >>> canvas_shape(1920, 1080, 640)
    (640, 384)
    """
    inner = fitted_shape(width, height, size) if isinstance(size, int) else size
    return math.ceil(inner[0] / STRIDE) * STRIDE, math.ceil(inner[1] / STRIDE) * STRIDE
