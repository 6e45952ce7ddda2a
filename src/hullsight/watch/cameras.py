"""Each camera's thread, which feeds its station from a live stream or a file."""

import logging
import math
import time
from dataclasses import replace
from pathlib import Path
from threading import Event as Signal
from threading import Thread

from hullsight.core.errors import InputError
from hullsight.media.streams import LiveStream
from hullsight.media.video import decode_video
from hullsight.watch.ais.settings import Calibration
from hullsight.watch.layout import Layout
from hullsight.watch.logbook import Logbook
from hullsight.watch.periods import iso_time, unix_time
from hullsight.watch.recorder import Recorder
from hullsight.watch.secrets import fill_in
from hullsight.watch.site import Camera
from hullsight.watch.station import Senses, Station
from hullsight.watch.status import MAX_LAG_S, CameraStatus, Snapshot, State
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)

STOPPED = "the service was stopped"
GRACE_S = 2.0
"""A stream that is back within this time of its last frame was not lost."""
_REPLAYED_S = 900.0


class RunningCamera:
    def __init__(self, camera: Camera, senses: Senses, store: Store, recorder: Recorder) -> None:
        self.settings, self._store = camera, store
        self._logbook = Logbook(camera.name, recorder)
        self._station = Station(camera, senses, self._logbook)
        self._state, self._lag_s = State.CONNECTING, 0.0
        self._frames_decoded = self._reconnections = 0
        self._stopping = Signal()
        self.failure: Exception | None = None
        """What ended the thread, if it did not end well."""
        self.thread = Thread(target=self._run, name=f"camera {camera.name}", daemon=True)

    @property
    def layout(self) -> Layout:
        """Assign to it to replace the lines, zones and masks, from the next frame on."""
        return self._station.layout

    @layout.setter
    def layout(self, layout: Layout) -> None:
        self._station.layout = layout

    @property
    def snapshot(self) -> Snapshot | None:
        return self._station.snapshot

    @property
    def status(self) -> CameraStatus:
        outage = self._logbook.outage if self._state is State.BLIND else None
        return CameraStatus(
            name=self.settings.name,
            state=self._state,
            blind_since_s=outage.end_s if outage else None,
            cause=outage.ended_by if outage else None,
            lag_s=self._lag_s,
            frames_decoded=self._frames_decoded,
            frames_detected=self._station.frames_detected,
            detecting_s=self._station.detecting_s,
            reconnections=self._reconnections,
            events=dict(self._logbook.counts),
        )

    def calibrate(self, calibration: Calibration | None) -> None:
        """Use it from the next frame on. A view that has moved has none until this is called."""
        self._station.calibration = calibration

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        try:
            self._watch_stream() if self.settings.is_live else self._watch_file()
        except Exception as error:
            self.failure = error

    def _watch_stream(self) -> None:
        camera, heard_s = self.settings, time.time()
        self._logbook.resume_live(self._store)
        url = fill_in(camera.source)
        stream = LiveStream(url, camera.name, camera.timeout_s, camera.key_frames_only)
        silence_s = camera.timeout_s * (3 if camera.key_frames_only else 1) + 1
        period_s, due_s = 1 / camera.detections_per_second, time.monotonic()
        try:
            # Waits are short, so that a loss is noticed even at a low detection rate.
            while not self._stopping.wait(min(due_s - time.monotonic(), 0.5)):
                is_due = time.monotonic() >= due_s
                if is_due and (frame := stream.take(0.25)):
                    due_s = max(due_s + period_s, time.monotonic())
                    self._station.see(frame)
                    self._note_lag(time.time() - frame.time_s)
                if stream.frames_decoded != self._frames_decoded:
                    heard_s = time.time()
                self._frames_decoded, self._reconnections = (
                    stream.frames_decoded,
                    stream.reconnections,
                )
                if self._state is State.BLIND:
                    self._station.wait(time.time() - silence_s)
                elif time.time() - heard_s > (GRACE_S if stream.fault else silence_s):
                    self._lose(stream.fault or f"no picture for {silence_s:g} s")
        finally:
            stream.close()
        self._logbook.add(self._station.finish(STOPPED))
        if self._state in (State.RUNNING, State.LAGGING):
            self._lose(STOPPED)

    def _note_lag(self, lag_s: float) -> None:
        is_lagging = lag_s > (MAX_LAG_S / 2 if self._state is State.LAGGING else MAX_LAG_S)
        if is_lagging and self._state is not State.LAGGING:
            log.warning("%s: lagging, %.1f s behind.", self.settings.name, lag_s)
        self._state, self._lag_s = State.LAGGING if is_lagging else State.RUNNING, lag_s

    def _lose(self, cause: str) -> None:
        frame = self.snapshot.frame if self.snapshot else None
        self._logbook.lose(cause, frame.time_s if frame else time.time(), frame)
        self._state = State.BLIND

    def _watch_file(self) -> None:
        camera, played_from_s = self.settings, time.monotonic()
        assert camera.start
        start_s = unix_time(camera.start, self._store.zone)
        self._logbook.resume_file(self._store, start_s)
        if logged_s := self._logbook.logged_until(start_s):
            log.warning(
                "%s: the store has this camera up to %s, and nothing before that is counted "
                "again. For a fresh count, name another store.",
                *(camera.name, iso_time(logged_s)),
            )
        # Detection resumes a little early, to pick up the vessels that were under way.
        first_s = (logged_s or -math.inf) - _REPLAYED_S - start_s
        due_s, last_s, self._state = max(first_s, 0), None, State.RUNNING
        for frame in decode_video(Path(camera.source), camera.key_frames_only):
            self._frames_decoded += 1
            if last_s is not None and frame.time_s - last_s > max(camera.timeout_s * 3, 30):
                self._lose_in_file(start_s + last_s)
            last_s = frame.time_s
            if frame.time_s < due_s - 1e-6:
                continue
            due_s = max(due_s + 1 / camera.detections_per_second, frame.time_s)
            early_s = played_from_s + frame.time_s - time.monotonic() if camera.real_time else 0
            if self._stopping.wait(early_s):
                # Open tracks are left open, as the next run goes on with them from here.
                self._logbook.close(STOPPED, [])
                return
            self._station.see(replace(frame, time_s=start_s + frame.time_s))
        self._logbook.close("the file ended", self._station.finish("the file ended"))
        self._state = State.FINISHED

    def _lose_in_file(self, time_s: float) -> None:
        if self.snapshot and self._logbook.logged_until(self.snapshot.frame.time_s) is None:
            self._logbook.lose("the recording has a gap", time_s, self.snapshot.frame)


def check_source(camera: Camera) -> None:
    """Fail at the start, rather than in the camera's thread."""
    if camera.is_live:
        fill_in(camera.source)
    elif not Path(camera.source).is_file():
        raise InputError(
            f"Camera '{camera.name}' has no video at {camera.source}. Give a file's path from "
            "the site file's folder, or an rtsp:// or http:// address."
        )
