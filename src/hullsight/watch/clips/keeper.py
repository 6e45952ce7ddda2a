"""Cuts and keeps the clips of a site's cameras."""

import logging
import math
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event as Signal
from threading import Lock

import av

from hullsight.core.threads import Worker
from hullsight.media.packet_buffer import KeptPacket, Span
from hullsight.watch.clips.clip import Clip, ClipRequest
from hullsight.watch.clips.footage import WHOLE_WITHIN_S, Footage
from hullsight.watch.clips.shelf import Shelf, clips_folder
from hullsight.watch.events.event import Event
from hullsight.watch.site.clips import ClipSettings
from hullsight.watch.site.layout import CameraLayout
from hullsight.watch.store.database import StoreError
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)

KINDS = "crossed", "alert"
RESERVE_BYTES = 500_000_000
"""Clips, frames to label and trainings leave this much of the disk to photos and events."""
_PRUNE_EVERY_S = 3600


@dataclass(eq=False)
class _Job:
    request: ClipRequest
    shelf: Shelf
    footage: Footage
    layout: CameraLayout
    written: Span | None = None
    """The video that is on the disk so far."""
    lock: Lock = field(default_factory=Lock)

    @property
    def is_due(self) -> bool:
        return self.footage.has_passed(self.request)


class ClipKeeper:
    """Writes each clip once its camera has passed its end. Any thread may use it."""

    def __init__(self, store: Store, settings: ClipSettings) -> None:
        self._store, self._shelves = store, dict[str, Shelf]()
        self._cameras: dict[str, Footage] = {}
        self._jobs: dict[str, _Job] = {}
        self._prune_at_s = 0.0
        self.copies: list[Path] = []
        """Folders of copies that can be made again. They must not outlast their clips for long."""
        self.fault: str | None = None
        """Why the last clip could not be kept, if it could not."""
        self.configure(settings)
        self._closing = Signal()
        self._thread = Worker(self._run, "clip keeper", self._closing)
        self._thread.start()

    def configure(self, settings: ClipSettings) -> None:
        self.settings = settings
        self._events = self.shelf("events", settings.keep_days, settings.max_gb * 1e9)

    def shelf(self, name: str, keep_days: float, max_bytes: float) -> Shelf:
        """A folder with limits of its own."""
        folder = clips_folder(self._store.path) / name
        shelf = self._shelves.get(name) or Shelf(folder, keep_days, max_bytes)
        shelf.keep_days, shelf.max_bytes = keep_days, max_bytes
        self._shelves, self._prune_at_s = self._shelves | {name: shelf}, 0
        return shelf

    def attach(self, footage: Footage) -> None:
        """Cut a camera's clips from this, from now on."""
        self._cameras[footage.counter.camera.name] = footage

    def end(self, footage: Footage) -> None:
        """Its camera has no more frames. Its recordings can still be cut."""
        footage.reached_s = math.inf
        self._write_due()
        footage.release()

    def footage(self, camera: str) -> Footage | None:
        return self._cameras.get(camera)

    def held(self, footage: Footage) -> list[Span]:
        """What a camera must remember: the clips that wait, and those of crossings to come."""
        jobs = [job.request for job in self._jobs.copy().values() if job.footage is footage]
        spans = [self.around(time_s) for time_s in footage.counter.moments()]
        return [*spans, *((it.start_s, it.end_s) for it in jobs)]

    def keep(self, request: ClipRequest, shelf: Shelf) -> None:
        if footage := self._cameras.get(request.camera):
            self._jobs[request.id] = _Job(request, shelf, footage, footage.counter.layout)

    def keep_event(self, event: Event) -> None:
        """Passages and alerts get a clip under their own id."""
        if event.kind in KINDS and self.settings.enabled:
            span = self.around(event.time_s)
            request = ClipRequest(event.id, event.camera, *span, event.time_s, event.track)
            self.keep(request, self._events)

    def secure(self, ids: Iterable[str]) -> None:
        """Write what there is of these clips so far, so that a kill cannot take all of it."""
        for job in filter(None, map(self._jobs.get, ids)):
            if not job.written:
                self._write(job, is_last=job.is_due)

    def is_pending(self, id: str) -> bool:
        return id in self._jobs

    def find(self, id: str) -> Clip | None:
        found = self.find_with_video(id)
        return found[0] if found else None

    def find_with_video(self, id: str) -> tuple[Clip, Path] | None:
        return next(filter(None, (shelf.find(id) for shelf in self._shelves.values())), None)

    def close(self) -> None:
        """Clips that wait are written as far as their cameras came."""
        self._closing.set()
        self._thread.join()
        for job in self._jobs.copy().values():
            self._write(job, is_last=True)
        for footage in self._cameras.values():
            footage.release()

    def around(self, time_s: float) -> Span:
        return time_s - self.settings.before_s, time_s + self.settings.after_s

    def _run(self) -> None:
        while True:
            self._write_due()
            if time.monotonic() >= self._prune_at_s:
                self._prune_at_s = time.monotonic() + _PRUNE_EVERY_S
                self._prune()
            if self._closing.wait(0.1):
                return

    def _write_due(self) -> None:
        for job in self._jobs.copy().values():
            if job.is_due:
                self._write(job, is_last=True)

    def _prune(self) -> None:
        try:
            now_s = self._store.believed_time(time.time())
            for shelf in self._shelves.values():
                shelf.prune(now_s)
            for path in [it for folder in self.copies for it in folder.rglob("*.*")]:
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < now_s - _PRUNE_EVERY_S:
                        path.unlink()
        except (StoreError, OSError) as error:
            log.warning("Old clips stay for now: %s", error)

    def _write(self, job: _Job, is_last: bool) -> None:
        """A clip that fails must never take its event with it."""
        with job.lock:
            if self._jobs.get(job.request.id) is not job:
                return
            try:
                self._cut(job)
            except Exception as error:
                cause = error.strerror if isinstance(error, OSError | av.FFmpegError) else error
                if not self.fault:
                    log.error("A clip cannot be kept in %s (%s).", job.shelf.folder, cause)
                self.fault = f"The last clip could not be kept ({cause})."
            if is_last:
                del self._jobs[job.request.id]

    def _cut(self, job: _Job) -> None:
        request, written, packets = job.request, job.written, list[KeptPacket]()
        if not written or written[1] < request.end_s - WHOLE_WITHIN_S:
            packets, span = job.footage.cut(request)
            # What is on the disk stays, if the camera has forgotten its start since.
            if packets and (
                not written or (abs(span[0] - written[0]) < 1e-3 and span[1] > written[1])
            ):
                self._make_room(job.shelf, sum(len(packet.data) for packet in packets))
                written = span
            else:
                packets = []
        if written:
            job.shelf.put(request.id, job.footage.describe(request, written, job.layout), packets)
            job.written, self.fault = written, None

    def _make_room(self, shelf: Shelf, size: int) -> None:
        """On a disk that is nearly full, a new clip takes the place of the oldest of its kind."""
        lacking = RESERVE_BYTES + size - shutil.disk_usage(self._store.path.parent).free
        if lacking > shelf.size:
            raise OSError(0, "the disk is nearly full")
        shelf.free(lacking)
