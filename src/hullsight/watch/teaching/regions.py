"""Works out the rectangles of a frame about which nobody has said anything."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
import shapely

from hullsight.core.arrays import Bools, Floats
from hullsight.tracking.false_alarms import Masks, Polygon

MASK_CELLS = 48, 27


@lru_cache  # A camera's frames share their masks.
def unmasked_cells(masks: Masks, width: int, height: int) -> Floats:
    """Rectangles [N, 4] that lie wholly on the water, and under no ignore mask."""
    water = _union(masks.water) if masks.water else shapely.box(0, 0, 1, 1)
    shown = water.difference(_union(masks.ignore)).buffer(1e-6)
    xs, ys = (np.linspace(0, 1, count + 1) for count in MASK_CELLS)
    cells = shapely.box(xs[:-1], ys[:-1, None], xs[1:], ys[1:, None])
    return _rectangles(shapely.covers(shown, cells), (xs * width).round(), (ys * height).round())


def unknown_regions(known: Floats, doubted: Floats, width: int, height: int) -> Floats:
    """Rectangles [M, 4] that tile all that is outside the `known` boxes or in a `doubted` one."""
    limits = np.array([width, height] * 2)
    corners = np.vstack([known, doubted, [0, 0, width, height]]).clip(0, limits)
    xs, ys = np.unique(corners[:, ::2]), np.unique(corners[:, 1::2])
    is_unknown = np.ones((len(ys) - 1, len(xs) - 1), bool)
    for index, (left, top, right, bottom) in enumerate(corners[:-1]):
        rows, columns = np.searchsorted(ys, (top, bottom)), np.searchsorted(xs, (left, right))
        is_unknown[slice(*rows), slice(*columns)] = index >= len(known)
    return _rectangles(is_unknown, xs, ys)


def _union(outlines: tuple[Polygon, ...]) -> shapely.Geometry:
    return shapely.union_all([shapely.make_valid(shapely.Polygon(each)) for each in outlines])


def _rectangles(cells: Bools, xs: Floats, ys: Floats) -> Floats:
    """Join the marked cells of a grid along each row, and then equal runs down the rows."""
    found: list[list[float]] = []
    above: dict[tuple[int, int], list[float]] = {}
    edges = np.diff(cells, prepend=False, append=False)
    for row, (top, bottom) in zip(edges, pairwise(ys), strict=True):
        ends = row.nonzero()[0].reshape(-1, 2)
        runs = {}
        for start, stop in ends.tolist():
            if not (rectangle := above.get((start, stop))):
                found.append(rectangle := [xs[start], top, xs[stop], bottom])
            rectangle[3], runs[start, stop] = bottom, rectangle
        above = runs
    return np.array(found, np.float32).reshape(-1, 4)
