"""Goes on with a camera's recordings where an earlier run stopped, with nothing lost or doubled.

Tracks are not stored. They are found again by replaying the footage before the stop, during which
all that the store already has is dropped.
"""

import math
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from hullsight.media.decoding import DecodedFrame
from hullsight.media.recordings import Recording, is_readable
from hullsight.tracking.sight import CAUSES, Blindness
from hullsight.watch.event_writer import EventWriter
from hullsight.watch.events.event import Event, EventKind, Record, UptimeSpan
from hullsight.watch.pace import SELDOM
from hullsight.watch.pipeline import STOPPED
from hullsight.watch.store.outages import find_uptime
from hullsight.watch.store.played import PlayedFile, find_played
from hullsight.watch.store.store import Store
from hullsight.watch.uptime import UptimeLog

ENDED = "the file ended"
_SAME_TIME_S = 0.05
_LOOKED_AT = {*CAUSES, SELDOM}
"""The causes of blind time whose footage has been read, and need not be read again."""


class ResumedUptimeLog(UptimeLog):
    """Drops whatever the recordings give for times that the store already has."""

    def __init__(self, camera: str, event_writer: EventWriter, store: Store) -> None:
        super().__init__(camera, event_writer)
        spans = find_uptime(store, camera)
        self._store, self._starts_s = store, [span.start_s for span in spans]
        blind = [(span, after) for span, after in pairwise(spans) if span.ended_by in _LOOKED_AT]
        self._blind_until_s = {span.start_s: after.start_s for span, after in blind}
        """By the start of the span that such blind time follows."""
        self._broken_off = {
            after: after.ended_by if after.ended_by in _LOOKED_AT else span.ended_by
            for span, after in blind
            if after.start_s == after.end_s
        }
        """The cause of the blind time that an empty span ends, as a stop in it leaves one."""
        self._furthest = list(accumulate(spans, self._later))
        self._replayed: UptimeSpan | None = None
        """The earlier run's span in which the last frame lay."""
        self._seen_s, self._opened_s = -math.inf, time.time()

    @property
    def logged_until_s(self) -> float | None:
        return self._furthest[-1].end_s if self._furthest else None

    def logged(self, time_s: float) -> UptimeSpan | None:
        """The earlier span that holds this time, or that the blind footage of this time follows."""
        place = bisect_right(self._starts_s, time_s) - 1
        span = self._furthest[place] if place >= 0 else None
        return span if span and self._reach_s(span) >= time_s else None

    def see(self, frame: DecodedFrame, time_s: float, records: list[Record]) -> None:
        if span := self.logged(time_s):
            self._replayed = span
        else:
            self._take_over()
            super().see(frame, time_s, records)
        self._seen_s = time_s

    def see_nothing(
        self, frame: DecodedFrame, time_s: float, records: list[Record], blindness: Blindness
    ) -> None:
        if span := self.logged(time_s):
            self._replayed = span
        else:
            self._take_over()
            super().see_nothing(frame, time_s, records, blindness)
        self._seen_s = time_s

    def reach(self, time_s: float) -> None:
        """The footage goes on without a break to `time_s`, from where it is already counted."""
        if self._span and not self.outage:
            self._span = replace(self._span, end_s=max(self._span.end_s, time_s))

    def lose(self, cause: str, time_s: float, frame: DecodedFrame | None) -> None:
        if not (self._replayed and self._replayed.ended_by == cause):
            self._take_over()
            super().lose(cause, time_s, frame)
        else:
            self._span, self._replayed, self._announced = self._replayed, None, True

    def close(self, cause: str, records: list[Record]) -> None:
        span = self._replayed
        if span and span.end_s == self._seen_s and span.ended_by != ENDED:
            self._take_over()
        super().close(cause, [] if self._replayed else records)
        self._replayed = None

    def add(self, records: list[Record]) -> None:
        super().add(list(self._not_yet_stored(records)))

    def _take_over(self) -> None:
        """Lengthen the earlier run's span, or its blind time, as if there had been no stop."""
        span, self._replayed = self._replayed, None
        if not span or (self._span and not self.outage):
            return
        self._span = replace(span, ended_by=None)
        if cause := self._broken_off.get(span):
            self._announced = True
            super().close(cause, [])

    def _reach_s(self, span: UptimeSpan) -> float:
        return max(span.end_s, self._blind_until_s.get(span.start_s, -math.inf))

    def _later(self, one: UptimeSpan, other: UptimeSpan) -> UptimeSpan:
        return other if self._reach_s(other) >= self._reach_s(one) else one

    def _not_yet_stored(self, records: list[Record]) -> Iterator[Record]:
        """A passage may have been stored early, when the files ended, or under another id."""
        for record in records:
            event, stored = record.event, None
            if event.rule and event.revises:
                pass  # It names its alert, which keeps its id from run to run.
            elif event.kind in (EventKind.CROSSED, EventKind.REVISED) and self.logged(event.time_s):
                rows = self._store.rows(
                    "SELECT id FROM passages WHERE (camera, place, direction) = (?1, ?2, ?3) "
                    "AND abs(time_s - ?4) <= ?5 ORDER BY abs(time_s - ?4) LIMIT 1",
                    *(event.camera, event.place, event.direction, event.time_s, _SAME_TIME_S),
                )
                stored = next((row["id"] for row in rows), None)
            elif self._furthest and event.kind not in (EventKind.CROSSED, EventKind.REVISED):
                stored = self._same_event(event)
            if not stored:
                yield record
            elif event.kind is EventKind.REVISED:
                yield Record(replace(event, revises=stored))

    def _same_event(self, event: Event) -> str | None:
        """A run that was killed in blind time has stored events after its last span."""
        rows = self._store.rows(
            "SELECT id FROM events WHERE kind != 'crossed' AND time_s = ? AND stored_s < ? "
            "AND (camera, kind) = (?, ?) AND place IS ? AND detail IS ?",
            *(event.time_s, self._opened_s, event.camera, event.kind, event.place, event.detail),
        )
        return next((row["id"] for row in rows), None)


@dataclass(slots=True)
class FilePlan:
    """What this run does with one file."""

    file: Recording
    size: int
    played: PlayedFile | None
    is_counted: bool
    detect_from_s: float | None = None
    """None if it need not be opened."""

    @property
    def key(self) -> str:
        return file_key(self.file)


def file_key(file: Recording) -> str:
    """A file with a time of its own is known again wherever its disk is mounted."""
    text = str(file.path) if file.start_s is None else f"{file.start_s} {file.path.name}"
    return text.encode(errors="backslashreplace").decode()


def file_size(file: Recording) -> int:
    with suppress(OSError):  # The recorder may have deleted it since.
        return file.path.stat().st_size
    return 0


def plan_files(
    files: Sequence[Recording], camera: str, store: Store, uptime: ResumedUptimeLog, replay_s: float
) -> list[FilePlan]:
    """Open the files that are not yet counted, and `replay_s` of the footage before them."""
    known, plans = find_played(store, camera), []
    for file in files:
        plans.append(plan := FilePlan(file, file_size(file), None, False))
        plan.played = played = known.get(plan.key)
        if played and played.size == plan.size and (span := uptime.logged(played.looked_s)):
            # A run that was cut short on the file's last frame has not judged its open tracks.
            is_cut = span.end_s == played.looked_s and span.ended_by in (None, STOPPED)
            plan.is_counted = not is_cut

    counted: list[tuple[FilePlan, float]] = []
    is_under_way = False
    for plan in plans:
        if plan.is_counted and plan.played:
            counted.append((plan, plan.played.end_s))
            is_under_way = False
        elif is_under_way or not is_readable(plan.file.path):
            plan.detect_from_s = -math.inf
        else:
            end_s = max((end_s for _, end_s in counted), default=-math.inf)
            span = uptime.logged(end_s if plan.file.start_s is None else plan.file.start_s)
            plan.detect_from_s = from_s = (span.end_s if span else end_s) - replay_s
            for earlier in (earlier for earlier, end_s in counted if end_s > from_s):
                earlier.detect_from_s = from_s
            counted, is_under_way = [], True
    return plans
