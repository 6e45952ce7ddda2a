"""Defines the site file's `[[rules]]` and `[[notifications]]`, and refuses what cannot fire."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from hullsight.watch.tables import Name, SettingsTable, Variable, require_unique

if TYPE_CHECKING:
    from hullsight.watch.site.settings import CameraSettings

_HOURS = re.compile(r"(\d\d?):([0-5]\d) *[-\u2013] *(\d\d?):([0-5]\d)")
_DAY_MINUTES = 24 * 60
_MEASURED = ("speed_above_kn", "length_above_m", "length_below_m")
_BY_AIS = ("no_ais", "mmsis", "except_mmsis")
_OF_VESSELS = ("line", "zone", "types", "direction", "in_zone_s", *_MEASURED, *_BY_AIS)


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _minutes(hours: str) -> tuple[int, int]:
    """The first minute of the day that the span holds, and how many it holds."""
    if match := _HOURS.fullmatch(hours.strip()):
        start, end = (60 * int(match[n]) + int(match[n + 1]) for n in (1, 3))
        if start < _DAY_MINUTES and end <= _DAY_MINUTES and start != end:
            return start, (end - start) % _DAY_MINUTES or _DAY_MINUTES
    raise ValueError('give a start and a different end, as in "22:00-06:00"')


def _check_hours(hours: str) -> str:
    _minutes(hours)
    return hours


def _check_mmsi(mmsi: int) -> int:
    if not 100_000_000 <= mmsi <= 999_999_999:
        raise ValueError("give a vessel's MMSI, which has nine digits")
    return mmsi


Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]
Hours = Annotated[
    tuple[Annotated[str, AfterValidator(_check_hours)], ...], BeforeValidator(_as_list)
]
Mmsis = Annotated[
    tuple[Annotated[int, AfterValidator(_check_mmsi)], ...], BeforeValidator(_as_list)
]
Amount = Annotated[float, Field(gt=0, strict=True)]


class Rule(SettingsTable):
    """Alerts for a vessel that meets all of its conditions, or for a camera that stays blind."""

    name: Name
    cameras: Names = Field(min_length=1)
    line: Name | None = None
    zone: Name | None = None
    types: Names = ()
    direction: Name | None = None
    speed_above_kn: Amount | None = None
    in_zone_s: Amount | None = None
    length_above_m: Amount | None = None
    length_below_m: Amount | None = None
    no_ais: StrictBool = False
    mmsis: Mmsis = ()
    except_mmsis: Mmsis = ()
    ais_wait_s: float = Field(30, ge=5, le=600)
    """How long a vessel is compared with AIS before it is taken to have no match."""
    hours: Hours = ()
    blind_for_s: Amount | None = None
    cool_down_s: float = Field(600, ge=0, le=7 * 86_400)
    """How long a vessel must stay away, or a camera's last alert lie back, for another alert."""

    @property
    def place(self) -> str | None:
        return self.line or self.zone

    def is_in_force(self, time_s: float, zone: ZoneInfo) -> bool:
        now = datetime.fromtimestamp(time_s, zone)
        return not self.hours or any(
            (60 * now.hour + now.minute - start) % _DAY_MINUTES < length
            for start, length in map(_minutes, self.hours)
        )

    def takes_type(self, label: str) -> bool:
        return not self.types or label.casefold() in map(str.casefold, self.types)

    def given(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if getattr(self, key)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.blind_for_s:
            if others := self.given(_OF_VESSELS):
                raise ValueError(f"blind_for_s is about the camera alone: remove {others[0]}")
        elif bool(self.line) == bool(self.zone):
            raise ValueError("name either a line or a zone, or give blind_for_s")
        if self.direction and not self.line:
            raise ValueError("direction is the way across a line: name a line, or remove it")
        if self.in_zone_s and not self.zone:
            raise ValueError("in_zone_s needs a zone: name one in place of the line")
        if self.mmsis and (others := self.given(["no_ais", "except_mmsis"])):
            raise ValueError(f"mmsis cannot go with {others[0]}: make two rules of them")
        if self.length_below_m and self.length_below_m <= (self.length_above_m or 0):
            raise ValueError("length_below_m must be more than length_above_m")
        return self


class NotificationSettings(SettingsTable):
    url_env: Variable
    """Holds an Apprise address, any part of which may be a secret."""
    rules: Names = ()
    """Those whose alerts it gets. None means all."""


def check_rules(
    rules: Sequence[Rule],
    notifications: Sequence[NotificationSettings],
    cameras: Sequence["CameraSettings"],
    has_ais: bool,
) -> None:
    """Raise ValueError if a rule or a notification names what the site does not have."""
    require_unique(names := [rule.name for rule in rules], "rules")
    require_unique((each.url_env for each in notifications), "notification variables")
    for rule in rules:
        for lack in _lacks(rule, {camera.name: camera for camera in cameras}, has_ais):
            raise ValueError(f"the rule '{rule.name}' can never fire, as {lack}")
    for each in notifications:
        for name in sorted({*each.rules} - {*names}):
            raise ValueError(
                f"the notification {each.url_env} names a rule '{name}' that the site lacks "
                f"({choice(names)})"
            )


def _lacks(rule: Rule, cameras: dict[str, "CameraSettings"], has_ais: bool) -> Iterator[str]:
    if (keys := rule.given(_BY_AIS)) and not has_ais:
        yield f"{keys[0]} needs an AIS feed: add an [ais] table"
    for name in rule.cameras:
        if not (camera := cameras.get(name)):
            yield f"there is no camera {name!r} ({choice(cameras)}). Change the rule first"
            continue
        kind, shapes = ("line", camera.lines) if rule.line else ("zone", camera.zones)
        if rule.place and rule.place not in (places := [shape.name for shape in shapes]):
            yield (
                f"camera '{name}' has no {kind} {rule.place!r} ({choice(places)}). "
                "Change the rule first"
            )
        for line in (line for line in camera.lines if line.name == rule.line):
            ways = line.direction(1), line.direction(-1)
            if rule.direction and rule.direction not in ways:
                yield f"'{line.name}' has no direction '{rule.direction}' ({choice(ways)})"
        if (keys := rule.given([*_MEASURED, *_BY_AIS])) and not camera.calibration:
            yield f"{keys[0]} needs a calibration: add one to camera '{name}'"
        if rule.blind_for_s and not camera.is_live:
            yield f"blind_for_s is for live cameras, and '{name}' plays recordings"


def choice(names: Iterable[str]) -> str:
    """What could have been named, for a message. `repr` shows a no-break space for what it is."""
    return "it has " + (", ".join(map(repr, names)) or "none")
