"""What a request may ask. The names are those of the command line."""

from dataclasses import replace
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, StrictBool, model_validator

from hullsight.core.errors import InputError
from hullsight.watch.layout import Name, Table
from hullsight.watch.periods import Period, parse_time
from hullsight.watch.store.search import Filter


class DetectQuery(Table):
    conf: float | None = Field(None, le=1)


class PassageQuery(Table):
    since: str | None = None
    until: str | None = None
    camera: str | None = None
    line: str | None = None
    direction: str | None = None
    label: str | None = None
    ais: Literal["matched", "no AIS match", "AIS feed down", "not configured"] | None = None
    mmsi: int | None = Field(default=None, ge=0, lt=2**30)
    name: str | None = None
    false_alarms: bool = False
    corrected: bool = False

    def to_filter(self, zone: ZoneInfo) -> Filter:
        since_s = parse_time(self.since, zone) if self.since else None
        until_s = parse_time(self.until, zone) if self.until else None
        if since_s is not None and until_s is not None and since_s >= until_s:
            raise InputError("The end must be later than the start.")
        return Filter(
            since_s=since_s,
            until_s=until_s,
            camera=self.camera,
            place=self.line,
            direction=self.direction,
            label=self.label,
            ais_status=self.ais,
            # Being a false alarm is one of the corrections.
            false_alarm=True if self.false_alarms else None if self.corrected else False,
            mmsi=self.mmsi,
            name=self.name,
            corrected=self.corrected,
        )


class PageQuery(PassageQuery):
    limit: int = Field(50, ge=1, le=1000)
    after: str | None = None


class TrafficQuery(PassageQuery):
    period: Period = "hour"


class EventQuery(Table):
    since: str | None = None
    until: str | None = None
    camera: str | None = None
    limit: int = Field(100, ge=1, le=1000)

    def to_filter(self, zone: ZoneInfo) -> Filter:
        query = PassageQuery(since=self.since, until=self.until, camera=self.camera)
        return replace(query.to_filter(zone), false_alarm=None)


class Correction(Table):
    label: Name | None = None
    false_alarm: StrictBool | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.label is None and self.false_alarm is None:
            raise ValueError("give label, false_alarm or both")
        return self
