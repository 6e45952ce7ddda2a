"""A set's data.yaml."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from hullsight.core.errors import InputError, describe_faults
from hullsight.core.text import decode_text
from hullsight.datasets.dataset import SPLITS, ClassTags
from hullsight.datasets.folders import name_key, split_named
from hullsight.datasets.labels import read_limited

MAX_VALUES = 200_000


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    path: str = ""
    train: list[str] = []
    val: list[str] = []
    test: list[str] = []
    partial: dict[Literal["train", "val", "test"], str] = {}
    """Each split's folder of partly labelled pictures, which other tools must not read."""
    nc: int | None = None
    names: dict[int, str] = {}
    class_tags: dict[str, ClassTags] = {}
    similarity: list[list[float]] | None = None

    def entries(self) -> list[tuple[str, str]]:
        """Each folder or file that it names, after its split."""
        whole = [(split, entry) for split in SPLITS for entry in getattr(self, split)]
        return [*whole, *self.partial.items()]

    @field_validator("train", "val", "test", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("names", mode="before")
    @classmethod
    def _list_or_map(cls, value: object) -> object:
        return dict(enumerate(value)) if isinstance(value, list) else value


class _Loader(yaml.BaseLoader):
    """Keeps every value a string, so that a class called `no` or `010` stays as it was typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value in seen:
                raise yaml.MarkedYAMLError(None, None, "a repeated key", key.start_mark)
            seen.add(key.value if isinstance(key.value, str) else None)
        return super().construct_mapping(node, deep)


def read_config(path: Path, encoding: str | None) -> Config:
    document = _parse(path, decode_text(read_limited(path, "data.yaml"), path, encoding))
    if not isinstance(document, dict):
        raise InputError(f"{path} does not describe a data set. It needs `train:` and `names:`.")
    known: dict[str, object] = {}
    for key, value in document.items():
        name = name_key(key) if name_key(key) in Config.model_fields else split_named([key])
        if name and value not in ("", "~", "null", "None") and (name not in known or name == key):
            known[name] = value
    if "kpt_shape" in document:
        raise InputError(f"{path} describes keypoints (`kpt_shape`). Export the set as boxes.")
    try:
        config = Config.model_validate(known)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)}. Correct it.") from None
    _check_classes(path, config)
    return config


def _parse(path: Path, text: str) -> object:
    try:
        document = yaml.load(text.expandtabs().replace("\u00a0", " "), _Loader)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a data.yaml. Check it.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(
            f"{where}: not valid YAML ({getattr(error, 'problem', 'a control character')}). "
            "Indent its entries alike, and put a path with backslashes in single quotes or none."
        ) from None
    # Aliases let a small file stand for a huge one.
    values = [document]
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > MAX_VALUES:
            raise InputError(f"{path} holds more than {MAX_VALUES:,} values. Check the file.")
    return document


def _check_classes(path: Path, config: Config) -> None:
    count = len(config.names)
    if count and config.nc not in (None, count):
        raise InputError(f"{path} has nc: {config.nc} but {count} names. Make them agree.")
    if config.similarity is None:
        return
    if not count or [len(row) for row in config.similarity] != [count] * count:
        raise InputError(f"{path}: `similarity` needs a row and a column for each of `names`.")
    matrix = np.array(config.similarity)
    if not (np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)) or (
        np.abs(matrix).max() > 1
    ):
        raise InputError(
            f"{path}: `similarity` must be symmetric, with values from -1 to 1 and 1 on the "
            "diagonal. Correct it."
        )
