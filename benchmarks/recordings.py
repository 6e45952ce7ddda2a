"""Counting a long recording, beside Ultralytics' YOLO26n in OpenVINO with ByteTrack.

    HULLSIGHT_DATA=DIR .peers/bin/python -m benchmarks.recordings [--short]

Both look at two frames a second of `harbour_video`. Hullsight runs at its defaults, with the sharp
pass, the store, photos and clips. The peer has random weights and finds nothing, which spares it
the work on tracks, and the faster of its two forms counts. Loading the models is not timed.
"""

import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts

from benchmarks.harbour_video import FPS, a_tenth_busy, recording
from benchmarks.peer_exports import HEIGHT_WIDTH, exported
from benchmarks.peers import ultralytics
from hullsight.media.recordings import read_header
from hullsight.watch.events.event import Event
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import parse_site
from tests.support.rig import stored

LINES = 0.35, 0.5, 0.65, 0.8
STRIDE = round(FPS / 2)
"""Every eighth frame, which is a little fewer than our two a second."""


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    start, cpu_start = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - start, time.process_time() - cpu_start


def ours(video: Path, top: str = "", keys: str = "") -> tuple[tuple[float, float], list[Event]]:
    text = f'{top}\n[[cameras]]\nname = "bay"\nsource = "{video}"\n{keys}\n'
    text += "start = 2026-05-01T08:00:00Z\n"
    text += "".join(
        f'[[cameras.lines]]\nname = "{x}"\npoints = [[{x}, 0], [{x}, 1]]\n' for x in LINES
    )
    with TemporaryDirectory() as folder:
        site = parse_site(text, path := Path(folder, "site.toml"))
        detector = open_detector(site)

        def count() -> None:
            with running_service(site, path, detector) as service:
                service.wait()

        return timed(count), stored(Path(folder))[0]


def theirs(video: Path, batch: int) -> tuple[float, float]:
    with redirect_stdout(sys.stderr):
        model = ultralytics().YOLO(exported("yolo26n", 1, "openvino", batch=batch), task="detect")
        settings = {"imgsz": HEIGHT_WIDTH, "device": "cpu", "verbose": False, "batch": batch}
        settings |= {"stream": True, "tracker": "bytetrack.yaml", "vid_stride": STRIDE}
        next(model.track(video, **settings))
        return timed(lambda: deque(model.track(video, **settings), 0))


def likeness(passages: Sequence[Event], expected: Sequence[Event]) -> str:
    def in_order(events: Sequence[Event]) -> list[tuple[object, ...]]:
        return sorted((it.place, it.direction, it.time_s) for it in events)

    found, wanted = in_order(passages), in_order(expected)
    if [it[:2] for it in found] != [it[:2] for it in wanted]:
        return f"OTHER PASSAGES: {len(found)}, not {len(wanted)}"
    apart_s = max((abs(a[2] - b[2]) for a, b in zip(found, wanted, strict=True)), default=0)
    return f"the same {len(found)}, within {apart_s:.2f} s"


def main(*, short: bool = False) -> None:
    ultralytics()
    for name in ("ultralytics", "hullsight"):
        logging.getLogger(name).setLevel(logging.ERROR)
    videos = {"Never quiet": "b" if short else "bb", "Boats a tenth of the time": a_tenth_busy(9)}
    batches = [1, 4]
    print("| Recording | Counted by | Seconds | Of CPU | Times real time | Speed-up | Passages |")
    print("|---|---|--:|--:|--:|--:|---|")
    for title, parts in list(videos.items())[: 1 if short else None]:
        length_s = read_header(video := recording(parts)).length_s or 0
        peer, batch = min((theirs(video, batch), batch) for batch in batches)
        batches = [batch]
        everything, expected = ours(video, keys="skim_s = 0")
        rows = [(f"The peer, in batches of {batch}", peer, ""), ("`skim_s = 0`", everything, "")]
        for name, top in (("The defaults", ""), ("With OpenVINO", 'backend = "openvino"')):
            cost, passages = ours(video, top)
            rows.append((name, cost, likeness(passages, expected)))
        for name, (seconds, cpu_s), note in rows:
            figures = f"{seconds:.1f} | {cpu_s:.1f} | {length_s / seconds:.1f}"
            ratio = f"{peer[0] / seconds:.2f}\u00d7"
            print(
                f"| {title}, {length_s:.0f} s | {name} | {figures} | {ratio} | {note} |", flush=True
            )


if __name__ == "__main__":
    cyclopts.run(main)
