"""Measures a vessel's speed over a few seconds, where a passage's speed is a mean over thirty."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.watch.calibration.measure import Sightings, shows_an_end
from hullsight.watch.events.event import Identity

_HALVES_S = (2, 5, 15)
"""A short time shows a burst, and a long one is surer of a steady speed."""
_LEAST_SIGHTINGS = 3
_STEP_S = 0.19
_MEMORY = 400


@dataclass(frozen=True)
class Speed:
    kn: float
    error_kn: float

    @property
    def least_kn(self) -> float:
        return self.kn - self.error_kn


class Speedometer:
    """Holds one track's recent boxes, as detected: smoothing would make a glide of a jump."""

    def __init__(self) -> None:
        self._rows: deque[tuple[float, ...]] = deque(maxlen=_MEMORY)

    def add(self, unix_s: float, box: Floats) -> None:
        """`box` is in shares of the frame."""
        if shows_an_end(box) and not (self._rows and 0 <= unix_s - self._rows[-1][0] < _STEP_S):
            self._rows.append((unix_s, *box.tolist()))

    def held(
        self, since_s: float, until_s: float, measure: Callable[[Sightings], Identity]
    ) -> Speed | None:
        """The surest high speed that it held up to `until_s`, going by boxes from `since_s` on.

        It must show in two stretches, one after the other. A box that jumps shows in only one,
        and so, mostly, does jitter.
        """
        rows = np.array([row for row in self._rows if since_s <= row[0] <= until_s]).reshape(-1, 5)
        held = []
        for half_s in _HALVES_S:
            halves = [measure(Sightings.of(it[:, 0], it[:, 1:])) for it in _halves(rows, half_s)]
            if len(speeds := list(filter(None, map(speed_of, halves)))) == 2:
                held.append(min(speeds, key=lambda speed: speed.least_kn))
        return max(held, key=lambda speed: speed.least_kn, default=None)


def speed_of(identity: Identity) -> Speed | None:
    if identity.speed_kn is None or identity.speed_error_kn is None:
        return None
    return Speed(identity.speed_kn, identity.speed_error_kn)


def _halves(rows: Floats, half_s: float) -> Iterator[Floats]:
    """The last two stretches that are each long enough. They share no sighting."""
    for _ in range(2):
        if len(rows) < _LEAST_SIGHTINGS:
            return
        latest_start = int(rows[:, 0].searchsorted(rows[-1, 0] - half_s, "right")) - 1
        if (start := min(latest_start, len(rows) - _LEAST_SIGHTINGS)) < 0:
            return
        yield rows[start:]
        rows = rows[:start]
