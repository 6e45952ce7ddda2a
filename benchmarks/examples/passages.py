"""Vessels of known type as the bundled detector and the tracker see them."""

import json
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice

import numpy as np

from benchmarks.peers import DATA, WORK
from hullsight.core import boxes
from hullsight.core.arrays import Floats, Pixels
from hullsight.datasets.dataset import Sample
from hullsight.datasets.read.load import load_dataset
from hullsight.inference.detector import Detector
from hullsight.media.crops import vessel_view
from hullsight.media.decoding import DecodedFrame
from hullsight.media.images import read_image
from hullsight.media.video import decode_video
from hullsight.tracking.video import VideoTracker
from hullsight.watch.counting.photos import Shot
from hullsight.watch.counting.track_names import merit_of
from tests.support.scenes import frame_of

TOWN_DAYS = "0104", "0105", "1012"
PHOTOS_OF_A_TYPE = 50
_LONGEST_SKIP, _STEP_S = 4, 2.0

Labelled = tuple[DecodedFrame, Floats, list[str]]
"""A frame, its true boxes in shares of its sides, and their types."""


@dataclass(frozen=True, eq=False)
class View:
    time_s: float
    merit: float
    off_centre: float
    pixels: Pixels


@dataclass(frozen=True, eq=False)
class Passage:
    scene: str
    day: str
    label: str
    model_label: str
    views: list[View]


def all_passages() -> list[Passage]:
    """They are found once, in about two minutes, and kept in runs/benchmarks."""
    if not (path := WORK / "example-passages.pickle").exists():
        detector = Detector(threads=1, tiles=False)
        found = [*_river(detector), *_town(detector), *_web_photos(detector)]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(found))
    return list(pickle.loads(path.read_bytes()))


def _river(detector: Detector) -> Iterator[Passage]:
    def labelled(frame: DecodedFrame) -> Labelled:
        here = [(box, label) for at_s, box, label in truth if abs(at_s - frame.time_s) < 0.1]
        return frame, np.array([box for box, _ in here]), [label for _, label in here]

    for clip in sorted(DATA.glob("clips/river-*.mp4")):
        tracks = json.loads(clip.with_suffix(".json").read_text())["tracks"]
        truth = [(at_s, box, it["type"]) for it in tracks for at_s, *box in it["boxes"]]
        yield from _followed(detector, map(labelled, decode_video(clip)), *clip.stem.split("-")[:2])


def _town(detector: Detector) -> Iterator[Passage]:
    """Pictures with consecutive numbers are played as video."""

    def number(sample: Sample) -> int:
        return int(sample.path.stem[5:])

    def labelled(sample: Sample) -> Labelled:
        frame = frame_of(read_image(sample.path))
        labels = [dataset.classes[index] for index in sample.class_ids]
        shares = sample.xyxy / (frame.shape * 2)
        return replace(frame, time_s=_STEP_S * number(sample)), shares, labels

    dataset = load_dataset(DATA / "seaships")
    for day in TOWN_DAYS:
        samples = (it for split in dataset.splits.values() for it in split)
        ordered = sorted((it for it in samples if it.path.name.startswith(day)), key=number)
        breaks = np.cumsum(np.diff(list(map(number, ordered)), prepend=0) > _LONGEST_SKIP)
        for _, run in groupby(zip(breaks, ordered, strict=True), key=lambda it: it[0]):
            yield from _followed(detector, (labelled(it) for _, it in run), "town", day)


def _web_photos(detector: Detector) -> Iterator[Passage]:
    """The surest box of each photo, named by its folder. Alternate photos stand for two days."""
    for folder in sorted((DATA / "web-types" / "images").iterdir()):
        for index, path in enumerate(islice(sorted(folder.iterdir()), PHOTOS_OF_A_TYPE)):
            if len(found := detector(pixels := read_image(path))):
                shares = found.xyxy[0] / (pixels.shape[1::-1] * 2)
                view = View(0, 1, 0, vessel_view(pixels, shares.tolist()))
                yield Passage("web", "ab"[index % 2], folder.name, found.labels[0], [view])


def _followed(
    detector: Detector, frames: Iterable[Labelled], scene: str, day: str
) -> Iterator[Passage]:
    """The tracks that lie on a labelled vessel of one type in most frames, and in at least two."""
    video, views = VideoTracker(detector), defaultdict[int, list[View]](list)
    types, voted = defaultdict[int, Counter[str]](Counter), dict[int, str]()
    for frame, shares, labels in frames:
        tracked, pixels = video.update(frame), frame.pixels()
        for track in tracked.visible:
            voted[track.id] = track.label
            box = (shot := Shot(track, tracked)).shares()
            off_centre, view = abs(box[0] + box[2] - 1), vessel_view(pixels, box)
            views[track.id].append(View(frame.time_s, merit_of(shot), off_centre, view))
            overlaps = boxes.ious(np.array([box]), shares.reshape(-1, 4))[0]
            if overlaps.max(initial=0) >= 0.5:
                types[track.id][labels[overlaps.argmax()]] += 1
    for track_id, votes in types.items():
        [(label, count)] = votes.most_common(1)
        if count >= 2 and 2 * count > len(views[track_id]):
            yield Passage(scene, day, label, voted[track_id], views[track_id])
