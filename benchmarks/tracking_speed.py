"""From a 1080p H.264 file to tracks, beside `yolo track` with YOLO26n in each CPU format.

    .peers/bin/python -m benchmarks.tracking_speed [--model M] [--int8 M]

Both see 640x384 and use every core. The peer gets ByteTrack, its quickest tracker, and its random
weights find nothing, so that tracker has no work. Loading a model is not timed.
"""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import cyclopts

from benchmarks.peer_exports import HEIGHT_WIDTH, exported
from benchmarks.peers import WORK, ultralytics
from benchmarks.watch_cameras import CLIP, make_clip
from hullsight import Detector
from hullsight.core.cores import usable_cores
from hullsight.jobs.detector_options import DetectorOptions
from hullsight.jobs.sources import find_sources
from hullsight.jobs.track import video_job
from hullsight.jobs.track_options import TrackOptions


@dataclass
class Entrant:
    name: str
    run: Callable[[Path], object]
    int8: bool
    is_peer: bool
    frame_rates: list[float] = field(default_factory=list)
    cpu_s: float = 0.0

    @property
    def fps(self) -> float:
        return statistics.median(self.frame_rates)


def main(
    model: Path | None = None, int8: Path | None = None, frames: int = 90, turns: int = 3
) -> None:
    """Race the bundled model, or `model`, and its `int8` export against the peer's INT8."""
    video, warm_up, classes = clip(frames), clip(4), len(Detector(model).card.classes)
    entrants = [*ours(model, False), *theirs(classes, False)]
    if int8:
        entrants += [*ours(int8, True), *theirs(classes, True)]
    for _, entrant in product(range(turns), entrants):
        entrant.run(warm_up)
        start, cpu_start = time.perf_counter(), time.process_time()
        entrant.run(video)
        entrant.frame_rates.append(frames / (time.perf_counter() - start))
        entrant.cpu_s += time.process_time() - cpu_start

    print(f"\n{usable_cores()} cores, median of {turns} runs over {frames} frames\n")
    print("| Tracker | Numbers | CPU ms a frame | Frames a second | Against the fastest peer |")
    print("|---" * 5 + "|")
    for entrant in entrants:
        best = max(e.fps for e in entrants if e.is_peer and e.int8 == entrant.int8)
        numbers = "INT8" if entrant.int8 else "float"
        print(
            f"| {entrant.name} | {numbers} | {entrant.cpu_s * 1000 / frames / turns:.1f} "
            f"| {entrant.fps:.1f} | {entrant.fps / best:.2f}x |"
        )


def ours(model: Path | None, int8: bool) -> Iterator[Entrant]:
    def run(job: Callable[..., object], video: Path) -> object:
        return job(find_sources([video])[0])

    options = TrackOptions(mot=WORK / "tracks.txt")
    for backend in ("onnxruntime", "openvino"):
        job = video_job(DetectorOptions(model, "640x384", backend=backend, device="cpu"), options)
        yield Entrant(f"Hullsight, {backend}", partial(run, job), int8, is_peer=False)


def theirs(classes: int, int8: bool) -> Iterator[Entrant]:
    def run(model: Any, video: Path) -> int:
        settings = {"imgsz": HEIGHT_WIDTH, "device": "cpu", "tracker": "bytetrack.yaml"}
        return sum(1 for _ in model.track(video, stream=True, verbose=False, **settings))

    for form, end_to_end in product(("onnx", "openvino"), (False, True)):
        path = exported("yolo26n", classes, form, int8, end_to_end)
        name = f"Ultralytics yolo26n{' end-to-end' * end_to_end}, {form}"
        yield Entrant(name, partial(run, ultralytics().YOLO(path, task="detect")), int8, True)


def clip(frames: int) -> Path:
    """The start of the generated 4 Mbit/s camera recording."""
    if not CLIP.exists():
        make_clip()
    path = CLIP.with_stem(f"{CLIP.stem}-{frames}")
    cut = ["-stream_loop", "-1", "-i", str(CLIP), "-frames:v", str(frames), "-c", "copy", str(path)]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *cut], check=True)
    return path


if __name__ == "__main__":
    cyclopts.run(main)
