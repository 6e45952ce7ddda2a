"""Giving a still its finest passes only in the windows that promise a small boat.

Most of a picture is sky, land or empty water. A place is promising if a coarser pass had the
faintest idea of a boat there, or if it holds a speck that stands out from its surroundings. So a
lone boat on open water is found although the coarser passes are blind to it.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import cv2
import numpy as np

from hullsight.core import boxes as geometry
from hullsight.core.arrays import Floats, Pixels
from hullsight.core.detections import Detections
from hullsight.inference.predictor import Predictor, Shape, shape_of
from hullsight.inference.regions import Passes, Region
from hullsight.inference.tiling import into_tiles

# In pixels as the network sees them.
WINDOW_PX = 512, 256
RIM_PX = 16
"""What lies this near a window's edge may be cut by it, and has not been looked at."""
LONGEST_HINT_PX = 320

WINDOWS = 3
"""For each pass. Together they cost 1.6 whole-frame passes of 640x384."""
FAINTEST_HINT = 0.002
CELL_PX = 16
AROUND = 9, 5
"""The cells across and down with which a speck is compared."""
GRAIN = 4
"""The contrast that even calm water has, in levels of 255."""
SPECK_WEIGHT = 0.005


def detect_where_promising(
    predictor: Predictor, pixels: Pixels, regions: Sequence[Region]
) -> Detections:
    """The whole-frame pass, all of the first of the `finer_passes`, and windows of the others."""
    passes = Passes(predictor, pixels, FAINTEST_HINT)
    # Windows cannot replace the first: it finds ships that the whole-frame pass takes for land.
    passes.add(into_tiles(regions[:1], predictor.card.size))
    if not regions[1:]:
        return passes.result()
    specks = _specks(pixels)
    for region in regions[1:]:
        hints = _hints(passes.hints, region.scale, specks.shape)
        promise = np.sqrt(hints) + specks
        is_sure = hints >= predictor.card.conf
        windows = _best_windows(promise, shape_of(pixels), region.scale)
        chosen = list(islice(windows, WINDOWS))
        # A marina gets as many as it takes to see every boat that is known of.
        while promise[is_sure].any():
            chosen.append(next(windows))
        passes.add(chosen)
    return passes.result()


def _specks(pixels: Pixels) -> Floats:
    """How much the sharpest detail of each cell stands out from that of the cells around it."""
    side = CELL_PX // 2
    width, height = (math.ceil(px / 2) for px in shape_of(pixels))
    half = cv2.resize(pixels, (width, height))
    contrast = cv2.absdiff(half, cv2.blur(half, (9, 9)))
    contrast = np.pad(contrast, ((0, -height % side), (0, -width % side), (0, 0)))
    by_row = contrast.reshape(-1, side, contrast.shape[1] * 3).max(axis=1)
    peaks = by_row.reshape(len(by_row), -1, side * 3).max(axis=2).astype(np.float32)
    excess = np.maximum(peaks / (cv2.blur(peaks, AROUND) + GRAIN) - 1, 0)
    return np.asarray(SPECK_WEIGHT * excess**2)


def _hints(found: Detections, scale: float, cells: tuple[int, ...]) -> Floats:
    """The best score in each cell, of the boxes that are small enough for a window."""
    small = found[geometry.sides(found.xyxy).max(axis=1) * scale <= LONGEST_HINT_PX]
    columns, rows = (geometry.centres(small.xyxy) // CELL_PX).astype(int).T
    scores = np.zeros(cells, np.float32)
    np.maximum.at(scores, (rows.clip(0, cells[0] - 1), columns.clip(0, cells[1] - 1)), small.scores)
    return scores


def _best_windows(promise: Floats, shape: Shape, scale: float) -> Iterator[Region]:
    """Equal windows, each on the most `promise` that is left. Their cells are cleared in it."""
    size = np.minimum(np.divide(WINDOW_PX, scale).round().astype(int), shape)
    cells = ((np.subtract(WINDOW_PX, 2 * RIM_PX) / scale) // CELL_PX).astype(int)
    # Cells count for more in the middle, so that a lone boat has water on all sides.
    across, down = (1 + np.hanning(count) / 3 for count in cells)
    while promise.any():
        sums = cv2.sepFilter2D(promise, -1, across, down, borderType=cv2.BORDER_CONSTANT)
        first = np.array(cv2.minMaxLoc(sums)[3]) - cells // 2
        (column, row), (end_column, end_row) = first.clip(0), first + cells
        promise[row:end_row, column:end_column] = 0
        corner = ((first + cells / 2) * CELL_PX - size / 2).astype(int).clip(0, shape - size)
        (left, top), (right, bottom) = corner.tolist(), (corner + size).tolist()
        yield Region(left, top, right, bottom, scale)
