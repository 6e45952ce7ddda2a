"""Lets through the events of the vessels whose type is wanted, once that type is settled."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from hullsight.tracking.track import Track
from hullsight.watch.events.event import Record

_GONE_S, _GIVEN_UP_S = 10.0, 600.0
LONGEST_WAIT_S = 60.0
"""For a vessel that stays in view."""


@dataclass
class _Vessel:
    track: Track
    held: list[Record] = field(default_factory=list)
    since_s: float = 0.0
    is_told: bool = False


class TypeFilter:
    """Holds a vessel's events until it has left, since its vote may turn up to then."""

    def __init__(self) -> None:
        self.only: Collection[str] | None = None
        """The model's classes that are wanted. None for all."""
        self._vessels: dict[str, _Vessel] = {}

    def wants(self, track: Track) -> bool:
        """By its vote so far, whatever examples call it."""
        return self.only is None or (track.model_label or track.label) in self.only

    def moments(self) -> list[float]:
        """The times of the events that are held."""
        return [record.event.time_s for it in self._vessels.values() for record in it.held]

    def update(
        self, records: list[Record], tracks: Mapping[str, Track], time_s: float
    ) -> list[Record]:
        """The records to tell now. `tracks` are all that are remembered, by `Event.track`."""
        if self.only is None and not self._vessels:
            return records
        for name, track in tracks.items():
            self._vessels.setdefault(name, _Vessel(track)).track = track
        told = []
        for record in records:
            if not (vessel := self._vessels.get(record.event.track or "")):
                told.append(record)
            elif record.event.rule:  # An alert cannot wait.
                told += [record] * self.wants(vessel.track)
            else:
                vessel.since_s = vessel.since_s if vessel.held else time_s
                vessel.held.append(record)
        for name, vessel in list(self._vessels.items()):
            told += self._release(vessel, time_s, has_ended=name not in tracks)
            if name not in tracks:
                del self._vessels[name]
        return told

    def _release(self, vessel: _Vessel, time_s: float, has_ended: bool) -> list[Record]:
        """A vessel of another type is given up late, since it may come back and change its vote."""
        waited_s = time_s - vessel.since_s
        is_gone = has_ended or time_s - vessel.track.last_seen_s >= _GONE_S
        if vessel.held and (is_gone or waited_s >= LONGEST_WAIT_S):
            vessel.is_told |= self.wants(vessel.track)
        if not vessel.is_told and waited_s < _GIVEN_UP_S:
            return []
        held, vessel.held = vessel.held, []
        return held if vessel.is_told else []
