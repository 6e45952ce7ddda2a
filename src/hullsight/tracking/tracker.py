"""Follows vessels through detections: boxes in, tracks out."""

import math
from itertools import count, repeat, zip_longest

import numpy as np

from hullsight.core.arrays import Floats, Ints
from hullsight.core.boxes import from_cxcywh, ious, to_cxcywh
from hullsight.core.detections import Detections
from hullsight.tracking.association import match
from hullsight.tracking.camera_motion import MAX_LANDMARKS, CameraMotion
from hullsight.tracking.false_alarms import Clutter
from hullsight.tracking.kalman import Filters, move
from hullsight.tracking.reidentify import recognise
from hullsight.tracking.track import Sighting, Track, TrackedVessel, filters_of
from hullsight.tracking.type_vote import TypeVote, ballots

MAX_DETECTIONS = 1000
MAX_VESSELS = 2000
DUPLICATE_IOU = 0.5
LEAST_STRENGTH = 0.1
_NO_FILTERS = Filters.start(np.zeros((0, 4)))


def detection_floor(conf: float) -> float:
    """The threshold for a detector that feeds `Tracker(conf)`.

    Boxes below the model's own threshold keep tracks alive, and prove faint vessels in time.
    """
    return conf / 2


class Tracker:
    """Follows vessels through one camera's detections.

    `conf` is the score at which the model's boxes can be believed: its card's threshold.
    `type_conf` is the card's too, and matters only for a model with a general class.

    >>> tracker = Tracker()
    >>> for second in range(5):
    ...     box = np.array([[100.0 + 5 * second, 200, 180 + 5 * second, 230]])
    ...     ships = Detections(box, np.array([0.9]), np.array([0]), ("ferry",))
    ...     tracks = tracker.update(ships, time_s=second)
    >>> [(track.id, track.label, track.first_seen_s) for track in tracks]
    [(1, 'ferry', 0)]
    """

    def __init__(self, conf: float = 0.25, type_conf: float = 0.5) -> None:
        self.believe(conf, type_conf)
        self._shape: tuple[int, int] | None = None
        self._serials, self._ids = count(1), count(1)
        self._time_s = math.inf
        self.clear()

    def believe(self, conf: float, type_conf: float) -> None:
        """Take the thresholds of the model whose boxes come next."""
        self._conf, self._type_conf = max(conf, 1e-6), type_conf

    def clear(self) -> None:
        """End every track. Their ids are not used again."""
        self._vessels: list[TrackedVessel] = []
        self._camera_motion, self._clutter = CameraMotion(), Clutter()

    def rescale(self, across: float, down: float) -> None:
        """Carry the tracks over to another resolution of the same view."""
        self._camera_motion, self._clutter = CameraMotion(), Clutter()
        for vessel in self._vessels:
            vessel.rescale(across, down)

    def update(
        self, detections: Detections, time_s: float, shape: tuple[int, int] | None = None
    ) -> list[Track]:
        """The confirmed tracks that are still remembered. A missing id has ended for good.

        If the clock steps back, no time is taken to have passed. `shape` is the picture's width and
        height, by which it knows the boxes that show only a part of their vessel.
        """
        self._shape = shape
        step_s, self._time_s = max(time_s - self._time_s, 0), time_s
        self._grow_older(step_s)
        xyxy = detections.xyxy
        usable = np.isfinite(xyxy).all(axis=1) & (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
        usable &= detections.scores >= LEAST_STRENGTH * self._conf
        found = detections[usable.nonzero()[0][:MAX_DETECTIONS]]
        cxcywh = to_cxcywh(found.xyxy.astype(float))
        seen, taken, filters = self._follow(found, cxcywh, step_s)
        if len(taken) < len(found):
            fresh = _fresh(found.xyxy, taken)
            taken = np.concatenate([taken, fresh])
            filters = filters.followed_by(Filters.start(cxcywh[fresh]))
        if len(taken):
            self._record(seen, filters, found[taken])
        self._confirm()
        return self.tracks()

    def tracks(self) -> list[Track]:
        """The confirmed tracks, oldest first."""
        confirmed = sorted((v for v in self._vessels if v.id), key=lambda vessel: vessel.id)
        return [vessel.to_track() for vessel in confirmed]

    def in_view(self) -> list[TrackedVessel]:
        """All that the last update saw, candidates too: a recording can use them in hindsight."""
        return [vessel for vessel in self._vessels if not vessel.unseen_frames]

    def _grow_older(self, step_s: float) -> None:
        kept, strays = [], []
        for vessel in self._vessels:
            vessel.age_s += step_s
            vessel.unseen_s += step_s
            if vessel.id:
                vessel.news.clear()
            if not vessel.is_forgotten:
                vessel.unseen_frames += 1
                kept.append(vessel)
            elif not vessel.id:
                strays.append(vessel.last)
        if len(kept) > MAX_VESSELS:
            # The longest unseen go, but a flood of false alarms may take only half of the room.
            kept.sort(key=lambda vessel: vessel.unseen_s)
            candidates = [vessel for vessel in kept if not vessel.id][: MAX_VESSELS // 2]
            confirmed = [vessel for vessel in kept if vessel.id]
            kept = confirmed[: MAX_VESSELS - len(candidates)] + candidates
        self._vessels = kept
        self._clutter.next_frame(strays)

    def _follow(
        self, found: Detections, cxcywh: Floats, step_s: float
    ) -> tuple[list[TrackedVessel], Ints, Filters]:
        """The vessels that are among `found`, the detections that they took, and their filters."""
        if not self._vessels:
            return [], np.zeros(0, int), _NO_FILTERS
        expected = self._expect(cxcywh, step_s)
        clutter = self._clutter.doubts(cxcywh, found.scores)
        strengths = np.minimum(found.scores / self._conf, 1)
        rows, taken, evidence = match(self._vessels, expected, cxcywh, strengths, clutter)
        seen = [self._vessels[row] for row in rows.tolist()]
        for vessel, worth in zip(seen, evidence.tolist(), strict=True):
            vessel.evidence = max(vessel.evidence + worth, 0)
        return seen, taken, expected.take(rows).correct(cxcywh[taken])

    def _expect(self, cxcywh: Floats, step_s: float) -> Filters:
        """Where each vessel should be now, given its own motion and the camera's."""
        vessels = self._vessels
        expected = filters_of(vessels).predict(np.array([vessel.unseen_s for vessel in vessels]))
        steady = [row for row, v in enumerate(vessels) if v.sightings > 2 and v.unseen_frames < 3]
        landmarks = expected.take(np.array(steady[:MAX_LANDMARKS], int))
        variances = 1 / landmarks.mean(1 / landmarks.error_variance())
        shift = self._camera_motion.shift(
            landmarks.mean(landmarks.position), variances, cxcywh, step_s
        )
        if shift.any():
            expected.position[..., :2] += shift
            for vessel in vessels:
                move(vessel.state, shift)
        return expected

    def _record(self, seen: list[TrackedVessel], filters: Filters, found: Detections) -> None:
        """Give the vessels that were `seen` their sightings. Those left over start candidates."""
        sightings, blank = self._sightings(filters, found), self._blank_vote(found)
        for vessel, state, sighting in zip_longest(seen, filters.pack(), sightings):
            if vessel is None:
                serial, vote = next(self._serials), self._blank_vote(found)
                vessel = TrackedVessel(serial, state.copy(), self._time_s, sighting, vote)
                self._vessels.append(vessel)
            vessel.state[...] = state
            if not vessel.vote.is_like(blank):  # The model was changed.
                vessel.vote = self._blank_vote(found)
            vessel.see(sighting)

    def _blank_vote(self, found: Detections) -> TypeVote:
        return TypeVote(found.classes, None if found.probabilities is None else self._type_conf)

    def _confirm(self) -> None:
        newcomers = [vessel for vessel in self._vessels if not vessel.id and vessel.is_proven]
        if not newcomers:
            return
        hidden = [vessel for vessel in self._vessels if vessel.id and vessel.unseen_frames]
        for old, new in recognise(hidden, newcomers):
            new.carry_on_from(old)
            self._vessels.remove(old)
        arrivals = [vessel for vessel in newcomers if not vessel.id]
        for vessel in arrivals:
            vessel.id = next(self._ids)
        for vessel in hidden:
            vessel.arrivals += len(arrivals)

    def _sightings(self, filters: Filters, found: Detections) -> list[Sighting]:
        columns = zip(
            repeat(self._time_s),
            map(tuple, from_cxcywh(filters.mean(filters.position)).tolist()),
            map(tuple, found.xyxy.tolist()),
            map(tuple, filters.steadied().mean(filters.velocity)[:, :2].tolist()),
            filters.is_still().tolist(),
            found.scores.tolist(),
            (found.scores / self._conf).tolist(),
            ballots(found, self._shape).tolist(),
        )
        return list(map(Sighting._make, columns))


def _fresh(xyxy: Floats, taken: Ints) -> Ints:
    """The spare boxes, except a second one on a vessel, perhaps under another class."""
    is_spare = np.ones(len(xyxy), bool)
    is_spare[taken] = False
    [spare] = is_spare.nonzero()
    outranked = (spare[:, None] > np.arange(len(xyxy))) | ~is_spare
    doubled = (ious(xyxy[spare], xyxy) > DUPLICATE_IOU) & outranked
    fresh: Ints = spare[~doubled.any(axis=1)]
    return fresh
