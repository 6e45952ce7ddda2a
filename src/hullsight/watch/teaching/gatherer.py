"""Stores the frames that the cameras' scouts pick, in a thread of its own."""

import logging
import math
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Event as Signal

from hullsight.core.errors import InputError
from hullsight.core.size import fitted_shape
from hullsight.core.threads import Worker
from hullsight.media.images import to_jpeg
from hullsight.media.letterbox import resize
from hullsight.watch.clips.keeper import RESERVE_BYTES
from hullsight.watch.events.periods import DAY_S
from hullsight.watch.site.settings import Site
from hullsight.watch.store.store import Store
from hullsight.watch.teaching import frames
from hullsight.watch.teaching.likeness import LOOK_SHAPE, is_near_duplicate
from hullsight.watch.teaching.scout import Pick

log = logging.getLogger(__name__)

THUMBNAIL_SIDE = 240
_MAX_WAITING = 8
_SAME_MISS_S = 10.0
_PRUNE_EVERY_S = 3600


class Gatherer:
    """`near_misses` gives the frames around the passages added since it was last asked."""

    def __init__(self, store: Store, site: Site, near_misses: Callable[[], Iterable[Pick]]) -> None:
        self._store, self._near_misses = store, near_misses
        self.configure(site)
        self._waiting: Queue[Pick] = Queue(_MAX_WAITING)
        self._closing, self._has_failed = Signal(), False
        self._thread = Worker(self._run, "frame gatherer", self._closing)
        self._thread.start()

    def configure(self, site: Site) -> None:
        self._site, self._prune_at_s = site, -math.inf
        self.max_bytes = site.keep_frames_mb * 1e6

    def is_on(self) -> bool:
        """Without a console, nobody could label them."""
        return self.max_bytes > 0 and self._site.console.enabled

    def submit(self, pick: Pick) -> None:
        """A camera never waits: while the disk is slow, picks are lost."""
        with suppress(Full):
            self._waiting.put_nowait(pick)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        while not (self._closing.is_set() and self._waiting.empty()):
            try:
                with suppress(Empty):
                    self._keep(self._waiting.get(timeout=0.1))
                for pick in self._near_misses() if self.is_on() else ():
                    self._keep(pick)
                self._prune()
            except (InputError, OSError) as error:
                if not self._has_failed:
                    log.warning("No frames are gathered for labelling just now: %s", error)
                self._has_failed = True

    def _keep(self, pick: Pick) -> None:
        if shutil.disk_usage(self._store.path.parent).free < RESERVE_BYTES:
            raise OSError("the disk is nearly full.")
        frame, pixels = pick.frame, pick.pixels()
        small = resize(pixels, *fitted_shape(frame.width, frame.height, THUMBNAIL_SIDE))
        look = resize(small, *LOOK_SHAPE).tobytes()
        kept = frames.frames_with_looks(self._store, frame.camera)
        if frame.reason is frames.Reason.MISS:  # What was missed may be too small to tell apart.
            kept = [each for each in kept if _is_same_miss(frame, each[0])]
        if not any(is_near_duplicate(frame, look, *other) for other in kept):
            pictures = to_jpeg(pixels, quality=90), to_jpeg(small), look
            frames.offer(self._store, frame, *pictures, self.max_bytes)
            self._has_failed = False

    def _prune(self) -> None:
        if time.monotonic() >= self._prune_at_s:
            self._prune_at_s = time.monotonic() + _PRUNE_EVERY_S
            if frames.bytes_used(self._store)[0]:
                days = min(self._site.keep_days, self._site.keep_photos_days)
                oldest_s = self._store.believed_time(time.time()) - days * DAY_S
                frames.prune(self._store, self.max_bytes, oldest_s)


def _is_same_miss(frame: frames.TeachingFrame, other: frames.TeachingFrame) -> bool:
    return other.reason is frame.reason and abs(other.time_s - frame.time_s) < _SAME_MISS_S
