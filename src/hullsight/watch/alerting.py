"""Runs a site's rules: it saves their cases, and alerts for cameras that stay blind."""

import logging
import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from threading import Event as Signal

from hullsight.core.threads import Worker
from hullsight.watch.counting.casebook import Casebook
from hullsight.watch.counting.photos import camera_event
from hullsight.watch.counting.suspects import duration
from hullsight.watch.event_writer import EventWriter
from hullsight.watch.events.event import EventKind
from hullsight.watch.pipeline import CameraPipeline
from hullsight.watch.site.rules import Rule
from hullsight.watch.site.settings import Site
from hullsight.watch.status import State
from hullsight.watch.store.alerts import last_alert_s
from hullsight.watch.store.cases import load_cases, save_cases
from hullsight.watch.store.database import StoreError
from hullsight.watch.store.outages import HEARTBEAT_S
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)


class Alerting:
    """Cameras judge vessels in their own threads, by `casebook`. This thread does the rest."""

    def __init__(
        self,
        site: Site,
        store: Store,
        event_writer: EventWriter,
        cameras: Callable[[], Iterable[CameraPipeline]],
    ) -> None:
        self.casebook = Casebook(site.rules, site.time_zone, load_cases(store), store.event)
        self._store, self._event_writer, self._cameras = store, event_writer, cameras
        self._saved: list[tuple[str, float, float]] | None = None
        self._alerted_s: dict[tuple[str, str], float] = {}
        self._blind_since_s: dict[str, float] = {}
        self._closing = Signal()
        self._thread = Worker(self._run, "alerting", self._closing)
        self._thread.start()

    def take_up(self, site: Site) -> None:
        """Its rules apply from each camera's next frame."""
        self.casebook.rules = site.rules

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._save()

    def _run(self) -> None:
        while not self._closing.wait(HEARTBEAT_S):
            self.check_cameras(self._cameras(), time.time())
            self._save()

    def check_cameras(self, cameras: Iterable[CameraPipeline], now_s: float) -> None:
        blind = {it: status for it in cameras if (status := it.status).state is State.BLIND}
        # A camera's own time starts again with each new cause, as when night follows fog.
        self._blind_since_s = {
            it.name: self._blind_since_s.get(it.name, it.blind_since_s or now_s)
            for it in blind.values()
        }
        for rule in self.casebook.rules:
            for camera, status in blind.items():
                if rule.blind_for_s and self._is_due(rule, status.name, now_s):
                    self._alerted_s[rule.name, status.name] = now_s
                    detail = f"blind for more than {duration(rule.blind_for_s)}: {status.cause}"
                    log.warning("%s: alert '%s': %s.", status.name, rule.name, detail)
                    frame = camera.snapshot.frame if camera.snapshot else None
                    alert = camera_event(EventKind.ALERT, status.name, now_s, frame, detail)
                    event = replace(alert.event, rule=rule.name)
                    self._event_writer.submit([replace(alert, event=event)])

    def _is_due(self, rule: Rule, camera: str, now_s: float) -> bool:
        """One outage gives one alert, however often the service is started during it."""
        since_s = self._blind_since_s[camera]
        if camera not in rule.cameras or now_s - since_s < (rule.blind_for_s or math.inf):
            return False
        if not rule.is_in_force(now_s, self.casebook.zone):
            return False
        alerted_s = self._alerted_s.get((rule.name, camera))
        if alerted_s and alerted_s >= since_s:
            return False
        if not (alerted_s := alerted_s or last_alert_s(self._store, rule.name, camera)):
            return True
        has_seen_since = self._store.rows(
            "SELECT 1 FROM stretches WHERE camera = ? AND start_s >= ? AND end_s > start_s LIMIT 1",
            *(camera, alerted_s),
        )
        return now_s - alerted_s >= rule.cool_down_s and bool(list(has_seen_since))

    def _save(self) -> None:
        cases = self.casebook.current()
        state = [(case.id, case.seen_s, case.there_s) for case in cases]
        if state != self._saved and (cases or self._saved or self.casebook.rules):
            with suppress(StoreError):  # The writer of events tells of a store that fails.
                save_cases(self._store, cases)
                self._saved = state
