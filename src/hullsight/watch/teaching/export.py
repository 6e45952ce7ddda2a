"""Exports labelled frames and corrected passages as a data set for the next `train`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZipFile

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.core.boxes import areas
from hullsight.core.errors import InputError
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.datasets.folders import name_key
from hullsight.datasets.read.load import load_dataset
from hullsight.datasets.write import write_dataset
from hullsight.tracking.false_alarms import Masks
from hullsight.tracking.track import Box
from hullsight.watch.events.event import Event
from hullsight.watch.events.periods import iso_time
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import find_passages
from hullsight.watch.store.store import Store
from hullsight.watch.teaching.frames import BoxKind, Status, find_frames, frame_jpeg
from hullsight.watch.teaching.regions import unknown_regions, unmasked_cells

FOLDER = "corrections"
_COMPLETE = "_complete"


@dataclass(frozen=True, eq=False)
class _Picture:
    """A frame, and what people have said of it."""

    id: str
    camera: str
    time_s: float
    jpeg: bytes
    shape: tuple[int, int]
    vessels: list[tuple[str, Box]]
    water: Floats
    """[N, 4], where there is no vessel but those with a box."""
    doubted: list[Box]
    is_complete: bool = False


def write_training_set(
    store: Store, model_classes: Sequence[str], folder: Path, camera: str | None = None
) -> Dataset:
    """Write a YOLO set into a new folder, and give it back, oldest picture first.

    The model's classes keep their ids, and new types follow.
    """
    if any(folder.glob("*")):
        raise InputError(f"{folder} is not empty. Give a new folder.")
    classes = {name_key(name): name for name in model_classes}
    pictures = chain(_labelled_frames(store, camera), _corrected_frames(store, camera))
    with TemporaryDirectory() as scratch:
        samples: dict[bytes, Sample] = {}
        for picture in pictures:  # Several passages may share a frame.
            if (digest := sha256(picture.jpeg).digest()) not in samples:
                samples[digest] = _to_sample(picture, classes, Path(scratch))
        if not samples:
            raise InputError(
                "There is nothing to learn from yet. Correct a type, mark a passage as not a "
                "vessel, or label a frame in Teach."
            )
        splits = {"train": list(samples.values())}
        write_dataset(Dataset(store.path, tuple(classes.values()), splits), folder, "yolo")
    written = load_dataset(folder)
    oldest_first = sorted(written.samples(), key=lambda sample: sample.time_s or 0)
    return Dataset(written.source, written.classes, {"train": oldest_first})


def write_corrections(store: Store, model_classes: Sequence[str], archive: IO[bytes]) -> None:
    """Write the same set as a zip of one folder."""
    with TemporaryDirectory() as scratch:
        write_training_set(store, model_classes, folder := Path(scratch, FOLDER))
        with ZipFile(archive, "w") as zipped:
            for path in sorted(folder.rglob("*")):
                zipped.write(path, path.relative_to(scratch))


def is_complete(sample: Sample) -> bool:
    """Whether a person marked this exported frame as complete, so that a model can be scored."""
    return sample.path.stem.endswith(_COMPLETE)


def _labelled_frames(store: Store, camera: str | None) -> Iterator[_Picture]:
    for frame in find_frames(store, camera):
        boxes, shape = frame.labels.boxes, (frame.width, frame.height)
        vessels = [(box.label, box.xyxy) for box in boxes if box.kind is BoxKind.VESSEL]
        doubted = [box.xyxy for box in boxes if box.kind is not BoxKind.VESSEL]
        is_whole = frame.status is Status.COMPLETE
        teaches = is_whole or (frame.status is Status.DRAFT and vessels)
        if teaches and (jpeg := frame_jpeg(store, frame.id)):
            masks = Masks() if frame.labels.covers_masked else frame.masks
            water = unmasked_cells(masks, *shape) if is_whole else _rows([])
            origin = frame.id, frame.camera, frame.time_s
            yield _Picture(*origin, jpeg, shape, vessels, water, doubted, is_whole)


def _corrected_frames(store: Store, camera: str | None) -> Iterator[_Picture]:
    passages = [it for it in store.withdrawn_corrections() if camera in (None, it.camera)]
    passages += find_passages(store, EventQuery(camera=camera, corrected=True), newest_first=False)
    # What was said of a vessel also holds where it shows in another's frame.
    said = defaultdict(list)
    for passage in sorted(passages, key=lambda it: it.corrected_s or 0):
        said[passage.track].append(passage)
    for passage in passages:
        if not (frame := store.whole_frame(passage.id)):
            continue
        vessels, water, doubted = [], [], []
        for box in frame.boxes:
            if not (box.track and said.get(box.track) and areas(_rows([box.xyxy]))[0] > 0):
                doubted.append(box.xyxy)
            elif label := _type_of(said[box.track], box.label):
                vessels.append((label, box.xyxy))
            else:
                water.append(box.xyxy)
        if vessels or water:
            origin, shape = (
                (passage.id, passage.camera, passage.time_s),
                (frame.width, frame.height),
            )
            yield _Picture(*origin, frame.jpeg, shape, vessels, _rows(water), doubted)


def _type_of(passages: Sequence[Event], detected: str) -> str | None:
    """What one track is, by its corrected passages, of which the latest is last. None is water.

    It is water only if all of them say so, as a vessel may be a false alarm on one line alone.
    """
    if not (afloat := [passage for passage in passages if not passage.is_water]):
        return None
    retyped = [passage for passage in afloat if passage.label != passage.detected_label]
    return (retyped or afloat)[-1].label or detected


def _to_sample(picture: _Picture, classes: dict[str, str], folder: Path) -> Sample:
    """Save the picture in `folder`, and add its new types to `classes`, which is by `name_key`."""
    for label, _ in picture.vessels:
        classes.setdefault(name_key(label), label)
    ids = np.array([list(classes).index(name_key(label)) for label, _ in picture.vessels], int)
    xyxy = _rows([box for _, box in picture.vessels])
    known = np.vstack([picture.water, xyxy])
    ignored = unknown_regions(known, _rows(picture.doubted), *picture.shape)
    (path := folder / _file_name(picture)).write_bytes(picture.jpeg)
    crowd = np.zeros(len(xyxy), bool)
    return Sample(path, *picture.shape, xyxy, ids, crowd, ignored, picture.camera, picture.time_s)


def _file_name(picture: _Picture) -> str:
    """With the camera and the date, by which `data split` keeps like pictures together."""
    camera = re.sub(r"\W+", "-", picture.camera)[:40].strip("-") or "camera"
    moment = iso_time(picture.time_s)[:19].replace(":", "")
    return f"{camera}_{moment}_{picture.id[-8:]}{_COMPLETE * picture.is_complete}.jpg"


def _rows(boxes: Sequence[Box]) -> Floats:
    return np.array(boxes, np.float32).reshape(-1, 4)
