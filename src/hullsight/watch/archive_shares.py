"""Cuts a camera's recordings into shares of time, each of which a machine counts by itself.

A share is played from well before its start to well after its end, and gives the events whose
times lie within it. A vessel that sails from one share into the next is thus followed in both.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from hullsight.inference.detector import batch_detector
from hullsight.inference.options import DetectorOptions
from hullsight.media.packet_buffer import Span
from hullsight.media.playback import Placement, Playback
from hullsight.media.recordings import Recording
from hullsight.watch.clips.clip import FrameBoxes
from hullsight.watch.clips.footage import Shapes
from hullsight.watch.clips.keeper import KINDS
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.event_writer import EventWriter
from hullsight.watch.events.event import Record, UptimeSpan
from hullsight.watch.examples.namer import Namer, Types
from hullsight.watch.pipeline import STOPPED
from hullsight.watch.recorded_camera import RecordedCamera, recorded_frames, stated_length_s
from hullsight.watch.resuming import file_key
from hullsight.watch.site.clips import ClipSettings
from hullsight.watch.site.settings import CameraSettings
from hullsight.watch.store.outages import find_uptime
from hullsight.watch.store.played import PlayedFile, find_played
from hullsight.watch.store.store import Store

SHARE_S = 4 * 3600.0
MARGIN_S = 900.0
_LEAD_IN_S = 20.0
"""A clip starts at a key frame, which is before the time that was asked for."""


@dataclass(frozen=True)
class Counting:
    """How every share is counted."""

    camera: CameraSettings
    options: DetectorOptions
    types: Types | None
    """What the store's examples have taught."""
    clips: ClipSettings


@dataclass(frozen=True)
class Share:
    files: Sequence[Recording]
    """Those that it plays, each with the exact time of its first frame."""
    start_s: float
    end_s: float
    played_s: Span
    done: float
    """The share of all the files that lie before its end."""

    def __str__(self) -> str:
        return f"the recordings from {self.files[0].path}"


@dataclass(frozen=True)
class CountedShare:
    records: list[Record]
    spans: list[UptimeSpan]
    """Cut off at the share's end. The first may start before the share does."""
    played: dict[Path, PlayedFile]
    boxes: list[FrameBoxes]
    """With `shapes`, what the clips of its events show."""
    shapes: Shapes


def file_length_s(camera: CameraSettings, file: Recording) -> float | None:
    """As playing it shows, which its header may not. None if it cannot be read."""
    playback = Playback(lambda path: recorded_frames(path, camera), math.inf)
    for _ in playback.play(Recording(file.path, 0), 0, stated_length_s(file.path, camera)):
        pass
    return playback.placement.end_s if playback.placement else None


def into_shares(placed: Sequence[tuple[Recording, Placement]], from_s: float) -> Iterator[Share]:
    """They cover all time from `from_s` on that has footage."""
    by_start = sorted(range(len(placed)), key=lambda number: placed[number][1].start_s)
    starts_s = [placed[number][1].start_s for number in by_start]
    reaches_s = list(accumulate((placed[number][1].end_s for number in by_start), max))
    ends_s = sorted(place.end_s for _, place in placed)
    start_s, end_s = from_s, max(ends_s, default=-math.inf)
    while start_s < end_s:
        until_s = max(starts_s[bisect_right(reaches_s, start_s)], start_s) + SHARE_S
        # Each plays the footage on either side, however far off, to learn of the gap between.
        earlier = bisect_left(starts_s, start_s)
        before_s = min(reaches_s[earlier - 1], start_s) if earlier else start_s
        played_s = before_s - MARGIN_S, until_s + MARGIN_S
        near = by_start[bisect_left(reaches_s, played_s[0]) : bisect_left(starts_s, played_s[1])]
        near = sorted(number for number in near if placed[number][1].end_s >= played_s[0])
        played = placed[near[0] : near[-1] + 2]
        files = [replace(it, start_s=place.start_s) for it, place in played]
        done = bisect_right(ends_s, until_s) / len(placed)
        yield Share(files, start_s, until_s if until_s < end_s else math.inf, played_s, done)
        start_s = until_s


def count_share(counting: Counting, share: Share) -> CountedShare:
    camera = counting.camera
    with (
        TemporaryDirectory(prefix="hullsight-") as folder,
        closing(Store(Path(folder, "share.db"), ZoneInfo("UTC"))) as store,
    ):
        with closing(_Collector(store, counting)) as collector:
            counter = EventCounter(camera, namer=_TaughtNamer(store, counting.types))
            parts = counter, batch_detector(counting.options), store, collector
            pipeline = RecordedCamera(share.files, *parts)
            pipeline.threads = pipeline.detector.callers
            pipeline.only_between = share.played_s
            pipeline.thread.run()
            collector.take_boxes()
        if pipeline.failure:
            raise pipeline.failure
        played, spans = find_played(store, camera.name), find_uptime(store, camera.name)
    return CountedShare(
        [it for it in collector.records if share.start_s <= it.event.time_s < share.end_s],
        [
            it if it.end_s < share.end_s else replace(it, end_s=share.end_s, ended_by=STOPPED)
            for it in spans
            if it.start_s < share.end_s and it.end_s >= share.start_s
        ],
        {it.path: played[file_key(it)] for it in share.files if file_key(it) in played},
        [collector.boxes[time_s] for time_s in sorted(collector.boxes)],
        pipeline.footage.shapes,
    )


class _TaughtNamer(Namer):
    """Has its types from another machine's store."""

    def __init__(self, store: Store, types: Types | None) -> None:
        super().__init__(store)
        self._taught = types

    def types(self) -> Types | None:
        return self._taught


class _Collector(EventWriter):
    """Stores the uptime, and keeps the events as they are, with the boxes for their clips."""

    def __init__(self, store: Store, counting: Counting) -> None:
        super().__init__(store, keep_days=365, keep_photos_days=365, clips=counting.clips)
        self._camera, self._clip_spans = counting.camera.name, list[Span]()
        self.records: list[Record] = []
        self.boxes: dict[float, FrameBoxes] = {}

    def submit(self, records: Iterable[Record], *spans: UptimeSpan) -> None:
        for record in records:
            self.records.append(record)
            if record.event.kind in KINDS and self.clips.settings.enabled:
                self._clip_spans.append(self.clips.around(record.event.time_s))
        self.take_boxes()
        super().submit([], *spans)

    def take_boxes(self) -> None:
        """Before the camera forgets them."""
        if footage := self.clips.footage(self._camera):
            for start_s, end_s in self._clip_spans:
                shown = footage.boxes((start_s - _LEAD_IN_S, end_s))
                self.boxes |= {frame.time_s: frame for frame in shown}
            self._clip_spans = [it for it in self._clip_spans if footage.reached_s <= it[1]]
