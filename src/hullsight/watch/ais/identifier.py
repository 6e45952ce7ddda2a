"""From one camera's tracks to their identities."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hullsight.watch.ais.feed import Feed
from hullsight.watch.ais.identity import AisStatus, Identity
from hullsight.watch.ais.settings import Calibration

if TYPE_CHECKING:
    from hullsight.tracking.track import Track


class Identifier:
    def __init__(self, calibration: Calibration, feed: Feed | None = None) -> None:
        self._feed = feed

    def update(self, tracks: Sequence["Track"], unix_s: float, size: tuple[int, int]) -> None:
        """Take the tracker's whole answer for a frame of `size` (width, height)."""

    def identify(self, track_id: int) -> Identity:
        """The best answer so far. An ended track keeps its last one for a while."""
        return Identity(AisStatus.FEED_DOWN if self._feed else None)
