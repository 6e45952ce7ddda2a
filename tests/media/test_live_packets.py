"""Cameras of each kind, played by ffmpeg through a real RTSP server."""

import subprocess
import time
from contextlib import closing, contextmanager

import pytest

from hullsight.media import clip_files
from hullsight.media.access import Trust
from hullsight.media.images import to_jpeg
from hullsight.media.packet_buffer import PacketBuffer
from hullsight.media.streams import LiveStream
from hullsight.media.video import decode_video
from tests.media.test_streams import http_camera
from tests.support import rig
from tests.support.clips import flat, write_clip
from tests.support.rig import needs, until

pytestmark = [pytest.mark.slow, needs("mediamtx", "ffmpeg")]


def ramp(width=64, height=48):
    return [flat(20 + 5 * number, width, height) for number in range(40)]


@contextmanager
def camera(folder, source, key_frames_only=False):
    """Sends a file over and over."""
    with closing(rig.mediamtx(folder)) as server:
        address, buffer = f"127.0.0.1:{server.port}/north", PacketBuffer()
        command = f"-c copy -f rtsp -rtsp_transport tcp rtsp://{address}".split()
        sender = subprocess.Popen(
            ["ffmpeg", "-v", "quiet", "-re", "-stream_loop", "-1", "-i", source, *command]
        )
        url = f"rtsp://viewer:s3cret%40pass%231@{address}"
        try:
            with closing(
                LiveStream(url, "north", 10, key_frames_only, Trust(), None, buffer)
            ) as it:
                yield it, buffer
        finally:
            sender.kill()
            sender.wait()


def cut(buffer, start_s, end_s, folder):
    run = clip_files.playable_run(buffer.between(start_s, end_s), start_s)
    clip_files.write_packets(path := folder / f"cut{clip_files.suffix_for(run)}", run)
    return path, run[0].time_s


@pytest.mark.parametrize(
    ("options", "key_frames_only"),
    [
        ({"x264-params": "keyint=10:scenecut=0:bframes=3:b-adapt=0"}, False),
        ({"x264-params": "keyint=40:scenecut=0:bframes=0"}, True),
        ({"codec": "libx265", "x265-params": "keyint=10:open-gop=0:log-level=none"}, False),
    ],
    ids=["B-frames", "rare key frames, the only ones decoded", "H.265"],
)
def test_a_live_clip_has_every_frame_at_the_time_that_the_tracker_got(
    tmp_path, options, key_frames_only
):
    source = write_clip(tmp_path / "source.mp4", ramp(), **options)
    with camera(tmp_path, source, key_frames_only) as (stream, buffer):
        first_s = stream.take(60).utc_s
        seen = until(lambda: (it := stream.take(1)) and it.utc_s > first_s + 1.5 and it)
        until(lambda: buffer.newest_s > seen.utc_s + 2)
    path, start_s = cut(buffer, seen.utc_s, seen.utc_s + 1.5, tmp_path)
    frames = list(decode_video(path))
    same = min(frames, key=lambda it: abs(start_s + it.time_s - seen.utc_s))
    assert (same.pixels() == seen.pixels()).all()
    numbers = [round((it.pixels().mean() - 20) / 5) for it in frames][:-3]
    assert len(numbers) >= 12
    assert numbers == [(numbers[0] + step) % 40 for step in range(len(numbers))]
    assert clip_files.plays_in_browsers(path) == ("codec" not in options)


def test_a_resolution_that_changes_within_a_connection_is_followed(tmp_path):
    options = {"x264-params": "keyint=10:scenecut=0:bframes=0"}
    parts = [
        write_clip(tmp_path / f"{width}.h264", ramp(width, height)[:20], **options).read_bytes()
        for width, height in [(64, 48), (128, 72)]
    ]
    (raw := tmp_path / "both.h264").write_bytes(b"".join(parts))
    source = tmp_path / "both.ts"
    subprocess.run(
        ["ffmpeg", "-v", "quiet", "-r", "10", "-i", raw, "-c", "copy", source], check=True
    )
    with camera(tmp_path, source) as (stream, buffer):
        times_s = [
            until(lambda: (it := stream.take(1)) and it.shape[0] == width and it).utc_s  # noqa: B023
            for width in (128, 64, 128)
        ]
    path, _ = cut(buffer, times_s[1], times_s[2] + 0.01, tmp_path)
    assert {it.shape for it in decode_video(path)} == {(64, 48), (128, 72)}


def test_motion_jpeg_keeps_five_of_its_pictures_a_second_unchanged(tmp_path):
    jpegs, buffer = [to_jpeg(picture) for picture in ramp()], PacketBuffer()

    def parts():
        for jpeg in jpegs:
            head = b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            yield head + jpeg + b"\r\n"
            time.sleep(0.04)

    with http_camera("multipart/x-mixed-replace; boundary=cut", parts, buffer) as stream:
        until(lambda: stream.frames_decoded >= 39)
    path, start_s = cut(buffer, 0, time.time(), tmp_path)
    kept = buffer.between(0, time.time())
    assert 2 <= len(kept) <= 1 + 5.3 * (kept[-1].time_s - start_s)
    assert all(it.data in jpegs and it.data in path.read_bytes() for it in kept)
    clip_files.convert_for_browsers(path, converted := tmp_path / "converted.mp4")
    times_s = [start_s + it.time_s for it in decode_video(converted)]
    assert times_s == pytest.approx([it.time_s for it in kept], abs=0.002, rel=0)
