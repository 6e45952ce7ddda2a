"""Watching a live stream, and noticing when it is lost or falls behind."""

import logging
import math
import time
from contextlib import closing
from dataclasses import replace

from hullsight.inference.detector import Detector
from hullsight.media.access import Trust
from hullsight.media.streams import LiveStream
from hullsight.tracking.sight import Blindness
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.event_writer import EventWriter
from hullsight.watch.pace import OVERLOAD, PAUSED, PauseDetector
from hullsight.watch.pipeline import CameraPipeline, Observer, cause_of
from hullsight.watch.site.secrets import fill_in_camera
from hullsight.watch.status import MAX_LAG_S, CameraStatus, State
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)

GRACE_S = 2.0
"""A stream that is back within this time of its last frame was not lost."""
STUCK_S = 30.0
"""A thread that has been at one frame for so long cannot say so itself."""


class LiveCamera(CameraPipeline):
    def __init__(
        self,
        pauses: PauseDetector,
        counter: EventCounter,
        detector: Detector,
        store: Store,
        event_writer: EventWriter,
        observer: Observer | None = None,
    ) -> None:
        super().__init__(counter, detector, store, event_writer, observer)
        self._pauses, self._resumed_s, self._beat_s = pauses, -math.inf, time.monotonic()
        self._uptime.resume_live(store)
        self.home_view.restore()

    @property
    def status(self) -> CameraStatus:
        status = super().status
        if status.state is State.BLIND or time.monotonic() - self._beat_s < STUCK_S:
            return status
        since_s = self.snapshot.utc_s if self.snapshot else None
        return replace(status, state=State.BLIND, blind_since_s=since_s, cause=OVERLOAD)

    def _watch(self) -> None:
        try:
            self._follow_camera()
        except Exception as error:
            if self.status.cause != (cause := cause_of(error)):
                self._lose(cause)
            self._uptime.add(self.finish(cause))
            raise
        self._uptime.add(self.finish(self._stop_cause))
        if self._state in (State.RUNNING, State.LAGGING):
            self._lose(self._stop_cause)
        self.home_view.save()

    def _follow_camera(self) -> None:
        camera = self.settings
        url = fill_in_camera(camera.sources[0])
        trust = Trust(camera.check_certificate, camera.ca_file)
        stream = LiveStream(
            url, camera.name, camera.timeout_s, camera.key_frames_only, trust, camera.pixel_aspect,
            self.footage.buffer,
        )  # fmt: skip
        with closing(stream):
            self._follow(stream)

    def _follow(self, stream: LiveStream) -> None:
        camera, decoded_before = self.settings, self._frames_decoded
        patience_s = camera.silence_s + 1
        due_s = heard_s = time.monotonic()
        # Waits are short, so that a loss is noticed even at a low detection rate.
        while not self._stopping.wait(min(due_s - time.monotonic(), 0.5)):
            silence_s = patience_s + stream.delay_s
            frame = stream.take(0.25) if time.monotonic() >= due_s else None
            self._beat_s = time.monotonic()
            decoded = decoded_before + stream.frames_decoded
            if self._was_paused() or decoded != self._frames_decoded:
                heard_s = self._beat_s
            self._frames_decoded, self._reconnections = decoded, stream.reconnections
            # What the camera sent during a pause comes all at once, and ends nothing.
            if frame and not (frame.utc_s or 0) + stream.delay_s < self._resumed_s <= time.time():
                due_s = max(due_s + 1 / camera.detections_per_second, time.monotonic())
                self.see(frame)
                self._note_lag(time.time() - self._utc_s - stream.delay_s)
            elif self._state is State.BLIND:
                self.wait(time.time() - silence_s)
            elif self._beat_s - heard_s > (GRACE_S if stream.fault else silence_s):
                stream.take(0)  # Or the last frame before the loss would pass for a return.
                self._lose(stream.fault or f"no picture for {patience_s:g} s")

    def _was_paused(self) -> bool:
        if (resumed_s := self._pauses.resumed_s()) == self._resumed_s:
            return False
        self._resumed_s = resumed_s
        if self._state is not State.BLIND:
            self._lose(PAUSED)
        return True

    def _note_gap(self, gap: Blindness) -> None:
        super()._note_gap(replace(gap, cause=OVERLOAD) if self._state is State.LAGGING else gap)

    def _note_lag(self, lag_s: float) -> None:
        is_lagging = lag_s > (MAX_LAG_S / 2 if self._state is State.LAGGING else MAX_LAG_S)
        if is_lagging and self._state is not State.LAGGING:
            log.warning("%s: lagging, %.1f s behind.", self.settings.name, lag_s)
        self._state, self._lag_s = State.LAGGING if is_lagging else State.RUNNING, lag_s

    def _lose(self, cause: str) -> None:
        seen = self.snapshot
        self._uptime.lose(cause, seen.utc_s if seen else time.time(), seen.frame if seen else None)
        self._state, self._blindness = State.BLIND, None
        self._pace.restart()
