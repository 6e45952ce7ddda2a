from contextlib import closing

import pytest

from hullsight.watch import recorded_camera
from hullsight.watch.store.outages import find_outages
from hullsight.watch.store.store import Store
from tests.support.clips import write_clip
from tests.support.graphs import picture
from tests.support.recordings import CROSSINGS, START_S, record
from tests.support.rig import LINE, stored, write_site
from tests.watch.test_service import run

PAIRS = [(start_s + 0.3, start_s + 2.3) for start_s in range(0, 28, 2)]


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(recorded_camera, "REPLAYED_S", 6)
    return write_site(tmp_path, f'[[cameras]]\nname = "north"\nsource = ["nvr"]\n{LINE}')


def run_until(site, stop_s=99):
    def stop(service, snapshot):
        if snapshot.utc_s - START_S >= stop_s:
            service.cameras["north"].stop()

    return run(site, stop).cameras["north"].status


def passages(site):
    return [(it.label, it.direction, round(it.time_s - START_S)) for it in stored(site.parent)[0]]


def gaps(site):
    with closing(Store(site.parent / "passages.db")) as store:
        *outages, last = find_outages(store, "north")
    assert last.cause == "the file ended"
    return [(it.start_s - START_S, it.end_s - START_S, it.cause) for it in outages]


def test_stops_lose_and_double_nothing_and_counted_files_are_not_read_again(site):
    record(site.parent / "nvr", *PAIRS)
    for stop_s in (4.5, 5.5, 6, 15, 16, 25):
        run_until(site, stop_s)
    assert run_until(site).frames_detected == 2 * 9  # From 25 s less 6 s, to the end at 28 s.
    assert (passages(site), gaps(site), stored(site.parent)[1]) == (CROSSINGS, [], [])
    assert run_until(site).frames_detected == 0 and passages(site) == CROSSINGS


@pytest.mark.parametrize("stop_s", [9, 9.5, 20])
def test_a_stop_beside_a_gap_keeps_the_gap(site, stop_s):
    record(site.parent / "nvr", (0, 10), (20, 30))
    run_until(site, stop_s)
    run_until(site)
    assert (passages(site), gaps(site)) == (CROSSINGS[::2], [(9.5, 20, "the recording has a gap")])
    assert [it.kind for it in stored(site.parent)[1]] == ["camera lost", "camera back"]


def test_a_stop_on_the_last_frame_still_judges_the_boat_that_is_half_across(site):
    record(site.parent / "nvr", (0, 5.6))
    run_until(site, 5.5)
    assert passages(site) == []
    run_until(site)
    assert (passages(site), gaps(site)) == (CROSSINGS[:1], [])


@pytest.mark.parametrize("later", [[(5.6, 20)], [(0, 20)]], ids=["a new file", "a longer file"])
def test_a_boat_that_was_half_across_is_not_counted_again_when_footage_is_added(site, later):
    record(site.parent / "nvr", (0, 5.6))
    run_until(site)
    assert passages(site) == CROSSINGS[:1]
    record(site.parent / "nvr", *later)
    run_until(site)
    assert (passages(site), gaps(site)) == (CROSSINGS[:2], [])


def test_the_final_class_vote_reaches_a_passage_from_before_the_stop(site):
    boats = [{"red" if x < 150 else "green": (x, 40, x + 40, 60)} for x in range(70, 210, 2)]
    frames = [picture(**boat) for boat in boats + boats[-1:] * 80]
    (site.parent / "nvr").mkdir()
    write_clip(site.parent / "nvr/20260501080000.mp4", frames, preset="ultrafast")
    run_until(site, 4)
    assert passages(site) == [("red", "right", 2)]
    run_until(site)
    assert passages(site) == [("green", "right", 2)]


def test_a_damaged_file_that_is_replaced_fills_its_gap(site):
    record(site.parent / "nvr", (0, 10), (10, 20), (20, 30))[1].write_bytes(bytes(999))
    run_until(site)
    assert run_until(site).frames_detected == 0 and len(gaps(site)) == 1
    record(site.parent / "nvr", (10, 20))
    run_until(site)
    assert (passages(site), gaps(site)) == (CROSSINGS, [])


def test_the_recorder_may_delete_old_files_between_runs(site):
    files = record(site.parent / "nvr", (0, 3.7), (3.7, 12.2), (12.2, 16.5), (16.5, 30))
    run_until(site, 17)
    files[0].unlink()
    run_until(site)
    assert (passages(site), gaps(site)) == (CROSSINGS, [])
