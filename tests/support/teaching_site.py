"""A site whose model misses its camera's vessels, and has yet to be taught them."""

from contextlib import contextmanager

import httpx
import numpy as np

from hullsight.media.images import to_jpeg
from hullsight.watch.events.event import Event, EventKind, Record
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from hullsight.watch.store.checks import Stretch, add_check
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import find_passages
from hullsight.watch.teaching import frames
from hullsight.watch.teaching.frames import FrameBox, Labels, Reason, Status, TeachingFrame
from hullsight.web.app import console_app
from hullsight.web.server import open_port
from tests.support.clips import write_clip
from tests.support.console import START_S
from tests.support.harbours import dim_harbour
from tests.support.rig import LINE, until

WIDTH, HEIGHT = 160, 96
CROSSINGS_S = range(50, 700, 100)
SITE = f"""\
size = {WIDTH}
console.port = 0

[[cameras]]
name = "north/1"
source = "clip.mp4"
start = 2026-05-01T08:00:00Z
conf = 0.3  # Set for the bundled model.
{LINE}
"""


def scene(time_s):
    """A pink raft is on the line at each of `CROSSINGS_S`, going right. Also gives its box."""
    pixels = dim_harbour(WIDTH, HEIGHT) + 40
    left, top = round(62 + 4 * (time_s % 100 - 50)), 50 + 3 * int(time_s // 100)
    if not 0 <= left <= WIDTH - 36:
        return pixels, None
    pixels[top : top + 22, left : left + 36] = 230, 60, 200
    return pixels, (left, top, left + 36, top + 22)


def write_raft_site(folder):
    times_s = range(0, 700, 2)
    pictures = [scene(time_s)[0] for time_s in times_s]
    write_clip(folder / "clip.mp4", pictures, np.multiply(times_s, 1000).tolist(), g="10")
    (path := folder / "site.toml").write_text(SITE)
    return path


def label_rafts(service):
    """Two frames of each of the first six."""
    for time_s in (at_s + step_s for at_s in CROSSINGS_S[:6] for step_s in (-8, 6)):
        pixels, box = scene(time_s)
        frame = TeachingFrame(
            camera="north/1", time_s=START_S + time_s, reason=Reason.MOTION, width=WIDTH,
            height=HEIGHT, labels=Labels((FrameBox("vessel", box),)), status=Status.COMPLETE,
        )  # fmt: skip
        frames.offer(service.store, frame, to_jpeg(pixels))


def check_last_raft(service):
    """A person has watched the last 100 s, and added the passage that was missed."""
    camera = service.cameras["north/1"]
    where = {"camera": "north/1", "place": "mouth", "direction": "right", "label": "vessel"}
    missed = Event(kind=EventKind.CROSSED, time_s=START_S + CROSSINGS_S[-1], **where)
    service.store.add_missed(Record(missed))
    stretch = Stretch("north/1", START_S + 620, START_S + 690, camera.detector.model_id)
    add_check(service.store, stretch, "day", camera.settings.lines)


def counted(service):
    """The passages that the model has logged, once the recordings have ended."""
    service.wait()
    until(lambda: not service.event_writer.waiting)
    passages = find_passages(service.store, EventQuery(), newest_first=False)
    return [passage for passage in passages if passage.model]


@contextmanager
def running_site(path):
    """Gives the service, and a client of its console."""
    site = load_site(path)
    with (
        running_service(site, path, open_detector(site)) as service,
        open_port(site.console) as port,
        port.serving(console_app(service)) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=120) as client,
    ):
        yield service, client
