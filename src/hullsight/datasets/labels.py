"""Labels as a file states them, before any repair, and the limits on such files."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.core.errors import InputError
from hullsight.core.text import decode_text

MAX_MEGABYTES = {
    "data.yaml": 1, "label file": 4, "LabelMe file": 100, "list of pictures": 200,
    "CVAT file": 200, "Label Studio file": 200, "COCO file": 500,
}  # fmt: skip

Corners = tuple[float, float, float, float]


class LabelBox(NamedTuple):
    name: str
    corners: Corners
    crowd: bool
    place: int | str
    """Its line, or words that find it in a file where lines do not."""


class Boxes(NamedTuple):
    """The boxes of a file, by column."""

    names: Sequence[str]
    corners: Floats
    crowd: Sequence[bool]
    places: Sequence[int | str]

    @classmethod
    def of(cls, boxes: Sequence[LabelBox]) -> "Boxes":
        names, corners, crowd, places = zip(*boxes, strict=True) if boxes else ((),) * 4
        return cls(names, np.array(corners, float).reshape(-1, 4), crowd, places)

    def equal(self, other: "Boxes") -> bool:
        """Whether both hold the same boxes, wherever in their files they stand."""
        is_alike = [*self.names, *self.crowd] == [*other.names, *other.crowd]
        return is_alike and np.array_equal(self.corners, other.corners)


@dataclass(frozen=True, eq=False, slots=True)
class Labels:
    """The boxes of one picture."""

    picture: Path
    file: Path
    boxes: Boxes
    stated_shape: tuple[float, float] | None = None
    """The width and height that the file claims for the picture."""
    fractions: bool = False
    """Whether corners run from 0 to 1 rather than in pixels."""
    ignored: Floats | None = None
    """[M, 4], the corners of regions that nobody has labelled, from 0 to 1."""


class NamedPicture(NamedTuple):
    """The boxes of a picture that an export names, and which is still to be found."""

    name: str
    boxes: Boxes
    stated_shape: tuple[float, float] | None = None
    subset: str = ""
    fractions: bool = False


@dataclass(frozen=True)
class Export:
    """One file with the labels of many pictures."""

    classes: Sequence[str]
    """Those that it declares, in order."""
    pictures: Sequence[NamedPicture]
    is_empty: Callable[[Path], bool] = lambda picture: False
    """Whether a picture that it does not name was looked at, and held nothing."""


def read_limited(path: Path, kind: str) -> bytes:
    with path.open("rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > MAX_MEGABYTES[kind] * 1_000_000:
            raise InputError(
                f"{path} is larger than {MAX_MEGABYTES[kind]} MB, the limit for a {kind}. "
                "Check that it is the right file, or divide it."
            )
        return file.read()


def read_lines(path: Path, kind: str, encoding: str | None) -> dict[int, str]:
    """The lines that hold something, by their numbers."""
    lines = decode_text(read_limited(path, kind), path, encoding).splitlines()
    return {number: text for number, line in enumerate(lines, 1) if (text := line.strip())}


def parse_number(text: str) -> float:
    """Read a number with a decimal point or a decimal comma."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{text[:30]!r} is not a number. Correct or remove this box.")
    return number


def parse_shape(width: str | None, height: str | None) -> tuple[float, float]:
    """A picture's stated size, or zeros where that is absent or no number."""
    try:
        return parse_number(width or "0"), parse_number(height or "0")
    except InputError:
        return 0, 0
