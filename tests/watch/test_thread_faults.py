"""One part's error stops no other part, shows in the health, and is tried again."""

import socket

import httpx
import pytest
import uvicorn

from hullsight.core.errors import InputError
from hullsight.tracking.video import VideoTracker
from hullsight.watch import live_camera
from hullsight.watch.ais.feed import LiveFeed
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.sinks.json_lines import JsonLines
from hullsight.watch.site.load import load_site
from hullsight.watch.store.outages import find_outages
from hullsight.watch.store.store import Store
from hullsight.web.health import find_problems
from tests.support.console import running_console
from tests.support.harbours import dim_harbour
from tests.support.recordings import record
from tests.support.rig import LINE, free_port, stored, until, write_site
from tests.support.streams import HandFedStream
from tests.watch.test_service import run

pytestmark = pytest.mark.slow


def fail_once(monkeypatch, owner, method, when=lambda *_: True):
    real, failed = getattr(owner, method), []

    def failing(*arguments):
        if not failed and when(*arguments):
            failed.append(True)
            raise KeyError("s3cret")
        return real(*arguments)

    monkeypatch.setattr(owner, method, failing)
    return failed


def two_cameras(folder):
    tables = (f'[[cameras]]\nname = "{name}"\nsource = "{name}"\n{LINE}' for name in "ab")
    return write_site(folder, "".join(tables))


def passages(folder):
    return sorted((it.camera, it.label) for it in stored(folder)[0])


def test_a_camera_whose_only_file_is_corrupt_stops_no_other(tmp_path):
    record(tmp_path / "a", (0, 10))[0].write_bytes(bytes(999))
    record(tmp_path / "b", (0, 10))
    with pytest.raises(InputError, match=r"a.ch01_20260501080000\.mp4"):
        run(two_cameras(tmp_path))
    assert passages(tmp_path) == [("b", "red")]
    assert [(it.camera, it.kind) for it in stored(tmp_path)[1]] == [("a", "camera lost")]


def test_an_error_in_one_file_costs_only_that_file_until_the_next_run(tmp_path, monkeypatch):
    bad = record(tmp_path / "a", (0, 10), (10, 20), (20, 30))[1]
    record(tmp_path / "b", (10, 20))
    fail_once(monkeypatch, VideoTracker, "update", lambda _, it, *__: it.source == str(bad))
    with pytest.raises(KeyError):
        run(two_cameras(tmp_path))
    assert passages(tmp_path) == [("a", "blue"), ("a", "red"), ("b", "green")]
    lost, back = stored(tmp_path)[1]
    assert (lost.detail, back.detail) == ("its work failed with KeyError", "blind for 10.5 s")
    run(two_cameras(tmp_path))
    assert passages(tmp_path) == [("a", "blue"), ("a", "green"), ("a", "red"), ("b", "green")]


def test_a_live_camera_whose_thread_dies_is_blind_and_starts_again(tmp_path, monkeypatch):
    stream = HandFedStream(step_s=0.5)
    monkeypatch.setattr(live_camera, "LiveStream", lambda *_: stream)
    fail_once(
        monkeypatch, VideoTracker, "update", lambda video, *_: video.sight.view_change.memory.home
    )
    site = load_site(
        path := write_site(tmp_path, '[[cameras]]\nname = "a"\nsource = "rtsp://127.0.0.1/"')
    )
    with running_service(site, path, open_detector(site)) as service:
        stream.show(dim_harbour())
        until(lambda: service.cameras["a"].snapshot)
        stream.show(dim_harbour())
        until(lambda: len(list(find_problems(service))) == 2)
        assert list(find_problems(service)) == [
            "Camera a is blind: its work failed with KeyError.",
            "The thread 'camera a' failed (KeyError), and was started again.",
        ]
        stream.show(dim_harbour())
        until(lambda: service.cameras["a"].status.state != "blind")
        [outage] = until(lambda: [it for it in find_outages(service.store, "a") if it.end_s])
        assert outage.end_s - outage.start_s == pytest.approx(1)


@pytest.mark.parametrize(
    ("owner", "method", "thread"),
    [
        (Store, "add", "event writer"),
        (JsonLines, "send", "jsonl[1]"),
        (uvicorn.Server, "main_loop", "console"),
    ],
)
def test_a_worker_that_dies_shows_in_healthz_and_goes_on(
    tmp_path, monkeypatch, owner, method, thread
):
    failed = fail_once(monkeypatch, owner, method)
    with running_console(tmp_path, LINE + '[[jsonl]]\npath = "events.jsonl"\n') as console:
        assert len(console.play()) == 1
        until(lambda: failed and console.service.sink_workers[0].status.delivered)
        answer = httpx.get(f"{console.url}/healthz", trust_env=False, timeout=30)
    problem = f"The thread '{thread}' failed (KeyError), and was started again."
    assert (answer.status_code, answer.json()["problems"]) == (503, [problem])


def test_the_ais_listener_listens_again(monkeypatch):
    def is_heard():
        sender.sendto(b"!AIVDM,1,1,,A,noise,0*00\n", ("127.0.0.1", port))
        return feed.health().bad_lines

    failed, port = fail_once(monkeypatch, LiveFeed, "_take"), free_port()
    feed = LiveFeed(f"udp://127.0.0.1:{port}", 200)
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        until(is_heard)
    feed.close()
    assert failed
