"""Defines what is drawn on a camera's picture, from (0, 0), top left, to (1, 1)."""

import math
from typing import Annotated, Self

import shapely
from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from hullsight.watch.tables import Name, SettingsTable, Share, require_unique

Point = tuple[Share, Share]


def _check_outline(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if len(set(points)) < 3 or not shapely.Polygon(points).is_valid:
        raise ValueError("give three or more corners, in order, so that the sides do not cross")
    return points


PolygonPoints = Annotated[tuple[Point, ...], Field(max_length=200), AfterValidator(_check_outline)]


class Directions(SettingsTable):
    """The site's own words for the ways across a line, as they look in the picture."""

    left: Name | None = None
    right: Name | None = None
    up: Name | None = None
    down: Name | None = None


class Line(SettingsTable):
    name: Name
    points: tuple[Point, Point]
    directions: Directions = Directions()

    @model_validator(mode="after")
    def _check(self) -> Self:
        (x1, y1), (x2, y2) = self.points
        length = math.hypot(x2 - x1, y2 - y1)
        sideways, upright = self._named_axes
        if length < 0.01:
            raise ValueError("the line's two points must lie apart")
        if sideways and upright:
            raise ValueError("in directions, name either left and right, or up and down")
        if sideways and abs(y2 - y1) < 0.1 * length:
            raise ValueError("vessels cross a level line up and down: name those in directions")
        if upright and abs(x2 - x1) < 0.1 * length:
            raise ValueError("vessels cross an upright line left and right: name those instead")
        return self

    def direction(self, side: int) -> str:
        """The way to `side`, where 1 is on the right of someone who goes from point 1 to 2."""
        (x1, y1), (x2, y2) = self.points
        right, down = side * (y1 - y2), side * (x2 - x1)
        sideways, upright = self._named_axes
        if sideways or (not upright and abs(right) >= abs(down)):
            way = "right" if right > 0 else "left"
        else:
            way = "down" if down > 0 else "up"
        return getattr(self.directions, way) or way

    @property
    def _named_axes(self) -> tuple[bool, bool]:
        named = self.directions
        return bool(named.left or named.right), bool(named.up or named.down)


LINES = TypeAdapter(tuple[Line, ...])
"""To and from the JSON in which the store has them."""


class Zone(SettingsTable):
    name: Name
    points: PolygonPoints


class CameraLayout(SettingsTable):
    lines: tuple[Line, ...] = Field((), max_length=50)
    zones: tuple[Zone, ...] = Field((), max_length=50)
    water: tuple[PolygonPoints, ...] = Field((), max_length=50)
    """If any are given, only vessels that float within them are followed."""
    ignore: tuple[PolygonPoints, ...] = Field((), max_length=50)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        require_unique((line.name for line in self.lines), "lines")
        require_unique((zone.name for zone in self.zones), "zones")
        return self
