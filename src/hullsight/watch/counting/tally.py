"""Counts each hull once, however many tracks the model's boxes made of it.

A model may box a long ship's bow, its wheelhouse and all of it by turns, and a track may break on
the line. Each of those tracks crosses. They are one vessel if they float on one waterline, move at
one speed, and are too close for two.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.tracking.track import WHOLE
from hullsight.tracking.type_vote import EDGE
from hullsight.watch.counting.course import Course
from hullsight.watch.counting.crossings import Crossing
from hullsight.watch.counting.redrawing import predecessors
from hullsight.watch.site.layout import Line

MEMORY_S = 300.0
MAX_REMEMBERED = 200
NEAR_S = 10.0

SAME_SPEED = 0.15
"""Speeds are one within this share of the greater."""
LEVEL = 0.12
"""Waterlines are one within this share of the lower box's height."""
APART = 2.5
"""How much looser both are for tracks that follow one another, and so were never compared."""
SHARED = 0.5
"""The share of the shorter box that lies within the other's length, if it is a part of that."""
JOINED = 0.25
"""The same for the two ends of a long ship."""
LONG_SHIP = 0.4
"""In picture widths. A shorter ship is boxed whole or not at all."""
BARE_HULL, WHEELHOUSE = 5.5, 1.3
"""A barge's hold is this many times longer than high, and its wheelhouse this much higher."""
FAR = 1.5
"""In the sum of two boxes' sides. The parts of one hull lie within 1."""
_SAME_MOMENT_S = 2.0


class Tally:
    """Remembers the last crossing of each of one camera's recent tracks, on each line."""

    def __init__(self, since_s: float) -> None:
        self.since_s = since_s
        """When counting began. What crossed before then belongs to an earlier run."""
        self._crossings: list[Crossing] = []

    def has(self, crossing: Crossing) -> bool:
        """Whether another track of the same hull has made this passage."""
        return any(
            (it.line, it.direction) == (crossing.line, crossing.direction)
            and it.course is not crossing.course
            and abs(it.time_s - crossing.time_s) <= 2 * (it.passing_s + crossing.passing_s)
            and is_one_hull(it.course, crossing.course, (it.time_s + crossing.time_s) / 2)
            for it in self._crossings
        )

    def add(self, crossing: Crossing) -> None:
        """Add a repeat too, as it may be all that links two parts."""
        self._crossings = [
            it
            for it in self._crossings[-MAX_REMEMBERED:]
            if it.time_s > crossing.time_s - MEMORY_S
            and (it.course, it.line) != (crossing.course, crossing.line)
        ]
        self._crossings.append(crossing)

    def redraw(self, lines: Iterable[Line]) -> None:
        for line, old in predecessors({it.line for it in self._crossings}, lines).items():
            self._crossings = [it.on(line) if it.line == old else it for it in self._crossings]


@dataclass(frozen=True)
class _CoursePart:
    """A part of a course."""

    times_s: Floats
    boxes: Floats

    @classmethod
    def of(cls, course: Course) -> "_CoursePart":
        points = course.points
        return cls(np.array([it.time_s for it in points]), np.array([it.box for it in points]))

    def near(self, start_s: float, end_s: float) -> "_CoursePart":
        """The points between two times, and enough on either side to show a speed."""
        outside = np.maximum(start_s - self.times_s, self.times_s - end_s)
        wanted = outside <= max(np.sort(outside)[:5].max(), NEAR_S - (end_s - start_s), 0)
        return _CoursePart(self.times_s[wanted], self.boxes[wanted])

    def velocity(self) -> Floats:
        """Of the hull, across and down. An end that the picture's edge cuts off says nothing."""
        first, second = np.triu_indices(len(self.times_s), 1)
        seconds = np.maximum(self.times_s[second] - self.times_s[first], 1e-3)
        slopes = (self.boxes[second] - self.boxes[first]) / seconds[:, None]
        is_free = np.abs(self.boxes[:, ::2] - 0.5) < 0.5 - 2 * EDGE
        across = slopes[:, ::2][is_free[first] & is_free[second]]
        return np.array([np.median(across) if len(across) else 0, np.median(slopes[:, 3])])

    def box_at(self, time_s: float, velocity: Floats) -> Floats:
        """As its nearest sightings have it then. An end that wanders is taken where it reaches."""
        nearest = np.abs(self.times_s - time_s).argsort()[:7]
        boxes = self.boxes[nearest] + (time_s - self.times_s[nearest, None]) * np.tile(velocity, 2)
        return np.diagonal(np.quantile(boxes, (0.2, 0.5, 0.8, 0.5), axis=0))


def are_far_apart(one: Course, two: Course) -> bool:
    """Whether they were, when last seen together. It is far quicker than `is_one_hull`."""
    last, other = one.points[-1], two.points[-1]
    if last.time_s > other.time_s:
        return are_far_apart(two, one)
    then = next((it for it in reversed(two.points) if it.time_s <= last.time_s), None)
    if not then or last.time_s - then.time_s > _SAME_MOMENT_S:
        return False
    lengths, heights = last.length + then.length, sum(it.box[3] - it.box[1] for it in (last, then))
    return abs(last.x - then.x) > FAR * lengths or abs(last.y - then.y) > FAR * heights


def is_one_hull(earlier: Course, later: Course, near_s: float) -> bool:
    whole = _CoursePart.of(earlier), _CoursePart.of(later)
    start_s, end_s = max(it.times_s[0] for it in whole), min(it.times_s[-1] for it in whole)
    together = all(((it.times_s >= start_s) & (it.times_s <= end_s)).sum() >= 3 for it in whole)
    # They are compared near `near_s`: in the time that they share, or else across their gap.
    span_s = sorted((start_s, end_s))
    time_s = np.clip(near_s, *span_s)
    one, two = (it.near(*np.clip([time_s - NEAR_S, time_s + NEAR_S], *span_s)) for it in whole)
    velocities = one.velocity(), two.velocity()
    speed = max(np.hypot(*it) for it in velocities)
    slack = 1 if together else APART
    if np.hypot(*(velocities[0] - velocities[1])) > slack * SAME_SPEED * speed:
        return False
    velocity = (velocities[0] + velocities[1]) / 2
    short, long = sorted((it.box_at(time_s, velocity) for it in (one, two)), key=_length)
    if _is_part(short, long, slack):
        return True
    is_sideways = abs(velocity[0]) > 2 * abs(velocity[1])
    are_whole = earlier.is_clear() and later.is_clear()
    return is_sideways and _is_other_end(short, long, slack, are_whole)


def _is_part(short: Floats, long: Floats, slack: float) -> bool:
    """The shorter box lies on the other's hull or deck. A lower waterline is a nearer vessel's."""
    level, rise = slack * LEVEL * min(_height(short), _height(long)), long[3] - short[3]
    is_on_deck = 0 < rise < _height(long) and _length(short) < _length(long) / 2
    # A hull that runs aslant has its far end higher up than its box's lower edge.
    is_level = -level <= rise <= level * (2 if _length(short) < WHOLE * _length(long) else 1)
    return _shared(short, long) >= SHARED * _length(short) and bool(is_level or is_on_deck)


def _is_other_end(short: Floats, long: Floats, slack: float, are_whole: bool) -> bool:
    """They are the ends of a long ship: joined, or a bare hull and a wheelhouse some way off."""
    gap, level = -_shared(short, long), slack * LEVEL * min(_height(short), _height(long))
    if _length(short) + gap + _length(long) < LONG_SHIP:
        return False
    if min(_length(long) / BARE_HULL, _height(short) / WHEELHOUSE) >= _height(long):
        return bool(gap <= _length(long) / 2 and abs(long[3] - short[3]) <= 2 * level)
    is_joined = not are_whole and -gap >= JOINED * _length(short)
    return bool(is_joined and abs(long[3] - short[3]) <= level)


def _shared(one: Floats, two: Floats) -> float:
    return float(min(one[2], two[2]) - max(one[0], two[0]))


def _height(box: Floats) -> float:
    return float(box[3] - box[1])


def _length(box: Floats) -> float:
    return float(box[2] - box[0])
