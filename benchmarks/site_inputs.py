"""Recordings, sites and labels of any size for `benchmarks.site_growth`, each made once.

Videos are tiny and the model only finds colours, so what is timed is all that is not the network.
"""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks import inputs
from benchmarks.console_store import DAYS, START_S, fill
from benchmarks.inputs import kept
from hullsight.core.arrays import Floats, Pixels
from hullsight.datasets.read.load import load_dataset
from hullsight.media.images import to_jpeg
from hullsight.watch.clips.clip import Clip
from hullsight.watch.clips.shelf import clips_folder
from hullsight.watch.events.event import new_id
from hullsight.watch.events.periods import DAY_S
from hullsight.watch.store.examples import MOST_OF_A_TYPE
from hullsight.watch.store.store import Store
from hullsight.watch.teaching.likeness import LOOK_SHAPE
from tests.support.clips import write_clip
from tests.support.graphs import our_model
from tests.support.rig import LINE

CAMERA = "camera 0"
RECORDING_S, CYCLE = 2, 100
RNG = np.random.default_rng(0)


def water(width: int = 128, height: int = 72) -> Pixels:
    """It is too dark for the model, and never the same, so a camera is not taken to be frozen."""
    shore = np.random.default_rng(0).integers(20, 100, (9, 16, 3), np.uint8)
    pixels = shore.repeat(height // 9, axis=0).repeat(width // 16, axis=1)
    return pixels + RNG.integers(0, 8, pixels.shape, np.uint8)


@kept(".onnx")
def colour_model(path: Path) -> None:
    our_model(path)


@kept()
def _scenes(folder: Path) -> None:
    """A red boat crosses in the first ten."""
    folder.mkdir()
    for number in range(CYCLE):
        pictures = [water() for _ in range(RECORDING_S)]
        for step, pixels in enumerate(pictures, RECORDING_S * number):
            pixels[40:50, 5 * step + 4 : 5 * step + 24] = (255, 0, 0) if step < 20 else 0
        write_clip(folder / f"{number}.mp4", pictures, range(0, 1000 * RECORDING_S, 1000))


@kept()
def recordings(folder: Path, count: int) -> None:
    """They follow on one another, and one in `CYCLE` holds a passage."""
    folder.mkdir()
    for number in range(count):
        start = datetime.fromtimestamp(START_S + number * RECORDING_S, UTC)
        os.link(_scenes() / f"{number % CYCLE}.mp4", folder / f"ch01_{start:%Y%m%d%H%M%S}.mp4")


@contextmanager
def _site(folder: Path, cameras: int = 1) -> Iterator[Store]:
    folder.mkdir()
    os.link(colour_model(), folder / "colours.onnx")
    os.link(_scenes() / f"{CYCLE - 1}.mp4", folder / "clip.mp4")
    text = 'model = "colours.onnx"\nkeep_days = 36500\nkeep_frames_mb = 5000\nconsole.port = 0\n'
    for number in range(cameras):
        text += f'[[cameras]]\nname = "camera {number}"\nsource = "clip.mp4"\n'
        text += f"start = 2026-01-01T00:00:00Z\n{LINE}"
    (folder / "site.toml").write_text(text)
    with closing(Store(folder / "passages.db", ZoneInfo("UTC"))) as store:
        yield store


@kept()
def cameras_site(folder: Path, cameras: int) -> None:
    with _site(folder, cameras):
        pass


@kept()
def year_site(folder: Path, passages: int) -> None:
    """Of the passages, one in 10 has an alert, one in 50 a clip, and one in 200 a check."""
    with _site(folder, cameras=4) as store:
        fill(store, passages)
        with store.writing() as connection:
            connection.execute(
                "INSERT INTO events (id, kind, time_s, camera, label, rule, ais_status, hour_s, "
                "day_s, stored_s, false_alarm) SELECT -seq, 'alert', time_s, camera, label, "
                "'rule ' || (seq % 7), ais_status, hour_s, day_s, stored_s, 0 "
                "FROM passages WHERE seq % 10 = 0"
            )
            connection.execute(
                "INSERT INTO checks (id, camera, start_s, end_s, light, lines, checked_s) "
                "SELECT seq, camera, time_s, time_s + 100, iif(seq % 3, 'day', 'night'), '[]', "
                "time_s FROM passages WHERE seq % 200 = 0"
            )
            connection.execute(
                "INSERT INTO checked_passages SELECT checks.id, events.id, time_s, place, "
                "direction, label, label, iif(seq % 11, 'right', 'missed') "
                "FROM checks JOIN events ON seq BETWEEN checks.id - 2 AND checks.id"
            )
    (shelf := clips_folder(store.path) / "events").mkdir(parents=True)
    clip = Clip(
        camera=CAMERA, start_s=0, end_s=2, from_s=0, to_s=2, moment_s=1, track=None, width=128,
        height=72, lines=(), zones=(), boxes=(),
    )  # fmt: skip
    for number in range(0, passages, 50):
        (shelf / f"{number:032x}.json").write_text(json.dumps(asdict(clip)))
        os.link(folder / "clip.mp4", shelf / f"{number:032x}.mp4")


@kept()
def taught_site(folder: Path, frames: int) -> None:
    """Each frame has five boxes, and is complete. There is an example for every fifth."""
    boxes = [{"label": f"type {n}", "xyxy": [20 * n, 40, 20 * n + 15, 50]} for n in range(5)]
    described = {"width": 128, "height": 72, "masks": {"water": [[[0, 0.2], [1, 0.3], [1, 1]]]}}
    with _site(folder) as store, store.writing() as connection:
        for number in range(frames):
            id_, time_s, jpeg = new_id(), START_S + number * DAYS * DAY_S / frames, to_jpeg(water())
            look = np.full((*LOOK_SHAPE, 3), RNG.integers(255), np.uint8).tobytes()
            connection.execute(
                "INSERT INTO teaching_frames VALUES (?, ?, ?, 'new light', 'complete', 1, ?, ?, "
                "?, ?, ?)",
                [id_, CAMERA, time_s, len(jpeg), time_s, json.dumps(described),
                 json.dumps({"boxes": boxes}), look],
            )  # fmt: skip
            connection.execute("INSERT INTO teaching_pictures VALUES (?, '', ?)", [id_, jpeg])
            if number % 5 == 0:
                connection.execute(
                    "INSERT INTO examples (passage, label, source, vessel, camera, time_s, view) "
                    "VALUES (?1, ?2, 'person', ?1, ?3, ?4, ?5)",
                    [id_, f"type {number // 5 // MOST_OF_A_TYPE}", CAMERA, time_s, jpeg],
                )


@kept()
def tool_export(folder: Path, tool: str, count: int) -> None:
    """1080p pictures with about 20 boxes each, as CVAT, LabelMe or Label Studio saves them."""
    samples = load_dataset(inputs.data_set(count - 1, 1, 1)).samples()
    folder.mkdir()
    for sample in samples:
        os.link(sample.path, folder / sample.path.name)
    pictures = {sample.path.name: sample.xyxy.astype(float).round(1) for sample in samples}
    for name, text in _WRITERS[tool](pictures):
        (folder / name).write_text(text)


def _cvat(pictures: dict[str, Floats]) -> Iterator[tuple[str, str]]:
    box = '<box label="ship" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>\n'
    images = (
        f'<image name="{name}">{"".join(box.format(*row) for row in xyxy)}</image>'
        for name, xyxy in pictures.items()
    )
    yield "annotations.xml", f"<annotations><version>1.1</version>{''.join(images)}</annotations>"


def _labelme(pictures: dict[str, Floats]) -> Iterator[tuple[str, str]]:
    for name, xyxy in pictures.items():
        corners = xyxy.reshape(-1, 2, 2).tolist()
        shapes = [{"label": "ship", "shape_type": "rectangle", "points": it} for it in corners]
        yield f"{Path(name).stem}.json", json.dumps({"shapes": shapes, "imagePath": name})


def _label_studio(pictures: dict[str, Floats]) -> Iterator[tuple[str, str]]:
    def result(left: float, top: float, right: float, bottom: float) -> dict[str, object]:
        value = {"x": left, "y": top, "width": right - left, "height": bottom - top}
        return {"from_name": "label", "value": value | {"rectanglelabels": ["ship"]}}

    tasks = [
        {"data": {"image": name}, "annotations": [{"result": [result(*row) for row in percent]}]}
        for name, xyxy in pictures.items()
        for percent in [xyxy / (19.2, 10.8, 19.2, 10.8)]
    ]
    yield "project.json", json.dumps(tasks)


_WRITERS = {"CVAT": _cvat, "LabelMe": _labelme, "Label Studio": _label_studio}
TOOLS = tuple(_WRITERS)
