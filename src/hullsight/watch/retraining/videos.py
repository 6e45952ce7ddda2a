"""Copies the video of a camera's checked stretches to where the training process can read it."""

import shutil
from pathlib import Path

from hullsight.media.clip_files import suffix_for, write_packets
from hullsight.watch.checking.sampling import clip_id, slot_of
from hullsight.watch.clips.clip import ClipRequest
from hullsight.watch.retraining.replay import Replay
from hullsight.watch.service import Service
from hullsight.watch.store.checks import Check, find_checks

MOST_STRETCHES = 40
MARGIN_S = 30
"""Cut from a recording before and after a stretch, for its vessels to be followed."""


def gather_replays(service: Service, camera: str, folder: Path) -> list[Replay]:
    """The latest stretches that still have video, oldest first. Of two checks of one, the last."""
    replays: list[Replay] = []
    for check in reversed(find_checks(service.store, camera)):
        is_new = not replays or check.end_s <= replays[-1].check.start_s
        if is_new and (replay := _with_video(service, check, folder / str(len(replays)))):
            replays.append(replay)
        if len(replays) == MOST_STRETCHES:
            break
    return replays[::-1]


def _with_video(service: Service, check: Check, path: Path) -> Replay | None:
    if kept := service.clips.find_with_video(clip_id(check.camera, slot_of(check.start_s))):
        clip, video = kept
        shutil.copyfile(video, path := path.with_suffix(video.suffix))  # Its shelf may drop it.
        return Replay(check, path, clip.start_s)
    if footage := service.clips.footage(check.camera):
        request = ClipRequest("", check.camera, check.start_s - MARGIN_S, check.end_s + MARGIN_S)
        packets, (first_s, last_s) = footage.cut(request)
        if first_s <= check.start_s + 1 and last_s >= check.end_s - 1:
            write_packets(path := path.with_suffix(suffix_for(packets)), packets)
            return Replay(check, path, first_s)
    return None
