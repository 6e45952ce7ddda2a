"""From an open container, a file's or a live stream's, to frames."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain
from typing import Any, TypeAlias, cast

import av
import cv2
from av.container import InputContainer
from av.format import Flags
from av.stream import Stream

from hullsight.core.arrays import Pixels
from hullsight.core.errors import InputError
from hullsight.media.colour import to_rgb
from hullsight.media.image_codecs import MAX_PIXELS
from hullsight.media.timeline import Stamped, timed

VideoPacket: TypeAlias = "av.Packet[av.VideoStream]"

DEFAULT_FPS = 25
MAX_PIXEL_ASPECT = 4
_MAX_FAILED_READS = 1000
_MAX_THREADS = 8
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True, eq=False)
class DecodedFrame:
    """A frame still in the decoder's own form. It costs nothing more until pixels are asked for."""

    raw: av.VideoFrame
    source: str
    index: int
    time_s: float
    """Seconds from the start of the stream, by its own timestamps."""
    utc_s: float | None = field(default=None, kw_only=True)
    """The Unix time when it was taken, if that is known."""
    pixel_aspect: float = 1
    """The width of a stored pixel over its height."""
    key_frames: int = field(default=0, kw_only=True)
    """How many the stream has had, up to and with this frame."""

    @property
    def shape(self) -> tuple[int, int]:
        """Upright width and height in square pixels. The squeezed side is stretched."""
        width = round(self.raw.width * max(self.pixel_aspect, 1))
        height = round(self.raw.height / min(self.pixel_aspect, 1))
        return self._turned((width, height))

    @property
    def is_key(self) -> bool:
        return self.raw.key_frame

    def decode(self) -> "DecodedFrame":
        """So that it can stand where a `CodedFrame` might."""
        return self

    def pixels(self, shape: tuple[int, int] | None = None) -> Pixels:
        """Upright RGB, at full size or straight at another width and height."""
        rgb = to_rgb(self.raw, *self._turned(shape or self.shape))
        turns = self._quarter_turns
        return cast(Pixels, cv2.rotate(rgb, _TURNS[turns])) if turns else rgb

    @property
    def _quarter_turns(self) -> int:
        return round(self.raw.rotation / 90) % 4

    def _turned(self, shape: tuple[int, int]) -> tuple[int, int]:
        return shape[::-1] if self._quarter_turns % 2 else shape


class VideoDecoder:
    """Turns the packets of a container's video into frames. Damage is counted and read past.

    With several `threads`, frames come later, and those that follow damage near the end are lost.
    """

    def __init__(
        self,
        container: InputContainer,
        source: str,
        key_frames_only: bool = False,
        threads: int = 1,
        pixel_aspect: float | None = None,
    ) -> None:
        if not container.streams.video:
            raise InputError(f"{source} holds no video. Give a recording with a picture.")
        self._container, self._source = container, source
        self._key_frames_only = key_frames_only
        self._stream = container.streams.video[0]
        self._codec = self._stream.codec_context
        if self._codec is None:
            raise InputError(f"{source} has an unknown video codec. Convert it to H.264.")
        if self._codec.width * self._codec.height > MAX_PIXELS:
            raise InputError(f"{source} has more than {MAX_PIXELS:,} pixels a frame. Shrink it.")
        set_up(self._codec, threads)
        # The container overrules the codec, whose aspect may change along with the resolution.
        declared = self._stream.sample_aspect_ratio
        overruling = float(declared) if declared != self._codec.sample_aspect_ratio else None
        self._pixel_aspect = pixel_aspect or overruling
        self._aspects = {_size(self._codec): self._codec.sample_aspect_ratio}
        """The codec's by stored size, as it may be some frames ahead. A frame does not tell."""
        is_pictures = container.format.name.endswith("_pipe")
        self.has_timestamps = not (
            is_pictures or container.format.flags & Flags.no_timestamps.value
        )
        self.frames_decoded = self.damaged_packets = self._key_frames = 0
        self.lost_frames = 0
        """Those that were asked for, and that their packets did not give."""

    @property
    def reorders(self) -> bool:
        """Whether frames leave the decoder later than their packets enter it."""
        return self._codec.has_b_frames

    def decode(self, packet: "VideoPacket | None") -> list[av.VideoFrame]:
        """The frames that are ready after this packet. None ends the video."""
        frames = self.decode_with(self._codec, packet)
        if self._key_frames_only:
            if packet is not None:  # Or the decoder would hold it, for B-frames that never come.
                frames += self.decode_with(self._codec, None)
            self._codec.flush_buffers()
        return frames

    def decode_with(
        self, codec: av.VideoCodecContext, packet: "VideoPacket | None"
    ) -> list[av.VideoFrame]:
        try:
            frames = codec.decode(packet)
        except av.FFmpegError:
            frames = []
            self.damaged_packets += 1
        self._aspects[_size(codec)] = codec.sample_aspect_ratio
        # These the decoder has patched up from their neighbours.
        self.damaged_packets += sum(frame.is_corrupt for frame in frames)
        self.frames_decoded += len(frames)
        return frames

    def wants(self, packet: VideoPacket) -> bool:
        # An empty one would tell the codec that the end has come.
        return bool(packet.size) and (packet.is_keyframe or not self._key_frames_only)

    def frame(self, raw: av.VideoFrame, index: int, time_s: float) -> DecodedFrame:
        declared = self._aspects.get((raw.width, raw.height), self._codec.sample_aspect_ratio)
        aspect = self._pixel_aspect or float(declared or 1)
        is_plausible = 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT
        aspect, self._key_frames = aspect if is_plausible else 1, self._key_frames + raw.key_frame
        return DecodedFrame(raw, self._source, index, time_s, aspect, key_frames=self._key_frames)

    def demux(self, *streams: Stream) -> Iterator["av.Packet[Any]"]:
        """The packets of some streams, or of all."""
        failed_reads = 0
        while failed_reads < _MAX_FAILED_READS:
            try:
                for packet in self._container.demux(*streams):
                    failed_reads = 0
                    yield packet
                return
            except av.InvalidDataError:
                self.damaged_packets += not failed_reads
                failed_reads += 1


class FileDecoder(VideoDecoder):
    """Iterate over it for a recording's frames, timed by its timestamps or else at `fps`."""

    def __init__(
        self,
        container: InputContainer,
        source: str,
        key_frames_only: bool = False,
        threads: int = 1,
        pixel_aspect: float | None = None,
        fps: float | None = None,
    ) -> None:
        super().__init__(container, source, key_frames_only, threads, pixel_aspect)
        self._fps = fps
        self._period_s = 1 / Fraction(fps or _fraction(self._stream.guessed_rate) or DEFAULT_FPS)
        self._tick = _fraction(self._stream.time_base) or self._period_s
        self.is_rate_guessed = not (fps or self.has_timestamps or self._stream.codec_rate)
        self.packets = 0

    def __iter__(self) -> Iterator[DecodedFrame]:
        for index, (raw, time_s) in enumerate(timed(self._stamped())):
            yield self.frame(raw, index, time_s)

    def _stamped(self) -> Iterator[Stamped[av.VideoFrame]]:
        # AVI stores no display times, and those that FFmpeg makes up are out of order.
        distrusts_pts = is_avi = self._container.format.name == "avi"
        for raw in chain.from_iterable(map(self.decode, self._packets())):
            ticks = raw.best_effort_timestamp
            distrusts_pts |= ticks != raw.pts
            if self._key_frames_only:
                ticks = raw.pts
            elif self._fps:
                ticks = None
            elif is_avi or (distrusts_pts and raw.dts is None):  # The last few frames have no dts.
                ticks = raw.dts
            tick = self._period_s if self._fps else self._tick
            duration_s = raw.duration * tick if raw.duration > 0 and not self._fps else None
            stamp_s = None if ticks is None else ticks * tick
            yield Stamped(raw, stamp_s, duration_s or self._period_s)

    def _packets(self) -> Iterator["VideoPacket | None"]:
        elapsed = 0
        for packet in self.demux(self._stream):
            # Between key frames, the only clock of a raw stream is the packets passed.
            if self._key_frames_only and (self._fps or packet.pts is None):
                packet.pts = elapsed
            elapsed += 1 if self._fps else packet.duration or 0
            if self.wants(packet):
                self.packets += 1
                yield packet
        yield None


def set_up(codec: av.VideoCodecContext, threads: int) -> None:
    codec.thread_count, codec.thread_type = min(threads, _MAX_THREADS), "AUTO"
    codec.options["max_pixels"] = str(MAX_PIXELS)


def _size(codec: av.VideoCodecContext) -> tuple[int, int]:
    return codec.width, codec.height


def _fraction(ratio: av.AVRational) -> Fraction:
    """0 if it is unknown."""
    return Fraction(ratio.num, ratio.den) if ratio else Fraction(0)
