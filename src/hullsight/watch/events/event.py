"""Defines what the service has to tell. A passage is an event of the kind `crossed`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal
from uuid import uuid4
from zoneinfo import ZoneInfo

from hullsight.core.spreadsheet import csv_lines
from hullsight.tracking.track import Box
from hullsight.watch.events.periods import iso_time

WIRE_VERSION = 1
WIRE_FIELDS = (
    "id", "kind", "time", "camera", "place", "direction", "label", "detected_label", "score",
    "track", "box", "detail", "false_alarm", "revises", "ais_status", "mmsi", "name", "ais_type",
    "latitude", "longitude", "position_error_m", "speed_kn", "speed_error_kn", "length_m",
    "length_error_m", "model", "verdict", "corrected_time", "label_source", "model_label",
)  # fmt: skip
"""What other programs are promised. A new field of `Event` reaches them only if it is listed."""
AIS_NOT_CONFIGURED = "not configured"
CORRECTED = "corrected by a person"
"""The `detail` of such a revision."""
ADDED = "added by a person"
"""The `detail` of a passage that the model missed."""
_MEASURES = ("position_error_m", "speed_kn", "speed_error_kn", "length_m", "length_error_m")


class AisStatus(StrEnum):
    MATCHED = "matched"
    NO_MATCH = "no AIS match"
    FEED_DOWN = "AIS feed down"


class Verdict(StrEnum):
    """Why a passage is left out of the counts."""

    NOT_A_VESSEL = "not a vessel"
    COUNTED_WRONGLY = "counted wrongly"
    """A true vessel that did not cross, crossed the other way, or was counted twice."""
    REPLACED = "replaced"
    """A person added it, and the model has since counted it too."""


PASSAGE_COLUMNS = (
    "time", "camera", "place", "direction", "label", "score", "false_alarm",
    "ais_status", "mmsi", "name", "ais_type", "latitude", "longitude", "position_error_m",
    "speed_kn", "speed_error_kn", "length_m", "length_error_m", "detected_label", "track", "id",
    "local_time", "model", "verdict", "corrected_time",
)  # fmt: skip


@dataclass(frozen=True)
class Identity:
    """Which vessel it is, and where. None means unknown. Errors are one standard deviation."""

    status: AisStatus | None = None
    """None where the site has no AIS feed."""
    mmsi: int | None = None
    name: str | None = None
    """As broadcast, so anyone's text."""
    ais_type: str | None = None
    """Such as "Cargo" or "Tug"."""
    latitude: float | None = None
    longitude: float | None = None
    position_error_m: float | None = None
    speed_kn: float | None = None
    speed_error_kn: float | None = None
    length_m: float | None = None
    length_error_m: float | None = None


class EventKind(StrEnum):
    CROSSED = "crossed"
    ENTERED = "entered"
    LEFT = "left"
    MOORED = "moored"
    DEPARTED = "departed"
    CAMERA_LOST = "camera lost"
    CAMERA_BACK = "camera back"
    VIEW_MOVED = "view moved"
    ALERT = "alert"
    REVISED = "revised"
    """An event as it now stands, after a late AIS match, a final class vote or a correction."""


def new_id() -> str:
    return uuid4().hex


@dataclass(frozen=True, kw_only=True)
class Event:
    id: str = field(default_factory=new_id)
    kind: EventKind
    time_s: float
    """Unix time."""
    camera: str
    place: str | None = None
    """The line or zone."""
    direction: str | None = None
    label: str | None = None
    """The vessel's type: the corrected one, if it was corrected."""
    detected_label: str | None = None
    score: float | None = None
    track: str | None = None
    """The same in all of one vessel's events, and unique across cameras and restarts."""
    box: Box | None = None
    """Shares of the picture's sides."""
    detail: str | None = None
    false_alarm: bool = False
    revises: str | None = None
    """The id of the event that this restates."""
    identity: Identity = field(default_factory=Identity)
    rule: str | None = None
    """Only an alert and its revisions have one."""
    model: str | None = None
    """As `Detector.model_id`. None if a person added it."""
    verdict: Verdict | None = None
    """Only a false alarm has one. If it has none, it stands for "not a vessel"."""
    corrected_s: float | None = None
    """When a person last changed it."""
    model_label: str | None = None
    """The model's own type, where `detected_label` came from examples instead."""

    @property
    def label_source(self) -> Literal["model", "examples", "person"] | None:
        if self.label != self.detected_label:
            return "person"
        return None if self.label is None else "examples" if self.model_label else "model"

    @property
    def is_added(self) -> bool:
        return self.detail == ADDED

    @property
    def is_water(self) -> bool:
        """Whether its box may be taught as background."""
        return self.false_alarm and self.verdict in (None, Verdict.NOT_A_VESSEL)

    def as_revision(self) -> "Event":
        """A new event that restates this one."""
        return replace(self, id=new_id(), kind=EventKind.REVISED, revises=self.id)

    def flattened(self) -> dict[str, Any]:
        """Every field, with those of the identity beside the others."""
        ais_status = self.identity.status or AIS_NOT_CONFIGURED
        return {**vars(self), **vars(self.identity), "ais_status": ais_status}

    def to_json(self) -> dict[str, Any]:
        """The wire format of every sink, the API and the CSV."""
        values: dict[str, Any] = self.flattened() | {"time": iso_time(self.time_s)}
        values["label_source"] = self.label_source
        values["corrected_time"] = self.corrected_s and iso_time(self.corrected_s)
        values |= {key: round(values[key], 2) for key in _MEASURES if values[key]}
        keys = (*WIRE_FIELDS, "rule") if self.rule else WIRE_FIELDS
        return {"schema": WIRE_VERSION} | {key: values[key] for key in keys}


@dataclass(frozen=True)
class PhotoBox:
    label: str
    xyxy: Box
    """Pixels of the frame."""
    track: str | None
    """As in `Event.track`. None for a detection that was not yet a track."""


@dataclass(frozen=True)
class WholeFrame:
    """The full picture with nothing drawn on it, and every vessel found in it, for training."""

    jpeg: bytes
    width: int
    height: int
    boxes: tuple[PhotoBox, ...]
    ignored: tuple[tuple[tuple[float, float], ...], ...] = ()
    """The ignore masks of the time, as shares of the sides. Vessels in them have no box."""


@dataclass(frozen=True)
class Record:
    """An event with its pictures, on its way to the store."""

    event: Event
    photo: bytes | None = None
    frame: WholeFrame | None = None
    course: tuple[tuple[float, Box], ...] = ()
    """A passage's track so far, as times and boxes in shares, by which a recount knows it again."""


@dataclass(frozen=True)
class UptimeSpan:
    """A time in which a camera saw without a break. All other time is blind."""

    camera: str
    start_s: float
    end_s: float
    ended_by: str | None = None
    """None while it lasts, and where the service was killed."""
    model: str | None = field(default=None, compare=False)
    """On its way to the store, the model that counted the newest of it."""
    settings: str | None = field(default=None, compare=False)
    """With `model`, as `counting_settings` gives them."""


def with_local_time(row: dict[str, Any], zone: ZoneInfo) -> dict[str, Any]:
    """`local_time` has no offset, with which a spreadsheet would take it for text."""
    return row | {"local_time": f"{datetime.fromisoformat(row['time']).astimezone(zone):%F %T}"}


def passages_csv(passages: Iterable[Event], zone: ZoneInfo) -> Iterator[str]:
    return csv_lines(PASSAGE_COLUMNS, (with_local_time(it.to_json(), zone) for it in passages))
