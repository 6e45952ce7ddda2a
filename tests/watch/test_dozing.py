"""Quiet water is only glanced at, and that changes no count."""

import math
import subprocess
import time
from collections import ChainMap
from contextlib import closing

import cv2
import numpy as np
import pytest

from hullsight.inference.detector import Detector
from hullsight.watch import live_camera
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from tests.support import rig
from tests.support.clips import write_clip
from tests.support.graphs import picture
from tests.support.harbours import dim_harbour, shore
from tests.support.rig import LINE, stored, until, write_site
from tests.support.streams import HandFedStream
from tests.watch.test_blind_time import outages
from tests.watch.test_service import CAMERA, START_S, run

pytestmark = pytest.mark.slow

WATER = [dim_harbour() for _ in range(37)]
NOISE = np.random.default_rng(0).integers(0, 4, (7, 360, 640, 1), np.uint8)


def scene(seconds, boats):
    """Ten frames a second. `boats` gives the boxes by colour at a time."""
    hulls = (picture(**boats(n / 10)) for n in range(10 * seconds))
    return [
        cv2.copyTo(hull, cv2.cvtColor(hull, cv2.COLOR_RGB2GRAY), WATER[n % 37].copy())
        for n, hull in enumerate(hulls)
    ]


def crossing(time_s, on_line_s, speed):
    left = round(108 + speed * (time_s - on_line_s))
    return {"red": (left, 100, left + 40, 120)} if 0 <= left <= 216 else {}


def swaying(time_s, colour="green"):
    left = 20 + round(2 * np.sin(time_s))
    return {colour: (left, 130, left + 40, 150)}


def counted(folder, pictures, keys="", top="", **coding):
    folder.mkdir(exist_ok=True)
    write_clip(folder / "clip.mkv", pictures, preset="ultrafast", **{"g": "20"} | coding)
    status = run(write_site(folder, f"{top}\n{CAMERA}{keys}\n{LINE}")).cameras["north"].status
    passages, others = stored(folder)
    return status, [(it.label, it.direction, it.time_s - START_S) for it in passages], others


@pytest.mark.parametrize(
    ("coding", "threads"), [({}, 1), ({"g": "300"}, 2), ({"g": "33", "bf": "3"}, 2)]
)
def test_a_boat_in_view_for_four_seconds_is_counted_as_from_every_frame(tmp_path, coding, threads):
    pictures = scene(50, lambda time_s: crossing(time_s, 25.2, speed=54))
    status, passages, _ = counted(tmp_path / "skim", pictures, "", f"threads = {threads}", **coding)
    whole, expected, _ = counted(tmp_path / "all", pictures, "skim_s = 0", **coding)
    assert expected == [("red", "right", pytest.approx(25.2, abs=0.1))]
    assert passages == [("red", "right", pytest.approx(expected[0][2], abs=0.01))]
    assert whole.frames_decoded == 500
    assert whole.frames_detected == {"300": 100, "33": 106}.get(coding.get("g"), 100)
    assert status.frames_detected < 75
    assert outages(tmp_path / "skim") == []


def voyage(rng, from_s):
    """A boat that is in view for 1 to 6 s. It may come and go in mid-picture, as at a splice."""
    length, seconds = rng.integers(45, 80), rng.choice([1.4, 1.8, 2, 2.2, 2.4, 6])
    way = rng.choice([-1, 1]) * min(length * seconds * rng.uniform(1, 1.5), 256)
    start_s, waterline = from_s + rng.uniform(0, 4), rng.integers(95, 125)

    def box(time_s):
        share = (time_s - start_s) / seconds
        left = round(128 + way * (share - 0.5) - length / 2)
        xyxy = max(left, 0), waterline - 14, left + length, waterline
        return {"red": xyxy} if 0 <= share <= 1 else {}

    return box


@pytest.mark.parametrize(("seed", "group"), list(enumerate([20, 20, 4, 10, 25, 33, 100, 900])))
def test_any_traffic_gives_the_passages_of_decoding_everything(tmp_path, seed, group):
    rng = np.random.default_rng(seed)
    boats = [voyage(rng, from_s) for from_s in (15, 40, 65)]
    boats += [lambda time_s: swaying(time_s, "blue")] * (seed % 2)
    pictures = scene(78, lambda time_s: dict(ChainMap(*(boat(time_s) for boat in boats))))
    coding = {"g": str(group), "bf": str(rng.choice([0, 2]))}
    top = f"threads = {rng.integers(1, 3)}"
    status, passages, _ = counted(tmp_path / "skim", pictures, "", top, **coding)
    whole, expected, _ = counted(tmp_path / "all", pictures, "skim_s = 0", **coding)
    assert expected
    assert passages == [(*it[:2], pytest.approx(it[2], abs=0.01)) for it in expected]
    assert status.frames_detected < whole.frames_detected


@pytest.mark.parametrize("first_s", [20.5, 21, 21.5, 22])
@pytest.mark.parametrize("group", [20, 300])
def test_a_boat_in_only_four_frames_is_counted_wherever_they_fall(tmp_path, first_s, group):
    def boats(time_s):
        return crossing(time_s, first_s + 0.75, 70) if -0.1 < time_s - first_s < 1.6 else {}

    passages = counted(tmp_path, scene(28, boats), g=str(group))[1]
    assert passages == [("red", "right", pytest.approx(first_s + 0.75, abs=0.1))]


def speck_scene(speed):
    """From 20 s on, something 12 pixels long is in a still view of 640."""
    view = dim_harbour(640, 360)

    def shown(time_s):
        left = round(260 + speed * (time_s - 20))
        speck = {"red": (left, 200, left + 12, 208)} if time_s >= 19 and left > 0 else {}
        return np.maximum(view + NOISE[round(time_s * 10) % 7], picture(640, 360, **speck))

    return [shown(n / 10) for n in range(300)]


def test_a_bird_wakes_nothing_and_a_boat_of_its_size_is_counted(tmp_path):
    status, passages, _ = counted(tmp_path / "bird", speck_scene(speed=250))
    assert (passages, status.frames_detected) == ([], 25 + 9)  # Awake for 12 s, and then glances.
    passages = counted(tmp_path / "boat", speck_scene(speed=15))[1]
    assert passages == [("red", "right", pytest.approx(23.6, abs=0.2))]


def test_the_network_rests_on_unchanged_water_and_still_finds_what_no_change_shows(
    tmp_path, monkeypatch
):
    looked_s, in_frame = [], Detector.in_frame
    monkeypatch.setattr(
        Detector, "in_frame", lambda *it: looked_s.append(it[1].time_s) or in_frame(*it)
    )
    pictures = [dim_harbour() // 16 + shore()[..., None] for _ in range(600)]
    for number, pixels in enumerate(pictures):  # The model's threshold is at 128.
        pixels[100:120, 40:80] = (125 if number < 350 else 131), 60, 60
    counted(tmp_path, pictures, "moored_after_s = 10", "threads = 1", crf="1")
    assert [it for it in looked_s if 12 < it <= 44] == [14, 24, 34, 44]
    assert [it.kind for it in stored(tmp_path)[1]] == ["moored"]


def test_a_moored_boat_lets_the_camera_doze_and_is_seen_to_leave(tmp_path):
    def boats(time_s):
        left = round(20 + 20 * (time_s - 90))
        return swaying(time_s) if time_s < 90 else {"green": (left, 130, left + 40, 150)}

    pictures, keys = scene(99, boats), "moored_after_s = 40"
    status, passages, others = counted(tmp_path / "skim", pictures, keys)
    *_, expected = counted(tmp_path / "all", pictures, f"{keys}\nskim_s = 0")
    assert passages == [("green", "right", pytest.approx(94.4, abs=0.2))]
    assert [it.kind for it in others] == ["moored", "departed"]
    assert [it.time_s for it in others] == pytest.approx([it.time_s for it in expected], abs=2.5)
    assert status.frames_decoded < 400


def test_a_boat_after_the_last_key_frame_is_counted(tmp_path):
    pictures = scene(30, lambda time_s: crossing(time_s, 27.5, speed=30))
    assert len(counted(tmp_path, pictures, "skim_s = 12", g="100")[1]) == 1


def test_blindness_that_begins_between_two_glances_is_timed_to_the_frame(tmp_path):
    water = scene(21, lambda _: {})
    counted(tmp_path, water + [picture()] * 300 + water)
    assert [it[:2] for it in outages(tmp_path)] == [(20.5, 51)]


def test_a_live_camera_that_is_far_behind_goes_on_from_its_newest_glance(tmp_path, monkeypatch):
    stream, seen_s = HandFedStream(step_s=0.5), []
    stream._utc_s = (first_s := math.floor(time.time()) - 8) - 0.5
    for pixels in scene(9, swaying)[::5]:
        stream.show(pixels)
    monkeypatch.setattr(live_camera, "LiveStream", lambda *_: stream)
    camera = '[[cameras]]\nname = "north"\nsource = "rtsp://127.0.0.1/"\ntimeout_s = 99\n'
    site = load_site(path := write_site(tmp_path, camera + LINE))
    with running_service(site, path, open_detector(site), lambda it, _: seen_s.append(it.utc_s)):
        until(lambda: seen_s)
    assert seen_s[0] == first_s + 8


def test_a_live_camera_starts_dozing_and_makes_up_for_a_slow_start(tmp_path, monkeypatch):
    monkeypatch.setattr(live_camera, "_DOZING_BACKLOG_S", 600)
    stream, seen_s = HandFedStream(step_s=0.5), []
    stream._utc_s = math.floor(time.time()) - 8.5
    for pixels in scene(9, swaying)[::5]:
        stream.show(pixels)
    monkeypatch.setattr(live_camera, "LiveStream", lambda *_: stream)
    camera = '[[cameras]]\nname = "north"\nsource = "rtsp://127.0.0.1/"\ntimeout_s = 99\n'
    site = load_site(path := write_site(tmp_path, camera + LINE))
    with running_service(site, path, open_detector(site), lambda it, _: seen_s.append(it.utc_s)):
        until(lambda: len(seen_s) >= 5)
        assert outages(tmp_path) == []
    assert np.diff(seen_s[:5]).tolist() == [2, 2, 2, 2]


@rig.needs("mediamtx", "ffmpeg")
def test_a_live_camera_dozes_wakes_for_a_boat_and_for_a_viewer(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", rig.PASSWORD)
    pictures = scene(60, lambda time_s: crossing(time_s, 38, speed=40))
    clip = write_clip(tmp_path / "clip.mp4", pictures, preset="ultrafast", g="20")
    with closing(rig.mediamtx(tmp_path)) as server:
        path = write_site(tmp_path, rig.camera_table(server, "north", ""))
        site, seen_s = load_site(path), []

        def dozes():
            return len(seen_s) > 2 and min(np.diff(seen_s[-3:])) > 1.9

        command = f"ffmpeg -v error -nostdin -re -i {clip} -c copy -f rtsp -rtsp_transport tcp"
        address = f"rtsp://127.0.0.1:{server.port}/north"
        observer = lambda snapshot, _: seen_s.append(snapshot.utc_s)  # noqa: E731
        with (
            running_service(site, path, open_detector(site), observer) as service,
            subprocess.Popen([*command.split(), address]) as publisher,
        ):
            camera = service.cameras["north"]
            until(dozes)
            assert len(seen_s) < 10, "it dozes from the start"
            viewed_s = time.time()
            camera.dozer.note_viewer()
            until(lambda: sum(viewed_s < it < viewed_s + 5 for it in seen_s) >= 6, 10)
            until(dozes)
            until(lambda: camera.status.events.get("crossed"))
            assert camera.status.frames_decoded < 0.85 * 10 * (seen_s[-1] - seen_s[0])
            publisher.kill()
    assert [(it.label, it.direction) for it in stored(tmp_path)[0]] == [("red", "right")]
