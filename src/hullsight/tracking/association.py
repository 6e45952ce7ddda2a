"""Decides which detection is which vessel. All the constants are log odds."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from hullsight.core.arrays import Floats, Ints
from hullsight.tracking.kalman import Filters
from hullsight.tracking.track import TrackedVessel

BENEFIT_OF_DOUBT = 9.0
"""For a vessel that was in the last frame, against the detection being of something else."""
DOUBT_BY_FRAMES = 2.5
DOUBT_BY_SECONDS = 3.0
MAX_DOUBT = 11.0
MAX_FIT = 1.0
"""Ships share lanes and sizes, so a close fit in three numbers must not excuse the fourth."""
SENIORITY = 2.5
"""A confirmed vessel's head start over a candidate."""
CHANCE = 5.0
"""What a match must be worth before it counts towards confirming a candidate."""


def match(
    vessels: Sequence[TrackedVessel],
    expected: Filters,
    cxcywh: Floats,
    strengths: Floats,
    clutter: Floats,
) -> tuple[Ints, Ints, Floats]:
    """The vessel and the detection of each match, and its worth as evidence for a candidate.

    A vessel that has long been hidden takes only a detection that fits closely. Any other starts a
    candidate, which `recognise` can judge better a few frames later.
    """
    frames, seconds, ids = np.array([(v.unseen_frames, v.unseen_s, v.id) for v in vessels]).T
    missed_s = seconds * (frames - 1) / frames
    doubts = DOUBT_BY_FRAMES * np.log(frames) + DOUBT_BY_SECONDS * np.log1p(missed_s)

    rows, columns, fits = expected.log_densities(cxcywh)
    doubts = np.minimum(doubts, MAX_DOUBT)[rows]
    odds = BENEFIT_OF_DOUBT + np.minimum(fits, MAX_FIT).sum(axis=1) - doubts - clutter[columns]
    # Among the pairs that could be, known vessels and strong detections have the first claim.
    claims = BENEFIT_OF_DOUBT + fits.sum(axis=1) - doubts / 2 + SENIORITY * (ids[rows] > 0)
    claims *= (odds > 0) * (1 + strengths[columns])

    gains, evidence = np.zeros((2, len(vessels), len(cxcywh)))
    gains[rows, columns], evidence[rows, columns] = claims, odds + doubts / 2 - CHANCE
    rows, columns = best_pairs(gains)
    return rows, columns, evidence[rows, columns]


def best_pairs(gains: Floats) -> tuple[Ints, Ints]:
    """The one-to-one pairs of rows and columns that gain the most, none of them at a loss."""
    rows, columns = linear_sum_assignment(np.minimum(-gains, 0))
    worthwhile = gains[rows, columns] > 0
    return rows[worthwhile], columns[worthwhile]
