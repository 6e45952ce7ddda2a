import os
import shutil
import time
from contextlib import closing

import numpy as np
import pytest

from hullsight.media.recordings import find_files
from hullsight.media.video import decode_video
from hullsight.watch.backup import back_up, restore
from hullsight.watch.clips import keeper
from hullsight.watch.clips.clip import ClipRequest
from hullsight.watch.clips.shelf import Shelf, clips_folder
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from hullsight.watch.store.store import Store
from tests.support import rig
from tests.support.clips import write_clip
from tests.support.graphs import our_model, picture
from tests.support.rig import LINE, needs, stored, until, write_site

pytestmark = pytest.mark.slow

START_S = 1_777_622_400  # 2026-05-01T08:00Z
CAMERA = '[[cameras]]\nname = "north"\nsource = "clip.mkv"\nstart = 2026-05-01T08:00:00Z\n'
BACK_AND_FORTH = [round(100 - 70 * np.cos(np.pi * step / 100)) for step in range(300)]
"""At ten frames a second, the boat's middle is on the line at 5, 15 and 25 s."""


def record(folder, steps=BACK_AND_FORTH, **options):
    frames = [picture(red=(8 + x, 40, 48 + x, 60)) for x in steps]
    return write_clip(folder / "clip.mkv", frames, preset="ultrafast", g="20", **options)


def watch(folder, top="", camera=""):
    site = load_site(path := write_site(folder, f"{top}\n{CAMERA}{camera}{LINE}"))
    with running_service(site, path, open_detector(site)) as service:
        service.wait()
    return stored(folder)[0]


def events_shelf(folder):
    return Shelf(clips_folder(folder / "passages.db") / "events", 1, 1e9)


def boat_at(pixels):
    """The middle of the red boat, as a share of the width."""
    columns = np.nonzero((pixels[..., 0] > 180) & (pixels[..., 1] < 90))[1]
    return (columns.min() + columns.max()) / 2 / pixels.shape[1] if len(columns) else None


def shown_at(clip, video, time_s):
    frames = list(decode_video(video))
    return boat_at(min(frames, key=lambda it: abs(clip.start_s + it.time_s - time_s)).pixels())


def test_each_passage_of_one_track_has_its_own_still_and_a_clip_that_outlasts_the_file(tmp_path):
    source = record(tmp_path)
    passages = watch(tmp_path, "clips = { before_s = 2.5, after_s = 4 }")
    source.unlink()
    assert len(passages) == 3 and len({it.track for it in passages}) == 1
    with closing(Store(tmp_path / "passages.db")) as store:
        for passage, at_s in zip(passages, (5, 15, 25), strict=True):
            assert (passage.box[0] + passage.box[2]) / 2 == pytest.approx(0.5, abs=0.02)
            (still := tmp_path / "still.jpg").write_bytes(store.whole_frame(passage.id).jpeg)
            assert boat_at(next(decode_video(still)).pixels()) == pytest.approx(0.5, abs=0.02)

            clip, video = events_shelf(tmp_path).find(passage.id)
            assert clip.start_s - START_S == pytest.approx(at_s - 3)
            assert clip.end_s - START_S == pytest.approx(at_s + 4, abs=0.2)
            assert shown_at(clip, video, passage.time_s) == pytest.approx(0.5, abs=0.02)
            assert (clip.width, clip.height, clip.lines[0].name) == (256, 160, "mouth")
            drawn = {it.time_s - START_S: it.boxes for it in clip.boxes}
            [box] = drawn[at_s + 3]
            assert box.track == passage.track == clip.track
            middle = shown_at(clip, video, START_S + at_s + 3)
            assert (box.xyxy[0] + box.xyxy[2]) / 2 == pytest.approx(middle, abs=0.02)


def test_a_boat_that_takes_minutes_to_clear_the_line_keeps_its_crossing(tmp_path):
    steps = np.interp(range(320), [0, 20, 30, 290, 300, 319], [20, 100, 108, 110, 125, 190])
    record(tmp_path, steps.round().astype(int), times_ms=range(0, 160_000, 500))
    [passage] = watch(tmp_path, camera="moored_after_s = 999\n")
    clip, _ = events_shelf(tmp_path).find(passage.id)
    assert passage.time_s - START_S == pytest.approx(10, abs=0.5)
    assert (passage.box[0] + passage.box[2]) / 2 == pytest.approx(0.5, abs=0.01)
    assert sum(bool(it.boxes) for it in clip.boxes) > 18


def test_the_oldest_clips_go_at_the_limits_and_so_does_what_a_kill_left(tmp_path):
    record(tmp_path)
    first, second, third = watch(tmp_path)
    shelf = events_shelf(tmp_path)
    assert shelf.ids() == [first.id, second.id, third.id]
    assert shelf.size == sum(path.stat().st_size for path in shelf.folder.iterdir())
    for name in (".123.half.mp4", "undescribed.mp4"):
        (shelf.folder / name).write_bytes(b"half")
    os.utime(shelf.folder / f"{second.id}.json", (time.time() - 3 * 86_400,) * 2)

    watch(tmp_path, "clips.keep_days = 2")
    assert {path.stem for path in shelf.folder.iterdir()} == {first.id, third.id}
    watch(tmp_path, f"clips.max_gb = {(events_shelf(tmp_path).size - 1) / 1e9:.9f}")
    assert events_shelf(tmp_path).ids() == [third.id]


def test_a_disk_that_is_nearly_full_costs_the_clips_and_not_the_passages(
    tmp_path, monkeypatch, caplog
):
    record(tmp_path)
    monkeypatch.setattr(keeper, "RESERVE_BYTES", 2 * shutil.disk_usage(tmp_path).total)
    assert len(watch(tmp_path)) == 3 and not events_shelf(tmp_path).ids()
    assert caplog.text.count("the disk is nearly full") == 1


def test_a_site_that_lies_among_its_recordings_does_not_count_its_own_clips(tmp_path):
    source = record(tmp_path)
    watch(tmp_path)
    _, video = events_shelf(tmp_path).find(stored(tmp_path)[0][0].id)
    assert find_files([tmp_path]) == find_files([tmp_path / "**/*.m*"]) == [[source]]
    assert find_files([video]) == [[video]]


def test_clips_can_be_turned_off(tmp_path):
    record(tmp_path)
    assert len(watch(tmp_path, "clips.enabled = false")) == 3
    assert not clips_folder(tmp_path / "passages.db").exists()


def test_a_backup_holds_the_clips_with_their_ages(tmp_path):
    (site := tmp_path / "site").mkdir()
    record(site)
    passages = watch(site)
    oldest = events_shelf(site).folder / f"{passages[2].id}.json"
    os.utime(oldest, (time.time() - 3 * 86_400,) * 2)
    back_up(site / "site.toml", tmp_path / "site.zip")
    restore(tmp_path / "site.zip", tmp_path / "again")
    before, after = events_shelf(site), events_shelf(tmp_path / "again")
    assert after.ids()[0] == passages[2].id
    for passage in passages:
        (clip, video), (restored, copy) = before.find(passage.id), after.find(passage.id)
        assert (clip, video.read_bytes()) == (restored, copy.read_bytes())


def test_count_keeps_clips_in_its_folder_and_overwrite_leaves_no_old_ones(cli, tmp_path):
    (nvr := tmp_path / "nvr").mkdir()
    our_model(model := tmp_path / "colours.onnx")
    command = "count", record(nvr), "--model", model, "--out", tmp_path / "may"
    for more in ((), ("--overwrite",)):
        assert cli(*command, *more).status == 0
        ids = [it.id for it in stored(tmp_path / "may")[0]]
        assert len(ids) == 3 and events_shelf(tmp_path / "may").ids() == ids


@needs("mediamtx", "ffmpeg")
def test_a_passage_that_was_stored_just_before_a_kill_has_a_clip(tmp_path):
    with (
        closing(rig.mediamtx(tmp_path)) as server,
        closing(rig.BoatCamera(server, "north")) as camera,
    ):
        site = write_site(tmp_path, "clips.after_s = 60\n" + rig.camera_table(server, "north"))
        service = rig.Watch(site)
        try:
            with closing(Store(tmp_path / "passages.db")) as store:
                until(lambda: list(store.rows("SELECT 1 FROM stretches")))
                camera.launch("red")
                until(lambda: list(store.rows("SELECT 1 FROM passages")))
        finally:
            service.close(9)
    [passage] = stored(tmp_path)[0]
    clip, video = events_shelf(tmp_path).find(passage.id)
    assert clip.start_s < passage.time_s < clip.end_s < passage.time_s + 30
    assert shown_at(clip, video, passage.time_s) == pytest.approx(0.5, abs=0.06)


@needs("mediamtx", "ffmpeg")
def test_a_stretch_to_come_is_kept_through_a_reconnection(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", rig.PASSWORD)
    with (
        closing(rig.mediamtx(tmp_path)) as server,
        closing(rig.BoatCamera(server, "north")) as camera,
    ):
        site = load_site(path := write_site(tmp_path, rig.camera_table(server, "north")))
        with running_service(site, path, open_detector(site)) as service:
            running, clips = service.cameras["north"], service.clips
            start_s = until(lambda: running.snapshot).utc_s
            clips.keep(ClipRequest("a", "north", start_s, start_s + 100), clips.shelf("x", 1, 1e9))
            until(lambda: running.snapshot.utc_s > start_s + 1)
            camera.close()
            camera.start()
            back_s = time.time()
            until(lambda: running.snapshot.utc_s > back_s + 2 and running.status.reconnections)
            assert clips.is_pending("a") and not clips.find("a")
            last_s = running.snapshot.utc_s
    clip, video = clips.find_with_video("a")
    times_s = [clip.start_s + frame.time_s for frame in decode_video(video)]
    assert times_s[0] <= start_s and times_s[-1] >= last_s - 0.01
    assert not events_shelf(tmp_path).ids()


@pytest.mark.parametrize(
    ("top", "days"),
    [
        ("", (30, 90)),
        ("keep_photos_days = 7\nclips.max_gb = 1", (7, 7)),
        ("keep_days = 3", (3, 3)),
        ("keep_photos_days = 7\nclips.keep_days = 60", (60, 7)),
    ],
)
def test_video_is_kept_no_longer_than_pictures_unless_the_site_says_so(tmp_path, top, days):
    site = load_site(write_site(tmp_path, f"{top}\n{CAMERA}"))
    assert (site.clips.keep_days, site.checks.keep_days) == days


def test_on_a_full_disk_a_sample_to_check_pushes_out_no_evidence(tmp_path, monkeypatch):
    record(tmp_path)
    site = load_site(path := write_site(tmp_path, CAMERA + LINE))
    with running_service(site, path, open_detector(site)) as service:
        service.wait()
        full = shutil.disk_usage(tmp_path)._replace(free=keeper.RESERVE_BYTES)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
        sample = ClipRequest("sample", "north", START_S, START_S + 3)
        service.clips.keep(sample, service.clips.shelf("checks", 1, 1e9))
        assert until(lambda: not service.clips.is_pending("sample"))
    assert len(events_shelf(tmp_path).ids()) == 3
