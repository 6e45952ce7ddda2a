"""Judges one vessel against a counting line or a zone: by its waterline, not by its mast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import shapely

from hullsight.watch.counting.course import MIN_BAND, Course, Waterline
from hullsight.watch.counting.headway import has_sailed
from hullsight.watch.counting.redrawing import same_direction
from hullsight.watch.site.layout import Line, Zone

TRAVEL, LAST_TRAVEL = 2.0, 1.5
"""How far a vessel must come, in dead bands; and how far if its track ends."""
UNSEEN_S = 2.0
"""A vessel under way is taken to hold its course for this long, and for half a hull more."""
BIRD_S = 0.2
"""What goes its own length in less time is a bird or an insect, unless it is clearly a vessel."""


@dataclass(frozen=True)
class Crossing:
    line: Line
    direction: str
    time_s: float
    """When the middle of the waterline was on the line."""
    course: Course
    passing_s: float
    """About how long its hull takes to go by."""

    def on(self, line: Line) -> "Crossing":
        """The same passage, in the words of the line that has taken its line's place."""
        return replace(self, line=line, direction=same_direction(self.direction, self.line, line))


class LineCrossing:
    """A vessel has crossed once it has come a hull's length and all of it is past the line.

    One that is first or last seen with its hull on the line, and under way, has crossed too. It
    came in by the picture's edge or from behind something, or the model found it late.
    """

    def __init__(self, line: Line, aspect: float, course: Course, since_s: float) -> None:
        """`aspect` is the picture's height over its width. Nothing before `since_s` counts."""
        (x1, y1), (x2, y2) = line.points
        self._line, self._origin = line, (x1, y1 * aspect)
        self._length = math.hypot(x2 - x1, (y2 - y1) * aspect)
        self._along = (x2 - x1) / self._length, (y2 - y1) * aspect / self._length
        self._course, self._since_s = course, since_s
        self._last: Waterline | None = None
        self._side = 0
        """The side that it comes from: 1 or -1, or 0 for a boat that lies on the line."""
        self._run_up, self._furthest_s = 0.0, since_s
        """The furthest that it has been from the line on that side, and when."""
        self._met_s: float | None = None
        """When it last went over the line, or None if it went round an end."""
        self._is_new = True
        """Until it has gone far enough to show where it came from."""
        self._made = 0
        self._latest: Crossing | None = None
        self._owed: str | None = None
        """The direction of a passage that was counted before the line was moved ahead of it."""

    def moments(self) -> list[float]:
        """The past times that its next crossing, or its last, may have."""
        first = self._course.points[:1] if self._is_new else []
        return [*(point.time_s for point in first), *([] if self._met_s is None else [self._met_s])]

    def redraw(self, line: Line, aspect: float) -> tuple["LineCrossing", Crossing | None]:
        """What goes on with the changed line, and the passage that moving it would have skipped."""
        latest = self._latest and self._latest.on(line)
        if line.points == self._line.points:
            self._line, self._latest = line, latest
            self._owed = latest.direction if latest and self._owed else None
            return self, None
        moved = LineCrossing(line, aspect, self._course, self._since_s)
        for point in self._course.points:
            moved.update(point)
        skipped = moved._latest if moved._made > self._made else None
        if latest and moved._made < self._made:
            moved._made, moved._latest, moved._owed = self._made, latest, latest.direction
        return moved, skipped

    def update(self, now: Waterline) -> Crossing | None:
        last, self._last, offset = self._last, now, self._offset(now)
        if last is None or (self._side == 0 and abs(offset) > self._band(now)):
            self._start_from(now)
        elif (self._offset(last) > 0) != (offset > 0):
            self._met_s = self._meeting(last, now)
        if self._side * offset > self._run_up:
            self._start_from(now)
        return self._judge(now, self._band(now), TRAVEL) or self._arrival(now, TRAVEL)

    def finish(self, time_s: float) -> Crossing | None:
        """Nothing more was seen up to `time_s`. It need only have its middle across by then."""
        if not (last := self._last):
            return None
        seen = self._judge(last, MIN_BAND, LAST_TRAVEL) or self._arrival(last, LAST_TRAVEL)
        return seen or self._departure(last, time_s)

    def moor(self) -> None:
        """A boat that has only ever lain on the line comes from neither side when it leaves."""
        self._is_new = False
        if not (last := self._last):
            return
        if abs(self._offset(last)) > self._band(last):
            self._start_from(last)
        elif self._run_up < self._band(last):
            self._side = 0

    def _start_from(self, point: Waterline) -> None:
        offset = self._offset(point)
        self._side, self._run_up = 1 if offset > 0 else -1, abs(offset)
        self._furthest_s = point.time_s

    def _has_sailed(self, since_s: float, side: int) -> bool:
        """Towards that side."""
        heading = -side * self._along[1], side * self._along[0]
        return has_sailed(self._course.points, since_s, heading)

    def _judge(self, now: Waterline, clearance: float, travel: float) -> Crossing | None:
        past = -self._side * self._offset(now)
        if past <= clearance or self._run_up + past < travel * self._band(now):
            return None
        if not self._has_sailed(self._furthest_s, -self._side):
            return None
        self._start_from(now)
        self._is_new = False
        return self._crossing(self._met_s)

    def _arrival(self, now: Waterline, travel: float) -> Crossing | None:
        """The crossing that it made just before it was first seen."""
        first = self._course.points[0]
        gone = self._side * (self._offset(now) - self._offset(first))
        if not self._is_new or gone < travel * self._band(now):
            return None
        if not self._has_sailed(first.time_s, self._side):
            return None
        self._is_new = False
        before = self._beyond(self._course.points)
        if not before or before.time_s < self._since_s:
            return None
        return self._crossing(self._meeting(before, first))

    def _departure(self, last: Waterline, time_s: float) -> Crossing | None:
        """The crossing that it made just after it was last seen."""
        come = self._run_up - self._side * self._offset(last)
        if come < LAST_TRAVEL * self._band(last):
            return None
        if not self._has_sailed(self._furthest_s, -self._side):
            return None
        after = self._beyond(self._course.points[::-1])
        if not after or after.time_s > time_s:
            return None
        met_s = self._meeting(last, after) if self._side * self._offset(last) > 0 else self._met_s
        self._start_from(after)
        self._last, self._is_new = after, False
        return self._crossing(met_s)

    def _beyond(self, points: Sequence[Waterline]) -> Waterline | None:
        """Carry the course on from `points[0]`, one of its ends, to just over the line.

        None unless the vessel was at the line and under way there, not lying on it or stopping.
        """
        end, band = points[0], self._band(points[0])
        away = [self._side * (self._offset(point) - self._offset(end)) for point in points]
        speeds = []
        for distance in (band / 2, min(max(away), TRAVEL * band)):
            index = next((n for n, each in enumerate(away) if each >= distance), 0)
            speeds.append(away[index] / max(abs(points[index].time_s - end.time_s), 1e-3))
        gap, (speed_at_end, speed) = self._side * self._offset(end), speeds
        half_hull, unseen = end.half_hull(*self._along[::-1]), speed * UNSEEN_S
        # Away from the picture's sides, it may have vanished into a berth or a side canal.
        if min(end.x, 1 - end.x) > half_hull + unseen:
            unseen = min(unseen, 2 * half_hull)
        if not index or speed_at_end < speed / 2 or gap > half_hull + unseen:
            return None
        share, other = (gap + MIN_BAND) / away[index], points[index]
        return replace(
            end,
            time_s=end.time_s + share * (end.time_s - other.time_s),
            x=end.x + share * (end.x - other.x),
            y=end.y + share * (end.y - other.y),
        )

    def _crossing(self, met_s: float | None) -> Crossing | None:
        passing_s = self._course.passing_s()
        if met_s is None or (passing_s < BIRD_S and not self._course.is_clear()):
            return None
        direction, owed, self._owed = self._line.direction(self._side), self._owed, None
        if direction == owed:
            return None
        self._made += 1
        self._latest = Crossing(self._line, direction, met_s, self._course, passing_s)
        return self._latest

    def _meeting(self, last: Waterline, now: Waterline) -> float | None:
        (along_last, offset_last), (along_now, offset_now) = self._place(last), self._place(now)
        share = offset_last / (offset_last - offset_now)
        along = along_last + share * (along_now - along_last)
        reach = MIN_BAND + abs(self._along[0]) * now.length / 2
        if not -reach <= along <= self._length + reach:
            return None
        return last.time_s + share * (now.time_s - last.time_s)

    def _place(self, point: Waterline) -> tuple[float, float]:
        """How far along the line, and how far to the right of it."""
        x, y, (along_x, along_y) = point.x - self._origin[0], point.y - self._origin[1], self._along
        return x * along_x + y * along_y, y * along_x - x * along_y

    def _offset(self, point: Waterline) -> float:
        return self._place(point)[1]

    def _band(self, point: Waterline) -> float:
        return point.band(*self._along[::-1])


class ZonePresence:
    """A vessel enters a zone with the middle of its waterline, and leaves with all of its hull."""

    def __init__(self, zone: Zone, aspect: float, inside: bool = False) -> None:
        self._area = shapely.Polygon([(x, y * aspect) for x, y in zone.points])
        self.inside = inside
        self.within_since_s: float | None = None
        """Since when its middle has been in the zone, if it is now."""

    def update(self, now: Waterline) -> bool:
        """Whether `inside` has changed."""
        was_inside = self.inside
        self.inside = bool(shapely.intersects_xy(self._area, now.x, now.y))
        if not self.inside or self.within_since_s is None:
            self.within_since_s = now.time_s if self.inside else None
        if was_inside and not self.inside:
            self.inside = self.touches(now)
        return self.inside != was_inside

    def touches(self, now: Waterline) -> bool:
        """Whether any of the hull is in the zone."""
        wide, deep = now.band(1, 0), now.band(0, 1)
        hull = shapely.box(now.x - wide, now.y - deep, now.x + wide, now.y + deep)
        return bool(self._area.intersects(hull))
