"""Each frame's grey level tells its number, so a clip shows where it was cut."""

import subprocess

import av
import pytest

from hullsight.media import clip_files
from hullsight.media.file_packets import FilePackets
from hullsight.media.packet_buffer import Coding, KeptPacket, PacketBuffer
from hullsight.media.video import decode_video
from tests.support.clips import flat, write_clip
from tests.support.rig import needs

START_S = 1_777_622_400
FRAMES = [flat(2 * number) for number in range(120)]
B_FRAMES = {"x264-params": "keyint=20:min-keyint=20:scenecut=0:bframes=3:b-adapt=0"}
X265 = {"codec": "libx265", "x265-params": "keyint=20:scenecut=0:log-level=none:pools=none"}


def cut(packets, start_s, end_s, folder):
    """The file, and the number and time of each frame in it."""
    run = clip_files.playable_run(packets.between(START_S + start_s, START_S + end_s), START_S)
    path = folder / f"cut{clip_files.suffix_for(run)}"
    clip_files.write_packets(path, run)
    return path, numbers(path, run[0].time_s - START_S)


def numbers(path, start_s=0):
    return [(it.pixels().mean() / 2, start_s + it.time_s) for it in decode_video(path)]


def placed(*files, fps=None):
    packets = FilePackets(fps)
    for path, start_s in files:
        packets.place(path, START_S + start_s, START_S + start_s + 12 * 10 / (fps or 10))
    return packets


def assert_shows(frames, first_s, last_s, rate=10, within=1.1):
    assert frames[0][1] <= first_s + 1e-3 and last_s - 0.15 <= frames[-1][1] < last_s + 1
    assert [number for number, _ in frames] == pytest.approx(
        [rate * time_s for _, time_s in frames], abs=within
    )


@pytest.mark.parametrize(
    ("name", "options", "is_direct"),
    [
        ("b-frames.mp4", B_FRAMES, True),
        ("b-frames.mkv", B_FRAMES, True),
        ("b-frames.ts", B_FRAMES, True),
        ("b-frames.avi", B_FRAMES, False),
        ("b-frames.h264", B_FRAMES, False),
        ("one key frame.mp4", {"x264-params": "keyint=500:scenecut=0"}, True),
        ("open groups.mp4", X265, False),
        ("open groups.ts", X265, False),
        ("old.avi", {"codec": "mpeg4", "qmax": "2"}, False),
        ("web.webm", {"codec": "libvpx", "g": "20", "b": "1M"}, False),
    ],
)
@pytest.mark.filterwarnings("ignore:The mpeg4 encoder")
def test_a_stretch_of_a_recording_is_its_own_frames_at_their_own_times(
    tmp_path, name, options, is_direct
):
    source = write_clip(tmp_path / name, FRAMES, **options)
    packets, original = placed((source, 0)), [it.pixels() for it in decode_video(source)]
    for start_s, end_s in [(7.3, 9.6), (2.5, 5)]:  # The second lies before the first.
        path, frames = cut(packets, start_s, end_s, tmp_path)
        first = round(frames[0][1] * 10)
        for frame, own in zip(
            decode_video(path), original[first : int(end_s * 10) - 3], strict=False
        ):
            assert (frame.pixels() == own).all()
        assert first <= start_s * 10 and (first > start_s * 10 - 25 or "one key" in name)
    assert clip_files.plays_in_browsers(path) == is_direct
    clip_files.convert_for_browsers(path, converted := tmp_path / "converted.mp4")
    assert clip_files.plays_in_browsers(converted)
    assert_shows(numbers(converted, first / 10), 2.5, 5, within=2.5)


def test_a_stretch_runs_on_into_the_next_file_and_a_deleted_file_gives_nothing(tmp_path):
    files = [write_clip(tmp_path / f"{n}.mp4", FRAMES[n : n + 60], **B_FRAMES) for n in (0, 60)]
    packets = placed((files[0], 0), (files[1], 6))
    assert_shows(cut(packets, 4.5, 8, tmp_path)[1], 4.5, 8)
    files[0].unlink()
    assert cut(packets, 4.5, 8, tmp_path)[1][0][1] == 6
    assert packets.between(START_S + 1, START_S + 2) == []


def test_a_stated_rate_and_timestamps_that_start_again_are_followed(tmp_path):
    source = write_clip(tmp_path / "slow.mp4", FRAMES, **B_FRAMES)
    assert_shows(cut(placed((source, 0), fps=5), 15, 19, tmp_path)[1], 15, 18.9, rate=5)
    parts = [write_clip(tmp_path / f"{n}.ts", FRAMES[n : n + 60], **B_FRAMES) for n in (0, 60)]
    (joined := tmp_path / "joined.ts").write_bytes(b"".join(it.read_bytes() for it in parts))
    assert_shows(cut(placed((joined, 0)), 8.5, 10, tmp_path)[1], 8.5, 10)


@needs("ffmpeg")
def test_a_trimmed_and_turned_file_keeps_its_times_and_its_turn(tmp_path):
    source = write_clip(tmp_path / "whole.mp4", FRAMES, rotation=90, **B_FRAMES)
    trimmed = tmp_path / "trimmed.mp4"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-ss", "1.3", "-i", source, "-c", "copy", trimmed], check=True
    )
    path, frames = cut(placed((trimmed, 1.3)), 5, 7, tmp_path)
    assert_shows(frames, 5, 7)
    assert next(decode_video(path)).shape == (48, 64)


def coding_of(path):
    with av.open(str(path)) as container:
        return Coding(container.streams.video[0])


@pytest.fixture
def coding(tmp_path):
    return coding_of(write_clip(tmp_path / "any.mp4", FRAMES[:2]))


def fill(buffer, coding, seconds, key_every=10):
    for second in seconds:
        buffer.add(KeptPacket(bytes(100), second, second % key_every == 0, coding))


def times(packets):
    return [packet.time_s for packet in packets]


def test_a_buffer_forgets_all_but_the_latest_and_the_held(coding):
    buffer = PacketBuffer(kept_s=30)
    buffer.held = [(23, 26)]
    fill(buffer, coding, range(3, 101))
    assert times(buffer.between(0, 200)) == [*range(20, 30), *range(70, 101)]
    assert times(buffer.between(85, 92)) == list(range(80, 93))
    assert buffer.between(40, 50) == []


def test_a_buffer_keeps_to_its_bytes_and_gives_up_what_is_held_last(coding):
    buffer = PacketBuffer(kept_s=1000, max_bytes=3000)
    buffer.held = [(12, 13)]
    fill(buffer, coding, range(100))
    assert times(buffer.between(0, 200)) == [*range(10, 20), *range(80, 100)]
    fill(buffer, coding, range(100, 200), key_every=100)
    assert buffer.size <= 3000 and buffer.between(130, 200) == []


def test_a_key_frame_outlasts_the_kept_time_while_later_frames_need_it(coding):
    fill(buffer := PacketBuffer(kept_s=30), coding, range(125), key_every=100)
    assert times(buffer.between(98, 99)) == list(range(100))


def test_a_reconnection_starts_at_a_key_frame_and_a_new_format_in_a_new_file(tmp_path, coding):
    again = coding_of(tmp_path / "any.mp4")
    larger = coding_of(write_clip(tmp_path / "larger.mp4", [flat(0, 128, 96)] * 2))
    fill(buffer := PacketBuffer(), coding, range(15))
    fill(buffer, again, range(17, 25))
    fill(buffer, larger, range(30, 35))
    packets = buffer.between(12, 40)
    assert times(clip_files.playable_run(packets, 13)) == [*range(10, 15), *range(20, 25)]
    assert times(clip_files.playable_run(packets, 29)) == list(range(30, 35))


def test_a_clock_that_is_set_back_leaves_one_picture_for_each_time(coding):
    fill(buffer := PacketBuffer(), coding, [*range(50), *range(20, 30)])
    assert times(buffer.between(0, 100)) == list(range(20, 30))
