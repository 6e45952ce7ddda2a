"""Boxes over a whole recording, as MOTChallenge files hold them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from hullsight.core.arrays import Bools, Floats, Ints

MAX_GAP_S = 45.0


@dataclass(frozen=True, eq=False)
class Rows:
    """One row for each box."""

    frames: Ints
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


def fill_gaps(rows: Rows, time_of: Callable[[Ints], Floats]) -> Rows:
    """Add rows along a straight line wherever a track is missing for up to 45 s.

    `time_of` turns frame numbers into seconds. The result is in order of frame, then of id.
    """
    rows = rows[np.lexsort((rows.frames, rows.ids))]
    # Each row stands for itself and for the frames that are missing after it.
    spans = np.ones(len(rows), int)
    missing_s = time_of(rows.frames[1:] - 1) - time_of(rows.frames[:-1])
    bridged = (np.diff(rows.ids) == 0) & (missing_s <= MAX_GAP_S + 1e-6)
    spans[:-1][bridged] = np.diff(rows.frames)[bridged]

    index, steps = repeats(spans)
    before, after = rows[index], rows[index + (steps > 0)]
    frames = before.frames + steps
    start_s = time_of(before.frames)
    share = (time_of(frames) - start_s) / np.maximum(time_of(after.frames) - start_s, 1e-9)
    xyxy = before.xyxy + share[:, None] * (after.xyxy - before.xyxy)
    filled = Rows(frames, before.ids, xyxy, np.minimum(before.scores, after.scores))
    return filled[np.lexsort((filled.ids, filled.frames))]


def repeats(counts: Ints) -> tuple[Ints, Ints]:
    """Each index as many times as `counts` says, and which of its repeats each one is.

    >>> repeats(np.array([2, 1, 3]))
    (array([0, 0, 1, 2, 2, 2]), array([0, 1, 0, 0, 1, 2]))
    """
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) - (np.cumsum(counts) - counts)[index]
