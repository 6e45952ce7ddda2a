"""Watches a camera's recordings, as one stream."""

import logging
import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from zoneinfo import ZoneInfo

from hullsight.core.errors import InputError
from hullsight.inference.detector import Detector
from hullsight.media.coded_frames import AnyFrame, CodedFrame
from hullsight.media.decoding import VideoDecoder
from hullsight.media.packet_buffer import Span
from hullsight.media.playback import GAP, Gap, Placement, Playback
from hullsight.media.recordings import (
    Recording,
    find_files,
    is_readable,
    read_header,
    time_recordings,
)
from hullsight.media.video import DAMAGED, decode_video, skim_video
from hullsight.tracking.sight import Blindness
from hullsight.tracking.video import WholePass
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.dozing import Moment
from hullsight.watch.event_writer import EventWriter
from hullsight.watch.events.periods import iso_time, unix_time
from hullsight.watch.pipeline import STOPPED, CameraPipeline, Observer, cause_of
from hullsight.watch.reading_ahead import read_ahead
from hullsight.watch.recounting import withdraw_outdated
from hullsight.watch.resuming import ENDED, FilePlan, ResumedUptimeLog, plan_files
from hullsight.watch.site.settings import CameraSettings
from hullsight.watch.status import Snapshot, State
from hullsight.watch.store.database import StoreError
from hullsight.watch.store.played import PlayedFile, add_played
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)

REPLAYED_S = 900.0
"""Detection resumes this early, to pick up the vessels that were under way."""


class UnreadableError(InputError):
    """None of a camera's files can be read."""


def find_recordings(
    camera: CameraSettings, zone: ZoneInfo, groups: Sequence[Sequence[Path]] | None = None
) -> Sequence[Recording]:
    """Its files, oldest first. It says how they were timed. `groups` saves finding them again."""
    try:
        groups = groups or find_files(camera.sources)
    except InputError as error:
        raise InputError(
            f"Camera '{camera.name}' has no video at its source, which starts from the site "
            f"file's folder. {error}"
        ) from None
    if not any(is_readable(path) for group in groups for path in group):
        try:
            next(decode_video(groups[0][0]))
        except InputError as error:
            raise UnreadableError(error) from None
    start_s = unix_time(camera.start, zone) if camera.start else None
    found = time_recordings(groups, zone, start_s, camera.name_format, camera.time_from)
    log.info("%s: %d file(s), timed by %s.", camera.name, len(found.files), found.rule)
    if camera.start and found.timed_by != "start":
        log.warning(
            "%s: the start is not used, as the files have times of their own. To use it, give "
            '--time-from start (in a site file, time_from = "start").',
            camera.name,
        )
    return found.files


def recorded_frames(path: Path, camera: CameraSettings, threads: int = 1) -> Iterator[AnyFrame]:
    fps, aspect = camera.fps, camera.pixel_aspect
    if camera.skips_decoding:
        return skim_video(path, threads, fps=fps, pixel_aspect=aspect)
    keys, hardware = camera.key_frames_only, camera.hardware_decoder
    return decode_video(path, keys, threads, fps=fps, pixel_aspect=aspect, hardware=hardware)


def stated_length_s(path: Path, camera: CameraSettings) -> float | None:
    """Where it outranks the last frame: the last key frame does not show where a file ends."""
    return read_header(path).length_s if camera.key_frames_only and not camera.fps else None


class UnreadableCamera(CameraPipeline):
    """Stands for a camera with no file that can be read, while the site's others go on."""

    def give_up(self, error: UnreadableError, zone: ZoneInfo) -> None:
        start = self.settings.start
        self._uptime.lose(cause_of(error), unix_time(start, zone) if start else time.time(), None)
        self.failure, self._state = error, State.BLIND

    def _watch(self) -> None:
        pass


class RecordedCamera(CameraPipeline):
    _uptime: ResumedUptimeLog

    def __init__(
        self,
        files: Sequence[Recording],
        counter: EventCounter,
        detector: Detector,
        store: Store,
        event_writer: EventWriter,
        observer: Observer | None = None,
    ) -> None:
        super().__init__(counter, detector, store, event_writer, observer)
        withdraw_outdated(files, self.settings, detector.options, store)
        self._uptime = ResumedUptimeLog(self.settings.name, event_writer, store)
        self._files, self._event_writer = files, event_writer
        self._lead_s: float | None = None
        """How far the footage's time is ahead of the machine's, when it plays in real time."""
        self.playback = Playback(self._decode, max(self.settings.timeout_s * 3, 30))
        self.threads = 1
        """The cores that are this camera's share."""
        self.only_between: Span = -math.inf, math.inf
        """It stops once it has worked on a frame beyond these times."""
        self.reached_s: float | None = None
        """How far it has counted."""
        self._skimmed: VideoDecoder | None = None
        """Of the present file, if its frames are decoded on demand."""
        self.share_done = 0.0
        """Of the bytes that this run has to read."""

    def _watch(self) -> None:
        try:
            self._play_all()
        except Exception as error:  # No one file is at fault, and a second run would fare the same.
            log.error("%s: %s.", self.settings.name, cause := cause_of(error))
            self.failure, self._state = error, State.BLIND
            self._uptime.close(cause, [])
        self.home_view.save()

    def _play_all(self) -> None:
        name = self.settings.name
        plans = plan_files(self._files, name, self._store, self._uptime, REPLAYED_S)
        if (logged_s := self._uptime.logged_until_s) is not None:
            log.info(
                "%s: the store has this camera up to %s, and nothing before that is counted again.",
                *(name, iso_time(logged_s)),
            )
            self.home_view.restore()
        self._state = State.RUNNING
        total = sum(plan.size for plan in plans if plan.detect_from_s is not None) or 1
        for plan in plans:
            if plan.detect_from_s is None:
                self._pass_over(plan)
            else:
                self._play(plan, plan.detect_from_s, plan.size / total)
            if self._stopping.is_set():
                # Open tracks are left open, as the next run goes on with them from here.
                self._uptime.close(STOPPED, [])
                return
        if self._state is State.BLIND:
            return
        self._uptime.close(ENDED, self.finish(ENDED))
        if not self.snapshot:
            self._show_last(plans)
        self._state = State.FINISHED

    def _play(self, plan: FilePlan, detect_from_s: float, share: float) -> None:
        start_s = plan.played.start_s if plan.played else self.playback.start_of(plan.file)
        share_before, length_s = self.share_done, read_header(plan.file.path).length_s
        items = self.playback.play(
            plan.file, start_s, stated_length_s(plan.file.path, self.settings)
        )
        self.footage.files.place(plan.file.path, start_s)
        moments = self._moments(items, max(detect_from_s, self.only_between[0]))
        if self.threads > 1:
            moments = read_ahead(moments, self.dozer.will_detect, self.whole_pass, self.threads)
        try:
            with closing(moments):
                for moment in moments:
                    if isinstance(moment, Gap):
                        self._break_off(moment)
                        continue
                    if not self._stopping.wait(self._early_s(moment.utc_s)):
                        self.dozer.take(moment)
                    if self._stopping.is_set():
                        return
                    done = min(moment.frame.time_s / (length_s or math.inf), 1)
                    self.share_done = share_before + share * done
            self.dozer.flush()
        except Exception as error:
            self.failure = self.failure or error
            self.playback.give_up(plan.file, start_s, f"{plan.file.path}: {cause_of(error)}.")
            self._lose_file(cause_of(error), start_s)
        finally:
            self._note_decoded(plan.file.path)
        self.share_done = share_before + share
        place, looked_s = self.playback.placement, self._schedule.due_s
        self.footage.files.place(plan.file.path, start_s, place.end_s if place else looked_s)
        if place and not plan.is_counted:
            played = PlayedFile(plan.size, place.start_s, place.end_s, looked_s)
            with suppress(StoreError):  # On a full disk. The next run then reads it again.
                add_played(self._store, self.settings.name, plan.key, played)

    def _lose_file(self, cause: str, start_s: float) -> None:
        seen = self.snapshot
        self._uptime.add(self.finish(cause))
        if self._state is not State.BLIND:
            self._uptime.lose(cause, seen.utc_s if seen else start_s, seen.frame if seen else None)
        self._state, self._blindness = State.BLIND, None

    def see(self, whole: WholePass) -> None:
        super().see(whole)
        self._state, self.reached_s = State.RUNNING, self._utc_s
        if self._utc_s > self.only_between[1]:
            self._uptime.add(self.finish(ENDED))
            self.stop()

    def _moments(
        self, items: Iterator[AnyFrame | Gap], from_s: float
    ) -> Generator[Moment | Gap, None, None]:
        for item in items:
            if isinstance(item, Gap):
                self._schedule.restart()
                yield item
            elif (moment := self._schedule.moment(item)) and moment.utc_s >= from_s:
                yield moment

    def _break_off(self, gap: Gap) -> None:
        self.dozer.flush()
        self._note(gap)
        self._pace.restart()
        self._lead_s = None

    def _early_s(self, utc_s: float) -> float:
        if self._lead_s is None:
            self._lead_s = utc_s - time.monotonic()
        return utc_s - self._lead_s - time.monotonic() if self.settings.real_time else 0

    def _note_gap(self, gap: Blindness) -> None:
        self._note(Gap(gap.since_s, self._utc_s, GAP))

    def _note(self, gap: Gap) -> None:
        if self._state is State.BLIND:  # It has its cause already.
            return
        if self.snapshot and not all(map(self._uptime.logged, (self.snapshot.utc_s, gap.end_s))):
            self._uptime.lose(gap.cause, gap.start_s, self.snapshot.frame)

    def _pass_over(self, plan: FilePlan) -> None:
        assert plan.played
        self.footage.files.place(plan.file.path, plan.played.start_s, plan.played.end_s)
        self._pace.restart()
        if not self._uptime.outage or self._blindness:
            if self.playback.follows(plan.file):
                self._uptime.reach(plan.played.start_s)
            self._uptime.close(ENDED, self.finish(ENDED))
            self._blindness = None
        self.playback.pass_over(plan.file, Placement(plan.played.start_s, plan.played.end_s))
        self._schedule.due_s, self._lead_s = max(self._schedule.due_s, plan.played.looked_s), None

    def _show_last(self, plans: Sequence[FilePlan]) -> None:
        """Nothing was left to count, but the console needs a picture to draw on."""
        for plan in reversed(plans):
            with suppress(InputError, OSError):
                if plan.played and (frame := next(self._decode(plan.file.path)).decode()):
                    self.snapshot = Snapshot(frame, plan.played.start_s, (), {})
                    return

    def _decode(self, path: Path) -> Iterator[AnyFrame]:
        for frame in recorded_frames(path, self.settings, self.threads):
            if isinstance(frame, CodedFrame):
                self._skimmed = frame.group.video
            else:
                self._frames_decoded += 1
            yield frame

    def _note_decoded(self, path: Path) -> None:
        if video := self._skimmed:
            self._frames_decoded, self._skimmed = self._frames_decoded + video.frames_decoded, None
            if video.damaged_packets:
                log.warning(DAMAGED, path, video.damaged_packets)
