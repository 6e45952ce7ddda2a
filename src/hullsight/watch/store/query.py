"""Says which events are wanted, alike on the command line, over HTTP and in the code."""

import math
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from hullsight.core.errors import InputError
from hullsight.watch.events.event import ADDED
from hullsight.watch.events.periods import parse_time

Grouping = Literal["hour", "day", "class", "direction", "camera", "line"]


@dataclass(frozen=True)
class EventQuery:
    since: str | None = None
    """From this time on: 2026-05-01 or 2026-05-01T08:00, in the site's zone if it has no offset."""
    until: str | None = None
    """Up to this time, but not including it."""
    camera: str | None = None
    """Only this camera."""
    line: str | None = None
    """Only this line."""
    direction: str | None = None
    """Only this direction."""
    label: str | None = None
    """Only this class of vessel."""
    ais: Literal["matched", "no AIS match", "AIS feed down", "not configured"] | None = None
    """Only this AIS status."""
    mmsi: int | None = None
    """Only this vessel."""
    name: str | None = None
    """Only vessels with this AIS name."""
    false_alarms: bool = False
    """Only the passages that were marked as false alarms, which are otherwise left out."""
    corrected: bool = False
    """Only the passages whose type was corrected, those added, and the false alarms."""
    name_part: str | None = None
    """Only vessels whose AIS name holds this text."""
    added: bool = False
    """Only the passages that the model missed, and that a person added."""
    model: str | None = None
    """Only what this model made, such as fast-3d30c8f2."""

    def times(self, zone: ZoneInfo) -> tuple[float, float]:
        """`since` and `until` in Unix time, infinite where they are not given."""
        since_s = parse_time(self.since, zone) if self.since else -math.inf
        until_s = parse_time(self.until, zone) if self.until else math.inf
        if since_s >= until_s:
            raise InputError("The end must be later than the start. For a day, give the next day.")
        return since_s, until_s

    def conditions(self, of_passages: bool = True) -> tuple[str, list[object]]:
        """SQL and values for all but the times. Empty text, as from a form, narrows nothing."""
        if self.mmsi is not None and not 0 <= self.mmsi < 2**30:
            raise InputError(f"mmsi is {self.mmsi}. Give the vessel's nine digits.")
        columns = {
            "camera": self.camera, "place": self.line, "direction": self.direction,
            "label": self.label, "ais_status": self.ais, "mmsi": self.mmsi, "name": self.name,
            "model": self.model, "detail": ADDED if self.added else None,
        }  # fmt: skip
        given = {column: value for column, value in columns.items() if value not in (None, "")}
        # Among the other events, the one that marks a false alarm is as true as the rest.
        if self.false_alarms or (of_passages and not self.corrected):
            given["false_alarm"] = self.false_alarms
        tests = [f"{column} = ?" for column in given] + ["corrected = 1"] * (
            self.corrected or self.added
        )
        values = list[object](given.values())
        if self.name_part:
            tests.append("name IS NOT NULL AND instr(lower(name), lower(?))")
            values.append(self.name_part)
        return " AND ".join(tests) or "1", values

    @property
    def is_tallied(self) -> bool:
        """Whether the tallies can answer for it."""
        untallied = self.name, self.name_part, self.corrected, self.added, self.model
        return self.mmsi is None and not any(untallied)
