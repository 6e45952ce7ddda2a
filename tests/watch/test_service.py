import json
import time
from contextlib import closing
from threading import Event

import numpy as np
import pytest

from hullsight.watch import live_camera, recorded_camera
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.layout import CameraLayout
from hullsight.watch.site.load import load_site
from hullsight.watch.store.outages import find_outages
from hullsight.watch.store.store import Store
from tests.support.clips import write_clip
from tests.support.graphs import picture
from tests.support.rig import LINE, stored, until, write_site
from tests.support.scenes import frame_of

pytestmark = pytest.mark.slow

START_S = 1_777_622_400  # 2026-05-01T08:00Z
CAMERA = '[[cameras]]\nname = "north"\nsource = "clip.mkv"\nstart = 2026-05-01T08:00:00Z\n'


def two_boats():
    """Red is on the line at 5 s, going right. Green is at 15 s, going left."""
    for step in range(200):
        x = 2 * (step % 100)
        boats = {"red": (8 + x, 40, 48 + x, 60), "green": (208 - x, 100, 248 - x, 120)}
        colour = "red" if step < 100 else "green"
        yield picture(**{colour: boats[colour]})


def run(path, on_frame=lambda service, snapshot: None):
    site, started = load_site(path), []

    def observe(snapshot, _records):
        on_frame(until(lambda: started)[0], snapshot)

    with running_service(site, path, open_detector(site), observe) as service:
        started.append(service)
        service.wait()
    return service


@pytest.fixture
def site(tmp_path):
    write_clip(tmp_path / "clip.mkv", list(two_boats()), preset="ultrafast")
    return write_site(tmp_path, CAMERA + LINE + '[[jsonl]]\npath = "events.jsonl"\n')


def test_a_file_is_converted_only_at_the_detection_rate_and_delivered_before_the_end(site):
    site.write_text(site.read_text().replace(CAMERA, f"{CAMERA}skim_s = 0\n"))
    status = run(site).cameras["north"].status
    assert (status.state, status.frames_decoded, status.frames_detected) == ("finished", 200, 40)
    passages, _ = stored(site.parent)
    assert [it.time_s - START_S for it in passages] == pytest.approx([5, 15], abs=0.1)
    lines = (site.parent / "events.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == [it.id for it in passages]


@pytest.mark.parametrize("stop_s", [5.5, 8, 99])
def test_a_file_that_is_stopped_and_run_again_counts_each_vessel_once(site, stop_s):
    def stop(service, snapshot):
        if snapshot.utc_s - START_S >= stop_s:
            service.cameras["north"].stop()

    run(site, stop)
    run(site)
    assert [it.label for it in stored(site.parent)[0]] == ["red", "green"]
    with closing(Store(site.parent / "passages.db")) as store:
        assert [it.cause for it in find_outages(store, "north")] == ["the file ended"]


def test_lines_can_be_replaced_while_it_runs(site):
    def redraw(service, snapshot):
        if snapshot.utc_s - START_S == 9:
            line = {"name": "inner", "points": [[0.4, 0], [0.4, 1]]}
            service.cameras["north"].counter.layout = CameraLayout(lines=[line])

    run(site, redraw)
    assert [it.place for it in stored(site.parent)[0]] == ["mouth", "inner"]


def test_a_gap_in_a_recording_is_an_outage(tmp_path):
    write_clip(tmp_path / "clip.mkv", [picture()] * 4, times_ms=[0, 1000, 101_000, 102_000])
    run(write_site(tmp_path, CAMERA))
    events = [(it.kind, it.time_s - START_S) for it in stored(tmp_path)[1]]
    assert events == [("camera lost", 1), ("camera back", 101)]


def test_a_camera_that_is_turned_sweeps_no_moored_boat_over_the_line(tmp_path):
    shore = (
        np.random.default_rng(0).integers(0, 90, (40, 100, 1), np.uint8).repeat(4, 0).repeat(4, 1)
    )
    wide = np.maximum(shore, picture(400, red=(170, 100, 200, 115)))
    turns = [0] * 40 + list(range(0, 120, 8)) + [120] * 20
    frames = [wide[:, left : left + 256].copy() for left in turns]
    write_clip(tmp_path / "clip.mkv", frames, times_ms=range(0, 500 * len(frames), 500))
    service = run(write_site(tmp_path, CAMERA + LINE))
    passages, others = stored(tmp_path)
    assert (passages, [it.kind for it in others]) == ([], ["camera lost", "view moved"])
    assert service.cameras["north"].counter.moved_s == pytest.approx(others[1].time_s, abs=1e-3)


def test_a_long_file_that_is_run_again_counts_nothing_twice(tmp_path, monkeypatch):
    """The boat is just across when the file ends, and the frames fit no period of detection."""
    monkeypatch.setattr(recorded_camera, "REPLAYED_S", 3.9)
    write_clip(tmp_path / "clip.mkv", list(two_boats())[:59], preset="ultrafast")
    site = write_site(tmp_path, CAMERA + "detections_per_second = 3\n" + LINE)
    for _ in range(2):
        run(site)
        assert [it.label for it in stored(tmp_path)[0]] == ["red"]


def test_a_camera_that_is_seldom_looked_at_is_lost_once(tmp_path, monkeypatch):
    class OneMoreFrame:
        """It fails with a frame still to be taken."""

        frames_decoded, reconnections, delay_s, fault = 2, 0, 0, "Connection refused"

        def __init__(self, *_):
            self._frames = [frame_of(picture(), time.time() + step) for step in (0.01, 0)]

        def take(self, wait_s):
            return self._frames.pop() if self._frames else asked_in_vain.set()

        def close(self):
            pass

    asked_in_vain = Event()
    monkeypatch.setattr(live_camera, "LiveStream", OneMoreFrame)
    monkeypatch.setattr(live_camera, "GRACE_S", 0.1)
    camera = '[[cameras]]\nname = "a"\nsource = "rtsp://127.0.0.1/"\ndetections_per_second = 0.5\n'
    site = load_site(path := write_site(tmp_path, camera))
    with running_service(site, path, open_detector(site)):
        assert asked_in_vain.wait(60)
    assert [it.kind for it in stored(tmp_path)[1]] == ["camera lost"]
