import json
import os
import signal
import time
import tomllib
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from hullsight.core.errors import InputError
from hullsight.inference.model_files import find_model
from hullsight.watch.backup import back_up, restore
from hullsight.watch.count_options import ModelOptions, RecordingOptions
from hullsight.watch.count_site import site_tables, to_site
from hullsight.watch.reloading import edit_camera, reload_site
from hullsight.watch.site.edit import with_tables
from hullsight.watch.site.load import load_site, parse_site
from hullsight.watch.store.store import Store
from tests.support.clips import write_clip
from tests.support.fed_site import BOAT, fed_camera, fed_site
from tests.support.graphs import CARD, our_model, typed_model
from tests.support.rig import (
    LINE,
    BoatCamera,
    Watch,
    camera_table,
    mediamtx,
    needs,
    stored,
    until,
    write_site,
)

NORTH, SOUTH = fed_camera("north"), fed_camera("south")


@pytest.mark.parametrize("frame", [5, 10, 12, 16])
@pytest.mark.parametrize(
    ("keys", "label"),
    [
        ({"model": "typed.onnx"}, "cargo"),
        ({"conf": 0.9}, "red"),
        ({"smallest_px": 100}, "red"),
    ],
)
def test_a_vessel_counts_once_whenever_its_camera_changes(
    tmp_path, monkeypatch, frame, keys, label
):
    typed_model(tmp_path / "typed.onnx")
    with fed_site(write_site(tmp_path, NORTH), monkeypatch) as fed:
        fed.show("north", BOAT[:frame])
        assert edit_camera(fed.service, "north", keys).applied == ["camera north"]
        fed.show("north", BOAT[frame:])
    assert [(it.label, it.direction) for it in stored(tmp_path)[0]] == [(label, "right")]
    assert len(fed.streams["north"]) == 1


@pytest.mark.parametrize(
    ("keys", "count"), [("smallest_px = 36", 1), ("smallest_px = 46", 0), ("conf = 0.99", 0)]
)
def test_a_cameras_own_keys_leave_the_other_as_it_was(tmp_path, monkeypatch, keys, count):
    boat = [(each * 0.52).astype("uint8") for each in BOAT] if "conf" in keys else BOAT
    with fed_site(write_site(tmp_path, fed_camera("north", keys) + SOUTH), monkeypatch) as fed:
        fed.show("north", boat)
        fed.show("south", boat)
    assert [it.camera for it in stored(tmp_path)[0]] == ["north"] * count + ["south"]


def test_cameras_and_sinks_come_and_go_while_a_vessel_crosses_another(tmp_path, monkeypatch):
    path = write_site(tmp_path, NORTH + SOUTH + fed_camera("west"))
    with fed_site(path, monkeypatch) as fed:
        for name in ("south", "west", "north"):
            fed.show(name, BOAT[:10])
        cameras = NORTH + SOUTH.replace("99", "98") + fed_camera("east")
        top = 'time_zone = "Asia/Tokyo"\nkeep_days = 9\njsonl = [{ path = "new.jsonl" }]\n'
        path.write_text(top + path.read_text().partition("\n[[")[0] + cameras)
        changes = reload_site(fed.service)
        fed.show("north", BOAT[10:])
        fed.show("east", BOAT)
        assert list(fed.service.cameras) == ["north", "south", "east"]
        assert (fed.service.site.time_zone.key, fed.service.site.keep_days) == ("UTC", 9)
        until(lambda: len(fed.streams["south"]) == 2)
    assert changes.need_restart == ["time_zone"]
    assert {"jsonl", "camera west (removed)", "camera east (added)"} < set(changes.applied)
    assert len(fed.streams["north"]) == 1
    lines = map(json.loads, (tmp_path / "new.jsonl").read_text().splitlines())
    assert [it["camera"] for it in lines if it["kind"] == "crossed"] == ["north", "east"]
    assert {(it.camera, it.detail) for it in stored(tmp_path)[1] if it.kind == "camera lost"} == {
        ("west", "the camera was removed"),
        ("south", "its settings were changed"),
        ("north", "the service was stopped"),
        ("east", "the service was stopped"),
    }


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("[[cameras", "not valid TOML"),
        (fed_camera("east", "timeout = 3"), "did you mean timeout_s"),
        (fed_camera("east", 'model = "none.onnx"'), "no model at"),
        (fed_camera("east", 'model = "broken.onnx"'), "broken.onnx"),
        (fed_camera("east").replace("//", "//a:${UNSET_PASSWORD}@"), "UNSET_PASSWORD"),
        ('[[cameras]]\nname = "east"\nsource = "none.mkv"', "has no video"),
        ('[[webhooks]]\nurl = "http://127.0.0.1/"\nsecret_env = "UNSET_SECRET"', "UNSET_SECRET"),
    ],
)
def test_a_bad_file_changes_nothing(tmp_path, monkeypatch, more, cause):
    (tmp_path / "broken.onnx").write_text("half a download")
    path = write_site(tmp_path, NORTH + SOUTH)
    with fed_site(path, monkeypatch) as fed:
        service = fed.service
        site, cameras = service.site, dict(service.cameras)
        path.write_text(path.read_text().replace(SOUTH, more))
        with pytest.raises(InputError, match=cause):
            reload_site(service)
        assert service.site is site and service.cameras == cameras
        assert all(camera.thread.is_alive() for camera in cameras.values())


def test_a_refused_edit_leaves_the_file_and_an_undone_one_restores_it(tmp_path, monkeypatch):
    path = write_site(tmp_path, f"# Ours.{NORTH}# Theirs.{SOUTH}")
    typed = path.read_text()
    typed_model(tmp_path / "typed.onnx")
    with fed_site(path, monkeypatch) as fed:
        with pytest.raises(InputError, match="no model at"):
            edit_camera(fed.service, "north", {"model": "none.onnx"})
        assert path.read_text() == typed
        for model, name in (("typed.onnx", "typed"), (None, "colours")):
            edit_camera(fed.service, "north", {"model": model})
            names = [it.detector.card.name for it in fed.service.cameras.values()]
            assert names == [name, "colours"]
            assert ("cargo" in fed.service.classes) == bool(model)
    assert path.read_text() == typed


def test_a_models_file_that_was_replaced_is_loaded_again(tmp_path, monkeypatch):
    with fed_site(write_site(tmp_path, NORTH), monkeypatch) as fed:
        assert reload_site(fed.service).applied == []
        our_model(tmp_path / "colours.onnx", replace(CARD, name="newer"))
        os.utime(tmp_path / "colours.onnx", (1, 1))
        assert reload_site(fed.service).applied == ["model", "camera north"]
        assert fed.service.cameras["north"].detector.card.name == "newer"


def test_recordings_that_have_ended_are_counted_again_with_a_new_model(tmp_path, monkeypatch):
    write_clip(tmp_path / "clip.mkv", BOAT, range(0, 10_000, 500), preset="ultrafast")
    typed_model(tmp_path / "typed.onnx")
    camera = '[[cameras]]\nname = "a"\nsource = "clip.mkv"\nstart = 2026-05-01T08:00:00Z\n'
    with fed_site(write_site(tmp_path, camera + LINE), monkeypatch) as fed:
        fed.service.wait()
        edit_camera(fed.service, "a", {"model": "typed.onnx"})
        fed.service.wait()
    assert [it.label for it in stored(tmp_path)[0]] == ["cargo"]


def test_a_shipped_models_name_is_no_path_unless_the_site_has_one_so_named(tmp_path):
    text = 'model = "msc-yolo"' + fed_camera("north", 'model = "ak-dsam-yolov13"')
    (tmp_path / "ak-dsam-yolov13").mkdir()
    site = parse_site(text, tmp_path / "site.toml")
    assert site.model == find_model(None).with_name("msc-yolo.onnx")
    assert site.cameras[0].model == tmp_path / "ak-dsam-yolov13"
    tables = site_tables([tmp_path], RecordingOptions(), ModelOptions(model=Path("msc-yolo")))
    assert to_site(tables, tmp_path).model == site.model


@pytest.mark.parametrize("after", ["", '\n# The log.\n[[jsonl]]\npath = "a.jsonl"\n'])
def test_cameras_are_added_and_removed_with_every_comment_kept(after):
    text = f'# Top.\ntime_zone = "UTC"  # Why.\n# North.{NORTH}\n# South.{SOUTH}{after}'
    north, south = tomllib.loads(text)["cameras"]
    east = {"name": "east", "source": "rtsp://127.0.0.1/"}
    comments = [line for line in text.splitlines() if "#" in line]
    for cameras in ([north, south, east], [south, east], [], [east], [east, north]):
        text = with_tables(text, "cameras", cameras)
        assert tomllib.loads(text)["cameras"] == cameras
        assert [line for line in text.splitlines() if "#" in line] == comments


@pytest.mark.slow
@needs("mediamtx", "ffmpeg")
def test_sighup_adds_a_camera_and_a_bad_file_is_only_reported(tmp_path):
    with ExitStack() as stack:
        server = stack.enter_context(closing(mediamtx(tmp_path)))
        camera = stack.enter_context(closing(BoatCamera(server, "north")))
        path = write_site(tmp_path, north := camera_table(server, "north"))
        watch = stack.enter_context(closing(Watch(path)))
        good = path.read_text() + north.replace('name = "north"', 'name = "twin"')
        for text, said in [("[[", "goes on as it was"), (good, "site: camera twin (added).")]:
            path.write_text(text)
            watch.process.send_signal(signal.SIGHUP)
            until(lambda said=said: said in watch.log)

        def both_have_counted():
            camera.launch("red")  # The first may come before the new camera has connected.
            time.sleep(camera.CROSSING_S + 1)
            return "north: red crossed" in watch.log and "twin: red crossed" in watch.log

        until(both_have_counted)
        assert "not valid TOML" in watch.log
    assert watch.process.returncode == 0
    assert "its settings were changed" not in watch.log


def test_a_backup_takes_each_cameras_model_but_no_shipped_one(tmp_path):
    (folder := tmp_path / "port").mkdir()
    typed_model(tmp_path / "typed.onnx")
    own, shipped = 'model = "../typed.onnx"', 'model = "msc-yolo"'
    path = write_site(folder, fed_camera("north", own) + fed_camera("south", shipped))
    Store(folder / "passages.db", ZoneInfo("UTC")).close()
    back_up(path, tmp_path / "port.zip")
    restore(tmp_path / "port.zip", tmp_path / "new")
    north, south = load_site(tmp_path / "new/site.toml").cameras
    assert north.model == tmp_path / "new/models/typed.onnx"
    assert north.model.read_bytes() == (tmp_path / "typed.onnx").read_bytes()
    assert south.model == find_model(None).with_name("msc-yolo.onnx")
