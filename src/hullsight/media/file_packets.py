"""Reads the packets of any stretch of a camera's recordings, without decoding them."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import dropwhile, groupby
from pathlib import Path
from threading import Lock

from hullsight.core.errors import InputError
from hullsight.media.decoding import FileDecoder, VideoPacket
from hullsight.media.packet_buffer import Coding, KeptPacket, PacketBuffer, Span
from hullsight.media.timeline import Stamped, timed
from hullsight.media.video import open_video

_INDEXED = ("mov", "matroska")
"""In other formats the timestamps may start again, so a seek may land in the wrong minute."""
_REORDERED_S = 2.0
"""No packet comes after one that is shown this much later."""
_LONGEST_GROUP = 5000
MAX_BYTES = 500_000_000
"""Of a longer stretch, the start is left out."""


@dataclass(frozen=True)
class _Slot:
    """A frame that has not been decoded."""

    group: int
    place: int
    packet: VideoPacket


class _PacketReader(FileDecoder):
    @property
    def _has_true_stamps(self) -> bool:
        return self.has_timestamps and self._container.format.name != "avi" and not self._fps

    @property
    def can_seek(self) -> bool:
        return self._has_true_stamps and self._container.format.name.startswith(_INDEXED)

    def first_stamp(self) -> int | None:
        """Of the first frame that is shown, which need not be the first packet's."""
        first = next(iter(self), None) if self._has_true_stamps else None
        return first.raw.pts if first else None

    def kept(self, first: int | None, start_s: float, from_s: float) -> Iterator[KeptPacket]:
        """From `from_s` into the file or before, timed as its frames are from `start_s`."""
        coding, offset_s = Coding(self._stream), None
        if self.can_seek and first is not None and from_s > 0:
            self._container.seek(first + int(from_s / self._tick), stream=self._stream)
        for _, group in groupby(timed(self._slots()), lambda each: each[0].group):
            slots = list(group)
            if offset_s is None:
                stamp = slots[0][0].packet.pts
                offset_s = 0 if first is None or stamp is None else (stamp - first) * self._tick
            for slot, time_s in sorted(slots, key=lambda each: each[0].place):
                at_s = start_s + float(offset_s) + time_s
                yield KeptPacket(bytes(slot.packet), at_s, slot.packet.is_keyframe, coding)

    def _slots(self) -> Iterator[Stamped[_Slot]]:
        """In the order of display, as far as the packets tell it."""
        is_avi = self._container.format.name == "avi"
        for number, group in enumerate(self._groups()):
            slots = [_Slot(number, place, packet) for place, packet in enumerate(group)]
            if not is_avi and all(packet.pts is not None for packet in group):
                slots.sort(key=lambda slot: slot.packet.pts or 0)
            for slot in slots:
                ticks = slot.packet.dts if is_avi else slot.packet.pts
                stamp_s = None if ticks is None or self._fps else ticks * self._tick
                duration_s = Fraction(0) if self._fps else (slot.packet.duration or 0) * self._tick
                yield Stamped(slot, stamp_s, duration_s or self._period_s)

    def _groups(self) -> Iterator[list[VideoPacket]]:
        group: list[VideoPacket] = []
        for packet in dropwhile(lambda it: it and not it.is_keyframe, self._packets()):
            if group and (not packet or packet.is_keyframe or len(group) >= _LONGEST_GROUP):
                yield group
                group = []
            if packet:
                group.append(packet)


@dataclass
class _Cursor:
    """How far a file has been read. One that cannot be sought is then read only once."""

    file: tuple[Path, float]
    """With the time of its first frame."""
    packets: Generator[KeptPacket, None, None]
    buffer: PacketBuffer = field(default_factory=lambda: PacketBuffer(max_bytes=MAX_BYTES))


class FilePackets:
    """One camera's files on the clock of their frames. Any thread may use it."""

    def __init__(self, fps: float | None = None) -> None:
        self._fps, self._lock = fps, Lock()
        self._places: dict[Path, Span] = {}
        self._first_stamps: dict[Path, int | None] = {}
        """Of the last file that was read, as it takes decoding to find."""
        self._cursor: _Cursor | None = None
        self._can_seek = False

    def place(self, path: Path, start_s: float, end_s: float = math.inf) -> None:
        """Say where a file's first frame lies in time, and its end once that is known."""
        self._places[path] = start_s, end_s

    def between(self, start_s: float, end_s: float) -> list[KeptPacket]:
        """As `PacketBuffer.between`. A file that is gone or damaged gives what it can."""
        packets: list[KeptPacket] = []
        for path, (first_s, last_s) in self._places.copy().items():
            if first_s <= end_s and start_s < last_s:
                # Where files overlap, it is the earlier one that was watched.
                had_s = max((packet.time_s for packet in packets), default=-math.inf)
                with self._lock:
                    found = self._read(path, first_s, start_s, end_s)
                keys = (n for n, it in enumerate(found) if it.is_key and it.time_s > had_s)
                packets += found[next(keys, len(found)) :]
        return packets

    def close(self) -> None:
        """Let go of the open file. `between` opens it again."""
        with self._lock:
            self._drop_cursor()

    def _read(self, path: Path, first_s: float, start_s: float, end_s: float) -> list[KeptPacket]:
        cursor = self._cursor
        if not (cursor and cursor.file == (path, first_s) and cursor.buffer.forgotten_s < start_s):
            self._drop_cursor()
            packets = self._packets(path, first_s, start_s - first_s - _REORDERED_S)
            cursor = self._cursor = _Cursor((path, first_s), packets)
        cursor.buffer.held = [(start_s, end_s)]
        with suppress(InputError, OSError, ValueError):
            while cursor.buffer.newest_s <= end_s + _REORDERED_S:
                if not (packet := next(cursor.packets, None)):
                    break
                cursor.buffer.add(packet)
        found = cursor.buffer.between(start_s, end_s)
        if self._can_seek or not found:
            self._drop_cursor()
        return found

    def _packets(
        self, path: Path, first_s: float, from_s: float
    ) -> Generator[KeptPacket, None, None]:
        if path not in self._first_stamps:
            with open_video(path) as container:
                reader = _PacketReader(container, str(path), fps=self._fps)
                self._first_stamps = {path: reader.first_stamp()}
        with open_video(path) as container:
            reader = _PacketReader(container, str(path), fps=self._fps)
            self._can_seek = reader.can_seek
            yield from reader.kept(self._first_stamps[path], first_s, from_s)

    def _drop_cursor(self) -> None:
        if self._cursor:
            self._cursor.packets.close()
        self._cursor = None
