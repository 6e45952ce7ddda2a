"""Applies the site's rules to one camera's vessels."""

from typing import TYPE_CHECKING

from hullsight.watch.counting.casebook import Casebook
from hullsight.watch.counting.photos import Shot
from hullsight.watch.counting.suspects import Look, Suspect
from hullsight.watch.counting.tally import NEAR_S, are_far_apart, is_one_hull
from hullsight.watch.counting.track_events import TrackEvents
from hullsight.watch.events.event import EventKind, Record

if TYPE_CHECKING:
    from hullsight.watch.ais.identifier import Identifier

_GONE_S = 10.0
_LONGEST_STEP_S = 10.0


class CameraAlerts:
    """Only the camera's thread calls it."""

    def __init__(self, camera: str, casebook: Casebook) -> None:
        self._camera, self._casebook = camera, casebook
        self._suspects: dict[TrackEvents, dict[str, Suspect]] = {}
        self._looked_s: float | None = None

    def note_sight(self, time_s: float) -> None:
        """The frame of this time could show vessels, so those that it lacks may have left."""
        step_s, self._looked_s = time_s - (self._looked_s or time_s), time_s
        self._casebook.age(self._camera, min(max(step_s, 0), _LONGEST_STEP_S))

    def moments(self) -> list[float]:
        """The past times that may yet need a clip."""
        suspects = (it for each in self._suspects.values() for it in each.values())
        return [it.pending_s for it in suspects if it.pending_s]

    def judge(
        self,
        vessel: TrackEvents,
        records: list[Record],
        time_s: float,
        identifier: "Identifier | None",
        shot: Shot | None = None,
        has_ended: bool = False,
    ) -> list[Record]:
        """The alerts and their revisions, given the `records` that the vessel has just made."""
        passages = [record for record in records if record.event.kind is EventKind.CROSSED]
        is_gone = has_ended or time_s - vessel.track.last_seen_s >= _GONE_S
        shot = None if vessel.is_double else shot
        look = Look(vessel, time_s, shot, passages, identifier, is_gone)
        if shot or passages:
            self._take_up_rules(look)
        suspects = self._suspects.get(vessel, {}).values()
        alerts = [
            record
            for suspect in suspects
            for record in suspect.update(look, lambda it: self._is_repeat(it, look))
        ]
        if has_ended:
            self._suspects.pop(vessel, None)
        return alerts

    def _take_up_rules(self, look: Look) -> None:
        """A rule that was changed keeps its cases, and gathers its evidence afresh."""
        old, new = self._suspects.get(look.vessel, {}), {}
        for rule in self._casebook.rules:
            if not (rule.place and self._camera in rule.cameras):
                continue
            if not (suspect := old.get(rule.name)):
                case = self._casebook.inherited(rule, look.as_case(self._camera, rule))
                suspect = Suspect(rule, self._camera, self._casebook, case)
            elif suspect.rule is not rule and suspect.rule != rule:
                suspect = Suspect(rule, self._camera, self._casebook, suspect.case)
            new[rule.name] = suspect
        self._suspects[look.vessel] = new

    def _is_repeat(self, suspect: Suspect, look: Look) -> bool:
        """A model may box a long ship's two ends apart. On a line, the tally has seen to that."""
        return bool(suspect.rule.zone) and any(
            vessel is not look.vessel
            and (other := suspects.get(suspect.rule.name))
            and other.case
            and other.case.has_alerted
            and look.time_s - other.case.there_s <= NEAR_S
            and not are_far_apart(vessel.course, look.vessel.course)
            and is_one_hull(vessel.course, look.vessel.course, look.time_s)
            for vessel, suspects in self._suspects.items()
        )
