"""Has a Ray cluster count a camera's recordings, and stores what comes back."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import Empty, Queue
from threading import Thread

from hullsight.batch.ray_map import connected, ray_map
from hullsight.media.packet_buffer import KEPT_S
from hullsight.media.playback import Placement, Playback
from hullsight.media.recordings import Recording
from hullsight.watch.archive_shares import (
    CountedShare,
    Counting,
    Share,
    count_share,
    file_length_s,
    into_shares,
)
from hullsight.watch.events.event import UptimeSpan
from hullsight.watch.examples.namer import Namer
from hullsight.watch.recorded_camera import RecordedCamera
from hullsight.watch.resuming import ResumedUptimeLog, file_key
from hullsight.watch.store.outages import find_uptime
from hullsight.watch.store.played import add_played

CORES_A_SHARE = 2
_LAST_FRAME_S = 10.0
"""A file may end so long after the last frame that is looked at."""
_Result = tuple[Share, CountedShare]


class ClusterCamera(RecordedCamera):
    """The cluster takes all that follows the time in the store. Earlier files are counted here."""

    ray_address: str
    namer: Namer

    def _play_all(self) -> None:
        name, last, self.footage.reached_s = self.settings.name, None, math.inf
        self.take_up_changes()
        keys = {file.path: file_key(file) for file in self._files}
        for share, counted in self._until_stopped(self._counted_shares()):
            if not last:  # A run that was killed may have left events without their uptime.
                self._store.withdraw(name, [(share.start_s, math.inf)])
                last = self._last_span()
            self.footage.adopt(counted.boxes, counted.shapes)
            for record in counted.records:  # Too many at once would lose their photos.
                self._uptime.add([record])
                self._event_writer.flush()
            spans = [_joined(last, span) for span in counted.spans]
            self._event_writer.submit([], *map(self._uptime.credited, spans))
            self._event_writer.flush()
            for path, played in counted.played.items():
                add_played(self._store, name, keys[path], played)
            last, self.share_done = spans[-1] if spans else last, share.done
            self.reached_s = last.end_s if last else None
        if not self._stopping.is_set():
            self._uptime = ResumedUptimeLog(name, self._event_writer, self._store)
            super()._play_all()

    def _last_span(self) -> UptimeSpan | None:
        spans = find_uptime(self._store, self.settings.name)
        return max(spans, key=lambda span: span.end_s, default=None)

    def _counted_shares(self) -> Iterator[_Result]:
        options, last = self.detector.options, self._last_span()
        options = replace(options, threads=options.threads or CORES_A_SHARE)
        with connected(self.ray_address):
            placed = list(self._placed())
            if last and all(place.end_s <= last.end_s + _LAST_FRAME_S for _, place in placed):
                return
            # A run that was stopped had not yet judged the last crossings that it saw.
            shares = list(into_shares(placed, last.end_s - KEPT_S if last else -math.inf))
            counting = Counting(self.settings, options, self.namer.types(), self._clips.settings)
            work = partial(count_share, counting)
            needs = options.threads or 1, int(options.needs_gpu)
            yield from zip(shares, ray_map(work, shares, self.ray_address, *needs), strict=True)

    def _placed(self) -> Iterator[tuple[Recording, Placement]]:
        """A file is joined to the end of the one before, so the length of each is found first."""
        measure, playback = partial(file_length_s, self.settings), Playback(lambda _: (), 0)
        lengths_s = ray_map(measure, self._files, self.ray_address)
        for file, length_s in zip(self._files, lengths_s, strict=True):
            start_s = playback.start_of(file)
            place = Placement(start_s, start_s + (length_s or 0))
            if length_s:
                playback.pass_over(file, place)
                self.footage.files.place(file.path, place.start_s, place.end_s)
            else:
                playback.give_up(file, start_s, f"{file.path} cannot be read.")
            yield file, place

    def _until_stopped(self, results: Iterator[_Result]) -> Iterator[_Result]:
        """A share takes minutes, and a stop does not wait for it."""
        queue: Queue[_Result | Exception | None] = Queue(1)

        def fetch() -> None:
            try:
                for result in results:
                    queue.put(result)
                queue.put(None)
            except Exception as error:
                queue.put(error)

        Thread(target=fetch, name="cluster", daemon=True).start()
        while not self._stopping.is_set():
            with suppress(Empty):
                if isinstance(result := queue.get(timeout=0.2), Exception):
                    raise result
                if not result:
                    return
                yield result


def _joined(last: UptimeSpan | None, span: UptimeSpan) -> UptimeSpan:
    """A span that reaches back into the last one is more of the same."""
    return replace(span, start_s=last.start_s) if last and span.start_s <= last.end_s else span
