"""Keeps one vessel's track, and says when it is believed and when it is forgotten."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.tracking.kalman import Filters, rescale
from hullsight.tracking.type_vote import TypeVote

Box = tuple[float, float, float, float]

MEMORY_S = 60.0
MOORED_MEMORY_S = 600.0
MOORED_AFTER_S = 20.0
HULL_MEMORY_S = 120.0
WHOLE = 0.8
"""A box narrower than this share of the hull shows only a part of it."""

# What a candidate needs to be confirmed.
PROOF_STRENGTH = 2.5
PROOF_EVIDENCE = 8.0
PROOF_S = 0.15
FAINT_PROOF_S = 2.0
MAX_NEWS = 32
SURE_S = 4.0
"""How long a track at the threshold must last to be sure. At twice the score, a quarter of it."""


@dataclass(frozen=True)
class Track:
    id: int
    """From 1, in order of confirmation, and never used twice by one tracker."""
    xyxy: Box
    """The smoothed box at the last sighting, in pixels."""
    score: float
    """The detector's score at the last sighting."""
    label: str
    """The class, voted over the whole track."""
    first_seen_s: float
    last_seen_s: float
    visible: bool
    """Whether a detection matched in this update."""
    velocity_px_s: tuple[float, float]
    """Of the box's centre: right and down."""
    news: tuple["Sighting", ...] = field(default=(), compare=False, repr=False)
    """This update's sighting. In the update that confirms it, those as a candidate come first."""
    is_sure: bool = True
    """Whether it has lasted too long, for its scores, to be a breaking wave or a wake."""
    model_label: str | None = None
    """The voted class, where a site's examples have given it another `label`."""


class Sighting(NamedTuple):
    time_s: float
    xyxy: Box
    detected: Box
    """The box before smoothing."""
    velocity_px_s: tuple[float, float]
    still: bool
    score: float
    strength: float
    """The score as a fraction of the model's threshold."""
    ballot: list[float]
    """What it says for each class."""


@dataclass(eq=False, slots=True)
class TrackedVessel:
    """A mere candidate until it has an id."""

    serial: int
    """Unlike the id, this counts candidates too."""
    state: Floats
    """Its row of `Filters.pack`, as at the last sighting."""
    first_seen_s: float
    last: Sighting
    vote: TypeVote
    id: int = 0
    hull: tuple[float, float] = (1.0, 1.0)
    """Its greatest recent width and height, which outlast a slide behind a bridge."""
    berth: Box | None = None
    """Where it lies, if it was moored when last seen whole."""
    news: list[Sighting] = field(default_factory=list)
    sightings: int = 0
    strength: float = 0.0
    """Summed over its sightings, each up to 1."""
    full_strength: float = 0.0
    """The same without that limit."""
    is_sure: bool = False
    evidence: float = 0.0
    """Log odds that its sightings are of one thing, and not a chain of false alarms."""
    age_s: float = 0.0
    unseen_s: float = 0.0
    unseen_frames: int = 0
    arrivals: int = 0
    """Other vessels confirmed since its last sighting."""

    def see(self, sighting: Sighting) -> None:
        x1, y1, x2, y2 = sighting.xyxy
        fade = math.exp(-self.unseen_s / HULL_MEMORY_S)
        self.hull = max(self.hull[0] * fade, x2 - x1, 1), max(self.hull[1] * fade, y2 - y1, 1)
        if x2 - x1 >= WHOLE * self.hull[0]:
            self.berth = sighting.xyxy if sighting.still and self.age_s >= MOORED_AFTER_S else None
        if len(self.news) > MAX_NEWS:
            del self.news[1::2]
        self.news.append(sighting)
        self.vote.add(sighting.ballot)
        self.sightings += 1
        self.strength += min(sighting.strength, 1)
        self.full_strength += sighting.strength
        self.is_sure |= self.age_s * (self.full_strength / self.sightings) ** 2 >= SURE_S
        self.last, self.unseen_s, self.unseen_frames, self.arrivals = sighting, 0.0, 0, 0

    def carry_on_from(self, hidden: "TrackedVessel") -> None:
        self.id, self.first_seen_s, self.age_s = hidden.id, hidden.first_seen_s, hidden.age_s
        self.hull = max(self.hull[0], hidden.hull[0]), max(self.hull[1], hidden.hull[1])
        self.berth, self.is_sure = hidden.berth, self.is_sure or hidden.is_sure
        if self.vote.is_like(hidden.vote):
            self.vote.add(hidden.vote.totals)

    def rescale(self, across: float, down: float) -> None:
        def scaled(values: tuple[float, ...]) -> Any:
            return tuple(map(mul, values, (across, down) * 2))

        def carried(it: Sighting) -> Sighting:
            xyxy, detected, velocity = map(scaled, (it.xyxy, it.detected, it.velocity_px_s))
            return it._replace(xyxy=xyxy, detected=detected, velocity_px_s=velocity)

        rescale(self.state, across, down)
        self.hull, self.berth = scaled(self.hull), self.berth and scaled(self.berth)
        self.last, self.news = carried(self.last), list(map(carried, self.news))

    @property
    def is_proven(self) -> bool:
        faint = self.strength < 0.7 * self.sightings
        return (
            self.strength >= PROOF_STRENGTH
            and self.evidence >= PROOF_EVIDENCE
            and self.age_s >= (FAINT_PROOF_S if faint else PROOF_S)
        )

    @property
    def is_forgotten(self) -> bool:
        if not self.id and self.unseen_frames > min(1 + self.sightings, 10):
            return True
        return self.unseen_s > (MOORED_MEMORY_S if self.berth else MEMORY_S)

    def to_track(self) -> Track:
        last, label, visible = self.last, self.vote.label, self.unseen_frames == 0
        return Track(
            self.id, last.xyxy, last.score, label, self.first_seen_s, last.time_s, visible,
            last.velocity_px_s, tuple(self.news), self.is_sure,
        )  # fmt: skip


def filters_of(vessels: Sequence[TrackedVessel]) -> Filters:
    return Filters.unpack(np.array([vessel.state for vessel in vessels]))
