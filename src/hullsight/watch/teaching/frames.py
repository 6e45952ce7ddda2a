"""Keeps the frames that are offered for labelling, and their labels, in the store."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from sqlite3 import Connection, Row
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from hullsight.core.errors import InputError
from hullsight.tracking.false_alarms import Masks
from hullsight.tracking.track import Box
from hullsight.watch.events.event import new_id
from hullsight.watch.events.periods import iso_time
from hullsight.watch.store.store import Store

MAX_OFFERS = 40
"""For each camera and reason. More would only be scrolled past."""
_COLUMNS = "id, camera, time_s, reason, status, revision, description, labels"


class Reason(StrEnum):
    """Why a frame is worth labelling, the best first."""

    MISS = "near a miss"
    BROKEN_TRACK = "broken track"
    DOUBTFUL = "doubtful box"
    MOTION = "motion with no box"
    LIGHT = "new light"


class Status(StrEnum):
    OFFERED = "offered"
    DRAFT = "draft"
    COMPLETE = "complete"
    """Every vessel has a box, so all else is background."""
    DISCARDED = "discarded"


class BoxKind(StrEnum):
    VESSEL = "vessel"
    """A person drew or confirmed it."""
    SUGGESTED = "suggested"
    """The model's, and confirmed only when the frame is marked complete."""
    UNSURE = "unsure"
    """Neither a vessel nor background, even in a complete frame."""


@dataclass(frozen=True)
class FrameBox:
    label: str
    xyxy: Box
    """Pixels of the frame."""
    kind: BoxKind = BoxKind.VESSEL


@dataclass(frozen=True)
class Labels:
    boxes: tuple[FrameBox, ...] = ()
    covers_masked: bool = False
    """Whether the vessels where the camera's masks hide them have boxes too."""


@dataclass(frozen=True, kw_only=True)
class TeachingFrame:
    id: str = field(default_factory=new_id)
    camera: str
    time_s: float
    reason: Reason
    width: int
    height: int
    focus: Box | None = None
    """What it was chosen for."""
    masks: Masks = field(default_factory=Masks)
    labels: Labels = Labels()
    status: Status = Status.OFFERED
    revision: int = 0
    """How often it was saved."""


class StaleLabelsError(InputError):
    """Someone else has saved the frame since it was read."""


_FRAME = TypeAdapter(TeachingFrame)


def offer(
    store: Store,
    frame: TeachingFrame,
    jpeg: bytes,
    thumbnail: bytes = b"",
    look: bytes = b"",
    max_bytes: float = float("inf"),
) -> None:
    """Add a frame, and drop unlabelled ones, perhaps this one, to keep within the limits."""
    described = asdict(frame)
    description = {key: described[key] for key in ("width", "height", "focus", "masks")}
    values = [
        frame.id, frame.camera, frame.time_s, frame.reason, frame.status, frame.revision,
        json.dumps(description), json.dumps(described["labels"]),
        len(jpeg) + len(thumbnail) + len(look), time.time(), look,
    ]  # fmt: skip
    with store.writing() as connection:
        if connection.execute(
            f"INSERT OR IGNORE INTO teaching_frames ({_COLUMNS}, size, stored_s, look) "
            f"VALUES ({', '.join('?' * len(values))})",
            values,
        ).rowcount:
            connection.execute(
                "INSERT INTO teaching_pictures VALUES (?, ?, ?)", [frame.id, thumbnail, jpeg]
            )
            _make_room(connection, max_bytes)


def prune(store: Store, max_bytes: float, oldest_s: float) -> None:
    """Drop the unlabelled frames that were stored before `oldest_s`, or have no room."""
    with store.writing() as connection:
        connection.execute(
            "DELETE FROM teaching_frames WHERE NOT is_labelled AND stored_s < ?", [oldest_s]
        )
        _make_room(connection, max_bytes)


def save_labels(
    store: Store, frame_id: str, labels: Labels, status: Status, revision: int | None = None
) -> TeachingFrame | None:
    """Replace a frame's labels, if it is still at `revision`. None if there is no such frame."""
    if status is Status.COMPLETE:
        labels = replace(labels, boxes=tuple(map(_confirmed, labels.boxes)))
    with store.writing() as connection:
        query = f"SELECT {_COLUMNS} FROM teaching_frames WHERE id = ?"
        if not (row := connection.execute(query, [frame_id]).fetchone()):
            return None
        old = _to_frame(row)
        if (old.labels, old.status) == (labels, status):  # As when an answer was lost on its way.
            return old
        if revision not in (None, old.revision):
            raise StaleLabelsError("This frame was changed in another window.")
        for box in labels.boxes:
            left, top, right, bottom = box.xyxy
            if not (0 <= left < right <= old.width and 0 <= top < bottom <= old.height):
                raise InputError(
                    f"The box {list(box.xyxy)} is empty, or leaves the {old.width}x{old.height} "
                    "frame. Give left, top, right and bottom in pixels."
                )
        connection.execute(
            "UPDATE teaching_frames SET labels = ?, status = ?, revision = revision + 1, "
            "stored_s = ? WHERE id = ?",
            [json.dumps(asdict(labels)), status, time.time(), frame_id],
        )
    return replace(old, labels=labels, status=status, revision=old.revision + 1)


def find_frames(store: Store, camera: str | None = None) -> list[TeachingFrame]:
    """Oldest first."""
    query = f"SELECT {_COLUMNS} FROM teaching_frames WHERE camera = ifnull(?, camera)"
    return [_to_frame(row) for row in store.rows(f"{query} ORDER BY time_s, id", camera)]


def find_frame(store: Store, frame_id: str) -> TeachingFrame | None:
    rows = store.rows(f"SELECT {_COLUMNS} FROM teaching_frames WHERE id = ?", frame_id)
    return next(map(_to_frame, rows), None)


def count_complete(store: Store, camera: str) -> int:
    query = "SELECT count(*) FROM teaching_frames WHERE camera = ? AND status = ?"
    [(count,)] = store.rows(query, camera, Status.COMPLETE)
    return int(count)


class KeptFrames:
    """Gives what `find_frames` does, but parses a frame only when it is new or has been saved."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._frames: dict[str, TeachingFrame] = {}

    def __call__(self) -> list[TeachingFrame]:
        known, frames = self._frames, []
        query = f"SELECT {_COLUMNS} FROM teaching_frames ORDER BY time_s, id"
        for row in self._store.rows(query):
            frame = known.get(row["id"])
            frames.append(frame if frame and frame.revision == row["revision"] else _to_frame(row))
        self._frames = {frame.id: frame for frame in frames}
        return frames


def frames_with_looks(store: Store, camera: str) -> list[tuple[TeachingFrame, bytes]]:
    query = f"SELECT {_COLUMNS}, look FROM teaching_frames WHERE camera = ? AND length(look)"
    return [(_to_frame(row), row["look"]) for row in store.rows(query, camera)]


def frame_jpeg(store: Store, frame_id: str, *, small: bool = False) -> bytes | None:
    column = "iif(length(thumbnail), thumbnail, jpeg)" if small else "jpeg"
    rows = store.rows(f"SELECT {column} FROM teaching_pictures WHERE id = ?", frame_id)
    return next((row[0] for row in rows), None)


def bytes_used(store: Store) -> tuple[int, int]:
    """By all frames, and by those that people have labelled."""
    [(used, labelled)] = store.rows(
        "SELECT total(size), total(size * is_labelled) FROM teaching_frames"
    )
    return int(used), int(labelled)


def best_first(frames: Sequence[TeachingFrame]) -> list[TeachingFrame]:
    """Take turns among cameras and reasons, and jump about in time, so the first few are varied.

    Of each kind, those beyond the first `MAX_OFFERS` follow at the end.
    """
    groups = defaultdict(list)
    for frame in sorted(frames, key=lambda it: it.time_s):
        groups[frame.camera, frame.reason, frame.status].append(frame)
    turns: dict[str, int] = defaultdict(lambda: MAX_OFFERS)
    for group in groups.values():
        times_s = np.array([frame.time_s for frame in group])
        distances_s = times_s - times_s[0] + 1e12
        for turn in range(min(len(group), MAX_OFFERS)):
            turns[group[index := int(distances_s.argmax())].id] = turn
            distances_s = np.minimum(distances_s, np.abs(times_s - times_s[index]))
            distances_s[index] = -1
    ranks = {reason: rank for rank, reason in enumerate(Reason)}
    return sorted(frames, key=lambda it: (turns[it.id], ranks[it.reason]))


def _make_room(connection: Connection, max_bytes: float) -> None:
    """Discarded frames go first. Then the largest group is thinned where it is densest in time."""
    rows = connection.execute(
        "SELECT id, camera, reason, status, time_s, size, is_labelled FROM teaching_frames "
        "ORDER BY time_s"
    ).fetchall()
    excess = sum(row["size"] for row in rows) - max_bytes
    groups: dict[tuple[bool, str, str], list[Row]] = defaultdict(list)
    for row in rows:
        if not row["is_labelled"]:
            groups[row["status"] == Status.DISCARDED, row["camera"], row["reason"]].append(row)
    while keys := [key for key, it in groups.items() if len(it) > (excess <= 0) * MAX_OFFERS]:
        group = groups[max(keys, key=lambda key: (key[0], len(groups[key])))]
        gaps_s = np.diff([row["time_s"] for row in group])
        dropped = group.pop(int(gaps_s.argmin()) + 1 if len(gaps_s) else 0)
        connection.execute("DELETE FROM teaching_frames WHERE id = ?", [dropped["id"]])
        excess -= dropped["size"]


def to_json(frame: TeachingFrame) -> dict[str, Any]:
    values = _FRAME.dump_python(frame, mode="json")
    labels, time_s = values.pop("labels"), values.pop("time_s")
    return {**values, **labels, "time": iso_time(time_s)}


def _confirmed(box: FrameBox) -> FrameBox:
    return replace(box, kind=BoxKind.VESSEL) if box.kind is BoxKind.SUGGESTED else box


def _to_frame(row: Row) -> TeachingFrame:
    values = {key: row[key] for key in ("id", "camera", "time_s", "reason", "status", "revision")}
    labels = {"labels": json.loads(row["labels"])}
    return _FRAME.validate_python(values | json.loads(row["description"]) | labels)
