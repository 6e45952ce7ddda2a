"""Takes a count out of the log, and hands people's corrections on to the count that follows."""

import json
from collections.abc import Sequence
from dataclasses import replace
from sqlite3 import Connection, Row

import numpy as np

from hullsight.core import boxes
from hullsight.tracking.track import Box
from hullsight.watch.events.event import ADDED, Event, Verdict

RECOUNTED = "counted again"
SAME_MOMENT_S = 2.0
_NEARBY_S = 60.0
"""How much sooner or later a vessel may reach a line that was moved."""
_SAME_CROSSING_S = 20.0
"""How far a person's time for a long, slow vessel may lie from the model's."""
_WITHIN = "camera = :camera AND time_s >= :start_s AND time_s < :end_s"


def withdraw(
    connection: Connection, camera: str, start_s: float, end_s: float, now_s: float
) -> list[Row]:
    """Delete a camera's events and uptime within a time, and return its passages and alerts.

    Passages that people added stay, and so do their checks.
    """
    values = {"camera": camera, "start_s": start_s, "end_s": end_s, "now_s": now_s}
    # Naming the days lets SQLite use its index.
    passages = f"{_WITHIN} AND day_s BETWEEN :start_s - 90000 AND :end_s"
    passages += f" AND detail IS NOT '{ADDED}'"
    withdrawn = connection.execute(f"SELECT * FROM passages WHERE {passages}", values).fetchall()
    withdrawn += connection.execute(f"SELECT * FROM alerts WHERE {_WITHIN}", values).fetchall()
    for sql in (
        "REPLACE INTO withdrawn_alerts SELECT id, camera, rule, time_s, mmsi, acknowledged_s, "
        "is_repeat OR NOT EXISTS "
        "(SELECT 1 FROM deliveries WHERE name LIKE 'notifications%' AND seq < alerts.seq), "
        f":now_s FROM alerts WHERE {_WITHIN}",
        # Their heirs are withdrawn in turn, with whatever people have made of them since.
        f"UPDATE withdrawn SET corrected = 0, frame = NULL WHERE {_WITHIN} AND is_inherited",
        "INSERT INTO withdrawn SELECT id, camera, time_s, track, box, label, detected_label, "
        "false_alarm, corrected, iif(corrected, frame_json, NULL), iif(corrected, frame, NULL), "
        ":now_s, 0, place, direction, verdict, corrected_s "
        f"FROM passages LEFT JOIN photos USING (seq) WHERE {passages}",
        f"DELETE FROM events WHERE kind = 'crossed' AND {passages}",
        f"DELETE FROM events WHERE kind != 'crossed' AND {_WITHIN} AND detail IS NOT '{RECOUNTED}'",
        # A span keeps what lies after the time, and what lies before it.
        "INSERT OR IGNORE INTO stretches SELECT camera, :end_s, end_s, ended_by, stored_s "
        "FROM stretches WHERE camera = :camera AND start_s < :end_s AND end_s > :end_s",
        "DELETE FROM stretches WHERE camera = :camera AND start_s >= :start_s AND start_s < :end_s",
        "UPDATE stretches SET end_s = :start_s, ended_by = 'the file ended' "
        "WHERE camera = :camera AND start_s < :start_s AND end_s > :start_s",
        "DELETE FROM played_files "
        "WHERE camera = :camera AND start_s BETWEEN :start_s AND :end_s AND end_s <= :end_s",
        "INSERT OR IGNORE INTO model_spans SELECT camera, :end_s, end_s, model, settings "
        "FROM model_spans WHERE camera = :camera AND start_s < :end_s AND end_s > :end_s",
        "DELETE FROM model_spans "
        "WHERE camera = :camera AND start_s >= :start_s AND start_s < :end_s",
        "UPDATE model_spans SET end_s = :start_s "
        "WHERE camera = :camera AND start_s < :start_s AND end_s > :start_s",
        "UPDATE checks SET is_recounted = 1 "
        "WHERE camera = :camera AND start_s < :end_s AND end_s > :start_s",
    ):
        connection.execute(sql, values)
    return withdrawn


def with_inherited_correction(
    connection: Connection, passage: Event, course: Sequence[tuple[float, Box]] = ()
) -> Event:
    """Give a passage the correction of a withdrawn one, if that is surely the same vessel."""
    rows = connection.execute(
        "SELECT id, time_s, track, box, label, detected_label, false_alarm, corrected, stored_s, "
        "place, direction, verdict, corrected_s "
        "FROM withdrawn WHERE camera = ?1 AND time_s BETWEEN ?2 - ?3 AND ?2 + ?3 "
        "ORDER BY abs(time_s - ?2)",
        [passage.camera, passage.time_s, _NEARBY_S],
    )
    alike = [row for row in rows if _looks_alike(row, passage)]
    if not (old := next((row for row in alike if row["corrected"]), None)):
        return passage
    rivals = [
        it for it in alike if it["stored_s"] == old["stored_s"] and it["track"] != old["track"]
    ]
    if abs(old["time_s"] - passage.time_s) <= SAME_MOMENT_S:
        is_sure = all(abs(it["time_s"] - passage.time_s) > SAME_MOMENT_S for it in rivals)
    else:
        # A false alarm must not take a vessel out of the count only for having been near it.
        is_sure = not rivals and (not old["false_alarm"] or _was_there(course, old))
    # It was a vessel, so only the very same crossing is wrong again.
    is_same_crossing = (old["place"], old["direction"]) == (passage.place, passage.direction)
    is_only_one = not any(
        (it["place"], it["direction"], it["false_alarm"]) == (passage.place, passage.direction, 0)
        for it in alike
    )
    if old["verdict"] == Verdict.COUNTED_WRONGLY:
        is_sure = is_sure and is_same_crossing and is_only_one
    if not is_sure:
        return passage
    label = old["label"] if old["label"] != old["detected_label"] else passage.label
    heir = replace(
        passage,
        label=label,
        false_alarm=bool(old["false_alarm"]),
        verdict=old["verdict"] and Verdict(old["verdict"]),
        corrected_s=old["corrected_s"],
    )
    # If the new model is right by itself, the correction is kept for the one after it.
    connection.execute(
        "UPDATE withdrawn SET is_inherited = ? WHERE id = ?",
        [heir.false_alarm or heir.label != heir.detected_label, old["id"]],
    )
    return heir


def follow_withdrawn_alert(connection: Connection, alert: Event) -> None:
    """A stored alert that repeats a withdrawn one stays acknowledged, and is news to nobody."""
    old = connection.execute(
        "SELECT * FROM withdrawn_alerts WHERE (camera, rule) = (?1, ?2) "
        "AND time_s BETWEEN ?3 - ?4 AND ?3 + ?4 AND ifnull(mmsi = ?5, 1) "
        "ORDER BY abs(time_s - ?3)",
        [alert.camera, alert.rule, alert.time_s, _NEARBY_S, alert.identity.mmsi],
    ).fetchone()
    if old:
        connection.execute("DELETE FROM withdrawn_alerts WHERE id = ?", [old["id"]])
        connection.execute(
            "UPDATE events SET acknowledged_s = ?, is_repeat = ? WHERE id = ?",
            [old["acknowledged_s"], old["is_told"], alert.id],
        )


def find_added_twin(connection: Connection, passage: Event) -> Row | None:
    """The passage that a person added for the crossing that a model has now counted, if any."""
    values = vars(passage) | {"slack_s": _SAME_CROSSING_S}
    nearest = (
        "camera = :camera AND place = :place AND direction = :direction AND NOT false_alarm "
        "AND time_s BETWEEN :time_s - :slack_s AND :time_s + :slack_s ORDER BY gap_s LIMIT 1"
    )
    twin: Row | None = connection.execute(
        "SELECT *, abs(time_s - :time_s) AS gap_s FROM passages "
        "WHERE corrected = 1 AND day_s BETWEEN :time_s - 90000 AND :time_s + :slack_s "
        f"AND detail = '{ADDED}' AND {nearest}",
        values,
    ).fetchone()
    if not twin or passage.false_alarm:
        return None
    # It may rather be a neighbour, which was in the count that the person added to.
    rival = connection.execute(
        "SELECT abs(time_s - :time_s) AS gap_s FROM withdrawn "
        f"WHERE stored_s = (SELECT min(stored_s) FROM withdrawn WHERE camera = :camera "
        "AND stored_s > :added_s AND abs(time_s - :time_s) <= :slack_s) "
        f"AND {nearest}",
        values | {"added_s": twin["stored_s"]},
    ).fetchone()
    return None if rival and rival["gap_s"] <= twin["gap_s"] else twin


def _was_there(course: Sequence[tuple[float, Box]], old: Row) -> bool:
    """Whether a track was in an old passage's box at its time or, holding its course, will be."""
    if len(course) < 2 or old["time_s"] < course[0][0]:
        return False
    times_s, places = np.array([it[0] for it in course]), np.array([it[1] for it in course])
    velocity = (places[-1] - places[0]) / max(times_s[-1] - times_s[0], 1e-3)
    place = np.array([np.interp(old["time_s"], times_s, edge) for edge in places.T])
    place += velocity * max(old["time_s"] - times_s[-1], 0)
    return bool(boxes.ious(place[None], np.array([json.loads(old["box"])]))[0, 0] >= 0.5)


def _looks_alike(row: Row, passage: Event) -> bool:
    """Whether their photos show a vessel of about one size, at about one distance."""
    if not (row["box"] and passage.box):
        return False
    (left, top, right, bottom), (x1, y1, x2, y2) = json.loads(row["box"]), passage.box
    narrow, wide = sorted([right - left, x2 - x1])
    return bool(max(top, y1) < min(bottom, y2) and 2 * narrow >= wide)
