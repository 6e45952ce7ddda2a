"""Taking a frame now and then, without decoding all those between."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TypeAlias, TypeVar

import av

from hullsight.media.coded_frames import SKIPPABLE_CODECS, CodedFrame, PacketGroup, is_fresh_start
from hullsight.media.decoding import DecodedFrame, FileDecoder, VideoPacket
from hullsight.media.packet_buffer import Coding
from hullsight.media.timeline import LONGEST_LONE_JUMP_S

_Group: TypeAlias = list[VideoPacket]
"""A key frame's packet and those up to the next one, in the order of decoding."""
_LONGEST_GROUP = 2000
_LONG_GROUP_S = 5.0
"""Few such groups are at hand at once, so each is worth several threads."""


class IrregularError(Exception):
    """The packets alone do not tell which frames the video holds."""


@dataclass(frozen=True)
class _Slot:
    """A frame that has not been decoded."""

    index: int
    time_s: float
    stamp: int
    group: _Group


Timed = TypeVar("Timed", DecodedFrame, _Slot)


def sampled(frames: Iterable[Timed], every_s: float) -> Iterator[Timed]:
    """The first frame of each period."""
    last_period = -1
    for frame in frames:
        period = math.floor(frame.time_s / every_s + 1e-6)
        if period > last_period:
            yield frame
        last_period = period


class Skimmer(FileDecoder):
    def every(self, period_s: float) -> Iterator[DecodedFrame]:
        """As `sampled`, but each group is decoded only as far as its last wanted frame."""
        for _, slots in groupby(sampled(self._slots(), period_s), lambda slot: slot.group[0].pts):
            wanted = {slot.stamp: slot for slot in slots}
            group = next(iter(wanted.values())).group
            last = max(place for place, packet in enumerate(group) if packet.pts in wanted)
            for stamp, raw in self._decoded(group[: last + 1]):
                if slot := wanted.get(stamp):
                    yield self.frame(raw, slot.index, slot.time_s)

    def coded(self, threads: int) -> Iterator[CodedFrame]:
        """Every frame, with none decoded until it is asked for."""
        coding = None
        by_group = groupby(self._slots(), lambda slot: slot.group[0].pts)
        for number, (_, each) in enumerate(by_group, 1):
            slots = {slot.stamp: slot for slot in each}
            first, *_ = slots.values()
            if not coding:
                list(self._decoded(first.group[:1]))
                coding = Coding(self._stream)
            is_long = (max(slots) - first.stamp) * self._tick > _LONG_GROUP_S
            group, frames = PacketGroup(self, coding, number, threads if is_long else 1), []
            for packet in first.group:
                slot = slots[packet.pts or 0]
                frames.append(group.add(packet, slot.index, slot.time_s))
            group.end()
            frames.sort(key=lambda frame: -frame.index)
            while frames:  # A frame that is still held here would be kept when it is decoded.
                yield frames.pop()

    def _slots(self) -> Iterator[_Slot]:
        # Other codecs have packets that show nothing, and AVI has no true stamps.
        has_true_stamps = self._container.format.name != "avi" and not self._fps
        if self._codec.name not in SKIPPABLE_CODECS or not has_true_stamps:
            raise IrregularError
        index, first, previous = 0, None, -math.inf
        for group in self._groups():
            stamps = _stamps(group)
            # Frames that are shown before their key frame lean on the group before.
            is_closed = group[0].is_keyframe and group[0].pts == stamps[0]
            if not is_closed or any(a >= b for a, b in pairwise([previous, *stamps])):
                raise IrregularError
            if self._may_be_wild(stamps, previous):
                raise IrregularError
            first, previous = stamps[0] if first is None else first, stamps[-1]
            for stamp in stamps:
                yield _Slot(index, float((stamp - first) * self._tick), stamp, group)
                index += 1

    def _may_be_wild(self, stamps: list[int], previous: float) -> bool:
        """A short gap between groups is taken as true. A whole decoding judges any other jump."""
        within = max((b - a for a, b in pairwise(stamps)), default=0)
        before = stamps[0] - previous if math.isfinite(previous) else 0
        is_far = before * self._tick > LONGEST_LONE_JUMP_S
        return is_far or within * self._tick > 1 + 4 * self._period_s

    def _groups(self) -> Iterator[_Group]:
        group: _Group = []
        for packet in self._packets():
            if self.damaged_packets or len(group) > _LONGEST_GROUP or not (packet or group):
                raise IrregularError
            if group and (packet is None or packet.is_keyframe):
                yield group
                group = []
            if packet:
                group.append(packet)

    def _decoded(self, packets: _Group) -> Iterator[tuple[int, av.VideoFrame]]:
        stamps = _stamps(packets)
        frames = (raw for packet in (*packets, None) for raw in self._codec.decode(packet))
        try:
            for stamp, raw in zip(stamps, frames, strict=True):
                is_partial = stamp == stamps[0] and not is_fresh_start(raw)
                if raw.pts != stamp or raw.is_corrupt or raw.interlaced_frame or is_partial:
                    raise IrregularError
                yield stamp, raw
        except (av.FFmpegError, ValueError) as error:
            raise IrregularError from error
        self._codec.flush_buffers()


def _stamps(packets: _Group) -> list[int]:
    """In the order of display."""
    stamps = sorted(packet.pts for packet in packets if packet.pts is not None)
    if len(stamps) < len(packets) or any(each.is_corrupt or each.is_discard for each in packets):
        raise IrregularError
    if any(packet.has_sidedata("new_extradata") for packet in packets):
        raise IrregularError
    return stamps
