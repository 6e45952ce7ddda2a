"""Keeps video of the live cameras' sample, and finds the next stretch that can be shown."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Event as Signal
from typing import TYPE_CHECKING

from hullsight.core.threads import Worker
from hullsight.watch.checking import sampling
from hullsight.watch.clips.clip import ClipRequest
from hullsight.watch.site.layout import Line
from hullsight.watch.site.settings import Site
from hullsight.watch.store.checks import Stretch

if TYPE_CHECKING:
    from hullsight.watch.service import Service

SETTLED_S = 120.0
"""A passage is logged some time after it happened, so the newest video must wait."""


@dataclass(frozen=True)
class Shown:
    """A stretch, cut down to what there is video of."""

    stretch: Stretch
    lines: tuple[Line, ...]
    clip_id: str | None
    """None if it is cut from recordings when it is played."""


class Sampler:
    """Any thread may use it."""

    def __init__(self, service: "Service") -> None:
        self._service, self._closing = service, Signal()
        self._asked: dict[str, int] = {}
        """The last slot that each camera was asked to keep."""
        self._configure(service.site)
        service.follow("checks", self._configure)
        self._thread = Worker(self._run, "check sampler", self._closing)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def unchecked(self, name: str, at_s: float | None = None) -> Iterator[Shown]:
        """A camera's stretches in turn, those of its present settings first, or that `at_s`."""
        camera, slots, until_s = self._service.cameras[name], None, math.inf
        if camera.settings.is_live:
            slots, until_s = sampling.kept_slots(name, self._shelf.ids()), time.time() - SETTLED_S
        elif camera.thread.is_alive():
            until_s = camera.snapshot.utc_s - SETTLED_S if camera.snapshot else -math.inf
        if at_s is not None:
            slots = [sampling.slot_of(at_s)]
        stretches = sampling.unchecked_stretches(self._service.store, name, slots, until_s)
        present = camera.detector.model_id, camera.counting_settings
        for stretch in sorted(stretches, key=lambda it: it.counted_with != present):
            is_wanted = at_s is None or stretch.start_s <= at_s < stretch.end_s
            if is_wanted and (shown := self._with_video(stretch, camera.settings.is_live)):
                yield shown

    def _with_video(self, stretch: Stretch, is_live: bool) -> Shown | None:
        clips, clip_id = self._service.clips, None
        if is_live:
            clip_id = sampling.clip_id(stretch.camera, sampling.slot_of(stretch.start_s))
            if not (clip := clips.find(clip_id)):
                return None
            (first_s, last_s), lines = (clip.start_s, clip.end_s), clip.lines
        elif footage := clips.footage(stretch.camera):
            _, (first_s, last_s) = footage.cut(_with_margins("", stretch))
            lines = footage.counter.layout.lines
        else:
            return None
        start_s, end_s = max(stretch.start_s, first_s), min(stretch.end_s, last_s)
        if not lines or end_s - start_s < sampling.SHORTEST_S:
            return None
        return Shown(replace(stretch, start_s=start_s, end_s=end_s), lines, clip_id)

    def _configure(self, site: Site) -> None:
        limits = site.checks.keep_days, site.checks.max_gb * 1e9
        self._shelf = self._service.clips.shelf("checks", *limits)

    def _run(self) -> None:
        while not self._closing.wait(0.5):
            site, clips = self._service.site, self._service.clips
            slot = sampling.slot_of(time.time() + sampling.MARGIN_S)
            for name in (camera.name for camera in site.cameras if camera.is_live and camera.lines):
                is_due = self._asked.get(name) != slot and clips.footage(name)
                if is_due and sampling.is_kept(name, slot, site.checks.minutes_per_day):
                    start_s, self._asked[name] = slot * sampling.STRETCH_S, slot
                    whole = Stretch(name, start_s, start_s + sampling.STRETCH_S, None)
                    clips.keep(_with_margins(sampling.clip_id(name, slot), whole), self._shelf)


def _with_margins(id: str, stretch: Stretch) -> ClipRequest:
    margin_s = sampling.MARGIN_S
    return ClipRequest(id, stretch.camera, stretch.start_s - margin_s, stretch.end_s + margin_s)
