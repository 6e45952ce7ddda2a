import csv
import json
import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import pytest

from hullsight.cli import count as command
from hullsight.core.errors import EXTRAS
from hullsight.watch import count as counting
from tests.support.graphs import our_model
from tests.support.recordings import CROSSINGS, START_S, record
from tests.support.rig import Watch, until

THIRDS = (0, 10), (10, 20), (20, 30)


@pytest.fixture
def model(tmp_path):
    our_model(path := tmp_path / "colours.onnx")
    return path


@pytest.fixture
def count(cli, model):
    return lambda *arguments: cli("count", *arguments, "--model", model)


def passages(text, start_s=START_S):
    rows = [json.loads(line) for line in text.splitlines()]
    times_s = (datetime.fromisoformat(row["time"]).timestamp() - start_s for row in rows)
    return [
        (row["label"], row["direction"], round(at)) for row, at in zip(rows, times_s, strict=True)
    ]


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_clip_with_no_time_is_counted_and_nothing_is_left(count, tmp_path, monkeypatch):
    [clip] = record(tmp_path, (0, 20), name="harbour.mp4")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(command, "NOTICE_EVERY_S", 0)
    before = set(tmp_path.rglob("*"))
    outcome = count(clip)
    assert [line.split()[1:5] for line in outcome.out.splitlines()[1:]] == [
        ["harbour", "middle", "right", "red"], ["harbour", "middle", "left", "green"],
    ]  # fmt: skip
    assert "give --start" in outcome.err and "2 passage(s) in 0:00:20" in outcome.err
    assert "100%, at 1970-01-01 00:00:19" in outcome.err
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", ["ch01_202605010800{:02}.mp4", "part{}.mkv"])
def test_a_clip_that_is_cut_at_its_crossings_gives_the_same_passages(count, tmp_path, name):
    record(tmp_path / "whole", (0, 30))
    record(tmp_path / "cut", (0, 4.9), (4.9, 15.2), (15.2, 25), (25, 30), name=name)
    whole, cut = (
        count(tmp_path / it, "--json", "--start", "2026-05-01T08:00") for it in ("whole", "cut")
    )
    assert passages(cut.out) == CROSSINGS and "Blind" not in cut.err
    whole_times, cut_times = (
        [json.loads(it)["time"] for it in each.out.splitlines()] for each in (whole, cut)
    )
    assert whole_times == cut_times


def test_lines_and_the_zone_are_taken_and_told(count, tmp_path):
    record(tmp_path / "nvr", (0, 10), name="2026-05-01/10-00-{:02}.mp4")
    lines = "--line", "0.35,0,0.35,1", "--line", "=outer=0.65,0,0.65,1", "--line", "0.5,0.9,0.5,1"
    outcome = count(tmp_path / "nvr/*/*.mp4", *lines, "--time-zone", "europe/oslo", "--json")
    assert passages(outcome.out) == [("red", "right", 3), ("red", "right", 7)]
    rows = map(json.loads, outcome.out.splitlines())
    assert [(row["camera"], row["place"]) for row in rows] == [("nvr", "line 1"), ("nvr", "=outer")]
    assert "their names, in Europe/Oslo" in outcome.err


def test_a_stated_frame_rate_times_the_passages(count, tmp_path):
    record(tmp_path, (0, 10), name="202605010800{:02}.h264")
    outcome = count(tmp_path, "--fps", "5", "--pixel-aspect", "2", "--json")
    assert passages(outcome.out) == [("red", "right", 10)]


def test_a_damaged_file_is_blind_time_and_an_overlap_is_counted_once(count, cli, tmp_path):
    files = record(tmp_path / "nvr", (0, 8), (3, 10), (10, 20), (20, 30))
    files[2].write_bytes(files[2].read_bytes()[:999])
    outcome = count(tmp_path / "nvr", "--json", "--out", tmp_path / "may")
    assert outcome.status == 0 and passages(outcome.out) == CROSSINGS[::2]
    assert "overlapped by 0:00:05" in outcome.err and "1 file(s) could not be read" in outcome.err
    outages = cli("passages", tmp_path / "may/site.toml", "--outages", "--json").out.splitlines()
    gap = json.loads(outages[0])
    assert (gap["seconds"], gap["cause"]) == (10.5, f"{files[2].name} cannot be read")


def test_the_output_folder_holds_the_results_and_is_guarded(count, cli, tmp_path):
    record(nvr := tmp_path / 'the "quay"', *THIRDS)
    before, out = tree(nvr), tmp_path / "may"
    first = count(nvr, "--out", out, "--json").out
    assert cli("passages", out / "site.toml", "--json").out == first
    with (out / "passages.csv").open(encoding="utf-8-sig") as table:
        assert [row["label"] for row in csv.DictReader(table)] == ["red", "green", "blue"]
    assert count(nvr, "--out", out, "--json").out == first

    for arguments, message in [
        ([nvr, "--out", out, "--line", "0.4,0,0.4,1"], "other settings (lines)"),
        ([nvr / "*00.mp4", "--out", out], "other recordings"),
        ([nvr, "--out", nvr / "results"], "overlaps the input"),
    ]:
        outcome = count(*arguments)
        assert outcome.status == 1 and message in outcome.err
    assert len(list((out / "photos").iterdir())) == 3

    (out / "photos/mine.jpg").touch()
    assert (
        passages(count(nvr / "*00.mp4", "--out", out, "--overwrite", "--json").out) == CROSSINGS[:1]
    )
    assert len(list((out / "photos").iterdir())) == 2 and tree(nvr) == before


def test_a_count_of_named_files_goes_on_as_the_recorder_adds_and_deletes_them(count, tmp_path):
    files, out = record(tmp_path / "nvr", *THIRDS), ("--out", tmp_path / "may", "--json")
    assert passages(count(*files[:2], *out).out) == CROSSINGS[:2]
    files[0].unlink()
    assert passages(count(*files[1:], *out).out) == CROSSINGS


def test_the_time_left_follows_from_the_speed_so_far(monkeypatch):
    camera = SimpleNamespace(reached_s=START_S)
    service = SimpleNamespace(
        event_writer=SimpleNamespace(fault=None), site=SimpleNamespace(time_zone=UTC)
    )
    report = counting._reporter(service, camera, (reports := []).append)
    for now_s, camera.share_done in [(100, 0.1), (160, 0.3)]:
        monkeypatch.setattr(counting, "time", SimpleNamespace(monotonic=lambda at=now_s: at))
        report()
    assert [it.left_s for it in reports] == [None, pytest.approx(210)]


@pytest.mark.parametrize("name", ["site.toml", "passages.db", "passages.csv"])
def test_other_results_are_not_replaced(count, tmp_path, name):
    (out := tmp_path / "out").mkdir()
    (out / name).write_text("mine")
    outcome = count(*record(tmp_path, (0, 1)), "--out", out)
    assert outcome.status == 1 and "--overwrite" in outcome.err
    assert tree(out) == {out / name: b"mine"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--line 640,0,640,720", "from 0 to 1, not pixels"),
        ("--line 0.5,1", "give X1,Y1,X2,Y2"),
        ("--line 0.5,1,0.5,1", "must lie apart"),
        ("--time-zone ../Oslo", "is not a time zone"),
        ("--start yesterday", "is not a time"),
        ("--detections-per-second 0", "--detections-per-second: Input should be"),
        ("--time-from metadata", "No time is found in the metadata"),
        ("missing.mp4", "There is no file"),
    ],
)
def test_a_wrong_option_is_told_before_anything_is_written(count, tmp_path, arguments, message):
    outcome = count(*record(tmp_path, (0, 1)), *arguments.split(), "--out", tmp_path / "out")
    assert outcome.status == 1 and message in outcome.err and not (tmp_path / "out").exists()


def test_a_folder_with_nothing_readable_is_refused(count, tmp_path):
    (tmp_path / "a.mp4").write_bytes(bytes(999))
    outcome = count(tmp_path)
    assert outcome.status == 1 and "a.mp4 cannot be read as a video" in outcome.err


def test_watch_points_to_count(cli, tmp_path):
    for source in (*record(tmp_path, (0, 1), name="clip.avi"), tmp_path):
        assert f"hullsight count {source}" in cli("watch", source).err


def python(code, *arguments):
    script = f"import sys\n{code}\nfrom hullsight.cli.app import main\nmain(sys.argv[1:])"
    command = [sys.executable, "-c", script, "count", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
def test_it_needs_no_extra(tmp_path, model):
    absent = [module for modules in EXTRAS.values() for module in modules]
    hide = f"sys.modules.update(dict.fromkeys({absent}))"
    done = python(
        hide, *record(tmp_path, (0, 10)), "--model", model, "--json", "--out", tmp_path / "out"
    )
    assert passages(done.stdout) == CROSSINGS[:1], done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_count_that_is_interrupted_goes_on(count, tmp_path, model, number, status):
    """The signal comes as the second boat is on the line, once the first is stored."""
    record(tmp_path / "nvr", *THIRDS)
    interrupt = f"""
import os, time
from hullsight.watch.pipeline import CameraPipeline
see = CameraPipeline.see
def see_and_signal(self, whole):
    see(self, whole)
    if whole.frame.utc_s == {START_S + 15.5}:
        while self._uptime._event_writer.waiting:
            time.sleep(0.01)
        os.kill(os.getpid(), {number.value})
        self._stopping.wait()
CameraPipeline.see = see_and_signal"""
    arguments = tmp_path / "nvr", "--out", tmp_path / "may", "--json"
    assert python(interrupt, *arguments, "--model", model).returncode == status
    outcome = count(*arguments)
    assert passages(outcome.out) == CROSSINGS
    assert "counted again" in outcome.err and "Blind" not in outcome.err


@pytest.mark.slow
def test_the_console_opens_the_site_file(count, tmp_path):
    count(*record(tmp_path / "nvr", *THIRDS), "--out", tmp_path / "may")
    site = tmp_path / "may/site.toml"
    site.write_text(site.read_text() + "[console]\nport = 0\n")
    with closing(Watch(site, "--stay")) as watch:
        until(lambda: "The files have ended" in watch.log)
        url = next(word for word in watch.log.split() if word.startswith("http://")).rstrip("/")
        with httpx.Client(base_url=url, trust_env=False, timeout=30) as console:
            assert console.get("/passages").json()["total"] == 3
            assert console.get("/cameras").json()["cameras"][0]["frame_time"]
