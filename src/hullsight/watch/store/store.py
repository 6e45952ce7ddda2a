"""Writes events to the store, and looks one up. Searches are in `search`."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from hullsight.watch.events.event import (
    ADDED,
    AIS_NOT_CONFIGURED,
    CORRECTED,
    AisStatus,
    Event,
    EventKind,
    Identity,
    Record,
    UptimeSpan,
    Verdict,
    WholeFrame,
)
from hullsight.watch.events.periods import DAY_S, period_start
from hullsight.watch.site.layout import Line
from hullsight.watch.store.checks import follow_correction, note_model
from hullsight.watch.store.database import Database
from hullsight.watch.store.examples import follow_ais, follow_person, prune_ais_examples
from hullsight.watch.store.recount import (
    RECOUNTED,
    find_added_twin,
    follow_withdrawn_alert,
    with_inherited_correction,
    withdraw,
)
from hullsight.watch.store.renaming import Way, rename_ways

_PRUNED_AT_ONCE = 500
_DOUBTED_DAYS, _LEAP_DAYS = 7, 14
_WHOLE_FRAME = TypeAdapter(WholeFrame)
_EVENT_COLUMNS = (
    "id", "kind", "time_s", "camera", "place", "direction", "label", "detected_label", "score",
    "track", "box", "detail", "false_alarm", "revises", "model", "verdict", "corrected_s",
    "rule", "model_label",
)  # fmt: skip
_IDENTITY_COLUMNS = (
    "mmsi", "name", "ais_type", "latitude", "longitude", "position_error_m", "speed_kn",
    "speed_error_kn", "length_m", "length_error_m",
)  # fmt: skip


class Store(Database):
    def __init__(self, path: Path, zone: ZoneInfo | None = None) -> None:
        super().__init__(path, zone)
        self._written: dict[str, tuple[int, UptimeSpan, float]] = {}
        """By camera: `replacements` at the last write, the span, and its start in the file."""
        self.examples_state: tuple[int, ...] = ()
        """Changes when a write has changed the examples, so they need not be asked for."""

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with super().writing() as connection:
            yield connection
            state = connection.execute("SELECT count(*), max(seq) FROM examples").fetchone()
        self.examples_state = self.replacements, *state

    def add(self, records: Iterable[Record], spans: Iterable[UptimeSpan] = ()) -> None:
        """Store all or nothing. A `revised` event also updates the event that it restates."""
        with self.writing() as connection:
            for record in records:
                if record.event.kind is EventKind.REVISED:
                    self._revise(connection, record.event)
                elif record.event.kind is EventKind.CROSSED:
                    passage = with_inherited_correction(connection, record.event, record.course)
                    if row := find_added_twin(connection, passage):
                        twin = to_event(row)
                        replaced = replace(twin, false_alarm=True, verdict=Verdict.REPLACED)
                        self._restate(connection, twin, replaced, RECOUNTED)
                    self._insert(connection, replace(record, event=passage))
                    follow_correction(connection, passage)
                    follow_ais(connection, passage)
                else:
                    self._insert(connection, record)
                    if record.event.kind is EventKind.ALERT:
                        follow_withdrawn_alert(connection, record.event)
            written = dict(self._written)
            for span in sorted(spans, key=lambda span: span.start_s):
                start_s = self._start_in_file(span)
                written[span.camera] = self.replacements, span, start_s
                note_model(connection, replace(span, start_s=start_s))
                connection.execute(
                    "REPLACE INTO stretches VALUES (?, ?, ?, ?, ?)",
                    [span.camera, start_s, span.end_s, span.ended_by, time.time()],
                )
        self._written = written

    def correct(
        self,
        passage_id: str,
        *,
        label: str | None = None,
        false_alarm: bool | None = None,
        verdict: Verdict | None = None,
    ) -> Event | None:
        """Change what is given, tell the sinks, and return the passage. None if there is none.

        A `verdict` makes it a false alarm, and says of which kind.
        """
        with self.writing() as connection:
            if not (old := _find(connection, "passages", passage_id)):
                return None
            is_false = bool(verdict) or (old.false_alarm if false_alarm is None else false_alarm)
            verdict = (verdict or old.verdict) if is_false else None
            new = replace(old, label=label or old.label, false_alarm=is_false, verdict=verdict)
            if new != old:
                new = replace(new, corrected_s=round(time.time(), 3))
                self._restate(connection, old, new, CORRECTED)
                follow_correction(connection, new)
            follow_person(connection, old, new, is_named=bool(label))
            return new

    def add_missed(self, record: Record) -> Event:
        """Store a passage that a person saw and the model did not, and return it."""
        passage = replace(record.event, detail=ADDED, corrected_s=round(time.time(), 3))
        with self.writing() as connection:
            self._insert(connection, replace(record, event=passage))
            follow_correction(connection, passage)
        return passage

    def withdraw(self, camera: str, times: Iterable[tuple[float, float]]) -> None:
        """Forget what a camera saw in these times, but for the corrections, and tell the sinks."""
        with self.writing() as connection:
            now_s = time.time()
            has_sinks = connection.execute("SELECT 1 FROM deliveries").fetchone()
            for start_s, end_s in times:
                rows = withdraw(connection, camera, start_s, end_s, now_s)
                for old in map(to_event, rows if has_sinks else ()):
                    taken_back = replace(old, false_alarm=True, detail=RECOUNTED)
                    self._insert(connection, Record(taken_back.as_revision()))
                for row in connection.execute(
                    "SELECT * FROM passages WHERE corrected = 1 AND verdict = ? AND camera = ? "
                    "AND time_s >= ? AND time_s < ?",
                    [Verdict.REPLACED, camera, start_s, end_s],
                ).fetchall():  # What took its place has just been withdrawn.
                    restored = replace(added := to_event(row), false_alarm=False, verdict=None)
                    self._restate(connection, added, restored, RECOUNTED)

    def rename_lines(self, camera: str, lines: tuple[Line, ...], names: Mapping[Way, Way]) -> None:
        """Sinks are told only of the added passages, since a recount will replace the others."""
        with self.writing() as connection:
            for added in map(to_event, rename_ways(connection, camera, lines, names)):
                self._insert(connection, Record(replace(added, detail=RECOUNTED).as_revision()))

    def withdrawn_corrections(self) -> list[Event]:
        """The corrected passages that a recount withdrew, and that no new passage stands for."""
        rows = self.rows(
            "SELECT id, camera, time_s, track, label, false_alarm, verdict FROM withdrawn "
            "WHERE corrected AND NOT is_inherited ORDER BY time_s"
        )
        return [
            replace(Event(kind=EventKind.CROSSED, **row), verdict=_verdict(row)) for row in rows
        ]

    def event(self, event_id: str) -> Event | None:
        return next(map(to_event, self.rows("SELECT * FROM events WHERE id = ?", event_id)), None)

    def photo(self, event_id: str) -> bytes | None:
        """A JPEG of the vessel or, for a camera's own events, of the view."""
        rows = self.rows("SELECT photo FROM photos JOIN events USING (seq) WHERE id = ?", event_id)
        return next((row["photo"] for row in rows), None)

    def whole_frame(self, passage_id: str) -> WholeFrame | None:
        """The boxes have the detector's labels. The passage's own box is that of its `track`."""
        for description, jpeg in self.rows(
            "SELECT frame_json, frame FROM photos JOIN passages USING (seq) "
            "WHERE id = ?1 AND frame IS NOT NULL "
            "UNION ALL SELECT frame_json, frame FROM withdrawn WHERE id = ?1 AND frame IS NOT NULL",
            passage_id,
        ):
            return _WHOLE_FRAME.validate_python(json.loads(description) | {"jpeg": jpeg})
        return None

    def believed_time(self, now_s: float) -> float:
        """The time by which to judge ages, which a leap of the clock does not move."""
        with self.writing() as connection:
            return _believed_time(connection, now_s)

    def prune(self, keep_days: float, keep_photos_days: float, now_s: float) -> bool:
        """Delete one batch of what is too old, and say whether to call again.

        Age runs from when a row was stored, so an old recording's passages do not vanish at once.
        A corrected passage keeps its pictures for as long as it is kept itself.
        """
        with self.writing() as connection:
            believed_s = _believed_time(connection, now_s)
            oldest_s = believed_s - keep_days * DAY_S
            oldest_photo_s = believed_s - keep_photos_days * DAY_S
            # Rows that a wrong clock put in the future must not shield those after them.
            deleted = connection.execute(
                "DELETE FROM events WHERE stored_s < ? AND seq IN "
                "(SELECT seq FROM events WHERE stored_s <= ? ORDER BY seq LIMIT ?)",
                [oldest_s, now_s, _PRUNED_AT_ONCE],
            ).rowcount
            deleted += connection.execute(
                "DELETE FROM photos WHERE seq IN (SELECT seq FROM photos JOIN events USING (seq) "
                "WHERE photos.stored_s < ? AND NOT corrected LIMIT ?)",
                [oldest_photo_s, _PRUNED_AT_ONCE],
            ).rowcount
            if not deleted:
                connection.execute("DELETE FROM stretches WHERE stored_s < ?", [oldest_s])
                connection.execute("DELETE FROM withdrawn WHERE stored_s < ?", [oldest_s])
                connection.execute("DELETE FROM withdrawn_alerts WHERE stored_s < ?", [oldest_s])
                prune_ais_examples(connection, max(oldest_s, oldest_photo_s))
                connection.execute("DELETE FROM checks WHERE checked_s < ?", [oldest_s])
                connection.execute(
                    "DELETE FROM model_spans WHERE end_s < "
                    "(SELECT min(start_s) FROM stretches WHERE camera = model_spans.camera)"
                )
                connection.execute("DELETE FROM tallies WHERE count = 0")
        return deleted > 0

    def _start_in_file(self, span: UptimeSpan) -> float:
        """A new file must not claim as watched the time whose passages went with the old one."""
        replacements, last, start_s = self._written.get(span.camera, (0, None, 0.0))
        if not last or last.start_s != span.start_s:
            return span.start_s
        return start_s if replacements == self.replacements else last.end_s

    def _insert(self, connection: Connection, record: Record) -> None:
        row, frame = _to_row(record.event, self.zone) | {"stored_s": time.time()}, record.frame
        added = connection.execute(
            f"INSERT INTO events ({', '.join(row)}) VALUES (:{', :'.join(row)}) "
            "ON CONFLICT (id) DO NOTHING",
            row,
        )
        if added.rowcount and record.photo:
            description = frame and json.dumps(asdict(frame) | {"jpeg": None})
            connection.execute(
                "INSERT INTO photos VALUES (?, ?, ?, ?, ?)",
                [added.lastrowid, row["stored_s"], record.photo, description, frame and frame.jpeg],
            )

    def _revise(self, connection: Connection, revision: Event) -> None:
        if old := _find(connection, "events", revision.revises):
            # A person's correction outranks the detector's second thoughts.
            voted = revision if old.label == old.detected_label else old
            new = replace(
                old,
                label=voted.label,
                detected_label=voted.detected_label,
                model_label=voted.model_label,
                identity=revision.identity,
            )
            if old.kind is EventKind.CROSSED and voted is revision and not old.false_alarm:
                new = with_inherited_correction(connection, new)
            self._restate(connection, old, new)
            if old.kind is EventKind.CROSSED and new.identity != old.identity:
                follow_ais(connection, new)

    def _restate(
        self, connection: Connection, old: Event, new: Event, cause: str | None = None
    ) -> None:
        if new != old:
            row = _to_row(new, self.zone)
            changes = ", ".join(f"{column} = :{column}" for column in row)
            connection.execute(f"UPDATE events SET {changes} WHERE id = :id", row)
            self._insert(connection, Record(replace(new, detail=cause or new.detail).as_revision()))


def _believed_time(connection: Connection, now_s: float) -> float:
    """Note today. After a leap of the clock, time stands still until it has run for some days."""
    today = int(now_s // DAY_S)
    connection.execute("INSERT OR IGNORE INTO running_days VALUES (?)", [today])
    [earliest] = connection.execute(
        "SELECT min(day) FROM "
        "(SELECT day FROM running_days WHERE day <= ? ORDER BY day DESC LIMIT ?)",
        [today, _DOUBTED_DAYS + 1],
    ).fetchone()
    return now_s if today - earliest <= _LEAP_DAYS else float(earliest * DAY_S)


def _find(connection: Connection, table: str, event_id: str | None) -> Event | None:
    row = connection.execute(f"SELECT * FROM {table} WHERE id = ?", [event_id]).fetchone()
    return to_event(row) if row else None


def _to_row(event: Event, zone: ZoneInfo) -> dict[str, Any]:
    values = event.flattened()
    return {key: values[key] for key in (*_EVENT_COLUMNS, "ais_status", *_IDENTITY_COLUMNS)} | {
        "box": event.box and json.dumps(event.box),
        "hour_s": period_start(event.time_s, "hour", zone),
        "day_s": period_start(event.time_s, "day", zone),
    }


def _verdict(row: Row) -> Verdict | None:
    return Verdict(row["verdict"]) if row["verdict"] else None


def to_event(row: Row) -> Event:
    status = None if row["ais_status"] == AIS_NOT_CONFIGURED else AisStatus(row["ais_status"])
    values: dict[str, Any] = {column: row[column] for column in _EVENT_COLUMNS} | {
        "kind": EventKind(row["kind"]),
        "box": row["box"] and tuple(json.loads(row["box"])),
        "false_alarm": bool(row["false_alarm"]),
        "verdict": _verdict(row),
        "identity": Identity(status, **{column: row[column] for column in _IDENTITY_COLUMNS}),
    }
    return Event(**values)
