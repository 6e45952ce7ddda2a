"""Keeps a camera's latest packets as they came, so that past video can be cut or decoded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import filterfalse
from threading import Lock

import av

Span = tuple[float, float]
"""From one time to another."""

KEPT_S = 120.0
"""An event may come this long after its moment: a lost track is waited for, and so is AIS."""
MAX_BYTES = 128_000_000
_PICTURES_PER_S = 5
"""Of Motion JPEG, which takes ten times the room of H.264 and needs none of its frames."""
_SET_BACK_S = _LONGEST_STEP_S = 5.0
_ROUNDING_S = 0.001
"""A frame's time may differ by so much from its packet's."""


class Coding:
    """What a decoder or a file must know of a stream's packets. It outlives the stream."""

    def __init__(self, stream: av.VideoStream) -> None:
        codec = stream.codec_context
        self.codec: str = codec.codec.canonical_name
        self.extradata = codec.extradata or b""
        # PyAV copies a stream's parameters only into another stream, so one is made to hold them.
        self._holder = av.open(BytesIO(), "w", format="nut")
        self.template = self._holder.add_stream_from_template(stream, opaque=True)

    def joins(self, other: "Coding") -> bool:
        """Whether the packets of both can be in one stream."""
        return (self.codec, self.extradata) == (other.codec, other.extradata)


@dataclass(frozen=True, slots=True)
class KeptPacket:
    data: bytes = field(repr=False)
    time_s: float
    """When its frame is shown. With B-frames, that is not the order of the packets."""
    is_key: bool
    coding: Coding


@dataclass(slots=True, eq=False)
class _Group:
    """A key frame's packet and those up to the next one, in the order of decoding."""

    start_s: float
    end_s: float
    packets: list[KeptPacket] = field(default_factory=list)
    size: int = 0

    def overlaps(self, span: Span) -> bool:
        return self.start_s <= span[1] and span[0] <= self.end_s


class PacketBuffer:
    """Has the last `kept_s` seconds and whatever is `held`, in `max_bytes`. Any thread may use it.

    It lasts through reconnections, each of which brings a `Coding` of its own.
    """

    def __init__(self, kept_s: float = KEPT_S, max_bytes: int = MAX_BYTES) -> None:
        self._kept_s, self._max_bytes = kept_s, max_bytes
        self._groups: list[_Group] = []
        self._open: _Group | None = None
        self._lock = Lock()
        self.held: Sequence[Span] = ()
        """Times that are kept however old they are, and go last when the bytes run out."""
        self.size = 0
        self.forgotten_s = -math.inf
        """All that came after this time is still there."""

    @property
    def newest_s(self) -> float:
        with self._lock:
            return self._groups[-1].end_s if self._groups else -math.inf

    def add(self, packet: KeptPacket) -> None:
        """One that cannot be decoded, for want of its key frame, is left out."""
        with self._lock:
            if packet.is_key and not self._start_group(packet):
                return
            group = self._open
            if not group or (group.packets and group.packets[0].coding is not packet.coding):
                return
            group.packets.append(packet)
            group.start_s = min(group.start_s, packet.time_s)
            group.end_s = max(group.end_s, packet.time_s)
            group.size += len(packet.data)
            self.size += len(packet.data)
            if packet.is_key or self.size > self._max_bytes:
                self._forget(packet.time_s - self._kept_s)

    def between(self, start_s: float, end_s: float) -> list[KeptPacket]:
        """What shows this time, from the key frame before it, in the order of decoding."""
        start_s, end_s = start_s - _ROUNDING_S, end_s + _ROUNDING_S
        with self._lock:
            groups = [group for group in self._groups if group.overlaps((start_s, end_s))]
            packets = [packet for group in groups for packet in group.packets]
        while packets and packets[-1].time_s > end_s:
            packets.pop()
        return packets

    def clear(self) -> None:
        with self._lock:
            self._groups, self._open, self.size = [], None, 0

    def _start_group(self, key: KeptPacket) -> bool:
        last_s = self._groups[-1].start_s if self._groups else -math.inf
        if key.time_s < last_s - _SET_BACK_S:  # Or two pictures would claim the same time.
            self._groups, self.size = [], 0
        elif key.coding.codec == "mjpeg" and key.time_s - last_s < 0.95 / _PICTURES_PER_S:
            return False
        elif self._open and key.time_s - self._open.end_s < _LONGEST_STEP_S:
            # Its last frame stays on show, and frames just before the new key may lean on it.
            self._open.end_s = max(self._open.end_s, key.time_s - 2 * _ROUNDING_S)
        self._open = _Group(key.time_s, key.time_s)
        self._groups.append(self._open)
        return True

    def _forget(self, before_s: float) -> None:
        held = self.held

        def is_needed(group: _Group) -> bool:
            return group is self._open or any(map(group.overlaps, held))

        for group in [it for it in self._groups if it.end_s < before_s and not is_needed(it)]:
            self._drop(group)
        while self.size > self._max_bytes:
            self._drop(next(filterfalse(is_needed, self._groups), self._groups[0]))

    def _drop(self, group: _Group) -> None:
        self._groups.remove(group)
        self.size -= group.size
        self.forgotten_s = max(self.forgotten_s, group.end_s)
        if group is self._open:
            self._open = None
