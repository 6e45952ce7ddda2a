"""Labelled pictures, whatever format they were read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hullsight.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False, slots=True)
class Sample:
    """One picture and its boxes, in pixels of the upright picture."""

    path: Path
    width: int
    height: int
    xyxy: Floats
    """[N, 4]"""
    class_ids: Ints
    """[N], indices into the data set's classes."""
    crowd: Bools
    """[N]. A crowd box is neither a target nor background."""


@dataclass(frozen=True)
class ClassTags:
    """What CPG's similarity matrix is built from."""

    state_group: str | None = None
    hull_family: str | None = None
    vessel: bool = True


@dataclass(frozen=True)
class Dataset:
    source: Path
    classes: tuple[str, ...]
    splits: Mapping[str, Sequence[Sample]]
    """Named `train`, `val` and `test`, of which any may be absent."""
    class_tags: Mapping[str, ClassTags] = field(default_factory=dict)
    similarity: tuple[tuple[float, ...], ...] | None = None
    """CPG's matrix, where the data set's file gives it outright."""
