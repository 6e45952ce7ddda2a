"""Has recordings counted again if the model, the shapes or the settings have changed since."""

import logging
import math
from collections.abc import Sequence

from hullsight.inference.options import DetectorOptions
from hullsight.media.recordings import Recording, read_header
from hullsight.watch.digests import recount_digest
from hullsight.watch.resuming import file_key, file_size
from hullsight.watch.site.settings import CameraSettings
from hullsight.watch.store.outages import find_uptime
from hullsight.watch.store.played import find_played
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)


def withdraw_outdated(
    files: Sequence[Recording], camera: CameraSettings, options: DetectorOptions, store: Store
) -> None:
    """Take the count of these files out of the store, where it was made in another way."""
    digest = recount_digest(camera, options)
    rows = store.rows("SELECT file, digest, size FROM counted_with WHERE camera = ?", camera.name)
    earlier = {key: (old_digest, size) for key, old_digest, size in rows}
    now = {file_key(file): (digest, file_size(file)) for file in files}
    if outdated := {key for key in now.keys() & earlier.keys() if earlier[key][0] != digest}:
        log.warning(
            "%s: the model, the shapes or the settings have changed, so %d file(s) are counted "
            "again. Corrections are kept.",
            *(camera.name, len(outdated)),
        )
        store.withdraw(camera.name, _times(files, outdated, camera.name, store))
    with store.writing() as connection:
        connection.executemany(
            "REPLACE INTO counted_with VALUES (?, ?, ?, ?)",
            [(camera.name, key, *it) for key, it in now.items() if it != earlier.get(key)],
        )


def is_outdated(camera: CameraSettings, options: DetectorOptions, store: Store) -> bool:
    """Whether the camera's recordings were all counted in another way than it is now set."""
    rows = store.rows("SELECT DISTINCT digest FROM counted_with WHERE camera = ?", camera.name)
    digests = {digest for (digest,) in rows}
    return bool(digests) and recount_digest(camera, options) not in digests


def _times(
    files: Sequence[Recording], outdated: set[str], camera: str, store: Store
) -> list[tuple[float, float]]:
    """Where the outdated files lie. A file that is gone cannot be recounted, and keeps its time."""
    played, spans = find_played(store, camera), find_uptime(store, camera)
    logged_until_s = max((span.end_s for span in spans), default=-math.inf)
    times, end_s = list[tuple[float, float]](), -math.inf
    for file in files:
        if known := played.get(key := file_key(file)):
            start_s, end_s = known.start_s, known.end_s
        else:  # A run stopped within it or before it. It may not state its length.
            start_s = end_s = end_s if file.start_s is None else file.start_s
            if key not in outdated or start_s > logged_until_s + 1:
                continue
            late_s = start_s + file.precision_s
            reached_s = max([start_s, *(span.end_s for span in spans if span.start_s <= late_s)])
            length_s = read_header(file.path).length_s
            end_s = start_s + length_s if length_s else math.nextafter(reached_s, math.inf)
        if key in outdated:
            if times and start_s <= times[-1][1] + file.precision_s + 1:
                first_s, last_s = times.pop()
                times.append((min(first_s, start_s), max(last_s, end_s)))
            else:
                times.append((start_s, end_s))
    return times
