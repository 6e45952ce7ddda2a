"""One picture, from a still or a video."""

from dataclasses import dataclass

from hullsight.core.arrays import Pixels


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Pixels
    source: str
    index: int = 0
    time_s: float | None = None
    """Seconds from the start of the stream, by its own timestamps. None for a still."""
