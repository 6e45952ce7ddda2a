"""Watching a live stream, and noticing when it is lost or falls behind."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from hullsight.inference.detector import Detector
from hullsight.media.access import Trust
from hullsight.media.coded_frames import AnyFrame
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
_AWAKE_BACKLOG_S = 0.75 * MAX_LAG_S
_DOZING_BACKLOG_S = 3 * MAX_LAG_S
"""A camera that dozes may be further behind, since it soon catches up."""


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
            self.footage.buffer, camera.skips_decoding, camera.hardware_decoder,
        )  # fmt: skip
        with closing(stream):
            self._follow(stream)

    def _follow(self, stream: LiveStream) -> None:
        camera, decoded_before = self.settings, self._frames_decoded
        patience_s = camera.silence_s + 1
        heard_s = time.monotonic()
        while not self._stopping.is_set():
            silence_s = patience_s + stream.delay_s
            frames = list(_arrived(stream))
            self._beat_s = time.monotonic()
            if self._was_paused() or frames:
                heard_s = self._beat_s
            self._frames_decoded = decoded_before + stream.frames_decoded
            self._reconnections = stream.reconnections
            # What the camera sent during a pause comes all at once, and ends nothing.
            sent_s = self._resumed_s - stream.delay_s if self._resumed_s <= time.time() else 0
            if frames := [frame for frame in frames if (frame.utc_s or 0) >= sent_s]:
                self._work_on(frames, stream.delay_s)
            elif self._state is State.BLIND:
                self.wait(time.time() - silence_s)
            elif self._beat_s - heard_s > (GRACE_S if stream.fault else silence_s):
                self.dozer.flush()
                self._lose(stream.fault or f"no picture for {patience_s:g} s")
        self.dozer.flush()

    def _work_on(self, frames: list[AnyFrame], delay_s: float) -> None:
        """A camera that has fallen behind leaves frames out, which its pace then shows."""
        moments = list(filter(None, map(self._schedule.moment, frames)))
        glances = [index for index, moment in enumerate(moments) if moment.is_glance]
        if glances and time.time() - moments[0].utc_s - delay_s > _DOZING_BACKLOG_S:
            # All at once: frames between the glances are so dear that it would never catch up.
            self.dozer.waiting.clear()
            moments = moments[glances[-1] :]
        for moment in moments:
            is_late = time.time() - moment.utc_s - delay_s > _AWAKE_BACKLOG_S
            if is_late and self.dozer.is_awake(moment.utc_s) and moment is not moments[-1]:
                continue
            seen = self.snapshot
            self.dozer.take(moment)
            if self.snapshot is not seen:
                self._note_lag(time.time() - moment.utc_s - delay_s)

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
        self._schedule.restart()
        self.dozer.waiting.clear()


def _arrived(stream: LiveStream) -> Iterator[AnyFrame]:
    """The wait is short, so that a loss is soon noticed."""
    frame = stream.take(0.25)
    while frame:
        yield frame
        frame = stream.take(0)
