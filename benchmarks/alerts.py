"""How rules fare on real tracks: one alert for each vessel, and speeds and AIS on FVessel.

    python -m benchmarks.alerts --model OLD.onnx

The boxes are those of `benchmarks.counting`. Without a model they are the true ones.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.counting import Boxes, frames_of, model_boxes, true_boxes
from benchmarks.peers import DATA
from hullsight.core.boxes import ious
from hullsight.inference.detector import Detector
from hullsight.inference.predictor import Shape
from hullsight.watch.ais.feed import Feed, open_feed
from hullsight.watch.counting.casebook import Casebook
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.events.event import Event, EventKind
from hullsight.watch.site.rules import Rule
from hullsight.watch.site.settings import AisSettings
from tests.support.ais_runs import CLIP_SIZE, CLIP_START_S, clip_calibration, write_clip_log
from tests.support.scenes import ScriptedCamera, blank, camera, detections

SIDE = 0.3
"""The share of the picture to the left of the zone, and to its right."""
LEAST_OVERLAP = 0.1


def events(
    boxes: Boxes,
    shape: Shape,
    side: float,
    rules: Iterable[dict[str, Any]],
    conf: float = 0.25,
    feed: Feed | None = None,
    **keys: Any,
) -> list[Event]:
    zone = {"name": "zone", "points": [[side, 0], [1 - side, 0], [1 - side, 1], [side, 1]]}
    settings = camera(lines=[], zones=[zone], **keys)
    casebook = Casebook(Rule(name=str(it), cameras="north", zone="zone", **it) for it in rules)
    watched = ScriptedCamera(settings, conf=conf)
    watched.counter = EventCounter(settings, feed, casebook)
    return [it.event for at_s, found in boxes for it in watched.see(found, at_s, blank(*shape))]


def labelled_vessel(event: Event, tracks: list[np.ndarray]) -> int | None:
    """The one whose box it overlaps most. A track's rows are a time and a box."""
    overlaps = {
        number: ious(np.array([event.box]), np.array([box])).item()
        for number, (times_s, *edges) in enumerate(track.T for track in tracks)
        if times_s[0] - 2 <= event.time_s <= times_s[-1] + 2
        for box in [[np.interp(event.time_s, times_s, edge) for edge in edges]]
    }
    best = max(overlaps, key=overlaps.__getitem__, default=None)
    return best if best is not None and overlaps[best] >= LEAST_OVERLAP else None


def once_each(detector: Detector | None) -> None:
    totals = defaultdict[EventKind, Counter[str]](Counter)
    for clip in sorted(DATA.glob("clips/*.mp4")):
        labels = json.loads(clip.with_suffix(".json").read_text())["tracks"]
        tracks = [np.array(track["boxes"]) for track in labels]
        middles = [(track[:, 1] + track[:, 3]) / 2 for track in tracks]
        inside = {n for n, x in enumerate(middles) if (abs(x - 0.5) < 0.48 - SIDE).any()}
        boxes = model_boxes(clip, detector) if detector else true_boxes(clip, {})
        raised = events(boxes, frames_of(clip)[1], SIDE, [{}], detector.conf if detector else 0.25)
        for kind in (EventKind.ENTERED, EventKind.ALERT):
            found = Counter(labelled_vessel(it, tracks) for it in raised if it.kind is kind)
            unlabelled, missed = found.pop(None, 0), len(inside - found.keys())
            repeats = found.total() - len(found)
            totals[kind].update(
                vessels=len(inside), missed=missed, repeats=repeats, unlabelled=unlabelled
            )
    for kind, counts in totals.items():
        print(kind, dict(counts))


def on_fvessel(clip: Path, folder: Path) -> None:
    rows = np.loadtxt(clip / "clip-01_gt_fusion.txt", delimiter=",")
    ships = defaultdict(list)
    for second, _, left, top, width, height in rows[:, :6].tolist():
        ships[CLIP_START_S + second].append((left, top, left + width, top + height, 0.9, 0))
    rules = [{"no_ais": True}, *({"speed_above_kn": knots} for knots in (2, 4, 6, 8))]
    for without in (None, *sorted(set(map(int, rows[:, 1])))):
        log = write_clip_log(clip, folder / "clip.nmea", without)
        boxes = ((time_s, detections(ships[time_s])) for time_s in sorted(ships))
        with open_feed(AisSettings(source=str(log), silence_s=30)) as feed:
            raised = events(
                boxes, CLIP_SIZE, 0, rules, feed=feed, calibration=clip_calibration(clip)
            )
        print(f"Without the reports of {without}:" if without else "With all reports:")
        for alert in (it.to_json() for it in raised if it.kind is EventKind.ALERT):
            print(" ", *(alert[key] for key in ("rule", "mmsi", "speed_kn", "speed_error_kn")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", help="a model's file; without it, true boxes")
    model = parser.parse_args().model
    once_each(Detector(model) if model else None)
    with TemporaryDirectory() as folder:
        on_fvessel(DATA / "fvessel" / "clip-01", Path(folder))


if __name__ == "__main__":
    main()
