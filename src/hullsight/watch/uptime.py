"""Records when one camera could see, and hands its events to the writer with that time."""

import logging
import time
from collections import Counter
from dataclasses import replace

from hullsight.media.decoding import DecodedFrame
from hullsight.tracking.sight import Blindness
from hullsight.watch.counting.photos import camera_event
from hullsight.watch.event_writer import EventWriter
from hullsight.watch.events.event import EventKind, Record, UptimeSpan
from hullsight.watch.events.periods import iso_time
from hullsight.watch.store.outages import KILLED, find_uptime
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)


class UptimeLog:
    def __init__(self, camera: str, event_writer: EventWriter) -> None:
        self._camera, self._event_writer = camera, event_writer
        self._span: UptimeSpan | None = None
        self._announced = False
        """Whether the sinks were told that the camera is lost."""
        self._blind_s: float | None = None
        """The time of the last frame, if it showed nothing."""
        self.counts = Counter[str]()
        self.model: str | None = None
        """The model that is counting, whose name the events and the time are given."""
        self.settings: str | None = None
        """Those with which it counts, which the time is given too."""

    @property
    def outage(self) -> UptimeSpan | None:
        """The last span, if it has ended."""
        return self._span if self._span and self._span.ended_by else None

    def resume_live(self, store: Store) -> None:
        """Account for the time since the last run."""
        for last in find_uptime(store, self._camera, time.time(), time.time())[:1]:
            self._span, self._announced = last, True
            if not last.ended_by:
                self.lose(KILLED, last.end_s, None)

    def see(self, frame: DecodedFrame, time_s: float, records: list[Record]) -> None:
        """The camera saw this frame, which gave these records."""
        if self.outage and self._announced:
            detail = f"blind for {max(time_s - self.outage.end_s, 0):.1f} s"
            log.info("%s: camera back, %s.", self._camera, detail)
            back = camera_event(EventKind.CAMERA_BACK, self._camera, time_s, frame, detail)
            records = [back, *records]
        if self.outage or not self._span:
            self._span = UptimeSpan(self._camera, time_s, time_s)
        self._span, self._blind_s = replace(self._span, end_s=max(time_s, self._span.end_s)), None
        self.add(records)

    def see_nothing(
        self, frame: DecodedFrame, time_s: float, records: list[Record], blindness: Blindness
    ) -> None:
        """This frame came, but the camera is blind. It may still have given records."""
        if not (outage := self.outage):
            self._span = self._span or UptimeSpan(self._camera, time_s, time_s)
            self.lose(blindness.cause, max(blindness.since_s, self._span.start_s), frame)
        elif outage.ended_by != blindness.cause:
            self.lose(blindness.cause, time_s, frame)
        self._blind_s = time_s
        if records:
            self.add(records)

    def lose(self, cause: str, time_s: float, frame: DecodedFrame | None) -> None:
        """The camera has seen nothing since `time_s`."""
        log.warning("%s: camera lost at %s: %s.", self._camera, iso_time(time_s), cause)
        self._announced = True
        if self.outage or not self._span:
            self._span = UptimeSpan(self._camera, time_s, time_s)
        # Blindness may take some seconds to prove, which were logged as watched meanwhile.
        end_s = max(min(self._span.end_s, time_s), self._span.start_s)
        self._span, self._blind_s = replace(self._span, end_s=end_s), None
        self.close(cause, [camera_event(EventKind.CAMERA_LOST, self._camera, time_s, frame, cause)])

    def close(self, cause: str, records: list[Record]) -> None:
        """End the span."""
        if self._span:
            if self._blind_s is not None:  # The blind time up to here keeps its own cause.
                self._span, self._blind_s = (
                    UptimeSpan(self._camera, self._blind_s, self._blind_s),
                    None,
                )
            self._span = replace(self._span, ended_by=cause)
            self.add(records)

    def add(self, records: list[Record]) -> None:
        for event in (record.event for record in records):
            self.counts[event.kind] += 1
            if event.kind is EventKind.CROSSED:
                story = event.label, event.place, event.direction, iso_time(event.time_s)
                log.info("%s: %s crossed %s (%s) at %s.", self._camera, *story)
            elif event.kind is EventKind.ALERT:
                log.info("%s: alert '%s': %s.", self._camera, event.rule, event.detail)
        named = [replace(it, event=replace(it.event, model=self.model)) for it in records]
        self._event_writer.submit(named, *map(self.credited, filter(None, [self._span])))

    def credited(self, span: UptimeSpan) -> UptimeSpan:
        return replace(span, model=self.model, settings=self.settings)
