"""What one camera has lately seen: its video, and its tracks' boxes."""

import math
import time
from collections.abc import Sequence

from hullsight.media.clip_files import playable_run
from hullsight.media.file_packets import FilePackets
from hullsight.media.packet_buffer import KEPT_S, KeptPacket, PacketBuffer, Span
from hullsight.tracking.video import TrackedFrame
from hullsight.tracking.view_change import ViewState
from hullsight.watch.clips.clip import Clip, ClipRequest, FrameBoxes, TrackBox
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.counting.photos import Shot
from hullsight.watch.site.layout import CameraLayout

WHOLE_WITHIN_S = 0.5
"""A video whose last frame is so near to the end that was asked for lacks nothing."""
_PATIENCE_S = 15.0
"""How long the end of a clip is waited for, once it is due from a live camera."""
_LEAST_STEP_S = 0.19
"""Boxes glide from one frame to the next, so five a second are enough."""
_FORGET_EVERY_S = 10.0

Shapes = dict[float, tuple[int, int]]
"""The picture's width and height from each time on."""


class Footage:
    """Only the camera's thread calls `note`. Any thread may read it."""

    def __init__(self, counter: EventCounter) -> None:
        self.counter = counter
        self.buffer, self.files = PacketBuffer(), FilePackets(counter.camera.fps)
        """A live camera fills the one, and a recorded one says where its files lie in the other."""
        self._frames: list[FrameBoxes] = []
        self.shapes: Shapes = {}
        self._forgot_s = -math.inf
        self.reached_s = -math.inf
        """The time of the last frame that was worked on. Infinite once the camera has ended."""

    def note(self, tracked: TrackedFrame, held: Sequence[Span]) -> None:
        """Take a frame's boxes. What is `held` is remembered however old it gets."""
        time_s, shape = tracked.time_s, tracked.frame.shape
        self.buffer.held = held
        if time_s < self.reached_s:  # The clock was set back.
            self._frames, self.shapes, self._forgot_s = [], {}, time_s
        if shape != next(reversed(self.shapes.values()), None):
            self.shapes = dict(list(self.shapes.items())[-20:]) | {time_s: shape}
        if not self._frames or time_s - self._frames[-1].time_s >= _LEAST_STEP_S:
            boxes = (
                TrackBox(self.counter.track_name(it.id), it.label, Shot(it, tracked).shares())
                for it in tracked.visible
                if tracked.view is not ViewState.UNSTEADY
            )
            self._frames.append(FrameBoxes(time_s, tuple(boxes)))
        if time_s - self._forgot_s > _FORGET_EVERY_S:
            kept = [(time_s - KEPT_S, time_s), *held]
            self._frames = [it for it in self._frames if any(a <= it.time_s <= b for a, b in kept)]
            self._forgot_s = time_s
        self.reached_s = time_s

    def adopt(self, frames: list[FrameBoxes], shapes: Shapes) -> None:
        """Take what another machine has noted, in place of all before."""
        self._frames, self.shapes = frames, shapes

    def boxes(self, video: Span) -> tuple[FrameBoxes, ...]:
        """With those just outside it, from which the first and the last glide."""
        return tuple(it for it in self._frames if video[0] - 1 <= it.time_s <= video[1] + 1)

    def has_passed(self, request: ClipRequest) -> bool:
        """Whether no more of this clip is to come."""
        is_overdue = self.counter.camera.is_live and time.time() > request.end_s + _PATIENCE_S
        return self.reached_s > request.end_s or is_overdue

    def cut(self, request: ClipRequest) -> tuple[list[KeptPacket], Span]:
        """A clip's packets, if there are any, and the times of its first and last frames."""
        source = self.buffer if self.counter.camera.is_live else self.files
        moment_s = request.moment_s or (request.start_s + request.end_s) / 2
        packets = playable_run(source.between(request.start_s, request.end_s), moment_s)
        times_s = [packet.time_s for packet in packets]
        return packets, (min(times_s, default=math.inf), max(times_s, default=-math.inf))

    def release(self) -> None:
        """Give back the memory and the open file, once the camera has ended."""
        self.buffer.clear()
        self.files.close()

    def describe(self, request: ClipRequest, video: Span, layout: CameraLayout) -> Clip:
        """What to draw over the video that was cut for a request."""
        moment_s = request.moment_s or request.start_s
        shapes = [shape for since_s, shape in self.shapes.items() if since_s <= moment_s]
        width, height = shapes[-1] if shapes else next(iter(self.shapes.values()), (None, None))
        return Clip(
            camera=request.camera,
            start_s=video[0],
            end_s=video[1],
            from_s=request.start_s,
            to_s=request.end_s,
            moment_s=request.moment_s,
            track=request.track,
            width=width,
            height=height,
            lines=layout.lines,
            zones=layout.zones,
            boxes=self.boxes(video),
        )
