"""Predicts where each vessel will be next, with a bank of Kalman filters.

A moored barge, a jet ski and a ship seen from a rolling boat differ in agility by ten orders of
magnitude, and no one Kalman filter suits them all. So each of a box's four numbers (centre x and y,
width, height) has a bank of constant-velocity filters, from still to wild. Each filter knows how
wrong it has been lately, and counts for as much as it has been right. The filters never mix, so the
steady ones keep a vessel's course through any wobble, ready for when it is hidden.
"""

from typing import NamedTuple

import numpy as np

from hullsight.core.arrays import Bools, Floats, Ints

# In box sizes and seconds: the spread of the speed at first sight; the variance that velocity and
# position gain in a second; and the filter's share of belief at first sight, and after a long gap.
_FIRST_SPEED, _VELOCITY_NOISE, _POSITION_NOISE, _FIRST_BELIEF, _LATER_BELIEF = np.array(
    [
        (0.00, 0.00, 5e-5, 0.20, 0.150),  # moored
        (0.05, 2e-8, 1e-6, 0.20, 0.250),  # the long-run course
        (0.10, 3e-6, 1e-5, 0.20, 0.350),  # a ship under way
        (0.30, 3e-4, 1e-4, 0.15, 0.200),  # turning, or sliding into view
        (1.50, 3e-2, 1e-3, 0.15, 0.030),  # a launch
        (4.00, 3.00, 1e-2, 0.05, 0.010),  # a jet ski
        (15.0, 3e02, 1e-1, 0.02, 0.005),  # seen from a rolling boat
        (0.00, 0.00, 2e-1, 0.03, 0.005),  # restless, but going nowhere
    ]
).T[..., None]
_COURSE, _UNDER_WAY = 1, 2
_ONLY = np.eye(len(_FIRST_BELIEF))
"""Each row is all belief in one filter."""
_SIZE_OF = np.array([2, 3, 2, 3])
"""The side by which each of a box's four numbers is measured."""

JITTER = 0.04
"""A detector's usual error, in box sizes. Each filter learns its own multiple of this."""
JITTER_PX = 0.4
BELIEF_MEMORY_S = 30.0
SURPRISE_RATE = 0.1
MAX_SURPRISE_STEP = 12.0
MIN_SURPRISE = 0.3
REACH_SIGMAS = 7.0


class Filters(NamedTuple):
    """The banks of N vessels. Each field is [N, filter, 4], in pixels and seconds."""

    position: Floats
    velocity: Floats
    position_variance: Floats
    covariance: Floats
    velocity_variance: Floats
    jitter_variance: Floats
    surprise: Floats
    """Recent squared errors, as a multiple of what the filter expected."""
    belief: Floats

    @classmethod
    def start(cls, cxcywh: Floats) -> "Filters":
        new = cls(*np.zeros((len(cls._fields), len(cxcywh), len(_FIRST_BELIEF), 4)))
        new.position[:] = cxcywh[:, None]
        new.position_variance[:] = new.jitter_variance[:] = _jitter_variance(cxcywh)
        new.velocity_variance[:] = (_FIRST_SPEED * _motion_scale(cxcywh)) ** 2
        new.surprise[:], new.belief[:] = 1, _FIRST_BELIEF
        return new

    @classmethod
    def unpack(cls, states: Floats) -> "Filters":
        # NumPy is quicker on fields that are in one piece.
        return cls(*states.swapaxes(0, 1).copy())

    def pack(self) -> Floats:
        """One array, [N, field, filter, 4], so that each vessel can keep its own part."""
        return np.array(self).swapaxes(0, 1)

    def followed_by(self, others: "Filters") -> "Filters":
        return Filters(*map(np.concatenate, zip(self, others, strict=True)))

    def take(self, rows: Ints) -> "Filters":
        return Filters(*[field.take(rows, axis=0) for field in self])

    def mean(self, values: Floats) -> Floats:
        """Weigh each filter's value by the belief in it: [N, 4]."""
        mean: Floats = np.einsum("nkc,nkc->nc", self.belief, values)
        return mean

    def error_variance(self) -> Floats:
        """How far from its position each filter expects a detection."""
        return (self.position_variance + self.jitter_variance) * self.surprise

    def steadied(self) -> "Filters":
        """With all belief in the steadiest filter that keeps up.

        The best filter for the next frame may be chasing a wobble, and its velocity with it.
        """
        variance = self.error_variance()
        keeps_up = variance < 2 * self.mean(variance)[:, None] + 3 * self.jitter_variance
        steadiest = _UNDER_WAY + keeps_up[:, _UNDER_WAY:].argmax(axis=1)
        return self._replace(belief=_ONLY.take(steadiest, axis=0).swapaxes(1, 2))

    def is_still(self) -> Bools:
        """Whether each long-run course would take two minutes to cover the vessel's length."""
        speed = np.abs(self.velocity[:, _COURSE, :2]).max(axis=1)
        still: Bools = speed * 120 < self.position[:, _COURSE, 2:].max(axis=1)
        return still

    def predict(self, seconds: Floats) -> "Filters":
        """Look ahead from each vessel's last sighting."""
        t = seconds[:, None, None]
        scale = _motion_scale(self.mean(self.position)) ** 2
        gained = _VELOCITY_NOISE * scale * t
        covariance = self.covariance + t * (self.velocity_variance + gained / 2)
        spread = 2 * self.covariance + t * (self.velocity_variance + gained / 3)
        kept = np.exp(-t / BELIEF_MEMORY_S)
        return self._replace(
            position=self.position + t * self.velocity,
            position_variance=self.position_variance + t * (spread + _POSITION_NOISE * scale),
            covariance=covariance,
            velocity_variance=self.velocity_variance + gained,
            belief=kept * self.belief + (1 - kept) * _LATER_BELIEF,
        )

    def correct(self, cxcywh: Floats) -> "Filters":
        """Take in one detection for each vessel."""
        error = cxcywh[:, None] - self.position
        variance = self.position_variance + self.jitter_variance
        position_gain, velocity_gain = self.position_variance / variance, self.covariance / variance
        belief = self.belief * student_density(error, variance * self.surprise) + 1e-300
        surprise = np.minimum(error**2 / variance, MAX_SURPRISE_STEP * self.surprise)
        surprise = self.surprise + SURPRISE_RATE * (surprise - self.surprise)
        return Filters(
            position=self.position + position_gain * error,
            velocity=self.velocity + velocity_gain * error,
            position_variance=self.position_variance * (1 - position_gain),
            covariance=self.covariance * (1 - position_gain),
            velocity_variance=self.velocity_variance - velocity_gain * self.covariance,
            jitter_variance=_jitter_variance(cxcywh).repeat(len(_FIRST_BELIEF), axis=1),
            surprise=np.maximum(surprise, MIN_SURPRISE),
            belief=belief / belief.sum(axis=1, keepdims=True),
        )

    def log_densities(self, cxcywh: Floats) -> tuple[Ints, Ints, Floats]:
        """The vessel and the detection of each pair worth a look, and log densities, [pair, 4].

        A density is per box size, so it is the same at any scale.
        """
        variance = self.error_variance()
        sizes = cxcywh.take(_SIZE_OF, axis=1)
        rows, columns = self._within_reach(cxcywh, variance)
        each = student_density(cxcywh[columns, None] - self.position[rows], variance[rows])
        mixed = np.einsum("nkc,nkc->nc", self.belief[rows], each) * sizes[columns]
        return rows, columns, np.log(mixed + 1e-300)

    def _within_reach(self, cxcywh: Floats, variance: Floats) -> tuple[Ints, ...]:
        # As [x or y, filter, N], since NumPy is slow along a short last axis.
        centre, belief, variance = (
            it.T[:2].copy() for it in (self.position, self.belief, variance)
        )
        spread = np.sqrt(variance)
        peaks = belief / spread
        # A filter whose peak is a tiny part of the highest cannot make a match.
        counts = peaks > 1e-4 * peaks.max(axis=1, keepdims=True)
        reach = np.where(counts, REACH_SIGMAS * spread, -np.inf)
        low, high = (centre - reach).min(axis=1), (centre + reach).max(axis=1)
        found = cxcywh.T[:2, None].copy()
        inside = (found > low[..., None]) & (found < high[..., None])
        return np.divmod(np.flatnonzero(inside[0] & inside[1]), len(cxcywh))


def student_density(error: Floats | float, variance: Floats | float) -> Floats:
    """Student's t with five degrees of freedom: detectors err far more often than a Gaussian."""
    base = 1 + error * error / (5 * variance)
    density: Floats = 0.38 / (np.sqrt(variance) * base * base * base)
    return density


def _jitter_variance(cxcywh: Floats) -> Floats:
    return (JITTER * cxcywh.take(_SIZE_OF, axis=1)[:, None]) ** 2 + JITTER_PX**2


def _motion_scale(cxcywh: Floats) -> Floats:
    """Vessels move sideways by their long side, and hardly change in height."""
    scale: Floats = np.maximum(cxcywh.take(_SIZE_OF, axis=1), np.maximum(cxcywh[:, 3:], 1))
    scale[:, 3] /= 2
    return scale[:, None]


def move(state: Floats, shift: Floats) -> None:
    """Shift one vessel's packed filters across the picture, in place."""
    state[0, :, :2] += shift


def rescale(state: Floats, across: float, down: float) -> None:
    """Stretch one vessel's packed filters with the picture, in place."""
    scale = np.array([across, down] * 2)
    state[:2] *= scale  # Position and velocity.
    state[2:6] *= scale**2  # Their variances, and the jitter's.
