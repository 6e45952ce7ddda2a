import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from hullsight.media import connection
from hullsight.media.access import Trust
from hullsight.media.images import to_jpeg
from hullsight.media.stream_clock import StreamClock
from hullsight.media.streams import LiveStream
from tests.support import rig
from tests.support.clips import flat, write_clip
from tests.support.rig import needs, until

pytestmark = pytest.mark.slow


@contextmanager
def http_camera(content_type, parts, kept=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            with suppress(OSError):
                self.wfile.writelines(parts())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/video"
        with closing(
            LiveStream(url, "north", timeout_s=1, key_frames_only=False, trust=Trust(), kept=kept)
        ) as stream:
            yield stream
        server.shutdown()


def test_an_mjpeg_camera_gives_its_newest_frame_and_is_called_again_when_it_falls_silent():
    def parts():
        for level in range(5, 101, 5):
            jpeg = to_jpeg(flat(level))
            yield b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (
                len(jpeg),
                jpeg,
            )
            time.sleep(0.01)
        Event().wait(5)

    with http_camera("multipart/x-mixed-replace; boundary=cut", parts) as stream:
        assert until(lambda: stream.fault) == "no answer for 1 s"
        frame = stream.take(0)
        assert frame.pixels().mean() == pytest.approx(100, abs=2)
        assert 0 < time.time() - frame.utc_s < 5
        assert stream.take(10) and stream.reconnections == 1


def test_a_recording_on_a_web_server_is_not_played_over_and_over(tmp_path):
    clip = write_clip(tmp_path / "clip.mkv", [flat(9)] * 5).read_bytes()
    with http_camera("video/x-matroska", lambda: [clip]) as stream:
        assert "a recording" in until(lambda: stream.fault)
        assert stream.frames_decoded == 0


@needs("mediamtx", "ffmpeg")
def test_rtsp_key_frames_and_a_wrong_password(tmp_path):
    with closing(rig.mediamtx(tmp_path)) as server, closing(rig.BoatCamera(server, "north")):
        url = f"rtsp://viewer:s3cret%40pass%231@127.0.0.1:{server.port}/north"
        with (
            closing(LiveStream(url, "north", 5, True, Trust())) as stream,
            closing(LiveStream(url.replace("pass", "typo"), "north", 5, False, Trust())) as refused,
        ):
            assert all(stream.take(20).raw.key_frame for _ in range(3))
            assert "401" in until(lambda: refused.fault) and "s3cret" not in refused.fault


def test_a_slow_camera_clock_is_no_lag_but_a_backlog_is():
    clock = StreamClock()
    for second in range(5000):
        lag_s = second * 1.001 - clock.sent_at(second, now_s=second * 1.001)
    assert lag_s == pytest.approx(0)
    assert 5010 - clock.sent_at(5000, now_s=5010) == pytest.approx(5, abs=0.1)


def test_a_polled_picture_is_no_fault_and_no_error_ends_the_calling(monkeypatch):
    with http_camera("image/jpeg", lambda: [to_jpeg(flat(9))]) as stream:
        until(lambda: stream.reconnections and stream.frames_decoded)
        assert stream.fault is None
        with monkeypatch.context() as patch:
            patch.setattr(connection, "VideoDecoder", lambda *_: [][0])
            assert until(lambda: stream.fault) == "IndexError"
        until(lambda: stream.fault is None)
