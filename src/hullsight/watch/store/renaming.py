"""Gives what the store has of a camera, or of its lines, a new name."""

from collections.abc import Mapping
from sqlite3 import Connection, Row

from hullsight.watch.events.event import ADDED
from hullsight.watch.site.layout import LINES, Line
from hullsight.watch.store.database import Database

Way = tuple[str, str]
"""A line's name, and that of a direction across it."""


def rename_camera(store: Database, former: str, name: str) -> None:
    with store.writing() as connection:
        for (table,) in connection.execute(
            "SELECT tables.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS it "
            "WHERE tables.type = 'table' AND it.name = 'camera' "
            "AND tables.name != 'tallies'"  # Triggers keep those.
        ).fetchall():
            sql = f"UPDATE OR REPLACE {table} SET camera = ? WHERE camera = ?"
            connection.execute(sql, [name, former])


def logged_lines(store: Database, camera: str) -> tuple[Line, ...]:
    """Those whose names a recorded camera's passages have."""
    rows = store.rows("SELECT lines FROM logged_lines WHERE camera = ?", camera)
    return next((LINES.validate_json(lines) for (lines,) in rows), ())


def rename_ways(
    connection: Connection, camera: str, lines: tuple[Line, ...], names: Mapping[Way, Way]
) -> list[Row]:
    """Put passages into the words of `lines`, and return those of them that people added."""
    sql = "REPLACE INTO logged_lines VALUES (?, ?)"
    connection.execute(sql, [camera, LINES.dump_json(lines).decode()])
    if not names:
        return []
    changed = set[str]()
    for source, table in ("passages", "events"), ("withdrawn", "withdrawn"):
        # All are read first, as two names may have changed places.
        sql = f"SELECT id, place, direction FROM {source} WHERE camera = ?"
        rows = connection.execute(sql, [camera])
        new = {id: names[place, way] for id, place, way in rows if (place, way) in names}
        sql = f"UPDATE {table} SET place = ?, direction = ? WHERE id = ?"
        connection.executemany(sql, [(*way, id) for id, way in new.items()])
        changed |= new.keys()
    # A check goes on with its own copy of the passages, in the words of its own lines.
    connection.execute("UPDATE checks SET is_recounted = 1 WHERE camera = ?", [camera])
    added = connection.execute("SELECT * FROM passages WHERE corrected = 1 AND detail = ?", [ADDED])
    return [row for row in added if row["id"] in changed]
