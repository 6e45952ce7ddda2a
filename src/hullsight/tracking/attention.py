"""Chooses the few windows of each frame that are worth a sharp look.

Vessels that are being followed come first. What room is left goes in turns to what moves, to a
sweep of the water, and to vessels that have not changed. The room is fixed, so glitter and rain
can waste it but not add to it.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Bools, Floats, Pixels
from hullsight.core.size import STRIDE
from hullsight.inference.predictor import Shape
from hullsight.inference.regions import Region
from hullsight.inference.strip import HEIGHT_PX, STEP_PX
from hullsight.tracking.background import Background
from hullsight.tracking.false_alarms import Masks, Polygon

USUAL_SHARE, MOST_SHARE = 0.3, 0.9
"""The windows' area over that of the whole-frame pass. Only vessels under way can raise it."""
LEAST_PASS_PX = 320 * 192
"""A smaller model gets the room of this one, or no window would fit."""
CELL_PX = 16
CONTEXT_PX = 24
"""What a window shows on each side of a vessel."""
MOTION_PX, PIECE_PX = 128, 320
"""The length of a window on something that moves, and of a piece of the sweep."""
RIM_PX = 24
"""What lies this near a window's edge may be cut by it, and has not been looked at."""
MOVING = 4.0
"""The background's surprise at which something is taken to move."""
AROUND = 15, 7
"""The cells across and down with which motion is compared."""

EXPLORE_EVERY_S = 0.15
MOTION_AGAIN_S = 1.0
"""Where motion led to nothing it waits, so that one bright wave does not hide a faint boat."""
CHECK_AGAIN_S = 0.25
SWEEP_BAND_S, SWEEP_REST_S = 3.0, 12.0
"""How soon the far band and the rest of the water are due again, if there is room."""
BAND_MEMORY_S = 600.0
BAND_CELLS = 3
_OUTWARDS = np.array([-1, -1, 1, 1])


@dataclass(frozen=True, eq=False)
class Leads:
    """Where vessels are expected in a frame, each as boxes [N, 4] within the picture."""

    followed: Floats
    """Small vessels that were in the last frame, and would be missed without a look."""
    doubtful: Floats
    """Candidates, and vessels that have only just been missed. The likeliest are first."""
    quiet: Floats
    """Small vessels that have not changed since they were looked at, or have long been hidden."""
    hulls: Floats
    """Large vessels, which are not searched for small ones."""


class WindowChooser:
    """Remembers when each cell of a picture of `shape` was last looked at."""

    def __init__(self, shape: Shape, whole_pass_px: int, sweeps: bool) -> None:
        self._shape, self._sweeps = shape, sweeps
        self._usual_px, self._most_px = (
            round(share * max(whole_pass_px, LEAST_PASS_PX) / HEIGHT_PX / STEP_PX) * STEP_PX
            for share in (USUAL_SHARE, MOST_SHARE)
        )
        columns, rows = (math.ceil(side / CELL_PX) for side in shape)
        self._cell = np.divide(shape, (columns, rows))
        self._background = Background(columns, rows)
        self._looked_s = np.zeros((rows, columns))
        self._had_vessel_s = np.full((rows, 1), -np.inf)
        self._masks, self._water = Masks(), np.ones((rows, columns), bool)
        self._now_s, self._explored_s, self._turn = 0.0, -math.inf, 0
        self._windows: list[Region] = []

    def choose(
        self, pixels: Pixels, leads: Leads, masks: Masks, step_s: float, is_glance: bool = False
    ) -> list[Region]:
        """The windows of the next frame, which comes `step_s` after the last.

        A glance stands for several frames, so what moves gets the room that it would have in all.
        """
        self._now_s, self._windows = self._now_s + step_s, []
        for xyxy in leads.followed:
            self._had_vessel_s[self._cells(xyxy)[0]] = self._now_s
        # However many vessels there are, the doubtful and the search each keep this much room.
        spare_px = min(PIECE_PX, self._usual_px // 2)
        self._take(self._around(self._stalest_first(leads.followed)), self._most_px - 2 * spare_px)
        room_px = max(self._usual_px, (self._used_px + 2 * spare_px) // STEP_PX * STEP_PX)
        self._take(self._around(leads.doubtful), room_px - spare_px)
        if self._now_s - self._explored_s >= EXPLORE_EVERY_S:
            self._background.update(pixels, self._now_s - self._explored_s)
            self._explored_s = self._now_s
            self._take(self._explore(leads, masks), room_px)
            if is_glance:
                moving = self._on_motion(self._searched(masks, leads.hulls))
                self._take(moving, self._used_px + self._usual_px)
        return self._windows

    def moves(self, xyxy: Floats) -> Bools:
        """Whether each box lies on something that is not part of the background."""
        surprise = self._background.surprise
        return np.array([surprise[self._cells(box)].max(initial=0) >= MOVING for box in xyxy], bool)

    @property
    def _used_px(self) -> int:
        return sum(window.right - window.left for window in self._windows)

    def _take(self, windows: Iterable[Region], room_px: int) -> None:
        """Take windows until one does not fit. Each is chosen knowing those before it."""
        for window in windows:
            if self._used_px + window.right - window.left > room_px:
                return
            self._windows.append(window)
            edges = np.array([window.left, window.top, window.right, window.bottom])
            has_rim = edges != (0, 0, *self._shape)
            inner = (edges - has_rim * RIM_PX * _OUTWARDS) / np.tile(self._cell, 2)
            left, top, right, bottom = inner.round().astype(int)
            self._looked_s[top:bottom, left:right] = self._now_s

    def _explore(self, leads: Leads, masks: Masks) -> Iterator[Region]:
        """A window from each source in turn, starting with another one each time."""
        searched = self._searched(masks, leads.hulls)
        due = leads.quiet[self._ages_s(leads.quiet) >= CHECK_AGAIN_S]
        sweep = self._sweep(searched, min(PIECE_PX, self._usual_px // 2))
        sources = deque([self._on_motion(searched), sweep, self._around(self._stalest_first(due))])
        self._turn += 1
        sources.rotate(self._turn)
        while sources:
            source = sources.popleft()
            if window := next(source, None):
                yield window
                sources.append(source)

    def _around(self, boxes: Floats) -> Iterator[Region]:
        """A window for each box that has none yet."""
        roomy = geometry.clip(boxes + CELL_PX * _OUTWARDS, *self._shape)
        for xyxy, (left, top, right, bottom) in zip(boxes, roomy.tolist(), strict=True):
            if not any(
                it.left <= left and it.top <= top and right <= it.right and bottom <= it.bottom
                for it in self._windows
            ):
                length = math.ceil((xyxy[2] - xyxy[0] + 2 * CONTEXT_PX) / STRIDE) * STRIDE
                yield self._window(geometry.centres(xyxy), max(length, HEIGHT_PX))

    def _on_motion(self, searched: Bools) -> Iterator[Region]:
        """What moves alone comes before one glint or raindrop among many."""
        surprise = self._background.surprise
        salience = searched * (surprise >= MOVING) * surprise / (1 + cv2.blur(surprise, AROUND))
        while True:
            salience[self._now_s - self._looked_s < min(MOTION_AGAIN_S, self._now_s)] = 0
            if not salience.any():
                return
            yield self._window(self._peak(salience), MOTION_PX)

    def _sweep(self, searched: Bools, length: int) -> Iterator[Region]:
        """The far band is the top of the marked water, and each row that had small vessels."""
        is_far = self._now_s - self._had_vessel_s < BAND_MEMORY_S
        if self._masks.water:
            is_far = is_far | (self._water.cumsum(axis=0) <= BAND_CELLS)
        urgency = searched / np.where(is_far, SWEEP_BAND_S, SWEEP_REST_S)
        piece = (length - 2 * RIM_PX) // CELL_PX, (HEIGHT_PX - 2 * RIM_PX) // CELL_PX
        while self._sweeps:
            lateness = cv2.blur((self._now_s - self._looked_s) * urgency, piece)
            if lateness.max() < 1:
                return
            yield self._window(self._peak(np.asarray(lateness)), length)

    def _searched(self, masks: Masks, hulls: Floats) -> Bools:
        if masks != self._masks:
            water = self._cells_under(masks.water) if masks.water else np.ones_like(self._water)
            self._masks, self._water = masks, water & ~self._cells_under(masks.ignore)
        # A boat stands above the water that it floats on, and a cell may be only partly masked.
        searched = cv2.dilate(self._water.astype(np.uint8), np.ones((3, 3))) > 0
        for xyxy in hulls:
            searched[self._cells(xyxy)] = False
        return searched

    def _cells_under(self, outlines: Sequence[Polygon]) -> Bools:
        cells = np.zeros(self._water.shape, np.uint8)
        for outline in outlines:
            cv2.fillPoly(cells, [np.multiply(outline, cells.shape[::-1]).astype(np.int32)], 1)
        return cells > 0

    def _stalest_first(self, boxes: Floats) -> Floats:
        return boxes[np.argsort(-self._ages_s(boxes), kind="stable")]

    def _ages_s(self, boxes: Floats) -> Floats:
        """The time since the middle of each box was looked at."""
        columns, rows = ((geometry.centres(boxes) - 0.5).clip(0) / self._cell).astype(int).T
        return np.asarray(self._now_s - self._looked_s[rows, columns])

    def _cells(self, xyxy: Floats) -> tuple[slice, slice]:
        """The rows and columns that a box within the picture touches."""
        left, top, right, bottom = (xyxy.reshape(2, 2) / self._cell).astype(int).flat
        return slice(top, bottom + 1), slice(left, right + 1)

    def _peak(self, cells: Floats) -> Floats:
        row, column = np.unravel_index(cells.argmax(), cells.shape)
        return np.asarray((np.array([column, row]) + 0.5) * self._cell)

    def _window(self, middle: Floats, length: int) -> Region:
        """On the network's finest grid, so that a moored boat's box does not waver with it."""
        sides = np.minimum((length, HEIGHT_PX), self._shape)
        corner = (((middle - sides / 2) / 8).round() * 8).clip(0, self._shape - sides).astype(int)
        return Region(*corner.tolist(), *(corner + sides).tolist())
