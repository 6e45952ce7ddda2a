"""Keeps a picture of each vessel whose type a person, or AIS, has told.

An example has its own copy of the picture, so it outlives a recount and any model.
"""

from dataclasses import dataclass, fields
from sqlite3 import Connection
from typing import Literal

from hullsight.core.errors import InputError
from hullsight.media.crops import vessel_view
from hullsight.media.images import read_image, to_jpeg
from hullsight.watch.events.event import Event
from hullsight.watch.store.database import Database
from hullsight.watch.store.recount import SAME_MOMENT_S

Source = Literal["person", "ais"]

MOST_OF_A_TYPE = 50
"""From each source. The oldest make room."""
AIS_TYPES = {
    "Cargo": "cargo", "Tanker": "tanker", "Passenger": "passenger", "Fishing": "fishing",
    "Sailing": "sailing", "Military": "military", "Tug": "tug", "Towing": "tug",
    "Pilot": "pilot boat", "Dredging": "dredger", "Law enforcement": "patrol boat",
    "Search and rescue": "rescue boat",
}  # fmt: skip
"""Those that say how a vessel looks, which "Pleasure craft" and "Other" do not."""
# A passage that was counted again has a new id, and stands for the example of the old one.
_OF_PASSAGE = (
    "(passage = :id OR camera = :camera AND abs(time_s - :time_s) <= "
    f"{SAME_MOMENT_S} AND label = :label AND passage IN (SELECT id FROM withdrawn))"
)


@dataclass(frozen=True)
class Example:
    passage: str
    """The id of the passage that it came from, which may have left the log since."""
    label: str
    source: Source
    camera: str
    time_s: float
    model_label: str | None
    """What the model of the time took it for."""


def find_examples(store: Database) -> list[Example]:
    """Newest first."""
    columns = ", ".join(field.name for field in fields(Example))
    return [Example(*row) for row in store.rows(f"SELECT {columns} FROM examples ORDER BY -seq")]


def example_view(store: Database, passage_id: str) -> bytes | None:
    """A JPEG of the vessel alone."""
    rows = store.rows("SELECT view FROM examples WHERE passage = ?", passage_id)
    return next((row["view"] for row in rows), None)


def forget_examples(store: Database, column: Literal["passage", "label"], value: str) -> bool:
    """Say whether there were any."""
    with store.writing() as connection:
        return connection.execute(f"DELETE FROM examples WHERE {column} = ?", [value]).rowcount > 0


def follow_person(connection: Connection, old: Event, new: Event, is_named: bool) -> None:
    """Naming a passage makes it an example, unless that only puts back the name that it had."""
    if not is_named and old.is_water == new.is_water:
        return
    connection.execute(f"DELETE FROM examples WHERE {_OF_PASSAGE}", vars(old))
    is_confirmed = is_named and new.label == old.label
    if new.label and not new.is_water and (new.label != new.detected_label or is_confirmed):
        _add(connection, new, new.label, "person", new.track or new.id)


def follow_ais(connection: Connection, passage: Event) -> None:
    """A matched vessel is an example of the type that it broadcasts, and only one."""
    mmsi, label = str(passage.identity.mmsi), AIS_TYPES.get(passage.identity.ais_type or "")
    connection.execute(
        "DELETE FROM examples WHERE passage = ? AND source = 'ais' "
        "AND (vessel, label) IS NOT (?, ?)",
        [passage.id, mmsi, label],
    )
    if not label or passage.false_alarm or passage.label != passage.detected_label:
        return
    known = "SELECT 1 FROM examples WHERE passage = ? OR (source, vessel, label) = ('ais', ?, ?)"
    if not connection.execute(known, [passage.id, mmsi, label]).fetchone():
        _add(connection, passage, label, "ais", mmsi)


def prune_ais_examples(connection: Connection, oldest_s: float) -> None:
    """Nobody chose to keep them, so they go with their photos. Later vessels take their place."""
    connection.execute(
        "DELETE FROM examples WHERE source = 'ais' "
        "AND NOT EXISTS (SELECT 1 FROM events JOIN photos USING (seq) WHERE id = passage) "
        "AND NOT EXISTS (SELECT 1 FROM withdrawn WHERE id = passage AND stored_s >= ?)",
        [oldest_s],
    )


def _add(connection: Connection, passage: Event, label: str, source: Source, vessel: str) -> None:
    still = connection.execute(
        "SELECT frame FROM photos JOIN events USING (seq) WHERE id = ? AND frame IS NOT NULL",
        [passage.id],
    ).fetchone()
    if not (still and passage.box):
        return
    try:
        view = to_jpeg(vessel_view(read_image(still["frame"]), passage.box), quality=92)
    except InputError:  # A damaged still must not hold up its passage.
        return
    own = passage.model_label or passage.detected_label
    connection.execute(
        "REPLACE INTO examples (passage, label, source, vessel, camera, time_s, view, model_label) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [passage.id, label, source, vessel, passage.camera, passage.time_s, view, own],
    )
    connection.execute(
        "DELETE FROM examples WHERE seq IN (SELECT seq FROM examples "
        "WHERE (label, source) = (?, ?) ORDER BY seq DESC LIMIT -1 OFFSET ?)",
        [label, source, MOST_OF_A_TYPE],
    )
