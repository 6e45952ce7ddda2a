"""Picks the frames around the passages that the model missed and a person added."""

from collections.abc import Callable, Iterator, Mapping

from hullsight.core.arrays import Pixels
from hullsight.media.images import read_image
from hullsight.tracking.false_alarms import Masks
from hullsight.watch.events.event import Event
from hullsight.watch.pipeline import CameraPipeline
from hullsight.watch.store.store import Store, to_event
from hullsight.watch.teaching.frames import BoxKind, Labels, Reason, TeachingFrame
from hullsight.watch.teaching.scout import Pick, frame_boxes


class NearMisses:
    def __init__(self, store: Store, cameras: Callable[[], Mapping[str, CameraPipeline]]) -> None:
        self._store, self._cameras = store, cameras
        self._read_seq = store.newest_seq

    def __call__(self) -> Iterator[Pick]:
        """For the passages that were added since the last call."""
        after, self._read_seq = self._read_seq, self._store.newest_seq
        if after == self._read_seq:
            return
        query = "SELECT * FROM passages WHERE seq > ? AND seq <= ?"
        for passage in map(to_event, self._store.rows(query, after, self._read_seq)):
            if passage.is_added and (camera := self._cameras().get(passage.camera)):
                for time_s, pixels in self._pictures(passage):
                    yield _pick(camera, time_s, pixels)

    def _pictures(self, passage: Event) -> Iterator[tuple[float, Pixels]]:
        if frame := self._store.whole_frame(passage.id):
            yield passage.time_s, read_image(frame.jpeg)


def _pick(camera: CameraPipeline, time_s: float, pixels: Pixels) -> Pick:
    layout, (height, width) = camera.counter.layout, pixels.shape[:2]
    masks = Masks(layout.water, layout.ignore)
    found = masks.apply(camera.detector(pixels), (width, height))
    frame = TeachingFrame(
        camera=camera.settings.name,
        time_s=round(time_s, 3),
        reason=Reason.MISS,
        width=width,
        height=height,
        masks=masks,
        labels=Labels(tuple(frame_boxes(found, BoxKind.SUGGESTED))),
    )
    return Pick(frame, lambda: pixels)
