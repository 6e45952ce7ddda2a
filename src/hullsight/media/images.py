"""Pictures in every common form, read as upright 8-bit RGB.

Pillow reads every header, so limits and orientation are judged in one place. OpenCV decodes what it
does better: ordinary JPEGs, several times faster, and colour deeper than 8 bits.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from hullsight.core.arrays import Pixels
from hullsight.core.errors import InputError
from hullsight.core.files import replacing
from hullsight.media.contrast import stretch

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".gif"}
    | {".pgm", ".ppm"}
)
MAX_PIXELS = 100_000_000

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
_END_OF_JPEG = b"\xff\xd9"
_TIFF_STARTS = (b"II*\0", b"MM\0*")

# MAX_PIXELS takes the place of this warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(path: Path, min_side: int | None = None) -> Pixels:
    """With `min_side`, a JPEG may come smaller, and sooner, but with no side shorter than that."""
    with _as_input_error(path), Path(path).open("rb") as file:
        return _decode(file, min_side)


def decode_image(data: bytes, name: str = "The picture") -> Pixels:
    with _as_input_error(name):
        return _decode(BytesIO(data))


def read_shape(path: Path) -> tuple[int, int]:
    """Upright width and height, from the header alone."""
    with _as_input_error(path), Path(path).open("rb") as file:
        image = _open(file)
        return (image.height, image.width) if _orientation(image) > 4 else image.size


def read_orientation(path: Path) -> int:
    """The EXIF orientation, 1 to 8, by which `read_image` turns the stored pixels."""
    with _as_input_error(path), Path(path).open("rb") as file:
        return _orientation(_open(file))


def from_pillow(image: Image.Image) -> Pixels:
    """Transparency is ignored: the colour under it is kept."""
    orientation = _orientation(image)
    if image.mode.startswith(("I", "F")):
        return _upright(stretch(np.asarray(image)), orientation)
    if image.mode == "P":  # Pillow warns when a palette with transparency goes straight to RGB.
        image = image.convert("RGBA")
    return _upright(np.array(image if image.mode == "RGB" else image.convert("RGB")), orientation)


def write_image(path: Path, pixels: Pixels) -> None:
    """Write in the format that the suffix names."""
    settings = {} if path.suffix.lower() in (".tif", ".tiff") else {"quality": 92}
    with replacing(path) as scratch:
        Image.fromarray(pixels).save(scratch, None, compress_level=3, **settings)


@contextmanager
def _as_input_error(name: Path | str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise InputError(f"{name} has more than {MAX_PIXELS:,} pixels. Shrink it.") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{name} is empty, damaged or not a picture. Save it again as JPEG or PNG."
        ) from None
    except (OSError, SyntaxError, ValueError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise InputError(f"{name} cannot be read ({cause}). Check it or replace it.") from error


def _open(file: IO[bytes]) -> Image.Image:
    try:
        image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        return _open_deep_tiff(file)
    _check_size(*image.size)
    return image


def _open_deep_tiff(file: IO[bytes]) -> Image.Image:
    """Pillow has no mode for 64-bit floats or for floats in colour."""
    from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, ImageFileDirectory_v2

    file.seek(0)
    start = file.read(8)
    if len(start) < 8 or not start.startswith(_TIFF_STARTS):
        raise UnidentifiedImageError
    tags = ImageFileDirectory_v2(start)
    file.seek(tags.next)
    tags.load(file)
    if IMAGEWIDTH not in tags or IMAGELENGTH not in tags:
        raise UnidentifiedImageError
    _check_size(tags[IMAGEWIDTH], tags[IMAGELENGTH])
    return Image.fromarray(_deep_pixels(file))


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _decode(file: IO[bytes], min_side: int | None = None) -> Pixels:
    image = _open(file)
    if min_side:
        image.draft(None, (min_side, min_side))
    elif image.format == "JPEG" and image.mode != "CMYK":
        file.seek(-len(_END_OF_JPEG), 2)
        # Pillow can tell a file that was cut short from one with trailing bytes.
        if file.read() == _END_OF_JPEG:
            return _upright(_with_opencv(file, cv2.IMREAD_COLOR_RGB), _orientation(image))
    if _is_deep_colour(image):
        return _upright(_deep_pixels(file), _orientation(image))
    return from_pillow(image)


def _is_deep_colour(image: Image.Image) -> bool:
    """Pillow would keep only the high byte of these."""
    is_colour = image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA")
    return is_colour and ";16" in str(cast(ImageFile, image).tile[0].args)


def _deep_pixels(file: IO[bytes]) -> Pixels:
    values = _with_opencv(file, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    return stretch(values[..., 2::-1] if values.ndim == 3 else values)


def _with_opencv(file: IO[bytes], flags: int) -> NDArray[Any]:
    file.seek(0)
    values = cv2.imdecode(
        np.frombuffer(file.read(), np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION
    )
    if values is None:
        raise UnidentifiedImageError
    return values


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied."""
    if image.format == "TIFF":  # Both decoders turn a TIFF by themselves.
        return 1
    try:
        # A PNG's own `getexif` would decode the whole picture.
        found = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except SyntaxError:  # Viewers show a picture with broken EXIF as it is stored.
        return 1
    return int(found) if found in range(1, 9) else 1


def _upright(pixels: Pixels, orientation: int) -> Pixels:
    if orientation > 4:
        pixels = cast(Pixels, cv2.transpose(pixels))
    flip = {2: 1, 6: 1, 3: -1, 7: -1, 4: 0, 8: 0}.get(orientation)
    return pixels if flip is None else cast(Pixels, cv2.flip(pixels, flip))
