"""Each job that Ultralytics also does, beside it, at 640x384 and with every core for each.

    HULLSIGHT_DATA=DIR .peers/bin/python -m benchmarks.side_by_side [JOB ...] [--turns N]

We run the bundled model, and it runs YOLO26n. Its random weights find nothing, which spares it the
work on boxes, except where both are made to report 300.
"""

import logging
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import cyclopts
import httpx

from benchmarks import inputs, side_by_side_data
from benchmarks.peer_exports import HEIGHT_WIDTH, exported
from benchmarks.peers import WORK, ultralytics
from benchmarks.race import HEADER, Entrants, Race
from benchmarks.watch_cameras import FPS
from hullsight import evaluate
from hullsight.batch.detect import detect
from hullsight.batch.options import DetectOptions, TrackOptions
from hullsight.batch.track import TrackJob
from hullsight.core.threads import thread_map
from hullsight.inference.detector import batch_detector
from hullsight.inference.options import DetectorOptions
from hullsight.media.sources import find_sources
from hullsight.watch.site.settings import ConsoleSettings
from hullsight.web.app import detector_app
from hullsight.web.server import open_port

OUT = WORK / "side_by_side"
_PEER_FORMS = {"NMS": (False, 1), "End-to-end": (True, 1), "Batches of 4": (False, 4)}
_PEER = {"imgsz": HEIGHT_WIDTH, "device": "cpu", "verbose": False, "project": OUT, "exist_ok": True}
_servers = ExitStack()
_track_job = cache(TrackJob)

Job = Callable[[DetectorOptions, Path], object]


def ours(
    job: Job,
    model: Path | None = None,
    **settings: Any,
) -> Entrants:
    settings = {"size": "640x384", "device": "cpu", **settings}
    backends: Any = "onnxruntime", "openvino"
    return {
        name: partial(job, DetectorOptions(model, backend=name, **settings)) for name in backends
    }


def theirs(
    job: Callable[..., object], classes: int = 1, int8: bool = False, **settings: Any
) -> Entrants:
    """In OpenVINO, which `benchmarks.inference` shows to be its fastest format."""
    entrants = {}
    for name, (end_to_end, batch) in _PEER_FORMS.items():
        path = exported("yolo26n", classes, "openvino", int8, end_to_end, batch)
        model = ultralytics().YOLO(path, task="detect")
        entrants[name] = partial(job, model, **_PEER | {"batch": batch} | settings)
    return entrants


def our_detect(detector: DetectorOptions, path: Path, **options: Any) -> None:
    deque(detect(find_sources([path]), detector, DetectOptions(**options)), 0)


def their_detect(model: Any, path: Path, **settings: Any) -> None:
    deque(model.predict(path, stream=True, **settings), 0)


def our_calls(options: DetectorOptions, folder: Path) -> None:
    deque(map(batch_detector(options, callers=1), folder.iterdir()), 0)


def their_calls(model: Any, folder: Path, **settings: Any) -> None:
    deque(map(partial(model.predict, **settings), folder.iterdir()), 0)


def our_posts(options: DetectorOptions, folder: Path, clients: int) -> None:
    url, client = _server(options)

    def post(path: Path) -> None:
        client.post(f"{url}/detect", content=path.read_bytes()).raise_for_status()

    deque(thread_map(post, folder.iterdir(), clients), 0)


@cache
def _server(options: DetectorOptions) -> tuple[str, httpx.Client]:
    port = _servers.enter_context(open_port(ConsoleSettings(port=0)))
    url = _servers.enter_context(port.serving(detector_app(options)))
    return url, _servers.enter_context(httpx.Client(trust_env=False, timeout=60))


def our_track(detector: DetectorOptions, video: Path, annotated: Path | None = None) -> None:
    options = TrackOptions(mot=OUT / "tracks.txt", annotated=annotated)
    _track_job(detector, options)(find_sources([video])[0])


def their_track(model: Any, video: Path, **settings: Any) -> None:
    deque(model.track(video, stream=True, tracker="bytetrack.yaml", **settings), 0)


def our_eval(detector: DetectorOptions, data: Path) -> None:
    evaluate(data, detector.model, size=detector.size, backend=detector.backend, device="cpu")


def their_eval(model: Any, data: Path, **settings: Any) -> None:
    model.val(data=data / "data.yaml", plots=False, **settings)


def detecting(title: str, make: Callable[[int], Path], items: int, **both: Any) -> Race:
    classes = both.pop("classes", 1)
    mine = ours(our_detect, inputs.bundled(classes), **both)
    return Race(title, make, items, mine, theirs(their_detect, classes, **both))


def drawing(title: str, make: Callable[[int], Path], items: int) -> Race:
    mine = ours(partial(our_detect, out=OUT / "ours", overwrite=True))
    return Race(title, make, items, mine, theirs(their_detect, save=True))


def sampling(title: str, every_s: float) -> Race:
    peers = theirs(their_detect, vid_stride=round(every_s * FPS))
    return Race(title, inputs.clip, 300, ours(partial(our_detect, every=every_s)), peers)


def calling(title: str, make: Callable[[int], Path], job: Job = our_calls) -> Race:
    return Race(title, make, 24, ours(job), theirs(their_calls, batch=1))


def tracking(title: str, int8: bool = False, annotated: Path | None = None) -> Race:
    mine = ours(partial(our_track, annotated=annotated), inputs.bundled(int8=int8))
    peers = theirs(their_track, int8=int8, save=bool(annotated))
    return Race(title, inputs.clip, 60, mine, peers)


def scoring(title: str, classes: int) -> Race:
    mine, peers = ours(our_eval, inputs.bundled(classes)), theirs(their_eval, classes)
    return Race(title, lambda count: inputs.data_set(1, count, classes), 80, mine, peers)


RACES: dict[str, Callable[[], Race]] = {
    "call": lambda: calling("`Detector(path)`, 1080p", inputs.stills),
    "call-4k": lambda: calling("`Detector(path)`, 4K", inputs.stills_4k),
    "http": lambda: calling(
        "`POST /detect`, one client", inputs.stills, partial(our_posts, clients=1)
    ),
    "http-busy": lambda: calling(
        "`POST /detect`, four clients", inputs.stills, partial(our_posts, clients=4)
    ),
    "stills": lambda: detecting("`detect`, 1080p stills", inputs.stills, 40),
    "4k": lambda: detecting("`detect`, 4K stills", inputs.stills_4k, 24),
    "classes": lambda: detecting("`detect`, 80 classes", inputs.stills, 40, classes=80),
    "boxes": lambda: detecting("`detect`, 300 boxes a picture", inputs.stills, 40, conf=1e-9),
    "drawn": lambda: drawing("`detect --out`, 1080p stills", inputs.stills, 40),
    "video": lambda: detecting("`detect`, 1080p video", inputs.clip, 60),
    "every": lambda: sampling("`detect --every 1`, 1080p video", 1),
    "video-drawn": lambda: drawing("`detect --out`, 1080p video", inputs.clip, 60),
    "track": lambda: tracking("`track`, 1080p video"),
    "track-int8": lambda: tracking("`track`, INT8", int8=True),
    "track-drawn": lambda: tracking("`track --annotated`", annotated=OUT / "tracks.mp4"),
    "eval": lambda: scoring("`eval`", 1),
    "eval-classes": lambda: scoring("`eval`, 80 classes", 80),
    **side_by_side_data.RACES,
}


def main(
    *jobs: str, turns: int = 3, scale: float = 1, verbose: bool = False, cpu: bool = False
) -> None:
    """`scale` multiplies the number of items. `verbose` prints each run, with its CPU time.

    `cpu` compares CPU time, for a busy machine.
    """
    ultralytics()
    logging.getLogger("ultralytics").setLevel(logging.ERROR)
    logging.getLogger("hullsight").setLevel(logging.ERROR)
    print(HEADER)
    for job in jobs or RACES:
        print(RACES[job]().row(turns, scale, verbose, cpu), flush=True)
    _servers.close()


if __name__ == "__main__":
    cyclopts.run(main)
