"""Keeps the vessels that rules are following, so that a restart alerts for none of them again."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from hullsight.tracking.track import Box
from hullsight.watch.events.event import new_id
from hullsight.watch.store.database import Database


@dataclass(eq=False)
class Case:
    """One vessel at one rule's line or zone. It outlasts the vessel's track, and the service."""

    camera: str
    rule: str
    since_s: float
    """When its stay began, put later by the time in which nobody could see it."""
    there_s: float
    """When it was last at the line or in the zone."""
    seen_s: float
    box: Box
    """At `seen_s`, in shares of the picture's sides."""
    velocity: tuple[float, float] = (0, 0)
    """In shares a second."""
    mmsi: int | None = None
    id: str = field(default_factory=new_id)
    """That of its alert, if it comes to one."""
    has_alerted: bool = False
    missed_s: float = 0
    """How long the camera has looked without seeing it."""


def save_cases(store: Database, cases: Iterable[Case]) -> None:
    """Replace them all. Whether one has alerted is left to the log, which cannot be wrong."""
    rows = [
        (
            it.id,
            it.camera,
            it.rule,
            it.since_s,
            it.there_s,
            it.seen_s,
            json.dumps(it.box),
            *it.velocity,
            it.mmsi,
        )
        for it in cases
    ]
    with store.writing() as connection:
        connection.execute("DELETE FROM cases")
        connection.executemany("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        connection.execute(
            "UPDATE settings SET cases_seq = ifnull((SELECT max(seq) FROM events), 0)"
        )


def load_cases(store: Database) -> list[Case]:
    """With a case for each alert that was stored after they were last saved."""
    rows = store.rows(
        "SELECT *, id IN (SELECT id FROM events WHERE id = cases.id) AS has_alerted FROM cases "
        "UNION ALL SELECT id, camera, rule, time_s, time_s, time_s, box, 0, 0, mmsi, 1 FROM alerts "
        "WHERE seq > (SELECT cases_seq FROM settings) AND box IS NOT NULL "
        "AND id NOT IN (SELECT id FROM cases)"
    )
    return [
        Case(
            camera=row["camera"],
            rule=row["rule"],
            since_s=row["since_s"],
            there_s=row["there_s"],
            seen_s=row["seen_s"],
            box=tuple(json.loads(row["box"])),
            velocity=(row["across"], row["down"]),
            mmsi=row["mmsi"],
            id=row["id"],
            has_alerted=bool(row["has_alerted"]),
        )
        for row in rows
    ]
