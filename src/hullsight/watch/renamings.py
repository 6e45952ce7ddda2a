"""Lets the log follow a recorded camera, or one of its lines, to a new name.

The log goes by names, so it would otherwise count the same crossings again under the new ones.
"""

import logging
from collections.abc import Mapping, Sequence

from hullsight.media.recordings import Recording
from hullsight.watch.counting.redrawing import predecessors, same_direction
from hullsight.watch.resuming import file_key, file_size
from hullsight.watch.site.layout import Line
from hullsight.watch.site.settings import Site
from hullsight.watch.store.renaming import Way, logged_lines, rename_camera
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)


def follow_renamings(site: Site, files: Mapping[str, Sequence[Recording]], store: Store) -> None:
    """`files` are those of the cameras that are about to start. Call it before they do."""
    for camera in (camera for camera in site.cameras if not camera.is_live):
        if former := _former_name(camera.name, files.get(camera.name, ()), site, store):
            log.warning("%s has the recordings of %s, and takes over its log.", camera.name, former)
            rename_camera(store, former, camera.name)
        if camera.lines and camera.lines != (old := logged_lines(store, camera.name)):
            store.rename_lines(camera.name, camera.lines, _new_names(old, camera.lines))


def _former_name(name: str, files: Sequence[Recording], site: Site, store: Store) -> str | None:
    """The camera that has left the site, and whose recordings a new one has."""
    counted = {camera for (camera,) in store.rows("SELECT DISTINCT camera FROM counted_with")}
    if name in counted:
        return None
    for former in sorted(counted - {camera.name for camera in site.cameras}):
        rows = store.rows("SELECT file, size FROM counted_with WHERE camera = ?", former)
        sizes = {row["file"]: row["size"] for row in rows}
        # Two cameras' files may have the same names and times. The newest may have grown since.
        alike = [sizes[key] == file_size(it) for it in files if (key := file_key(it)) in sizes]
        if alike and 2 * sum(alike) >= len(alike):
            return str(former)
    return None


def _new_names(old: Sequence[Line], new: Sequence[Line]) -> dict[Way, Way]:
    """A camera's only line is the same line, however far it was moved."""
    pairs = {new[0]: old[0]} if len(old) == len(new) == 1 else predecessors(old, new)
    names = {
        (former.name, direction): (line.name, same_direction(direction, former, line))
        for line, former in pairs.items()
        for direction in map(former.direction, (1, -1))
    }
    return {before: now for before, now in names.items() if before != now}
