"""Runs one camera in a thread of its own: from its frames to the writer of events."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from threading import Event as Signal

from hullsight.core.errors import InputError
from hullsight.core.threads import Worker
from hullsight.inference.detector import Detector
from hullsight.media.coded_frames import AnyFrame
from hullsight.tracking.false_alarms import Masks
from hullsight.tracking.glancing import Glancer
from hullsight.tracking.lookout import Lookout
from hullsight.tracking.sight import Blindness
from hullsight.tracking.video import VideoTracker, WholePass
from hullsight.watch.clips.footage import Footage
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.digests import counting_settings
from hullsight.watch.dozing import Dozer, Schedule
from hullsight.watch.event_writer import EventWriter
from hullsight.watch.events.event import Record
from hullsight.watch.home_view import HomeView
from hullsight.watch.pace import Pace
from hullsight.watch.site.layout import CameraLayout
from hullsight.watch.site.settings import CameraSettings
from hullsight.watch.status import CameraStatus, Snapshot, State
from hullsight.watch.store.store import Store
from hullsight.watch.teaching.scout import Scout
from hullsight.watch.uptime import UptimeLog

log = logging.getLogger(__name__)

STOPPED = "the service was stopped"
SET_BACK = "the clock was set back"

Observer = Callable[[Snapshot, list[Record]], None]
"""Called in a camera's thread with each frame that was worked on, and its events."""


class CameraPipeline(ABC):
    """Tracks a camera's frames, has `counter` turn the tracks into events, and logs its uptime.

    A subclass brings the frames, to `dozer`. Only its thread calls `see`, `wait` and `finish`.
    """

    def __init__(
        self,
        counter: EventCounter,
        detector: Detector,
        store: Store,
        event_writer: EventWriter,
        observer: Observer | None = None,
    ) -> None:
        self.settings, self.counter = counter.camera, counter
        self.detector, self._stop_cause = detector, STOPPED
        self.counting_settings = counting_settings(self.settings, detector)
        self._video = VideoTracker(detector, fixed_camera=True)
        self._uptime = UptimeLog(self.settings.name, event_writer)
        self.home_view = HomeView(self._video.sight, counter, store)
        self.footage, self._clips = Footage(counter), event_writer.clips
        self._clips.attach(self.footage)
        self._pace, self._schedule = Pace(self.settings), Schedule(self.settings)
        # Live cameras start together, and a machine is not sized for all to be awake.
        self._lookout = Lookout(starts_alert=not self.settings.is_live)
        self.dozer = Dozer(self, Glancer(self._video, self._lookout), self.settings.glance_s)
        self._blindness: Blindness | None = None
        """Why the last frame could show no vessel."""
        self._store, self._observer, self._stopping = store, observer, Signal()
        self._state, self._lag_s, self._utc_s = State.CONNECTING, 0.0, -math.inf
        self._frames_decoded = self._frames_detected = self._reconnections = 0
        self.snapshot: Snapshot | None = None
        self.scout: Scout | None = None
        self.failure: Exception | None = None
        """Why some of its recordings could not be counted."""
        self.thread = Worker(self._run, f"camera {self.settings.name}", self._stopping)

    @property
    def status(self) -> CameraStatus:
        state, outage, blindness = self._state, self._uptime.outage, self._blindness
        if state is State.BLIND and outage and outage.ended_by:
            blindness = Blindness(outage.ended_by, outage.end_s)
        elif state is State.FINISHED:
            blindness = None
        return CameraStatus(
            name=self.settings.name,
            state=State.BLIND if blindness else state,
            blind_since_s=blindness.since_s if blindness else None,
            cause=blindness.cause if blindness else None,
            lag_s=self._lag_s,
            frames_decoded=self._frames_decoded,
            frames_detected=self._frames_detected,
            detecting_s=self._video.detecting_s,
            reconnections=self._reconnections,
            events=dict(self._uptime.counts),
        )

    def stop(self, cause: str = STOPPED) -> None:
        self._stop_cause = cause
        self._stopping.set()

    def change(self, settings: CameraSettings, detector: Detector) -> None:
        """Take these up from the next frame on. Tracks carry on. Any thread may call it."""
        counter, old = self.counter, self.settings
        is_redrawn = (layout := CameraLayout.part_of(settings)) != CameraLayout.part_of(old)
        if is_redrawn:
            counter.layout = layout
        if settings.calibration != old.calibration:
            counter.calibration, is_redrawn = settings.calibration, True
        self.settings, counter.camera, self.detector = settings, settings, detector
        self.counting_settings = counting_settings(settings, detector)
        if is_redrawn:
            self.home_view.accept()

    def whole_pass(self, frame: AnyFrame) -> WholePass | None:
        """Decode and detect, in any thread. None if the frame is lost to damage."""
        decoded = frame.decode()
        return self._video.whole_pass(decoded) if decoded else None

    def pass_by(self, frame: AnyFrame) -> None:
        """A frame came in time, and was not needed."""
        if frame.utc_s is not None and frame.utc_s > self._utc_s:
            self._keep_pace(frame.utc_s, frame.index)

    def see(self, whole: WholePass) -> None:
        """Work on a frame that has its `utc_s`."""
        frame = whole.frame
        assert frame.utc_s is not None
        if frame.utc_s < self._utc_s - 5:
            self._uptime.close(SET_BACK, self.finish(SET_BACK))
            self._pace.restart()
        elif frame.utc_s <= self._utc_s:
            return
        if self.snapshot and self.snapshot.frame.shape != frame.shape:
            log.info("%s: the resolution changed to %dx%d.", self.settings.name, *frame.shape)
        self._keep_pace(frame.utc_s, frame.index)
        self.take_up_changes()
        self.home_view.before_frame()
        tracked = self.counter.named(self._video.update(frame, whole))
        self.home_view.after_frame()
        if self.settings.glance_s:
            self._lookout.update(tracked)
            if self._video.sight.is_in_doubt:
                self._lookout.alert(self._utc_s)
        self.counter.type_filter.only = self._video.only
        records = self.counter.wanted(self.counter.update(tracked), tracked.tracks)
        self._blindness = self._video.sight.blindness or self._pace.blindness
        if self._blindness:
            self._uptime.see_nothing(frame, self._utc_s, records, self._blindness)
        else:
            self.counter.alerts.note_sight(self._utc_s)
            self._uptime.see(frame, self._utc_s, records)
            if self.scout:
                self.scout.see(tracked, self._video.conf)
        self.footage.note(tracked, self._clips.held(self.footage))

        shown = tuple(filter(self.counter.type_filter.wants, tracked.tracks))
        identities = {track.id: self.counter.identify(track.id) for track in shown}
        self.snapshot = Snapshot(frame, self._utc_s, shown, identities)
        self._frames_detected += 1
        if self._observer:
            self._observer(self.snapshot, records)

    def wait(self, utc_s: float) -> None:
        """Let time pass with no frame, so that tracks end while the camera is blind."""
        if self.snapshot and utc_s > self._utc_s:
            self._utc_s = utc_s
            tracks = self._video.wait(utc_s)
            records = self.counter.advance(tracks, utc_s, self.snapshot.frame.shape)
            if records := self.counter.wanted(records, tracks):
                self._uptime.add(records)

    def finish(self, cause: str) -> list[Record]:
        """End every track. The next frame starts afresh."""
        self._video.tracker.clear()
        self.dozer.waiting.clear()
        return self.counter.wanted(self.counter.finish(cause), [])

    def _keep_pace(self, utc_s: float, index: int) -> None:
        self._utc_s = utc_s
        gap = self._pace.update(utc_s, index)
        if gap and not self._uptime.outage:
            self._note_gap(gap)

    def take_up_changes(self) -> None:
        layout = self.counter.layout
        self._video.use(detector := self.detector)
        self._uptime.model, self._uptime.settings = detector.model_id, self.counting_settings
        self._video.masks = Masks(layout.water, layout.ignore)
        self._video.smallest_px = self.settings.smallest_px

    def _note_gap(self, gap: Blindness) -> None:
        """Record that no frame was worked on for a while, until the one that has just come."""
        self._uptime.lose(gap.cause, gap.since_s, self.snapshot.frame if self.snapshot else None)

    def _run(self) -> None:
        self._watch()
        self._clips.end(self.footage)

    @abstractmethod
    def _watch(self) -> None:
        """Give frames to `dozer` until `_stopping` is set, or they end for good."""


def cause_of(error: Exception) -> str:
    """For the store and the sinks, where another library's message might show a password."""
    if isinstance(error, InputError):
        return str(error).rstrip(".")
    return f"its work failed with {type(error).__name__}"
