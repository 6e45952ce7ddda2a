"""Labelled pictures, whatever format they were read from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from hullsight.core import boxes
from hullsight.core.arrays import Bools, Floats, Ints
from hullsight.core.errors import InputError

SPLITS = ("train", "val", "test")
_ON_LABEL_IOU = 0.5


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
    ignored: Floats = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    """[M, 4], regions that nobody has labelled, and which are no background. Boxes may overlap."""
    camera: str | None = None
    time_s: float | None = None
    """Unix time."""

    @property
    def is_partial(self) -> bool:
        return len(self.ignored) > 0

    def ignores(self, xyxy: Floats) -> Bools:
        """Whether each found box is centred in an ignored region, and is on no labelled box."""
        centres = boxes.centres(xyxy)[:, None]
        is_within = (self.ignored[:, :2] <= centres) & (centres <= self.ignored[:, 2:])
        is_on_label = boxes.ious(xyxy, self.xyxy) >= _ON_LABEL_IOU
        return np.asarray(np.any(is_within.all(axis=2), axis=1) & ~is_on_label.any(axis=1))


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
    unreadable: tuple[Path, ...] = ()
    """Pictures that were left out because they are missing or damaged."""

    def samples(self) -> list[Sample]:
        """Each picture once, even if the set lists it in several splits."""
        return list({s.path: s for split in self.splits.values() for s in split}.values())

    def without(self, damaged: Collection[Path]) -> "Dataset":
        """Leave out pictures with damage that their headers did not show."""
        unreadable = dict.fromkeys([*self.unreadable, *damaged])
        splits = {
            split: kept
            for split, samples in self.splits.items()
            if (kept := [sample for sample in samples if sample.path not in unreadable])
        }
        return replace(self, splits=splits, unreadable=tuple(unreadable))

    def require_apart(self, out: Path, given: Path) -> None:
        """Refuse an `out` in the folder `given` or among the pictures, which plots would join."""
        folders = {sample.path.parent for sample in self.samples()} - {self.source.parent}
        for folder in (given.expanduser(), *folders):
            if out.resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"{out} lies in the data set's folder {folder}. Give another --out."
                )

    def require_all_readable(self) -> None:
        """Fail at the end of a command, so that its exit status tells of pictures left out."""
        if self.unreadable:
            raise InputError(
                f"{len(self.unreadable):,} of the pictures could not be read and took no part, the "
                f"first being {self.unreadable[0]}. `hullsight data check` lists them."
            )
