"""COCO files of labels or predictions, exactly as they stand: no repairs, and no pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from hullsight.core.errors import InputError
from hullsight.core.text import decode_text
from hullsight.datasets.config import first_fault
from hullsight.datasets.labels import read_limited

Id = int | str
_CONFIG = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


@dataclass(frozen=True, slots=True)
class Image:
    id: Id
    file_name: str | None = None
    width: float | None = None
    height: float | None = None


@dataclass(frozen=True, slots=True)
class Category:
    id: Id
    name: str


@dataclass(frozen=True, slots=True)
class Annotation:
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]
    score: Annotated[float, Field(ge=0, le=1)] | None = None
    area: float | None = None
    iscrowd: bool | None = None
    file_name: str | None = None
    category_name: str | None = None


@dataclass(frozen=True)
class CocoFile:
    __pydantic_config__ = _CONFIG

    annotations: Sequence[Annotation]
    images: Sequence[Image] = ()
    categories: Sequence[Category] = ()


_RESULTS = TypeAdapter(list[Annotation], config=_CONFIG)
_WHOLE_FILE = TypeAdapter(CocoFile)


def read_coco(path: Path, encoding: str | None = None) -> CocoFile:
    """Read a whole COCO file, or a bare list of results."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give a COCO JSON file.")
    text = decode_text(read_limited(path, "COCO file"), path, encoding)
    try:
        if text.lstrip().startswith("["):
            return CocoFile(_RESULTS.validate_json(text))
        return _WHOLE_FILE.validate_json(text)
    except ValidationError as error:
        raise InputError(
            f"{path} is not a COCO file: {first_fault(error)}. Correct it, or export it again."
        ) from None
