"""Counts one camera's recordings with the service, and leaves the results in a folder."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event as Signal
from zoneinfo import ZoneInfo

from hullsight.core.files import refuse_existing, require_folder, write_file
from hullsight.media.recordings import UntimedError, find_files
from hullsight.media.sources import check_apart
from hullsight.watch.clips.shelf import clip_files
from hullsight.watch.count_options import ModelOptions, RecordingOptions
from hullsight.watch.count_site import (
    Tables,
    difference,
    has_same_recordings,
    site_tables,
    to_site,
    to_toml,
)
from hullsight.watch.listing import PHOTOS, TABLE, Listing, list_passages, write_passages
from hullsight.watch.recorded_camera import RecordedCamera, find_recordings
from hullsight.watch.service import Service, open_detector, running_service
from hullsight.watch.site.clips import ClipSettings
from hullsight.watch.status import State
from hullsight.watch.store.database import StoreError, sole_service
from hullsight.watch.store.outages import find_outages, known_cameras
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)

SITE_FILE, STORE = "site.toml", "passages.db"
_RESULTS = (f"{STORE}-wal", f"{STORE}-shm", STORE, TABLE, f"{PHOTOS}/????-??-??T??????Z-*.jpg")
_STEADY_AFTER_S = 3.0
"""Until then, the speed says little of the time that is left."""


@dataclass(frozen=True)
class CountProgress:
    share: float
    moment: datetime
    """Of the footage, in the site's zone."""
    left_s: float | None


@dataclass(frozen=True)
class Count:
    """All that the store has, from earlier runs too."""

    passages: Listing
    seen_s: float
    gaps_s: Sequence[float]
    overlap_s: float
    """Within the files that this run read."""
    damaged: Sequence[Path]
    is_finished: bool


def count_recordings(
    sources: Sequence[Path],
    options: RecordingOptions,
    model: ModelOptions,
    out: Path | None = None,
    overwrite: bool = False,
    stoppable: Callable[[], AbstractContextManager[Signal | None]] = nullcontext,
    on_progress: Callable[[CountProgress], None] = lambda _: None,
    ray: str | None = None,
) -> Count:
    """A count that is already in `out` goes on. Without `out`, no file is left.

    `ray` is the address of a cluster that does the work.
    The counting itself runs within `stoppable`, and stops early if what that yields is set.
    """
    groups = find_files(sources)
    if out:
        _check_apart(out, sources, [path for group in groups for path in group])
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(TemporaryDirectory(prefix="hullsight-")))
        site = to_site(tables := site_tables(sources, options, model), folder)
        try:
            files = find_recordings(site.cameras[0], site.time_zone, groups)
        except UntimedError:
            log.warning("Nothing says when this was recorded. For true times, give --start.")
            tables["cameras"][0]["start"] = datetime.fromtimestamp(0, UTC)
            site = to_site(tables, folder)
            files = find_recordings(site.cameras[0], site.time_zone, groups)
        name, detector = site.cameras[0].name, open_detector(site)
        if out:
            _prepare(out, tables, overwrite)
        else:  # Nobody could watch the clips, or label the frames.
            unkept = {"clips": ClipSettings(enabled=False), "keep_frames_mb": 0}
            site = site.model_copy(update=unkept)
        with (
            stoppable() as stopping,
            running_service(
                site,
                folder / SITE_FILE,
                detector,
                stopping=stopping,
                recordings={name: files},
                ray=ray,
            ) as service,
        ):
            camera = service.cameras[name]
            assert isinstance(camera, RecordedCamera)
            service.wait(_reporter(service, camera, on_progress))
        with closing(Store(site.store)) as store:
            return _results(store, camera, out)


def _check_apart(out: Path, sources: Sequence[Path], files: Sequence[Path]) -> None:
    check_apart(out, sources[0].expanduser(), files)
    for source in sources[1:]:
        check_apart(out, source.expanduser(), ())


def _prepare(out: Path, tables: Tables, overwrite: bool) -> None:
    require_folder(out)
    site_path, text = out / SITE_FILE, to_toml(tables)
    results = [path for pattern in _RESULTS for path in out.glob(pattern)]
    if not site_path.exists():
        refuse_existing(*results, overwrite=overwrite)
    elif cause := difference(tables, site_path):
        refuse_existing(site_path, overwrite=overwrite, cause=cause)
    with sole_service(out / STORE):
        if overwrite and has_same_recordings(tables, site_path) and _withdraw_all(out / STORE):
            results = [path for path in results if not path.name.startswith(STORE)]
        for path in [*results, *clip_files(out / STORE)] if overwrite else ():
            path.unlink(missing_ok=True)
        write_file(site_path, text)


def _withdraw_all(path: Path) -> bool:
    """Empty a store of all but its corrections. False if it is no usable store."""
    try:
        store = Store(path, ZoneInfo("UTC"))
    except StoreError:
        return False
    with closing(store):
        for camera in known_cameras(store):
            store.withdraw(camera, [(-math.inf, math.inf)])
    return True


def _reporter(
    service: Service, camera: RecordedCamera, on_progress: Callable[[CountProgress], None]
) -> Callable[[], None]:
    first: tuple[float, float] | None = None

    def report() -> None:
        nonlocal first
        if service.event_writer.fault:
            service.stopping.set()  # The files can wait for the disk, as a stream cannot.
        if camera.reached_s is None:
            return
        now_s, share = time.monotonic(), camera.share_done
        first = first or (now_s, share)
        spent_s, done = now_s - first[0], share - first[1]
        left_s = (1 - share) * spent_s / done if done > 0 and spent_s > _STEADY_AFTER_S else None
        moment = datetime.fromtimestamp(camera.reached_s, service.site.time_zone)
        on_progress(CountProgress(share, moment, left_s))

    return report


def _results(store: Store, camera: RecordedCamera, out: Path | None) -> Count:
    listing = write_passages(store, out) if out else list_passages(store, EventQuery())
    name = camera.settings.name
    first_s, last_s = known_cameras(store).get(name, (0, 0))
    gaps_s = [it.end_s - it.start_s for it in find_outages(store, name) if it.end_s is not None]
    return Count(
        passages=replace(listing, rows=list(listing.rows)),
        seen_s=last_s - first_s - sum(gaps_s),
        gaps_s=gaps_s,
        overlap_s=camera.playback.overlap_s,
        damaged=camera.playback.damaged,
        is_finished=camera.status.state is State.FINISHED,
    )
