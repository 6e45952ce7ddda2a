"""Turns one camera's tracks into events. It knows nothing of threads, streams or the store."""

import logging
import math
from collections import Counter
from typing import TYPE_CHECKING

from hullsight.tracking.track import Track
from hullsight.tracking.video import TrackedFrame
from hullsight.tracking.view_change import ViewState
from hullsight.watch.calibration.settings import Calibration
from hullsight.watch.counting.alerts import CameraAlerts
from hullsight.watch.counting.casebook import Casebook
from hullsight.watch.counting.photos import Shot, camera_event
from hullsight.watch.counting.tally import Tally
from hullsight.watch.counting.track_events import LOST_FROM_SIGHT, TrackEvents
from hullsight.watch.counting.track_names import TrackNames
from hullsight.watch.counting.type_filter import TypeFilter
from hullsight.watch.events.event import EventKind, Identity, Record, new_id
from hullsight.watch.examples.namer import Namer
from hullsight.watch.site.layout import CameraLayout
from hullsight.watch.site.settings import CameraSettings

if TYPE_CHECKING:
    from hullsight.watch.ais.feed import Feed
    from hullsight.watch.ais.identifier import Identifier

log = logging.getLogger(__name__)


class EventCounter:
    """Counts against `layout`, and measures by `calibration`. Any thread may replace either."""

    def __init__(
        self,
        camera: CameraSettings,
        feed: "Feed | None" = None,
        casebook: Casebook | None = None,
        namer: Namer | None = None,
    ) -> None:
        self.camera, self._feed = camera, feed
        self.alerts = CameraAlerts(camera.name, casebook or Casebook())
        self.type_filter, self._names = TypeFilter(), namer and TrackNames(namer, self.identify)
        self.layout, self.calibration = CameraLayout.part_of(camera), camera.calibration
        self.moved_s: float | None = None
        """When the view moved, until it is back or someone has saved. Nothing is measured then."""
        self._drawn = self.layout
        self._run = new_id()[:12]
        self._vessels: dict[int, TrackEvents] = {}
        self._tally: Tally | None = None
        self._time_s = -math.inf
        self._identifier: Identifier | None = None
        self._identified_with: Calibration | None = None

    def named(self, tracked: TrackedFrame) -> TrackedFrame:
        """The frame for `update`, with its tracks named after the site's examples."""
        return self._names.update(tracked) if self._names else tracked

    def wanted(self, records: list[Record], tracks: list[Track]) -> list[Record]:
        """Pass all new records through here, with the tracks that are then remembered."""
        by_name = {self.track_name(track.id): track for track in tracks}
        return self.type_filter.update(records, by_name, self._time_s)

    def update(self, tracked: TrackedFrame) -> list[Record]:
        """The events of one frame."""
        if tracked.view is ViewState.UNSTEADY:
            return []
        if tracked.view is ViewState.MOVED:
            name = self.camera.name
            log.warning("%s: the view moved. Check its lines and zones.", name)
            moved = camera_event(EventKind.VIEW_MOVED, name, tracked.time_s, tracked.frame)
            return [*self.finish("the view moved"), moved]

        self._take_up(None if self.moved_s else self.calibration)
        tally = self._tally = self._tally or Tally(tracked.time_s)
        if (layout := self.layout) is not self._drawn:
            self._drawn = layout
            tally.redraw(layout.lines)
            for vessel in self._vessels.values():
                vessel.draw(layout)
        records = self.advance(tracked.tracks, tracked.time_s, tracked.frame.shape)
        for track in tracked.visible:
            shot = Shot(track, tracked)
            if track.id not in self._vessels:
                vessel = TrackEvents(self.camera, self._run, self.identify, tally, shot)
                vessel.draw(layout)
                self._vessels[track.id] = vessel
            vessel = self._vessels[track.id]
            records += self._with_alerts(vessel, vessel.update(shot), shot)
        return records

    def advance(self, tracks: list[Track], time_s: float, shape: tuple[int, int]) -> list[Record]:
        """Move on to a time when only `tracks` are remembered, and give the others' last events."""
        self._time_s, records = time_s, list[Record]()
        for id_ in sorted(self._vessels.keys() - {track.id for track in tracks}):
            records += self._end(self._vessels.pop(id_), LOST_FROM_SIGHT)
        if self._identifier:
            self._identifier.update(tracks, time_s, shape)
        for track in tracks:
            if not track.visible and (vessel := self._vessels.get(track.id)):
                records += self._with_alerts(vessel, vessel.miss(time_s))
        return records

    def finish(self, cause: str) -> list[Record]:
        """End every track, and give their last events."""
        vessels, self._vessels, self._tally = self._vessels.values(), {}, None
        records = [record for vessel in vessels for record in self._end(vessel, cause)]
        self._take_up(None)
        return records

    def occupancy(self) -> Counter[str]:
        """The number of vessels in each zone. Any thread may ask."""
        vessels = (it for it in list(self._vessels.values()) if self.type_filter.wants(it.track))
        return Counter(name for vessel in vessels for name in vessel.zones)

    def moments(self) -> list[float]:
        """The past times at which the present tracks met a line, or did what may yet alert."""
        on_lines = [time_s for vessel in self._vessels.values() for time_s in vessel.moments()]
        return on_lines + self.alerts.moments() + self.type_filter.moments()

    def track_name(self, track_id: int) -> str:
        """As in `Event.track`."""
        return f"{self._run}-{track_id}"

    def identify(self, track_id: int) -> Identity:
        return self._identifier.identify(track_id) if self._identifier else Identity()

    def _end(self, vessel: TrackEvents, cause: str) -> list[Record]:
        return self._with_alerts(vessel, list(vessel.finish(cause, self._time_s)), has_ended=True)

    def _with_alerts(
        self,
        vessel: TrackEvents,
        records: list[Record],
        shot: Shot | None = None,
        has_ended: bool = False,
    ) -> list[Record]:
        return records + self.alerts.judge(
            vessel, records, self._time_s, self._identifier, shot, has_ended
        )

    def _take_up(self, calibration: Calibration | None) -> None:
        """With a new calibration, tracks carry on, and are measured and matched to AIS afresh."""
        if calibration is self._identified_with:
            return
        self._identified_with, self._identifier = calibration, None
        if calibration:
            from hullsight.watch.ais.identifier import Identifier  # Needs the `watch` extra.

            self._identifier = Identifier(calibration, self._feed)
