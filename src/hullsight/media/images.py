"""Pictures in every common form, read as upright 8-bit RGB."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import ExifTags, Image

from hullsight.core.arrays import Pixels
from hullsight.core.errors import InputError
from hullsight.core.files import replacing
from hullsight.media.contrast import stretch

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".ppm"}
)
MAX_PIXELS = 120_000_000

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_END_OF_JPEG = b"\xff\xd9"


def read_image(path: Path) -> Pixels:
    with _opened(path, str(path)) as image:
        return _decode(image)


def decode_image(data: bytes, name: str = "The picture") -> Pixels:
    with _opened(BytesIO(data), name) as image:
        return _decode(image)


def read_shape(path: Path) -> tuple[int, int]:
    """Upright width and height, from the header alone."""
    with _opened(path, str(path)) as image:
        return (image.height, image.width) if _orientation(image) > 4 else image.size


def from_pillow(image: Image.Image) -> Pixels:
    orientation = _orientation(image)
    if image.mode.startswith(("I", "F")):
        return _upright(stretch(np.asarray(image)), orientation)
    return _upright(np.array(image.convert("RGBA").convert("RGB")), orientation)


def write_image(path: Path, pixels: Pixels) -> None:
    """Write in the format that the suffix names."""
    with replacing(path) as scratch:
        Image.fromarray(pixels).save(scratch, quality=92, compress_level=3)


@contextmanager
def _opened(file: Path | BytesIO, name: str) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(f"{name} has more than {MAX_PIXELS:,} pixels. Shrink it.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name} cannot be read as a picture ({error}).") from error


def _decode(image: Image.Image) -> Pixels:
    if image.format == "JPEG" and image.mode != "CMYK":
        image.fp.seek(0)
        data = image.fp.read()
        if data.endswith(_END_OF_JPEG):
            flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
            if pixels is not None:
                return _upright(cast(Pixels, pixels), _orientation(image))
    return from_pillow(image)


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":
        return 1
    found = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    return found if found in range(1, 9) else 1


def _upright(pixels: Pixels, orientation: int) -> Pixels:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)
