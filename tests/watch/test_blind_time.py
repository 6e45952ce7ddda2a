import json
from contextlib import closing, contextmanager
from threading import Event

import numpy as np
import pytest

from hullsight.tracking.picture_check import BLANK, FROZEN
from hullsight.tracking.sight import ELSEWHERE
from hullsight.watch import live_camera, recorded_camera
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from hullsight.watch.store.outages import find_outages
from hullsight.watch.store.store import Store
from hullsight.web.health import find_problems
from hullsight.web.setups import save_setup, setup_of
from tests.support.clips import write_clip
from tests.support.console import LANDMARKS
from tests.support.graphs import picture
from tests.support.harbours import dim_harbour
from tests.support.rig import LINE, stored, until, write_site
from tests.support.streams import HandFedStream
from tests.watch.test_service import CAMERA, START_S, run

pytestmark = pytest.mark.slow

SINK = '[[jsonl]]\npath = "events.jsonl"\n'


def water(seconds, seed=0):
    return [dim_harbour(seed=seed) for _ in range(2 * seconds)]


def boat(colour, seed=0):
    """It is on the line after 5 of its 10 s."""
    boxes = ({colour: (8 + x, 100, 48 + x, 120)} for x in range(0, 200, 10))
    return [np.maximum(dim_harbour(seed=seed), picture(**box)) for box in boxes]


def filmed(folder, pictures, times_ms=None):
    times_ms = times_ms or range(0, 500 * len(pictures), 500)
    write_clip(folder / "clip.mkv", pictures, times_ms, preset="ultrafast", g="8")
    return write_site(folder, CAMERA + LINE + SINK)


def outages(folder):
    """With neighbours of one cause joined, and without the time after the last file."""
    joined = []
    with closing(Store(folder / "passages.db")) as store:
        for it in find_outages(store, "north")[:-1]:
            start_s, end_s = it.start_s - START_S, it.end_s - START_S
            if joined and joined[-1][1:] == (start_s, it.cause):
                start_s = joined.pop()[0]
            joined.append((start_s, end_s, it.cause))
    return joined


def told(folder):
    events = map(json.loads, (folder / "events.jsonl").read_text().splitlines())
    return [(it["kind"], it["label"] or it["detail"]) for it in events]


@pytest.mark.parametrize(
    ("cause", "middle"),
    [
        (BLANK, lambda last: [picture()] * 40),
        (FROZEN, lambda last: [last] * 40),
        (ELSEWHERE, lambda last: water(5, seed=1) + boat("blue", seed=1) + water(5, seed=1)),
    ],
    ids=["black", "frozen", "another preset"],
)
def test_blind_time_is_in_the_store_the_sinks_and_the_health(tmp_path, cause, middle):
    before, problems = boat("red") + water(2), set()
    site = filmed(tmp_path, before + middle(before[-1]) + boat("green"))
    service = run(site, lambda service, _: problems.update(find_problems(service)))
    assert outages(tmp_path) == [(11.5, 32, cause)]
    assert [it for it in told(tmp_path) if it[0] != "view moved"] == [
        ("crossed", "red"),
        ("camera lost", cause),
        ("camera back", "blind for 20.5 s"),
        ("crossed", "green"),
    ]
    assert f"Camera north is blind: {cause}." in problems
    assert not list(find_problems(service))


@pytest.mark.parametrize("gap_s", [6, 25])
def test_a_short_gap_in_a_recording_is_an_outage(tmp_path, gap_s):
    times_ms = [500 * step + 1000 * gap_s * (step >= 10) for step in range(20)]
    run(filmed(tmp_path, water(10), times_ms))
    assert outages(tmp_path) == [(4.5, 5 + gap_s, "the recording has a gap")]


@pytest.mark.parametrize("stop_s", [8, 20, 34.5, 37, 55, 99])
@pytest.mark.parametrize("cause", [BLANK, ELSEWHERE])
def test_a_stop_in_blind_time_changes_nothing(tmp_path, monkeypatch, cause, stop_s):
    def stop(service, snapshot):
        if snapshot.utc_s - START_S >= stop_s:
            service.cameras["north"].stop()

    def blind(seconds):
        return [picture()] * 2 * seconds if cause == BLANK else water(seconds, seed=1)

    monkeypatch.setattr(recorded_camera, "REPLAYED_S", 14)
    site = filmed(tmp_path, water(5) + blind(30) + boat("red") + blind(15))
    run(site, stop)
    run(site)
    assert run(site).cameras["north"].status.frames_detected == 0
    assert outages(tmp_path) == [(4.5, 35, cause), (44.5, 59.5, cause)]
    kinds = [kind for kind, _ in told(tmp_path) if kind != "view moved"]
    assert kinds == ["camera lost", "camera back", "crossed", "camera lost"]


def test_a_moved_view_outlasts_a_restart_until_the_same_calibration_is_saved(tmp_path, monkeypatch):
    @contextmanager
    def watching():
        site, seen = load_site(path), Event()
        with running_service(site, path, open_detector(site), lambda *_: seen.set()) as service:

            def show(pictures):
                for each in pictures:
                    seen.clear()
                    stream.show(each)
                    assert seen.wait(60)

            yield service, show

    stream = HandFedStream(step_s=0.5)
    monkeypatch.setattr(live_camera, "LiveStream", lambda *_: stream)
    points = ", ".join(json.dumps(it).replace(":", " =") for it in LANDMARKS)
    camera = '[[cameras]]\nname = "north"\nsource = "rtsp://127.0.0.1/"\ntimeout_s = 99\n'
    camera += f"detections_per_second = 60\ncalibration.points = [{points}]\n"
    path = write_site(tmp_path, camera + LINE)

    with watching() as (service, show):
        show(water(6) + water(6, seed=1))
    with watching() as (service, show):
        north = service.cameras["north"]
        show(boat("red", seed=1))
        assert north.status.cause == ELSEWHERE
        assert any("has moved" in problem for problem in find_problems(service))
        save_setup(service, north, setup_of(north), None)
        show(boat("green", seed=1))
        until(lambda: north.status.state == "running")
    with watching() as (service, show):
        show(boat("blue", seed=1))
        assert not list(find_problems(service))
    passages = stored(tmp_path)[0]
    assert [it.label for it in passages] == ["green", "blue"]
    assert all(it.identity.latitude for it in passages)
