"""Picks the frames around the passages that the model missed and a person added."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from hullsight.core.arrays import Pixels
from hullsight.media.images import read_image
from hullsight.media.video import decode_video
from hullsight.tracking.false_alarms import Masks
from hullsight.watch.clips.keeper import ClipKeeper
from hullsight.watch.events.event import Event
from hullsight.watch.pipeline import CameraPipeline
from hullsight.watch.store.store import Store, to_event
from hullsight.watch.teaching.frames import BoxKind, Labels, Reason, TeachingFrame
from hullsight.watch.teaching.scout import Pick, frame_boxes

AROUND_S = -4.0, 4.0
"""When the frames are taken from a passage's clip, besides that of the crossing itself."""


class NearMisses:
    def __init__(
        self, store: Store, clips: ClipKeeper, cameras: Callable[[], Mapping[str, CameraPipeline]]
    ) -> None:
        self._store, self._clips, self._cameras = store, clips, cameras
        self._read_seq = store.newest_seq
        self._awaited: list[Event] = []
        """Passages whose clips are still to be looked at."""

    def __call__(self) -> Iterator[Pick]:
        """For the passages that were added, and the clips that were finished, since last time."""
        # Before the new ones, as a clip is asked for only just after its passage is stored.
        for passage in [it for it in self._awaited if not self._clips.is_pending(it.id)]:
            self._awaited.remove(passage)
            yield from self._picks(passage, self._from_clip(passage))
        for passage in self._newly_added():
            self._awaited.append(passage)
            if frame := self._store.whole_frame(passage.id):
                yield from self._picks(passage, [(passage.time_s, read_image(frame.jpeg))])

    def _newly_added(self) -> list[Event]:
        after, self._read_seq = self._read_seq, self._store.newest_seq
        if after == self._read_seq:
            return []
        query = "SELECT * FROM passages WHERE seq > ? AND seq <= ?"
        passages = map(to_event, self._store.rows(query, after, self._read_seq))
        return [passage for passage in passages if passage.is_added]

    def _from_clip(self, passage: Event) -> Iterator[tuple[float, Pixels]]:
        if not (found := self._clips.find_with_video(passage.id)):
            return
        (clip, video), wanted_s = found, [passage.time_s + step_s for step_s in AROUND_S]
        for frame in decode_video(video):
            if wanted_s and (time_s := clip.start_s + frame.time_s) >= wanted_s[0] - 1e-3:
                wanted_s = [each for each in wanted_s if each > time_s + 1e-3]
                yield time_s, frame.pixels()

    def _picks(self, passage: Event, pictures: Iterable[tuple[float, Pixels]]) -> Iterator[Pick]:
        if camera := self._cameras().get(passage.camera):
            yield from (_pick(camera, *picture) for picture in pictures)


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
