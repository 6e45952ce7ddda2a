"""Turns one vessel's track into its events."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from hullsight.tracking.track import Box
from hullsight.tracking.type_vote import EDGE
from hullsight.watch.counting.course import Course, Waterline
from hullsight.watch.counting.crossings import Crossing, LineCrossing, ZonePresence
from hullsight.watch.counting.mooring import Mooring
from hullsight.watch.counting.photos import Shot, Stills
from hullsight.watch.counting.redrawing import predecessors
from hullsight.watch.counting.tally import Tally
from hullsight.watch.events.event import AisStatus, Event, EventKind, Identity, Record
from hullsight.watch.site.layout import CameraLayout, Line, Zone
from hullsight.watch.site.settings import CameraSettings

LOST_FROM_SIGHT = "lost from sight"
_GONE_S = 5.0
_PARTICULARS = ("status", "mmsi", "name", "ais_type")


class TrackEvents:
    def __init__(
        self,
        camera: CameraSettings,
        run: str,
        identify: Callable[[int], Identity],
        tally: Tally,
        first: Shot,
    ) -> None:
        """`run` makes the track's id unique across cameras and restarts."""
        self._camera, self._run, self._identify = camera.name, run, identify
        self.track, self.box, self.is_double = first.track, first.shares(), False
        width, height = first.tracked.frame.shape
        self._aspect = height / width  # A later resolution shows the same view, even if squeezed.
        self._tally, self.course = tally, Course()
        self._waiting: deque[Crossing] = deque(maxlen=50)
        self._lines: dict[Line, LineCrossing] = {}
        self._zones: dict[Zone, ZonePresence] = {}
        self._mooring = Mooring(camera.moored_after_s)
        self._stills = Stills()
        self._last_photo: bytes | None = None
        self._passages: deque[Event] = deque(maxlen=50)
        self._sightings: deque[Event] = deque(maxlen=50)

    @property
    def zones(self) -> list[str]:
        """The names of those that it is in."""
        return [zone.name for zone, it in self._zones.items() if it.inside and not self.is_double]

    @property
    def identity(self) -> Identity:
        return self._identify(self.track.id)

    def presence(self, zone: str | None) -> ZonePresence | None:
        return next((it for each, it in self._zones.items() if each.name == zone), None)

    def draw(self, layout: CameraLayout) -> None:
        """Take up these shapes. One that was renamed or moved goes on from the one that it was."""
        lines, old_lines, aspect = {}, predecessors(self._lines, layout.lines), self._aspect
        # A line that is drawn later counts only from then.
        since_s = self.track.last_seen_s if self.course.points else self._tally.since_s
        waiting = [
            it.on(new) for it in self._waiting for new, old in old_lines.items() if it.line == old
        ]
        for line in layout.lines:
            if old := old_lines.get(line):
                lines[line], skipped = self._lines[old].redraw(line, aspect)
                if self._mooring.moored:
                    lines[line].moor()
                elif skipped:
                    waiting.append(skipped)
            else:
                lines[line] = LineCrossing(line, aspect, self.course, since_s)
        self._lines, self._waiting = lines, deque(waiting, self._waiting.maxlen)

        old_zones = predecessors(self._zones, layout.zones)
        inside = {zone for zone, old in old_zones.items() if self._zones[old].inside}
        self._zones = {zone: ZonePresence(zone, aspect, zone in inside) for zone in layout.zones}

    def update(self, shot: Shot) -> list[Record]:
        """The events of one sighting.

        A second box on another's hull is silent. Its crossings wait for that hull's, and count
        only if it parts from the hull, or ends, without one.
        """
        self.track, self.box = shot.track, shot.shares()
        self.is_double = shot.track.id in shot.tracked.doubles
        self._stills.add(shot)
        for it in shot.track.news:
            smoothed, detected = (self._in_widths(box, shot) for box in (it.xyxy, it.detected))
            now = self.course.add(it.time_s, smoothed, detected, it.score)
            self._waiting += filter(None, (each.update(now) for each in self._lines.values()))
        records = list(self._stays(now, shot))
        records = [] if self.is_double else records
        records += self._settle(yields_to_others=self.is_double)
        # A vessel may lie in a zone for days, so its name cannot wait for the track's end.
        if self._sightings and (identity := self.identity).mmsi:
            records += self._revised_sightings(identity)
        self._stills.keep([*self.moments(), *([] if self._mooring.moored else [now.time_s])])
        return records

    def moments(self) -> list[float]:
        """The past times that may yet need a picture or a clip."""
        # A marina of boats must not hold a whole frame each.
        lines = () if self._mooring.moored else self._lines.values()
        return [*(it.time_s for it in self._waiting), *(at for it in lines for at in it.moments())]

    def miss(self, time_s: float) -> list[Record]:
        """It is not in this frame. If it sailed out of the picture, its lines need not wait."""
        is_at_edge = min(self.box[:2]) < EDGE or max(self.box[2:]) > 1 - EDGE
        if self.is_double or not is_at_edge or time_s - self.track.last_seen_s < _GONE_S:
            return []
        return list(self._last_passages(time_s))

    def _stays(self, now: Waterline, shot: Shot) -> Iterator[Record]:
        if self._mooring.update(now):
            kind = EventKind.MOORED if self._mooring.moored else EventKind.DEPARTED
            yield self._sighting(kind, shot)
            if self._mooring.moored:
                for line_crossing in self._lines.values():
                    line_crossing.moor()
        for zone, presence in self._zones.items():
            if presence.update(now):
                kind = EventKind.ENTERED if presence.inside else EventKind.LEFT
                yield self._sighting(kind, shot, zone.name)

    def finish(self, cause: str, time_s: float) -> Iterator[Record]:
        """The last events of a track that has ended."""
        yield from self._last_passages(time_s)
        if not self.is_double:
            yield from self._leave(cause)
        yield from self._revisions()

    def _last_passages(self, time_s: float) -> Iterator[Record]:
        if not self._mooring.moored:
            self._waiting += filter(None, (each.finish(time_s) for each in self._lines.values()))
        return self._settle()

    def _settle(self, *, yields_to_others: bool = False) -> Iterator[Record]:
        if not self.track.is_sure:
            return
        for crossing in list(self._waiting):
            is_repeat = self._tally.has(crossing)
            if is_repeat or not yields_to_others:
                self._waiting.remove(crossing)
                self._tally.add(crossing)
                if not is_repeat:
                    yield self._passage(crossing)

    def _leave(self, cause: str) -> Iterator[Record]:
        if self._mooring.moored and cause == LOST_FROM_SIGHT:
            yield Record(self.event(EventKind.DEPARTED, detail=cause), self._last_photo)
        for zone, presence in self._zones.items():
            if presence.inside:
                yield Record(self.event(EventKind.LEFT, zone.name, cause), self._last_photo)

    def _revisions(self) -> Iterator[Record]:
        """The class vote and the AIS match are surest now, with the whole track seen."""
        label, final = self.track.label, self.identity
        for passage in self._passages:
            identity = settled_identity(passage.identity, final)
            revised = replace(passage, label=label, detected_label=label, identity=identity)
            revised = replace(revised, model_label=self.track.model_label)
            if revised != passage:
                yield Record(revised.as_revision())
        yield from self._revised_sightings(final)

    def _revised_sightings(self, identity: Identity) -> Iterator[Record]:
        for index, event in enumerate(list(self._sightings)):
            if (settled := settled_identity(event.identity, identity)) != event.identity:
                self._sightings[index] = replace(event, identity=settled)
                yield Record(self._sightings[index].as_revision())

    def _in_widths(self, xyxy: Box, shot: Shot) -> Box:
        width, height = shot.tracked.frame.shape
        (left, top, right, bottom), down = xyxy, self._aspect / height
        return left / width, top * down, right / width, bottom * down

    def _in_shares(self, in_widths: Box) -> Box:
        left, top, right, bottom = in_widths
        return left, top / self._aspect, right, bottom / self._aspect

    def _sighting(self, kind: EventKind, shot: Shot, place: str | None = None) -> Record:
        self._last_photo = shot.photo()
        event = self.event(kind, place)
        if not self.is_double:
            self._sightings.append(event)
        return Record(event, self._last_photo)

    def _passage(self, crossing: Crossing) -> Record:
        shot = self._stills.nearest(crossing.time_s)
        passage = replace(
            self.event(EventKind.CROSSED, crossing.line.name),
            time_s=round(crossing.time_s, 3),
            direction=crossing.direction,
            score=round(shot.track.score, 3),
            box=shot.shares(),
        )
        self._passages.append(passage)
        course = tuple((it.time_s, self._in_shares(it.box)) for it in self.course.points)
        return Record(passage, shot.photo(), shot.whole_frame(self._run), course)

    def event(self, kind: EventKind, place: str | None = None, detail: str | None = None) -> Event:
        track = self.track
        return Event(
            kind=kind,
            time_s=round(track.last_seen_s, 3),
            camera=self._camera,
            place=place,
            label=track.label,
            detected_label=track.label,
            model_label=track.model_label,
            score=round(track.score, 3),
            track=f"{self._run}-{track.id}",
            box=self.box,
            detail=detail,
            identity=self.identity,
        )


def settled_identity(then: Identity, final: Identity) -> Identity:
    """The final word on which vessel it was, with the place and speed of the event."""
    is_withdrawn = then.mmsi is not None and final.status is AisStatus.NO_MATCH
    if final.status is not AisStatus.MATCHED and not is_withdrawn:
        return then
    # Figures that came from another vessel's reports go with its MMSI.
    kept = then if then.mmsi in (None, final.mmsi) else Identity()
    return replace(kept, **{key: getattr(final, key) for key in _PARTICULARS})
