"""Boxes over a whole recording, as MOTChallenge files hold them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hullsight.core.arrays import Bools, Floats, Ints

MAX_GAP_S = 45.0


@dataclass(frozen=True, eq=False)
class Rows:
    """One row for each box."""

    frames: Ints
    """From 1."""
    ids: Ints
    xyxy: Floats
    scores: Floats

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, chosen: Bools | Ints | slice) -> "Rows":
        return Rows(self.frames[chosen], self.ids[chosen], self.xyxy[chosen], self.scores[chosen])

    def by_frame(self, frames: Ints) -> Iterator["Rows"]:
        """The rows of each of `frames` in turn, which may be none."""
        rows = self[np.argsort(self.frames, kind="stable")]
        starts, stops = (np.searchsorted(rows.frames, frames, side) for side in ("left", "right"))
        return (rows[start:stop] for start, stop in zip(starts, stops, strict=True))


def fill_gaps(rows: Rows, times_s: Floats) -> Rows:
    """Add rows along a straight line wherever a track is missing for up to 45 s.

    `times_s[n]` is the time of frame n + 1. The result is in order of frame, then of id.
    """
    rows = rows[np.lexsort((rows.frames, rows.ids))]
    # Each row stands for itself and for the frames that are missing after it.
    spans = np.ones(len(rows), int)
    missing_s = times_s[rows.frames[1:] - 2] - times_s[rows.frames[:-1] - 1]
    bridged = (np.diff(rows.ids) == 0) & (missing_s <= MAX_GAP_S + 1e-6)
    spans[:-1][bridged] = np.diff(rows.frames)[bridged]

    index = np.repeat(np.arange(len(rows)), spans)
    steps = np.arange(len(index)) - np.repeat(np.cumsum(spans) - spans, spans)
    before, after = rows[index], rows[index + (steps > 0)]
    frames = before.frames + steps
    start_s = times_s[before.frames - 1]
    share = (times_s[frames - 1] - start_s) / np.maximum(times_s[after.frames - 1] - start_s, 1e-9)
    xyxy = before.xyxy + share[:, None] * (after.xyxy - before.xyxy)
    filled = Rows(frames, before.ids, xyxy, np.minimum(before.scores, after.scores))
    return filled[np.lexsort((filled.ids, filled.frames))]
