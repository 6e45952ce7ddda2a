"""Frames that are decoded only if they are asked for."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from io import BytesIO
from threading import Lock
from typing import TypeAlias
from weakref import WeakValueDictionary

import av
from av.video.frame import PictureType

from hullsight.media.decoding import DecodedFrame, VideoDecoder, VideoPacket, set_up
from hullsight.media.packet_buffer import Coding

SKIPPABLE_CODECS = "h264", "hevc"
"""Each of their packets is one frame."""


def is_fresh_start(key: av.VideoFrame) -> bool:
    """Some cameras refresh the picture strip by strip, and mark the first strip as a key frame."""
    return key.pict_type == PictureType.I and not key.interlaced_frame and not key.is_corrupt


@dataclass(eq=False)
class _Picture:
    """It lives for as long as someone holds its frame."""

    raw: av.VideoFrame | None = None
    is_passed: bool = False


class PacketGroup:
    """A key frame's packet and those up to the next one, with a decoder of their own.

    It decodes no further than it is asked to. Of the frames on the way it keeps those that someone
    still holds, so they may be asked for in any order, and from any thread.
    """

    def __init__(self, video: VideoDecoder, coding: Coding, number: int, threads: int = 1) -> None:
        self.video, self.number, self._coding, self._threads = video, number, coding, threads
        self._packets: deque[VideoPacket | None] = deque()
        self._pictures: WeakValueDictionary[int | None, _Picture] = WeakValueDictionary()
        self._codec: av.VideoCodecContext | None = None
        self._lock = Lock()

    def add(self, packet: VideoPacket, index: int, time_s: float) -> "CodedFrame":
        """Take the next packet in the order of decoding."""
        picture = self._pictures[packet.pts] = _Picture()
        self._packets.append(packet)
        return CodedFrame(self, picture, index, time_s, packet.is_keyframe)

    def end(self) -> None:
        """No more packets come, so the decoder need hold nothing back."""
        self._packets.append(None)

    def decode_to(self, picture: _Picture) -> None:
        with self._lock:
            while not picture.is_passed and self._packets:
                for raw in self._decoded(self._packets.popleft()):
                    if held := self._pictures.get(raw.pts):
                        held.raw, held.is_passed = raw, True
            if not picture.is_passed:
                picture.is_passed = True
                self.video.lost_frames += 1

    def _decoded(self, packet: "VideoPacket | None") -> Iterator[av.VideoFrame]:
        codec = self._codec = self._codec or self._new_codec()
        # A frame that nobody holds is needed only if others are built on it.
        codec.skip_frame = "NONREF" if packet and packet.pts not in self._pictures else "DEFAULT"
        yield from self.video.decode_with(codec, packet)

    def _new_codec(self) -> av.VideoCodecContext:
        # Only a stream can be given all of another's parameters, such as its rotation.
        holder = av.open(BytesIO(), "w", format="nut")
        codec = holder.add_stream_from_template(self._coding.template, opaque=True).codec_context
        set_up(codec, self._threads)
        return codec


@dataclass(frozen=True, eq=False)
class CodedFrame:
    """Has the times of a `DecodedFrame`, and becomes one on demand."""

    group: PacketGroup
    _picture: _Picture
    index: int
    time_s: float
    is_key: bool
    utc_s: float | None = field(default=None, kw_only=True)

    def decode(self) -> DecodedFrame | None:
        """None if damage has left nothing of it."""
        self.group.decode_to(self._picture)
        if not (raw := self._picture.raw):
            return None
        frame = self.group.video.frame(raw, self.index, self.time_s)
        return replace(frame, utc_s=self.utc_s, key_frames=self.group.number)


AnyFrame: TypeAlias = CodedFrame | DecodedFrame
