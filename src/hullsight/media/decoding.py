"""From an open container, a file's or a live stream's, to frames with their times."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from hullsight.core.arrays import Pixels
from hullsight.media.frame import Frame
from hullsight.media.letterbox import resize

DEFAULT_FPS = 25


@dataclass(frozen=True, eq=False)
class DecodedFrame:
    """A frame still in the decoder's own form. It costs nothing more until pixels are asked for."""

    raw: av.VideoFrame
    source: str
    index: int
    time_s: float

    @property
    def shape(self) -> tuple[int, int]:
        """Upright width and height."""
        stored = self.raw.width, self.raw.height
        return stored[::-1] if self._quarter_turns % 2 else stored

    def pixels(self, shape: tuple[int, int] | None = None) -> Pixels:
        """Upright RGB, at full size or straight at a smaller width and height."""
        rgb = cast(
            Pixels, VideoReformatter().reformat(self.raw, format="rgb24", threads=1).to_ndarray()
        )
        rgb = np.ascontiguousarray(np.rot90(rgb, self._quarter_turns))
        return resize(rgb, *(shape or self.shape))

    def to_frame(self) -> Frame:
        return Frame(self.pixels(), self.source, self.index, self.time_s)

    @property
    def _quarter_turns(self) -> int:
        return round(self.raw.rotation / 90) % 4


class Decoder:
    """Iterate over it for the frames of a container's video. Damaged packets are skipped."""

    def __init__(self, container: InputContainer, source: str, threads: int = 1) -> None:
        self._container, self._source = container, source
        self._stream = container.streams.video[0]
        self.fps = float(self._stream.guessed_rate or DEFAULT_FPS)
        self.damaged_packets = 0

    def __iter__(self) -> Iterator[DecodedFrame]:
        index, start = 0, None
        for packet in self._container.demux(self._stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                self.damaged_packets += 1
                continue
            for raw in frames:
                time_s = index / self.fps if raw.pts is None else raw.time
                start = time_s if start is None else start
                yield DecodedFrame(raw, self._source, index, time_s - start)
                index += 1
