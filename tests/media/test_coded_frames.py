import random

import numpy as np
import pytest

from hullsight.media.coded_frames import CodedFrame
from hullsight.media.video import decode_video, skim_video
from tests.support.clips import write_clip
from tests.support.graphs import picture

PICTURES = [picture(96, 64, red=(x, 20, x + 20, 40)) for x in range(50)]
CLOSED = {"codec": "libx265", "x265-params": "log-level=none:open-gop=0:keyint=12"}
OPEN = {"codec": "libx265", "x265-params": "log-level=none:open-gop=1:keyint=12"}


@pytest.mark.parametrize(
    ("name", "coding"),
    [
        ("a.mp4", {"g": "12", "bf": "0", "rotation": 90}),
        ("a.ts", {"g": "12", "bf": "3"}),
        ("a.mkv", CLOSED),
        ("a.mp4", OPEN),
        ("a.avi", {"g": "12"}),
    ],
)
def test_frames_asked_for_in_any_order_are_those_of_a_whole_decoding(tmp_path, name, coding):
    path = write_clip(tmp_path / name, PICTURES, **coding)
    whole = list(decode_video(path))
    assert [it.time_s for it in skim_video(path)] == [it.time_s for it in whole]
    held = [frame for frame in skim_video(path) if frame.index % 3 == 0]
    random.Random(0).shuffle(held)
    for frame in held:
        assert np.array_equal(frame.decode().pixels(), whole[frame.index].pixels())


def test_a_key_frame_is_decoded_alone(tmp_path):
    path = write_clip(tmp_path / "a.mp4", PICTURES, g="10", bf="0", sc_threshold="0")
    keys = [frame for frame in skim_video(path) if frame.is_key]
    assert all(isinstance(frame, CodedFrame) for frame in keys)
    assert [frame.decode().time_s for frame in keys] == [0, 1, 2, 3, 4]
    assert keys[0].group.video.frames_decoded == 5


def test_damage_costs_no_frame_of_a_later_group(tmp_path):
    path = write_clip(tmp_path / "a.mp4", PICTURES, g="10", bf="0", sc_threshold="0")
    last = [frame.pixels() for frame in decode_video(path)][40:]
    data = bytearray(path.read_bytes())
    middle = (data.index(b"mdat") + data.index(b"moov")) // 2
    data[middle : middle + 200] = b"\xff" * 200
    path.write_bytes(data)
    frames = [frame.decode() for frame in skim_video(path)]
    assert np.array_equal([frame.pixels() for frame in frames[-10:]], last)
