"""Delivers the store's events to a sink, at least once, and in order but for those it refuses."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from itertools import takewhile
from sqlite3 import Row
from threading import Event as Signal
from typing import Protocol, runtime_checkable

from hullsight.core.threads import Backoff, Worker
from hullsight.watch.events.event import Event, EventKind
from hullsight.watch.status import SinkStatus
from hullsight.watch.store.database import StoreError
from hullsight.watch.store.store import Store, to_event

log = logging.getLogger(__name__)

POLL_S = 0.2
DRAIN_S = 5.0
"""How long a service that is ending waits for a sink's next step."""
OFFER_AGAIN_S = 600.0
BATCH = 25
"""The place is saved after so many, which is the most that a crash makes a sink get twice."""


class RefusedError(OSError):
    """The receiver is there, and will not take this event. It may take the next."""

    def __init__(self, message: str, tries: int) -> None:
        super().__init__(message)
        self.tries = tries
        """How often in a row it must be refused so, before the next goes ahead of it."""


class Sink(Protocol):
    address: str
    """What tells it from other sinks, across restarts."""

    def send(self, event: Event) -> None:
        """Return once the receiver has it, or raise OSError with no secret in the message."""

    def close(self) -> None: ...


@runtime_checkable
class AlertSink(Protocol):
    """A sink that people read. It gets alerts alone."""

    rules: tuple[str, ...]
    """Those whose alerts it gets. If it names none, it gets all."""


def hand_over_backlogs(sinks: Mapping[str, Sink], store: Store) -> None:
    """Let a sink with a new address go on from where one of its kind, which is now gone, stood."""
    keys = {name: _key(sink) for name, sink in sinks.items()}
    known = dict(map(tuple, store.rows("SELECT sink, name FROM deliveries ORDER BY seq DESC")))
    gone = {
        key: name for key, name in known.items() if key not in keys.values() and name is not None
    }
    for name, key in keys.items():
        alike = [old for old in gone if name.startswith(gone[old].partition("[")[0])]
        if alike and key not in known:
            del gone[old := next((old for old in alike if gone[old] == name), alike[0])]
            with store.writing() as connection:
                for table in ("deliveries", "refusals"):
                    connection.execute(f"UPDATE {table} SET sink = ? WHERE sink = ?", [key, old])
    with suppress(StoreError), store.writing() as connection:
        connection.executemany("UPDATE deliveries SET name = NULL WHERE sink = ?", zip(gone))


def _key(sink: Sink) -> str:
    return sha256(sink.address.encode()).hexdigest()[:16]


class SinkWorker:
    """A thread that takes one sink through the store's events. A new sink starts at the end."""

    def __init__(self, name: str, sink: Sink, store: Store) -> None:
        self._name, self._sink, self._store, self._key = name, sink, store, _key(sink)
        self._rules = sink.rules if isinstance(sink, AlertSink) else None
        saved = store.rows("SELECT seq FROM deliveries WHERE sink = ?", self._key)
        self._seq: int = next((seq for (seq,) in saved), store.newest_seq)
        self._saved_seq: int | None = None
        self._save_place()
        self._delivered, self._fault, self._replacements = 0, "", store.replacements
        self._refusals_in_a_row, self._set_aside = 0, 0
        self._offered_seq, self._offer_at_s = 0, 0.0
        self._closing, self._abandoned = Signal(), False
        self._thread = Worker(self._run, name, self._closing)
        self._thread.start()

    @property
    def status(self) -> SinkStatus:
        backlog = max(self._store.newest_seq - self._seq, 0)
        if self._rules is not None:
            # An alert waits until its place is saved, since a crash before that sends it again.
            seq = self._seq if self._saved_seq is None else self._saved_seq
            with suppress(StoreError):
                waiting = self._store.rows("SELECT * FROM alerts WHERE seq > ?", seq)
                backlog = sum(map(self._wants, waiting))
        return SinkStatus(
            self._name, self._delivered, backlog, self._fault or None, self._set_aside
        )

    def close(self, hurry: Signal | None = None) -> None:
        """Deliver what is left for as long as the sink takes it, or briefly once `hurry` is set."""
        self._closing.set()
        progress = None
        while progress != (self._delivered, self._seq):
            progress = self._delivered, self._seq
            self._thread.join(DRAIN_S)
            if hurry and hurry.is_set():
                break
        self._abandoned = True
        self._save_place()
        self._sink.close()
        if backlog := self.status.backlog:
            log.warning("%s: %d events wait in the store for the next run.", self._name, backlog)

    def _run(self) -> None:
        backoff = Backoff(0.5, 30)
        while not self._abandoned:
            is_last_round = self._closing.is_set()
            try:
                pause_s = 0 if self._deliver_some() else POLL_S
                backoff.reset()
            except (OSError, StoreError) as error:
                if not self._fault:
                    log.warning(
                        "%s: cannot deliver (%s). Events wait in the store.", self._name, error
                    )
                self._fault = str(error) or type(error).__name__
                pause_s = backoff.next_s()
            if pause_s and is_last_round:
                return
            self._closing.wait(pause_s)

    def _deliver_some(self) -> bool:
        if self._replacements != self._store.replacements:
            self._replacements = self._store.replacements
            self._seq, self._saved_seq = self._store.first_seq - 1, None
        sql = "SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?"
        rows = list(self._store.rows(sql, self._seq, BATCH))
        try:
            for row in takewhile(lambda _: not self._abandoned, rows):
                if is_wanted := self._wants(row):
                    self._deliver(row["seq"], to_event(row))
                self._seq, self._refusals_in_a_row = row["seq"], 0
                if is_wanted and self._rules is not None:
                    self._save_place()  # A person cannot drop a repeat by its id.
        finally:
            self._save_place()
        return bool(rows) or self._offer_again()

    def _wants(self, row: Row) -> bool:
        if self._rules is None:
            return True
        is_news = row["kind"] == EventKind.ALERT and not row["is_repeat"]
        return is_news and (not self._rules or row["rule"] in self._rules)

    def _deliver(self, seq: int, event: Event) -> None:
        """Send it, or set it aside if it is refused, so that it does not block all later ones."""
        try:
            self._sink.send(event)
        except RefusedError as error:
            self._refusals_in_a_row += 1
            if self._refusals_in_a_row < error.tries:
                raise
            with self._store.writing() as connection:
                sql = "REPLACE INTO refusals SELECT seq, ? FROM events WHERE seq = ?"
                connection.execute(sql, [self._key, seq])
            log.warning("%s: event %s is set aside (%s).", self._name, event.id, error)
            self._fault, self._set_aside = str(error), self._set_aside + 1
        else:
            if self._fault:
                log.info("%s: delivering again.", self._name)
            self._delivered, self._fault = self._delivered + 1, ""

    def _offer_again(self) -> bool:
        """Try the next event that was set aside, if it is time, and say whether there was one."""
        if time.monotonic() < self._offer_at_s:
            return False
        sql = (
            "SELECT * FROM refusals JOIN events USING (seq) "
            "WHERE sink = ? AND seq > ? ORDER BY seq LIMIT 1"
        )
        if not (row := next(self._store.rows(sql, self._key, self._offered_seq), None)):
            self._offered_seq, self._offer_at_s = 0, time.monotonic() + OFFER_AGAIN_S
            sql = "SELECT count(*) FROM refusals WHERE sink = ?"
            [(self._set_aside,)] = self._store.rows(sql, self._key)
            return False
        with suppress(RefusedError):
            self._sink.send(to_event(row))
            with self._store.writing() as connection:
                sql = "DELETE FROM refusals WHERE seq = ? AND sink = ?"
                connection.execute(sql, [row["seq"], self._key])
            self._delivered, self._fault = self._delivered + 1, ""
        self._offered_seq = row["seq"]
        return True

    def _save_place(self) -> None:
        if self._saved_seq != (seq := self._seq):
            # On a full disk, delivery goes on. At worst the next run repeats some events.
            with suppress(StoreError):
                with self._store.writing() as connection:
                    connection.execute(
                        "REPLACE INTO deliveries VALUES (?, ?, ?)",
                        [self._key, seq, self._name],
                    )
                self._saved_seq = seq
