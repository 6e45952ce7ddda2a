"""Gives one camera's tracks the names that the site's examples give them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

from hullsight.core.arrays import Floats, Pixels
from hullsight.media.crops import vessel_view
from hullsight.tracking.track import Track
from hullsight.tracking.video import TrackedFrame
from hullsight.watch.counting.photos import Shot
from hullsight.watch.events.event import Identity
from hullsight.watch.examples.embedder import mean_direction
from hullsight.watch.examples.namer import Namer, Types

_FIRST_GAP_S, _SLOWING = 1.5, 1.25
"""Views are taken ever more rarely, so a boat that lies there for a day costs about 45."""
_BETTER, _POOR = 1.3, 0.5
"""As shares of the best view's merit: one that is taken at once, and one that is left out."""


@dataclass
class Looks:
    """One track's views so far."""

    views: list[tuple[float, Floats]] = field(default_factory=list)
    """The merit and the embedding of each."""
    best: float = 0.0
    next_s: float = -math.inf
    gap_s: float = _FIRST_GAP_S
    embedding: Floats | None = None

    def wants(self, merit: float, time_s: float) -> bool:
        return merit > _BETTER * self.best or (time_s >= self.next_s and merit >= _POOR * self.best)

    def add(self, merit: float, time_s: float, embedding: Floats) -> None:
        if time_s >= self.next_s:
            self.next_s, self.gap_s = time_s + self.gap_s, self.gap_s * _SLOWING
        self.best = max(self.best, merit)
        self.views = [it for it in (*self.views, (merit, embedding)) if it[0] >= _POOR * self.best]
        self.embedding = mean_direction([vector for _, vector in self.views])


def merit_of(shot: Shot) -> float:
    """Large and sure is good. Cut off by the picture's edge or by another vessel is bad."""
    (left, top, right, bottom), (width, height) = shot.track.xyxy, shot.tracked.frame.shape
    is_whole = left > 2 and top > 2 and right < width - 2 and bottom < height - 2
    others = (other.xyxy for other in shot.tracked.visible)
    is_alone = not any(x1 < right and left < x2 and y1 < bottom < y2 for x1, y1, x2, y2 in others)
    size = math.sqrt(max((right - left) * (bottom - top), 0))
    return shot.track.score * size * (1 if is_whole else 0.4) * (1 if is_alone else 0.6)


class TrackNames:
    """Only the camera's thread calls it. Without examples it does nothing at all."""

    def __init__(self, namer: Namer, identify: Callable[[int], Identity]) -> None:
        self._namer, self._identify = namer, identify
        self._looks: dict[int, Looks] = {}

    def update(self, tracked: TrackedFrame) -> TrackedFrame:
        if not (types := self._namer.types()):
            return tracked
        self._looks = {it.id: self._looks.get(it.id) or Looks() for it in tracked.tracks}
        pixels: Callable[[], Pixels] = cache(tracked.frame.pixels)
        # While the view is unsteady, tracks stand as they were, and their boxes show nothing.
        for track in (it for it in tracked.visible if it.last_seen_s == tracked.time_s):
            looks, shot = self._looks[track.id], Shot(track, tracked)
            if looks.wants(merit := merit_of(shot), tracked.time_s):
                view = vessel_view(pixels(), shot.shares())
                looks.add(merit, tracked.time_s, self._namer.embedder(view))
        return replace(tracked, tracks=[self._named(track, types) for track in tracked.tracks])

    def _named(self, track: Track, types: Types) -> Track:
        if (embedding := self._looks[track.id].embedding) is None:
            return track
        name = types.name(embedding, track.label, self._identify(track.id).ais_type)
        if name in (None, track.label):
            return track
        return replace(track, label=str(name), model_label=track.label)
