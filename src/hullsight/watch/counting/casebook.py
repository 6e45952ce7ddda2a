"""Knows a vessel again that a rule was following, though its track broke or the service stopped."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from threading import Lock
from zoneinfo import ZoneInfo

from hullsight.tracking.track import MEMORY_S, MOORED_MEMORY_S, Box
from hullsight.tracking.type_vote import EDGE
from hullsight.watch.site.rules import Rule
from hullsight.watch.store.cases import Case

_STILL_S = 20.0
"""A vessel that does not go its own length in this time is looked for where it was."""
_IN_STEP_S = 5.0
"""How far one live camera may be ahead of another."""
_STRAYING, _WANDERING = 0.3, 1.5
"""How far from its course it may turn up, as a share of the way: if passing, and if lingering."""


class Casebook:
    """Holds a site's rules and their cases, for all cameras. Any thread may replace `rules`."""

    def __init__(
        self,
        rules: Iterable[Rule] = (),
        zone: ZoneInfo | None = None,
        cases: Iterable[Case] = (),
        is_logged: Callable[[str], object] = bool,
    ) -> None:
        """`is_logged` says whether the store has the alert of an id."""
        self._is_logged = is_logged
        self.rules, self.zone = tuple(rules), zone or ZoneInfo("UTC")
        self._cases, self._lock = tuple(cases), Lock()

    def add(self, case: Case) -> Case:
        with self._lock:
            self._cases += (case,)
        return case

    def age(self, camera: str, seconds: float) -> None:
        """The camera has looked for so long. Time in which it was blind ends no case."""
        for case in self._cases:
            if case.camera == camera:
                case.missed_s += seconds

    def current(self) -> list[Case]:
        """Forget the cases that are over, and give copies of the others."""
        rules = {(it.name, camera): it for it in self.rules if it.place for camera in it.cameras}
        with self._lock:
            self._cases = tuple(
                case
                for case in self._cases
                if (rule := rules.get((case.rule, case.camera)))
                and case.missed_s <= max(MOORED_MEMORY_S + 1, rule.cool_down_s * case.has_alerted)
            )
            return [replace(case) for case in self._cases]

    def inherited(self, rule: Rule, newcomer: Case) -> Case | None:
        """The case of a vessel that has gone from sight, if it should now be where this one is."""
        misses = {
            case: _miss(case, newcomer, bool(rule.in_zone_s))
            for case in self._cases
            if (case.camera, case.rule) == (newcomer.camera, rule.name)
            and case.seen_s != newcomer.seen_s
            and case.seen_s - newcomer.seen_s <= MOORED_MEMORY_S
        }
        nearest = min(misses, key=misses.__getitem__, default=None)
        if not nearest or misses[nearest] > 1:
            return None
        if nearest.seen_s > newcomer.seen_s:  # A recording is replayed, perhaps for a recount.
            nearest.has_alerted = self._stands(nearest)
        return nearest

    def has_alerted_for(self, rule: Rule, mmsi: int, time_s: float) -> bool:
        """Whether it has on any camera, within its cool-down."""
        return any(
            (case.rule, case.mmsi, case.has_alerted) == (rule.name, mmsi, True)
            and abs(time_s - case.there_s) <= rule.cool_down_s
            and (case.seen_s <= time_s + _IN_STEP_S or self._stands(case))
            for case in self._cases
        )

    def _stands(self, case: Case) -> bool:
        """A recount takes the old alerts out of the log."""
        return case.has_alerted and bool(self._is_logged(case.id))


def _miss(case: Case, newcomer: Case, may_turn: bool) -> float:
    """How far the newcomer is from where the case's vessel should be. Up to 1 is near enough."""
    (x, y, width, height), (new_x, new_y, new_width, new_height) = map(
        _hull, (case.box, newcomer.box)
    )
    if not 0.5 <= new_height / height <= 2:
        return math.inf
    (across, down), seconds = case.velocity, newcomer.seen_s - case.seen_s
    is_still = abs(across) * _STILL_S < width and abs(down) * _STILL_S < height

    def miss_after(run_s: float) -> float:
        slack = abs(run_s) * (_WANDERING if may_turn else _STRAYING)
        return max(
            abs(x + across * run_s - new_x) / (max(width, new_width) / 2 + abs(across) * slack),
            abs(y + down * run_s - new_y) / (height / 2 + abs(down) * slack),
        )

    if is_still:
        was_there = case.there_s == case.seen_s
        return min(
            miss_after(0) if was_there else math.inf,
            miss_after(seconds) if abs(seconds) <= MEMORY_S else math.inf,
        )
    has_sailed_out = case.box[2] > 1 - EDGE if across > 0 else case.box[0] < EDGE
    has_turned = across * newcomer.velocity[0] + down * newcomer.velocity[1] < 0
    if abs(seconds) > MEMORY_S or has_sailed_out or (has_turned and not may_turn):
        return math.inf
    return miss_after(seconds)


def _hull(box: Box) -> tuple[float, float, float, float]:
    """The middle of its waterline, its width and its height."""
    left, top, right, bottom = box
    return (left + right) / 2, bottom, max(right - left, 1e-3), max(bottom - top, 1e-3)
