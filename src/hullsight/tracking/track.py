"""One vessel, as the tracker knows it now."""

from dataclasses import dataclass

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Track:
    id: int
    """From 1, in order of confirmation, and never used twice by one tracker."""
    xyxy: Box
    """The smoothed box at the last sighting, in pixels."""
    score: float
    """The detector's score at the last sighting."""
    label: str
    """The class, voted over the whole track."""
    first_seen_s: float
    last_seen_s: float
    visible: bool
    """Whether a detection matched in this update."""
    velocity_px_s: tuple[float, float]
    """Of the box's centre: right and down."""
