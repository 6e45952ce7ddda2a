"""Writes packets into a video file as they are, and converts such a file for a browser."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import av
from av.container import InputContainer

from hullsight.core.files import replacing
from hullsight.core.size import fitted_shape
from hullsight.core.threads import usable_cores
from hullsight.media.packet_buffer import KeptPacket
from hullsight.media.video import decode_video, open_video
from hullsight.media.video_writer import writing_video

SUFFIXES = ".mp4", ".mkv"
CONVERTED_SIDE = 1280
_TICK_S = Fraction(1, 90_000)
_LEAST_STEP = 90
"""In ticks. Matroska counts in milliseconds."""
_PARAMETER_SETS = {
    "h264": re.compile(rb"\0\0\x01[\x27\x47\x67]"),
    "hevc": re.compile(rb"\0\0\x01\x42"),
}


def playable_run(packets: Sequence[KeptPacket], moment_s: float) -> list[KeptPacket]:
    """The packets that can be in one file: after a change of format, those at `moment_s`."""
    runs: list[list[KeptPacket]] = []
    for packet in packets:
        if not runs or not packet.coding.joins(runs[-1][0].coding):
            runs.append([])
        runs[-1].append(packet)
    run = min(runs, key=lambda run: min(abs(it.time_s - moment_s) for it in run), default=[])
    # Frames that are shown before the first key frame lean on the one before it.
    return [packet for packet in run if packet.time_s >= run[0].time_s]


def suffix_for(packets: Sequence[KeptPacket]) -> str:
    return ".mp4" if packets[0].coding.codec in _PARAMETER_SETS else ".mkv"


def write_packets(path: Path, packets: Sequence[KeptPacket]) -> None:
    """Write a `playable_run`, whose first frame is then at 0 s. The file is whole or absent."""
    shown = _ticks(packets)
    in_order = sorted(shown)
    # A camera's decoding times are often missing, so they are made from those of display.
    delay = max(sooner - own for sooner, own in zip(in_order, shown, strict=True))
    steps = [b - a for a, b in pairwise(in_order)]
    steps.append(steps[-1] if steps else round(1 / _TICK_S))
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with (
        _template(packets[0]) as template,
        replacing(path) as scratch,
        av.open(f"file:{scratch}", "w", container_options=options) as container,
    ):
        stream = container.add_stream_from_template(template, opaque=True)
        stream.time_base = _TICK_S
        for kept, pts, dts, step in zip(packets, shown, in_order, steps, strict=True):
            packet = av.Packet(kept.data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, _TICK_S, kept.is_key
            packet.pts, packet.dts, packet.duration = pts, dts - delay, step
            container.mux(packet)


def _ticks(packets: Sequence[KeptPacket]) -> list[int]:
    """When each is shown. Packets that came in one burst are moved apart."""
    ticks, last = [0] * len(packets), -_LEAST_STEP
    for place in sorted(range(len(packets)), key=lambda place: packets[place].time_s):
        own = round((packets[place].time_s - packets[0].time_s) / _TICK_S)
        ticks[place] = last = max(own, last + _LEAST_STEP)
    return ticks


@contextmanager
def _template(key: KeptPacket) -> Iterator[av.VideoStream]:
    """A stream with the parameters that hold at this key frame.

    Over RTSP, the picture's size is unknown until the first key frame, and may change at any.
    """
    coding = key.coding
    parameters = _PARAMETER_SETS.get(coding.codec)
    if not parameters or coding.extradata.startswith(b"\1"):  # MP4's kind, which is complete.
        yield coding.template
        return
    start = key.data if parameters.search(key.data) else coding.extradata + key.data
    with av.open(BytesIO(start), "r", format=coding.codec) as container:
        yield container.streams.video[0]


def plays_in_browsers(path: Path) -> bool:
    """All of them play 8-bit H.264 whose frames say when they are shown."""
    with open_video(path) as container:
        codec = container.streams.video[0].codec_context
        is_usual = codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p")
        return is_usual and not _times_out_of_turn(container)


def convert_for_browsers(path: Path, target: Path) -> None:
    """Write upright H.264, with each frame at the time that it had."""
    with open_video(path) as container:
        times_s = iter(_times_out_of_turn(container))
    with writing_video(target) as write:
        for frame in decode_video(path, threads=max(usable_cores() // 2, 1)):
            side = min(max(frame.shape), CONVERTED_SIDE)
            write(frame.pixels(fitted_shape(*frame.shape, side)), next(times_s, frame.time_s))


def _times_out_of_turn(container: InputContainer) -> list[float]:
    """The frames' times, where B-frames have each other's. AVI and raw streams state no better."""
    if not container.streams.video[0].codec_context.has_b_frames:
        return []
    packets = container.demux(video=0)
    times_s = [float(it.pts * it.time_base) for it in packets if it.pts is not None]
    return [time_s - times_s[0] for time_s in times_s] if times_s == sorted(times_s) else []
