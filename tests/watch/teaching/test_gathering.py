"""A real service on clips in which the right frames are known."""

import shutil
from contextlib import closing

import pytest

from hullsight.media.images import read_image, to_jpeg
from hullsight.watch.events.event import Event, EventKind, Record, WholeFrame
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from hullsight.watch.store.store import Store
from hullsight.watch.teaching.frames import BoxKind, Reason, find_frames, frame_jpeg
from tests.support.clips import write_clip
from tests.support.console import START_S, running_console
from tests.support.graphs import our_model, picture
from tests.support.rig import until

SITE = """\
model = "colours.onnx"
conf = 0.85
{top}
[[cameras]]
name = "north"
source = "clip.mkv"
start = 2026-05-01T08:00:00Z
{camera}
"""


def gathered(folder, pictures, top="", camera="", step_ms=500):
    """The frames by reason. Red scores 1, and blue 0.8, which is just under the threshold."""
    our_model(folder / "colours.onnx")
    times_ms = range(0, step_ms * len(pictures), step_ms)
    write_clip(folder / "clip.mkv", pictures, times_ms, preset="ultrafast")
    (path := folder / "site.toml").write_text(SITE.format(top=top, camera=camera))
    site = load_site(path)
    with running_service(site, path, open_detector(site)) as service:
        service.wait()
    found = {}
    with closing(Store(site.store)) as store:
        for frame in find_frames(store):
            assert read_image(frame_jpeg(store, frame.id)).shape == (160, 256, 3)
            found.setdefault(frame.reason, []).append(frame)
    return found


def at(step, top=40):
    return 8 + 5 * step, top, 48 + 5 * step, top + 20


def grey_boat(step):
    """Too dim for the model."""
    pixels, (left, top, right, bottom) = picture(), at(step)
    pixels[top:bottom, left:right] = 100
    return pixels


def test_a_boat_that_is_well_seen_gives_one_frame_of_the_light(tmp_path):
    found = gathered(tmp_path, [picture(red=at(step)) for step in range(40)])
    [[frame]] = found.values()
    [box] = frame.labels.boxes
    assert (frame.reason, box.label, box.kind) == (Reason.LIGHT, "red", BoxKind.SUGGESTED)
    assert box.xyxy == pytest.approx(at(0), abs=3)


def test_a_doubtful_buoy_is_offered_once_however_long_it_lies(tmp_path):
    found = gathered(tmp_path, [picture(blue=at(9))] * 60, step_ms=1000)
    [[frame]] = found.values()
    assert (frame.reason, frame.labels.boxes[0].kind) == (Reason.DOUBTFUL, BoxKind.UNSURE)
    assert frame.focus == pytest.approx(at(9), abs=3)


def test_a_doubtful_boat_is_offered_again_in_another_place(tmp_path):
    found = gathered(tmp_path, [picture(blue=at(step)) for step in range(30)])
    assert [frame.time_s - START_S for frame in found[Reason.DOUBTFUL]] == [0, 10]


def test_a_boat_that_fades_in_open_water_is_a_broken_track(tmp_path):
    pictures = [picture(red=at(step)) if step < 14 else grey_boat(step) for step in range(22)]
    [frame] = gathered(tmp_path, pictures)[Reason.BROKEN_TRACK]
    assert frame.time_s - START_S == 8
    assert frame.focus == pytest.approx(at(16), abs=6)


def test_a_boat_that_leaves_the_picture_is_not(tmp_path):
    found = gathered(tmp_path, [picture(red=at(step)) for step in range(30, 60)])
    assert Reason.BROKEN_TRACK not in found


UNSEEN = [picture()] * 14 + [grey_boat(step) for step in range(16)]


def test_a_boat_with_no_box_is_found_by_its_motion(tmp_path):
    [frame] = gathered(tmp_path, UNSEEN)[Reason.MOTION]
    left, top, right, bottom = at(round(2 * (frame.time_s - START_S)) - 14)
    x1, y1, x2, y2 = frame.focus
    assert x1 < right and left < x2 and y1 < bottom and top < y2


def test_motion_on_land_is_not(tmp_path):
    water = "water = [[[0, 0.6], [1, 0.6], [1, 1], [0, 1]]]"
    assert Reason.MOTION not in gathered(tmp_path, UNSEEN, camera=water)


def test_each_light_is_offered_once(tmp_path):
    pictures = [picture(red=at(step % 30)) for step in range(190)]
    for pixels in pictures[90:]:
        pixels[pixels.max(axis=2) == 0] = 60
    found = gathered(tmp_path, pictures, step_ms=5000)
    assert [round((it.time_s - START_S) / 300) for it in found[Reason.LIGHT]] == [0, 2]


@pytest.mark.parametrize("top", ["keep_frames_mb = 0", "console = { enabled = false }"])
def test_nothing_is_gathered_that_nobody_could_label(tmp_path, top):
    assert gathered(tmp_path, [picture(blue=at(9))] * 4, top) == {}


def test_a_disk_that_is_nearly_full_is_left_to_the_passages(tmp_path, monkeypatch, caplog):
    usage = shutil.disk_usage(tmp_path)._replace(free=400_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert gathered(tmp_path, [picture(blue=at(9))] * 4) == {}
    assert "nearly full" in caplog.text


def test_an_added_passage_gives_frames_with_the_models_boxes(tmp_path):
    with running_console(tmp_path) as console:
        console.play()
        store, jpeg = console.service.store, to_jpeg(picture(green=(20, 100, 60, 120)))
        missed = Event(
            kind=EventKind.CROSSED, time_s=START_S + 5, camera="north/1", place="a", label="tug",
            direction="left",
        )  # fmt: skip
        store.add_missed(Record(missed, jpeg, WholeFrame(jpeg, 256, 160, ())))
        console.service.clips.keep_event(missed)

        def near():
            return {
                it.time_s - START_S: it for it in find_frames(store) if it.reason is Reason.MISS
            }

        until(lambda: len(near()) == 3)
        assert sorted(near()) == pytest.approx([1, 5, 9])
        assert [box.label for box in near()[5].labels.boxes] == ["green"]
