"""Keeps the stretches that a person has checked, with what truly passed in them."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Literal

from hullsight.watch.events.event import ADDED, Event, UptimeSpan
from hullsight.watch.site.layout import LINES, Line
from hullsight.watch.store.database import Database

Light = Literal["day", "night"]
Outcome = Literal["right", "missed", "false"]
_PLAIN_COLUMNS = "camera", "start_s", "end_s", "model", "settings", "light", "checked_s"
_COPY_PASSAGES = f"""
    INSERT INTO checked_passages
    SELECT checks.id, passages.id, time_s, place, direction, label, detected_label,
        CASE WHEN detail = '{ADDED}' THEN 'missed' WHEN false_alarm THEN 'false' ELSE 'right' END
    FROM checks JOIN passages USING (camera)
    WHERE checks.id = ? AND time_s >= start_s AND time_s < end_s
        AND day_s BETWEEN start_s - 90000 AND end_s
        AND NOT (detail IS '{ADDED}' AND false_alarm)
"""


@dataclass(frozen=True)
class Stretch:
    """A piece of one camera's video, all of which one model counted with the same settings."""

    camera: str
    start_s: float
    end_s: float
    model: str | None
    """None if it was counted before the store named models."""
    settings: str | None = None
    """As `counting_settings` gives them."""

    @property
    def counted_with(self) -> tuple[str, str]:
        return self.model or "", self.settings or ""


@dataclass(frozen=True)
class CheckedPassage:
    time_s: float
    place: str
    direction: str
    label: str
    detected_label: str | None
    outcome: Outcome


@dataclass(frozen=True, kw_only=True)
class Check(Stretch):
    light: Light
    lines: tuple[Line, ...]
    """Those that the person was shown."""
    checked_s: float
    passages: tuple[CheckedPassage, ...]

    @property
    def true_passages(self) -> list[CheckedPassage]:
        return [it for it in self.passages if it.outcome != "false"]


def add_check(
    store: Database, stretch: Stretch, light: Light | None, lines: Sequence[Line]
) -> None:
    """Note that the log is now right for a stretch or, without `light`, that nobody can tell."""
    place = stretch.camera, stretch.start_s, stretch.model, stretch.settings
    with store.writing() as connection:
        connection.execute(
            "DELETE FROM checks WHERE (camera, start_s, model, settings) IS (?, ?, ?, ?)", place
        )
        added = connection.execute(
            "INSERT INTO checks (camera, start_s, model, settings, end_s, light, lines, checked_s) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [*place, stretch.end_s, light, LINES.dump_json(tuple(lines)).decode(), time.time()],
        )
        if light:
            connection.execute(_COPY_PASSAGES, [added.lastrowid])


def follow_correction(connection: Connection, passage: Event) -> None:
    """Bring the check of a passage's stretch, if it has one, into line with the log."""
    for (check_id,) in connection.execute(
        "SELECT id FROM checks WHERE camera = ?1 AND start_s <= ?2 AND ?2 < end_s "
        "AND light IS NOT NULL AND NOT is_recounted",
        [passage.camera, passage.time_s],
    ).fetchall():
        connection.execute("DELETE FROM checked_passages WHERE check_id = ?", [check_id])
        connection.execute(_COPY_PASSAGES, [check_id])


def find_checks(
    store: Database,
    camera: str | None = None,
    since_s: float = -math.inf,
    until_s: float = math.inf,
) -> list[Check]:
    """List those that start within a time, oldest first, but for those that were skipped."""
    chosen = "light IS NOT NULL AND camera = ifnull(?, camera) AND start_s >= ? AND start_s < ?"
    values = camera or None, since_s, until_s
    passages = defaultdict(list)
    for check_id, *fields in store.rows(
        "SELECT id, time_s, place, direction, label, detected_label, outcome FROM checks "
        f"JOIN checked_passages ON check_id = id WHERE {chosen} ORDER BY time_s",
        *values,
    ):
        passages[check_id].append(CheckedPassage(*fields))
    return [
        Check(
            **{key: row[key] for key in _PLAIN_COLUMNS},
            lines=LINES.validate_json(row["lines"]),
            passages=tuple(passages[row["id"]]),
        )
        for row in store.rows(f"SELECT * FROM checks WHERE {chosen} ORDER BY start_s", *values)
    ]


def find_seen(store: Database, camera: str | None = None) -> dict[Stretch, bool]:
    """Every stretch that a person has been through, and whether it was skipped."""
    rows = store.rows(
        "SELECT light IS NULL, camera, start_s, end_s, model, settings FROM checks "
        "WHERE camera = ifnull(?, camera)",
        camera or None,
    )
    return {Stretch(*fields): bool(is_skipped) for is_skipped, *fields in rows}


def note_model(connection: Connection, span: UptimeSpan) -> None:
    """Credit the span's model and settings with the time that the store does not have yet."""
    [from_s] = connection.execute(
        "SELECT ifnull(max(end_s), ?2) FROM stretches WHERE camera = ?1 AND start_s = ?2",
        [span.camera, span.start_s],
    ).fetchone()
    if span.model and from_s < span.end_s:
        values = span.camera, from_s, span.end_s, span.model, span.settings
        if not connection.execute(
            "UPDATE model_spans SET end_s = ?3 "
            "WHERE camera = ?1 AND end_s = ?2 AND model = ?4 AND settings IS ?5",
            values,
        ).rowcount:
            connection.execute("REPLACE INTO model_spans VALUES (?, ?, ?, ?, ?)", values)
