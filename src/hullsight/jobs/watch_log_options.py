"""The options of `hullsight passages`."""

from dataclasses import dataclass
from typing import Literal

from hullsight.core.errors import InputError

Grouping = Literal["hour", "day", "class", "direction", "camera", "line"]


@dataclass(frozen=True)
class LogOptions:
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
    """List the passages that were marked as false alarms, which are otherwise left out."""
    by: tuple[Grouping, ...] = ()
    """Count by these instead of listing."""
    events: bool = False
    """List the events that are not passages."""
    outages: bool = False
    """List the times when cameras were blind."""
    last: int | None = None
    """Only the newest so many."""

    def __post_init__(self) -> None:
        if bool(self.by) + self.events + self.outages > 1:
            raise InputError("--by, --events and --outages are different tables. Give one.")
        if {"hour", "day"} <= set(self.by):
            raise InputError("Count by hour or by day, not both.")
        if self.last is not None and not 0 < self.last < 10**12:
            raise InputError(f"--last is {self.last}. Give a count from 1.")
        if self.mmsi is not None and not 0 <= self.mmsi < 2**30:
            raise InputError(f"--mmsi is {self.mmsi}. Give the vessel's nine digits.")
