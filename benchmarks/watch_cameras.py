"""Whether the service keeps up with 1080p, 15 fps RTSP cameras, and what each one costs.

HULLSIGHT_DATA=DIR python -m benchmarks.watch_cameras [--cameras 24] [--keys 'skim_s = 0'], with
mediamtx and ffmpeg on PATH. Each shows `harbour_video`, with boats a tenth of the time, and not all
at once. The server and the publishers run on the same cores, but are not in the costs.
"""

import argparse
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import av
import numpy as np

from benchmarks import harbour_video
from hullsight.synthetic.clip import harbour_clip
from hullsight.watch.pipeline import Observer
from hullsight.watch.service import Service, open_detector, running_service
from hullsight.watch.site.load import parse_site
from hullsight.watch.status import Snapshot
from hullsight.watch.store.outages import find_outages
from tests.support import rig

CLIP = Path("runs/benchmarks/camera-1080p15.mp4")
FPS = 15
_BRIEFLY = {"rtsp_transport": "tcp", "probesize": "32"}


def make_clip() -> None:
    """As a camera encodes: H.264 Main at 4 Mbit/s, no B-frames, and a key frame every 2 s."""
    CLIP.parent.mkdir(parents=True, exist_ok=True)
    command = (
        f"ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s 1920x1080 -r {FPS} -i - -c:v libx264 "
        f"-preset superfast -profile:v main -bf 0 -g {2 * FPS} -b:v 4M -pix_fmt yuv420p {CLIP}"
    )
    with subprocess.Popen(command.split(), stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        for pixels, _ in harbour_clip(seconds=12, fps=FPS, width=1920, height=1080):
            encoder.stdin.write(pixels.tobytes())


def totals(service: Service) -> np.ndarray:
    """Seconds passed, CPU seconds, and frames decoded and detected."""
    statuses = [camera.status for camera in service.cameras.values()]
    frames = np.sum([(each.frames_decoded, each.frames_detected) for each in statuses], axis=0)
    return np.array([time.monotonic(), time.process_time(), *frames])


def report(used: np.ndarray, lags_s: list[float], cameras: int) -> None:
    seconds, cpu_s, decoded, detected = used
    each_s = seconds * cameras
    print(f"{cameras} cameras for {seconds:.0f} s used {cpu_s / seconds:.2f} cores. Each camera:")
    print(f"  {cpu_s / each_s:.3f} cores")
    print(f"  {decoded / each_s:.1f} frames and {detected / each_s:.2f} detections a second")
    print(f"  behind by {np.median(lags_s):.2f} s (median), {max(lags_s):.2f} s at worst")


def never_quiet(_camera: int) -> str:
    """FFmpeg's options for a camera's input."""
    if not CLIP.exists():
        make_clip()
    return f"-stream_loop -1 -i {CLIP}"


def is_published(port: int, name: str) -> bool:
    """A camera that is called before this logs a blind time, which is no fault of the service."""
    address = f"rtsp://{rig.USER}:{quote(rig.PASSWORD, safe='')}@127.0.0.1:{port}/{name}"
    with suppress(av.FFmpegError), av.open(address, options=_BRIEFLY):
        return True
    return False


@contextmanager
def watching_cameras(
    model: Path | None,
    cameras: int,
    observer: Observer,
    keys: str = "",
    shows: Callable[[int], str] = never_quiet,
) -> Iterator[Service]:
    """A service that has had a frame from each of its cameras."""
    inputs = [shows(number) for number in range(cameras)]
    os.environ["CAMERA_PASSWORD"] = rig.PASSWORD
    with ExitStack() as stack:
        path = Path(stack.enter_context(TemporaryDirectory())) / "site.toml"
        server, text = stack.enter_context(closing(rig.mediamtx(path.parent))), ""
        for number, shown in enumerate(inputs):
            name = f"camera{number}"
            command = (
                f"ffmpeg -v error -nostdin -re {shown} -c copy -f rtsp "
                f"-rtsp_transport tcp rtsp://127.0.0.1:{server.port}/{name}"
            )
            stack.callback(stack.enter_context(subprocess.Popen(command.split())).kill)
            text += rig.camera_table(server, name, keys)
            rig.until(partial(is_published, server.port, name))
        site = parse_site(text, path).model_copy(update={"model": model})
        service = stack.enter_context(running_service(site, path, open_detector(site), observer))
        rig.until(lambda: all(camera.snapshot for camera in service.cameras.values()))
        yield service


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--cameras", type=int, default=24)
    parser.add_argument("--seconds", type=float, default=80)
    parser.add_argument("--keys", default="", help="lines for each camera's table")
    arguments = parser.parse_args()
    ages_s: list[float] = []

    def observe(snapshot: Snapshot, _records: object) -> None:
        ages_s.append(time.time() - snapshot.utc_s)

    def shows(camera: int) -> str:
        parts = harbour_video.a_tenth_busy(min(camera * 20 // arguments.cameras, 18))
        # Or the same bird would wake every camera in the same second.
        from_s = 14 * camera % harbour_video.QUIET_S
        return f"-f concat -i {harbour_video.playlist(parts, from_s)}"

    count = arguments.cameras
    with watching_cameras(arguments.model, count, observe, arguments.keys, shows) as service:
        time.sleep(harbour_video.QUIET_S)  # Starting is reported apart.
        cameras, started_s, before = service.cameras, time.time(), totals(service)
        lags_s: list[float] = []
        ages_s.clear()
        while time.time() < started_s + arguments.seconds:
            lags_s += [camera.status.lag_s for camera in cameras.values()]
            time.sleep(0.1)
        report(totals(service) - before, lags_s, count)
        print(f"The oldest frame that one went back to was {max(ages_s):.2f} s old.")
        print("Passages:", sum(it.status.events.get("crossed", 0) for it in cameras.values()))
        outages = [it for name in cameras for it in find_outages(service.store, name)]
        late = sum((it.end_s or time.time()) > started_s for it in outages)
        print(f"Blind times: {len(outages) - late} while starting, and {late} after that.")
        print("Their causes:", dict(Counter(it.cause for it in outages)))


if __name__ == "__main__":
    main()
