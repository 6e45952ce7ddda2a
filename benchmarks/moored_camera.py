"""A camera on a marina: scripted boxes through all of a running site but the network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

from benchmarks import site_inputs
from benchmarks.console_store import END_S
from benchmarks.tracking_load import berths, detect
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from tests.support.scenes import frame_of

FPS = 2
SITE = """\
model = "{model}"
tiles = false

[[cameras]]
name = "marina"
source = "{clip}"
start = 2025-01-01T00:00:00Z
moored_after_s = 30
lines = [{{ name = "mouth", points = [[0.5, 0], [0.5, 1]] }}]
zones = [
    {{ name = "basin", points = [[0, 0.2], [1, 0.2], [1, 0.8], [0, 0.8]] }},
    {{ name = "visitors", points = [[0, 0.2], [0.3, 0.2], [0.3, 0.8], [0, 0.8]] }},
]

[[rules]]
name = "staying"
cameras = "marina"
zone = "basin"
in_zone_s = 20

[[rules]]
name = "overstaying"
cameras = "marina"
zone = "visitors"
in_zone_s = 86400

[[rules]]
name = "leaving"
cameras = "marina"
line = "mouth"
"""


@contextmanager
def moored_camera(boats: int, folder: Path) -> Iterator[Callable[[int], None]]:
    """Gives a function that watches 1080p frames for so many more seconds, without a doze."""
    clip = site_inputs.cameras_site(1) / "clip.mp4"
    (path := folder / "site.toml").write_text(
        SITE.format(model=clip.with_name("colours.onnx"), clip=clip)
    )
    site, moored, times_s = load_site(path), berths(boats), count(END_S, 1 / FPS)
    frames = [frame_of(site_inputs.water(1920, 1080)) for _ in range(3)]
    with running_service(site, path, open_detector(site)) as service:
        service.wait()
        camera = service.open_camera(site.cameras[0], service.detector, files=None)

        def watch(seconds: int) -> None:
            for index, time_s in enumerate(islice(times_s, seconds * FPS)):
                frame = replace(frames[index % 3], utc_s=time_s, index=round(time_s * FPS))
                whole = camera.whole_pass(frame)
                camera.see(replace(whole, found=detect(moored)))
            service.event_writer.flush()

        yield watch
