"""Pictures that must stay in one split, told from their origins, their names and what they show."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from hullsight.core.arrays import Ints
from hullsight.core.errors import InputError
from hullsight.datasets.audit.views import Links, components
from hullsight.datasets.dataset import SPLITS, Sample
from hullsight.datasets.folders import inner_folders, name_key, place

_ROBOFLOW_SUFFIX = re.compile(r"(_(jpe?g|png|bmp|webp|tiff?))?\.rf\.[0-9a-z]+$", re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_./]?(0[1-9]|1[0-2])[-_./]?(0[1-9]|[12]\d|3[01])")
_FRAME_NUMBER = re.compile(r"[\W_]*\d+\)?$")
_STRETCHES = 20


@dataclass(frozen=True)
class _Origin:
    """Where a picture is from, as far as its path and the set's pictures.csv tell."""

    folder: tuple[str, ...]
    """From below the one that holds them all."""
    sample: Sample

    @property
    def file(self) -> Path:
        return self.sample.path

    @property
    def stem(self) -> str:
        return name_key(_ROBOFLOW_SUFFIX.sub("", self.file.stem))

    def original(self) -> Hashable:
        """What Roboflow's augmented copies of a picture share."""
        return self.stem if _ROBOFLOW_SUFFIX.search(self.file.stem) else None

    def day(self) -> Hashable:
        date = _DATE.search(self.stem) or _DATE.search("/".join(self.folder))
        if not date and self.sample.time_s is not None:
            date = _DATE.match(datetime.fromtimestamp(self.sample.time_s, UTC).isoformat())
        return date and date.groups()

    def clip(self) -> Hashable:
        """The folder, and the name without its frame number."""
        return self._in_folder(self.folder, _FRAME_NUMBER.sub("", self.stem))

    def camera(self) -> Hashable:
        """Unless it is stated, as for a clip, but without the date and all that follows it."""
        if self.sample.camera:
            return self.sample.camera
        undated = _DATE.sub("", "/".join(self.folder)).split("/")
        date = _DATE.search(self.stem)
        name = self.stem[: date.start()] if date else _FRAME_NUMBER.sub("", self.stem)
        return self._in_folder(undated, name)

    @staticmethod
    def _in_folder(folder: Sequence[str], name: str) -> Hashable:
        key = (*(word for word in place(folder) if word not in SPLITS), name)
        return key if any(key) else None

    def matching(self, pattern: re.Pattern[str]) -> Hashable:
        name = self.file.name
        match = pattern.search(name) or pattern.search("/".join((*self.folder, name)))
        return match and (match.groups() or match[0])


def find_groups(samples: Sequence[Sample], views: Ints, originals: Ints, by: str) -> Ints:
    """A number for each picture. Duplicates and Roboflow's copies share one whatever `by` is."""
    paths = [sample.path for sample in samples]
    origins = list(map(_Origin, inner_folders(paths), samples))
    links = [_links(originals.tolist()), _links([each.original() for each in origins])]
    if by in ("camera", "view"):
        links.append(_links(views.tolist()))
    if by == "stretch":
        links.append(_links(_stretches(paths, views)))
    elif by != "view":
        keys = _keys(origins, by)
        # A picture whose name says nothing stays with the others of its view.
        links.append(_links([key or view for key, view in zip(keys, views.tolist(), strict=True)]))
    return components(len(paths), links)


def _keys(origins: list[_Origin], by: str) -> list[Hashable]:
    if by in ("camera", "day", "clip"):
        keys = [getattr(each, by)() for each in origins]
    else:
        try:
            pattern = re.compile(by)
        except re.error as error:
            raise InputError(f"--group-by '{by}' is no regular expression: {error}.") from None
        keys = [each.matching(pattern) for each in origins]
    if not any(keys) and by != "camera":
        raise InputError(
            f"--group-by '{by}' finds nothing in names such as {origins[0].file.name}. Give "
            "camera, day, clip, view, stretch, or a regular expression that matches them."
        )
    return keys


def _stretches(paths: Sequence[Path], views: Ints) -> list[Hashable]:
    """Each view cut into runs of neighbouring names, which are most often neighbours in time."""
    length = max(len(paths) // _STRETCHES, 1)
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)) for path in paths]
    seen: Counter[int] = Counter()
    keys: list[Hashable] = [None] * len(paths)
    for index in sorted(range(len(paths)), key=padded.__getitem__):
        view = int(views[index])
        keys[index] = view, seen[view] // length
        seen[view] += 1
    return keys


def _links(keys: Sequence[Hashable]) -> Links:
    """From each picture to the first with its key. None is no key."""
    first: dict[Hashable, int] = {}
    targets = [index if k is None else first.setdefault(k, index) for index, k in enumerate(keys)]
    return np.arange(len(keys)), np.array(targets)
