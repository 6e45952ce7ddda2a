"""Tells false boxes from vessels: those under a mask, in clutter, or second on one hull."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from hullsight.core.arrays import Bools, Floats
from hullsight.core.boxes import to_cxcywh
from hullsight.core.detections import Detections
from hullsight.tracking.track import Sighting, Track

Polygon = tuple[tuple[float, float], ...]

DOUBLE_SHARE_OF_LIFE, DOUBLE_RECENT_S = 0.8, 3.0
MEMORY_FRAMES = 100
MAX_STRAYS = 256
CLEAN_RATE = 0.01
"""The false alarms a frame, like any one detection, that the tracker's odds already allow for."""
ALIKE = (8, 2, 0.3, 0.3, 0.3)
"""How near a stray must be in x, y, width, height and score, in the detection's sizes and score."""


@dataclass(frozen=True)
class Masks:
    """Says where vessels are followed, by polygons in shares of the picture's sides."""

    water: tuple[Polygon, ...] = ()
    """If there are none, all is water."""
    ignore: tuple[Polygon, ...] = ()

    def apply(self, found: Detections, shape: tuple[int, int]) -> Detections:
        """The boxes that float on the water and under no ignore mask."""
        if not self.water and not self.ignore:
            return found
        # The lowest part of the hull, so that a box which sticks out below a mask is still in it.
        left, top, right, bottom = (found.xyxy / (shape * 2)).T
        ends = [(left + right) / 2, bottom, (left + right) / 2, bottom - 0.15 * (bottom - top)]
        keels = shapely.linestrings(np.stack(ends, axis=1).reshape(-1, 2, 2))
        wanted = np.full(len(found), not self.water)
        for outline in self.water:
            wanted |= shapely.intersects(shapely.Polygon(outline), keels)
        for outline in self.ignore:
            wanted &= ~shapely.intersects(shapely.Polygon(outline), keels)
        return found[wanted]


class Clutter:
    """Remembers where sightings came to nothing: glitter, wakes, a busy quay."""

    def __init__(self) -> None:
        self._strays = np.zeros((0, 5))
        self._ages = np.zeros(0, int)

    def next_frame(self, strays: Sequence[Sighting]) -> None:
        if strays:
            cxcywh = to_cxcywh(np.array([stray.xyxy for stray in strays]))
            added = np.concatenate([cxcywh, [[stray.score] for stray in strays]], axis=1)
            self._strays = np.concatenate([self._strays, added])[-MAX_STRAYS:]
            self._ages = np.concatenate([self._ages, [0] * len(strays)])[-MAX_STRAYS:]
        old = np.count_nonzero(self._ages >= MEMORY_FRAMES)  # The oldest are first.
        self._strays, self._ages = self._strays[old:], self._ages[old:] + 1

    def doubts(self, cxcywh: Floats, scores: Floats) -> Floats:
        """The log of how much likelier than usual each detection is to be a false alarm."""
        if not len(self._strays):
            return np.zeros(len(cxcywh))
        found = np.column_stack([cxcywh, scores])
        tolerances = found[:, [2, 3, 2, 3, 4]] * ALIKE
        strays = self._strays.T.copy()  # Rows in one piece compare several times as quickly.
        alike = np.abs(found.T[..., None] - strays[:, None]) < tolerances.T[..., None]
        rates = alike.all(axis=0).sum(axis=1) / (self._ages[0] + 10)
        doubts: Floats = np.log1p(rates / CLEAN_RATE)
        return doubts


class Doubles:
    """Finds the tracks that lie on an older track's hull, as they nearly always have."""

    def __init__(self) -> None:
        self._lives: dict[int, tuple[int, int, float]] = {}
        """By id: its sightings, those on another hull, and the time of the last of those."""
        self.ids: set[int] = set()

    def update(self, tracks: Sequence[Track]) -> None:
        """Take the tracker's whole answer for a frame."""
        self._lives = {it.id: self._lives.get(it.id, (0, 0, -math.inf)) for it in tracks}
        visible, self.ids = [track for track in tracks if track.visible], set()
        for track, is_on_another in zip(visible, _on_older_hull(visible).tolist(), strict=True):
            sightings, on_another, last_s = self._lives[track.id]
            sightings, on_another = sightings + 1, on_another + is_on_another
            last_s = track.last_seen_s if is_on_another else last_s
            self._lives[track.id] = sightings, on_another, last_s
            is_recent = track.last_seen_s - last_s <= DOUBLE_RECENT_S
            if is_recent and on_another >= DOUBLE_SHARE_OF_LIFE * sightings:
                self.ids.add(track.id)


def _on_older_hull(oldest_first: Sequence[Track]) -> Bools:
    """One is within the other's length, is no mere tender beside it, and has its waterline."""
    left, top, right, bottom = np.reshape([track.xyxy for track in oldest_first], (-1, 4)).T
    least, most, length, height = np.minimum.outer, np.maximum.outer, right - left, bottom - top
    shorter, shared = least(length, length), least(right, right) - most(left, left)
    is_level = np.abs(bottom[:, None] - bottom) <= 0.2 * least(height, height)
    one_hull = is_level & (shared >= 0.8 * shorter) & (shorter >= 0.3 * most(length, length))
    return np.asarray(np.tril(one_hull, -1).any(axis=1))
