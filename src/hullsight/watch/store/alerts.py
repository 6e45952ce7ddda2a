"""Finds and counts alerts, and notes which of them a person has acknowledged."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from hullsight.watch.events.event import Event
from hullsight.watch.store.database import Database
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.store import to_event


@dataclass(frozen=True)
class AlertQuery(EventQuery):
    rule: str | None = None
    """Only this rule's."""
    open: bool = False
    """Only those that nobody has acknowledged."""


@dataclass(frozen=True)
class AlertCount:
    rule: str
    alerts: int
    acknowledged: int
    last_s: float


def find_alerts(
    store: Database, query: AlertQuery, limit: int | None = None, after: str | None = None
) -> Iterator[tuple[Event, float | None]]:
    """List them newest first, each with the time at which it was acknowledged."""
    conditions, values = _conditions(store, query)
    if after:
        conditions += " AND (time_s, seq) < (SELECT time_s, seq FROM events WHERE id = ?)"
        values.append(after)
    sql = f"SELECT * FROM alerts WHERE {conditions} ORDER BY time_s DESC, seq DESC LIMIT ?"
    return ((to_event(row), row["acknowledged_s"]) for row in store.rows(sql, *values, limit or -1))


def count_alerts(
    store: Database, since_s: float = -math.inf, until_s: float = math.inf
) -> list[AlertCount]:
    """For each rule that fired in the time, the most frequent first."""
    rows = store.rows(
        "SELECT rule, count(*), count(acknowledged_s), max(time_s) FROM alerts "
        "WHERE time_s >= ? AND time_s < ? GROUP BY rule ORDER BY 2 DESC, rule",
        *(since_s, until_s),
    )
    return [AlertCount(*row) for row in rows]


def count_open(store: Database) -> int:
    [(count,)] = store.rows("SELECT count(*) FROM alerts WHERE acknowledged_s IS NULL")
    return int(count)


def last_alert_s(store: Database, rule: str, camera: str) -> float | None:
    sql = "SELECT time_s FROM alerts WHERE (rule, camera) = (?, ?) ORDER BY time_s DESC LIMIT 1"
    return next((time_s for (time_s,) in store.rows(sql, rule, camera)), None)


def acknowledge(store: Database, alert_ids: list[str], is_acknowledged: bool = True) -> int:
    """The first time stands. Returns how many of the ids are those of alerts."""
    with store.writing() as connection:
        return connection.executemany(
            "UPDATE events SET acknowledged_s = iif(?, ifnull(acknowledged_s, ?), NULL) "
            "WHERE id = ? AND kind = 'alert'",
            [(is_acknowledged, time.time(), alert_id) for alert_id in alert_ids],
        ).rowcount


def _conditions(store: Database, query: AlertQuery) -> tuple[str, list[object]]:
    conditions, values = query.conditions(of_passages=False)
    conditions += " AND time_s >= ? AND time_s < ?" + " AND acknowledged_s IS NULL" * query.open
    values += query.times(store.zone)
    if query.rule:
        conditions += " AND rule = ?"
        values.append(query.rule)
    return conditions, values
