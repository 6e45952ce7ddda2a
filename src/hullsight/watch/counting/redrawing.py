"""Tells which line or zone became which, when a camera's shapes are saved while vessels pass."""

from collections.abc import Iterable
from typing import TypeVar

import shapely

from hullsight.watch.site.layout import Line, Zone

LineOrZone = TypeVar("LineOrZone", Line, Zone)

_NEAR = 0.15
"""A shape with a new name is an old one if it lies this near, in shares of the sides."""


def predecessors(
    old: Iterable[LineOrZone], new: Iterable[LineOrZone]
) -> dict[LineOrZone, LineOrZone]:
    """The old shape of each new one that has any: in its place, else of its name, else nearby."""
    old, pairs = list(old), []
    for shape in new:
        for other in old:
            apart = shapely.hausdorff_distance(
                *map(shapely.MultiPoint, (shape.points, other.points))
            )
            is_renamed = shape.name != other.name
            if not is_renamed or apart <= _NEAR:
                pairs.append(((apart > 0, is_renamed, apart), shape, other))
    found: dict[LineOrZone, LineOrZone] = {}
    for _, shape, other in sorted(pairs, key=lambda pair: pair[0]):
        if shape not in found and other not in found.values():
            found[shape] = other
    return found


def same_direction(direction: str, old: Line, new: Line) -> str:
    """The new line's word for a way across the old one."""
    side = 1 if old.direction(1) == direction else -1
    (ax, ay), (bx, by) = ((x2 - x1, y2 - y1) for (x1, y1), (x2, y2) in (old.points, new.points))
    return new.direction(side if ax * bx + ay * by > 0 else -side)
