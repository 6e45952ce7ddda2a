"""On video, `only` chooses among tracks by their final type."""

from dataclasses import replace

import pytest

from hullsight.inference.detector import Detector
from hullsight.media.video import decode_video
from hullsight.tracking.recording import track_video
from hullsight.tracking.track import Track
from hullsight.watch.counting.type_filter import TypeFilter
from hullsight.watch.events.event import Event, EventKind, Record
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from tests.support.clips import write_clip
from tests.support.graphs import our_model, picture, typed_model
from tests.support.rig import LINE, stored


@pytest.fixture
def clip(tmp_path):
    """One boat is green until well past the middle, and then red for longer than that."""
    lefts = [*range(60, 150, 3), *range(150, 200)]
    frames = [picture(**{"green" if x < 150 else "red": (x, 40, x + 40, 60)}) for x in lefts]
    return write_clip(tmp_path / "clip.mkv", frames, range(0, 16_000, 200), preset="ultrafast")


@pytest.mark.parametrize(("make", "only"), [(typed_model, "tanker"), (our_model, "green")])
def test_a_track_that_ends_as_another_type_is_left_out(tmp_path, clip, make, only):
    tracked = track_video(Detector(make(tmp_path / "m.onnx"), only=[only]), decode_video(clip))
    assert not tracked.tracks and not len(tracked.rows)


def test_a_track_that_ends_as_the_wanted_type_is_whole(tmp_path, clip):
    detector = Detector(typed_model(tmp_path / "m.onnx"), only=["cargo"])
    tracked = track_video(detector, decode_video(clip))
    assert [(it.label, it.first_seen_s) for it in tracked.tracks.values()] == [("cargo", 0)]
    assert len(tracked.rows) == 80


@pytest.mark.parametrize(("only", "labels"), [("cargo", ["cargo"]), ("tanker", [])])
def test_a_site_counts_a_vessel_under_its_final_type_alone(tmp_path, clip, only, labels):
    typed_model(tmp_path / "m.onnx")
    (path := tmp_path / "site.toml").write_text(
        f'model = "m.onnx"\nonly = ["{only}"]\n[[cameras]]\nname = "north"\n'
        f'source = "{clip.name}"\nstart = 2026-05-01T08:00:00Z\n{LINE}'
    )
    site = load_site(path)
    with running_service(site, path, open_detector(site)) as service:
        service.wait()
    assert [it.label for it in stored(tmp_path)[0]] == labels


def test_a_vessel_that_stays_in_view_is_told_of_after_a_minute():
    tug = Track(1, (0, 0, 9, 9), 0.9, "tug", 0, 0, True, (0, 0))
    passage = Record(Event(kind=EventKind.CROSSED, time_s=0, camera="north", track="a"))
    waiting = TypeFilter()
    waiting.only = {"tug"}

    def told(time_s, *records):
        return waiting.update(list(records), {"a": replace(tug, last_seen_s=time_s)}, time_s)

    assert told(0, passage) == told(59) == [] and waiting.moments() == [0]
    assert told(60) == told(61, passage) == [passage]


def test_a_vessel_that_comes_back_and_ends_as_the_wanted_type_keeps_its_passage():
    seen = Track(1, (0, 0, 9, 9), 0.9, "cargo", 0, 0, False, (0, 0))
    passage = Record(Event(kind=EventKind.CROSSED, time_s=0, camera="north", track="a"))
    waiting = TypeFilter()
    waiting.only = {"tug"}
    assert waiting.update([passage], {"a": seen}, 0) == waiting.update([], {"a": seen}, 30) == []
    assert waiting.update([], {"a": replace(seen, label="tug", last_seen_s=40)}, 40) == []
    assert waiting.update([], {}, 41) == [passage]
