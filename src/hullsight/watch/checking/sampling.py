"""Chooses the stretches to check. It looks at the clock alone, never at what was detected."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import pairwise

from hullsight.watch.events.periods import DAY_S
from hullsight.watch.store.checks import Stretch, find_seen
from hullsight.watch.store.database import Database
from hullsight.watch.store.outages import find_uptime

STRETCH_S = 100.0
"""Time is cut into slots of this length, which are numbered from 1970."""
MARGIN_S = 10.0
"""Shown before and after a stretch, so that a crossing at its edge can be judged."""
SHORTEST_S = 1.0


def is_kept(camera: str, slot: int, minutes_per_day: float) -> bool:
    """Whether a live camera keeps a slot: one by lot from each equal part of the day."""
    if not minutes_per_day:
        return False
    slots_per_day = minutes_per_day * 60 / (STRETCH_S + 2 * MARGIN_S)
    part, place = divmod(slot, slots := math.ceil(DAY_S / STRETCH_S / slots_per_day))
    return place == _lot(camera, part) % slots


def clip_id(camera: str, slot: int) -> str:
    return f"check-{_lot(camera):016x}-{slot}"


def kept_slots(camera: str, clip_ids: Iterable[str]) -> list[int]:
    prefix = clip_id(camera, 0).removesuffix("0")
    return sorted(int(it.removeprefix(prefix)) for it in clip_ids if it.startswith(prefix))


def slot_of(time_s: float) -> int:
    return math.floor(time_s / STRETCH_S)


def unchecked_stretches(
    store: Database, camera: str, slots: list[int] | None = None, until_s: float = math.inf
) -> list[Stretch]:
    """List the counted parts of all slots, or of the sorted `slots`, in the order to check them in.

    The order is random but fixed, so nobody can draw again until an easy stretch comes.
    """
    seen = sorted((it.counted_with, it.start_s) for it in find_seen(store, camera))

    def is_seen(stretch: Stretch) -> bool:
        at = bisect_left(seen, (stretch.counted_with, stretch.start_s))
        return at < len(seen) and seen[at] < (stretch.counted_with, stretch.end_s)

    found = (it for counted in counted_times(store, camera) for it in _in_slots(counted, slots))
    return sorted(
        (it for it in found if it.end_s <= until_s and not is_seen(it)),
        key=lambda it: _lot(camera, it.model, it.start_s),
    )


def counted_times(store: Database, camera: str) -> Iterator[Stretch]:
    """The camera's uptime, cut where its model or its settings changed."""
    models = list(store.rows("SELECT * FROM model_spans WHERE camera = ? ORDER BY start_s", camera))
    starts_s, reached_s = [row["start_s"] for row in models], -math.inf
    for span in find_uptime(store, camera):
        start_s, reached_s = max(span.start_s, reached_s), max(span.end_s, reached_s)
        if start_s >= span.end_s:  # Recordings may overlap.
            continue
        first, last = (bisect_left(starts_s, it) for it in (start_s, span.end_s))
        near = models[max(first - 1, 0) : last]
        changes = {it[key] for it in near for key in ("start_s", "end_s")}
        edges = [start_s, *sorted(it for it in changes if start_s < it < span.end_s), span.end_s]
        for from_s, to_s in pairwise(edges):
            over = [it for it in near if it["start_s"] <= from_s < it["end_s"]]
            model, settings = (over[-1]["model"], over[-1]["settings"]) if over else (None, None)
            yield Stretch(camera, from_s, to_s, model, settings)


def _in_slots(counted: Stretch, slots: list[int] | None) -> Iterator[Stretch]:
    first, stop = slot_of(counted.start_s), slot_of(counted.end_s) + 1
    within: Sequence[int] = range(first, stop)
    if slots is not None:
        within = slots[bisect_left(slots, first) : bisect_left(slots, stop)]
    for slot in within:
        start_s = max(counted.start_s, slot * STRETCH_S)
        end_s = min(counted.end_s, (slot + 1) * STRETCH_S)
        if end_s - start_s >= SHORTEST_S:
            yield Stretch(counted.camera, start_s, end_s, counted.model, counted.settings)


def _lot(*names: object) -> int:
    """A random number that is the same for the same names, also after a restart."""
    return int.from_bytes(sha256(repr(names).encode()).digest()[:8])
