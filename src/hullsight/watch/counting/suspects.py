"""Judges one vessel by one rule, and raises the alert as soon as it is sure."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hullsight.tracking.track import MEMORY_S
from hullsight.watch.counting.casebook import Casebook
from hullsight.watch.counting.photos import Shot
from hullsight.watch.counting.track_events import TrackEvents, settled_identity
from hullsight.watch.events.event import AisStatus, Event, EventKind, Identity, Record
from hullsight.watch.site.rules import Rule
from hullsight.watch.store.cases import Case

if TYPE_CHECKING:
    from hullsight.watch.ais.identifier import Identifier
    from hullsight.watch.ais.speedometer import Speed

_SETTLED_S = 3.0
"""How long a type, a length or an MMSI must stand, since the first answers are the worst."""
_KNOWN_S = 10.0
"""A vessel that has held one MMSI this long keeps it for the rules, if its match is lost."""
_LAST_CHANCE = 1 / 3
"""The share of `ais_wait_s` that is enough for a vessel which has gone from sight."""
_BEFORE_LINE_S, _PAST_LINE_S = 10.0, 2.0
_LEAST_TIMED_S = 5.0
_SPEED_EVERY_S = 0.45


@dataclass(frozen=True)
class Look:
    """What a camera knows of one vessel at one time."""

    vessel: TrackEvents
    time_s: float
    shot: Shot | None
    """None if it is not in this frame, or only as a second box on another's hull."""
    passages: list[Record]
    """Those that have just been counted."""
    identifier: "Identifier | None"
    is_gone: bool
    """No more is likely to be learnt of it."""

    def as_case(self, camera: str, rule: Rule) -> Case:
        track, box = self.vessel.track, self.vessel.box
        width, height = self.shot.tracked.frame.shape if self.shot else (math.inf, math.inf)
        velocity = track.velocity_px_s[0] / width, track.velocity_px_s[1] / height
        seen_s = track.last_seen_s
        return Case(camera, rule.name, seen_s, seen_s, seen_s, box, velocity)


class Suspect:
    """What the vessel did at the line or in the zone is kept as evidence, with its photo.

    What kind of vessel it is may become sure only later, when it has moved on.
    """

    def __init__(self, rule: Rule, camera: str, casebook: Casebook, case: Case | None) -> None:
        """`case` is that of an earlier track of the same vessel, or of the rule as it was."""
        self.rule, self.case, self._camera, self._casebook = rule, case, camera, casebook
        self._is_there = bool(rule.zone and case and case.there_s == case.seen_s)
        self._passage: Record | None = None
        self._evidence: Record | None = None
        self._peak: Speed | None = None
        self._timed_s, self._fits_since_s = -math.inf, math.inf
        self._with_length = Identity()
        """Its last identity with a length, which is unknown while the picture's edge cuts it."""
        self._alert: Event | None = None
        self._mmsi = case.mmsi if case else None
        self._match: tuple[int | None, float] = None, 0.0
        """Its present MMSI, and since when."""

    @property
    def pending_s(self) -> float | None:
        """The time of the evidence, if its alert only has to wait."""
        is_waiting = self.case and not self.case.has_alerted and self._fits_since_s < math.inf
        is_past = self._peak or not self._is_there
        return self._evidence.event.time_s if self._evidence and is_waiting and is_past else None

    def update(self, look: Look, is_repeat: Callable[["Suspect"], bool]) -> Iterator[Record]:
        """`is_repeat` says whether another track of its hull has had this alert."""
        if self.rule.line:
            self._follow_line(look)
        elif look.shot:
            self._follow_zone(look, look.shot)
        self._note_match(identity := look.vessel.identity, look.time_s)
        if not (case := self.case):
            return
        if look.shot:
            now = look.as_case(self._camera, self.rule)
            case.seen_s, case.box, case.velocity = now.seen_s, now.box, now.velocity
            case.mmsi, case.missed_s = self._mmsi or case.mmsi, 0
        if identity.length_m is not None:
            self._with_length = identity
        if self._alert:
            yield from self._revision(look, self._alert, identity)
        elif not case.has_alerted and self._is_sure(look, identity) and self._evidence:
            is_known = identity.mmsi and self._casebook.has_alerted_for(
                self.rule, identity.mmsi, look.time_s
            )
            case.has_alerted, case.mmsi = True, identity.mmsi or case.mmsi
            if not (is_known or is_repeat(self)):
                yield self._raise(look, case, self._evidence, identity)

    def _note_match(self, identity: Identity, time_s: float) -> None:
        mmsi, since_s = self._match
        if identity.mmsi != mmsi:
            self._match = identity.mmsi, time_s
        elif mmsi and time_s - since_s >= _KNOWN_S:
            self._mmsi = mmsi

    def _follow_line(self, look: Look) -> None:
        rule = self.rule
        for record in look.passages:
            passage = record.event
            if (
                passage.place == rule.line
                and rule.direction in (None, passage.direction)
                and rule.is_in_force(passage.time_s, self._casebook.zone)
            ):
                self._arrive(look, passage.time_s).there_s = passage.time_s
                self._passage = record
        if not (crossed := self._passage):
            return
        met_s = crossed.event.time_s
        until_s = max(met_s + _PAST_LINE_S, look.vessel.track.first_seen_s + _LEAST_TIMED_S)
        if not rule.speed_above_kn or self._has_new_peak(look, met_s - _BEFORE_LINE_S, until_s):
            self._evidence = crossed
        if look.time_s >= until_s:
            self._passage = None

    def _follow_zone(self, look: Look, shot: Shot) -> None:
        rule, now_s, was_there = self.rule, look.time_s, self._is_there
        presence = look.vessel.presence(rule.zone)
        # A vessel's new track knows nothing of the dead band that kept its old one in the zone.
        self._is_there = bool(
            presence
            and (presence.inside or (was_there and presence.touches(look.vessel.course.points[-1])))
            and rule.is_in_force(now_s, self._casebook.zone)
        )
        if not (presence and self._is_there):
            return
        case = self.case if was_there and self.case else self._arrive(look, now_s)
        unseen_s = max(now_s - case.there_s - MEMORY_S, 0)
        case.since_s, case.there_s = min(case.since_s + unseen_s, now_s), now_s
        is_faster = False
        if (
            rule.speed_above_kn
            and presence.within_since_s
            and now_s - self._timed_s > _SPEED_EVERY_S
        ):
            self._timed_s = now_s
            is_faster = self._has_new_peak(look, max(presence.within_since_s, case.since_s), now_s)
        has_stayed = now_s - case.since_s >= (rule.in_zone_s or 0)
        has_sped = self._peak or not rule.speed_above_kn
        if has_stayed and has_sped and not case.has_alerted and (is_faster or not self._evidence):
            self._evidence = self._seen(look, shot)

    def _arrive(self, look: Look, time_s: float) -> Case:
        """Begin a visit. After an alert and its cool-down, that opens a new case."""
        case = self.case
        if case and case.has_alerted and time_s - case.there_s >= self.rule.cool_down_s:
            case = self._evidence = self._alert = self._peak = None
        case = self.case = case or self._casebook.add(look.as_case(self._camera, self.rule))
        case.since_s = case.there_s = time_s
        return case

    def _has_new_peak(self, look: Look, since_s: float, until_s: float) -> bool:
        """Only a speed that is over the limit by more than its error counts."""
        speed = look.identifier and look.identifier.speed(look.vessel.track.id, since_s, until_s)
        to_beat = self._peak.least_kn if self._peak else self.rule.speed_above_kn or 0
        if not speed or speed.least_kn <= to_beat:
            return False
        self._peak = speed
        return True

    def _is_sure(self, look: Look, identity: Identity) -> bool:
        rule, track = self.rule, look.vessel.track
        if not self._fits([track.label, track.model_label or track.label], identity):
            self._fits_since_s = math.inf
            return False
        self._fits_since_s = min(self._fits_since_s, look.time_s)
        may_change = rule.given(["types", "length_above_m", "length_below_m", "mmsis"])
        if may_change and not look.is_gone and look.time_s - self._fits_since_s < _SETTLED_S:
            return False
        if not (self._evidence and track.is_sure):
            return False
        if rule.no_ais:
            unmatched_s = look.identifier.unmatched_s(track.id) if look.identifier else 0
            return unmatched_s >= rule.ais_wait_s * (_LAST_CHANCE if look.is_gone else 1)
        if rule.except_mmsis and not (identity.mmsi or self._mmsi):
            return look.is_gone or look.time_s - track.first_seen_s >= rule.ais_wait_s
        return True

    def _fits(self, labels: list[str], identity: Identity) -> bool:
        rule, measured = self.rule, self._with_length
        # A length that is unknown is not a number, and so neither above nor below.
        length_m, error_m = measured.length_m or math.nan, measured.length_error_m or 0
        return (
            any(map(rule.takes_type, labels))
            and (not rule.length_above_m or length_m - error_m > rule.length_above_m)
            and (not rule.length_below_m or length_m + error_m < rule.length_below_m)
            and (not rule.mmsis or identity.mmsi in rule.mmsis)
            and (identity.mmsi or self._mmsi) not in rule.except_mmsis
            and (not rule.no_ais or (identity.status is AisStatus.NO_MATCH and not self._mmsi))
        )

    def _seen(self, look: Look, shot: Shot) -> Record:
        return Record(look.vessel.event(EventKind.ALERT, self.rule.zone), shot.photo())

    def _raise(self, look: Look, case: Case, evidence: Record, identity: Identity) -> Record:
        if look.shot and self._is_there and not self._peak:
            evidence = self._seen(look, look.shot)  # On entering, it was often half out of view.
        then = settled_identity(evidence.event.identity, identity)
        label, measured = look.vessel.track.label, self._with_length
        self._alert = replace(
            evidence.event,
            id=case.id,
            kind=EventKind.ALERT,
            rule=self.rule.name,
            label=label,
            detected_label=label,
            model_label=look.vessel.track.model_label,
            detail=_offence(self.rule),
            identity=replace(
                self._at_peak(then),
                status=identity.status,
                length_m=measured.length_m,
                length_error_m=measured.length_error_m,
            ),
        )
        self._evidence = None
        return Record(self._alert, evidence.photo)

    def _revision(self, look: Look, alert: Event, identity: Identity) -> Iterator[Record]:
        """A late name is told at once, and a higher peak when the vessel has left."""
        known = settled_identity(alert.identity, identity)
        if known != alert.identity or look.is_gone or not (self._is_there or self._passage):
            revised = replace(alert, identity=self._at_peak(known))
            if revised != alert:
                self._alert = revised
                yield Record(revised.as_revision())

    def _at_peak(self, identity: Identity) -> Identity:
        if not self._peak:
            return identity
        return replace(identity, speed_kn=self._peak.kn, speed_error_kn=self._peak.error_kn)


def _offence(rule: Rule) -> str:
    """The rule's conditions in words, which stay true if the rule is changed later."""
    parts = [
        f"crossed {rule.line}" if rule.line else f"in {rule.zone}",
        rule.in_zone_s and f"for more than {duration(rule.in_zone_s)}",
        rule.speed_above_kn and f"faster than {rule.speed_above_kn:g} kn",
        rule.length_above_m and f"longer than {rule.length_above_m:g} m",
        rule.length_below_m and f"shorter than {rule.length_below_m:g} m",
        rule.no_ais and "with no AIS match",
        rule.mmsis and "on the list of MMSIs",
        rule.hours and f"within {' or '.join(rule.hours)}",
    ]
    return ", ".join(str(part) for part in parts if part)


def duration(seconds: float) -> str:
    return f"{seconds / 60:g} min" if seconds % 60 == 0 else f"{seconds:g} s"
