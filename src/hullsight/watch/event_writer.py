"""Writes events in a thread of its own, so that a slow or full disk never stalls the video."""

import json
import logging
import shutil
import time
from collections.abc import Iterable
from threading import Event as Signal
from threading import Lock

from hullsight.core.threads import Worker
from hullsight.watch.clips.keeper import ClipKeeper
from hullsight.watch.events.event import Record, UptimeSpan
from hullsight.watch.site.clips import ClipSettings
from hullsight.watch.store.database import StoreError
from hullsight.watch.store.outages import HEARTBEAT_S
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)

RESERVE_BYTES = 200_000_000
"""With less room than this, photos are left out. Rows alone take months to fill it."""
MAX_WAITING_EVENTS = 100_000
MAX_WAITING_PHOTO_BYTES = 50_000_000
_PRUNE_EVERY_S = 3600


class EventWriter:
    """Stores what it is given. What cannot be written waits in memory until it can."""

    def __init__(
        self,
        store: Store,
        keep_days: float,
        keep_photos_days: float,
        clips: ClipSettings | None = None,
    ) -> None:
        self.clips = ClipKeeper(store, clips or ClipSettings())
        self._store, self._retention = store, (keep_days, keep_photos_days)
        self._records: list[Record] = []
        self._spans: dict[tuple[str, float], UptimeSpan] = {}
        self._lock, self._wake, self._closing = Lock(), Signal(), Signal()
        self._writing, self._prune_at_s, self._photo_bytes = Lock(), 0.0, 0
        self.fault: str | None = None
        """Why the store cannot be written, if it cannot."""
        self.low_on_space = False
        self.events_lost = 0
        self._thread = Worker(self._run, "event writer", self._closing)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._records)

    def submit(self, records: Iterable[Record], *spans: UptimeSpan) -> None:
        """They are stored together, so the store never claims a time whose events it lacks."""
        with self._lock:
            for record in records:
                if len(self._records) >= MAX_WAITING_EVENTS:
                    self._give_up(record)
                    continue
                self.clips.keep_event(record.event)
                self._photo_bytes += _photo_bytes(record)
                fits = self._photo_bytes < MAX_WAITING_PHOTO_BYTES
                self._records.append(record if fits else Record(record.event))
                self._wake.set()
            self._spans |= {(each.camera, each.start_s): each for each in spans}

    def flush(self) -> None:
        """Write what waits, now. If the store cannot be written, it waits on."""
        with self._writing:
            self._write()

    def keep(self, keep_days: float, keep_photos_days: float) -> None:
        self._retention = keep_days, keep_photos_days

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join()
        try:
            self._write()
        finally:
            self.clips.close()
            for record in self._records:
                self._give_up(record)

    def check_nothing_lost(self) -> None:
        """Raise if the store lacks some of what was submitted. Call it after `close`."""
        if self.events_lost:
            raise StoreError(
                f"{self.events_lost} events could not be stored, and are in the log above. "
                f"{self.fault or ''}"
            )
        if self._store.replacements:
            raise StoreError(
                f"{self._store.path} was deleted or replaced during this run, and has only what "
                "came after that. Stop the service before you move or restore its store."
            )

    def _run(self) -> None:
        while not self._closing.is_set():
            self._wake.wait(HEARTBEAT_S)
            self._wake.clear()
            self._prune()
            self.flush()
            if self.fault:
                time.sleep(0.5)

    def _write(self) -> None:
        with self._lock:
            records, spans = list(self._records), set(self._spans.values())
        if not records and not spans:
            return
        self.clips.secure(record.event.id for record in records)
        try:
            self._check_space()
            bare = (Record(record.event) for record in records)
            self._store.add(bare if self.low_on_space else records, spans)
        except (StoreError, OSError) as error:
            if not self.fault:
                log.error("%s Events wait in memory.", error)
            self.fault = str(error)
            return
        if self.fault:
            log.info("The store can be written again, and has %d held events.", len(records))
        with self._lock:
            del self._records[: len(records)]
            self._spans = {k: v for k, v in self._spans.items() if v not in spans}
            self.fault, self._photo_bytes = None, sum(map(_photo_bytes, self._records))

    def _check_space(self) -> None:
        [(reusable,)] = self._store.rows(
            "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        )
        is_low = shutil.disk_usage(self._store.path).free + reusable < RESERVE_BYTES
        if is_low and not self.low_on_space:
            log.warning("The disk of %s is nearly full: photos are left out.", self._store.path)
        self.low_on_space = is_low

    def _prune(self) -> None:
        if time.monotonic() < self._prune_at_s:
            return
        self._prune_at_s = time.monotonic() + _PRUNE_EVERY_S  # If it raises, writing must go on.
        try:
            has_more = self._store.prune(*self._retention, now_s=time.time())
        except StoreError as error:
            log.warning("%s Old events stay for now.", error)
            has_more = False
        if has_more:
            self._prune_at_s = 0

    def _give_up(self, record: Record) -> None:
        self.events_lost += 1
        log.error("Not stored: %s", json.dumps(record.event.to_json()))


def _photo_bytes(record: Record) -> int:
    return len(record.photo or b"") + (len(record.frame.jpeg) if record.frame else 0)
